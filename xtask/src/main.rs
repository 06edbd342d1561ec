//! `cargo xtask`: test servers, the whole test run, benchmarks, and the release package.

mod bench;
mod dist;
mod services;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use services::{Flink, Hbase, Hdfs, Kafka, Mysql, Service};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Installs, starts or stops servers on loopback
    Services {
        action: Action,
        /// Default: those that the tests need
        names: Vec<Service>,
    },
    /// Checks formatting and lints, starts the servers, and runs every test
    Test {
        /// Kills each load 50 times, and not just a few
        #[arg(long)]
        long: bool,
        /// Runs only the tests whose names contain this, and no lints
        filter: Option<String>,
    },
    /// Times a release build and its peers
    Bench {
        /// Default: all
        workload: Option<bench::Workload>,
        /// The TPC-H scale factor
        #[arg(long, default_value_t = 0.5)]
        scale: f64,
    },
    /// Makes the release package in target/dist
    Dist,
    /// For the tests: runs HBase's own client on the commands in standard input
    #[command(hide = true)]
    HbaseJudge,
    /// MySQL's own client, which tests set up their sources with
    #[command(hide = true)]
    MysqlShell { server: Mysql },
    /// For the tests: kills the spare MySQL server, and starts it again
    #[command(hide = true)]
    MysqlCrash {
        #[arg(long)]
        new_identity: bool,
    },
    /// For the tests: kills the region server on this port, and starts it again
    #[command(hide = true)]
    HbaseCrash { port: u16 },
    /// For the tests: kills the Kafka broker, and starts it again
    #[command(hide = true)]
    KafkaCrash,
    /// For the tests: kills the DataNode, and starts it again
    #[command(hide = true)]
    HdfsCrash,
    /// For the tests: makes this NameNode the active one
    #[command(hide = true)]
    HdfsActivate { node: u16 },
    /// For the tests: prints the folder that has the servers' files
    #[command(hide = true)]
    Home,
    /// Writes TPC-H data. It is a process of its own, since children inherit their parent's peak memory.
    #[command(hide = true)]
    Generate { scale: f64, file: PathBuf },
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    Up,
    Down,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(root());
    // What `cargo run` sets for this program would make build scripts look changed.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Runs a command quietly, and returns what it printed.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success(), "{command:?} failed:\n{printed}{}", String::from_utf8_lossy(&output.stderr));
    Ok(printed.trim().into())
}

fn loopback_agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().into()
}

fn npm(script: &str) -> Command {
    let mut npm = Command::new("npm");
    npm.current_dir(root().join("console")).args(["run", "--silent", script]);
    npm
}

fn install_chromium() -> Result<()> {
    if std::env::var_os("KAREZ_TEST_CHROMIUM").is_some() || output(Command::new("chromium").arg("--version")).is_ok() {
        return Ok(());
    }
    eprintln!("installing chromium");
    let apt = |arguments: &str| {
        output(Command::new("apt-get").args(arguments.split(' ')).env("DEBIAN_FRONTEND", "noninteractive"))
    };
    let installed =
        apt("update").and_then(|_| apt("install --yes --no-install-recommends chromium fonts-wqy-microhei"));
    installed.map(drop).context("install Chromium, or give its path in KAREZ_TEST_CHROMIUM")
}

fn test(long: bool, filter: Option<String>) -> Result<()> {
    if filter.is_none() {
        run(&mut cargo("fmt --all --check"))?;
        Hbase::compile_clients()?;
        Flink::compile_peer()?;
        services::lint_oracle()?;
        run(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
        // The server's build script has installed the console's packages.
        ["lint", "typecheck", "test"].iter().try_for_each(|script| run(&mut npm(script)))?;
    }
    Flink::build_launcher("debug")?;
    Service::FOR_TESTS.iter().try_for_each(|service| service.switch(true))?;
    let servers =
        [("KAREZ_TEST_CERTIFICATES", services::certificates()?), ("KAREZ_TEST_XTASK", std::env::current_exe()?)];
    let mut tests = cargo("test --locked --workspace --exclude xtask --no-fail-fast");
    tests.envs(servers.clone()).args(&filter);
    // The model of LogMiner needs the stand-in, and the live tests a real server.
    if std::env::var_os("KAREZ_TEST_ORACLE_URL").is_some() {
        tests.args(["--", "--include-ignored", "--skip", "cdc::oracle"]);
    }
    run(tests.envs(long.then_some(("KAREZ_TEST_KILLS", "50"))))?;
    if filter.is_some() {
        return Ok(());
    }
    install_chromium()?;
    run(npm("e2e").envs(servers).env("KAREZ_TEST_BINARY", target().join("debug/karez")))
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Services { action, names } => {
            let chosen = match (names.is_empty(), action) {
                (false, _) => &names[..],
                (true, Action::Up) => &Service::FOR_TESTS,
                (true, Action::Down) => Service::value_variants(),
            };
            chosen.iter().try_for_each(|service| service.switch(matches!(action, Action::Up)))
        }
        Task::Test { long, filter } => test(long, filter),
        Task::Bench { workload, scale } => bench::run(workload, scale),
        Task::Dist => dist::make(),
        Task::MysqlShell { server } => run(&mut server.shell()?),
        Task::MysqlCrash { new_identity } => Mysql::Spare.crash(new_identity),
        Task::HbaseJudge => run(&mut Hbase::Test.client("Judge")?),
        Task::HbaseCrash { port } => Hbase::Test.crash_region_server(port),
        Task::KafkaCrash => Kafka::Test.crash(),
        Task::HdfsCrash => Hdfs::Test.crash_data_node(),
        Task::HdfsActivate { node } => Hdfs::Test.activate(node),
        Task::Home => services::home().map(|home| println!("{}", home.display())),
        Task::Generate { scale, file } => bench::generate(scale, &file),
    }
}

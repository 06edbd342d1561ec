//! Real servers for tests and benchmarks. They are installed on first use, and listen on loopback.

mod daemon;
mod flink;
mod hbase;
mod hdfs;
pub mod java;
mod kafka;
mod mysql;
mod oracle;
mod postgres;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
pub use flink::Flink;
pub use hbase::Hbase;
pub use hdfs::Hdfs;
pub use kafka::Kafka;
pub use mysql::Mysql;
pub use oracle::lint as lint_oracle;
pub use postgres::{Postgres, certificates};

use crate::output;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Service {
    /// PostgreSQL 17 with TLS, on port 15502
    Target,
    /// PostgreSQL 9.5, on port 15505
    Old,
    /// PostgreSQL 17 for tests that crash their server, on port 15507
    Spare,
    /// The same with a logical log, on port 15501
    SpareSource,
    /// MySQL 8.4 for tests that crash their server, on port 15504
    SpareMysql,
    /// MySQL 8.4, on port 15503
    Mysql,
    /// MySQL 5.7, on port 15506
    Mysql57,
    /// Not Oracle: seerdb's Mirror, which speaks its protocol, on port 15521
    Oracle,
    /// HBase 2.6 with two region servers on HDFS; ZooKeeper is on port 15518
    Hbase,
    /// Kafka 4.4, on port 15592, and with TLS and SASL on 15594
    Kafka,
    /// HDFS with a DataNode and two NameNodes, on ports 15720 and 15721
    Hdfs,
    /// Flink 2.3 with two TaskManagers, on port 15581
    Flink,
    /// Flink 1.20 likewise, on port 15583
    OldFlink,
    /// PostgreSQL 17 with room and full durability, on port 15512
    Bench,
    /// The same, to read from, on port 15511
    BenchSource,
    /// MySQL 8.4 with room, on port 15513
    BenchMysql,
    /// HBase with room; ZooKeeper is on port 15618
    BenchHbase,
    /// Kafka, on port 15692
    BenchKafka,
    /// HDFS with one NameNode, on port 15820
    BenchHdfs,
    /// Flink 1.20 with room, on port 15681
    BenchFlink,
}

impl Service {
    pub const FOR_TESTS: [Self; 13] = [
        Self::Target,
        Self::Old,
        Self::Spare,
        Self::SpareSource,
        Self::SpareMysql,
        Self::Mysql,
        Self::Mysql57,
        Self::Oracle,
        Self::Hbase,
        Self::Kafka,
        Self::Hdfs,
        Self::Flink,
        Self::OldFlink,
    ];

    pub fn switch(self, on: bool) -> Result<()> {
        macro_rules! switch {
            ($server:expr) => {
                if on { $server.up() } else { $server.down() }
            };
        }
        match self {
            Self::Mysql => switch!(Mysql::Current),
            Self::Mysql57 => switch!(Mysql::Old),
            Self::SpareMysql => switch!(Mysql::Spare),
            Self::BenchMysql => switch!(Mysql::Bench),
            Self::Oracle if on => oracle::up(),
            Self::Oracle => oracle::down(),
            Self::Target => switch!(Postgres::Target),
            Self::Old => switch!(Postgres::Old),
            Self::Spare => switch!(Postgres::Spare),
            Self::SpareSource => switch!(Postgres::SpareSource),
            Self::Bench => switch!(Postgres::Bench),
            Self::BenchSource => switch!(Postgres::BenchSource),
            Self::Hbase => switch!(Hbase::Test),
            Self::BenchHbase => switch!(Hbase::Bench),
            Self::Kafka => switch!(Kafka::Test),
            Self::BenchKafka => switch!(Kafka::Bench),
            Self::Hdfs => switch!(Hdfs::Test),
            Self::BenchHdfs => switch!(Hdfs::Bench),
            Self::Flink => switch!(Flink::Current),
            Self::OldFlink => switch!(Flink::Old),
            Self::BenchFlink => switch!(Flink::Bench),
        }
    }
}

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() { Ok(fs::remove_dir_all(folder)?) } else { Ok(()) }
}

fn user_id() -> Result<u32> {
    Ok(output(Command::new("id").arg("-u"))?.parse()?)
}

/// Outside the checkout, where a server that drops root's rights can reach it.
pub fn home() -> Result<PathBuf> {
    let default = std::env::temp_dir().join(format!("karez-servers-{}", user_id()?));
    let home = std::env::var_os("KAREZ_SERVERS").map_or(default, PathBuf::from);
    fs::create_dir_all(&home)?;
    fs::set_permissions(&home, fs::Permissions::from_mode(0o755))
        .with_context(|| format!("{} is not yours", home.display()))?;
    Ok(home)
}

/// A program of a Python environment that has these packages from PyPI.
pub fn python(name: &str, packages: &[&str], program: &str) -> Result<Command> {
    let (folder, wanted) = (home()?.join(format!("python-{name}")), packages.join(" "));
    if fs::read_to_string(folder.join(".installed")).ok().as_ref() != Some(&wanted) {
        output(
            Command::new(install("python", &["python=3.13"])?.join("bin/python")).args(["-m", "venv"]).arg(&folder),
        )?;
        output(Command::new(folder.join("bin/pip")).args(["install", "-q"]).args(packages))?;
        fs::write(folder.join(".installed"), wanted)?;
    }
    Ok(Command::new(folder.join("bin").join(program)))
}

fn install(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = home()?.join(name);
    let mark = folder.join(".installed");
    if !mark.exists() {
        output(Command::new("micromamba").arg("--version")).context("the test servers need micromamba on the PATH")?;
        eprintln!("installing {}", packages.join(" "));
        remove(&folder)?;
        output(
            Command::new("micromamba")
                .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
                .arg(&folder)
                .args(packages),
        )?;
        fs::write(mark, "")?;
    }
    Ok(folder)
}

//! The `karez` command.

mod assemble;
mod copy;
mod flink;
mod inspect;
mod kinds;
mod plugins;
mod processes;
mod reference;
mod run;
mod supervised;
mod terminal;
mod verify;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use karez_core::{Error, Result};
use karez_engine::{RunOptions, Stop};
use karez_job::JobFile;
use run::{exit_status, stop_on_signals};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Moves data into warehouses, exactly once.
#[derive(Parser)]
#[command(name = "karez", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a job, or resumes its interrupted run
    Run {
        #[command(flatten)]
        job: JobArgs,
        #[command(flatten)]
        when: WhenArgs,
        #[command(flatten)]
        place: run::WhereArgs,
        /// SeaTunnel's way to say that the job runs here
        #[arg(short = 'm', long, short_alias = 'e', alias = "deploy-mode", hide = true, value_parser = ["local"])]
        master: Option<String>,
    },
    /// Validates a job, connects, and prints its plan and DDL; changes nothing
    Check {
        #[command(flatten)]
        job: JobArgs,
        #[command(flatten)]
        when: WhenArgs,
    },
    /// Copies a file or a database's tables into a database, with no job file
    Copy(copy::CopyArgs),
    /// Compares a job's sources with its targets, and names the keys that differ
    Verify {
        #[command(flatten)]
        job: JobArgs,
        /// The time that macros see. Default: that of the last run
        #[arg(long, value_name = "TIME")]
        at: Option<String>,
        /// The most keys to name for each table
        #[arg(long, value_name = "N", default_value_t = 20)]
        show: u16,
    },
    /// Lists a database's tables, or the columns and keys of some
    Catalog {
        /// As for `copy`
        source: String,
        /// The tables to describe, where * stands for any text
        tables: Vec<String>,
        /// Prints JSON lines
        #[arg(long)]
        json: bool,
    },
    /// Shows or changes what a job's ledger remembers
    #[command(subcommand)]
    State(StateCommand),
    /// Serves the web console, the REST API and the scheduler
    Serve {
        /// The address and port
        #[arg(long, default_value = "127.0.0.1:8642", value_name = "ADDRESS")]
        listen: SocketAddr,
        /// The folder for the server's store
        #[arg(long, default_value = "karez-data", value_name = "DIR")]
        data: PathBuf,
        /// The key that encrypts secrets. Default: secret.key in the data folder
        #[arg(long, value_name = "FILE")]
        key_file: Option<PathBuf>,
        /// Adds sample files and a SQLite target
        #[arg(long)]
        demo: bool,
        /// Prints a link to set the admin's password anew
        #[arg(long)]
        reset_password: bool,
    },
    /// Shows the progress of a job that runs detached on Flink
    Attach(run::FlinkJobArgs),
    /// Has a job on Flink commit and end
    Stop(run::FlinkJobArgs),
    /// Prints every plugin's options, as Markdown
    Options,
    /// Prints a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Runs the assignment on standard input
    #[command(hide = true)]
    Worker,
    /// Works in a slot of a Flink cluster
    #[command(hide = true)]
    Slot,
}

#[derive(Subcommand)]
enum StateCommand {
    /// Shows each table's progress
    Show(JobArgs),
    /// Makes the next run reload all tables, or one
    Reset {
        #[command(flatten)]
        job: JobArgs,
        /// A target table, or one of its sources
        #[arg(long)]
        table: Option<String>,
    },
    /// Removes the job's ledger rows, rejected rows, stages, slots and publications, and nothing else
    Drop(JobArgs),
}

#[derive(Args)]
struct JobArgs {
    /// The job file, in HOCON or JSON
    #[arg(required_unless_present_any = ["config", "supervised"], conflicts_with = "config")]
    job: Option<PathBuf>,
    /// The job file, as SeaTunnel takes it
    #[arg(short, long, value_name = "JOB")]
    config: Option<PathBuf>,
    /// Takes the job from the server, on standard input
    #[arg(long, hide = true)]
    supervised: bool,
    /// Sets a variable of the job file
    #[arg(short = 'i', long = "variable", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Prints JSON lines
    #[arg(long)]
    json: bool,
}

#[derive(Args, Default)]
struct WhenArgs {
    /// The scheduled time that macros see, such as "2024-03-01 00:30:00"
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Repeats a finished run of the same --at time, and appends unchanged files again
    #[arg(long)]
    again: bool,
    /// Ends a streaming job once all that existed at its start is committed
    #[arg(long)]
    until_caught_up: bool,
    /// The same for each process that the server starts for one run
    #[arg(long, hide = true)]
    submission: Option<String>,
    /// The server takes up a run that was going
    #[arg(long, hide = true)]
    resumes: bool,
}

impl JobArgs {
    fn read(&self, stop: &Stop) -> Result<JobFile> {
        if self.supervised {
            return supervised::read_order(stop);
        }
        let path = self.job.as_ref().or(self.config.as_ref()).expect("clap requires one");
        JobFile::read(path, &karez_job::variables(&self.variables)?)
    }
}

impl WhenArgs {
    fn options(&self, file: &JobFile) -> Result<RunOptions> {
        let zone = file.env()?.zone()?;
        let read = |text: &String| {
            let local = || text.parse::<jiff::civil::DateTime>().and_then(|time| zone.to_timestamp(time));
            let parsed = text.parse::<jiff::Timestamp>().or_else(|_| local());
            parsed.map_err(|_| {
                Error::job(format!("--at {text:?} is not a time")).hint("write it like \"2024-03-01 00:30:00\"")
            })
        };
        Ok(RunOptions {
            at: self.at.as_ref().map(read).transpose()?,
            again: self.again,
            submission: self.submission.clone(),
            reservation: None,
            is_proven: self.resumes,
            until_caught_up: self.until_caught_up,
        })
    }
}

/// Runs a command that reads a job, and reports its failure.
fn with_job(job: &JobArgs, command: impl FnOnce(&JobFile, karez_engine::Build) -> Result<()>) -> ExitCode {
    report(job.read(&Stop::default()).and_then(|file| command(&file, &|times| assemble::job(&file, times))), job.json)
}

fn report(result: Result<()>, json: bool) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if json {
        terminal::print_json(&serde_json::json!({ "error": error }));
    } else {
        terminal::print_error(&error);
    }
    exit_status(&error)
}

fn main() -> ExitCode {
    karez_sql::install_tls_provider();
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // SeaTunnel's launcher has no subcommand.
    if arguments.get(1).is_some_and(|first| ["-c", "--config", "-m", "--master", "-e"].iter().any(|flag| first == flag))
    {
        arguments.insert(1, "run".into());
    }
    match Cli::parse_from(arguments).command {
        Command::Run { job, when, place, .. } => {
            let stop = stop_on_signals();
            run::run(job.read(&stop).and_then(|file| Ok((when.options(&file)?, file))), job.json, &place, &stop)
        }
        Command::Attach(job) => run::attach(&job, false),
        Command::Stop(job) => run::attach(&job, true),
        Command::Serve { listen, data, key_file, demo, reset_password } => {
            let options = karez_server::Options { listen, data, key_file, demo, reset_password };
            report(karez_server::serve(&options, kinds::catalog(), &stop_on_signals(), &terminal::print), false)
        }
        Command::Slot => flink::slot::serve().unwrap_or_else(|error| report(Err(error), false)),
        Command::Copy(copy) if copy.print => {
            report(copy.text(false).map(|text| terminal::print(text.trim_end())), copy.json)
        }
        Command::Copy(copy) => {
            let options =
                RunOptions { again: copy.again, until_caught_up: copy.until_caught_up, ..RunOptions::default() };
            run::run(copy.job().map(|file| (options, file)), copy.json, &run::WhereArgs::default(), &stop_on_signals())
        }
        Command::Verify { job, at, show } => {
            let (when, mut equal) = (WhenArgs { at, ..WhenArgs::default() }, true);
            let status = with_job(&job, |file, build| {
                verify::verify(build, &when.options(file)?, show.into(), job.json).map(|found| equal = found)
            });
            if equal { status } else { ExitCode::FAILURE }
        }
        Command::Catalog { source, tables, json } => {
            let look = |file| inspect::catalog(&|times| assemble::job(&file, times), !tables.is_empty(), json);
            report(copy::looking_at(&source, &tables).and_then(look), json)
        }
        Command::Check { job, when } => {
            with_job(&job, |file, build| inspect::check(build, &when.options(file)?, job.json))
        }
        Command::State(StateCommand::Show(job)) => with_job(&job, |_, build| inspect::show(build, job.json)),
        Command::State(StateCommand::Reset { job, table }) => {
            with_job(&job, |_, build| inspect::reset(build, table.as_deref(), job.json))
        }
        Command::State(StateCommand::Drop(job)) => with_job(&job, |_, build| inspect::drop(build, job.json)),
        Command::Options => {
            terminal::print(reference::markdown().trim_end());
            ExitCode::SUCCESS
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "karez", &mut script);
            terminal::print(String::from_utf8_lossy(&script).trim_end());
            ExitCode::SUCCESS
        }
        Command::Worker => report(processes::serve(&stop_on_signals()), false),
    }
}

//! The `karez` command.

mod assemble;
mod copy;
mod inspect;
mod plugins;
mod processes;
mod reference;
mod terminal;
mod verify;

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};
use karez_core::{Code, Error, Result};
use karez_engine::{Event, Events, Host, InProcess, Outcome, RunOptions, Status, Stop};
use karez_job::JobFile;
use signal_hook::consts::{SIGINT, SIGTERM};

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
        /// Shares the lanes among this many worker processes
        #[arg(long, value_name = "N")]
        workers: Option<NonZeroU8>,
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
    /// Prints every plugin's options, as Markdown
    Options,
    /// Runs the assignment on standard input
    #[command(hide = true)]
    Worker,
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
    #[arg(required_unless_present = "config", conflicts_with = "config")]
    job: Option<PathBuf>,
    /// The job file, as SeaTunnel takes it
    #[arg(short, long, value_name = "JOB")]
    config: Option<PathBuf>,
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
}

impl JobArgs {
    fn read(&self) -> Result<JobFile> {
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
            until_caught_up: self.until_caught_up,
        })
    }
}

/// The first signal asks for a commit and an end. The second ends the process at once, which is safe too.
fn stop_on_signals() -> Stop {
    let stop = Stop::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.flag.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.flag.clone()))
            .expect("these signals can be handled");
    }
    stop
}

fn run(file: Result<JobFile>, json: bool, when: &WhenArgs, workers: Option<NonZeroU8>) -> ExitCode {
    let events: Events = if json { Arc::new(|event| terminal::print_json(&event)) } else { terminal::events() };
    let outcome = match file.and_then(|file| Ok((when.options(&file)?, file))) {
        Ok((options, file)) => {
            let processes = workers.map(|count| processes::Processes { file: &file, count: count.get().into() });
            let host: &dyn Host = processes.as_ref().map_or(&InProcess, |host| host);
            karez_engine::run(&|times| assemble::job(&file, times), &options, host, &events, &stop_on_signals())
        }
        Err(error) => Outcome::refused(error),
    };
    let status = match (&outcome.error, outcome.status) {
        (Some(error), _) => exit_status(error),
        (None, Status::Done) => ExitCode::SUCCESS,
        (None, _) => ExitCode::FAILURE,
    };
    events(Event::Ended(outcome));
    status
}

fn exit_status(error: &Error) -> ExitCode {
    ExitCode::from(if error.code == Code::Job { 2 } else { 1 })
}

/// Runs a command that reads a job, and reports its failure.
fn with_job(job: &JobArgs, command: impl FnOnce(&JobFile, karez_engine::Build) -> Result<()>) -> ExitCode {
    report(job.read().and_then(|file| command(&file, &|times| assemble::job(&file, times))), job.json)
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
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // SeaTunnel's launcher has no subcommand.
    if arguments.get(1).is_some_and(|first| ["-c", "--config", "-m", "--master", "-e"].iter().any(|flag| first == flag))
    {
        arguments.insert(1, "run".into());
    }
    match Cli::parse_from(arguments).command {
        Command::Run { job, when, workers, .. } => run(job.read(), job.json, &when, workers),
        Command::Copy(copy) if copy.print => {
            report(copy.text(false).map(|text| terminal::print(text.trim_end())), copy.json)
        }
        Command::Copy(copy) => run(
            copy.job(),
            copy.json,
            &WhenArgs { at: None, again: copy.again, until_caught_up: copy.until_caught_up },
            None,
        ),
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
        Command::Worker => report(processes::serve(&stop_on_signals()), false),
    }
}

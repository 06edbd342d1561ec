//! `karez run`, here or on Flink.

use std::num::NonZeroU8;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use karez_core::{Code, Error, Result};
use karez_engine::{Event, Events, Host, InProcess, Outcome, RunOptions, Status, Stop};
use karez_job::JobFile;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::flink::{self, Following};
use crate::{assemble, processes, supervised, terminal};

#[derive(Args, Default)]
pub struct WhereArgs {
    /// Shares the lanes among this many worker processes
    #[arg(long, value_name = "N", conflicts_with = "flink")]
    workers: Option<NonZeroU8>,
    /// Runs the job on the Flink cluster whose REST API is at this address
    #[arg(long, value_name = "URL")]
    flink: Option<String>,
    /// Prints the Flink job's id once it has started, and leaves it running
    #[arg(long, requires = "flink")]
    detach: bool,
}

#[derive(Args)]
pub struct FlinkJobArgs {
    /// The id that `karez run --detach` printed
    id: String,
    /// The address of the cluster's REST API
    #[arg(long, value_name = "URL")]
    flink: String,
    /// Prints JSON lines
    #[arg(long)]
    json: bool,
}

/// The first signal asks for a commit and an end. The second ends the process at once, which is safe too.
pub fn stop_on_signals() -> Stop {
    let stop = Stop::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.flag.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.flag.clone()))
            .expect("these signals can be handled");
    }
    stop
}

pub fn exit_status(error: &Error) -> ExitCode {
    ExitCode::from(if error.code == Code::Job { 2 } else { 1 })
}

/// Shows the events of `work` and its outcome, if it has one.
fn show(json: bool, work: impl FnOnce(&Events) -> Result<Option<Outcome>>) -> ExitCode {
    let events: Events = if json { Arc::new(|event| terminal::print_json(&event)) } else { terminal::events() };
    let Some(outcome) = work(&events).unwrap_or_else(|error| Some(Outcome::refused(error))) else {
        return ExitCode::SUCCESS;
    };
    let status = match (&outcome.error, outcome.status) {
        (Some(error), _) => exit_status(error),
        (None, Status::Done) => ExitCode::SUCCESS,
        (None, _) => ExitCode::FAILURE,
    };
    events(Event::Ended(outcome));
    status
}

pub fn run(job: Result<(RunOptions, JobFile)>, json: bool, place: &WhereArgs, stop: &Stop) -> ExitCode {
    show(json, |events| {
        let (options, file) = job?;
        let Some(url) = place.flink.clone() else {
            let processes = place.workers.map(|count| processes::Processes { file: &file, count: count.get().into() });
            let host: &dyn Host = processes.as_ref().map_or(&InProcess, |host| host);
            return Ok(Some(karez_engine::run(&|times| assemble::job(&file, times), &options, host, events, stop)));
        };
        let cluster = flink::cluster(&url)?;
        let job = flink::submit(&cluster, &file, &options, events, stop)?;
        events(Event::Submitted { flink_job: job.clone() });
        let orphan = job.clone();
        supervised::when_orphaned(move || drop(flink::cluster(&url).and_then(|cluster| cluster.cancel(&orphan))));
        let (detaches, is_unattended) = (place.detach, options.submission.is_some());
        flink::follow(Following { cluster: &cluster, job: &job, is_new: true, detaches, is_unattended }, events, stop)
    })
}

/// Follows a job that was detached. With `stops`, it first asks that job to commit and end.
pub fn attach(FlinkJobArgs { id, flink: url, json }: &FlinkJobArgs, stops: bool) -> ExitCode {
    // A signal only ends the watching, so it keeps its usual meaning.
    let stop = Stop::default();
    if stops {
        stop.request();
    }
    show(*json, |events| {
        let cluster = flink::cluster(url)?;
        cluster.check_job(id)?;
        flink::follow(
            Following { cluster: &cluster, job: id, is_new: false, detaches: false, is_unattended: false },
            events,
            &stop,
        )
    })
}

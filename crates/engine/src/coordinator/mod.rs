//! The coordinator claims the job, plans, hands splits to workers, and finishes each table.

mod attempt;
mod crew;
mod glance;
mod history;
mod inspect;
mod logs;
mod plan;
mod publish;
mod survey;
mod targets;
mod tracker;
mod verify;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use attempt::Attempt;
pub use inspect::{TablePlan, TableState, check, drop_state, rejected_rows, reset_state, show_state};
use jiff::Timestamp;
use karez_core::{Code, Holder, Result};
use tracker::Streams;

pub use verify::{Comparison, Difference, verify};

use crate::state::Run;
use crate::{Build, Event, Events, Host, Outcome, Status, Stop, TableSummary, new_id};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct RunOptions {
    /// Given by a host that starts the process again after a crash, which may have come just after the run's end.
    pub submission: Option<String>,
    /// What [`reserve`] returned. The run fails as fenced if any other has claimed the job since.
    pub reservation: Option<String>,
    /// The job is known to have worked, so a stream waits for its servers without end.
    pub is_proven: bool,
    /// The scheduled time, where the user gave one.
    pub at: Option<Timestamp>,
    /// Repeat what would otherwise be passed over as done.
    pub again: bool,
    /// Streams end once they have all that existed at their start.
    pub until_caught_up: bool,
}

/// What a run keeps from one attempt to the next.
struct Coordinator<'a> {
    build: Build<'a>,
    options: &'a RunOptions,
    host: &'a dyn Host,
    events: &'a Events,
    stop: &'a Stop,
    holder: Holder,
    /// The sinks whose ledgers this process has claimed.
    claimed: usize,
    run: Option<Run>,
    /// By load.
    summaries: BTreeMap<usize, TableSummary>,
    commits: u64,
    streams: Streams,
}

fn new_holder() -> Holder {
    Holder { process: new_id(), attempt: 0, heir_of: None }
}

/// Checks and claims a job for a host that starts it again and again, and must not take it back from a later run.
pub fn reserve(build: Build, options: &RunOptions) -> Result<String> {
    let (silent, stop): (Events, _) = (std::sync::Arc::new(drop), Stop::default());
    let mut coordinator = Coordinator::new(build, options, &crate::InProcess, &silent, &stop);
    Attempt::claim(&mut coordinator, &build(None)?)?;
    Ok(coordinator.holder.process)
}

/// Runs a job to its end.
pub fn run(build: Build, options: &RunOptions, host: &dyn Host, events: &Events, stop: &Stop) -> Outcome {
    let started = Instant::now();
    let mut coordinator = Coordinator::new(build, options, host, events, stop);
    let result = coordinator.attempt_with_retries();
    let mut tables: Vec<TableSummary> = coordinator.summaries.into_values().collect();
    for table in &mut tables {
        table.counts += coordinator.streams.counts.remove(&table.table).unwrap_or_default();
    }
    let error = result.err().or_else(|| tables.iter().find_map(|table| table.error.clone()));
    let status = match &error {
        Some(_) => Status::Failed,
        None if coordinator.run.is_some_and(|run| run.finished) => Status::Done,
        None => Status::Stopped,
    };
    let blame = error.as_ref().map(|error| error.code.blame());
    Outcome { status, seconds: started.elapsed().as_secs_f64(), tables, error, blame }
}

impl<'a> Coordinator<'a> {
    fn new(build: Build<'a>, options: &'a RunOptions, host: &'a dyn Host, events: &'a Events, stop: &'a Stop) -> Self {
        Self {
            build,
            options,
            host,
            events,
            stop,
            holder: Holder { heir_of: options.reservation.clone(), ..new_holder() },
            claimed: 0,
            run: None,
            summaries: BTreeMap::new(),
            commits: 0,
            streams: Streams::default(),
        }
    }

    fn attempt_with_retries(&mut self) -> Result<()> {
        let template = (self.build)(None)?;
        let mut retries = 0;
        loop {
            let commits = self.commits;
            let error = match Attempt::run(self, &template) {
                Ok(()) if std::mem::take(&mut self.streams.needs_history) && !self.stop.is_requested() => {
                    self.holder.attempt += 1;
                    continue;
                }
                Ok(()) => return Ok(()),
                Err(error) => error,
            };
            let is_endless = self.streams.begun || (self.options.is_proven && template.is_endless());
            let limit = template.settings.retry_times.unwrap_or(if is_endless { u32::MAX } else { 3 });
            // A source that keeps changing makes commits that lead nowhere.
            if self.commits > commits && error.code != Code::SourceChanged {
                retries = 0;
            }
            if !error.code.retry_can_help() || retries >= limit || self.stop.is_requested() {
                return Err(error);
            }
            let interval = template.settings.retry_interval;
            let wait = interval.saturating_mul(1 << retries.min(20)).min(LONGEST_WAIT.max(interval));
            retries += 1;
            (self.events)(Event::Retrying { retry: retries, wait_seconds: wait.as_secs_f64(), error: error.clone() });
            self.stop.sleep_until(Instant::now() + wait);
            if self.stop.is_requested() {
                return Err(error);
            }
            self.holder.attempt += 1;
        }
    }
}

//! A worker gets fences and splits, and runs lanes. It shares nothing with the coordinator but messages and the ledger.

pub(crate) mod conform;
mod deliver;
pub(crate) mod fold;
pub(crate) mod moves;
mod read;
pub(crate) mod rejects;
mod throttle;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use karez_core::{Code, Delivery, Error, Fence, Holder, Location, Result, Session, Writer};
use rejects::Budget;
use serde::{Deserialize, Serialize};
use throttle::Throttle;

use crate::state::{Load, Progress, Stamps};
use crate::stream::{self, StreamTask};
use crate::{Job, Streamed, Times};

/// Origins keep a row's place in its split below these bits, and the split's number above them.
pub(crate) const SPLIT_SHIFT: u32 = 40;
pub(crate) const MAX_SPLITS: usize = 1 << (63 - SPLIT_SHIFT);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub job: String,
    pub times: Times,
    pub(crate) holder: Holder,
    pub(crate) lanes: usize,
    /// The workers among which rate limits are shared.
    pub(crate) workers: usize,
    /// How many more rows the run may set aside.
    pub(crate) may_reject: u64,
    pub(crate) tasks: Vec<Task>,
    pub(crate) streams: Vec<StreamTask>,
}

/// A worker's share of one load.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub number: usize,
    pub pipeline: usize,
    pub fence: Fence,
    pub load: Arc<Load>,
    pub stamps: Stamps,
    /// In source order.
    pub splits: Vec<(usize, Progress)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Report {
    /// Since the last such report.
    Sent {
        load: usize,
        rows: u64,
        weight: u64,
    },
    Committed {
        load: usize,
        splits: BTreeMap<usize, Progress>,
    },
    Rejected {
        load: usize,
        location: Location,
        reason: String,
    },
    Failed {
        load: usize,
        error: Error,
    },
    Following {
        log: String,
        tables: usize,
    },
    /// With the table, place and reason of each row that the commit has set aside.
    Streamed(karez_core::Share, Streamed, Vec<(String, Location, String)>),
    /// A stream has ended so that some table can be copied.
    NeedsHistory,
    StreamFailed(Error),
    Output(String),
    Notice(String),
}

pub type Reports = Arc<dyn Fn(Report) + Send + Sync>;

/// Asks a run to commit what it has and end.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    pub flag: Arc<AtomicBool>,
    wider: Option<Box<Stop>>,
}

impl Stop {
    pub fn request(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.flag.load(Ordering::Relaxed) || self.wider.as_ref().is_some_and(|wider| wider.is_requested())
    }

    /// One that this one requests too, but not the other way round.
    pub(crate) fn narrower(&self) -> Self {
        Self { flag: Arc::default(), wider: Some(Box::new(self.clone())) }
    }

    pub fn sleep_until(&self, deadline: Instant) {
        while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| !self.is_requested()) {
            std::thread::sleep(left.min(Duration::from_millis(20)));
        }
    }
}

/// Where workers run.
pub trait Host: Sync {
    fn workers(&self) -> usize;

    /// Runs the worker of this number to its end.
    fn run(&self, worker: usize, job: &Job, assignment: Assignment, reports: Reports, stop: &Stop) -> Result<()>;
}

pub struct InProcess;

impl Host for InProcess {
    fn workers(&self) -> usize {
        1
    }

    fn run(&self, _: usize, job: &Job, assignment: Assignment, reports: Reports, stop: &Stop) -> Result<()> {
        work(job, assignment, reports, stop);
        Ok(())
    }
}

/// Whether an error ends the attempt, and not just one table's load.
pub(crate) fn ends_attempt(error: &Error) -> bool {
    error.code.retry_can_help() || error.code == Code::Fenced
}

pub(crate) struct Worker<'a> {
    pub job: &'a Job,
    pub session: Session,
    pub budget: Arc<Budget>,
    pub throttle: Throttle,
    pub reports: Reports,
    pub stop: &'a Stop,
    lanes: usize,
    attempt_ended: AtomicBool,
    shares: Vec<Share>,
    /// The lanes at work on each share.
    busy: Mutex<Vec<usize>>,
}

/// A task while it runs.
struct Share {
    task: Task,
    queue: Mutex<VecDeque<(usize, Progress)>>,
    max_lanes: usize,
    /// The connections over which one lane spreads each window of keyed changes.
    fan_out: usize,
    /// Shares with the same one take turns.
    turnstile: Option<usize>,
    failed: AtomicBool,
}

/// Runs an assignment to its end. Failures are reported, like all else.
pub fn work(job: &Job, mut assignment: Assignment, reports: Reports, stop: &Stop) {
    let weight = |task: &Task| task.splits.iter().map(|(split, _)| 1 + task.load.splits[*split].1.weight).sum::<u64>();
    assignment.tasks.sort_by_cached_key(|task| std::cmp::Reverse(weight(task)));
    let total: u64 = assignment.tasks.iter().map(weight).sum();
    let turnstiles = job.turnstiles();
    let share = |task: Task| {
        let target = &task.load.target;
        let sources = task.load.inputs.iter().map(|input| job.sources[input.route.source].max_lanes);
        let limit = sources.chain([job.pipelines[task.pipeline].sink.max_lanes]).flatten().min().unwrap_or(usize::MAX);
        let lanes = if target.parallel { limit.min(assignment.lanes) } else { 1 };
        let fair = (assignment.lanes as f64 * weight(&task) as f64 / total as f64).round() as usize;
        let (max_lanes, fan_out) = match target.delivery {
            Delivery::Unordered | Delivery::Numbered => (lanes, 1),
            Delivery::InOrder | Delivery::Stamped => (1, 1),
            Delivery::ByKey => (1, fair.clamp(1, lanes)),
        };
        Share {
            queue: Mutex::new(task.splits.iter().cloned().collect()),
            turnstile: turnstiles[task.pipeline],
            task,
            max_lanes,
            fan_out,
            failed: false.into(),
        }
    };
    let shares: Vec<Share> = assignment.tasks.into_iter().map(share).collect();
    let (print, notice) = (reports.clone(), reports.clone());
    let worker = Worker {
        job,
        session: Session {
            job: assignment.job,
            holder: assignment.holder,
            print: Arc::new(move |text| print(Report::Output(text))),
            notice: Arc::new(move |text| notice(Report::Notice(text))),
        },
        lanes: assignment.lanes,
        budget: Arc::new(Budget { left: assignment.may_reject.into(), max: job.settings.max_rejected_rows }),
        throttle: Throttle::new(&job.settings, assignment.workers),
        reports,
        stop,
        attempt_ended: false.into(),
        busy: Mutex::new(vec![0; shares.len()]),
        shares,
    };
    let useful: usize = worker.shares.iter().map(|share| share.max_lanes.min(share.task.splits.len())).sum();
    std::thread::scope(|scope| {
        for _ in 0..worker.lanes.min(useful) {
            scope.spawn(|| worker.lane());
        }
        for task in &assignment.streams {
            scope.spawn(|| worker.stream(task));
        }
    });
}

impl Worker<'_> {
    fn lane(&self) {
        let mut connections: HashMap<usize, Vec<Box<dyn Writer>>> = HashMap::new();
        let mut current = None;
        while let Some(index) = self.next_share(current) {
            let share = &self.shares[index];
            let writers = connections.entry(share.task.pipeline).or_default();
            if let Err(error) = deliver::carry(self, share, writers) {
                // Dropping the writers discards what they had not committed.
                writers.clear();
                self.attempt_ended.fetch_or(ends_attempt(&error), Ordering::Relaxed);
                share.failed.store(true, Ordering::Relaxed);
                (self.reports)(Report::Failed { load: share.task.number, error });
            }
            current = Some(index);
        }
    }

    /// The heaviest share that has splits left and room for a lane, preferring one that no lane has begun.
    fn next_share(&self, finished: Option<usize>) -> Option<usize> {
        let mut busy = self.busy.lock().expect("no holder panics");
        if let Some(index) = finished {
            busy[index] -= 1;
        }
        let turnstile = |index: usize| self.shares[index].turnstile;
        let taken: Vec<usize> = (0..busy.len()).filter(|&index| busy[index] > 0).filter_map(turnstile).collect();
        let is_open = |&index: &usize| {
            let share = &self.shares[index];
            busy[index] < share.max_lanes
                && share.turnstile.is_none_or(|turnstile| !taken.contains(&turnstile))
                && !self.should_leave(share)
                && !share.queue.lock().expect("no holder panics").is_empty()
        };
        let index = (0..self.shares.len()).filter(is_open).min_by_key(|&index| busy[index])?;
        busy[index] += 1;
        Some(index)
    }

    fn stream(&self, task: &StreamTask) {
        if let Err(error) = stream::follow(self, task) {
            self.end_attempt();
            (self.reports)(Report::StreamFailed(error));
        }
    }

    pub fn end_attempt(&self) {
        self.attempt_ended.store(true, Ordering::Relaxed);
    }

    pub fn is_leaving(&self) -> bool {
        self.stop.is_requested() || self.attempt_ended.load(Ordering::Relaxed)
    }

    fn should_leave(&self, share: &Share) -> bool {
        self.is_leaving() || share.failed.load(Ordering::Relaxed)
    }
}

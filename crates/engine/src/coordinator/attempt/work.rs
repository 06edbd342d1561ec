//! Shares an attempt's splits out among workers, and follows their reports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use karez_core::{Code, Error, Result};

use super::Attempt;
use crate::coordinator::tracker::{Running, Tracker};
use crate::state::TableEntries;
use crate::worker::{Task, ends_attempt};
use crate::{Assignment, Report, Reports};

impl Attempt<'_, '_> {
    /// Loads whose order matters go whole to one worker. Other splits go to whichever has least.
    fn assignments(&self, loads: &BTreeMap<usize, Running>) -> Vec<Assignment> {
        let (workers, turnstiles) = (self.coordinator.host.workers(), self.job.turnstiles());
        let mut shares = vec![(0, BTreeMap::<usize, Task>::new()); workers];
        for (&number, running) in loads {
            let (load, pipeline) = (&running.load, self.flows[number].pipeline);
            let spread = load.target.parallel && turnstiles[pipeline].is_none() && load.target.is_staged();
            // Writers that must take turns are all in the first worker.
            let mut chosen = turnstiles[pipeline].map(|_| 0);
            for (split, progress) in running.left() {
                let lightest = || (0..workers).min_by_key(|&worker| shares[worker].0).expect("a worker");
                let worker = *chosen.insert(chosen.filter(|_| !spread).unwrap_or_else(lightest));
                let task = || Task {
                    number,
                    pipeline,
                    fence: self.targets[pipeline].fence,
                    load: load.clone(),
                    stamps: running.stamps.clone(),
                    splits: Vec::new(),
                };
                shares[worker].0 += 1 + load.splits[split].1.weight;
                shares[worker].1.entry(number).or_insert_with(task).splits.push((split, progress));
            }
        }
        shares.retain(|(_, tasks)| !tasks.is_empty());
        let workers = shares.len();
        shares.into_iter().map(|(_, tasks)| self.assignment(tasks.into_values().collect(), workers)).collect()
    }

    pub(super) fn assignment(&self, tasks: Vec<Task>, workers: usize) -> Assignment {
        Assignment {
            job: self.name.into(),
            times: self.run.times,
            holder: self.coordinator.holder.clone(),
            lanes: self.job.settings.lanes.div_ceil(workers),
            workers,
            may_reject: self.job.settings.max_rejected_rows.saturating_sub(self.rejected()),
            tasks,
            streams: Vec::new(),
        }
    }

    /// Runs the workers, and returns the loads as their reports leave them.
    pub(super) fn supervise(
        &mut self,
        assignments: Vec<Assignment>,
        loads: BTreeMap<usize, Running>,
    ) -> (BTreeMap<usize, Running>, Result<()>) {
        let (events, streams) = (self.coordinator.events.clone(), std::mem::take(&mut self.coordinator.streams));
        let tracker = Arc::new(Mutex::new(Tracker { loads, commits: 0, events, streams }));
        let shared = tracker.clone();
        // What ends one worker's part in the attempt ends the others' too.
        let (host, job, stop) = (self.coordinator.host, &self.job, &self.coordinator.stop.narrower());
        let ending = stop.clone();
        let reports: Reports = Arc::new(move |report| {
            if matches!(report, Report::StreamFailed(_) | Report::NeedsHistory) {
                ending.request();
            }
            shared.lock().expect("no holder panics").note(report);
        });
        let ended: Vec<Result<()>> = std::thread::scope(|scope| {
            let reports = &reports;
            let start = |(worker, assignment)| {
                scope.spawn(move || {
                    host.run(worker, job, assignment, reports.clone(), stop).inspect_err(|_| stop.request())
                })
            };
            let workers: Vec<_> = assignments.into_iter().enumerate().map(start).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|_| Err(Error::internal("a lane panicked"))))
                .collect()
        });
        let mut tracker = tracker.lock().expect("no holder panics");
        self.coordinator.commits += tracker.commits;
        self.coordinator.streams = std::mem::take(&mut tracker.streams);
        (std::mem::take(&mut tracker.loads), ended.into_iter().collect())
    }

    pub(super) fn work(&mut self, mut loads: BTreeMap<usize, Running>) -> Result<BTreeMap<usize, Running>> {
        for (&number, running) in &mut loads {
            let flow = &self.flows[number];
            running.stamps =
                TableEntries::of(&self.targets[flow.pipeline].entries, &flow.table).stamps(&running.load)?;
        }
        self.note_counts(&loads);
        loads.iter().for_each(|(&number, running)| (self.coordinator.events)(running.started(number)));
        let (loads, ended) = self.supervise(self.assignments(&loads), loads);
        self.note_counts(&loads);
        ended?;
        if let Some(error) =
            loads.values().filter_map(|running| running.error.as_ref()).find(|error| ends_attempt(error))
        {
            return Err(error.clone());
        }
        let max = self.job.settings.max_rejected_rows;
        if self.rejected() > max {
            let message = format!("{} rows were set aside, and `max_rejected_rows` allows {max}", self.rejected());
            return Err(Error::new(Code::BadRow, message).hint("mend the rows, or raise `max_rejected_rows`"));
        }
        Ok(loads)
    }
}

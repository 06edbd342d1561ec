//! Follows the workers' reports, and turns them into events.

use std::collections::BTreeMap;
use std::sync::Arc;

use karez_core::Error;

use crate::state::{Load, Progress, Stamps};
use crate::{Counts, Event, Events, Report};

pub struct Running {
    pub load: Arc<Load>,
    pub progress: BTreeMap<usize, Progress>,
    /// What is committed.
    pub counts: Counts,
    pub stamps: Stamps,
    pub error: Option<Error>,
    rows: u64,
    bytes: u64,
    total_bytes: u64,
}

impl Running {
    pub fn new(load: Load, progress: BTreeMap<usize, Progress>) -> Self {
        let ((counts, bytes), total_bytes) = (Progress::total(&progress), load.total_weight());
        Self {
            load: Arc::new(load),
            progress,
            counts,
            stamps: Stamps::default(),
            error: None,
            rows: counts.rows_written,
            bytes,
            total_bytes,
        }
    }

    pub fn started(&self, number: usize) -> Event {
        let (table, plan) = (self.load.target.name.clone(), self.load.target.summary.clone());
        Event::TableStarted { load: number, table, plan, bytes: self.bytes, total_bytes: self.total_bytes }
    }

    /// The splits that are not done, in source order.
    pub fn left(&self) -> impl Iterator<Item = (usize, Progress)> {
        let splits =
            (0..self.load.splits.len()).map(|split| (split, self.progress.get(&split).cloned().unwrap_or_default()));
        splits.filter(|(_, progress)| !progress.done)
    }
}

pub struct Tracker {
    pub loads: BTreeMap<usize, Running>,
    pub commits: u64,
    pub events: Events,
    pub streams: Streams,
}

/// What the streams have done.
#[derive(Default)]
pub struct Streams {
    pub begun: bool,
    pub needs_history: bool,
    /// Each log gets one reader.
    pub unshared: bool,
    /// For each log, each reader's lag and whether it has caught up.
    readers: BTreeMap<String, Vec<(f64, bool)>>,
    pub error: Option<Error>,
    /// By target table.
    pub counts: BTreeMap<String, Counts>,
}

impl Streams {
    pub fn forget_readers(&mut self) {
        self.readers.clear();
    }
}

impl Tracker {
    pub fn note(&mut self, report: Report) {
        let event = match report {
            Report::Output(text) => Event::Output { text },
            Report::Notice(message) => Event::Notice { message },
            Report::Following { log, tables } => {
                self.streams.begun = true;
                Event::Following { log, tables }
            }
            Report::Streamed(share, mut streamed, rejected) => {
                self.commits += 1;
                let readers = self.streams.readers.entry(streamed.log.clone()).or_default();
                readers.resize(share.count, (0.0, false));
                readers[share.index] = (streamed.lag_seconds, streamed.caught_up);
                streamed.lag_seconds = readers.iter().map(|reader| reader.0).fold(0.0, f64::max);
                streamed.caught_up = readers.iter().all(|reader| reader.1);
                streamed
                    .tables
                    .iter()
                    .for_each(|(table, counts)| *self.streams.counts.entry(table.clone()).or_default() += *counts);
                rejected
                    .into_iter()
                    .for_each(|(table, location, reason)| (self.events)(Event::Rejected { table, location, reason }));
                Event::Streamed(streamed)
            }
            Report::NeedsHistory => {
                self.streams.needs_history = true;
                return;
            }
            Report::StreamFailed(error) => {
                self.streams.error.get_or_insert(error);
                return;
            }
            Report::Failed { load, error } => {
                self.running(load).0.error.get_or_insert(error);
                return;
            }
            Report::Rejected { load, location, reason } => {
                Event::Rejected { table: self.running(load).1, location, reason }
            }
            Report::Sent { load, rows, weight } => {
                let (running, table) = self.running(load);
                running.rows += rows;
                running.bytes += weight;
                Event::Progress {
                    load,
                    table,
                    rows: running.rows,
                    bytes: running.bytes,
                    total_bytes: running.total_bytes,
                }
            }
            Report::Committed { load, splits } => {
                self.commits += 1;
                let (running, table) = self.running(load);
                running.progress.extend(splits);
                running.counts = Progress::total(&running.progress).0;
                Event::Committed { load, table, counts: running.counts }
            }
        };
        (self.events)(event);
    }

    fn running(&mut self, load: usize) -> (&mut Running, String) {
        let running = self.loads.get_mut(&load).expect("workers report on what they were given");
        let table = running.load.target.name.clone();
        (running, table)
    }
}

//! A stream's writing half.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use karez_core::{
    Applier, BadRow, Batch, Commit, Delivery, Entry, Fence, Locate, Location, Reached, RejectedRow, Result, Share,
    TargetPlan, Written,
};

use super::StreamTask;
use crate::state::Stamps;
use crate::worker::Worker;
use crate::worker::rejects::{self, Budget};
use crate::{Counts, Report, Reports, Streamed};

/// One table's share of a window.
pub struct Part {
    pub slot: usize,
    pub plan: Arc<TargetPlan>,
    pub location: Location,
    pub batches: Vec<Batch>,
    pub goes_first: bool,
    pub bad_rows: Vec<BadRow>,
    pub counts: Counts,
}

/// The commit that ends a window.
pub struct Closing {
    pub entries: Vec<Entry>,
    pub reached: Reached,
    pub place: String,
    pub passed_over: u64,
    pub bytes: u64,
}

/// Where a window's rows come from, each stretch with its first origin, if the log can tell.
#[derive(Default)]
pub struct Places(Vec<(u64, Locate)>);

impl Places {
    pub fn add(&mut self, first: u64, locate: Locate) {
        self.0.push((first, locate));
    }

    /// The last stretch may go on in the next window.
    pub fn take(&mut self) -> Self {
        let open = self.0.last().cloned().into_iter().collect();
        Self(std::mem::replace(&mut self.0, open))
    }

    fn locate(&self, origin: u64) -> Option<Result<Location>> {
        self.0[..self.0.partition_point(|(first, _)| *first <= origin)].last().map(|(_, locate)| locate(origin))
    }
}

pub struct Output {
    pub applier: Box<dyn Applier>,
    log: String,
    share: Share,
    /// Tells this attempt's rejected rows from those of others.
    load: String,
    fence: Fence,
    stamps: BTreeMap<String, i64>,
    budget: Arc<Budget>,
    reports: Reports,
    /// Since the last commit.
    rejected: Vec<RejectedRow>,
    counts: BTreeMap<String, Counts>,
}

impl Output {
    pub fn new(worker: &Worker, task: &StreamTask) -> Result<Self> {
        Ok(Self {
            applier: super::applier(&worker.job.pipelines[task.pipeline].sink.inner, &worker.session)?,
            log: task.log.name.clone(),
            share: task.share,
            load: crate::new_id(),
            fence: task.fence,
            stamps: task.stamps.clone(),
            budget: worker.budget.clone(),
            reports: worker.reports.clone(),
            rejected: Vec::new(),
            counts: BTreeMap::new(),
        })
    }

    /// Returns the position that it has committed.
    pub fn write(&mut self, parts: Vec<Part>, places: &Places, closing: Option<Closing>) -> Result<Option<String>> {
        parts.into_iter().try_for_each(|part| self.write_part(part, places))?;
        let Some(Closing { entries, reached, place, passed_over, bytes }) = closing else { return Ok(None) };
        let commit = Commit { fence: self.fence, entries, rejected: std::mem::take(&mut self.rejected), lazy: false };
        self.applier.commit(&commit)?;
        (self.reports)(Report::Streamed(
            self.share,
            Streamed {
                log: self.log.clone(),
                position: place,
                lag_seconds: (Timestamp::now().as_microsecond() - reached.as_of).max(0) as f64 / 1e6,
                retained_bytes: reached.retained_bytes,
                caught_up: reached.caught_up,
                passed_over,
                bytes,
                tables: std::mem::take(&mut self.counts),
            },
            commit
                .rejected
                .iter()
                .map(|row| (row.target.clone(), row.location.clone(), rejects::describe(row)))
                .collect(),
        ));
        Ok(Some(reached.position))
    }

    fn write_part(&mut self, mut part: Part, places: &Places) -> Result<()> {
        let (plan, slot) = (part.plan.clone(), part.slot);
        if plan.delivery == Delivery::Stamped && !part.batches.is_empty() {
            let last = self.stamps.entry(plan.name.clone()).or_default();
            let mut stamps = Stamps { last: *last, ..Stamps::default() };
            *last = stamps.next(0);
            let intent = Commit { fence: self.fence, entries: vec![stamps.entry(&plan.name)], ..Commit::default() };
            self.applier.stamp(slot, *last, &intent)?;
        }
        let Self { applier, budget, rejected, load, share, .. } = self;
        let mut reject = |row: BadRow| {
            part.counts.rows_rejected += 1;
            let locate = |row: BadRow| {
                let location = places.locate(row.origin).transpose()?.unwrap_or_else(|| part.location.clone());
                Ok(rejects::located(row, load, &plan.name, location))
            };
            budget.spend(row, locate).and_then(locate).map(|row| rejected.push(row))
        };
        part.bad_rows.sort_by_key(|row| row.origin);
        part.bad_rows.drain(..).try_for_each(&mut reject)?;
        let mut refused = 0;
        let mut write = |batches: &[Batch]| match applier.write(slot, batches)? {
            // Another reader may have inserted the same key at that moment, and has committed it by now.
            Written::Refused(_) if share.count > 1 => applier.write(slot, batches),
            written => Ok(written),
        };
        rejects::write_or_halve(&plan, &part.batches, &mut write, &mut |row, _| {
            refused += 1;
            reject(row)
        })?;
        let total = self.counts.entry(plan.name.clone()).or_default();
        *total += part.counts;
        total.rows_written = total.rows_written.saturating_sub(refused);
        Ok(())
    }
}

//! A lane's writing half: it writes windows, finds the rows that the target refuses, and commits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, sync_channel};

use karez_core::{Batch, Commit, Delivery, Result, TargetPlan, Writer, Written};

use super::fold::fold;
use super::read::{Window, WindowFiller};
use super::rejects::{self, Rejects};
use super::{Report, SPLIT_SHIFT, Share, Worker, moves};
use crate::state::{Progress, Stamps};

/// Fewer rows than this are not worth a connection of their own.
const ROWS_PER_PART: usize = 2000;
const MAX_WAITING_REJECTS: usize = 1000;

/// Moves splits of one share until none is left.
pub(super) fn carry(worker: &Worker, share: &Share, writers: &mut Vec<Box<dyn Writer>>) -> Result<()> {
    let (sender, windows) = sync_channel(0);
    let load = &share.task.load;
    let mut delivery = Lane {
        worker,
        share,
        plan: &load.target,
        writers,
        opened: 0,
        rejects: Rejects::new(worker, load),
        uncommitted: BTreeMap::new(),
        refused: BTreeMap::new(),
        stamps: share.task.stamps.clone(),
        has_committed: false,
    };
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| WindowFiller::new(worker, share, sender).run());
        let delivered = delivery.deliver(windows);
        delivered.and(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    if !load.target.atomic
        || delivery.uncommitted.values().filter(|split| split.done).count() == share.task.splits.len()
    {
        return delivery.commit();
    }
    // Stopped halfway through a load that commits once.
    writers.clear();
    Ok(())
}

struct Lane<'a> {
    worker: &'a Worker<'a>,
    share: &'a Share,
    plan: &'a TargetPlan,
    writers: &'a mut Vec<Box<dyn Writer>>,
    /// How many of the writers have turned to this table.
    opened: usize,
    rejects: Rejects<'a>,
    uncommitted: BTreeMap<usize, Progress>,
    /// The rows of each split that the target has refused, which the reader counts as written.
    refused: BTreeMap<usize, u64>,
    stamps: Stamps,
    has_committed: bool,
}

impl Lane<'_> {
    fn deliver(&mut self, windows: Receiver<Window>) -> Result<()> {
        // Connecting overlaps with reading the first window.
        self.open(1)?;
        for mut window in windows {
            window.bad_rows.sort_by_key(|row| row.origin);
            window.bad_rows.drain(..).try_for_each(|row| self.rejects.add(row))?;
            let rows: usize = window.batches.iter().map(Batch::len).sum();
            let parts = (rows / ROWS_PER_PART).min(self.share.fan_out);
            let spread = match &window.folded {
                Some(folded) if parts > 1 => self.write_spread(folded, parts)?,
                _ => false,
            };
            if rows > 0 && !spread {
                self.stamp(&window)?;
                for step in moves::steps(&window.batches, &self.plan.schema) {
                    self.write_in_order(&step, window.folded.take())?;
                }
            }
            self.uncommitted.append(&mut window.splits);
            (self.worker.reports)(Report::Sent {
                load: self.share.task.number,
                rows: rows as u64,
                weight: window.weight,
            });
            // The next window's other connections must not wait for this one's row locks.
            let holds_keys = self.plan.delivery == Delivery::ByKey && !spread;
            let due = window.commit_due || holds_keys || self.rejects.waiting() > MAX_WAITING_REJECTS;
            if due && !self.plan.atomic {
                self.commit()?;
            }
        }
        Ok(())
    }

    fn open(&mut self, writers: usize) -> Result<()> {
        while self.opened < writers {
            if self.writers.len() == self.opened {
                self.writers
                    .push(self.worker.job.pipelines[self.share.task.pipeline].sink.inner.writer(&self.worker.session)?);
            }
            self.writers[self.opened].open(self.plan)?;
            self.opened += 1;
        }
        Ok(())
    }

    fn stamp(&mut self, window: &Window) -> Result<()> {
        if self.plan.delivery != Delivery::Stamped {
            return Ok(());
        }
        let last_origin = window.batches.iter().filter_map(|batch| batch.origins.last()).next_back().expect("a row");
        let stamp = window.stamp.unwrap_or_else(|| self.stamps.next(*last_origin));
        let entries = vec![self.stamps.entry(&self.plan.name)];
        self.writers[0].stamp(stamp, &Commit { fence: self.share.task.fence, entries, ..Commit::default() })
    }

    /// Writes a folded window over several connections, and returns whether all of it was taken.
    ///
    /// Each key is in one part, and all parts commit before the next window begins, so no key's order can change.
    /// The position follows at the next checkpoint: writing a window again does no harm.
    fn write_spread(&mut self, folded: &[Batch], parts: usize) -> Result<bool> {
        self.open(parts)?;
        let commit = Commit { fence: self.share.task.fence, lazy: true, ..Commit::default() };
        let write = |writer: &mut Box<dyn Writer>, part: Vec<Batch>| {
            let written = writer.write(&part)?;
            writer.commit(&commit).map(|()| matches!(written, Written::Accepted))
        };
        let parts = divide(folded, parts);
        let results =
            crate::in_parallel(self.writers.iter_mut().zip(parts).map(|(writer, part)| || write(writer, part)));
        Ok(results.into_iter().collect::<Result<Vec<bool>>>()?.into_iter().all(|accepted| accepted))
    }

    fn write_in_order(&mut self, batches: &[Batch], mut folded: Option<Vec<Batch>>) -> Result<()> {
        let Self { plan, writers, refused, rejects, .. } = self;
        let mut write = |batches: &[Batch]| {
            let shaped: Cow<[Batch]> = match plan.delivery {
                Delivery::Unordered | Delivery::InOrder | Delivery::Stamped => batches.into(),
                Delivery::Numbered => batches.iter().map(numbered).collect(),
                Delivery::ByKey => folded.take().unwrap_or_else(|| fold(batches, &plan.schema)).into(),
            };
            writers[0].write(&shaped)
        };
        rejects::write_or_halve(plan, batches, &mut write, &mut |row, rows| {
            *refused.entry((row.origin >> SPLIT_SHIFT) as usize).or_default() += rows as u64;
            rejects.add(row)
        })
    }

    fn commit(&mut self) -> Result<()> {
        let mut splits = std::mem::take(&mut self.uncommitted);
        if splits.is_empty() {
            return Ok(());
        }
        for (split, progress) in &mut splits {
            let refused = self.refused.get(split).copied().unwrap_or(0);
            progress.counts.rows_written -= refused;
            progress.counts.rows_rejected += refused;
        }
        let task = &self.share.task;
        let mut entries: Vec<_> =
            splits.iter().map(|(&split, progress)| progress.entry(&self.plan.name, split)).collect();
        if !std::mem::take(&mut self.stamps.open).is_empty() {
            entries.push(self.stamps.entry(&self.plan.name));
        }
        let rejected = self.rejects.take()?;
        if self.plan.atomic {
            // This commit is the one that makes the rows visible.
            entries.extend(task.load.memo_entries(!rejected.is_empty()));
        }
        // The coordinator looks for such a commit in the ledger before it relies on it.
        let lazy = self.worker.shares.len() > 1
            && self.plan.is_staged()
            && matches!(&task.splits[..], [(split, Progress { position: None, .. })] if splits[split].done && !self.has_committed);
        self.has_committed = true;
        let commit = Commit { fence: task.fence, entries, rejected, lazy };
        self.writers[0].commit(&commit)?;
        for row in &commit.rejected {
            (self.worker.reports)(Report::Rejected {
                load: task.number,
                location: row.location.clone(),
                reason: rejects::describe(row),
            });
        }
        (self.worker.reports)(Report::Committed { load: task.number, splits });
        Ok(())
    }
}

fn numbered(batch: &Batch) -> Batch {
    let mut numbered = batch.clone();
    numbered.columns.push(batch.origin_column());
    numbered
}

/// Cuts rows into at most `parts` stretches of about equal length, never between the two images of an update.
pub(super) fn divide(batches: &[Batch], parts: usize) -> Vec<Vec<Batch>> {
    let size = (batches.iter().map(Batch::len).sum::<usize>() / parts).max(1);
    let (mut divided, mut room) = (Vec::<Vec<Batch>>::new(), 0);
    for batch in batches {
        let mut start = 0;
        while start < batch.len() {
            if room == 0 {
                divided.push(Vec::new());
                room = if divided.len() == parts { usize::MAX } else { size };
            }
            let mut end = batch.len().min(start.saturating_add(room));
            end += usize::from(batch.pairs_with_next(end - 1));
            room = room.saturating_sub(end - start);
            divided.last_mut().expect("pushed above").push(batch.slice(start..end));
            start = end;
        }
    }
    divided
}

//! A lane's reading half: it fills the next window while the other half writes the last.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use karez_core::{BadRow, Batch, Chunk, Delivery, Error, Result};

use super::conform::Conformer;
use super::fold::fold;
use super::{SPLIT_SHIFT, Share, Worker, moves};
use crate::pace::{DEFAULT_INTERVAL, Pace};
use crate::state::Progress;

#[derive(Default)]
pub struct Window {
    /// In source order, in the target's columns, with origins that hold their split's number.
    pub batches: Vec<Batch>,
    /// The last image of each key, where rows are applied by key and in one step.
    pub folded: Option<Vec<Batch>>,
    pub bad_rows: Vec<BadRow>,
    /// Where each split stands after this window, leaving aside the rows that the target will refuse.
    pub splits: BTreeMap<usize, Progress>,
    pub weight: u64,
    /// The stamp under which an earlier attempt wrote these rows, or may have.
    pub stamp: Option<i64>,
    /// The checkpoint interval is over.
    pub commit_due: bool,
    memory: usize,
}

pub struct WindowFiller<'a> {
    worker: &'a Worker<'a>,
    share: &'a Share,
    windows: SyncSender<Window>,
    window: Window,
    max_memory: usize,
    pace: Pace,
    last_window: Instant,
    /// The last origins and the stamps of the windows to repeat. Until they are all sent, no position is.
    replay: VecDeque<(u64, i64)>,
    max_rows: Option<usize>,
    hung_up: bool,
}

impl<'a> WindowFiller<'a> {
    pub fn new(worker: &'a Worker<'a>, share: &'a Share, windows: SyncSender<Window>) -> Self {
        // Each lane holds two windows. Keyed ones are larger, since each costs a commit.
        let max_memory = match share.task.load.target.delivery {
            Delivery::ByKey => (20 << 20) * share.fan_out / worker.lanes,
            Delivery::Stamped => (8 << 20) / worker.lanes.min(worker.shares.len()),
            _ => ((32 << 20) / worker.lanes).min(8 << 20),
        };
        let (max_memory, max_rows) = (max_memory.max(2 << 20), worker.throttle.first_rows());
        let preferred = share.task.load.target.commit_interval.map(Duration::from_millis);
        Self {
            worker,
            share,
            windows,
            window: Window::default(),
            max_memory,
            pace: Pace::new(&worker.job.settings, preferred),
            last_window: Instant::now(),
            replay: share.task.stamps.open.iter().copied().collect(),
            max_rows,
            hung_up: false,
        }
    }

    pub fn run(mut self) -> Result<()> {
        let load = &self.share.task.load;
        let conformers = load
            .inputs
            .iter()
            .map(|input| Conformer::new(self.worker.job, self.share.task.pipeline, input, &load.target));
        let conformers: Vec<Conformer> = conformers.collect::<Result<_>>()?;
        while let Some((split, progress)) = self.next_split() {
            self.read_split(split, progress, &conformers)?;
        }
        if self.replay.is_empty() || !self.should_leave() {
            self.window.stamp = self.replay.front().map(|(_, stamp)| *stamp);
            self.send();
        }
        Ok(())
    }

    fn should_leave(&self) -> bool {
        self.hung_up || self.worker.should_leave(self.share)
    }

    fn next_split(&self) -> Option<(usize, Progress)> {
        if self.should_leave() { None } else { self.share.queue.lock().expect("no holder panics").pop_front() }
    }

    fn read_split(&mut self, number: usize, mut progress: Progress, conformers: &[Conformer]) -> Result<()> {
        let load = &self.share.task.load;
        let (input, split) = &load.splits[number];
        let (conformer, input) = (&conformers[*input], &load.inputs[*input]);
        let source = &self.worker.job.sources[input.route.source].inner;
        let mut reader = source.reader(&input.table, split, progress.position.as_deref())?;
        while !progress.done && !self.should_leave() {
            let before = progress.weight;
            match reader.next(self.max_rows)? {
                Some(chunk) => self.add(number, chunk, conformer, &mut progress)?,
                None => {
                    progress = Progress {
                        done: true,
                        position: None,
                        weight: split.weight,
                        log_state: reader.log_state(),
                        ..progress
                    }
                }
            }
            self.window.weight += progress.weight.saturating_sub(before);
            self.window.splits.insert(number, progress.clone());
            self.window.commit_due = self.pace.is_due();
            let full = self.window.memory >= self.max_memory || self.last_window.elapsed() >= DEFAULT_INTERVAL;
            if self.replay.is_empty() && (self.window.commit_due || full) {
                self.send();
            }
        }
        Ok(())
    }

    fn add(&mut self, split: usize, chunk: Chunk, conformer: &Conformer, progress: &mut Progress) -> Result<()> {
        let Chunk { mut batch, mut bad_rows, .. } = chunk;
        let rows_read = (batch.len() + bad_rows.len()) as u64;
        self.max_rows = self.worker.throttle.pass(rows_read, chunk.bytes, self.worker.stop);
        if batch.origins.last().is_some_and(|origin| origin >> SPLIT_SHIFT != 0) {
            return Err(
                Error::job("a file that cannot be split is past the limit of 1 TiB").hint("cut it into several")
            );
        }
        let base = (split as u64) << SPLIT_SHIFT;
        batch.origins = batch.origins.iter().map(|origin| base | origin).collect();
        bad_rows.iter_mut().for_each(|row| row.origin |= base);
        let mut batch = conformer.apply(batch, &mut bad_rows);

        (progress.position, progress.weight) = (Some(chunk.position), chunk.progress);
        progress.counts.rows_read += rows_read;
        progress.counts.rows_written += batch.len() as u64;
        progress.counts.rows_rejected += bad_rows.len() as u64;
        progress.counts.rows_empty += chunk.empty_rows;
        progress.counts.zero_dates += chunk.zero_dates;

        while let Some((end, stamp)) = self.replay.pop_front_if(|(end, _)| batch.origins.last() >= Some(end)) {
            let cut = batch.origins.partition_point(|&origin| origin <= end);
            self.window.batches.push(batch.slice(0..cut));
            batch = batch.slice(cut..batch.len());
            let batches = std::mem::take(&mut self.window.batches);
            self.hung_up |= self.windows.send(Window { batches, stamp: Some(stamp), ..Window::default() }).is_err();
            self.window.memory = 0;
        }
        self.window.memory += batch.memory() + bad_rows.iter().map(|row| 400 + row.record.len()).sum::<usize>();
        self.window.bad_rows.append(&mut bad_rows);
        self.window.batches.extend((!batch.is_empty()).then_some(batch));
        Ok(())
    }

    fn send(&mut self) {
        let mut window = std::mem::take(&mut self.window);
        let (commit_due, target) = (window.commit_due, &self.share.task.load.target);
        let folds = target.delivery == Delivery::ByKey && moves::steps(&window.batches, &target.schema).len() == 1;
        window.folded = folds.then(|| fold(&window.batches, &target.schema));
        if !window.splits.is_empty() {
            self.hung_up |= self.windows.send(window).is_err();
        }
        self.last_window = Instant::now();
        if commit_due {
            self.pace.committed();
        }
    }
}

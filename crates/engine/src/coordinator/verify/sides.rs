//! Reads all of a table's source and all of its target, side by side.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use karez_core::{Audit, Code, Error, Extract, Image, PlanRequest, Result, Schema, Shown, Split, TargetPlan};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::marks::{IN_TARGET, Mark, REMOVED};
use crate::Job;
use crate::coordinator::survey::Flow;
use crate::state::Input;
use crate::stream::source_key;
use crate::worker::SPLIT_SHIFT;
use crate::worker::conform::Conformer;

/// One thread's receiver of rows.
pub trait Collector {
    fn add(&mut self, mark: Mark, show: &dyn Fn() -> Shown);
    fn finish(self) -> Result<()>;
}

pub struct Sides<'a> {
    job: &'a Job,
    pipeline: usize,
    plan: &'a TargetPlan,
    splits: Vec<(Input, Split)>,
    pub audit: Box<dyn Audit>,
    pub bad_rows: AtomicU64,
}

fn mark(image: &Image, origin: u64) -> Mark {
    Mark { key: xxh3_128(image.key), values: xxh3_64(image.values).max(REMOVED + 1), origin }
}

impl<'a> Sides<'a> {
    pub fn new(job: &'a Job, flow: &Flow, plan: &'a TargetPlan, arriving: &Schema, seed: u64) -> Result<Self> {
        let (lanes, mut splits) = (job.settings.lanes, Vec::new());
        for mut input in flow.inputs.iter().cloned() {
            input.table.extract = Extract::Plain;
            let (source, key) = (&job.sources[input.route.source], source_key(job, &input, plan)?);
            let request = PlanRequest { key: &key, ..PlanRequest::everything(lanes, seed) };
            let planned = source.inner.plan(&input.table, &request).map_err(|error| source.blame(error))?;
            splits.extend(planned.splits.into_iter().map(|split| (input.clone(), split)));
        }
        let sink = &job.pipelines[flow.pipeline].sink;
        let audit = sink.inner.audit(plan, arriving, lanes).map_err(|error| sink.blame(error))?;
        Ok(Self { job, pipeline: flow.pipeline, plan, splits, audit, bad_rows: 0.into() })
    }

    pub fn read<C: Collector>(&self, collector: impl Fn() -> C + Sync) -> Result<()> {
        let (next, parts) = (AtomicUsize::new(0), self.splits.len() + self.audit.parts());
        let lane = || {
            let mut collector = collector();
            for part in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&part| part < parts)
            {
                let read = match part.checked_sub(self.splits.len()) {
                    None => self.read_source(part, &mut collector),
                    Some(part) => {
                        self.audit.held(part, &mut |image| collector.add(mark(&image, IN_TARGET), image.show))
                    }
                };
                read.inspect_err(|_| next.store(parts, Ordering::Relaxed))?;
            }
            collector.finish()
        };
        crate::in_parallel((0..self.job.settings.lanes.min(parts)).map(|_| lane)).into_iter().collect()
    }

    fn read_source(&self, number: usize, collector: &mut impl Collector) -> Result<()> {
        let (input, split) = &self.splits[number];
        let conformer = Conformer::new(self.job, self.pipeline, input, self.plan)?;
        let mut reader = self.job.sources[input.route.source].inner.reader(&input.table, split, None)?;
        while let Some(mut chunk) = reader.next(None)? {
            let batch = conformer.apply(chunk.batch, &mut chunk.bad_rows);
            if !batch.absent.is_empty() {
                return Err(Error::new(
                    Code::Source,
                    "some changes leave columns out, so whole rows cannot be compared",
                ));
            }
            self.bad_rows.fetch_add(chunk.bad_rows.len() as u64, Ordering::Relaxed);
            self.audit.expected(&batch, &mut |row, image| {
                let mark = mark(&image, (number as u64) << SPLIT_SHIFT | batch.origins[row]);
                collector
                    .add(if batch.op(row).removes() { Mark { values: REMOVED, ..mark } } else { mark }, image.show);
            });
        }
        Ok(())
    }
}

//! One followed table: its definition, and its share of the window.

use std::collections::BTreeSet;
use std::sync::Arc;

use karez_core::{
    Altered, BadRow, Batch, Care, Code, ColumnChange, Delivery, Error, Feed, LoadRequest, Location, Phase, Result,
    TargetPlan,
};

use super::output::{Output, Part};
use super::{StreamTable, StreamTask, alter};
use crate::state::{Followed, Input};
use crate::worker::conform::Conformer;
use crate::worker::fold::fold;
use crate::worker::moves;
use crate::{Counts, Job, transform};

pub struct Table {
    pub target: String,
    pub input: Input,
    pub followed: Followed,
    /// As of the stream's start.
    pub key: Vec<usize>,
    /// It waits to be copied again.
    pub halted: bool,
    pub batches: Vec<Batch>,
    pub counts: Counts,
    slot: usize,
    pipeline: usize,
    /// Other source tables go to the same target.
    merged: bool,
    plan: Arc<TargetPlan>,
    conformer: Conformer,
    bad_rows: Vec<BadRow>,
}

/// The source's columns that the target's key is made of.
pub fn source_key(job: &Job, input: &Input, plan: &TargetPlan) -> Result<Vec<usize>> {
    let (schema, steps) = transform::bind(job, input, &input.table.schema)?;
    let lineage = transform::lineage(&steps, input.table.schema.columns.len());
    let origin = |&column: &usize| schema.find(&plan.sources[column].name).map(|index| lineage[index]);
    Ok(plan.schema.key.iter().filter_map(origin).collect::<BTreeSet<_>>().into_iter().collect())
}

/// Asks the sink how it takes a table's changes.
pub fn plan_changes(
    job: &Job,
    input: &Input,
    ask: impl FnOnce(&LoadRequest) -> Result<TargetPlan>,
) -> Result<TargetPlan> {
    let ((schema, steps), feed) = (transform::bind(job, input, &input.table.schema)?, job.feed(input));
    ask(&LoadRequest {
        id: "",
        source: &input.table.name,
        schema: &schema,
        inferred: false,
        removals: feed == Some(Feed::Mirror) || transform::removes(&input.table, &steps),
        reload: false,
        keep: true,
        own: false,
        streaming: true,
        phase: Phase::Changes,
        feed,
        care: Care::KeepOrder,
    })
}

fn plan(
    job: &Job,
    pipeline: usize,
    input: &Input,
    slot: usize,
    output: &mut Output,
) -> Result<(TargetPlan, Conformer)> {
    let plan = plan_changes(job, input, |request| output.applier.open(slot, request))?;
    Conformer::new(job, pipeline, input, &plan).map(|conformer| (plan, conformer))
}

impl Table {
    pub fn open(job: &Job, task: &StreamTask, slot: usize, output: &mut Output) -> Result<Self> {
        let StreamTable { target, route, followed, .. } = &task.tables[slot];
        let input = Input { route: route.clone(), table: followed.table.clone() };
        let (plan, conformer) = plan(job, task.pipeline, &input, slot, output)?;
        Ok(Self {
            key: source_key(job, &input, &plan)?,
            merged: task.tables.iter().filter(|other| other.target == *target).count() > 1,
            target: target.clone(),
            input,
            followed: followed.clone(),
            halted: false,
            batches: Vec::new(),
            slot,
            pipeline: task.pipeline,
            plan: Arc::new(plan),
            conformer,
            bad_rows: Vec::new(),
            counts: Counts::default(),
        })
    }

    pub fn replan(&mut self, job: &Job, output: &mut Output) -> Result<()> {
        let (plan, conformer) = plan(job, self.pipeline, &self.input, self.slot, output)?;
        (self.plan, self.conformer) = (Arc::new(plan), conformer);
        Ok(())
    }

    pub fn refuse_if_merged(&self, what: &str) -> Result<()> {
        if !self.merged {
            return Ok(());
        }
        let (name, target) = (&self.input.table.name, &self.target);
        Err(Error::new(Code::Source, format!("{name} {what}, and other tables' rows are in {target} too"))
            .hint(format!("once all of them are alike again, resync with `karez state reset JOB --table {target}`")))
    }

    /// What the target must do for the new definition. Names of dropped columns are remembered.
    pub fn changes(&mut self, job: &Job, altered: &Altered) -> Result<Vec<ColumnChange>> {
        let mut changes = Vec::new();
        for change in alter::changes(job, &self.input, altered)? {
            match &change {
                ColumnChange::Drop(name) => self.followed.dropped.push(name.clone()),
                ColumnChange::Add { column: karez_core::Column { name, .. }, .. }
                | ColumnChange::Rename { to: name, .. }
                    if self.followed.dropped.contains(name) =>
                {
                    self.refuse_if_merged("uses a dropped column's name again")?;
                    self.followed.dropped.retain(|dropped| dropped != name);
                    changes.push(ColumnChange::SetAside(name.clone()));
                }
                _ => {}
            }
            if matches!(change, ColumnChange::Rename { .. }) {
                self.refuse_if_merged("has a renamed column")?;
            }
            changes.push(change);
        }
        Ok(changes)
    }

    pub fn adopt(&mut self, altered: Altered) {
        (self.input.table, self.followed.table, self.followed.state) =
            (altered.table.clone(), altered.table, altered.state);
    }

    /// Returns the memory that the rows take.
    pub fn add(&mut self, batch: Batch, mut bad_rows: Vec<BadRow>, zero_dates: u64) -> usize {
        self.counts.rows_read += (batch.changes() + bad_rows.len()) as u64;
        let batch = self.conformer.apply(batch, &mut bad_rows);
        self.counts.rows_written += batch.changes() as u64;
        self.counts.zero_dates += zero_dates;
        let memory = batch.memory() + bad_rows.iter().map(|row| 400 + row.record.len()).sum::<usize>();
        self.bad_rows.append(&mut bad_rows);
        self.batches.extend((!batch.is_empty()).then_some(batch));
        memory
    }

    /// Empties its share of the window. A row may move between merged tables, so their removals go first.
    pub fn parts(&mut self, place: &str) -> Vec<Part> {
        if self.counts == Counts::default() {
            return Vec::new();
        }
        let (batches, keyed) = (std::mem::take(&mut self.batches), !self.plan.schema.key.is_empty());
        let is_partial = batches.iter().any(|batch| !batch.absent.is_empty());
        let mut steps = moves::steps(&batches, &self.plan.schema);
        if self.plan.delivery == Delivery::ByKey
            || (self.plan.delivery == Delivery::Stamped && (is_partial || self.merged))
        {
            steps.iter_mut().for_each(|step| *step = fold(step, &self.plan.schema));
        }
        let part = |batches, goes_first| Part {
            slot: self.slot,
            plan: self.plan.clone(),
            location: Location::place(format!("{} before {place}", self.input.table.name)),
            batches,
            goes_first,
            bad_rows: Vec::new(),
            counts: Counts::default(),
        };
        let mut parts = match &steps[..] {
            [all] if self.merged && keyed => {
                Vec::from([true, false].map(|removes| part(Batch::removing(all, removes), removes)))
            }
            _ => steps.into_iter().map(|step| part(step, false)).collect(),
        };
        (parts[0].bad_rows, parts[0].counts) = (std::mem::take(&mut self.bad_rows), std::mem::take(&mut self.counts));
        parts
    }
}

//! A bad row stops the load, or is set aside while the job allows that.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use karez_core::{BadRow, Batch, Code, Error, Location, Locator, RejectedRow, Result, TargetPlan, Written};

use super::deliver::divide;
use super::{SPLIT_SHIFT, Worker};
use crate::state::Load;

/// How many more rows may be set aside.
pub struct Budget {
    pub left: AtomicU64,
    pub max: u64,
}

impl Budget {
    /// Gives the row back if it may be set aside.
    pub fn spend(&self, row: BadRow, locate: impl FnOnce(BadRow) -> Result<RejectedRow>) -> Result<BadRow> {
        if self.left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok() {
            return Ok(row);
        }
        let remedy = match self.max {
            0 => "to set such rows aside and go on, set `max_rejected_rows` in `env`".into(),
            max => format!("this is one more than the {max} rows that `max_rejected_rows` allows to be set aside"),
        };
        let hint = row.hint.as_ref().map_or(remedy.clone(), |hint| format!("{hint}; {remedy}"));
        let rejected = locate(row)?;
        Err(Error::new(Code::BadRow, describe(&rejected)).hint(hint).at(rejected.location))
    }
}

pub struct Rejects<'a> {
    worker: &'a Worker<'a>,
    load: &'a Load,
    /// By input.
    locators: HashMap<usize, Box<dyn Locator>>,
    /// Rows that wait to be located: in rising order that takes one pass over a split.
    unlocated: Vec<BadRow>,
}

impl<'a> Rejects<'a> {
    pub fn new(worker: &'a Worker<'a>, load: &'a Load) -> Self {
        Self { worker, load, locators: HashMap::new(), unlocated: Vec::new() }
    }

    pub fn add(&mut self, row: BadRow) -> Result<()> {
        let budget = &self.worker.budget;
        let row = budget.spend(row, |row| self.locate(row))?;
        self.unlocated.push(row);
        Ok(())
    }

    pub fn waiting(&self) -> usize {
        self.unlocated.len()
    }

    /// The rows for the next commit.
    pub fn take(&mut self) -> Result<Vec<RejectedRow>> {
        let mut rows = std::mem::take(&mut self.unlocated);
        rows.sort_by_key(|row| row.origin);
        rows.into_iter().map(|row| self.locate(row)).collect()
    }

    fn locate(&mut self, row: BadRow) -> Result<RejectedRow> {
        let (index, split) = &self.load.splits[(row.origin >> SPLIT_SHIFT) as usize];
        let input = &self.load.inputs[*index];
        let source = &self.worker.job.sources[input.route.source].inner;
        let locator = self.locators.entry(*index).or_insert_with(|| source.locator(&input.table));
        let location = locator.locate(split, row.origin & ((1 << SPLIT_SHIFT) - 1))?;
        Ok(located(row, &self.load.id, &self.load.target.name, location))
    }
}

pub fn located(row: BadRow, load: &str, target: &str, location: Location) -> RejectedRow {
    let BadRow { origin, column, reason, record, .. } = row;
    RejectedRow { load: load.into(), target: target.into(), origin, location, column, reason, record }
}

/// Halves whatever the target refuses, until the rows at fault stand alone. `reject` is also told how many they are.
pub fn write_or_halve(
    plan: &TargetPlan,
    batches: &[Batch],
    write: &mut dyn FnMut(&[Batch]) -> Result<Written>,
    reject: &mut dyn FnMut(BadRow, usize) -> Result<()>,
) -> Result<()> {
    let Some(batch) = batches.first() else { return Ok(()) };
    let Written::Refused(reason) = write(batches)? else { return Ok(()) };
    let halves = divide(batches, 2);
    if halves.len() > 1 {
        return halves.iter().try_for_each(|half| write_or_halve(plan, half, write, reject));
    }
    let row = batch.len() - 1;
    let bad_row = BadRow {
        origin: batch.origins[row],
        column: None,
        reason: format!("{} refuses the row: {reason}", plan.name),
        hint: Some("mend the row or the table".into()),
        record: batch.row_as_json(&plan.schema, row),
    };
    reject(bad_row, batch.len())
}

pub fn describe(row: &RejectedRow) -> String {
    karez_core::describe_fault(row.column.as_deref(), &row.reason)
}

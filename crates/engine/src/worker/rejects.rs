//! A bad row stops the load, or is set aside while the job allows that.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use karez_core::{BadRow, Code, Error, Locator, RejectedRow, Result};

use super::{SPLIT_SHIFT, Worker};
use crate::state::Load;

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
        let take_one = |left: u64| left.checked_sub(1);
        if self.worker.may_reject.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take_one).is_ok() {
            self.unlocated.push(row);
            return Ok(());
        }
        let remedy = match self.worker.job.settings.max_rejected_rows {
            0 => "to set such rows aside and go on, set `max_rejected_rows` in `env`".into(),
            max => format!("this is one more than the {max} rows that `max_rejected_rows` allows to be set aside"),
        };
        let hint = row.hint.as_ref().map_or(remedy.clone(), |hint| format!("{hint}; {remedy}"));
        let rejected = self.locate(row)?;
        Err(Error::new(Code::BadRow, describe(&rejected)).hint(hint).at(rejected.location))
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
        Ok(RejectedRow {
            load: self.load.id.clone(),
            target: self.load.target.name.clone(),
            origin: row.origin,
            location: locator.locate(split, row.origin & ((1 << SPLIT_SHIFT) - 1))?,
            column: row.column,
            reason: row.reason,
            record: row.record,
        })
    }
}

pub fn describe(row: &RejectedRow) -> String {
    row.column.as_ref().map_or(row.reason.clone(), |column| format!("column \"{column}\": {}", row.reason))
}

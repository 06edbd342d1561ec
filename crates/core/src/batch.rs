use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_select::filter::FilterBuilder;
use serde::{Deserialize, Serialize};

use crate::{BadRow, Column, ColumnView, Schema, text};

/// What a row does to its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Op {
    #[serde(alias = "+I")]
    Insert,
    /// The old image of the `UpdateAfter` that follows it. It may be left out where the target's key stays the same.
    #[serde(alias = "-U")]
    UpdateBefore,
    #[serde(alias = "+U")]
    UpdateAfter,
    #[serde(alias = "-D")]
    Delete,
}

impl Op {
    pub const ALL: [Self; 4] = [Self::Insert, Self::UpdateBefore, Self::UpdateAfter, Self::Delete];

    pub fn removes(self) -> bool {
        matches!(self, Self::UpdateBefore | Self::Delete)
    }
}

/// Rows in source order, as columns. Clones and slices share memory.
#[derive(Debug, Clone)]
pub struct Batch {
    pub columns: Vec<ArrayRef>,
    /// `None` where every row is an insert.
    pub ops: Option<Arc<[Op]>>,
    /// Where each row came from. The numbers rise in source order and are the same in a replay.
    pub origins: ScalarBuffer<u64>,
    /// For each column, the rows whose change leaves it out, and in which it is NULL. Empty where no change does.
    pub absent: Vec<Option<BooleanBuffer>>,
}

impl Batch {
    pub fn inserts(columns: Vec<ArrayRef>, origins: Vec<u64>) -> Self {
        Self { columns, ops: None, origins: origins.into(), absent: Vec::new() }
    }

    /// With no columns yet.
    pub fn changes_of(ops: Vec<Op>) -> Self {
        Self { origins: vec![0; ops.len()].into(), ops: Some(ops.into()), columns: Vec::new(), absent: Vec::new() }
    }

    /// One row.
    pub fn of_nulls(schema: &Schema) -> Self {
        let null = |column: &Column| text::Parser::default().column(&column.data_type, [None].into_iter()).0;
        Self::inserts(schema.columns.iter().map(null).collect(), vec![0])
    }

    /// The rows that remove, or else those that do not.
    pub fn removing(batches: &[Self], removes: bool) -> Vec<Self> {
        let selected = batches.iter().map(|batch| batch.retain(|row| batch.op(row).removes() == removes));
        selected.filter(|batch| !batch.is_empty()).collect()
    }

    /// The given columns, in the given order.
    #[must_use]
    pub fn pick(&self, columns: &[usize]) -> Self {
        Self {
            columns: columns.iter().map(|&column| self.columns[column].clone()).collect(),
            absent: columns.iter().filter_map(|&column| self.absent.get(column).cloned()).collect(),
            ops: self.ops.clone(),
            origins: self.origins.clone(),
        }
    }

    #[inline]
    pub fn is_absent(&self, column: usize, row: usize) -> bool {
        self.absent.get(column).and_then(Option::as_ref).is_some_and(|rows| rows.value(row))
    }

    /// The two images of an update count as one.
    pub fn changes(&self) -> usize {
        self.len() - self.ops.iter().flat_map(|ops| ops.iter()).filter(|op| **op == Op::UpdateBefore).count()
    }

    pub fn len(&self) -> usize {
        self.origins.len()
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    pub fn op(&self, row: usize) -> Op {
        self.ops.as_ref().map_or(Op::Insert, |ops| ops[row])
    }

    /// Whether `row` and the next are the two images of one update, which travel together.
    pub fn pairs_with_next(&self, row: usize) -> bool {
        self.op(row) == Op::UpdateBefore && row + 1 < self.len() && self.op(row + 1) == Op::UpdateAfter
    }

    /// Whether the update that starts at `row` leaves columns out of its new image.
    pub fn is_partial_update(&self, row: usize) -> bool {
        self.pairs_with_next(row) && (0..self.absent.len()).any(|column| self.is_absent(column, row + 1))
    }

    pub fn views(&self) -> Vec<ColumnView<'_>> {
        self.columns.iter().map(ColumnView::of).collect()
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(|column| column.get_array_memory_size()).sum::<usize>() + self.len() * size_of::<u64>()
    }

    /// The origins as an integer column.
    pub fn origin_column(&self) -> ArrayRef {
        Arc::new(Int64Array::new(self.origins.inner().clone().into(), None))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.slice(rows.start, rows.len())).collect(),
            origins: self.origins.slice(rows.start, rows.len()),
            absent: self.absent.iter().map(|all| all.as_ref().map(|all| all.slice(rows.start, rows.len()))).collect(),
            ops: self.ops.as_ref().map(|ops| ops[rows].into()),
        }
    }

    pub fn retain(&self, keep: impl FnMut(usize) -> bool) -> Self {
        let mask = BooleanBuffer::collect_bool(self.len(), keep);
        if mask.count_set_bits() == self.len() {
            return self.clone();
        }
        let filter = FilterBuilder::new(&BooleanArray::new(mask.clone(), None)).optimize().build();
        Self {
            columns: self.columns.iter().map(|column| filter.filter(column).expect("equal lengths")).collect(),
            ops: self.ops.as_ref().map(|ops| mask.set_indices().map(|row| ops[row]).collect()),
            absent: self
                .absent
                .iter()
                .map(|all| all.as_ref().map(|all| mask.set_indices().map(|row| all.value(row)).collect()))
                .collect(),
            origins: mask.set_indices().map(|row| self.origins[row]).collect(),
        }
    }

    /// Drops the given rows, and with either image of an update the other.
    pub fn without(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut dropped = vec![false; self.len()];
        for row in rows {
            dropped[row] = true;
            if self.pairs_with_next(row) {
                dropped[row + 1] = true;
            } else if row > 0 && self.pairs_with_next(row - 1) {
                dropped[row - 1] = true;
            }
        }
        self.retain(|row| !dropped[row])
    }

    /// Drops the rows that have faults, and makes a bad row of each one's first.
    #[must_use]
    pub fn set_aside<C>(
        &self,
        mut faults: Vec<(usize, C, text::Misfit)>,
        bad_rows: &mut Vec<BadRow>,
        describe: impl Fn(usize, C, text::Misfit) -> BadRow,
    ) -> Self {
        faults.sort_by_key(|(row, ..)| *row);
        faults.dedup_by_key(|(row, ..)| *row);
        let kept = if faults.is_empty() { self.clone() } else { self.without(faults.iter().map(|(row, ..)| *row)) };
        bad_rows.extend(faults.into_iter().map(|(row, column, misfit)| describe(row, column, misfit)));
        kept
    }

    /// One row as a JSON object.
    pub fn row_as_json(&self, schema: &Schema, row: usize) -> String {
        let mut json = vec![b'{'];
        for (index, (column, view)) in schema.columns.iter().zip(self.views()).enumerate() {
            if self.is_absent(index, row) {
                continue;
            }
            if json.len() > 1 {
                json.push(b',');
            }
            text::write_json_string(column.name.as_bytes(), &mut json);
            json.push(b':');
            text::write_json(view.get(row).as_ref(), &column.data_type, &mut json);
        }
        json.push(b'}');
        String::from_utf8_lossy(&json).into_owned()
    }
}

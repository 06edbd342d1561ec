//! Makes a source's rows into the target's: transforms, columns, types. A value that would change makes a bad row.

use std::borrow::Cow;

use karez_core::text::{Fit, Misfit, Misfits, Parser, TextFormat};
use karez_core::{
    ArrayRef, BadRow, Batch, Column, ColumnView, DataType, Delivery, NulRule, Result, Schema, Screen, TargetPlan, cast,
};

use super::moves;
use crate::Job;
use crate::state::Input;
use crate::transform::{self, Step};

pub struct Conformer {
    steps: Vec<Step>,
    /// After the transforms.
    schema: Schema,
    columns: Vec<Conversion>,
    nul: NulRule,
    screen: Option<Screen>,
    /// The schema of a target that cannot carry a move out.
    immovable: Option<Schema>,
}

struct Conversion {
    source: usize,
    target: Column,
    in_key: bool,
    /// It is in the key, or there is none.
    finds_row: bool,
    parser: Parser,
}

impl Conformer {
    pub fn new(job: &Job, pipeline: usize, input: &Input, plan: &TargetPlan) -> Result<Self> {
        let (schema, steps) = transform::bind(job, input, &input.table.schema)?;
        let stores = job.pipelines[pipeline].sink.inner.address().is_some();
        let conversion = |(index, target): (usize, &Column)| {
            let (source, format) = (&plan.sources[index], &input.table.format);
            let is_instant = matches!(target.data_type, DataType::TimestampTz { .. });
            let zone = format.zone.clone().or_else(|| plan.zone.clone().filter(|_| is_instant));
            let fit = if source.may_round { Fit::Round } else { Fit::Exact };
            Ok(Conversion {
                source: schema.require("table", &source.name)?,
                target: target.clone(),
                in_key: plan.schema.key.contains(&index),
                finds_row: plan.schema.key.contains(&index) || (plan.schema.key.is_empty() && stores),
                parser: Parser::new(&TextFormat { zone, ..format.clone() }, fit)?,
            })
        };
        let columns = plan.schema.columns.iter().enumerate().map(conversion).collect::<Result<_>>()?;
        let (screen, immovable) = (
            job.pipelines[pipeline].sink.inner.screen(plan)?,
            (plan.delivery == Delivery::Stamped).then(|| plan.schema.clone()),
        );
        Ok(Self { steps, schema, columns, nul: plan.nul, screen, immovable })
    }

    pub fn apply(&self, batch: Batch, bad_rows: &mut Vec<BadRow>) -> Batch {
        let batch = self.steps.iter().fold(batch, |batch, step| step.apply(batch));
        let (mut columns, mut faults) = (Vec::with_capacity(self.columns.len()), Vec::new());
        for (index, conversion) in self.columns.iter().enumerate() {
            let (column, misfits) = self.convert(&batch, conversion);
            // Of a row that removes, only what finds it is used.
            let matters = |(row, _): &(usize, Misfit)| conversion.finds_row || !batch.op(*row).removes();
            faults.extend(misfits.into_iter().filter(matters).map(|(row, misfit)| (row, Some(index), misfit)));
            columns.push(column);
        }
        let conformed = Batch {
            columns,
            ..batch.pick(&self.columns.iter().map(|conversion| conversion.source).collect::<Vec<_>>())
        };
        faults.extend(self.screen.iter().flat_map(|screen| screen(&conformed)));
        if let Some(schema) = self.immovable.as_ref().filter(|_| !conformed.absent.is_empty()) {
            let misfit = Misfit::new("the update changes the key and leaves columns out, which this target would lose")
                .hint("have the source log whole rows");
            let moved = (0..conformed.len()).filter(|&row| moves::starts_at(&conformed, row, schema));
            faults.extend(moved.map(|row| (row + 1, None, misfit.clone())));
        }
        conformed.set_aside(faults, bad_rows, |row, column, misfit| BadRow {
            origin: batch.origins[row],
            column: column.map(|index| self.columns[index].target.name.clone()),
            reason: misfit.reason,
            hint: misfit.hint.map(str::to_owned),
            record: batch.row_as_json(&self.schema, row),
        })
    }

    fn convert(&self, batch: &Batch, conversion: &Conversion) -> (ArrayRef, Misfits) {
        let (from, to) = (&self.schema.columns[conversion.source].data_type, &conversion.target.data_type);
        let mut source = batch.columns[conversion.source].clone();
        let mut misfits = Misfits::new();
        if self.nul != NulRule::Keep && *from != DataType::Bytes && *to != DataType::Bytes {
            source = self.without_nul(source, to.is_json(), &mut misfits);
        }
        let (column, unfit) = cast(&source, from, to, &conversion.parser);
        misfits.extend(unfit);
        let is_absent = |row: &usize| batch.is_absent(conversion.source, *row);
        if conversion.finds_row && !batch.absent.is_empty() {
            let misfit = Misfit::new("the change leaves it out, and the target needs it to find the row")
                .hint("have the source log whole rows: REPLICA IDENTITY FULL, or binlog_row_image = FULL");
            misfits.extend((0..column.len()).filter(is_absent).map(|row| (row, misfit.clone())));
        }
        if column.null_count() > 0 && (conversion.in_key || !conversion.target.nullable) {
            let reason = if conversion.in_key {
                "is NULL, but is part of the key"
            } else {
                "is NULL, but the column is NOT NULL"
            };
            let nulls = (0..column.len()).filter(|row| column.is_null(*row) && !is_absent(row));
            misfits.extend(nulls.map(|row| (row, Misfit::new(reason).hint("supply the value"))));
        }
        (column, misfits)
    }

    fn without_nul(&self, column: ArrayRef, is_json: bool, misfits: &mut Misfits) -> ArrayRef {
        let view = ColumnView::of(&column);
        if !may_hold_nul(view.all_bytes(), is_json) {
            return column;
        }
        let stripped: Vec<_> =
            (0..column.len()).map(|row| view.bytes(row).map(|text| strip_nul(text, is_json))).collect();
        if self.nul == NulRule::Refuse {
            let misfit = Misfit::new("holds a NUL character, which the target cannot store")
                .hint("set `strip_nul = true` in the sink to drop such characters");
            let changed = (0..column.len()).filter(|&row| stripped[row].as_deref() != view.bytes(row));
            misfits.extend(changed.map(|row| (row, misfit.clone())));
        }
        Parser::default().column(&DataType::TEXT, stripped.iter().map(Option::as_deref)).0
    }
}

const ESCAPED_NUL: &[u8] = br"\u0000";

fn may_hold_nul(text: &[u8], is_json: bool) -> bool {
    memchr::memchr(0, text).is_some() || (is_json && memchr::memmem::find(text, ESCAPED_NUL).is_some())
}

fn strip_nul(text: &[u8], is_json: bool) -> Cow<'_, [u8]> {
    if !may_hold_nul(text, is_json) {
        return text.into();
    }
    let (mut kept, mut rest) = (Vec::new(), text);
    while let Some(&byte) = rest.first() {
        let (length, keep) = match byte {
            b'\\' if is_json && rest.starts_with(ESCAPED_NUL) => (ESCAPED_NUL.len(), false),
            b'\\' if is_json && rest.starts_with(br"\\") => (2, true),
            _ => (1, byte != 0),
        };
        kept.extend_from_slice(&rest[..if keep { length } else { 0 }]);
        rest = &rest[length..];
    }
    kept.into()
}

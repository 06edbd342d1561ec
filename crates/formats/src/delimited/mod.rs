//! CSV and delimited text.

mod delimiter;
mod header;
mod hive;
mod tokenize;

pub use delimiter::{delimiter, unescape};
pub use header::{Head, HeaderRules};
use karez_core::text::Misfit;
use karez_core::{Column, DataType};
pub use tokenize::Dialect;
use tokenize::{Line, Start};

use crate::cells::{Fault, Record, Span};
use crate::{Cells, Format, Malformed};

pub struct Delimited {
    dialect: Dialect,
    /// How many fields a record has.
    width: usize,
    fields: Vec<usize>,
    /// Fields that hold arrays, maps or rows.
    nested: Vec<(usize, DataType)>,
    null_text: Option<Vec<u8>>,
    keep_empty_rows: bool,
    spaced: bool,
    lines: Vec<Line>,
}

impl Delimited {
    /// Reads `columns` from the given `fields` of records that are `width` wide.
    pub fn new(dialect: Dialect, width: usize, fields: Vec<usize>, columns: &[Column]) -> Self {
        let typed = fields.iter().copied().zip(columns.iter().map(|column| column.data_type.clone()));
        let nested = typed.filter(|(_, data_type)| data_type.is_json() && *data_type != DataType::Json).collect();
        Self {
            dialect,
            width,
            fields,
            nested,
            null_text: None,
            keep_empty_rows: false,
            spaced: false,
            lines: Vec::new(),
        }
    }

    #[must_use]
    pub fn null_text(self, text: Option<&str>) -> Self {
        Self { null_text: text.map(Into::into), ..self }
    }

    #[must_use]
    pub fn keep_empty_rows(self, keep_empty_rows: bool) -> Self {
        Self { keep_empty_rows, ..self }
    }

    /// See [`Head::spaced`].
    #[must_use]
    pub fn spaced(self, spaced: bool) -> Self {
        Self { spaced, ..self }
    }

    fn ragged(&self, line: &Line, data: &[u8]) -> Misfit {
        let plural = if line.fields == 1 { "" } else { "s" };
        let misfit =
            Misfit::new(format!("the row has {} field{plural} where {} are expected", line.fields, self.width));
        match self.dialect.likelier_delimiter(&data[line.text.range()]) {
            Some(_) if line.fields == 1 => misfit.hint("the row seems to have another separator: check `field_delimiter`"),
            _ if line.fields < self.width => misfit.hint("add the missing fields; a value with a line break needs quotes, and a title needs `skip_header_row_number`"),
            _ => misfit.hint("put values that hold the separator in quotes, or add the column to `schema`"),
        }
    }
}

impl Format for Delimited {
    fn cut(&mut self, data: &[u8], at_end: bool, cells: &mut Cells) -> Result<usize, Malformed> {
        let consumed = self.dialect.tokenize(data, Start::Record, at_end, cells, &mut self.lines)?;
        cells.fields.clone_from(&self.fields);
        cells.null_text.clone_from(&self.null_text);
        if self.spaced {
            let starts_with_space = |span: &&mut Span| {
                data.get(span.range()).is_some_and(|text| text.starts_with(b" "))
                    && data[..span.start as usize].ends_with(&self.dialect.delimiter)
            };
            cells.spans.iter_mut().filter(starts_with_space).for_each(|span| span.start += 1);
        }
        for line in &self.lines {
            let spans = &cells.spans[line.first as usize..][..line.fields];
            let blank_from =
                |field: usize| spans[field..].iter().all(|&span| cells.text(data, span).trim_ascii().is_empty());
            let fault = |offset, misfit| Fault { text: line.text, offset, misfit };
            if let Some(quote) = line.stray_quote {
                cells.faults.push(fault(quote, self.dialect.stray_quote(line, data)?));
            } else if blank_from(0) && !(self.keep_empty_rows && line.fields == self.width) {
                // A blank line is a row of NULL only where the table has one column.
                cells.empty_rows += u64::from(line.fields > 1 || self.width == 1);
            } else if line.fields == self.width || (line.fields > self.width && blank_from(self.width)) {
                cells.records.push(Record { text: line.text, first: line.first });
            } else {
                cells.faults.push(fault(line.text.start as usize, self.ragged(line, data)));
            }
        }
        for (field, data_type) in &self.nested {
            hive::rewrite_as_json(cells, data, *field, data_type);
        }
        Ok(consumed)
    }
}

#[cfg(test)]
mod tests;

use std::ops::Range;

use karez_core::text::{Misfit, Parser};
use karez_core::{BadRow, Batch, Column, Op};

/// Where a cell's text is: in the input, or in the scratch space if it had escapes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

/// Set in both ends of a span that lies in the scratch space.
const IN_SCRATCH: u32 = 1 << 31;

impl Span {
    /// An empty string. Any other empty span is a missing value.
    pub const EMPTY_TEXT: Self = Self { start: IN_SCRATCH, end: IN_SCRATCH };

    /// JSON's null, where the default span is a member that is not there.
    pub const NULL: Self = Self { start: 1, end: 1 };
    /// A value that a change leaves as it was.
    pub const ABSENT: Self = Self { start: 2, end: 2 };

    #[inline]
    pub fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Record {
    pub text: Span,
    /// Its first span.
    pub first: u32,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub text: Span,
    pub offset: usize,
    pub misfit: Misfit,
}

/// The cells of some records, as positions in their input. One value is reused from chunk to chunk.
#[derive(Debug, Default)]
pub struct Cells {
    pub(crate) spans: Vec<Span>,
    pub(crate) scratch: Vec<u8>,
    pub(crate) records: Vec<Record>,
    /// For each record, or empty where all are inserts.
    pub(crate) ops: Vec<Op>,
    pub(crate) has_absent: bool,
    /// Records that could not be cut into the expected fields.
    pub(crate) faults: Vec<Fault>,
    /// For each column, its field in a record.
    pub(crate) fields: Vec<usize>,
    /// Where set, this text is NULL and an empty field is an empty string.
    pub(crate) null_text: Option<Vec<u8>>,
    pub empty_rows: u64,
    /// Set by the reader where a chunk should have no more records than this.
    pub max_rows: Option<usize>,
}

impl Cells {
    pub(crate) fn clear(&mut self) {
        self.spans.clear();
        self.scratch.clear();
        self.records.clear();
        self.faults.clear();
        self.ops.clear();
        (self.empty_rows, self.has_absent) = (0, false);
    }

    #[inline]
    pub(crate) fn is_full(&self, rows: usize) -> bool {
        self.max_rows.is_some_and(|max| rows >= max)
    }

    /// Keeps text that is not in the input as it stands.
    pub(crate) fn keep(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.scratch.len() as u32;
        write(&mut self.scratch);
        Span { start: start | IN_SCRATCH, end: self.scratch.len() as u32 | IN_SCRATCH }
    }

    #[inline]
    pub(crate) fn text<'a>(&'a self, data: &'a [u8], span: Span) -> &'a [u8] {
        data.get(span.range())
            .unwrap_or_else(|| &self.scratch[(span.start ^ IN_SCRATCH) as usize..(span.end ^ IN_SCRATCH) as usize])
    }

    /// One column's cells, with `None` for NULL.
    #[inline]
    pub fn column<'a>(&'a self, data: &'a [u8], column: usize) -> impl ExactSizeIterator<Item = Option<&'a [u8]>> {
        let (field, null_text) = (self.fields[column], self.null_text.as_deref());
        self.records.iter().map(move |record| {
            let span = self.spans[record.first as usize + field];
            let text = self.text(data, span);
            let is_null = match null_text {
                None => text.is_empty() && span.start < IN_SCRATCH,
                Some(null_text) => text == null_text,
            };
            (!is_null).then_some(text)
        })
    }

    /// Reads the cells as their columns' types. Origins are byte offsets, with `data` starting at `base`.
    pub fn to_batch(&self, data: &[u8], base: u64, columns: &[Column], parser: &Parser) -> (Batch, Vec<BadRow>) {
        let bad_row = |text: Span, offset: usize, column: Option<&Column>, misfit: &Misfit| BadRow {
            origin: base + offset as u64,
            column: column.map(|column| column.name.clone()),
            reason: misfit.reason.clone(),
            hint: misfit.hint.map(str::to_owned),
            record: printable(&data[text.range()]),
        };
        let mut misfits = Vec::new();
        let mut arrays = Vec::with_capacity(columns.len());
        for (index, column) in columns.iter().enumerate() {
            let (array, found) = parser.column(&column.data_type, self.column(data, index));
            misfits.extend(found.into_iter().map(|(row, misfit)| (row, index, misfit)));
            arrays.push(array);
        }
        let mut batch =
            Batch::inserts(arrays, self.records.iter().map(|record| base + u64::from(record.text.start)).collect());
        batch.ops = self.ops.iter().any(|op| *op != Op::Insert).then(|| self.ops[..].into());
        let absent = |field: &usize| {
            Some(self.records.iter().map(|record| self.spans[record.first as usize + field] == Span::ABSENT).collect())
        };
        batch.absent = self.fields.iter().filter(|_| self.has_absent).map(absent).collect();
        let mut bad_rows: Vec<_> = self.faults.iter().map(|f| bad_row(f.text, f.offset, None, &f.misfit)).collect();
        if misfits.is_empty() {
            return (batch, bad_rows);
        }
        misfits.sort_by_key(|(row, ..)| *row);
        misfits.dedup_by_key(|(row, ..)| *row);
        bad_rows.extend(misfits.iter().map(|(row, index, misfit)| {
            let record = self.records[*row];
            let cell = self.spans[record.first as usize + self.fields[*index]];
            let offset =
                if record.text.range().contains(&(cell.start as usize)) { cell.start } else { record.text.start };
            bad_row(record.text, offset as usize, Some(&columns[*index]), misfit)
        }));
        (batch.without(misfits.iter().map(|(row, ..)| *row)), bad_rows)
    }
}

/// The record with each invalid byte spelt out, so that none is lost.
fn printable(record: &[u8]) -> String {
    record.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

//! Messages to batches: plain rows, or changes in an envelope.

mod changes;
mod envelope;
mod logical;
mod routes;
mod rows;
mod sample;
mod sheet;
mod template;

use encoding_rs::{Encoding, UTF_8};
use envelope::{Envelope, Operation, Part};
use karez_core::options::ColumnOptions;
use karez_core::text::{Misfit, Parser};
use karez_core::{BadRow, Batch, Column, Result, names};
pub use routes::Takes;
use routes::{Notices, Routes};
pub use sample::sample_rows;
use sheet::Sheet;
pub use template::{Image, OpValues, Template};

use crate::cells::Span;
use crate::delimited::{Delimited, Dialect};
use crate::{CHUNK_BYTES, Cells};

/// An origin is a message's number above these bits, and a row's within that message below them.
pub const ROW_BITS: u32 = 20;

#[derive(Debug, Clone, PartialEq)]
pub enum MessageFormat {
    Json,
    /// With their delimiters.
    Csv(Vec<u8>),
    Text(Vec<u8>),
    Changes(Box<Template>),
}

#[derive(Clone)]
pub struct MessageTable {
    pub takes: Takes,
    pub columns: Vec<Column>,
    pub declared: Vec<ColumnOptions>,
    /// The columns that the target goes by, in their order.
    pub key: Vec<usize>,
    pub parser: Parser,
    /// The text that stands for NULL in a delimited message, if an empty field does not.
    pub null_text: Option<Vec<u8>>,
}

pub struct Message<'a> {
    /// Rises from message to message.
    pub number: u64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// All of its table's messages are in one order, so a truncation has its place among them.
    pub is_ordered: bool,
}

pub struct Decoded {
    pub table: usize,
    /// The number of a message that empties the table before these rows.
    pub truncation: Option<u64>,
    pub batch: Batch,
    pub bad_rows: Vec<BadRow>,
    pub empty_rows: u64,
    pub zero_dates: u64,
    pub key_changes: u64,
    pub bytes: u64,
}

enum Reading {
    Json,
    Csv(Box<(Delimited, Cells)>),
    Text,
    Changes(Box<Envelope>),
}

/// Plain rows are of one table. Changes may be of many.
pub struct Decoder {
    reading: Reading,
    encoding: &'static Encoding,
    delimiter: Vec<u8>,
    notices: Notices,
    sheets: Vec<Sheet>,
    routes: Routes,
    /// The waiting messages, end to end, and where each starts, with its number.
    data: Vec<u8>,
    starts: Vec<(u32, u64)>,
    /// Messages that change no row of these tables.
    pub passed_over: u64,
}

impl Decoder {
    pub fn new(format: &MessageFormat, encoding: &'static Encoding, tables: Vec<MessageTable>) -> Result<Self> {
        let (reading, delimiter, template) = match format {
            MessageFormat::Json => (Reading::Json, b",".into(), None),
            MessageFormat::Text(delimiter) => (Reading::Text, delimiter.clone(), None),
            MessageFormat::Csv(delimiter) => {
                let (dialect, columns) =
                    (Dialect { delimiter: delimiter.clone(), quote: Some(b'"'), escape: None }, &tables[0].columns);
                let csv = Delimited::new(dialect, columns.len(), (0..columns.len()).collect(), columns);
                (Reading::Csv(Box::new((csv, Cells::default()))), delimiter.clone(), None)
            }
            MessageFormat::Changes(template) => {
                (Reading::Changes(Box::new(Envelope::new(*template.clone())?)), Vec::new(), Some(&**template))
            }
        };
        Ok(Self {
            reading,
            encoding,
            delimiter,
            notices: Notices::default(),
            routes: Routes::new(tables.iter().map(|table| table.takes.clone()).collect()),
            sheets: tables.into_iter().map(|table| Sheet::new(table, template)).collect::<Result<_>>()?,
            data: Vec::new(),
            starts: Vec::new(),
            passed_over: 0,
        })
    }

    pub fn is_full(&self) -> bool {
        self.data.len() >= CHUNK_BYTES || self.starts.len() >= 4096
    }

    pub fn notices(&mut self) -> Vec<String> {
        self.routes.notices.waiting.drain(..).chain(self.notices.waiting.drain(..)).collect()
    }

    /// `wants` tells the tables that do not have the message yet.
    pub fn push(&mut self, message: &Message, wants: impl Fn(usize) -> bool) {
        let Some(first_wanting) = (0..self.sheets.len()).find(|&table| wants(table)) else { return };
        let text = message.value.or(message.key).unwrap_or_default();
        // Bytes that are invalid in the encoding stay, and so make a bad row.
        let decoded =
            (self.encoding != UTF_8).then(|| self.encoding.decode_without_bom_handling_and_without_replacement(text));
        let decoded =
            decoded.map(|decoded| decoded.map_or_else(|| [b"\xff", text].concat(), |text| text.into_owned().into()));
        let text = decoded.as_deref().unwrap_or(text);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let is_json = matches!(self.reading, Reading::Json | Reading::Changes(_));
        let (text, start) = (if is_json { text.trim_ascii() } else { text }, self.data.len());
        self.starts.push((start as u32, message.number));
        // The line break keeps the starts of empty messages apart.
        self.data.extend_from_slice(text);
        self.data.push(b'\n');
        let (span, data, sheet) = (Span::of(start..start + text.len()), &self.data, &mut self.sheets[first_wanting]);
        let delimiter = &self.delimiter;
        match (&mut self.reading, message.value) {
            (Reading::Changes(_), value) if value.is_none() || text.is_empty() || text == b"null" => {
                self.passed_over += 1
            }
            (Reading::Changes(_), _) => {
                if let Err(misfit) = self.push_change(span, message.is_ordered, wants) {
                    self.sheets[first_wanting].add(span, |_| Err(misfit));
                }
            }
            (_, value) if text.is_empty() || (value.is_none() && sheet.table.key.is_empty()) => {
                sheet.add(span, |_| Ok(()));
                sheet.cells.empty_rows += 1;
            }
            (_, None) => sheet.add(span, |sheet| sheet.add_tombstone(data, span, delimiter)),
            (Reading::Json, _) => sheet.add(span, |sheet| sheet.add_json(data, span)),
            (Reading::Csv(csv), _) => sheet.add(span, |sheet| sheet.add_csv(data, span, csv)),
            (Reading::Text, _) => sheet.add(span, |sheet| sheet.add_text(data, span, delimiter)),
        }
    }

    /// Fails where it is not known which table the message is for.
    fn push_change(&mut self, message: Span, is_ordered: bool, wants: impl Fn(usize) -> bool) -> Result<(), Misfit> {
        let (Reading::Changes(envelope), data) = (&mut self.reading, &self.data) else { unreachable!("matched") };
        if !envelope.open(data, message)? {
            self.passed_over += 1;
            return Ok(());
        }
        let operation = envelope.operation(data);
        if matches!(operation, Ok(Operation::Ignore)) {
            self.passed_over += 1;
            let (value, table) = (names::excerpt(envelope.op_value(data)), String::from_utf8_lossy(&envelope.table));
            if !table.is_empty() {
                self.notices
                    .tell(format!("{value} messages of {table} are passed over; the job's schema stays as it is"));
            }
            return Ok(());
        }
        let tables = self.routes.of(&envelope.table)?;
        self.passed_over += u64::from(tables.is_empty());
        let template = &envelope.template;
        // Debezium sends a change of key as a delete and an insert.
        if let Some(path) =
            template.before_path.as_ref().filter(|_| template.schema_path.is_none() && !tables.is_empty())
            && matches!(operation, Ok(Operation::Update))
            && envelope.part(Part::Before).is_none()
            && self.notices.told_once.insert(tables[0])
        {
            let table = String::from_utf8_lossy(&envelope.table);
            self.notices
                .waiting
                .push(format!("an update of {table} has no image at {path}, so it is taken to keep its key"));
        }
        for &table in tables.iter().filter(|&&table| wants(table)) {
            self.sheets[table].add(message, |sheet| match operation.clone()? {
                Operation::Truncate if !is_ordered => Err(Misfit::new(
                    "empties its table, and has no place among the messages of other partitions",
                )
                .hint("keep such a table in a topic of one partition, or list the operation under `ignore` in `cdc`")),
                Operation::Truncate if matches!(sheet.table.takes, Takes::Matching(_)) => {
                    Err(Misfit::new("empties its table, whose rows are merged with those of others")
                        .hint("delete that table's rows in the target, and let the message be set aside"))
                }
                Operation::Truncate => {
                    sheet.keep_rows(0);
                    sheet.truncation = self.starts.last().map(|(_, number)| *number);
                    Ok(())
                }
                operation => sheet.add_changes(data, message, envelope, operation),
            });
        }
        Ok(())
    }

    /// The rows of the waiting messages, for each table that has any.
    pub fn take(&mut self) -> Vec<Decoded> {
        let sheets = self.sheets.iter_mut().enumerate();
        let mut all: Vec<Decoded> = sheets.filter_map(|(table, sheet)| sheet.take(table, &self.data)).collect();
        for Decoded { batch, bad_rows, .. } in &mut all {
            let mut origin = origins(&self.starts);
            batch.origins = batch.origins.iter().map(|&offset| origin(offset)).collect();
            bad_rows.sort_by_key(|row| row.origin);
            let mut origin = origins(&self.starts);
            bad_rows.iter_mut().for_each(|row| row.origin = origin(row.origin));
        }
        self.data.clear();
        self.starts.clear();
        all
    }
}

/// Turns rising offsets in the waiting messages into origins.
fn origins(starts: &[(u32, u64)]) -> impl FnMut(u64) -> u64 {
    let (mut message, mut row) = (0, 0);
    move |offset| {
        while starts.get(message + 1).is_some_and(|(start, _)| u64::from(*start) <= offset) {
            (message, row) = (message + 1, 0);
        }
        row += 1;
        starts[message].1 << ROW_BITS | (row - 1).min((1 << ROW_BITS) - 1)
    }
}

#[cfg(test)]
mod tests;

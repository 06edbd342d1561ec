//! One table's rows, from the messages since the last batch.

use karez_core::text::Misfit;
use karez_core::{DataType, Op, Result};

use super::changes::Images;
use super::{Decoded, MessageTable, Template, logical};
use crate::Cells;
use crate::cells::{Fault, Record, Span};
use crate::json::{Field, Json, Layout};

pub struct Sheet {
    pub table: MessageTable,
    pub json: Json,
    pub key_object: Json,
    pub key_string: Json,
    pub cells: Cells,
    /// The spellings of a message that describes no columns.
    pub usual: Vec<Field>,
    /// What the last message said of its columns.
    pub described: Option<Vec<u8>>,
    /// How many values an image has, where it is a list.
    pub width: Option<usize>,
    /// The columns that have dates.
    pub dated: Vec<usize>,
    pub images: Images,
    pub objects: Vec<Span>,
    pub truncation: Option<u64>,
    pub zero_dates: u64,
    pub key_changes: u64,
    bytes: u64,
}

impl Sheet {
    pub fn new(table: MessageTable, template: Option<&Template>) -> Result<Self> {
        let new = || Json::new(Layout::Lines, &table.columns, &table.declared);
        let (mut json, mut key_object) = (new()?, new()?);
        let mut key_string = Json { fields: json.fields.clone(), ..Json::default() };
        for &column in &table.key {
            let name = table.columns[column].name.clone();
            key_object.root.insert(std::slice::from_ref(&name), column);
            key_object.root.insert(&["payload".into(), name], column);
            key_string.root.insert(&[], column);
        }
        if let Some(template) = template {
            json.unavailable = template.unavailable_value.clone().map(Into::into);
            for (field, column) in json.fields.iter_mut().zip(&table.columns) {
                if !table.declared.iter().any(|options| options.name == column.name && options.encoded_as.is_some()) {
                    field.spelling = logical::usual_spelling(&column.data_type, template);
                }
            }
        }
        let types = table.columns.iter().map(|column| &column.data_type).enumerate();
        Ok(Self {
            dated: types.filter(|(_, kind)| DataType::has_date(kind)).map(|(column, _)| column).collect(),
            cells: Cells {
                fields: (0..table.columns.len()).collect(),
                null_text: table.null_text.clone(),
                ..Cells::default()
            },
            usual: json.fields.clone(),
            table,
            json,
            key_object,
            key_string,
            described: None,
            width: None,
            images: Images::default(),
            objects: Vec::new(),
            truncation: None,
            zero_dates: 0,
            key_changes: 0,
            bytes: 0,
        })
    }

    pub fn spans(&self, first: usize) -> &[Span] {
        &self.cells.spans[first..][..self.table.columns.len()]
    }

    pub fn add_row(&mut self, message: Span, first: usize, op: Op) {
        self.cells.records.push(Record { text: message, first: first as u32 });
        self.cells.ops.push(op);
    }

    /// Only the key matters, so nothing else of the row can be at fault.
    pub fn add_removal(&mut self, message: Span, first: usize, op: Op) {
        let (key, spans) = (&self.table.key, &mut self.cells.spans[first..][..self.table.columns.len()]);
        for (_, span) in spans.iter_mut().enumerate().filter(|(column, _)| !key.is_empty() && !key.contains(column)) {
            *span = Span::NULL;
        }
        self.add_row(message, first, op);
    }

    /// A message that cannot be read gives none of its rows.
    pub fn add(&mut self, message: Span, read: impl FnOnce(&mut Self) -> Result<(), Misfit>) {
        let rows = self.cells.records.len();
        self.bytes += u64::from(message.end - message.start).max(1);
        if let Err(misfit) = read(self) {
            self.keep_rows(rows);
            let misfit = Misfit { reason: format!("the message {}", misfit.reason), ..misfit };
            self.cells.faults.push(Fault { text: message, offset: message.start as usize, misfit });
        }
    }

    pub fn keep_rows(&mut self, rows: usize) {
        self.cells.records.truncate(rows);
        self.cells.ops.truncate(rows);
    }

    /// Origins are offsets in `data`. `None` where no message was for this table.
    pub fn take(&mut self, table: usize, data: &[u8]) -> Option<Decoded> {
        let bytes = Some(std::mem::take(&mut self.bytes)).filter(|&bytes| bytes > 0)?;
        let (batch, bad_rows) = self.cells.to_batch(data, 0, &self.table.columns, &self.table.parser);
        let empty_rows = self.cells.empty_rows;
        self.cells.clear();
        Some(Decoded {
            table,
            truncation: self.truncation.take(),
            batch,
            bad_rows,
            empty_rows,
            zero_dates: std::mem::take(&mut self.zero_dates),
            key_changes: std::mem::take(&mut self.key_changes),
            bytes,
        })
    }
}

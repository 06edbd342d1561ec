//! Turns a message that is just a row, or a few, into one table's rows.

use karez_core::Op;
use karez_core::text::Misfit;

use super::envelope::elements;
use super::sheet::Sheet;
use crate::cells::Span;
use crate::delimited::Delimited;
use crate::json::Walk;
use crate::{Cells, Format};

/// The fields of text with no quoting.
fn fields(data: &[u8], text: Span, delimiter: &[u8]) -> Vec<Span> {
    let (mut fields, mut start) = (Vec::new(), text.start as usize);
    for end in memchr::memmem::find_iter(&data[text.range()], delimiter).map(|at| text.start as usize + at) {
        fields.push(Span::of(start..end));
        start = end + delimiter.len();
    }
    fields.push(Span::of(start..text.end as usize));
    fields
}

impl Sheet {
    /// An object, or an array of them.
    pub fn add_json(&mut self, data: &[u8], message: Span) -> Result<(), Misfit> {
        let mut objects = std::mem::take(&mut self.objects);
        elements(data, message, &mut objects)?;
        for object in objects.drain(..) {
            match self.json.object(data, object, &mut self.cells)? {
                Some(first) => self.add_row(message, first, Op::Insert),
                None => self.cells.empty_rows += 1,
            }
        }
        self.objects = objects;
        Ok(())
    }

    /// One record on each line.
    pub fn add_csv(&mut self, data: &[u8], message: Span, (csv, lines): &mut (Delimited, Cells)) -> Result<(), Misfit> {
        let mut start = message.start as usize;
        while start < message.end as usize {
            let text = &data[start..message.end as usize];
            let length = csv
                .cut(text, true, lines)
                .map_err(|fault| Misfit::new(format!("is not CSV: {}", fault.error.message)))?;
            if let Some(fault) = lines.faults.first() {
                return Err(Misfit { reason: format!("does not fit: {}", fault.misfit.reason), ..fault.misfit });
            }
            for record in &lines.records {
                let first = self.cells.spans.len();
                for &span in &lines.spans[record.first as usize..][..self.table.columns.len()] {
                    let moved = match text.get(span.range()) {
                        Some(_) => Span::of(start + span.start as usize..start + span.end as usize),
                        None => self.cells.keep(|scratch| scratch.extend(lines.text(text, span))),
                    };
                    self.cells.spans.push(moved);
                }
                self.add_row(message, first, Op::Insert);
            }
            self.cells.empty_rows += lines.empty_rows;
            start += length.max(1);
        }
        Ok(())
    }

    /// One record, whatever line breaks it holds.
    pub fn add_text(&mut self, data: &[u8], message: Span, delimiter: &[u8]) -> Result<(), Misfit> {
        let (width, first) = (self.table.columns.len(), self.cells.spans.len());
        let line = data[message.range()].strip_suffix(b"\n").map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let line = line.map_or(message, |line| Span { end: message.start + line.len() as u32, ..message });
        let fields = if width == 1 { vec![message] } else { fields(data, line, delimiter) };
        if fields.len() != width {
            return Err(Misfit::new(format!("has {} fields where {width} are expected", fields.len()))
                .hint("check `field_delimiter` and `schema`; quoted values need `format = csv`"));
        }
        self.cells.spans.extend(fields);
        self.add_row(message, first, Op::Insert);
        Ok(())
    }

    /// Deletes the row that a message's key names: as a JSON object, or as the key's values in the columns' order.
    pub fn add_tombstone(&mut self, data: &[u8], key: Span, delimiter: &[u8]) -> Result<(), Misfit> {
        let (columns, text, first) = (&self.table.key, &data[key.range()], self.cells.spans.len());
        if text.starts_with(b"{") || (text.starts_with(b"\"") && columns.len() == 1) {
            let json = if text.starts_with(b"{") { &self.key_object } else { &self.key_string };
            Walk::over(json, data, key.range(), &mut self.cells)?;
        } else {
            let values = if columns.len() == 1 { vec![key] } else { fields(data, key, delimiter) };
            self.cells.spans.resize(first + self.table.columns.len(), Span::default());
            for (column, value) in columns.iter().zip(&values).filter(|_| values.len() == columns.len()) {
                self.cells.spans[first + column] = *value;
            }
        }
        if columns.iter().any(|column| self.cells.spans[first + column] == Span::default()) {
            return Err(Misfit::new("has no value, and its key does not give the key of the row to delete")
                .hint("send the key as a JSON object of the key's columns"));
        }
        self.add_removal(key, first, Op::Delete);
        Ok(())
    }
}

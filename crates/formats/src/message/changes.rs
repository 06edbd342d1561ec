//! Turns the images of a change message into one table's rows.

use karez_core::text::Misfit;
use karez_core::{Op, names};

use super::envelope::{Envelope, Operation, Part};
use super::sheet::Sheet;
use super::{Image, logical};
use crate::cells::Span;
use crate::json::{Json, Walk};

/// Reused from message to message.
#[derive(Default)]
pub struct Images {
    after: Vec<Span>,
    before: Vec<Span>,
}

impl Sheet {
    pub fn add_changes(
        &mut self,
        data: &[u8],
        message: Span,
        envelope: &Envelope,
        operation: Operation,
    ) -> Result<(), Misfit> {
        self.learn(data, envelope)?;
        let mut images = std::mem::take(&mut self.images);
        let Images { after, before } = &mut images;
        envelope.images(data, message, Part::After, after)?;
        envelope.images(data, message, Part::Before, before)?;
        let prefers_before = envelope.template.delete_image != Some(Image::After);
        if operation == Operation::Delete && !before.is_empty() && (prefers_before || after.is_empty()) {
            std::mem::swap(after, before);
        }
        if after.is_empty() {
            return Err(Misfit::new("has no row").hint("check `after_path` and `before_path` in `cdc`"));
        }
        if operation == Operation::Update && !before.is_empty() && before.len() != after.len() {
            return Err(Misfit::new(format!("has {} rows before and {} after", before.len(), after.len())));
        }
        let (first_row, key_changes) = (self.cells.records.len(), self.key_changes);
        for (row, &image) in after.iter().enumerate() {
            let first = self.image(data, image)?.ok_or_else(|| {
                Misfit::new("has a row with none of the schema's columns")
                    .hint("check the names in `schema`; a `path` starts at the row, not at the message")
            })?;
            match operation {
                Operation::Delete => self.add_removal(message, first, Op::Delete),
                Operation::Insert if self.spans(first).contains(&Span::ABSENT) => {
                    return Err(Misfit::new("inserts a row without one of its values, as after a change of key")
                        .hint("have the source log whole rows, as with REPLICA IDENTITY FULL"));
                }
                Operation::Insert => self.add_row(message, first, Op::Insert),
                _ => {
                    let old = before.get(row).map(|&image| self.image(data, image)).transpose()?.flatten();
                    self.add_update(data, message, old, first);
                }
            }
        }
        if self.key_changes > key_changes + 1 {
            self.put_removals_first(first_row);
        }
        self.images = images;
        Ok(())
    }

    /// The rows of one message are those of one statement, in which a row may take the key that a later one gives up.
    fn put_removals_first(&mut self, first_row: usize) {
        if self.cells.records[first_row..]
            .iter()
            .any(|record| self.spans(record.first as usize).contains(&Span::ABSENT))
        {
            return;
        }
        let mut rows: Vec<_> = self.cells.ops.drain(first_row..).zip(self.cells.records.drain(first_row..)).collect();
        rows.sort_by_key(|(op, _)| !op.removes());
        rows.into_iter().for_each(|(op, record)| self.add_row(record.text, record.first as usize, op));
    }

    /// Reads what the message says of its columns, unless the last one said the same.
    fn learn(&mut self, data: &[u8], envelope: &Envelope) -> Result<(), Misfit> {
        let by_position = envelope.template.columns_path.is_some();
        let described = envelope.part(if by_position { Part::Columns } else { Part::Schema });
        let described = described.map_or(&[][..], |span| &data[span.range()]);
        // Comparing empty slices is slow on some processors.
        if self
            .described
            .as_ref()
            .is_some_and(|last| last.len() == described.len() && (last.is_empty() || last == described))
        {
            return Ok(());
        }
        let columns = &self.table.columns;
        self.described = None;
        self.json.fields.clone_from(&self.usual);
        if by_position {
            let (names, mut root) = (logical::column_names(described)?, Json::default().root);
            for (index, column) in columns.iter().enumerate() {
                let position = names::find(&column.name, names.iter().map(String::as_str));
                position.iter().for_each(|position| root.insert(&[position.to_string()], index));
            }
            (self.json.root, self.width) = (root, Some(names.len()));
        } else if !described.is_empty() {
            for field in logical::fields(described)? {
                let child = self.json.root.child(field["field"].as_str().unwrap_or_default().as_bytes(), &mut 0);
                for &column in child.iter().flat_map(|(child, _)| &child.columns) {
                    let spelling = &mut self.json.fields[column].spelling;
                    *spelling = logical::spelling(&field, &columns[column]).unwrap_or(*spelling);
                }
            }
        }
        self.described = Some(described.into());
        Ok(())
    }

    /// The first of its spans, unless it has no column.
    fn image(&mut self, data: &[u8], image: Span) -> Result<Option<usize>, Misfit> {
        let Walk { first, found, elements, .. } = Walk::over(&self.json, data, image.range(), &mut self.cells)?;
        if !found || &data[image.range()] == b"null" {
            return Ok(None);
        }
        if let Some(width) = self.width.filter(|&width| width != elements) {
            return Err(Misfit::new(format!("has {elements} values for its {width} columns")));
        }
        if let Some(unavailable) = &self.json.unavailable {
            for cell in first..self.cells.spans.len() {
                let text = self.cells.text(data, self.cells.spans[cell]);
                let alone_in_array = text.strip_prefix(b"[\"").and_then(|rest| rest.strip_suffix(b"\"]"));
                if alone_in_array.unwrap_or(text) == unavailable {
                    self.cells.spans[cell] = Span::ABSENT;
                }
            }
        }
        for cell in self.dated.iter().map(|column| first + column) {
            match self.cells.text(data, self.cells.spans[cell]) {
                text if text.starts_with(b"0000-00-00") => {
                    self.cells.spans[cell] = Span::NULL;
                    self.zero_dates += 1;
                }
                // GoldenGate has a colon between date and time.
                text if text.get(10) == Some(&b':') => {
                    let text = [&text[..10], b" ", &text[11..]].concat();
                    self.cells.spans[cell] = self.cells.keep(|scratch| scratch.extend(text));
                }
                _ => {}
            }
        }
        Ok(Some(first))
    }

    /// Each image takes what it lacks from the other. A null before is not trusted: it may be a value that was not logged.
    fn add_update(&mut self, data: &[u8], message: Span, old: Option<usize>, new: usize) {
        let lacks = |span: Span| span == Span::default() || span == Span::ABSENT;
        let (spans, width) = (&mut self.cells.spans, self.table.columns.len());
        for column in 0..width {
            if lacks(spans[new + column]) {
                let known = old.map(|old| spans[old + column]).filter(|&span| !lacks(span) && span != Span::NULL);
                spans[new + column] = known.unwrap_or(Span::ABSENT);
                self.cells.has_absent |= known.is_none();
            }
            let is_key = self.table.key.contains(&column);
            if let Some(old) =
                old.filter(|old| lacks(spans[old + column]) || (is_key && spans[old + column] == Span::NULL))
            {
                spans[old + column] = spans[new + column];
            }
        }
        let text = |cell: usize| self.cells.text(data, self.cells.spans[cell]);
        let changes_key =
            old.is_some_and(|old| self.table.key.iter().any(|column| text(old + column) != text(new + column)));
        if let Some(old) = old.filter(|_| changes_key || self.table.key.is_empty()) {
            self.add_removal(message, old, Op::UpdateBefore);
        }
        self.key_changes += u64::from(changes_key);
        self.add_row(message, new, Op::UpdateAfter);
    }
}

//! One pass over a JSON value, which fills one record's cells.

use std::ops::Range;

use jiter::{Jiter, Peek};
use karez_core::text::Misfit;

use super::paths::Node;
use super::{Json, Spelling, skim};
use crate::Cells;
use crate::cells::Span;

pub(crate) struct Walk<'a> {
    format: &'a Json,
    data: &'a [u8],
    json: Jiter<'a>,
    /// The parser's input.
    text: Range<usize>,
    cells: &'a mut Cells,
    /// The record's first span.
    pub first: usize,
    pub members: usize,
    /// Of the last array that holds columns.
    pub elements: usize,
    /// Some column was there, if only as null.
    pub found: bool,
}

impl<'a> Walk<'a> {
    /// Adds a record's spans, which stay at their default for columns that are not there.
    pub fn over(format: &'a Json, data: &'a [u8], text: Range<usize>, cells: &'a mut Cells) -> Result<Self, Misfit> {
        let first = cells.spans.len();
        cells.spans.resize(first + format.fields.len(), Span::default());
        let json = Jiter::new(&data[text.clone()]).with_allow_inf_nan();
        let mut walk = Self { format, data, json, text, cells, first, members: 0, elements: 0, found: false };
        walk.value(&format.root)?;
        walk.json.finish()?;
        Ok(walk)
    }

    fn position(&self) -> usize {
        self.text.start + self.json.current_index()
    }

    #[inline]
    fn skip(&mut self) -> Result<(), Misfit> {
        let peek = self.json.peek()?;
        let is_skimmed = self.format.skims && matches!(peek, Peek::Object | Peek::Array);
        let Some(length) = is_skimmed.then(|| skim::length(&self.data[self.position()..self.text.end])).flatten()
        else {
            return Ok(self.json.known_skip(peek)?);
        };
        // The parser keeps no state between members, so a new one can go on.
        self.text.start = self.position() + length;
        self.json = Jiter::new(&self.data[self.text.clone()]).with_allow_inf_nan();
        Ok(())
    }

    fn value(&mut self, node: &Node) -> Result<(), Misfit> {
        let peek = self.json.peek()?;
        let start = self.position();
        let mut unescaped = None;
        match peek {
            Peek::Object if node.has_children() => {
                let (mut key, mut expected) = (self.json.next_object()?, 0);
                while let Some(name) = key {
                    self.members += 1;
                    match node.child(name.as_bytes(), &mut expected) {
                        // `ID` stands in for `id` only where the record has no `id`.
                        Some((child, exact)) if exact || !self.is_filled(child) => self.value(child)?,
                        _ => self.skip()?,
                    }
                    key = self.json.next_key()?;
                }
            }
            Peek::Array if node.has_children() => {
                let (mut next, mut index, mut expected) = (self.json.known_array()?, 0usize, 0);
                while next.is_some() {
                    match node.child(itoa::Buffer::new().format(index).as_bytes(), &mut expected) {
                        Some((child, _)) => self.value(child)?,
                        None => self.skip()?,
                    }
                    (next, index) = (self.json.array_step()?, index + 1);
                }
                self.elements = index;
            }
            Peek::String => {
                let text = self.json.known_str()?.as_bytes();
                let in_place = !text.is_empty() && std::ptr::eq(text.as_ptr(), self.data[start + 1..].as_ptr());
                unescaped = Some(match in_place {
                    true => Span::of(start + 1..start + 1 + text.len()),
                    false => self.cells.keep(|scratch| scratch.extend_from_slice(text)),
                });
            }
            Peek::Null => {
                self.fill_with_null(node);
                return Ok(self.json.known_null()?);
            }
            _ => self.skip()?,
        }
        let raw = Span::of(start..self.position());
        for &column in &node.columns {
            self.found = true;
            self.cells.spans[self.first + column] = match &self.format.fields[column] {
                field if field.spelling == Spelling::Plain && field.is_json => raw,
                field if field.spelling == Spelling::Plain => unescaped.unwrap_or(raw),
                field => self.respell(field.spelling, unescaped.unwrap_or(raw), unescaped.is_some())?,
            };
        }
        Ok(())
    }

    fn respell(&mut self, spelling: Spelling, span: Span, quoted: bool) -> Result<Span, Misfit> {
        let text = self.cells.text(self.data, span);
        if self.format.unavailable.as_deref() == Some(text) {
            return Ok(span);
        }
        Ok(spelling.read(text, quoted)?.map_or(span, |text| self.cells.keep(|scratch| scratch.extend(text))))
    }

    fn fill_with_null(&mut self, node: &Node) {
        self.found = true;
        for column in &node.columns {
            let span = &mut self.cells.spans[self.first + column];
            *span = if *span == Span::default() { Span::NULL } else { *span };
        }
        node.children().for_each(|child| self.fill_with_null(child));
    }

    fn is_filled(&self, node: &Node) -> bool {
        node.columns.iter().any(|column| self.cells.spans[self.first + column] != Span::default())
    }
}

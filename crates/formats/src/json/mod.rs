//! JSON lines, JSON arrays, and objects spread over several lines.

mod frame;
mod paths;
mod survey;

use base64::Engine;
pub use frame::Layout;
use jiter::{Jiter, Peek};
use karez_core::text::Misfit;
use karez_core::{Column, DataType, Result};
use paths::Node;
pub use survey::Survey;

use crate::cells::{Fault, Record, Span};
use crate::{CHUNK_BYTES, Cells, Format, Malformed};

pub struct Json {
    layout: Layout,
    root: Node,
    types: Vec<DataType>,
}

impl Json {
    /// Each column is at its path, or else is the record's member of its name.
    pub fn new(layout: Layout, columns: &[Column], paths: &[Option<String>]) -> Result<Self> {
        let mut root = Node::default();
        for (index, column) in columns.iter().enumerate() {
            let steps = match paths.get(index) {
                Some(Some(path)) => paths::steps(path)?,
                _ => vec![column.name.clone()],
            };
            root.insert(&steps, index);
        }
        Ok(Self { layout, root, types: columns.iter().map(|column| column.data_type.clone()).collect() })
    }

    fn record(&self, data: &[u8], text: Span, cells: &mut Cells) -> Result<(), Misfit> {
        let first = cells.spans.len();
        cells.spans.resize(first + self.types.len(), Span::default());
        let mut walk = Walk { types: &self.types, data, cells, first, members: 0, found: false };
        walk.whole(text.range(), &self.root)?;
        match (walk.found, walk.members) {
            (true, _) => cells.records.push(Record { text, first: first as u32 }),
            (false, 0) => cells.empty_rows += 1,
            (false, _) => {
                return Err(Misfit::new("has none of the schema's columns")
                    .hint("check the names in `schema`; a nested value needs a `path`"));
            }
        }
        Ok(())
    }
}

impl Format for Json {
    fn cut(&mut self, data: &[u8], at_end: bool, cells: &mut Cells) -> Result<usize, Malformed> {
        cells.clear();
        cells.fields = (0..self.types.len()).collect();
        cells.null_text = None;
        self.layout.each_record(data, at_end, |text| {
            if let Err(misfit) = self.record(data, text, cells) {
                let misfit = Misfit { reason: format!("the record {}", misfit.reason), ..misfit };
                cells.faults.push(Fault { text, offset: text.start as usize, misfit });
            }
            cells.spans.len() < CHUNK_BYTES && !cells.is_full(cells.records.len())
        })
    }
}

/// Fills one record's cells.
struct Walk<'a> {
    types: &'a [DataType],
    data: &'a [u8],
    cells: &'a mut Cells,
    first: usize,
    members: usize,
    found: bool,
}

impl Walk<'_> {
    fn whole(&mut self, text: std::ops::Range<usize>, root: &Node) -> Result<(), Misfit> {
        let mut json = Jiter::new(&self.data[text.clone()]).with_allow_inf_nan();
        let peek = json.peek()?;
        if peek != Peek::Object {
            return Err(Misfit::new("is not a JSON object").hint("each record is an object in braces"));
        }
        self.value(&mut json, text.start, root)?;
        Ok(json.finish()?)
    }

    /// `base` is where the parser's input starts in `data`.
    fn value(&mut self, json: &mut Jiter, base: usize, node: &Node) -> Result<(), Misfit> {
        let peek = json.peek()?;
        let start = base + json.current_index();
        let mut unescaped = None;
        match peek {
            Peek::Object if node.has_children() => {
                let (mut key, mut expected) = (json.next_object()?, 0);
                while let Some(name) = key {
                    self.members += 1;
                    match node.child(name.as_bytes(), &mut expected) {
                        // `ID` stands in for `id` only where the record has no `id`.
                        Some((child, exact)) if exact || !self.is_filled(child) => self.value(json, base, child)?,
                        _ => json.next_skip()?,
                    }
                    key = json.next_key()?;
                }
            }
            Peek::Array if node.has_children() => {
                let (mut next, mut index) = (json.known_array()?, 0usize);
                while let Some(item) = next {
                    match node.child(index.to_string().as_bytes(), &mut 0) {
                        Some((child, _)) => self.value(json, base, child)?,
                        None => json.known_skip(item)?,
                    }
                    (next, index) = (json.array_step()?, index + 1);
                }
            }
            Peek::String => {
                let text = json.known_str()?.as_bytes();
                let in_place = !text.is_empty() && std::ptr::eq(text.as_ptr(), self.data[start + 1..].as_ptr());
                unescaped = Some(match in_place {
                    true => Span::of(start + 1..start + 1 + text.len()),
                    false => self.cells.keep(|scratch| scratch.extend_from_slice(text)),
                });
            }
            _ => json.known_skip(peek)?,
        }
        self.found |= !node.columns.is_empty() || (peek == Peek::Null && node.has_children());
        for &column in &node.columns {
            self.cells.spans[self.first + column] = match (unescaped, &self.types[column]) {
                _ if peek == Peek::Null => Span::default(),
                (None, _) | (_, DataType::Json) => Span::of(start..base + json.current_index()),
                (Some(span), DataType::Bytes) => {
                    let bytes = base64::prelude::BASE64_STANDARD.decode(self.cells.text(self.data, span));
                    let bytes = bytes.map_err(|_| Misfit::new("holds bytes that are not in base64"))?;
                    self.cells.keep(|scratch| scratch.extend(bytes))
                }
                (Some(span), _) => span,
            };
        }
        Ok(())
    }

    fn is_filled(&self, node: &Node) -> bool {
        node.columns.iter().any(|column| self.cells.spans[self.first + column] != Span::default())
    }
}

#[cfg(test)]
mod tests;

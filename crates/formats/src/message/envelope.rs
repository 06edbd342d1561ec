//! Finds a change message's parts, as its template names them.

use jiter::Jiter;
use karez_core::text::Misfit;
use karez_core::{Error, Result, names};

use super::Template;
use crate::Cells;
use crate::cells::Span;
use crate::json::{Field, Json, Spelling, Walk, skim, steps};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    Insert,
    Update,
    Delete,
    Truncate,
    Ignore,
}

/// The places of the parts among the envelope's cells. The table's parts come last.
#[derive(Clone, Copy)]
pub enum Part {
    Op,
    After,
    Before,
    Columns,
    Payload,
    Schema,
    Ignorable,
    Table,
}

pub struct Envelope {
    pub template: Template,
    json: Json,
    cells: Cells,
    operations: Vec<(String, Operation)>,
    /// Of the last message. Empty where it names none.
    pub table: Vec<u8>,
}

impl Envelope {
    pub fn new(template: Template) -> Result<Self> {
        let (mut json, values) = (Json { skims: true, ..Json::default() }, &template.op_values);
        let steps = |path: &String| steps(path).map_err(|error| Error { option: Some("cdc"), ..error });
        let wrapper = template.payload_path.as_ref().map(steps).transpose()?;
        let images = [
            (Part::After, &template.after_path),
            (Part::Before, &template.before_path),
            (Part::Columns, &template.columns_path),
        ];
        let inner = (images.into_iter().filter_map(|(part, path)| Some((part as usize, path.as_ref()?))))
            .chain([(Part::Op as usize, &template.op_path)])
            .chain(template.ignore_paths.iter().map(|path| (Part::Ignorable as usize, path)))
            .chain((Part::Table as usize..).zip(&template.table_paths));
        for (cell, path) in inner {
            let path = steps(path)?;
            json.root.insert(&path, cell);
            wrapper.iter().for_each(|wrapper| json.root.insert(&[&wrapper[..], &path].concat(), cell));
        }
        for (part, path) in [(Part::Payload, &template.payload_path), (Part::Schema, &template.schema_path)] {
            path.iter().try_for_each(|path| steps(path).map(|path| json.root.insert(&path, part as usize)))?;
        }
        let cells = 0..Part::Table as usize + template.table_paths.len();
        let is_json = |cell| cell != Part::Op as usize && cell < Part::Table as usize;
        json.fields = cells.map(|cell| Field { spelling: Spelling::Plain, is_json: is_json(cell) }).collect();
        let lists = [
            (&values.insert, Operation::Insert),
            (&values.update, Operation::Update),
            (&values.delete, Operation::Delete),
            (&values.truncate, Operation::Truncate),
            (&values.ignore, Operation::Ignore),
        ];
        let operations: Vec<_> = lists
            .iter()
            .flat_map(|(list, operation)| list.iter().map(|value| (value.to_lowercase(), *operation)))
            .collect();
        if let Some(value) = names::repeated(operations.iter().map(|(value, _)| value.as_str())) {
            return Err(Error::option("cdc", format!("`op_values` lists \"{value}\" twice")));
        }
        Ok(Self { template, json, cells: Cells::default(), operations, table: Vec::new() })
    }

    /// False for a message that is no change, and has no operation to say so.
    pub fn open(&mut self, data: &[u8], message: Span) -> Result<bool, Misfit> {
        self.cells.clear();
        Walk::over(&self.json, data, message.range(), &mut self.cells)?;
        self.table.clear();
        for span in self.cells.spans[Part::Table as usize..].iter().filter(|span| span.start < span.end) {
            self.table.extend((!self.table.is_empty()).then_some(b'.'));
            self.table.extend_from_slice(self.cells.text(data, *span));
        }
        if self.part(Part::Op).is_some() {
            return Ok(true);
        }
        let is_tombstone = self.cells.spans[Part::Payload as usize] == Span::NULL;
        if is_tombstone || self.part(Part::Ignorable).is_some() {
            return Ok(false);
        }
        Err(Misfit::new(format!("has no operation at {}", self.template.op_path))
            .hint("check `format`, or `op_path` in `cdc`"))
    }

    /// `None` where it is missing or null.
    pub fn part(&self, part: Part) -> Option<Span> {
        Some(self.cells.spans[part as usize]).filter(|span| span.start < span.end)
    }

    pub fn op_value<'a>(&'a self, data: &'a [u8]) -> &'a [u8] {
        self.cells.text(data, self.cells.spans[Part::Op as usize])
    }

    pub fn operation(&self, data: &[u8]) -> Result<Operation, Misfit> {
        let value = self.op_value(data);
        let known = self.operations.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(value));
        known.map(|(_, operation)| *operation).ok_or_else(|| {
            Misfit::new(format!("has the unknown operation {}", names::excerpt(value)))
                .hint("list it under `op_values` in `cdc`, with `format = custom_json`")
        })
    }

    /// Each row's image. Where the template names none after the change, that is the message itself.
    pub fn images(&self, data: &[u8], message: Span, part: Part, images: &mut Vec<Span>) -> Result<(), Misfit> {
        let is_whole = matches!(part, Part::After) && self.template.after_path.is_none();
        images.clear();
        match if is_whole { self.part(Part::Payload).or(Some(message)) } else { self.part(part) } {
            Some(list) if self.template.columns_path.is_none() => elements(data, list, images)?,
            image => images.extend(image),
        }
        Ok(())
    }
}

/// Adds an array's elements, or any other value itself.
pub fn elements(data: &[u8], value: Span, elements: &mut Vec<Span>) -> Result<(), Misfit> {
    let (text, base) = (&data[value.range()], value.start as usize);
    if !text.starts_with(b"[") {
        elements.push(value);
        return Ok(());
    }
    // Most lists hold one object.
    if text.starts_with(b"[{") && text.ends_with(b"]") && skim::length(&text[1..]) == Some(text.len() - 2) {
        elements.push(Span { start: value.start + 1, end: value.end - 1 });
        return Ok(());
    }
    let mut json = Jiter::new(text).with_allow_inf_nan();
    let mut next = json.next_array()?;
    while let Some(peek) = next {
        let start = json.current_index();
        json.known_skip(peek)?;
        elements.push(Span::of(base + start..base + json.current_index()));
        next = json.array_step()?;
    }
    Ok(json.finish()?)
}

//! JSON lines, JSON arrays, and objects spread over several lines.

mod frame;
mod paths;
pub(crate) mod skim;
pub(crate) mod spelling;
mod survey;
mod walk;

pub use frame::Layout;
use karez_core::options::ColumnOptions;
use karez_core::text::Misfit;
use karez_core::{Column, DataType, Result};
use paths::Node;
pub use paths::steps;
pub use spelling::Binary;
pub(crate) use spelling::Spelling;
pub use survey::Survey;
pub(crate) use walk::Walk;

use crate::cells::{Fault, Record, Span};
use crate::{CHUNK_BYTES, Cells, Format, Malformed};

#[derive(Clone)]
pub(crate) struct Field {
    pub spelling: Spelling,
    /// It takes a value as it stands, with a string's quotes.
    pub is_json: bool,
}

#[derive(Default)]
pub struct Json {
    pub(crate) layout: Layout,
    pub(crate) root: Node,
    pub(crate) fields: Vec<Field>,
    /// Objects and arrays that hold no column are not checked, which is much quicker.
    pub(crate) skims: bool,
    /// Text that stands for no value in any spelling.
    pub(crate) unavailable: Option<Vec<u8>>,
}

impl Json {
    /// Each column is at its declared path, or else is the record's member of its name.
    pub fn new(layout: Layout, columns: &[Column], declared: &[ColumnOptions]) -> Result<Self> {
        let mut json = Self { layout, ..Self::default() };
        let declared: foldhash::HashMap<&str, _> = declared.iter().map(|options| (&*options.name, options)).collect();
        for (index, column) in columns.iter().enumerate() {
            let options = declared.get(&*column.name);
            let path = options.and_then(|options| options.path.as_deref());
            json.root.insert(&path.map_or(Ok(vec![column.name.clone()]), steps)?, index);
            json.fields.push(Field {
                spelling: Spelling::declared(&column.data_type, options.and_then(|options| options.encoded_as)),
                is_json: column.data_type == DataType::Json,
            });
        }
        Ok(json)
    }

    /// Adds an object's spans, and returns the first of them. `None` for an object with no members.
    pub(crate) fn object(&self, data: &[u8], text: Span, cells: &mut Cells) -> Result<Option<usize>, Misfit> {
        let walk = Walk::over(self, data, text.range(), cells)?;
        match (walk.found, walk.members) {
            _ if !data[text.range()].trim_ascii_start().starts_with(b"{") => {
                Err(Misfit::new("is not a JSON object").hint("each record is an object in braces"))
            }
            (true, _) => Ok(Some(walk.first)),
            (false, 0) => Ok(None),
            (false, _) => Err(Misfit::new("has none of the schema's columns")
                .hint("check the names in `schema`; a nested value needs a `path`")),
        }
    }
}

impl Format for Json {
    fn cut(&mut self, data: &[u8], at_end: bool, cells: &mut Cells) -> Result<usize, Malformed> {
        cells.clear();
        cells.fields = (0..self.fields.len()).collect();
        cells.null_text = None;
        self.layout.each_record(data, at_end, |text| {
            match self.object(data, text, cells) {
                Ok(Some(first)) => cells.records.push(Record { text, first: first as u32 }),
                Ok(None) => cells.empty_rows += 1,
                Err(misfit) => {
                    let misfit = Misfit { reason: format!("the record {}", misfit.reason), ..misfit };
                    cells.faults.push(Fault { text, offset: text.start as usize, misfit });
                }
            }
            cells.spans.len() < CHUNK_BYTES && !cells.is_full(cells.records.len())
        })
    }
}

#[cfg(test)]
mod tests;

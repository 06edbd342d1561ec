//! Notices when different values could make one row key.
//!
//! With no delimiter, (1, 23) and (12, 3) both give `123`. With one, so can values that hold it. Either takes two key
//! columns whose shape varies, where the shape is the value's length or its count of delimiters.

use karez_core::{Code, Error, Result, Schema};
use serde::{Deserialize, Serialize};

/// Its key in the ledger.
pub const ENTRY: &str = "row_key_shapes";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    columns: Vec<String>,
    delimiter: Vec<u8>,
    /// The least and the most of each column.
    seen: Vec<Option<(usize, usize)>>,
}

impl Shapes {
    /// What was seen under another key says nothing of this one.
    pub fn new(schema: &Schema, delimiter: &[u8], earlier: Option<Self>) -> Self {
        let columns: Vec<String> = schema.key_names().map(str::to_owned).collect();
        let same_key = |earlier: &Self| earlier.columns == columns && earlier.delimiter == delimiter;
        earlier.filter(same_key).unwrap_or(Self {
            seen: vec![None; columns.len()],
            columns,
            delimiter: delimiter.into(),
        })
    }

    #[inline]
    pub fn see(&mut self, index: usize, part: &[u8]) {
        let shape = match self.delimiter.len() {
            0 => part.len(),
            1 => part.iter().filter(|&byte| *byte == self.delimiter[0]).count(),
            // With `__`, the values (a_, b) and (a, _b) collide although neither holds it.
            length => [&self.delimiter, part, &self.delimiter]
                .concat()
                .windows(length)
                .filter(|window| *window == self.delimiter)
                .count(),
        };
        let (least, most) = self.seen[index].unwrap_or((shape, shape));
        self.seen[index] = Some((least.min(shape), most.max(shape)));
    }

    pub fn check(&self) -> Result<()> {
        let mut varying =
            self.columns.iter().zip(&self.seen).filter(|(_, seen)| seen.is_some_and(|(least, most)| least < most));
        let Some(((first, _), (second, _))) = varying.next().zip(varying.next()) else { return Ok(()) };
        let (fault, hint) = match self.delimiter.is_empty() {
            true => (
                "both vary in width, so keys like (1, 23) and (12, 3) would be one row",
                "set `rowkey_delimiter`; to accept the risk, set it to \"\"",
            ),
            false => (
                "both hold the delimiter at times, so two keys could be one row",
                "choose a `rowkey_delimiter` that no value holds; to accept the risk, set `check_rowkey_collisions = false`",
            ),
        };
        Err(Error::new(Code::Target, format!("the row key's columns \"{first}\" and \"{second}\" {fault}")).hint(hint))
    }
}

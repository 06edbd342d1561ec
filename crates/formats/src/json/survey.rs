use indexmap::IndexMap;
use jiter::{Jiter, JiterError, Peek};
use karez_core::text::{Parser, TypeGuess};

use super::Layout;
use crate::{Cells, Format, MAX_COLUMNS, Malformed};

/// Finds the members of JSON records and their types. As a [`Format`] it makes no cells.
pub struct Survey {
    layout: Layout,
    parser: Parser,
    /// The producer may put every value in quotes, so they say nothing of its type.
    pub quotes_all: bool,
    pub members: IndexMap<String, TypeGuess, foldhash::fast::RandomState>,
}

impl Survey {
    pub fn new(layout: Layout, parser: Parser) -> Self {
        Self { layout, parser, quotes_all: false, members: IndexMap::default() }
    }

    fn see(&mut self, record: &[u8]) -> Result<(), JiterError> {
        let mut json = Jiter::new(record).with_allow_inf_nan();
        let mut key = json.next_object()?;
        while let Some(name) = key.filter(|_| self.members.len() <= MAX_COLUMNS) {
            let index = self.members.get_index_of(name);
            let index = index.unwrap_or_else(|| self.members.insert_full(name.into(), TypeGuess::Nothing).0);
            let guess = &mut self.members[index];
            match json.peek()? {
                Peek::String => {
                    let mut seen = *guess;
                    seen.see(json.known_str()?.as_bytes(), &self.parser);
                    // Whoever put a number in quotes meant it as text.
                    let temporal = matches!(
                        seen,
                        TypeGuess::Date | TypeGuess::Timestamp | TypeGuess::Instant | TypeGuess::AmbiguousDate
                    );
                    *guess =
                        if temporal || self.quotes_all || seen == TypeGuess::Nothing { seen } else { TypeGuess::Text };
                }
                peek => {
                    let start = json.current_index();
                    json.known_skip(peek)?;
                    match peek {
                        Peek::Null => {}
                        Peek::Array | Peek::Object => *guess = guess.and(TypeGuess::Json),
                        _ => guess.see(json.slice_to_current(start), &self.parser),
                    }
                }
            }
            key = json.next_key()?;
        }
        Ok(())
    }
}

impl Format for Survey {
    fn cut(&mut self, data: &[u8], at_end: bool, _: &mut Cells) -> Result<usize, Malformed> {
        let consumed = self.layout.each_record(data, at_end, |record| {
            // The load itself reports a bad record, with its line.
            self.see(&data[record.range()]).ok();
            self.members.len() <= MAX_COLUMNS
        })?;
        if self.members.len() > MAX_COLUMNS {
            let message = format!("the records have more different members than the limit of {MAX_COLUMNS}");
            return Err(Malformed::new(consumed - 1, message, "list the columns to load in `schema`"));
        }
        Ok(consumed)
    }
}

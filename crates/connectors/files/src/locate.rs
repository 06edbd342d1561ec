//! Lines and columns from byte offsets. Counting them only for bad rows keeps it out of the reading of good ones.

use std::io::{BufRead, BufReader, Read};

use karez_core::{Location, Locator, Result, Split};

use crate::split::Part;
use crate::stream::Coding;

pub struct LineCounter {
    coding: Coding,
    cursor: Option<Cursor>,
}

struct Cursor {
    part: Part,
    text: BufReader<Box<dyn Read + Send>>,
    first_line: u64,
    offset: u64,
    line: u64,
    column: u64,
    previous: u8,
}

impl LineCounter {
    pub fn new(coding: Coding) -> Self {
        Self { coding, cursor: None }
    }

    pub fn locate_in(&mut self, part: &Part, offset: u64) -> Result<Location> {
        let mut cursor = match self.cursor.take() {
            Some(cursor) if cursor.part == *part && cursor.offset <= offset => cursor,
            last => {
                let earlier = last.filter(|last| last.part.file == part.file && last.part.start <= part.start);
                let (start, line) = earlier.map_or((0, 1), |last| (last.part.start, last.first_line));
                let before = Part { file: part.file.clone(), start, end: part.start };
                let line = if start < part.start {
                    self.open(before, line)?.advance(&self.coding, u64::MAX)?.line
                } else {
                    line
                };
                self.open(part.clone(), line)?
            }
        };
        cursor = cursor.advance(&self.coding, offset)?;
        let location = Location::in_file(&part.file.path, cursor.line, cursor.column);
        self.cursor = Some(cursor);
        Ok(location)
    }

    fn open(&self, part: Part, line: u64) -> Result<Cursor> {
        let text = BufReader::with_capacity(64 << 10, self.coding.open(&part.file, part.start..part.end, 0)?.bytes);
        Ok(Cursor { part, text, first_line: line, offset: 0, line, column: 1, previous: 0 })
    }
}

impl Cursor {
    fn advance(mut self, coding: &Coding, to: u64) -> Result<Self> {
        while self.offset < to {
            let text = self.text.fill_buf().map_err(|error| coding.failure(&self.part.file, error))?;
            let text = &text[..(to - self.offset).min(text.len() as u64) as usize];
            let Some(&last) = text.last() else { break };
            let mut line_start = 0;
            for at in memchr::memchr2_iter(b'\n', b'\r', text) {
                let before = at.checked_sub(1).map_or(self.previous, |index| text[index]);
                self.line += u64::from(!(before == b'\r' && text[at] == b'\n'));
                (self.column, line_start) = (1, at + 1);
            }
            let starts_character = |byte: &&u8| **byte & 0xc0 != 0x80;
            self.column += text[line_start..].iter().filter(starts_character).count() as u64;
            let length = text.len();
            (self.previous, self.offset) = (last, self.offset + length as u64);
            self.text.consume(length);
        }
        Ok(self)
    }
}

impl Locator for LineCounter {
    fn locate(&mut self, split: &Split, origin: u64) -> Result<Location> {
        self.locate_in(&karez_core::from_json(&split.detail)?, origin)
    }
}

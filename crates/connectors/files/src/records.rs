//! Feeds a part of a file to a format, in memory that is bounded by the largest record.

use std::io::Read;
use std::sync::atomic::Ordering;

use karez_core::{Error, Result};
use karez_formats::delimited::{Head, HeaderRules};
use karez_formats::json::Layout;
use karez_formats::{CHUNK_BYTES, Malformed};

use crate::locate::LineCounter;
use crate::split::Part;
use crate::stream::{Coding, Stream};
use crate::table::FileTable;

/// What the start of a file says about the rest.
pub enum Top {
    Delimited(Head),
    Json(Layout),
}

pub struct Records {
    pub part: Part,
    coding: Coding,
    max_record: usize,
    stream: Stream,
    buffer: Vec<u8>,
    /// Where the unread text starts in the buffer.
    start: usize,
    at_end: bool,
    /// Where the unread text starts in the part.
    pub offset: u64,
}

impl Records {
    /// Opens a part at `position`, or else at its first row of data. `names` are the columns to find.
    pub fn open(table: &FileTable, names: &[String], part: Part, position: Option<u64>) -> Result<(Self, Top)> {
        if part.start > 0 || position.is_some() {
            let (_, top) = Self::open(table, names, Part::whole(part.file.clone()), None)?;
            return Ok((Self::at(table, part, position.unwrap_or(0))?, top));
        }
        let mut records = Self::at(table, part, 0)?;
        let Some(dialect) = &table.dialect else {
            let layout = records.attempt(4096, |data, at_end| Ok(Layout::of(data, at_end)))?;
            return Ok((records, Top::Json(layout)));
        };
        let rules = HeaderRules {
            skip: table.options.skip_header_row_number.unwrap_or(0),
            named: table.options.csv_use_header_line.unwrap_or(false),
            columns: names,
            inferred: table.declared.is_empty() && !names.is_empty() && table.options.read_columns.is_none(),
            delimiter_given: table.options.field_delimiter.is_some(),
        };
        let head = records.attempt(16 << 10, |data, at_end| Head::read(dialect, &rules, data, at_end))?;
        records.advance(head.length);
        Ok((records, Top::Delimited(head)))
    }

    fn at(table: &FileTable, part: Part, offset: u64) -> Result<Self> {
        let stream = table.coding.open(&part.file, part.start..part.end, offset)?;
        table.coding.store.check_unchanged(&part.file)?;
        let (coding, max_record) = (table.coding.clone(), table.max_record);
        Ok(Self { part, coding, max_record, stream, buffer: Vec::new(), start: 0, at_end: false, offset })
    }

    /// About how many of the part's own bytes lie before the unread text.
    pub fn progress(&self) -> u64 {
        let buffered = (self.buffer.len() - self.start) as f64;
        (self.fetched() as f64 * self.offset as f64 / (self.offset as f64 + buffered).max(1.0)) as u64
    }

    fn fetched(&self) -> u64 {
        self.stream.progress.load(Ordering::Relaxed)
    }

    /// The text of the next records, as `cut` measures them, and their offset in the part.
    pub fn next(
        &mut self,
        mut cut: impl FnMut(&[u8], bool) -> Result<usize, Malformed>,
    ) -> Result<Option<(&[u8], u64)>> {
        let length = self.attempt(CHUNK_BYTES.min(self.max_record), |data, at_end| {
            Ok(Some(cut(data, at_end)?).filter(|&length| length > 0 || (at_end && data.is_empty())))
        })?;
        let (start, offset) = (self.start, self.offset);
        self.advance(length);
        Ok((length > 0).then(|| (&self.buffer[start..start + length], offset)))
    }

    fn advance(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    /// Offers ever more text until `read` has enough.
    fn attempt<T>(
        &mut self,
        mut wanted: usize,
        mut read: impl FnMut(&[u8], bool) -> Result<Option<T>, Malformed>,
    ) -> Result<T> {
        loop {
            self.fill(wanted)?;
            let unread = &self.buffer[self.start..];
            let offered = &unread[..unread.len().min(wanted)];
            let at_end = self.at_end && offered.len() == unread.len();
            match read(offered, at_end) {
                Ok(Some(found)) => return Ok(found),
                Ok(None) if offered.len() <= self.max_record && !at_end => {
                    wanted = (wanted * 2).min(self.max_record + 2)
                }
                Ok(None) => return Err(self.located(self.too_large(offered))),
                Err(fault) => return Err(self.located(fault)),
            }
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<()> {
        let missing = wanted.saturating_sub(self.buffer.len() - self.start);
        if missing > 0 && !self.at_end {
            self.buffer.drain(..std::mem::take(&mut self.start));
            let kept = self.buffer.len();
            // One byte more than is left shows the end, and a small file does not get a large buffer.
            let left = (self.part.end - self.part.start).saturating_sub(self.fetched()) as usize;
            self.buffer.reserve(missing.min(left + 1));
            let read = (&mut self.stream.bytes).take(missing as u64).read_to_end(&mut self.buffer);
            read.map_err(|error| self.coding.failure(&self.part.file, error))?;
            self.at_end = self.buffer.len() - kept < missing;
            if self.coding.store.changes_in_place() {
                self.coding.store.check_unchanged(&self.part.file)?;
            }
        }
        Ok(())
    }

    fn too_large(&self, text: &[u8]) -> Malformed {
        let message = format!("the record that starts here is larger than the limit of {} bytes", self.max_record);
        match memchr::memchr(b'\n', text) {
            Some(_) => Malformed::new(
                0,
                message + ", so it seems that a quote or bracket never closes",
                "close it; if the record is really that large, raise `max_record_size`",
            ),
            None => Malformed::new(
                0,
                message,
                "check the file's format; if the record is really that large, raise `max_record_size`",
            ),
        }
    }

    fn located(&self, fault: Malformed) -> Error {
        match LineCounter::new(self.coding.clone()).locate_in(&self.part, self.offset + fault.offset as u64) {
            Ok(location) => fault.error.at(location),
            Err(error) => error,
        }
    }
}

//! Cuts large files into parts that start at a record, so that several lanes can read one file.

use std::io::Read;

use karez_core::{Result, Split};
use karez_formats::json::Layout;
use serde::{Deserialize, Serialize};

use crate::records::{Records, Top};
use crate::store::File;
use crate::table::FileTable;

const SMALLEST: u64 = 4 << 20;
const LARGEST: u64 = 256 << 20;
const WINDOW: usize = 64 << 10;

/// A range of a file's own bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub file: File,
    pub start: u64,
    pub end: u64,
}

impl Part {
    pub fn whole(file: File) -> Self {
        Self { start: 0, end: file.size, file }
    }

    pub fn to_split(&self) -> Split {
        Split { weight: self.end - self.start, detail: karez_core::to_json(self) }
    }
}

/// The first byte at which a part may start, or `None` for a file that can only be read from its top.
pub fn first_cut(files: &FileTable, file: &File) -> Result<Option<u64>> {
    if !files.coding.can_start_midway(file)? {
        return Ok(None);
    }
    let names: Vec<String> = files.declared.iter().map(|column| column.name.clone()).collect();
    let names = if files.options.csv_use_header_line == Some(true) { &[][..] } else { &names };
    Ok(match Records::open(files, names, Part::whole(file.clone()), None) {
        // No encoding takes more than twice the bytes of UTF-8.
        Ok((_, Top::Delimited(head))) => Some(2 * head.length as u64 + 3),
        Ok((_, Top::Json(layout))) => (layout == Layout::Lines).then_some(3),
        // Its reader will say what is wrong, if anything is.
        Err(_) => None,
    })
}

/// Parts shrink as the work runs out, so that the lanes end together.
pub fn cut(files: &FileTable, wholes: Vec<Part>, lanes: usize) -> Result<Vec<Part>> {
    let mut left: u64 = wholes.iter().map(|part| part.end - part.start).sum();
    let size = |left: u64| {
        files.options.file_split_size.map_or((left / (2 * lanes as u64)).clamp(SMALLEST, LARGEST), u64::from)
    };
    let mut parts = Vec::new();
    for mut rest in wholes {
        let worth_cutting = |rest: &Part, left| rest.end - rest.start > size(left).saturating_add(size(left) / 2);
        if worth_cutting(&rest, left)
            && let Some(first) = first_cut(files, &rest.file)?
        {
            let mut finder = BoundaryFinder { files, file: rest.file.clone(), window: Vec::new(), quoteless_until: 0 };
            while worth_cutting(&rest, left)
                && let Some(boundary) = finder.after(first.max(rest.start + size(left)))?
            {
                left -= boundary - rest.start;
                parts.push(Part { end: boundary, ..rest.clone() });
                rest.start = boundary;
            }
        }
        left -= rest.end - rest.start;
        parts.push(rest);
    }
    Ok(parts)
}

struct BoundaryFinder<'a> {
    files: &'a FileTable,
    file: File,
    /// What the last search read last.
    window: Vec<u8>,
    /// No quote lies between the last search's start and here.
    quoteless_until: u64,
}

impl BoundaryFinder<'_> {
    /// The first `byte` in the range, which stops at the end of the file.
    fn find(&mut self, byte: u8, range: std::ops::Range<u64>) -> Result<Option<u64>> {
        let coding = &self.files.coding;
        let mut raw = coding.store.open(&self.file, range.start..range.end.min(self.file.size))?;
        for from in range.step_by(WINDOW) {
            self.window.clear();
            let read = (&mut raw).take(WINDOW as u64).read_to_end(&mut self.window);
            let length = read.map_err(|error| coding.failure(&self.file, error))?;
            match memchr::memchr(byte, &self.window) {
                None if length == WINDOW => {}
                found => return Ok(found.map(|index| from + index as u64)),
            }
        }
        Ok(None)
    }

    /// A place after `from` where a record surely starts.
    fn after(&mut self, mut from: u64) -> Result<Option<u64>> {
        while let Some(line) = self.find(b'\n', from..u64::MAX)?.map(|at| at + 1).filter(|&line| line < self.file.size)
        {
            let Some((dialect, quote)) = self.files.dialect.as_ref().and_then(|d| Some((d, d.quote?))) else {
                return Ok(Some(line));
            };
            // Were this line break inside quotes, they would close within one record's length.
            let reach = line + self.files.max_record as u64;
            let Some(next_quote) = self.find(quote, line.max(self.quoteless_until)..reach)? else {
                self.quoteless_until = reach;
                return Ok(Some(line));
            };
            self.quoteless_until = next_quote;
            let mut text = Vec::new();
            let stream = self.files.coding.open(&self.file, line..self.file.size.min(line + WINDOW as u64), 0)?;
            { stream.bytes }.read_to_end(&mut text).map_err(|error| self.files.coding.failure(&self.file, error))?;
            if let Some(offset) = dialect.certain_boundary(&text) {
                // The text may be decoded, but it has the same line breaks as the file's own bytes.
                let breaks = memchr::memchr_iter(b'\n', &text[..offset]).count();
                self.find(b'\n', line..line + WINDOW as u64)?;
                return Ok(memchr::memchr_iter(b'\n', &self.window).nth(breaks - 1).map(|at| line + at as u64 + 1));
            }
            from = (line + WINDOW as u64 / 2).max(next_quote.saturating_sub(WINDOW as u64 / 2));
        }
        Ok(None)
    }
}

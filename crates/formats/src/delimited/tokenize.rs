//! Finds fields and records. A quote opens a field only at its start; elsewhere it is an ordinary character.

use karez_core::text::Misfit;
use wide::u8x16;

use crate::cells::Span;
use crate::{CHUNK_BYTES, Cells, MAX_COLUMNS, Malformed};

#[derive(Debug, Clone)]
pub struct Dialect {
    /// Not empty, and without quotes or line breaks.
    pub delimiter: Vec<u8>,
    pub quote: Option<u8>,
    /// Inside quotes, makes the next quote or escape ordinary. A doubled quote always is.
    pub escape: Option<u8>,
}

/// A record with any number of fields. A blank line has one.
#[derive(Debug, Clone, Copy)]
pub(super) struct Line {
    pub text: Span,
    pub first: u32,
    pub fields: usize,
    /// The opening quote of a field that goes on after its closing one.
    pub stray_quote: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Record,
    InsideQuotes,
}

/// The positions of the few bytes that can matter, found 64 at a time.
struct Marks<'a> {
    data: &'a [u8],
    wanted: [u8x16; 5],
    block: usize,
    bits: u64,
}

impl<'a> Marks<'a> {
    fn new(data: &'a [u8], wanted: [u8; 5]) -> Self {
        let mut marks = Self { data, wanted: wanted.map(u8x16::splat), block: 0, bits: 0 };
        marks.scan();
        marks
    }

    #[inline]
    fn scan(&mut self) {
        let rest = &self.data[self.block..];
        self.bits = match rest.first_chunk() {
            Some(block) => self.bits_of(block),
            None => {
                let mut padded = [0; 64];
                padded[..rest.len()].copy_from_slice(rest);
                self.bits_of(&padded) & ((1 << rest.len()) - 1)
            }
        };
    }

    #[inline]
    fn bits_of(&self, block: &[u8; 64]) -> u64 {
        let quarters = block.as_chunks::<16>().0.iter().map(|&quarter| u8x16::from_array(quarter));
        quarters.enumerate().fold(0, |bits, (index, bytes)| {
            let hits = self.wanted.iter().fold(u8x16::splat(0), |hits, &wanted| hits | bytes.simd_eq(wanted));
            bits | u64::from(hits.to_bitmask()) << (16 * index)
        })
    }

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.block + 64 >= self.data.len() {
                return None;
            }
            self.block += 64;
            self.scan();
        }
        let position = self.block + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(position)
    }
}

/// A field's quoted part.
#[derive(Clone, Copy)]
struct Quoted {
    inside: Span,
    has_escapes: bool,
}

impl Dialect {
    /// Fills `cells.spans` and `lines`, and returns the bytes that whole records took.
    pub(super) fn tokenize(
        &self,
        data: &[u8],
        start: Start,
        at_end: bool,
        cells: &mut Cells,
        lines: &mut Vec<Line>,
    ) -> Result<usize, Malformed> {
        cells.clear();
        lines.clear();
        let (delimiter, delimiter_length) = (self.delimiter[0], self.delimiter.len());
        let mut marks =
            Marks::new(data, [delimiter, b'\n', b'\r', self.quote.unwrap_or(b'\n'), self.escape.unwrap_or(b'\n')]);
        let (mut line_start, mut field_start, mut first) = (0, 0, 0);
        let (mut quoted, mut stray_quote) = (None, None);
        if start == Start::InsideQuotes {
            quoted = self.close_quote(&mut marks, 0);
            if quoted.is_none() {
                return Ok(0);
            }
        }
        loop {
            let (position, byte) = match marks.next() {
                Some(position) => (position, data[position]),
                None if at_end && line_start < data.len() => (data.len(), b'\n'),
                None => return Ok(line_start),
            };
            if position < field_start {
                continue;
            }
            let ends_field =
                byte == delimiter && (delimiter_length == 1 || data[position..].starts_with(&self.delimiter));
            if ends_field || byte == b'\n' || byte == b'\r' {
                let span = match quoted.take() {
                    None => Span::of(field_start..position),
                    Some(quoted) => self.unquote(quoted, position, data, cells, &mut stray_quote),
                };
                cells.spans.push(span);
                if ends_field {
                    field_start = position + delimiter_length;
                    if cells.spans.len() - first >= MAX_COLUMNS {
                        return Err(too_wide(line_start));
                    }
                    continue;
                }
                let crlf = byte == b'\r' && data.get(position + 1) == Some(&b'\n');
                if byte == b'\r' && position + 1 == data.len() && !at_end {
                    return Ok(line_start);
                }
                let (text, fields) = (Span::of(line_start..position), cells.spans.len() - first);
                lines.push(Line { text, first: first as u32, fields, stray_quote: stray_quote.take() });
                line_start = data.len().min(position + 1 + usize::from(crlf));
                (field_start, first) = (line_start, cells.spans.len());
                if line_start >= CHUNK_BYTES || cells.is_full(lines.len()) {
                    return Ok(line_start);
                }
            } else if Some(byte) == self.quote
                && quoted.is_none()
                && data[field_start..position].iter().rev().all(|&b| b == b' ')
            {
                quoted = self.close_quote(&mut marks, position + 1);
                match quoted {
                    None if at_end && lines.is_empty() => return Err(unclosed_quote(position)),
                    None => return Ok(line_start),
                    Some(_) => {}
                }
            }
        }
    }

    #[inline]
    fn close_quote(&self, marks: &mut Marks, start: usize) -> Option<Quoted> {
        let (data, mut has_escapes) = (marks.data, false);
        loop {
            let position = marks.next()?;
            let (byte, next) = (Some(data[position]), data.get(position + 1).copied());
            if self.escapes(byte, next) {
                marks.next();
                has_escapes = true;
            } else if byte == self.quote {
                return Some(Quoted { inside: Span::of(start..position), has_escapes });
            }
        }
    }

    #[inline]
    fn escapes(&self, byte: Option<u8>, next: Option<u8>) -> bool {
        next.is_some()
            && if byte == self.quote {
                next == byte
            } else {
                byte == self.escape && (next == byte || next == self.quote)
            }
    }

    #[inline]
    fn unquote(&self, quoted: Quoted, end: usize, data: &[u8], cells: &mut Cells, stray: &mut Option<usize>) -> Span {
        let inside = quoted.inside.range();
        if !data[inside.end + 1..end].trim_ascii().is_empty() {
            stray.get_or_insert(inside.start.saturating_sub(1));
        }
        if !quoted.has_escapes {
            return if inside.is_empty() { Span::EMPTY_TEXT } else { quoted.inside };
        }
        cells.keep(|plain| {
            let mut bytes = data[inside].iter().copied().peekable();
            while let Some(byte) = bytes.next() {
                plain.push(bytes.next_if(|&next| self.escapes(Some(byte), Some(next))).unwrap_or(byte));
            }
        })
    }

    /// A quote that was closed by accident, lines later, has swallowed rows. That is not one bad row.
    pub(super) fn stray_quote(&self, line: &Line, data: &[u8]) -> Result<Misfit, Malformed> {
        let record = &data[line.text.range()];
        let quote = line.stray_quote.unwrap_or(line.text.start as usize);
        if data[quote..line.text.end as usize].iter().any(|byte| b"\r\n".contains(byte)) {
            return Err(unclosed_quote(quote));
        }
        Ok(Misfit::new("text follows the closing quote of a field").hint(match self.likelier_delimiter(record) {
            Some(_) => "the row seems to have another separator: check `field_delimiter`",
            None => "double each quote inside a quoted field, or set `escape_char`",
        }))
    }

    /// A usual separator that the line has more often than this dialect's.
    pub(super) fn likelier_delimiter(&self, line: &[u8]) -> Option<&'static str> {
        let count = |delimiter: &[u8]| memchr::memmem::find_iter(line, delimiter).count();
        let likeliest = [",", ";", "\t", "|", "\u{1}", "，"].into_iter().max_by_key(|other| count(other.as_bytes()));
        likeliest.filter(|other| count(other.as_bytes()) > count(&self.delimiter))
    }

    /// Where a record surely starts in `data`, which begins after a line break that may or may not be inside quotes.
    /// Both cases are followed until they agree.
    pub fn certain_boundary(&self, data: &[u8]) -> Option<usize> {
        let starts = |start| {
            let mut lines = Vec::new();
            self.tokenize(data, start, false, &mut Cells::default(), &mut lines).ok()?;
            Some(lines.iter().skip(1).map(|line| line.text.start as usize).collect::<Vec<_>>())
        };
        let (outside, inside) = (starts(Start::Record)?, starts(Start::InsideQuotes)?);
        inside.into_iter().find(|&start| data[start - 1] == b'\n' && outside.binary_search(&start).is_ok())
    }
}

#[cold]
fn unclosed_quote(offset: usize) -> Malformed {
    let hint = "close it, or double it and put the field in quotes; if the file does not quote fields, set `file_format_type = text`";
    Malformed::new(offset, "this quote never closes", hint)
}

#[cold]
fn too_wide(offset: usize) -> Malformed {
    Malformed::new(
        offset,
        format!("the row has more fields than the limit of {MAX_COLUMNS}"),
        "check `field_delimiter`",
    )
}

//! Finds where each record starts and ends, without reading it.

use crate::cells::Span;
use crate::{CHUNK_BYTES, Malformed};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Layout {
    /// One record on each line. A bad line spoils only itself, and any line can start a split.
    #[default]
    Lines,
    Array,
    /// Objects one after another, each over any number of lines.
    Objects,
}

impl Layout {
    /// `None` asks for more data.
    pub fn of(head: &[u8], at_end: bool) -> Option<Self> {
        let head = head.trim_ascii_start();
        if head.starts_with(b"[") {
            return Some(Self::Array);
        }
        let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        let (first, second) = (lines.next().unwrap_or_default(), lines.next());
        if second.is_none() && !at_end && object_length(first).is_none() {
            return None;
        }
        // A first line that was merely cut short is followed by another record.
        Some(match (first.starts_with(b"{"), object_length(first), second) {
            (true, None, Some([next, ..])) if *next != b'{' || first.ends_with(b"[") => Self::Objects,
            (true, Some(length), _) if first[length..].trim_ascii_start().starts_with(b"{") => Self::Objects,
            _ => Self::Lines,
        })
    }

    /// Hands each whole record to `take` while that returns true, and returns the bytes that they took.
    /// It keeps no state, so reading can resume after any record.
    pub(super) fn each_record(
        self,
        data: &[u8],
        at_end: bool,
        mut take: impl FnMut(Span) -> bool,
    ) -> Result<usize, Malformed> {
        let mut consumed = 0;
        while consumed < data.len().min(CHUNK_BYTES) {
            let next = match self {
                Self::Lines => Ok(line(data, consumed, at_end)),
                Self::Array | Self::Objects => self.element(data, consumed, at_end),
            };
            let Some((record, end)) = next? else { break };
            consumed = end;
            if record.start < record.end && !take(record) {
                break;
            }
        }
        Ok(consumed)
    }

    fn element(self, data: &[u8], from: usize, at_end: bool) -> Result<Option<(Span, usize)>, Malformed> {
        let skip_blank = |from: usize| data.len() - data[from..].trim_ascii_start().len();
        let cut_short = |offset| match at_end {
            true => Err(Malformed::new(
                offset,
                "the JSON ends too soon",
                "the file seems cut short: export or copy it again",
            )),
            false => Ok(None),
        };
        let mut start = skip_blank(from);
        if start == data.len() {
            return Ok(Some((Span::default(), start)));
        }
        let opener = start;
        if b"[,".contains(&data[start]) {
            start = skip_blank(start + 1);
        }
        let end = match data.get(start) {
            None => return cut_short(opener),
            Some(b']') if start > opener && self == Self::Array => return Ok(Some((Span::default(), start + 1))),
            Some(b'{') => match object_length(&data[start..]) {
                Some(length) => start + length,
                None => return cut_short(start),
            },
            Some(_) => {
                return Err(Malformed::new(start, "a record must be a JSON object", "put each record in braces"));
            }
        };
        // An element counts only once what follows it is seen, so an array that was cut short is noticed.
        let after = skip_blank(end);
        let record = Span::of(start..end);
        match (self, data.get(after)) {
            (Self::Array, None) => cut_short(start),
            (Self::Array, Some(b']')) => Ok(Some((record, after + 1))),
            (Self::Array, Some(b',')) => Ok(Some((record, after))),
            (Self::Array, Some(_)) => Err(Malformed::new(after, "`,` or `]` is missing here", "mend the JSON")),
            _ => Ok(Some((record, end))),
        }
    }
}

fn line(data: &[u8], start: usize, at_end: bool) -> Option<(Span, usize)> {
    let end =
        memchr::memchr2(b'\n', b'\r', &data[start..]).map(|length| start + length).or(at_end.then_some(data.len()))?;
    Some((Span::of(start..start + data[start..end].trim_ascii_end().len()), data.len().min(end + 1)))
}

/// The length of the object that `data` starts with, if all of it is there.
fn object_length(data: &[u8]) -> Option<usize> {
    let (mut position, mut depth) = (0, 0usize);
    loop {
        position += memchr::memchr3(b'{', b'}', b'"', data.get(position..)?)? + 1;
        match data[position - 1] {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(position),
            b'}' => depth -= 1,
            _ => loop {
                position += memchr::memchr2(b'"', b'\\', data.get(position..)?)? + 1;
                if data[position - 1] == b'"' {
                    break;
                }
                position += 1;
            },
        }
    }
}

//! MySQL's binary JSON, its partial updates, and the text that the server prints for it.

use std::io::Write;

use base64::Engine;
use karez_core::Result;
use karez_core::text::write_json_string;

use super::{unknown, values};
use crate::wire::Cursor;

const MAX_DEPTH: usize = 101;

pub enum Json {
    /// In the server's order: by length, and then by bytes.
    Object(Vec<(Vec<u8>, Json)>),
    Array(Vec<Json>),
    Double(f64),
    /// As it is printed.
    Scalar(Vec<u8>),
}

fn text(bytes: &[u8]) -> Json {
    let mut printed = Vec::new();
    write_json_string(bytes, &mut printed);
    Json::Scalar(printed)
}

fn counted<'a>(data: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let byte = data.take(1)?[0];
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    data.take(length)
}

fn double(value: f64) -> String {
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').expect("it has an exponent");
    let (exponent, count) =
        (exponent.parse::<i32>().unwrap_or(0), digits.bytes().filter(u8::is_ascii_digit).count() as i32);
    if (-15..15).contains(&exponent) || (exponent > 0 && count > exponent + 1) { value.to_string() } else { scientific }
}

/// A value of an SQL type that JSON lacks.
fn opaque(kind: u8, data: &[u8]) -> Result<Json> {
    let mut out = Vec::new();
    match (kind, data) {
        (246, [precision, scale, digits @ ..]) => {
            values::decimal(&mut Cursor(digits), (*precision).into(), (*scale).into(), &mut out)?;
            return Ok(Json::Scalar(out));
        }
        (7 | 10 | 11 | 12, _) => {
            let packed = Cursor(data).integer(8)? as i64;
            match kind {
                11 => values::packed_time(packed, 6, &mut out),
                _ => values::packed_datetime(packed as u64 >> 24, packed as u64 & 0xff_ffff, 6, &mut out),
            }
            out.truncate(if kind == 10 { 10 } else { out.len() });
        }
        _ => {
            let encoded = base64::prelude::BASE64_STANDARD.encode(data);
            write!(out, "base64:type{kind}:").expect("writing to memory");
            out.extend(encoded.as_bytes().chunks(76).collect::<Vec<_>>().join(&b'\n'));
        }
    }
    Ok(text(&out))
}

impl Json {
    /// The server reads a value of no bytes as null.
    pub fn parse(data: &[u8]) -> Result<Self> {
        data.split_first()
            .map_or(Ok(Self::Scalar("null".into())), |(kind, rest)| Self::value(*kind, rest, 0, &mut data.len()))
    }

    /// Damaged offsets could lead to the same bytes without end, so `room` counts the values that there can be.
    fn value(kind: u8, data: &[u8], depth: usize, room: &mut usize) -> Result<Self> {
        *room = room.checked_sub(1).ok_or_else(unknown)?;
        let mut cursor = Cursor(data);
        let printed = match kind {
            0..=3 if depth < MAX_DEPTH => return Self::container(kind, data, depth, room),
            4 => (*["null", "true", "false"].get(cursor.integer(1)? as usize).ok_or_else(unknown)?).into(),
            5 => (cursor.integer(2)? as i16).to_string(),
            7 => (cursor.integer(4)? as i32).to_string(),
            9 => (cursor.integer(8)? as i64).to_string(),
            6 | 8 | 10 => cursor.integer(1 << (kind / 2 - 2))?.to_string(),
            11 => {
                return Some(f64::from_bits(cursor.integer(8)?))
                    .filter(|value| value.is_finite())
                    .map(Self::Double)
                    .ok_or_else(unknown);
            }
            12 => return counted(&mut cursor).map(text),
            15 => return opaque(cursor.take(1)?[0], counted(&mut cursor)?),
            _ => return Err(unknown()),
        };
        Ok(Self::Scalar(printed.into_bytes()))
    }

    fn container(kind: u8, data: &[u8], depth: usize, room: &mut usize) -> Result<Self> {
        let (width, mut entries) = (if kind % 2 == 1 { 4 } else { 2 }, Cursor(data));
        let (count, _) = (entries.integer(width)?, entries.integer(width)?);
        let at = |offset: u64| data.get(offset as usize..).filter(|_| offset > 0).ok_or_else(unknown);
        let mut key = |_| Cursor(at(entries.integer(width)?)?).take(entries.integer(2)? as usize).map(Vec::from);
        let keys: Vec<Vec<u8>> = (0..if kind < 2 { count } else { 0 }).map(&mut key).collect::<Result<_>>()?;
        let mut value = |_| {
            let (kind, entry) = (entries.take(1)?[0], entries.take(width)?);
            let is_inline = matches!(kind, 4..=6) || (matches!(kind, 7 | 8) && width == 4);
            Self::value(kind, if is_inline { entry } else { at(Cursor(entry).integer(width)?)? }, depth + 1, room)
        };
        let values: Vec<Self> = (0..count).map(&mut value).collect::<Result<_>>()?;
        Ok(if kind < 2 { Self::Object(keys.into_iter().zip(values).collect()) } else { Self::Array(values) })
    }

    /// Before 8.0 the server prints a double that is whole without its point.
    pub fn print(&self, is_old: bool, out: &mut Vec<u8>) {
        let separate = |index: usize, out: &mut Vec<u8>| out.extend_from_slice(if index > 0 { b", " } else { b"" });
        match self {
            Self::Scalar(printed) => out.extend(printed),
            Self::Double(value) => {
                let printed = double(*value);
                out.extend(
                    printed.bytes().chain(b".0".iter().copied().filter(|_| !is_old && !printed.contains(['.', 'e']))),
                );
            }
            Self::Array(items) => {
                out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    separate(index, out);
                    item.print(is_old, out);
                }
                out.push(b']');
            }
            Self::Object(fields) => {
                out.push(b'{');
                for (index, (name, value)) in fields.iter().enumerate() {
                    separate(index, out);
                    write_json_string(name, out);
                    out.extend(b": ");
                    value.print(is_old, out);
                }
                out.push(b'}');
            }
        }
    }

    /// Applies a partial update. `None` where a path is of a kind that is not read.
    pub fn patch(mut self, diffs: &[u8]) -> Result<Option<Self>> {
        const INSERT: u8 = 1;
        const REMOVE: u8 = 2;
        let mut diffs = Cursor(diffs);
        while let Some(&operation) = diffs.0.split_off_first() {
            let path = String::from_utf8_lossy(diffs.string()?);
            let value = (operation != REMOVE).then(|| Self::parse(diffs.string()?)).transpose()?;
            if path.strip_prefix('$').and_then(|path| self.change(path, value, operation == INSERT)).is_none() {
                return Ok(None);
            }
        }
        Ok(Some(self))
    }

    /// Without a value, it removes.
    fn change(&mut self, path: &str, value: Option<Self>, inserts: bool) -> Option<()> {
        match self {
            _ if path.is_empty() => *self = value?,
            Self::Array(items) => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                match (index.parse::<usize>().ok()?, value) {
                    (index, Some(value)) if rest.is_empty() && inserts => items.insert(index.min(items.len()), value),
                    (index, None) if rest.is_empty() && index < items.len() => drop(items.remove(index)),
                    (index, value) => items.get_mut(index)?.change(rest, value, inserts)?,
                }
            }
            Self::Object(fields) => {
                let (name, rest) = member(path.strip_prefix('.')?)?;
                match (
                    fields.binary_search_by_key(&(name.len(), name.as_bytes()), |(name, _)| (name.len(), name)),
                    value,
                ) {
                    (Err(index), Some(value)) if rest.is_empty() => fields.insert(index, (name.into_bytes(), value)),
                    (Ok(index), None) if rest.is_empty() => drop(fields.remove(index)),
                    (index, value) => fields[index.ok()?].1.change(rest, value, inserts)?,
                }
            }
            Self::Scalar(_) | Self::Double(_) => return None,
        }
        Some(())
    }
}

/// A path's first name, and the rest.
fn member(path: &str) -> Option<(String, &str)> {
    if path.starts_with('"') {
        let mut names = serde_json::Deserializer::from_str(path).into_iter::<String>();
        return Some((names.next()?.ok()?, &path[names.byte_offset()..]));
    }
    let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    Some((name.into(), rest))
}

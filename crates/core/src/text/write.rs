//! The one text form of each value. PostgreSQL, SQLite and [`super::Parser`] all read it back unchanged.

use std::io::Write;

use super::temporal::{MICROS_PER_DAY, civil};
use crate::{DECIMAL_NAN, DataType, INFINITY, NEGATIVE_INFINITY, Value};

pub fn write(value: &Value, data_type: &DataType, out: &mut Vec<u8>) {
    use DataType as T;
    match (value, data_type) {
        (Value::Boolean(flag), _) => out.extend_from_slice(if *flag { b"true" } else { b"false" }),
        (Value::Integer(INFINITY), T::Date | T::Timestamp { .. } | T::TimestampTz { .. }) => out.extend(b"infinity"),
        (Value::Integer(NEGATIVE_INFINITY), T::Date | T::Timestamp { .. } | T::TimestampTz { .. }) => {
            out.extend(b"-infinity");
        }
        (Value::Integer(days), T::Date) => date(days * MICROS_PER_DAY, out),
        (Value::Integer(micros), T::Time { .. }) => time(*micros, out),
        (Value::Integer(micros), T::Timestamp { .. } | T::TimestampTz { .. }) => {
            date(*micros, out);
            out.push(b' ');
            time(micros.rem_euclid(MICROS_PER_DAY), out);
            if matches!(data_type, T::TimestampTz { .. }) {
                out.extend(b"+00:00");
            }
        }
        (Value::Integer(integer), _) => out.extend_from_slice(itoa::Buffer::new().format(*integer).as_bytes()),
        (Value::Float(float), _) if float.is_infinite() => {
            out.extend_from_slice(if *float < 0.0 { b"-Infinity" } else { b"Infinity" });
        }
        (Value::Float(float), T::Float32) => write!(out, "{:?}", *float as f32).expect("writing to memory"),
        (Value::Float(float), _) => write!(out, "{float:?}").expect("writing to memory"),
        (Value::Decimal(DECIMAL_NAN), _) => out.extend(b"NaN"),
        (Value::Decimal(digits), _) => {
            let scale = if let T::Decimal { scale, .. } = data_type { *scale } else { 0 };
            let mut buffer = itoa::Buffer::new();
            let size = match u64::try_from(digits.unsigned_abs()) {
                Ok(small) => buffer.format(small),
                Err(_) => buffer.format(digits.unsigned_abs()),
            };
            with_point(*digits < 0, size.as_bytes(), scale.into(), out);
        }
        (Value::Variable(bytes), T::Bytes) => {
            out.extend(b"\\x");
            out.extend_from_slice(hex::encode(bytes).as_bytes());
        }
        (Value::Variable(text), _) => out.extend_from_slice(text),
    }
}

pub fn to_string(value: &Value, data_type: &DataType) -> String {
    let mut text = Vec::new();
    write(value, data_type, &mut text);
    String::from_utf8(text).expect("text columns are checked when they are built")
}

pub fn row(batch: &crate::Batch, schema: &crate::Schema, row: usize) -> Vec<Option<String>> {
    batch
        .views()
        .iter()
        .zip(&schema.columns)
        .map(|(view, column)| Some(to_string(&view.get(row)?, &column.data_type)))
        .collect()
}

pub fn with_point(negative: bool, digits: &[u8], scale: usize, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if negative {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn two_digits(number: i64) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

fn date(micros: i64, out: &mut Vec<u8>) {
    let date = civil(micros).expect("dates are checked when they are read").date();
    let year = i64::from(date.year());
    let ([y0, y1], [y2, y3]) = (two_digits(year / 100), two_digits(year % 100));
    let ([m0, m1], [d0, d1]) = (two_digits(date.month().into()), two_digits(date.day().into()));
    out.extend_from_slice(&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1]);
}

fn time(micros: i64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    let [[h0, h1], [m0, m1], [s0, s1]] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(two_digits);
    out.extend_from_slice(&[h0, h1, b':', m0, m1, b':', s0, s1]);
    if fraction != 0 {
        out.push(b'.');
        out.extend([fraction / 10_000, fraction / 100 % 100, fraction % 100].map(two_digits).as_flattened());
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn write_json_string(text: &[u8], out: &mut Vec<u8>) {
    serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("writing to memory");
}

/// Writes a value inside JSON: numbers bare where JSON can hold them, and bytes in base64.
pub fn write_json(value: Option<&Value>, data_type: &DataType, out: &mut Vec<u8>) {
    use base64::Engine;
    let Some(value) = value else { return out.extend(b"null") };
    let start = out.len();
    match (value, data_type) {
        (Value::Variable(bytes), DataType::Bytes) => out.extend(base64::prelude::BASE64_STANDARD.encode(bytes).bytes()),
        _ => write(value, data_type, out),
    }
    let finite_number = data_type.is_number() && out.last().is_some_and(u8::is_ascii_digit);
    if !(finite_number || data_type.is_json() || *data_type == DataType::Boolean) {
        let text = out.split_off(start);
        write_json_string(&text, out);
    }
}

//! Values as cells. The bytes are SeaTunnel's, which are those of HBase's `Bytes` class.

use std::borrow::Cow;

use encoding_rs::GBK;
use karez_core::text::{self, Misfit};
use karez_core::{DataType, Value};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    #[serde(alias = "utf-8")]
    Utf8,
    Gbk,
}

/// `None` where the encoding lacks one of the value's characters.
#[inline]
pub fn encode<'a>(
    value: &'a Value,
    data_type: &DataType,
    encoding: Encoding,
    scratch: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    use DataType as T;
    scratch.clear();
    match (value, data_type) {
        (Value::Variable(bytes), _) if encoding == Encoding::Utf8 || *data_type == T::Bytes || bytes.is_ascii() => {
            return Some(bytes);
        }
        (Value::Variable(utf8), _) => {
            let text = str::from_utf8(utf8).ok()?;
            let (bytes, _, lacking) = GBK.encode(text);
            // Java has no euro sign in the one byte that browsers give it, so it takes its two from GB18030.
            if text.contains('€') {
                scratch.extend_from_slice(&encoding_rs::GB18030.encode(text).0);
            } else {
                scratch.extend_from_slice(&bytes);
            }
            (!lacking).then_some(())?;
        }
        (Value::Boolean(flag), _) => scratch.push(if *flag { 0xff } else { 0 }),
        (Value::Integer(integer), T::Int8 | T::Int16) => scratch.extend_from_slice(&(*integer as i16).to_be_bytes()),
        (Value::Integer(integer), T::Int32) => scratch.extend_from_slice(&(*integer as i32).to_be_bytes()),
        (Value::Integer(integer), T::Int64) => scratch.extend_from_slice(&integer.to_be_bytes()),
        (Value::Float(float), T::Float32) => scratch.extend_from_slice(&(*float as f32).to_be_bytes()),
        (Value::Float(float), _) => scratch.extend_from_slice(&float.to_be_bytes()),
        (Value::Integer(_) | Value::Decimal(_), _) => text::write(value, data_type, scratch),
    }
    Some(scratch)
}

/// A cell as the text that the column's parser reads. An empty cell stays empty, which is NULL in most types.
pub fn decode<'a>(cell: &'a [u8], data_type: &DataType, encoding: Encoding) -> Result<Cow<'a, [u8]>, Misfit> {
    use DataType as T;
    let integer = || cell.iter().fold(i64::from(cell[0] as i8) >> 7, |sum, &byte| sum << 8 | i64::from(byte));
    let value = match (data_type, cell.len()) {
        (_, 0) | (T::Bytes, _) => return Ok(cell.into()),
        (T::Boolean, 1) => Value::Boolean(cell[0] != 0),
        (T::Int8, 1 | 2) | (T::Int16, 2) | (T::Int32, 4) | (T::Int64, 8) => Value::Integer(integer()),
        (T::Float32, 4) => Value::Float(f32::from_bits(integer() as u32).into()),
        (T::Float64, 8) => Value::Float(f64::from_bits(integer() as u64)),
        (T::Boolean | T::Int8 | T::Int16 | T::Int32 | T::Int64 | T::Float32 | T::Float64, length) => {
            return Err(Misfit::new(format!("the cell has {length} bytes, which is not the size of {data_type}"))
                .hint("declare the type that was written; a number that was written as text is a string"));
        }
        _ if encoding == Encoding::Utf8 => return Ok(cell.into()),
        _ => {
            let text = GBK.decode_without_bom_handling_and_without_replacement(cell);
            return text
                .map(|text| text.into_owned().into_bytes().into())
                .ok_or_else(|| Misfit::new("the cell is not GBK text"));
        }
    };
    Ok(text::to_string(&value, data_type).into_bytes().into())
}

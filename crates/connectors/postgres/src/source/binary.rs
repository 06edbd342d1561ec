//! Reads COPY's binary format, which costs both sides less than text. It serves results of the commonest types.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_array::{ArrowPrimitiveType, PrimitiveArray};
use karez_core::text::{self, MICROS_PER_DAY, Misfits, Parser};
use karez_core::{
    ArrayRef, Code, ColumnView, DECIMAL_NAN, DataType, Error, INFINITY, NEGATIVE_INFINITY, Result, Schema,
};
use karez_sql::{Cells, Decoder, RawRows};
use tokio_postgres::types::Type;

use crate::copy::binary::{EPOCH_DAYS, HEADER, NAN, NEGATIVE, TRAILER};

pub const DECODER: Decoder = Decoder { column, print };

/// Whether [`DECODER`] reads every column, as the server will send it, and prints every key.
pub fn suits(schema: &Schema, sent: &[tokio_postgres::Column]) -> bool {
    use DataType as T;
    let is_read = |(index, sent): (usize, &tokio_postgres::Column)| {
        let (is_key, sent_as) = (schema.key.contains(&index), sent.type_());
        match schema.columns[index].data_type {
            T::Int16 | T::Int32 | T::Int64 => [Type::INT2, Type::INT4, Type::INT8].contains(sent_as),
            T::String { .. } => [Type::TEXT, Type::VARCHAR, Type::BPCHAR].contains(sent_as),
            // With the padding of its groups, a wider one would not fit 128 bits.
            T::Decimal { precision: precision @ ..=32, scale } => {
                *sent_as == Type::NUMERIC && sent.type_modifier() == (i32::from(precision) << 16 | i32::from(scale)) + 4
            }
            T::Float64 => !is_key && *sent_as == Type::FLOAT8,
            T::Date => !is_key && *sent_as == Type::DATE,
            T::Timestamp { .. } => !is_key && *sent_as == Type::TIMESTAMP,
            T::TimestampTz { .. } => !is_key && *sent_as == Type::TIMESTAMPTZ,
            _ => false,
        }
    };
    sent.iter().enumerate().all(is_read)
}

/// Adds the cells of a message, which holds one row. The first also has the header, and the last only the trailer.
pub fn add_row(rows: &mut RawRows, message: &[u8]) -> Result<()> {
    let row = message.strip_prefix(HEADER).unwrap_or(message);
    if row == TRAILER {
        return Ok(());
    }
    let (base, mut at) = (rows.data.len(), size_of::<u16>());
    rows.data.extend_from_slice(row);
    while let Some(length) = row.get(at..).and_then(<[u8]>::first_chunk) {
        let (length, start) = (u32::try_from(i32::from_be_bytes(*length)).ok(), (base + at + 4) as u32);
        rows.cells.push(length.map(|length| start..start + length));
        at += 4 + length.unwrap_or(0) as usize;
    }
    if at == row.len() { Ok(()) } else { Err(Error::new(Code::Source, "the server sent a row in pieces")) }
}

#[inline]
fn integer(cell: &[u8]) -> i64 {
    match *cell {
        [a, b] => i16::from_be_bytes([a, b]).into(),
        [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
        _ => i64::from_be_bytes(cell.try_into().expect("its type was checked")),
    }
}

#[inline]
fn date(cell: &[u8]) -> Option<i64> {
    match integer(cell) as i32 {
        i32::MAX => Some(INFINITY),
        i32::MIN => Some(NEGATIVE_INFINITY),
        days => Some(i64::from(days) + EPOCH_DAYS).filter(|days| text::DAYS.contains(days)),
    }
}

#[inline]
fn timestamp(cell: &[u8]) -> Option<i64> {
    match integer(cell) {
        endless @ (INFINITY | NEGATIVE_INFINITY) => Some(endless),
        micros => text::DAYS
            .contains(&(micros.div_euclid(MICROS_PER_DAY) + EPOCH_DAYS))
            .then(|| micros + EPOCH_DAYS * MICROS_PER_DAY),
    }
}

/// A head of count, weight, sign and scale, and then digits of base 10,000.
#[inline]
fn decimal(cell: &[u8], scale: u8) -> Option<i128> {
    let ([_, weight, sign, _], groups) = cell.as_chunks::<2>().0.split_first_chunk()?;
    let sign = u16::from_be_bytes(*sign);
    if sign == NAN {
        return Some(DECIMAL_NAN);
    }
    let digits = groups.iter().fold(0u128, |sum, group| sum * 10_000 + u128::from(u16::from_be_bytes(*group)));
    let exponent = 4 * (i32::from(i16::from_be_bytes(*weight)) + 1 - groups.len() as i32) + i32::from(scale);
    let size = match (exponent, u64::try_from(digits)) {
        (0.., _) => digits * 10u128.pow(exponent as u32),
        (_, Ok(small)) => (small / 10u64.pow(exponent.unsigned_abs())).into(),
        _ => digits / 10u128.pow(exponent.unsigned_abs()),
    } as i128;
    Some(if sign == NEGATIVE { -size } else { size })
}

#[inline]
fn primitives<T: ArrowPrimitiveType>(cells: Cells, read: impl Fn(&[u8]) -> Option<T::Native>) -> (ArrayRef, Misfits) {
    let (mut misfits, mut has_nulls) = (Misfits::new(), false);
    let value = |(row, cell): (usize, Option<&[u8]>)| {
        cell.and_then(&read).unwrap_or_else(|| {
            has_nulls = true;
            misfits.extend(cell.map(|_| (row, text::beyond_range())));
            T::Native::default()
        })
    };
    let values: Vec<T::Native> = cells.iter().enumerate().map(value).collect();
    let nulls = has_nulls.then(|| cells.iter().map(|cell| cell.and_then(&read).is_some()).collect());
    (Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)), misfits)
}

fn column(data_type: &DataType, cells: Cells) -> (ArrayRef, Misfits) {
    match *data_type {
        DataType::String { .. } => Parser::default().column(data_type, cells.iter()),
        DataType::Decimal { scale, .. } => primitives::<Decimal128Type>(cells, |cell| decimal(cell, scale)),
        DataType::Float64 => primitives::<Float64Type>(cells, |cell| Some(f64::from_bits(integer(cell) as u64))),
        DataType::Date => primitives::<Int64Type>(cells, date),
        DataType::Timestamp { .. } | DataType::TimestampTz { .. } => primitives::<Int64Type>(cells, timestamp),
        _ => primitives::<Int64Type>(cells, |cell| Some(integer(cell))),
    }
}

/// A date that is out of range is shown as the server sent it.
fn print(data_type: &DataType, cell: &[u8]) -> String {
    if matches!(data_type, DataType::String { .. }) {
        return String::from_utf8_lossy(cell).into();
    }
    let alone = RawRows { data: cell.into(), cells: vec![Some(0..cell.len() as u32)] };
    let (array, _) = column(data_type, alone.column(0, 1));
    let unit = if *data_type == DataType::Date { "days" } else { "microseconds" };
    let value = ColumnView::of(&array).get(0);
    value
        .map_or_else(|| format!("{} {unit} from 2000-01-01", integer(cell)), |value| text::to_string(&value, data_type))
}

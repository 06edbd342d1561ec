//! Binary `COPY`, which spares the server all parsing.

use karez_core::text::{Digits, MICROS_PER_DAY};
use karez_core::{Batch, Column, DECIMAL_NAN, DataType, INFINITY, NEGATIVE_INFINITY, Values};

pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = b"\xff\xff";

/// PostgreSQL counts from 2000.
const EPOCH_DAYS: i64 = 10_957;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;

#[derive(Clone, Copy)]
pub enum Encoder {
    Boolean,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal { scale: u8 },
    Numeric,
    Bytes,
    Jsonb,
    Uuid,
    Date,
    Timestamp,
}

/// `None` if some column must go as text, and so all must.
pub fn encoders(columns: &[Column]) -> Option<Vec<Encoder>> {
    use DataType as T;
    let encoder = |column: &Column| {
        Some(match column.data_type {
            T::Boolean => Encoder::Boolean,
            T::Int8 | T::Int16 => Encoder::Int16,
            T::Int32 => Encoder::Int32,
            T::Int64 | T::Time { .. } => Encoder::Int64,
            T::Float32 => Encoder::Float32,
            T::Float64 => Encoder::Float64,
            T::Decimal { scale, .. } => Encoder::Decimal { scale },
            T::Numeric { .. } => Encoder::Numeric,
            T::String { .. } | T::Bytes => Encoder::Bytes,
            T::Json => Encoder::Jsonb,
            T::Uuid => Encoder::Uuid,
            T::Date => Encoder::Date,
            T::Timestamp { .. } | T::TimestampTz { .. } => Encoder::Timestamp,
            T::Array(_) | T::Map(..) | T::Row(_) | T::Other(_) => return None,
        })
    };
    columns.iter().map(encoder).collect()
}

pub fn encode(encoders: &[Encoder], batch: &Batch) -> Vec<u8> {
    let columns: Vec<_> = encoders.iter().copied().zip(batch.views()).collect();
    let text: usize = columns.iter().map(|(_, view)| view.all_bytes().len()).sum();
    let mut out = Vec::with_capacity(text + batch.len() * (2 + 14 * columns.len()));
    let width = (columns.len() as u16).to_be_bytes();
    for row in 0..batch.len() {
        out.extend_from_slice(&width);
        for (encoder, view) in &columns {
            if view.is_null(row) {
                out.extend_from_slice(&(-1i32).to_be_bytes());
            } else {
                encoder.write(view.values, row, &mut out);
            }
        }
    }
    out
}

#[inline(always)]
fn fixed<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) {
    let mut field = [0; 20];
    field[3] = N as u8;
    field[4..4 + N].copy_from_slice(&bytes);
    out.extend_from_slice(&field[..4 + N]);
}

impl Encoder {
    #[inline(always)]
    fn write(self, values: Values, row: usize, out: &mut Vec<u8>) {
        match (self, values) {
            (Self::Boolean, Values::Boolean(flags)) => fixed([u8::from(flags.value(row))], out),
            (Self::Int16, Values::Integer(integers)) => fixed((integers[row] as i16).to_be_bytes(), out),
            (Self::Int32, Values::Integer(integers)) => fixed((integers[row] as i32).to_be_bytes(), out),
            (Self::Int64, Values::Integer(integers)) => fixed(integers[row].to_be_bytes(), out),
            (Self::Float32, Values::Float(floats)) => fixed((floats[row] as f32).to_be_bytes(), out),
            (Self::Float64, Values::Float(floats)) => fixed(floats[row].to_be_bytes(), out),
            (Self::Date, Values::Integer(days)) => {
                fixed(
                    (days[row].saturating_sub(EPOCH_DAYS).clamp(i32::MIN.into(), i32::MAX.into()) as i32).to_be_bytes(),
                    out,
                );
            }
            (Self::Timestamp, Values::Integer(micros)) => match micros[row] {
                endless @ (INFINITY | NEGATIVE_INFINITY) => fixed(endless.to_be_bytes(), out),
                micros => fixed((micros - EPOCH_DAYS * MICROS_PER_DAY).to_be_bytes(), out),
            },
            (Self::Decimal { scale }, Values::Decimal(digits)) => decimal(digits[row], scale, out),
            (_, Values::Variable { offsets, data }) => {
                self.variable(&data[offsets[row] as usize..offsets[row + 1] as usize], out)
            }
            _ => unreachable!("a batch has its schema's layouts"),
        }
    }

    #[inline(always)]
    fn variable(self, bytes: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Numeric => return numeric(bytes, out),
            Self::Uuid => {
                let digits = bytes.iter().filter_map(|&byte| char::from(byte).to_digit(16));
                return fixed(digits.fold(0, |sum, digit| sum << 4 | u128::from(digit)).to_be_bytes(), out);
            }
            Self::Jsonb => {
                out.extend_from_slice(&(bytes.len() as u32 + 1).to_be_bytes());
                out.push(1);
            }
            _ => out.extend_from_slice(&(bytes.len() as u32).to_be_bytes()),
        }
        out.extend_from_slice(bytes);
    }
}

/// A numeric is digits of base 10,000. `weight` is the power of the first; the server drops zeros at either end.
#[inline(always)]
fn numeric_head(groups: usize, weight: i64, sign: u16, scale: u16, out: &mut Vec<u8>) {
    let head = u128::from(8 + 2 * groups as u32) << 96
        | u128::from(groups as u16) << 80
        | u128::from(weight as u16) << 64
        | u128::from(sign) << 48
        | u128::from(scale) << 32;
    out.extend_from_slice(&head.to_be_bytes()[..12]);
}

#[inline(always)]
fn decimal(digits: i128, scale: u8, out: &mut Vec<u8>) {
    let fraction_groups = scale.div_ceil(4);
    let padding = [1, 1000, 100, 10][usize::from(scale % 4)];
    let Some(size) = u64::try_from(digits.unsigned_abs()).ok().and_then(|size| size.checked_mul(padding)) else {
        return large_decimal(digits, scale, out);
    };
    let groups =
        1 + [10u64.pow(4), 10u64.pow(8), 10u64.pow(12), 10u64.pow(16)].iter().filter(|&&limit| size >= limit).count();
    let weight = groups as i64 - 1 - i64::from(fraction_groups);
    numeric_head(groups, weight, if digits < 0 { NEGATIVE } else { 0 }, scale.into(), out);
    let (mut packed, mut rest) = (0u128, size);
    for _ in 0..groups {
        packed = packed >> 16 | u128::from(rest % 10_000) << 112;
        rest /= 10_000;
    }
    // A copy of fixed size is cheaper than one of the right size.
    let end = out.len() + 2 * groups;
    out.extend_from_slice(&packed.to_be_bytes());
    out.truncate(end);
}

#[cold]
fn large_decimal(digits: i128, scale: u8, out: &mut Vec<u8>) {
    let text = if digits == DECIMAL_NAN { "NaN".into() } else { format!("{digits}e-{scale}") };
    numeric(text.as_bytes(), out);
}

fn numeric(text: &[u8], out: &mut Vec<u8>) {
    let Some(Digits { negative, mut digits, exponent }) = str::from_utf8(text).ok().and_then(Digits::parse) else {
        let sign = match text {
            b"Infinity" => 0xd000,
            b"-Infinity" => 0xf000,
            _ => NAN,
        };
        return numeric_head(0, 0, sign, 0, out);
    };
    let scale = -exponent as usize;
    digits.resize(digits.len() + scale.next_multiple_of(4) - scale, b'0');
    let groups = digits.len().div_ceil(4);
    numeric_head(
        groups,
        groups as i64 - 1 - scale.div_ceil(4) as i64,
        if negative { NEGATIVE } else { 0 },
        scale as u16,
        out,
    );
    for group in digits.rchunks(4).rev() {
        out.extend_from_slice(&group.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0')).to_be_bytes());
    }
}

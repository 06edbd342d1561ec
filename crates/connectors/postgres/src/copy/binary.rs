//! Binary `COPY`, which spares the server all parsing.

use karez_core::text::{Digits, MICROS_PER_DAY};
use karez_core::{Batch, Column, DECIMAL_NAN, DataType, INFINITY, NEGATIVE_INFINITY, Values};

pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = b"\xff\xff";

/// PostgreSQL counts from 2000.
pub const EPOCH_DAYS: i64 = 10_957;
pub const NEGATIVE: u16 = 0x4000;
pub const NAN: u16 = 0xc000;
const JSONB_VERSION: u8 = 1;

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

/// Writes into zeroed room that is known to suffice. Whole words are written and then partly stepped over, since a
/// copy of fixed size is much cheaper than one of the right size.
struct Output<'a> {
    room: &'a mut [u8],
    length: usize,
}

const SLACK: usize = 32;

impl Output<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], used: usize) {
        self.room[self.length..][..N].copy_from_slice(&bytes);
        self.length += used;
    }

    #[inline(always)]
    fn field<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put((N as u32).to_be_bytes(), 4);
        self.put(bytes, N);
    }

    /// Copies the first `length` bytes of `data`.
    #[inline(always)]
    fn copy(&mut self, data: &[u8], length: usize) {
        match data.first_chunk::<SLACK>() {
            Some(start) if length <= SLACK => self.put(*start, length),
            _ => {
                self.room[self.length..][..length].copy_from_slice(&data[..length]);
                self.length += length;
            }
        }
    }

    /// A numeric is digits of base 10,000. `weight` is the power of the first; the server drops zeros at either end.
    #[inline(always)]
    fn numeric_head(&mut self, groups: usize, weight: i64, sign: u16, scale: u16) {
        let head = (groups as u64) << 48 | u64::from(weight as u16) << 32 | u64::from(sign) << 16 | u64::from(scale);
        self.put((8 + 2 * groups as u32).to_be_bytes(), 4);
        self.put(head.to_be_bytes(), 8);
    }

    #[inline(always)]
    fn decimal(&mut self, digits: i128, scale: u8) {
        let padding = [1, 1000, 100, 10][usize::from(scale % 4)];
        let small = digits.unsigned_abs() < 10u128.pow(16);
        let size = if small { digits.unsigned_abs() as u64 * padding } else { u64::MAX };
        if size >= 10u64.pow(16) {
            let text = if digits == DECIMAL_NAN { "NaN".into() } else { format!("{digits}e-{scale}") };
            self.length += numeric(text.as_bytes(), &mut self.room[self.length..]);
            return;
        }
        let (high, low) = ((size / 100_000_000) as u32, (size % 100_000_000) as u32);
        let pair = |half: u32| u64::from((half / 10_000) << 16 | (half % 10_000));
        let packed = pair(high) << 32 | pair(low);
        let groups = 4 - (packed | 1).leading_zeros() as usize / 16;
        let weight = groups as i64 - 1 - i64::from(scale.div_ceil(4));
        self.numeric_head(groups, weight, if digits < 0 { NEGATIVE } else { 0 }, scale.into());
        self.put((packed << (64 - 16 * groups)).to_be_bytes(), 2 * groups);
    }
}

/// Returns the bytes written.
fn numeric(text: &[u8], room: &mut [u8]) -> usize {
    let mut out = Output { room, length: 0 };
    let Some(Digits { negative, mut digits, exponent }) = str::from_utf8(text).ok().and_then(Digits::parse) else {
        let sign = match text {
            b"Infinity" => 0xd000,
            b"-Infinity" => 0xf000,
            _ => NAN,
        };
        out.numeric_head(0, 0, sign, 0);
        return out.length;
    };
    let scale = -exponent as usize;
    digits.resize(digits.len() + scale.next_multiple_of(4) - scale, b'0');
    let groups = digits.len().div_ceil(4);
    let weight = groups as i64 - 1 - scale.div_ceil(4) as i64;
    out.numeric_head(groups, weight, if negative { NEGATIVE } else { 0 }, scale as u16);
    for group in digits.rchunks(4).rev() {
        out.put(group.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0')).to_be_bytes(), 2);
    }
    out.length
}

pub fn encode(encoders: &[Encoder], batch: &Batch) -> Vec<u8> {
    let columns: Vec<_> = encoders.iter().copied().zip(batch.views()).collect();
    let most = columns.iter().map(|(encoder, view)| view.all_bytes().len() + batch.len() * encoder.most_bytes());
    let mut bytes = vec![0; most.sum::<usize>() + 2 * batch.len() + SLACK];
    let mut out = Output { room: &mut bytes, length: 0 };
    for row in 0..batch.len() {
        out.put((columns.len() as u16).to_be_bytes(), 2);
        for (encoder, view) in &columns {
            if view.is_null(row) {
                out.put((-1i32).to_be_bytes(), 4);
            } else {
                encoder.write(&view.values, row, &mut out);
            }
        }
    }
    let length = out.length;
    bytes.truncate(length);
    bytes
}

impl Encoder {
    /// Of a field, besides the value's own text.
    fn most_bytes(self) -> usize {
        match self {
            Self::Boolean | Self::Bytes | Self::Jsonb | Self::Uuid => 5,
            Self::Int16 | Self::Int32 | Self::Float32 | Self::Date => 8,
            Self::Int64 | Self::Float64 | Self::Timestamp => 12,
            Self::Numeric => 16,
            Self::Decimal { .. } => 34,
        }
    }

    #[inline(always)]
    fn write(self, values: &Values, row: usize, out: &mut Output) {
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match (self, *values) {
            (Self::Boolean, Values::Boolean(flags)) => out.field([u8::from(flags.value(row))]),
            (Self::Int16, Values::Integer(integers)) => out.field((integers[row] as i16).to_be_bytes()),
            (Self::Int32, Values::Integer(integers)) => out.field((integers[row] as i32).to_be_bytes()),
            (Self::Int64, Values::Integer(integers)) => out.field(integers[row].to_be_bytes()),
            (Self::Float32, Values::Float(floats)) => out.field((floats[row] as f32).to_be_bytes()),
            (Self::Float64, Values::Float(floats)) => out.field(floats[row].to_be_bytes()),
            (Self::Date, Values::Integer(days)) => {
                let days = days[row].saturating_sub(EPOCH_DAYS).clamp(i32::MIN.into(), i32::MAX.into());
                out.field((days as i32).to_be_bytes());
            }
            (Self::Timestamp, Values::Integer(micros)) => match micros[row] {
                endless @ (INFINITY | NEGATIVE_INFINITY) => out.field(endless.to_be_bytes()),
                micros => out.field((micros - EPOCH_DAYS * MICROS_PER_DAY).to_be_bytes()),
            },
            (Self::Decimal { scale }, Values::Decimal(digits)) => out.decimal(digits[row], scale),
            (Self::Bytes, Values::Variable { offsets, data }) => {
                let span = span(offsets);
                out.put((span.len() as u32).to_be_bytes(), 4);
                out.copy(&data[span.start..], span.len());
            }
            (Self::Jsonb, Values::Variable { offsets, data }) => {
                let span = span(offsets);
                out.put((span.len() as u32 + 1).to_be_bytes(), 4);
                out.put([JSONB_VERSION], 1);
                out.copy(&data[span.start..], span.len());
            }
            (Self::Numeric, Values::Variable { offsets, data }) => {
                out.length += numeric(&data[span(offsets)], &mut out.room[out.length..]);
            }
            (Self::Uuid, Values::Variable { offsets, data }) => {
                let digits = data[span(offsets)].iter().filter_map(|&byte| char::from(byte).to_digit(16));
                out.field(digits.fold(0, |sum, digit| sum << 4 | u128::from(digit)).to_be_bytes());
            }
            _ => unreachable!("a batch has its schema's layouts"),
        }
    }
}

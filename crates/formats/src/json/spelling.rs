//! Values that JSON has no form for, as producers spell them, turned into the text that the parser reads.

use std::io::Write;

use base64::Engine;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use karez_core::options::EncodedAs;
use karez_core::text::{Misfit, with_point};
use karez_core::{DataType, names};
use num_bigint::{BigInt, Sign};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MILLIS: i128 = 1_000_000;
pub const MICROS: i128 = 1_000;
pub const NANOS: i128 = 1;
pub const DAYS: i128 = 86_400 * SECONDS;
const SECONDS: i128 = 1_000_000_000;
const MAX_DECIMAL_BYTES: usize = 8192;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Binary {
    #[default]
    Base64,
    Latin1,
    Hex,
}

/// The units are nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spelling {
    Plain,
    Bytes(Binary),
    /// JSON text in a string.
    Embedded,
    /// Since 1970. An instant is written with its offset.
    Epoch {
        unit: i128,
        instant: bool,
    },
    /// Since midnight.
    Clock(i128),
    /// A number would be in some unit that nobody has named.
    UnknownUnit,
    /// Two's complement in base64, with this scale.
    Decimal(i32),
    /// The same in an object, beside its scale.
    ScaledDecimal,
    /// Little-endian, in base64.
    Bits,
}

impl Spelling {
    pub fn declared(data_type: &DataType, encoded_as: Option<EncodedAs>) -> Self {
        let unit = match (encoded_as, data_type) {
            (None, DataType::Bytes) => return Self::Bytes(Binary::Base64),
            (None, _) => return Self::Plain,
            (Some(EncodedAs::Base64Decimal), DataType::Decimal { scale, .. }) => return Self::Decimal((*scale).into()),
            (Some(EncodedAs::Base64Decimal), DataType::Numeric { limit: Some((_, scale)) }) => {
                return Self::Decimal((*scale).into());
            }
            (Some(EncodedAs::Base64Decimal), _) => return Self::ScaledDecimal,
            (Some(EncodedAs::EpochDays), _) => DAYS,
            (Some(EncodedAs::EpochSeconds), _) => SECONDS,
            (Some(EncodedAs::EpochMillis), _) => MILLIS,
            (Some(EncodedAs::EpochMicros), _) => MICROS,
            (Some(EncodedAs::EpochNanos), _) => NANOS,
        };
        match data_type {
            DataType::Time { .. } => Self::Clock(unit),
            _ => Self::Epoch { unit, instant: matches!(data_type, DataType::TimestampTz { .. }) },
        }
    }

    /// `None` where the text is right as it stands. `quoted` text has lost its quotes and escapes.
    pub fn read(self, text: &[u8], quoted: bool) -> Result<Option<Vec<u8>>, Misfit> {
        let count = || str::from_utf8(text).ok()?.parse::<i64>().ok().map(i128::from);
        let unfit = |what: &str| Misfit::new(format!("holds {}, which is not {what}", names::excerpt(text)));
        Ok(Some(match (self, quoted) {
            (Self::Bytes(binary), true) => {
                bytes(binary, text).ok_or_else(|| unfit("bytes as this format spells them"))?
            }
            (Self::Epoch { unit, instant }, _) if let Some(count) = count() => {
                moment(count * unit, unit == DAYS, instant).ok_or_else(|| unfit("a time in that unit"))?
            }
            (Self::Clock(unit), _) if let Some(count) = count() => clock(count * unit),
            (Self::UnknownUnit, false) => {
                return Err(unfit("a time unless its unit is known")
                    .hint("set the column's `encoded_as`, or have the producer send its schema"));
            }
            (Self::Decimal(scale), true) => decimal(text, scale).ok_or_else(|| unfit("a decimal in base64"))?,
            (Self::Decimal(_) | Self::ScaledDecimal, _) if quoted || text.starts_with(b"{") => {
                scaled_decimal(text).ok_or_else(|| unfit("a decimal with its scale"))?
            }
            (Self::Bits, true) => {
                let bits = bytes(Binary::Base64, text).filter(|bits| bits.len() <= MAX_DECIMAL_BYTES);
                BigInt::from_bytes_le(Sign::Plus, &bits.ok_or_else(|| unfit("bits in base64"))?).to_string().into()
            }
            _ => return Ok(None),
        }))
    }
}

fn bytes(binary: Binary, text: &[u8]) -> Option<Vec<u8>> {
    match binary {
        Binary::Base64 => base64::prelude::BASE64_STANDARD.decode(text).ok(),
        Binary::Latin1 => str::from_utf8(text).ok()?.chars().map(|character| u8::try_from(character).ok()).collect(),
        Binary::Hex => hex::decode(text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).unwrap_or(text)).ok(),
    }
}

fn moment(nanos: i128, is_date: bool, instant: bool) -> Option<Vec<u8>> {
    let since = SignedDuration::new((nanos / SECONDS).try_into().ok()?, (nanos % SECONDS) as i32);
    let moment = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since).ok()?;
    let offset = if instant { "+00:00" } else { "" };
    Some(
        if is_date && !instant {
            moment.date().to_string()
        } else {
            format!("{} {}{offset}", moment.date(), moment.time())
        }
        .into(),
    )
}

/// MySQL's TIME may be negative, or longer than a day.
fn clock(nanos: i128) -> Vec<u8> {
    let (seconds, fraction) = (nanos.abs() / SECONDS, nanos.abs() % SECONDS);
    let mut text = Vec::from(if nanos < 0 { "-" } else { "" });
    let fraction = format!(".{fraction:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    write!(text, "{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60).expect("in memory");
    text
}

fn decimal(base64: &[u8], scale: i32) -> Option<Vec<u8>> {
    let digits = bytes(Binary::Base64, base64).filter(|bytes| (1..=MAX_DECIMAL_BYTES).contains(&bytes.len()))?;
    let (number, zeros) = (BigInt::from_signed_bytes_be(&digits), i16::try_from(scale).ok()?.min(0).unsigned_abs());
    let (digits, mut text) = (number.magnitude().to_string() + &"0".repeat(zeros.into()), Vec::new());
    with_point(number.sign() == Sign::Minus, digits.as_bytes(), scale.max(0) as usize, &mut text);
    Some(text)
}

fn scaled_decimal(object: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Scaled {
        scale: i32,
        value: String,
    }
    let Scaled { scale, value } = serde_json::from_slice(object).ok()?;
    decimal(value.as_bytes(), scale)
}

//! Text to values and back. Every path that meets text comes through here, so a value means the same on all of them.

mod column;
mod infer;
mod nested;
mod number;
mod pattern;
mod temporal;
mod write;

use std::borrow::Cow;

pub use infer::TypeGuess;
pub use nested::MAX_JSON_DEPTH;
pub use number::Digits;
pub use pattern::to_strftime;
use serde::{Deserialize, Serialize};
pub use temporal::{DAYS, MICROS_PER_DAY, beyond_range, time_zone};
pub use write::{row, to_string, with_point, write, write_json, write_json_string};

use crate::{DataType, Error, Result, Value, names};

/// How a source spells dates and numbers, where the usual spellings do not do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TextFormat {
    pub date: Option<String>,
    pub time: Option<String>,
    pub datetime: Option<String>,
    pub zone: Option<String>,
    pub decimal_separator: Option<char>,
    pub thousands_separator: Option<char>,
}

/// Whether a value may be rounded to its type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fit {
    /// Never.
    Exact,
    /// Only to a floating-point type: whoever declares one asks for that.
    #[default]
    Declared,
    /// Numbers and times are rounded. Text is still never cut.
    Round,
}

/// Why a value does not fit.
#[derive(Debug, Clone)]
pub struct Misfit {
    pub reason: String,
    pub hint: Option<&'static str>,
}

/// Misfits by row.
pub type Misfits = Vec<(usize, Misfit)>;

type Fitted<T> = Result<T, Misfit>;

impl Misfit {
    #[cold]
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), hint: None }
    }

    #[must_use]
    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Parser {
    fit: Fit,
    date: Option<String>,
    time: Option<String>,
    datetime: Option<String>,
    zone: Option<jiff::tz::TimeZone>,
    decimal_separator: Option<char>,
    thousands_separator: Option<char>,
}

impl Parser {
    pub fn new(format: &TextFormat, fit: Fit) -> Result<Self> {
        let pattern = |option, pattern: &Option<String>| {
            pattern.as_deref().map(to_strftime).transpose().map_err(|reason| Error::option(option, reason))
        };
        if format.thousands_separator == Some(format.decimal_separator.unwrap_or('.')) {
            return Err(Error::option("thousands_separator", "the thousands and decimal separators are the same"));
        }
        Ok(Self {
            fit,
            date: pattern("date_format", &format.date)?,
            time: pattern("time_format", &format.time)?,
            datetime: pattern("datetime_format", &format.datetime)?,
            zone: format.zone.as_deref().map(time_zone).transpose()?,
            decimal_separator: format.decimal_separator.filter(|&separator| separator != '.'),
            thousands_separator: format.thousands_separator,
        })
    }

    /// The same rules for text that [`write`] made.
    pub(crate) fn canonical(&self) -> Self {
        Self { fit: self.fit, zone: self.zone.clone(), ..Self::default() }
    }

    /// Reads one value. Blank text is NULL in every type but strings and bytes.
    pub fn value<'a>(&self, data_type: &DataType, raw: &'a [u8]) -> Fitted<Option<Value<'a>>> {
        if *data_type == DataType::Bytes {
            return Ok(Some(Value::Variable(raw.into())));
        }
        let fitted = str::from_utf8(raw).map_err(|_| invalid_bytes()).and_then(|text| match data_type {
            DataType::String { max_chars, padded } => string(text, *max_chars, *padded).map(Some),
            _ if text.trim().is_empty() => Ok(None),
            _ => self.trimmed(data_type, text.trim()).map(Some),
        });
        fitted.map_err(|misfit| Misfit { reason: format!("{} {}", names::excerpt(raw), misfit.reason), ..misfit })
    }

    fn trimmed<'a>(&self, data_type: &DataType, text: &'a str) -> Fitted<Value<'a>> {
        use DataType as T;
        let owned = |text: String| Value::Variable(Cow::Owned(text.into_bytes()));
        Ok(match data_type {
            T::Boolean => Value::Boolean(boolean(text)?),
            T::Int8 | T::Int16 | T::Int32 | T::Int64 => Value::Integer(self.integer(text, data_type)?),
            T::Float32 | T::Float64 => Value::Float(self.float(text, data_type)?),
            T::Decimal { precision, scale } => Value::Decimal(self.decimal(text, *precision, *scale)?),
            T::Numeric { limit } => owned(self.numeric(text, *limit)?),
            T::Date => Value::Integer(self.date(text)?),
            T::Time { digits } => Value::Integer(self.time(text, *digits)?),
            T::Timestamp { digits } => Value::Integer(self.timestamp(text, *digits)?),
            T::TimestampTz { digits } => Value::Integer(self.instant(text, *digits)?),
            T::Uuid => owned(uuid(text)?),
            T::Json => {
                nested::check_json(text)?;
                Value::Variable(text.as_bytes().into())
            }
            T::Array(_) | T::Map(..) | T::Row(_) => Value::Variable(self.nested(text, data_type)?.into()),
            T::String { .. } | T::Bytes | T::Other(_) => Value::Variable(text.as_bytes().into()),
        })
    }
}

fn invalid_bytes() -> Misfit {
    Misfit::new("has a byte that is invalid in the source's encoding")
        .hint("set `encoding` to the one that the file was saved in, such as \"GBK\" or \"UTF-8\"")
}

fn string(text: &str, max_chars: Option<u32>, padded: bool) -> Fitted<Value<'_>> {
    let text = if padded { text.trim_end_matches(' ') } else { text };
    match max_chars.map(|max| (max as usize, text.chars().count())) {
        Some((max, length)) if length > max => {
            Err(Misfit::new(format!("is too long: {length} characters, where the column holds {max}"))
                .hint("widen the column, or shorten the value"))
        }
        _ => Ok(Value::Variable(text.as_bytes().into())),
    }
}

fn boolean(text: &str) -> Fitted<bool> {
    let among = |words: [&str; 7]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["true", "t", "1", "yes", "y", "on", "是"]) {
        Ok(true)
    } else if among(["false", "f", "0", "no", "n", "off", "否"]) {
        Ok(false)
    } else {
        Err(Misfit::new("is not a boolean").hint("write true or false, 1 or 0, yes or no"))
    }
}

fn uuid(text: &str) -> Fitted<String> {
    let hex = text.trim_start_matches('{').trim_end_matches('}').replace('-', "").to_ascii_lowercase();
    if hex.len() != 32 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Misfit::new("is not a UUID"));
    }
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

#[cfg(test)]
mod tests;

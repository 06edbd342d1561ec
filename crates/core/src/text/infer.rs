use super::number::{self, Digits};
use super::{Parser, temporal};
use crate::DataType;

/// The narrowest type that keeps all the values seen so far as they were meant. In doubt it is text.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum TypeGuess {
    #[default]
    Nothing,
    Boolean,
    Integer,
    Decimal {
        whole: i64,
        scale: i64,
    },
    Date,
    Timestamp,
    Instant,
    /// Text that would be dates, were the order of day and month known.
    AmbiguousDate,
    Json,
    Text,
}

impl TypeGuess {
    #[inline]
    pub fn see(&mut self, cell: &[u8], parser: &Parser) {
        let settled = match *self {
            Self::Text => true,
            Self::Integer => number::is_canonical(cell) && number::plain_integer(cell).is_some(),
            Self::Decimal { whole, scale } => {
                let point = cell.iter().position(|&byte| byte == b'.').unwrap_or(cell.len());
                let fits = point as i64 <= whole && (cell.len() - point) as i64 <= scale + 1;
                fits && parser.decimal_separator.is_none() && number::is_canonical(cell)
            }
            Self::Date => temporal::plain_date(cell).is_some(),
            Self::Timestamp => temporal::plain_timestamp(cell, 6).is_some(),
            Self::Nothing | Self::Boolean | Self::Instant | Self::AmbiguousDate | Self::Json => false,
        };
        if !settled {
            // A cell with an invalid byte will be a bad row, so it has no say.
            *self = self.and(str::from_utf8(cell).map_or(Self::Nothing, |text| Self::of(text.trim(), parser)));
        }
    }

    fn of(text: &str, parser: &Parser) -> Self {
        if text.is_empty() {
            Self::Nothing
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            Self::Boolean
        } else if let Some(number) = parser.without_separators(text).and_then(|plain| Self::number(&plain)) {
            number
        } else {
            match parser.moment(text).map(|moment| (moment.nanos, moment.offset_seconds)) {
                Some((None, _)) => Self::Date,
                Some((Some(nanos), None)) if nanos % 1000 == 0 => Self::Timestamp,
                Some((Some(nanos), Some(_))) if nanos % 1000 == 0 => Self::Instant,
                None if temporal::is_ambiguous_date(text) => Self::AmbiguousDate,
                _ => Self::Text,
            }
        }
    }

    fn number(text: &str) -> Option<Self> {
        let number = Digits::parse(text)?;
        // `007`, `+8613800000000` and `12E4` are codes.
        let padded = matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..]);
        let lettered = text.contains(['e', 'E']) && !text.contains(['.', '+', '-']);
        Some(if padded || lettered {
            Self::Text
        } else if text.parse::<i64>().is_ok() {
            Self::Integer
        } else {
            Self::Decimal { whole: number.magnitude().max(1), scale: (-number.exponent).max(0) }
        })
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, guess) | (guess, Self::Nothing) => guess,
            (Self::Decimal { whole, scale }, Self::Decimal { whole: other_whole, scale: other_scale }) => {
                Self::Decimal { whole: whole.max(other_whole), scale: scale.max(other_scale) }
            }
            (Self::Integer, Self::Decimal { whole, scale }) | (Self::Decimal { whole, scale }, Self::Integer) => {
                Self::Decimal { whole: whole.max(19), scale }
            }
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date) => Self::Timestamp,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub fn data_type(self) -> DataType {
        const ROOM: u8 = DataType::MAX_DECIMAL_DIGITS;
        match self {
            Self::Nothing | Self::AmbiguousDate | Self::Text => DataType::TEXT,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Decimal { whole, scale } if whole + scale <= ROOM.into() => {
                DataType::Decimal { precision: ROOM, scale: scale as u8 }
            }
            Self::Decimal { .. } => DataType::NUMERIC,
            Self::Date => DataType::Date,
            Self::Timestamp => DataType::TIMESTAMP,
            Self::Instant => DataType::TIMESTAMP_TZ,
            Self::Json => DataType::Json,
        }
    }
}

//! Numbers. Exact types never pass through a float.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Fit, Fitted, Misfit, Parser};
use crate::{DECIMAL_NAN, DataType};

/// Keeps `1e999999999` from becoming a gigabyte of zeros. It bounds the digits on each side of the point.
const MAX_EXPONENT: i64 = 16_383;
const ROUNDING_HINT: &str = "give the column a type that holds the value, or ask for rounding by naming the type in the sink's `columns` mapping";

/// A number taken apart: `digits` times ten to the power of `exponent`.
#[derive(Debug, Clone)]
pub struct Digits {
    pub negative: bool,
    /// ASCII, with no leading zero. Empty for zero.
    pub digits: Vec<u8>,
    pub exponent: i64,
}

impl Digits {
    /// Reads `-12.50`, `+.5`, `1e-3` and the like.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?.into()),
            None => (unsigned, 0i64),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = whole.bytes().chain(fraction.bytes());
        if whole.len() + fraction.len() == 0 || !all.clone().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits: Vec<u8> = all.skip_while(|&digit| digit == b'0').collect();
        let exponent = exponent - fraction.len() as i64;
        let negative = text.starts_with('-') && !digits.is_empty();
        (-exponent).max(exponent + digits.len() as i64).le(&MAX_EXPONENT).then_some(Self { negative, digits, exponent })
    }

    /// The digits without trailing zeros.
    pub fn significant(&self) -> &[u8] {
        &self.digits[..self.digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
    }

    /// How many digits stand before the point.
    pub fn magnitude(&self) -> i64 {
        if self.digits.is_empty() { 0 } else { self.digits.len() as i64 + self.exponent }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| if number.negative { -1 } else { i8::from(!number.digits.is_empty()) };
        let size = (self.magnitude(), self.significant()).cmp(&(other.magnitude(), other.significant()));
        sign(self).cmp(&sign(other)).then(if self.negative { size.reverse() } else { size })
    }

    /// Moves to `scale` digits after the point, rounding half away from zero. Returns whether the value is the same.
    fn rescale(&mut self, scale: i64) -> bool {
        let length = self.digits.len() as i64 + self.exponent + scale;
        self.exponent = -scale;
        if self.digits.is_empty() {
            return true;
        }
        let kept = length.max(0) as usize;
        let exact = self.significant().len() <= kept;
        let carry = length >= 0 && self.digits.get(kept).is_some_and(|&digit| digit >= b'5');
        self.digits.resize(kept, b'0');
        if carry {
            let nines = self.digits.iter().rev().take_while(|&&digit| digit == b'9').count();
            self.digits[kept - nines..].fill(b'0');
            match (kept - nines).checked_sub(1) {
                Some(last) => self.digits[last] += 1,
                None => self.digits.insert(0, b'1'),
            }
        }
        self.negative &= !self.digits.is_empty();
        exact
    }

    /// The digits as an integer. There must be at most 38.
    fn unscaled(&self) -> i128 {
        let size = self.digits.iter().fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
        if self.negative { -size } else { size }
    }

    fn into_plain_text(mut self) -> String {
        let scale = (-self.exponent).max(0);
        self.rescale(scale);
        let mut text = Vec::new();
        super::write::with_point(self.negative, &self.digits, scale as usize, &mut text);
        String::from_utf8(text).expect("ASCII digits")
    }
}

fn non_finite(text: &str) -> Option<&'static str> {
    let is = |word: &str| text.strip_prefix(['-', '+']).unwrap_or(text).eq_ignore_ascii_case(word);
    match (is("nan"), is("inf") || is("infinity"), text.starts_with('-')) {
        (true, ..) => Some("NaN"),
        (_, true, false) => Some("Infinity"),
        (_, true, true) => Some("-Infinity"),
        _ => None,
    }
}

/// Chinese input methods type full-width digits, and typeset text has its own minus sign.
fn ascii_form(character: char) -> char {
    match character {
        '０'..='９' | '．' | '＋' | '－' => char::from((character as u32 - 0xfee0) as u8),
        '−' => '-',
        other => other,
    }
}

fn out_of_range(data_type: &DataType) -> Misfit {
    Misfit::new(format!("is out of range for {data_type}")).hint("give the column a wider type")
}

fn would_round(data_type: &DataType) -> Misfit {
    Misfit::new(format!("would be rounded in {data_type}")).hint(ROUNDING_HINT)
}

impl Parser {
    /// Rewrites a number without the source's separators. `None` where they are not where they belong.
    pub(super) fn without_separators<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        let text = if text.is_ascii() { text.into() } else { Cow::Owned(text.chars().map(ascii_form).collect()) };
        if self.decimal_separator.is_none() && self.thousands_separator.is_none() {
            return Some(text);
        }
        let (whole, fraction) = match text.split_once(self.decimal_separator.unwrap_or('.')) {
            Some((whole, fraction)) => (whole, format!(".{fraction}")),
            None => (&*text, String::new()),
        };
        let groups: Vec<&str> = whole.split(|c| Some(c) == self.thousands_separator).collect();
        let leading = groups[0].trim_start_matches(['-', '+']).len();
        let grouped = groups.len() == 1 || ((1..=3).contains(&leading) && groups[1..].iter().all(|g| g.len() == 3));
        let whole = groups.concat();
        (grouped && !whole.contains('.')).then(|| (whole + &fraction).into())
    }

    fn digits(&self, text: &str, data_type: &DataType) -> Fitted<Digits> {
        self.without_separators(text).and_then(|plain| Digits::parse(&plain)).ok_or_else(|| {
            let misfit = Misfit::new(format!("is not a number, which {data_type} needs"));
            if text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic) {
                misfit.hint("write digits with at most a leading sign and a point; if the source groups digits or has a decimal comma, set `thousands_separator` or `decimal_separator`")
            } else {
                misfit.hint("mend the value or make the column a string; if this text stands for NULL, set `null_format`")
            }
        })
    }

    fn scaled(&self, text: &str, data_type: &DataType, precision: usize, scale: i64) -> Fitted<Digits> {
        let mut number = self.digits(text, data_type)?;
        if !number.rescale(scale) && self.fit != Fit::Round {
            return Err(would_round(data_type));
        }
        if number.digits.len() > precision { Err(out_of_range(data_type)) } else { Ok(number) }
    }

    pub(super) fn integer(&self, text: &str, data_type: &DataType) -> Fitted<i64> {
        let value = i64::try_from(self.scaled(text, data_type, 19, 0)?.unscaled()).ok();
        value
            .filter(|n| data_type.integer_range().is_some_and(|r| r.contains(n)))
            .ok_or_else(|| out_of_range(data_type))
    }

    pub(super) fn decimal(&self, text: &str, precision: u8, scale: u8) -> Fitted<i128> {
        let data_type = DataType::Decimal { precision, scale };
        match non_finite(text) {
            Some("NaN") => Ok(DECIMAL_NAN),
            Some(_) => Err(out_of_range(&data_type)),
            None => Ok(self.scaled(text, &data_type, precision.into(), scale.into())?.unscaled()),
        }
    }

    pub(super) fn numeric(&self, text: &str, limit: Option<(u16, i16)>) -> Fitted<String> {
        let data_type = DataType::Numeric { limit };
        match (non_finite(text), limit) {
            (Some(word @ "NaN"), _) | (Some(word), None) => Ok(word.into()),
            (Some(_), Some(_)) => Err(out_of_range(&data_type)),
            (None, None) => Ok(self.digits(text, &data_type)?.into_plain_text()),
            (None, Some((precision, scale))) => {
                Ok(self.scaled(text, &data_type, precision.into(), scale.into())?.into_plain_text())
            }
        }
    }

    pub(super) fn float(&self, text: &str, data_type: &DataType) -> Fitted<f64> {
        let single = *data_type == DataType::Float32;
        if let Some(word) = non_finite(text) {
            return Ok(word.parse().expect("Rust's own spelling"));
        }
        let number = self.digits(text, data_type)?;
        let parsed = self.without_separators(text).and_then(|plain| parse_float(&plain, single));
        let value = parsed.filter(|value| value.is_finite() && (*value != 0.0 || number.digits.is_empty()));
        let value = value.ok_or_else(|| out_of_range(data_type))?;
        if self.fit == Fit::Exact && !prints_as(value, single, &number) {
            return Err(would_round(data_type));
        }
        Ok(value)
    }
}

fn parse_float(text: &str, single: bool) -> Option<f64> {
    if single { text.parse::<f32>().ok().map(f64::from) } else { text.parse().ok() }
}

/// Whether the float gives `number` back, in its shortest form or when printed to as many digits.
fn prints_as(value: f64, single: bool, number: &Digits) -> bool {
    let same = |text: String| Digits::parse(&text).is_some_and(|printed| printed.compare(number).is_eq());
    let places = number.significant().len().clamp(1, 800) - 1;
    same(if single { format!("{:e}", value as f32) } else { format!("{value:e}") })
        || same(format!("{value:.places$e}"))
}

#[inline]
fn split_sign(cell: &[u8]) -> (bool, &[u8]) {
    match cell {
        [b'-', rest @ ..] => (true, rest),
        _ => (false, cell),
    }
}

/// At most 18 digits and nothing else.
#[inline]
pub(super) fn plain_digits(digits: &[u8]) -> Option<i64> {
    if digits.is_empty() || digits.len() > 18 {
        return None;
    }
    digits.iter().try_fold(0, |sum, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| sum * 10 + i64::from(digit))
    })
}

#[inline]
pub(super) fn plain_integer(cell: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(cell);
    plain_digits(digits).map(|size| if negative { -size } else { size })
}

const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

#[inline]
pub(super) fn plain_decimal(cell: &[u8], scale: u8) -> Option<i128> {
    let (negative, text) = split_sign(cell);
    if text.len() > 18 || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut size, mut places) = (0i64, None);
    for (index, &byte) in text.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ ..10 => size = size * 10 + i64::from(digit),
            _ if byte == b'.' && places.is_none() => places = Some(text.len() - index - 1),
            _ => return None,
        }
    }
    let factor = POWERS_OF_TEN.get(usize::from(scale).checked_sub(places.unwrap_or(0))?)?;
    Some(i128::from(if negative { -size } else { size }) * i128::from(*factor))
}

#[inline]
pub(super) fn plain_float(cell: &[u8], single: bool, exact: bool) -> Option<f64> {
    // This many characters always survive the type.
    let safe_length = if single { 6 } else { 15 };
    if exact && cell.len() > safe_length {
        return None;
    }
    let normal = |value: &f64| if single { (*value as f32).is_normal() } else { value.is_normal() };
    parse_float(str::from_utf8(cell).ok()?, single).filter(|value| normal(value) || matches!(cell, b"0" | b"0.0"))
}

/// Whether the text is already spelt as an unbounded numeric is held.
#[inline]
pub(super) fn is_canonical(cell: &[u8]) -> bool {
    let (negative, text) = split_sign(cell);
    let whole = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let fraction = match &text[whole..] {
        [] => true,
        [b'.', fraction @ ..] => !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit),
        _ => false,
    };
    fraction && whole > 0 && text.len() < 1000 && (text[0] != b'0' || (whole == 1 && !negative))
}

//! Random values, made as text and read by the same parsers as any other.

use base64::Engine;
use fastrand::Rng;
use karez_core::{DataType, Error, Result};
use serde_json::Value;

use super::options::{FakeMode, FakeOptions, ValueRule};

pub type Generator = Box<dyn Fn(&mut Rng) -> Value + Send + Sync>;

/// Bytes of one made-up value.
const MAX_SIZE: u64 = 16 << 20;

fn text(make: impl Fn(&mut Rng) -> String + Send + Sync + 'static) -> Generator {
    Box::new(move |random| Value::String(make(random)))
}

fn bounds<T: std::str::FromStr + PartialOrd>(
    rule: &ValueRule,
    data_type: &DataType,
    default: [T; 2],
) -> Result<[T; 2]> {
    let read = |given: &Option<String>, default| given.as_ref().map_or(Some(default), |text| text.parse().ok());
    let [min, max] = default;
    match (read(&rule.min, min), read(&rule.max, max)) {
        (Some(min), Some(max)) if min <= max => Ok([min, max]),
        _ => Err(Error::job(format!("`{data_type}.min` and `{data_type}.max` must be values of that type, in order"))),
    }
}

fn picker(choices: &[u16], range: std::ops::RangeInclusive<u16>) -> impl Fn(&mut Rng) -> u16 + use<> {
    let choices = choices.to_vec();
    move |random| random.choice(&choices).copied().unwrap_or_else(|| random.u16(range.clone()))
}

impl FakeOptions {
    fn rule(&self, data_type: &DataType) -> Option<&ValueRule> {
        Some(match data_type {
            DataType::String { .. } => &self.string,
            DataType::Int8 => &self.tinyint,
            DataType::Int16 => &self.smallint,
            DataType::Int32 => &self.int,
            DataType::Int64 => &self.bigint,
            DataType::Float32 => &self.float,
            DataType::Float64 => &self.double,
            _ => return None,
        })
    }

    /// About how many bytes a value takes.
    pub(super) fn size(&self, data_type: &DataType) -> u64 {
        let count = |option: Option<u32>| u64::from(option.unwrap_or(5));
        match data_type {
            DataType::String { .. } => count(self.string_length) + 4,
            DataType::Bytes => count(self.bytes_length) + 4,
            DataType::Array(element) => count(self.array_size).saturating_mul(self.size(element)),
            DataType::Map(key, value) => {
                count(self.map_size).saturating_mul(self.size(key).saturating_add(self.size(value)))
            }
            DataType::Row(fields) => fields.iter().map(|(_, field)| self.size(field)).fold(0, u64::saturating_add),
            _ => 8,
        }
    }

    pub(super) fn generator(&self, data_type: &DataType) -> Result<Generator> {
        use DataType as T;
        if self.size(data_type) > MAX_SIZE {
            return Err(
                Error::job("a made-up value would be past the limit of 16 MiB").hint("lower the lengths and sizes")
            );
        }
        let rule = self.rule(data_type).cloned().unwrap_or_default();
        if rule.mode.map_or(!rule.template.is_empty(), |mode| mode == FakeMode::Template) {
            if rule.template.is_empty() {
                return Err(Error::job(format!(
                    "`{data_type}.fake.mode` is template, but there is no `{data_type}.template`"
                )));
            }
            return Ok(text(move |random| rule.template[random.usize(..rule.template.len())].clone()));
        }
        let count = |option: Option<u32>| option.unwrap_or(5);
        Ok(match data_type.clone() {
            T::Boolean => text(|random| random.bool().to_string()),
            T::Int8 | T::Int16 | T::Int32 | T::Int64 => {
                let [min, max] = bounds(&rule, data_type, [0, *data_type.integer_range().expect("an integer").end()])?;
                text(move |random| random.i64(min..=max).to_string())
            }
            T::Float32 | T::Float64 => {
                let [min, max] =
                    bounds(&rule, data_type, [0.0, if *data_type == T::Float32 { f32::MAX.into() } else { f64::MAX }])?;
                text(move |random| {
                    let share = random.f64();
                    format!("{:e}", (min * (1.0 - share) + max * share).clamp(min, max))
                })
            }
            T::Decimal { precision, scale } => decimal(precision.into(), scale.into()),
            T::Numeric { limit } => {
                limit.map_or_else(|| decimal(20, 4), |(precision, scale)| decimal(precision, scale.max(0) as u16))
            }
            T::String { max_chars, .. } => {
                let length = count(self.string_length).min(max_chars.unwrap_or(u32::MAX));
                text(move |random| (0..length).map(|_| random.alphabetic()).collect())
            }
            T::Bytes => {
                let length = count(self.bytes_length);
                text(move |random| {
                    base64::prelude::BASE64_STANDARD.encode((0..length).map(|_| random.u8(..)).collect::<Vec<_>>())
                })
            }
            T::Date => text(self.date()),
            T::Time { .. } => text(self.time()),
            T::Timestamp { .. } | T::TimestampTz { .. } => {
                let (date, time, zone) =
                    (self.date(), self.time(), if matches!(data_type, T::Timestamp { .. }) { "" } else { "Z" });
                text(move |random| format!("{} {}{zone}", date(random), time(random)))
            }
            T::Uuid => text(|random| format!("{:032x}", random.u128(..))),
            T::Json | T::Other(_) => Box::new(|random| serde_json::json!({ "n": random.u16(..) })),
            T::Array(element) => {
                let (element, size) = (self.generator(&element)?, count(self.array_size));
                Box::new(move |random| (0..size).map(|_| element(random)).collect())
            }
            T::Map(key, value) => {
                let (key, value, size) = (self.generator(&key)?, self.generator(&value)?, count(self.map_size));
                Box::new(move |random| {
                    (0..size).map(|_| (crate::text_of(&key(random)).unwrap_or_default(), value(random))).collect()
                })
            }
            T::Row(fields) => {
                let fields = fields.into_iter().map(|(name, field)| Ok((name, self.generator(&field)?)));
                let fields: Vec<(String, Generator)> = fields.collect::<Result<_>>()?;
                Box::new(move |random| fields.iter().map(|(name, field)| (name.clone(), field(random))).collect())
            }
        })
    }

    fn date(&self) -> impl Fn(&mut Rng) -> String + use<> {
        let (year, month, day) =
            (picker(&self.years, 2020..=2029), picker(&self.months, 1..=12), picker(&self.days, 1..=28));
        move |random| format!("{:04}-{:02}-{:02}", year(random), month(random), day(random))
    }

    fn time(&self) -> impl Fn(&mut Rng) -> String + use<> {
        let (hour, minute, second) =
            (picker(&self.hours, 0..=23), picker(&self.minutes, 0..=59), picker(&self.seconds, 0..=59));
        move |random| format!("{:02}:{:02}:{:02}", hour(random), minute(random), second(random))
    }
}

fn decimal(precision: u16, scale: u16) -> Generator {
    text(move |random| format!("{}e-{scale}", (0..precision).map(|_| random.digit(10)).collect::<String>()))
}

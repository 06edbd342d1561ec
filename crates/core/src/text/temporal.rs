//! Dates and times. The host's time zone plays no part.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::number::plain_digits;
use super::{Fit, Fitted, Misfit, Parser};
use crate::{Error, INFINITY, NEGATIVE_INFINITY, Result};

pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const MICROS_PER_SECOND: i64 = 1_000_000;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// 0001-01-01.
const FIRST_DAY: i64 = -719_162;
/// The years 1 to 9999, in days since 1970.
pub const DAYS: std::ops::Range<i64> = FIRST_DAY..2_932_897;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Spellings with the month's name, which no order of day and month can make ambiguous.
const NAMED_MONTHS: [&str; 8] =
    ["%d-%b-%Y", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y", "%d/%b/%Y"];

/// Reads `Asia/Shanghai`, `UTC` or `+08:00`.
pub fn time_zone(name: &str) -> Result<TimeZone> {
    let offset = Scanner(name).offset().and_then(|seconds| Offset::from_seconds(seconds).ok());
    offset.map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok()).ok_or_else(|| {
        Error::option("time_zone", format!("unknown time zone \"{name}\""))
            .hint("write a name like Asia/Shanghai, or +08:00")
    })
}

/// The wall-clock time that lies `micros` after 1970 began.
pub(super) fn civil(micros: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok()
}

/// A date with whatever followed it.
pub(super) struct Moment {
    days: i64,
    pub nanos: Option<i64>,
    pub offset_seconds: Option<i32>,
}

fn days_of(date: Date) -> i64 {
    date.duration_since(EPOCH.date()).as_secs() / 86_400
}

/// Days since 1970, for a year of at most four digits. This is plain arithmetic because every date cell comes here.
#[inline]
fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    const BEFORE_MONTH: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let (past_years, month, day) = ((year as u32).checked_sub(1)?, month as usize, day as u32);
    let leap_days = |years: u32| years / 4 - years / 100 + years / 400;
    let leap = leap_days(past_years + 1) - leap_days(past_years);
    let before = |month: usize| Some(BEFORE_MONTH.get(month.checked_sub(1)?)? + if month > 2 { leap } else { 0 });
    let ordinal = before(month)? + day;
    (day > 0 && ordinal <= before(month + 1)?)
        .then(|| i64::from(past_years * 365 + leap_days(past_years) + ordinal) - 1 + FIRST_DAY)
}

#[inline]
fn clock(hour: i64, minute: i64, second: i64) -> Option<i64> {
    (hour < 24 && minute < 60 && second < 60).then_some(hour * 3600 + minute * 60 + second)
}

fn nanos_of(time: Time) -> i64 {
    time.duration_since(Time::midnight()).as_nanos() as i64
}

#[inline]
pub(super) fn plain_date(cell: &[u8]) -> Option<i64> {
    let cell: &[u8; 10] = cell.try_into().ok()?;
    if cell[4] != b'-' || cell[7] != b'-' {
        return None;
    }
    days(plain_digits(&cell[..4])?, plain_digits(&cell[5..7])?, plain_digits(&cell[8..])?)
}

#[inline]
pub(super) fn plain_timestamp(cell: &[u8], digits: u8) -> Option<i64> {
    let (date, [b' ' | b'T', h0, h1, b':', m0, m1, b':', s0, s1, rest @ ..]) = cell.split_at_checked(10)? else {
        return None;
    };
    let seconds = clock(plain_digits(&[*h0, *h1])?, plain_digits(&[*m0, *m1])?, plain_digits(&[*s0, *s1])?)?;
    let micros = match rest {
        [] => 0,
        [b'.', fraction @ ..] if fraction.len() <= digits.into() => {
            plain_digits(fraction)? * 10i64.pow(6 - fraction.len() as u32)
        }
        _ => return None,
    };
    Some(plain_date(date)? * MICROS_PER_DAY + seconds * MICROS_PER_SECOND + micros)
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn eat(&mut self, marks: &[char]) -> bool {
        self.0.strip_prefix(marks).map(|rest| self.0 = rest).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn skip_spaces(&mut self) {
        self.0 = self.0.trim_start();
    }

    fn digit_run(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<i64> {
        let (digits, rest) = self.0.split_at(self.digit_run().min(most));
        self.0 = rest;
        plain_digits(digits.as_bytes()).filter(|_| digits.len() >= fewest)
    }

    /// Year first: `2024-01-02`, `2024/1/2`, `2024.1.2`, `2024年1月2日`, `20240102`.
    fn date(&mut self) -> Option<i64> {
        let year = self.number(4, 4)?;
        if matches!(self.digit_run(), 4 | 10) {
            return days(year, self.number(2, 2)?, self.number(2, 2)?);
        }
        let mut part = |marks: &[char]| {
            self.eat(marks).then_some(())?;
            self.number(1, 2)
        };
        let date = days(year, part(&['-', '/', '.', '年'])?, part(&['-', '/', '.', '月'])?);
        let closed = self.eat(&['日', '号']);
        date.filter(|_| closed || self.digit_run() == 0)
    }

    fn date_with_named_month(&mut self) -> Option<i64> {
        NAMED_MONTHS.iter().find_map(|pattern| {
            let (parsed, length) = strtime::BrokenDownTime::parse_prefix(pattern, self.0).ok()?;
            let date = parsed.to_date().ok().filter(|date| date.year() >= 1000)?;
            self.0 = &self.0[length..];
            Some(days_of(date))
        })
    }

    /// Nanoseconds since midnight: `3:04`, `03:04:05.678`, `3:04 PM`, `下午3时4分5秒`, `030405`.
    fn time(&mut self) -> Option<i64> {
        let mut afternoon = [("上午", false), ("下午", true)].into_iter().find(|(word, _)| self.eat_word(word));
        self.skip_spaces();
        let (hour, minute, second) = if self.digit_run() == 6 {
            (self.number(2, 2)?, self.number(2, 2)?, self.number(2, 2))
        } else {
            let hour = self.number(1, 2)?;
            self.eat(&[':', '时', '点']).then_some(())?;
            let minute = self.number(1, 2)?;
            let has_seconds = self.eat(&[':']) || (self.eat(&['分']) && self.digit_run() > 0);
            (hour, minute, if has_seconds { Some(self.number(1, 2)?) } else { None })
        };
        let mut nanos = 0;
        if second.is_some() && self.eat(&['.', ',']) {
            let places = self.digit_run().min(9);
            nanos = self.number(1, 9)? * 10i64.pow(9 - places as u32);
        }
        self.eat(&['秒']);
        self.skip_spaces();
        afternoon =
            afternoon.or_else(|| [("am", false), ("pm", true)].into_iter().find(|(word, _)| self.eat_word(word)));
        let hour = match afternoon {
            Some((_, afternoon)) => (hour <= 12).then_some(hour % 12 + 12 * i64::from(afternoon))?,
            None => hour,
        };
        Some(clock(hour, minute, second.unwrap_or(0))? * NANOS_PER_SECOND + nanos)
    }

    /// The rest of the text as an offset: `Z`, `UTC`, `+08`, `+0800`, `GMT+08:00`.
    fn offset(&mut self) -> Option<i32> {
        if (self.eat_word("z") || self.eat_word("utc") || self.eat_word("gmt")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat(&['-']) { -1 } else { self.eat(&['+']).then_some(1)? };
        let mut parts = [self.number(1, 2)?, 0, 0];
        for part in &mut parts[1..] {
            if self.eat(&[':']) || self.digit_run() > 0 {
                *part = self.number(2, 2)?;
            }
        }
        clock(parts[0], parts[1], parts[2]).filter(|_| self.0.is_empty()).map(|seconds| sign * seconds as i32)
    }

    fn moment(mut self) -> Option<Moment> {
        let whole = self.0;
        let days = self.date().or_else(|| {
            self.0 = whole;
            self.date_with_named_month()
        })?;
        let mut moment = Moment { days, nanos: None, offset_seconds: None };
        if !self.0.is_empty() {
            self.eat(&['T', 't']);
            self.skip_spaces();
            moment.nanos = Some(self.time()?);
            self.skip_spaces();
        }
        if !self.0.is_empty() {
            moment.offset_seconds = Some(self.offset()?);
        }
        Some(moment)
    }
}

fn infinity(text: &str) -> Option<i64> {
    [("infinity", INFINITY), ("+infinity", INFINITY), ("-infinity", NEGATIVE_INFINITY)]
        .into_iter()
        .find_map(|(word, value)| word.eq_ignore_ascii_case(text).then_some(value))
}

fn by_pattern(pattern: &str, text: &str) -> Option<Moment> {
    let parsed = strtime::parse(pattern, text).ok()?;
    let nanos = if parsed.hour().is_some() { Some(nanos_of(parsed.to_time().ok()?)) } else { None };
    let date = parsed.to_date().ok().filter(|date| date.year() > 0)?;
    Some(Moment { days: days_of(date), nanos, offset_seconds: parsed.offset().map(|offset| offset.seconds()) })
}

/// Like `01/02/2024`.
pub(super) fn is_ambiguous_date(text: &str) -> bool {
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let is_day = |number: &str| number.parse::<u8>().is_ok_and(|number| (1..=31).contains(&number));
    matches!(date.split(['/', '-', '.']).collect::<Vec<_>>()[..], [first, second, year]
        if is_day(first) && is_day(second) && matches!(year.len(), 2 | 4) && year.parse::<u16>().is_ok())
}

fn not_a_date(text: &str) -> Misfit {
    if is_ambiguous_date(text) {
        Misfit::new("is ambiguous: the order of day, month and year is not known").hint(
            "set `date_format`, such as \"dd/MM/yyyy\" or \"MM/dd/yyyy\", and for values with a time `datetime_format`",
        )
    } else {
        Misfit::new("is not a valid date or time")
            .hint("mend the value, or describe the spelling in `date_format` or `datetime_format`")
    }
}

impl Parser {
    /// The user's patterns are tried first; the unambiguous spellings always work.
    pub(super) fn moment(&self, text: &str) -> Option<Moment> {
        let patterns = [&self.datetime, &self.date];
        patterns.into_iter().flatten().find_map(|pattern| by_pattern(pattern, text)).or_else(|| Scanner(text).moment())
    }

    fn micros(&self, nanos: i64, digits: u8) -> Fitted<i64> {
        let step = 10i64.pow(9 - u32::from(digits));
        if nanos % step != 0 && self.fit != Fit::Round {
            return Err(Misfit::new(format!("would be rounded to {digits} digits of a second"))
                .hint("keep it as a string, or ask for rounding: read it as a string and name the type in the sink's `columns` mapping"));
        }
        Ok((nanos + step / 2) / step * step / 1000)
    }

    /// The wall-clock time as written, and the offset if one was.
    fn written(&self, text: &str, digits: u8) -> Fitted<(i64, Option<i32>)> {
        let moment = self.moment(text).ok_or_else(|| not_a_date(text))?;
        let micros = moment.days * MICROS_PER_DAY + self.micros(moment.nanos.unwrap_or(0), digits)?;
        Ok((in_range(micros)?, moment.offset_seconds))
    }

    pub(super) fn timestamp(&self, text: &str, digits: u8) -> Fitted<i64> {
        if let Some(infinity) = infinity(text) {
            return Ok(infinity);
        }
        match (self.written(text, digits)?, &self.zone) {
            ((wall, None), _) | ((wall, Some(0)), None) => Ok(wall),
            ((wall, Some(offset)), Some(zone)) => {
                let instant = wall - i64::from(offset) * MICROS_PER_SECOND;
                let there = zone.to_offset(Timestamp::from_microsecond(instant).map_err(|_| beyond_range())?);
                in_range(instant + i64::from(there.seconds()) * MICROS_PER_SECOND)
            }
            ((_, Some(_)), None) => Err(Misfit::new("has a UTC offset, which the column would lose")
                .hint("make the column timestamp_tz, or set the source's `time_zone` to the zone whose wall-clock time it should hold")),
        }
    }

    pub(super) fn instant(&self, text: &str, digits: u8) -> Fitted<i64> {
        const HINT: &str = "write the UTC offset after the time, or set the source's `time_zone`";
        if let Some(infinity) = infinity(text) {
            return Ok(infinity);
        }
        match (self.written(text, digits)?, &self.zone) {
            ((wall, Some(offset)), _) => in_range(wall - i64::from(offset) * MICROS_PER_SECOND),
            ((wall, None), Some(zone)) => {
                let instant = zone.to_ambiguous_timestamp(civil(wall).ok_or_else(beyond_range)?).unambiguous();
                let instant = instant.map_err(|_| {
                    Misfit::new("falls in a change of the clocks, so it names no one instant").hint(HINT)
                })?;
                in_range(instant.as_microsecond())
            }
            ((_, None), None) => Err(Misfit::new("has no UTC offset, so it names no instant").hint(HINT)),
        }
    }

    pub(super) fn date(&self, text: &str) -> Fitted<i64> {
        if let Some(infinity) = infinity(text) {
            return Ok(infinity);
        }
        let moment = self.moment(text).ok_or_else(|| not_a_date(text))?;
        if moment.nanos.is_some_and(|nanos| nanos != 0) && self.fit != Fit::Round {
            return Err(Misfit::new("has a time of day, which a date would lose").hint("make the column a timestamp"));
        }
        Ok(moment.days)
    }

    pub(super) fn time(&self, text: &str, digits: u8) -> Fitted<i64> {
        let by_pattern = self.time.as_ref().and_then(|pattern| Time::strptime(pattern, text).ok()).map(nanos_of);
        let mut scanner = Scanner(text);
        let nanos = by_pattern.or_else(|| scanner.time().filter(|_| scanner.0.is_empty())).ok_or_else(|| {
            Misfit::new("is not a valid time of day").hint("mend the value, or describe the spelling in `time_format`")
        })?;
        Some(self.micros(nanos, digits)?).filter(|&micros| micros < MICROS_PER_DAY).ok_or_else(beyond_range)
    }
}

pub fn beyond_range() -> Misfit {
    Misfit::new("is out of range: years run from 1 to 9999")
}

fn in_range(micros: i64) -> Fitted<i64> {
    if DAYS.contains(&micros.div_euclid(MICROS_PER_DAY)) { Ok(micros) } else { Err(beyond_range()) }
}

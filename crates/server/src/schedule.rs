//! When a task runs.

use croner::Cron;
use croner::parser::{CronParser, Seconds};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::{Problem, Reply};

/// What becomes of times that pass while the server is down or a run is going.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Missed {
    /// One run follows, for the last of them.
    #[default]
    Latest,
    /// A run follows for each, in order.
    All,
    Skip,
}

/// It has an interval or a cron expression.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    /// The times are its multiples, counted from midnight in the zone's standard time.
    pub interval_seconds: Option<u32>,
    /// Five fields, or Quartz's six or seven.
    pub cron: Option<String>,
    pub time_zone: String,
    #[serde(default)]
    pub missed: Missed,
}

pub enum Times {
    Every { seconds: i64, offset: i64 },
    Cron(Box<Cron>, TimeZone),
}

impl Schedule {
    pub fn times(&self) -> Reply<Times> {
        let zone =
            karez_core::text::time_zone(&self.time_zone).map_err(|error| Problem::from(error).at("/time_zone"))?;
        match (self.interval_seconds, &self.cron) {
            (Some(seconds @ 1..), None) => {
                // Summer time is ahead, in either hemisphere.
                let offset = |second| zone.to_offset(Timestamp::from_second(second).expect("in 2026")).seconds();
                Ok(Times::Every {
                    seconds: seconds.into(),
                    offset: offset(1_767_225_600).min(offset(1_782_864_000)).into(),
                })
            }
            (None, Some(text)) if text.len() <= 500 => {
                let is_quartz = text.split_whitespace().count() > 5;
                let parser = CronParser::builder()
                    .seconds(Seconds::Optional)
                    .alternative_weekdays(is_quartz)
                    .sloppy_ranges(true);
                let cron = parser.build().parse(text).map_err(|error| {
                    Problem::invalid("/cron", format!("that is no cron expression: {error}"))
                        .hint("write it like `30 2 * * *` or `0 30 2 * * ?`")
                })?;
                Ok(Times::Cron(cron.into(), zone))
            }
            (Some(_), None) => Err(Problem::invalid("/interval_seconds", "the interval is at least a second")),
            _ => Err(Problem::invalid("/cron", "give either an interval or a cron expression")),
        }
    }

    /// At least one.
    pub fn upcoming(&self, count: usize) -> Reply<Vec<Timestamp>> {
        let times: Vec<_> = self.times()?.after(Timestamp::now()).take(count).collect();
        if times.is_empty() { Err(Problem::invalid("/cron", "that time never comes")) } else { Ok(times) }
    }
}

impl Times {
    pub fn after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(Some(time), |time| self.step(*time, true)).skip(1)
    }

    /// The last that is not after `time`.
    pub fn latest(&self, time: Timestamp) -> Option<Timestamp> {
        self.step(time, false)
    }

    fn step(&self, time: Timestamp, forwards: bool) -> Option<Timestamp> {
        match self {
            Self::Every { seconds, offset } => {
                let latest = time.as_second() - (time.as_second() + offset).rem_euclid(*seconds);
                Timestamp::from_second(if forwards { latest + seconds } else { latest }).ok()
            }
            Self::Cron(cron, zone) => {
                let time = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(zone.clone());
                let found = if forwards {
                    cron.find_next_occurrence(&time, false)
                } else {
                    cron.find_previous_occurrence(&time, true)
                };
                Some(found.ok()?.timestamp())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(rule: &str, zone: &str, time: &str) -> Vec<String> {
        let (interval_seconds, cron) = (rule.parse().ok(), rule.contains(' ').then(|| rule.into()));
        let times =
            Schedule { interval_seconds, cron, time_zone: zone.into(), missed: Missed::Latest }.times().unwrap();
        let found: Vec<Timestamp> = times.after(time.parse().unwrap()).take(2).collect();
        assert_eq!(times.latest(found[1] - jiff::SignedDuration::from_secs(1)), Some(found[0]));
        found.iter().map(|time| time.to_string()[5..16].into()).collect()
    }

    #[test]
    fn times_follow_the_zone_and_the_dialect() {
        let start = "2026-03-01T00:00:00.5Z";
        assert_eq!(after("86400", "Asia/Shanghai", start), ["03-01T16:00", "03-02T16:00"]);
        assert_eq!(after("30 2 * * 1", "Asia/Shanghai", start), ["03-01T18:30", "03-08T18:30"]);
        assert_eq!(after("0 30 2 ? * 2", "Asia/Shanghai", start), ["03-01T18:30", "03-08T18:30"], "Quartz's Monday");
        assert_eq!(after("0 0/20 * * * ? 2026", "UTC", start), ["03-01T00:20", "03-01T00:40"]);
        assert_eq!(after("0 0 0 L * ?", "UTC", start), ["03-31T00:00", "04-30T00:00"]);
    }

    #[test]
    fn a_daily_time_comes_once_when_the_clocks_change() {
        assert_eq!(after("30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z"), ["03-29T01:00", "03-30T00:30"]);
        assert_eq!(after("30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z"), ["10-25T00:30", "10-26T01:30"]);
    }
}

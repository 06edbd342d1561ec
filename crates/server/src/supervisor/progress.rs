//! What a run's events add up to.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use indexmap::IndexMap;
use jiff::Timestamp;
use karez_engine::{Counts, Event, Outcome, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;
use crate::store::{Level, LogLine};

const MAX_WAITING_LINES: usize = 1000;
/// A stream commits at least every five seconds, so a longer silence is lag.
const SILENCE_SECONDS: f64 = 10.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TableState {
    #[default]
    Waiting,
    Loading,
    Finishing,
    Following,
    Done,
    Skipped,
    Stopped,
    Failed,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TableProgress {
    table: String,
    state: TableState,
    rows: u64,
    rejected: u64,
    percent: Option<u64>,
    error: Option<Problem>,
}

#[derive(Default)]
pub struct Progress {
    /// Their counts are those of the load.
    tables: IndexMap<String, TableProgress>,
    streamed: HashMap<String, Counts>,
    /// Each log's last lag, and when it was told.
    lags: BTreeMap<String, (f64, Instant)>,
    /// Rows that this process has moved, which never falls.
    pub moved: u64,
    /// The fault that is being retried.
    pub retrying: Option<Problem>,
    pub outcome: Option<Outcome>,
    pub lines: Vec<LogLine>,
}

impl Progress {
    pub fn log(&mut self, level: Level, message: String) {
        if self.lines.len() < MAX_WAITING_LINES || matches!(level, Level::Error) {
            self.lines.push(LogLine { at: Timestamp::now(), level, message: message.chars().take(4000).collect() });
        }
    }

    fn table(&mut self, name: &str) -> &mut TableProgress {
        self.tables
            .entry(name.into())
            .or_insert_with(|| TableProgress { table: name.into(), ..TableProgress::default() })
    }

    pub fn note(&mut self, event: Event) {
        if matches!(event, Event::Committed { .. } | Event::Streamed(_)) {
            self.retrying = None;
        }
        match event {
            Event::Started { job, resumed, .. } => {
                self.log(Level::Info, format!("{} the job {job}", if resumed { "resuming" } else { "starting" }));
            }
            Event::Submitted { flink_job } => self.log(Level::Info, format!("Flink job {flink_job}")),
            Event::Notice { message } => self.log(Level::Warning, message),
            Event::Output { text } => self.log(Level::Info, text),
            Event::TableStarted { table, plan, .. } => {
                self.log(Level::Info, format!("{table}: {plan}"));
                self.table(&table).state = TableState::Loading;
            }
            Event::Progress { table, rows, bytes, total_bytes, .. } => {
                let own = self.table(&table);
                let before = std::mem::replace(&mut own.rows, rows);
                own.percent = (bytes * 100).checked_div(total_bytes).map(|percent| percent.min(100));
                self.moved += rows.saturating_sub(before);
            }
            Event::Committed { table, counts, .. } => self.table(&table).rejected = counts.rows_rejected,
            Event::Rejected { table, location, reason } => {
                self.log(Level::Warning, format!("{table}: set aside {location}: {reason}"))
            }
            Event::TableFinishing { table, .. } => self.table(&table).state = TableState::Finishing,
            Event::TableEnded { summary, .. } => {
                let own = self.table(&summary.table);
                // A stream that begins again reports its tables as done, with no rows.
                if own.state != TableState::Following {
                    (own.rows, own.rejected) = (summary.counts.rows_written, summary.counts.rows_rejected);
                }
                (own.percent, own.error) = (None, summary.error.clone().map(Into::into));
                own.state = match summary.status {
                    Status::Done => TableState::Done,
                    Status::Skipped => TableState::Skipped,
                    Status::Stopped => TableState::Stopped,
                    Status::Failed => TableState::Failed,
                };
                summary.error.iter().for_each(|error| self.log(Level::Error, format!("{}: {error}", summary.table)));
            }
            Event::Following { log, tables } => {
                self.log(Level::Info, format!("following changes; tables: {tables}"));
                self.lags.entry(log).or_insert((0.0, Instant::now()));
                self.tables.values_mut().for_each(|table| table.state = TableState::Following);
            }
            Event::Streamed(streamed) => {
                self.lags.insert(streamed.log, (streamed.lag_seconds, Instant::now()));
                for (table, counts) in streamed.tables {
                    self.moved += counts.rows_written;
                    *self.streamed.entry(table).or_default() += counts;
                }
            }
            Event::Retrying { retry, wait_seconds, error } => {
                self.log(Level::Warning, format!("retry {retry} in {wait_seconds} s: {error}"));
                self.retrying = Some(error.into());
            }
            Event::Ended(outcome) => self.outcome = Some(outcome),
        }
    }

    /// What was going on has stopped.
    pub fn end(&mut self, state: TableState) {
        let is_going = |table: &&mut TableProgress| {
            !matches!(table.state, TableState::Done | TableState::Skipped | TableState::Failed)
        };
        self.tables.values_mut().filter(is_going).for_each(|table| table.state = state);
    }

    pub fn lag(&self) -> Option<f64> {
        let lag = |(lag, told): &(f64, Instant)| {
            lag + Some(told.elapsed().as_secs_f64()).filter(|silence| *silence > SILENCE_SECONDS).unwrap_or(0.0)
        };
        self.lags.values().map(lag).reduce(f64::max)
    }

    /// Rows written, and rows rejected.
    pub fn totals(&self) -> (u64, u64) {
        let loaded = self.tables.values().map(|table| (table.rows, table.rejected));
        let streamed = self.streamed.values().map(|counts| (counts.rows_written, counts.rows_rejected));
        loaded.chain(streamed).fold((0, 0), |total, part| (total.0 + part.0, total.1 + part.1))
    }

    pub fn tables(&self) -> Vec<TableProgress> {
        let whole = |table: &TableProgress| {
            let streamed = self.streamed.get(&table.table).copied().unwrap_or_default();
            TableProgress {
                rows: table.rows + streamed.rows_written,
                rejected: table.rejected + streamed.rows_rejected,
                ..table.clone()
            }
        };
        self.tables.values().map(whole).collect()
    }
}

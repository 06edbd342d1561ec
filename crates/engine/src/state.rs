//! The ledger's entries. Their JSON is a stored format: see `LEDGER_FORMAT`.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::Timestamp;
use karez_core::{
    Care, Code, Entries, Entry, Error, Identity, Memo, Remembered, Result, SourceTable, Split, TargetPlan, from_json,
    to_json,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Route, Times};

const MAX_CLOCK_SKEW_MS: i64 = 600_000;

const RUN: &str = "run";
const LOAD: &str = "load";
pub const DONE: &str = "done";
const RELOAD: &str = "reload";
const STAMPS: &str = "stamps";
const SPLIT: &str = "split:";
const MEMO: &str = "memo:";
const FOLLOWED: &str = "followed:";
const AT: &str = "at:";

/// The job's latest run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub times: Times,
    /// The time came from `--at`, so the run is not repeated for it.
    pub scheduled: bool,
    pub again: bool,
    pub finished: bool,
    /// It came to its end with some table failed, and was not just interrupted.
    pub failed: bool,
    /// Its addresses and target tables, by which another job of the same name is told apart.
    pub places: Vec<String>,
    /// See [`crate::RunOptions::submission`].
    #[serde(default)]
    pub submission: Option<String>,
}

impl Run {
    pub fn read(entries: &Entries) -> Result<Option<Self>> {
        TableEntries::of(entries, "").get(RUN)
    }

    pub fn entry(&self) -> Entry {
        put("", RUN, self)
    }

    pub fn seed(&self) -> u64 {
        u64::from_str_radix(&self.id, 16).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Input {
    pub route: Route,
    pub table: SourceTable,
}

/// The plan of an unfinished load of one target table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Load {
    pub id: String,
    pub care: Care,
    pub fingerprint: Fingerprint,
    pub inputs: Vec<Input>,
    pub target: TargetPlan,
    /// In source order, each with the position of its input.
    pub splits: Vec<(usize, Split)>,
    pub memo: Memo,
    /// As in [`Done`].
    pub sole: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub data: String,
    pub options: String,
}

impl Load {
    pub fn entry(&self) -> Entry {
        put(&self.target.name, LOAD, self)
    }

    pub fn memo_entries(&self, had_rejects: bool) -> Vec<Entry> {
        let entry = |(key, known): (&String, &Remembered)| {
            let known = Remembered { had_rejects: had_rejects || known.had_rejects, ..known.clone() };
            memo_entry(&self.target.name, key, &known)
        };
        self.memo.iter().map(entry).collect()
    }

    /// The states that readers have found, where they replace the planned ones.
    pub fn log_entries(&self, progress: &BTreeMap<usize, Progress>) -> Result<Vec<Entry>> {
        let entry = |(split, state): (usize, String)| {
            let planned = &self.memo[&Followed::key(&self.inputs[self.splits[split].0].table)];
            Ok(Followed { state, ..from_json(&planned.value)? }.entry(&self.target.name))
        };
        progress.iter().filter_map(|(&split, progress)| Some((split, progress.log_state.clone()?))).map(entry).collect()
    }

    /// Removes the plan and its positions.
    pub fn removal(&self, progress: &BTreeMap<usize, Progress>) -> Vec<Entry> {
        let keys = progress.keys().map(|split| format!("{SPLIT}{split}")).chain([LOAD.into()]);
        keys.map(|key| remove(&self.target.name, &key)).collect()
    }

    pub fn total_weight(&self) -> u64 {
        self.splits.iter().map(|(_, split)| split.weight).sum()
    }
}

pub fn source_names(inputs: &[Input]) -> Vec<String> {
    inputs.iter().map(|input| input.table.name.to_string()).collect()
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub rows_read: u64,
    /// Rows that the target took, also those that a later one of the same key replaced.
    pub rows_written: u64,
    pub rows_rejected: u64,
    /// Records with no value at all, which are passed over.
    pub rows_empty: u64,
    /// Values that were read as NULL because they are MySQL's zero date.
    pub zero_dates: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        self.rows_written += other.rows_written;
        self.rows_rejected += other.rows_rejected;
        self.rows_empty += other.rows_empty;
        self.zero_dates += other.zero_dates;
    }
}

/// How far one split is committed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub position: Option<String>,
    pub done: bool,
    pub weight: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// See [`karez_core::Reader::log_state`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_state: Option<String>,
}

impl Progress {
    pub fn entry(&self, target: &str, split: usize) -> Entry {
        put(target, &format!("{SPLIT}{split}"), self)
    }

    /// The counts and the weight of all.
    pub fn total(all: &BTreeMap<usize, Self>) -> (Counts, u64) {
        all.values().fold((Counts::default(), 0), |(mut counts, weight), progress| {
            counts += progress.counts;
            (counts, weight + progress.weight)
        })
    }
}

/// The stamps of a table's windows. Each is recorded before its window is written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stamps {
    /// The highest ever given, in any load.
    pub last: i64,
    pub load: String,
    /// For each of that load's windows past the committed position: its last origin, and its stamp.
    pub open: Vec<(u64, i64)>,
}

impl Stamps {
    /// Stamps stay close to the clock: cells expire by them, and other writers' later cells must win.
    pub fn next(&mut self, last_origin: u64) -> i64 {
        self.last = Timestamp::now().as_millisecond().max(self.last + 1);
        self.open.push((last_origin, self.last));
        self.last
    }

    pub fn entry(&self, target: &str) -> Entry {
        put(target, STAMPS, self)
    }
}

/// A table's latest finished load.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Done {
    pub run: String,
    pub finished_at: Timestamp,
    pub fingerprint: Fingerprint,
    pub appended: bool,
    /// The table holds no rows but those of this load and of earlier ones like it.
    pub sole: bool,
    pub sources: Vec<String>,
    /// Of the table that took the rows.
    pub identity: Option<Identity>,
    #[serde(flatten)]
    pub counts: Counts,
}

impl Done {
    pub fn entries(&self, target: &str, run: &Run) -> Vec<Entry> {
        let scheduled = run.scheduled.then(|| put(target, &format!("{AT}{}", run.times.at), &run.id));
        [put(target, DONE, self), remove(target, RELOAD)].into_iter().chain(scheduled).collect()
    }
}

/// How far one source's log is applied to one sink.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogState {
    pub name: String,
    /// Changes whenever the stream begins anew, and so may have skipped something.
    pub epoch: String,
    pub position: String,
    /// See [`karez_core::Reached::as_of`]. Zero until the stream has committed.
    pub as_of: i64,
    pub written: Timestamp,
}

impl LogState {
    pub fn read(entries: &Entries, pipeline: usize, source: usize) -> Result<Option<Self>> {
        TableEntries::of(entries, "").get(&format!("log:{pipeline}:{source}"))
    }

    pub fn entry(&self, pipeline: usize, source: usize) -> Entry {
        put("", &format!("log:{pipeline}:{source}"), self)
    }
}

/// A source table whose history is in the target, as of the stream's position. It is kept in the memo.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Followed {
    pub epoch: String,
    pub table: SourceTable,
    /// See [`karez_core::Tracked::state`].
    pub state: String,
    /// Columns that only the target still has.
    pub dropped: Vec<String>,
}

impl Followed {
    pub fn key(table: &SourceTable) -> String {
        format!("{FOLLOWED}{}", table.name)
    }

    pub fn remembered(&self) -> Remembered {
        to_json(self).into()
    }

    pub fn entry(&self, target: &str) -> Entry {
        memo_entry(target, &Self::key(&self.table), &self.remembered())
    }
}

pub fn memo_entry(target: &str, key: &str, known: &Remembered) -> Entry {
    put(target, &format!("{MEMO}{key}"), known)
}

/// The source's own entries of a followed table's memo.
pub fn marks(mut memo: Memo) -> Memo {
    memo.retain(|key, _| !key.starts_with(FOLLOWED));
    memo
}

pub fn reload_mark(target: &str) -> Entry {
    put(target, RELOAD, &true)
}

/// One target table's entries.
#[derive(Clone, Copy)]
pub struct TableEntries<'a> {
    target: &'a str,
    entries: Option<&'a BTreeMap<String, String>>,
}

impl<'a> TableEntries<'a> {
    pub fn of(entries: &'a Entries, target: &'a str) -> Self {
        Self { target, entries: entries.get(target) }
    }

    pub fn all(entries: &'a Entries) -> impl Iterator<Item = Self> {
        entries.keys().filter(|target| !target.is_empty()).map(|target| Self::of(entries, target))
    }

    pub fn target(self) -> &'a str {
        self.target
    }

    fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        self.entries.and_then(|entries| entries.get(key)).map(|json| from_json(json)).transpose()
    }

    fn under(self, prefix: &'static str) -> impl Iterator<Item = (&'a str, &'a String)> {
        self.entries.into_iter().flatten().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
    }

    pub fn progress(self) -> Result<BTreeMap<usize, Progress>> {
        self.under(SPLIT).map(|(split, json)| Ok((from_json(split)?, from_json(json)?))).collect()
    }

    pub fn load(self) -> Result<Option<(Load, BTreeMap<usize, Progress>)>> {
        Ok(self.get(LOAD)?.zip(Some(self.progress()?)))
    }

    pub fn done(self) -> Result<Option<Done>> {
        self.get(DONE)
    }

    pub fn last_stamps(self) -> Result<Stamps> {
        let stamps: Stamps = self.get(STAMPS)?.unwrap_or_default();
        if stamps.last > Timestamp::now().as_millisecond() + MAX_CLOCK_SKEW_MS {
            return Err(Error::new(
                Code::State,
                format!("{} was written with timestamps that lie ahead of this machine's clock", self.target),
            )
            .hint("set the clock right; if the earlier one was wrong, drop the table and run `karez state drop`"));
        }
        Ok(stamps)
    }

    /// Rows that are read again may be newer than those that were written, and then need newer stamps.
    pub fn stamps(self, load: &Load) -> Result<Stamps> {
        let stamps = self.last_stamps()?;
        Ok(if stamps.load == load.id && load.inputs.iter().all(|input| input.table.repeatable) {
            stamps
        } else {
            Stamps { load: load.id.clone(), open: Vec::new(), ..stamps }
        })
    }

    pub fn memo(self) -> Result<Memo> {
        self.under(MEMO).map(|(key, json)| Ok((key.into(), from_json(json)?))).collect()
    }

    /// By the source table's name.
    pub fn followed(self) -> Result<BTreeMap<String, Followed>> {
        let followed = self.under(MEMO).filter_map(|(key, json)| Some((key.strip_prefix(FOLLOWED)?, json)));
        followed.map(|(name, json)| Ok((name.into(), from_json(&from_json::<Remembered>(json)?.value)?))).collect()
    }

    pub fn memo_removal(self) -> Vec<Entry> {
        self.under(MEMO).map(|(key, _)| remove(self.target, &format!("{MEMO}{key}"))).collect()
    }

    pub fn was_loaded_for(self, at: Timestamp) -> bool {
        self.entries.is_some_and(|entries| entries.contains_key(&format!("{AT}{at}")))
    }

    pub fn wants_reload(self) -> bool {
        self.entries.is_some_and(|entries| entries.contains_key(RELOAD))
    }

    /// Removes what says that rows are in the table.
    pub fn forgetting(self) -> Vec<Entry> {
        let keys = self.entries.into_iter().flat_map(BTreeMap::keys);
        let history = keys.filter(|key| key.starts_with(MEMO) || key.starts_with(AT) || *key == DONE);
        history.map(|key| remove(self.target, key)).collect()
    }
}

fn put(target: &str, key: &str, value: &impl Serialize) -> Entry {
    Entry { target: target.into(), key: key.into(), value: Some(to_json(value)) }
}

fn remove(target: &str, key: &str) -> Entry {
    Entry { target: target.into(), key: key.into(), value: None }
}

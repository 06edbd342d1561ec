//! A job's state, which lives in its target. The engine gives the entries their meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Location, Result};

/// The version of the ledger's layout and of the entries' JSON. Every stored entry carries it.
pub const LEDGER_FORMAT: i64 = 1;

pub fn check_ledger_format(stored: &str, ledger: &str) -> Result<()> {
    if crate::from_json::<i64>(stored)? > LEDGER_FORMAT {
        let message = format!("{ledger} has format {stored}, and this Karez reads format {LEDGER_FORMAT}");
        return Err(Error::new(Code::State, message).hint("upgrade Karez"));
    }
    Ok(())
}

/// The current value of each of a job's entries, by target table and key.
pub type Entries = BTreeMap<String, BTreeMap<String, String>>;

/// A new value for an entry, or its removal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Empty for an entry of the whole job.
    pub target: String,
    pub key: String,
    pub value: Option<String>,
}

/// One attempt of one `karez run` process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub process: String,
    pub attempt: u32,
    /// The process that reserved the job for this one, and for any that replaces it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heir_of: Option<String>,
}

impl Holder {
    /// The fence that a [`Ledger::claim`] must write, given the one that it found and that one's holder.
    pub fn claim(&self, job: &str, found: Fence, holder: Option<&Self>, held_before: bool) -> Result<Fence> {
        let is_disinherited = self.heir_of.as_ref().is_some_and(|first| {
            holder.is_none_or(|holder| holder.heir_of.as_ref().unwrap_or(&holder.process) != first)
        });
        if is_disinherited || (held_before && holder.is_none_or(|holder| holder.process != self.process)) {
            return Err(Error::fenced(job));
        }
        // The clock keeps a number from coming round again after the job's entries were erased.
        Ok(if holder == Some(self) { found } else { Fence((found.0 + 1).max(jiff::Timestamp::now().as_microsecond())) })
    }
}

/// The right to commit for a job. It lapses when a later attempt claims the job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence(pub i64);

#[derive(Debug, Clone)]
pub struct RejectedRow {
    /// The id of the load that set it aside.
    pub load: String,
    pub target: String,
    /// Its place in that load's source, which is the same in a replay.
    pub origin: u64,
    pub location: Location,
    pub column: Option<String>,
    pub reason: String,
    pub record: String,
}

/// A rejected row as the ledger gives it back.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
pub struct KeptRow {
    pub table: String,
    pub location: String,
    pub column: Option<String>,
    pub reason: String,
    /// Its start, if it is long.
    pub record: String,
    #[schemars(with = "String")]
    pub at: jiff::Timestamp,
}

impl KeptRow {
    pub const RECORD_CHARS: usize = 10_000;

    /// Takes the target, source, line, column, reason and record, each empty where it is missing.
    pub fn new([table, source, line, column, reason, record]: [String; 6], at: jiff::Timestamp) -> Self {
        let location = if line.is_empty() { source } else { format!("{source}:{line}") };
        let record = record.chars().take(Self::RECORD_CHARS).collect();
        Self { table, location, column: Some(column).filter(|name| !name.is_empty()), reason, record, at }
    }
}

/// What becomes durable together with the rows written since the last commit, if the fence still stands.
#[derive(Debug, Clone, Default)]
pub struct Commit {
    pub fence: Fence,
    pub entries: Vec<Entry>,
    pub rejected: Vec<RejectedRow>,
    /// It need only be visible. The next commit that is not lazy, on any connection, makes it durable.
    pub lazy: bool,
}

pub trait Ledger {
    /// Reads the job's entries and changes nothing, not even where no ledger exists yet.
    fn read(&mut self) -> Result<Entries>;

    /// The latest value of one entry in each other job whose name starts with `prefix`, where the ledger can search.
    fn read_kin(&mut self, _prefix: &str, _target: &str, _key: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Waits for commits in flight, raises the fence and drops superseded entries. Nothing that an earlier holder
    /// sends afterwards can commit. Claiming again as the same holder keeps the fence.
    ///
    /// `held_before` marks a retry, which fails as fenced where another process has claimed the job meanwhile.
    fn claim(&mut self, held_before: bool) -> Result<Fence>;

    fn commit(&mut self, commit: &Commit) -> Result<()>;

    /// The latest of the job's rejected rows.
    fn rejected(&mut self, limit: usize) -> Result<Vec<KeptRow>>;

    /// Removes the job's entries and rejected rows.
    fn erase(&mut self) -> Result<()>;
}

//! What a source connector implements. Calls block: each lane has its own threads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::TextFormat;
use crate::{Batch, Location, Log, Op, Result, Schema, TableName};

/// What the job says of a source besides its own options.
#[derive(Debug, Clone, Default)]
pub struct SourceContext {
    /// Its `plugin_output`, which names a table that has no other name.
    pub output_name: Option<String>,
    /// The parallelism that the job file sets, if any.
    pub parallelism: Option<usize>,
    /// `job.mode` is STREAMING.
    pub streaming: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceTable {
    /// The source's own number for this table.
    pub id: usize,
    pub name: TableName,
    pub schema: Schema,
    /// The columns are text that nobody gave a type, so an existing target's types apply, or else inferred ones.
    pub untyped: bool,
    /// While the fingerprint stays the same, reading a split again gives the very same rows.
    pub repeatable: bool,
    /// Its splits hold only within one attempt, so an interrupted load begins again.
    pub starts_over: bool,
    pub extract: Extract,
    /// The kinds of row that it may send.
    pub ops: Vec<Op>,
    /// How this source spells dates and numbers in text columns.
    pub format: TextFormat,
    /// The connector's own part, as JSON.
    pub detail: String,
}

/// What a run reads of a table, as far as that bears on the target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extract {
    /// The sink's save modes decide.
    #[default]
    Plain,
    /// All rows, which replace the target's.
    Reload,
    /// Some rows, which join the target's.
    Add,
    /// As `Plain` until a load has finished, and then nothing.
    Once,
    /// What the history does not have yet. The save modes apply only while there is no history.
    Increment,
    /// Its history once, as under `Increment`, and then the changes in the source's [`Log`].
    Follow,
}

/// A unit of reading. It is plain data, so any worker can read it in any later attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Split {
    /// Roughly its bytes, for sharing out work and showing progress.
    pub weight: u64,
    /// The connector's own description, as JSON.
    pub detail: String,
}

/// What a source remembers from one finished load to the next, such as the files that it appended.
pub type Memo = BTreeMap<String, Remembered>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remembered {
    /// The source's own words.
    pub value: String,
    /// The load set rows aside, so a later change at the source may be their repair. The engine sets this.
    pub had_rejects: bool,
}

impl From<String> for Remembered {
    fn from(value: String) -> Self {
        Self { value, had_rejects: false }
    }
}

pub struct PlanRequest<'a> {
    pub lanes: usize,
    /// The same for every sink and every attempt of a run.
    pub seed: u64,
    /// Given where the target has no key: what it holds already, and would hold twice if that were read again.
    pub appended: Option<&'a Memo>,
    /// Under [`Extract::Increment`], the memo of the loads whose rows the target still has.
    pub history: &'a Memo,
    /// The columns that the target goes by, where the source sends removals that depend on them.
    pub key: &'a [usize],
    /// Only a few rows of some splits will be read.
    pub glances: bool,
}

impl PlanRequest<'_> {
    /// For all rows, whatever was read before.
    pub fn everything(lanes: usize, seed: u64) -> Self {
        static NOTHING: Memo = Memo::new();
        Self { lanes, seed, appended: None, history: &NOTHING, key: &[], glances: false }
    }
}

#[derive(Debug, Default)]
pub struct SourcePlan {
    /// In source order.
    pub splits: Vec<Split>,
    /// Added to the memo by the commit that makes the rows visible.
    pub memo: Memo,
    /// What the user should know, such as files that are passed over.
    pub notices: Vec<String>,
}

/// A row that cannot be carried.
#[derive(Debug, Clone)]
pub struct BadRow {
    /// In the same terms as a batch's origins.
    pub origin: u64,
    pub column: Option<String>,
    pub reason: String,
    pub hint: Option<String>,
    /// The whole row, as it was read.
    pub record: String,
}

impl BadRow {
    pub fn described(&self) -> String {
        describe_fault(self.column.as_deref(), &self.reason)
    }
}

pub fn describe_fault(column: Option<&str>, reason: &str) -> String {
    column.map_or(reason.into(), |column| format!("column \"{column}\": {reason}"))
}

/// The next stretch of a split.
pub struct Chunk {
    /// Its origins count from the start of the split and stay below 2^40.
    pub batch: Batch,
    pub bad_rows: Vec<BadRow>,
    /// Records that hold no value at all.
    pub empty_rows: u64,
    /// Values that were read as NULL because they are MySQL's zero date.
    pub zero_dates: u64,
    /// The size of its records, for rate limits.
    pub bytes: u64,
    /// Given to [`Source::reader`], this continues after the chunk.
    pub position: String,
    /// How much of the split's weight lies before `position`.
    pub progress: u64,
}

pub trait Source: Send + Sync {
    /// Where it reads, without credentials.
    fn addresses(&self) -> Vec<String>;

    fn tables(&self) -> Result<Vec<SourceTable>>;

    /// All that there is to choose from, whatever the job selects, each with an estimate of its rows.
    fn browse(&self) -> Result<Vec<(TableName, Option<u64>)>> {
        Ok(self.tables()?.into_iter().map(|table| (table.name, None)).collect())
    }

    /// Finds the types of an untyped table. Called only where a target has none to offer.
    fn infer(&self, table: &SourceTable, _notices: &mut Vec<String>) -> Result<Schema> {
        Ok(table.schema.clone())
    }

    /// Differs whenever splits that were planned earlier would no longer read the same rows.
    fn fingerprint(&self, table: &SourceTable) -> Result<String>;

    fn plan(&self, table: &SourceTable, request: &PlanRequest) -> Result<SourcePlan>;

    fn reader(&self, table: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>>;

    fn locator(&self, table: &SourceTable) -> Box<dyn Locator>;

    /// Its options allow any number of bad rows to be set aside.
    fn forgives(&self) -> bool {
        false
    }

    fn log(&self) -> Option<&dyn Log> {
        None
    }
}

pub trait Reader {
    /// `None` at the end of the split. A rate limit sets `max_rows`, to keep the flow even.
    fn next(&mut self, max_rows: Option<usize>) -> Result<Option<Chunk>>;

    /// Replaces the planned [`crate::Tracked::state`], where only the reader knows the moment of its history.
    fn log_state(&self) -> Option<String> {
        None
    }
}

/// Turns origins into places that a person can find. Only bad rows pay for it; rising origins are cheapest.
pub trait Locator: Send {
    fn locate(&mut self, split: &Split, origin: u64) -> Result<Location>;
}

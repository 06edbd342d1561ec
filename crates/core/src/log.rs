//! What a source with a change log implements, and what a sink does with its changes.
//!
//! Each table's history is copied like any batch, together with a note of where in the log it stands. One reader then
//! follows the log for all tables. Whatever cannot be followed with certainty ends in a new copy of that table.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    BadRow, Batch, Column, Commit, LoadRequest, Location, Memo, Result, SourcePlan, SourceTable, TableName, TargetPlan,
    Value, Written,
};

/// What a log is to its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    /// A database's own log. The target mirrors the table, and a new copy mends any doubt.
    Mirror,
    /// Changes, which need a key. The source may have forgotten old ones, so only the user asks for a new copy.
    Changes,
    /// Rows, which are upserted or else appended. The same holds.
    Rows,
}

/// One of several readers of a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

pub struct FollowRequest<'a> {
    pub name: &'a str,
    pub position: &'a str,
    pub tables: Vec<Tracked>,
    pub share: Share,
}

/// Turns an origin into a place that a person can find.
pub type Locate = Arc<dyn Fn(u64) -> Result<Location> + Send + Sync>;

pub struct HistoryRequest<'a> {
    /// Of the stream.
    pub name: &'a str,
    pub lanes: usize,
    /// As in [`Tracked`]. With none, no change may be both in the history and in the stream.
    pub key: Vec<usize>,
    /// The stream has only just been given its first position.
    pub first: bool,
    /// The target's rows are to be replaced, so the history is copied whatever the job says.
    pub reload: bool,
    pub has_rows: bool,
    /// Nothing will be read, and nothing may be changed.
    pub dry: bool,
    /// What the source has noted of the rows that the target has and keeps.
    pub marks: &'a Memo,
}

impl HistoryRequest<'_> {
    pub fn nothing_to_reload(&self, source: &str) -> crate::Error {
        crate::Error::new(
            crate::Code::Source,
            format!("{source} has nothing to read, so a reload would only empty the target"),
        )
        .hint("to keep the target's rows, run `karez state drop JOB`; to lose them, empty the table yourself")
    }
}

/// A table as of some position of the log.
#[derive(Debug, Clone)]
pub struct Tracked {
    pub table: SourceTable,
    /// The connector's own part: where the history stands, and how the table is defined.
    pub state: String,
    /// The columns that the target goes by, which need not be the source's key.
    pub key: Vec<usize>,
    /// What the history's memo and [`Change::Mark`] have noted.
    pub marks: Arc<Memo>,
}

/// `name` is the same for all runs of one stream, and can name what it makes at the source.
pub trait Log: Send + Sync {
    fn feed(&self, _table: &SourceTable) -> Feed {
        Feed::Mirror
    }

    /// How many readers can share the log.
    fn shares(&self) -> Result<usize> {
        Ok(1)
    }

    /// The prechecks. Changes nothing, and returns notices.
    fn check(&self, name: &str, tables: &[SourceTable]) -> Result<Vec<String>>;

    /// Makes the source keep its log for these tables. Returns `position` if the log still has it, or with none a new one.
    fn prepare(&self, name: &str, tables: &[SourceTable], position: Option<&str>) -> Result<String>;

    /// A table's history, and its [`Tracked::state`].
    fn history(&self, table: &SourceTable, request: &HistoryRequest) -> Result<(SourcePlan, String)>;

    fn follow(&self, request: FollowRequest) -> Result<Box<dyn LogReader>>;

    /// Removes what `prepare` made, and returns whether there was anything.
    fn forget(&self, name: &str) -> Result<bool>;

    /// The job asks to end once the stream has caught up.
    fn ends(&self) -> bool;
}

/// What happened to the table at this index of those that are followed.
pub enum Change {
    Rows {
        table: usize,
        batch: Batch,
        bad_rows: Vec<BadRow>,
        zero_dates: u64,
        bytes: u64,
    },
    Truncate {
        table: usize,
    },
    Alter {
        table: usize,
        altered: Box<Altered>,
    },
    /// No more of its changes follow.
    Resync {
        table: usize,
        reason: String,
    },
    /// The source has a table or a column that is not followed yet.
    Discover {
        name: String,
    },
    /// An entry of the table's memo, which commits with the rows before it.
    Mark {
        table: usize,
        key: String,
        value: String,
    },
    /// Where the rows that follow come from. Their origins are `first` and higher.
    Places {
        first: u64,
        locate: Locate,
    },
    /// Records that hold no value at all.
    Empty {
        table: usize,
        rows: u64,
    },
    /// Messages that are of no followed table.
    PassedOver(u64),
    Notice(String),
}

pub struct Altered {
    pub table: SourceTable,
    pub state: String,
    /// For each column, its index before, unless it is new.
    pub origins: Vec<Option<usize>>,
    /// One row, with what the new columns hold in the rows that were there.
    pub defaults: Batch,
}

/// The end of a source transaction, or of an idle stretch.
#[derive(Debug, Clone)]
pub struct Reached {
    pub position: String,
    /// All that the source committed before this time is in: microseconds since 1970, by this machine's clock.
    pub as_of: i64,
    /// All that the source had committed when the reader was opened is in.
    pub caught_up: bool,
    /// How much log the source keeps for this stream, where it can tell.
    pub retained_bytes: Option<u64>,
}

pub trait LogReader {
    /// Adds the next changes, in source order for each table. `None` where they end within a transaction.
    fn next(&mut self, wait: Duration, changes: &mut Vec<Change>) -> Result<Option<Reached>>;

    /// Lets the source discard its log up to a position that the target has committed. Also shows that the reader lives.
    fn release(&mut self, position: &str) -> Result<()>;

    /// A position for people to read.
    fn place(&self) -> String;
}

/// Under the names that reach the sink.
#[derive(Debug, Clone)]
pub enum ColumnChange {
    Add {
        column: Column,
        default: Option<Value<'static>>,
    },
    Rename {
        from: String,
        to: String,
    },
    Retype(Column),
    /// The target keeps the data.
    Drop(String),
    /// A dropped column's name is about to be used again.
    SetAside(String),
}

/// Applies a log's changes to many tables. Dropping it discards whatever it has not committed.
pub trait Applier: Send {
    /// Plans the changes to an existing table, which from now on are written to this `slot`.
    fn open(&mut self, slot: usize, request: &LoadRequest) -> Result<TargetPlan>;

    /// False where the table must be loaded again instead.
    fn alter(&mut self, source: &TableName, changes: &[ColumnChange]) -> Result<bool>;

    /// The same.
    fn truncate(&mut self, slot: usize) -> Result<bool>;

    /// As [`crate::Writer::stamp`].
    fn stamp(&mut self, _slot: usize, _stamp: i64, _intent: &Commit) -> Result<()> {
        Err(crate::Error::internal("this sink takes no stamps"))
    }

    fn write(&mut self, slot: usize, batches: &[Batch]) -> Result<Written>;

    /// Takes back all since the last commit, after which it can only commit entries. False where readers have seen it.
    fn discard(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn commit(&mut self, commit: &Commit) -> Result<()>;
}

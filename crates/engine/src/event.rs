//! What a run tells the outside. With `--json` each event is one line.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use karez_core::{Blame, Error, Location};
use serde::{Deserialize, Serialize};

use crate::Counts;

pub type Events = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Flink has taken the job.
    Submitted {
        flink_job: String,
    },
    Started {
        job: String,
        run: String,
        at: Timestamp,
        resumed: bool,
    },
    Notice {
        message: String,
    },
    /// `load` numbers the tables within a run, since two sinks may use the same name.
    TableStarted {
        load: usize,
        table: String,
        plan: String,
        bytes: u64,
        total_bytes: u64,
    },
    Progress {
        load: usize,
        table: String,
        rows: u64,
        bytes: u64,
        total_bytes: u64,
    },
    Committed {
        load: usize,
        table: String,
        #[serde(flatten)]
        counts: Counts,
    },
    Rejected {
        table: String,
        location: Location,
        reason: String,
    },
    /// All rows are in; the key is being built or the load published.
    TableFinishing {
        load: usize,
        table: String,
    },
    TableEnded {
        load: usize,
        #[serde(flatten)]
        summary: TableSummary,
    },
    /// All history is in, and the log is being read.
    Following {
        log: String,
        tables: usize,
    },
    Streamed(Streamed),
    /// Lines from a `Console` sink.
    Output {
        text: String,
    },
    Retrying {
        retry: u32,
        wait_seconds: f64,
        error: Error,
    },
    Ended(Outcome),
}

/// A commit of a change log's position.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Streamed {
    pub log: String,
    pub position: String,
    /// From the source's commit of the last transaction to the target's.
    pub lag_seconds: f64,
    pub retained_bytes: Option<u64>,
    /// All that existed when the stream began is in.
    pub caught_up: bool,
    /// Messages of this commit that are of no table of the job.
    pub passed_over: u64,
    /// Roughly what the source sent for this commit.
    pub bytes: u64,
    /// The changes of this commit, by target table.
    pub tables: BTreeMap<String, Counts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    /// An earlier run has done this work.
    Skipped,
    /// Committed so far, and can resume.
    Stopped,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableSummary {
    pub table: String,
    pub sources: Vec<String>,
    pub status: Status,
    /// Of the whole load, with what an interrupted run committed.
    #[serde(flatten)]
    pub counts: Counts,
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub seconds: f64,
    pub tables: Vec<TableSummary>,
    /// The first of the errors.
    pub error: Option<Error>,
    pub blame: Option<Blame>,
}

impl Outcome {
    /// Of a job that could not start.
    pub fn refused(error: Error) -> Self {
        Self {
            status: Status::Failed,
            seconds: 0.0,
            tables: Vec::new(),
            blame: Some(error.code.blame()),
            error: Some(error),
        }
    }
}

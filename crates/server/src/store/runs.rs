//! Runs and their logs. The queue is the runs in the state `queued`.

use jiff::Timestamp;
use karez_core::{to_json, word};
use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Store, json, seal};
use crate::problem::{Problem, Reply};
use crate::supervisor::TableProgress;

const KEPT_RUNS: u32 = 1000;
const KEPT_LINES: u32 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Manual,
    Schedule,
    Backfill,
    Resume,
    Verify,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Queued,
    Running,
    Done,
    Stopped,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: i64,
    pub task: i64,
    pub trigger: Trigger,
    #[schemars(with = "Option<String>")]
    pub scheduled_for: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub started_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    pub state: RunState,
    /// A user has asked for its end, so nothing takes it up again.
    pub is_called_off: bool,
    pub rows: u64,
    pub rejected: u64,
    pub error: Option<Problem>,
    /// As `karez verify --json` prints them.
    pub comparisons: Vec<Value>,
    #[serde(skip)]
    pub submission: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogLine {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub level: Level,
    pub message: String,
}

impl Run {
    pub fn new(task: i64, trigger: Trigger, scheduled_for: Option<Timestamp>) -> Self {
        Self {
            id: 0,
            task,
            trigger,
            scheduled_for,
            started_at: None,
            ended_at: None,
            state: RunState::Queued,
            is_called_off: false,
            rows: 0,
            rejected: 0,
            error: None,
            comparisons: Vec::new(),
            submission: hex::encode(seal::random::<8>()),
        }
    }

    #[must_use]
    pub fn stopped(self) -> Self {
        Self { state: RunState::Stopped, ended_at: Some(Timestamp::now()), ..self }
    }

    pub fn verifies(&self) -> bool {
        self.trigger == Trigger::Verify
    }
}

fn run(row: &Row) -> Reply<Run> {
    Ok(Run { id: row.get(0)?, submission: row.get(1)?, ..json(row, 2)? })
}

impl Store {
    pub fn enqueue(&self, runs: &mut [Run]) -> Reply<()> {
        let mut database = self.lock();
        let transaction = database.transaction()?;
        for run in runs {
            let sql = "INSERT INTO runs (task, state, verifies, submission, body) VALUES (?, 'queued', ?, ?, ?)";
            run.id =
                transaction.prepare_cached(sql)?.insert((run.task, run.verifies(), &run.submission, to_json(run)))?;
        }
        Ok(transaction.commit()?)
    }

    pub fn save_run(&self, run: &Run, tables: &[TableProgress]) -> Reply<()> {
        let sql = "UPDATE runs SET state = ?, body = ?, tables = ? WHERE id = ?";
        self.execute(sql, (word(&run.state), to_json(run), to_json(&tables), run.id))
    }

    /// Only the latest keep their tables.
    pub fn prune_runs(&self, task: i64) -> Reply<()> {
        let older = "task = ?1 AND state NOT IN ('queued', 'running') AND id < \
                     (SELECT id FROM runs WHERE task = ?1 AND state <> 'queued' AND NOT verifies ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        self.execute(&format!("UPDATE runs SET tables = '[]' WHERE tables <> '[]' AND {older}"), (task, 0))?;
        self.execute(&format!("DELETE FROM runs WHERE {older}"), (task, KEPT_RUNS))
    }

    pub fn run(&self, id: i64) -> Reply<Run> {
        self.one("run", "SELECT id, submission, body FROM runs WHERE id = ?", [id], run)
    }

    pub fn run_tables(&self, id: i64) -> Reply<Vec<TableProgress>> {
        self.one("run", "SELECT tables FROM runs WHERE id = ?", [id], |row| json(row, 0))
    }

    pub fn runs(&self, task: i64, limit: u32) -> Reply<Vec<Run>> {
        self.all("SELECT id, submission, body FROM runs WHERE task = ? ORDER BY id DESC LIMIT ?", (task, limit), run)
    }

    /// The last that began to move rows.
    pub fn latest_run(&self, task: i64) -> Reply<Option<Run>> {
        let sql = "SELECT id, submission, body FROM runs WHERE task = ? AND state <> 'queued' AND NOT verifies ORDER BY id DESC LIMIT 1";
        Ok(self.all(sql, [task], run)?.pop())
    }

    /// Of each task, the oldest that is not over, and the same among those that verify.
    pub fn first_open_runs(&self) -> Reply<Vec<Run>> {
        self.all(
            "SELECT min(id), submission, body FROM runs WHERE state IN ('queued', 'running') GROUP BY task, verifies",
            [],
            run,
        )
    }

    pub fn queued_runs(&self, task: i64) -> Reply<Vec<Run>> {
        self.all(
            "SELECT id, submission, body FROM runs WHERE task = ? AND state = 'queued' AND NOT verifies",
            [task],
            run,
        )
    }

    pub fn unqueue(&self, task: i64, only: Option<Trigger>) -> Reply<()> {
        let sql = "DELETE FROM runs WHERE task = ? AND state = 'queued' AND coalesce(body ->> 'trigger' = ?, true)";
        self.execute(sql, (task, only.as_ref().map(word)))
    }

    pub fn log(&self, run: i64, lines: &[LogLine]) -> Reply<()> {
        let mut database = self.lock();
        let transaction = database.transaction()?;
        for line in lines {
            transaction.prepare_cached("INSERT INTO log VALUES (NULL, ?, ?)")?.execute((run, to_json(line)))?;
        }
        let sql = "DELETE FROM log WHERE run = ?1 AND id <= (SELECT id FROM log WHERE run = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        transaction.execute(sql, (run, KEPT_LINES))?;
        Ok(transaction.commit()?)
    }

    pub fn log_of(&self, run: i64) -> Reply<Vec<LogLine>> {
        self.all("SELECT body FROM log WHERE run = ? ORDER BY id", [run], |row| json(row, 0))
    }
}

//! What a sink connector implements. The coordinator uses a [`Target`], and each lane a [`Writer`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::Misfit;
use crate::{Applier, Audit, Batch, ColumnChange, Commit, Feed, Holder, Ledger, Result, Schema, TableName};

/// On whose behalf a connection is made.
#[derive(Clone)]
pub struct Session {
    pub job: String,
    pub holder: Holder,
    /// Shows lines to the user, wherever the lane runs.
    pub print: Arc<dyn Fn(String) + Send + Sync>,
    /// Tells the user something that is not data.
    pub notice: Arc<dyn Fn(String) + Send + Sync>,
}

/// Where a sink writes, without credentials.
#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub server: String,
    /// As the job names them.
    pub tables: String,
    /// Only one writer can be in a transaction there at a time.
    pub one_writer: bool,
}

pub trait Sink: Send + Sync {
    /// `None` for a sink that keeps nothing. Such a sink gets one writer at a time.
    fn address(&self) -> Option<Address>;

    fn target(&self, session: &Session) -> Result<Box<dyn Target>>;

    fn writer(&self, session: &Session) -> Result<Box<dyn Writer>>;

    /// For a target that cannot take a write back, and so must know its bad rows beforehand.
    fn screen(&self, _plan: &TargetPlan) -> Result<Option<Screen>> {
        Ok(None)
    }

    /// For a target whose transactions span tables. Others get a change log through a [`Writer`] for each table.
    fn applier(&self, _session: &Session) -> Result<Option<Box<dyn Applier>>> {
        Ok(None)
    }

    /// For a sink with no [`Applier`]: whether the rows that it has are still right after this change.
    fn leaves_rows_alone(&self, _change: &ColumnChange) -> bool {
        true
    }

    /// Reads a table back. `arriving` is the schema before the plan's conversions. Asked only of a sink with an address.
    fn audit(&self, _plan: &TargetPlan, _arriving: &Schema, _lanes: usize) -> Result<Box<dyn Audit>> {
        Err(crate::Error::internal("this sink keeps nothing"))
    }
}

/// Lists the rows that a target cannot take, each with the column at fault if there is one.
pub type Screen = Box<dyn Fn(&Batch) -> Vec<(usize, Option<usize>, Misfit)>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetState {
    /// The load will find columns with types, so none need inferring.
    pub typed: bool,
    pub exists: bool,
    pub has_rows: bool,
    /// `None` where the table is missing or the target cannot tell.
    pub identity: Option<Identity>,
}

/// A table that is dropped and made again has another identity. A restored dump changes the ledger's as well.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub ledger: String,
    pub table: String,
}

/// How much speed a load gives up for certainty. A load starts fast and is done again only where that proves wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Care {
    /// Expects unique keys, and rows that the table takes.
    Fast,
    /// Keys repeat, so source order must be kept.
    KeepOrder,
    /// The table refuses some row, so the rows must meet the table itself while their origins are known.
    RowByRow,
}

/// What a load has to do with a change log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Batch,
    /// Changes will follow.
    History,
    Changes,
}

pub struct LoadRequest<'a> {
    /// Unique to this load; it can name a stage.
    pub id: &'a str,
    pub source: &'a TableName,
    pub schema: &'a Schema,
    /// The types are guesses from text, which is what the rows will hold.
    pub inferred: bool,
    /// Some rows may delete a key.
    pub removals: bool,
    /// Replace the table's rows whatever the save mode says.
    pub reload: bool,
    /// Add to the table's rows whatever the save mode says. Never set with `reload`.
    pub keep: bool,
    /// All of the table's rows came from the last load of this job, or of its kin.
    pub own: bool,
    pub streaming: bool,
    pub phase: Phase,
    /// `None` in a batch.
    pub feed: Option<Feed>,
    pub care: Care,
}

/// How the engine must hand rows to writers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Any lane, any order.
    Unordered,
    /// As `Unordered`, with each row's origin as an extra last column.
    Numbered,
    /// In source order, on one lane.
    InOrder,
    /// In source order, a window at a time, with one image per key. Writing a window twice does no harm.
    ByKey,
    /// In source order, a window at a time, each under a stamp that is higher than all before it. A replay gets the
    /// same stamps, and never a window's start without its end. So a writer that keeps the last image of each key in a
    /// window, under its stamp, needs no transactions: no repeated or late write can win.
    Stamped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NulRule {
    #[default]
    Keep,
    Refuse,
    Strip,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnSource {
    pub name: String,
    /// The user's mapping asked for the target type, so values may be rounded to it.
    pub may_round: bool,
}

/// How one table is loaded. It is saved in the ledger and sent to workers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TargetPlan {
    pub name: String,
    /// What writers receive: the target's own names and types.
    pub schema: Schema,
    /// Where each of those columns comes from.
    pub sources: Vec<ColumnSource>,
    pub delivery: Delivery,
    /// Several writers may work at once.
    pub parallel: bool,
    /// There is one commit, at the end.
    pub atomic: bool,
    /// Under the job's save mode, loading the same rows again would double them.
    pub appends: bool,
    /// It appends, and the job names no save mode.
    pub appends_unasked: bool,
    /// None of the table's earlier rows stay.
    pub replaces: bool,
    /// Commits are costly, so unless the job sets an interval they are this many milliseconds apart.
    pub commit_interval: Option<u64>,
    /// Asks for [`Target::fit`] where the source has at least this weight.
    pub sample_above: Option<u64>,
    pub nul: NulRule,
    /// The zone of wall-clock times that go into columns of instants, unless the source names one.
    pub zone: Option<String>,
    /// What the load does, in a few words.
    pub summary: String,
    pub notices: Vec<String>,
    /// The connector's own part, as JSON.
    pub detail: String,
}

impl TargetPlan {
    /// Its rows wait out of sight until the load is finished.
    pub fn is_staged(&self) -> bool {
        matches!(self.delivery, Delivery::Unordered | Delivery::Numbered)
    }

    /// A plan that hands over the rows as they are.
    pub fn verbatim(name: String, schema: &Schema, summary: &str) -> Self {
        Self {
            name,
            schema: schema.clone(),
            sources: schema.names().map(|name| ColumnSource { name: name.into(), may_round: false }).collect(),
            delivery: Delivery::InOrder,
            parallel: false,
            atomic: false,
            appends: false,
            appends_unasked: false,
            replaces: false,
            commit_interval: None,
            sample_above: None,
            nul: NulRule::Keep,
            zone: None,
            summary: summary.into(),
            notices: Vec::new(),
            detail: String::new(),
        }
    }
}

pub enum Finish {
    Done,
    /// Nothing became visible. The load must be done again with more care.
    Redo {
        care: Care,
        reason: String,
    },
}

pub trait Target: Send {
    /// `None` for a sink that keeps nothing, and so starts afresh in each run.
    fn ledger(&mut self) -> Option<&mut dyn Ledger>;

    /// The table that each of the sink's source tables goes to. Those with the same answer form one load.
    fn tables_for(&mut self, sources: &[TableName]) -> Result<Vec<String>>;

    fn state(&mut self, source: &TableName) -> Result<TargetState>;

    /// Checks that the load can work and decides how. Changes nothing.
    fn plan(&mut self, request: &LoadRequest) -> Result<TargetPlan>;

    /// Suits a plan to the data. Each batch is a few rows from a stretch of the source of the given weight.
    fn fit(&mut self, _plan: &mut TargetPlan, _sample: &[(u64, Batch)]) -> Result<()> {
        Ok(())
    }

    /// The statements of `prepare` and `finish`, for the user to read.
    fn explain(&mut self, plan: &TargetPlan) -> Result<Vec<String>>;

    /// Makes what writers need, and commits.
    fn prepare(&mut self, plan: &TargetPlan, commit: &Commit) -> Result<()>;

    /// Prepares several loads in one commit, which is quicker. False where nothing was done, for whatever reason.
    fn prepare_all(&mut self, _plans: &[&TargetPlan], _commit: &Commit) -> Result<bool> {
        Ok(false)
    }

    /// The same for finishing.
    fn finish_all(&mut self, _plans: &[&TargetPlan], _commit: &Commit) -> Result<bool> {
        Ok(false)
    }

    /// Of the table that a prepared load will have filled. `None` where the target cannot tell.
    fn identity(&mut self, _plan: &TargetPlan) -> Result<Option<Identity>> {
        Ok(None)
    }

    /// Whether what earlier attempts committed under this plan is still there.
    fn can_resume(&mut self, plan: &TargetPlan) -> Result<bool>;

    /// Removes the stage and the rejected rows of a load that will not finish, and commits.
    fn abandon(&mut self, plan: &TargetPlan, commit: &Commit) -> Result<()>;

    /// Makes the load visible once all of its `rows` are committed, and commits. Called once, by the coordinator.
    fn finish(&mut self, plan: &TargetPlan, rows: u64, commit: &Commit) -> Result<Finish>;
}

#[must_use]
pub enum Written {
    Accepted,
    /// Some row is at fault, for this reason. Nothing of the call was kept, and earlier writes still stand.
    Refused(String),
}

/// Dropping a writer discards whatever it has not committed.
pub trait Writer: Send {
    /// Turns to a table. Called only with nothing uncommitted.
    fn open(&mut self, plan: &TargetPlan) -> Result<()>;

    /// Under [`Delivery::Stamped`], comes before each write. `stamp` is a time in milliseconds. It makes `intent`
    /// durable, or fails as fenced, and does not wait for earlier writes.
    fn stamp(&mut self, _stamp: i64, _intent: &Commit) -> Result<()> {
        Err(crate::Error::internal("this sink takes no stamps"))
    }

    fn write(&mut self, batches: &[Batch]) -> Result<Written>;

    /// Returns once the writes and `commit` are durable together, or fails as fenced.
    fn commit(&mut self, commit: &Commit) -> Result<()>;
}

//! The coordinator's connection to each sink, with what its ledger says.

use std::sync::Arc;

use jiff::Timestamp;
use karez_core::{Commit, Entries, Entry, Fence, Holder, Result, Session, Target};

use super::{RunOptions, new_id};
use crate::state::{Run, TableEntries};
use crate::{Job, Times};

pub struct Connected {
    pub target: Box<dyn Target>,
    pub entries: Entries,
    /// Sinks that share a ledger get the same one.
    pub fence: Fence,
}

pub fn connect(job: &Job, name: &str, holder: &Holder) -> Result<Vec<Connected>> {
    let session = Session { job: name.into(), holder: holder.clone(), print: Arc::new(drop), notice: Arc::new(drop) };
    let connect = |pipeline: &crate::Pipeline| {
        let target = pipeline.sink.inner.target(&session).map_err(|error| pipeline.sink.blame(error))?;
        let mut connected = Connected { target, entries: Entries::new(), fence: Fence::default() };
        connected.read().map(|()| connected)
    };
    job.pipelines.iter().map(connect).collect()
}

impl Connected {
    pub fn read(&mut self) -> Result<()> {
        self.entries = self.target.ledger().map_or(Ok(Entries::new()), |ledger| ledger.read())?;
        Ok(())
    }

    /// Reads again afterwards, since an earlier holder may have committed until now.
    pub fn claim(&mut self, held_before: bool) -> Result<()> {
        self.fence = self.target.ledger().map_or(Ok(Fence::default()), |ledger| ledger.claim(held_before))?;
        self.read()
    }

    pub fn commit_of(&self, entries: Vec<Entry>) -> Commit {
        Commit { fence: self.fence, entries, rejected: Vec::new() }
    }

    pub fn record(&mut self, entries: Vec<Entry>) -> Result<()> {
        let commit = self.commit_of(entries);
        self.target.ledger().map_or(Ok(()), |ledger| ledger.commit(&commit))
    }

    /// Gives up the table's unfinished load, if it has one.
    pub fn abandon(&mut self, table: &str) -> Result<()> {
        let Some((load, progress)) = TableEntries::of(&self.entries, table).load()? else { return Ok(()) };
        let commit = self.commit_of(load.removal(&progress));
        self.target.abandon(&load.target, &commit)
    }
}

pub fn earlier_runs(targets: &[Connected]) -> Result<Vec<Run>> {
    targets.iter().filter_map(|connected| Run::read(&connected.entries).transpose()).collect()
}

/// The interrupted run if there is one for this time, and else a new one. Also says which.
pub fn choose_run(earlier: &[Run], options: &RunOptions) -> (Run, bool) {
    let resumable = |run: &&Run| !run.finished && options.at.is_none_or(|at| at == run.times.at);
    if let Some(run) = earlier.iter().find(resumable) {
        return (Run { again: run.again || options.again, ..run.clone() }, true);
    }
    let success = |run: &Run| if run.finished { Some(run.times.at) } else { run.times.last_success };
    let times =
        Times { at: options.at.unwrap_or_else(Timestamp::now), last_success: earlier.iter().filter_map(success).max() };
    let run = Run {
        id: new_id(),
        times,
        scheduled: options.at.is_some(),
        again: options.again,
        finished: false,
        failed: false,
        places: Vec::new(),
    };
    (run, false)
}

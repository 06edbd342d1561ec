//! The coordinator's connection to each sink, with what its ledger says.

use std::sync::Arc;

use jiff::Timestamp;
use karez_core::{Commit, Entries, Entry, Fence, Holder, Result, Session, Target, from_json};

use super::RunOptions;
use crate::state::{DONE, Done, Run, TableEntries};
use crate::{Job, Times, new_id};

pub struct Connected {
    pub target: Box<dyn Target>,
    pub entries: Arc<Entries>,
    /// Sinks that share a ledger get the same one.
    pub fence: Fence,
    pub claimed: bool,
    /// Without a ledger, the entries last as long as this attempt.
    pub keeps_state: bool,
    /// Jobs whose names are alike up to a slash are kin.
    family: Option<String>,
}

pub fn session(name: &str, holder: &Holder) -> Session {
    Session { job: name.into(), holder: holder.clone(), print: Arc::new(drop), notice: Arc::new(drop) }
}

fn open(job: &Job, name: &str, holder: &Holder) -> Result<Vec<Connected>> {
    let session = session(name, holder);
    let open = |pipeline: &crate::Pipeline| {
        let target = pipeline.sink.inner.target(&session).map_err(|error| pipeline.sink.blame(error))?;
        let family = name.rfind('/').map(|slash| name[..=slash].into());
        Ok(Connected {
            target,
            entries: Arc::default(),
            fence: Fence::default(),
            claimed: false,
            keeps_state: pipeline.sink.inner.address().is_some(),
            family,
        })
    };
    job.pipelines.iter().map(open).collect()
}

pub fn connect(job: &Job, name: &str, holder: &Holder) -> Result<Vec<Connected>> {
    let mut targets = open(job, name, holder)?;
    targets.iter_mut().try_for_each(Connected::read).map(|()| targets)
}

/// Further connections, which know what the first do.
pub fn join(job: &Job, name: &str, holder: &Holder, first: &[Connected]) -> Result<Vec<Connected>> {
    let joined = |(own, first): (Connected, &Connected)| Connected {
        entries: first.entries.clone(),
        fence: first.fence,
        claimed: first.claimed,
        ..own
    };
    Ok(open(job, name, holder)?.into_iter().zip(first).map(joined).collect())
}

impl Connected {
    pub fn read(&mut self) -> Result<()> {
        if let Some(ledger) = self.target.ledger() {
            self.entries = ledger.read()?.into();
        }
        Ok(())
    }

    /// Reads again afterwards, since an earlier holder may have committed until now.
    pub fn claim(&mut self, held_before: bool) -> Result<()> {
        self.fence = self.target.ledger().map_or(Ok(Fence::default()), |ledger| ledger.claim(held_before))?;
        self.claimed = true;
        self.read()
    }

    /// The table's latest finished load by this job or its kin.
    pub fn last_done(&mut self, table: &str) -> Result<Option<Done>> {
        let of_kin = match self.target.ledger().zip(self.family.as_ref()) {
            Some((ledger, family)) => ledger.read_kin(family, table, DONE)?,
            None => Vec::new(),
        };
        let mut all: Vec<Done> = of_kin.iter().map(|json| from_json(json)).collect::<Result<_>>()?;
        all.extend(TableEntries::of(&self.entries, table).done()?);
        Ok(all.into_iter().max_by_key(|done| done.finished_at))
    }

    pub fn commit_of(&self, entries: Vec<Entry>) -> Commit {
        Commit { fence: self.fence, entries, ..Commit::default() }
    }

    pub fn record(&mut self, entries: Vec<Entry>) -> Result<()> {
        let commit = self.commit_of(entries);
        self.target.ledger().map_or(Ok(()), |ledger| ledger.commit(&commit))
    }

    pub fn record_and_read(&mut self, entries: Vec<Entry>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.note(&entries);
        self.record(entries).and_then(|()| self.read())
    }

    /// Stands in for the ledger of a sink that has none.
    pub fn note(&mut self, entries: &[Entry]) {
        for Entry { target, key, value } in entries.iter().filter(|_| !self.keeps_state).cloned() {
            let table = Arc::make_mut(&mut self.entries).entry(target).or_default();
            table.remove(&key);
            table.extend(value.map(|value| (key, value)));
        }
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
    let resumable = |run: &&Run| {
        (!run.finished && options.at.is_none_or(|at| at == run.times.at))
            || (run.submission.is_some() && run.submission == options.submission)
    };
    if let Some(run) = earlier.iter().find(resumable) {
        return (
            Run {
                again: run.again || options.again,
                finished: false,
                submission: options.submission.clone(),
                ..run.clone()
            },
            true,
        );
    }
    // A run for an earlier time does not set it back.
    let success = |run: &Run| run.times.last_success.max(run.finished.then_some(run.times.at));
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
        submission: options.submission.clone(),
    };
    (run, false)
}

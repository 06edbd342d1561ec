//! Follows a change log. Windows are written while the next is read, and only the end of a source transaction commits.

mod alter;
mod output;
mod separate;
mod table;

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread::Scope;
use std::time::Duration;

pub(crate) use alter::by_name;
use jiff::Timestamp;
use karez_core::{
    Altered, Applier, Change, Commit, Entry, Error, Fence, FollowRequest, LogReader, Memo, Reached, Result, Session,
    Share, Sink, Tracked,
};
use output::{Closing, Output, Places};
use serde::{Deserialize, Serialize};
use table::Table;
pub(crate) use table::{plan_changes, source_key};

use crate::pace::Pace;
use crate::state::{Followed, LogState, memo_entry, reload_mark};
use crate::worker::Worker;
use crate::{Report, Route};

const WINDOW_BYTES: usize = 16 << 20;
/// A writer that has nothing to do gets a smaller window, so that both halves work.
const EARLY_WINDOW_BYTES: usize = 2 << 20;
/// An idle stream commits this often, which frees the source's log and shows whether the run is fenced.
pub(crate) const IDLE_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// One source's log into one sink.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StreamTask {
    pub pipeline: usize,
    pub source: usize,
    pub share: Share,
    pub fence: Fence,
    pub log: LogState,
    pub tables: Vec<StreamTable>,
    /// The highest stamp of each target table.
    pub stamps: BTreeMap<String, i64>,
    /// Some history is new, and is a whole state only together with the changes made while it was read.
    pub commits_late: bool,
    pub until_caught_up: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StreamTable {
    pub target: String,
    pub route: Route,
    pub followed: Followed,
    pub marks: Arc<Memo>,
}

pub(crate) fn applier(sink: &Arc<dyn Sink>, session: &Session) -> Result<Box<dyn Applier>> {
    match sink.applier(session)? {
        Some(applier) => Ok(applier),
        None => Ok(Box::new(separate::Separate::new(sink, session)?)),
    }
}

pub(crate) fn follow(worker: &Worker, task: &StreamTask) -> Result<()> {
    let (sink, source) = (&worker.job.pipelines[task.pipeline].sink, &worker.job.sources[task.source]);
    let mut output = Output::new(worker, task)?;
    let tables = (0..task.tables.len()).map(|slot| Table::open(worker.job, task, slot, &mut output));
    let tables: Vec<Table> = tables.collect::<Result<_>>().map_err(|error| sink.blame(error))?;
    let tracked = |(table, known): (&Table, &StreamTable)| Tracked {
        marks: known.marks.clone(),
        table: table.input.table.clone(),
        state: table.followed.state.clone(),
        key: table.key.clone(),
    };
    let log = source.inner.log().expect("only a source with a log has a stream");
    let reader = log
        .follow(FollowRequest {
            name: &task.log.name,
            position: &task.log.position,
            tables: tables.iter().zip(&task.tables).map(tracked).collect(),
            share: task.share,
        })
        .map_err(|error| source.blame(error))?;
    if task.share.index == 0 {
        (worker.reports)(Report::Following { log: task.log.name.clone(), tables: tables.len() });
    }
    let output = Mutex::new(output);
    std::thread::scope(|scope| {
        let mut stream = Stream {
            worker,
            task,
            scope,
            output: &output,
            reader,
            tables,
            released: task.log.position.clone(),
            writing: None,
            entries: Vec::new(),
            marks: BTreeMap::new(),
            places: Places::default(),
            passed_over: 0,
            bytes: 0,
            memory: 0,
            dirty: false,
            needs_history: false,
        };
        stream.run()
    })
}

struct Stream<'scope, 'env> {
    worker: &'env Worker<'env>,
    task: &'env StreamTask,
    scope: &'scope Scope<'scope, 'env>,
    output: &'env Mutex<Output>,
    reader: Box<dyn LogReader>,
    tables: Vec<Table>,
    released: String,
    /// The window that is being written, which may end in a commit of a position.
    writing: Option<Receiver<Result<Option<String>>>>,
    /// For the next commit.
    entries: Vec<Entry>,
    /// The same, by table and key.
    marks: BTreeMap<(usize, String), String>,
    passed_over: u64,
    bytes: u64,
    places: Places,
    memory: usize,
    /// There are changes since the last commit.
    dirty: bool,
    needs_history: bool,
}

impl<'scope, 'env> Stream<'scope, 'env> {
    fn run(&mut self) -> Result<()> {
        let (mut pace, mut changes, mut has_caught_up) =
            (Pace::new(&self.worker.job.settings, None), Vec::new(), false);
        loop {
            let wait = if self.dirty { pace.wait() } else { LONGEST_POLL };
            let reached = self.reader.next(wait.clamp(Duration::from_millis(2), LONGEST_POLL), &mut changes)?;
            changes.drain(..).try_for_each(|change| self.take(change))?;
            self.settle(false)?;
            let room =
                if self.writing.is_some() { WINDOW_BYTES / self.task.share.count } else { 0 }.max(EARLY_WINDOW_BYTES);
            let (full, leaving) = (self.memory >= room, self.worker.is_leaving());
            let may_commit =
                |reached: &Reached| reached.caught_up || !self.task.commits_late || leaving || self.needs_history;
            let Some(reached) = reached.filter(may_commit) else {
                if leaving {
                    return self.settle(true);
                }
                if full {
                    self.send(None)?;
                }
                continue;
            };
            // A halted table has missed its part of these transactions. Tables that disagree already go on, so that
            // frequent resyncs cannot hold the stream still.
            if self.tables.iter().any(|table| table.halted)
                && (has_caught_up || !self.task.commits_late)
                && self.take_back()?
            {
                self.ask_for_history();
                return Ok(());
            }
            let just_caught_up = reached.caught_up && !std::mem::replace(&mut has_caught_up, true);
            let ends = leaving || self.needs_history || (reached.caught_up && self.task.until_caught_up);
            if ends
                || full
                || just_caught_up
                || if self.dirty { pace.is_due() } else { pace.since_commit() >= IDLE_INTERVAL }
            {
                self.send(Some(reached))?;
                pace.committed();
            }
            if ends {
                self.settle(true)?;
                if self.needs_history {
                    self.ask_for_history();
                }
                return Ok(());
            }
        }
    }

    fn ask_for_history(&self) {
        self.worker.end_attempt();
        (self.worker.reports)(Report::NeedsHistory);
    }

    /// Discards all since the last commit, and commits only which tables are to be copied again, if the sink can.
    fn take_back(&mut self) -> Result<bool> {
        self.settle(true)?;
        let entries = self.tables.iter().filter(|table| table.halted).map(|table| reload_mark(&table.target)).collect();
        let mut output = self.output.lock().expect("no holder panics");
        if !output.applier.discard()? {
            return Ok(false);
        }
        output.applier.commit(&Commit { fence: self.task.fence, entries, ..Commit::default() }).map(|()| true)
    }

    fn take(&mut self, change: Change) -> Result<()> {
        match change {
            Change::Rows { table, .. }
            | Change::Truncate { table }
            | Change::Alter { table, .. }
            | Change::Resync { table, .. }
                if self.tables[table].halted => {}
            Change::Rows { table, batch, bad_rows, zero_dates, bytes } => {
                self.worker.throttle.pass((batch.len() + bad_rows.len()) as u64, bytes, self.worker.stop);
                self.bytes += bytes;
                self.memory += self.tables[table].add(batch, bad_rows, zero_dates);
                self.dirty = true;
            }
            Change::Truncate { table } => {
                self.tables[table].refuse_if_merged("was truncated")?;
                self.tables[table].batches.clear();
                if !self.call(move |output| output.applier.truncate(table))? {
                    self.resync(table, "it was truncated");
                }
            }
            Change::Alter { table, altered } => self.alter(table, *altered)?,
            Change::Resync { table, reason } => self.resync(table, &reason),
            Change::Discover { name } => {
                (self.worker.session.notice)(format!("{name} is new, so the stream waits while it is taken in"));
                self.needs_history = true;
            }
            Change::Mark { table, key, value } => drop(self.marks.insert((table, key), value)),
            Change::Places { first, locate } => self.places.add(first, locate),
            Change::Empty { table, rows } => self.tables[table].counts.rows_empty += rows,
            Change::PassedOver(messages) => self.passed_over += messages,
            Change::Notice(message) => (self.worker.session.notice)(message),
        }
        Ok(())
    }

    fn alter(&mut self, slot: usize, altered: Altered) -> Result<()> {
        let (job, name) = (self.worker.job, altered.table.name.clone());
        let changes = self.tables[slot].changes(job, &altered)?;
        if !changes.is_empty() {
            let (source, told) = (name.clone(), alter::describe(&changes));
            let altering = self.call(move |output| output.applier.alter(&source, &changes));
            if !altering.map_err(|error| error.context(format!("cannot follow the change of {name} ({told})")))? {
                self.resync(slot, &format!("the target cannot follow in place ({told})"));
                return Ok(());
            }
            (self.worker.session.notice)(format!("{name}: {told}"));
        }
        let reshaped = altered.table.schema != self.tables[slot].input.table.schema;
        self.tables[slot].adopt(altered);
        if reshaped {
            self.send(None)?;
            self.settle(true)?;
            self.tables[slot].replan(job, &mut self.output.lock().expect("no holder panics"))?;
        }
        self.entries.push(self.tables[slot].followed.entry(&self.tables[slot].target));
        self.dirty = true;
        Ok(())
    }

    fn resync(&mut self, slot: usize, reason: &str) {
        let table = &mut self.tables[slot];
        (self.worker.session.notice)(format!("{} is copied again, because {reason}", table.input.table.name));
        self.entries.push(reload_mark(&table.target));
        (table.halted, self.needs_history) = (true, true);
    }

    fn start<T: Send + 'env>(
        &self,
        work: impl FnOnce(&mut Output) -> Result<T> + Send + 'scope,
    ) -> Receiver<Result<T>> {
        let ((sender, result), output) = (channel(), self.output);
        self.scope.spawn(move || sender.send(work(&mut output.lock().expect("no holder panics"))).ok());
        result
    }

    /// The source must hear from its reader, however long the target takes.
    fn wait<T>(&mut self, result: &Receiver<Result<T>>) -> Result<T> {
        loop {
            match result.recv_timeout(Duration::from_secs(1)) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => self.reader.release(&self.released)?,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::internal("a writer panicked")),
            }
        }
    }

    /// Runs after all changes so far.
    fn call<T: Send + 'env>(&mut self, work: impl FnOnce(&mut Output) -> Result<T> + Send + 'scope) -> Result<T> {
        self.send(None)?;
        self.settle(true)?;
        self.dirty = true;
        let result = self.start(work);
        self.wait(&result)
    }

    /// Takes note of the last window's end, if it has come or must be waited for.
    fn settle(&mut self, waits: bool) -> Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        let committed = match writing.try_recv() {
            Ok(result) => result?,
            Err(_) if waits => self.wait(&writing)?,
            Err(_) => {
                self.writing = Some(writing);
                None
            }
        };
        let Some(position) = committed else { return Ok(()) };
        self.released = position;
        self.reader.release(&self.released)
    }

    /// Starts to write the window, and with `reached` to commit.
    fn send(&mut self, reached: Option<Reached>) -> Result<()> {
        let place = self.reader.place();
        let mut parts: Vec<_> = self.tables.iter_mut().flat_map(|table| table.parts(&place)).collect();
        parts.sort_by_key(|part| !part.goes_first);
        let closing = reached.map(|reached| {
            let log = LogState {
                position: reached.position.clone(),
                as_of: reached.as_of,
                written: Timestamp::now(),
                ..self.task.log.clone()
            };
            self.entries.push(log.entry(self.task.pipeline, self.task.source));
            let marks = std::mem::take(&mut self.marks).into_iter();
            self.entries
                .extend(marks.map(|((table, key), value)| memo_entry(&self.tables[table].target, &key, &value.into())));
            self.dirty = false;
            Closing {
                entries: std::mem::take(&mut self.entries),
                reached,
                place,
                passed_over: std::mem::take(&mut self.passed_over),
                bytes: std::mem::take(&mut self.bytes),
            }
        });
        self.memory = 0;
        self.settle(true)?;
        let places = self.places.take();
        self.writing = Some(self.start(move |output| output.write(parts, &places, closing)));
        Ok(())
    }
}

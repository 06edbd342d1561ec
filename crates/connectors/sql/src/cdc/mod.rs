//! History and then the log, for any [`LogDatabase`].

mod images;
mod options;
mod reader;
mod refresh;
mod table;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use images::{Images, Origin};
use karez_core::{
    Code, Error, Extract, FollowRequest, HistoryRequest, Locator, Log, LogReader, Op, PlanRequest, Reached, Reader,
    Result, Source, SourcePlan, SourceTable, Split, TableName, Tracked, from_json, names,
};
pub use options::{CdcSettings, Format, StartupMode, StopMode, TableConfig, any_of, check_debezium};
pub use table::{Identity, TableImages, same_columns};

use crate::source::{Pool, Relation, ScanReader, Selection};
use crate::{JdbcSource, SourceConnection, SourceDatabase, TableRef};

/// A server that says nothing for this long, though it is asked to, is taken for dead.
pub const SILENCE: Duration = Duration::from_secs(28);

pub type Connection<'a> = &'a mut dyn SourceConnection;

/// How a table's history is read.
#[derive(Clone, Copy)]
pub struct Copying<'a> {
    /// False where it is left out.
    pub copies: bool,
    /// As [`SourceConnection::export_snapshot`] named it.
    pub snapshot: Option<&'a str>,
}

pub trait LogDatabase: Send + Sync {
    fn database(&self) -> Arc<dyn SourceDatabase>;

    /// Leaves out columns that the log lacks, and notes in [`SourceTable::detail`] whatever else must not change unseen.
    fn adapt(&self, connection: Connection, tables: &mut [SourceTable]) -> Result<()>;

    /// As in [`Log`].
    fn check(&self, connection: Connection, name: &str, tables: &[SourceTable]) -> Result<Vec<String>>;

    /// As in [`Log`].
    fn prepare(
        &self,
        connection: Connection,
        name: &str,
        tables: &[SourceTable],
        position: Option<&str>,
    ) -> Result<String>;

    /// Comes before the snapshot of any history.
    fn before_history(&self, _connection: Connection, _tables: &[SourceTable]) -> Result<()> {
        Ok(())
    }

    /// The table's [`Tracked::state`]. The connection is in the snapshot that the history will see, if there is one.
    fn state(
        &self,
        connection: Connection,
        table: &SourceTable,
        request: &HistoryRequest,
        copying: Copying,
    ) -> Result<String>;

    /// For an exact history that has no shared snapshot: begins one on this connection, and returns its state.
    fn pin(&self, _connection: Connection, _table: &SourceTable) -> Result<Option<String>> {
        Ok(None)
    }

    /// Also returns how each table's rows are identified.
    fn feed(&self, name: &str, position: &str, tables: &[Tracked]) -> Result<(Box<dyn Feed>, Vec<Identity>)>;

    /// As in [`Log`].
    fn forget(&self, _connection: Connection, _name: &str) -> Result<bool> {
        Ok(false)
    }
}

/// Decodes one log.
pub trait Feed {
    /// Takes in the next message. False if none came within `wait`.
    fn poll(&mut self, wait: Duration, images: &mut Images) -> Result<bool>;

    /// Looks at what the log does not tell. Called every few seconds.
    fn survey(&mut self, images: &mut Images) -> Result<()>;

    fn in_transaction(&self) -> bool;

    /// Called only between transactions.
    fn reached(&mut self, images: &mut Images) -> Result<Reached>;

    /// A log may tell of a commit before others can see it. Waits for that, or returns a clause that makes a query do so.
    fn await_visibility(&mut self) -> Result<String>;

    fn release(&mut self, position: &str) -> Result<()>;

    fn place(&self) -> String;
}

pub fn table_of(table: &SourceTable) -> Result<TableRef> {
    Ok(from_json::<Relation>(&table.detail)?.table.expect("a followed table is no query"))
}

/// Replaces the note that [`LogDatabase::adapt`] leaves, and returns the earlier one.
pub fn swap_note(table: &mut SourceTable, note: String) -> Result<Option<String>> {
    let mut relation: Relation = from_json(&table.detail)?;
    let earlier = relation.note.replace(note);
    table.detail = karez_core::to_json(&relation);
    Ok(earlier)
}

pub fn redefined(table: &SourceTable) -> Error {
    Error::new(Code::SourceChanged, format!("{} was altered while its history was being read", table.name))
}

/// The log no longer leads on from the saved position.
pub fn gap(cause: impl Into<String>) -> Error {
    Error::new(Code::Source, cause)
        .hint("changes may be missing, so nothing more is applied; `karez state reset JOB` makes the next run copy all tables again")
}

pub struct CdcSource {
    database: Box<dyn LogDatabase>,
    batch: JdbcSource,
    selection: Selection,
    settings: CdcSettings,
    /// The tables of all streams, until the first history is planned.
    prepared: Mutex<Vec<SourceTable>>,
}

impl CdcSource {
    pub fn new(database: Box<dyn LogDatabase>, settings: CdcSettings) -> Result<Self> {
        let everything = settings.table_names.is_empty() && settings.schema_pattern.is_some();
        let pattern = settings.table_pattern.as_deref().or(everything.then_some(".*"));
        if settings.table_names.is_empty() && pattern.is_none() {
            return Err(Error::job("set `table-names` or `table-pattern`"));
        }
        let selection = Selection::new(pattern, settings.schema_pattern.as_deref())?;
        let batch = JdbcSource::of_names(database.database(), &settings.table_names, selection.clone());
        Ok(Self { database, batch, selection, settings, prepared: Mutex::default() })
    }

    fn pool(&self) -> &Arc<Pool> {
        &self.batch.pool
    }

    fn apply_configs(&self, tables: &mut [SourceTable]) -> Result<()> {
        let known: Vec<String> = tables.iter().map(|table| table.name.to_string()).collect();
        for config in self.settings.configs.iter().filter(|config| !config.primary_keys.is_empty()) {
            let Some(table) = tables.iter_mut().find(|table| table.name.answers_to(&config.table)) else {
                return Err(Error::option("table-names-config", format!("{} is not among the tables", config.table))
                    .hint(names::suggest(&config.table, known.iter().map(String::as_str))));
            };
            let key = config.primary_keys.iter().map(|name| table.schema.require("table-names-config", name));
            let key: Vec<usize> = key.collect::<Result<_>>()?;
            table.starts_over |= key != table.schema.key;
            table.schema.key = key;
        }
        Ok(())
    }

    /// A statement fails when a column has gone since it was planned, and a new plan mends that.
    fn blame_change(&self, table: &SourceTable, error: Error) -> Error {
        let is_same = |now: &SourceTable| now.name == table.name && now.schema == table.schema;
        if error.code == Code::Source && self.tables().is_ok_and(|now| !now.iter().any(is_same)) {
            redefined(table)
        } else {
            error
        }
    }
}

impl Source for CdcSource {
    /// Without its tables, so that a job keeps its name, and its place in the log, when one is added.
    fn addresses(&self) -> Vec<String> {
        vec![format!("{}#log", self.pool().database.address())]
    }

    fn tables(&self) -> Result<Vec<SourceTable>> {
        let mut tables = self.batch.tables()?;
        self.pool().with(|connection| self.database.adapt(connection, &mut tables))?;
        self.apply_configs(&mut tables)?;
        for table in &mut tables {
            (table.extract, table.ops) = (Extract::Follow, Op::ALL.into());
            // A constraint may be dropped at the source, and a dropped column leaves NULLs in the target.
            table.schema.columns.iter_mut().for_each(|column| column.nullable = true);
        }
        Ok(tables)
    }

    fn browse(&self) -> Result<Vec<(TableName, Option<u64>)>> {
        self.batch.browse()
    }

    fn fingerprint(&self, table: &SourceTable) -> Result<String> {
        self.batch.fingerprint(table)
    }

    fn plan(&self, table: &SourceTable, request: &PlanRequest) -> Result<SourcePlan> {
        self.batch.plan(&SourceTable { extract: Extract::Plain, ..table.clone() }, request)
    }

    fn reader(&self, table: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>> {
        let open = || {
            if !ScanReader::wants_pin(split)? {
                return self.batch.reader(table, split, position);
            }
            // A pool of its own, so that its transaction ends with the reader.
            let pool = Arc::new(Pool::new(self.database.database()));
            let state = pool.with(|connection| self.database.pin(connection, table))?;
            Ok(Box::new(ScanReader::open(pool, table, split, position)?.at(state)) as Box<dyn Reader>)
        };
        open().map_err(|error| self.blame_change(table, error))
    }

    fn locator(&self, table: &SourceTable) -> Box<dyn Locator> {
        self.batch.locator(table)
    }

    fn log(&self) -> Option<&dyn Log> {
        Some(self)
    }
}

impl Log for CdcSource {
    fn check(&self, name: &str, tables: &[SourceTable]) -> Result<Vec<String>> {
        self.pool().with(|connection| self.database.check(connection, name, tables))
    }

    fn prepare(&self, name: &str, tables: &[SourceTable], position: Option<&str>) -> Result<String> {
        self.prepared.lock().expect("no holder panics").extend_from_slice(tables);
        self.pool().with(|connection| self.database.prepare(connection, name, tables, position))
    }

    fn history(&self, table: &SourceTable, request: &HistoryRequest) -> Result<(SourcePlan, String)> {
        // A table that turns up later is new from its first row.
        let is_named = self.settings.table_names.iter().any(|name| table.name.answers_to(name));
        let copies = self.settings.startup == StartupMode::Initial || request.reload || !(request.first || is_named);
        let plan = || {
            let mut prepared = self.prepared.lock().expect("no holder panics");
            if !prepared.is_empty() {
                self.pool()
                    .with(|connection| self.database.before_history(connection, &std::mem::take(&mut *prepared)))?;
            }
            drop(prepared);
            let splits = self.plan(table, &PlanRequest::everything(request.lanes, 0))?.splits;
            let (snapshot, state) = self.batch.in_snapshot(|connection, snapshot| {
                self.database.state(connection, table, request, Copying { copies, snapshot })
            })?;
            let pinned = |split| ScanReader::with_snapshot(split, snapshot.clone(), request.key.is_empty());
            let splits = splits.into_iter().filter(|_| copies).map(pinned).collect::<Result<_>>()?;
            Ok((SourcePlan { splits, ..SourcePlan::default() }, state))
        };
        plan().map_err(|error| self.blame_change(table, error))
    }

    fn follow(&self, FollowRequest { name, position, tables, .. }: FollowRequest) -> Result<Box<dyn LogReader>> {
        let (feed, identities) = self.database.feed(name, position, &tables)?;
        let prints_hex = self.pool().with(|connection| Ok(connection.syntax().prints_hex))?;
        let images = Images::new(tables, identities, prints_hex, self.settings.follows_columns);
        Ok(Box::new(reader::FeedReader::new(feed, images, self.pool().clone(), self.selection.clone())))
    }

    fn forget(&self, name: &str) -> Result<bool> {
        self.pool().with(|connection| self.database.forget(connection, name))
    }

    fn ends(&self) -> bool {
        self.settings.stop == StopMode::Latest
    }
}

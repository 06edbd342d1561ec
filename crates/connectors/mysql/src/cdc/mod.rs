//! `MySQL-CDC`: the binlog, by GTIDs where the server has them, and else by file and offset.

mod alter;
mod definition;
mod dump;
mod feed;
#[cfg(test)]
mod fuzz;
mod json;
mod mark;
mod precheck;
mod rows;
mod statement;
mod tokens;
mod values;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use definition::Definition;
use karez_core::{Error, HistoryRequest, Result, SourceTable, Tracked, digest, from_json, to_json};
use karez_sql::cdc::{
    CdcSource, Connection, Copying, Feed, Identity, LogDatabase, StartupMode, any_of, gap, redefined, same_columns,
    swap_note, table_of,
};
use karez_sql::{SourceDatabase, cdc_options};
use mark::Mark;
use serde::{Deserialize, Serialize};

use crate::Mysql;

cdc_options! {
    /// Copies tables of MySQL 5.7 or later, and then follows their changes.
    MysqlCdcOptions {
        /// The databases in which `table-pattern` looks. With neither that nor `table-names`, all of their tables are followed.
        #[serde(default)]
        database_names: Vec<String>,
        /// The same, as a regular expression.
        database_pattern: Option<String>,
        /// A number or a range such as `5400-5408`, unique among the server's replicas. Default: made from the job's name and its target.
        server_id: Option<String>,
        /// Under `startup.mode = specific`, the binlog file to begin in.
        #[serde(rename = "startup.specific-offset.file")]
        start_file: Option<String>,
        /// The offset of a transaction in that file.
        #[serde(rename = "startup.specific-offset.pos")]
        start_offset: Option<u64>,
        /// Follow tables whose foreign keys cascade, and miss what those do. Default: false.
        #[serde(default)]
        ignore_cascades: bool,
    } ignoring ["int_type_narrowing"]
}

fn unknown() -> Error {
    gap("the binlog has an event that Karez cannot read")
}

/// A stored format: see `LEDGER_FORMAT`.
#[derive(Serialize, Deserialize)]
struct Position {
    mark: Mark,
    /// For each XA transaction that has not ended: the tables that it changes, and whether the target has those changes.
    prepared: BTreeMap<String, BTreeMap<String, bool>>,
}

/// The same.
#[derive(Serialize, Deserialize)]
struct State {
    since: Mark,
    has_history: bool,
    definition: Definition,
}

struct MysqlLog {
    database: Arc<Mysql>,
    options: MysqlCdcOptions,
    /// Those of `server-id` that no stream has taken yet.
    server_ids: Option<Mutex<RangeInclusive<u32>>>,
    /// One serves all of an attempt's histories.
    mark: Mutex<Option<Mark>>,
}

fn id_range(ids: &str) -> Result<RangeInclusive<u32>> {
    let number = |text: &str| text.trim().parse().ok().filter(|&id| id > 0);
    let (first, last) = ids.split_once('-').unwrap_or((ids, ids));
    let range = number(first).zip(number(last)).map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.ok_or_else(|| Error::option("server-id", "`server-id` is a number above 0, or a range"))
}

impl MysqlCdcOptions {
    pub fn source(self) -> Result<CdcSource> {
        if (self.startup_mode == StartupMode::Specific) != (self.start_file.is_some() && self.start_offset.is_some()) {
            return Err(Error::option(
                "startup.mode",
                "`startup.mode = specific` goes with `startup.specific-offset.file` and `.pos`",
            ));
        }
        let server_ids = self.server_id.as_deref().map(id_range).transpose()?.map(Mutex::new);
        let (database, settings) = (
            Mysql::new(&self.login())?,
            self.settings(any_of(&self.database_names).or(self.database_pattern.clone()))?,
        );
        let log = MysqlLog { database: Arc::new(database), options: self, server_ids, mark: Mutex::default() };
        CdcSource::new(Box::new(log), settings)
    }
}

/// The definition that the table was planned with, if it is still that.
fn planned_definition(connection: Connection, table: &SourceTable) -> Result<Definition> {
    let definition = Definition::read(connection, &table_of(table)?)?.ok_or_else(|| redefined(table))?;
    let planned = swap_note(&mut table.clone(), String::new())?;
    if planned == Some(digest(&definition)) { Ok(definition) } else { Err(redefined(table)) }
}

impl MysqlLog {
    fn mark(&self, connection: Connection) -> Result<Mark> {
        let mut mark = self.mark.lock().expect("no holder panics");
        let known = mark.take().map_or_else(|| Mark::visible(connection), Ok)?;
        Ok(mark.insert(known).clone())
    }

    fn start(&self, connection: Connection) -> Result<Mark> {
        match (self.options.startup_mode, self.options.start_file.clone().zip(self.options.start_offset)) {
            (StartupMode::Earliest, _) => Mark::earliest(connection),
            (_, Some((file, offset))) => Ok(Mark { file, offset, gtids: None, ..Mark::now(connection)? }),
            _ => self.mark(connection),
        }
    }
}

impl LogDatabase for MysqlLog {
    fn database(&self) -> Arc<dyn SourceDatabase> {
        self.database.clone()
    }

    fn adapt(&self, connection: Connection, tables: &mut [SourceTable]) -> Result<()> {
        for table in tables {
            let definition = Definition::read(connection, &table_of(table)?)?;
            let definition =
                definition.filter(|found| found.columns.iter().map(|column| &*column.name).eq(table.schema.names()));
            let definition = definition.ok_or_else(|| redefined(table))?;
            table.schema.columns = definition.columns.iter().map(definition::Declared::column).collect();
            swap_note(table, digest(&definition))?;
        }
        Ok(())
    }

    fn check(&self, connection: Connection, _: &str, tables: &[SourceTable]) -> Result<Vec<String>> {
        let tables = tables.iter().map(table_of).collect::<Result<Vec<_>>>()?;
        precheck::server(connection, &tables)?;
        tables
            .iter()
            .filter(|_| !self.options.ignore_cascades)
            .try_for_each(|table| precheck::cascades(connection, table))?;
        Ok(Vec::new())
    }

    fn prepare(&self, connection: Connection, _: &str, _: &[SourceTable], position: Option<&str>) -> Result<String> {
        if let Some(position) = position {
            return from_json::<Position>(position)?.mark.check(connection).map(|()| position.into());
        }
        let mark = self.start(connection)?;
        mark.check(connection).map_err(|error| match self.options.start_file {
            Some(_) => error.hint("name an offset that the server still has, or remove `startup.mode`"),
            None => error,
        })?;
        Ok(to_json(&Position { mark, prepared: BTreeMap::new() }))
    }

    fn state(
        &self,
        connection: Connection,
        table: &SourceTable,
        request: &HistoryRequest,
        Copying { copies, .. }: Copying,
    ) -> Result<String> {
        let since = if request.dry || (request.first && !copies) { Mark::default() } else { self.mark(connection)? };
        let (definition, name) = (planned_definition(connection, table)?, table_of(table)?);
        if !same_columns(&request.key, &definition.key_columns()) {
            precheck::whole_rows(connection, &name)?;
        }
        if request.key.is_empty() && copies {
            precheck::may_lock(connection, &name)?;
        }
        Ok(to_json(&State { since, has_history: copies, definition }))
    }

    /// While the table is locked, no change of it is between the binlog and the engine.
    fn pin(&self, connection: Connection, table: &SourceTable) -> Result<Option<String>> {
        const PATIENCE: &str = "SET lock_wait_timeout = 5";
        let (mut locker, name) = (self.database.connect()?, crate::types::SYNTAX.table(&table_of(table)?));
        [PATIENCE, &format!("LOCK TABLES {name} READ")].iter().try_for_each(|sql| locker.query(sql).map(drop))?;
        let start = [PATIENCE, "START TRANSACTION WITH CONSISTENT SNAPSHOT", &format!("SELECT 1 FROM {name} LIMIT 0")];
        start.iter().try_for_each(|sql| connection.query(sql).map(drop))?;
        let since = Mark::now(connection)?;
        locker.query("UNLOCK TABLES")?;
        Ok(Some(to_json(&State { since, has_history: true, definition: planned_definition(connection, table)? })))
    }

    fn feed(&self, name: &str, position: &str, tables: &[Tracked]) -> Result<(Box<dyn Feed>, Vec<Identity>)> {
        // High numbers, which people seldom choose.
        let default_id = u32::from_str_radix(&digest(&name)[..8], 16).expect("hex") | 1 << 31;
        let id = self.server_ids.as_ref().map_or(Some(default_id), |ids| ids.lock().expect("no holder panics").next());
        let id = id.ok_or_else(|| {
            Error::option("server-id", "`server-id` needs a number for each sink").hint("give it a range")
        })?;
        let (feed, identities) = feed::MysqlFeed::open(&self.database.config, id, position, tables)?;
        Ok((Box::new(feed), identities))
    }
}

//! SQLite, built into the binary.

mod bind;
mod catalog;
mod dialect;
mod source;

use std::path::PathBuf;
use std::time::Duration;

use karez_core::{Batch, Code, Column, Error, Result, Schema, Session};
use karez_sql::{
    Connection, Database, Dialect, DialectName, Login, Right, Rows, SourceConnection, SourceDatabase, SqlError,
    SqlResult, Statement, TableInfo, TableRef, quote,
};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags};

pub const URL_PREFIX: &str = "jdbc:sqlite:";

/// A job's SQL must not reach other files.
fn confine(connection: rusqlite::Connection) -> rusqlite::Result<rusqlite::Connection> {
    connection.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_ATTACHED, 0).map(|_| connection)
}

pub struct Sqlite {
    path: PathBuf,
}

impl Sqlite {
    pub fn new(options: &Login) -> Result<Self> {
        let path = options.url[URL_PREFIX.len()..].split('?').next().unwrap_or_default();
        let path = path.strip_prefix("file:").unwrap_or(path);
        if path.is_empty() || path == ":memory:" {
            return Err(
                Error::option("url", "a SQLite database must be a file").hint("write jdbc:sqlite:/path/to/data.db")
            );
        }
        if options.dialect.is_some_and(|dialect| dialect != DialectName::Sqlite) {
            return Err(Error::option("dialect", "SQLite speaks no other dialect"));
        }
        let path = std::path::absolute(path).map_err(|error| Error::option("url", format!("bad path: {error}")))?;
        Ok(Self { path: path.components().collect() })
    }
}

impl Database for Sqlite {
    fn takes_one_writer(&self) -> bool {
        true
    }

    fn open(&self, _: &Session) -> Result<Box<dyn Connection>> {
        if !self.path.parent().is_some_and(|folder| folder.is_dir()) {
            let error = Error::new(Code::Target, format!("the folder of {} does not exist", self.path.display()));
            return Err(Error { option: Some("url"), ..error.hint("create it, or mend `url`") });
        }
        let mut connection = SqliteConnection { path: self.path.clone(), open: None, dialect: dialect::sqlite() };
        if self.path.exists() {
            connection.open()?;
        }
        Ok(Box::new(connection))
    }
}

impl SourceDatabase for Sqlite {
    fn address(&self) -> String {
        format!("sqlite:{}", self.path.display())
    }

    fn name(&self) -> Option<String> {
        None
    }

    fn connect(&self) -> Result<Box<dyn SourceConnection>> {
        Ok(Box::new(source::SqliteSource::open(self.path.clone())?))
    }
}

struct SqliteConnection {
    path: PathBuf,
    /// A missing file is made only by the first statement, so that `karez check` leaves none behind.
    open: Option<rusqlite::Connection>,
    dialect: Dialect,
}

impl SqliteConnection {
    fn open(&mut self) -> SqlResult<&rusqlite::Connection> {
        if self.open.is_none() {
            let flags =
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let opened = rusqlite::Connection::open_with_flags(&self.path, flags).and_then(confine).and_then(
                |mut connection| {
                    // SQLite's own waits grow to 100 ms, and would rarely catch the gap between another run's transactions.
                    connection.busy_handler(Some(|tries| {
                        std::thread::sleep(Duration::from_micros(200));
                        tries < 100_000
                    }))?;
                    // Renaming a stage must leave the views and foreign keys that name the table as they are.
                    connection.execute_batch(
                        "PRAGMA legacy_alter_table = ON; PRAGMA cache_size = -32000; PRAGMA temp_store = FILE",
                    )?;
                    Ok(connection)
                },
            );
            self.open = Some(opened.map_err(|error| Error::from(failure(error)).context(self.path.display()))?);
        }
        Ok(self.open.as_ref().expect("opened above"))
    }
}

fn failure(error: rusqlite::Error) -> SqlError {
    let other = |code| Error::new(code, error.to_string());
    SqlError::Other(match error.sqlite_error_code() {
        Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
            return SqlError::Row(error.to_string());
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            other(Code::Busy).hint("another program holds the database in a transaction")
        }
        Some(ErrorCode::DiskFull) => other(Code::Busy).hint("make room on the disk"),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
            other(Code::Denied).hint("the file and its folder must both be writable")
        }
        _ => other(Code::Target),
    })
}

impl Connection for SqliteConnection {
    fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn execute(&mut self, sql: &str) -> SqlResult<()> {
        self.open()?.execute_batch(sql).map_err(failure)
    }

    fn query(&mut self, sql: &str) -> SqlResult<Rows> {
        let mut statement = self.open()?.prepare(sql).map_err(failure)?;
        let width = statement.column_count();
        let text = |value: ValueRef| match value {
            ValueRef::Null => String::new(),
            ValueRef::Integer(integer) => integer.to_string(),
            ValueRef::Real(real) => real.to_string(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        };
        let rows = statement.query_map([], |row| (0..width).map(|column| row.get_ref(column).map(text)).collect());
        rows.and_then(Iterator::collect).map_err(failure)
    }

    fn insert(&mut self, table: &TableRef, columns: &[Column], batches: &[Batch]) -> SqlResult<()> {
        let names: Vec<String> = columns.iter().map(|column| quote(&column.name)).collect();
        let sql = format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), vec!["?"; names.len()].join(", "));
        self.execute_each(&Statement::parse(&sql, &Schema::keyless(columns.into()))?, columns, batches)
    }

    fn execute_each(&mut self, statement: &Statement, columns: &[Column], batches: &[Batch]) -> SqlResult<()> {
        let mut prepared = self.open()?.prepare(&statement.with_markers('?')).map_err(failure)?;
        let mut scratch = Vec::new();
        for batch in batches {
            let views = batch.views();
            for row in 0..batch.len() {
                for (index, &column) in statement.parameters.iter().enumerate() {
                    let value = bind::value(&views[column], row, &columns[column], &mut scratch)?;
                    prepared.raw_bind_parameter(index + 1, value).map_err(failure)?;
                }
                prepared.raw_execute().map_err(failure)?;
            }
        }
        Ok(())
    }

    fn describe(&mut self, table: &TableRef) -> Result<Option<TableInfo>> {
        if self.open.is_none() && !self.path.exists() { Ok(None) } else { catalog::describe(self, &table.name) }
    }

    fn has_schema(&mut self, _: &str) -> Result<bool> {
        Ok(true)
    }

    /// SQLite has no rights but the file's.
    fn check_right(&mut self, _: Right) -> Result<()> {
        match self.open.as_ref().map(|connection| connection.is_readonly(rusqlite::MAIN_DB)) {
            Some(Ok(true)) => {
                Err(Error::new(Code::Denied, format!("{} is read-only", self.path.display())).hint("make it writable"))
            }
            _ => Ok(()),
        }
    }

    /// A process's locks end with it, and SQLite has no way to end them sooner.
    fn evict_stale_sessions(&mut self, _: bool) -> Result<()> {
        Ok(())
    }
}

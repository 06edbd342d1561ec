//! Reading. A column may hold any value, so one that does not fit its declared type is a bad row.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use karez_core::{Code, Column, DataType, Error, Result, Schema, Value, text};
use karez_sql::{
    Connection, Decoder, Described, Horizon, Listed, RawRows, Rows, SortKey, SourceConnection, Syntax, TableRef,
    literal, quote,
};
use rusqlite::OpenFlags;
use rusqlite::types::ValueRef;

use crate::{SqliteConnection, dialect, failure};

/// The limits of one fetch, in cells and bytes, and the rows to add to.
type Request = (RawRows, usize, usize);

/// The rows, and whether more follow.
type Answer = Result<(RawRows, bool)>;

pub struct SqliteSource {
    connection: SqliteConnection,
    /// A statement borrows its connection, so a scan has a thread of its own.
    scan: Option<(SyncSender<Request>, Receiver<Answer>)>,
}

fn failed(error: rusqlite::Error) -> Error {
    Error::from(failure(error)).of_source()
}

fn open(path: &Path, access: OpenFlags) -> Result<rusqlite::Connection> {
    let opened = rusqlite::Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX);
    opened.and_then(crate::confine).map_err(failed)
}

/// SQLite keeps to no length or scale.
fn data_type(declared: &str) -> DataType {
    match dialect::parse_type(declared) {
        Some(DataType::Decimal { .. } | DataType::Numeric { .. }) => DataType::NUMERIC,
        Some(DataType::Other(_)) | None => DataType::TEXT,
        Some(data_type) => data_type,
    }
}

fn serve(path: &Path, sql: &str, requests: &Receiver<Request>, answer: &SyncSender<Answer>) -> Result<()> {
    let connection = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = connection.prepare(sql).map_err(failed)?;
    let (width, mut found) = (statement.column_count(), statement.raw_query());
    for (mut rows, max_cells, max_bytes) in requests {
        let mut more = true;
        while more && rows.cells.len() < max_cells && rows.data.len() < max_bytes {
            match found.next().map_err(failed)? {
                Some(row) => (0..width).for_each(|column| add_cell(row.get_ref_unwrap(column), &mut rows)),
                None => more = false,
            }
        }
        // The reader may have gone, and then no request follows.
        answer.send(Ok((rows, more))).ok();
    }
    Ok(())
}

fn add_cell(value: ValueRef, rows: &mut RawRows) {
    let start = rows.data.len() as u32;
    match value {
        ValueRef::Null => return rows.cells.push(None),
        ValueRef::Integer(integer) => text::write(&Value::Integer(integer), &DataType::Int64, &mut rows.data),
        ValueRef::Real(real) => write!(rows.data, "{real:?}").expect("writing to memory"),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => rows.data.extend_from_slice(bytes),
    }
    rows.cells.push(Some(start..rows.data.len() as u32));
}

impl SqliteSource {
    pub fn open(path: PathBuf) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::new(Code::Source, format!("{} does not exist", path.display())).hint("mend `url`"));
        }
        let open = Some(open(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?);
        Ok(Self { connection: SqliteConnection { path, open, dialect: dialect::sqlite() }, scan: None })
    }

    fn number(&mut self, sql: &str) -> Result<u64> {
        Ok(self.query(sql)?.concat().concat().parse().unwrap_or(0))
    }
}

impl SourceConnection for SqliteSource {
    fn syntax(&self) -> Syntax {
        // A column of a query has no affinity, and would find every number below every text.
        let literal = |value: &str, data_type: &DataType| match value.parse::<f64>() {
            Ok(number) if number.is_finite() && data_type.is_number() => value.into(),
            _ => literal(value),
        };
        // A time is text, which may have a `T` or an offset in one row and not in the next.
        let comparable = |sql: String, data_type: &DataType| match data_type.has_date() {
            true => format!("coalesce(strftime('%Y-%m-%d %H:%M:%f', {sql}), {sql})"),
            false => sql,
        };
        Syntax { literal, comparable, ..Syntax::STANDARD }
    }

    fn query(&mut self, sql: &str) -> Result<Rows> {
        self.connection.query(sql).map_err(|error| Error::from(error).of_source())
    }

    /// A leaf page has one cell for each row.
    fn tables(&mut self) -> Result<Vec<Listed>> {
        let rows = self.query(
            "SELECT name, (SELECT sum(ncell) FROM dbstat WHERE name = t.name AND pagetype = 'leaf') FROM pragma_table_list AS t \
             WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY 1",
        )?;
        Ok(rows.iter().map(|row| Listed::new("", &row[0], &row[1])).collect())
    }

    fn describe_table(&mut self, table: &TableRef) -> Result<Option<Described>> {
        let found = self.connection.describe(table).map_err(Error::of_source)?;
        let Some(found) = found.filter(|_| table.schema.as_ref().is_none_or(|schema| schema == "main")) else {
            return Ok(None);
        };
        let columns = found.columns.iter().map(|column| Column {
            nullable: column.nullable,
            ..Column::new(&column.name, data_type(&column.sql_type))
        });
        let mut schema = Schema::keyless(columns.collect());
        schema.key = found.primary_key.iter().filter_map(|name| schema.find(name)).collect();
        // A key may hold NULLs and values of any kind, and then its printed values bound no range.
        let stray = |&index: &usize| {
            let kind = if schema.columns[index].data_type == DataType::Int64 { "integer" } else { "text" };
            format!("typeof({}) <> '{kind}'", quote(&schema.columns[index].name))
        };
        let strays = schema.key.iter().map(stray).collect::<Vec<_>>().join(" OR ");
        let ordered =
            !strays.is_empty() && self.number(&format!("SELECT 1 FROM {} WHERE {strays} LIMIT 1", found.table))? == 0;
        let kinds = |&index: &usize| format!("count(DISTINCT typeof({})) > 1", quote(&schema.columns[index].name));
        let mixed = schema.key.iter().map(kinds).collect::<Vec<_>>().join(" OR ");
        // To SQLite 1 and '1' are two keys, and to any target one.
        if !ordered && !mixed.is_empty() && self.number(&format!("SELECT {mixed} FROM {}", found.table))? == 1 {
            schema.key.clear();
        }
        Ok(Some(Described { table: found.table, schema, ordered }))
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<Column>> {
        let statement = self.connection.open()?.prepare(sql).map_err(failed)?;
        let column =
            |found: rusqlite::Column| Column::new(found.name(), data_type(found.decl_type().unwrap_or_default()));
        Ok(statement.columns().map(column).collect())
    }

    fn grant(&mut self, _: &TableRef) -> Result<String> {
        Ok(format!("make {} readable", self.connection.path.display()))
    }

    fn size(&mut self, table: &TableRef) -> Result<u64> {
        self.number(&format!("SELECT pgsize FROM dbstat WHERE aggregate = TRUE AND name = {}", literal(&table.name)))
    }

    fn key_bounds(&mut self, table: &TableRef, key: &SortKey, _: u64, parts: u64) -> Result<Rows> {
        let rows = self.number(&format!("SELECT count(*) FROM {table}"))?;
        karez_sql::stepped_bounds(self, table, key, rows, parts)
    }

    /// There is one writer at a time, and asking for its place is the only way to learn of it.
    fn horizon(&mut self) -> Result<Horizon> {
        let now = jiff::Timestamp::now().as_microsecond();
        let probe = open(&self.connection.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        probe.busy_timeout(Duration::ZERO).map_err(failed)?;
        let quiet = match probe.execute_batch("BEGIN IMMEDIATE; ROLLBACK").map_err(failed) {
            Err(error) if error.code == Code::Busy => false,
            result => result.map(|()| true)?,
        };
        Ok(Horizon { now, earliest: quiet.then_some(now), quiet, exact: false })
    }

    /// `CURRENT_TIMESTAMP` is in UTC.
    fn before(&self, name: &str, micros: i64, data_type: &DataType) -> String {
        let function = if *data_type == DataType::Date { "date" } else { "datetime" };
        format!("{function}({name}) < {function}({}, 'unixepoch')", micros / 1_000_000)
    }

    fn start_scan(&mut self, sql: &str, _: &Schema) -> Result<Option<Decoder>> {
        let ((ask, requests), (answer, answers)) = (sync_channel(1), sync_channel(1));
        let (path, sql) = (self.connection.path.clone(), sql.to_owned());
        std::thread::spawn(move || {
            serve(&path, &sql, &requests, &answer).or_else(|error| answer.send(Err(error))).ok()
        });
        self.scan = Some((ask, answers));
        Ok(None)
    }

    fn fetch(&mut self, rows: &mut RawRows, max_cells: usize, max_bytes: usize) -> Result<bool> {
        let Some((ask, answers)) = self.scan.take() else { return Ok(false) };
        // A scan that has failed takes no request, and its error is waiting.
        ask.send((std::mem::take(rows), max_cells, max_bytes)).ok();
        let more;
        (*rows, more) = answers.recv().map_err(|_| Error::internal("a scan ended without a word"))??;
        self.scan = more.then_some((ask, answers));
        Ok(more)
    }
}

//! The ledger, in an HBase table. A job's entries are the cells of one row, so that a change to them and the test of
//! the fence are one atomic step. Each rejected row is a row of its own.

use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use hbase_client::{
    BatchWriter, CellKind, Client, Condition, Mutations, Row, SERVER_TIME, Scan, Scanner, TableName, TableState,
    WriteOptions,
};
use karez_core::{
    Commit, Entries, Entry, Error, Fence, Holder, KeptRow, LEDGER_FORMAT, Ledger, RejectedRow, Result, Session,
    from_json, to_json,
};
use serde::de::DeserializeOwned;

use crate::cluster::failure;

const STATE: &str = "state";
const REJECTED: &str = "rejected";
const FENCE: &[u8] = b"fence";
const FORMAT: &[u8] = b"format";
/// Stands between an entry's table and its key. No table's name has one.
const SEPARATOR: char = '/';

#[derive(Clone)]
pub struct LedgerRow {
    pub client: Arc<Client>,
    pub table: TableName,
    job: String,
    holder: Holder,
}

fn column(target: &str, key: &str) -> String {
    format!("{target}{SEPARATOR}{key}")
}

fn text(row: Option<&Row>, qualifier: &[u8]) -> Option<String> {
    let value = row?.value(STATE.as_bytes(), qualifier).filter(|value| !value.is_empty())?;
    Some(String::from_utf8_lossy(value).into_owned())
}

impl LedgerRow {
    pub fn new(client: Arc<Client>, table: TableName, session: &Session) -> Self {
        Self { client, table, job: session.job.clone(), holder: session.holder.clone() }
    }

    pub fn fenced(&self) -> Error {
        Error::fenced(&self.job)
    }

    fn exists(&self) -> Result<bool> {
        let exists = self.client.table_state(&self.table).map_err(failure)? != TableState::Missing;
        if exists && self.client.missing_family(&self.table, [STATE, REJECTED]).map_err(failure)?.is_some() {
            return Err(Error::option("ledger_table", format!("{} is not a ledger", self.table))
                .hint("set `ledger_table` to another name"));
        }
        Ok(exists)
    }

    /// The given cells, or all.
    fn fetch(&self, qualifiers: Vec<Bytes>) -> hbase_client::Result<Option<Row>> {
        self.client.first(
            &self.table,
            Scan { family: Some(STATE.into()), qualifiers, cache_blocks: true, ..Scan::row(self.job.clone().into()) },
        )
    }

    pub fn entry<T: DeserializeOwned>(&self, target: &str, key: &str) -> Result<Option<T>> {
        let column = column(target, key);
        let row = self.fetch(vec![column.clone().into()]).map_err(failure)?;
        text(row.as_ref(), column.as_bytes()).map(|json| from_json(&json)).transpose()
    }

    pub fn check_fence(&self, fence: Fence) -> hbase_client::Result<()> {
        let stands = text(self.fetch(vec![FENCE.into()])?.as_ref(), FENCE) == Some(fence.0.to_string());
        stands.then_some(()).ok_or(hbase_client::Error::Fenced)
    }

    fn if_fence_is(&self, expected: &str, mutations: Mutations) -> Result<bool> {
        let condition = Condition { family: STATE.as_bytes(), qualifier: FENCE, value: expected.as_bytes() };
        self.client
            .check_and_mutate(&self.table, &condition, mutations)
            .map_err(|error| failure(error).context(format!("the ledger {}", self.table)))
    }

    /// The server gives a checked write no earlier time than the checked cell's. Writing the fence each time so keeps
    /// the row's timestamps from falling, whatever the servers' clocks do. An empty cell is a removed entry.
    fn cells(&self, fence: Fence, entries: &[Entry]) -> Mutations {
        let mut cells = Mutations::default();
        let mut put = |qualifier: &[u8], value: &str| {
            cells.add(CellKind::Put, self.job.as_bytes(), (STATE.as_bytes(), qualifier), SERVER_TIME, value.as_bytes());
        };
        put(FENCE, &fence.0.to_string());
        put(FORMAT, &LEDGER_FORMAT.to_string());
        // Of two cells with the same time in one write, either might win.
        let latest: std::collections::BTreeMap<_, _> =
            entries.iter().map(|entry| (column(&entry.target, &entry.key), &entry.value)).collect();
        latest.iter().for_each(|(column, value)| put(column.as_bytes(), value.as_deref().unwrap_or_default()));
        cells
    }

    /// Deletes removed entries, but only those older than the fence, so that no delete can hide a later write.
    fn prune(&self, row: &Row, fence: Fence) -> Result<()> {
        let fence_time = row.cells.iter().find(|cell| cell.qualifier == FENCE).map_or(0, |cell| cell.timestamp);
        let mut deletes = Mutations::default();
        for cell in row.cells.iter().filter(|cell| cell.value.is_empty() && cell.timestamp < fence_time) {
            deletes.add(CellKind::DeleteColumn, &row.key, (&cell.family, &cell.qualifier), cell.timestamp, b"");
        }
        if deletes.is_empty() { Ok(()) } else { self.if_fence_is(&fence.0.to_string(), deletes).map(drop) }
    }

    fn plain_writer(&self) -> BatchWriter {
        let options = WriteOptions { max_in_flight: 4 << 20, ..WriteOptions::default() };
        BatchWriter::new(self.client.clone(), self.table.clone(), options, Box::new(|_| Ok(())))
    }

    /// The key says where the row came from, so a replay writes over it.
    fn keep_rejected(&self, rows: &[RejectedRow]) -> hbase_client::Result<()> {
        let (mut writer, format) = (self.plain_writer(), LEDGER_FORMAT.to_string());
        for rows in rows.chunks(100) {
            let mut cells = Mutations::default();
            for row in rows {
                let (key, line) = (
                    format!("{}\0{}\0{:016x}", self.job, row.load, row.origin),
                    row.location.line.map(|line| line.to_string()),
                );
                let named = [
                    ("format", &format),
                    ("job", &self.job),
                    ("target", &row.target),
                    ("source", &row.location.place),
                    ("reason", &row.reason),
                ];
                let optional = [("line", line.as_ref()), ("column_name", row.column.as_ref())];
                let mut put = |name: &str, value: &[u8]| {
                    cells.add(CellKind::Put, key.as_bytes(), (REJECTED.as_bytes(), name.as_bytes()), SERVER_TIME, value)
                };
                named.iter().for_each(|(name, value)| put(name, value.as_bytes()));
                optional.iter().for_each(|(name, value)| value.iter().for_each(|value| put(name, value.as_bytes())));
                // A row may have been rejected for being too large for a cell.
                for (index, part) in row.record.as_bytes().chunks(1 << 20).enumerate() {
                    put(&if index == 0 { "record".into() } else { format!("record_{index:03}") }, part);
                }
            }
            writer.send(cells)?;
        }
        writer.drain()
    }

    fn scan_rejected(&self, load: &str, cells: &[&'static str]) -> Scanner {
        let (prefix, qualifiers) = (format!("{}\0{load}", self.job), cells.iter().map(|&name| name.into()).collect());
        let (start, stop) = (Bound::Included(prefix.clone().into()), Bound::Excluded(format!("{prefix}~").into()));
        Scanner::new(&self.table, Scan { start, stop, family: Some(REJECTED.into()), qualifiers, ..Scan::default() })
    }

    /// Of one load, or with `""` of all.
    pub fn forget_rejected(&self, load: &str) -> Result<()> {
        let (mut scanner, mut writer) = (self.scan_rejected(load, &["job"]), self.plain_writer());
        while let rows @ [_, ..] = &scanner.next(&self.client, 1000).map_err(failure)?[..] {
            let mut deletes = Mutations::default();
            rows.iter().for_each(|row| {
                deletes.add(CellKind::DeleteFamily, &row.key, (REJECTED.as_bytes(), b""), SERVER_TIME, b"")
            });
            writer.send(deletes).map_err(failure)?;
        }
        writer.drain().map_err(failure)
    }
}

impl Ledger for LedgerRow {
    fn read(&mut self) -> Result<Entries> {
        let mut entries = Entries::new();
        let row = if self.exists()? { self.fetch(Vec::new()).map_err(failure)? } else { None };
        text(row.as_ref(), FORMAT)
            .iter()
            .try_for_each(|format| karez_core::check_ledger_format(format, &self.table.to_string()))?;
        for cell in row.iter().flat_map(|row| &row.cells).filter(|cell| !cell.value.is_empty()) {
            if let Some((target, key)) = String::from_utf8_lossy(&cell.qualifier).split_once(SEPARATOR) {
                entries
                    .entry(target.into())
                    .or_default()
                    .insert(key.into(), String::from_utf8_lossy(&cell.value).into());
            }
        }
        Ok(entries)
    }

    fn claim(&mut self, held_before: bool) -> Result<Fence> {
        if !held_before && !self.exists()? {
            let created = self.client.create_table(&self.table, &[STATE.into(), REJECTED.into()], Vec::new());
            created.map_err(|error| failure(error).context(format!("cannot create the ledger {}", self.table)))?;
        }
        loop {
            let row = self.fetch(Vec::new()).map_err(failure)?;
            let (seen, holder) =
                (text(row.as_ref(), FENCE).unwrap_or_default(), text(row.as_ref(), column("", "fence").as_bytes()));
            let (old, holder) = (Fence(seen.parse().unwrap_or(0)), holder.map(|json| from_json(&json)).transpose()?);
            let fence = self.holder.claim(&self.job, old, holder.as_ref(), held_before)?;
            let entry = Entry { target: String::new(), key: "fence".into(), value: Some(to_json(&self.holder)) };
            if self.if_fence_is(&seen, self.cells(fence, &[entry]))? {
                row.iter().try_for_each(|row| self.prune(row, fence))?;
                return Ok(fence);
            }
        }
    }

    fn commit(&mut self, commit: &Commit) -> Result<()> {
        if !commit.rejected.is_empty() {
            self.commit(&Commit { fence: commit.fence, ..Commit::default() })?;
            self.keep_rejected(&commit.rejected).map_err(failure)?;
        }
        let written = self.if_fence_is(&commit.fence.0.to_string(), self.cells(commit.fence, &commit.entries))?;
        written.then_some(()).ok_or_else(|| self.fenced())
    }

    /// The rows are not in order of time, so all are read.
    fn rejected(&mut self, limit: usize) -> Result<Vec<KeptRow>> {
        const CELLS: [&str; 6] = ["target", "source", "line", "column_name", "reason", "record"];
        let (mut scanner, mut kept) = (self.scan_rejected("", &CELLS), Vec::new());
        while let rows @ [_, ..] = &scanner.next(&self.client, 1000).map_err(failure)?[..] {
            kept.extend(rows.iter().map(|row| {
                let cell = |name: &str| {
                    row.value(REJECTED.as_bytes(), name.as_bytes()).map(|value| String::from_utf8_lossy(value).into())
                };
                let at = jiff::Timestamp::from_millisecond(row.cells[0].timestamp).unwrap_or_default();
                KeptRow::new(CELLS.map(|name| cell(name).unwrap_or_default()), at)
            }));
            kept.sort_by_key(|row| std::cmp::Reverse(row.at));
            kept.truncate(limit);
        }
        Ok(kept)
    }

    fn erase(&mut self) -> Result<()> {
        self.forget_rejected("")?;
        let (mut writer, mut delete) = (self.plain_writer(), Mutations::default());
        delete.add(CellKind::DeleteFamily, self.job.as_bytes(), (STATE.as_bytes(), b""), SERVER_TIME, b"");
        writer.send(delete).and_then(|()| writer.drain()).map_err(failure)
    }
}

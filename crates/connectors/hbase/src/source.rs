//! Reads a table, one split for each region. Each row is whole, but the table is not a snapshot.

use std::borrow::Cow;
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use hbase_client::{Client, Row, Scan, Scanner, TableState};
use karez_core::options::{Options, SchemaOptions};
use karez_core::text::{Misfit, Parser, TextFormat};
use karez_core::{
    BadRow, Batch, Chunk, Code, Column, Error, Extract, Location, Locator, Op, PlanRequest, Reader, Result, Schema,
    Source, SourcePlan, SourceTable, Split, TableName, from_json, to_json,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cells::{self, Encoding};
use crate::cluster::{self, Cluster};

const ROW_KEY: &str = "rowkey";
/// A region's size is not known before it is read, so each counts the same.
const REGION_WEIGHT: u64 = 16 << 20;

/// Reads the newest cells of an HBase 2 table.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HbaseSourceOptions {
    /// Such as `host1:2181,host2:2181`.
    zookeeper_quorum: String,
    /// `table` or `namespace:table`.
    table: String,
    /// Columns named `rowkey` or `family:qualifier`. The key is `rowkey` unless it names another.
    schema: SchemaOptions,
    /// As the sink's.
    #[serde(default)]
    hbase_extra_config: serde_json::Value,
    /// Of text in cells. Default: `utf8`.
    #[serde(default)]
    encoding: Encoding,
    /// The most rows in one call. Default: as many as fill 2 MiB.
    caching: Option<i32>,
    /// Let the scan fill the servers' block cache. Default: false.
    #[serde(default)]
    cache_blocks: bool,
    /// The row key is read like a cell and not as text, and `\xFF` in its bounds is a byte. Default: false.
    #[serde(default)]
    is_binary_rowkey: bool,
    /// Default: the first row.
    start_rowkey: Option<String>,
    /// Default: the last row.
    end_rowkey: Option<String>,
    /// Default: true.
    start_row_inclusive: Option<bool>,
    /// Default: false.
    end_row_inclusive: Option<bool>,
    /// Only cells of this time, in milliseconds, or later.
    start_timestamp: Option<u64>,
    /// Only cells before this time.
    end_timestamp: Option<u64>,
}

impl Options for HbaseSourceOptions {
    const IGNORED: &[&str] = &["batch"];
}

pub struct HbaseSource(Arc<Shared>);

struct Shared {
    options: HbaseSourceOptions,
    cluster: Cluster,
    table: hbase_client::TableName,
    schema: Schema,
    scan: Scan,
}

/// A region's keys when the load was planned, in hexadecimal. It is read whole however it splits or merges later.
#[derive(Serialize, Deserialize)]
struct KeyRange {
    start: String,
    end: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// In hexadecimal.
    after: String,
    rows: u64,
}

/// Faults that would be a target's are this source's.
fn failure(error: hbase_client::Error) -> Error {
    let error = cluster::failure(error);
    Error { code: if error.code == Code::Target { Code::Source } else { error.code }, ..error }
}

/// Reads `\xFF` as a byte, as HBase's shell does.
fn unescape(text: &str) -> Vec<u8> {
    let mut pieces = text.split("\\x");
    let first = pieces.next().unwrap_or_default().as_bytes().to_vec();
    pieces.fold(first, |bytes, piece| {
        match piece.split_at_checked(2).and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest))) {
            Some((byte, rest)) => [&bytes, &byte, rest.as_bytes()].concat(),
            None => [&bytes[..], b"\\x", piece.as_bytes()].concat(),
        }
    })
}

impl HbaseSource {
    pub fn new(options: HbaseSourceOptions) -> Result<Self> {
        let mut schema = options.schema.keyed(options.schema.columns()?)?;
        if schema.columns.is_empty() || schema.names().any(|name| name != ROW_KEY && !name.contains(':')) {
            return Err(Error::option("schema", "each column must be named `rowkey`, or like \"family:qualifier\""));
        }
        if schema.key.is_empty() {
            schema.key = schema.find(ROW_KEY).into_iter().collect();
        }
        let bound = |key: &Option<String>, inclusive: bool| match key.as_deref().filter(|key| !key.is_empty()) {
            Some(key) => {
                let key = Bytes::from(if options.is_binary_rowkey { unescape(key) } else { key.into() });
                if inclusive { Bound::Included(key) } else { Bound::Excluded(key) }
            }
            None => Bound::Unbounded,
        };
        let scan = Scan {
            start: bound(&options.start_rowkey, options.start_row_inclusive.unwrap_or(true)),
            stop: bound(&options.end_rowkey, options.end_row_inclusive.unwrap_or(false)),
            since: options.start_timestamp,
            until: options.end_timestamp,
            cache_blocks: options.cache_blocks,
            ..Scan::default()
        };
        if scan.is_empty() || scan.since.zip(scan.until).is_some_and(|(since, until)| since >= until) {
            return Err(Error::job("Hbase: the start of the range of row keys or timestamps is not before its end"));
        }
        let (cluster, table) =
            (Cluster::new(&options.zookeeper_quorum, &options.hbase_extra_config)?, options.table.clone());
        // The job is first built with its time macros unexpanded, and then only its address is asked for.
        let table = cluster::table_name("table", if table.contains("$[") { "unexpanded" } else { &table })?;
        Ok(Self(Arc::new(Shared { options, cluster, table, schema, scan })))
    }
}

impl Shared {
    /// The part of the job's scan that lies in a range.
    fn scan_of(&self, range: &KeyRange) -> Result<Scan> {
        let (start, end) = (decode_key(&range.start)?, decode_key(&range.end)?);
        let mut scan = self.scan.clone();
        if !matches!(&scan.start, Bound::Included(key) | Bound::Excluded(key) if *key >= start) {
            scan.start = Bound::Included(start);
        }
        if !end.is_empty() && !matches!(&scan.stop, Bound::Included(key) | Bound::Excluded(key) if *key < end) {
            scan.stop = Bound::Excluded(end);
        }
        Ok(scan)
    }

    fn text_of<'r>(&self, row: &'r Row, column: &Column) -> Result<Option<Cow<'r, [u8]>>, Misfit> {
        match column.name.split_once(':') {
            Some((family, qualifier)) => {
                let cell = row.value(family.as_bytes(), qualifier.as_bytes());
                cell.map(|cell| cells::decode(cell, &column.data_type, self.options.encoding)).transpose()
            }
            None if self.options.is_binary_rowkey => {
                cells::decode(&row.key, &column.data_type, Encoding::Utf8).map(Some)
            }
            None => Ok(Some(row.key[..].into())),
        }
    }

    fn batch(&self, rows: &[Row], first: u64) -> (Batch, Vec<BadRow>) {
        let (mut arrays, mut faults) = (Vec::new(), Vec::new());
        for column in &self.schema.columns {
            let text = |(index, row)| {
                self.text_of(row, column).unwrap_or_else(|misfit| {
                    faults.push((index, column, misfit));
                    None
                })
            };
            let cells: Vec<Option<Cow<[u8]>>> = rows.iter().enumerate().map(text).collect();
            let (array, misfits) = Parser::default().column(&column.data_type, cells.iter().map(Option::as_deref));
            faults.extend(misfits.into_iter().map(|(index, misfit)| (index, column, misfit)));
            arrays.push(array);
        }
        faults.sort_by_key(|(index, ..)| *index);
        faults.dedup_by_key(|(index, ..)| *index);
        let bad_row = |(index, column, misfit): &(usize, &Column, Misfit)| {
            let row = &rows[*index];
            let cells = row.cells.iter().map(|cell| {
                format!(
                    " {}:{}={}",
                    cell.family.escape_ascii(),
                    cell.qualifier.escape_ascii(),
                    cell.value.escape_ascii()
                )
            });
            BadRow {
                origin: first + *index as u64,
                column: Some(column.name.clone()),
                reason: format!("{}, in the row \"{}\"", misfit.reason, row.key.escape_ascii()),
                hint: misfit.hint.map(str::to_owned),
                record: format!("{}{}", row.key.escape_ascii(), cells.collect::<String>()),
            }
        };
        let batch = Batch::inserts(arrays, (first..).take(rows.len()).collect());
        (batch.without(faults.iter().map(|(index, ..)| *index)), faults.iter().map(bad_row).collect())
    }
}

fn decode_key(hexadecimal: &str) -> Result<Bytes> {
    hex::decode(hexadecimal).map(Into::into).map_err(|_| Error::new(Code::State, "a saved row key cannot be read"))
}

impl Source for HbaseSource {
    fn addresses(&self) -> Vec<String> {
        vec![format!("{}#{}", self.0.cluster.address(), self.0.options.table.trim_start_matches("default:"))]
    }

    fn tables(&self) -> Result<Vec<SourceTable>> {
        let (Shared { table, schema, .. }, client) = (&*self.0, self.0.cluster.client()?);
        let wanted = schema.names().filter_map(|name| Some(name.split_once(':')?.0));
        let fault = match client.table_state(table).map_err(failure)? {
            TableState::Missing => Some("does not exist".into()),
            TableState::Disabled => Some("is disabled".into()),
            TableState::Enabled => client
                .missing_family(table, wanted)
                .map_err(failure)?
                .map(|family| format!("has no family \"{family}\"")),
        };
        if let Some(fault) = fault {
            return Err(Error {
                option: Some("table"),
                ..Error::new(Code::Source, format!("the table {table} {fault}"))
            });
        }
        let database = Some(table.namespace.clone()).filter(|namespace| namespace != "default");
        let name = self.0.options.schema.name().unwrap_or(TableName { database, ..TableName::bare(&table.name) });
        let (schema, format) = (schema.clone(), TextFormat::default());
        Ok(vec![SourceTable {
            id: 0,
            name,
            schema,
            untyped: false,
            repeatable: false,
            starts_over: false,
            extract: Extract::Plain,
            ops: vec![Op::Insert],
            format,
            detail: String::new(),
        }])
    }

    /// A range of keys means the same whatever is written meanwhile.
    fn fingerprint(&self, _: &SourceTable) -> Result<String> {
        Ok(String::new())
    }

    fn plan(&self, _: &SourceTable, _: &PlanRequest) -> Result<SourcePlan> {
        let mut plan = SourcePlan { notices: self.0.cluster.notices.clone(), ..SourcePlan::default() };
        for region in self.0.cluster.client()?.regions(&self.0.table).map_err(failure)?.iter() {
            let range = KeyRange { start: hex::encode(&region.start), end: hex::encode(&region.end) };
            if !self.0.scan_of(&range)?.is_empty() {
                plan.splits.push(Split { weight: REGION_WEIGHT, detail: to_json(&range) });
            }
        }
        Ok(plan)
    }

    fn reader(&self, _: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>> {
        let (mut scan, position) =
            (self.0.scan_of(&from_json(&split.detail)?)?, position.map(from_json::<Position>).transpose()?);
        if let Some(position) = &position {
            scan.start = Bound::Excluded(decode_key(&position.after)?);
        }
        let (scanner, rows) = (Scanner::new(&self.0.table, scan), position.unwrap_or_default().rows);
        Ok(Box::new(RangeReader { source: self.0.clone(), client: self.0.cluster.client()?, scanner, rows }))
    }

    fn locator(&self, _: &SourceTable) -> Box<dyn Locator> {
        Box::new(RowNumbers(self.0.table.to_string()))
    }
}

struct RangeReader {
    source: Arc<Shared>,
    client: Arc<Client>,
    scanner: Scanner,
    rows: u64,
}

impl Reader for RangeReader {
    fn next(&mut self, max_rows: Option<usize>) -> Result<Option<Chunk>> {
        let caching = self.source.options.caching.filter(|&rows| rows > 0).map(|rows| rows as usize);
        // Absent cells take no room in a reply, but do in a batch.
        let fitting = (1 << 18) / self.source.schema.columns.len() + 1;
        let limit = max_rows.into_iter().chain(caching).fold(fitting, usize::min);
        let rows = self.scanner.next(&self.client, limit as u32).map_err(failure)?;
        let Some(last) = rows.last() else { return Ok(None) };
        let (batch, bad_rows) = self.source.batch(&rows, self.rows);
        self.rows += rows.len() as u64;
        let bytes = rows.iter().flat_map(|row| &row.cells).map(|cell| cell.value.len() as u64).sum();
        let position = to_json(&Position { after: hex::encode(&last.key), rows: self.rows });
        Ok(Some(Chunk { batch, bad_rows, empty_rows: 0, zero_dates: 0, bytes, position, progress: 0 }))
    }
}

struct RowNumbers(String);

impl Locator for RowNumbers {
    fn locate(&mut self, split: &Split, origin: u64) -> Result<Location> {
        let start = decode_key(&from_json::<KeyRange>(&split.detail)?.start)?;
        Ok(Location::place(format!("{}, row {} of the region from \"{}\"", self.0, origin + 1, start.escape_ascii())))
    }
}

//! Scans. Each call opens a scanner, reads a page and closes it, so nothing on a server can expire or be lost.

use std::ops::Bound;

use bytes::Bytes;

use crate::rpc::{CATALOG_PRIORITY, Service};
use crate::{Client, Error, Region, Result, Row, TableName, cell, proto};

const PAGE_BYTES: u64 = 2 << 20;
const MAX_ROW_BYTES: u64 = 512 << 20;

/// Reads the newest version of each cell.
#[derive(Debug, Clone)]
pub struct Scan {
    pub start: Bound<Bytes>,
    pub stop: Bound<Bytes>,
    /// Default: all.
    pub family: Option<Bytes>,
    /// Of that family. Default: all.
    pub qualifiers: Vec<Bytes>,
    /// Timestamps from this one on.
    pub since: Option<u64>,
    /// Timestamps before this one.
    pub until: Option<u64>,
    pub cache_blocks: bool,
}

impl Default for Scan {
    fn default() -> Self {
        let (start, stop) = (Bound::Unbounded, Bound::Unbounded);
        Self { start, stop, family: None, qualifiers: Vec::new(), since: None, until: None, cache_blocks: false }
    }
}

fn key_of(bound: &Bound<Bytes>) -> Bytes {
    match bound {
        Bound::Included(key) | Bound::Excluded(key) => key.clone(),
        Bound::Unbounded => Bytes::new(),
    }
}

impl Scan {
    pub fn row(key: Bytes) -> Self {
        Self { start: Bound::Included(key.clone()), stop: Bound::Included(key), ..Self::default() }
    }

    /// Whether no row can lie between the bounds. A server would read such bounds as naming one row.
    pub fn is_empty(&self) -> bool {
        match (&self.start, &self.stop) {
            (Bound::Included(start), Bound::Included(stop)) => start > stop,
            (_, Bound::Unbounded) => false,
            (start, stop) => key_of(start) >= key_of(stop),
        }
    }
}

pub(crate) struct Page {
    pub rows: Vec<Row>,
    /// Where to go on, if the region has more.
    pub next: Option<Bound<Bytes>>,
}

impl Client {
    pub(crate) fn page(&self, region: &Region, scan: &Scan, max_rows: u32) -> Result<Page> {
        let column = |family: &Bytes| proto::Column { family: family.clone(), qualifiers: scan.qualifiers.clone() };
        let mut request = proto::ScanRequest {
            region: region.specifier(),
            scan: proto::Scan {
                columns: scan.family.iter().map(column).collect(),
                start: key_of(&scan.start),
                stop: key_of(&scan.stop),
                time_range: proto::TimeRange { from: scan.since, to: scan.until },
                cache_blocks: scan.cache_blocks,
                max_bytes: PAGE_BYTES,
                include_start: !matches!(scan.start, Bound::Excluded(_)),
                include_stop: matches!(scan.stop, Bound::Included(_)),
                need_cursor: true,
            },
            rows: max_rows.min(i32::MAX as u32),
            close: true,
            // Both are needed for a server to answer in time where it has found no row yet.
            handles_partials: true,
            handles_heartbeats: true,
        };
        let priority = region.name.starts_with(b"hbase:meta,").then_some(CATALOG_PRIORITY);
        loop {
            let pending = self.connection(&region.server, Service::Client)?.send("Scan", &request, &[], priority)?;
            let (reply, mut block): (proto::ScanResponse, _) = pending.wait()?;
            let rows = reply.cells_per_row.iter().filter_map(|&count| cell::next_row(&mut block, count).transpose());
            let mut rows: Vec<Row> = rows.collect::<Result<_>>()?;
            let partial = reply.partial.iter().position(|&partial| partial).filter(|&index| index < rows.len());
            let next = match (partial, rows.last(), reply.cursor) {
                // The first row alone is larger than a page, so it is asked for whole.
                (Some(0), ..) if request.handles_partials => {
                    (request.handles_partials, request.handles_heartbeats, request.rows) = (false, false, 1);
                    request.scan.max_bytes = MAX_ROW_BYTES;
                    continue;
                }
                (Some(0), ..) => return Err(Error::Protocol("a row is larger than the server will send".into())),
                (Some(index), ..) => Some(Bound::Included(rows.split_off(index).swap_remove(0).key)),
                _ if reply.more_in_region == Some(false) => None,
                (None, Some(last), _) => Some(Bound::Excluded(last.key.clone())),
                (None, None, Some(cursor)) if cursor.row != request.scan.start => Some(Bound::Included(cursor.row)),
                (None, None, _) => return Err(Error::Unavailable("a scan made no headway".into())),
            };
            return Ok(Page { rows, next });
        }
    }
}

/// Follows the table's regions as they split and move.
pub struct Scanner {
    table: TableName,
    /// What is left.
    scan: Option<Scan>,
}

impl Scanner {
    pub fn new(table: &TableName, scan: Scan) -> Self {
        Self { table: table.clone(), scan: Some(scan) }
    }

    /// At least one row, or none at the end.
    pub fn next(&mut self, client: &Client, max_rows: u32) -> Result<Vec<Row>> {
        while let Some(scan) = self.scan.as_mut().filter(|scan| !scan.is_empty()) {
            let (page, region_end) = client.retrying(|| {
                let regions = client.cached_regions(&self.table)?;
                let region = &regions[Region::find(&regions, &key_of(&scan.start))];
                Ok((client.page(region, scan, max_rows)?, region.end.clone()))
            })?;
            match page.next.or((!region_end.is_empty()).then_some(Bound::Included(region_end))) {
                Some(next) => scan.start = next,
                None => self.scan = None,
            }
            if !page.rows.is_empty() {
                return Ok(page.rows);
            }
        }
        Ok(Vec::new())
    }
}

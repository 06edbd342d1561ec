//! Tables' regions, from the catalog table `hbase:meta`.

use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::{Client, Error, Result, Row, Scan, proto};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    pub namespace: String,
    pub name: String,
}

impl TableName {
    /// Reads `table` or `namespace:table`. `None` for a name that HBase does not allow.
    pub fn parse(text: &str) -> Option<Self> {
        let (namespace, name) = text.split_once(':').unwrap_or(("default", text));
        let is_made_of = |text: &str, marks: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
        };
        let legal = is_made_of(namespace, "_") && is_made_of(name, "_-.") && !name.starts_with(['-', '.']);
        legal.then(|| Self { namespace: namespace.into(), name: name.into() })
    }

    pub(crate) fn message(&self) -> proto::TableName {
        proto::TableName { namespace: self.namespace.clone().into(), qualifier: self.name.clone().into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace == "default" {
            f.write_str(&self.name)
        } else {
            write!(f, "{}:{}", self.namespace, self.name)
        }
    }
}

/// One life of a server: a restart gives another start code.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Server {
    pub host: String,
    pub port: u16,
    pub start_code: u64,
}

impl From<proto::ServerName> for Server {
    fn from(name: proto::ServerName) -> Self {
        Self { host: name.host, port: name.port as u16, start_code: name.start_code }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Region {
    pub name: Bytes,
    /// When it was made, in milliseconds.
    pub id: u64,
    pub start: Bytes,
    /// Empty in the last region.
    pub end: Bytes,
    pub server: Server,
}

impl Region {
    pub(crate) fn specifier(&self) -> proto::RegionSpecifier {
        proto::RegionSpecifier { kind: 1, name: self.name.clone() }
    }

    /// The position of the region that holds `row`, among all of a table's.
    pub(crate) fn find(regions: &[Self], row: &[u8]) -> usize {
        regions.partition_point(|region| region.start <= row) - 1
    }

    /// `None` for the parent of a split.
    fn from_catalog(row: &Row) -> Result<Option<Self>> {
        let cell = |name: &str| row.value(b"info", name.as_bytes());
        let Some(info) = cell("regioninfo").and_then(|info| info.strip_prefix(b"PBUF")) else { return Ok(None) };
        let info = proto::RegionInfo::decode(info)?;
        if info.split || info.offline {
            return Ok(None);
        }
        let server = || {
            let (host, port) = str::from_utf8(cell("server")?).ok()?.rsplit_once(':')?;
            let start_code = u64::from_be_bytes(cell("serverstartcode")?[..].try_into().ok()?);
            Some(Server { host: host.into(), port: port.parse().ok()?, start_code })
        };
        let closed = || Error::Unavailable(format!("the region {} is not open", row.key.escape_ascii()));
        let server = server().filter(|_| cell("state").is_none_or(|state| state == "OPEN")).ok_or_else(closed)?;
        Ok(Some(Self { name: Bytes::copy_from_slice(&row.key), id: info.id, start: info.start, end: info.end, server }))
    }
}

impl Client {
    /// The table's regions as they are now, in order. Waits while any is not open.
    pub fn regions(&self, table: &TableName) -> Result<Arc<[Region]>> {
        self.retrying(|| self.read_regions(table))
    }

    pub(crate) fn cached_regions(&self, table: &TableName) -> Result<Arc<[Region]>> {
        let known = self.places.lock().expect("no holder panics").regions.get(table).cloned();
        known.map_or_else(|| self.read_regions(table), Ok)
    }

    pub(crate) fn read_regions(&self, table: &TableName) -> Result<Arc<[Region]>> {
        let server = self.server_at("meta-region-server")?;
        let catalog = Region { name: "hbase:meta,,1".into(), id: 1, start: Bytes::new(), end: Bytes::new(), server };
        // Region names are `table,start,id`, and the catalog orders them by those three parts.
        let (start, stop) =
            (Bound::Included(format!("{table},,").into()), Bound::Excluded(format!("{table} ,,").into()));
        let mut scan = Scan { start, stop, family: Some("info".into()), cache_blocks: true, ..Scan::default() };
        let mut regions = Vec::new();
        loop {
            let page = self.page(&catalog, &scan, u32::MAX)?;
            regions.extend(
                page.rows.iter().filter_map(|row| Region::from_catalog(row).transpose()).collect::<Result<Vec<_>>>()?,
            );
            let Some(next) = page.next else { break };
            scan.start = next;
        }
        let (first, last) = regions.first().zip(regions.last()).ok_or_else(|| Error::NoTable(table.to_string()))?;
        if !(first.start.is_empty()
            && last.end.is_empty()
            && regions.windows(2).all(|pair| pair[0].end == pair[1].start))
        {
            return Err(Error::Unavailable(format!("the regions of {table} have a gap or an overlap")));
        }
        let regions: Arc<[Region]> = regions.into();
        self.places.lock().expect("no holder panics").regions.insert(table.clone(), regions.clone());
        Ok(regions)
    }
}

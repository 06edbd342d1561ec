//! Tells whether a table is still the one that took a load's earlier rows.
//!
//! A table has no identity, but a truncated or new one has only new regions. So has one whose regions have all
//! split, and that one still holds cells of the load that are older than its regions.

use hbase_client::{Client, Region, Result, Scan, TableName};
use serde::{Deserialize, Serialize};

/// A region's id is the time when it was made, except that a merge adds one to its parents' highest.
const MERGES: u64 = 16;

/// Its key in the ledger.
pub const ENTRY: &str = "lineage";

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Lineage {
    newest_region: u64,
    /// The load's cells are no older. `None` where their timestamps are the user's.
    since: Option<u64>,
}

impl Lineage {
    pub fn new(regions: &[Region], stamped: bool) -> Self {
        let newest_region = regions.iter().map(|region| region.id).max().unwrap_or(0);
        Self { newest_region, since: stamped.then(|| jiff::Timestamp::now().as_millisecond() as u64) }
    }

    pub fn holds(&self, client: &Client, table: &TableName, regions: &[Region]) -> Result<bool> {
        let oldest = regions.iter().map(|region| region.id).min().unwrap_or(0);
        if oldest <= self.newest_region + MERGES {
            return Ok(true);
        }
        let until = self.since.map(|since| oldest.max(since + 1));
        Ok(client.first(table, Scan { since: self.since, until, ..Scan::default() })?.is_some())
    }
}

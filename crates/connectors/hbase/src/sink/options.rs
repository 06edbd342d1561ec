use indexmap::IndexMap;
use karez_core::options::{DataSaveMode, Options, SchemaSaveMode};
use karez_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cells::Encoding;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NullMode {
    #[default]
    Skip,
    Empty,
}

/// Writes to HBase 2.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HbaseSinkOptions {
    /// Such as `host1:2181,host2:2181`.
    pub zookeeper_quorum: String,
    /// `table` or `namespace:table`, with placeholders and time macros.
    pub table: String,
    /// The columns that make the row key. They are not stored as cells.
    pub rowkey_column: Vec<String>,
    /// `column = family`. Other columns go to the family of `all_columns`, else to `value`.
    pub family_name: IndexMap<String, String>,
    /// Stands between the row key's columns. Default: nothing.
    pub rowkey_delimiter: Option<String>,
    /// Stop where different values could make the same row key. Default: true, unless `rowkey_delimiter` is set to `""`.
    pub check_rowkey_collisions: Option<bool>,
    /// A column of milliseconds, or of `timestamp_tz`, that is each cell's timestamp. It is not stored as a cell.
    pub version_column: Option<String>,
    /// NULL leaves no cell, or an empty one. Default: `skip`.
    #[serde(default)]
    pub null_mode: NullMode,
    /// Write the WAL. Without it, each commit flushes the regions written to. Default: false.
    #[serde(default)]
    pub wal_write: bool,
    /// The bytes that may be under way to each region server, counting four at most; up to 1 GiB. Default: `8 * 1024 * 1024`.
    pub write_buffer_size: Option<String>,
    /// Of text in cells. Row keys and column names are always UTF-8. Default: `utf8`.
    #[serde(default)]
    pub encoding: Encoding,
    /// Milliseconds until the cells expire. Default: the family's.
    pub ttl: Option<i64>,
    /// HBase client settings, as a block or a string that holds one.
    #[serde(default)]
    pub hbase_extra_config: serde_json::Value,
    /// Default: `CREATE_SCHEMA_WHEN_NOT_EXIST`.
    #[serde(default)]
    pub schema_save_mode: SchemaSaveMode,
    /// `DROP_DATA` truncates the table first, and keeps its regions. Default: `APPEND_DATA`.
    #[serde(default)]
    pub data_save_mode: DataSaveMode,
    /// The HBase table that holds positions and rejected rows. Default: `karez_ledger`.
    pub ledger_table: Option<String>,
}

impl Options for HbaseSinkOptions {}

impl HbaseSinkOptions {
    pub(super) fn buffer_size(&self) -> Result<usize> {
        let factors = self
            .write_buffer_size
            .as_deref()
            .unwrap_or("8388608")
            .split(['*', ' '])
            .filter(|factor| !factor.is_empty());
        let size = factors.into_iter().try_fold(1usize, |size, factor| size.checked_mul(factor.parse().ok()?));
        size.filter(|&size| size <= 1 << 30).ok_or_else(|| {
            Error::option("write_buffer_size", "`write_buffer_size` must be a number of bytes, up to 1 GiB")
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.data_save_mode == DataSaveMode::CustomProcessing {
            return Err(Error::option("data_save_mode", "HBase has no CUSTOM_PROCESSING"));
        }
        let is_legal = |family: &str| {
            (1..128).contains(&family.len())
                && !family.starts_with('.')
                && !family.contains(|c: char| c.is_control() || ":/\\".contains(c))
        };
        if let Some(family) = self.family_name.values().find(|family| !is_legal(family)) {
            return Err(Error::option("family_name", format!("{family:?} cannot name a family"))
                .hint("a family has 1 to 127 bytes, and none of : / \\"));
        }
        karez_core::TableName::check_template(&self.table)?;
        self.buffer_size().map(drop)
    }

    pub(super) fn family_of(&self, column: &str) -> &str {
        let listed = karez_core::names::find(column, self.family_name.keys().map(String::as_str));
        listed
            .map(|index| &self.family_name[index])
            .or(self.family_name.get("all_columns"))
            .map_or("value", String::as_str)
    }
}

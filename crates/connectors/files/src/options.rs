use std::num::NonZeroU64;

use indexmap::IndexMap;
use karez_core::options::{Options, SchemaOptions};
use karez_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    Csv,
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    None,
    #[serde(alias = "gz")]
    Gzip,
    #[serde(alias = "zst")]
    Zstd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DiscoveryMode {
    Once,
    Continuous,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangedFiles {
    Load,
    Ignore,
}

/// Reads CSV, delimited text and JSON files from a local disk or from HDFS.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FileOptions {
    /// `hdfs://host:port`, or `hdfs://name` for a name service. HdfsFile requires it.
    #[serde(rename = "fs.defaultFS")]
    pub default_fs: Option<String>,
    /// For HdfsFile: an `hdfs-site.xml`, which lists the NameNodes of a name service.
    pub hdfs_site_path: Option<String>,
    /// For HdfsFile: the user to read as. Default: `HADOOP_USER_NAME`, or the process's.
    pub remote_user: Option<String>,
    /// For HdfsFile: further client properties, which override those of `hdfs_site_path`.
    pub hadoop_config: Option<IndexMap<String, String>>,
    /// The folder that paths start from. No path or link may lead out of it.
    pub working_directory: Option<String>,
    /// A file, a folder (with its subfolders) or a pattern such as `/data/2024-*/**/*.csv`. Required.
    pub path: Option<String>,
    /// `text` has no quoting. `json` is JSON lines, an array of objects, or objects one after another. Required.
    pub file_format_type: Option<FileFormat>,
    /// The table's name, columns and key. Without columns they come from the header or the JSON records.
    pub schema: Option<SchemaOptions>,
    /// One or more characters. Also `delimiter`. Default: a comma for `csv`, `\u0001` for `text`.
    #[serde(alias = "delimiter")]
    pub field_delimiter: Option<String>,
    /// Only a line break: LF, CRLF and CR are always understood.
    pub row_delimiter: Option<String>,
    /// The quote of `csv`; empty for none. Default: `"`.
    pub quote_char: Option<String>,
    /// Inside quotes, makes the next quote ordinary. A doubled quote always is.
    pub escape_char: Option<char>,
    /// Rows to pass over at the top of each file, blank ones included. Default: 0.
    pub skip_header_row_number: Option<u64>,
    /// The first row after the skipped ones names the columns, which are then matched by name. Default: false.
    pub csv_use_header_line: Option<bool>,
    /// The text that stands for NULL. Default: an empty field without quotes.
    pub null_format: Option<String>,
    /// Load a row whose fields are all empty as a row of NULLs. Default: count it and pass it over.
    pub keep_empty_rows: Option<bool>,
    /// Such as `GBK`, `GB18030`, `Big5` or `UTF-16LE`. A byte order mark overrides it. Default: `UTF-8`.
    pub encoding: Option<String>,
    /// Also `archive_compress_codec`. Default: by the file's ending, `.gz` or `.zst`.
    #[serde(alias = "archive_compress_codec")]
    pub compress_codec: Option<Codec>,
    /// A Java pattern such as `dd/MM/yyyy`. Dates that start with the year need none.
    pub date_format: Option<String>,
    /// A Java pattern such as `HH.mm`.
    pub time_format: Option<String>,
    /// A Java pattern such as `dd/MM/yyyy HH:mm:ss`.
    pub datetime_format: Option<String>,
    /// The zone of times without an offset, and the one in which a `timestamp` column shows times that have one.
    pub time_zone: Option<String>,
    /// Default: `.`.
    pub decimal_separator: Option<char>,
    /// Default: none.
    pub thousands_separator: Option<char>,
    /// The columns to read. Default: all.
    pub read_columns: Option<Vec<String>>,
    /// A regular expression that a file's whole name, or its whole path, must match.
    pub file_filter_pattern: Option<String>,
    /// The ending that a file's name must have.
    pub filename_extension: Option<String>,
    /// Read subfolders. Default: true.
    pub recursive_file_scan: Option<bool>,
    /// Each folder named `name=value` adds a string column. Default: true.
    pub parse_partition_from_path: Option<bool>,
    /// `continuous` goes on to load each new file. Default: `once`.
    pub discovery_mode: Option<DiscoveryMode>,
    /// The time between scans, such as `10s` or `5m`. A bare number is seconds. Default: `10s`.
    pub scan_interval: Option<String>,
    /// A watched file that changes after its load: `load` loads it again, or stops the job if there is no key. Default: `load`.
    pub changed_files: Option<ChangedFiles>,
    /// The bytes that one lane reads at a stretch. Default: 4 to 256 MiB, by the work that is left.
    pub file_split_size: Option<NonZeroU64>,
    /// The largest record, in bytes, up to 512 MiB. Default: 16 MiB.
    pub max_record_size: Option<NonZeroU64>,
    /// Several tables, each with any of the options from `path` on. What an entry leaves out comes from the top.
    pub tables_configs: Vec<FileOptions>,
}

impl Options for FileOptions {
    const IGNORED: &[&str] = &["enable_file_split", "krb5_path"];
    const NOT_BUILT: &[&str] = &[
        "file_filter_modified_end",
        "file_filter_modified_start",
        "kerberos_keytab_path",
        "kerberos_principal",
        "post_sync_action",
        "sheet_name",
        "sort_files_by_modification_time",
        "start_mode",
        "sync_mode",
        "xml_row_tag",
        "xml_use_attr_format",
    ];
}

impl FileOptions {
    pub(crate) fn is_about_hdfs(&self) -> bool {
        [&self.default_fs, &self.hdfs_site_path, &self.remote_user].iter().any(|text| text.is_some())
            || self.hadoop_config.is_some()
    }

    /// One set of options for each table.
    pub(crate) fn entries(mut self) -> Result<Vec<Self>> {
        let mut entries = std::mem::take(&mut self.tables_configs);
        // SeaTunnel's jobs name the file system in each entry.
        let same = |own: &Option<String>, top: &Option<String>| own.is_none() || own == top;
        let strays = |entry: &Self| {
            !(same(&entry.default_fs, &self.default_fs)
                && same(&entry.hdfs_site_path, &self.hdfs_site_path)
                && same(&entry.remote_user, &self.remote_user))
                || entry.hadoop_config.is_some()
                || entry.working_directory.is_some()
                || !entry.tables_configs.is_empty()
        };
        if entries.iter().any(strays) {
            return Err(Error::option(
                "tables_configs",
                "options of the file system and the working directory belong at the top",
            ));
        }
        entries.resize_with(entries.len().max(1), Self::default);
        Ok(entries.into_iter().map(|entry| entry.inheriting(&self)).collect())
    }

    /// Takes the file system from the first entry, where the top names none.
    pub(crate) fn with_file_system_on_top(mut self) -> Self {
        let first = self.tables_configs.first().cloned().unwrap_or_default();
        karez_core::inherit!(self from first: default_fs hdfs_site_path remote_user);
        self
    }

    fn inheriting(mut self, top: &Self) -> Self {
        karez_core::inherit! {
            self from top: working_directory path file_format_type schema field_delimiter row_delimiter quote_char
            escape_char skip_header_row_number csv_use_header_line null_format keep_empty_rows encoding compress_codec
            date_format time_format datetime_format time_zone decimal_separator thousands_separator read_columns
            file_filter_pattern filename_extension recursive_file_scan parse_partition_from_path discovery_mode
            scan_interval changed_files file_split_size max_record_size
        }
        self
    }
}

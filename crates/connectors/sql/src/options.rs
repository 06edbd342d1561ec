use std::collections::HashMap;
use std::sync::OnceLock;

use indexmap::IndexMap;
use karez_core::options::{DataSaveMode, Options, SchemaSaveMode, Secret};
use karez_core::{Error, Result, TableName};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Login;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DialectName {
    #[serde(alias = "postgres")]
    Postgresql,
    Greenplum,
    Oushudb,
    Sqlite,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum LetterCase {
    #[default]
    Original,
    Uppercase,
    Lowercase,
}

/// Writes to PostgreSQL, OushuDB, Greenplum or SQLite.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JdbcSinkOptions {
    /// `jdbc:postgresql://host:port/database`, `jdbc:oushudb://...` or `jdbc:sqlite:path`. Also `base-url`.
    #[serde(alias = "base-url")]
    pub url: String,
    /// The login. Also `username`.
    #[serde(alias = "username")]
    pub user: Option<String>,
    /// Its password.
    pub password: Option<Secret>,
    /// Further parameters of the URL, such as `sslmode`.
    #[serde(default)]
    pub properties: IndexMap<String, String>,
    /// Default: what the server says it is.
    pub dialect: Option<DialectName>,
    /// If set, it must be the URL's database.
    pub database: Option<String>,
    /// `table` or `schema.table`, with placeholders and time macros. Default: the source's schema and name.
    pub table: Option<String>,
    /// The key, in the target's names. `[]` is no key. Default: the existing table's, else the source's.
    pub primary_keys: Option<Vec<String>>,
    /// Default: `CREATE_SCHEMA_WHEN_NOT_EXIST`.
    #[serde(default)]
    pub schema_save_mode: SchemaSaveMode,
    /// `DROP_DATA` is the atomic reload. `DROP_OWN_DATA` reloads only a table that the job itself has filled. Default: `APPEND_DATA`, which upserts where there is a key.
    pub data_save_mode: Option<DataSaveMode>,
    /// Under `CUSTOM_PROCESSING`, runs in the transaction that adds the new rows, just before them.
    pub custom_sql: Option<String>,
    /// The letter case of column names, and of table names that come from the source. Default: `ORIGINAL`.
    #[serde(default)]
    pub field_ide: LetterCase,
    /// A statement to run for each row, with `?` for the columns in order or `:name` for one by name.
    pub query: Option<String>,
    /// Use `table` even though `query` is set.
    #[serde(default)]
    pub generate_sink_sql: bool,
    /// What follows the columns in `CREATE TABLE`. Default: by dialect.
    pub table_options: Option<String>,
    /// A mapping for each source table that needs one.
    #[serde(default)]
    pub tables: Vec<TableMapping>,
    /// Drop NUL characters that the target cannot store, and do not refuse their rows. Default: false.
    #[serde(default)]
    pub strip_nul: bool,
    /// The ledger, as `table` or `schema.table`. Rejected rows go to `karez_rejected_rows` beside it. Default: `karez_ledger`.
    pub ledger_table: Option<String>,
    /// Only false: to insert without upserting, set `primary_keys = []`.
    #[serde(default)]
    pub support_upsert_by_insert_only: bool,
    /// The places in `tables` of each source, in lower case.
    #[serde(skip)]
    entries: OnceLock<HashMap<String, Vec<usize>>>,
}

/// One source table's target. What it leaves out comes from the sink.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableMapping {
    /// The source table, with or without its database and schema.
    pub source: String,
    /// As the sink's `table`.
    pub target: Option<String>,
    /// As the sink's.
    pub primary_keys: Option<Vec<String>>,
    /// Columns to rename, retype or skip. The others keep their names.
    #[serde(default)]
    pub columns: Vec<ColumnMapping>,
    /// As the sink's.
    pub schema_save_mode: Option<SchemaSaveMode>,
    /// As the sink's.
    pub data_save_mode: Option<DataSaveMode>,
    /// As the sink's.
    pub table_options: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnMapping {
    /// The source column.
    pub source: String,
    /// The target column. Default: the same name.
    pub target: Option<String>,
    /// The SQL type of a created column. Naming a type also allows numbers and times to be rounded to it.
    #[serde(rename = "type")]
    pub sql_type: Option<String>,
    /// Leave the column out.
    #[serde(default)]
    pub skip: bool,
}

impl Options for JdbcSinkOptions {
    const IGNORED: &[&str] = &[
        "auto_commit",
        "batch_interval_ms",
        "batch_size",
        "compatible_mode",
        "connect_timeout_ms",
        "connection_check_timeout_sec",
        "create_index",
        "driver",
        "enable_upsert",
        "fetch_size",
        "is_exactly_once",
        "is_primary_key_updated",
        "jars",
        "max_commit_attempts",
        "max_retries",
        "socket_timeout_ms",
        "support_upsert_by_query_primary_key_exist",
        "transaction_timeout_sec",
        "use_copy_statement",
        "xa_data_source_class_name",
    ];
    const NOT_BUILT: &[&str] = &[
        "kerberos_keytab_path",
        "kerberos_principal",
        "krb5_path",
        "multi_table_config",
        "tablePrefix",
        "tableSuffix",
        "use_kerberos",
    ];
}

impl JdbcSinkOptions {
    pub fn login(&self) -> Login<'_> {
        Login {
            url: &self.url,
            user: self.user.as_deref(),
            password: self.password.as_ref(),
            properties: &self.properties,
            dialect: self.dialect,
            database: self.database.as_deref(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.support_upsert_by_insert_only {
            return Err(Error::option(
                "support_upsert_by_insert_only",
                "`support_upsert_by_insert_only` is not supported",
            )
            .hint("to insert without upserting, set `primary_keys = []`"));
        }
        let modes = || self.tables.iter().filter_map(|entry| entry.data_save_mode).chain(self.data_save_mode);
        if modes().any(|mode| mode == DataSaveMode::CustomProcessing) && self.custom_sql.is_none() {
            return Err(Error::option("data_save_mode", "CUSTOM_PROCESSING needs `custom_sql`"));
        }
        let typed = self.tables.iter().flat_map(|entry| &entry.columns).filter_map(|column| column.sql_type.as_deref());
        typed.into_iter().try_for_each(crate::mapping::check_type_name)
    }

    pub(crate) fn query(&self) -> Option<&str> {
        self.query.as_deref().filter(|_| !self.generate_sink_sql)
    }

    /// The table's entry, if it has one: the one that spells out most of its name.
    pub(crate) fn entry_for(&self, source: &TableName) -> Option<&TableMapping> {
        let entries = self.entries.get_or_init(|| {
            let mut entries = HashMap::<_, Vec<_>>::new();
            for (place, entry) in self.tables.iter().enumerate() {
                entries.entry(entry.source.to_lowercase()).or_default().push(place);
            }
            entries
        });
        let places = source.spellings().iter().find_map(|spelling| entries.get(spelling))?;
        places.iter().map(|&place| &self.tables[place]).max_by_key(|entry| source.to_string().ends_with(&entry.source))
    }

    /// The table's entry, with the sink's options in its gaps.
    pub(crate) fn mapping_for(&self, source: &TableName) -> TableMapping {
        let entry = self.entry_for(source).cloned().unwrap_or_default();
        TableMapping {
            target: entry.target.or_else(|| self.table.clone()),
            primary_keys: entry.primary_keys.or_else(|| self.primary_keys.clone()),
            schema_save_mode: entry.schema_save_mode.or(Some(self.schema_save_mode)),
            data_save_mode: entry.data_save_mode.or(self.data_save_mode),
            table_options: entry.table_options.or_else(|| self.table_options.clone()),
            ..entry
        }
    }
}

impl LetterCase {
    pub(crate) fn apply(self, name: &str) -> String {
        match self {
            Self::Original => name.into(),
            Self::Uppercase => name.to_uppercase(),
            Self::Lowercase => name.to_lowercase(),
        }
    }
}

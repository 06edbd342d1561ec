use karez_core::Op;
use karez_core::options::{Options, SchemaOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// Makes up rows, or sends the ones that the job lists.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FakeOptions {
    /// The table's name, columns and key.
    pub schema: Option<SchemaOptions>,
    /// The rows to send, once each and in this order. Default: random rows.
    pub rows: Option<Vec<RowOptions>>,
    /// Random rows for each unit of the `parallelism` that the job sets. Default: 5.
    #[serde(rename = "row.num")]
    pub row_count: Option<u32>,
    /// Splits for each such unit. Default: 1.
    #[serde(rename = "split.num")]
    pub split_count: Option<u16>,
    /// Default: 5.
    #[serde(rename = "string.length")]
    pub string_length: Option<u32>,
    /// Default: 5.
    #[serde(rename = "bytes.length")]
    pub bytes_length: Option<u32>,
    /// Default: 5.
    #[serde(rename = "array.size")]
    pub array_size: Option<u32>,
    /// Default: 5.
    #[serde(rename = "map.size")]
    pub map_size: Option<u32>,
    /// Number the integer columns of the key in sequence. Default: false.
    #[serde(rename = "auto.increment.enabled")]
    pub auto_increment: bool,
    /// The first such number. Default: 1.
    #[serde(rename = "auto.increment.start")]
    pub auto_increment_start: Option<i64>,
    /// Written like `string.template = [a, b]`.
    pub string: ValueRule,
    /// Written like `tinyint.min = 1`.
    pub tinyint: ValueRule,
    /// As `tinyint`.
    pub smallint: ValueRule,
    /// As `tinyint`.
    pub int: ValueRule,
    /// As `tinyint`.
    pub bigint: ValueRule,
    /// As `tinyint`.
    pub float: ValueRule,
    /// As `tinyint`.
    pub double: ValueRule,
    /// The years to choose from.
    #[serde(rename = "date.year.template")]
    pub years: Vec<u16>,
    /// The months to choose from.
    #[serde(rename = "date.month.template")]
    pub months: Vec<u16>,
    /// The days to choose from.
    #[serde(rename = "date.day.template")]
    pub days: Vec<u16>,
    /// The hours to choose from.
    #[serde(rename = "time.hour.template")]
    pub hours: Vec<u16>,
    /// The minutes to choose from.
    #[serde(rename = "time.minute.template")]
    pub minutes: Vec<u16>,
    /// The seconds to choose from.
    #[serde(rename = "time.second.template")]
    pub seconds: Vec<u16>,
    /// Several tables, each with these options.
    pub tables_configs: Vec<FakeOptions>,
}

impl Options for FakeOptions {
    const IGNORED: &[&str] = &["split.read-interval"];
    const NOT_BUILT: &[&str] = &["binary.vector.dimension", "vector.dimension", "vector.float.max", "vector.float.min"];
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowOptions {
    /// Default: `INSERT`.
    pub kind: Option<Op>,
    /// The values in the columns' order. Bytes are in base64.
    pub fields: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FakeMode {
    Range,
    Template,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ValueRule {
    /// Default: 0.
    pub min: Option<String>,
    /// Default: the type's largest.
    pub max: Option<String>,
    /// The values to choose from.
    pub template: Vec<String>,
    /// Default: `template` where one is given.
    #[serde(rename = "fake.mode")]
    pub mode: Option<FakeMode>,
}

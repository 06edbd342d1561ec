use karez_core::options::{Options, TypeOption};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Fails the job where rows break its rules.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AssertOptions {
    /// What must hold.
    pub rules: Rules,
}

impl Options for AssertOptions {
    const IGNORED: &[&str] = &["catalog_name", "primary_key_name"];
    const NOT_BUILT: &[&str] = &["comment", "constraint_key_rule", "default_value", "sink_type"];
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// `MIN_ROW` and `MAX_ROW`, for each table.
    pub row_rules: Vec<Rule>,
    /// Rules for single columns.
    pub field_rules: Vec<FieldRule>,
    /// Rules for the table's definition.
    pub catalog_table_rule: TableRule,
    /// Exactly these tables must arrive.
    #[serde(rename = "table-names")]
    pub table_names: Option<Vec<String>>,
    /// Rules for single tables, each with a `table_path`. They take the place of the others.
    pub tables_configs: Vec<Rules>,
    /// In an entry of `tables_configs`: its table.
    pub table_path: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RuleType {
    MinRow,
    MaxRow,
    Null,
    NotNull,
    Min,
    Max,
    MinLength,
    MaxLength,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// What to check. NULL fails `MIN` and `MAX`, and has the length 0.
    pub rule_type: Option<RuleType>,
    /// The number to check against.
    pub rule_value: Option<String>,
    /// Each value that is not NULL must be this.
    pub equals_to: Option<Value>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FieldRule {
    /// The column.
    pub field_name: String,
    /// The type that it must have.
    pub field_type: Option<TypeOption>,
    /// Rules for each of its values.
    #[serde(default)]
    pub field_value: Vec<Rule>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TableRule {
    /// The key that it must have.
    pub primary_key_rule: Option<KeyRule>,
    /// All of its columns, in any order.
    pub column_rule: Option<Vec<ColumnRule>>,
    /// The name that it must have.
    pub table_identifier_rule: Option<NameRule>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRule {
    /// In any order.
    pub primary_key_columns: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnRule {
    /// The column.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub data_type: TypeOption,
    /// The most characters of a string.
    pub column_length: Option<u32>,
    /// Whether it takes NULL.
    pub nullable: Option<bool>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NameRule {
    /// The table's name.
    pub table: String,
}

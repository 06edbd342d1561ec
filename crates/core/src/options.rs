//! Options that several connectors share.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Code, Column, DataType, Error, LoadRequest, Result, Schema, TableName, names};

/// The options of a plugin. The one struct gives validation and the reference page.
pub trait Options: serde::de::DeserializeOwned + JsonSchema {
    /// SeaTunnel options that mean nothing here, and are accepted.
    const IGNORED: &[&str] = &[];
    /// SeaTunnel options that would change the result and are not built, and so are refused.
    const NOT_BUILT: &[&str] = &[];
}

/// Gives an entry of a list each of the named options that it leaves out and the top has.
#[macro_export]
macro_rules! inherit {
    ($entry:ident from $top:ident: $($option:ident)*) => {
        $($entry.$option = $entry.$option.or_else(|| $top.$option.clone());)*
    };
}

/// A password. It never appears in a message.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SchemaSaveMode {
    #[default]
    CreateSchemaWhenNotExist,
    RecreateSchema,
    ErrorWhenSchemaNotExist,
    Ignore,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DataSaveMode {
    #[default]
    AppendData,
    DropData,
    DropOwnData,
    CustomProcessing,
    ErrorWhenDataExists,
}

impl SchemaSaveMode {
    /// The mode for a load that must `keep` the table's rows.
    pub fn unless_kept(self, keep: bool) -> Self {
        if keep && self == Self::RecreateSchema { Self::default() } else { self }
    }
}

impl DataSaveMode {
    /// What the mode amounts to for one load.
    pub fn for_load(self, request: &LoadRequest) -> Self {
        match self {
            _ if request.keep => Self::AppendData,
            Self::DropOwnData if request.own => Self::DropData,
            mode => mode,
        }
    }

    /// Why the table must have no rows, if it must. The mode is one that [`Self::for_load`] gave.
    pub fn demands_empty(self) -> Option<Error> {
        let (reason, hint) = match self {
            Self::ErrorWhenDataExists => {
                (", and `data_save_mode` is ERROR_WHEN_DATA_EXISTS", "empty it, or choose another mode")
            }
            Self::DropOwnData => (
                " that this job did not put there",
                "with `karez copy`, add --replace or --append; in a job file, set `data_save_mode` to DROP_DATA or APPEND_DATA",
            ),
            _ => return None,
        };
        Some(Error::new(Code::Target, format!("the table has rows{reason}")).hint(hint))
    }
}

/// A type's name, or a block of fields for a nested row.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TypeOption(
    #[serde(deserialize_with = "data_type")]
    #[schemars(with = "String")]
    pub DataType,
);

fn data_type<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    fn read(value: serde_json::Value) -> Result<DataType, String> {
        match value {
            serde_json::Value::String(name) => name.parse(),
            serde_json::Value::Null => Ok(DataType::TEXT),
            serde_json::Value::Object(fields) => {
                let fields = fields.into_iter().map(|(name, field)| Ok((name, read(field)?)));
                Ok(DataType::Row(fields.collect::<Result<_, String>>()?))
            }
            other => Err(format!("`{other}` is not a type")),
        }
    }
    read(Deserialize::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// A table's name, columns and key.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SchemaOptions {
    /// The table's name: `table`, `database.table` or `database.schema.table`.
    pub table: Option<String>,
    /// Read a two-part name as `schema.table`.
    pub schema_first: bool,
    /// Columns in order, as `name = type`.
    pub fields: IndexMap<String, TypeOption>,
    /// Columns in order, with more to say about each than `fields` can.
    pub columns: Vec<ColumnOptions>,
    /// The table's key.
    #[serde(rename = "primaryKey")]
    pub primary_key: Option<KeyOptions>,
    #[serde(rename = "constraintKeys")]
    #[schemars(skip)]
    _constraints: IgnoredAny,
    #[serde(rename = "comment")]
    #[schemars(skip)]
    _comment: IgnoredAny,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ColumnOptions {
    /// The column's name.
    pub name: String,
    /// The column's type.
    #[serde(rename = "type")]
    pub data_type: TypeOption,
    /// Whether a created column takes NULL. Default: it does.
    pub nullable: Option<bool>,
    /// The most characters in a string.
    pub column_length: Option<u32>,
    /// Where the value is in a JSON record: a JSON Pointer (`/user/id`) or a JsonPath (`$.user.id`).
    pub path: Option<String>,
    /// How JSON spells the value, where it is a count since 1970 (for a time, since midnight) or a decimal's bytes.
    #[serde(rename = "encoded_as")]
    pub encoded_as: Option<EncodedAs>,
    #[serde(default, rename = "columnScale")]
    #[schemars(skip)]
    _scale: IgnoredAny,
    #[serde(default, rename = "defaultValue")]
    #[schemars(skip)]
    _default: IgnoredAny,
    #[serde(default, rename = "comment")]
    #[schemars(skip)]
    _comment: IgnoredAny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EncodedAs {
    EpochDays,
    EpochSeconds,
    EpochMillis,
    EpochMicros,
    EpochNanos,
    Base64Decimal,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KeyOptions {
    /// The key's columns.
    pub column_names: Vec<String>,
    #[serde(default, rename = "name")]
    #[schemars(skip)]
    _name: IgnoredAny,
}

impl SchemaOptions {
    pub fn name(&self) -> Option<TableName> {
        let mut name = TableName::parse(self.table.as_deref()?);
        if self.schema_first && name.schema.is_none() {
            name.schema = name.database.take();
        }
        Some(name)
    }

    /// The declared columns, which may be none.
    pub fn columns(&self) -> Result<Vec<Column>> {
        if !self.fields.is_empty() && !self.columns.is_empty() {
            return Err(Error::option("schema", "a schema has `fields` or `columns`, not both"));
        }
        let fields = self.fields.iter().map(|(name, data_type)| Column::new(name, data_type.0.clone()));
        let columns: Vec<Column> = fields.chain(self.columns.iter().map(ColumnOptions::column)).collect();
        match names::repeated(columns.iter().map(|column| column.name.as_str())) {
            Some(name) => Err(Error::option("schema", format!("the schema has two columns named \"{name}\""))),
            None => Ok(columns),
        }
    }

    /// For formats other than JSON.
    pub fn refuse_encodings(&self) -> Result<()> {
        match self.columns.iter().any(|column| column.encoded_as.is_some()) {
            true => Err(Error::option("schema", "`encoded_as` applies only to JSON")),
            false => Ok(()),
        }
    }

    /// Adds the declared key to the table's columns, however those were found.
    pub fn keyed(&self, columns: Vec<Column>) -> Result<Schema> {
        let mut schema = Schema::keyless(columns);
        let names = self.primary_key.iter().flat_map(|key| &key.column_names);
        schema.key = names.map(|name| schema.require("primaryKey", name)).collect::<Result<_>>()?;
        Ok(schema)
    }
}

impl ColumnOptions {
    pub fn column(&self) -> Column {
        let data_type = match (&self.data_type.0, self.column_length) {
            (&DataType::TEXT, Some(length @ 1..)) => DataType::String { max_chars: Some(length), padded: false },
            (declared, _) => declared.clone(),
        };
        Column { name: self.name.clone(), data_type, nullable: self.nullable.unwrap_or(true) }
    }
}

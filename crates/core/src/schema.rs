use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{DataType, Error, Result, names};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub data_type: DataType,
    pub nullable: bool,
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, nullable: true }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub columns: Vec<Column>,
    /// Positions of the key's columns; empty where there is no key.
    pub key: Vec<usize>,
}

impl Schema {
    pub fn keyless(columns: Vec<Column>) -> Self {
        Self { columns, key: Vec::new() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn key_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.key.iter().map(|&index| self.columns[index].name.as_str())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        names::find(name, self.names())
    }

    /// The column that `option` names.
    pub fn require(&self, option: &'static str, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            Error::option(option, format!("`{option}` names the column \"{name}\", which is not there"))
                .hint(names::suggest(name, self.names()))
        })
    }

    /// The given columns in the given order. The key survives only whole.
    pub fn project(&self, columns: &[usize]) -> Self {
        let key: Option<Vec<usize>> = self.key.iter().map(|part| columns.iter().position(|c| c == part)).collect();
        Self {
            columns: columns.iter().map(|&index| self.columns[index].clone()).collect(),
            key: key.unwrap_or_default(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableName {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub table: String,
}

impl TableName {
    /// A name that is taken whole, dots and all.
    pub fn bare(table: impl Into<String>) -> Self {
        Self { database: None, schema: None, table: table.into() }
    }

    /// Reads `table`, `database.table` or `database.schema.table`.
    pub fn parse(text: &str) -> Self {
        let owned = |part: &str| Some(part.to_owned());
        match *text.splitn(3, '.').collect::<Vec<_>>() {
            [database, table] => Self { database: owned(database), ..Self::bare(table) },
            [database, schema, table] => Self { database: owned(database), schema: owned(schema), table: table.into() },
            _ => Self::bare(text),
        }
    }

    /// Whether `text` is this name, with or without its leading parts.
    pub fn answers_to(&self, text: &str) -> bool {
        self.spellings().contains(&text.to_lowercase())
    }

    /// All that it answers to, in lower case and the longest first.
    pub fn spellings(&self) -> Vec<String> {
        let full = self.to_string().to_lowercase();
        [0].into_iter()
            .chain(full.match_indices('.').map(|(dot, _)| dot + 1))
            .map(|start| full[start..].into())
            .collect()
    }

    /// The names that [`Self::fill`] and [`Self::fill_list`] replace.
    pub const PLACEHOLDERS: [&str; 8] = [
        "database_name",
        "schema_name",
        "schema_full_name",
        "table_name",
        "table_full_name",
        "primary_key",
        "unique_key",
        "field_names",
    ];

    /// Replaces `${table_name}`, `${schema_name:default}` and the like. What is filled in is not read again.
    pub fn fill(&self, template: &str) -> String {
        expand_references(template, |name, default| {
            let value = match name {
                "database_name" => self.database.clone(),
                "schema_name" => self.schema.clone(),
                "schema_full_name" => self.qualifier(),
                "table_name" => Some(self.table.clone()),
                "table_full_name" => Some(self.to_string()),
                _ => return None,
            };
            Some(value.unwrap_or_else(|| default.unwrap_or_default().to_owned()))
        })
    }

    /// Expands the placeholders that stand for lists of columns.
    pub fn fill_list(items: &[String], schema: &Schema) -> Vec<String> {
        let expand = |item: &String| match item.as_str() {
            "${primary_key}" | "${unique_key}" => schema.key_names().map(str::to_owned).collect(),
            "${field_names}" => schema.names().map(str::to_owned).collect(),
            _ => vec![item.clone()],
        };
        items.iter().flat_map(expand).collect()
    }

    /// Two source tables may reach one target only where the job names that target outright.
    pub fn collision(&self, other: &Self, target: &str) -> Error {
        Error::option("table", format!("{self} and {other} would both go to {target}"))
            .hint("tell them apart with ${database_name} or ${schema_name} in `table`; to merge them, name the target outright")
    }

    /// Refuses a target's name that still has a `${...}` once its placeholders are filled.
    pub fn check_template(template: &str) -> Result<()> {
        if Self::bare("").fill(template).contains("${") {
            return Err(Error::option("table", format!("\"{template}\" has a variable with no value")).hint(
                "pass it with `-i name=value`; the placeholders are ${database_name}, ${schema_name} and ${table_name}",
            ));
        }
        Ok(())
    }

    fn qualifier(&self) -> Option<String> {
        let parts: Vec<&str> = self.database.iter().chain(&self.schema).map(String::as_str).collect();
        (!parts.is_empty()).then(|| parts.join("."))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.qualifier().iter().try_for_each(|qualifier| write!(f, "{qualifier}."))?;
        f.write_str(&self.table)
    }
}

/// Replaces each `${name}` or `${name:default}` for which `lookup` has an answer, and leaves the others.
pub fn expand_references(text: &str, mut lookup: impl FnMut(&str, Option<&str>) -> Option<String>) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, (reference, after))) =
        rest.split_once("${").and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        let (name, default) = reference.split_once(':').map_or((reference, None), |(name, rest)| (name, Some(rest)));
        expanded += before;
        expanded += &lookup(name.trim(), default).unwrap_or_else(|| format!("${{{reference}}}"));
        rest = after;
    }
    expanded + rest
}

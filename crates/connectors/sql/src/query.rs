//! The sink's `query`.

use std::sync::LazyLock;

use karez_core::{Error, Result, Schema, TableName};
use regex::Regex;

use crate::{Dialect, TableRef, naming};

/// SQL with a gap for each parameter.
#[derive(Debug, Clone)]
pub struct Statement {
    /// One more than there are parameters.
    pieces: Vec<String>,
    /// The column that fills each gap.
    pub parameters: Vec<usize>,
}

/// Strings, quoted names, comments and casts, in which `?` and `:` mean nothing; and parameters.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::|\?\??|:[^\W\d]\w*"#).expect("a valid pattern")
});

impl Statement {
    /// Each `?` takes the next column.
    pub fn parse(sql: &str, schema: &Schema) -> Result<Self> {
        let mut statement = Self { pieces: vec![String::new()], parameters: Vec::new() };
        let (mut end, mut positional) = (0, 0);
        for token in TOKENS.find_iter(sql) {
            let piece = statement.pieces.last_mut().expect("never empty");
            *piece += &sql[std::mem::replace(&mut end, token.end())..token.start()];
            let column = match (token.as_str(), token.as_str().strip_prefix(':')) {
                ("?", _) => {
                    positional += 1;
                    positional - 1
                }
                (_, Some(name)) if name != ":" => schema.require("query", name)?,
                // JDBC spells the JSON operator `?` twice.
                (text, _) => {
                    *piece += if text == "??" { "?" } else { text };
                    continue;
                }
            };
            statement.parameters.push(column);
            statement.pieces.push(String::new());
        }
        *statement.pieces.last_mut().expect("never empty") += &sql[end..];
        if positional > 0 && (positional != schema.columns.len() || positional != statement.parameters.len()) {
            let names = schema.names().collect::<Vec<_>>().join(", ");
            return Err(Error::option(
                "query",
                format!("the query has {positional} `?`, but the rows have the columns {names}"),
            )
            .hint("write one `?` for each column, or only `:name` parameters"));
        }
        Ok(statement)
    }

    /// The SQL with `$1`, `?1` or the like in its gaps.
    pub fn with_markers(&self, marker: char) -> String {
        let numbered = self.pieces[1..].iter().zip(1..).map(|(piece, number)| format!("{marker}{number}{piece}"));
        self.pieces[0].clone() + &numbered.collect::<String>()
    }
}

/// Fills the table's placeholders. A name that could be read as SQL is refused.
pub fn filled(sql: &str, source: &TableName, option: &'static str) -> Result<String> {
    let (filled, name) = (source.fill(sql), source.to_string());
    if filled != sql && !name.chars().all(|character| character.is_alphanumeric() || "_.".contains(character)) {
        return Err(Error::option(option, format!("the table name {name:?} cannot be put into `{option}`"))
            .hint("give the source a `schema.table` of letters, digits and underscores"));
    }
    Ok(filled)
}

/// A query that only inserts its parameters, and so can go the fast and checked way of any other load.
pub struct PlainInsert {
    pub table: TableRef,
    /// Empty for all, in the table's order.
    pub columns: Vec<String>,
}

impl PlainInsert {
    pub fn parse(sql: &str, dialect: &Dialect) -> Option<Self> {
        static INSERT: LazyLock<Regex> = LazyLock::new(|| {
            let name = r#"(?:\w+|"[^",]+")"#;
            let list = |item: &str| format!(r"\(\s*({item}(?:\s*,\s*{item})*)\s*\)");
            let (columns, values) = (list(name), list(r"(?:\?|:\w+)"));
            let pattern = format!(
                r"^\s*(?i:insert\s+into)\s+({name}(?:\.{name})*)\s*(?:{columns})?\s*(?i:values)\s*{values}[\s;]*$"
            );
            Regex::new(&pattern).expect("a valid pattern")
        });
        let found = INSERT.captures(sql)?;
        let fold = |(name, quoted): (String, bool)| if quoted { name } else { name.to_ascii_lowercase() };
        let table = naming::from_parts(naming::split(&found[1]).into_iter().map(fold), dialect).ok()?;
        let columns = found.get(2).into_iter().flat_map(|list| list.as_str().split(',')).flat_map(naming::split);
        Some(Self { table, columns: columns.map(fold).collect() })
    }
}

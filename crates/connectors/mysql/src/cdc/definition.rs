//! What the binlog does not say of a column: its name, sign, character set and labels.

use encoding_rs::Encoding;
use karez_core::{Code, Column, DataType, Error, Result};
use karez_sql::TableRef;
use karez_sql::cdc::Connection;
use mysql_common::constants::{ColumnFlags, ColumnType};
use serde::{Deserialize, Serialize};

use super::tokens::{Tokens, tokenize};
use crate::types::{self, literal};
use crate::wire::Field;

/// A stored format: see `LEDGER_FORMAT`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub columns: Vec<Declared>,
    /// Of columns that are added without one.
    pub charset: String,
    /// The names of the primary key's columns.
    pub key: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    /// As `information_schema` spells it, such as `mediumint`.
    pub kind: String,
    /// The length, precision or digits of a second, and the scale.
    pub sizes: (u32, u8),
    pub unsigned: bool,
    /// Empty unless it is text.
    pub charset: String,
    pub labels: Vec<String>,
    pub nullable: bool,
    /// It is generated or counts up, so the server chooses its values.
    pub computed: bool,
}

const INTEGERS: [&str; 5] = ["tinyint", "smallint", "mediumint", "int", "bigint"];
const SYNONYMS: [(&str, &str); 9] = [
    ("integer|int4", "int"),
    ("bool|boolean|int1", "tinyint"),
    ("int2", "smallint"),
    ("int8", "bigint"),
    ("numeric|dec|fixed", "decimal"),
    ("double precision", "double"),
    ("character varying|char varying", "varchar"),
    ("character", "char"),
    ("geometrycollection", "geomcollection"),
];
const PLAIN_KINDS: &str = "date year json tinyblob blob mediumblob longblob geometry point linestring polygon multipoint \
    multilinestring multipolygon geomcollection vector";

/// `None` for one that cannot be decoded. MySQL's latin1 is Windows' 1252.
pub fn encoding(charset: &str) -> Option<&'static Encoding> {
    let label = match charset {
        "" | "utf8" | "utf8mb3" | "utf8mb4" | "binary" => "utf-8",
        "ucs2" | "utf16" => "utf-16be",
        "utf16le" => "utf-16le",
        "cp932" => "sjis",
        "euckr" => "euc-kr",
        "koi8r" => "koi8-r",
        "ascii" | "latin1" | "latin2" | "gbk" | "gb2312" | "gb18030" | "big5" | "cp1250" | "cp1251" | "cp1256"
        | "cp1257" => charset,
        _ => return None,
    };
    Encoding::for_label(label.as_bytes())
}

impl Declared {
    /// Reads a type. `None` for one that is not known.
    pub fn parse(name: &str, tokens: &mut Tokens) -> Option<Self> {
        let synonym = SYNONYMS.iter().find(|(words, _)| tokens.eat_any(words));
        let kind = synonym.map(|(_, kind)| (*kind).to_owned()).or_else(|| tokens.name().map(str::to_lowercase))?;
        let arguments: Vec<&str> =
            tokens.group().into_iter().flat_map(Tokens::list).map(|mut item| item.name()).collect::<Option<_>>()?;
        let size = |index: usize, default: u32| {
            arguments.get(index).map_or(Some(default), |text| text.parse::<u16>().ok().map(u32::from))
        };
        let mut column = Self { name: name.into(), nullable: true, ..Self::default() };
        match &*kind {
            "enum" | "set" => {
                column.labels = arguments.iter().map(|label| label.trim_end_matches(' ').into()).collect()
            }
            "decimal" => column.sizes = (size(0, 10)?, size(1, 0)? as u8),
            "char" | "binary" | "bit" | "varchar" | "varbinary" => column.sizes.0 = size(0, 1)?,
            "time" | "datetime" | "timestamp" => column.sizes.0 = size(0, 0)?,
            "float" | "double" if arguments.len() != 1 => column.sizes = (size(0, 0)?, size(1, 0)? as u8),
            "tinytext" | "text" | "mediumtext" | "longtext" if arguments.is_empty() => {}
            kind if INTEGERS.contains(&kind) || PLAIN_KINDS.split(' ').any(|plain| plain == kind) => {}
            _ => return None,
        }
        tokens.eat("signed");
        while tokens.eat_any("unsigned|zerofill") {
            column.unsigned = true;
        }
        Some(Self { kind, ..column })
    }

    pub fn is_text(&self) -> bool {
        self.kind.ends_with("char") || self.kind.ends_with("text") || !self.labels.is_empty()
    }

    /// The type by which a table map names it.
    pub fn logged_type(&self) -> ColumnType {
        use ColumnType as C;
        match &*self.kind {
            "tinyint" => C::MYSQL_TYPE_TINY,
            "smallint" => C::MYSQL_TYPE_SHORT,
            "mediumint" => C::MYSQL_TYPE_INT24,
            "int" => C::MYSQL_TYPE_LONG,
            "bigint" => C::MYSQL_TYPE_LONGLONG,
            "float" => C::MYSQL_TYPE_FLOAT,
            "double" => C::MYSQL_TYPE_DOUBLE,
            "decimal" => C::MYSQL_TYPE_NEWDECIMAL,
            "date" => C::MYSQL_TYPE_DATE,
            "year" => C::MYSQL_TYPE_YEAR,
            "time" => C::MYSQL_TYPE_TIME,
            "datetime" => C::MYSQL_TYPE_DATETIME,
            "timestamp" => C::MYSQL_TYPE_TIMESTAMP,
            "bit" => C::MYSQL_TYPE_BIT,
            "json" => C::MYSQL_TYPE_JSON,
            "char" | "binary" | "enum" | "set" => C::MYSQL_TYPE_STRING,
            "varchar" | "varbinary" => C::MYSQL_TYPE_VAR_STRING,
            _ => C::MYSQL_TYPE_BLOB,
        }
    }

    /// As a scan finds it.
    pub fn column(&self) -> Column {
        let (size, scale) = self.sizes;
        let mut flags = ColumnFlags::empty();
        flags.set(ColumnFlags::UNSIGNED_FLAG, self.unsigned);
        flags.set(ColumnFlags::ENUM_FLAG, !self.labels.is_empty());
        let (length, decimals) = match &*self.kind {
            "decimal" => (size + u32::from(!self.unsigned) + u32::from(scale > 0), scale),
            "bit" => (size, 0),
            _ => (size * 4, size as u8),
        };
        let collation = if self.is_text() { 0 } else { types::BINARY };
        let field = Field {
            name: self.name.clone(),
            collation,
            length,
            kind: self.logged_type() as u8,
            flags: flags.bits(),
            decimals,
        };
        types::column(&field)
    }

    /// Whether the server keeps every value as it is when it makes `self` of `old`.
    pub fn keeps_values_of(&self, old: &Self, is_strict: bool) -> bool {
        let (new_type, old_type) = (self.column().data_type, old.column().data_type);
        let room = |column: &Self| match column.kind.trim_end_matches("text").trim_end_matches("blob") {
            "tiny" => 255,
            "" => 65_535,
            "medium" => 1 << 24,
            "long" => u32::MAX,
            _ => column.sizes.0 * if column.is_text() { 4 } else { 1 },
        };
        let same = (&self.kind, self.sizes, self.unsigned) == (&old.kind, old.sizes, old.unsigned);
        let fits = match &new_type {
            _ if same => self.labels.starts_with(&old.labels),
            _ if !self.labels.is_empty() || !old.labels.is_empty() => false,
            _ if [&self.kind, &old.kind]
                .iter()
                .any(|kind| ["time", "year", "bit", "binary"].contains(&kind.as_str())) =>
            {
                false
            }
            DataType::String { .. } | DataType::Bytes => room(self) >= room(old),
            DataType::Float32 | DataType::Float64 => self.sizes == (0, 0) && self.unsigned <= old.unsigned,
            // A strict server refuses a number that does not fit.
            _ => {
                is_strict
                    || self.unsigned == old.unsigned
                        && INTEGERS.iter().position(|kind| *kind == self.kind)
                            >= INTEGERS.iter().position(|kind| *kind == old.kind)
            }
        };
        let keeps_nulls = self.nullable || !old.nullable || (is_strict && self.kind != "timestamp");
        let keeps_text = self.charset == old.charset || (self.charset == "utf8mb4" && old.is_text());
        fits && new_type.holds(&old_type) && keeps_nulls && keeps_text && self.computed <= old.computed
    }
}

pub fn naming(table: &TableRef) -> String {
    let [schema, name] =
        [table.schema.as_deref().unwrap_or_default(), &table.name].map(|text| literal(text, &DataType::TEXT));
    format!("table_schema = {schema} AND table_name = {name}")
}

impl Definition {
    /// `None` where the table is gone.
    pub fn read(connection: Connection, table: &TableRef) -> Result<Option<Self>> {
        let (place, unfit) =
            (naming(table), |message: String| Error::new(Code::Source, format!("{}: {message}", table.label())));
        let head = connection
            .query(&format!("SELECT table_type, table_collation FROM information_schema.tables WHERE {place}"))?;
        let Some(head) = head.first() else { return Ok(None) };
        if head[0] != "BASE TABLE" {
            return Err(unfit("it is a view, so it has no log".into()).hint("follow the tables under it"));
        }
        let rows = connection.query(&format!(
            "SELECT column_name, column_type, character_set_name, is_nullable, extra FROM information_schema.columns WHERE {place} ORDER BY ordinal_position"
        ))?;
        let declared = |row: &Vec<String>| {
            let parsed = Declared::parse(&row[0], &mut Tokens(&tokenize(&row[1], true).collect::<Vec<_>>()));
            let parsed = parsed.filter(|_| encoding(&row[2]).is_some()).ok_or_else(|| {
                unfit(format!(
                    "the column \"{}\" is {} {}, which cannot be read from the binlog",
                    row[0], row[1], row[2]
                ))
                .hint("convert it to utf8mb4, or use the Jdbc source")
            })?;
            if row[1].contains('?') && ["utf8mb4", "utf16", "utf16le", "gb18030"].contains(&&*row[2]) {
                let message =
                    format!("a label of \"{}\" has a `?`, which is also how the server lists an emoji", row[0]);
                return Err(unfit(message).hint("make it a VARCHAR, or give it the character set utf8mb3"));
            }
            let computed = ["auto_increment", " GENERATED"].iter().any(|word| row[4].contains(word));
            Ok(Declared { charset: charset_of(&row[2]), nullable: row[3] == "YES", computed, ..parsed })
        };
        let key =
            connection.query(&format!("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", types::SYNTAX.table(table)))?;
        let (columns, key) = (
            rows.iter().map(declared).collect::<Result<_>>()?,
            key.into_iter().map(|mut part| part.swap_remove(4)).collect(),
        );
        Ok(Some(Self { columns, charset: charset_of(&head[1]), key }))
    }

    pub fn key_columns(&self) -> Vec<usize> {
        self.key.iter().filter_map(|name| self.columns.iter().position(|column| column.name == *name)).collect()
    }
}

/// From its own name or a collation's.
pub fn charset_of(name: &str) -> String {
    name.split('_').next().unwrap_or_default().to_lowercase().replace("utf8mb3", "utf8")
}

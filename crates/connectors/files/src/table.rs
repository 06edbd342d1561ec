//! One table's options, checked and in the form that reading needs.

use std::sync::Mutex;

use indexmap::IndexMap;
use karez_core::options::SchemaOptions;
use karez_core::text::{Fit, Parser, TextFormat, TypeGuess};
use karez_core::{Column, Error, Result, TableName};
use karez_formats::delimited::Dialect;
use karez_formats::json::{Json, Layout};

use crate::listing::Selection;
use crate::options::{FileFormat, FileOptions};
use crate::stream::Coding;

const DEFAULT_MAX_RECORD: u64 = 16 << 20;
const LARGEST_MAX_RECORD: u64 = 512 << 20;

pub struct FileTable {
    pub name: TableName,
    pub selection: Selection,
    pub coding: Coding,
    /// `None` for JSON.
    pub dialect: Option<Dialect>,
    pub schema: SchemaOptions,
    /// Empty where the columns are to be found in the files.
    pub declared: Vec<Column>,
    pub format: TextFormat,
    pub parser: Parser,
    pub max_record: usize,
    pub options: FileOptions,
    /// The types of JSON members, which the pass that finds their names finds too.
    pub surveyed: Mutex<IndexMap<String, TypeGuess>>,
}

impl FileTable {
    pub fn new(options: FileOptions, output_name: Option<&str>) -> Result<Self> {
        let missing = |option: &str| Error::job(format!("LocalFile: the option `{option}` is missing"));
        let selection = Selection::new(options.path.as_deref().ok_or_else(|| missing("path"))?, &options)?;
        let kind =
            options.file_format_type.ok_or_else(|| missing("file_format_type").hint("write csv, text or json"))?;
        let schema = options.schema.clone().unwrap_or_default();
        let mut declared = schema.columns()?;
        let mut dialect = (kind != FileFormat::Json).then(|| dialect(kind, &options)).transpose()?;
        match &mut dialect {
            Some(dialect) if declared.is_empty() && options.csv_use_header_line != Some(true) => {
                if kind == FileFormat::Csv || options.field_delimiter.is_some() {
                    return Err(Error::option("schema", "the file's columns are not known").hint(
                        "list them in `schema`, or set `csv_use_header_line = true` to take them from the header",
                    ));
                }
                // As in SeaTunnel, each line is one value. No line holds this delimiter.
                dialect.delimiter = vec![0xff; 2];
                declared.push(Column::new("content", karez_core::DataType::TEXT));
            }
            None if options.decimal_separator.or(options.thousands_separator).is_some() => {
                return Err(Error::option("decimal_separator", "number separators do not apply to JSON"));
            }
            _ => {}
        }
        let format = TextFormat {
            date: options.date_format.clone(),
            time: options.time_format.clone(),
            datetime: options.datetime_format.clone(),
            zone: options.time_zone.clone(),
            decimal_separator: options.decimal_separator,
            thousands_separator: options.thousands_separator,
        };
        let max_record = options.max_record_size.map_or(DEFAULT_MAX_RECORD, Into::into);
        if max_record > LARGEST_MAX_RECORD {
            return Err(Error::option("max_record_size", "`max_record_size` is past the limit of 512 MiB"));
        }
        let table = Self {
            name: schema
                .name()
                .unwrap_or_else(|| TableName::bare(output_name.map_or_else(|| selection.stem(), Into::into))),
            coding: Coding::new(options.encoding.as_deref(), options.compress_codec)?,
            parser: Parser::new(&format, Fit::Declared)?,
            max_record: max_record as usize,
            surveyed: Mutex::default(),
            selection,
            dialect,
            schema,
            declared,
            format,
            options,
        };
        table.json(Layout::Lines, &table.declared)?;
        Ok(table)
    }

    pub fn json(&self, layout: Layout, columns: &[Column]) -> Result<Json> {
        let path =
            |column: &Column| self.schema.columns.iter().find(|declared| declared.name == column.name)?.path.clone();
        Json::new(layout, columns, &columns.iter().map(path).collect::<Vec<_>>())
    }
}

fn dialect(kind: FileFormat, options: &FileOptions) -> Result<Dialect> {
    let ascii = |option, character: char| match u8::try_from(character) {
        Ok(byte) if byte.is_ascii_graphic() => Ok(byte),
        _ => Err(Error::option(option, format!("`{option}` must be one ASCII character"))),
    };
    let quote = match options.quote_char.as_deref() {
        None => (kind == FileFormat::Csv).then_some(b'"'),
        Some("") => None,
        Some(text) => Some(ascii("quote_char", text.parse().unwrap_or(' '))?),
    };
    let escape = options.escape_char.map(|escape| ascii("escape_char", escape)).transpose()?;
    if escape.is_some() && quote.is_none() {
        return Err(Error::option("escape_char", "`escape_char` works only inside quotes, and this format has none"));
    }
    let default = if kind == FileFormat::Csv { "," } else { "\u{1}" };
    let delimiter = unescape(options.field_delimiter.as_deref().unwrap_or(default)).into_bytes();
    if delimiter.is_empty() || delimiter.iter().any(|&byte| b"\r\n".contains(&byte) || Some(byte) == quote) {
        return Err(Error::option("field_delimiter", "the delimiter cannot be empty, or hold a quote or a line break"));
    }
    if options.row_delimiter.as_deref().is_some_and(|text| !["\n", "\r\n", "\r"].contains(&unescape(text).as_str())) {
        return Err(Error::option("row_delimiter", "only a line break can end a row"));
    }
    Ok(Dialect { delimiter, quote, escape: escape.filter(|&escape| Some(escape) != quote) })
}

/// SeaTunnel takes a delimiter as a regular expression, so its jobs spell `\t`, `\001` and `\|` with a backslash.
fn unescape(delimiter: &str) -> String {
    let escape =
        regex::Regex::new(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([0-7]{3})|(.))").expect("a valid pattern");
    let replace = |found: &regex::Captures| {
        let code = |group, radix| u32::from_str_radix(found.get(group)?.as_str(), radix).ok().and_then(char::from_u32);
        match (code(1, 16).or(code(2, 16)).or(code(3, 8)), &found[0][1..]) {
            (Some(character), _) => character.to_string(),
            (None, "t") => "\t".into(),
            (None, "n") => "\n".into(),
            (None, "r") => "\r".into(),
            (None, other) => other.into(),
        }
    };
    escape.replace_all(delimiter, replace).into_owned()
}

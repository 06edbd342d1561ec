//! One table's options, checked and in the form that reading needs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use indexmap::IndexMap;
use karez_core::options::SchemaOptions;
use karez_core::text::{Fit, Parser, TextFormat, TypeGuess};
use karez_core::{Column, Error, Result, TableName};
use karez_formats::delimited::{Dialect, delimiter, unescape};
use karez_formats::json::{Json, Layout};

use crate::listing::Selection;
use crate::options::{DiscoveryMode, FileFormat, FileOptions};
use crate::store::{File, Store};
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
    pub scan_interval: Duration,
    pub options: FileOptions,
    /// The types of JSON members, which the pass that finds their names finds too.
    pub surveyed: Mutex<IndexMap<String, TypeGuess>>,
}

impl FileTable {
    pub fn new(store: Arc<dyn Store>, options: FileOptions, output_name: Option<&str>) -> Result<Self> {
        let missing = |option: &str| Error::job(format!("the option `{option}` is missing"));
        let selection =
            Selection::new(store.clone(), options.path.as_deref().ok_or_else(|| missing("path"))?, &options)?;
        let kind =
            options.file_format_type.ok_or_else(|| missing("file_format_type").hint("write csv, text or json"))?;
        let schema = options.schema.clone().unwrap_or_default();
        let mut declared = schema.columns()?;
        let mut dialect = (kind != FileFormat::Json).then(|| dialect(kind, &options)).transpose()?;
        dialect.iter().try_for_each(|_| schema.refuse_encodings())?;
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
            None if declared.is_empty() && options.discovery_mode == Some(DiscoveryMode::Continuous) => {
                return Err(Error::option(
                    "schema",
                    "a watch of JSON files needs the columns in `schema`, since later files may have other members",
                ));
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
            coding: Coding::new(store, &options)?,
            scan_interval: scan_interval(options.scan_interval.as_deref().unwrap_or("10s"))?,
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

    pub fn is_watched(&self) -> bool {
        self.options.discovery_mode == Some(DiscoveryMode::Continuous)
    }

    /// The files to take columns and types from.
    pub fn evidence(&self, listed: Vec<File>) -> Result<Vec<File>> {
        if self.is_watched() { crate::watch::whole(self, listed) } else { Ok(listed) }
    }

    pub fn json(&self, layout: Layout, columns: &[Column]) -> Result<Json> {
        Json::new(layout, columns, &self.schema.columns)
    }
}

fn scan_interval(text: &str) -> Result<Duration> {
    let seconds = text.trim().parse::<f64>().ok();
    let seconds =
        seconds.or_else(|| Some(text.trim().to_lowercase().parse::<jiff::SignedDuration>().ok()?.as_secs_f64()));
    seconds.filter(|seconds| (0.01..=86_400.0).contains(seconds)).map(Duration::from_secs_f64).ok_or_else(|| {
        Error::option("scan_interval", "`scan_interval` must be from 10ms to 24h").hint("write it like 10s or 5m")
    })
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
    let delimiter = delimiter(options.field_delimiter.as_deref().unwrap_or(default), quote)?;
    if options.row_delimiter.as_deref().is_some_and(|text| !["\n", "\r\n", "\r"].contains(&unescape(text).as_str())) {
        return Err(Error::option("row_delimiter", "only a line break can end a row"));
    }
    Ok(Dialect { delimiter, quote, escape: escape.filter(|&escape| Some(escape) != quote) })
}

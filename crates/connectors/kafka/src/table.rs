//! One table's options, checked and in the form that reading needs.

use std::collections::BTreeMap;

use karez_core::text::{Fit, Parser, TextFormat};
use karez_core::{Column, DataType, Error, Extract, Op, Result, Schema, SourceTable, TableName};
use karez_formats::delimited;
use karez_formats::message::{Decoder, MessageFormat, MessageTable, Takes};
use regex::Regex;

use crate::client::{Client, Partition};
use crate::options::{Format, KafkaOptions, StartMode};

#[derive(Debug, Clone)]
pub enum Topics {
    Named(Vec<String>),
    Matching(Regex),
}

pub struct TopicTable {
    pub name: TableName,
    pub topics: Topics,
    pub format: MessageFormat,
    pub options: KafkaOptions,
    schema: Schema,
    pub takes: Takes,
    pub encoding: &'static encoding_rs::Encoding,
    text: TextFormat,
}

fn whole(option: &'static str, pattern: &str) -> Result<Regex> {
    Regex::new(&format!("^(?:{pattern})$"))
        .map_err(|error| Error::option(option, format!("`{option}` is not a regular expression: {error}")))
}

impl Topics {
    fn new(options: &KafkaOptions) -> Result<Self> {
        let text = options.topic.as_deref().unwrap_or_default();
        let mut names: Vec<String> =
            text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
        names.sort();
        names.dedup();
        let is_legal = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        match options.pattern {
            _ if names.is_empty() => Err(Error::option("topic", "Kafka: the option `topic` is missing")),
            Some(true) => whole("topic", text).map(Self::Matching),
            _ if names.iter().all(is_legal) => Ok(Self::Named(names)),
            _ => Err(Error::option("topic", format!("\"{text}\" is not a list of topics"))
                .hint("a regular expression needs `pattern = true`")),
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Named(names) => names.join(","),
            Self::Matching(pattern) => pattern.as_str()[4..pattern.as_str().len() - 2].into(),
        }
    }

    pub fn partitions(&self, client: &Client) -> Result<Vec<Partition>> {
        let mut topics = BTreeMap::new();
        match self {
            Self::Named(names) => {
                names.iter().try_for_each(|name| client.topics(Some(name)).map(|one| topics.extend(one)))?
            }
            Self::Matching(pattern) => {
                topics.extend(client.topics(None)?.into_iter().filter(|(name, _)| pattern.is_match(name)))
            }
        }
        let partitions =
            |(topic, count): (String, usize)| (0..count as i32).map(move |id| Partition { topic: topic.clone(), id });
        Ok(topics.into_iter().flat_map(partitions).collect())
    }
}

fn format(options: &KafkaOptions, has_columns: bool) -> Result<MessageFormat> {
    let delimiter = |quote| delimited::delimiter(options.field_delimiter.as_deref().unwrap_or(","), quote);
    Ok(match (options.format, &options.cdc) {
        (Some(Format::CustomJson), Some(template)) => MessageFormat::Changes(template.clone().into()),
        (Some(Format::CustomJson), None) | (_, Some(_)) => {
            return Err(Error::option("format", "`format = custom_json` and a `cdc` block go together"));
        }
        (None | Some(Format::Json | Format::Text), _) if !has_columns => MessageFormat::Text(Vec::new()),
        _ if !has_columns => return Err(Error::option("schema", "this format needs the columns in `schema`")),
        (Some(Format::Csv), _) => MessageFormat::Csv(delimiter(Some(b'"'))?),
        (Some(Format::Text), _) => MessageFormat::Text(delimiter(None)?),
        (format, _) => format
            .and_then(Format::preset)
            .map_or(MessageFormat::Json, |template| MessageFormat::Changes(template.into())),
    })
}

impl TopicTable {
    pub fn new(options: KafkaOptions, output_name: Option<&str>) -> Result<Self> {
        let (topics, declared) = (Topics::new(&options)?, options.schema.clone().unwrap_or_default());
        let mut columns = declared.columns()?;
        let format = format(&options, !columns.is_empty())?;
        if columns.is_empty() {
            if options.cdc.is_some() {
                return Err(Error::option("schema", "this format needs the columns in `schema`"));
            }
            columns.push(Column::new("content", DataType::TEXT));
        }
        let names_tables = matches!(&format, MessageFormat::Changes(template) if !template.table_paths.is_empty());
        let takes = match (&options.table_pattern, &declared.table) {
            (Some(pattern), _) if names_tables => Takes::Matching(whole("table_pattern", pattern)?),
            (Some(_), _) => {
                return Err(Error::option(
                    "table_pattern",
                    "`table_pattern` needs a format whose messages name their table",
                ));
            }
            (None, Some(name)) if names_tables => Takes::one(Some(name.clone())),
            (None, _) => Takes::one(None),
        };
        for (mode, option, is_set) in [
            (StartMode::Timestamp, "start_mode.timestamp", options.start_timestamp.is_some_and(|time| time >= 0)),
            (StartMode::SpecificOffsets, "start_mode.offsets", options.start_offsets.is_some()),
        ] {
            if (options.start_mode == Some(mode)) != is_set {
                return Err(Error::option("start_mode", format!("`{option}` and its `start_mode` go together")));
            }
        }
        let by_topic = || if let Topics::Named(names) = &topics { names.join("_") } else { "topics".into() };
        let table = Self {
            name: declared.name().unwrap_or_else(|| TableName::bare(output_name.map_or_else(by_topic, Into::into))),
            schema: declared.keyed(columns)?,
            text: TextFormat {
                date: options.date_format.clone(),
                time: options.time_format.clone(),
                datetime: options.datetime_format.clone(),
                zone: options.time_zone.clone(),
                ..TextFormat::default()
            },
            encoding: karez_formats::encoding(options.encoding.as_deref())?,
            topics,
            format,
            takes,
            options,
        };
        if table.is_delimited() {
            declared.refuse_encodings()?;
        }
        table.decoder(&[]).map(|_| table)
    }

    fn is_delimited(&self) -> bool {
        matches!(self.format, MessageFormat::Csv(_) | MessageFormat::Text(_))
    }

    pub fn has_changes(&self) -> bool {
        matches!(self.format, MessageFormat::Changes(_))
    }

    pub fn describe(&self, id: usize) -> SourceTable {
        SourceTable {
            id,
            name: self.name.clone(),
            schema: self.schema.clone(),
            untyped: false,
            // Compaction may remove messages between two readings.
            repeatable: false,
            starts_over: false,
            extract: Extract::Follow,
            ops: if self.has_changes() { Op::ALL.into() } else { vec![Op::Insert, Op::Delete] },
            format: self.text.clone(),
            detail: String::new(),
        }
    }

    pub fn for_messages(&self, key: &[usize]) -> Result<MessageTable> {
        Ok(MessageTable {
            takes: self.takes.clone(),
            columns: self.schema.columns.clone(),
            declared: self.options.schema.iter().flat_map(|schema| schema.columns.clone()).collect(),
            key: key.into(),
            null_text: self.options.null_format.clone().filter(|_| self.is_delimited()).map(Into::into),
            parser: Parser::new(&self.text, Fit::Declared)?,
        })
    }

    pub fn decoder(&self, key: &[usize]) -> Result<Decoder> {
        Decoder::new(&self.format, self.encoding, vec![self.for_messages(key)?])
    }

    /// Whether one pass over the messages serves both.
    pub fn shares_decoder(&self, other: &Self) -> bool {
        self.has_changes()
            && (&self.format, self.encoding) == (&other.format, other.encoding)
            && self.topics.label() == other.topics.label()
    }
}

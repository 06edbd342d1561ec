//! A named schema for messages or files, and what a sample looks like through it.

use karez_core::options::{EncodedAs, SchemaOptions};
use karez_core::text::{self, Parser, TypeGuess};
use karez_core::{Column, DataType, Op, Schema};
use karez_formats::delimited::{self, Dialect, Head, HeaderRules};
use karez_formats::json::{Layout, Survey};
use karez_formats::message::{Decoded, Decoder, Message, MessageFormat, MessageTable, Takes, Template, sample_rows};
use karez_formats::{Cells, Format, MAX_COLUMNS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::connection::Options;
use crate::problem::{Problem, Reply};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RecordFormat {
    Csv,
    Json,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MetadataColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: String,
    pub path: Option<String>,
    pub encoded_as: Option<EncodedAs>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Metadata {
    pub name: String,
    pub format: RecordFormat,
    pub delimiter: Option<String>,
    pub columns: Vec<MetadataColumn>,
    #[serde(default)]
    pub key: Vec<String>,
}

/// Messages, or the first lines of a file.
#[derive(Deserialize, JsonSchema)]
pub struct Sample {
    records: Vec<String>,
    /// The first record names the columns.
    #[serde(default)]
    header: bool,
    cdc: Option<Template>,
}

#[derive(Serialize, JsonSchema)]
pub struct PreviewRow {
    op: Op,
    values: Vec<Option<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct PreviewFault {
    record: String,
    reason: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Preview {
    rows: Vec<PreviewRow>,
    faults: Vec<PreviewFault>,
}

fn delimiter(spelt: Option<&str>) -> Reply<Vec<u8>> {
    delimited::delimiter(spelt.unwrap_or_default(), Some(b'"')).map_err(|error| Problem::from(error).at("/delimiter"))
}

impl Metadata {
    /// As the `schema` of a job has them.
    pub fn schema_options(&self) -> Options {
        let column = |column: &MetadataColumn| {
            let (is_json, mut options) =
                (self.format == RecordFormat::Json, json!({ "name": column.name, "type": column.data_type }));
            column
                .path
                .iter()
                .filter(|path| is_json && !path.is_empty())
                .for_each(|path| options["path"] = json!(path));
            column.encoded_as.iter().filter(|_| is_json).for_each(|encoding| options["encoded_as"] = json!(encoding));
            options
        };
        let key = (!self.key.is_empty()).then(|| ("primaryKey".into(), json!({ "columnNames": self.key })));
        [("columns".into(), self.columns.iter().map(column).collect())].into_iter().chain(key).collect()
    }

    /// Checks it too.
    pub fn decoder(&self, template: Option<&Template>) -> Reply<(Decoder, Schema)> {
        if !(1..=MAX_COLUMNS).contains(&self.columns.len()) {
            return Err(Problem::invalid("/columns", format!("there must be 1 to {MAX_COLUMNS} columns")));
        }
        for (index, column) in self.columns.iter().enumerate() {
            let at = |part: &str, message: String| Problem::invalid(format!("/columns/{index}/{part}"), message);
            if column.name.trim().is_empty() || self.columns[..index].iter().any(|other| other.name == column.name) {
                return Err(at("name", "each column needs a name of its own".into()));
            }
            column.data_type.parse::<DataType>().map_err(|reason| at("type", reason))?;
            let path =
                column.path.as_deref().filter(|path| !path.is_empty()).map(karez_formats::json::steps).transpose();
            path.map_err(|error| Problem { hint: error.hint, ..at("path", error.message) })?;
        }
        let options: SchemaOptions = serde_json::from_value(self.schema_options().into()).expect("checked above");
        let schema = options.keyed(options.columns()?).map_err(|error| Problem::from(error).at("/key"))?;
        let format = match (template, self.format) {
            (Some(template), _) => MessageFormat::Changes(template.clone().into()),
            (None, RecordFormat::Json) => MessageFormat::Json,
            (None, RecordFormat::Csv) => MessageFormat::Csv(delimiter(self.delimiter.as_deref())?),
        };
        let takes = Takes::Matching(regex::Regex::new("").expect("valid"));
        let takes =
            if template.is_some_and(|template| !template.table_paths.is_empty()) { takes } else { Takes::one(None) };
        let table = MessageTable {
            takes,
            columns: schema.columns.clone(),
            declared: options.columns,
            key: Vec::new(),
            parser: Parser::default(),
            null_text: None,
        };
        Ok((Decoder::new(&format, encoding_rs::UTF_8, vec![table])?, schema))
    }

    pub fn preview(&self, sample: &Sample) -> Reply<Preview> {
        let ((mut decoder, schema), mut preview) = (self.decoder(sample.cdc.as_ref())?, Preview::default());
        for (record, number) in
            sample.checked()?.iter().skip((sample.header && self.format == RecordFormat::Csv).into()).zip(0..)
        {
            decoder.push(&Message { number, key: None, value: Some(record.as_bytes()), is_ordered: true }, |_| true);
        }
        for Decoded { batch, bad_rows, .. } in decoder.take() {
            preview.rows.extend(
                (0..batch.len()).map(|row| PreviewRow { op: batch.op(row), values: text::row(&batch, &schema, row) }),
            );
            preview
                .faults
                .extend(bad_rows.into_iter().map(|row| PreviewFault { reason: row.described(), record: row.record }));
        }
        Ok(preview)
    }
}

impl Sample {
    fn checked(&self) -> Reply<&[String]> {
        if self.records.len() > 1000 || self.records.iter().map(String::len).sum::<usize>() > 4 << 20 {
            return Err(Problem::invalid("/records", "a sample has at most 1000 records, and 4 MiB"));
        }
        Ok(&self.records)
    }

    /// The columns, and the table that change messages are of.
    pub fn infer(&self, format: RecordFormat, spelt: Option<&str>) -> Reply<(Vec<MetadataColumn>, Option<String>)> {
        let (table, text) = match &self.cdc {
            Some(template) => sample_rows(template, self.checked()?)?,
            None => (None, self.checked()?.join("\n").into_bytes()),
        };
        let guesses = if format == RecordFormat::Json || self.cdc.is_some() {
            self.survey(&text)
        } else {
            self.fields(&text, delimiter(spelt)?)?
        };
        if guesses.is_empty() {
            return Err(Problem::invalid("/records", "the sample has no row in this format"));
        }
        // A sample is too small to tell the scale.
        let spell = |guess: TypeGuess| match guess.data_type() {
            DataType::Decimal { .. } => "numeric".into(),
            other => other.to_string(),
        };
        let column = |(name, guess)| MetadataColumn { name, data_type: spell(guess), path: None, encoded_as: None };
        Ok((guesses.into_iter().map(column).collect(), table))
    }

    fn survey(&self, mut text: &[u8]) -> Vec<(String, TypeGuess)> {
        let mut survey = Survey::new(Layout::of(text, true).unwrap_or_default(), Parser::default());
        survey.quotes_all = self.cdc.is_some();
        // The sample may end within a record, and what came before it still counts.
        while let Ok(length @ 1..) = survey.cut(text, true, &mut Cells::default()) {
            text = &text[length..];
        }
        survey.members.into_iter().collect()
    }

    fn fields(&self, text: &[u8], delimiter: Vec<u8>) -> Reply<Vec<(String, TypeGuess)>> {
        let dialect = Dialect { delimiter, quote: Some(b'"'), escape: None };
        let names = if self.header {
            let rules = HeaderRules { skip: 0, named: true, columns: &[], inferred: false, delimiter_given: true };
            let head =
                Head::read(&dialect, &rules, text, true).map_err(|fault| Problem::from(fault.error).at("/records"))?;
            head.unwrap_or_default().names
        } else {
            (1..=dialect.width(text)).map(|number| format!("column_{number}")).collect()
        };
        let columns: Vec<Column> = names.iter().map(|name| Column::new(name, DataType::TEXT)).collect();
        let (mut format, mut cells) =
            (delimited::Delimited::new(dialect, names.len(), (0..names.len()).collect(), &columns), Cells::default());
        let is_cut = !names.is_empty() && format.cut(text, true, &mut cells).is_ok();
        let guess = |column: usize| {
            let mut guess = TypeGuess::Nothing;
            let values = is_cut.then(|| cells.column(text, column).skip(self.header.into()).flatten());
            values.into_iter().flatten().for_each(|cell| guess.see(cell, &Parser::default()));
            guess
        };
        Ok(names.iter().cloned().zip((0..).map(guess).take(names.len())).collect())
    }
}

//! What a connection has to choose from.

use karez_core::{Column, SourceTable, TableName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::Access::Admin;
use crate::http::{Call, Nothing, Routes};
use crate::probe::Probe;
use crate::problem::{Problem, Reply};

const MAX_DESCRIBED: usize = 200;
const MAX_FILES: usize = 5000;
const SAMPLED: usize = 20;

pub fn add(routes: &mut Routes) {
    routes.add("GET /api/connections/{id}/tables", Admin, "List a database's tables", tables);
    routes.add("POST /api/connections/{id}/columns", Admin, "Describe tables", columns);
    routes.add("GET /api/connections/{id}/topics", Admin, "List the topics", |call, Nothing {}| {
        Ok(probe(call)?
            .kafka()?
            .topics()?
            .into_iter()
            .map(|(name, partitions)| Topic { name, partitions })
            .collect::<Vec<_>>())
    });
    routes.add("GET /api/connections/{id}/files", Admin, "List a folder under the working directory", files);
    routes.add(
        "POST /api/connections/{id}/sample",
        Admin,
        "Some of a topic's latest messages, or a file's first lines",
        sample,
    );
}

fn probe<'a>(call: &'a Call) -> Reply<Probe<'a>> {
    Probe::of(call.app, call.id())
}

#[derive(Serialize, JsonSchema)]
struct Table {
    /// As a job names it.
    name: String,
    schema: String,
    table: String,
    /// An estimate.
    rows: Option<u64>,
}

fn tables(call: &Call, Nothing {}: Nothing) -> Reply<Vec<Table>> {
    let table = |(name, rows): (TableName, _)| Table {
        name: name.to_string(),
        schema: name.schema.or(name.database).unwrap_or_default(),
        table: name.table,
        rows,
    };
    Ok(probe(call)?.tables()?.into_iter().map(table).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Tables {
    tables: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ColumnInfo {
    name: String,
    #[serde(rename = "type")]
    data_type: String,
    nullable: bool,
}

impl From<&Column> for ColumnInfo {
    fn from(column: &Column) -> Self {
        Self { name: column.name.clone(), data_type: column.data_type.to_string(), nullable: column.nullable }
    }
}

#[derive(Serialize, JsonSchema)]
struct Described {
    name: String,
    columns: Vec<ColumnInfo>,
    key: Vec<String>,
}

fn columns(call: &Call, Tables { tables }: Tables) -> Reply<Vec<Described>> {
    if !(1..=MAX_DESCRIBED).contains(&tables.len()) {
        return Err(Problem::invalid("/tables", format!("name 1 to {MAX_DESCRIBED} tables")));
    }
    let found = probe(call)?.describe(&tables).map_err(|error| Problem::from(error).at("/tables"))?;
    let described = |(name, SourceTable { schema, .. }): (String, SourceTable)| Described {
        name,
        columns: schema.columns.iter().map(Into::into).collect(),
        key: schema.key_names().map(Into::into).collect(),
    };
    Ok(tables.into_iter().zip(found).map(described).collect())
}

#[derive(Serialize, JsonSchema)]
struct Topic {
    name: String,
    partitions: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Folder {
    #[serde(default)]
    path: String,
}

#[derive(Serialize, JsonSchema)]
struct FileEntry {
    name: String,
    path: String,
    folder: bool,
    size: u64,
}

fn files(call: &Call, Folder { path }: Folder) -> Reply<Vec<FileEntry>> {
    let entry = |(name, size): (String, Option<u64>)| FileEntry {
        path: std::path::Path::new(&path).join(&name).to_string_lossy().into(),
        name,
        folder: size.is_none(),
        size: size.unwrap_or(0),
    };
    let entries = probe(call)?.files(None)?.browse(&path).map_err(|error| Problem::from(error).at("/path"))?;
    Ok(entries.into_iter().take(MAX_FILES).map(entry).collect())
}

#[derive(Deserialize, JsonSchema)]
struct SampleRequest {
    topic: Option<String>,
    path: Option<String>,
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Records {
    records: Vec<String>,
}

fn sample(call: &Call, SampleRequest { topic, path, encoding }: SampleRequest) -> Reply<Records> {
    let records = match (topic, path) {
        (Some(topic), _) if !topic.contains('\0') => {
            probe(call)?.kafka()?.sample(&topic, SAMPLED).map_err(|error| Problem::from(error).at("/topic"))?
        }
        (None, Some(path)) => probe(call)?
            .files(encoding.as_deref())?
            .sample(&path, SAMPLED)
            .map_err(|error| Problem::from(error).at("/path"))?,
        _ => return Err(Problem::invalid("/topic", "name a topic or a path")),
    };
    Ok(Records {
        records: records.iter().map(|record| String::from_utf8_lossy(record).trim_end_matches('\r').into()).collect(),
    })
}

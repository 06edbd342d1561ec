use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::Connection;
use crate::http::Access::{Admin, LoggedIn};
use crate::http::{Call, Nothing, Routes};
use crate::probe::{Check, Probe};
use crate::problem::{Problem, Reply, check_name};
use crate::store::Stored;
use crate::{Field, Kind, Usage};

pub fn add(routes: &mut Routes) {
    routes.add(
        "GET /api/connection-kinds",
        LoggedIn,
        "The kinds of connection, with their fields",
        |call, Nothing {}| {
            Ok(call
                .app
                .catalog
                .kinds
                .iter()
                .map(|kind| describe(kind, &(call.app.catalog.schema)(kind.plugins[0].1)))
                .collect::<Vec<_>>())
        },
    );
    routes.add("GET /api/connections", LoggedIn, "List the connections", |call, Nothing {}| {
        Ok(call
            .app
            .store
            .connections()?
            .into_iter()
            .map(|Stored { id, body }| Stored { id, body: body.masked() })
            .collect::<Vec<_>>())
    });
    routes.add("POST /api/connections", Admin, "Add a connection", |call, connection| save(call, None, connection));
    routes.add("GET /api/connections/{id}", LoggedIn, "Show a connection", |call, Nothing {}| {
        Ok(Stored { id: call.id(), body: call.app.store.connection(call.id())?.masked() })
    });
    routes.add(
        "PUT /api/connections/{id}",
        Admin,
        "Change a connection, from its tasks' next runs on",
        |call, connection| save(call, Some(call.id()), connection),
    );
    routes.add("DELETE /api/connections/{id}", Admin, "Remove a connection and its metadata", |call, Nothing {}| {
        super::refuse_if_used(call.app, |task| {
            Ok(task.outline.sources.iter().chain(&task.outline.targets).any(|&id| id == call.id()))
        })?;
        call.app.store.delete_connection(call.id()).map(|()| Nothing {})
    });
    routes.add("POST /api/connection-tests", Admin, "Test a connection, saved or not", test);
}

#[derive(Serialize, JsonSchema)]
struct FieldInfo {
    name: &'static str,
    /// `string`, `secret`, `integer`, `boolean`, `choice` or `map`.
    #[serde(rename = "type")]
    kind: &'static str,
    choices: Vec<Value>,
    required: bool,
    description: String,
    example: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct KindInfo {
    kind: &'static str,
    plugins: BTreeMap<Usage, &'static str>,
    fields: Vec<FieldInfo>,
}

fn describe(kind: &Kind, schema: &Value) -> KindInfo {
    let field = |&Field { name, required, example, .. }: &Field| {
        let option = &schema["properties"][name];
        let reference = option["$ref"].as_str().or(option["anyOf"][0]["$ref"].as_str());
        let definition = reference.and_then(|reference| schema.pointer(&reference[1..])).unwrap_or(option);
        let choices = definition["enum"].as_array().cloned().unwrap_or_default();
        let kind = match definition["type"].as_str().or(definition["type"][0].as_str()) {
            _ if !choices.is_empty() => "choice",
            _ if reference.is_some_and(|reference| reference.ends_with("/Secret")) => "secret",
            Some("string") => "string",
            Some("integer") => "integer",
            Some("boolean") => "boolean",
            _ => "map",
        };
        FieldInfo {
            name,
            kind,
            choices,
            required,
            description: option["description"].as_str().unwrap_or_default().into(),
            example,
        }
    };
    KindInfo {
        kind: kind.name,
        plugins: kind.plugins.iter().copied().collect(),
        fields: kind.fields.iter().map(field).collect(),
    }
}

fn save(call: &Call, id: Option<i64>, connection: Connection) -> Reply<Stored<Connection>> {
    check_name(&connection.name)?;
    let stored = id.map(|id| call.app.store.connection(id)).transpose()?;
    if stored.as_ref().is_some_and(|stored| stored.kind != connection.kind) {
        return Err(Problem::invalid("/kind", "a connection keeps its kind"));
    }
    let connection = connection.complete(call.app, stored.as_ref())?;
    Probe::new(call.app, connection.clone())?.check_options()?;
    Ok(Stored { id: call.app.store.save_connection(id, &connection)?, body: connection.masked() })
}

#[derive(Deserialize, JsonSchema)]
struct TestRequest {
    /// The connection whose stored secrets are meant.
    id: Option<i64>,
    #[serde(flatten)]
    connection: Connection,
    /// `cdc` also checks the change log, and `target` the right to write.
    usage: Option<Usage>,
}

#[derive(Serialize, JsonSchema)]
struct TestResult {
    ok: bool,
    checks: Vec<Check>,
}

fn test(call: &Call, TestRequest { id, connection, usage }: TestRequest) -> Reply<TestResult> {
    let stored = id.map(|id| call.app.store.connection(id)).transpose()?;
    let checks = Probe::new(call.app, connection.complete(call.app, stored.as_ref())?)?.test(usage);
    Ok(TestResult { ok: checks.iter().all(|check| check.ok), checks })
}

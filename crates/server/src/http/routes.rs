//! One list of typed handlers gives both the routes and the OpenAPI document.

use std::cell::RefCell;
use std::net::IpAddr;
use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::App;
use crate::problem::{Problem, Reply};
use crate::store::User;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    Anyone,
    LoggedIn,
    Admin,
}

pub struct Call<'a> {
    pub app: &'a App,
    pub peer: IpAddr,
    /// The numbers in the path.
    pub ids: Vec<i64>,
    pub user: Option<User>,
    /// The cookie's secret, where that is how the user is known.
    pub session: Option<String>,
    /// A new value for the cookie, empty to remove it.
    pub new_session: RefCell<Option<String>>,
}

impl Call<'_> {
    pub fn id(&self) -> i64 {
        self.ids[0]
    }

    pub fn user(&self) -> &User {
        self.user.as_ref().expect("the route needs a login")
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Nothing {}

pub struct Content {
    pub media_type: &'static str,
    /// Set for a download.
    pub file_name: Option<String>,
    pub bytes: Vec<u8>,
}

/// With a file's name, if it is a download.
type Text = (Option<String>, Vec<u8>);

type Handler = Arc<dyn Fn(&Call, Value) -> Reply<Content> + Send + Sync>;

pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub access: Access,
    pub handler: Handler,
}

pub struct Routes {
    pub all: Vec<Route>,
    paths: Value,
    schemas: SchemaGenerator,
}

fn read<I: DeserializeOwned>(input: Value) -> Reply<I> {
    serde_path_to_error::deserialize(input).map_err(|error| {
        let mut field: String =
            error.path().iter().map(|step| format!("/{}", step.to_string().trim_matches(['[', ']']))).collect();
        let said = error.inner().to_string();
        field.extend(said.strip_prefix("missing field `").map(|name| format!("/{}", name.trim_end_matches('`'))));
        // The value itself is left out: it may be a password.
        let expected = said
            .rsplit_once(", expected ")
            .filter(|_| said.starts_with("invalid"))
            .map(|(_, kind)| format!("expected {kind}"));
        Problem::invalid(field, expected.unwrap_or(said))
    })
}

impl Routes {
    pub fn new() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { all: Vec::new(), paths: json!({}), schemas: settings.into_generator() }
    }

    /// `route` is a method and a path. A GET or DELETE takes its input from the query.
    pub fn add<I: DeserializeOwned + JsonSchema + 'static, O: Serialize + JsonSchema + 'static>(
        &mut self,
        route: &'static str,
        access: Access,
        summary: &str,
        handler: fn(&Call, I) -> Reply<O>,
    ) {
        let answer = json!({ "application/json": { "schema": self.schemas.subschema_for::<O>() } });
        let as_json = |output: O| Content {
            media_type: "application/json",
            file_name: None,
            bytes: karez_core::to_json(&output).into(),
        };
        self.register::<I>(
            route,
            access,
            (summary, answer),
            Arc::new(move |call, input| handler(call, read(input)?).map(as_json)),
        );
    }

    pub fn add_text(
        &mut self,
        route: &'static str,
        media_type: &'static str,
        summary: &str,
        handler: fn(&Call) -> Reply<Text>,
    ) {
        let content = move |(file_name, bytes)| Content { media_type, file_name, bytes };
        self.register::<Nothing>(
            route,
            Access::LoggedIn,
            (summary, json!({ media_type: {} })),
            Arc::new(move |call, _| handler(call).map(content)),
        );
    }

    fn register<I: JsonSchema>(
        &mut self,
        route: &'static str,
        access: Access,
        (summary, answer): (&str, Value),
        handler: Handler,
    ) {
        let (method, path) = route.split_once(' ').expect("a method and a path");
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<Value> = in_path
            .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "integer" } }))
            .collect();
        let (input, problem) = (I::json_schema(&mut self.schemas), self.schemas.subschema_for::<Problem>());
        let members = input.get("properties").and_then(Value::as_object);
        let failure =
            json!({ "description": "Why it has failed", "content": { "application/json": { "schema": problem } } });
        let mut operation = json!({ "summary": summary, "responses": { "200": { "description": "Done", "content": answer }, "4XX": failure } });
        if ["GET", "DELETE"].contains(&method) {
            parameters.extend(
                members
                    .into_iter()
                    .flatten()
                    .map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema })),
            );
        } else if members.is_some() {
            operation["requestBody"] = json!({ "required": true, "content": { "application/json": { "schema": self.schemas.subschema_for::<I>() } } });
        }
        operation["parameters"] = parameters.into();
        match access {
            Access::Anyone => operation["security"] = json!([]),
            Access::LoggedIn => {}
            Access::Admin => operation["description"] = json!("Only for admins."),
        }
        self.paths[path][method.to_lowercase()] = operation;
        self.all.push(Route { method, path, access, handler });
    }

    pub fn document(&mut self) -> String {
        let logins = json!({
            "token": { "type": "http", "scheme": "bearer" },
            "session": { "type": "apiKey", "in": "cookie", "name": super::COOKIE, "description": "Changes also need the session's `csrf` in X-CSRF-Token." },
        });
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "Karez", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }, { "session": [] }],
            "paths": self.paths,
            "components": { "schemas": self.schemas.take_definitions(true), "securitySchemes": logins },
        });
        document.to_string()
    }
}

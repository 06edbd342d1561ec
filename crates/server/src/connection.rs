//! A data source or target: the options of a plugin that say where it is and how to log in.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::problem::{Problem, Reply};
use crate::{App, Kind};

/// Stands for a stored secret, in answers and in requests.
pub const MASK: &str = "********";

pub type Options = Map<String, Value>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Connection {
    #[serde(default)]
    pub name: String,
    pub kind: String,
    /// A stored secret is shown as `********`, and sending that keeps it.
    pub options: Options,
}

fn is_secret(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)passw|pwd|secret|token|jaas|credential|key\.pem|keystore\.key").expect("valid")
    });
    SECRET.is_match(name)
}

/// Shows `visit` each secret, with its field, and its name within that field if that is a map.
pub fn each_secret(options: &mut Options, visit: &mut dyn FnMut(&str, Option<&str>, &mut Value)) {
    for (field, value) in options {
        match value {
            Value::Object(entries) => {
                entries
                    .iter_mut()
                    .filter(|(name, _)| is_secret(name))
                    .for_each(|(name, value)| visit(field, Some(name), value));
            }
            value if is_secret(field) => visit(field, None, value),
            _ => {}
        }
    }
}

/// The real place of a path whose end may not exist yet.
fn real(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    resolved.unwrap_or(path.into())
}

impl App {
    pub fn kind(&self, name: &str) -> Reply<&Kind> {
        let kind = self.catalog.kinds.iter().find(|kind| kind.name == name);
        kind.ok_or_else(|| Problem::invalid("/kind", format!("there is no kind of connection named {name:?}")))
    }
}

impl Connection {
    #[must_use]
    pub fn masked(mut self) -> Self {
        each_secret(&mut self.options, &mut |_, _, secret| *secret = MASK.into());
        self
    }

    pub fn address(&self, kind: &Kind) -> &str {
        self.options.get(kind.fields[0].name).and_then(Value::as_str).unwrap_or_default()
    }

    /// The file or folder on this machine that it is.
    pub fn local_path(&self, kind: &Kind) -> Option<&Path> {
        let address = self.address(kind);
        let file = address
            .strip_prefix("jdbc:sqlite:")
            .map(|path| path.trim_start_matches("file:").split('?').next().unwrap_or_default());
        file.or((kind.fields[0].name == "working_directory").then_some(address)).map(Path::new)
    }

    /// Drops empty fields, takes kept secrets from `stored`, and checks what can be checked without the connector.
    pub fn complete(mut self, app: &App, stored: Option<&Self>) -> Reply<Self> {
        let kind = app.kind(&self.kind)?;
        let at = |field: &str, message: &str| Problem::invalid(format!("/options/{field}"), message);
        self.options
            .retain(|_, value| !(value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty)));
        if let Some(name) = self.options.keys().find(|name| kind.fields.iter().all(|field| field.name != *name)) {
            return Err(at(name, "this kind of connection has no such option"));
        }
        if let Some(field) = kind.fields.iter().find(|field| field.required && !self.options.contains_key(field.name)) {
            return Err(at(field.name, "this is required"));
        }
        let is_map_in_text =
            |value: &Value| value.as_str().is_some_and(|text| text.starts_with('{') && is_secret(text));
        if let Some((name, _)) = self.options.iter().find(|(name, value)| !is_secret(name) && is_map_in_text(value)) {
            return Err(at(name, "a password in this text would be shown to everyone").hint("give it as a map"));
        }
        let (address, address_field) = (self.address(kind), kind.fields[0].name);
        if !kind.takes_address(address) {
            return Err(at(address_field, &format!("it must start with {}", kind.prefixes.join(" or "))));
        }
        if address.split_once(['?', ';', '@']).is_some_and(|(_, parameters)| {
            parameters
                .split(['&', ';', '?'])
                .any(|pair| pair.split_once('=').is_some_and(|(name, _)| is_secret(name) || name.contains('%')))
        }) {
            return Err(at(address_field, "a password in the address would be shown to everyone")
                .hint("put it in its own field"));
        }
        if let Some(path) = self.local_path(kind) {
            let (real, demo) = (real(path), app.data.join(crate::demo::FOLDER));
            let is_plain = path.is_absolute() && !path.components().any(|part| part == std::path::Component::ParentDir);
            if !is_plain {
                return Err(at(address_field, "the path must be absolute, with no `..` in it"));
            }
            let overlaps = |own: &Path| real.starts_with(own) || own.starts_with(&real);
            if [&*app.data, &app.key_file, Path::new("/proc")].into_iter().any(overlaps) && !real.starts_with(demo) {
                return Err(at(address_field, "the server's own files would be within reach")
                    .hint("choose a folder beside its data folder"));
            }
        }
        // A kept secret must not be sent to a server that it was not meant for.
        let stored = stored.filter(|stored| stored.kind == self.kind && stored.address(kind) == address);
        let mut missing = None;
        each_secret(&mut self.options, &mut |field, name, secret| {
            let kept = stored
                .and_then(|stored| stored.options.get(field))
                .and_then(|value| name.map_or(Some(value), |name| value.get(name)));
            match kept {
                _ if secret != MASK => {}
                Some(kept) => *secret = kept.clone(),
                None => missing = Some(field.to_owned()),
            }
        });
        missing
            .map_or(Ok(self), |field| Err(at(&field, "type the secret again, since none is stored for this address")))
    }
}

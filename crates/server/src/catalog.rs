//! What the server knows of connectors. The binary supplies it, from its one list.

use karez_core::Result;
use karez_engine::{Job, Times};
use karez_job::JobFile;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Usage {
    Batch,
    Cdc,
    Topics,
    Files,
    Target,
}

/// An option that belongs to a connection, and so to none of its tasks.
pub struct Field {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub required: bool,
    pub example: Option<&'static str>,
}

/// A kind of connection. Its first field is its address.
pub struct Kind {
    pub name: &'static str,
    pub plugins: &'static [(Usage, &'static str)],
    pub fields: Vec<Field>,
    /// What its address may start with. Empty for any.
    pub prefixes: &'static [&'static str],
}

pub struct Catalog {
    pub kinds: Vec<Kind>,
    pub build: fn(&JobFile, Option<Times>) -> Result<Job>,
    /// The JSON Schema of a plugin's options.
    pub schema: fn(&str) -> Value,
}

impl Kind {
    pub fn plugin(&self, usage: Usage) -> Option<&'static str> {
        self.plugins.iter().find(|(own, _)| *own == usage).map(|(_, plugin)| *plugin)
    }

    pub(crate) fn usage_of(&self, plugin: &str, is_sink: bool) -> Option<Usage> {
        let is_it =
            |(usage, name): &&(Usage, &str)| name.eq_ignore_ascii_case(plugin) && (*usage == Usage::Target) == is_sink;
        self.plugins.iter().find(is_it).map(|(usage, _)| *usage)
    }

    /// The field that an option is, is part of, or holds: a job may spell `a.b = 1` as `a { b = 1 }`.
    pub(crate) fn field_of(&self, option: &str) -> Option<&Field> {
        let is_under = |name: &str, parent: &str| name.strip_prefix(parent).is_some_and(|rest| rest.starts_with('.'));
        let overlaps = |name: &&str| *name == option || is_under(name, option) || is_under(option, name);
        self.fields.iter().find(|field| [field.name].iter().chain(field.aliases).any(overlaps))
    }

    pub(crate) fn takes_address(&self, address: &str) -> bool {
        self.prefixes.is_empty() || self.prefixes.iter().any(|prefix| address.starts_with(prefix))
    }
}

//! A job as plain data, for a program that keeps jobs: no includes, no references and no variables.

use karez_core::Location;
use serde_json::{Map, Value};

use crate::node::{Kind, Node};

impl Node {
    /// Its place, and that of each value in it, is a JSON Pointer that starts with `at`.
    pub(crate) fn from_json(value: &Value, at: &str) -> Self {
        let kind = match value {
            Value::Object(fields) => {
                let pointer = |key: &str| format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
                Kind::Object(
                    fields.iter().map(|(key, value)| (key.clone(), Self::from_json(value, &pointer(key)))).collect(),
                )
            }
            Value::Array(items) => Kind::List(
                items.iter().enumerate().map(|(index, item)| Self::from_json(item, &format!("{at}/{index}"))).collect(),
            ),
            Value::String(text) => Kind::Text { text: text.clone(), quoted: true },
            other => Kind::Text { text: other.to_string(), quoted: false },
        };
        Self { kind, at: Location::place(at) }
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Object(_) => self.members().into(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            // A fraction stays text, so that it never passes through a float.
            Kind::Text { text, quoted: false } => {
                let is_exact =
                    |value: &Value| !value.is_f64() && serde_json::to_string(value).is_ok_and(|again| again == *text);
                text.parse().ok().filter(is_exact).unwrap_or_else(|| text.as_str().into())
            }
            _ => self.text().into(),
        }
    }

    pub(crate) fn members(&self) -> Map<String, Value> {
        let Kind::Object(fields) = &self.kind else { return Map::new() };
        fields.iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
    }
}

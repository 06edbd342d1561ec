use indexmap::IndexMap;
use karez_core::{Error, Location};
use serde::{Deserialize, Serialize};

pub type Fields = IndexMap<String, Node>;

/// A value, and where it (or its key) stands.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub at: Location,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Kind {
    /// Numbers stay text, so no digit is lost. Only unquoted text can be null.
    Text {
        text: String,
        quoted: bool,
    },
    List(Vec<Node>),
    Object(Fields),
    /// `${name}`. Gone once the file is resolved.
    Reference {
        name: String,
        optional: bool,
        default: Option<String>,
    },
    /// Values side by side. Gone once the file is resolved.
    Joined(Vec<Node>),
    /// A key's earlier value, and the later one that replaces or extends it. Gone once the file is resolved.
    Redefined(Vec<Node>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Text { text, quoted: false } if text == "null")
    }

    pub fn is_container(&self) -> bool {
        self.text().is_none()
    }

    /// Points an error at the option that it names, or else at this node.
    pub fn locate(&self, error: Error) -> Error {
        let at = error.option.and_then(|option| self.find(option)).unwrap_or(self).at.clone();
        error.at(at)
    }

    fn find(&self, key: &str) -> Option<&Self> {
        match &self.kind {
            Kind::Object(fields) => fields.get(key).or_else(|| fields.values().find_map(|node| node.find(key))),
            Kind::List(items) => items.iter().find_map(|node| node.find(key)),
            _ => None,
        }
    }
}

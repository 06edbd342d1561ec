//! Replaces references and variables, and merges what was written in parts.

use std::collections::BTreeSet;
use std::path::Path;

use karez_core::{Error, Location, Result, TableName, expand_references};

use crate::Variables;
use crate::node::{Fields, Kind, Node};
use crate::parse::{self, MAX_BYTES, MAX_DEPTH};

/// The resolved file, and the top-level keys that something refers to.
pub fn resolve(root: &Fields, variables: &Variables, unknown: Option<&str>) -> Result<(Fields, BTreeSet<String>)> {
    let mut resolver = Resolver { root, variables, unknown, used: BTreeSet::new(), budget: 8 * MAX_BYTES };
    Ok((resolver.fields(root, 0)?, resolver.used))
}

struct Resolver<'a> {
    root: &'a Fields,
    variables: &'a Variables,
    /// Stands for a variable with no value. Where it is given, the environment is not read.
    unknown: Option<&'a str>,
    used: BTreeSet<String>,
    /// References can multiply a small file, so the result's size is bounded too.
    budget: usize,
}

impl Resolver<'_> {
    fn fields(&mut self, fields: &Fields, depth: usize) -> Result<Fields> {
        let resolved = fields.iter().map(|(key, node)| Ok(self.node(node, depth + 1)?.map(|node| (key.clone(), node))));
        resolved.filter_map(Result::transpose).collect()
    }

    fn each(&mut self, nodes: &[Node], depth: usize) -> Result<Vec<Node>> {
        nodes.iter().filter_map(|node| self.node(node, depth + 1).transpose()).collect()
    }

    /// `None` for an optional reference to nothing.
    fn node(&mut self, node: &Node, depth: usize) -> Result<Option<Node>> {
        let at = &node.at;
        let cost = 64 + node.text().map_or(0, str::len);
        if depth > 2 * MAX_DEPTH || cost > self.budget {
            return Err(Error::job("references go in a circle, or make the job too large").at(at.clone()));
        }
        self.budget -= cost;
        let kind = match &node.kind {
            Kind::Text { text, quoted: true } => Some(Kind::Text { text: self.substitute(text), quoted: true }),
            Kind::Text { .. } => Some(node.kind.clone()),
            Kind::List(items) => Some(Kind::List(self.each(items, depth)?)),
            Kind::Object(fields) => Some(Kind::Object(self.fields(fields, depth)?)),
            Kind::Reference { name, optional, default } => match self.reference(name, default.as_deref(), at, depth)? {
                None if let Some(text) = self.unknown.filter(|_| !optional) => {
                    Some(Kind::Text { text: text.into(), quoted: true })
                }
                None if !optional => {
                    let hint = format!("pass it with `-i {name}=...`, or set it in the environment");
                    return Err(Error::job(format!("the variable `{name}` has no value")).hint(hint).at(at.clone()));
                }
                found => found,
            },
            Kind::Joined(parts) => join(self.each(parts, depth)?, at)?,
            Kind::Redefined(values) => self.each(values, depth)?.into_iter().reduce(merge).map(|node| node.kind),
        };
        Ok(kind.map(|kind| Node { kind, at: at.clone() }))
    }

    /// Inside quotes only `-i` counts, and what is unknown stays as it is.
    fn substitute(&self, text: &str) -> String {
        expand_references(text, |name, default| {
            let given = self.variables.get(name).map(String::as_str);
            let value = given.filter(|value| !value.is_empty()).or(default).or(given);
            value.filter(|_| !TableName::PLACEHOLDERS.contains(&name)).map(str::to_owned)
        })
    }

    fn reference(&mut self, name: &str, default: Option<&str>, at: &Location, depth: usize) -> Result<Option<Kind>> {
        if let Some((top, node)) = lookup(self.root, name) {
            self.used.insert(top.into());
            return Ok(self.node(node, depth + 1)?.map(|node| node.kind));
        }
        if TableName::PLACEHOLDERS.contains(&name) {
            let default = default.map(|default| format!(":{default}")).unwrap_or_default();
            return Ok(Some(Kind::Text { text: format!("${{{name}{default}}}"), quoted: true }));
        }
        let value =
            std::env::var(name).ok().filter(|_| self.unknown.is_none()).or_else(|| self.variables.get(name).cloned());
        let Some(text) = value.or(default.map(str::to_owned)) else { return Ok(None) };
        // `-i names=[a,b]` passes a list.
        let list =
            text.starts_with('[').then(|| parse::parse(Path::new(&at.place), &format!("list = {text}"), false).ok());
        match list.flatten().and_then(|mut fields| fields.shift_remove("list")) {
            Some(list @ Node { kind: Kind::List(_), .. }) => Ok(self.node(&list, depth + 1)?.map(|node| node.kind)),
            _ => Ok(Some(Kind::Text { text, quoted: true })),
        }
    }
}

/// Finds a flat key, else a path through nested blocks. Also returns the first key of that path.
fn lookup<'a>(fields: &'a Fields, name: &str) -> Option<(&'a str, &'a Node)> {
    fields.get_key_value(name).map(|(key, node)| (key.as_str(), node)).or_else(|| {
        let (head, tail) = name.split_once("->").or_else(|| name.split_once('.'))?;
        let (key, Node { kind: Kind::Object(inner), .. }) = fields.get_key_value(head)? else { return None };
        Some((key.as_str(), lookup(inner, tail)?.1))
    })
}

/// The later value wins, but two blocks become one.
fn merge(earlier: Node, later: Node) -> Node {
    match (earlier.kind, later.kind) {
        (Kind::Object(mut fields), Kind::Object(more)) => {
            for (key, node) in more {
                let merged = match fields.get(&key) {
                    Some(old) => merge(old.clone(), node),
                    None => node,
                };
                fields.insert(key, merged);
            }
            Node { kind: Kind::Object(fields), at: earlier.at }
        }
        (_, kind) => Node { kind, at: later.at },
    }
}

fn join(mut parts: Vec<Node>, at: &Location) -> Result<Option<Kind>> {
    if parts.iter().any(Node::is_container) {
        parts.retain(|part| part.text().is_none_or(|text| !text.trim().is_empty()));
    }
    let mut parts = parts.into_iter();
    let Some(mut joined) = parts.next() else { return Ok(None) };
    for part in parts {
        match (&mut joined.kind, part.kind) {
            (Kind::Text { text, quoted }, Kind::Text { text: more, .. }) => {
                *text += &more;
                *quoted = true;
            }
            (Kind::List(items), Kind::List(more)) => items.extend(more),
            (Kind::Object(_), kind @ Kind::Object(_)) => joined = merge(joined, Node { kind, at: part.at }),
            _ => {
                return Err(Error::job("text, a list and a block cannot be joined into one value")
                    .hint("put each option on its own line, and write a plugin as `Name { ... }`")
                    .at(at.clone()));
            }
        }
    }
    Ok(Some(joined.kind))
}

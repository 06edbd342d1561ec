//! Job files in SeaTunnel's dialect of HOCON and JSON.

mod block;
mod de;
mod env;
mod json;
mod macros;
mod node;
mod parse;
mod resolve;
mod wiring;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use block::{Block, CommonOptions};
pub use env::{Env, Mode};
use karez_core::{Error, Location, Result, TableName, names};
pub use macros::MacroTimes;
use node::{Kind, Node};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use wiring::Route;

/// The values of `-i name=value`.
pub type Variables = BTreeMap<String, String>;

/// A job with its includes and variables resolved. It needs nothing from the machine that read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobFile {
    pub path: PathBuf,
    env: Node,
    pub sources: Vec<Block>,
    pub transforms: Vec<Block>,
    pub sinks: Vec<Block>,
}

impl JobFile {
    pub fn read(path: &Path, variables: &Variables) -> Result<Self> {
        Self::parse(path, &parse::read_file(path)?, variables)
    }

    pub fn parse(path: &Path, text: &str, variables: &Variables) -> Result<Self> {
        Self::of(path, resolve::resolve(&parse::parse(path, text, true)?, variables, None)?)
    }

    /// For text from someone else, which reads no file and no variable of this machine. A reference to nothing
    /// becomes `unknown`.
    pub fn parse_foreign(name: &str, text: &str, unknown: &str) -> Result<Self> {
        let path = Path::new(name);
        Self::of(path, resolve::resolve(&parse::parse(path, text, false)?, &Variables::new(), Some(unknown))?)
    }

    /// Errors are placed by JSON Pointers that start with `at`.
    pub fn from_json(at: &str, env: &Map<String, Value>, [sources, transforms, sinks]: [Vec<Block>; 3]) -> Self {
        Self { path: "job".into(), env: Node::from_json(&env.clone().into(), at), sources, transforms, sinks }
    }

    pub fn env_json(&self) -> Map<String, Value> {
        self.env.members()
    }

    /// `key` must not be set yet, under any of its names.
    pub fn set_env(&mut self, key: &str, value: impl Into<Value>) {
        if let Kind::Object(fields) = &mut self.env.kind {
            fields.insert(key.into(), Node::from_json(&value.into(), &self.env.at.place));
        }
    }

    fn of(path: &Path, (mut root, used): (node::Fields, BTreeSet<String>)) -> Result<Self> {
        let mut take = |name: &str| root.shift_remove(name);
        let mut blocks = |section| take(section).map_or(Ok(Vec::new()), |node| Block::list(section, node));
        let (sources, transforms, sinks) = (blocks("source")?, blocks("transform")?, blocks("sink")?);
        let whole_file = Location::place(path.display().to_string());
        let env = take("env").unwrap_or(Node { kind: Kind::Object(Default::default()), at: whole_file.clone() });
        // Other keys are values for `${...}` to refer to. An unused block is a misspelt section.
        if let Some((name, node)) = root.iter().find(|(name, node)| node.is_container() && !used.contains(*name)) {
            let hint = names::suggest(name, ["env", "source", "transform", "sink"]);
            return Err(Error::job(format!("unknown section `{name}`")).hint(hint).at(node.at.clone()));
        }
        if let Some((section, _)) = [("source", &sources), ("sink", &sinks)].iter().find(|(_, list)| list.is_empty()) {
            let hint = format!("add a block like `{section} {{ PluginName {{ ... }} }}`");
            return Err(Error::job(format!("the job has no {section}")).hint(hint).at(whole_file));
        }
        Ok(Self { path: path.into(), env, sources, transforms, sinks })
    }

    pub fn env(&self) -> Result<Env> {
        let env: Env = de::options(&self.env)?;
        env.check().map_err(|error| self.env.locate(error))?;
        Ok(env)
    }
}

/// Reads the arguments of `-i`. One argument may hold several pairs, with commas between them.
pub fn variables(arguments: &[String]) -> Result<Variables> {
    let mut variables = Variables::new();
    for pair in arguments.iter().flat_map(|argument| split_pairs(argument)) {
        let (name, value) = pair.split_once('=').ok_or_else(|| Error::job("a variable is written `-i name=value`"))?;
        if TableName::PLACEHOLDERS.contains(&name.trim()) {
            return Err(Error::job(format!("`{name}` is a table placeholder, so it cannot be a variable"))
                .hint("give the variable another name"));
        }
        let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        variables.insert(name.trim().into(), unquoted.unwrap_or(value).into());
    }
    Ok(variables)
}

/// Splits at each comma that is outside quotes and brackets and has a `name=` after it.
fn split_pairs(argument: &str) -> Vec<&str> {
    let starts_pair = |rest: &str| {
        let name = rest.split_once('=').map_or("", |(name, _)| name.trim());
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
    };
    let (mut pairs, mut start, mut depth, mut quoted) = (Vec::new(), 0, 0, false);
    for (index, character) in argument.char_indices() {
        match character {
            '"' => quoted = !quoted,
            '[' | '{' if !quoted => depth += 1,
            ']' | '}' if !quoted => depth -= 1,
            ',' if !quoted && depth == 0 && starts_pair(&argument[index + 1..]) => {
                pairs.push(&argument[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    pairs.push(&argument[start..]);
    pairs
}

#[cfg(test)]
mod tests;

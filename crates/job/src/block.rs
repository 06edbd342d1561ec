use std::num::NonZeroUsize;

use karez_core::options::Options;
use karez_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::node::{Fields, Kind, Node};
use crate::{MacroTimes, de, env};

/// Options that every plugin takes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommonOptions {
    /// The outputs that this plugin reads. Also `source_table_name`.
    #[serde(alias = "source_table_name")]
    pub plugin_input: Vec<String>,
    /// The name under which other plugins read this one. Also `result_table_name`.
    #[serde(alias = "result_table_name")]
    pub plugin_output: Option<String>,
    /// The most lanes that work for this plugin. Default: the job's.
    pub parallelism: Option<NonZeroUsize>,
}

impl Options for CommonOptions {
    const IGNORED: &[&str] = &["multi_table_sink_replica"];
}

const COMMON_KEYS: [&str; 6] = [
    "plugin_input",
    "source_table_name",
    "plugin_output",
    "result_table_name",
    "parallelism",
    "multi_table_sink_replica",
];

/// One source, transform or sink of a job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Block {
    pub plugin: String,
    pub common: CommonOptions,
    common_node: Node,
    node: Node,
}

impl Block {
    pub(crate) fn list(section: &str, node: Node) -> Result<Vec<Self>> {
        let Kind::List(items) = node.kind else {
            return Err(Error::job(format!("`{section}` must hold plugin blocks")).at(node.at));
        };
        items.into_iter().map(Self::new).collect()
    }

    fn new(Node { kind, at }: Node) -> Result<Self> {
        let unnamed = || Error::job("each plugin is a block with a `plugin_name`").at(at.clone());
        let Kind::Object(mut fields) = kind else { return Err(unnamed()) };
        let plugin = fields.shift_remove("plugin_name").and_then(|name| name.text().map(str::to_owned));
        let (common, own): (Fields, Fields) =
            fields.into_iter().partition(|(key, _)| COMMON_KEYS.contains(&key.as_str()));
        let [common_node, node] = [common, own].map(|fields| Node { kind: Kind::Object(fields), at: at.clone() });
        let common: CommonOptions = de::options(&common_node)?;
        env::check_parallelism(common.parallelism).map_err(|error| common_node.locate(error))?;
        Ok(Self { plugin: plugin.ok_or_else(unnamed)?, common, common_node, node })
    }

    /// Errors are placed by JSON Pointers that start with `at`.
    pub fn from_json(plugin: &str, mut options: Map<String, Value>, at: &str) -> Result<Self> {
        options.insert("plugin_name".into(), plugin.into());
        Self::new(Node::from_json(&options.into(), at))
    }

    pub fn to_json(&self) -> Map<String, Value> {
        self.common_node.members().into_iter().chain(self.node.members()).collect()
    }

    pub fn options<T: Options>(&self) -> Result<T> {
        de::options(&self.node).map_err(|error| self.locate(error.context(&self.plugin)))
    }

    /// Points an error at the option that it names, or else at the block.
    pub fn locate(&self, error: Error) -> Error {
        let common = error.option.is_some_and(|option| COMMON_KEYS.contains(&option));
        if common { self.common_node.locate(error) } else { self.node.locate(error) }
    }

    pub fn with_macros(&self, times: &MacroTimes) -> Result<Self> {
        let mut block = self.clone();
        times.expand_options(&mut block.node)?;
        Ok(block)
    }

    /// Differs when an option that can bear on the result does. Layout and credentials play no part.
    pub fn digest(&self) -> String {
        fn flatten<'a>(node: &'a Node, words: &mut Vec<&'a str>) {
            match &node.kind {
                Kind::Object(fields) => {
                    for (key, node) in fields.iter().filter(|(key, _)| *key != "password") {
                        words.push(key);
                        flatten(node, words);
                    }
                }
                Kind::List(items) => items.iter().for_each(|item| flatten(item, words)),
                _ => words.extend(node.text()),
            }
        }
        let mut words = vec![self.plugin.as_str()];
        flatten(&self.node, &mut words);
        karez_core::digest(&words)
    }
}

//! The options reference, made from the structs that read the options.

use karez_core::options::Options;
use karez_job::{CommonOptions, Env};
use serde_json::Value;

use crate::plugins::{self, Registered};

pub struct Section {
    pub schema: Value,
    ignored: &'static [&'static str],
    not_built: &'static [&'static str],
}

pub fn markdown() -> String {
    fn all<T: ?Sized>(role: &str, plugins: Vec<Registered<T>>) -> String {
        let sections: Vec<_> = plugins.iter().map(|plugin| (plugin.name, (plugin.reference)())).collect();
        let page = |alike: &[(&str, Section)]| {
            let names: Vec<&str> = alike.iter().map(|(name, _)| *name).collect();
            alike[0].1.markdown(&format!("{} ({role})", names.join(", ")))
        };
        sections.chunk_by(|a, b| a.1.schema == b.1.schema).map(page).collect()
    }
    [
        "# Options\n\n`karez options` prints this page.\n\n".into(),
        Section::of::<Env>().markdown("env"),
        Section::of::<CommonOptions>().markdown("Every plugin"),
        all("source", plugins::sources()),
        all("transform", plugins::transforms()),
        all("sink", plugins::sinks()),
    ]
    .concat()
}

impl Section {
    pub fn of<O: Options>() -> Self {
        Self { schema: schemars::schema_for!(O).to_value(), ignored: O::IGNORED, not_built: O::NOT_BUILT }
    }

    fn markdown(&self, title: &str) -> String {
        let mut page =
            format!("## {title}\n\n{}\n\n| option | type | meaning |\n|---|---|---|\n", description(&self.schema));
        self.rows(&self.schema, "", &mut vec!["#".into()], &mut page);
        for (heading, names) in [("Accepted, with no effect", self.ignored), ("Refused", self.not_built)] {
            if !names.is_empty() {
                page += &format!("\n{heading}: `{}`.\n", names.join("`, `"));
            }
        }
        page + "\n"
    }

    /// A nested block is spelt out where it first occurs.
    fn rows(&self, block: &Value, prefix: &str, seen: &mut Vec<String>, page: &mut String) {
        for (name, option) in block["properties"].as_object().into_iter().flatten() {
            let required = block["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            let (kind, nested) = self.kind(option);
            *page += &format!(
                "| `{prefix}{name}` | {kind} | {}{} |\n",
                description(option),
                if required { " Required." } else { "" }
            );
            if let Some(reference) = nested.filter(|reference| !seen.contains(reference)) {
                seen.push(reference.clone());
                let step = if kind.starts_with("list") { "[]." } else { "." };
                self.rows(self.definition(&reference), &format!("{prefix}{name}{step}"), seen, page);
            }
        }
    }

    fn definition(&self, reference: &str) -> &Value {
        self.schema.pointer(&reference[1..]).expect("schemars defines what it refers to")
    }

    /// The type in words, and the definition of the block that it is or lists.
    fn kind(&self, option: &Value) -> (String, Option<String>) {
        if let Some(reference) = option["$ref"].as_str() {
            let definition = self.definition(reference);
            return if definition["properties"].is_object() {
                ("block".into(), Some(reference.into()))
            } else {
                self.kind(definition)
            };
        }
        if let Some(first) = option["anyOf"].get(0) {
            return self.kind(first);
        }
        let variants = option["oneOf"].as_array().map_or(vec![option], |variants| variants.iter().collect());
        let choices = variants
            .iter()
            .flat_map(|variant| variant["enum"].as_array().into_iter().flatten().chain([&variant["const"]]));
        let choices: Vec<String> = choices.filter_map(Value::as_str).map(|choice| format!("`{choice}`")).collect();
        match option["type"].as_str().or(option["type"][0].as_str()) {
            _ if !choices.is_empty() => (choices.join(", "), None),
            Some("array") => {
                let (item, nested) = self.kind(&option["items"]);
                (format!("list of {item}"), nested)
            }
            Some("object") => ("map".into(), None),
            other => (other.unwrap_or("any").into(), None),
        }
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

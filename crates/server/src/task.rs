//! A task is a job whose blocks refer to connections and metadata.

use std::collections::HashMap;

use jiff::Timestamp;
use karez_job::{Block as JobBlock, JobFile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::connection::{Connection, MASK, Options, each_secret};
use crate::metadata::{Metadata, RecordFormat};
use crate::problem::{Problem, Reply, check_name};
use crate::schedule::Schedule;
use crate::webhook::Webhook;
use crate::{App, Usage};

pub const JOB_NAME: &str = "job.name";
const SECTIONS: [&str; 3] = ["sources", "transforms", "sinks"];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub plugin: String,
    pub connection: Option<i64>,
    /// The plugin's own, less the connection's. An entry of `tables_configs` may name its `metadata`.
    #[serde(default)]
    pub options: Options,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Job {
    #[serde(default)]
    pub env: Options,
    pub sources: Vec<Block>,
    #[serde(default)]
    pub transforms: Vec<Block>,
    pub sinks: Vec<Block>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub name: String,
    pub job: Job,
    pub schedule: Option<Schedule>,
    /// The Flink cluster that runs it, if not this server.
    pub cluster: Option<i64>,
    pub webhook: Option<Webhook>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    DatabaseCdc,
    DatabaseBatch,
    KafkaCdc,
    KafkaUpsert,
    Files,
    FileWatch,
    Other,
}

/// What is known of a task without opening its job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outline {
    pub kind: TaskKind,
    pub streaming: bool,
    pub job_name: String,
    pub sources: Vec<i64>,
    pub targets: Vec<i64>,
    pub cluster: Option<i64>,
    pub schedule: Option<Schedule>,
}

pub struct Listed {
    pub id: i64,
    pub name: String,
    pub outline: Outline,
    pub next_run: Option<Timestamp>,
    pub failures: u32,
}

fn is_cdc_format(options: &Options) -> bool {
    options.get("format").and_then(Value::as_str).is_some_and(|format| format.to_lowercase().ends_with("_json"))
}

impl Block {
    pub fn entries(&self) -> impl Iterator<Item = &Value> {
        self.options.get("tables_configs").and_then(Value::as_array).into_iter().flatten()
    }

    fn usage(&self, app: &App, is_sink: bool, at: &str) -> Reply<Option<(Connection, Usage)>> {
        let at_connection = |message: String| Problem::invalid(format!("{at}/connection"), message);
        let Some(id) = self.connection else {
            // These read and keep nothing.
            let is_harmless = at.contains("transforms")
                || ["FakeSource", "Console", "Assert"].iter().any(|name| name.eq_ignore_ascii_case(&self.plugin));
            return if is_harmless {
                Ok(None)
            } else {
                Err(at_connection(format!("{} needs a connection", self.plugin)))
            };
        };
        let connection = app.store.connection(id).map_err(|problem| at_connection(problem.message))?;
        let kind = app.kind(&connection.kind)?;
        let usage = kind
            .usage_of(&self.plugin, is_sink)
            .ok_or_else(|| at_connection(format!("{} cannot use {} there", self.plugin, connection.name)))?;
        match self.options.keys().find(|option| kind.field_of(option).is_some()) {
            Some(option) => {
                Err(Problem::invalid(format!("{at}/options/{option}"), format!("`{option}` belongs to the connection")))
            }
            None => Ok(Some((connection, usage))),
        }
    }

    /// As a job file has them.
    fn whole_options(&self, app: &App, is_sink: bool, at: &str) -> Reply<Options> {
        let Some((connection, usage)) = self.usage(app, is_sink, at)? else { return Ok(self.options.clone()) };
        let (mut options, has_changes) = (connection.options, is_cdc_format(&self.options));
        options.extend(self.options.clone());
        let known = app.store.metadata(self.connection.expect("it has a usage"))?;
        let known: HashMap<&str, &Metadata> = known.iter().map(|stored| (&*stored.body.name, &stored.body)).collect();
        let entries = options.get_mut("tables_configs").and_then(Value::as_array_mut).into_iter().flatten();
        for (index, entry) in entries.enumerate().filter_map(|(index, entry)| Some((index, entry.as_object_mut()?))) {
            let Some(name) = entry.shift_remove("metadata") else { continue };
            let unfit =
                |message: &str| Problem::invalid(format!("{at}/options/tables_configs/{index}/metadata"), message);
            let metadata = name
                .as_str()
                .and_then(|name| known.get(name))
                .ok_or_else(|| unfit("the connection has no such metadata"))?;
            if let Some(schema) = entry.entry("schema").or_insert(json!({})).as_object_mut() {
                schema.extend(metadata.schema_options());
            }
            match metadata.format {
                RecordFormat::Csv if has_changes => return Err(unfit("change messages need JSON metadata")),
                RecordFormat::Csv => drop(entry.insert("field_delimiter".into(), json!(metadata.delimiter))),
                RecordFormat::Json => {}
            }
            let option = if usage == Usage::Files { "file_format_type" } else { "format" };
            entry.extend((!has_changes).then(|| (option.into(), json!(metadata.format))));
        }
        Ok(options)
    }
}

impl Job {
    fn sections<T>(&self, app: &App, mut take: impl FnMut(&Block, Options, &str) -> Reply<T>) -> Reply<[Vec<T>; 3]> {
        let mut sections: [Vec<T>; 3] = Default::default();
        for ((name, blocks), taken) in
            SECTIONS.iter().zip([&self.sources, &self.transforms, &self.sinks]).zip(&mut sections)
        {
            if blocks.is_empty() && *name != "transforms" {
                return Err(Problem::invalid(format!("/job/{name}"), "a job needs a source and a sink"));
            }
            for (index, block) in blocks.iter().enumerate() {
                let at = format!("/job/{name}/{index}");
                taken.push(take(block, block.whole_options(app, *name == "sinks", &at)?, &format!("{at}/options"))?);
            }
        }
        Ok(sections)
    }

    /// With its secrets.
    pub fn file(&self, app: &App) -> Reply<JobFile> {
        let sections = self.sections(app, |block, options, at| Ok(JobBlock::from_json(&block.plugin, options, at)?))?;
        Ok(JobFile::from_json("/job/env", &self.env, sections))
    }

    /// A job file in which each secret is a variable.
    pub fn export(&self, app: &App) -> Reply<String> {
        let (mark, mut variables) = (crate::accounts::new_secret(), Vec::new());
        let [source, transform, sink] = self.sections(app, |own, mut options, at| {
            each_secret(&mut options, &mut |field, name, secret| {
                // A task's own options hold no secret, though a column may be named like one.
                if own.options.contains_key(field) {
                    return;
                }
                let block =
                    at.trim_start_matches("/job/").trim_end_matches("/options").replace("s/0", "").replace("s/", "_");
                let variable = format!("{block}_{}", name.unwrap_or(field))
                    .to_uppercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                *secret = json!(format!("{mark}{variable}"));
                variables.push(variable);
            });
            Ok([("plugin_name".into(), json!(own.plugin))].into_iter().chain(options).collect::<Options>())
        })?;
        let text =
            format!("{:#}\n", json!({ "env": self.env, "source": source, "transform": transform, "sink": sink }));
        let text = variables
            .iter()
            .fold(text, |text, name| text.replace(&format!("\"{mark}{name}\""), &format!("${{{name}}}")));
        Ok(if variables.is_empty() {
            text
        } else {
            format!("# Set in the environment: {}\n{text}", variables.join(", "))
        })
    }

    fn kind(&self, app: &App) -> Reply<TaskKind> {
        let ([source], [_]) = (&self.sources[..], &self.sinks[..]) else { return Ok(TaskKind::Other) };
        let watches = source
            .options
            .get("discovery_mode")
            .and_then(Value::as_str)
            .is_some_and(|mode| mode.eq_ignore_ascii_case("continuous"));
        Ok(match source.usage(app, false, "")?.map(|(_, usage)| usage) {
            Some(Usage::Cdc) => TaskKind::DatabaseCdc,
            Some(Usage::Batch) => TaskKind::DatabaseBatch,
            Some(Usage::Topics) if is_cdc_format(&source.options) => TaskKind::KafkaCdc,
            Some(Usage::Topics) => TaskKind::KafkaUpsert,
            Some(Usage::Files) if watches => TaskKind::FileWatch,
            Some(Usage::Files) => TaskKind::Files,
            Some(Usage::Target) | None => TaskKind::Other,
        })
    }
}

impl Task {
    #[must_use]
    pub fn masked(mut self) -> Self {
        self.webhook.iter_mut().for_each(|webhook| webhook.url = MASK.into());
        self
    }

    /// Takes from `stored` what a request may leave out, and checks all that needs no connection to be made.
    pub fn complete(&mut self, app: &App, stored: Option<&Self>) -> Reply<Outline> {
        check_name(&self.name)?;
        let kept_name = stored.and_then(|stored| stored.job.env.get(JOB_NAME).cloned());
        // The ledger outlives a task, and a later one of the same name must not inherit it.
        let new_name = || json!(format!("{}-{}", self.name, &crate::accounts::new_secret()[..6]));
        self.job.env.entry(JOB_NAME).or_insert(kept_name.unwrap_or_else(new_name));
        self.webhook
            .iter_mut()
            .try_for_each(|webhook| webhook.complete(stored.and_then(|stored| stored.webhook.as_ref())))?;
        self.cluster.iter().try_for_each(|&id| {
            app.store.cluster_url(id).map(drop).map_err(|problem| Problem::invalid("/cluster", problem.message))
        })?;
        let built = (app.catalog.build)(&self.job.file(app)?, None)?;
        let streaming = built.is_endless();
        if let Some(schedule) = &self.schedule {
            schedule.upcoming(1).map_err(|problem| problem.under("/schedule"))?;
            if streaming {
                return Err(Problem::invalid("/schedule", "a task that never ends takes no schedule"));
            }
            // A zone that came from the schedule follows it.
            let earlier = stored.and_then(|stored| stored.schedule.as_ref()).map(|earlier| json!(earlier.time_zone));
            if self.job.env.get("time_zone").is_none_or(|zone| Some(zone) == earlier.as_ref()) {
                self.job.env.insert("time_zone".into(), json!(schedule.time_zone));
            }
        }
        let ids = |blocks: &[Block]| blocks.iter().filter_map(|block| block.connection).collect();
        Ok(Outline {
            kind: self.job.kind(app)?,
            streaming,
            job_name: built.name,
            sources: ids(&self.job.sources),
            targets: ids(&self.job.sinks),
            cluster: self.cluster,
            schedule: self.schedule.clone(),
        })
    }
}

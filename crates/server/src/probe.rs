//! Looks at what a connection leads to, through small jobs that are never run.

use karez_core::{Result, SourceTable, TableName};
use karez_engine::{Job, RunOptions};
use karez_files::Place;
use karez_job::{Block, JobFile};
use karez_kafka::Cluster;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::connection::{Connection, Options};
use crate::problem::{Problem, Reply};
use crate::{App, Kind, Usage};

/// One step of a connection test.
#[derive(Serialize, JsonSchema)]
pub struct Check {
    name: &'static str,
    pub ok: bool,
    message: String,
    remedy: Option<String>,
}

pub struct Probe<'a> {
    app: &'a App,
    kind: &'a Kind,
    connection: Connection,
}

const AT: &str = "/job/options";

fn members(value: Value) -> Options {
    serde_json::from_value(value).expect("an object")
}

impl<'a> Probe<'a> {
    pub fn new(app: &'a App, connection: Connection) -> Reply<Self> {
        Ok(Self { app, kind: app.kind(&connection.kind)?, connection })
    }

    pub fn of(app: &'a App, id: i64) -> Reply<Self> {
        Self::new(app, app.store.connection(id)?)
    }

    fn block(&self, usage: Usage, more: Value) -> Result<Block> {
        let plugin = self.kind.plugin(usage).ok_or_else(|| {
            karez_core::Error::job(format!("a connection of the kind {} cannot do that", self.kind.name))
        })?;
        Block::from_json(plugin, self.connection.options.clone().into_iter().chain(members(more)).collect(), AT)
    }

    fn file(source: Block, sink: Block) -> JobFile {
        JobFile::from_json(
            AT,
            &members(json!({ "job.name": "connection test", "parallelism": 1 })),
            [vec![source], Vec::new(), vec![sink]],
        )
    }

    fn reading(&self, usage: Usage, more: Value) -> Result<Job> {
        (self.app.catalog.build)(
            &Self::file(self.block(usage, more)?, Block::from_json("Console", Options::new(), AT)?),
            None,
        )
    }

    fn writing(&self) -> Result<JobFile> {
        let rows = Block::from_json(
            "FakeSource",
            members(json!({ "schema": { "fields": { "id": "int", "n": "int" } } })),
            AT,
        )?;
        let more = match self.kind.plugin(Usage::Batch) {
            Some(_) => json!({ "table": "karez_connection_test" }),
            None => json!({ "table": "karez_connection_test", "rowkey_column": ["id"], "family_name": {} }),
        };
        Ok(Self::file(rows, self.block(Usage::Target, more)?))
    }

    fn database(&self) -> Result<Job> {
        self.reading(Usage::Batch, json!({ "table_path": ".*", "use_regex": true }))
    }

    pub fn tables(&self) -> Result<Vec<(TableName, Option<u64>)>> {
        let is_new_target = self.connection.local_path(self.kind).is_some_and(|file| !file.exists());
        if is_new_target { Ok(Vec::new()) } else { self.database()?.sources[0].inner.browse() }
    }

    pub fn describe(&self, tables: &[String]) -> Result<Vec<SourceTable>> {
        let list: Vec<Value> = tables.iter().map(|name| json!({ "table_path": name })).collect();
        self.reading(Usage::Batch, json!({ "table_list": list }))?.sources[0].inner.tables()
    }

    pub fn kafka(&self) -> Result<Cluster> {
        Cluster::new(&self.block(Usage::Topics, json!({}))?.options()?)
    }

    pub fn files(&self, encoding: Option<&str>) -> Result<Place> {
        let options = self.block(Usage::Files, json!({ "encoding": encoding }))?.options()?;
        if self.connection.local_path(self.kind).is_some() { Place::local(options) } else { Place::hdfs(options) }
    }

    /// Without connecting.
    pub fn check_options(&self) -> Reply<()> {
        let checked = match self.kind.plugins[0].0 {
            Usage::Batch | Usage::Cdc => self.database().map(drop),
            Usage::Topics => self.kafka().map(drop),
            Usage::Files => self.files(None).map(drop),
            Usage::Target => self.writing().and_then(|file| (self.app.catalog.build)(&file, None)).map(drop),
        };
        checked.map_err(|error| {
            let named = error
                .option
                .filter(|option| self.kind.field_of(option).is_some())
                .map(|option| format!("/options/{option}"));
            let problem = Problem::from(error);
            Problem { field: named.or(problem.field.as_ref().map(|field| field["/job".len()..].into())), ..problem }
        })
    }

    fn objects(&self) -> Result<String> {
        Ok(match self.kind.plugins[0].0 {
            Usage::Topics => format!("{} topics can be read", self.kafka()?.topics()?.len()),
            Usage::Files => format!("the working directory has {} entries", self.files(None)?.browse("")?.len()),
            _ => format!("{} tables can be read", self.database()?.sources[0].inner.browse()?.len()),
        })
    }

    fn log(&self) -> Result<String> {
        let job = self.reading(Usage::Cdc, json!({ "table-pattern": ".*" }))?;
        job.sources[0].inner.log().map(|log| log.check("karez_connection_test", &[])).transpose()?;
        Ok("the server's change log can be followed; each table is checked when it is chosen".into())
    }

    fn write(&self) -> Result<String> {
        let file = self.writing()?;
        karez_engine::check(&|times| (self.app.catalog.build)(&file, times), &RunOptions::default(), 0)?;
        Ok("it can take new tables and the ledger".into())
    }

    /// It ends with the first check that fails.
    pub fn test(&self, usage: Option<Usage>) -> Vec<Check> {
        let is_target = usage == Some(Usage::Target)
            || self.kind.plugins[0].0 == Usage::Target
            || (usage.is_none()
                && self.kind.plugin(Usage::Target).is_some()
                && self.connection.local_path(self.kind).is_some_and(|file| !file.exists()));
        let check = |name, outcome: Reply<String>| match outcome {
            Ok(message) => Check { name, ok: true, message, remedy: None },
            Err(problem) => Check { name, ok: false, message: problem.message, remedy: problem.hint },
        };
        let mut checks = vec![check("options", self.check_options().map(|()| "the options are well formed".into()))];
        if !checks[0].ok {
            return checks;
        }
        let (name, outcome) = if is_target { ("write", self.write()) } else { ("objects", self.objects()) };
        match outcome.map_err(Problem::from) {
            Err(problem)
                if problem.code == "connection"
                    || problem.message.starts_with("cannot connect")
                    || (problem.code == "denied" && !is_target) =>
            {
                checks.push(check("connect", Err(problem)))
            }
            outcome => checks.extend([
                check("connect", Ok(format!("{} answers", self.connection.address(self.kind)))),
                check(name, outcome),
            ]),
        }
        if usage == Some(Usage::Cdc) && checks.iter().all(|check| check.ok) {
            checks.push(check("log", self.log().map_err(Problem::from)));
        }
        checks
    }
}

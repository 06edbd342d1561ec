//! Makes a task of a job file. The file is someone else's, so it reads nothing of this machine.

use karez_job::{Block as JobBlock, JobFile};
use serde_json::{Value, json};

use crate::connection::{Connection, MASK, Options, each_secret};
use crate::problem::{Problem, Reply};
use crate::task::{Block, Job};
use crate::{App, Kind};

/// Spells `a { b = 1 }` as `a.b = 1`, down to the names that `is_whole` knows.
fn flatten(prefix: &str, options: Options, is_whole: &dyn Fn(&str) -> bool, flat: &mut Options) {
    for (key, value) in options {
        match (format!("{prefix}{key}"), value) {
            (name, Value::Object(inner)) if !is_whole(&name) => flatten(&format!("{name}."), inner, is_whole, flat),
            (name, value) => drop(flat.insert(name, value)),
        }
    }
}

/// The options of the connection, under its fields' own names, and those of the task.
fn separate(kind: &Kind, options: Options) -> (Options, Options) {
    let (mut flat, mut own, mut rest) = (Options::new(), Options::new(), Options::new());
    flatten("", options, &|name| kind.field_of(name).is_none(), &mut flat);
    for (name, value) in flat {
        match kind
            .field_of(&name)
            .map(|field| (field.name, name.strip_prefix(field.name).and_then(|entry| entry.strip_prefix('.'))))
        {
            Some((field, Some(entry))) if own.get(field).is_none_or(Value::is_object) => {
                own.entry(field).or_insert(json!({}))[entry] = value
            }
            Some((field, _)) => {
                drop(own.insert(field.into(), if value.is_number() { json!(value.to_string()) } else { value }))
            }
            None => drop(rest.insert(name, value)),
        }
    }
    (own, rest)
}

fn names_a_file(options: &Options) -> bool {
    let text = json!(options).to_string().to_lowercase();
    let words = ["_file\"", "_path\"", "location", "sslrootcert", "sslcert", "sslkey", "jdbc:sqlite:", "%", "\\\\"];
    words.iter().any(|word| text.contains(word))
}

fn refuse_variables(value: &Value) -> Reply<()> {
    if value.to_string().contains(MASK) {
        return Err(
            Problem::new("job", "the job uses a variable that has no value").hint("write the value into the file")
        );
    }
    Ok(())
}

pub struct Import<'a> {
    app: &'a App,
    name: &'a str,
    /// The connections that it has added.
    pub added: Vec<i64>,
}

impl<'a> Import<'a> {
    pub fn new(app: &'a App, name: &'a str) -> Self {
        Self { app, name, added: Vec::new() }
    }

    pub fn job(&mut self, text: &str) -> Reply<Job> {
        let (file, mut env) = (JobFile::parse_foreign("the job file", text, MASK)?, Options::new());
        flatten("", file.env_json(), &|_| false, &mut env);
        let mut blocks =
            |blocks: &[JobBlock], is_sink| blocks.iter().map(|block| self.block(block, is_sink)).collect::<Reply<_>>();
        let job = Job {
            env,
            sources: blocks(&file.sources, false)?,
            transforms: blocks(&file.transforms, false)?,
            sinks: blocks(&file.sinks, true)?,
        };
        refuse_variables(&json!(job)).map(|()| job)
    }

    fn block(&mut self, block: &JobBlock, is_sink: bool) -> Reply<Block> {
        let plugin = block.plugin.clone();
        let mut kinds =
            self.app.catalog.kinds.iter().filter(|kind| kind.usage_of(&plugin, is_sink).is_some()).peekable();
        if kinds.peek().is_none() {
            return Ok(Block { plugin, connection: None, options: block.to_json() });
        }
        let placed = |problem: Problem| {
            let said = format!(
                "{plugin}{}: {}",
                problem.field.iter().map(|field| field.replace("/options/", ", ")).collect::<String>(),
                problem.message
            );
            Problem::from(block.locate(karez_core::Error { hint: problem.hint, ..karez_core::Error::job(said) }))
        };
        let split = kinds.map(|kind| (kind, separate(kind, block.to_json())));
        let mut split = split.map(|(kind, (options, rest))| {
            (kind, Connection { name: String::new(), kind: kind.name.into(), options }, rest)
        });
        let (kind, connection, options) = split
            .find(|(kind, connection, _)| kind.takes_address(connection.address(kind)))
            .ok_or_else(|| placed(Problem::new("job", "no kind of connection takes its address")))?;
        let id = self.connection(kind, connection, &options).map_err(placed)?;
        Ok(Block { plugin, connection: Some(id), options })
    }

    /// One that is there if it is the same, and else a new one.
    fn connection(&mut self, kind: &Kind, mut wanted: Connection, rest: &Options) -> Reply<i64> {
        // Only a whole secret may be a variable, which then stands for a stored one.
        let mut written = wanted.options.clone();
        each_secret(&mut written, &mut |_, _, secret| {
            *secret = if secret == MASK { Value::Null } else { secret.take() }
        });
        refuse_variables(&written.into())?;
        let (all, is_local) = (self.app.store.connections()?, wanted.local_path(kind).is_some());
        let entries =
            rest.get("tables_configs").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object);
        let paths: Vec<&str> = entries.chain([rest]).filter_map(|entry| entry.get("path")?.as_str()).collect();
        let is_confined =
            kind.field_of("working_directory").is_none() || wanted.options.contains_key("working_directory");
        for stored in all.iter().filter(|stored| {
            self.app.kind(&stored.body.kind).is_ok_and(|own| own.fields[0].name == kind.fields[0].name)
        }) {
            let (mut alike, folder) = (
                Connection { kind: stored.body.kind.clone(), ..wanted.clone() },
                stored.body.options.get("working_directory"),
            );
            let holds = |folder: &&Value| {
                paths.iter().all(|path| std::path::Path::new(path).starts_with(folder.as_str().unwrap_or("?")))
            };
            alike.options.extend(
                folder
                    .filter(|folder| !is_confined && holds(folder))
                    .map(|folder| ("working_directory".into(), folder.clone())),
            );
            if alike.complete(self.app, Some(&stored.body)).is_ok_and(|alike| alike.options == stored.body.options) {
                return Ok(stored.id);
            }
        }
        if is_local || names_a_file(&wanted.clone().masked().options) {
            return Err(Problem::new("job", "it names files on the server, and no data source is set up for them")
                .hint("add that data source first; a file's path must be absolute, and inside its working directory"));
        }
        wanted.options.extend((!is_confined).then(|| ("working_directory".into(), json!("/"))));
        let mut names =
            (1..).map(|number| format!("{} {} {number}", self.name.chars().take(30).collect::<String>(), kind.name));
        wanted.name =
            names.find(|name| all.iter().all(|stored| stored.body.name != *name)).expect("there is no last number");
        let id = self.app.store.save_connection(None, &wanted.complete(self.app, None)?)?;
        self.added.push(id);
        Ok(id)
    }
}

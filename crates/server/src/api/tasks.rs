//! Defining tasks.

use jiff::Timestamp;
use karez_engine::{Build, RunOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::browse::ColumnInfo;
use crate::App;
use crate::http::Access::{Admin, LoggedIn};
use crate::http::{Call, Nothing, Routes};
use crate::import::Import;
use crate::problem::{Problem, Reply, check_name};
use crate::schedule::Schedule;
use crate::store::Stored;
use crate::task::{JOB_NAME, Job, Task};

const SHOWN_ROWS: usize = 10;

pub fn add(routes: &mut Routes) {
    routes.add("POST /api/tasks", Admin, "Add a task, which does nothing until it is started", |call, task| {
        save(call.app, None, task)
    });
    routes.add("GET /api/tasks/{id}", LoggedIn, "Show a task", |call, Nothing {}| {
        Ok(Stored { id: call.id(), body: call.app.store.task(call.id())?.masked() })
    });
    routes.add("PUT /api/tasks/{id}", Admin, "Change a task that is not running", |call, task| {
        call.app.supervisor.holding(call.id(), false, || save(call.app, Some(call.id()), task))
    });
    routes.add("DELETE /api/tasks/{id}", Admin, "Remove a task that is not running", delete);
    routes.add_text(
        "GET /api/tasks/{id}/export",
        "text/plain; charset=utf-8",
        "The task as a job file, with variables for its secrets",
        |call| {
            let task = call.app.store.task(call.id())?;
            Ok((Some(format!("{}.conf", task.name)), task.job.export(call.app)?.into()))
        },
    );
    routes.add("POST /api/task-imports", Admin, "Make a task of a job file", import);
    routes.add("POST /api/schedule-previews", Admin, "A schedule's next five times", |_, schedule: Schedule| {
        schedule.upcoming(5).map(|times| Times { times })
    });
    routes.add("POST /api/plans", Admin, "What a job would do, with its DDL and first rows; changes nothing", plan);
}

#[derive(Serialize, JsonSchema)]
pub struct Times {
    #[schemars(with = "Vec<String>")]
    pub times: Vec<Timestamp>,
}

/// Gives `work` the job as the engine takes it.
pub fn with_job<T>(app: &App, job: &Job, work: impl FnOnce(Build) -> karez_core::Result<T>) -> Reply<T> {
    let file = job.file(app)?;
    Ok(work(&|times| (app.catalog.build)(&file, times))?)
}

fn save(app: &App, id: Option<i64>, mut task: Task) -> Reply<Stored<Task>> {
    let outline = task.complete(app, id.map(|id| app.store.task(id)).transpose()?.as_ref())?;
    // Two tasks of one job would fence each other.
    super::refuse_if_used(app, |other| Ok(Some(other.id) != id && other.outline.job_name == outline.job_name))
        .map_err(|problem| {
            Problem::conflict(format!("`{JOB_NAME}` is taken: {}", problem.message)).at("/job/env/job.name")
        })?;
    let id = app.store.save_task(id, &task, &outline)?;
    if app.store.listed_task(id)?.next_run.is_some() {
        app.store.set_next_run(
            id,
            task.schedule.as_ref().map(|schedule| schedule.upcoming(1)).transpose()?.map(|times| times[0]),
        )?;
    }
    Ok(Stored { id, body: task.masked() })
}

#[derive(Deserialize, JsonSchema)]
struct Removal {
    /// `true` also removes its ledger rows, replication slot and publication.
    drop_state: Option<String>,
}

fn delete(call: &Call, Removal { drop_state }: Removal) -> Reply<Nothing> {
    let (app, id) = (call.app, call.id());
    let drops_state = drop_state.map_or(Ok(false), |said| said.parse());
    let drops_state = drops_state.map_err(|_| Problem::invalid("/drop_state", "it must be true or false"))?;
    app.supervisor.holding(id, false, || {
        if app.supervisor.state().processes.contains_key(&(id, true)) {
            return Err(Problem::conflict("the task is being verified").hint("stop it first"));
        }
        if drops_state {
            with_job(app, &app.store.task(id)?.job, karez_engine::drop_state)?;
        }
        app.supervisor.state().tasks.remove(&id);
        app.store.delete_task(id).map(|()| Nothing {})
    })
}

#[derive(Deserialize, JsonSchema)]
struct JobText {
    name: String,
    text: String,
}

fn import(call: &Call, JobText { name, text }: JobText) -> Reply<Stored<Task>> {
    check_name(&name)?;
    let mut import = Import::new(call.app, &name);
    let task = |job| Task { name: name.clone(), job, schedule: None, cluster: None, webhook: None };
    import.job(&text).and_then(|job| save(call.app, None, task(job))).map_err(|problem| {
        import.added.iter().for_each(|&id| drop(call.app.store.delete_connection(id)));
        if problem.field.as_deref() == Some("/name") { problem } else { problem.at("/text") }
    })
}

#[derive(Deserialize, JsonSchema)]
struct PlanRequest {
    job: Job,
    /// The task whose progress counts.
    task: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
struct MappedColumn {
    #[serde(flatten)]
    column: ColumnInfo,
    source: String,
}

#[derive(Serialize, JsonSchema)]
struct TablePlan {
    table: String,
    sources: Vec<String>,
    action: String,
    exists: bool,
    columns: Vec<MappedColumn>,
    key: Vec<String>,
    statements: Vec<String>,
    notices: Vec<String>,
    /// Only in a job of up to 20 tables.
    rows: Vec<Vec<Option<String>>>,
}

fn plan(call: &Call, PlanRequest { mut job, task }: PlanRequest) -> Reply<Vec<TablePlan>> {
    let name = task.map(|id| call.app.store.listed_task(id)).transpose()?.map(|task| task.outline.job_name);
    job.env.entry(JOB_NAME).or_insert(name.unwrap_or_else(crate::accounts::new_secret).into());
    let (_, plans) = with_job(call.app, &job, |build| karez_engine::check(build, &RunOptions::default(), SHOWN_ROWS))?;
    let plan = |plan: karez_engine::TablePlan| TablePlan {
        columns: plan
            .schema
            .columns
            .iter()
            .zip(plan.source_columns)
            .map(|(column, source)| MappedColumn { column: column.into(), source })
            .collect(),
        key: plan.schema.key_names().map(Into::into).collect(),
        table: plan.table,
        sources: plan.sources,
        action: plan.action,
        exists: plan.exists,
        statements: plan.statements,
        notices: plan.notices,
        rows: plan.rows,
    };
    Ok(plans.into_iter().map(plan).collect())
}

//! How tasks are doing.

use std::collections::HashMap;
use std::fmt::Write;

use jiff::Timestamp;
use karez_core::KeptRow;
use schemars::JsonSchema;
use serde::Serialize;

use super::tasks::with_job;
use crate::App;
use crate::http::Access::LoggedIn;
use crate::http::{Call, Nothing, Routes};
use crate::problem::{Problem, Reply};
use crate::store::{Run, RunState};
use crate::supervisor::{Point, TableProgress};
use crate::task::{Listed, TaskKind};

const SHOWN_RUNS: u32 = 200;
const SHOWN_REJECTS: usize = 1000;

pub fn add(routes: &mut Routes) {
    routes.add("GET /api/tasks", LoggedIn, "List the tasks, with state, lag and rate", |call, Nothing {}| {
        summaries(call.app, call.app.store.tasks()?)
    });
    routes.add(
        "GET /api/tasks/{id}/status",
        LoggedIn,
        "A task's progress by table, and its rate and lag over time",
        status,
    );
    routes.add("GET /api/tasks/{id}/runs", LoggedIn, "Its latest runs, the newest first", |call, Nothing {}| {
        let runs = call.app.store.runs(call.app.store.listed_task(call.id())?.id, SHOWN_RUNS)?;
        Ok(runs.into_iter().map(|run| current(call.app, run)).collect::<Vec<_>>())
    });
    routes.add("GET /api/runs/{id}", LoggedIn, "Show a run", |call, Nothing {}| {
        Ok(current(call.app, call.app.store.run(call.id())?))
    });
    routes.add("GET /api/runs/{id}/log", LoggedIn, "A run's latest lines", |call, Nothing {}| {
        call.app.store.log_of(call.app.store.run(call.id())?.id)
    });
    routes.add(
        "GET /api/tasks/{id}/rejected",
        LoggedIn,
        "Its latest rejected rows, from its target",
        |call, Nothing {}| rejected(call),
    );
    routes.add_text("GET /api/tasks/{id}/rejected.csv", "text/csv; charset=utf-8", "The same as a file", |call| {
        Ok((Some("rejected.csv".into()), spreadsheet(&rejected(call)?)))
    });
    routes.add_text(
        "GET /metrics",
        "text/plain; version=0.0.4; charset=utf-8",
        "Prometheus metrics for each task",
        |call| Ok((None, metrics(call.app)?.into())),
    );
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TaskState {
    Idle,
    Queued,
    Running,
    Retrying,
    Stopping,
    Stopped,
    Done,
    Failed,
}

#[derive(Serialize, JsonSchema)]
struct TaskSummary {
    id: i64,
    name: String,
    kind: TaskKind,
    streaming: bool,
    source: String,
    target: String,
    state: TaskState,
    scheduled: bool,
    /// Its schedule is off.
    paused: bool,
    #[schemars(with = "Option<String>")]
    next_run: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    last_run: Option<Timestamp>,
    /// Of the latest run.
    rows: u64,
    rejected: u64,
    rows_per_second: f64,
    lag_seconds: Option<f64>,
    error: Option<Problem>,
    /// Its failed runs.
    failures: u32,
    #[serde(skip)]
    moved: u64,
}

fn current(app: &App, run: Run) -> Run {
    let state = app.supervisor.state();
    state
        .processes
        .get(&(run.task, run.verifies()))
        .filter(|process| process.run.id == run.id)
        .map_or(run, |process| process.current_run())
}

fn summaries(app: &App, tasks: Vec<Listed>) -> Reply<Vec<TaskSummary>> {
    let names: HashMap<i64, String> =
        app.store.connections()?.into_iter().map(|stored| (stored.id, stored.body.name)).collect();
    let named = |ids: &[i64]| ids.iter().filter_map(|id| names.get(id).cloned()).collect::<Vec<_>>().join(", ");
    let (state, open) = (app.supervisor.state(), app.store.first_open_runs()?);
    let summary = |Listed { id, name, outline, next_run, failures }| {
        let (process, live) = (state.processes.get(&(id, false)), state.tasks.get(&id));
        let run = process.map_or_else(|| app.store.latest_run(id), |process| Ok(Some(process.current_run())))?;
        let (lag_seconds, retrying) = process
            .map(|process| process.heard())
            .map(|heard| (heard.progress.lag(), heard.progress.retrying.clone()))
            .unwrap_or_default();
        let task_state = match run.as_ref().map(|run| run.state) {
            _ if process.is_some_and(|process| process.stop_asked.is_some()) => TaskState::Stopping,
            _ if retrying.is_some() => TaskState::Retrying,
            Some(RunState::Running) => TaskState::Running,
            _ if open.iter().any(|run| run.task == id && !run.verifies()) => TaskState::Queued,
            Some(RunState::Done) => TaskState::Done,
            Some(RunState::Failed) => TaskState::Failed,
            Some(RunState::Stopped | RunState::Queued) => TaskState::Stopped,
            None => TaskState::Idle,
        };
        Ok(TaskSummary {
            id,
            name,
            kind: outline.kind,
            streaming: outline.streaming,
            source: named(&outline.sources),
            target: named(&outline.targets),
            state: task_state,
            scheduled: outline.schedule.is_some(),
            paused: outline.schedule.is_some() && next_run.is_none(),
            next_run,
            last_run: run.as_ref().and_then(|run| run.started_at),
            rows: run.as_ref().map_or(0, |run| run.rows),
            rejected: run.as_ref().map_or(0, |run| run.rejected),
            rows_per_second: process
                .and(live)
                .and_then(|live| live.series.back())
                .map_or(0.0, |point| point.rows_per_second),
            lag_seconds,
            error: retrying.or(run.and_then(|run| run.error)),
            failures,
            moved: live.map_or(0, |live| live.moved),
        })
    };
    tasks.into_iter().map(summary).collect()
}

#[derive(Serialize, JsonSchema)]
struct TaskStatus {
    summary: TaskSummary,
    tables: Vec<TableProgress>,
    /// Of the last hour in which it ran, since the server was started.
    series: Vec<Point>,
}

fn status(call: &Call, Nothing {}: Nothing) -> Reply<TaskStatus> {
    let (app, id) = (call.app, call.id());
    let (summary, state) = (summaries(app, vec![app.store.listed_task(id)?])?.remove(0), app.supervisor.state());
    let tables = match state.processes.get(&(id, false)) {
        Some(process) => process.heard().progress.tables(),
        None => app.store.latest_run(id)?.map(|run| app.store.run_tables(run.id)).transpose()?.unwrap_or_default(),
    };
    Ok(TaskStatus {
        summary,
        tables,
        series: state.tasks.get(&id).map(|live| live.series.clone().into()).unwrap_or_default(),
    })
}

fn rejected(call: &Call) -> Reply<Vec<KeptRow>> {
    with_job(call.app, &call.app.store.task(call.id())?.job, |build| karez_engine::rejected_rows(build, SHOWN_REJECTS))
}

/// The mark tells Excel that it is UTF-8, and an apostrophe keeps a cell from being a formula.
fn spreadsheet(rows: &[KeptRow]) -> Vec<u8> {
    let mut file = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::from("\u{feff}"));
    let as_text = |cell: &str| {
        if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
            format!("'{cell}")
        } else {
            cell.into()
        }
    };
    let cells = |row: &KeptRow| {
        [
            &row.table,
            &row.location,
            row.column.as_deref().unwrap_or_default(),
            &row.reason,
            &row.record,
            &row.at.to_string(),
        ]
        .map(as_text)
    };
    let header = ["table", "location", "column", "reason", "record", "at"].map(as_text);
    [header]
        .into_iter()
        .chain(rows.iter().map(cells))
        .try_for_each(|record| file.write_record(record))
        .expect("in memory");
    file.into_inner().expect("in memory")
}

fn metrics(app: &App) -> Reply<String> {
    type Measure = fn(&TaskSummary) -> Option<f64>;
    let families: [(&str, &str, &str, Measure); 6] = [
        ("rows_total", "counter", "Rows written since the server was started.", |task| Some(task.moved as f64)),
        ("rejected_rows", "gauge", "Rows that the latest run has set aside.", |task| Some(task.rejected as f64)),
        ("lag_seconds", "gauge", "How far a running stream's target is behind its source.", |task| task.lag_seconds),
        ("failures_total", "counter", "Runs that have failed.", |task| Some(task.failures.into())),
        ("running", "gauge", "1 while a run is going and not waiting to retry.", |task| {
            Some((task.state == TaskState::Running).into())
        }),
        ("failed", "gauge", "1 if the latest run has failed.", |task| Some((task.state == TaskState::Failed).into())),
    ];
    let (tasks, mut text) = (summaries(app, app.store.tasks()?)?, String::new());
    for (name, kind, help, measure) in families {
        writeln!(text, "# HELP karez_task_{name} {help}\n# TYPE karez_task_{name} {kind}").expect("in memory");
        for (task, value) in tasks.iter().filter_map(|task| Some((task, measure(task)?))) {
            writeln!(
                text,
                "karez_task_{name}{{task=\"{}\"}} {value}",
                task.name.replace('\\', r"\\").replace('"', "\\\"")
            )
            .expect("in memory");
        }
    }
    Ok(text)
}

//! Starting and stopping tasks.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::tasks::{Times, with_job};
use crate::http::Access::Admin;
use crate::http::{Call, Nothing, Routes};
use crate::problem::{Problem, Reply};
use crate::store::{Run, Trigger};
use crate::supervisor::MAX_QUEUED;

pub fn add(routes: &mut Routes) {
    routes.add("POST /api/tasks/{id}/start", Admin, "Turn its schedule on, or else run or resume it", start);
    routes
        .add("POST /api/tasks/{id}/run", Admin, "Run it once, now", |call, Nothing {}| enqueue(call, Trigger::Manual));
    routes.add(
        "POST /api/tasks/{id}/stop",
        Admin,
        "Commit and stop, turn its schedule off, and drop its queued runs",
        stop,
    );
    routes.add(
        "POST /api/tasks/{id}/resync",
        Admin,
        "Reload one table: a running stream at once, and else in the next run",
        resync,
    );
    routes.add("POST /api/tasks/{id}/verify", Admin, "Compare its sources with its targets", |call, Nothing {}| {
        enqueue(call, Trigger::Verify)
    });
    routes.add("POST /api/tasks/{id}/backfill", Admin, "Queue a run for each scheduled time in a range", backfill);
}

fn enqueue(call: &Call, trigger: Trigger) -> Reply<Run> {
    let (store, mut runs) = (&call.app.store, [Run::new(call.id(), trigger, None)]);
    // It keeps two requests from both finding the task idle.
    let _state = call.app.supervisor.state();
    store.listed_task(call.id())?;
    if store.first_open_runs()?.iter().any(|open| open.task == call.id() && open.verifies() == runs[0].verifies()) {
        return Err(Problem::conflict("the task already has such a run, going or queued"));
    }
    store.enqueue(&mut runs).map(|()| runs[0].clone())
}

fn start(call: &Call, Nothing {}: Nothing) -> Reply<Nothing> {
    let task = call.app.store.listed_task(call.id())?;
    match task.outline.schedule {
        Some(schedule) => call.app.store.set_next_run(task.id, task.next_run.or(Some(schedule.upcoming(1)?[0])))?,
        None => drop(enqueue(call, Trigger::Manual)?),
    }
    Ok(Nothing {})
}

fn stop(call: &Call, Nothing {}: Nothing) -> Reply<Nothing> {
    let id = call.app.store.listed_task(call.id())?.id;
    call.app.supervisor.state().call_off(call.app, id).map(|()| Nothing {})
}

#[derive(Deserialize, JsonSchema)]
struct Resync {
    /// A target table, or one of its sources.
    table: String,
}

fn resync(call: &Call, Resync { table }: Resync) -> Reply<Nothing> {
    let (app, task) = (call.app, call.app.store.listed_task(call.id())?);
    let restarts = task.outline.streaming && app.supervisor.state().processes.contains_key(&(task.id, false));
    app.supervisor.holding(task.id, restarts, || {
        let reset = app
            .store
            .task(task.id)
            .and_then(|task| with_job(app, &task.job, |build| karez_engine::reset_state(build, Some(&table))));
        if restarts && app.store.latest_run(task.id)?.is_some_and(|run| !run.is_called_off) {
            app.store.enqueue(&mut [Run::new(task.id, Trigger::Resume, None)])?;
        }
        reset.map(|_| Nothing {}).map_err(|problem| problem.at("/table"))
    })
}

/// Both ends count.
#[derive(Deserialize, JsonSchema)]
struct Range {
    #[schemars(with = "String")]
    from: Timestamp,
    #[schemars(with = "String")]
    to: Timestamp,
}

fn backfill(call: &Call, Range { from, to }: Range) -> Reply<Times> {
    let (store, id) = (&call.app.store, call.id());
    let schedule = store
        .listed_task(id)?
        .outline
        .schedule
        .ok_or_else(|| Problem::conflict("only a task with a schedule can be backfilled"))?;
    let (before, to) = (from.max(Timestamp::UNIX_EPOCH) - SignedDuration::from_nanos(1), to.min(Timestamp::now()));
    let times: Vec<Timestamp> =
        schedule.times()?.after(before).take_while(|time| *time <= to).take(MAX_QUEUED + 1).collect();
    if times.is_empty() {
        return Err(Problem::invalid("/from", "no scheduled time of the past lies in that range"));
    }
    if times.len() + store.queued_runs(id)?.len() > MAX_QUEUED {
        return Err(Problem::invalid("/from", format!("a task can have at most {MAX_QUEUED} queued runs"))
            .hint("choose a shorter range"));
    }
    store.enqueue(&mut times.iter().map(|&time| Run::new(id, Trigger::Backfill, Some(time))).collect::<Vec<_>>())?;
    Ok(Times { times })
}

//! Starts queued runs, one at a time for each task, and keeps track of them.

mod process;
mod progress;
mod timetable;

use std::collections::{HashMap, HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use karez_engine::Stop;
pub use process::Process;
pub use progress::TableProgress;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
pub use timetable::MAX_QUEUED;

use crate::App;
use crate::problem::{Problem, Reply};
use crate::store::{Level, LogLine, Run, RunState, Trigger};
use crate::webhook::Webhook;

const TICK: Duration = Duration::from_millis(100);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
const KEPT_POINTS: usize = 1800;
const SAMPLES_BETWEEN_SAVES: u64 = 15;
/// A run whose process was killed is taken up again after this long.
const REST: Duration = Duration::from_secs(3);
/// So many kills in a row, each soon after the start, fail the run.
const MAX_KILLS: u32 = 3;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Point {
    #[schemars(with = "String")]
    at: Timestamp,
    pub rows_per_second: f64,
    lag_seconds: Option<f64>,
}

/// What is known of a task only while the server runs.
#[derive(Default)]
pub struct Live {
    pub series: VecDeque<Point>,
    /// By all of its runs.
    pub moved: u64,
    /// By the present run, at the last point.
    sampled: u64,
    kills: u32,
    rests_until: Option<Instant>,
}

#[derive(Default)]
pub struct State {
    /// By task, and by whether the run verifies.
    pub processes: HashMap<(i64, bool), Process>,
    pub tasks: HashMap<i64, Live>,
    /// Tasks that something else is being done to.
    held: HashSet<i64>,
}

#[derive(Default)]
pub struct Supervisor(Mutex<State>);

impl Supervisor {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does `work` while no run of the task starts. With `stops`, a running one commits and ends first.
    pub fn holding<T>(&self, task: i64, stops: bool, work: impl FnOnce() -> Reply<T>) -> Reply<T> {
        let mut state = self.state();
        if (state.processes.contains_key(&(task, false)) && !stops) || !state.held.insert(task) {
            return Err(Problem::conflict("the task is running").hint("stop it first"));
        }
        state.processes.get_mut(&(task, false)).into_iter().for_each(Process::stop);
        drop(state);
        while self.state().processes.contains_key(&(task, false)) {
            std::thread::sleep(TICK);
        }
        let result = catch_unwind(AssertUnwindSafe(work));
        self.state().held.remove(&task);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn line(level: Level, message: impl Into<String>) -> [LogLine; 1] {
    [LogLine { at: Timestamp::now(), level, message: message.into() }]
}

/// Another process takes the run up where it was.
fn resume(app: &App, run: &Run) -> Reply<()> {
    let again = Run {
        id: run.id,
        submission: run.submission.clone(),
        ..Run::new(run.task, Trigger::Resume, run.scheduled_for)
    };
    app.store.save_run(&again, &app.store.run_tables(run.id)?)
}

/// The processes of an earlier server have ended with it, and one that has not is fenced by its successor.
pub fn recover(app: &App) -> Reply<()> {
    for run in app.store.first_open_runs()?.into_iter().filter(|run| run.state == RunState::Running) {
        app.store.log(run.id, &line(Level::Warning, "the server has been restarted"))?;
        if run.verifies() || run.is_called_off { app.store.save_run(&run.stopped(), &[]) } else { resume(app, &run) }?;
    }
    Ok(())
}

fn alert(app: &Arc<App>, (webhook, name): (Option<Webhook>, &str), run: &Run, event: &str, said: &str) {
    let Some(webhook) = webhook else { return };
    let body = json!({ "event": event, "task": name, "task_id": run.task, "run_id": run.id, "error": run.error, "text": format!("Karez task {name}: {said}") });
    let (app, run) = (app.clone(), run.id);
    std::thread::spawn(move || {
        webhook
            .post(&body)
            .or_else(|reason| app.store.log(run, &line(Level::Warning, format!("the webhook has failed: {reason}"))))
    });
}

fn finish(app: &Arc<App>, run: &Run, tables: &[TableProgress], webhook: (Option<Webhook>, &str)) -> Reply<()> {
    app.store.save_run(run, tables)?;
    if let Some(error) = run.error.as_ref().filter(|_| !run.verifies()) {
        app.store.count_failure(run.task)?;
        alert(app, webhook, run, "failed", &error.message);
    }
    app.store.prune_runs(run.task)
}

impl State {
    /// Ends the task's runs, going and queued, for good.
    pub fn call_off(&mut self, app: &App, task: i64) -> Reply<()> {
        if self.held.contains(&task) && !self.processes.contains_key(&(task, false)) {
            return Err(Problem::conflict("the task is being changed").hint("try again in a moment"));
        }
        app.store.set_next_run(task, None)?;
        // These have a history.
        for run in app.store.queued_runs(task)?.into_iter().filter(|run| run.trigger == Trigger::Resume) {
            let tables = app.store.run_tables(run.id)?;
            app.store.save_run(&run.stopped(), &tables)?;
        }
        app.store.unqueue(task, None)?;
        for (_, process) in self.processes.iter_mut().filter(|((own, _), _)| *own == task) {
            process.run.is_called_off = true;
            process.stop();
            app.store.save_run(&process.current_run(), &[])?;
        }
        Ok(())
    }

    fn start_queued(&mut self, app: &Arc<App>) -> Reply<()> {
        for run in app.store.first_open_runs()? {
            let (key, live) = ((run.task, run.verifies()), self.tasks.entry(run.task).or_default());
            if self.processes.contains_key(&key)
                || self.held.contains(&run.task)
                || live.rests_until > Some(Instant::now())
            {
                continue;
            }
            let task = app.store.task(run.task)?;
            match Process::start(app, run.clone(), task.clone()) {
                Ok(process) => {
                    live.sampled = if run.verifies() { live.sampled } else { 0 };
                    let process = self.processes.entry(key).insert_entry(process);
                    app.store.save_run(&process.get().run, &[])?;
                }
                Err(problem) => {
                    app.store.log(run.id, &line(Level::Error, problem.in_words()))?;
                    let now = Some(Timestamp::now());
                    let failed =
                        Run { state: RunState::Failed, error: Some(problem), started_at: now, ended_at: now, ..run };
                    finish(app, &failed, &[], (task.webhook, &task.name))?;
                }
            }
        }
        Ok(())
    }

    fn reap(&mut self, app: &Arc<App>, is_leaving: bool) -> Reply<()> {
        let ended: Vec<_> = self.processes.extract_if(|_, process| process.has_ended()).collect();
        for ((task, verifies), mut process) in ended {
            let ((run, was_killed), live) = (process.conclude(), self.tasks.entry(task).or_default());
            let progress = std::mem::take(&mut process.heard().progress);
            app.store.log(run.id, &progress.lines)?;
            if !verifies {
                live.add_point(progress.moved, SAMPLE_INTERVAL, None);
                let was_brief =
                    run.started_at.is_some_and(|started| Timestamp::now().duration_since(started).as_secs() < 60);
                live.kills = if was_killed && was_brief { live.kills + 1 } else { 0 };
                live.rests_until = was_killed.then(|| Instant::now() + REST);
            }
            let goes_on = (is_leaving && run.state == RunState::Stopped) || (was_killed && live.kills < MAX_KILLS);
            if goes_on && !verifies && !run.is_called_off {
                resume(app, &run)?;
            } else {
                finish(app, &run, &progress.tables(), (process.webhook, &process.name))?;
            }
        }
        Ok(())
    }

    fn sample(&mut self, app: &Arc<App>, elapsed: Duration, saves: bool) -> Reply<()> {
        for (&(task, _), process) in self.processes.iter_mut().filter(|((_, verifies), _)| !verifies) {
            let (moved, lag, lines) = {
                let progress = &mut process.heard().progress;
                (progress.moved, progress.lag(), std::mem::take(&mut progress.lines))
            };
            self.tasks.entry(task).or_default().add_point(moved, elapsed, lag);
            if !lines.is_empty() {
                app.store.log(process.run.id, &lines)?;
            }
            if saves {
                let run = process.current_run();
                app.store.save_run(&run, &[])?;
            }
            let Some((lag, limit)) = lag.zip(process.webhook.as_ref().and_then(|webhook| webhook.max_lag_seconds))
            else {
                continue;
            };
            // Half the limit ends an alert, so that a lag near the limit does not send one after another.
            if if process.is_lagging { lag <= limit / 2.0 } else { lag > limit } {
                process.is_lagging = !process.is_lagging;
                let event = if process.is_lagging { "lagging" } else { "caught_up" };
                alert(
                    app,
                    (process.webhook.clone(), &process.name),
                    &process.run,
                    event,
                    &format!("{lag:.0} s behind"),
                );
            }
        }
        Ok(())
    }
}

impl Live {
    fn add_point(&mut self, moved: u64, elapsed: Duration, lag_seconds: Option<f64>) {
        let rows = moved.saturating_sub(std::mem::replace(&mut self.sampled, moved));
        self.moved += rows;
        self.series.drain(..(self.series.len() + 1).saturating_sub(KEPT_POINTS));
        self.series.push_back(Point {
            at: Timestamp::now(),
            rows_per_second: rows as f64 / elapsed.as_secs_f64(),
            lag_seconds,
        });
    }
}

/// Until `stop`, and until the runs have then ended. They go on when the server is next started.
pub fn run(app: &Arc<App>, stop: &Stop) {
    let (mut last_sample, mut samples) = (Instant::now(), 0);
    loop {
        let (mut state, is_leaving) = (app.supervisor.state(), stop.is_requested());
        let mut results = vec![state.reap(app, is_leaving)];
        if is_leaving && state.processes.is_empty() {
            return;
        } else if is_leaving {
            state.processes.values_mut().filter(|process| process.stop_asked.is_none()).for_each(Process::stop);
        } else {
            results.push(timetable::queue_due(app, &|task| state.processes.contains_key(&(task, false))));
            results.push(state.start_queued(app));
        }
        if last_sample.elapsed() >= SAMPLE_INTERVAL {
            samples += 1;
            let elapsed = std::mem::replace(&mut last_sample, Instant::now()).elapsed();
            results.push(state.sample(app, elapsed, samples % SAMPLES_BETWEEN_SAVES == 0));
        }
        drop(state);
        let failure = results.into_iter().find_map(Result::err).inspect(|problem| eprintln!("{}", problem.in_words()));
        std::thread::sleep(if failure.is_some() { REST } else { TICK });
    }
}

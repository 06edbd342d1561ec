//! The process of one run. Its job goes in on standard input, so no secret is on a command line. A further line asks
//! for a stop, and the end of the input tells it that the server has died.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use karez_core::{Error, to_json};
use karez_engine::Status;
use serde_json::{Value, json};

use super::progress::{Progress, TableState};
use crate::App;
use crate::problem::{Problem, Reply};
use crate::store::{Level, Run, RunState, Trigger};
use crate::task::Task;
use crate::webhook::Webhook;

/// A run that does not stop within this long is ended at once, which is safe too.
pub const STOP_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Heard {
    pub progress: Progress,
    comparisons: Vec<Value>,
    failure: Option<Problem>,
}

pub struct Process {
    pub run: Run,
    pub name: String,
    pub webhook: Option<Webhook>,
    pub stop_asked: Option<Instant>,
    pub is_lagging: bool,
    child: Child,
    input: Option<ChildStdin>,
    heard: Arc<Mutex<Heard>>,
    listeners: Vec<JoinHandle<()>>,
}

fn listen(
    output: impl Read + Send + 'static,
    heard: &Arc<Mutex<Heard>>,
    note: fn(&mut Heard, String),
) -> JoinHandle<()> {
    let heard = heard.clone();
    std::thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            note(&mut heard.lock().unwrap_or_else(PoisonError::into_inner), String::from_utf8_lossy(&line).into());
        }
    })
}

fn note_event(heard: &mut Heard, line: String) {
    match serde_json::from_str(&line) {
        Ok(event) => heard.progress.note(event),
        Err(_) => heard.progress.log(Level::Info, line),
    }
}

fn note_comparison(heard: &mut Heard, line: String) {
    let mut told: Value = serde_json::from_str(&line).unwrap_or_default();
    let problem = serde_json::from_value::<Error>(told["error"].clone()).ok().map(Problem::from);
    if told["table"].is_string() {
        told["error"] = json!(problem);
        heard.comparisons.push(told);
    } else {
        heard.failure = problem;
    }
}

impl Process {
    pub fn start(app: &App, run: Run, task: Task) -> Reply<Self> {
        let (file, failed) =
            (task.job.file(app)?, |error| Problem::new("worker", format!("cannot start the run: {error}")));
        let mut command = Command::new(karez_core::this_program().map_err(failed)?);
        command.arg0("karez").args([if run.verifies() { "verify" } else { "run" }, "--json", "--supervised"]);
        if !run.verifies() {
            command.args(["--submission", &run.submission]).args(run.scheduled_for.map(|time| format!("--at={time}")));
            command.args((run.trigger == Trigger::Resume).then_some("--resumes"));
            command.args(
                task.cluster.map(|id| app.store.cluster_url(id)).transpose()?.map(|url| format!("--flink={url}")),
            );
        }
        // A Ctrl-C at the terminal is for the server, which then stops its runs in order.
        let mut child = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        let heard = Arc::default();
        let listeners = vec![
            listen(
                child.stdout.take().expect("piped"),
                &heard,
                if run.verifies() { note_comparison } else { note_event },
            ),
            listen(child.stderr.take().expect("piped"), &heard, |heard, line| heard.progress.log(Level::Warning, line)),
        ];
        let mut input = child.stdin.take().expect("piped");
        // A write fails only if the process has ended, which is noticed like any other end.
        input.write_all((to_json(&file) + "\n").as_bytes()).ok();
        let run = Run { state: RunState::Running, started_at: Some(Timestamp::now()), ..run };
        Ok(Self {
            run,
            name: task.name,
            webhook: task.webhook,
            stop_asked: None,
            is_lagging: false,
            child,
            input: Some(input),
            heard,
            listeners,
        })
    }

    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn stop(&mut self) {
        self.stop_asked.get_or_insert_with(Instant::now);
        self.input.as_mut().map(|input| input.write_all(b"stop\n"));
        // A comparison has nothing to commit.
        self.input.take_if(|_| self.run.verifies());
    }

    pub fn has_ended(&mut self) -> bool {
        match self.stop_asked.map(|asked| asked.elapsed()) {
            Some(waited) if waited > STOP_PATIENCE + Duration::from_secs(15) => drop(self.child.kill()),
            Some(waited) if waited > STOP_PATIENCE => self.input = None,
            _ => {}
        }
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// As of now.
    pub fn current_run(&self) -> Run {
        let heard = self.heard();
        let (rows, rejected) = heard.progress.totals();
        Run { rows, rejected, comparisons: heard.comparisons.clone(), ..self.run.clone() }
    }

    /// After its end. Also says whether it was killed before it could tell how it went.
    pub fn conclude(&mut self) -> (Run, bool) {
        self.listeners.drain(..).for_each(|listener| drop(listener.join()));
        let (status, mut run) = (self.child.wait().ok(), self.current_run());
        let mut heard = self.heard();
        let outcome = heard.progress.outcome.take();
        run.error = outcome.as_ref().and_then(|outcome| outcome.error.clone()).map(Into::into).or(heard.failure.take());
        let has_verified = run.verifies() && status.and_then(|status| status.code()).is_some_and(|code| code < 2);
        let was_killed = outcome.is_none() && run.error.is_none() && !has_verified && self.stop_asked.is_none();
        if was_killed {
            run.error = Some(Problem::new(
                "worker",
                format!("the run's process has died ({})", status.map(|status| status.to_string()).unwrap_or_default()),
            ));
        }
        let is_done = outcome.is_some_and(|outcome| outcome.status == Status::Done) || has_verified;
        // A stop that cuts a retry short is still a stop.
        run.error.take_if(|_| self.stop_asked.is_some() && heard.progress.retrying.is_some());
        let (state, table_state, level) = match &run.error {
            Some(_) => (RunState::Failed, TableState::Failed, Level::Error),
            None if is_done && (self.stop_asked.is_none() || heard.progress.lag().is_none()) => {
                (RunState::Done, TableState::Done, Level::Info)
            }
            None => (RunState::Stopped, TableState::Stopped, Level::Info),
        };
        heard.progress.end(table_state);
        heard.progress.log(level, run.error.as_ref().map_or_else(|| karez_core::word(&state), Problem::in_words));
        (Run { state, ended_at: Some(Timestamp::now()), ..run }, was_killed)
    }
}

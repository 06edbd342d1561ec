//! Shows a Flink job's events until it ends.

use std::time::{Duration, Instant};

use karez_core::{Code, Error, Result};
use karez_engine::{Event, Events, Outcome, Status, Stop};
use karez_flink::{Cluster, Phase, Watch};

/// Each request costs the JobManager a few milliseconds.
const POLL: Duration = Duration::from_millis(400);
/// So many events in one answer suggest that more are waiting.
const MANY: usize = 100;
/// For the first event, and for a JobManager that does not answer.
const PATIENCE: Duration = Duration::from_secs(60);
const REMINDER: Duration = Duration::from_secs(15);

pub struct Following<'a> {
    pub cluster: &'a Cluster,
    pub job: &'a str,
    /// It was just submitted, and is cancelled if it does not start.
    pub is_new: bool,
    /// Following ends once it has started.
    pub detaches: bool,
    /// No user is there to attach again, so a silent JobManager is waited for until a stop.
    pub is_unattended: bool,
}

/// `None` where it has detached, or has attached to a job that is over.
pub fn follow(
    Following { cluster, job, is_new, detaches, is_unattended }: Following,
    events: &Events,
    stop: &Stop,
) -> Result<Option<Outcome>> {
    let (mut watch, began, mut outcome, mut has_started) = (Watch::new(cluster, job), Instant::now(), None, !is_new);
    let (mut last_answer, mut last_running, mut has_run) = (Instant::now(), Instant::now(), false);
    let cause = || cluster.last_failure(job).map(|cause| format!(": {cause}")).unwrap_or_default();
    loop {
        let (phase, lines) = match watch.poll(stop.is_requested()) {
            Err(error)
                if error.code == Code::Connection
                    && (last_answer.elapsed() < PATIENCE || (is_unattended && !stop.is_requested())) =>
            {
                std::thread::sleep(POLL);
                continue;
            }
            polled => polled.map_err(|error| error.hint(format!("the Flink job {job} may still be running")))?,
        };
        last_answer = Instant::now();
        has_started |= phase == Phase::Running;
        for event in lines.iter().filter_map(|line| serde_json::from_str(line).ok()) {
            match event {
                Event::Ended(ended) => outcome = Some(ended),
                Event::Started { .. } if detaches => return Ok(None),
                Event::Started { .. } if std::mem::replace(&mut has_run, true) => {
                    events(Event::Notice { message: format!("Flink has restarted the job{}", cause()) });
                    events(event);
                }
                event => events(event),
            }
        }
        match phase {
            Phase::Ended(_) if outcome.is_some() => return Ok(outcome),
            Phase::Ended(state) if state == "CANCELED" && stop.is_requested() => {
                let seconds = began.elapsed().as_secs_f64();
                return Ok(Some(Outcome {
                    status: Status::Stopped,
                    seconds,
                    tables: Vec::new(),
                    error: None,
                    blame: None,
                }));
            }
            Phase::Ended(state) if state == "FINISHED" && !is_new => {
                events(Event::Notice { message: format!("the Flink job {job} has ended as {state}") });
                return Ok(None);
            }
            Phase::Ended(state) => {
                return Err(Error::new(Code::Worker, format!("the Flink job {job} has ended as {state}{}", cause())));
            }
            // Nothing is running that could commit.
            Phase::Waiting if stop.is_requested() && last_running.elapsed() > REMINDER => cluster.cancel(job)?,
            _ if !has_started && began.elapsed() > PATIENCE => {
                let error = Error::new(Code::Worker, format!("the job does not start on Flink{}", cause()));
                cluster.cancel(job)?;
                return Err(
                    error.hint("it needs free slots, on TaskManagers whose system and processor can run this binary")
                );
            }
            Phase::Waiting if last_running.elapsed() > REMINDER => {
                events(Event::Notice {
                    message: format!("the job is waiting for Flink to give it all of its slots{}", cause()),
                });
                last_running = Instant::now();
            }
            Phase::Waiting => {}
            Phase::Running => last_running = Instant::now(),
        }
        if lines.len() < MANY {
            std::thread::sleep(POLL);
        }
    }
}

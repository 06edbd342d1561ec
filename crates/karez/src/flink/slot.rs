//! The process in one Flink slot. If any of them dies, Flink starts all again, and the new coordinator fences the old.

use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use karez_core::{Code, Error, Result, from_json};
use karez_engine::{Assignment, Checkpoints, Event, Events, Host, Job, Outcome, Reports, Stop, Times};

use super::relay::{self, Message};
use super::{Order, local_paths};
use crate::assemble;

/// Tells the launcher that a restart would not help.
const FAILED_FOR_GOOD: u8 = 3;

struct Slot {
    order: Order,
    checkpoints: Checkpoints,
    /// What each other slot has sent.
    inboxes: Vec<Mutex<Receiver<Message>>>,
}

fn garbled() -> Error {
    Error::new(Code::Worker, "the launcher does not speak as this version of Karez does")
}

/// Reads the launcher's lines until it is gone, which ends this process.
fn listen(inboxes: Vec<Sender<Message>>, checkpoints: Checkpoints, stop: Stop) {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let message = line.strip_prefix("message ").and_then(|rest| rest.split_once(' '));
        match message.and_then(|(from, text)| inboxes.get(from.parse::<usize>().ok()?).zip(from_json(text).ok())) {
            Some((inbox, message)) => drop(inbox.send(message)),
            None if line == "checkpoint" => drop(checkpoints.fetch_add(1, Ordering::Relaxed)),
            None if line == "stop" => stop.request(),
            None => break,
        }
    }
    std::process::exit(1);
}

pub fn serve() -> Result<ExitCode> {
    let mut lines = std::io::stdin().lines().map_while(Result::ok);
    let seat = lines.next().and_then(|line| {
        line.split_once(' ').and_then(|(index, count)| index.parse::<usize>().ok().zip(count.parse().ok()))
    });
    let ((index, count), order) = (seat.ok_or_else(garbled)?, from_json(&lines.next().ok_or_else(garbled)?)?);
    drop(lines);
    let ((senders, inboxes), stop) =
        ((0..count).map(|_| channel()).map(|(sender, inbox)| (sender, Mutex::new(inbox))).unzip(), Stop::default());
    let slot = Slot { order, checkpoints: Checkpoints::default(), inboxes };
    let (checkpoints, asked) = (slot.checkpoints.clone(), stop.clone());
    std::thread::spawn(move || listen(senders, checkpoints, asked));
    if index == 0 {
        return Ok(slot.coordinate(&stop));
    }
    relay::send(0, &Message::Ready(slot.settle_in().err()));
    slot.work_for_coordinator();
    Ok(ExitCode::SUCCESS)
}

impl Slot {
    fn build(&self, times: Option<Times>) -> Result<Job> {
        let mut job = assemble::job(&self.order.file, times)?;
        job.settings.checkpoints = Some(self.checkpoints.clone());
        Ok(job)
    }

    fn receive(&self, from: usize) -> Message {
        self.inboxes[from].lock().expect("no holder panics").recv().expect("the listener never returns")
    }

    /// Checks that this machine sees the job's files as the one that submitted it does.
    fn settle_in(&self) -> Result<()> {
        // Where that folder is missing, relative paths lead elsewhere, which shows below.
        std::env::set_current_dir(&self.order.folder).ok();
        let here = local_paths(&self.build(None)?);
        match self.order.local_paths.iter().find(|path| !here.iter().any(|seen| seen.is(path))) {
            Some(unseen) => Err(Error::new(Code::Source, format!("a TaskManager cannot see {}", unseen.path))
                .hint("put it on HDFS or on a disk that all TaskManagers share, or run the job without Flink")),
            None => Ok(()),
        }
    }

    fn coordinate(&self, stop: &Stop) -> ExitCode {
        let mut others = 1..self.inboxes.len();
        let is_ready = |other| {
            if let Message::Ready(failure) = self.receive(other) { failure.map_or(Ok(()), Err) } else { Err(garbled()) }
        };
        let events: Events = Arc::new(|event| relay::show(&event));
        let outcome = match self.settle_in().and_then(|()| others.clone().try_for_each(is_ready)) {
            Ok(()) => karez_engine::run(&|times| self.build(times), &self.order.options, self, &events, stop),
            Err(error) => Outcome::refused(error),
        };
        let failure = outcome.error.as_ref().map(|error| karez_core::word(&error.code));
        events(Event::Ended(outcome));
        others.by_ref().for_each(|other| relay::send(other, &Message::Leave));
        // Flink shows and logs this line, so it has no detail.
        failure
            .inspect(|code| eprintln!("the Karez job has failed with the code `{code}`"))
            .map_or(ExitCode::SUCCESS, |_| FAILED_FOR_GOOD.into())
    }

    fn work(job: &Job, assignment: Assignment, reports: Reports, stop: &Stop) {
        let outbox = Arc::new(relay::Outbox::new(reports));
        let own = outbox.clone();
        karez_engine::work(job, assignment, Arc::new(move |report| own.add(report)), stop);
        outbox.flush();
    }

    fn work_for_coordinator(&self) {
        std::thread::scope(|scope| {
            let mut stop = Stop::default();
            loop {
                match self.receive(0) {
                    Message::Work(assignment) => {
                        stop = Stop::default();
                        let stop = stop.clone();
                        scope.spawn(move || {
                            let reports: Reports = Arc::new(|report| relay::send(0, &Message::Report(report)));
                            let work = || {
                                self.build(Some(assignment.times))
                                    .map(|job| Self::work(&job, *assignment, reports, &stop))
                            };
                            let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                            relay::send(
                                0,
                                &Message::Finished(
                                    worked.unwrap_or_else(|_| Err(Error::internal("a lane panicked"))).err(),
                                ),
                            );
                        });
                    }
                    Message::Stop => stop.request(),
                    _ => return,
                }
            }
        });
    }
}

impl Host for Slot {
    fn workers(&self) -> usize {
        self.inboxes.len()
    }

    fn run(&self, worker: usize, job: &Job, assignment: Assignment, reports: Reports, stop: &Stop) -> Result<()> {
        if worker == 0 {
            Self::work(job, assignment, reports, stop);
            return Ok(());
        }
        relay::send(worker, &Message::Work(assignment.into()));
        let (inbox, mut is_told) = (self.inboxes[worker].lock().expect("no holder panics"), false);
        loop {
            if stop.is_requested() && !std::mem::replace(&mut is_told, true) {
                relay::send(worker, &Message::Stop);
            }
            match inbox.recv_timeout(Duration::from_millis(20)) {
                Ok(Message::Report(report)) => reports(report),
                Ok(Message::Finished(failure)) => return failure.map_or(Ok(()), Err),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(_) | Err(RecvTimeoutError::Disconnected) => return Err(garbled()),
            }
        }
    }
}

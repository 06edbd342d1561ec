//! The lines between a slot's process and the launcher, which carries messages from slot to slot.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use karez_core::{Error, to_json};
use karez_engine::{Assignment, Event, Report, Reports};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// From the coordinator.
    Work(Box<Assignment>),
    Stop,
    Leave,
    /// To it. A slot first says whether it can do the job at all.
    Ready(Option<Error>),
    Report(Report),
    Finished(Option<Error>),
}

/// A failed write means that the launcher is gone, which the end of the input shows too.
fn say(line: &str) {
    writeln!(std::io::stdout(), "{line}").ok();
}

pub fn send(to: usize, message: &Message) {
    say(&format!("send {to} {}", to_json(message)));
}

pub fn show(event: &Event) {
    say(&format!("event {}", to_json(event)));
}

/// Keeps this slot's Flink metrics up to date.
fn measure(report: &Report) {
    static TOTALS: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];
    let added = match report {
        Report::Sent { rows, weight, .. } => [*rows, *weight],
        Report::Streamed(_, streamed, _) => {
            say(&format!("metric lag_seconds {}", streamed.lag_seconds));
            [streamed.tables.values().map(|counts| counts.rows_written).sum(), streamed.bytes]
        }
        _ => return,
    };
    for ((name, total), added) in ["rows", "bytes"].iter().zip(&TOTALS).zip(added) {
        say(&format!("metric {name} {}", total.fetch_add(added, Ordering::Relaxed) + added));
    }
}

/// The rows and weight of each load.
type Sums = BTreeMap<usize, (u64, u64)>;

/// Passes reports on, with those of progress added up, since each line costs Flink several remote calls.
pub struct Outbox {
    reports: Reports,
    /// Since when, and what.
    unsaid: Mutex<(Instant, Sums)>,
}

impl Outbox {
    const PATIENCE: Duration = Duration::from_secs(1);

    pub fn new(reports: Reports) -> Self {
        Self { reports, unsaid: Mutex::new((Instant::now(), BTreeMap::new())) }
    }

    pub fn add(&self, report: Report) {
        let Report::Sent { load, rows, weight } = report else {
            self.flush();
            return self.pass(report);
        };
        let mut unsaid = self.unsaid.lock().expect("no holder panics");
        let sum = unsaid.1.entry(load).or_default();
        *sum = (sum.0 + rows, sum.1 + weight);
        if unsaid.0.elapsed() > Self::PATIENCE {
            drop(unsaid);
            self.flush();
        }
    }

    pub fn flush(&self) {
        let mut unsaid = self.unsaid.lock().expect("no holder panics");
        let (_, sums) = std::mem::replace(&mut *unsaid, (Instant::now(), BTreeMap::new()));
        sums.into_iter().for_each(|(load, (rows, weight))| self.pass(Report::Sent { load, rows, weight }));
    }

    fn pass(&self, report: Report) {
        measure(&report);
        (self.reports)(report);
    }
}

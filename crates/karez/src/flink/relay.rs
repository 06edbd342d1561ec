//! The lines between a slot's process and the launcher, which carries messages from slot to slot.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use karez_core::{Error, to_json};
use karez_engine::{Assignment, Event, Report};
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
pub fn measure(report: &Report) {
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

//! Plans and runs jobs. The coordinator plans and finishes; workers move rows. Connectors are known only by core's traits.

mod coordinator;
mod event;
mod job;
mod pace;
mod state;
mod stream;
pub mod transform;
mod worker;

pub use coordinator::{
    Comparison, Difference, RunOptions, TablePlan, TableState, check, drop_state, rejected_rows, reserve, reset_state,
    run, show_state, verify,
};
pub use event::{Event, Events, Outcome, Status, Streamed, TableSummary};
pub use job::{Build, Job, Pipeline, Plugin, Route, Settings, Times};
pub use pace::{Checkpoints, DEFAULT_INTERVAL};
pub use state::Counts;
pub use worker::{Assignment, Host, InProcess, Report, Reports, Stop, work};

pub fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// Runs each on a thread of its own, and waits for all.
fn in_parallel<T: Send>(work: impl IntoIterator<Item = impl FnOnce() -> T + Send>) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = work.into_iter().map(|work| scope.spawn(work)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

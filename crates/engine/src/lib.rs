//! Plans and runs jobs. The coordinator plans and finishes; workers move rows. Connectors are known only by core's traits.

mod coordinator;
mod event;
mod job;
mod state;
pub mod transform;
mod worker;

pub use coordinator::{RunOptions, TablePlan, TableState, check, drop_state, reset_state, run, show_state};
pub use event::{Event, Events, Outcome, Status, TableSummary};
pub use job::{Build, Job, Pipeline, Plugin, Route, Settings, Times};
pub use state::Counts;
pub use worker::{Assignment, Host, InProcess, Report, Reports, Stop, work};

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use karez_core::{Address, Error, Extract, Feed, Result, Sink, Source};
use serde::{Deserialize, Serialize};

use crate::state::Input;
use crate::transform::Transform;

/// What time macros see.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Times {
    pub at: Timestamp,
    pub last_success: Option<Timestamp>,
}

/// Builds the job for a run's times. A resumed run keeps its times, which only the ledger knows, so the job is first
/// built without any, to find that ledger.
pub type Build<'a> = &'a (dyn Fn(Option<Times>) -> Result<Job> + Sync);

pub struct Job {
    pub name: String,
    pub settings: Settings,
    pub sources: Vec<Plugin<dyn Source>>,
    pub transforms: Vec<Plugin<dyn Transform>>,
    pub pipelines: Vec<Pipeline>,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub lanes: usize,
    pub streaming: bool,
    /// `None` leaves it to each target.
    pub checkpoint_interval: Option<Duration>,
    /// Given by a host whose checkpoints pace the commits.
    pub checkpoints: Option<crate::Checkpoints>,
    /// `None` is three, and no limit once a stream has begun.
    pub retry_times: Option<u32>,
    pub retry_interval: Duration,
    pub rows_per_second: Option<u64>,
    pub bytes_per_second: Option<u64>,
    pub max_rejected_rows: u64,
}

pub struct Plugin<T: ?Sized> {
    pub inner: Arc<T>,
    /// Differs when its options do.
    pub digest: String,
    pub max_lanes: Option<usize>,
    /// Points an error at the plugin's place in the job file.
    pub locate: Arc<dyn Fn(Error) -> Error + Send + Sync>,
}

impl<T: ?Sized> Plugin<T> {
    /// Gives a line to faults that lie in the job file.
    pub(crate) fn blame(&self, error: Error) -> Error {
        if error.code == karez_core::Code::Job || error.option.is_some() { (self.locate)(error) } else { error }
    }
}

/// A sink and all that flows into it. Each sink has its own ledger, so each reads its sources for itself.
pub struct Pipeline {
    pub sink: Plugin<dyn Sink>,
    pub routes: Vec<Route>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Route {
    pub source: usize,
    pub transforms: Vec<usize>,
}

impl Job {
    pub fn is_endless(&self) -> bool {
        self.sources.iter().any(|source| source.inner.log().is_some_and(|log| !log.ends()))
    }

    pub fn addresses(&self) -> Vec<String> {
        let sources = self.sources.iter().flat_map(|source| source.inner.addresses());
        let sinks = self.pipelines.iter().filter_map(|pipeline| pipeline.sink.inner.address());
        sources.chain(sinks.map(|address| format!("{}#{}", address.server, address.tables))).collect()
    }

    /// `None` for a table that is not followed.
    pub(crate) fn feed(&self, input: &Input) -> Option<Feed> {
        let log = self.sources[input.route.source].inner.log();
        log.filter(|_| input.table.extract == Extract::Follow).map(|log| log.feed(&input.table))
    }

    /// For each pipeline whose sink takes one writer at a time: the first pipeline that competes for the same place.
    pub(crate) fn turnstiles(&self) -> Vec<Option<usize>> {
        let addresses: Vec<_> = self.pipelines.iter().map(|pipeline| pipeline.sink.inner.address()).collect();
        let turnstile = |(index, address): (usize, &Option<Address>)| match address {
            None => Some(index),
            Some(own) if own.one_writer => {
                addresses.iter().position(|other| other.as_ref().is_some_and(|other| other.server == own.server))
            }
            Some(_) => None,
        };
        addresses.iter().enumerate().map(turnstile).collect()
    }
}

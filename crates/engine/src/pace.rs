//! When commits are due.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::Settings;

pub const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
/// A host's checkpoints that are this late are not waited for.
const GRACE: Duration = Duration::from_secs(10);

/// Counts the checkpoints of a host that paces the commits.
pub type Checkpoints = Arc<AtomicU64>;

pub(crate) struct Pace {
    interval: Duration,
    /// What the target asks for, where the job does not say.
    least: Duration,
    checkpoints: Option<Checkpoints>,
    last: (Instant, u64),
}

impl Pace {
    pub fn new(settings: &Settings, preferred: Option<Duration>) -> Self {
        let mut pace = Self {
            interval: settings.checkpoint_interval.or(preferred).unwrap_or(DEFAULT_INTERVAL),
            least: preferred.filter(|_| settings.checkpoint_interval.is_none()).unwrap_or_default(),
            checkpoints: settings.checkpoints.clone(),
            last: (Instant::now(), 0),
        };
        pace.committed();
        pace
    }

    fn count(&self) -> Option<u64> {
        self.checkpoints.as_ref().map(|checkpoints| checkpoints.load(Ordering::Relaxed))
    }

    pub fn committed(&mut self) {
        self.last = (Instant::now(), self.count().unwrap_or(0));
    }

    pub fn since_commit(&self) -> Duration {
        self.last.0.elapsed()
    }

    /// How long it is safe not to ask again.
    pub fn wait(&self) -> Duration {
        self.count().map_or(self.interval.saturating_sub(self.since_commit()), |_| Duration::from_millis(10))
    }

    pub fn is_due(&self) -> bool {
        let wait = match self.count() {
            None => self.interval,
            Some(count) if count > self.last.1 => self.least,
            Some(_) => self.interval + GRACE,
        };
        self.since_commit() >= wait
    }
}

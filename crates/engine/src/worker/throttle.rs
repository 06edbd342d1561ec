use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::{Settings, Stop};

/// How long one chunk's rows should take, so that a slow flow is an even one.
const STRIDE: f64 = 0.05;

/// The read limits, shared by a worker's lanes.
pub struct Throttle {
    rows_per_second: Option<f64>,
    bytes_per_second: Option<f64>,
    /// When all that was read so far is paid for.
    paid_until: Mutex<Instant>,
}

impl Throttle {
    pub fn new(settings: &Settings, workers: usize) -> Self {
        let share = |limit: Option<u64>| limit.map(|limit| limit as f64 / workers as f64);
        Self {
            rows_per_second: share(settings.rows_per_second),
            bytes_per_second: share(settings.bytes_per_second),
            paid_until: Mutex::new(Instant::now()),
        }
    }

    /// The most rows for a first chunk, whose rows' size is not known yet.
    pub fn first_rows(&self) -> Option<usize> {
        self.rows_per_second.or(self.bytes_per_second).map(|_| 1)
    }

    /// Waits until a chunk may pass, and returns the most rows for the next.
    pub fn pass(&self, rows: u64, bytes: u64, stop: &Stop) -> Option<usize> {
        let costs = [(rows, self.rows_per_second), (bytes, self.bytes_per_second)];
        let cost = costs.into_iter().filter_map(|(amount, limit)| Some(amount as f64 / limit?)).reduce(f64::max)?;
        let deadline = {
            let mut paid_until = self.paid_until.lock().expect("no holder panics");
            // Time spent reading counts, but a long stall earns no burst.
            let earliest = Instant::now().checked_sub(Duration::from_secs_f64(2.0 * STRIDE)).unwrap_or(*paid_until);
            *paid_until = earliest.max(*paid_until) + Duration::from_secs_f64(cost);
            *paid_until
        };
        stop.sleep_until(deadline);
        Some(((rows as f64 * STRIDE / cost) as usize).max(1))
    }
}

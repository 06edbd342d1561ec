use std::num::{NonZeroU64, NonZeroUsize};

use jiff::tz::TimeZone;
use karez_core::options::Options;
use karez_core::{Error, Result, text};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_PARALLELISM: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Mode {
    #[default]
    Batch,
    Streaming,
}

/// Settings of the whole job.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Env {
    /// The name under which the ledger knows the job. Default: made from the file's name and the job's addresses.
    #[serde(rename = "job.name")]
    pub name: Option<String>,
    /// A job ends when its sources do: a change log or a watch never, and a topic only in `BATCH`. A streaming job writes HBase's WAL.
    #[serde(rename = "job.mode")]
    pub mode: Mode,
    /// The number of lanes, at most 256. Also `execution.parallelism`. Default: the number of cores.
    #[serde(alias = "execution.parallelism")]
    pub parallelism: Option<NonZeroUsize>,
    /// Milliseconds between commits. Default: 1000, or 30000 where a commit flushes HBase regions.
    #[serde(rename = "checkpoint.interval", alias = "execution.checkpoint.interval")]
    pub checkpoint_interval: Option<u64>,
    /// How often in a row to try again after a fault that may pass. A commit starts the count again. Default: 3, and no limit once a change log, a topic or a folder is being followed.
    #[serde(rename = "job.retry.times")]
    pub retry_times: Option<u32>,
    /// Seconds before the first retry. The wait doubles each time, up to a minute. Default: 3.
    #[serde(rename = "job.retry.interval.seconds")]
    pub retry_interval_seconds: f64,
    /// The most rows to read in a second, over all lanes.
    #[serde(rename = "read_limit.rows_per_second")]
    pub rows_per_second: Option<NonZeroU64>,
    /// The most bytes to read in a second, over all lanes.
    #[serde(rename = "read_limit.bytes_per_second")]
    pub bytes_per_second: Option<NonZeroU64>,
    /// The zone in which time macros and `--at` are read. Default: the host's.
    pub time_zone: Option<String>,
    /// How many bad rows a run may set aside before it stops. Default: 0.
    pub max_rejected_rows: u64,
}

impl Default for Env {
    fn default() -> Self {
        Self {
            name: None,
            mode: Mode::Batch,
            parallelism: None,
            checkpoint_interval: None,
            retry_times: None,
            retry_interval_seconds: 3.0,
            rows_per_second: None,
            bytes_per_second: None,
            time_zone: None,
            max_rejected_rows: 0,
        }
    }
}

impl Options for Env {
    const IGNORED: &[&str] = &[
        "checkpoint.timeout",
        "checkpoint.retain-after-job-cancelled",
        "custom_parameters",
        "jars",
        "min-pause",
        "savemode.execute.location",
        "sink.flush.interval",
        "spark.app.name",
        "spark.executor.cores",
        "spark.executor.instances",
        "spark.executor.memory",
        "spark.master",
        "tag_filter",
    ];
    const NOT_BUILT: &[&str] = &["shade.identifier", "metalake_enabled"];
}

impl Env {
    pub(crate) fn check(&self) -> Result<()> {
        check_parallelism(self.parallelism)?;
        if !(0.0..=86_400.0).contains(&self.retry_interval_seconds) {
            return Err(Error::option("job.retry.interval.seconds", "the retry interval must be from 0 to 86400"));
        }
        if self.name.as_ref().is_some_and(|name| name.trim().is_empty() || name.len() > 200 || name.contains('\0')) {
            return Err(Error::option("job.name", "`job.name` must have 1 to 200 bytes of text"));
        }
        self.zone().map(drop)
    }

    pub fn zone(&self) -> Result<TimeZone> {
        self.time_zone.as_deref().map_or_else(|| Ok(TimeZone::system()), text::time_zone)
    }
}

pub(crate) fn check_parallelism(parallelism: Option<NonZeroUsize>) -> Result<()> {
    if parallelism.is_some_and(|lanes| lanes.get() > MAX_PARALLELISM) {
        return Err(Error::option("parallelism", format!("`parallelism` is past the limit of {MAX_PARALLELISM}")));
    }
    Ok(())
}

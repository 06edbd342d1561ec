//! Runs a job on a Flink cluster. Each slot runs this program, and the first also coordinates.

mod follow;
mod relay;
pub mod slot;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

pub use follow::{Following, follow};
use karez_core::{Code, Error, Result, to_json};
use karez_engine::{DEFAULT_INTERVAL, Event, Events, Job, RunOptions, Stop};
use karez_flink::{Cluster, Package};
use karez_job::JobFile;
use serde::{Deserialize, Serialize};

use crate::assemble;

/// Where the job sets no parallelism.
const DEFAULT_SLOTS: usize = 4;
const REST: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(60);

/// What every slot gets.
#[derive(Serialize, Deserialize)]
struct Order {
    file: JobFile,
    options: RunOptions,
    folder: PathBuf,
    local_paths: Vec<LocalPath>,
}

/// A path of the job, with the nearest folder that exists. A shared disk shows the same one everywhere.
#[derive(Serialize, Deserialize)]
struct LocalPath {
    path: String,
    inode: Option<u64>,
    /// It tells apart the roots of two disks, which have the same inode. Not every file system has it.
    born: Option<SystemTime>,
}

impl LocalPath {
    fn is(&self, other: &Self) -> bool {
        self.path == other.path && self.inode == other.inode && self.born.zip(other.born).is_none_or(|(a, b)| a == b)
    }
}

fn local_paths(job: &Job) -> Vec<LocalPath> {
    let sinks = job.pipelines.iter().filter_map(|pipeline| pipeline.sink.inner.address()).map(|address| address.server);
    let addresses = job.sources.iter().flat_map(|source| source.inner.addresses()).chain(sinks);
    let local = |address: String| {
        let path = address.trim_start_matches("sqlite:").split('#').next().filter(|path| path.starts_with('/'))?;
        // A file, and a folder whose name has a time in it, may come and go.
        let steady = Path::new(path).ancestors().skip(1).filter(|folder| !folder.to_string_lossy().contains("$["));
        let folder = steady.filter_map(|folder| folder.metadata().ok()).next();
        let inode = folder.as_ref().map(MetadataExt::ino);
        Some(LocalPath { path: path.into(), inode, born: folder.and_then(|folder| folder.created().ok()) })
    };
    addresses.filter_map(local).collect()
}

pub fn cluster(url: &str) -> Result<Cluster> {
    Cluster::new(url, PATIENCE)
}

/// Returns the Flink job's id. A run that is taken up again waits for the cluster and its servers.
pub fn submit(cluster: &Cluster, file: &JobFile, options: &RunOptions, events: &Events, stop: &Stop) -> Result<String> {
    let mut retry = 0;
    loop {
        match submit_once(cluster, file.clone(), options.clone()) {
            Err(error) if options.is_proven && error.code.retry_can_help() && !stop.is_requested() => {
                retry += 1;
                events(Event::Retrying { retry, wait_seconds: REST.as_secs_f64(), error: error.clone() });
                stop.sleep_until(Instant::now() + REST);
                if stop.is_requested() {
                    return Err(error);
                }
            }
            submitted => return submitted,
        }
    }
}

fn submit_once(cluster: &Cluster, mut file: JobFile, mut options: RunOptions) -> Result<String> {
    let (job, env) = (assemble::job(&file, None)?, file.env()?);
    let name = format!("{} #{}", job.name, options.submission.get_or_insert_with(karez_engine::new_id));
    // The process that followed it may have died too suddenly to end it.
    if cluster.cancel_named(&name)? {
        return Err(Error::new(Code::Busy, "the run's earlier Flink job is still ending"));
    }
    let overview = cluster.overview()?;
    let is_chosen = env.parallelism.is_some()
        || file.sources.iter().chain(&file.sinks).any(|block| block.common.parallelism.is_some());
    let slots = if is_chosen { job.settings.lanes } else { overview.free_slots.clamp(1, DEFAULT_SLOTS) };
    if slots > overview.free_slots {
        let message = format!(
            "the job needs {slots} slots, and {} of the cluster's {} are free",
            overview.free_slots, overview.slots
        );
        return Err(Error::new(Code::Busy, message).hint("lower `parallelism`, end other jobs, or add TaskManagers"));
    }
    // What this machine would decide must hold on the others too.
    let zone = env.zone()?;
    let zone = zone.iana_name().map_or_else(|| zone.to_offset(jiff::Timestamp::now()).to_string(), Into::into);
    let defaults = [
        ("job.name", env.name.is_none(), job.name.clone()),
        ("time_zone", env.time_zone.is_none(), zone),
        ("parallelism", env.parallelism.is_none(), slots.to_string()),
    ];
    defaults.into_iter().filter(|(_, is_unset, _)| *is_unset).for_each(|(key, _, value)| file.set_env(key, value));
    let launcher = Package::launcher()?;
    let reservation = Some(karez_engine::reserve(&|times| assemble::job(&file, times), &options)?);
    let options = RunOptions { reservation, is_proven: true, ..options };
    let order =
        Order { file, options, folder: std::env::current_dir().unwrap_or_default(), local_paths: local_paths(&job) };
    cluster.submit(
        &Package { launcher, job: to_json(&order) },
        &name,
        slots,
        job.settings.checkpoint_interval.unwrap_or(DEFAULT_INTERVAL),
    )
}

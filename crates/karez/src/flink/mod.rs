//! Runs a job on a Flink cluster. Each slot runs this program, and the first also coordinates.

mod follow;
mod relay;
pub mod slot;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use follow::{Following, follow};
use karez_core::{Code, Error, Result, to_json};
use karez_engine::{DEFAULT_INTERVAL, Job, RunOptions};
use karez_flink::{Cluster, Package};
use karez_job::JobFile;
use serde::{Deserialize, Serialize};

use crate::assemble;

/// Where the job sets no parallelism.
const DEFAULT_SLOTS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(60);

/// What every slot gets.
#[derive(Serialize, Deserialize)]
struct Order {
    file: JobFile,
    options: RunOptions,
    folder: PathBuf,
    local_paths: Vec<LocalPath>,
}

/// A path of the job, with the inode of the nearest folder that exists. A shared disk shows the same everywhere.
#[derive(PartialEq, Serialize, Deserialize)]
struct LocalPath {
    path: String,
    inode: Option<u64>,
}

fn local_paths(job: &Job) -> Vec<LocalPath> {
    let sinks = job.pipelines.iter().filter_map(|pipeline| pipeline.sink.inner.address()).map(|address| address.server);
    let addresses = job.sources.iter().flat_map(|source| source.inner.addresses()).chain(sinks);
    let local = |address: String| {
        let path = address.trim_start_matches("sqlite:").split('#').next().filter(|path| path.starts_with('/'))?;
        // A file, and a folder whose name has a time in it, may come and go.
        let steady = Path::new(path).ancestors().skip(1).filter(|folder| !folder.to_string_lossy().contains("$["));
        let inode = steady.filter_map(|folder| folder.metadata().ok()).next().map(|folder| folder.ino());
        Some(LocalPath { path: path.into(), inode })
    };
    addresses.filter_map(local).collect()
}

pub fn cluster(url: &str) -> Result<Cluster> {
    Cluster::new(url, PATIENCE)
}

/// Returns the Flink job's id.
pub fn submit(cluster: &Cluster, mut file: JobFile, mut options: RunOptions) -> Result<String> {
    let (job, env) = (assemble::job(&file, None)?, file.env()?);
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
    options.submission.get_or_insert_with(karez_engine::new_id);
    let order =
        Order { file, options, folder: std::env::current_dir().unwrap_or_default(), local_paths: local_paths(&job) };
    cluster.submit(
        &Package::of_this_program(to_json(&order))?,
        &job.name,
        slots,
        job.settings.checkpoint_interval.unwrap_or(DEFAULT_INTERVAL),
    )
}

//! From a job file to a job that the engine can run.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use karez_core::{Result, SourceContext};
use karez_engine::{Job, Pipeline, Plugin, Route, Settings, Times};
use karez_job::{Block, Env, JobFile, MacroTimes, Mode};

use crate::plugins::{self, Registered};

/// Without `times`, macros stay as they are written.
pub fn job(file: &JobFile, times: Option<Times>) -> Result<Job> {
    let env = file.env()?;
    let zone = env.zone()?;
    let times = times.map(|times| MacroTimes {
        at: times.at.to_zoned_datetime(zone.clone()),
        last_success: times.last_success.unwrap_or(Timestamp::UNIX_EPOCH).to_zoned_datetime(zone),
    });
    let builder = Builder { env: &env, times };
    let sources = builder.all(&plugins::sources(), "source", &file.sources)?;
    let transforms = builder.all(&plugins::transforms(), "transform", &file.transforms)?;
    let sinks = builder.all(&plugins::sinks(), "sink", &file.sinks)?;
    let route = |route: karez_job::Route| Route { source: route.source, transforms: route.transforms };
    let pipelines = sinks
        .into_iter()
        .zip(file.routes()?)
        .map(|(sink, routes)| Pipeline { sink, routes: routes.into_iter().map(route).collect() });
    let mut job = Job {
        name: String::new(),
        settings: settings(file, &env),
        sources,
        transforms,
        pipelines: pipelines.collect(),
    };
    if env.max_rejected_rows == 0 && job.sources.iter().any(|source| source.inner.forgives()) {
        job.settings.max_rejected_rows = u64::MAX;
    }
    job.name = env.name.clone().unwrap_or_else(|| {
        let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
        format!("{stem}-{}", &karez_core::digest(&job.addresses())[..10])
    });
    Ok(job)
}

fn settings(file: &JobFile, env: &Env) -> Settings {
    let of_job = env.parallelism.or_else(|| std::thread::available_parallelism().ok());
    let of_plugins = file.sources.iter().chain(&file.sinks).filter_map(|block| block.common.parallelism);
    Settings {
        lanes: of_plugins.chain(of_job).max().map_or(1, NonZeroUsize::get),
        streaming: env.mode == Mode::Streaming,
        checkpoint_interval: env.checkpoint_interval.map(Duration::from_millis),
        checkpoints: None,
        retry_times: env.retry_times,
        retry_interval: Duration::from_secs_f64(env.retry_interval_seconds),
        rows_per_second: env.rows_per_second.map(Into::into),
        bytes_per_second: env.bytes_per_second.map(Into::into),
        max_rejected_rows: env.max_rejected_rows,
    }
}

struct Builder<'a> {
    env: &'a Env,
    times: Option<MacroTimes>,
}

impl Builder<'_> {
    fn all<T: ?Sized>(&self, known: &[Registered<T>], role: &str, blocks: &[Block]) -> Result<Vec<Plugin<T>>> {
        let build = |block: &Block| {
            let block = self.times.as_ref().map_or_else(|| Ok(block.clone()), |times| block.with_macros(times))?;
            let max_lanes = block.common.parallelism.map(NonZeroUsize::get);
            let parallelism = max_lanes.or(self.env.parallelism.map(NonZeroUsize::get));
            let context = SourceContext {
                output_name: block.common.plugin_output.clone(),
                parallelism,
                streaming: self.env.mode == Mode::Streaming,
            };
            let (inner, digest) = (plugins::build(known, role, &block, &context)?, block.digest());
            Ok(Plugin { inner: inner.into(), digest, max_lanes, locate: Arc::new(move |error| block.locate(error)) })
        };
        blocks.iter().map(build).collect()
    }
}

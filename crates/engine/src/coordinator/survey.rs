//! A first look at a job, which changes nothing: which run it is, and which tables flow where.

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::IndexMap;
use karez_core::{Code, Error, Extract, Holder, Result, SourceTable};

use super::RunOptions;
use super::targets::{self, Connected};
use crate::state::{Input, Run};
use crate::{Build, Job};

pub struct Survey {
    /// Built for the run's times.
    pub job: Job,
    pub run: Run,
    pub resumed: bool,
    pub targets: Vec<Connected>,
    pub flows: Vec<Flow>,
}

impl Survey {
    /// `known` is the run of this process's earlier attempts.
    pub fn take(
        build: Build,
        template: &Job,
        options: &RunOptions,
        holder: &Holder,
        known: Option<&Run>,
    ) -> Result<Self> {
        let open = |run: &Run| {
            let job = build(Some(run.times))?;
            targets::connect(&job, &template.name, holder).map(|targets| (job, targets))
        };
        let guess = known.cloned().unwrap_or_else(|| targets::choose_run(&[], options).0);
        let (mut job, mut targets) = open(&guess)?;
        let earlier = targets::earlier_runs(&targets)?;
        let (mut run, resumed) = if known.is_some() { (guess, true) } else { targets::choose_run(&earlier, options) };
        let rebuilt = build(Some(run.times))?;
        if rebuilt.pipelines.iter().zip(&job.pipelines).all(|(new, old)| new.sink.digest == old.sink.digest) {
            job = rebuilt;
        } else {
            (job, targets) = open(&run)?;
        }
        let flows = flows(&job, &mut targets)?;
        distinct_tables(&job, &flows, |flow| {
            job.pipelines[flow.pipeline].sink.inner.address().map(|address| address.server)
        })?;
        // The template's addresses have their macros unexpanded, so they stay the same from day to day.
        run.places = template.sources.iter().flat_map(|source| source.inner.addresses()).collect();
        run.places.extend(template.addresses().into_iter().filter(|address| address.contains("$[")));
        run.places.extend(
            flows.iter().filter(|flow| targets[flow.pipeline].target.ledger().is_some()).map(|flow| flow.table.clone()),
        );
        check_same_job(&template.name, &earlier, &run.places)?;
        Ok(Self { job, run, resumed, targets, flows })
    }
}

/// A target table and the source tables that go into it.
pub struct Flow {
    pub pipeline: usize,
    pub table: String,
    pub inputs: Vec<Input>,
}

impl Flow {
    pub fn extract(&self) -> Result<Extract> {
        let first = &self.inputs[0].table;
        match self.inputs.iter().find(|input| input.table.extract != first.extract) {
            None => Ok(first.extract),
            Some(other) => Err(Error::job(format!(
                "{} and {} both go to {}, but their `extract_mode` differs",
                first.name, other.table.name, self.table
            ))),
        }
    }
}

fn flows(job: &Job, targets: &mut [Connected]) -> Result<Vec<Flow>> {
    let tables = job.sources.iter().map(|source| source.inner.tables().map_err(|error| source.blame(error)));
    let tables: Vec<Vec<SourceTable>> = tables.collect::<Result<_>>()?;
    let mut flows = Vec::new();
    for (index, (pipeline, connected)) in job.pipelines.iter().zip(targets).enumerate() {
        let inputs =
            pipeline.routes.iter().flat_map(|route| tables[route.source].iter().map(move |table| (route, table)));
        let inputs: Vec<Input> =
            inputs.map(|(route, table)| Input { route: route.clone(), table: table.clone() }).collect();
        let names: Vec<_> = inputs.iter().map(|input| input.table.name.clone()).collect();
        let mut grouped = IndexMap::<String, Vec<Input>>::new();
        let targets = connected.target.tables_for(&names).map_err(|error| pipeline.sink.blame(error))?;
        inputs.into_iter().zip(targets).for_each(|(input, table)| grouped.entry(table).or_default().push(input));
        flows.extend(grouped.into_iter().map(|(table, inputs)| Flow { pipeline: index, table, inputs }));
    }
    Ok(flows)
}

/// Each table with its server, of which `server` gives some mark. Two sinks may not share one.
pub fn distinct_tables<K: Hash + Eq>(
    job: &Job,
    flows: &[Flow],
    server: impl Fn(&Flow) -> K,
) -> Result<HashSet<(K, String)>> {
    let mut tables = HashSet::new();
    for flow in flows {
        let sink = &job.pipelines[flow.pipeline].sink;
        if sink.inner.address().is_some() && !tables.insert((server(flow), flow.table.clone())) {
            let error = Error::job(format!("two sinks write to {}", flow.table));
            return Err(sink.blame(error.hint("list both inputs in one sink's `plugin_input`")));
        }
    }
    Ok(tables)
}

fn check_same_job(name: &str, earlier: &[Run], places: &[String]) -> Result<()> {
    let Some(other) = earlier.iter().find(|run| !run.places.iter().any(|place| places.contains(place))) else {
        return Ok(());
    };
    let shown = other.places.iter().take(3).cloned().collect::<Vec<_>>().join(", ");
    Err(Error::new(
        Code::Job,
        format!("the ledger knows another job named \"{name}\", which shares no table with this one: it has {shown}"),
    )
    .hint("give this job its own `job.name`, or remove the other's state with `karez state drop`"))
}

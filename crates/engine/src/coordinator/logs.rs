//! The coordinator's side of change logs: before any history is planned, and after all of it is in.

use std::collections::BTreeMap;

use jiff::Timestamp;
use karez_core::{
    ColumnChange, Delivery, Entry, Error, Extract, Feed, Holder, Log, Result, Share, SourceTable, digest,
};

use super::survey::Flow;
use super::targets::{self, Connected};
use crate::state::{Followed, LogState, TableEntries, marks, reload_mark};
use crate::stream::{self, StreamTable, StreamTask};
use crate::{Job, new_id};

/// One source's log into one sink.
pub struct Channel<'a> {
    pub pipeline: usize,
    pub source: usize,
    pub log: &'a dyn Log,
    /// For a stream that has none in the ledger yet.
    default_name: String,
}

pub fn channels<'a>(job: &'a Job, name: &str) -> Vec<Channel<'a>> {
    let mut channels: Vec<Channel> = Vec::new();
    for (pipeline, into) in job.pipelines.iter().enumerate() {
        for source in into.routes.iter().map(|route| route.source) {
            let known = channels.iter().any(|channel| (channel.pipeline, channel.source) == (pipeline, source));
            let server = into.sink.inner.address().map(|address| address.server);
            let default_name = format!("karez_{}", digest(&(name, server, pipeline, source)));
            channels.extend(job.sources[source].inner.log().filter(|_| !known).map(|log| Channel {
                pipeline,
                source,
                log,
                default_name,
            }));
        }
    }
    channels
}

impl Channel<'_> {
    fn flows<'f>(&self, flows: &'f [Flow]) -> impl Iterator<Item = &'f Flow> {
        flows.iter().filter(|flow| flow.pipeline == self.pipeline && flow.inputs[0].route.source == self.source)
    }

    fn tables(&self, flows: &[Flow]) -> Result<Vec<SourceTable>> {
        for flow in flows
            .iter()
            .filter(|flow| flow.inputs.iter().any(|input| input.route.source != flow.inputs[0].route.source))
        {
            if flow.inputs.iter().any(|input| input.table.extract == Extract::Follow) {
                return Err(Error::job(format!("{} is fed by a change log and by another source", flow.table))
                    .hint("give each source its own table"));
            }
        }
        Ok(self.flows(flows).flat_map(|flow| &flow.inputs).map(|input| input.table.clone()).collect())
    }

    fn mirrors(&self, flows: &[Flow]) -> bool {
        self.flows(flows).flat_map(|flow| &flow.inputs).all(|input| self.log.feed(&input.table) == Feed::Mirror)
    }

    fn state(&self, connected: &Connected) -> Result<Option<LogState>> {
        LogState::read(&connected.entries, self.pipeline, self.source)
    }

    pub fn name(&self, connected: &Connected) -> Result<String> {
        Ok(self.state(connected)?.map_or(self.default_name.clone(), |state| state.name))
    }

    pub fn check(&self, flows: &[Flow], connected: &Connected) -> Result<Vec<String>> {
        self.log.check(&self.name(connected)?, &self.tables(flows)?)
    }

    /// Gives the stream its position, which lies before any history that is yet to be planned.
    pub fn prepare(
        &self,
        job: &Job,
        (name, holder): (&str, &Holder),
        flows: &[Flow],
        connected: &mut Connected,
    ) -> Result<()> {
        let (saved, log_name) = (self.state(connected)?, self.name(connected)?);
        if self.mirrors(flows) {
            let marks = self.stale_tables(flows, connected, saved.as_ref())?;
            connected.record_and_read(marks)?;
        }
        let mut continues = false;
        for flow in self.flows(flows) {
            let entries = TableEntries::of(&connected.entries, &flow.table);
            continues |= entries.load()?.is_some() || !(entries.wants_reload() || entries.followed()?.is_empty());
        }
        let saved = saved.filter(|_| continues);
        let position =
            self.log.prepare(&log_name, &self.tables(flows)?, saved.as_ref().map(|state| &*state.position))?;
        if saved.is_none() {
            let now = Timestamp::now();
            let state = LogState { name: log_name, epoch: new_id(), position, as_of: 0, written: now };
            connected.record_and_read(vec![state.entry(self.pipeline, self.source)])?;
        }
        self.reshape(job, (name, holder), flows, connected)
    }

    /// A table that the stream has left out, or has not followed from this position, has missed changes.
    fn stale_tables(&self, flows: &[Flow], connected: &mut Connected, saved: Option<&LogState>) -> Result<Vec<Entry>> {
        let (mut marks, all) = (Vec::new(), connected.entries.clone());
        let epoch = saved.map(|state| &state.epoch);
        for entries in TableEntries::all(&all).filter(|entries| !entries.wants_reload()) {
            let flow = self.flows(flows).find(|flow| flow.table == entries.target());
            let is_stale = |followed: &Followed| match flow {
                Some(flow) => {
                    Some(&followed.epoch) != epoch
                        || flow.inputs.iter().all(|input| input.table.name != followed.table.name)
                }
                None => Some(&followed.epoch) == epoch,
            };
            if entries.followed()?.values().any(is_stale) {
                marks.push(reload_mark(entries.target()));
            }
        }
        if saved.is_none() {
            self.flows(flows).try_for_each(|flow| connected.abandon(&flow.table))?;
        }
        Ok(marks)
    }

    /// A mirror that is copied again first gets the columns that its source has by now. Other tables get those that
    /// were added to the job.
    fn reshape(
        &self,
        job: &Job,
        (name, holder): (&str, &Holder),
        flows: &[Flow],
        connected: &mut Connected,
    ) -> Result<()> {
        let sink = &job.pipelines[self.pipeline].sink;
        let mirrors = self.mirrors(flows);
        for flow in self.flows(flows) {
            let entries = TableEntries::of(&connected.entries, &flow.table);
            let followed = if entries.wants_reload() || !mirrors { entries.followed()? } else { continue };
            for input in &flow.inputs {
                let Some(old) = followed.get(&input.table.name.to_string()) else { continue };
                let mut changes = stream::by_name(job, &old.table, input)?;
                changes.retain(|change| mirrors || matches!(change, ColumnChange::Add { .. }));
                if !changes.is_empty()
                    && let Some(mut applier) = sink.inner.applier(&targets::session(name, holder))?
                {
                    applier.alter(&input.table.name, &changes).map_err(|error| error.context(&flow.table))?;
                    applier.commit(&connected.commit_of(Vec::new()))?;
                }
            }
        }
        Ok(())
    }

    /// How many readers follow the log side by side. Their transactions must not be in each other's way.
    pub fn shares(&self, job: &Job, flows: &[Flow], connected: &mut Connected) -> Result<usize> {
        let limits = [job.sources[self.source].max_lanes, job.pipelines[self.pipeline].sink.max_lanes];
        let lanes = limits.into_iter().flatten().fold(job.settings.lanes, usize::min);
        let shares = if job.turnstiles()[self.pipeline].is_some() { 1 } else { lanes.min(self.log.shares()?) };
        for input in self.flows(flows).flat_map(|flow| &flow.inputs).filter(|_| shares > 1) {
            let plan = stream::plan_changes(job, input, |request| connected.target.plan(request))?;
            if !plan.parallel || plan.delivery == Delivery::Stamped {
                return Ok(1);
            }
        }
        Ok(shares.max(1))
    }

    /// For one reader that takes all.
    pub fn task(
        &self,
        flows: &[Flow],
        connected: &Connected,
        after_history: bool,
        until_caught_up: bool,
    ) -> Result<StreamTask> {
        let (mut tables, mut stamps, mirrors) = (Vec::new(), BTreeMap::new(), self.mirrors(flows));
        for flow in self.flows(flows) {
            let entries = TableEntries::of(&connected.entries, &flow.table);
            let mut followed = entries.followed()?;
            stamps.insert(flow.table.clone(), entries.last_stamps()?.last);
            for input in &flow.inputs {
                let known = followed.remove(&input.table.name.to_string());
                let known = known.ok_or_else(|| Error::internal(format!("{} has no history", input.table.name)))?;
                tables.push(StreamTable {
                    target: flow.table.clone(),
                    route: input.route.clone(),
                    // Only a database's log defines its tables. The job defines the others.
                    followed: if mirrors { known } else { Followed { table: input.table.clone(), ..known } },
                    marks: marks(entries.memo()?).into(),
                });
            }
        }
        Ok(StreamTask {
            pipeline: self.pipeline,
            source: self.source,
            share: Share { index: 0, count: 1 },
            fence: connected.fence,
            log: self.state(connected)?.expect("prepared first"),
            tables,
            stamps,
            commits_late: after_history && mirrors,
            until_caught_up: until_caught_up || self.log.ends(),
        })
    }
}

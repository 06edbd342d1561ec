//! Decides what each target table needs in this run. Nothing here changes anything.

use std::collections::BTreeMap;

use karez_core::{
    Care, Code, Delivery, Entry, Error, Extract, Feed, LoadRequest, Memo, Phase, PlanRequest, Result, Schema,
    TargetPlan, TargetState, digest,
};

use super::history::History;
use super::survey::Flow;
use super::targets::Connected;
use crate::state::{Done, Fingerprint, Input, Load, Progress, Run, TableEntries, source_names};
use crate::worker::MAX_SPLITS;
use crate::{Job, new_id, transform};

pub enum Decision {
    /// This run has loaded it already.
    Finished(Done),
    /// A finished run had the same scheduled time.
    Scheduled,
    /// It is loaded only once, and has been.
    Once,
    /// Its history is in, and its changes are followed.
    Followed,
    Resume(Load, BTreeMap<usize, Progress>),
    Start(Start),
}

pub struct Start {
    pub load: Load,
    /// Removes history that no longer describes the table.
    pub forgetting: Vec<Entry>,
    pub notices: Vec<String>,
}

pub struct Planner<'a> {
    pub job: &'a Job,
    pub run: &'a Run,
    pub flow: &'a Flow,
    pub connected: &'a mut Connected,
}

/// What is known of a table before its load is planned.
struct Facts {
    fingerprint: Fingerprint,
    state: TargetState,
    /// The ledger's history of the table still describes it.
    history_holds: bool,
    /// Another table with rows has taken its place.
    replaced: bool,
    reload: bool,
    /// The history is set aside, once in a run.
    again: bool,
}

/// What may become of a table's rows: see [`LoadRequest`].
#[derive(Clone, Copy, Default)]
struct Rows {
    reload: bool,
    keep: bool,
    own: bool,
}

impl Planner<'_> {
    pub fn decide(&mut self) -> Result<Decision> {
        let facts = self.facts()?;
        let entries = TableEntries::of(&self.connected.entries, &self.flow.table);
        let done = entries.done()?.filter(|_| facts.history_holds);
        let earlier = done.as_ref().is_some_and(|done| done.run != self.run.id);
        let extract = self.flow.extract()?;
        if extract != Extract::Follow
            && earlier
            && self.run.scheduled
            && !self.run.again
            && entries.was_loaded_for(self.run.times.at)
        {
            return Ok(Decision::Scheduled);
        }
        if earlier && extract == Extract::Once && !self.run.again {
            return Ok(Decision::Once);
        }
        let mut notice = None;
        if let Some((load, progress)) = entries.load()? {
            let reason = if load.fingerprint.data != facts.fingerprint.data {
                "its source has changed"
            } else if load.fingerprint.options != facts.fingerprint.options {
                "the job has changed"
            } else if load.inputs.iter().any(|input| input.table.starts_over)
                && progress.values().filter(|split| split.done).count() < load.splits.len()
            {
                "its source has no key to resume by"
            } else if !self.connected.target.can_resume(&load.target)? {
                "the target has changed"
            } else {
                return Ok(Decision::Resume(load, progress));
            };
            notice = Some(format!("the unfinished load of {} starts over, because {reason}", self.flow.table));
        } else if extract == Extract::Follow {
            if facts.history_holds && !facts.again && self.is_followed()? {
                return Ok(Decision::Followed);
            }
        } else if let Some(done) = done {
            // An edit elsewhere in the job must not append a finished table again.
            let same = done.fingerprint == facts.fingerprint
                || (done.appended && done.fingerprint.data == facts.fingerprint.data);
            // While one table keeps failing, the others must not go stale.
            let live = self.flow.inputs.iter().any(|input| !input.table.repeatable);
            let harmless =
                matches!(extract, Extract::Increment | Extract::Reload) || (!done.appended && extract != Extract::Once);
            if done.run == self.run.id && same && !(self.run.failed && live && harmless) {
                return Ok(Decision::Finished(done));
            }
        }
        let mut start = self.start_with(facts, Care::Fast)?;
        start.notices.extend(notice);
        Ok(Decision::Start(start))
    }

    pub fn start(&mut self, care: Care) -> Result<Start> {
        let facts = self.facts()?;
        self.start_with(facts, care)
    }

    fn facts(&mut self) -> Result<Facts> {
        let (job, flow) = (self.job, self.flow);
        let sink = &job.pipelines[flow.pipeline].sink;
        let state = self.connected.target.state(&flow.inputs[0].table.name).map_err(|error| sink.blame(error))?;
        let entries = TableEntries::of(&self.connected.entries, &flow.table);
        let reload = entries.wants_reload();
        let done = entries.done()?;
        // A table that was emptied keeps its history, but not one that was dropped, even if it was made again.
        let identities = done.as_ref().and_then(|done| done.identity.as_ref()).zip(state.identity.as_ref());
        let same = identities.is_some_and(|(then, now)| then == now);
        let replaced = !reload
            && state.has_rows
            && identities.is_some_and(|(then, now)| then.ledger == now.ledger && then.table != now.table);
        // A followed table may well be empty.
        let is_there = state.has_rows || (flow.extract()? == Extract::Follow && state.exists && identities.is_none());
        let history_holds = !reload && !replaced && (is_there || same);
        let (mut data, mut options) = (Vec::new(), vec![sink.digest.clone(), digest(&(reload, self.run.again))]);
        for input in &flow.inputs {
            let source = &job.sources[input.route.source];
            data.push(source.inner.fingerprint(&input.table).map_err(|error| source.blame(error))?);
            options.extend([source.digest.clone(), digest(input)]);
            options.extend(input.route.transforms.iter().map(|&index| job.transforms[index].digest.clone()));
        }
        Ok(Facts {
            fingerprint: Fingerprint { data: digest(&data), options: digest(&options) },
            state,
            history_holds,
            replaced,
            reload,
            again: self.run.again && done.is_none_or(|done| done.run != self.run.id),
        })
    }

    /// The columns that reach the sink. Text without a declared type gets one only where the target has none.
    fn schema(&self, state: &TargetState, notices: &mut Vec<String>) -> Result<Schema> {
        let mut schema_of = |input: &Input| {
            let source = &self.job.sources[input.route.source];
            let infer = input.table.untyped && !state.typed;
            let schema = if infer { source.inner.infer(&input.table, notices)? } else { input.table.schema.clone() };
            Ok(transform::bind(self.job, input, &schema)?.0)
        };
        let mut first = schema_of(&self.flow.inputs[0])?;
        for input in &self.flow.inputs[1..] {
            let other = schema_of(input)?;
            if other.columns.len() != first.columns.len() || first.names().any(|name| other.find(name).is_none()) {
                let (a, b) = (&self.flow.inputs[0].table.name, &input.table.name);
                return Err(Error::option(
                    "table",
                    format!("{a} and {b} both go to {}, but their columns differ", self.flow.table),
                )
                .hint("write `table = \"${table_name}\"` to keep them apart, or align them with a FieldMapper"));
            }
            // What suits one source's values must not change another's.
            for column in &mut first.columns {
                let theirs = &other.columns[other.find(&column.name).expect("checked above")];
                column.nullable |= theirs.nullable;
                column.data_type = column.data_type.widened_for(&theirs.data_type);
            }
        }
        Ok(first)
    }

    fn removals(&self) -> Result<bool> {
        self.flow.inputs.iter().filter(|input| self.job.feed(input) != Some(Feed::Mirror)).try_fold(
            false,
            |found, input| {
                let (_, steps) = transform::bind(self.job, input, &input.table.schema)?;
                Ok(found || transform::removes(&input.table, &steps))
            },
        )
    }

    /// Also returns the columns that reach the sink.
    fn plan_target(&mut self, id: &str, state: &TargetState, rows: Rows, care: Care) -> Result<(TargetPlan, Schema)> {
        let sink = &self.job.pipelines[self.flow.pipeline].sink;
        let mut notices = Vec::new();
        let schema = self.schema(state, &mut notices).map_err(|error| sink.blame(error))?;
        let request = LoadRequest {
            id,
            source: &self.flow.inputs[0].table.name,
            schema: &schema,
            inferred: !state.typed && self.flow.inputs.iter().all(|input| input.table.untyped),
            streaming: self.job.settings.streaming,
            removals: self.removals()?,
            reload: rows.reload,
            keep: rows.keep,
            own: rows.own,
            phase: if self.flow.extract()? == Extract::Follow { Phase::History } else { Phase::Batch },
            feed: self.job.feed(&self.flow.inputs[0]),
            care,
        };
        let mut plan = self.connected.target.plan(&request).map_err(|error| sink.blame(error))?;
        plan.notices.extend(notices);
        Ok((plan, schema))
    }

    /// Finds the faults that lie in the job file, without reading the source.
    pub fn check_job(&mut self) -> Result<()> {
        match self.plan_target("", &TargetState { typed: true, ..TargetState::default() }, Rows::default(), Care::Fast)
        {
            Err(error) if error.code == Code::Job => Err(error),
            _ => Ok(()),
        }
    }

    /// How rows map onto the table as it is now, whatever a load would do to it.
    pub fn as_found(&mut self) -> Result<(TargetPlan, Schema)> {
        let state = TargetState { typed: true, ..TargetState::default() };
        self.plan_target("", &state, Rows { keep: true, ..Rows::default() }, Care::Fast)
    }

    fn start_with(&mut self, facts: Facts, care: Care) -> Result<Start> {
        let (job, flow, id) = (self.job, self.flow, new_id());
        let extract = flow.extract()?;
        let follows = extract == Extract::Follow;
        let continues = (follows || extract == Extract::Increment) && facts.history_holds && !facts.again;
        let history =
            if continues { TableEntries::of(&self.connected.entries, &flow.table).memo()? } else { Memo::new() };
        let reload = facts.reload || extract == Extract::Reload || (follows && facts.again && facts.history_holds);
        let keep = !reload && (extract == Extract::Add || !history.is_empty());
        let last = if facts.state.has_rows { self.connected.last_done(&flow.table)? } else { None };
        let own = last.is_some_and(|last| {
            last.sole && last.identity == facts.state.identity && last.sources == source_names(&flow.inputs)
        });
        let target = self.plan_target(&id, &facts.state, Rows { reload, keep, own }, care)?.0;
        let sole = own || target.replaces || !facts.state.has_rows;
        // A target without transactions is emptied before the first row is read.
        let place = job.pipelines[flow.pipeline]
            .sink
            .inner
            .address()
            .map(|address| format!("{}#{}", address.server, flow.table));
        let is_read = |place: String| job.sources.iter().any(|source| source.inner.addresses().contains(&place));
        if target.replaces && target.delivery == Delivery::Stamped && place.is_some_and(is_read) {
            return Err(Error::job(format!("the job would empty {} before it has read it", flow.table))
                .hint("write to another table"));
        }
        if follows {
            let History { inputs, splits, memo, notices } =
                self.history(&target, &history, reload, facts.state.has_rows)?;
            // A reload keeps the old definitions until it is done, to tell which columns the table has.
            let forgetting = if facts.history_holds || reload {
                Vec::new()
            } else {
                TableEntries::of(&self.connected.entries, &flow.table).forgetting()
            };
            let notices = [target.notices.clone(), notices].concat();
            return self.complete(Start {
                load: Load { id, care, fingerprint: facts.fingerprint, inputs, target, splits, memo, sole },
                forgetting,
                notices,
            });
        }
        let remembers = (target.schema.key.is_empty() || target.appends) && self.connected.target.ledger().is_some();
        let begins = extract == Extract::Increment && history.is_empty() && !facts.again;
        if begins && target.appends && !target.replaces && facts.state.has_rows {
            let message = format!("{} has rows, no key and no watermark, so it may get its rows twice", flow.table);
            return Err(Error::new(Code::Target, message).hint(
                "begin with `data_save_mode = DROP_DATA`, which clears it once, or append everything with --again",
            ));
        }
        let entries = TableEntries::of(&self.connected.entries, &flow.table);
        let forgetting = if facts.history_holds { Vec::new() } else { entries.forgetting() };
        let mut appended = if target.appends && !facts.again && !reload { entries.memo()? } else { Memo::new() };
        if facts.replaced && !appended.is_empty() {
            let message = format!(
                "{} was dropped and made again, so it is not known which of the appended rows it has",
                flow.table
            );
            return Err(Error::new(Code::Target, message)
                .hint("append everything with --again, or reload the table after `karez state reset`"));
        }
        appended.retain(|_, _| facts.history_holds);
        let seed = self.run.seed();
        let request = PlanRequest {
            appended: remembers.then_some(&appended),
            history: &history,
            ..PlanRequest::everything(job.settings.lanes, seed)
        };
        let (mut splits, mut memo, mut notices) = (Vec::new(), Memo::new(), target.notices.clone());
        for (index, input) in flow.inputs.iter().enumerate() {
            let source = &job.sources[input.route.source];
            let plan = source.inner.plan(&input.table, &request).map_err(|error| source.blame(error))?;
            splits.extend(plan.splits.into_iter().map(|split| (index, split)));
            if extract == Extract::Increment && plan.memo.keys().any(|key| memo.contains_key(key)) {
                return Err(Error::job(format!("{} is read into {} twice", input.table.name, flow.table))
                    .hint("join the two conditions with OR"));
            }
            memo.extend(plan.memo);
            notices.extend(plan.notices);
        }
        if splits.is_empty() && target.replaces && facts.state.has_rows {
            let message = format!("the source has nothing to read, so a reload would only empty {}", flow.table);
            return Err(Error::new(Code::Source, message)
                .hint("check the source; to empty the table, give it a file with no rows"));
        }
        let load =
            Load { id, care, fingerprint: facts.fingerprint, inputs: flow.inputs.clone(), target, splits, memo, sole };
        self.complete(Start { load, forgetting, notices })
    }

    fn complete(&mut self, mut start: Start) -> Result<Start> {
        let load = &mut start.load;
        if load.splits.len() > MAX_SPLITS {
            return Err(Error::job(format!("{} has more splits than the limit of {MAX_SPLITS}", self.flow.table)));
        }
        if load.target.sample_above.is_some_and(|weight| load.total_weight() >= weight) {
            let mut sample = Vec::new();
            self.glance(&load.target, &mut |weight, batch, _| {
                sample.push((weight, batch));
                true
            })?;
            self.connected.target.fit(&mut load.target, &sample)?;
        }
        Ok(start)
    }
}

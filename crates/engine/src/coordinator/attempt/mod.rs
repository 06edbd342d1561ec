//! One attempt at a run, under one fence.

mod finish;
mod follow;
mod work;

use std::collections::BTreeMap;

use karez_core::{Error, Result};

use super::Coordinator;
use super::crew::{Crew, groups};
use super::plan::{Decision, Planner, Start};
use super::survey::{Flow, Survey, distinct_tables};
use super::targets::{self, Connected};
use super::tracker::Running;
use crate::state::{Run, TableEntries, source_names};
use crate::{Counts, Event, Job, Status, TableSummary};

pub(super) struct Attempt<'a, 'c> {
    coordinator: &'a mut Coordinator<'c>,
    name: &'a str,
    job: Job,
    run: Run,
    targets: Vec<Connected>,
    flows: Vec<Flow>,
}

impl<'a, 'c> Attempt<'a, 'c> {
    pub fn run(coordinator: &'a mut Coordinator<'c>, template: &'a Job) -> Result<()> {
        let mut attempt = Self::claim(coordinator, template)?;
        attempt.prepare_logs()?;
        let mut loads = attempt.plan()?;
        let copies = !loads.is_empty();
        while !loads.is_empty() {
            loads = attempt.work(loads)?;
            loads = attempt.finish(loads)?;
        }
        let is_over = |table: &TableSummary| matches!(table.status, Status::Done | Status::Skipped);
        if attempt.coordinator.summaries.values().all(is_over) {
            attempt.follow(copies)?;
            if attempt.coordinator.streams.needs_history && !attempt.coordinator.stop.is_requested() {
                return Ok(());
            }
            attempt.run.finished = true;
            attempt.record_run()?;
            for ledger in attempt.targets.iter_mut().filter_map(|connected| connected.target.ledger()) {
                // Only tidying: the next claim does it too.
                ledger.claim(true).ok();
            }
        } else if attempt.coordinator.summaries.values().all(|table| table.status != Status::Stopped) {
            attempt.run.failed = true;
            attempt.record_run()?;
        }
        Ok(())
    }

    /// A job is checked before it is claimed, so that a wrong one does not fence a running one.
    pub fn claim(coordinator: &'a mut Coordinator<'c>, template: &'a Job) -> Result<Self> {
        let name = template.name.as_str();
        let Survey { job, run, resumed, targets, flows } = loop {
            let (build, known) = (coordinator.build, coordinator.run.as_ref());
            let mut survey = Survey::take(build, template, coordinator.options, &coordinator.holder, known)?;
            if survey.resumed && known.is_none() {
                let Survey { job, run, flows, targets, .. } = &mut survey;
                flows.iter().try_for_each(|flow| {
                    Planner { job, run, flow, connected: &mut targets[flow.pipeline] }.check_job()
                })?;
            }
            for (index, connected) in survey.targets.iter_mut().enumerate() {
                connected.claim(index < coordinator.claimed)?;
                coordinator.claimed = coordinator.claimed.max(index + 1);
            }
            // A run that began between the survey and the claim is the one to carry on.
            let (latest, interrupted) =
                targets::choose_run(&targets::earlier_runs(&survey.targets)?, coordinator.options);
            if known.is_some() || !interrupted || latest.id == survey.run.id {
                break survey;
            }
        };
        if coordinator.run.replace(run.clone()).is_none() {
            (coordinator.events)(Event::Started { job: name.into(), run: run.id.clone(), at: run.times.at, resumed });
            if run.failed && !run.scheduled {
                let message = format!(
                    "this repeats the failed run of {}, and macros see that time; load the times since with --at",
                    run.times.at
                );
                (coordinator.events)(Event::Notice { message });
            }
        }
        Ok(Self { coordinator, name, job, run, targets, flows })
    }

    fn notice(&self, message: String) {
        (self.coordinator.events)(Event::Notice { message });
    }

    fn record_run(&mut self) -> Result<()> {
        self.targets.iter_mut().try_for_each(|connected| connected.record(vec![self.run.entry()]))?;
        self.coordinator.run = Some(self.run.clone());
        Ok(())
    }

    fn planner(&mut self, number: usize) -> Planner<'_> {
        let flow = &self.flows[number];
        Planner { job: &self.job, run: &self.run, flow, connected: &mut self.targets[flow.pipeline] }
    }

    fn summarise(&mut self, number: usize, status: Status, counts: Counts, error: Option<Error>) {
        let flow = &self.flows[number];
        let summary =
            TableSummary { table: flow.table.clone(), sources: source_names(&flow.inputs), status, counts, error };
        if status != Status::Stopped {
            (self.coordinator.events)(Event::TableEnded { load: number, summary: summary.clone() });
        }
        self.coordinator.summaries.insert(number, summary);
    }

    /// Every table is planned before any is touched, so a job with a fault moves nothing.
    fn plan(&mut self) -> Result<BTreeMap<usize, Running>> {
        // Two spellings of one server show only now, by their common fence.
        let fence = |flow: &Flow| self.targets[flow.pipeline].fence;
        let wanted = distinct_tables(&self.job, &self.flows, fence)?;
        self.finish_committed()?;
        let ended = |number: &usize| {
            self.coordinator.summaries.get(number).is_some_and(|table| table.status != Status::Stopped)
        };
        let numbers: Vec<usize> = (0..self.flows.len()).filter(|number| !ended(number)).collect();
        let (job, run, flows) = (&self.job, &self.run, &self.flows);
        let decide = |targets: &mut [Connected], number: usize| {
            let flow = &flows[number];
            Ok((number, Planner { job, run, flow, connected: &mut targets[flow.pipeline] }.decide()?))
        };
        let crew = Crew { job, name: self.name, holder: &self.coordinator.holder };
        let decisions: Vec<_> =
            crew.map(&mut self.targets, (numbers, 8), decide)?.into_iter().collect::<Result<_>>()?;
        self.record_run()?;
        for connected in &mut self.targets {
            let tables = TableEntries::all(&connected.entries).map(|entries| entries.target().to_owned());
            for table in tables.filter(|table| !wanted.contains(&(connected.fence, table.clone()))).collect::<Vec<_>>()
            {
                connected.abandon(&table)?;
            }
        }
        let (mut loads, mut starts) = (BTreeMap::new(), Vec::new());
        for (number, decision) in decisions {
            match decision {
                Decision::Finished(done) => self.summarise(number, Status::Done, done.counts, None),
                Decision::Followed => self.summarise(number, Status::Done, Counts::default(), None),
                Decision::Scheduled => {
                    let table = &self.flows[number].table;
                    self.notice(format!(
                        "{table} was already loaded for this --at time, so it is passed over; use --again to repeat"
                    ));
                    self.summarise(number, Status::Skipped, Counts::default(), None);
                }
                Decision::Once => {
                    let table = &self.flows[number].table;
                    self.notice(format!("{table} is loaded only once, so it is passed over; use --again to repeat"));
                    self.summarise(number, Status::Skipped, Counts::default(), None);
                }
                Decision::Resume(load, progress) => drop(loads.insert(number, Running::new(load, progress))),
                Decision::Start(start) => starts.push((number, start)),
            }
        }
        loads.extend(self.prepare(starts)?);
        Ok(loads)
    }

    /// A load that commits once is visible from that commit on, so it must be finished whatever has changed since.
    fn finish_committed(&mut self) -> Result<()> {
        for number in 0..self.flows.len() {
            let (pipeline, table) = (self.flows[number].pipeline, &self.flows[number].table);
            let load = TableEntries::of(&self.targets[pipeline].entries, table).load()?;
            if let Some((load, progress)) = load.filter(|(load, progress)| load.target.atomic && !progress.is_empty()) {
                self.targets[pipeline].finish(&self.run, &Running::new(load, progress))?;
                self.targets[pipeline].read()?;
            }
        }
        Ok(())
    }

    fn prepare(&mut self, starts: Vec<(usize, Start)>) -> Result<BTreeMap<usize, Running>> {
        starts.iter().flat_map(|(_, start)| &start.notices).for_each(|message| self.notice(message.clone()));
        let pipeline = |(number, _): &&(usize, Start)| self.flows[*number].pipeline;
        let prepare = |targets: &mut [Connected], group: Vec<&(usize, Start)>| {
            targets[pipeline(&group[0])].prepare(&group.iter().map(|(_, start)| start).collect::<Vec<_>>())
        };
        let crew = Crew { job: &self.job, name: self.name, holder: &self.coordinator.holder };
        let grouped = groups(starts.iter().collect(), |start| Some(pipeline(start)));
        crew.map(&mut self.targets, (grouped, 1), prepare)?.into_iter().collect::<Result<()>>()?;
        Ok(starts.into_iter().map(|(number, start)| (number, Running::new(start.load, BTreeMap::new()))).collect())
    }

    fn rejected(&self) -> u64 {
        let counts = self.coordinator.summaries.values().map(|table| &table.counts);
        counts.chain(self.coordinator.streams.counts.values()).map(|counts| counts.rows_rejected).sum()
    }

    fn note_counts(&mut self, loads: &BTreeMap<usize, Running>) {
        loads.iter().for_each(|(&number, running)| self.summarise(number, Status::Stopped, running.counts, None));
    }
}

//! `karez verify`. A first pass compares digests, and a second, only if some differ, finds their rows.

mod marks;
mod sides;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use karez_core::{Code, Error, Extract, Feed, Result, Schema, Shown, TargetPlan};
use marks::{Dealer, IN_TARGET, Mark, Piles, REMOVED, Tally};
use serde::Serialize;
use sides::{Collector, Sides};

use super::plan::Planner;
use super::survey::{Flow, Survey};
use super::targets::Connected;
use super::{RunOptions, new_holder, targets};
use crate::state::{LogState, source_names};
use crate::stream::IDLE_INTERVAL;
use crate::{Build, Job};

/// While a stream runs, a difference may only be a change on its way.
const MAX_RECHECKED: usize = 300_000;
const RECHECKS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mismatch {
    /// The target lacks it.
    Missing,
    /// The source lacks it, or has it less often.
    Extra,
    Changed,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub kind: Mismatch,
    /// The whole row, where the table has no key.
    pub key: String,
    /// Of a changed row.
    pub columns: Vec<ChangedColumn>,
}

#[derive(Debug, Serialize)]
pub struct ChangedColumn {
    pub name: String,
    pub source: Option<String>,
    pub target: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub table: String,
    pub sources: Vec<String>,
    pub equal: bool,
    /// Rows of one key count once.
    pub source_rows: u64,
    pub target_rows: u64,
    pub missing: u64,
    pub extra: u64,
    pub changed: u64,
    /// Source rows that no load could carry.
    pub bad_rows: u64,
    /// Target rows outside what each run reads.
    pub not_compared: u64,
    /// Keys that the source changed again and again while a stream was running, and that have no verdict.
    pub changing: u64,
    /// The first few.
    pub differences: Vec<Difference>,
    pub notices: Vec<String>,
    pub error: Option<Error>,
}

/// Compares each table, and names up to `named` differing keys of each.
pub fn verify(build: Build, options: &RunOptions, named: usize, report: &mut dyn FnMut(Comparison)) -> Result<()> {
    let (template, holder) = (build(None)?, new_holder());
    let mut survey = Survey::take(build, &template, options, &holder, None)?;
    // Macros see the time of the run that made the target what it is.
    if let Some(last) = targets::earlier_runs(&survey.targets)?.first().filter(|_| options.at.is_none()) {
        survey = Survey::take(build, &template, options, &holder, Some(last))?;
    }
    let Survey { job, run, mut targets, mut flows, .. } = survey;
    flows.retain(|flow| job.pipelines[flow.pipeline].sink.inner.address().is_some());
    if flows.is_empty() {
        return Err(Error::job("no sink of this job keeps its rows, so there is nothing to compare"));
    }
    let fresh_job = || build(Some(run.times));
    for flow in &flows {
        let mut found =
            Comparison { table: flow.table.clone(), sources: source_names(&flow.inputs), ..Comparison::default() };
        let connected = &mut targets[flow.pipeline];
        let planned = Planner { job: &job, run: &run, flow, connected }.as_found();
        let compared = planned.and_then(|(plan, arriving)| {
            let forgets = job.feed(&flow.inputs[0]).is_some_and(|feed| feed != Feed::Mirror);
            let judge =
                Judge { keyed: !plan.schema.key.is_empty(), allows_extra: forgets || flow.extract()? == Extract::Add };
            let table = Table { flow, plan, arriving, judge, seed: run.seed(), fresh_job: &fresh_job };
            table.compare(connected, named, &mut found)
        });
        found.error = compared.err();
        found.equal = found.error.is_none()
            && found.missing + found.extra + found.changed == 0
            && found.bad_rows <= job.settings.max_rejected_rows;
        report(found);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Judge {
    keyed: bool,
    /// The source has, or each run reads, only a part of what the table holds.
    allows_extra: bool,
}

impl Judge {
    fn expected_rows(self, tally: &Tally) -> u64 {
        if self.keyed { (tally.source_values != REMOVED).into() } else { tally.source_rows }
    }

    /// With the number of rows concerned.
    fn mismatch(self, tally: &Tally) -> Option<(Mismatch, u64)> {
        match (self.expected_rows(tally), tally.target_rows) {
            (0, held) if held == 0 || self.allows_extra => None,
            (expected, held) if held < expected => Some((Mismatch::Missing, expected - held)),
            (expected, held) if held > expected => Some((Mismatch::Extra, held - expected)),
            _ => (tally.source_values != tally.target_values).then_some((Mismatch::Changed, 1)),
        }
    }
}

struct Table<'a> {
    flow: &'a Flow,
    plan: TargetPlan,
    arriving: Schema,
    judge: Judge,
    seed: u64,
    /// A source keeps its snapshot, so each pass needs a new one.
    fresh_job: &'a dyn Fn() -> Result<Job>,
}

impl Table<'_> {
    fn compare(&self, connected: &mut Connected, named: usize, found: &mut Comparison) -> Result<()> {
        let (job, piles, judge) = ((self.fresh_job)()?, Piles::new(0), self.judge);
        let first = Sides::new(&job, self.flow, &self.plan, &self.arriving, self.seed)?;
        first.read(|| Spill { dealer: piles.dealer(), written: Ok(()) })?;
        (found.notices, found.bad_rows) = (first.audit.notices(), first.bad_rows.into_inner());
        let streams = self.stream(connected)?.is_some();
        let (room, mut suspects) = (if streams { MAX_RECHECKED } else { named }, BTreeMap::new());
        let mut count = |key, tally: Tally| {
            found.source_rows += judge.expected_rows(&tally);
            found.target_rows += tally.target_rows;
            found.not_compared +=
                if judge.allows_extra && judge.expected_rows(&tally) == 0 { tally.target_rows } else { 0 };
            match judge.mismatch(&tally) {
                Some(_) if suspects.len() < room => drop(suspects.insert(key, tally)),
                Some((kind, rows)) => *found.count_of(kind) += rows,
                None => {}
            }
        };
        piles.tally(&mut count).map_err(no_room)?;
        if streams {
            suspects = self.recheck(connected, suspects, found)?;
        }
        suspects
            .values()
            .filter_map(|tally| judge.mismatch(tally))
            .for_each(|(kind, rows)| *found.count_of(kind) += rows);
        let shown: BTreeMap<u128, Tally> = suspects.into_iter().take(named).collect();
        let difference = |(key, rows): (u128, Rows)| Some(rows.difference(judge.mismatch(&shown[&key])?.0));
        found.differences = self.search(&shown, true)?.into_iter().filter_map(difference).collect();
        found.differences.sort_by(|a, b| (a.key.len(), &a.key).cmp(&(b.key.len(), &b.key)));
        Ok(())
    }

    fn search(&self, suspects: &BTreeMap<u128, Tally>, shows: bool) -> Result<BTreeMap<u128, Rows>> {
        let rows = Mutex::default();
        if !suspects.is_empty() {
            let job = (self.fresh_job)()?;
            Sides::new(&job, self.flow, &self.plan, &self.arriving, self.seed)?.read(|| Search {
                suspects,
                rows: &rows,
                shows,
            })?;
        }
        Ok(rows.into_inner().expect("no holder panics"))
    }

    /// The state of the stream into this table, if one has committed lately.
    fn stream(&self, connected: &mut Connected) -> Result<Option<LogState>> {
        if self.flow.extract()? != Extract::Follow {
            return Ok(None);
        }
        connected.read()?;
        let state = LogState::read(&connected.entries, self.flow.pipeline, self.flow.inputs[0].route.source)?;
        Ok(state.filter(|state| Timestamp::now().duration_since(state.written).unsigned_abs() < 3 * IDLE_INTERVAL))
    }

    /// Returns the keys that still differ once the stream has caught up, though neither side has changed.
    fn recheck(
        &self,
        connected: &mut Connected,
        mut suspects: BTreeMap<u128, Tally>,
        found: &mut Comparison,
    ) -> Result<BTreeMap<u128, Tally>> {
        let mut confirmed = BTreeMap::new();
        for _ in 0..RECHECKS {
            let now = Timestamp::now().as_microsecond();
            while !suspects.is_empty() && self.stream(connected)?.is_some_and(|state| state.as_of < now) {
                std::thread::sleep(Duration::from_millis(100));
            }
            let mut seen = self.search(&suspects, false)?;
            for (key, before) in std::mem::take(&mut suspects) {
                let tally = seen.remove(&key).unwrap_or_default().tally;
                let sides =
                    |tally: &Tally| (tally.source_rows, tally.source_values, tally.target_rows, tally.target_values);
                match self.judge.mismatch(&tally) {
                    Some(_) if sides(&tally) == sides(&before) => confirmed.insert(key, tally),
                    Some(_) => suspects.insert(key, tally),
                    None => None,
                };
            }
        }
        found.changing = suspects.len() as u64;
        Ok(confirmed)
    }
}

impl Comparison {
    fn count_of(&mut self, kind: Mismatch) -> &mut u64 {
        match kind {
            Mismatch::Missing => &mut self.missing,
            Mismatch::Extra => &mut self.extra,
            Mismatch::Changed => &mut self.changed,
        }
    }
}

fn no_room(error: io::Error) -> Error {
    Error::new(Code::Busy, format!("cannot keep digests in {}: {error}", std::env::temp_dir().display()))
        .hint("each row of each side takes 32 bytes; TMPDIR chooses the folder")
}

struct Spill<'a> {
    dealer: Dealer<'a>,
    written: io::Result<()>,
}

impl Collector for Spill<'_> {
    fn add(&mut self, mark: Mark, _: &dyn Fn() -> Shown) {
        if self.written.is_ok() {
            self.written = self.dealer.add(mark);
        }
    }

    fn finish(self) -> Result<()> {
        self.written.and_then(|()| self.dealer.finish()).map_err(no_room)
    }
}

/// Both sides' rows of one key.
#[derive(Default)]
struct Rows {
    tally: Tally,
    source: Option<Shown>,
    target: Option<Shown>,
}

impl Rows {
    fn difference(self, kind: Mismatch) -> Difference {
        let key = self.source.iter().chain(&self.target).next().map(|row| row.key.clone()).unwrap_or_default();
        let [source, target] =
            [self.source, self.target].map(|row| BTreeMap::from_iter(row.unwrap_or_default().values));
        let names: BTreeSet<&String> =
            source.keys().chain(target.keys()).filter(|_| kind == Mismatch::Changed).collect();
        let column = |name: &String| ChangedColumn {
            name: name.clone(),
            source: source.get(name).cloned(),
            target: target.get(name).cloned(),
        };
        Difference {
            kind,
            key,
            columns: names.into_iter().map(column).filter(|column| column.source != column.target).collect(),
        }
    }
}

struct Search<'a> {
    suspects: &'a BTreeMap<u128, Tally>,
    shows: bool,
    rows: &'a Mutex<BTreeMap<u128, Rows>>,
}

impl Collector for Search<'_> {
    fn add(&mut self, mark: Mark, show: &dyn Fn() -> Shown) {
        if self.suspects.contains_key(&mark.key) {
            let mut all = self.rows.lock().expect("no holder panics");
            let rows = all.entry(mark.key).or_default();
            if rows.tally.add(mark) && self.shows {
                *if mark.origin == IN_TARGET { &mut rows.target } else { &mut rows.source } = Some(show());
            }
        }
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}

//! What `karez check` and `karez state` do.

use std::collections::HashSet;

use jiff::Timestamp;
use karez_core::{Error, KeptRow, Result, Schema, TableName, names};
use serde::Serialize;

use super::plan::{Decision, Planner};
use super::survey::Survey;
use super::targets::{self, Connected};
use super::{RunOptions, logs, new_holder};
use crate::state::{Progress, TableEntries, reload_mark, source_names};
use crate::{Build, Counts, Times};

const MAX_TABLES_WITH_ROWS: usize = 20;

/// What the next run would do with one table.
#[derive(Debug, Serialize)]
pub struct TablePlan {
    pub table: String,
    pub sources: Vec<String>,
    pub action: String,
    pub exists: bool,
    pub schema: Schema,
    /// Where each column comes from.
    pub source_columns: Vec<String>,
    /// The first few, if asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Vec<Option<String>>>,
    pub splits: usize,
    pub bytes: u64,
    pub statements: Vec<String>,
    pub notices: Vec<String>,
}

/// The job's name, and the plan of each table. A job of a few tables also shows up to `rows` rows of each.
pub fn check(build: Build, options: &RunOptions, rows: usize) -> Result<(String, Vec<TablePlan>)> {
    let template = build(None)?;
    let Survey { job, run, mut targets, flows, .. } = Survey::take(build, &template, options, &new_holder(), None)?;
    let (mut plans, mut general) = (Vec::new(), Vec::new());
    for channel in logs::channels(&job, &template.name) {
        let checked = channel.check(&flows, &targets[channel.pipeline]);
        general.extend(checked.map_err(|error| job.sources[channel.source].blame(error))?);
    }
    for flow in &flows {
        let connected = &mut targets[flow.pipeline];
        let mut planner = Planner { job: &job, run: &run, flow, connected };
        let (action, load, mut notices) = match planner.decide()? {
            Decision::Finished(_) => ("nothing: the interrupted run has finished it".into(), None, Vec::new()),
            Decision::Scheduled => ("nothing: it was loaded for this --at time".into(), None, Vec::new()),
            Decision::Once => ("nothing: it is loaded only once".into(), None, Vec::new()),
            Decision::Followed => ("follow its changes".into(), None, Vec::new()),
            Decision::Resume(load, _) => (format!("resume: {}", load.target.summary), Some(load), Vec::new()),
            Decision::Start(start) => (start.load.target.summary.clone(), Some(start.load), start.notices),
        };
        let target = match &load {
            None if rows > 0 => Some(planner.as_found()?.0),
            load => load.as_ref().map(|load| load.target.clone()),
        };
        let shown = target.as_ref().filter(|_| rows > 0 && flows.len() <= MAX_TABLES_WITH_ROWS);
        let rows = shown.map(|target| planner.first_rows(target, rows, &mut notices)).transpose()?.unwrap_or_default();
        plans.push(TablePlan {
            rows,
            exists: connected.target.state(&flow.inputs[0].table.name)?.exists,
            source_columns: target
                .iter()
                .flat_map(|target| &target.sources)
                .map(|source| source.name.clone())
                .collect(),
            table: flow.table.clone(),
            sources: source_names(&flow.inputs),
            action,
            splits: load.as_ref().map_or(0, |load| load.splits.len()),
            bytes: load.as_ref().map_or(0, |load| load.total_weight()),
            statements: load.as_ref().map_or(Ok(Vec::new()), |load| connected.target.explain(&load.target))?,
            schema: target.map(|target| target.schema).unwrap_or_default(),
            notices: [std::mem::take(&mut general), notices].concat(),
        });
    }
    Ok((template.name, plans))
}

#[derive(Debug, Serialize)]
pub struct TableState {
    pub table: String,
    pub sources: Vec<String>,
    /// `unfinished`, `done`, `followed` or `to reload`.
    pub state: &'static str,
    #[serde(flatten)]
    pub counts: Counts,
    /// Of an unfinished load.
    pub percent: Option<u64>,
    pub finished_at: Option<Timestamp>,
}

/// Connects to the sinks alone: the state can be read and removed when the source is long gone.
fn connect(build: Build) -> Result<(String, Vec<Connected>)> {
    let name = build(None)?.name;
    let job = build(Some(Times { at: Timestamp::now(), last_success: None }))?;
    let mut targets = targets::connect(&job, &name, &new_holder())?;
    // Sinks that share a ledger show the same entries, among them the last claim's, which is unique.
    let mut seen = HashSet::new();
    targets.retain(|connected| !connected.entries.is_empty() && seen.insert(karez_core::digest(&connected.entries)));
    Ok((name, targets))
}

fn table_states(connected: &Connected) -> Result<Vec<TableState>> {
    let state_of = |entries: TableEntries| {
        let (table, done) = (entries.target().to_owned(), entries.done()?);
        let finished_at = done.as_ref().map(|done| done.finished_at);
        Ok(match entries.load()? {
            Some((load, progress)) => {
                let (counts, weight) = Progress::total(&progress);
                let percent = Some((weight * 100).checked_div(load.total_weight()).unwrap_or(100));
                TableState {
                    table,
                    sources: source_names(&load.inputs),
                    state: "unfinished",
                    counts,
                    percent,
                    finished_at,
                }
            }
            None => {
                let (sources, counts) = done.map(|done| (done.sources, done.counts)).unwrap_or_default();
                let state = match (entries.wants_reload(), entries.followed()?.is_empty()) {
                    (true, _) => "to reload",
                    (_, true) => "done",
                    _ => "followed",
                };
                TableState { table, sources, state, counts, percent: None, finished_at }
            }
        })
    };
    TableEntries::all(&connected.entries).map(state_of).collect()
}

/// The job's name, and the state of each table that its ledgers know.
pub fn show_state(build: Build) -> Result<(String, Vec<TableState>)> {
    let (name, targets) = connect(build)?;
    let states = targets.iter().map(table_states).collect::<Result<Vec<_>>>()?;
    Ok((name, states.into_iter().flatten().collect()))
}

/// The latest rows that the job has set aside, the newest first.
pub fn rejected_rows(build: Build, limit: usize) -> Result<Vec<KeptRow>> {
    let mut rows = Vec::new();
    for ledger in connect(build)?.1.iter_mut().filter_map(|connected| connected.target.ledger()) {
        rows.extend(ledger.rejected(limit)?);
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.at));
    rows.truncate(limit);
    Ok(rows)
}

/// Marks tables for a reload, and returns them. `only` names a target table or one of its sources.
pub fn reset_state(build: Build, only: Option<&str>) -> Result<Vec<String>> {
    let (mut known, mut reset) = (Vec::new(), Vec::new());
    for mut connected in connect(build)?.1 {
        let mut tables = table_states(&connected)?;
        known.extend(tables.iter().map(|state| state.table.clone()));
        let is_named = |name: &String| only.is_none_or(|only| TableName::parse(name).answers_to(only));
        tables.retain(|state| is_named(&state.table) || state.sources.iter().any(is_named));
        if !tables.is_empty() {
            connected.claim(false)?;
        }
        for TableState { table, .. } in tables {
            connected.abandon(&table)?;
            connected.record(vec![reload_mark(&table)])?;
            reset.push(table);
        }
    }
    match only {
        Some(only) if reset.is_empty() => Err(Error::job(format!("the ledger knows no table \"{only}\" of this job"))
            .hint(names::suggest(only, known.iter().map(String::as_str)))),
        _ => Ok(reset),
    }
}

/// Removes the job's entries, rejected rows and stages, and what its streams made at their sources. Returns whether there were any.
pub fn drop_state(build: Build) -> Result<bool> {
    let (name, mut targets) = connect(build)?;
    targets.iter_mut().try_for_each(|connected| connected.claim(false))?;
    // First, while the ledgers still know the names.
    let (job, mut forgot) = (build(Some(Times { at: Timestamp::now(), last_success: None }))?, false);
    let all = targets::connect(&job, &name, &new_holder())?;
    for channel in logs::channels(&job, &name) {
        forgot |= channel.log.forget(&channel.name(&all[channel.pipeline])?)?;
    }
    for connected in &mut targets {
        for state in table_states(connected)? {
            connected.abandon(&state.table)?;
        }
        connected.target.ledger().map_or(Ok(()), |ledger| ledger.erase())?;
    }
    Ok(forgot || !targets.is_empty())
}

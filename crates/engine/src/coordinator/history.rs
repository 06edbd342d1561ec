//! Plans the history of tables whose changes are followed.

use std::collections::BTreeSet;

use karez_core::{Code, Error, Feed, HistoryRequest, Memo, Result, SourceTable, Split, TargetPlan};

use super::plan::Planner;
use crate::state::{Followed, Input, LogState, TableEntries, marks};
use crate::stream::source_key;

pub struct History {
    pub inputs: Vec<Input>,
    pub splits: Vec<(usize, Split)>,
    pub memo: Memo,
    pub notices: Vec<String>,
}

/// A target that still goes by the source's former key would merge rows that the source tells apart.
fn check_key(old: &SourceTable, new: &SourceTable, used: &[usize], target: &str) -> Result<()> {
    let is_covered = !new.schema.key.is_empty() && new.schema.key.iter().all(|column| used.contains(column));
    let used: BTreeSet<&str> = used.iter().map(|&column| &*new.schema.columns[column].name).collect();
    if is_covered || used.is_empty() || used != old.schema.key_names().collect() {
        return Ok(());
    }
    Err(Error::new(
        Code::Target,
        format!("the primary key of {} has changed, and {target} still goes by the old one", new.name),
    )
    .hint("give the target the new key, or drop it so that it is copied anew"))
}

impl Planner<'_> {
    /// Whether all of the table's sources have their history in it.
    pub(super) fn is_followed(&self) -> Result<bool> {
        let followed = TableEntries::of(&self.connected.entries, &self.flow.table).followed()?;
        Ok(self.flow.inputs.iter().all(|input| followed.contains_key(&input.table.name.to_string())))
    }

    /// Of the inputs that `known` does not have.
    pub(super) fn history(&self, target: &TargetPlan, known: &Memo, reload: bool, has_rows: bool) -> Result<History> {
        let (job, flow, marks) = (self.job, self.flow, marks(known.clone()));
        let mirrors = job.feed(&flow.inputs[0]) == Some(Feed::Mirror);
        let exact = mirrors && target.schema.key.is_empty();
        let source = &job.sources[flow.inputs[0].route.source];
        let state = LogState::read(&self.connected.entries, flow.pipeline, flow.inputs[0].route.source)?;
        let unfinished = TableEntries::of(&self.connected.entries, &flow.table).load()?.map(|(load, _)| load);
        let before = TableEntries::of(&self.connected.entries, &flow.table).followed()?;
        let mut history =
            History { inputs: flow.inputs.clone(), splits: Vec::new(), memo: Memo::new(), notices: Vec::new() };
        for (index, input) in history.inputs.iter_mut().enumerate() {
            let key = Followed::key(&input.table);
            if known.contains_key(&key) {
                continue;
            }
            let followed = Followed {
                epoch: state.as_ref().map(|state| state.epoch.clone()).unwrap_or_default(),
                table: input.table.clone(),
                state: String::new(),
                dropped: Vec::new(),
            };
            input.table.starts_over |= exact;
            let request = HistoryRequest {
                lanes: job.settings.lanes,
                name: state.as_ref().map_or("", |state| &state.name),
                key: source_key(job, input, target)?,
                first: state.as_ref().is_none_or(|state| state.as_of == 0),
                reload,
                has_rows,
                dry: !self.connected.claimed,
                marks: &marks,
            };
            if let Some(old) = before.get(&input.table.name.to_string()).filter(|_| mirrors) {
                check_key(&old.table, &input.table, &request.key, &flow.table)?;
            }
            let log = source.inner.log().expect("only a source with a log is followed");
            let (plan, state) = log.history(&input.table, &request).map_err(|error| source.blame(error))?;
            history.splits.extend(plan.splits.into_iter().map(|split| (index, split)));
            history.memo.extend(plan.memo);
            history.notices.extend(plan.notices);
            // Rows that a load wrote before it started over are in the table, and need the changes since then.
            let earlier = unfinished.as_ref().filter(|load| !load.target.is_staged() && !target.replaces && !exact);
            let earlier = earlier.and_then(|load| load.memo.get(&key)).cloned();
            history.memo.insert(key, earlier.unwrap_or_else(|| Followed { state, ..followed }.remembered()));
        }
        let adds = has_rows && !target.replaces && known.is_empty() && !history.splits.is_empty();
        if adds && target.appends_unasked {
            let message = format!("{} has rows and no key, so it may get its history twice", flow.table);
            return Err(Error::new(Code::Target, message).hint("set `data_save_mode` to DROP_DATA, or to APPEND_DATA"));
        }
        Ok(history)
    }
}

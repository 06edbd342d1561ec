//! Folders as a log. The files that are there are its history, and each later one is a transaction.

mod known;
mod watcher;

use std::time::Duration;

use karez_core::{Feed, FollowRequest, HistoryRequest, Log, LogReader, Result, SourcePlan, SourceTable};
use known::Known;

use crate::Files;
use crate::split::{self, Part};
use crate::store::{File, Writing};
use crate::table::FileTable;

/// A local file that needs longer than this to prove whole is left to the stream.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Those of the files that are whole, once the young ones have had a scan interval to change in.
pub fn whole(files: &FileTable, listed: Vec<File>) -> Result<Vec<File>> {
    let (interval, mut wait, mut kept) = (files.scan_interval, Duration::ZERO, Vec::new());
    for file in listed {
        let needs = match files.coding.store.writing(&file)? {
            Writing::Closed => Duration::ZERO,
            Writing::QuietFor(quiet) if interval.saturating_sub(quiet) <= LONGEST_WAIT => {
                interval.saturating_sub(quiet)
            }
            Writing::QuietFor(_) | Writing::Open => continue,
        };
        wait = wait.max(needs);
        kept.push((file, needs));
    }
    std::thread::sleep(wait);
    let is_whole =
        |(file, needs): &(File, Duration)| needs.is_zero() || files.coding.store.is_unchanged(file).unwrap_or(false);
    Ok(kept.into_iter().filter(is_whole).map(|(file, _)| file).collect())
}

impl Log for Files {
    fn feed(&self, _: &SourceTable) -> Feed {
        Feed::Rows
    }

    fn check(&self, _: &str, _: &[SourceTable]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The ledger of files is the only position.
    fn prepare(&self, _: &str, _: &[SourceTable], _: Option<&str>) -> Result<String> {
        Ok(String::new())
    }

    fn history(&self, table: &SourceTable, request: &HistoryRequest) -> Result<(SourcePlan, String)> {
        let (files, mut known) = (&self.tables[table.id], Known::new(request.marks, !request.key.is_empty())?);
        let mut listing = files.selection.list()?;
        let mut plan = SourcePlan { notices: listing.notices(&files.selection), ..SourcePlan::default() };
        if request.reload && request.has_rows && listing.files.is_empty() {
            return Err(request.nothing_to_reload(&files.selection.address()));
        }
        listing.files.retain(|file| !known.has(file));
        let mut parts = Vec::new();
        if request.dry {
            parts.extend(listing.files.drain(..).map(Part::whole));
        }
        for file in whole(files, listing.files)? {
            let verdict = known.judge(files, &file)?;
            plan.memo.insert(file.path.clone(), verdict.mark.into());
            plan.notices.extend(verdict.notice);
            parts.extend(verdict.loads.then(|| Part::whole(file)));
        }
        plan.splits = split::cut(files, parts, request.lanes)?.iter().map(Part::to_split).collect();
        Ok((plan, String::new()))
    }

    fn follow(&self, request: FollowRequest) -> Result<Box<dyn LogReader>> {
        Ok(Box::new(watcher::Watcher::new(&self.tables, request.tables)?))
    }

    fn forget(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn ends(&self) -> bool {
        false
    }
}

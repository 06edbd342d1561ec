//! Where a reader stands in one partition, and where each table that it feeds does.

use karez_core::{Change, Code, Error, Result, to_json};

use crate::client::Partition;
use crate::mark::{Mark, REMEDY};

pub struct Cursor {
    pub partition: Partition,
    pub at: Mark,
    /// As last asked.
    pub end: i64,
    /// Its end when the stream began.
    pub goal: i64,
    /// For each decoder that takes its messages, the tables in that decoder's order.
    pub feeds: Vec<(usize, Vec<Fed>)>,
    /// Messages that were read before, and must still be the same: the highest offset first.
    expected: Vec<(i64, i64)>,
}

pub struct Fed {
    pub table: usize,
    pub key: String,
    pub mark: Mark,
    /// The ledger has the mark, or will with the next commit.
    pub is_noted: bool,
}

impl Cursor {
    pub fn new(partition: Partition, (low, end): (i64, i64), feeds: Vec<(usize, Vec<Fed>)>) -> Self {
        let marks = || feeds.iter().flat_map(|(_, tables)| tables).map(|fed| fed.mark);
        let mut expected: Vec<_> = marks().filter_map(|mark| mark.last).filter(|(offset, _)| *offset >= low).collect();
        expected.sort_by_key(|&last| std::cmp::Reverse(last));
        let next = marks().map(|mark| mark.next).chain(expected.last().map(|(offset, _)| *offset)).min().unwrap_or(low);
        Self { partition, at: Mark::at(next), end, goal: end, feeds, expected }
    }

    #[inline]
    pub fn pass(&mut self, offset: i64, timestamp: i64) -> Result<()> {
        while let Some(known) = self.expected.pop_if(|(known, _)| *known <= offset) {
            if known.0 == offset && known.1 != timestamp {
                let message = format!(
                    "{}: offset {offset} holds another message than before, so the topic was made anew or has lost messages",
                    self.partition
                );
                return Err(Error::new(Code::Source, message).hint(REMEDY));
            }
        }
        self.at = Mark { next: offset + 1, last: Some((offset, timestamp)) };
        Ok(())
    }

    pub fn is_behind(&self) -> bool {
        self.at.next < self.end
    }

    /// Moves the marks of the chosen tables up to here.
    pub fn mark(&mut self, chosen: impl Fn(usize) -> bool, changes: &mut Vec<Change>) {
        for fed in self.feeds.iter_mut().flat_map(|(_, tables)| tables) {
            if !fed.is_noted || (fed.mark.next < self.at.next && chosen(fed.table)) {
                fed.mark = if fed.mark.next < self.at.next { self.at } else { fed.mark };
                fed.is_noted = true;
                changes.push(Change::Mark { table: fed.table, key: fed.key.clone(), value: to_json(&fed.mark) });
            }
        }
    }
}

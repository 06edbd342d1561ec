//! Which of the job's tables a change message is for.

use std::collections::BTreeSet;

use foldhash::HashMap;
use karez_core::TableName;
use karez_core::text::Misfit;
use regex::Regex;

const MAX_REMEMBERED: usize = 100_000;
const MAX_NOTICES: usize = 20;

#[derive(Debug, Clone)]
pub enum Takes {
    /// Whichever one table the topic carries.
    Any,
    /// With or without the leading parts, in any letter case.
    Named(String),
    Matching(Regex),
}

#[derive(Default)]
pub struct Routes {
    pub tables: Vec<Takes>,
    known: HashMap<Vec<u8>, Vec<usize>>,
    /// The table that [`Takes::Any`] has turned out to be.
    only: Option<String>,
    told: BTreeSet<String>,
    pub notices: Vec<String>,
}

impl Routes {
    pub fn new(tables: Vec<Takes>) -> Self {
        Self { tables, ..Self::default() }
    }

    /// Says a thing once, and only so many things.
    pub fn tell(&mut self, notice: String) {
        if self.told.len() < MAX_NOTICES && self.told.insert(notice.clone()) {
            self.notices.push(notice);
        }
    }

    pub fn of(&mut self, name: &[u8]) -> Result<&[usize], Misfit> {
        if !self.known.contains_key(name) {
            let tables = self.find(&String::from_utf8_lossy(name))?;
            if self.known.len() == MAX_REMEMBERED {
                self.known.clear();
            }
            self.known.insert(name.into(), tables);
        }
        Ok(&self.known[name])
    }

    fn find(&mut self, name: &str) -> Result<Vec<usize>, Misfit> {
        let takes_any = self.tables.iter().any(|takes| matches!(takes, Takes::Any));
        if name.is_empty() && !takes_any {
            return Err(Misfit::new("names no table").hint("check `format`, or `table_paths` in `cdc`"));
        }
        if let Some(only) = takes_any.then(|| self.only.get_or_insert_with(|| name.into())).filter(|only| *only != name)
        {
            return Err(Misfit::new(format!("is of {name}, and an earlier one was of {only}"))
                .hint("name the table to take in `schema.table`, or the tables to merge in `table_pattern`"));
        }
        let is_for = |takes: &Takes| match takes {
            Takes::Any => true,
            Takes::Named(wanted) => TableName::bare(name).answers_to(wanted),
            Takes::Matching(pattern) => pattern.is_match(name),
        };
        let tables: Vec<usize> = (0..self.tables.len()).filter(|&table| is_for(&self.tables[table])).collect();
        if tables.is_empty() {
            self.tell(format!("messages of {name} are passed over, because no `schema.table` names that table"));
        }
        Ok(tables)
    }
}

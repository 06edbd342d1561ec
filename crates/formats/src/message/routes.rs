//! Which of the job's tables a change message is for.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use karez_core::TableName;
use karez_core::text::Misfit;
use regex::Regex;

const MAX_REMEMBERED: usize = 100_000;
const MAX_NOTICES: usize = 20;

#[derive(Debug, Clone)]
pub enum Takes {
    /// One source table: that of this name, with or without its leading parts and in any letter case, or else any.
    One {
        name: Option<String>,
        /// Its name in the messages, once any reader has seen one.
        found: Arc<OnceLock<String>>,
    },
    Matching(Regex),
}

impl Takes {
    pub fn one(name: Option<String>) -> Self {
        Self::One { name, found: Arc::default() }
    }

    fn takes(&self, table: &str) -> Result<bool, Misfit> {
        match self {
            Self::Matching(_) | Self::One { name: Some(_), .. } if table.is_empty() => {
                Err(Misfit::new("names no table").hint("check `format`, or `table_paths` in `cdc`"))
            }
            Self::Matching(pattern) => Ok(pattern.is_match(table)),
            Self::One { name: Some(name), .. } if !TableName::bare(table).answers_to(name) => Ok(false),
            Self::One { found, .. } => match found.get_or_init(|| table.into()) {
                first if first == table => Ok(true),
                first => Err(Misfit::new(format!("is of {table}, and an earlier one was of {first}"))
                    .hint("name the table in full in `schema.table`, or the tables to merge in `table_pattern`")),
            },
        }
    }
}

/// Says each thing once, and only so many things.
#[derive(Default)]
pub struct Notices {
    told: BTreeSet<String>,
    /// The tables of which a thing that is said once for each has been said.
    pub told_once: BTreeSet<usize>,
    pub waiting: Vec<String>,
}

impl Notices {
    pub fn tell(&mut self, notice: String) {
        if self.told.len() < MAX_NOTICES && self.told.insert(notice.clone()) {
            self.waiting.push(notice);
        }
    }
}

#[derive(Default)]
pub struct Routes {
    tables: Vec<Takes>,
    known: HashMap<Vec<u8>, Vec<usize>>,
    pub notices: Notices,
}

impl Routes {
    pub fn new(tables: Vec<Takes>) -> Self {
        Self { tables, ..Self::default() }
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
        let taken = self.tables.iter().map(|takes| takes.takes(name)).collect::<Result<Vec<bool>, _>>()?;
        if !taken.contains(&true) {
            self.notices.tell(format!(
                "messages of {name} are passed over, because no `schema.table` or `table_pattern` names it"
            ));
        }
        Ok((0..taken.len()).filter(|&table| taken[table]).collect())
    }
}

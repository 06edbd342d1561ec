//! Incremental reads. The watermark stays behind every transaction that may still commit a row below it.
//!
//! A timestamp is safe if it lies before the start of the oldest open transaction. A number tells no time, so the
//! highest one is noted with the time at which it was seen, and is safe once all transactions of that time have ended.

use karez_core::{Code, Error, PlanRequest, Remembered, Result, SourcePlan, SourceTable, from_json, to_json};
use serde::{Deserialize, Serialize};

use super::relation::Relation;
use super::{SortKey, SourceConnection};

/// A stored format: see `LEDGER_FORMAT`. Values are as the server prints them.
#[derive(Default, Serialize, Deserialize)]
struct Watermark {
    columns: String,
    /// Every row up to here has been read.
    safe: Option<Vec<String>>,
    /// A higher number that is not safe yet, and when it was seen.
    pending: Option<(Vec<String>, i64)>,
}

pub struct Increment<'a> {
    pub connection: &'a mut dyn SourceConnection,
    pub table: &'a SourceTable,
    pub relation: &'a Relation,
    pub address: String,
}

impl<'a> Increment<'a> {
    fn cursor(&self) -> SortKey<'a> {
        let columns: Vec<usize> = self.relation.timestamp.into_iter().chain(self.relation.incrementing).collect();
        SortKey::new(self.connection.syntax(), &self.table.schema, &columns)
    }

    /// The conditions that select this run's rows. The new watermark goes into the plan's memo.
    pub fn plan(&mut self, request: &PlanRequest, plan: &mut SourcePlan) -> Result<Vec<String>> {
        let (cursor, table) = (self.cursor(), self.table);
        let (columns, nulls) = (cursor.list(), cursor.nulls());
        let place = self.relation.table.as_ref().map_or(table.name.to_string(), ToString::to_string);
        let key = format!("{place} at {}", self.address);
        let appends = request.appended.is_some();
        let known = request.history.get(&key).map(|known| from_json::<Watermark>(&known.value)).transpose()?;
        let old = known.filter(|known| known.columns == columns);
        if appends && old.is_none() && request.history.keys().any(|key| key.starts_with(&format!("{place} at "))) {
            let message = "it was read from another address or by other columns, so its rows would be appended twice";
            return Err(Error::new(Code::State, message).hint("reload the table after `karez state reset`"));
        }
        let old = old.unwrap_or_default();

        if appends && !nulls.is_empty() && self.exists(nulls.join(" OR "))? {
            let message = format!("some rows have NULL in {columns}, and without a key they cannot be read again");
            return Err(Error::new(Code::Source, message).hint("fill in the column, or set `primary_keys` in the sink"));
        }
        let new = match self.relation.timestamp {
            Some(column) => self.by_time(&old, columns.clone(), column)?,
            None => self.by_number(&old, columns.clone(), &mut plan.notices)?,
        };
        plan.memo.insert(key, Remembered { value: to_json(&new), had_rejects: false });
        if !appends {
            // Writing a row twice does no harm, so nothing is held back, and ties are read again.
            let operator = if self.relation.timestamp.is_some() { ">=" } else { ">" };
            let past = |safe: Vec<String>| [vec![cursor.compare(operator, &safe[..1])], nulls].concat().join(" OR ");
            return Ok(old.safe.map(past).into_iter().collect());
        }
        let settled = new.safe.as_ref().map_or("1 = 0".into(), |safe| cursor.compare("<=", safe));
        if self.exists(new.safe.as_ref().map_or("1 = 1".into(), |safe| cursor.compare(">", safe)))? {
            plan.notices.push(format!(
                "the newest rows of {} wait for a later run: the target has no key, and a transaction could still commit rows before them",
                table.name
            ));
        }
        Ok(old.safe.iter().map(|safe| cursor.compare(">", safe)).chain([settled]).collect())
    }

    fn exists(&mut self, condition: String) -> Result<bool> {
        Ok(!self.connection.query(&format!("{} LIMIT 1", self.relation.select("1", &[condition])))?.is_empty())
    }

    /// The last cursor past `old` among the rows that meet the conditions.
    fn highest(&mut self, old: &Watermark, mut conditions: Vec<String>) -> Result<Option<Vec<String>>> {
        let cursor = self.cursor();
        let names = cursor.names();
        conditions.extend(cursor.nulls().iter().map(|is_null| format!("NOT ({is_null})")));
        conditions.extend(old.safe.iter().map(|safe| cursor.compare(">", safe)));
        let select = self.relation.select(&names.join(", "), &conditions);
        Ok(self.connection.query(&format!("{select} ORDER BY {} DESC LIMIT 1", names.join(" DESC, ")))?.pop())
    }

    fn by_time(&mut self, old: &Watermark, columns: String, column: usize) -> Result<Watermark> {
        let schema = &self.table.schema;
        let mut safe = None;
        if let Some(earliest) = self.connection.horizon()?.earliest {
            let limit = self.connection.floor(earliest, &schema.columns[column].data_type);
            safe = self.highest(old, vec![format!("{} < {limit}", self.cursor().names()[0])])?;
        }
        Ok(Watermark { columns, safe: safe.or_else(|| old.safe.clone()), pending: None })
    }

    fn by_number(&mut self, old: &Watermark, columns: String, notices: &mut Vec<String>) -> Result<Watermark> {
        // In this order: whoever holds a lower number than the highest began before the horizon is taken.
        let highest = self.highest(old, Vec::new())?;
        let horizon = self.connection.horizon()?;
        if let (None, Some(safe)) = (&highest, &old.safe)
            && !self.exists(self.cursor().compare(">=", safe))?
        {
            notices.push(format!(
                "{} no longer reaches its watermark {}; if its numbers began again, reload it after `karez state reset`",
                self.table.name, safe[0]
            ));
        }
        let (mut safe, mut pending) = (old.safe.clone(), old.pending.clone());
        if let Some((number, _)) = pending.take_if(|(_, seen)| Some(*seen) < horizon.earliest) {
            safe = Some(number);
        }
        if horizon.quiet {
            return Ok(Watermark { columns, safe: highest.or(safe), pending: None });
        }
        // The older of two pending numbers is kept, or transactions that always overlap would hold the mark for ever.
        let pending =
            pending.or(highest.filter(|number| Some(number) != safe.as_ref()).map(|number| (number, horizon.now)));
        Ok(Watermark { columns, safe, pending })
    }
}

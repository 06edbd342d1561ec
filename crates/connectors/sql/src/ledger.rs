//! The ledger and the rejected rows, as ordinary tables.
//!
//! Commits only insert, because on Greenplum and its kin an update locks the whole table. The row with the highest
//! `seq` is an entry's value, and the job's highest row carries its fence. A commit reads that fence under a lock that
//! other commits share and a claim does not, so no commit can pass between a claim and what the claimant then reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use karez_core::text::Parser;
use karez_core::{
    Batch, Code, Column, Commit, DataType, Entries, Entry, Error, Fence, Holder, KeptRow, LEDGER_FORMAT, Result,
    Session, from_json, to_json,
};

use crate::statements::{create_table, delete_joined};
use crate::{Connection, Dialect, JdbcSinkOptions, Right, SqlResult, TableRef, literal, naming};

const FENCE: &str = "fence";

pub struct LedgerTable {
    pub table: TableRef,
    rejected: TableRef,
    exists: bool,
    job: String,
    holder: Holder,
    pub work_options: String,
}

fn columns<const N: usize>(list: [(&str, DataType); N]) -> Vec<Column> {
    list.into_iter().map(|(name, data_type)| Column::new(name, data_type)).collect()
}

fn ledger_columns() -> Vec<Column> {
    use DataType as T;
    columns([
        ("job", T::TEXT),
        ("format", T::Int64),
        ("fence", T::Int64),
        ("seq", T::Int64),
        ("target", T::TEXT),
        ("entry", T::TEXT),
        ("value", T::TEXT),
        ("written_at_utc", T::TIMESTAMP),
    ])
}

fn rejected_columns() -> Vec<Column> {
    use DataType as T;
    columns([
        ("job", T::TEXT),
        ("format", T::Int64),
        ("load_id", T::TEXT),
        ("target", T::TEXT),
        ("source", T::TEXT),
        ("line", T::Int64),
        ("column_name", T::TEXT),
        ("reason", T::TEXT),
        ("record", T::TEXT),
        ("rejected_at_utc", T::TIMESTAMP),
    ])
}

fn insert(
    connection: &mut dyn Connection,
    table: &TableRef,
    columns: &[Column],
    rows: &[Vec<Option<String>>],
) -> Result<()> {
    let column = |(index, column): (usize, &Column)| {
        Parser::default().column(&column.data_type, rows.iter().map(|row| row[index].as_deref().map(str::as_bytes))).0
    };
    let batch = Batch::inserts(columns.iter().enumerate().map(column).collect(), vec![0; rows.len()]);
    if !rows.is_empty() {
        connection.insert(table, columns, &[batch]).map_err(|error| Error::from(error).context(table.label()))?;
    }
    Ok(())
}

/// The ledger is of the kind that some table of the sink asks for, and else of the default kind.
fn work_options(dialect: &Dialect, options: &JdbcSinkOptions) -> String {
    let tails = options.table_options.iter().chain(options.tables.iter().flat_map(|entry| &entry.table_options));
    let default = (dialect.storage)(None).work_options;
    tails.map(|tail| (dialect.storage)(Some(tail)).work_options).find(|own| *own != default).unwrap_or(default)
}

fn now() -> Option<String> {
    Some(format!("{:.6}", Timestamp::now()))
}

impl LedgerTable {
    pub fn find(connection: &mut dyn Connection, options: &JdbcSinkOptions, session: &Session) -> Result<Self> {
        let parts = naming::split(options.ledger_table.as_deref().unwrap_or("karez_ledger"));
        let wanted = naming::from_parts(parts.into_iter().map(|(part, _)| part), connection.dialect())?;
        let found = connection.describe(&wanted)?;
        let dialect = connection.dialect();
        let (exists, schema) = (found.is_some(), wanted.schema.or_else(|| dialect.default_schema.clone()));
        let table = found.map_or(TableRef { schema, name: wanted.name }, |info| info.table);
        Ok(Self {
            rejected: table.beside("karez_rejected_rows".into()),
            table,
            exists,
            job: session.job.clone(),
            holder: session.holder.clone(),
            work_options: work_options(dialect, options),
        })
    }

    pub fn is_own(&self, table: &TableRef) -> bool {
        [&self.table, &self.rejected].contains(&table)
    }

    fn mine(&self) -> String {
        format!("job = {}", literal(&self.job))
    }

    pub fn check_rights(&self, connection: &mut dyn Connection) -> Result<()> {
        let right = match self.exists {
            true => Right::Table(&self.table, &["SELECT", "INSERT", "DELETE"]),
            false => Right::Create(self.table.schema.as_deref()),
        };
        connection.check_right(right).map_err(|error| {
            let hint = format!(
                "{}; or set `ledger_table` to a name in a schema of your own",
                error.hint.clone().unwrap_or_default()
            );
            error.context(format!("the ledger {}", self.table.label())).hint(hint)
        })
    }

    pub fn read(&self, connection: &mut dyn Connection) -> Result<Entries> {
        self.check_rights(connection)?;
        let mut entries = Entries::new();
        if !self.exists {
            return Ok(entries);
        }
        let rows = connection.query(&format!(
            "SELECT format, target, entry, value FROM {} WHERE {} ORDER BY seq",
            self.table,
            self.mine()
        ))?;
        for row in rows {
            let [format, target, key, value]: [String; 4] = row.try_into().expect("four columns");
            karez_core::check_ledger_format(&format, &self.table.label())?;
            let table = entries.entry(target).or_default();
            if value.is_empty() {
                table.remove(&key)
            } else {
                table.insert(key, value)
            };
        }
        entries.retain(|_, table| !table.is_empty());
        Ok(entries)
    }

    pub fn read_kin(
        &self,
        connection: &mut dyn Connection,
        prefix: &str,
        target: &str,
        key: &str,
    ) -> Result<Vec<String>> {
        if !self.exists {
            return Ok(Vec::new());
        }
        let rows = connection.query(&format!(
            "SELECT job, value FROM {} WHERE substr(job, 1, {}) = {} AND NOT {} AND target = {} AND entry = {} ORDER BY seq",
            self.table,
            prefix.chars().count(),
            literal(prefix),
            self.mine(),
            literal(target),
            literal(key)
        ))?;
        let latest: BTreeMap<&String, &String> = rows.iter().map(|row| (&row[0], &row[1])).collect();
        Ok(latest.into_values().filter(|value| !value.is_empty()).cloned().collect())
    }

    fn create(&mut self, connection: &mut (dyn Connection + 'static)) -> Result<()> {
        let dialect = connection.dialect().clone();
        let storage = (dialect.storage)(Some(&self.work_options));
        let create = |table: &TableRef, columns: Vec<Column>| {
            let types: Vec<String> = columns.iter().map(|column| (storage.type_name)(&column.data_type)).collect();
            create_table(table, &columns, &types, &[], false, &storage)
        };
        let mut missing = |connection: &mut dyn Connection| -> Result<Vec<String>> {
            let mut statements = crate::plan::create_schema(connection, &self.table)?;
            self.exists = connection.describe(&self.table)?.is_some();
            if !self.exists {
                statements.push(create(&self.table, ledger_columns()));
                let index = crate::quote(&naming::fitted(&format!("{}_job_seq", self.table.name), &dialect)?);
                statements.extend(
                    dialect.indexes_ledger.then(|| format!("CREATE INDEX {index} ON {} (job, seq)", self.table)),
                );
            }
            if connection.describe(&self.rejected)?.is_none() {
                statements.push(create(&self.rejected, rejected_columns()));
            }
            Ok(statements)
        };
        let statements = missing(connection)?;
        if !statements.is_empty()
            && let Err(error) = connection.transaction(|connection| connection.execute_all(&statements))
            // Another job may have made them at the same moment.
            && !missing(connection)?.is_empty()
        {
            return Err(Error::from(error).context("cannot create the ledger"));
        }
        self.exists = true;
        Ok(())
    }

    /// Locks the ledger, and returns the job's fence and highest `seq`.
    fn head(&self, connection: &mut dyn Connection, mode: &str) -> Result<Option<(Fence, i64)>> {
        if connection.dialect().locks_tables {
            connection.execute(&format!("LOCK TABLE {} IN {mode} MODE", self.table))?;
        }
        let rows = connection.query(&format!(
            "SELECT fence, seq FROM {} WHERE {} ORDER BY seq DESC LIMIT 1",
            self.table,
            self.mine()
        ))?;
        rows.first().map(|row| Ok((Fence(from_json(&row[0])?), from_json(&row[1])?))).transpose()
    }

    fn append(&self, connection: &mut dyn Connection, fence: Fence, last: i64, entries: &[Entry]) -> Result<()> {
        let row = |(entry, seq): (&Entry, i64)| {
            let head = [self.job.clone(), LEDGER_FORMAT.to_string(), fence.0.to_string(), seq.to_string()];
            let named = head.into_iter().chain([entry.target.clone(), entry.key.clone()]).map(Some);
            named.chain([entry.value.clone(), now()]).collect()
        };
        insert(connection, &self.table, &ledger_columns(), &entries.iter().zip(last + 1..).map(row).collect::<Vec<_>>())
    }

    pub fn claim(&mut self, connection: &mut (dyn Connection + 'static), held_before: bool) -> Result<Fence> {
        connection.evict_stale_sessions(held_before)?;
        if !held_before {
            self.create(connection)?;
        }
        let claimed = connection.transaction(|connection| {
            connection.limit_lock_waits()?;
            let (old, last) = self.head(connection, "EXCLUSIVE")?.unwrap_or_default();
            let holder = self.current_holder(connection)?;
            let fence = self.holder.claim(&self.job, old, holder.as_ref(), held_before)?;
            let entry = Entry { target: String::new(), key: FENCE.into(), value: Some(to_json(&self.holder)) };
            self.append(connection, fence, last, &[entry])?;
            self.prune(connection)?;
            Ok(fence)
        });
        claimed.map_err(|error| match Error::from(error) {
            busy @ Error { code: Code::Busy, .. } => busy
                .context(format!("cannot lock the ledger {}", self.table.label()))
                .hint("a paused run may hold it in an open transaction: end that process or its session"),
            error => error,
        })
    }

    /// A stream commits without end, so it cannot leave this to the next claim.
    pub fn tidy(&self, connection: &mut (dyn Connection + 'static)) -> Result<()> {
        Ok(connection.transaction(|connection| {
            connection.limit_lock_waits()?;
            self.head(connection, "EXCLUSIVE")?;
            self.prune(connection)
        })?)
    }

    fn prune(&self, connection: &mut dyn Connection) -> SqlResult<()> {
        let (table, job) = (&self.table, literal(&self.job));
        let latest = format!(
            "(SELECT target, entry, max(seq) AS seq FROM {table} WHERE job = {job} GROUP BY target, entry HAVING count(*) > 1)"
        );
        let superseded = format!("t.job = {job} AND t.target = s.target AND t.entry = s.entry AND t.seq < s.seq");
        connection.execute(&delete_joined(connection.dialect(), table, "rowid", &latest, &superseded))?;
        connection.execute(&format!("DELETE FROM {table} WHERE job = {job} AND value IS NULL"))
    }

    /// The last step of every transaction: it fails if the fence has moved.
    pub fn write(&self, connection: &mut dyn Connection, commit: &Commit) -> Result<()> {
        let text = |text: &str| Some(text.replace('\0', "\\0"));
        let rejected = commit.rejected.iter().map(|row| {
            let (format, line) = (Some(LEDGER_FORMAT.to_string()), row.location.line.map(|line| line.to_string()));
            let (place, column) = (text(&row.location.place), row.column.clone());
            vec![
                text(&self.job),
                format,
                text(&row.load),
                text(&row.target),
                place,
                line,
                column,
                text(&row.reason),
                text(&row.record),
                now(),
            ]
        });
        insert(connection, &self.rejected, &rejected_columns(), &rejected.collect::<Vec<_>>())?;
        match self.head(connection, "ROW EXCLUSIVE")? {
            Some((fence, last)) if fence == commit.fence => self.append(connection, fence, last, &commit.entries),
            _ => Err(Error::fenced(&self.job)),
        }
    }

    fn current_holder(&self, connection: &mut dyn Connection) -> Result<Option<Holder>> {
        let sql = format!(
            "SELECT value FROM {} WHERE {} AND entry = '{FENCE}' ORDER BY seq DESC LIMIT 1",
            self.table,
            self.mine()
        );
        connection.query(&sql)?.first().map(|row| from_json(&row[0])).transpose()
    }

    pub fn rejected(&self, connection: &mut dyn Connection, limit: usize) -> Result<Vec<KeptRow>> {
        let rows = connection.query(&format!(
            "SELECT \"target\", \"source\", \"line\", \"column_name\", \"reason\", substr(\"record\", 1, {}), \"rejected_at_utc\" \
             FROM {} WHERE {} ORDER BY 7 DESC LIMIT {limit}",
            KeptRow::RECORD_CHARS,
            self.rejected,
            self.mine()
        ))?;
        let kept = |mut row: Vec<String>| {
            let at = format!("{}Z", row.pop().expect("seven columns")).parse().unwrap_or_default();
            KeptRow::new(row.try_into().expect("seven columns"), at)
        };
        Ok(rows.into_iter().map(kept).collect())
    }

    pub fn forget_rejected(&self, connection: &mut dyn Connection, load: &str) -> SqlResult<()> {
        connection.execute(&format!(
            "DELETE FROM {} WHERE {} AND load_id = {}",
            self.rejected,
            self.mine(),
            literal(load)
        ))
    }

    pub fn erase(&self, connection: &mut (dyn Connection + 'static)) -> Result<()> {
        let statements =
            [&self.rejected, &self.table].map(|table| format!("DELETE FROM {table} WHERE {}", self.mine()));
        Ok(connection.transaction(|connection| connection.execute_all(&statements))?)
    }
}

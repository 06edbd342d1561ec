//! Writes a window of rows into one table: appended, applied by key, or matched whole where there is no key.

use std::collections::BTreeMap;

use karez_core::text::Parser;
use karez_core::{Batch, Code, Column, DataType, Delivery, Error, Op, Result, Schema, TargetPlan};

use crate::recipe::Recipe;
use crate::statements::{Apply, ORDER_COLUMN, SIGN_COLUMN, create_table};
use crate::{Connection, JdbcSinkOptions, SqlError, SqlResult, Statement, TableRef, Upsert, query};

/// Fewer rows than this gain too little from a guess that they are new.
const ROWS_WORTH_A_GUESS: usize = 2000;

type Dyn = dyn Connection + 'static;

/// The temporary tables through which a window is applied.
pub struct WindowTables {
    rows: TableRef,
    keys: TableRef,
}

impl WindowTables {
    fn new(suffix: &str) -> Self {
        let [rows, keys] =
            ["", "_keys"].map(|kind| TableRef { schema: None, name: format!("_karez_window{kind}{suffix}") });
        Self { rows, keys }
    }

    pub fn explain(apply: &Apply, method: Upsert, removals: bool) -> Vec<String> {
        let tables = Self::new("");
        let upsert =
            if method == Upsert::EachRow { vec![apply.upsert_row()] } else { apply.upsert(&tables.rows, method) };
        removals.then(|| apply.delete(&tables.keys)).into_iter().chain(upsert).collect()
    }
}

pub struct OpenLoad {
    pub plan: TargetPlan,
    pub recipe: Recipe,
    /// Of the batches.
    columns: Vec<Column>,
    tables: WindowTables,
    /// The temporary tables that exist.
    made: Vec<TableRef>,
    /// How many guesses in a row were wrong, and how many chances to let pass before the next.
    misses: u32,
    pause: u32,
}

impl OpenLoad {
    /// `suffix` tells its temporary tables from those of other loads on the connection.
    pub fn new(plan: &TargetPlan, suffix: &str) -> Result<Self> {
        let order = (plan.delivery == Delivery::Numbered).then(|| Column::new(ORDER_COLUMN, DataType::Int64));
        let columns = plan.schema.columns.iter().cloned().chain(order).collect();
        Ok(Self {
            plan: plan.clone(),
            recipe: Recipe::of(plan)?,
            columns,
            tables: WindowTables::new(suffix),
            made: Vec::new(),
            misses: 0,
            pause: 0,
        })
    }

    fn method(&self) -> Option<Upsert> {
        self.recipe.upsert.filter(|_| self.plan.delivery == Delivery::ByKey)
    }

    fn signed_columns(&self) -> Vec<Column> {
        self.columns.iter().cloned().chain([Column::new(SIGN_COLUMN, DataType::Int32)]).collect()
    }

    /// Makes the temporary tables, unless they are there.
    pub fn furnish(&mut self, connection: &mut Dyn, options: &JdbcSinkOptions) -> Result<()> {
        let (schema, removals) = (&self.plan.schema, self.recipe.removals);
        let needed = match self.method() {
            _ if !self.made.is_empty() => return Ok(()),
            Some(_) if removals => vec![
                (&self.tables.rows, self.columns.clone()),
                (&self.tables.keys, schema.project(&schema.key).columns),
            ],
            Some(Upsert::EachRow) => return Ok(()),
            Some(_) => vec![(&self.tables.rows, self.columns.clone())],
            None if removals => vec![(&self.tables.rows, self.signed_columns())],
            None => return Ok(()),
        };
        let source = self.recipe.destination().expect("a query takes neither keys nor removals");
        let found = connection
            .describe(source)?
            .ok_or_else(|| Error::new(Code::Target, format!("{} is gone", source.label())))?;
        // They are of the table's own kind, which has all of its types.
        let asked = options.mapping_for(&self.recipe.source).table_options;
        let storage =
            connection.dialect().work_storage(&connection.dialect().storage_of(Some(&found), asked.as_deref()));
        let sql_type = |column: &Column| {
            found
                .columns
                .iter()
                .find(|found| found.name == column.name)
                .map_or("integer".into(), |found| found.sql_type.clone())
        };
        for (table, mut columns) in needed {
            columns.iter_mut().for_each(|column| column.nullable = true);
            let (types, key): (Vec<_>, Vec<_>) = (columns.iter().map(sql_type).collect(), schema.key_names().collect());
            connection.execute(&create_table(table, &columns, &types, &key, false, &storage).replacen(
                "CREATE",
                "CREATE TEMP",
                1,
            ))?;
            self.made.push(table.clone());
        }
        Ok(())
    }

    pub fn close(self, connection: &mut Dyn) -> SqlResult<()> {
        self.made.iter().try_for_each(|table| connection.execute(&format!("DROP TABLE {table}")))
    }

    /// Runs just after the savepoint `karez`.
    pub fn write(&mut self, connection: &mut Dyn, options: &JdbcSinkOptions, batches: &[Batch]) -> SqlResult<()> {
        let rest = self.insert_new(connection, batches)?;
        let batches = rest.as_deref().unwrap_or(batches);
        let removes =
            || batches.iter().filter_map(|batch| batch.ops.as_ref()).any(|ops| ops.iter().any(|op| op.removes()));
        match (self.recipe.destination(), self.method()) {
            (Some(table), Some(method)) => self.apply(connection, table, method, batches),
            (Some(table), None) if self.recipe.removals && removes() => self.apply_signed(connection, table, batches),
            (Some(table), None) => connection.insert(table, &self.columns, batches),
            (None, _) => {
                let sql = query::filled(options.query().unwrap_or_default(), &self.recipe.source, "query")?;
                connection.execute_each(&Statement::parse(&sql, &self.plan.schema)?, &self.columns, batches)
            }
        }
    }

    /// Copies a large window's inserts straight in, on the guess that their keys are new: the index says if not.
    /// Returns the other rows if that has worked.
    fn insert_new(&mut self, connection: &mut Dyn, batches: &[Batch]) -> SqlResult<Option<Vec<Batch>>> {
        let may_guess = self.recipe.copies_new_rows && self.method().is_some();
        let inserts = |batch: &Batch| (0..batch.len()).filter(|&row| batch.op(row) == Op::Insert).count();
        if !may_guess || batches.iter().map(inserts).sum::<usize>() < ROWS_WORTH_A_GUESS {
            return Ok(None);
        }
        if self.pause > 0 {
            self.pause -= 1;
            return Ok(None);
        }
        let only = |inserts: bool| -> Vec<Batch> {
            let chosen = batches.iter().map(|batch| batch.retain(|row| (batch.op(row) == Op::Insert) == inserts));
            chosen.filter(|batch| !batch.is_empty()).collect()
        };
        match connection.insert(self.recipe.destination().expect("keys need a table"), &self.columns, &only(true)) {
            Ok(()) => {
                self.misses = 0;
                Ok(Some(only(false)))
            }
            Err(SqlError::Row(_)) => {
                self.misses += 1;
                self.pause = 1 << (2 * self.misses.min(5));
                connection.execute("ROLLBACK TO SAVEPOINT karez").map(|()| None)
            }
            Err(error) => Err(error),
        }
    }

    /// Each key is in the batches once, so deletes and upserts do not meet.
    fn apply(&self, connection: &mut Dyn, table: &TableRef, method: Upsert, batches: &[Batch]) -> SqlResult<()> {
        let (dialect, schema) = (connection.dialect().clone(), &self.plan.schema);
        let apply = self.recipe.apply(&dialect, &self.plan, table);
        if let Some(setting) = if self.recipe.indexed { dialect.prefer_index } else { dialect.allow_scans } {
            connection.execute(setting)?;
        }
        let removed: Vec<Batch> = Batch::removing(batches, true).iter().map(|batch| batch.pick(&schema.key)).collect();
        if !removed.is_empty() {
            refill(connection, &self.tables.keys, &schema.project(&schema.key).columns, &removed)?;
            match batches {
                [update] if update.is_partial_update(0) => self.move_row(connection, apply, update)?,
                _ => connection.execute(&apply.delete(&self.tables.keys))?,
            }
        }
        for (present, rows) in by_shape(Batch::removing(batches, false)) {
            if present.len() < schema.columns.len() {
                let narrow: Schema = schema.project(&present);
                let apply = Apply { schema: &narrow, ..apply };
                let statements = match self.recipe.inserts_partial {
                    true => apply.upsert(&self.tables.rows, Upsert::UpdateInsert),
                    false => apply.update(&self.tables.rows).into_iter().collect(),
                };
                let rows: Vec<Batch> = rows.iter().map(|batch| batch.pick(&present)).collect();
                refill(connection, &self.tables.rows, &narrow.columns, &rows)?;
                connection.execute_all(&statements)?;
            } else if method == Upsert::EachRow {
                connection.execute_each(&Statement::parse(&apply.upsert_row(), schema)?, &self.columns, &rows)?;
            } else {
                refill(connection, &self.tables.rows, &self.columns, &rows)?;
                connection.execute_all(&apply.upsert(&self.tables.rows, method))?;
            }
        }
        Ok(())
    }

    /// Gives a row its new key, for an update that leaves columns out. The engine sends such an update alone, and its
    /// old key is in place. Greenplum cannot update a key.
    fn move_row(&self, connection: &mut Dyn, apply: Apply, update: &Batch) -> SqlResult<()> {
        let (WindowTables { rows, keys }, schema) = (&self.tables, &self.plan.schema);
        refill(connection, rows, &self.columns, &[])?;
        connection.execute_all(&[apply.copy_out(keys, rows), apply.delete(keys)])?;
        refill(connection, keys, &schema.project(&schema.key).columns, &[update.slice(1..2).pick(&schema.key)])?;
        connection.execute_all(&[apply.delete(keys), apply.insert_under(keys, rows)])
    }

    fn apply_signed(&self, connection: &mut Dyn, table: &TableRef, batches: &[Batch]) -> SqlResult<()> {
        let signed = |batch: &Batch| {
            let signs = (0..batch.len()).map(|row| Some(if batch.op(row).removes() { &b"-1"[..] } else { b"1" }));
            let mut signed = batch.clone();
            signed.columns.push(Parser::default().column(&DataType::Int32, signs).0);
            signed
        };
        let dialect = connection.dialect().clone();
        dialect.allow_scans.iter().try_for_each(|setting| connection.execute(setting))?;
        refill(connection, &self.tables.rows, &self.signed_columns(), &batches.iter().map(signed).collect::<Vec<_>>())?;
        connection.execute_all(&self.recipe.apply(&dialect, &self.plan, table).settle_signed(&self.tables.rows))
    }
}

fn refill(connection: &mut Dyn, table: &TableRef, columns: &[Column], batches: &[Batch]) -> SqlResult<()> {
    let clear = if connection.dialect().has_truncate { "TRUNCATE TABLE" } else { "DELETE FROM" };
    connection.execute(&format!("{clear} {table}"))?;
    connection.insert(table, columns, batches)
}

/// Groups rows by the columns that their changes have.
fn by_shape(batches: Vec<Batch>) -> BTreeMap<Vec<usize>, Vec<Batch>> {
    let mut shapes = BTreeMap::<Vec<usize>, Vec<Batch>>::new();
    for batch in batches {
        let all = 0..batch.columns.len();
        if batch.absent.is_empty() {
            shapes.entry(all.collect()).or_default().push(batch);
            continue;
        }
        let mut rows = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for row in 0..batch.len() {
            rows.entry(all.clone().filter(|&column| !batch.is_absent(column, row)).collect()).or_default().push(row);
        }
        for (present, rows) in rows {
            shapes.entry(present).or_default().push(batch.retain(|row| rows.binary_search(&row).is_ok()));
        }
    }
    shapes
}

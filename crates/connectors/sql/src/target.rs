//! The coordinator's side: plans, stages and publishes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use karez_core::options::SchemaSaveMode;
use karez_core::{
    Care, Code, Commit, Delivery, Entries, Error, Fence, Finish, Identity, KeptRow, Ledger, LoadRequest, Result,
    Session, TableName, Target, TargetPlan, TargetState, digest, names,
};

use crate::ledger::LedgerTable;
use crate::plan::{self, Planner};
use crate::recipe::{Publication, Recipe};
use crate::window::WindowTables;
use crate::{Connection, JdbcSinkOptions, SqlError, SqlResult};

pub struct SqlTarget {
    connection: Box<dyn Connection>,
    options: Arc<JdbcSinkOptions>,
    ledger: LedgerTable,
    ledger_identity: Option<String>,
}

impl SqlTarget {
    pub fn new(mut connection: Box<dyn Connection>, options: Arc<JdbcSinkOptions>, session: &Session) -> Result<Self> {
        let ledger = LedgerTable::find(connection.as_mut(), &options, session)?;
        Ok(Self { connection, options, ledger, ledger_identity: None })
    }

    /// Runs `work` and writes the ledger, in one transaction.
    fn committing(
        &mut self,
        commit: &Commit,
        work: impl FnOnce(&mut (dyn Connection + 'static), &LedgerTable) -> SqlResult<()>,
    ) -> SqlResult<()> {
        let ledger = &self.ledger;
        self.connection.transaction(|connection| {
            work(connection, ledger)?;
            Ok(ledger.write(connection, commit)?)
        })
    }

    /// False where some table is at fault, which its own transaction will then tell.
    fn try_together(&mut self, statements: Vec<String>, commit: &Commit) -> Result<bool> {
        let together = self.committing(commit, |connection, _| {
            connection.limit_lock_waits()?;
            connection.execute_all(&statements)
        });
        match together.map_err(Error::from) {
            Err(error) if matches!(error.code, Code::Connection | Code::Fenced) => Err(error),
            result => Ok(result.is_ok()),
        }
    }

    fn publish(&mut self, recipe: &Recipe, steps: &Publication, settle: bool, commit: &Commit) -> SqlResult<()> {
        self.committing(commit, |connection, _| {
            let locks_tables = connection.dialect().locks_tables;
            for stage in recipe.stages().filter(|_| locks_tables) {
                connection.limit_lock_waits()?;
                connection.execute(&format!("LOCK TABLE {stage} IN EXCLUSIVE MODE"))?;
                connection.execute("SET LOCAL statement_timeout TO DEFAULT")?;
            }
            // A failure here is no row's fault.
            let mut opening = steps.settle.iter().filter(|_| settle).chain(&steps.opening);
            opening.try_for_each(|sql| connection.execute(sql)).map_err(Error::from)?;
            connection.execute_all(&steps.moving)?;
            connection.execute_all(steps.add_key.as_slice())?;
            if let Some(sql) = &steps.find_repeated_key
                && !connection.query(sql)?.is_empty()
            {
                return Err(SqlError::Row("a key occurs more than once".into()));
            }
            connection.execute_all(&steps.closing)
        })
    }

    fn identity_of(&mut self, table: Option<String>) -> Result<Option<Identity>> {
        if self.ledger_identity.is_none() {
            self.ledger_identity = self.connection.identify(&self.ledger.table)?;
        }
        Ok(self.ledger_identity.clone().zip(table).map(|(ledger, table)| Identity { ledger, table }))
    }

    fn check_mappings(&self, sources: &[TableName]) -> Result<()> {
        let spellings: HashSet<String> = sources.iter().flat_map(TableName::spellings).collect();
        let unused = self.options.tables.iter().find(|entry| !spellings.contains(&entry.source.to_lowercase()));
        let Some(entry) = unused else { return Ok(()) };
        let known: Vec<String> = sources.iter().map(TableName::to_string).collect();
        Err(Error::option("tables", format!("`tables` maps \"{}\", but no such table reaches this sink", entry.source))
            .hint(names::suggest(&entry.source, known.iter().map(String::as_str))))
    }

    /// Whether the job spells out this table's target, with no placeholder.
    fn is_explicit(&self, source: &TableName) -> bool {
        let template = self.options.query().map(str::to_owned).or(self.options.mapping_for(source).target);
        template.is_some_and(|template| source.fill(&template) == template)
    }
}

/// An earlier table of the same run may have made the schema since this one was planned.
fn creation(connection: &mut dyn Connection, recipe: &Recipe) -> Result<Vec<String>> {
    let schema = recipe.table_stage.as_ref().map(|stage| plan::create_schema(connection, stage)).transpose()?;
    Ok(schema.into_iter().flatten().chain(recipe.create.iter().cloned()).collect())
}

impl Ledger for SqlTarget {
    fn read(&mut self) -> Result<Entries> {
        self.ledger.read(self.connection.as_mut())
    }

    fn read_kin(&mut self, prefix: &str, target: &str, key: &str) -> Result<Vec<String>> {
        self.ledger.read_kin(self.connection.as_mut(), prefix, target, key)
    }

    fn claim(&mut self, held_before: bool) -> Result<Fence> {
        self.ledger.claim(self.connection.as_mut(), held_before)
    }

    fn commit(&mut self, commit: &Commit) -> Result<()> {
        Ok(self.committing(commit, |_, _| Ok(()))?)
    }

    fn rejected(&mut self, limit: usize) -> Result<Vec<KeptRow>> {
        self.ledger.rejected(self.connection.as_mut(), limit)
    }

    fn erase(&mut self) -> Result<()> {
        self.ledger.erase(self.connection.as_mut())
    }
}

impl Target for SqlTarget {
    fn ledger(&mut self) -> Option<&mut dyn Ledger> {
        Some(self)
    }

    fn tables_for(&mut self, sources: &[TableName]) -> Result<Vec<String>> {
        self.check_mappings(sources)?;
        let (mut labels, mut first_into) = (Vec::<String>::new(), HashMap::new());
        for (index, source) in sources.iter().enumerate() {
            let label = match plan::table_for(self.connection.as_mut(), &self.options, source)? {
                Some(table) if self.ledger.is_own(&table) => {
                    return Err(Error::option("table", format!("{} is Karez's own table", table.label())));
                }
                Some(table) => table.label(),
                None => plan::query_label(self.options.query().unwrap_or_default(), source),
            };
            let folded =
                if self.connection.dialect().names_ignore_case { label.to_ascii_lowercase() } else { label.clone() };
            let first = *first_into.entry(folded).or_insert(index);
            if first != index {
                let other = &sources[first];
                if !(self.is_explicit(source) && self.is_explicit(other) && labels[first] == label) {
                    return Err(other.collision(source, &label));
                }
                let shape = |source| {
                    format!(
                        "{:?}",
                        crate::options::TableMapping { source: String::new(), ..self.options.mapping_for(source) }
                    )
                };
                if shape(source) != shape(other) {
                    return Err(Error::option(
                        "tables",
                        format!("{other} and {source} both go to {label}, so their entries in `tables` must agree"),
                    ));
                }
            }
            labels.push(label);
        }
        Ok(labels)
    }

    fn state(&mut self, source: &TableName) -> Result<TargetState> {
        let Some(table) = plan::table_for(self.connection.as_mut(), &self.options, source)? else {
            return Ok(TargetState { typed: true, exists: true, has_rows: true, identity: None });
        };
        let Some(found) = self.connection.describe(&table)? else { return Ok(TargetState::default()) };
        self.connection.check_right(crate::Right::Table(&table, &["SELECT"]))?;
        let identity = self.identity_of(found.identity)?;
        let typed = self.options.mapping_for(source).schema_save_mode != Some(SchemaSaveMode::RecreateSchema);
        Ok(TargetState { typed, exists: true, has_rows: self.connection.has_rows(&table)?, identity })
    }

    fn plan(&mut self, request: &LoadRequest) -> Result<TargetPlan> {
        Planner::plan(self.connection.as_mut(), &self.options, &self.ledger, request)
    }

    fn explain(&mut self, plan: &TargetPlan) -> Result<Vec<String>> {
        let recipe = Recipe::of(plan)?;
        let mut statements = creation(self.connection.as_mut(), &recipe)?;
        let dialect = self.connection.dialect();
        if plan.atomic {
            statements.extend(recipe.prelude(&self.options)?);
        }
        match (recipe.destination(), recipe.upsert) {
            (None, _) => statements.extend(self.options.query().map(str::to_owned)),
            (Some(table), Some(method)) if plan.delivery == Delivery::ByKey => {
                statements.extend(WindowTables::explain(&recipe.apply(dialect, plan, table), method, recipe.removals));
            }
            _ => {}
        }
        let steps = recipe.publication(dialect, &self.options, plan)?;
        let key = steps.add_key.into_iter().chain(steps.find_repeated_key);
        Ok(statements
            .into_iter()
            .chain(steps.settle)
            .chain(steps.opening)
            .chain(steps.moving)
            .chain(key)
            .chain(steps.closing)
            .collect())
    }

    fn prepare(&mut self, plan: &TargetPlan, commit: &Commit) -> Result<()> {
        let recipe = Recipe::of(plan)?;
        let prepared = self.committing(commit, |connection, _| {
            let mut statements = creation(connection, &recipe)?;
            // The first commit of rows makes this one durable too, and without it nothing is lost.
            statements
                .extend(connection.dialect().lazy_commit.filter(|_| recipe.stages().next().is_some()).map(Into::into));
            connection.execute_all(&statements)
        });
        prepared.map_err(|error| Error::from(error).context(format!("cannot prepare {}", plan.name)))
    }

    fn prepare_all(&mut self, plans: &[&TargetPlan], commit: &Commit) -> Result<bool> {
        let recipes = plans.iter().map(|plan| Recipe::of(plan)).collect::<Result<Vec<_>>>()?;
        let stages = recipes.iter().filter_map(|recipe| recipe.table_stage.as_ref());
        for stage in stages.map(|stage| (&stage.schema, stage)).collect::<HashMap<_, _>>().into_values() {
            // Another connection may be making the same schema. Any other fault shows again below.
            plan::create_schema(self.connection.as_mut(), stage).map(|sql| self.connection.execute_all(&sql).ok())?;
        }
        self.try_together(recipes.into_iter().flat_map(|recipe| recipe.create).collect(), commit)
    }

    /// Only new tables, which nobody else can be using.
    fn finish_all(&mut self, plans: &[&TargetPlan], commit: &Commit) -> Result<bool> {
        let mut statements = Vec::new();
        for plan in plans {
            let recipe = Recipe::of(plan)?;
            let steps = recipe.publication(self.connection.dialect(), &self.options, plan)?;
            if recipe.replaces || recipe.rows_stage.is_some() || steps.find_repeated_key.is_some() {
                return Ok(false);
            }
            statements.extend(steps.opening.into_iter().chain(steps.add_key));
        }
        self.try_together(statements, commit)
    }

    /// A stage keeps its identity when it is renamed.
    fn identity(&mut self, plan: &TargetPlan) -> Result<Option<Identity>> {
        let recipe = Recipe::of(plan)?;
        let table = recipe.table_stage.or(recipe.table).map(|table| self.connection.identify(&table)).transpose()?;
        self.identity_of(table.flatten())
    }

    fn can_resume(&mut self, plan: &TargetPlan) -> Result<bool> {
        let recipe = Recipe::of(plan)?;
        let Some(table) = &recipe.table else { return Ok(true) };
        for stage in recipe.stages() {
            if self.connection.describe(stage)?.is_none() {
                return Ok(false);
            }
        }
        let found = self.connection.describe(table)?;
        if plan.atomic {
            // Its one commit may have truncated the table.
            return Ok(found.is_some());
        }
        Ok(digest(&found) == recipe.found && (recipe.stages().next().is_some() || self.connection.has_rows(table)?))
    }

    fn abandon(&mut self, plan: &TargetPlan, commit: &Commit) -> Result<()> {
        let recipe = Recipe::of(plan)?;
        let drops: Vec<String> = recipe.stages().map(|stage| format!("DROP TABLE IF EXISTS {stage}")).collect();
        Ok(self.committing(commit, |connection, ledger| {
            connection.limit_lock_waits()?;
            connection.execute_all(&drops)?;
            // An atomic load has rejected rows only if its rows are in the table.
            if plan.atomic { Ok(()) } else { ledger.forget_rejected(connection, &recipe.load) }
        })?)
    }

    fn finish(&mut self, plan: &TargetPlan, _rows: u64, commit: &Commit) -> Result<Finish> {
        let recipe = Recipe::of(plan)?;
        let steps = recipe.publication(self.connection.dialect(), &self.options, plan)?;
        // Keys seldom repeat, and where the index would notice, looking for them first is wasted.
        let hopeful = (recipe.indexed && recipe.upsert.is_none()).then(|| self.publish(&recipe, &steps, false, commit));
        let published = match hopeful {
            None | Some(Err(SqlError::Row(_))) => self.publish(&recipe, &steps, true, commit),
            Some(published) => published,
        };
        match published {
            Ok(()) => Ok(Finish::Done),
            Err(SqlError::Row(reason)) if recipe.key_step.is_some() && recipe.rows_stage.is_none() => {
                Ok(Finish::Redo {
                    care: Care::KeepOrder,
                    reason: format!("keys repeat, and the last row of each must win ({reason})"),
                })
            }
            Err(SqlError::Row(reason)) => {
                Ok(Finish::Redo { care: Care::RowByRow, reason: format!("the table refuses a row ({reason})") })
            }
            Err(SqlError::Other(error)) => Err(error.context(format!("cannot finish {}", plan.name))),
        }
    }
}

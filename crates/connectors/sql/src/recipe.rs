//! How one load reaches its table. This is the connector's part of a plan, so it is stored in the ledger.

use karez_core::{Delivery, Feed, LoadRequest, Result, TableName, TargetPlan, from_json};
use serde::{Deserialize, Serialize};

use crate::statements::Apply;
use crate::{Dialect, JdbcSinkOptions, TableRef, Upsert, query, quote};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub load: String,
    pub source: TableName,
    /// `None` for a `query` that is run row by row.
    pub table: Option<TableRef>,
    /// A digest of the table's definition when the load was planned.
    pub found: String,
    /// Run only by the process that planned them, never from the ledger.
    pub create: Vec<String>,
    /// Holds the rows until they are copied on.
    pub rows_stage: Option<TableRef>,
    /// Becomes the table.
    pub table_stage: Option<TableRef>,
    /// The old table is dropped for the new.
    pub replaces: bool,
    pub prelude: Option<Prelude>,
    /// How staged or windowed rows meet those in the table. `None` where no key can be there already.
    pub upsert: Option<Upsert>,
    pub key_step: Option<KeyStep>,
    pub removals: bool,
    /// A change that leaves columns out makes its row if the table lacks it, since no history has brought it.
    #[serde(default)]
    pub inserts_partial: bool,
    /// The table has a unique index on the key, and nothing that acts on its own.
    pub indexed: bool,
    /// A row whose key is there already is refused at once, and leaves no trace.
    #[serde(default)]
    pub copies_new_rows: bool,
    pub overrides_identity: bool,
}

/// What happens to the table just before the new rows enter, in the same transaction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prelude {
    /// Readers go on seeing the old rows until the commit, whatever their isolation level.
    Delete,
    /// For tables that take no deletes.
    Truncate,
    CustomSql,
}

/// What a new table's key needs once the rows are in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyStep {
    Add,
    /// The table cannot have the constraint, so a query looks for repeats.
    Check,
}

/// The statements that make a load visible, by what a failure in them means.
#[derive(Default)]
pub struct Publication {
    /// Leaves the last row of each key in the stage. It comes first, so the table is locked no longer than it must be.
    pub settle: Option<String>,
    pub opening: Vec<String>,
    /// The table may refuse rows here.
    pub moving: Vec<String>,
    pub add_key: Option<String>,
    pub find_repeated_key: Option<String>,
    pub closing: Vec<String>,
}

impl Recipe {
    /// Lanes write straight into the table.
    pub fn new(request: &LoadRequest, table: Option<TableRef>) -> Self {
        Self {
            load: request.id.into(),
            source: request.source.clone(),
            table,
            found: String::new(),
            create: Vec::new(),
            rows_stage: None,
            table_stage: None,
            replaces: false,
            prelude: None,
            upsert: None,
            key_step: None,
            removals: request.removals,
            inserts_partial: request.feed == Some(Feed::Changes),
            indexed: false,
            copies_new_rows: false,
            overrides_identity: false,
        }
    }

    pub fn of(plan: &TargetPlan) -> Result<Self> {
        from_json(&plan.detail)
    }

    /// Where lanes write.
    pub fn destination(&self) -> Option<&TableRef> {
        self.rows_stage.as_ref().or(self.table_stage.as_ref()).or(self.table.as_ref())
    }

    pub fn stages(&self) -> impl Iterator<Item = &TableRef> {
        self.rows_stage.iter().chain(&self.table_stage)
    }

    pub fn apply<'a>(&self, dialect: &'a Dialect, plan: &'a TargetPlan, table: &'a TableRef) -> Apply<'a> {
        Apply { dialect, schema: &plan.schema, table, overrides_identity: self.overrides_identity }
    }

    pub fn prelude(&self, options: &JdbcSinkOptions) -> Result<Option<String>> {
        Ok(match (self.prelude, &self.table) {
            (Some(Prelude::Delete), Some(table)) => Some(format!("DELETE FROM {table}")),
            (Some(Prelude::Truncate), Some(table)) => Some(format!("TRUNCATE TABLE {table}")),
            (Some(Prelude::CustomSql), _) => {
                options.custom_sql.as_deref().map(|sql| query::filled(sql, &self.source, "custom_sql")).transpose()?
            }
            _ => None,
        })
    }

    pub fn publication(&self, dialect: &Dialect, options: &JdbcSinkOptions, plan: &TargetPlan) -> Result<Publication> {
        let mut steps = Publication::default();
        let Some(table) = &self.table else { return Ok(steps) };
        let apply = self.apply(dialect, plan, table);
        if let Some(stage) = &self.table_stage {
            steps.opening.extend(self.replaces.then(|| format!("DROP TABLE {table}")));
            steps.opening.push(format!("ALTER TABLE {stage} RENAME TO {}", quote(&table.name)));
        }
        if let Some(stage) = &self.rows_stage {
            steps.settle = (plan.delivery == Delivery::Numbered).then(|| apply.settle(stage));
            steps.opening.extend(self.prelude(options)?);
            steps.moving = self.upsert.map_or_else(|| vec![apply.insert(stage)], |method| apply.upsert(stage, method));
            steps.closing.push(format!("DROP TABLE {stage}"));
        }
        steps.add_key = (self.key_step == Some(KeyStep::Add)).then(|| apply.add_key());
        steps.find_repeated_key = (self.key_step == Some(KeyStep::Check)).then(|| apply.find_repeated_key());
        Ok(steps)
    }
}

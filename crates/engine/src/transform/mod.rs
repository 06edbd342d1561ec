//! Transforms. Each is bound to a table's schema once, and then works on whole columns.

mod columns;
mod kinds;
mod replace;

pub use columns::{CopyOptions, FieldMapperOptions, FilterOptions};
use karez_core::{Batch, Error, Op, Result, Schema, TableName};
pub use kinds::FilterRowKindOptions;
pub use replace::ReplaceOptions;

use crate::Job;
use crate::state::Input;

pub enum Step {
    /// Chooses columns.
    Pick(Vec<usize>),
    /// Changes values, and leaves each column in its place.
    Map(Box<dyn Fn(Batch) -> Batch + Send + Sync>),
    /// Keeps the rows of these kinds.
    Keep(Vec<Op>),
}

impl Step {
    pub(crate) fn apply(&self, batch: Batch) -> Batch {
        match self {
            Self::Keep(_) => batch.retain(|row| self.passes(batch.op(row))),
            _ => self.reshape(batch),
        }
    }

    /// Keeps every row.
    pub(crate) fn reshape(&self, batch: Batch) -> Batch {
        match self {
            Self::Pick(columns) => batch.pick(columns),
            Self::Map(map) => map(batch),
            Self::Keep(_) => batch,
        }
    }

    pub(crate) fn passes(&self, op: Op) -> bool {
        !matches!(self, Self::Keep(kept) if !kept.contains(&op))
    }
}

pub trait Transform: Send + Sync {
    /// The schema that comes out, and the step that gives it. `None` leaves the table alone.
    fn bind(&self, table: &TableName, schema: &Schema) -> Result<Option<(Schema, Step)>>;
}

/// Binds a route's transforms in turn.
pub(crate) fn bind(job: &Job, input: &Input, schema: &Schema) -> Result<(Schema, Vec<Step>)> {
    let (mut schema, mut steps) = (schema.clone(), Vec::new());
    for plugin in input.route.transforms.iter().map(|&index| &job.transforms[index]) {
        let bound = plugin.inner.bind(&input.table.name, &schema);
        if let Some((next, step)) = bound.map_err(|error| plugin.blame(error.context(&input.table.name)))? {
            schema = next;
            steps.push(step);
        }
    }
    Ok((schema, steps))
}

/// For each column that comes out of the steps, the one of `width` that went in.
pub(crate) fn lineage(steps: &[Step], width: usize) -> Vec<usize> {
    steps.iter().fold((0..width).collect(), |lineage, step| match step {
        Step::Pick(columns) => columns.iter().map(|&column| lineage[column]).collect(),
        _ => lineage,
    })
}

fn table_matches(pattern: Option<&str>, table: &TableName) -> Result<bool> {
    let Some(pattern) = pattern else { return Ok(true) };
    let pattern = regex::Regex::new(&format!("^(?:{pattern})$"));
    let pattern =
        pattern.map_err(|error| Error::option("table_match_regex", format!("bad regular expression: {error}")))?;
    Ok(pattern.is_match(&table.to_string()))
}

/// Declares a transform's options, with those that choose its tables. The struct supplies `fn step`.
macro_rules! transform_options {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// A regular expression for the whole names of the tables to transform. Default: all.
            table_match_regex: Option<String>,
            /// Options for single tables, each with a `table_path`.
            table_transform: Vec<$name>,
            /// In an entry of `table_transform`: its table.
            table_path: Option<String>,
        }

        impl karez_core::options::Options for $name {}

        impl super::Transform for $name {
            fn bind(&self, table: &karez_core::TableName, schema: &Schema) -> Result<Option<(Schema, Step)>> {
                let is_for = |entry: &&Self| entry.table_path.as_ref().is_some_and(|path| table.answers_to(path));
                let only_entries = !self.table_transform.is_empty()
                    && *self == Self { table_transform: self.table_transform.clone(), ..Self::default() };
                match self.table_transform.iter().find(is_for) {
                    Some(entry) => entry.step(schema).map(Some),
                    None if only_entries || !super::table_matches(self.table_match_regex.as_deref(), table)? => Ok(None),
                    None => self.step(schema).map(Some),
                }
            }
        }
    };
}
use transform_options;

/// Whether any of the table's removals get through the steps.
pub(crate) fn removes(table: &karez_core::SourceTable, steps: &[Step]) -> bool {
    table.ops.iter().any(|&op| op.removes() && steps.iter().all(|step| step.passes(op)))
}

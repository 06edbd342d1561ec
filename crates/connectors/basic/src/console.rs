use std::time::Duration;

use karez_core::options::Options;
use karez_core::{Batch, Result, Schema, Session, TableName};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::volatile::Observer;

/// Prints each row as its table, its kind and a JSON object.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleOptions {
    /// Print the rows, and do not only count them. Default: true.
    #[serde(rename = "log.print.data")]
    print: Option<bool>,
    /// Milliseconds to wait after each row. Default: 0.
    #[serde(rename = "log.print.delay.ms")]
    delay: u64,
}

impl Options for ConsoleOptions {}

pub struct Console(pub ConsoleOptions);

impl Observer for Console {
    const NAME: &str = "Console";
    const SUMMARY: &str = "print the rows";

    fn rows(&self, table: &TableName, schema: &Schema, batch: &Batch, session: &Session) -> Result<()> {
        if self.0.print == Some(false) {
            return Ok(());
        }
        let line = |row| {
            format!(
                "{table} {} {}",
                karez_core::to_json(&batch.op(row)).trim_matches('"'),
                batch.row_as_json(schema, row)
            )
        };
        let lines: Vec<String> = (0..batch.len()).map(line).collect();
        for lines in lines.chunks(if self.0.delay > 0 { 1 } else { usize::MAX }) {
            (session.print)(lines.join("\n"));
            std::thread::sleep(Duration::from_millis(self.0.delay));
        }
        Ok(())
    }
}

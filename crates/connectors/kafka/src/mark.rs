//! How far each table has read each partition. A table has its own marks, so one can be added or reloaded alone.

use karez_core::{Code, Error, Memo, Remembered, Result, from_json, to_json};
use serde::{Deserialize, Serialize};

use crate::client::Partition;
use crate::table::TopicTable;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub next: i64,
    /// The offset and timestamp of a message before `next`, by which a topic that was made anew is noticed.
    pub last: Option<(i64, i64)>,
}

pub const REMEDY: &str = "to go on from the earliest message and keep the target's rows, run `karez state drop JOB` and set `start_mode = earliest`; to replace the rows with what the topic still has, `karez state reset JOB`";

/// Plain rows are the same rows whatever the job calls their table.
pub fn key(table: &TopicTable, partition: &Partition) -> String {
    let wanted = table.options.table_pattern.clone().unwrap_or_else(|| table.name.to_string());
    let of = if table.has_changes() { format!(" of {wanted}") } else { String::new() };
    format!("offset:{}:{}{of}", partition.topic, partition.id)
}

/// Where the name is kept that the table's messages have.
pub fn name_key(table: &TopicTable) -> String {
    format!("name of {}", table.name)
}

impl Mark {
    pub fn at(next: i64) -> Self {
        Self { next, last: None }
    }

    pub fn remembered(self) -> Remembered {
        to_json(&self).into()
    }

    /// Where a table goes on, given the offsets that the partition has now.
    pub fn find(table: &TopicTable, marks: &Memo, partition: &Partition, (low, high): (i64, i64)) -> Result<Self> {
        let knows_topic = marks.contains_key(&key(table, &Partition { id: 0, ..partition.clone() }));
        let mark = match marks.get(&key(table, partition)) {
            Some(known) => from_json(&known.value)?,
            None => Self::at(if knows_topic { 0 } else { low }),
        };
        let gap = match mark.next {
            next if next < low => format!("offsets {next} to {} were deleted before they were read", low - 1),
            next if next > high => format!(
                "the job is at offset {next}, and the partition ends at {high}, so it has lost messages or was made anew"
            ),
            _ => return Ok(mark),
        };
        Err(Error::new(Code::Source, format!("{partition}: {gap}")).hint(REMEDY))
    }
}

//! How a change message is laid out. The built-in formats are templates too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::Binary;

/// Where a change message has its parts. Each path is a JSON Pointer or a JsonPath.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// Where the operation is.
    pub op_path: String,
    /// What its values mean. Any other value makes a bad row.
    pub op_values: OpValues,
    /// The parts of the table's qualified name, in order. Parts that a message lacks are left out.
    #[serde(default)]
    pub table_paths: Vec<String>,
    /// The row after the change, or a list of rows. Default: the whole message.
    pub after_path: Option<String>,
    /// The row before the change, whole or only what changed, or a list of such rows.
    pub before_path: Option<String>,
    /// The columns' names, where an image is a list of values: strings, or objects with a `name`.
    pub columns_path: Option<String>,
    /// The image that holds a deleted row. The other stands in where it is missing. Default: `before`.
    pub delete_image: Option<Image>,
    /// A wrapper that messages may have. The other paths are then relative to it.
    pub payload_path: Option<String>,
    /// A Kafka Connect schema that messages may have, which gives logical types.
    pub schema_path: Option<String>,
    /// A message with no operation that has any of these is passed over.
    #[serde(default)]
    pub ignore_paths: Vec<String>,
    /// The text that stands for a value which the update has left as it was.
    pub unavailable_value: Option<String>,
    /// How bytes are spelt. Default: `base64`.
    pub binary: Option<Binary>,
    /// Digits in a timestamp column are an instant, in milliseconds since 1970. Default: false.
    pub epoch_millis: Option<bool>,
}

/// Letter case does not matter.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OpValues {
    /// Values that add a row.
    pub insert: Vec<String>,
    /// Values that change a row.
    pub update: Vec<String>,
    /// Values that remove a row.
    pub delete: Vec<String>,
    /// Values that empty the table.
    pub truncate: Vec<String>,
    /// Values that change no row.
    pub ignore: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Image {
    Before,
    After,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

impl Template {
    /// The values are in the order of [`OpValues`], and the images are after and before.
    fn of(op_path: &str, values: [&str; 5], tables: &str, [after, before]: [&str; 2]) -> Self {
        let [insert, update, delete, truncate, ignore] = values.map(words);
        Self {
            op_path: op_path.into(),
            op_values: OpValues { insert, update, delete, truncate, ignore },
            table_paths: words(tables),
            after_path: Some(after.into()),
            before_path: Some(before.into()),
            ..Self::default()
        }
    }

    pub fn canal() -> Self {
        let values = ["INSERT INIT", "UPDATE", "DELETE", "TRUNCATE", "CREATE ALTER ERASE RENAME QUERY CINDEX DINDEX"];
        Self {
            delete_image: Some(Image::After),
            binary: Some(Binary::Latin1),
            ..Self::of("/type", values, "/database /table", ["/data", "/old"])
        }
    }

    pub fn ogg() -> Self {
        Self {
            payload_path: Some("/payload".into()),
            ..Self::of("/op_type", ["I", "U", "D", "T", ""], "/table", ["/after", "/before"])
        }
    }

    pub fn debezium() -> Self {
        Self {
            payload_path: Some("/payload".into()),
            schema_path: Some("/schema".into()),
            ignore_paths: words("/ddl /tableChanges /status"),
            unavailable_value: Some("__debezium_unavailable_value".into()),
            ..Self::of(
                "/op",
                ["c r", "u", "d", "t", "m"],
                "/source/db /source/schema /source/table",
                ["/after", "/before"],
            )
        }
    }

    pub fn maxwell() -> Self {
        let ignore = "bootstrap-start bootstrap-complete table-create table-alter table-drop database-create database-alter database-drop";
        let values = ["insert bootstrap-insert", "update", "delete", "", ignore];
        Self { delete_image: Some(Image::After), ..Self::of("/type", values, "/database /table", ["/data", "/old"]) }
    }

    pub fn tencent() -> Self {
        let values = ["INSERT", "UPDATE", "DELETE", "", "DDL BEGIN COMMIT HEARTBEAT CHECKPOINT"];
        Self {
            columns_path: Some("/columns".into()),
            binary: Some(Binary::Hex),
            epoch_millis: Some(true),
            ..Self::of("/messageType", values, "/schemaName /tableName", ["/newColumns", "/oldColumns"])
        }
    }
}

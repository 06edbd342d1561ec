//! Plugins for trying jobs out: `FakeSource`, `Console` and `Assert`.

mod assert;
mod console;
mod fake;
mod volatile;

pub use assert::{Assert, AssertOptions};
pub use console::{Console, ConsoleOptions};
pub use fake::{FakeOptions, FakeSource};
use serde_json::Value;
pub use volatile::Volatile;

/// A value from a job file as the text that its column's parser reads. `None` is NULL.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// As [`text_of`], for a column of a known type: job files write bytes in base64, and may write a row as a list.
fn cell_of(value: &Value, data_type: &karez_core::DataType) -> Result<Option<Vec<u8>>, String> {
    use base64::Engine;
    match (text_of(&with_named_fields(value, data_type)), data_type) {
        (Some(text), karez_core::DataType::Bytes) => {
            base64::prelude::BASE64_STANDARD.decode(text).map(Some).map_err(|_| "bytes are written in base64".into())
        }
        (text, _) => Ok(text.map(String::into_bytes)),
    }
}

fn with_named_fields(value: &Value, data_type: &karez_core::DataType) -> Value {
    match (value, data_type) {
        (Value::Array(items), karez_core::DataType::Row(fields)) if items.len() == fields.len() => fields
            .iter()
            .zip(items)
            .map(|((name, field), item)| (name.clone(), with_named_fields(item, field)))
            .collect(),
        _ => value.clone(),
    }
}

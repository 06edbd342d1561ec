//! What a message says of its own columns: their order, or their logical types.

use karez_core::text::Misfit;
use karez_core::{Column, DataType};
use serde_json::Value;

use super::Template;
use crate::json::Spelling;
use crate::json::spelling::{DAYS, MICROS, MILLIS, NANOS};

/// For a column that the user has given no `encoded_as`.
pub fn usual_spelling(data_type: &DataType, template: &Template) -> Spelling {
    let is_connect = template.schema_path.is_some();
    match data_type {
        DataType::Bytes => Spelling::Bytes(template.binary.unwrap_or_default()),
        DataType::Timestamp { .. } | DataType::TimestampTz { .. } if template.epoch_millis == Some(true) => {
            Spelling::Epoch { unit: MILLIS, instant: true }
        }
        DataType::Date if is_connect => Spelling::Epoch { unit: DAYS, instant: false },
        DataType::Time { .. } | DataType::Timestamp { .. } | DataType::TimestampTz { .. } if is_connect => {
            Spelling::UnknownUnit
        }
        DataType::Json => Spelling::Embedded,
        _ => Spelling::Plain,
    }
}

fn parse(json: &[u8]) -> Result<Value, Misfit> {
    serde_json::from_slice(json).map_err(|error| Misfit::new(format!("describes its columns in bad JSON: {error}")))
}

pub fn column_names(list: &[u8]) -> Result<Vec<String>, Misfit> {
    let name = |column: &Value| column.as_str().or(column["name"].as_str()).map(str::to_owned);
    let names = parse(list)?.as_array().and_then(|columns| columns.iter().map(name).collect());
    names.ok_or_else(|| Misfit::new("has no list of column names").hint("check `columns_path` in `cdc`"))
}

/// The fields of a row in a Kafka Connect schema.
pub fn fields(schema: &[u8]) -> Result<Vec<Value>, Misfit> {
    let mut fields = parse(schema)?["fields"].as_array().cloned().unwrap_or_default();
    if let Some(image) = fields.iter().find(|field| field["field"] == "after" && field["type"] == "struct") {
        fields = image["fields"].as_array().cloned().unwrap_or_default();
    }
    Ok(fields)
}

pub fn spelling(field: &Value, column: &Column) -> Option<Spelling> {
    let name = field["name"].as_str()?;
    let name = ["io.debezium.time.", "io.debezium.data.", "org.apache.kafka.connect.data."]
        .iter()
        .find_map(|package| name.strip_prefix(package))?;
    let epoch = |unit| Spelling::Epoch { unit, instant: false };
    Some(match name {
        // The user wants the number itself.
        _ if column.data_type.is_number() && (name.contains("Time") || name.contains("Duration") || name == "Date") => {
            Spelling::Plain
        }
        "Date" => epoch(DAYS),
        "Timestamp" => epoch(MILLIS),
        "MicroTimestamp" => epoch(MICROS),
        "NanoTimestamp" => epoch(NANOS),
        "Time" => Spelling::Clock(MILLIS),
        "MicroTime" | "MicroDuration" => Spelling::Clock(MICROS),
        "NanoTime" | "NanoDuration" => Spelling::Clock(NANOS),
        "Decimal" => Spelling::Decimal(field["parameters"]["scale"].as_str()?.parse().ok()?),
        "VariableScaleDecimal" => Spelling::ScaledDecimal,
        "Bits" if column.data_type != DataType::Bytes => Spelling::Bits,
        _ => return None,
    })
}

use karez_core::text::{self, Digits};
use karez_core::{Column, ColumnView, DataType, Value, names};
use karez_sql::{SqlError, SqlResult};
use rusqlite::types::ValueRef;

/// SQLite keeps this many digits when it makes text into a float.
const SAFE_DIGITS: usize = 15;

/// Refuses what SQLite would change in silence.
pub fn value<'a>(
    view: &ColumnView<'a>,
    row: usize,
    column: &Column,
    scratch: &'a mut Vec<u8>,
) -> SqlResult<ValueRef<'a>> {
    let refusal = |reason: &str| Err(SqlError::Row(format!("column \"{}\": {reason}", column.name)));
    let text = match (view.get(row), &column.data_type) {
        (None, _) => return Ok(ValueRef::Null),
        (Some(Value::Boolean(flag)), _) => return Ok(ValueRef::Integer(flag.into())),
        (Some(Value::Integer(integer)), data_type) if data_type.is_number() => return Ok(ValueRef::Integer(integer)),
        (Some(Value::Float(float)), _) if float.is_nan() => return refusal("SQLite would store NaN as NULL"),
        (Some(Value::Float(float)), _) => return Ok(ValueRef::Real(float)),
        (Some(Value::Variable(_)), DataType::Bytes) => return Ok(ValueRef::Blob(view.bytes(row).unwrap_or_default())),
        (Some(Value::Variable(_)), _) => view.bytes(row).unwrap_or_default(),
        (Some(value), data_type) => {
            scratch.clear();
            text::write(&value, data_type, scratch);
            scratch
        }
    };
    let numeric_column = matches!(
        column.data_type,
        DataType::Decimal { .. } | DataType::Numeric { .. } | DataType::Json | DataType::Other(_)
    );
    if numeric_column && !survives_numeric_column(text, !matches!(column.data_type, DataType::Other(_))) {
        return refusal(&format!(
            "SQLite would make {} into another number; make the column TEXT",
            names::excerpt(text)
        ));
    }
    Ok(ValueRef::Text(text))
}

fn survives_numeric_column(text: &[u8], is_number: bool) -> bool {
    let text = String::from_utf8_lossy(text);
    let Some(number) = Digits::parse(text.trim()) else { return true };
    let same_integer = text.parse::<i64>().is_ok_and(|integer| integer.to_string() == text);
    same_integer || (is_number && number.significant().len() <= SAFE_DIGITS && number.magnitude().abs() < 300)
}

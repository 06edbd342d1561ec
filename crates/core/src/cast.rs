use arrow_array::{Array, ArrayRef};

use crate::text::{self, Misfits, Parser};
use crate::{ColumnView, DataType, Values};

/// Converts a column to another type. A value that would change is listed as a misfit and left NULL.
///
/// Text is the common ground between types, so each type's rules exist once, in its parser.
pub fn cast(array: &ArrayRef, from: &DataType, to: &DataType, parser: &Parser) -> (ArrayRef, Misfits) {
    let view = ColumnView::of(array);
    if already_fits(&view, from, to) {
        return (array.clone(), Vec::new());
    }
    let rows = 0..array.len();
    if matches!(from, DataType::String { .. }) && *to == DataType::Bytes {
        // `\x4142` is the text form of bytes, here and in PostgreSQL's exports.
        let decode = |text: &[u8]| {
            text.strip_prefix(b"\\x").and_then(|digits| hex::decode(digits).ok()).unwrap_or_else(|| text.into())
        };
        let decoded: Vec<Option<Vec<u8>>> = rows.map(|row| view.bytes(row).map(decode)).collect();
        return parser.column(to, decoded.iter().map(Option::as_deref));
    }
    if matches!(from, DataType::String { .. }) {
        return parser.column(to, rows.map(|row| view.bytes(row)));
    }
    let flag_as_number = *from == DataType::Boolean && to.is_number();
    let mut written = Vec::new();
    let mut ends = vec![0];
    for row in rows.clone() {
        match view.get(row) {
            Some(crate::Value::Boolean(flag)) if flag_as_number => written.push(b'0' + u8::from(flag)),
            Some(value) => text::write(&value, from, &mut written),
            None => {}
        }
        ends.push(written.len());
    }
    parser.canonical().column(to, rows.map(|row| (!view.is_null(row)).then(|| &written[ends[row]..ends[row + 1]])))
}

fn already_fits(view: &ColumnView, from: &DataType, to: &DataType) -> bool {
    use DataType as T;
    match (from, to, view.values) {
        _ if from == to => true,
        (T::Int8 | T::Int16 | T::Int32 | T::Int64, _, Values::Integer(values)) => {
            to.integer_range().is_some_and(|range| values.iter().all(|value| range.contains(value)))
        }
        (T::Decimal { precision, scale }, T::Decimal { precision: room, scale: same }, _) => {
            scale == same && precision <= room
        }
        (T::Time { digits }, T::Time { digits: room }, _)
        | (T::Timestamp { digits }, T::Timestamp { digits: room }, _)
        | (T::TimestampTz { digits }, T::TimestampTz { digits: room }, _) => digits <= room,
        (T::Array(_) | T::Map(..) | T::Row(_), T::Json, _) => true,
        (T::Bytes, ..) => false,
        (_, T::String { max_chars, padded: false }, Values::Variable { offsets, .. }) => {
            max_chars.is_none_or(|max| offsets.windows(2).all(|ends| (ends[1] - ends[0]) as u32 <= max))
        }
        _ => false,
    }
}

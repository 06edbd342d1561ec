//! Arrays, maps and rows as Hive and SeaTunnel write them in text: `\x02` between items, and `\x03` one level down.

use karez_core::DataType;
use karez_core::text::write_json_string;

use crate::Cells;

const FIRST_SEPARATOR: u8 = 2;
const LAST_SEPARATOR: u8 = 8;

/// Cells that are JSON already stay as they are.
pub(super) fn rewrite_as_json(cells: &mut Cells, data: &[u8], field: usize, data_type: &DataType) {
    for row in 0..cells.records.len() {
        let index = cells.records[row].first as usize + field;
        let text = cells.text(data, cells.spans[index]);
        let as_is = matches!(text.trim_ascii(), [] | [b'[' | b'{', ..]) || cells.null_text.as_deref() == Some(text);
        if !as_is && str::from_utf8(text).is_ok() {
            let text = text.to_vec();
            cells.spans[index] = cells.keep(|json| write(&text, data_type, FIRST_SEPARATOR, json));
        }
    }
}

fn write(text: &[u8], data_type: &DataType, separator: u8, json: &mut Vec<u8>) {
    let nested = matches!(data_type, DataType::Array(_) | DataType::Map(..) | DataType::Row(_));
    if !nested || separator > LAST_SEPARATOR {
        return write_json_string(text, json);
    }
    let brackets = if matches!(data_type, DataType::Array(_)) { b"[]" } else { b"{}" };
    json.push(brackets[0]);
    for (index, item) in text.split(|&byte| byte == separator).enumerate() {
        json.extend((index > 0).then_some(b','));
        let mut member = |name: &[u8], value, value_type, separator| {
            write_json_string(name, json);
            json.push(b':');
            write(value, value_type, separator, json);
        };
        match data_type {
            DataType::Map(_, value_type) => {
                let mut pair = item.splitn(2, |&byte| byte == separator + 1);
                member(pair.next().unwrap_or_default(), pair.next().unwrap_or_default(), value_type, separator + 2);
            }
            DataType::Row(fields) => match fields.get(index) {
                Some((name, field_type)) => member(name.as_bytes(), item, field_type, separator + 1),
                None => member(format!("_{index}").as_bytes(), item, &DataType::TEXT, separator + 1),
            },
            DataType::Array(element) => write(item, element, separator + 1, json),
            _ => unreachable!("scalars were written above"),
        }
    }
    json.push(brackets[1]);
}

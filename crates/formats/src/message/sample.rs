//! The rows of change messages whose columns are not known yet.

use karez_core::Result;
use karez_core::text::write_json_string;

use super::envelope::{Envelope, Part, elements};
use super::{Template, logical};
use crate::cells::Span;

/// The first table that the messages name, and its rows as JSON lines. What cannot be read is left out.
pub fn sample_rows(template: &Template, messages: &[String]) -> Result<(Option<String>, Vec<u8>)> {
    let (mut envelope, mut table, mut lines, mut images) =
        (Envelope::new(template.clone())?, None, Vec::new(), Vec::new());
    for data in messages.iter().map(|message| message.trim().as_bytes()) {
        let message = Span::of(0..data.len());
        let has_rows = envelope.open(data, message).unwrap_or(false)
            && envelope.images(data, message, Part::After, &mut images).is_ok()
            && !images.is_empty();
        if !has_rows || *table.get_or_insert_with(|| envelope.table.clone()) != envelope.table {
            continue;
        }
        let names = envelope.part(Part::Columns).and_then(|list| logical::column_names(&data[list.range()]).ok());
        for &image in &images {
            let mut values = Vec::new();
            match names.as_ref().filter(|_| elements(data, image, &mut values).is_ok()) {
                Some(names) => {
                    for (index, (name, value)) in names.iter().zip(&values).enumerate() {
                        lines.push(if index == 0 { b'{' } else { b',' });
                        write_json_string(name.as_bytes(), &mut lines);
                        lines.extend(b":".iter().chain(&data[value.range()]));
                    }
                    lines.push(b'}');
                }
                None => lines.extend(data[image.range()].iter().filter(|&&byte| byte != b'\n')),
            }
            lines.push(b'\n');
        }
    }
    Ok((table.filter(|name| !name.is_empty()).map(|name| String::from_utf8_lossy(&name).into()), lines))
}

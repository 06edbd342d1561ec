//! Text `COPY` with no options, which every server takes.

use base64::Engine;
use jiter::{Jiter, JiterError, Peek};
use karez_core::{Batch, Column, DataType, Value, text};

pub fn encode(columns: &[Column], batch: &Batch) -> Vec<u8> {
    let views = batch.views();
    // Most columns have nothing to escape, and one look at all their bytes shows it.
    let plain = views.iter().zip(columns).map(|(view, column)| match column.data_type {
        DataType::Bytes | DataType::Array(_) => false,
        _ => !view.all_bytes().iter().fold(false, |found, &byte| found | needs_escape(byte)),
    });
    let plain: Vec<bool> = plain.collect();
    let mut out = Vec::with_capacity(batch.memory());
    for row in 0..batch.len() {
        for ((view, column), &plain) in views.iter().zip(columns).zip(&plain) {
            match view.get(row) {
                None => out.extend_from_slice(b"\\N"),
                Some(value) if plain => text::write(&value, &column.data_type, &mut out),
                Some(value) => escape(&spell(&value, &column.data_type), &mut out),
            }
            out.push(b'\t');
        }
        *out.last_mut().expect("a column") = b'\n';
    }
    out
}

fn needs_escape(byte: u8) -> bool {
    (byte == b'\\') | (byte == b'\t') | (byte == b'\n') | (byte == b'\r')
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'\\' => out.extend_from_slice(b"\\\\"),
            b'\t' => out.extend_from_slice(b"\\t"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            _ => out.push(byte),
        }
    }
}

/// The text that the server's input function takes.
pub fn spell(value: &Value, data_type: &DataType) -> Vec<u8> {
    let mut out = Vec::new();
    match (value, data_type) {
        (Value::Variable(bytes), DataType::Bytes) => octal(bytes, &mut out),
        (Value::Variable(json), DataType::Array(element)) if !element.is_json() => {
            array(json, element, &mut out).expect("arrays are checked when they are read");
        }
        _ => text::write(value, data_type, &mut out),
    }
    out
}

/// Old servers do not take `\x`.
fn octal(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        match byte {
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => out.push(byte),
            _ => out.extend_from_slice(&[b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
}

fn array(json: &[u8], element: &DataType, out: &mut Vec<u8>) -> Result<(), JiterError> {
    let mut json = Jiter::new(json);
    let mut next = if json.peek()? == Peek::Null { None } else { json.next_array()? };
    out.push(b'{');
    while let Some(peek) = next {
        let start = json.current_index();
        if peek == Peek::String {
            let mut item = json.known_str()?.as_bytes().to_vec();
            if *element == DataType::Bytes {
                item = spell(
                    &Value::Variable(base64::prelude::BASE64_STANDARD.decode(&item).expect("checked").into()),
                    element,
                );
            }
            out.push(b'"');
            out.extend(
                item.iter().flat_map(|&byte| b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte])),
            );
            out.push(b'"');
        } else {
            json.known_skip(peek)?;
            out.extend_from_slice(json.slice_to_current(start));
        }
        next = json.array_step()?;
        out.extend(next.map(|_| b','));
    }
    out.push(b'}');
    Ok(())
}

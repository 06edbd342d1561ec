//! Reads COPY's text format.

use karez_sql::RawRows;

/// Adds the cells of a message, which holds whole rows.
pub fn add_rows(rows: &mut RawRows, message: &[u8]) {
    let base = rows.data.len();
    let mut start = 0;
    if memchr::memchr(b'\\', message).is_none() {
        rows.data.extend_from_slice(message);
        for end in memchr::memchr2_iter(b'\t', b'\n', message) {
            rows.cells.push(Some((base + start) as u32..(base + end) as u32));
            start = end + 1;
        }
        return;
    }
    for end in memchr::memchr2_iter(b'\t', b'\n', message) {
        let (cell, begin) = (&message[start..end], rows.data.len() as u32);
        start = end + 1;
        if cell == br"\N" {
            rows.cells.push(None);
        } else {
            unescape(cell, &mut rows.data);
            rows.cells.push(Some(begin..rows.data.len() as u32));
        }
    }
}

/// The server never writes the octal and hex escapes that it would read.
fn unescape(mut cell: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'\\', cell).filter(|at| at + 1 < cell.len()) {
        out.extend_from_slice(&cell[..at]);
        out.push(match cell[at + 1] {
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 11,
            other => other,
        });
        cell = &cell[at + 2..];
    }
    out.extend_from_slice(cell);
}

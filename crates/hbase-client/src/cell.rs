//! Cells in the layout of `KeyValueCodec`, in which they travel beside a message.

use std::ops::Range;

use bytes::{Buf, Bytes};

use crate::{Error, Result};

/// As a timestamp: the region server's clock.
pub const SERVER_TIME: i64 = i64::MAX;
pub const MAX_ROW_KEY: usize = i16::MAX as usize;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CellKind {
    Put = 4,
    /// Hides the column's versions up to the timestamp.
    DeleteColumn = 12,
    /// The same for every column of the family.
    DeleteFamily = 14,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub family: Bytes,
    pub qualifier: Bytes,
    pub timestamp: i64,
    pub value: Bytes,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub key: Bytes,
    /// By family, then qualifier.
    pub cells: Vec<Cell>,
}

impl Row {
    pub fn value(&self, family: &[u8], qualifier: &[u8]) -> Option<&Bytes> {
        let found =
            self.cells.binary_search_by(|cell| (&cell.family[..], &cell.qualifier[..]).cmp(&(family, qualifier)));
        found.ok().map(|index| &self.cells[index].value)
    }
}

/// The puts, or the deletes, of one row.
#[derive(Debug, Clone)]
pub(crate) struct Mutation {
    pub deletes: bool,
    pub count: i32,
    pub row: Range<usize>,
    pub cells: Range<usize>,
}

/// Changes to rows, already encoded. Servers work fastest if the rows rise.
#[derive(Debug, Default)]
pub struct Mutations {
    pub(crate) bytes: Vec<u8>,
    pub(crate) list: Vec<Mutation>,
}

impl Mutations {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), list: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The bytes that HBase counts against its limit for a cell.
    pub fn cell_size(row: usize, family: usize, qualifier: usize, value: usize) -> usize {
        20 + row + family + qualifier + value
    }

    /// Neighbouring puts of one row become one mutation, which is atomic. So do neighbouring deletes.
    #[inline]
    pub fn add(
        &mut self,
        kind: CellKind,
        row: &[u8],
        (family, qualifier): (&[u8], &[u8]),
        timestamp: i64,
        value: &[u8],
    ) {
        assert!(row.len() <= MAX_ROW_KEY && family.len() <= i8::MAX as usize, "the caller checks lengths");
        let (start, deletes) = (self.bytes.len(), kind != CellKind::Put);
        let size = Self::cell_size(row.len(), family.len(), qualifier.len(), value.len());
        let lengths = [size, size - 8 - value.len(), value.len()].map(|length| (length as u32).to_be_bytes());
        self.bytes.reserve(4 + size);
        self.bytes.extend_from_slice(lengths.as_flattened());
        self.bytes.extend_from_slice(&(row.len() as u16).to_be_bytes());
        self.bytes.extend_from_slice(row);
        self.bytes.push(family.len() as u8);
        self.bytes.extend_from_slice(family);
        self.bytes.extend_from_slice(qualifier);
        self.bytes.extend_from_slice(&timestamp.to_be_bytes());
        self.bytes.push(kind as u8);
        self.bytes.extend_from_slice(value);
        let end = self.bytes.len();
        match self.list.last_mut() {
            Some(last) if last.deletes == deletes && self.bytes[last.row.clone()] == *row => {
                (last.count, last.cells.end) = (last.count + 1, end);
            }
            _ => self.list.push(Mutation {
                deletes,
                count: 1,
                row: start + 14..start + 14 + row.len(),
                cells: start..end,
            }),
        }
    }
}

fn take(bytes: &mut Bytes, length: usize) -> Option<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length))
}

fn next_cell(block: &mut Bytes) -> Option<(Bytes, Cell)> {
    let size = block.try_get_u32().ok()?;
    let mut cell = take(block, size as usize)?;
    let (key_length, value_length) = (cell.try_get_u32().ok()?, cell.try_get_u32().ok()?);
    let (mut key, value) = (take(&mut cell, key_length as usize)?, take(&mut cell, value_length as usize)?);
    let row_length = key.try_get_u16().ok()?;
    let row = take(&mut key, row_length.into())?;
    let family_length = key.try_get_u8().ok()?;
    let family = take(&mut key, family_length.into())?;
    let qualifier_length = key.len().checked_sub(9)?;
    let qualifier = key.split_to(qualifier_length);
    Some((row, Cell { family, qualifier, timestamp: key.get_i64(), value }))
}

/// Reads a row of `count` cells, or `None` for a count of zero.
pub(crate) fn next_row(block: &mut Bytes, count: u32) -> Result<Option<Row>> {
    let mut row: Option<Row> = None;
    for _ in 0..count {
        let (key, cell) = next_cell(block).ok_or_else(|| Error::Protocol("a cell is cut short".into()))?;
        row.get_or_insert(Row { key, cells: Vec::new() }).cells.push(cell);
    }
    Ok(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_read_back_and_damage_is_an_error() {
        let mut mutations = Mutations::default();
        mutations.add(CellKind::Put, b"row", (b"f", b"a"), 7, b"");
        mutations.add(CellKind::Put, b"row", (b"f", b"b"), 8, b"value");
        mutations.add(CellKind::DeleteFamily, b"row", (b"g", b""), 9, b"");
        assert_eq!(mutations.list.iter().map(|m| (m.deletes, m.count)).collect::<Vec<_>>(), [(false, 2), (true, 1)]);
        let row = next_row(&mut mutations.bytes.clone().into(), 3).unwrap().unwrap();
        assert_eq!(
            (&row.key[..], &row.value(b"f", b"b").unwrap()[..], row.cells[2].timestamp),
            (&b"row"[..], &b"value"[..], 9)
        );

        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut damaged = mutations.bytes.clone();
            damaged[random.usize(..mutations.size())] = random.u8(..);
            damaged.truncate(random.usize(..mutations.size()));
            assert!(next_row(&mut damaged.into(), 3).is_err());
        }
    }
}

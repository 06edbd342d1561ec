//! Reduces a window to the last image of each key.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use karez_core::{Batch, ColumnView, DataType, Schema, Value};

/// A key's part, in a form that is equal where the database's values are.
#[derive(PartialEq, Hash)]
enum Part<'a> {
    Null,
    Number(i128),
    Bytes(&'a [u8]),
}

#[inline]
fn part<'a>(view: &ColumnView<'a>, data_type: &DataType, row: usize) -> Part<'a> {
    match view.get(row) {
        None => Part::Null,
        Some(Value::Boolean(flag)) => Part::Number(flag.into()),
        Some(Value::Integer(integer)) => Part::Number(integer.into()),
        Some(Value::Decimal(digits)) => Part::Number(digits),
        // Adding zero makes -0 into 0.
        Some(Value::Float(float)) => Part::Number((float + 0.0).to_bits().into()),
        Some(Value::Variable(_)) => {
            let mut text = view.bytes(row).unwrap_or_default();
            if matches!(data_type, DataType::Numeric { .. }) && text.contains(&b'.') {
                text = &text[..text.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
                text = text.strip_suffix(b".").unwrap_or(text);
            }
            Part::Bytes(text)
        }
    }
}

/// The survivors keep their order.
pub fn fold(batches: &[Batch], schema: &Schema) -> Vec<Batch> {
    let key_of = |batch| -> Vec<(ColumnView, &DataType)> {
        let views = Batch::views(batch);
        schema.key.iter().map(|&column| (views[column], &schema.columns[column].data_type)).collect()
    };
    let keys: Vec<_> = batches.iter().map(key_of).collect();
    let parts =
        |(batch, row): (u32, u32)| keys[batch as usize].iter().map(move |(view, kind)| part(view, kind, row as usize));
    let state = foldhash::fast::RandomState::default();
    let hash = |place: &(u32, u32)| {
        let mut hasher = state.build_hasher();
        parts(*place).for_each(|part| part.hash(&mut hasher));
        hasher.finish()
    };
    let mut seen = HashTable::with_capacity(batches.iter().map(Batch::len).sum());
    let mut folded = Vec::with_capacity(batches.len());
    for (index, batch) in batches.iter().enumerate().rev() {
        let mut is_last = vec![false; batch.len()];
        for row in (0..batch.len()).rev() {
            let place = (index as u32, row as u32);
            if let Entry::Vacant(slot) = seen.entry(hash(&place), |&other| parts(place).eq(parts(other)), hash) {
                slot.insert(place);
                is_last[row] = true;
            }
        }
        folded.push(batch.retain(|row| is_last[row]));
    }
    folded.into_iter().rev().filter(|batch| !batch.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use karez_core::Column;
    use karez_core::text::Parser;

    use super::*;

    #[test]
    fn the_last_row_of_each_key_survives() {
        let schema = Schema {
            columns: vec![Column::new("n", DataType::NUMERIC), Column::new("s", DataType::TEXT)],
            key: vec![0, 1],
        };
        let numbers = [("1", 1), ("1.0", 1), ("1.00", 1), ("10", 10), ("10.0", 10), ("0", 0), ("0.0", 0)];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let rows: Vec<_> =
                (0..24).map(|_| (random.choice(numbers).unwrap(), random.choice(["", "a", "A"]).unwrap())).collect();
            let column = |kind, cells: Vec<&str>| {
                Parser::default().column(kind, cells.iter().map(|cell| Some(cell.as_bytes()))).0
            };
            let columns = vec![
                column(&DataType::NUMERIC, rows.iter().map(|row| row.0.0).collect()),
                column(&DataType::TEXT, rows.iter().map(|row| row.1).collect()),
            ];
            let (batch, cut) = (Batch::inserts(columns, (0..24).collect()), random.usize(..24));
            let last: BTreeMap<_, u64> = rows.iter().map(|((_, number), text)| (number, text)).zip(0..).collect();
            let mut expected: Vec<u64> = last.into_values().collect();
            expected.sort_unstable();
            let folded = fold(&[batch.slice(0..cut), batch.slice(cut..24)], &schema);
            assert_eq!(folded.iter().flat_map(|batch| batch.origins.to_vec()).collect::<Vec<_>>(), expected);
        }
    }
}

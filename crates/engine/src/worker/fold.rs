//! Reduces a window to the last image of each key.

use std::hash::{BuildHasher, Hash, Hasher};

use arrow_select::interleave::interleave;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use indexmap::IndexMap;
use karez_core::{Batch, ColumnView, DataType, Op, Schema, Value};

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

/// A batch and a row in it.
type Place = (u32, u32);

/// The survivors keep their order. What a key's last change leaves out comes from the changes before it.
pub fn fold(batches: &[Batch], schema: &Schema) -> Vec<Batch> {
    if super::moves::is_move(batches, schema) {
        return batches.into();
    }
    let key_of = |batch| -> Vec<(ColumnView, &DataType)> {
        let views = Batch::views(batch);
        schema.key.iter().map(|&column| (views[column], &schema.columns[column].data_type)).collect()
    };
    let keys: Vec<_> = batches.iter().map(key_of).collect();
    let parts =
        |(batch, row): Place| keys[batch as usize].iter().map(move |(view, kind)| part(view, kind, row as usize));
    let state = foldhash::fast::RandomState::default();
    let hash = |place: &Place| {
        let mut hasher = state.build_hasher();
        parts(*place).for_each(|part| part.hash(&mut hasher));
        hasher.finish()
    };
    let mut seen = HashTable::with_capacity(batches.iter().map(Batch::len).sum());
    let mut gaps = Gaps { batches, rows: IndexMap::default() };
    let mut folded = Vec::with_capacity(batches.len());
    for (index, batch) in batches.iter().enumerate().rev() {
        let mut is_last = vec![false; batch.len()];
        for row in (0..batch.len()).rev() {
            let place = (index as u32, row as u32);
            match seen.entry(hash(&place), |&other| parts(place).eq(parts(other)), hash) {
                Entry::Vacant(slot) => {
                    slot.insert(place);
                    is_last[row] = !gaps.begin(place);
                }
                // The old image of an update that keeps its key removes nothing.
                Entry::Occupied(_) if batch.pairs_with_next(row) && parts(place).eq(parts((place.0, place.1 + 1))) => {}
                Entry::Occupied(last) => gaps.fill(*last.get(), place),
            }
        }
        folded.push(batch.retain(|row| is_last[row]));
    }
    folded.into_iter().rev().chain(gaps.batch()).filter(|batch| !batch.is_empty()).collect()
}

/// The last changes that leave columns out.
struct Gaps<'a> {
    batches: &'a [Batch],
    /// By the place of the change.
    rows: IndexMap<Place, Gap, foldhash::fast::RandomState>,
}

struct Gap {
    /// Where each column's value is.
    values: Vec<Place>,
    /// The change that says what becomes of the row.
    deciding: Place,
}

fn is_absent(batches: &[Batch], column: usize, (batch, row): Place) -> bool {
    batches[batch as usize].is_absent(column, row as usize)
}

fn op(batches: &[Batch], (batch, row): Place) -> Op {
    batches[batch as usize].op(row as usize)
}

impl Gaps<'_> {
    /// Returns whether the change has gaps.
    fn begin(&mut self, place: Place) -> bool {
        let width = self.batches[place.0 as usize].absent.len();
        let has_gaps =
            (0..width).any(|column| is_absent(self.batches, column, place)) && !op(self.batches, place).removes();
        if has_gaps {
            self.rows.insert(place, Gap { values: vec![place; width], deciding: place });
        }
        has_gaps
    }

    /// A change with gaps cannot bring back a row that was removed.
    fn fill(&mut self, last: Place, earlier: Place) {
        let batches = self.batches;
        let Some(gap) = self.rows.get_mut(&last).filter(|gap| !op(batches, gap.deciding).removes()) else { return };
        for (column, value) in
            gap.values.iter_mut().enumerate().filter(|(column, value)| is_absent(batches, *column, **value))
        {
            if op(batches, earlier).removes() {
                gap.deciding = earlier;
            } else if !is_absent(batches, column, earlier) {
                *value = earlier;
            }
        }
    }

    fn batch(self) -> Option<Batch> {
        let (batches, width) = (self.batches, self.rows.first()?.1.values.len());
        let column = |column: usize| {
            let arrays: Vec<_> = batches.iter().map(|batch| batch.columns[column].as_ref()).collect();
            let places =
                self.rows.values().map(|gap| gap.values[column]).map(|(batch, row)| (batch as usize, row as usize));
            interleave(&arrays, &places.collect::<Vec<_>>()).expect("one layout")
        };
        let absent =
            |column| Some(self.rows.values().map(|gap| is_absent(batches, column, gap.values[column])).collect());
        let kind = |gap: &Gap| if op(batches, gap.deciding).removes() { Op::Delete } else { Op::UpdateAfter };
        Some(Batch {
            columns: (0..width).map(column).collect(),
            absent: (0..width).map(absent).collect(),
            ops: Some(self.rows.values().map(kind).collect()),
            origins: self.rows.keys().map(|&(batch, row)| batches[batch as usize].origins[row as usize]).collect(),
        })
    }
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

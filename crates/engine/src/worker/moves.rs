//! A move is an update that changes the key and leaves columns out. The target must take those from the old row, so
//! a move is applied by itself, after all that came before it.

use karez_core::{Batch, Schema};

pub fn starts_at(batch: &Batch, row: usize, schema: &Schema) -> bool {
    batch.is_partial_update(row) && {
        let views = batch.views();
        schema.key.iter().any(|&column| views[column].get(row) != views[column].get(row + 1))
    }
}

pub fn is_move(batches: &[Batch], schema: &Schema) -> bool {
    matches!(batches, [batch] if batch.len() == 2 && starts_at(batch, 0, schema))
}

/// Cuts a window into steps, of which each move is one.
pub fn steps(batches: &[Batch], schema: &Schema) -> Vec<Vec<Batch>> {
    let mut steps = vec![Vec::new()];
    for batch in batches {
        let mut start = 0;
        let candidates = if batch.absent.is_empty() { 0 } else { batch.len() };
        for row in (0..candidates).filter(|&row| starts_at(batch, row, schema)) {
            steps.last_mut().expect("never empty").extend((start < row).then(|| batch.slice(start..row)));
            steps.extend([vec![batch.slice(row..row + 2)], Vec::new()]);
            start = row + 2;
        }
        let rest = if start == 0 { batch.clone() } else { batch.slice(start..batch.len()) };
        steps.last_mut().expect("never empty").extend((!rest.is_empty()).then_some(rest));
    }
    steps
}

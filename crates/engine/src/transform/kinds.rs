use karez_core::{Error, Op, Result, Schema};

use super::{Step, transform_options};

transform_options! {
    /// Keeps or drops rows by their kind.
    FilterRowKindOptions {
        /// The kinds to keep.
        include_kinds: Vec<Op>,
        /// The kinds to drop.
        exclude_kinds: Vec<Op>,
    }
}

impl FilterRowKindOptions {
    fn step(&self, schema: &Schema) -> Result<(Schema, Step)> {
        let including = !self.include_kinds.is_empty();
        if including != self.exclude_kinds.is_empty() {
            return Err(Error::job("FilterRowKind takes either `include_kinds` or `exclude_kinds`"));
        }
        let listed = [&self.include_kinds[..], &self.exclude_kinds].concat();
        Ok((schema.clone(), Step::Keep(Op::ALL.into_iter().filter(|op| listed.contains(op) == including).collect())))
    }
}

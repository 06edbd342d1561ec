//! A few rows as the target would get them.

use karez_core::{BadRow, Batch, PlanRequest, Result, TargetPlan, text};

use super::plan::Planner;
use crate::stream::source_key;
use crate::worker::conform::Conformer;

const STRETCHES: usize = 256;

impl Planner<'_> {
    /// Shows `take` the first rows of small splits from all over the source, each batch with the weight that it
    /// stands for, while that returns true.
    pub(super) fn glance(
        &self,
        target: &TargetPlan,
        take: &mut dyn FnMut(u64, Batch, Vec<BadRow>) -> bool,
    ) -> Result<()> {
        for input in &self.flow.inputs {
            let source = &self.job.sources[input.route.source].inner;
            let (conformer, key) =
                (Conformer::new(self.job, self.flow.pipeline, input, target)?, source_key(self.job, input, target)?);
            let request =
                PlanRequest { glances: true, key: &key, ..PlanRequest::everything(STRETCHES / 2, self.run.seed()) };
            let splits = source.plan(&input.table, &request)?.splits;
            for stretch in splits.chunks(splits.len().div_ceil(STRETCHES).max(1)) {
                if let Some(mut chunk) = source.reader(&input.table, &stretch[0], None)?.next(Some(32))? {
                    let batch = conformer.apply(chunk.batch, &mut chunk.bad_rows);
                    if !take(stretch.iter().map(|split| split.weight).sum(), batch, chunk.bad_rows) {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Up to `count` rows as text. What is wrong with others among the first goes into `notices`.
    pub(super) fn first_rows(
        &self,
        target: &TargetPlan,
        count: usize,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Vec<Option<String>>>> {
        let (mut rows, mut looks) = (Vec::new(), 0);
        self.glance(target, &mut |_, batch, bad_rows| {
            let kept = (0..batch.len()).filter(|&row| !batch.op(row).removes());
            rows.extend(kept.take(count - rows.len()).map(|row| text::row(&batch, &target.schema, row)));
            let fault = |row: &BadRow| format!("a row does not fit: {}", row.described());
            notices.extend(bad_rows.iter().take(if looks == 0 { 3 } else { 0 }).map(fault));
            looks += 1;
            rows.len() < count && looks < 8
        })?;
        Ok(rows)
    }
}

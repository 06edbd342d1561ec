//! Readies the logs before any history is planned, and runs their streams once it is in.

use std::collections::BTreeMap;

use karez_core::{Code, Result, Share};

use super::Attempt;
use crate::coordinator::targets::Connected;
use crate::coordinator::{Coordinator, logs};
use crate::stream::StreamTask;
use crate::{Assignment, Status};

impl Attempt<'_, '_> {
    pub(super) fn prepare_logs(&mut self) -> Result<()> {
        for channel in logs::channels(&self.job, self.name) {
            // The tables may be others than in the last attempt, and the ledger knows which are done.
            let Coordinator { summaries, streams, holder, .. } = &mut *self.coordinator;
            for table in std::mem::take(summaries).into_values().filter(|table| table.status == Status::Done) {
                *streams.counts.entry(table.table).or_default() += table.counts;
            }
            let (source, connected) = (&self.job.sources[channel.source], &mut self.targets[channel.pipeline]);
            let notices = channel.check(&self.flows, connected).map_err(|error| source.blame(error))?;
            channel.prepare(&self.job, (self.name, holder), &self.flows, connected)?;
            notices.into_iter().filter(|_| !self.coordinator.streams.begun).for_each(|message| self.notice(message));
        }
        Ok(())
    }

    /// Runs the streams until they end.
    pub(super) fn follow(&mut self, after_history: bool) -> Result<()> {
        if self.coordinator.stop.is_requested() || logs::channels(&self.job, self.name).is_empty() {
            return Ok(());
        }
        // The old one holds the snapshots of the history.
        self.job = (self.coordinator.build)(Some(self.run.times))?;
        self.targets.iter_mut().try_for_each(Connected::read)?;
        let streams = self.streams(after_history)?;
        self.coordinator.streams.forget_readers();
        // A ledger of files can be large, and the streams have what they need of it.
        self.targets
            .iter_mut()
            .filter(|connected| connected.keeps_state)
            .for_each(|connected| connected.entries = Default::default());
        let shared = streams.iter().any(|task| task.share.count > 1);
        let ended = self.supervise(self.deal(streams), BTreeMap::new()).1;
        for channel in
            logs::channels(&self.job, self.name).iter().filter(|channel| !self.targets[channel.pipeline].keeps_state)
        {
            channel.log.forget(&channel.name(&self.targets[channel.pipeline])?)?;
        }
        let Some(error) = self.coordinator.streams.error.take() else { return ended };
        if shared && error.code == Code::Busy {
            self.coordinator.streams.unshared = true;
            self.notice("lanes may have met on the same keys, so the stream goes on in one lane".into());
        }
        Err(error)
    }

    fn streams(&mut self, after_history: bool) -> Result<Vec<StreamTask>> {
        let mut streams = Vec::new();
        for channel in logs::channels(&self.job, self.name) {
            let (connected, sink) = (&mut self.targets[channel.pipeline], &self.job.pipelines[channel.pipeline].sink);
            let count = match self.coordinator.streams.unshared {
                true => 1,
                false => channel.shares(&self.job, &self.flows, connected).map_err(|error| sink.blame(error))?,
            };
            let task = channel.task(&self.flows, connected, after_history, self.coordinator.options.until_caught_up)?;
            let shares = std::iter::repeat_n(task, count).enumerate();
            streams.extend(shares.map(|(index, task)| StreamTask { share: Share { index, count }, ..task }));
        }
        Ok(streams)
    }

    /// Writers that must take turns are all in the first worker.
    fn deal(&self, streams: Vec<StreamTask>) -> Vec<Assignment> {
        let (workers, turnstiles) = (self.coordinator.host.workers().min(streams.len()), self.job.turnstiles());
        let mut assignments = vec![self.assignment(Vec::new(), workers); workers];
        for (index, task) in streams.into_iter().enumerate() {
            assignments[if turnstiles[task.pipeline].is_some() { 0 } else { index % workers }].streams.push(task);
        }
        assignments
    }
}

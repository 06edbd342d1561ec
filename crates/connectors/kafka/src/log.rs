//! Topics as a log. A table's history is only the offsets that it starts at, unless it is reloaded.

use std::collections::{BTreeMap, BTreeSet};

use karez_core::{
    Code, Error, Feed, FollowRequest, HistoryRequest, Log, LogReader, Result, SourcePlan, SourceTable, from_json,
    to_json,
};
use rdkafka::Offset;
use serde::{Deserialize, Serialize};

use crate::Kafka;
use crate::client::{Offsets, Partition};
use crate::follow::Follower;
use crate::mark::{self, Mark};
use crate::options::StartMode;
use crate::stretch::Stretch;
use crate::table::{TopicTable, Topics};

/// The tables' marks say where reading goes on. These offsets are what one reader reports to the group.
#[derive(Serialize, Deserialize)]
pub struct Position {
    pub cluster: String,
    pub offsets: Vec<(Partition, i64)>,
}

impl Kafka {
    fn starts(&self, table: &TopicTable, request: &HistoryRequest) -> Result<Offsets> {
        let (client, options) = (self.cluster.client()?, &table.options);
        let partitions = table.topics.partitions(&client)?;
        let mode = options.start_mode.unwrap_or(StartMode::GroupOffsets);
        let resets_to_latest =
            self.options.config.get("auto.offset.reset").is_some_and(|to| to.0.eq_ignore_ascii_case("latest"));
        let from_the_end = matches!(mode, StartMode::Latest | StartMode::Timestamp)
            || (mode == StartMode::GroupOffsets && resets_to_latest);
        let mut starts = client.offsets(&partitions, if from_the_end { Offset::End } else { Offset::Beginning })?;
        if let Some(time) = options.start_timestamp {
            starts.extend(client.offsets(&partitions, Offset::Offset(time))?);
        }
        // Later, the group has this job's own offsets.
        if mode == StartMode::GroupOffsets && self.cluster.group.is_some() && request.first {
            starts.extend(self.cluster.consumer(request.name)?.group_offsets(&partitions)?);
        }
        for (named, &offset) in options.start_offsets.iter().flatten() {
            let is_it = |partition: &Partition| *named == format!("{}-{}", partition.topic, partition.id);
            match starts.iter_mut().find(|(partition, _)| is_it(partition)) {
                Some((_, start)) => *start = offset.try_into().unwrap_or(i64::MAX),
                None if self.partitions()?.iter().any(is_it) => {}
                None => {
                    return Err(Error::option("start_mode.offsets", format!("the job reads no partition \"{named}\""))
                        .hint("write the topic, a dash and the partition's number"));
                }
            }
        }
        Ok(starts)
    }

    fn subscriptions(&self) -> BTreeMap<String, &Topics> {
        self.tables.iter().map(|table| (table.topics.label(), &table.topics)).collect()
    }

    /// Of all tables.
    fn partitions(&self) -> Result<BTreeSet<Partition>> {
        let (client, mut all) = (self.cluster.client()?, BTreeSet::new());
        self.subscriptions()
            .values()
            .try_for_each(|topics| topics.partitions(&client).map(|partitions| all.extend(partitions)))?;
        Ok(all)
    }
}

impl Log for Kafka {
    fn feed(&self, table: &SourceTable) -> Feed {
        if self.tables[table.id].has_changes() { Feed::Changes } else { Feed::Rows }
    }

    fn shares(&self) -> Result<usize> {
        Ok(self.partitions()?.len())
    }

    fn check(&self, _: &str, _: &[SourceTable]) -> Result<Vec<String>> {
        let (client, mut notices) = (self.cluster.client()?, Vec::new());
        for (label, topics) in self.subscriptions() {
            notices.extend(topics.partitions(&client)?.is_empty().then(|| format!("no topic matches {label} yet")));
        }
        Ok(notices)
    }

    fn prepare(&self, _: &str, _: &[SourceTable], position: Option<&str>) -> Result<String> {
        let cluster = self.cluster.client()?.cluster();
        if position.map(from_json::<Position>).transpose()?.is_some_and(|saved| saved.cluster != cluster) {
            return Err(
                Error::new(Code::Source, "the job's offsets are those of another Kafka cluster").hint(mark::REMEDY)
            );
        }
        Ok(to_json(&Position { cluster, offsets: Vec::new() }))
    }

    fn history(&self, table: &SourceTable, request: &HistoryRequest) -> Result<(SourcePlan, String)> {
        let table = &self.tables[table.id];
        if request.reload
            && request.has_rows
            && self.cluster.stretches(&table.topics, &[])?.iter().all(Stretch::is_empty)
        {
            return Err(request.nothing_to_reload(&table.topics.label()));
        }
        let (mut splits, offsets) = match request.reload {
            true => self.whole(table, &request.key, request.dry)?,
            false => (Vec::new(), self.starts(table, request)?),
        };
        // Whatever the save mode does to the table happens with the first split.
        splits.extend(splits.is_empty().then(|| Stretch::default().to_split()));
        let marks = offsets.iter().map(|(partition, &next)| (mark::key(table, partition), Mark::at(next).remembered()));
        let memo = marks.filter(|(key, _)| !request.marks.contains_key(key)).collect();
        Ok((SourcePlan { splits, memo, notices: Vec::new() }, String::new()))
    }

    fn follow(&self, request: FollowRequest) -> Result<Box<dyn LogReader>> {
        Ok(Box::new(Follower::open(self, request)?))
    }

    /// The broker drops a group's offsets by itself.
    fn forget(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn ends(&self) -> bool {
        !self.streaming
    }
}

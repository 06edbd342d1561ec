//! Follows one share of the partitions, for all tables.

mod cursor;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cursor::{Cursor, Fed};
use foldhash::HashMap;
use jiff::Timestamp;
use karez_core::{Change, FollowRequest, LogReader, Memo, Reached, Result, Share, from_json, to_json};
use karez_formats::message::{Decoded, Decoder, Message, ROW_BITS, Takes};
use rdkafka::{Message as _, Offset};

use crate::Kafka;
use crate::client::{Client, Offsets, Partition, STALL};
use crate::log::Position;
use crate::mark::{self, Mark};
use crate::stretch::place;
use crate::table::TopicTable;

/// A table that gets no rows has its marks moved this often, so that they do not age out.
const IDLE_MARKS: Duration = Duration::from_secs(30);

/// The tables that one pass over the same topics serves.
struct Group {
    decoder: Decoder,
    tables: Vec<usize>,
    partitions: usize,
}

pub struct Follower {
    client: Client,
    cluster: String,
    share: Share,
    tables: Vec<(Arc<TopicTable>, Arc<Memo>)>,
    groups: Vec<Group>,
    cursors: Vec<Cursor>,
    /// Each cursor's place, by topic and partition.
    places: HashMap<String, BTreeMap<i32, usize>>,
    partitions: Arc<Vec<Partition>>,
    messages: u64,
    look_interval: Duration,
    last_look: Instant,
    /// `None` until the stream has caught up.
    last_marks: Option<Instant>,
    waited: Duration,
    /// The last position that was reported to the group, if any are.
    reported: Option<String>,
    /// The tables whose name in the messages is not in the ledger.
    unnamed: BTreeSet<usize>,
    told: BTreeSet<&'static str>,
    notices: Vec<String>,
}

impl Follower {
    pub fn open(source: &Kafka, FollowRequest { name, position, tables, share }: FollowRequest) -> Result<Self> {
        let own: Vec<&Arc<TopicTable>> = tables.iter().map(|tracked| &source.tables[tracked.table.id]).collect();
        let mut unnamed = BTreeSet::new();
        for (index, (table, tracked)) in
            own.iter().zip(&tables).enumerate().filter(|(_, (table, _))| table.has_changes())
        {
            match (&table.takes, tracked.marks.get(&mark::name_key(table))) {
                (Takes::One { found, .. }, Some(name)) => drop(found.set(name.value.clone())),
                _ => drop(unnamed.insert(index)),
            }
        }
        let mut members: Vec<Vec<usize>> = Vec::new();
        for (index, table) in own.iter().enumerate() {
            match members.iter_mut().find(|group| own[group[0]].shares_decoder(table)) {
                Some(group) => group.push(index),
                None => members.push(vec![index]),
            }
        }
        let group = |members: Vec<usize>| {
            let read =
                members.iter().map(|&index| own[index].for_messages(&tables[index].key)).collect::<Result<_>>()?;
            Ok(Group {
                decoder: Decoder::new(&own[members[0]].format, own[members[0]].encoding, read)?,
                tables: members,
                partitions: 0,
            })
        };
        let interval = source.options.discovery_interval.filter(|&interval| interval > 0).unwrap_or(5000);
        let client = source.cluster.consumer(name)?;
        let mut follower = Self {
            cluster: client.cluster(),
            client,
            share,
            groups: members.into_iter().map(group).collect::<Result<_>>()?,
            tables: own.into_iter().cloned().zip(tables.into_iter().map(|tracked| tracked.marks)).collect(),
            cursors: Vec::new(),
            places: HashMap::default(),
            partitions: Arc::default(),
            messages: 0,
            look_interval: Duration::from_millis(interval.clamp(100, 20_000) as u64),
            last_look: Instant::now(),
            last_marks: None,
            waited: Duration::ZERO,
            reported: (source.options.commit_on_checkpoint != Some(false)).then(|| position.into()),
            unnamed,
            told: BTreeSet::new(),
            notices: Vec::new(),
        };
        follower.look().map(|()| follower)
    }

    /// Takes up new partitions, and asks where all end, which also shows that the brokers live.
    fn look(&mut self) -> Result<()> {
        let mut wanted = BTreeMap::<Partition, Vec<usize>>::new();
        for (index, group) in self.groups.iter_mut().enumerate() {
            let partitions = self.tables[group.tables[0]].0.topics.partitions(&self.client)?;
            group.partitions = partitions.len();
            partitions.into_iter().for_each(|partition| wanted.entry(partition).or_default().push(index));
        }
        // Every reader must come to the same answer, whichever partitions it has seen.
        let seat =
            |partition: &Partition| partition.topic.bytes().map(usize::from).sum::<usize>() + partition.id as usize;
        wanted.retain(|partition, _| seat(partition) % self.share.count == self.share.index);
        let ends = self.client.offsets(&wanted.keys().cloned().collect::<Vec<_>>(), Offset::End)?;
        for cursor in &mut self.cursors {
            // A topic that only a pattern named may be gone.
            cursor.end = ends.get(&cursor.partition).copied().unwrap_or(cursor.at.next);
            wanted.remove(&cursor.partition);
        }
        let mut starts = self.client.offsets(&wanted.keys().cloned().collect::<Vec<_>>(), Offset::Beginning)?;
        for (partition, start) in &mut starts {
            let mut cursor = self.cursor(partition, (*start, ends[partition]), &wanted[partition])?;
            (*start, cursor.goal) = (cursor.at.next, if self.last_marks.is_some() { 0 } else { cursor.end });
            self.places.entry(partition.topic.clone()).or_default().insert(partition.id, self.cursors.len());
            Arc::make_mut(&mut self.partitions).push(partition.clone());
            self.cursors.push(cursor);
        }
        self.last_look = Instant::now();
        if starts.is_empty() { Ok(()) } else { self.client.assign(&starts) }
    }

    fn cursor(&self, partition: &Partition, range: (i64, i64), groups: &[usize]) -> Result<Cursor> {
        let fed = |&index: &usize| {
            let (table, marks) = &self.tables[index];
            let key = mark::key(table, partition);
            Ok(Fed {
                table: index,
                mark: Mark::find(table, marks, partition, range)?,
                is_noted: marks.contains_key(&key),
                key,
            })
        };
        let feeds =
            groups.iter().map(|&group| Ok((group, self.groups[group].tables.iter().map(fed).collect::<Result<_>>()?)));
        Ok(Cursor::new(partition.clone(), range, feeds.collect::<Result<_>>()?))
    }

    /// Decodes what has arrived. Returns each message's cursor and offset, and whether more may be waiting.
    fn gather(&mut self, mut wait: Duration) -> Result<(Vec<(u32, i64)>, bool)> {
        let (mut taken, mut current) = (Vec::new(), 0);
        while let Some(found) = self.client.poll(std::mem::take(&mut wait))? {
            let (id, topic, offset) = (found.partition(), found.topic(), found.offset());
            if self.partitions[current].id != id || self.partitions[current].topic != topic {
                current = self.places[topic][&id];
            }
            let (cursor, mut is_full) = (&mut self.cursors[current], taken.len() >= 4096);
            cursor.pass(offset, found.timestamp().to_millis().unwrap_or(0))?;
            for (group, tables) in &cursor.feeds {
                let Group { decoder, partitions, .. } = &mut self.groups[*group];
                let message = Message {
                    number: self.messages,
                    key: found.key(),
                    value: found.payload(),
                    is_ordered: *partitions == 1,
                };
                decoder.push(&message, |table| offset >= tables[table].mark.next);
                is_full |= decoder.is_full();
            }
            taken.push((current as u32, offset));
            self.messages += 1;
            if is_full {
                return Ok((taken, true));
            }
        }
        Ok((taken, false))
    }

    fn tell_once(&mut self, subject: &'static str, notice: String) {
        self.notices.extend(self.told.insert(subject).then_some(notice));
    }

    /// Returns the tables that got anything.
    fn hand_over(&mut self, changes: &mut Vec<Change>) -> BTreeSet<usize> {
        let (mut busy, mut unordered) = (BTreeSet::new(), None);
        for Group { decoder, tables, partitions } in &mut self.groups {
            for Decoded { table, truncation, batch, bad_rows, empty_rows, zero_dates, key_changes, bytes } in
                decoder.take()
            {
                let table = tables[table];
                busy.insert(table);
                let own = &self.tables[table].0;
                if let Takes::One { found, .. } = &own.takes
                    && let Some(name) = found.get().filter(|_| self.unnamed.remove(&table))
                {
                    changes.push(Change::Mark { table, key: mark::name_key(own), value: name.clone() });
                }
                unordered = unordered.or((key_changes > 0 && *partitions > 1).then_some(table));
                changes.extend(truncation.map(|_| Change::Truncate { table }));
                changes.push(Change::Rows { table, batch, bad_rows, zero_dates, bytes });
                changes.push(Change::Empty { table, rows: empty_rows });
            }
            changes.push(Change::PassedOver(std::mem::take(&mut decoder.passed_over)));
            self.notices.append(&mut decoder.notices());
        }
        if let Some(name) = unordered.map(|table| self.tables[table].0.name.clone()) {
            self.tell_once("order", format!("an update changes a key of {name}, and Kafka keeps no order between partitions: the result is sure only if the producer sends all of the table to one partition"));
        }
        changes.extend(self.notices.drain(..).map(Change::Notice));
        busy
    }

    /// A transaction's end takes an offset, and is no message.
    fn pass_markers(&mut self) -> Result<()> {
        let positions = self.client.positions()?;
        for cursor in &mut self.cursors {
            cursor.at.next = cursor.at.next.max(positions.get(&cursor.partition).copied().unwrap_or(0));
        }
        Ok(())
    }
}

impl LogReader for Follower {
    fn next(&mut self, wait: Duration, changes: &mut Vec<Change>) -> Result<Option<Reached>> {
        if self.last_look.elapsed() >= self.look_interval {
            self.look()?;
        }
        let (first, started) = (self.messages, Instant::now());
        let has_caught_up = |cursors: &[Cursor]| cursors.iter().all(|cursor| cursor.at.next >= cursor.goal);
        let is_news = self.last_marks.is_none() && has_caught_up(&self.cursors);
        let (taken, has_more) = self.gather(if is_news { Duration::ZERO } else { wait })?;
        if !has_more {
            self.pass_markers()?;
        }
        let stuck = self.cursors.iter().find(|cursor| cursor.is_behind() && taken.is_empty());
        self.waited = stuck.map_or(Duration::ZERO, |_| self.waited + started.elapsed());
        if let Some(cursor) = stuck.filter(|_| self.waited > STALL) {
            return Err(self.client.unreachable(format!("{} gives no messages", cursor.partition)));
        }
        let (latest, partitions) =
            (taken.last().map(|(cursor, _)| *cursor as usize).filter(|_| has_more), self.partitions.clone());
        changes.extend((!taken.is_empty()).then(|| Change::Places {
            first: first << ROW_BITS,
            locate: Arc::new(move |origin| {
                let (cursor, offset) = taken[((origin >> ROW_BITS) - first) as usize];
                Ok(place(&partitions[cursor as usize], offset))
            }),
        }));
        let (busy, caught_up) = (self.hand_over(changes), has_caught_up(&self.cursors));
        let marks_all = self.last_marks.map_or(caught_up, |last| last.elapsed() >= IDLE_MARKS);
        self.cursors.iter_mut().for_each(|cursor| cursor.mark(|table| marks_all || busy.contains(&table), changes));
        self.last_marks = if marks_all { Some(Instant::now()) } else { self.last_marks };
        let behind =
            self.cursors.iter().enumerate().filter(|(index, cursor)| cursor.is_behind() || latest == Some(*index));
        let times = behind.filter_map(|(_, cursor)| cursor.at.last).map(|(_, time)| time.saturating_mul(1000));
        let offsets = self.cursors.iter().map(|cursor| (cursor.partition.clone(), cursor.at.next)).collect();
        Ok(Some(Reached {
            position: to_json(&Position { cluster: self.cluster.clone(), offsets }),
            as_of: times.filter(|&time| time > 0).fold(Timestamp::now().as_microsecond(), i64::min),
            caught_up,
            retained_bytes: None,
        }))
    }

    fn release(&mut self, position: &str) -> Result<()> {
        let Some(reported) = self.reported.as_mut().filter(|reported| *reported != position) else { return Ok(()) };
        *reported = position.into();
        let offsets: Offsets = from_json::<Position>(position)?.offsets.into_iter().collect();
        if let Some(reason) = (!offsets.is_empty()).then(|| self.client.report(&offsets)).flatten() {
            self.tell_once(
                "group",
                format!("the consumer group is not told of the offsets, which only lag monitors miss: {reason}"),
            );
        }
        Ok(())
    }

    fn place(&self) -> String {
        let place = |Cursor { partition, at, .. }: &Cursor| format!("{}-{}@{}", partition.topic, partition.id, at.next);
        let shown: Vec<String> = self.cursors.iter().take(4).map(place).collect();
        shown.join(" ") + if self.cursors.len() > shown.len() { " …" } else { "" }
    }
}

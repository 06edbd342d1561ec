//! Reads a range of one partition's offsets: for a reload, for `verify`, and for a first look.

use std::time::{Duration, Instant};

use karez_core::{Batch, Chunk, Location, Locator, Reader, Result, Split, from_json, to_json};
use karez_formats::message::{Decoded, Decoder, Message, ROW_BITS};
use rdkafka::Message as _;
use serde::{Deserialize, Serialize};

use crate::client::{Client, Partition, STALL};

/// So that a split's origins stay below 2^40.
const MAX_OFFSETS: i64 = 1 << (40 - ROW_BITS);
/// A guess, since only offsets are known.
const BYTES_PER_MESSAGE: u64 = 256;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stretch {
    pub partition: Partition,
    pub start: i64,
    pub end: i64,
    pub key: Vec<usize>,
    pub is_ordered: bool,
}

pub fn place(partition: &Partition, offset: i64) -> Location {
    Location::place(format!("{partition}, offset {offset}"))
}

impl Stretch {
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub fn to_split(&self) -> Split {
        Split { weight: (self.end - self.start) as u64 * BYTES_PER_MESSAGE, detail: to_json(self) }
    }

    pub fn splits(&self) -> impl Iterator<Item = Split> {
        let part = |start: i64| Self { start, end: self.end.min(start + MAX_OFFSETS), ..self.clone() }.to_split();
        (self.start..self.end).step_by(MAX_OFFSETS as usize).map(part)
    }
}

pub struct Messages {
    client: Client,
    stretch: Stretch,
    next: i64,
}

impl Messages {
    pub fn open(client: Client, stretch: Stretch, next: Option<i64>) -> Result<Self> {
        let next = next.unwrap_or(stretch.start);
        client.assign(&[(stretch.partition.clone(), next)].into())?;
        Ok(Self { client, stretch, next })
    }

    pub fn are_left(&self) -> bool {
        self.next < self.stretch.end
    }

    /// Hands over messages while `take` returns true. Their numbers count from the start of the stretch.
    pub fn read(&mut self, mut take: impl FnMut(&Message) -> bool) -> Result<()> {
        let Stretch { partition, start, end, is_ordered, .. } = &self.stretch;
        let mut waiting_since = None;
        while self.next < *end {
            let Some(found) = self.client.poll(Duration::from_millis(50))? else {
                self.next = self.client.positions()?.get(partition).map_or(self.next, |&at| at.clamp(self.next, *end));
                if waiting_since.get_or_insert_with(Instant::now).elapsed() > STALL {
                    return Err(self.client.unreachable(format!("{partition} gives no messages")));
                }
                continue;
            };
            (self.next, waiting_since) = (*end.min(&(found.offset() + 1)), None);
            let number = (found.offset() - start) as u64;
            let message = Message { number, key: found.key(), value: found.payload(), is_ordered: *is_ordered };
            if found.offset() < *end && !take(&message) {
                break;
            }
        }
        Ok(())
    }

    /// The offset after the last message that empties the table.
    pub fn after_last_truncation(mut self, mut decoder: Decoder) -> Result<i64> {
        let mut start = self.stretch.start;
        while self.are_left() {
            let last = self.decode(&mut decoder, usize::MAX)?.and_then(|decoded| decoded.truncation);
            start = last.map_or(start, |number| self.stretch.start + number as i64 + 1);
        }
        Ok(start)
    }

    fn decode(&mut self, decoder: &mut Decoder, mut room: usize) -> Result<Option<Decoded>> {
        self.read(|message| {
            decoder.push(message, |_| true);
            room = room.saturating_sub(1);
            room > 0 && !decoder.is_full()
        })?;
        Ok(decoder.take().pop())
    }
}

pub struct StretchReader {
    pub messages: Messages,
    pub decoder: Decoder,
    pub no_rows: Batch,
}

impl Reader for StretchReader {
    fn next(&mut self, max_rows: Option<usize>) -> Result<Option<Chunk>> {
        if !self.messages.are_left() {
            return Ok(None);
        }
        let (batch, bad_rows, empty_rows, zero_dates, bytes) =
            match self.messages.decode(&mut self.decoder, max_rows.unwrap_or(usize::MAX))? {
                Some(rows) => (rows.batch, rows.bad_rows, rows.empty_rows, rows.zero_dates, rows.bytes),
                None => (self.no_rows.clone(), Vec::new(), 0, 0, 0),
            };
        let Messages { next, stretch, .. } = &self.messages;
        let (position, progress) = (next.to_string(), (next - stretch.start) as u64 * BYTES_PER_MESSAGE);
        Ok(Some(Chunk { batch, bad_rows, empty_rows, zero_dates, bytes, position, progress }))
    }
}

pub struct NoMessages;

impl Reader for NoMessages {
    fn next(&mut self, _: Option<usize>) -> Result<Option<Chunk>> {
        Ok(None)
    }
}

pub struct OffsetLocator;

impl Locator for OffsetLocator {
    fn locate(&mut self, split: &Split, origin: u64) -> Result<Location> {
        let stretch: Stretch = from_json(&split.detail)?;
        Ok(place(&stretch.partition, stretch.start + (origin >> ROW_BITS) as i64))
    }
}

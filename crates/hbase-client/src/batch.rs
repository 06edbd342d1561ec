//! Pipelined writes. Requests overtake each other and are sent again after a failure, so only timestamps order cells.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::cell::Mutation;
use crate::durability::Unflushed;
use crate::rpc::{Pending, Service};
use crate::{Client, Error, Mutations, Region, Result, Server, TableName, proto};

const GUARD_PERIOD: Duration = Duration::from_secs(1);
const PUT: i32 = 2;
const DELETE: i32 = 3;
const SKIP_WAL: i32 = 1;
const SYNC_WAL: i32 = 3;

#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    pub skip_wal: bool,
    pub ttl_ms: Option<i64>,
    /// The bytes that may be under way for each of the table's servers, counting four at most. Zero waits for each call.
    pub max_in_flight: usize,
}

impl WriteOptions {
    pub(crate) fn message(&self, mutation: &Mutation, cells: &Bytes) -> proto::Mutation {
        let ttl = self.ttl_ms.filter(|_| !mutation.deletes);
        let ttl =
            ttl.map(|ttl| proto::NamedBytes { name: "_ttl".into(), value: Bytes::copy_from_slice(&ttl.to_be_bytes()) });
        proto::Mutation {
            row: cells.slice(mutation.row.clone()),
            kind: if mutation.deletes { DELETE } else { PUT },
            attributes: ttl.into_iter().collect(),
            // Not the table's default, which may be to skip the WAL.
            durability: if self.skip_wal { SKIP_WAL } else { SYNC_WAL },
            cell_count: mutation.count,
        }
    }
}

/// Asked after each look-up of the table's regions, before anything is sent to them. Regions get new names when a
/// table is truncated or made again, so a writer that has lost its right to write cannot reach the new ones.
/// It is also asked after a pause, in which the deletes that would hide a late write may have been compacted away.
pub type Guard = Box<dyn FnMut(&[Region]) -> Result<()> + Send>;

pub struct BatchWriter {
    client: Arc<Client>,
    table: TableName,
    options: WriteOptions,
    guard: Guard,
    guarded_at: Instant,
    regions: Option<Arc<[Region]>>,
    servers: usize,
    in_flight: VecDeque<Request>,
    in_flight_bytes: usize,
    /// Each with the cells that it points into.
    failed: Vec<(Bytes, Vec<Mutation>)>,
    failure: Option<Error>,
    unflushed: Unflushed,
}

/// One call to one server.
struct Request {
    pending: Result<Pending>,
    cells: Bytes,
    /// By region, as in the call.
    mutations: Vec<Vec<Mutation>>,
    bytes: usize,
}

impl BatchWriter {
    pub fn new(client: Arc<Client>, table: TableName, options: WriteOptions, guard: Guard) -> Self {
        let (in_flight, failed, unflushed) = Default::default();
        Self {
            client,
            table,
            options,
            guard,
            guarded_at: Instant::now(),
            regions: None,
            servers: 1,
            in_flight,
            in_flight_bytes: 0,
            failed,
            failure: None,
            unflushed,
        }
    }

    /// Returns when there is room for more, which may be before these have arrived.
    pub fn send(&mut self, mutations: Mutations) -> Result<()> {
        self.dispatch(mutations.bytes.into(), mutations.list)?;
        while self.in_flight_bytes > self.options.max_in_flight * self.servers.min(4) {
            self.await_oldest()?;
        }
        if self.failed.is_empty() { Ok(()) } else { self.drain() }
    }

    /// Returns when all that was sent is visible.
    pub fn drain(&mut self) -> Result<()> {
        let mut backoff = self.client.backoff();
        loop {
            while !self.in_flight.is_empty() {
                self.await_oldest()?;
            }
            let Some(failure) = self.failure.take() else { return Ok(()) };
            if !failure.is_busy() {
                self.regions = None;
            }
            self.client.recover(&mut backoff, failure)?;
            std::mem::take(&mut self.failed).into_iter().try_for_each(|(cells, list)| self.dispatch(cells, list))?;
        }
    }

    /// Returns when all that was sent is durable, or fails as [`Error::Lost`].
    pub fn make_durable(&mut self) -> Result<()> {
        self.drain()?;
        std::mem::take(&mut self.unflushed).flush(&self.client, &self.table)
    }

    fn regions(&mut self) -> Result<Arc<[Region]>> {
        let is_due = self.regions.is_none() || self.guarded_at.elapsed() > GUARD_PERIOD;
        let regions = self.regions.take().map_or_else(|| self.client.regions(&self.table), Ok)?;
        if is_due {
            self.guarded_at = Instant::now();
            (self.guard)(&regions)?;
            self.servers = regions.iter().map(|region| &region.server).collect::<HashSet<_>>().len();
        }
        Ok(self.regions.insert(regions).clone())
    }

    fn dispatch(&mut self, cells: Bytes, list: Vec<Mutation>) -> Result<()> {
        let regions = self.regions()?;
        let mut by_region: Vec<Vec<Mutation>> = vec![Vec::new(); regions.len()];
        list.into_iter()
            .for_each(|mutation| by_region[Region::find(&regions, &cells[mutation.row.clone()])].push(mutation));
        let mut by_server: HashMap<&Server, (Vec<&Region>, Vec<Vec<Mutation>>)> = HashMap::new();
        for (region, mutations) in regions.iter().zip(by_region).filter(|(_, mutations)| !mutations.is_empty()) {
            if self.options.skip_wal {
                self.unflushed.add(region);
            }
            let share = by_server.entry(&region.server).or_default();
            share.0.push(region);
            share.1.push(mutations);
        }
        for (server, (regions, mutations)) in by_server {
            let action = |(mutation, index): (&Mutation, u32)| proto::Action {
                index,
                mutation: self.options.message(mutation, &cells),
            };
            let of_region = |(region, mutations): (&Region, &Vec<Mutation>)| proto::RegionAction {
                region: region.specifier(),
                actions: mutations.iter().zip(0..).map(action).collect(),
            };
            let request = proto::MultiRequest { regions: regions.into_iter().zip(&mutations).map(of_region).collect() };
            let parts: Vec<&[u8]> =
                stretches(mutations.iter().flatten()).into_iter().map(|range| &cells[range]).collect();
            let pending =
                self.client.connection(server, Service::Client).and_then(|to| to.send("Multi", &request, &parts, None));
            let bytes = parts.iter().map(|part| part.len()).sum();
            self.in_flight_bytes += bytes;
            self.in_flight.push_back(Request { pending, cells: cells.clone(), mutations, bytes });
        }
        Ok(())
    }

    /// A mutation counts as done only if the server says so of it.
    fn await_oldest(&mut self) -> Result<()> {
        let Request { pending, cells, mutations, bytes } = self.in_flight.pop_front().expect("something is under way");
        self.in_flight_bytes -= bytes;
        let reply = pending.and_then(Pending::wait::<proto::MultiResponse>).map(|(reply, _)| reply);
        let remote = |exception: &proto::NamedBytes| {
            Error::remote(&exception.name, &String::from_utf8_lossy(&exception.value), false)
        };
        for (index, mut list) in mutations.into_iter().enumerate() {
            let result = reply.as_ref().ok().and_then(|reply| reply.regions.get(index));
            let actions = result.iter().flat_map(|result| &result.actions);
            let mut done = vec![false; list.len()];
            for action in actions.clone().filter(|action| action.exception.is_none()) {
                *done
                    .get_mut(action.index as usize)
                    .ok_or_else(|| Error::Protocol("a result for no action".into()))? = true;
            }
            let mut done = done.into_iter();
            list.retain(|_| done.next() == Some(false));
            if list.is_empty() {
                continue;
            }
            let exceptions =
                result.iter().flat_map(|result| &result.exception).chain(actions.flat_map(|action| &action.exception));
            let causes =
                reply.as_ref().err().cloned().into_iter().chain(exceptions.map(remote)).chain(self.failure.take());
            let worst = causes.max_by_key(|cause| (!cause.may_pass(), !cause.is_busy()));
            match worst.unwrap_or_else(|| Error::Unavailable("a server left a write unanswered".into())) {
                passing if passing.may_pass() => self.failure = Some(passing),
                fatal => return Err(fatal),
            }
            self.failed.push((cells.clone(), list));
        }
        Ok(())
    }
}

/// The mutations' cells, with neighbours joined.
fn stretches<'a>(mutations: impl Iterator<Item = &'a Mutation>) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for mutation in mutations {
        match stretches.last_mut() {
            Some(last) if last.end == mutation.cells.start => last.end = mutation.cells.end,
            _ => stretches.push(mutation.cells.clone()),
        }
    }
    stretches
}

//! Making writes that skipped the WAL durable, and knowing that they are.
//!
//! Such a write lives only in its server's memory until a flush. A region that moves or splits is flushed as it
//! closes, and a server that fails to do so aborts. So the writes are safe once each region that still exists has been
//! flushed, if every server that took any is then still in the same life. A flush's reply alone proves nothing: a
//! region that was lost and opened again is simply empty.

use std::collections::HashSet;

use bytes::Bytes;

use crate::rpc::Service;
use crate::{Client, Error, Region, Result, Server, TableName, proto};

#[derive(Default)]
pub(crate) struct Unflushed {
    regions: HashSet<Bytes>,
    servers: HashSet<Server>,
}

impl Unflushed {
    pub fn add(&mut self, region: &Region) {
        self.regions.insert(region.name.clone());
        self.servers.insert(region.server.clone());
    }

    pub fn flush(mut self, client: &Client, table: &TableName) -> Result<()> {
        if self.regions.is_empty() {
            return Ok(());
        }
        client.retrying(|| {
            let current = client.read_regions(table)?;
            let touched: Vec<&Region> = current.iter().filter(|region| self.regions.contains(&region.name)).collect();
            let outcomes = client.flush_each(&touched);
            self.regions = touched
                .iter()
                .zip(&outcomes)
                .filter(|(_, outcome)| outcome.is_err())
                .map(|(region, _)| region.name.clone())
                .collect();
            outcomes.into_iter().collect::<Result<()>>()
        })?;
        for server in &self.servers {
            if !client.retrying(|| client.is_alive(server))? {
                return Err(Error::Lost(format!("{}:{}", server.host, server.port)));
            }
        }
        Ok(())
    }
}

impl Client {
    /// Flushes the regions side by side.
    fn flush_each(&self, regions: &[&Region]) -> Vec<Result<()>> {
        // The marker is written only where there was nothing to flush, which tells that from a flush under way.
        let start = |region: &&Region| {
            let request = proto::FlushRequest { region: region.specifier(), write_marker: true };
            self.connection(&region.server, Service::Admin)?.send("FlushRegion", &request, &[], None)
        };
        let finish = |pending: Result<crate::rpc::Pending>| match pending?.wait()?.0 {
            proto::FlushResponse { flushed: false, wrote_marker: false } => {
                Err(Error::Unavailable("a region is being flushed or closed".into()))
            }
            _ => Ok(()),
        };
        // A server has few handlers for such calls.
        regions.chunks(16).flat_map(|chunk| chunk.iter().map(start).collect::<Vec<_>>()).map(finish).collect()
    }

    /// Finds out by flushing one of its regions.
    pub fn may_flush(&self, table: &TableName) -> Result<bool> {
        match self.retrying(|| self.flush_each(&[&self.cached_regions(table)?[0]]).remove(0)) {
            Err(error) if error.is("AccessDeniedException") => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// ZooKeeper lists a killed server for a while, and a paused one still answers, so both must agree.
    fn is_alive(&self, server: &Server) -> Result<bool> {
        let name = format!("{},{},{}", server.host, server.port, server.start_code);
        if !self.quorum.region_servers()?.iter().any(|listed| listed.eq_ignore_ascii_case(&name)) {
            return Ok(false);
        }
        let (reply, _): (proto::ServerInfoResponse, _) =
            self.call(server, Service::Admin, "GetServerInfo", &proto::Empty {})?;
        Ok(reply.info.server.start_code == server.start_code)
    }
}

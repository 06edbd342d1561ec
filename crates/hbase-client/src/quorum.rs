//! What ZooKeeper knows: where the master and the catalog are, and which region servers live.

use std::sync::Mutex;
use std::time::Duration;

use prost::Message;
use tokio::runtime::Runtime;
use zookeeper_client as zk;

use crate::{Config, Error, Result, Server, proto};

pub struct Quorum {
    session: Mutex<Option<zk::Client>>,
    runtime: Runtime,
    hosts: String,
    parent: String,
    timeout: Duration,
}

impl Quorum {
    pub fn new(config: &Config) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| Error::Quorum(format!("cannot start a thread: {error}")))?;
        let parent = config.znode_parent.trim_end_matches('/').into();
        Ok(Self {
            session: Mutex::new(None),
            runtime,
            hosts: config.quorum.join(","),
            parent,
            timeout: config.zookeeper_timeout,
        })
    }

    /// Answers as of now, even if the member that is asked lags.
    fn ask<T>(&self, question: impl AsyncFn(&zk::Client) -> Result<T, zk::Error>) -> Result<Option<T>> {
        let mut session = self.session.lock().expect("no holder panics");
        let read = async |known: Option<zk::Client>| {
            let connector = zk::Client::connector().with_fail_eagerly().with_session_timeout(self.timeout);
            let client = match known {
                Some(client) => client,
                None => connector.connect(&self.hosts).await?,
            };
            client.sync("/").await?;
            match question(&client).await {
                Ok(answer) => Ok((client, Some(answer))),
                Err(zk::Error::NoNode) => Ok((client, None)),
                Err(error) => Err(error),
            }
        };
        let attempt = |known| {
            let timed = self.runtime.block_on(async { tokio::time::timeout(self.timeout, read(known)).await });
            timed
                .map_err(|_| format!("no answer within {:?}", self.timeout))?
                .map_err(|error: zk::Error| error.to_string())
        };
        // An old session may have expired.
        let answer = session.take().and_then(|known| attempt(Some(known)).ok()).map_or_else(|| attempt(None), Ok);
        let (client, data) =
            answer.map_err(|cause| Error::Quorum(format!("cannot reach ZooKeeper at {}: {cause}", self.hosts)))?;
        *session = Some(client);
        Ok(data)
    }

    /// `None` if the node is not there.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.ask(async |client| Ok(client.get_data(path).await?.0))
    }

    /// The server that the node `master` or `meta-region-server` names.
    pub fn server(&self, node: &str) -> Result<Server> {
        let Some(data) = self.read(&format!("{}/{node}", self.parent))? else {
            self.read(&format!("{}/hbaseid", self.parent))?.ok_or_else(|| Error::NoCluster(self.parent.clone()))?;
            return Err(Error::Unavailable(format!("ZooKeeper names no {node} just now")));
        };
        // A byte 0xFF, then a length and as many bytes that say who wrote it.
        let payload = match data.split_first_chunk::<5>() {
            Some(([0xff, length @ ..], rest)) => rest.get(u32::from_be_bytes(*length) as usize..).unwrap_or_default(),
            _ => &data,
        };
        let payload =
            payload.strip_prefix(b"PBUF").ok_or_else(|| Error::Protocol(format!("the node {node} is not HBase's")))?;
        Ok(proto::ServerHolder::decode(payload)?.server.into())
    }

    /// Each as `host,port,start code`.
    pub fn region_servers(&self) -> Result<Vec<String>> {
        Ok(self.ask(async |client| client.list_children(&format!("{}/rs", self.parent)).await)?.unwrap_or_default())
    }
}

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use prost::Message;

use crate::quorum::Quorum;
use crate::rpc::{Connection, Service};
use crate::{Error, Region, Result, Server, TableName};

#[derive(Debug, Clone)]
pub struct Config {
    /// Each as `host:port`.
    pub quorum: Vec<String>,
    pub znode_parent: String,
    /// The name that the servers are told, and believe.
    pub user: String,
    pub zookeeper_timeout: Duration,
    pub rpc_timeout: Duration,
    /// For one operation with all of its retries.
    pub operation_timeout: Duration,
    pub retries: u32,
    /// Before the first retry. It doubles, up to twenty times this.
    pub pause: Duration,
}

impl Config {
    /// The retries last two minutes, in which a cluster notices a dead server and opens its regions elsewhere.
    pub fn new(quorum: Vec<String>, user: String) -> Self {
        Self {
            quorum,
            znode_parent: "/hbase".into(),
            user,
            zookeeper_timeout: Duration::from_secs(10),
            rpc_timeout: Duration::from_secs(30),
            operation_timeout: Duration::from_secs(300),
            retries: 60,
            pause: Duration::from_millis(100),
        }
    }
}

/// Connects when it first needs to. One client serves any number of threads.
pub struct Client {
    pub(crate) config: Config,
    pub(crate) quorum: Quorum,
    connections: Mutex<HashMap<(String, u16, Service), Arc<Connection>>>,
    pub(crate) places: Mutex<Places>,
}

/// Where things were last seen.
#[derive(Default)]
pub(crate) struct Places {
    /// By ZooKeeper node.
    pub servers: HashMap<&'static str, Server>,
    pub regions: HashMap<TableName, Arc<[Region]>>,
}

/// The retries of one operation.
pub(crate) struct Backoff {
    failures: u32,
    deadline: Instant,
}

impl Client {
    pub fn new(config: Config) -> Result<Self> {
        Ok(Self { quorum: Quorum::new(&config)?, config, connections: Mutex::default(), places: Mutex::default() })
    }

    pub(crate) fn connection(&self, server: &Server, service: Service) -> Result<Arc<Connection>> {
        let key = (server.host.clone(), server.port, service);
        let known = self.connections.lock().expect("no holder panics").get(&key).cloned();
        if let Some(connection) = known.filter(|connection| !connection.is_broken()) {
            return Ok(connection);
        }
        let connection = Connection::open(&server.host, server.port, service, &self.config)?;
        self.connections.lock().expect("no holder panics").insert(key, connection.clone());
        Ok(connection)
    }

    pub(crate) fn call<T: Message + Default>(
        &self,
        server: &Server,
        service: Service,
        method: &str,
        request: &impl Message,
    ) -> Result<(T, Bytes)> {
        self.connection(server, service)?.send(method, request, &[], None)?.wait()
    }

    pub(crate) fn server_at(&self, node: &'static str) -> Result<Server> {
        if let Some(server) = self.places.lock().expect("no holder panics").servers.get(node) {
            return Ok(server.clone());
        }
        let server = self.quorum.server(node)?;
        self.places.lock().expect("no holder panics").servers.insert(node, server.clone());
        Ok(server)
    }

    pub(crate) fn forget_places(&self) {
        *self.places.lock().expect("no holder panics") = Places::default();
    }

    pub(crate) fn backoff(&self) -> Backoff {
        Backoff { failures: 0, deadline: Instant::now() + self.config.operation_timeout }
    }

    /// Waits before another try, or returns the error if there is to be none.
    pub(crate) fn recover(&self, backoff: &mut Backoff, error: Error) -> Result<()> {
        let pause = self.config.pause.saturating_mul((1 << backoff.failures.min(5)).min(20));
        if !error.may_pass() || backoff.failures >= self.config.retries || Instant::now() + pause > backoff.deadline {
            return Err(error);
        }
        backoff.failures += 1;
        std::thread::sleep(pause);
        if !error.is_busy() {
            self.forget_places();
        }
        Ok(())
    }

    pub(crate) fn retrying<T>(&self, mut operation: impl FnMut() -> Result<T>) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            match operation() {
                Ok(value) => return Ok(value),
                Err(error) => self.recover(&mut backoff, error)?,
            }
        }
    }
}

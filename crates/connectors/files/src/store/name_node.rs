//! The NameNode's answers that the HDFS client keeps to itself: a file's id, and whether it is closed.

use std::sync::{Arc, Mutex};

use hadoop_native::HadoopError;
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hdfs_native::HdfsError;
use prost::Message;

use super::hdfs::runtime;

const FOLDER: i32 = 1;

/// Serves `getFileInfo`, `isFileClosed` and `getListing`, which agree in their first field.
#[derive(Message)]
struct Request {
    #[prost(string, required, tag = "1")]
    path: String,
    #[prost(bytes = "vec", optional, tag = "2")]
    start_after: Option<Vec<u8>>,
    #[prost(bool, optional, tag = "3")]
    needs_location: Option<bool>,
}

#[derive(Message)]
pub struct Status {
    #[prost(int32, tag = "1")]
    kind: i32,
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
    #[prost(uint64, tag = "3")]
    pub length: u64,
    #[prost(uint64, tag = "7")]
    pub modified: u64,
    #[prost(uint64, tag = "13")]
    pub id: u64,
}

#[derive(Message)]
struct StatusReply {
    #[prost(message, optional, tag = "1")]
    status: Option<Status>,
}

#[derive(Message)]
struct ListingReply {
    #[prost(message, optional, tag = "1")]
    page: Option<Page>,
}

#[derive(Message)]
struct Page {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Status>,
    #[prost(uint32, tag = "2")]
    remaining: u32,
}

impl Status {
    pub fn is_folder(&self) -> bool {
        self.kind == FOLDER
    }
}

pub struct NameNode {
    /// One, or those of a name service.
    addresses: Vec<String>,
    config: Configuration,
    user: Option<String>,
    active: Mutex<Option<Arc<RpcConnection<()>>>>,
}

impl NameNode {
    pub fn new(addresses: Vec<String>, config: Configuration, user: Option<String>) -> Self {
        Self { addresses, config, user, active: Mutex::default() }
    }

    fn connect(&self, address: &str) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        let settings = RpcConnectionSettings {
            protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
            token_kind: "HDFS_DELEGATION_TOKEN",
            token_service: address,
            effective_user: self.user.clone(),
            auth: None,
            token_service_aliases: &[],
            token: None,
            server_principal: None,
        };
        runtime()
            .block_on(RpcConnection::connect(address, settings, None, &self.config, runtime().handle()))
            .map(Arc::new)
    }

    /// Tries the last connection that worked, and then each NameNode until an active one answers.
    fn call<T: Message + Default>(&self, method: &str, request: &Request) -> Result<T, HdfsError> {
        let (known, request) =
            (self.active.lock().expect("no holder panics").clone(), request.encode_length_delimited_to_vec());
        let mut failure = HadoopError::OperationFailed("no NameNode is configured".into());
        for connection in known.map(Ok).into_iter().chain(self.addresses.iter().map(|address| self.connect(address))) {
            let answer = connection.and_then(|connection| {
                let reply = runtime().block_on(async { connection.call(method, &request).await });
                reply.map(|reply| (connection, reply)).map_err(|error| error.into_error())
            });
            match answer {
                Ok((connection, reply)) => {
                    *self.active.lock().expect("no holder panics") = Some(connection);
                    return Ok(T::decode_length_delimited(reply)?);
                }
                Err(HadoopError::RPCError(class, message))
                    if !class.contains("Standby") && !class.contains("Observer") =>
                {
                    return Err(HdfsError::RPCError(class, message));
                }
                Err(error) => failure = error,
            }
        }
        Err(failure.into())
    }

    pub fn status(&self, path: &str) -> Result<Option<Status>, HdfsError> {
        Ok(self.call::<StatusReply>("getFileInfo", &Request { path: path.into(), ..Request::default() })?.status)
    }

    pub fn is_closed(&self, path: &str) -> Result<bool, HdfsError> {
        self.call("isFileClosed", &Request { path: path.into(), ..Request::default() })
    }

    /// A folder that has just gone has nothing in it.
    pub fn list(&self, folder: &str) -> Result<Vec<Status>, HdfsError> {
        let mut all: Vec<Status> = Vec::new();
        loop {
            let start_after = Some(all.last().map(|last| last.name.clone()).unwrap_or_default());
            let request = Request { path: folder.into(), start_after, needs_location: Some(false) };
            let Page { entries, remaining } =
                self.call::<ListingReply>("getListing", &request)?.page.unwrap_or_default();
            let is_last = remaining == 0 || entries.is_empty();
            all.extend(entries);
            if is_last {
                return Ok(all);
            }
        }
    }
}

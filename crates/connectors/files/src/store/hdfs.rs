use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hadoop_native::config::Configuration;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use karez_core::{Code, Error, Result, digest};
use tokio::runtime::Runtime;

use super::name_node::{NameNode, Status};
use super::{Entry, File, Store, Writing, child, unreadable};
use crate::FileOptions;

/// A dead server is noticed within 30 s, and the engine does the retrying.
const DEFAULTS: [(&str, &str); 5] = [
    ("dfs.client.socket-timeout", "20000"),
    ("ipc.client.connect.timeout", "10000"),
    ("ipc.client.rpc-timeout.ms", "20000"),
    ("dfs.client.failover.max.attempts", "4"),
    ("dfs.client.failover.sleep.base.millis", "100"),
];

pub(super) fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads can be started"));
    &RUNTIME
}

pub struct Hdfs {
    url: String,
    name_node: NameNode,
    client: Client,
}

fn site(path: &str) -> Result<Vec<(String, String)>> {
    let unfit = |error: &dyn std::fmt::Display| Error::option("hdfs_site_path", format!("cannot read {path}: {error}"));
    let text = std::fs::read_to_string(path).map_err(|error| unfit(&error))?;
    let document = roxmltree::Document::parse(&text).map_err(|error| unfit(&error))?;
    let part = |property: roxmltree::Node, name| {
        Some(property.children().find(|node| node.has_tag_name(name))?.text()?.trim().to_owned())
    };
    Ok(document.descendants().filter_map(|property| part(property, "name").zip(part(property, "value"))).collect())
}

fn failure(url: &str, path: &str, error: HdfsError) -> Error {
    let (said, is_denied) = match &error {
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            (message.lines().next().unwrap_or(class).to_owned(), class.contains(".security."))
        }
        error => (error.to_string(), matches!(error, HdfsError::PermissionDenied(_) | HdfsError::NoSASLMechanism)),
    };
    let (code, hint) = match error {
        _ if is_denied => (Code::Denied, "check `remote_user` and the rights on the path; Kerberos is not supported"),
        HdfsError::FileNotFound(_) => (Code::SourceChanged, "it was removed or renamed meanwhile"),
        HdfsError::UnsupportedFeature(_) | HdfsError::UnsupportedErasureCodingPolicy(_) | HdfsError::InvalidPath(_) => {
            (Code::Source, "copy the file to a plain folder")
        }
        _ => (Code::Connection, "check `fs.defaultFS`, and that the NameNode and the DataNodes can be reached"),
    };
    Error::new(code, format!("cannot read {url}{path}: {}", said.lines().next().unwrap_or_default())).hint(hint)
}

impl Hdfs {
    pub fn new(options: &FileOptions) -> Result<Self> {
        let bad_url = |message: String| Error::option("fs.defaultFS", message);
        let url = options
            .default_fs
            .as_deref()
            .ok_or_else(|| bad_url("HdfsFile: the option `fs.defaultFS` is missing".into()))?;
        let url = url.trim().trim_end_matches('/');
        let host = url.strip_prefix("hdfs://").filter(|host| !host.is_empty() && !host.contains('/'));
        let host =
            host.ok_or_else(|| bad_url("write `fs.defaultFS` as hdfs://host:port or hdfs://nameservice".into()))?;
        let mut settings: HashMap<String, String> = DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
        settings.extend(options.hdfs_site_path.as_deref().map(site).transpose()?.into_iter().flatten());
        settings.extend(options.hadoop_config.clone().into_iter().flatten());
        let config = Configuration::new(None, Some(settings.clone())).map_err(|error| bad_url(error.to_string()))?;
        let address =
            |node: &str| config.get(&format!("dfs.namenode.rpc-address.{host}.{}", node.trim())).map(str::to_owned);
        let (addresses, endpoint) = match config.get(&format!("dfs.ha.namenodes.{host}")) {
            Some(nodes) => (nodes.split(',').filter_map(address).collect(), url.to_owned()),
            None if host.contains(':') => (vec![host.into()], url.into()),
            None => (vec![format!("{host}:8020")], format!("{url}:8020")),
        };
        let mut builder =
            ClientBuilder::new().with_url(endpoint).with_config(settings).with_io_runtime(runtime().handle().clone());
        if let Some(user) = &options.remote_user {
            builder = builder.with_user(user);
        }
        Ok(Self {
            client: builder.build().map_err(|error| bad_url(format!("{url}: {error}")))?,
            name_node: NameNode::new(addresses, config, options.remote_user.clone()),
            url: url.into(),
        })
    }
}

fn entry(path: String, status: &Status) -> Entry {
    if status.is_folder() {
        return Entry::Folder;
    }
    let (stamp, birth) = (digest(&(status.id, status.modified)), Some(status.id.to_string()));
    Entry::File(File { path, size: status.length, stamp, birth })
}

impl Store for Hdfs {
    fn prefix(&self) -> &str {
        &self.url
    }

    fn changes_in_place(&self) -> bool {
        false
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let status = self.name_node.status(path).map_err(|error| failure(&self.url, path, error))?;
        Ok(status.map(|status| entry(path.into(), &status)))
    }

    fn children(&self, folder: &str) -> Result<Vec<(String, Result<Entry>)>> {
        let named = |status: Status| {
            let name = String::from_utf8_lossy(&status.name).into_owned();
            let entry = entry(child(folder, &name), &status);
            (name, Ok(entry))
        };
        Ok(self
            .name_node
            .list(folder)
            .map_err(|error| failure(&self.url, folder, error))?
            .into_iter()
            .map(named)
            .collect())
    }

    fn open(&self, file: &File, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let reader =
            runtime().block_on(self.client.read(&file.path)).map_err(|error| failure(&self.url, &file.path, error))?;
        if reader.file_length() as u64 != file.size {
            return Err(file.in_flux("is still being written, or has changed"));
        }
        let (start, end) = (range.start.min(file.size) as usize, range.end.min(file.size) as usize);
        let (url, path, _inside) = (self.url.clone(), file.path.clone(), runtime().enter());
        let packets = reader.read_range_stream(start, end.saturating_sub(start));
        let packets = packets.map(move |packet| packet.map_err(|error| failure(&url, &path, error))).boxed();
        Ok(Box::new(Packets {
            packets,
            unread: Bytes::new(),
            left: end.saturating_sub(start),
            path: file.path.clone(),
        }))
    }

    fn writing(&self, file: &File) -> Result<Writing> {
        let closed = self.name_node.is_closed(&file.path);
        // It may have grown and been closed, or been removed, since it was listed.
        let is_whole = self.is_unchanged(file)? && closed.map_err(|error| failure(&self.url, &file.path, error))?;
        Ok(if is_whole { Writing::Closed } else { Writing::Open })
    }
}

struct Packets {
    packets: BoxStream<'static, Result<Bytes>>,
    unread: Bytes,
    left: usize,
    path: String,
}

impl Read for Packets {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.left > 0 {
            let cut_short = || Err(Error { code: Code::Connection, ..unreadable(&self.path, "a block ends early") });
            self.unread =
                runtime().block_on(self.packets.next()).unwrap_or_else(cut_short).map_err(io::Error::other)?;
            self.left = self.left.saturating_sub(self.unread.len());
        }
        (&mut self.unread).reader().read(buffer)
    }
}

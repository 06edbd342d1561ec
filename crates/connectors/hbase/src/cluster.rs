//! How to reach a cluster, and what its errors mean for a job.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hbase_client::{Client, Config, TableName};
use karez_core::{Code, Error, Result};
use serde_json::Value;

const EXTRA: &str = "hbase_extra_config";

pub struct Cluster {
    config: Config,
    /// The most bytes in a cell.
    pub max_cell: usize,
    /// About settings that mean nothing here.
    pub notices: Vec<String>,
    client: Mutex<Option<Arc<Client>>>,
}

/// Reads a block, or a string that holds JSON or `key=value` pairs.
fn settings(prefix: &str, value: &Value) -> Result<Vec<(String, String)>> {
    let unreadable = || {
        Error::option(EXTRA, "`hbase_extra_config` must be a block of settings")
            .hint("write { \"hbase.rpc.timeout\" = 60000 }")
    };
    match value {
        Value::Object(fields) => {
            let nested = fields.iter().map(|(key, value)| settings(&format!("{prefix}.{key}"), value));
            Ok(nested.collect::<Result<Vec<_>>>()?.concat())
        }
        Value::Null => Ok(Vec::new()),
        Value::String(text) if prefix.is_empty() => match serde_json::from_str(text) {
            Ok(block @ Value::Object(_)) => settings(prefix, &block),
            _ => {
                let bare = |text: &str| text.trim().trim_matches('"').to_owned();
                let pairs =
                    text.trim().trim_matches(['{', '}']).split([',', ';', '\n']).filter(|pair| !pair.trim().is_empty());
                pairs
                    .map(|pair| {
                        pair.split_once('=').map(|(key, value)| (bare(key), bare(value))).ok_or_else(unreadable)
                    })
                    .collect()
            }
        },
        _ if prefix.is_empty() => Err(unreadable()),
        _ => Ok(vec![(prefix[1..].into(), value.as_str().map_or(value.to_string(), str::to_owned))]),
    }
}

/// What a setting asks for that this client cannot do.
fn not_built(key: &str, value: &str) -> Option<&'static str> {
    let (key, value) = (key.to_lowercase(), value.to_lowercase());
    if value == "kerberos" || ["kerberos", "keytab", "krb5"].iter().any(|word| key.contains(word)) {
        Some("Kerberos")
    } else if (key.ends_with(".authentication") && value != "simple")
        || (key == "hbase.rpc.protection" && value != "authentication")
    {
        Some("SASL")
    } else {
        (value == "true" && (key.contains(".tls.") || key.ends_with("client.secure"))).then_some("TLS")
    }
}

impl Cluster {
    pub fn new(quorum: &str, extra: &Value) -> Result<Self> {
        // As Hadoop's clients do.
        let user = ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
        let mut config = Config::new(Vec::new(), user.unwrap_or("karez".into()));
        let (mut quorum, mut port, mut max_cell, mut notices) = (quorum.to_owned(), 2181, 10 << 20, Vec::new());
        for (key, value) in settings("", extra)? {
            if let Some(feature) = not_built(&key, &value) {
                return Err(Error::option(EXTRA, format!("`{key}` asks for {feature}, which is not supported"))
                    .hint("only clusters with simple authentication can be reached"));
            }
            let number =
                || value.parse::<u32>().map_err(|_| Error::option(EXTRA, format!("`{key}` must be a whole number")));
            let time =
                || number().map(|millis| Duration::from_millis(if millis == 0 { u32::MAX } else { millis }.into()));
            match key.as_str() {
                "hbase.zookeeper.quorum" => quorum = value,
                "zookeeper.znode.parent" => config.znode_parent = value,
                "hbase.zookeeper.property.clientPort" => port = number()?,
                "zookeeper.session.timeout" => config.zookeeper_timeout = time()?,
                "hbase.rpc.timeout" => config.rpc_timeout = time()?,
                "hbase.client.operation.timeout" => config.operation_timeout = time()?,
                "hbase.client.retries.number" => config.retries = number()?,
                "hbase.client.pause" => config.pause = Duration::from_millis(number()?.into()),
                "hbase.client.keyvalue.maxsize" if value == "-1" => max_cell = 1 << 30,
                "hbase.client.keyvalue.maxsize" => {
                    max_cell = number().map(|bytes| if bytes == 0 { 1 << 30 } else { bytes as usize })?
                }
                "hadoop.user.name" => config.user = value,
                "hbase.security.authentication" | "hadoop.security.authentication" => {}
                _ => notices.push(format!("`{key}` in `hbase_extra_config` means nothing here, and is passed over")),
            }
        }
        let with_port = |host: &str| {
            if host.trim_end_matches(']') == host && host.contains(':') {
                host.into()
            } else {
                format!("{host}:{port}")
            }
        };
        config.quorum = quorum.split(',').map(str::trim).filter(|host| !host.is_empty()).map(with_port).collect();
        let is_address = |host: &String| {
            host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) && !host.contains('/')
        };
        if config.quorum.is_empty() || !config.quorum.iter().all(is_address) {
            return Err(Error::option(
                "zookeeper_quorum",
                "`zookeeper_quorum` must be a list like \"host1:2181,host2:2181\"",
            )
            .hint("a path goes in `hbase_extra_config`, as `zookeeper.znode.parent`"));
        }
        if !config.znode_parent.starts_with('/') {
            return Err(Error::option(EXTRA, "`zookeeper.znode.parent` must start with /"));
        }
        Ok(Self { config, max_cell, notices, client: Mutex::new(None) })
    }

    pub fn address(&self) -> String {
        format!("hbase://{}{}", self.config.quorum.join(","), self.config.znode_parent)
    }

    pub fn client(&self) -> Result<Arc<Client>> {
        match &mut *self.client.lock().expect("no holder panics") {
            Some(client) => Ok(client.clone()),
            empty => Ok(empty.insert(Arc::new(Client::new(self.config.clone()).map_err(failure)?)).clone()),
        }
    }
}

pub fn table_name(option: &'static str, text: &str) -> Result<TableName> {
    TableName::parse(text).ok_or_else(|| {
        Error::option(option, format!("{text:?} cannot name an HBase table"))
            .hint("write `table` or `namespace:table`, in letters, digits, _ - and .")
    })
}

pub fn failure(error: hbase_client::Error) -> Error {
    use hbase_client::Error as Cause;
    let as_code = |code| Error::new(code, error.to_string());
    match &error {
        Cause::Quorum(_) => as_code(Code::Connection).hint("check `zookeeper_quorum`, and that ZooKeeper runs"),
        Cause::NoCluster(_) => as_code(Code::Target).hint("set `zookeeper.znode.parent` in `hbase_extra_config`"),
        Cause::Lost(_) => as_code(Code::Connection).hint("the rows since the last commit are written again"),
        Cause::Fenced => as_code(Code::Fenced),
        Cause::Replaced => as_code(Code::Busy).hint("the load starts over"),
        Cause::UnknownHost(_) => {
            as_code(Code::Connection).hint("HBase gives out its servers' host names, so add them to DNS or /etc/hosts")
        }
        Cause::Protocol(_) | Cause::Unavailable(_) => as_code(Code::Connection),
        _ if error.may_pass() => as_code(Code::Connection),
        _ if error.is("AccessDeniedException") => {
            as_code(Code::Denied).hint("grant the right in HBase, or set `hadoop.user.name` in `hbase_extra_config`")
        }
        _ if error.is("FatalConnectionException") || error.is("BadAuthException") => {
            as_code(Code::Denied).hint("only clusters with simple authentication can be reached")
        }
        Cause::NoTable(_) | Cause::Remote { .. } => as_code(Code::Target),
    }
}

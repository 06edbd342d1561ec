use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub enum Error {
    /// ZooKeeper cannot be reached.
    Quorum(String),
    /// ZooKeeper has no HBase under this parent.
    NoCluster(String),
    NoTable(String),
    /// A server or a region is not there just now.
    Unavailable(String),
    /// The cluster names a server by a host name that does not resolve here.
    UnknownHost(String),
    /// A server's exception. `class` is without its package.
    Remote {
        class: String,
        message: String,
        may_pass: bool,
    },
    /// A reply that cannot be read.
    Protocol(String),
    /// Writes that skipped the WAL went to this server, and it has gone before they were known to be flushed.
    Lost(String),
    /// The guard of a [`crate::BatchWriter`] says that another writer has taken over.
    Fenced,
    /// The guard says that the table is not the one that took the earlier writes.
    Replaced,
}

/// The server is well, but has too much to do.
const BUSY: [&str; 7] = [
    "CallDroppedException",
    "CallQueueTooBigException",
    "MultiActionResultTooLarge",
    "RegionTooBusyException",
    "RetryImmediatelyException",
    "RpcThrottlingException",
    "TimeoutIOException",
];

/// The result of a single action does not say whether a retry can help. For these it cannot.
const FINAL: [&str; 7] = [
    "AccessDeniedException",
    "ConstraintException",
    "DoNotRetryIOException",
    "FailedSanityCheckException",
    "IllegalArgumentException",
    "NoSuchColumnFamilyException",
    "SpaceLimitingException",
];

impl Error {
    /// `trace` is the exception as Java prints it.
    pub(crate) fn remote(class: &str, trace: &str, do_not_retry: bool) -> Self {
        let first_line = trace.lines().next().unwrap_or_default();
        let message = first_line.trim_start_matches(&format!("{class}: ")).chars().take(400).collect();
        let class = class.rsplit(['.', '$']).next().unwrap_or(class);
        let may_pass = class == "ScannerResetException" || !(do_not_retry || FINAL.contains(&class));
        Self::Remote { class: class.into(), message, may_pass }
    }

    pub fn is(&self, exception: &str) -> bool {
        matches!(self, Self::Remote { class, .. } if class == exception)
    }

    pub(crate) fn is_busy(&self) -> bool {
        BUSY.iter().any(|class| self.is(class))
    }

    /// Whether the same call may work later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Remote { may_pass: true, .. }) || self.is_busy()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quorum(message) | Self::Unavailable(message) => f.write_str(message),
            Self::NoCluster(parent) => write!(f, "ZooKeeper has no HBase under {parent}"),
            Self::NoTable(table) => write!(f, "the table {table} does not exist"),
            Self::Remote { class, message, .. } => write!(f, "{class}: {message}"),
            Self::Protocol(message) => write!(f, "a reply from HBase cannot be read: {message}"),
            Self::Lost(server) => {
                write!(f, "the region server {server} has gone, perhaps with writes that skipped the WAL")
            }
            Self::Fenced => f.write_str("another writer has taken over"),
            Self::Replaced => f.write_str("the table was truncated or made again"),
            Self::UnknownHost(host) => write!(f, "the server name {host} does not resolve"),
        }
    }
}

impl std::error::Error for Error {}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Protocol(error.to_string())
    }
}

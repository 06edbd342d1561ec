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
    /// A server's exception. `class` is without its package.
    Remote {
        class: String,
        message: String,
    },
    /// A reply that cannot be read.
    Protocol(String),
    /// Writes that skipped the WAL went to this server, and it has gone before they were known to be flushed.
    Lost(String),
    /// The guard of a [`crate::BatchWriter`] said no.
    Vetoed,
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

/// The region or the master may be found elsewhere, or later.
const UNSETTLED: [&str; 17] = [
    "DamagedWALException",
    "DroppedSnapshotException",
    "IOException",
    "InterruptedIOException",
    "MasterNotRunningException",
    "MasterStoppedException",
    "NotServingRegionException",
    "PleaseHoldException",
    "RegionMovedException",
    "RegionOpeningException",
    "RegionServerAbortedException",
    "RegionServerStoppedException",
    "ScannerResetException",
    "ServerNotRunningYetException",
    "UnknownScannerException",
    "WALClosedException",
    "WrongRegionException",
];

impl Error {
    /// `trace` is the exception as Java prints it.
    pub(crate) fn remote(class: &str, trace: &str) -> Self {
        let first_line = trace.lines().next().unwrap_or_default();
        let message = first_line.trim_start_matches(&format!("{class}: ")).chars().take(400).collect();
        Self::Remote { class: class.rsplit(['.', '$']).next().unwrap_or(class).into(), message }
    }

    pub fn is(&self, exception: &str) -> bool {
        matches!(self, Self::Remote { class, .. } if class == exception)
    }

    pub(crate) fn is_busy(&self) -> bool {
        BUSY.iter().any(|class| self.is(class))
    }

    /// Whether the same call may work later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unavailable(_)) || self.is_busy() || UNSETTLED.iter().any(|class| self.is(class))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quorum(message) | Self::Unavailable(message) => f.write_str(message),
            Self::NoCluster(parent) => write!(f, "ZooKeeper has no HBase under {parent}"),
            Self::NoTable(table) => write!(f, "the table {table} does not exist"),
            Self::Remote { class, message } => write!(f, "{class}: {message}"),
            Self::Protocol(message) => write!(f, "a reply from HBase cannot be read: {message}"),
            Self::Lost(server) => {
                write!(f, "the region server {server} has gone, perhaps with writes that skipped the WAL")
            }
            Self::Vetoed => f.write_str("the write was called off"),
        }
    }
}

impl std::error::Error for Error {}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Protocol(error.to_string())
    }
}

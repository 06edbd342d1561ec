//! Bytes to batches. A format cuts UTF-8 bytes into [`Cells`], and those become columns.

mod cells;
pub mod delimited;
pub mod json;
pub mod message;

pub use cells::Cells;
use karez_core::{Code, Error};

/// The most fields in a record.
pub const MAX_COLUMNS: usize = 4096;
/// A format stops at the first record's end past this many bytes, so that its cells stay in the CPU's cache.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Input that cannot be read on from: the end of the bad record is unknown, so it cannot be set aside either.
#[derive(Debug)]
pub struct Malformed {
    pub offset: usize,
    pub error: Error,
}

impl Malformed {
    pub fn new(offset: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { offset, error: Error::new(Code::Source, message).hint(hint) }
    }
}

pub fn encoding(label: Option<&str>) -> karez_core::Result<&'static encoding_rs::Encoding> {
    let label = label.unwrap_or("UTF-8");
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::option("encoding", format!("unknown encoding \"{label}\""))
            .hint("write a name like UTF-8, GBK, GB18030 or Big5")
    })
}

pub trait Format {
    /// Cuts whole records off the start of `data`, which starts at a record, and returns how many bytes they took.
    /// Zero asks for more data. With `at_end` the last record needs no line break.
    fn cut(&mut self, data: &[u8], at_end: bool, cells: &mut Cells) -> Result<usize, Malformed>;
}

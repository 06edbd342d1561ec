//! The vocabulary that the engine and the connectors share. Nothing here does I/O.

mod audit;
mod batch;
mod cast;
mod error;
mod ledger;
mod log;
pub mod names;
pub mod options;
mod schema;
mod sink;
mod source;
pub mod text;
mod types;
mod value;

pub use arrow_array::ArrayRef;
pub use audit::{Audit, Image, Shown};
pub use batch::{Batch, Op};
pub use cast::cast;
pub use error::{Blame, Code, Error, Location, Result};
pub use ledger::{
    Commit, Entries, Entry, Fence, Holder, KeptRow, LEDGER_FORMAT, Ledger, RejectedRow, check_ledger_format,
};
pub use log::{
    Altered, Applier, Change, ColumnChange, Feed, FollowRequest, HistoryRequest, Locate, Log, LogReader, Reached,
    Share, Tracked,
};
pub use schema::{Column, Schema, TableName, expand_references};
pub use sink::{
    Address, Care, ColumnSource, Delivery, Finish, Identity, LoadRequest, NulRule, Phase, Screen, Session, Sink,
    Target, TargetPlan, TargetState, Writer, Written,
};
pub use source::{
    BadRow, Chunk, Extract, Locator, Memo, PlanRequest, Reader, Remembered, Source, SourceContext, SourcePlan,
    SourceTable, Split, describe_fault,
};
pub use types::DataType;
pub use value::{ColumnView, DECIMAL_NAN, INFINITY, NEGATIVE_INFINITY, Value, Values};

/// A short stable digest of anything serialisable, for fingerprints and generated names.
pub fn digest(value: &impl serde::Serialize) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(to_json(value).as_bytes()))
}

/// Serialises Karez's own plain data, which cannot fail.
pub fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data has string keys")
}

/// The serialised name of a plain enum's value.
pub fn word(value: &impl serde::Serialize) -> String {
    to_json(value).replace('"', "")
}

/// Reads back what [`to_json`] wrote.
pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        Error::new(Code::State, format!("saved state cannot be read: {error}"))
            .hint("if the ledger was edited by hand, remove the job's rows with `karez state drop`")
    })
}

/// This very program, even if its file was replaced by an upgrade.
pub fn this_program() -> std::io::Result<std::path::PathBuf> {
    Some("/proc/self/exe".into())
        .filter(|path: &std::path::PathBuf| path.exists())
        .map_or_else(std::env::current_exe, Ok)
}

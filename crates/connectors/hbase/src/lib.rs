//! The `Hbase` sink and source.

mod cells;
mod cluster;
mod row_key;
mod sink;
mod source;

pub use sink::{HbaseSink, HbaseSinkOptions};
pub use source::{HbaseSource, HbaseSourceOptions};

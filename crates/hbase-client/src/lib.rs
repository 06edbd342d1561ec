//! A blocking client for HBase 2's own RPC protocol, with simple authentication.
//!
//! It finds the cluster through ZooKeeper, caches regions, and retries through splits, moves and restarts.

mod admin;
mod batch;
mod cell;
mod client;
mod durability;
mod error;
mod proto;
mod quorum;
mod regions;
mod rows;
mod rpc;
mod scan;

pub use admin::TableState;
pub use batch::{BatchWriter, WriteOptions};
pub use cell::{Cell, CellKind, MAX_ROW_KEY, Mutations, Row, SERVER_TIME};
pub use client::{Client, Config};
pub use error::{Error, Result};
pub use regions::{Region, Server, TableName};
pub use rows::Condition;
pub use scan::{Scan, Scanner};

//! The `karez` binary against real servers. `cargo xtask test` starts them; without them these tests fail.

mod cdc;
mod conformance;
mod copy;
mod databases;
mod docs;
mod files;
mod flink;
mod hbase;
mod hbase_faults;
mod hdfs;
mod jobs;
mod kafka;
mod ledger;
mod logins;
mod mysql;
mod oracle;
mod server;
mod sqlite;
mod support;
mod tables;
mod values;
mod verify;
mod warehouses;
mod watch;

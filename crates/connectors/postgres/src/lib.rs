//! PostgreSQL, and the servers that speak its protocol: Greenplum and OushuDB.

mod catalog;
mod config;
mod connection;
mod copy;
mod dialect;
mod failure;
mod tls;
mod types;

use karez_core::{Result, Session};
use karez_sql::{Connection, Database, JdbcSinkOptions};

pub const URL_PREFIXES: [&str; 2] = ["jdbc:postgresql:", "jdbc:oushudb:"];

pub struct Postgres {
    config: config::Config,
}

impl Postgres {
    pub fn new(options: &JdbcSinkOptions) -> Result<Self> {
        config::Config::new(options).map(|config| Self { config })
    }
}

impl Database for Postgres {
    fn address(&self) -> String {
        self.config.address.clone()
    }

    fn takes_one_writer(&self) -> bool {
        false
    }

    fn connect(&self, session: &Session) -> Result<Box<dyn Connection>> {
        Ok(Box::new(connection::PgConnection::open(&self.config, session)?))
    }
}

//! All that the server keeps, in one SQLite file.

mod definitions;
mod runs;
pub mod seal;
mod users;

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use definitions::{Cluster, ClusterDraft};
use karez_core::{Code, Error, Result};
pub use runs::{Level, LogLine, Run, RunState, Trigger};
use rusqlite::{Connection, Params, Row};
use schemars::JsonSchema;
use seal::Seal;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use users::{Role, Token, User};

use crate::problem::{Problem, Reply};

/// The store's format is the number of these that it has had. A released one never changes.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// Something with the id that the store gave it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Stored{T}")]
pub struct Stored<T> {
    pub id: i64,
    #[serde(flatten)]
    pub body: T,
}

pub struct Store {
    database: Mutex<Connection>,
    seal: Seal,
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Reply<T> {
    Ok(karez_core::from_json(&row.get::<_, String>(column)?)?)
}

impl Store {
    pub fn open(path: &Path, key_file: &Path) -> Result<Self> {
        // SQLite gives its other files the rights of this one.
        OpenOptions::new().append(true).create(true).mode(0o600).open(path).map_err(crate::cannot("open the store"))?;
        let mut database = Connection::open(path).map_err(Problem::from)?;
        let format: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(Problem::from)?;
        let Some(missing) = MIGRATIONS.get(format as usize..) else {
            let message =
                format!("{} has format {format}, and this Karez reads format {}", path.display(), MIGRATIONS.len());
            return Err(Error::new(Code::State, message).hint("upgrade Karez"));
        };
        let seal = Seal::open(key_file, format == 0)?;
        let mut migrate = || {
            database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")?;
            let transaction = database.transaction()?;
            missing.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
            transaction.execute("INSERT OR IGNORE INTO settings VALUES ('key check', ?)", [seal.close(&true)])?;
            transaction.commit()
        };
        migrate().map_err(Problem::from)?;
        let store = Self { database: database.into(), seal };
        store.all("SELECT sealed FROM settings WHERE name = 'key check'", [], |row| store.unsealed::<bool>(row, 0))?;
        Ok(store)
    }

    fn lock(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unsealed<T: DeserializeOwned>(&self, row: &Row, column: usize) -> Reply<T> {
        self.seal.read(&row.get::<_, Vec<u8>>(column)?)
    }

    fn all<T>(&self, sql: &str, parameters: impl Params, read: impl Fn(&Row) -> Reply<T>) -> Reply<Vec<T>> {
        self.lock().prepare_cached(sql)?.query_and_then(parameters, read)?.collect()
    }

    /// `what` names the thing that is missing if no row comes.
    fn one<T>(&self, what: &str, sql: &str, parameters: impl Params, read: impl Fn(&Row) -> Reply<T>) -> Reply<T> {
        self.all(sql, parameters, read)?.pop().ok_or_else(|| Problem::not_found(what))
    }

    /// For a statement that ends in `RETURNING id`.
    fn change(&self, what: &str, sql: &str, parameters: impl Params) -> Reply<i64> {
        self.one(what, sql, parameters, |row| Ok(row.get(0)?))
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Reply<()> {
        Ok(self.lock().prepare_cached(sql)?.execute(parameters).map(drop)?)
    }
}

//! Connections, their metadata, clusters and tasks. Saving with no id adds one.

use jiff::Timestamp;
use karez_core::to_json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Store, Stored, json};
use crate::connection::Connection;
use crate::metadata::Metadata;
use crate::problem::Reply;
use crate::task::{Listed, Outline, Task};

/// A Flink cluster.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClusterDraft {
    pub name: String,
    /// Of its REST API.
    pub url: String,
}

pub type Cluster = Stored<ClusterDraft>;

impl Store {
    pub fn connections(&self) -> Reply<Vec<Stored<Connection>>> {
        self.all("SELECT id, sealed FROM connections ORDER BY name", [], |row| {
            Ok(Stored { id: row.get(0)?, body: self.unsealed(row, 1)? })
        })
    }

    pub fn connection(&self, id: i64) -> Reply<Connection> {
        self.one("connection", "SELECT sealed FROM connections WHERE id = ?", [id], |row| self.unsealed(row, 0))
    }

    pub fn save_connection(&self, id: Option<i64>, connection: &Connection) -> Reply<i64> {
        let sql = "INSERT INTO connections VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = ?2, sealed = ?3 RETURNING id";
        self.change("connection", sql, (id, &connection.name, self.seal.close(connection)))
    }

    pub fn delete_connection(&self, id: i64) -> Reply<()> {
        self.change("connection", "DELETE FROM connections WHERE id = ? RETURNING id", [id]).map(drop)
    }

    pub fn metadata(&self, connection: i64) -> Reply<Vec<Stored<Metadata>>> {
        let sql = "SELECT id, body FROM metadata WHERE connection = ? ORDER BY name";
        self.all(sql, [connection], |row| Ok(Stored { id: row.get(0)?, body: json(row, 1)? }))
    }

    pub fn save_metadata(&self, connection: i64, id: Option<i64>, metadata: &Metadata) -> Reply<i64> {
        let sql =
            "INSERT INTO metadata VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = ?3, body = ?4 RETURNING id";
        self.change("metadata", sql, (id, connection, &metadata.name, to_json(metadata)))
    }

    pub fn delete_metadata(&self, id: i64) -> Reply<()> {
        self.execute("DELETE FROM metadata WHERE id = ?", [id])
    }

    pub fn clusters(&self) -> Reply<Vec<Cluster>> {
        self.all("SELECT * FROM clusters ORDER BY name", [], |row| {
            Ok(Stored { id: row.get(0)?, body: ClusterDraft { name: row.get(1)?, url: row.get(2)? } })
        })
    }

    pub fn cluster_url(&self, id: i64) -> Reply<String> {
        self.one("cluster", "SELECT url FROM clusters WHERE id = ?", [id], |row| Ok(row.get(0)?))
    }

    pub fn save_cluster(&self, id: Option<i64>, cluster: &ClusterDraft) -> Reply<i64> {
        let sql =
            "INSERT INTO clusters VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = ?2, url = ?3 RETURNING id";
        self.change("cluster", sql, (id, &cluster.name, &cluster.url))
    }

    pub fn delete_cluster(&self, id: i64) -> Reply<()> {
        self.change("cluster", "DELETE FROM clusters WHERE id = ? RETURNING id", [id]).map(drop)
    }

    fn listed(&self, condition: &str, value: i64) -> Reply<Vec<Listed>> {
        self.all(
            &format!("SELECT id, name, body, next_run, failures FROM tasks WHERE {condition} ORDER BY id DESC"),
            [value],
            |row| {
                let next_run = row.get::<_, Option<i64>>(3)?.and_then(|second| Timestamp::from_second(second).ok());
                Ok(Listed {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    outline: json(row, 2)?,
                    next_run,
                    failures: row.get(4)?,
                })
            },
        )
    }

    pub fn tasks(&self) -> Reply<Vec<Listed>> {
        self.listed("id > ?", 0)
    }

    pub fn due_tasks(&self, now: Timestamp) -> Reply<Vec<Listed>> {
        self.listed("next_run <= ?", now.as_second())
    }

    pub fn listed_task(&self, id: i64) -> Reply<Listed> {
        self.listed("id = ?", id)?.pop().ok_or_else(|| crate::problem::Problem::not_found("task"))
    }

    pub fn task(&self, id: i64) -> Reply<Task> {
        self.one("task", "SELECT sealed FROM tasks WHERE id = ?", [id], |row| self.unsealed(row, 0))
    }

    pub fn save_task(&self, id: Option<i64>, task: &Task, outline: &Outline) -> Reply<i64> {
        let sql = "INSERT INTO tasks (id, name, body, sealed) VALUES (?, ?, ?, ?) \
                   ON CONFLICT (id) DO UPDATE SET name = ?2, body = ?3, sealed = ?4 RETURNING id";
        self.change("task", sql, (id, &task.name, to_json(outline), self.seal.close(task)))
    }

    pub fn set_next_run(&self, id: i64, time: Option<Timestamp>) -> Reply<()> {
        self.execute("UPDATE tasks SET next_run = ? WHERE id = ?", (time.map(Timestamp::as_second), id))
    }

    pub fn count_failure(&self, id: i64) -> Reply<()> {
        self.execute("UPDATE tasks SET failures = failures + 1 WHERE id = ?", [id])
    }

    pub fn delete_task(&self, id: i64) -> Reply<()> {
        self.change("task", "DELETE FROM tasks WHERE id = ? RETURNING id", [id]).map(drop)
    }
}

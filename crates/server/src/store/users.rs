use jiff::Timestamp;
use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Store, json};
use crate::problem::Reply;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Admin,
    Viewer,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct User {
    pub id: i64,
    pub name: String,
    pub role: Role,
    /// Its hash.
    #[serde(skip)]
    pub password: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Token {
    pub id: i64,
    pub name: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// Shown once, when the token is made.
    pub secret: Option<String>,
}

fn user(row: &Row) -> Reply<User> {
    Ok(User { id: row.get(0)?, name: row.get(1)?, role: json(row, 2)?, password: row.get(3)? })
}

impl Store {
    pub fn users(&self) -> Reply<Vec<User>> {
        self.all("SELECT * FROM users ORDER BY name", [], user)
    }

    /// With no id, adds the user.
    pub fn save_user(&self, id: Option<i64>, name: &str, role: Role, password: &str) -> Reply<User> {
        let sql =
            "INSERT INTO users VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET role = ?3, password = ?4 RETURNING *";
        self.one("user", sql, (id, name, karez_core::to_json(&role), password), user)
    }

    pub fn delete_user(&self, id: i64) -> Reply<()> {
        self.change("user", "DELETE FROM users WHERE id = ? RETURNING id", [id]).map(drop)
    }

    pub fn add_credential(
        &self,
        user: i64,
        hash: &str,
        name: Option<&str>,
        expires_at: Option<Timestamp>,
    ) -> Reply<i64> {
        let (now, expiry) = (Timestamp::now().as_second(), expires_at.map(Timestamp::as_second));
        self.execute("DELETE FROM credentials WHERE expires_at < ?", [now])?;
        self.change(
            "user",
            "INSERT INTO credentials VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
            (user, hash, name, now, expiry),
        )
    }

    pub fn holder(&self, hash: &str, is_token: bool) -> Reply<Option<User>> {
        let sql = "SELECT u.* FROM credentials c JOIN users u ON u.id = c.user \
                   WHERE c.hash = ? AND (c.name IS NOT NULL) = ? AND coalesce(c.expires_at > ?, true)";
        Ok(self.all(sql, (hash, is_token, Timestamp::now().as_second()), user)?.pop())
    }

    pub fn end_session(&self, hash: &str) -> Reply<()> {
        self.execute("DELETE FROM credentials WHERE hash = ?", [hash])
    }

    pub fn revoke_credentials_of(&self, user: i64, except: &str) -> Reply<()> {
        self.execute("DELETE FROM credentials WHERE user = ? AND hash <> ?", (user, except))
    }

    pub fn tokens(&self, user: i64) -> Reply<Vec<Token>> {
        self.all("SELECT id, name, created_at FROM credentials WHERE user = ? AND name IS NOT NULL", [user], |row| {
            let created_at = Timestamp::from_second(row.get(2)?).unwrap_or_default();
            Ok(Token { id: row.get(0)?, name: row.get(1)?, created_at, secret: None })
        })
    }

    pub fn delete_token(&self, user: i64, id: i64) -> Reply<()> {
        let sql = "DELETE FROM credentials WHERE user = ? AND id = ? AND name IS NOT NULL RETURNING id";
        self.change("token", sql, (user, id)).map(drop)
    }
}

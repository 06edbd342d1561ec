//! Passwords, sessions and tokens. Only hashes of them are stored.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use sha2::{Digest, Sha256};

use crate::problem::{Problem, Reply};
use crate::store::User;
use crate::store::seal::random;

pub const SESSION_LIFE: Duration = Duration::from_secs(7 * 86_400);
const THROTTLE_WINDOW: Duration = Duration::from_secs(60);
const FAILURES_PER_NAME: usize = 5;
const FAILURES_PER_PEER: usize = 20;

pub fn new_secret() -> String {
    hex::encode(random::<32>())
}

pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Only a page of this server can read it, so a request that has it comes from one.
pub fn csrf_token(session: &str) -> String {
    hash(&format!("csrf {session}"))
}

pub fn hash_password(password: &str) -> Reply<String> {
    if password.chars().count() < 10 || password.len() > 1000 {
        return Err(Problem::invalid("/password", "a password has 10 to 1000 characters"));
    }
    let hashed = Argon2::default().hash_password(password.as_bytes());
    hashed.map(|hash| hash.to_string()).map_err(|error| Problem::new("internal", error.to_string()))
}

#[derive(Default)]
pub struct Accounts {
    /// The hash of the link's secret, until it is used.
    setup: Mutex<Option<String>>,
    /// The recent ones, by peer and by name. Its lock also lets only one password be checked at a time.
    failures: Mutex<HashMap<String, Vec<Instant>>>,
}

impl Accounts {
    pub fn begin_setup(&self) -> String {
        let secret = new_secret();
        *self.setup.lock().unwrap_or_else(PoisonError::into_inner) = Some(hash(&secret));
        secret
    }

    /// The link is used up only if `work` succeeds.
    pub fn set_up<T>(&self, secret: &str, work: impl FnOnce() -> Reply<T>) -> Reply<T> {
        let mut setup = self.setup.lock().unwrap_or_else(PoisonError::into_inner);
        if *setup != Some(hash(secret)) {
            return Err(Problem::new("forbidden", "this link is wrong, or has been used")
                .hint("the server prints a new one when it is started with --reset-password"));
        }
        work().inspect(|_| *setup = None)
    }

    /// It takes as long for a name that no user has.
    pub fn check_password(&self, peer: IpAddr, name: &str, user: Option<User>, password: &str) -> Reply<Option<User>> {
        static NOBODYS: LazyLock<String> = LazyLock::new(|| hash_password(&new_secret()).unwrap_or_default());
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        failures.values_mut().for_each(|times| times.retain(|time| time.elapsed() < THROTTLE_WINDOW));
        failures.retain(|_, times| !times.is_empty());
        let limits = [(format!("peer {peer}"), FAILURES_PER_PEER), (hash(name), FAILURES_PER_NAME)];
        if limits.iter().any(|(key, limit)| failures.get(key).is_some_and(|times| times.len() >= *limit)) {
            return Err(Problem::new("throttled", "too many wrong passwords").hint("try again in a minute"));
        }
        let stored = PasswordHash::new(user.as_ref().map_or(&*NOBODYS, |user| &user.password));
        let is_right =
            stored.is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok());
        limits
            .into_iter()
            .filter(|_| !is_right)
            .for_each(|(key, _)| failures.entry(key).or_default().push(Instant::now()));
        Ok(user.filter(|_| is_right))
    }
}

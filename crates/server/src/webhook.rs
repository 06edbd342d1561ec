//! Tells another system that a task has failed or fallen behind.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::MASK;
use crate::problem::{Problem, Reply};

const TRIES: u32 = 3;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    /// It may hold a token, so it is shown as `********`, and sending that keeps it.
    pub url: String,
    pub max_lag_seconds: Option<f64>,
}

impl Webhook {
    pub fn complete(&mut self, stored: Option<&Self>) -> Reply<()> {
        if let Some(stored) = stored.filter(|_| self.url == MASK) {
            self.url.clone_from(&stored.url);
        }
        if !url::Url::parse(&self.url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) {
            return Err(Problem::invalid("/webhook/url", "write an address that starts with http:// or https://"));
        }
        if self.max_lag_seconds.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Problem::invalid("/webhook/max_lag_seconds", "it must be more than zero"));
        }
        Ok(())
    }

    /// Blocks. A failure does not show the address.
    pub fn post(&self, body: &Value) -> Result<(), String> {
        let (agent, mut failure) = (karez_flink::http_agent(Duration::from_secs(10), true), String::new());
        for wait in 0..TRIES {
            std::thread::sleep(Duration::from_secs((2 * wait).into()));
            failure = match agent.post(&self.url).send_json(body) {
                Ok(answer) if answer.status().is_success() => return Ok(()),
                Ok(answer) => format!("it answers {}", answer.status()),
                Err(_) => "it cannot be reached".into(),
            };
        }
        Err(failure)
    }
}

//! Polls the launcher for a job's events. Flink takes such requests only as serialised Java objects.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use karez_core::{Code, Error, Result};
use serde_json::json;

use crate::Cluster;

/// The launcher's operator.
const ADDRESS: &str = "1a7b00d23f514539c0e9aa780271a52d";
/// A `karez.flink.Poll`, up to the values of its three fields.
const POLL: &[u8] =
    b"\xac\xed\0\x05sr\0\x10karez.flink.Poll\0\0\0\0\0\0\0\x01\x02\0\x03J\0\x06clientJ\0\x06cursorZ\0\x04stopxp";
/// A `byte[]`, up to its length.
const BYTES: &[u8] = b"ur\0\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\0\0xp";

#[derive(Debug, Clone, PartialEq)]
pub enum Phase {
    /// Not all of its slots are up.
    Waiting,
    Running,
    /// With Flink's word for how.
    Ended(String),
}

pub(crate) fn is_final(state: &str) -> bool {
    matches!(state, "FINISHED" | "FAILED" | "CANCELED")
}

pub struct Watch<'a> {
    cluster: &'a Cluster,
    job: &'a str,
    client: u64,
    cursor: u64,
    is_drained: bool,
}

impl<'a> Watch<'a> {
    pub fn new(cluster: &'a Cluster, job: &'a str) -> Self {
        Self { cluster, job, client: fastrand::u64(..1 << 63), cursor: 0, is_drained: false }
    }

    /// The events since the last call. With `stop`, also asks the job to commit and end.
    pub fn poll(&mut self, stop: bool) -> Result<(Phase, Vec<String>)> {
        // The launcher does not answer before the job runs, between its attempts, or after its end.
        if let Some(polled) = (!self.is_drained).then(|| self.ask(stop).ok()).flatten() {
            return Ok(polled);
        }
        let status = self.cluster.get(&format!("jobs/{}/status", self.job))?;
        let phase = match status["status"].as_str().unwrap_or_default() {
            ended if is_final(ended) => Phase::Ended(ended.into()),
            _ if self.is_drained => Phase::Running,
            _ => Phase::Waiting,
        };
        Ok((phase, Vec::new()))
    }

    fn ask(&mut self, stop: bool) -> Result<(Phase, Vec<String>)> {
        let request = [POLL, &self.client.to_be_bytes(), &self.cursor.to_be_bytes(), &[stop.into()]].concat();
        let path = format!("jobs/{}/coordinators/{ADDRESS}", self.job);
        let answer =
            self.cluster.post(&path, &json!({ "serializedCoordinationRequest": BASE64_STANDARD.encode(request) }))?;
        let mut read = || {
            let reply = BASE64_STANDARD.decode(answer["serializedCoordinationResult"].as_str()?).ok()?;
            let (length, rest) = reply[memchr::memmem::find(&reply, BYTES)? + BYTES.len()..].split_first_chunk()?;
            let mut lines = str::from_utf8(rest.get(..u32::from_be_bytes(*length) as usize)?).ok()?.lines();
            let (first, phase) = lines.next()?.split_once(' ')?;
            let events: Vec<String> = lines.map(Into::into).collect();
            (self.cursor, self.is_drained) =
                (first.parse::<u64>().ok()? + events.len() as u64, phase == "over" && events.is_empty());
            Some((if phase == "waiting" { Phase::Waiting } else { Phase::Running }, events))
        };
        read().ok_or_else(|| Error::new(Code::Worker, "the launcher's answer cannot be read"))
    }
}

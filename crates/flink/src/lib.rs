//! A Flink cluster, through its REST API. The launcher in `flink/` is the other side.

mod jar;
mod watch;

use std::time::Duration;

pub use jar::Package;
use karez_core::{Code, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
pub use watch::{Phase, Watch};

/// Trusts the system's authorities, and follows no redirect. TLS takes the provider that the program has installed.
pub fn http_agent(patience: Duration, uses_proxy: bool) -> Agent {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
    let config = Agent::config_builder().tls_config(tls.build()).http_status_as_error(false).max_redirects(0);
    let config =
        config.timeout_connect(Some(patience.min(Duration::from_secs(10)))).timeout_recv_response(Some(patience));
    config.timeout_recv_body(Some(patience)).proxy(ureq::Proxy::try_from_env().filter(|_| uses_proxy)).build().into()
}

#[derive(Debug, Deserialize)]
pub struct Overview {
    #[serde(rename = "flink-version")]
    pub version: String,
    #[serde(rename = "slots-total")]
    pub slots: usize,
    #[serde(rename = "slots-available")]
    pub free_slots: usize,
}

pub struct Cluster {
    url: String,
    agent: Agent,
}

impl Cluster {
    pub fn new(url: &str, patience: Duration) -> Result<Self> {
        let url = if url.contains("://") { url.trim().to_owned() } else { format!("http://{}", url.trim()) };
        let is_plain = |uri: ureq::http::Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        if !url.parse().is_ok_and(is_plain) || url.contains(['?', '#']) {
            return Err(Error::option("url", "that is not the address of a Flink cluster")
                .hint("write it like http://host:8081"));
        }
        Ok(Self { url: url.trim_end_matches('/').into(), agent: http_agent(patience, false) })
    }

    fn answer(&self, sent: std::result::Result<Response<ureq::Body>, ureq::Error>) -> Result<Value> {
        let failure = |code, said: &dyn std::fmt::Display| Error::new(code, format!("Flink at {}: {said}", self.url));
        let lost = |error: ureq::Error| {
            failure(Code::Connection, &error).hint("check the address of the JobManager's REST API")
        };
        let mut response = sent.map_err(lost)?;
        let answer: Value = response.body_mut().with_config().limit(1 << 30).read_json().map_err(lost)?;
        if response.status().is_success() {
            return Ok(answer);
        }
        let said = answer["errors"].as_array().and_then(|errors| errors.last()?.as_str()).unwrap_or_default();
        Err(failure(Code::Worker, &root_cause(said)))
    }

    fn get(&self, path: &str) -> Result<Value> {
        self.answer(self.agent.get(format!("{}/{path}", self.url)).call())
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.answer(self.agent.post(format!("{}/{path}", self.url)).send_json(body))
    }

    pub fn overview(&self) -> Result<Overview> {
        serde_json::from_value(self.get("overview")?)
            .map_err(|_| Error::new(Code::Connection, format!("{} does not answer as Flink does", self.url)))
    }

    /// Returns the job's id. The uploaded jar holds passwords, so it is removed at once.
    pub fn submit(&self, package: &Package, name: &str, slots: usize, interval: Duration) -> Result<String> {
        let (content_type, form) = package.form()?;
        let uploaded =
            self.answer(self.agent.post(format!("{}/jars/upload", self.url)).content_type(content_type).send(form));
        let uploaded =
            uploaded.map_err(|error| error.hint("the cluster must take jars: see its `web.submit.enable`"))?;
        let jar = format!(
            "jars/{}",
            uploaded["filename"].as_str().unwrap_or_default().rsplit('/').next().unwrap_or_default()
        );
        let started = self.post(
            &format!("{jar}/run"),
            &json!({ "programArgsList": [name, slots.to_string(), interval.as_millis().max(10).to_string()] }),
        );
        self.agent.delete(format!("{}/{jar}", self.url)).call().ok();
        Ok(started?["jobid"].as_str().unwrap_or_default().into())
    }

    /// Ends a job at once, with no last commit.
    pub fn cancel(&self, job: &str) -> Result<()> {
        self.answer(self.agent.patch(format!("{}/jobs/{job}?mode=cancel", self.url)).send_empty()).map(drop)
    }

    /// Says whether any job of this name had not yet ended.
    pub fn cancel_named(&self, name: &str) -> Result<bool> {
        let all = self.get("jobs/overview")?;
        let is_open = |job: &&Value| job["name"] == name && !watch::is_final(job["state"].as_str().unwrap_or_default());
        let open: Vec<&Value> = all["jobs"].as_array().into_iter().flatten().filter(is_open).collect();
        open.iter().try_for_each(|job| self.cancel(job["jid"].as_str().unwrap_or_default()))?;
        Ok(!open.is_empty())
    }

    /// Refuses the id of anything but a Karez job.
    pub fn check_job(&self, job: &str) -> Result<()> {
        if job.len() != 32 || !job.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::job("a Flink job's id is 32 hexadecimal digits"));
        }
        match self.get(&format!("jobs/{job}"))?["vertices"][0]["name"].as_str() {
            Some(name) if !name.ends_with("karez") => Err(Error::job(format!("the Flink job {job} is not Karez's"))),
            _ => Ok(()),
        }
    }

    /// Why the job last failed or restarted.
    pub fn last_failure(&self, job: &str) -> Option<String> {
        Some(root_cause(
            self.get(&format!("jobs/{job}/exceptions")).ok()?["exceptionHistory"]["entries"][0]["stacktrace"]
                .as_str()?,
        ))
    }
}

fn root_cause(trace: &str) -> String {
    trace.rsplit("Caused by: ").next().and_then(|cause| cause.lines().next()).unwrap_or_default().into()
}

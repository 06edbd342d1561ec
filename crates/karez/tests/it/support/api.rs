//! A running `karez serve`, as a client of its API sees it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;

use super::{Bench, Running, Server};

pub const PASSWORD: &str = "a long password";

pub struct Answer {
    pub status: u16,
    pub cookie: String,
    pub text: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json()
    }

    #[track_caller]
    pub fn refused(&self, status: u16, field: &str, words: &str) {
        assert_eq!((self.status, self.json()["field"].as_str().unwrap_or_default()), (status, field), "{}", self.text);
        assert!(self.text.contains(words), "{}", self.text);
    }
}

pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &Value) -> Answer {
    let agent: Agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let request = Request::builder().method(method).uri(url).header("content-type", "application/json");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let sent = if body.is_null() {
        agent.run(request.body(()).unwrap())
    } else {
        agent.run(request.body(body.to_string()).unwrap())
    };
    let mut answer = sent.unwrap();
    let cookie = answer.headers().get("set-cookie").map_or("", |cookie| cookie.to_str().unwrap()).to_owned();
    Answer { status: answer.status().as_u16(), cookie, text: answer.body_mut().read_to_string().unwrap() }
}

#[track_caller]
pub fn eventually<T: std::fmt::Debug>(mut look: impl FnMut() -> T, is_it: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if is_it(&seen) {
            return seen;
        }
        assert!(started.elapsed().as_secs() < 120, "it stays {seen:?}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub struct Api {
    pub running: Running,
    pub bench: Bench,
    pub url: String,
    pub token: String,
}

fn serve(bench: &Bench) -> (Running, String) {
    let mut running = bench.start(&["serve", "--listen", "127.0.0.1:0", "--data", "data", "--demo"]);
    let url = running.next_line().rsplit(' ').next().unwrap().to_owned();
    (running, url)
}

impl Api {
    /// With no user yet. Also returns the secret of the printed link.
    pub fn bare() -> (Self, String) {
        let bench = Bench::new(Server::Postgres);
        let (mut running, url) = serve(&bench);
        let secret = running.next_line().rsplit('#').next().unwrap().to_owned();
        (Self { running, bench, url, token: String::new() }, secret)
    }

    pub fn new() -> Self {
        let (mut api, secret) = Self::bare();
        api.token = api.token_for(&api.call("POST", "setup", json!({ "token": secret, "password": PASSWORD })));
        api
    }

    pub fn token_for(&self, login: &Answer) -> String {
        let session = login.ok();
        let headers =
            [("cookie", login.cookie.split(';').next().unwrap()), ("x-csrf-token", session["csrf"].as_str().unwrap())];
        request("POST", &format!("{}/api/tokens", self.url), &headers, &json!({ "name": "tests" })).ok()["secret"]
            .as_str()
            .unwrap()
            .into()
    }

    /// After the last one has ended.
    pub fn restart(&mut self) {
        eventually(|| self.running.has_ended(), |ended| *ended);
        (self.running, self.url) = serve(&self.bench);
    }

    pub fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        let url =
            if path.starts_with('/') { format!("{}{path}", self.url) } else { format!("{}/api/{path}", self.url) };
        request(method, &url, &[("authorization", &format!("Bearer {}", self.token))], &body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).ok()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, body).ok()
    }

    pub fn connect(&self, kind: &str, options: Value) -> i64 {
        self.post("connections", json!({ "name": kind, "kind": kind, "options": options }))["id"].as_i64().unwrap()
    }

    /// A task from the folder `in`, whose files have the column `id`, into the database's table `t`.
    pub fn file_task(&self, source: Value, rest: Value) -> Value {
        self.bench.write("in/_SUCCESS", "");
        let files = self.connect("local", json!({ "working_directory": self.bench.path("in") }));
        let columns = json!([{ "name": "id", "type": "int" }]);
        self.post(
            &format!("connections/{files}/metadata"),
            json!({ "name": "ids", "format": "csv", "delimiter": ",", "columns": columns }),
        );
        let target = self.connect(
            "postgres",
            json!({ "url": self.bench.database.url(), "user": "postgres", "password": "hunter2" }),
        );
        let mut options = json!({ "path": "", "tables_configs": [{ "metadata": "ids", "schema": { "table": "t" } }] });
        options.as_object_mut().unwrap().extend(source.as_object().unwrap().clone());
        let (source, sink) = (
            json!({ "plugin": "LocalFile", "connection": files, "options": options }),
            json!({ "plugin": "Jdbc", "connection": target }),
        );
        let env = json!({ "checkpoint.interval": 50, "max_rejected_rows": 1, "job.retry.times": 0 });
        let mut task = json!({ "name": "任务 \"1\"", "job": { "env": env, "sources": [source], "sinks": [sink] } });
        task.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        task
    }

    /// Returns the summary of task 1.
    #[track_caller]
    pub fn await_state(&self, state: &str) -> Value {
        eventually(|| self.get("tasks/1/status")["summary"].clone(), |summary| summary["state"] == state)
    }

    #[track_caller]
    pub fn await_ids(&self, ids: &[&str]) {
        eventually(|| self.bench.database.tables(), |tables| tables.contains(&"t".into()));
        eventually(|| self.bench.rows("SELECT id FROM t ORDER BY id"), |rows| rows == ids);
    }
}

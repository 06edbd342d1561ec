//! A server with many streaming tasks: how quickly it lists them, and how much memory all of them take.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::logs::{Lab, Origin, at_target};
use crate::output;

const TASKS: usize = 50;
const ROUNDS: usize = 100;
const ROWS_A_ROUND: usize = 20;

struct Api {
    agent: ureq::Agent,
    url: String,
    cookie: String,
    csrf: String,
}

impl Api {
    fn set_up(server: &mut Child) -> Result<Self> {
        let mut lines = BufReader::new(server.stdout.as_mut().context("piped")?).lines();
        let mut last_part = |separator| -> Result<String> {
            Ok(lines.next().context("the server has ended")??.rsplit(separator).next().unwrap_or_default().into())
        };
        let (url, token) = (last_part(' ')? + "/api", last_part('#')?);
        let agent = crate::loopback_agent();
        let mut answer = agent.post(format!("{url}/setup")).send_json(json!({ "token": token, "password": token }))?;
        let cookie = answer.headers()["set-cookie"].to_str()?.split(';').next().unwrap_or_default().into();
        let csrf = answer.body_mut().read_json::<Value>()?["csrf"].as_str().unwrap_or_default().into();
        Ok(Self { agent, url, cookie, csrf })
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let request = self.agent.post(format!("{}/{path}", self.url)).header("cookie", &self.cookie);
        Ok(request.header("x-csrf-token", &self.csrf).send_json(body)?.body_mut().read_json()?)
    }

    fn tasks(&self) -> Result<Vec<Value>> {
        Ok(self
            .agent
            .get(format!("{}/tasks", self.url))
            .header("cookie", &self.cookie)
            .call()?
            .body_mut()
            .read_json()?)
    }
}

/// Of the server and its children, by a field of `smaps_rollup`.
fn megabytes(server: &Child, field: &str) -> Result<u64> {
    let (id, mut kilobytes) = (server.id().to_string(), 0);
    for process in output(Command::new("pgrep").args(["-P", &id]))?.lines().chain([&*id]) {
        let usage = fs::read_to_string(format!("/proc/{process}/smaps_rollup"))?;
        let line = usage.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        kilobytes += line.trim_end_matches("kB").trim().parse::<u64>()?;
    }
    Ok(kilobytes / 1024)
}

fn wait_for(what: &str, has_come: impl Fn() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !has_come()? {
        ensure!(started.elapsed().as_secs() < 120, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

fn measure(lab: &Lab, server: &mut Child) -> Result<()> {
    let (api, tables) = (Api::set_up(server)?, (0..TASKS).map(|number| format!("t{number}")));
    let for_each = |sql: &dyn Fn(String) -> String| tables.clone().map(sql).collect::<Vec<_>>();
    let create = |table| format!("create table {table} (id int auto_increment primary key, note varchar(100));");
    lab.in_bench(&format!("set global max_connections = 500;{}", for_each(&create).concat()))?;
    for table in tables.clone() {
        let task =
            api.post("task-imports", &json!({ "name": table, "text": lab.job(&table, "job.mode = STREAMING") }))?;
        api.post(&format!("tasks/{}/start", task["id"]), &json!({}))?;
    }
    wait_for("the streams", || Ok(api.tasks()?.iter().all(|task| task["lag_seconds"].is_number())))?;

    let rows = ["(repeat('x', 100))"; ROWS_A_ROUND].join(",");
    let inserts = for_each(&|table| format!("insert into {table} (note) values {rows};\n")).concat();
    let script = format!("{inserts}do sleep(0.2);\n").repeat(ROUNDS);
    let (mut times, mut memory) = (Vec::new(), [0, 0]);
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| lab.in_bench(&script));
        while !writing.is_finished() {
            let asked = Instant::now();
            ensure!(api.tasks()?.iter().filter(|task| task["state"] == "running").count() == TASKS, "a task has ended");
            times.push(asked.elapsed());
            memory = [memory[0].max(megabytes(server, "Pss:")?), memory[1].max(megabytes(server, "Rss:")?)];
            std::thread::sleep(Duration::from_millis(100));
        }
        writing.join().expect("it does not panic")
    })?;
    let total = format!("select {}", for_each(&|table| format!("(select count(*) from {table})")).join(" + "));
    wait_for("the rows", || Ok(at_target(&total)? == (TASKS * ROUNDS * ROWS_A_ROUND).to_string()))?;
    times.sort();
    println!("  {} lists: median {:.1?}, slowest {:.1?}", times.len(), times[times.len() / 2], times[times.len() - 1]);
    println!("  peak memory: {} MB, or {} MB if shared pages count in each process", memory[0], memory[1]);
    Ok(())
}

pub fn run(scale: f64) -> Result<()> {
    let (lab, data) = (Lab::new(Origin::Mysql, scale)?, crate::services::home()?.join("bench-server"));
    lab.clear()?;
    fs::remove_dir_all(&data).ok();
    let mut serve = Command::new(crate::target().join("release/karez"));
    let mut server =
        serve.args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(data).stdout(Stdio::piped()).spawn()?;
    let measured = measure(&lab, &mut server);
    server.kill().and_then(|()| server.wait())?;
    measured
}

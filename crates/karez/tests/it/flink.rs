//! Jobs on real Flink clusters of two TaskManagers.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::kafka::faults::Model;
use crate::support::api::{Api, eventually, request};
use crate::support::hbase::HbaseBench;
use crate::support::hdfs::Folder;
use crate::support::kafka::Topic;
use crate::support::{Bench, Kind, Pair, Running, Server, csv, job, send_signal, servers_folder, xtask};
use crate::watch::Watched;

const PASSWORD: &str = "password = hunter2";

struct Flink {
    service: &'static str,
    folder: String,
    url: String,
    _turn: MutexGuard<'static, ()>,
}

impl Flink {
    fn current() -> Self {
        Self::new("flink", "current", 15581)
    }

    fn new(service: &'static str, name: &str, port: u16) -> Self {
        static TURNS: Mutex<()> = Mutex::new(());
        let _turn = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
        let flink = Self {
            service,
            folder: format!("{}/data-flink-{name}", servers_folder()),
            url: format!("http://127.0.0.1:{port}"),
            _turn,
        };
        flink.revive();
        for job in flink.get("jobs")["jobs"].as_array().unwrap() {
            request("PATCH", &format!("{}/jobs/{}", flink.url, job["id"].as_str().unwrap()), &[], &json!({}));
        }
        flink.await_idle();
        flink
    }

    fn await_idle(&self) {
        eventually(|| self.get("overview"), |overview| overview["slots-available"] == 10);
    }

    fn revive(&self) {
        assert!(xtask().args(["services", "up", self.service]).status().unwrap().success());
    }

    fn get(&self, path: &str) -> Value {
        request("GET", &format!("{}/{path}", self.url), &[], &Value::Null).json()
    }

    fn signal(&self, signal: &str, task_manager: u8) {
        send_signal(
            signal,
            std::fs::read_to_string(format!("{}/task-manager-{task_manager}.pid", self.folder))
                .unwrap()
                .parse()
                .unwrap(),
        );
    }

    fn start(&self, bench: &Bench) -> (Running, String) {
        let mut running = bench.start(&["run", "job.conf", "--json", "--flink", &self.url]);
        let id = running.await_event("submitted")["flink_job"].as_str().unwrap().into();
        running.await_event("started");
        (running, id)
    }

    /// `busy` of its subtasks come to report rows.
    #[track_caller]
    fn assert_spread(&self, job: &str, busy: usize) {
        let vertex =
            format!("jobs/{job}/vertices/{}", self.get(&format!("jobs/{job}"))["vertices"][0]["id"].as_str().unwrap());
        let hosts: BTreeSet<String> = self.get(&vertex)["subtasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|subtask| subtask["taskmanager-id"].to_string())
            .collect();
        assert_eq!(hosts.len(), 2);
        let has_rows = |metric: &&Value| metric["value"].as_str().unwrap().parse::<f64>().unwrap() > 0.0;
        eventually(
            || self.get(&format!("{vertex}/metrics?get=0.karez.rows,1.karez.rows")),
            |metrics| metrics.as_array().unwrap().iter().filter(has_rows).count() == busy,
        );
    }

    fn assert_no_password(&self, jobs: &[&str]) {
        let processes = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|process| std::fs::read(process.ok()?.path().join("cmdline")).ok());
        let logs = ["job-manager", "task-manager-1", "task-manager-2"]
            .map(|name| std::fs::read(format!("{}/{name}.log", self.folder)).unwrap());
        let pages = jobs.iter().flat_map(|job| {
            ["", "/config", "/exceptions", "/plan"]
                .map(|page| self.get(&format!("jobs/{job}{page}")).to_string().into_bytes())
        });
        let is_karez = |line: &Vec<u8>| String::from_utf8_lossy(line).split('\0').next().unwrap().ends_with("karez");
        assert!(
            processes
                .filter(is_karez)
                .chain(logs)
                .chain(pages)
                .all(|text| !String::from_utf8_lossy(&text).contains("hunter2"))
        );
        assert_eq!(self.get("jars")["files"], json!([]));
    }
}

/// Five kinds of job run at once, while one TaskManager is paused past its heartbeat and then the other is killed.
fn every_kind_stays_exact(flink: &Flink) {
    let two = "parallelism = 2, checkpoint.interval = 200";
    let postgres = Kind::Like(Server::Postgres);
    let batch = Pair::new(
        postgres,
        Server::Postgres,
        "CREATE TABLE s (id int PRIMARY KEY, padding text); INSERT INTO s SELECT i, repeat('y', 1800) FROM generate_series(1, 6000) i; ANALYZE s",
    );
    batch.bench.define(
        &batch
            .job("table_path = s", &format!("table = s, primary_keys = [], {PASSWORD}"))
            .env(two)
            .env("read_limit.rows_per_second = 150"),
    );
    let cdc = Pair::new(
        postgres,
        Server::Postgres,
        "CREATE TABLE s (n int); ALTER TABLE s REPLICA IDENTITY FULL; INSERT INTO s VALUES (0)",
    );
    cdc.bench.define(
        &job(&format!("Postgres-CDC {{ {}, table-names = [s], {PASSWORD} }}", cdc.login()), "table = s").env(two),
    );
    let (mut model, topics) = (Model::new(Topic::new), Bench::new(Server::Postgres));
    topics.define(&model.job().env(two));
    let watched = Watched::new(Server::Postgres, Some(Folder::new()));
    watched.bench.define(&watched.job("", "").env(two).env("max_rejected_rows = 100"));
    (0..2).for_each(|file| watched.write_numbered(file));
    let hbase = HbaseBench::new();
    hbase
        .files
        .write("data.csv", (0..3000).fold("id,n\n".into(), |text: String, id| format!("{text}{},{id}\n", id % 1000)));
    let tables = csv("tables_configs = [{ schema.table = a }, { schema.table = b }]");
    hbase.define(
        &format!("{two}, read_limit.rows_per_second = 150"),
        &tables,
        &format!(
            "table = \"{}${{table_name}}\", wal_write = true, hbase_extra_config {{ hadoop.user.name = karez }}",
            hbase.table
        ),
    );

    let mut change = |round: u64| {
        cdc.execute(&format!(
            "INSERT INTO s SELECT {round} FROM generate_series(1, 500); UPDATE s SET n = n + 1 WHERE n = {round} - 1"
        ));
        model.produce(2000);
        watched.write_numbered(round + 1);
    };
    let mut jobs = [&cdc.bench, &topics, &watched.bench, &batch.bench, &hbase.files].map(|bench| flink.start(bench));
    change(1);
    jobs.iter().zip([1, 2, 2, 2, 2]).for_each(|((_, id), busy)| flink.assert_spread(id, busy));
    flink.signal("STOP", 1);
    change(2);
    eventually(|| flink.get("overview"), |overview| overview["taskmanagers"] == 1);
    flink.signal("CONT", 1);
    jobs.iter_mut().for_each(|(running, _)| drop(running.await_event("started")));
    change(3);
    flink.signal("KILL", 2);
    change(4);
    flink.revive();
    jobs.iter_mut().for_each(|(running, _)| drop(running.await_event("started")));
    flink.assert_no_password(&jobs.each_ref().map(|(_, id)| id.as_str()));

    let sums = "SELECT count(*), sum(n) FROM s";
    eventually(|| cdc.bench.rows(sums), |rows| *rows == cdc.execute(sums));
    eventually(|| topics.rows("SELECT count(*) FROM raw"), |rows| rows == &["8000"]);
    eventually(|| watched.bench.rows("SELECT count(*) >= 18000 FROM t"), |rows| rows == &["t"]);
    jobs[..3].iter().for_each(|(running, _)| running.signal("TERM"));
    jobs.into_iter().for_each(|(running, _)| running.wait().succeeds());
    model.assert_exact(&topics);
    watched.assert_exact(6);
    cdc.bench.karez(&["verify", "job.conf"]).succeeds();
    cdc.bench.karez(&["state", "drop", "job.conf"]).succeeds();
    assert_eq!(batch.bench.rows("SELECT count(*), count(DISTINCT id) FROM s"), ["6000|6000"]);
    hbase.files.karez(&["verify", "job.conf"]).exits(0, &["1000 in the target"]);
}

#[test]
fn every_kind_of_job_stays_exact_on_flink_2() {
    every_kind_stays_exact(&Flink::current());
}

#[test]
fn every_kind_of_job_stays_exact_on_flink_1() {
    every_kind_stays_exact(&Flink::new("old-flink", "old", 15583));
}

#[test]
fn a_job_moves_between_hosts_and_parallelisms_and_can_be_left_running() {
    let (flink, mut model, bench) = (Flink::current(), Model::new(Topic::new), Bench::new(Server::Postgres));
    bench.define(&model.job());
    model.produce(1000);
    bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
    bench.define(&model.job().env("parallelism = 3"));
    let detached = bench.karez(&["run", "job.conf", "--flink", &flink.url, "--detach"]);
    detached.exits(0, &["Flink job "]);
    model.produce(1000);
    eventually(|| bench.rows("SELECT count(*) FROM raw"), |rows| rows == &["2000"]);
    bench.karez(&["stop", detached.lines[0].rsplit(' ').next().unwrap(), "--flink", &flink.url]).succeeds();
    flink.await_idle();
    model.produce(1000);
    bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
    model.assert_exact(&bench);
}

#[test]
fn a_restarted_job_does_not_take_the_ledger_back_from_a_later_run() {
    let (flink, mut model, bench) = (Flink::current(), Model::new(Topic::new), Bench::new(Server::Postgres));
    bench.define(&model.job().env("parallelism = 2"));
    let (running, _) = flink.start(&bench);
    flink.signal("KILL", 1);
    flink.signal("KILL", 2);
    model.produce(1000);
    bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
    flink.revive();
    running.wait().exits(1, &["fenced"]);
    model.assert_exact(&bench);
}

#[test]
fn a_batch_that_is_stopped_while_it_waits_for_slots_is_no_success() {
    let (flink, bench) = (Flink::current(), Bench::new(Server::Postgres));
    bench.write("data.csv", (0..1000).fold("id\n".into(), |text: String, id| format!("{text}{id}\n")));
    bench.define(&job(&csv(""), "table = t").env("read_limit.rows_per_second = 1"));
    let (mut running, _) = flink.start(&bench);
    flink.signal("KILL", 1);
    flink.signal("KILL", 2);
    running.signal("TERM");
    assert_eq!(running.await_event("ended")["status"], "stopped");
    running.wait().exits(1, &[]);
    flink.revive();
}

#[test]
fn what_cannot_run_says_why() {
    let (flink, bench) = (Flink::current(), Bench::new(Server::Postgres));
    let run = |url: &str, env: &str, options: &str| {
        bench.define(&job(&csv(options), "table = t").env(env));
        bench.karez(&["run", "job.conf", "--flink", url])
    };
    bench.write("data.csv", "id\nx\n");
    run("127.0.0.1:15719", "", "").exits(1, &["Flink at http://127.0.0.1:15719"]);
    run(&flink.url, "parallelism = 11", "").exits(1, &["needs 11 slots, and 10"]);
    run(&flink.url, "", "schema.fields.id = int").exits(1, &["data.csv:2:1"]);
    // Each process has another folder of this name.
    run(&flink.url, "", "path = /proc/self/fdinfo/0, schema.fields.id = string")
        .exits(1, &["a TaskManager cannot see /proc/self"]);
}

#[test]
fn a_task_runs_on_a_registered_cluster_and_dies_with_its_server() {
    let (flink, mut api) = (Flink::current(), Api::new());
    assert_eq!(api.post("clusters", json!({ "name": "one", "url": flink.url }))["free_slots"], 10);
    api.post(
        "tasks",
        api.file_task(json!({ "discovery_mode": "continuous", "scan_interval": "100ms" }), json!({ "cluster": 1 })),
    );
    api.bench.write("in/a.csv", "1");
    api.post("tasks/1/start", json!({}));
    api.await_ids(&["1"]);
    assert_eq!(api.get("clusters")[0]["free_slots"], 6);
    api.running.signal("KILL");
    flink.await_idle();
    api.bench.write("in/b.csv", "2");
    api.restart();
    api.await_ids(&["1", "2"]);
    // With its process killed too, the Flink job is left behind, and the next process ends it.
    let process = api.running.workers()[0];
    send_signal("KILL", process);
    let running = || {
        flink.get("jobs")["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|job| job["status"] == "RUNNING")
            .map(|job| job["id"].clone())
            .collect::<Vec<_>>()
    };
    let orphan = running();
    eventually(running, |jobs| jobs.len() == 1 && *jobs != orphan);
    api.bench.write("in/c.csv", "3");
    api.await_ids(&["1", "2", "3"]);
    api.post("tasks/1/stop", json!({}));
    api.await_state("stopped");
}

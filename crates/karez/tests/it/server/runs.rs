//! Supervision and schedules.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::api::{Api, eventually};
use crate::support::send_signal;

fn watching() -> Value {
    json!({ "discovery_mode": "continuous", "scan_interval": "100ms" })
}

fn is_alive(process: u32) -> bool {
    std::fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| !line.is_empty())
}

/// Its address, and the bodies that it gets.
fn webhook() -> (String, Receiver<Value>) {
    let (listener, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let head: Vec<String> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            sender.send(serde_json::from_reader(stream.by_ref().take(length)).unwrap()).ok();
            stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
        }
    });
    (url, bodies)
}

#[test]
fn a_stream_goes_on_after_crashes_and_leaves_no_orphan() {
    let mut api = Api::new();
    api.post("tasks", api.file_task(watching(), json!({})));
    api.post("tasks/1/start", json!({}));
    let mut ids = Vec::new();
    for (id, (signal, hits_server)) in
        ["1", "2", "3"].into_iter().zip([("KILL", true), ("KILL", false), ("TERM", true)])
    {
        api.bench.write(&format!("in/{id}.csv"), id);
        ids.push(id);
        api.await_ids(&ids);
        let process = api.running.workers()[0];
        if hits_server {
            api.running.signal(signal)
        } else {
            send_signal(signal, process)
        }
        eventually(|| is_alive(process), |alive| !alive);
        if hits_server {
            api.restart();
        }
    }
    api.bench.write("in/4.csv", "4\n=cmd()");
    api.await_ids(&["1", "2", "3", "4"]);
    api.call("POST", "tasks/1/start", json!({})).refused(409, "", "already");
    api.call("DELETE", "tasks/1", Value::Null).refused(409, "", "running");
    assert_eq!(api.get("tasks/1/rejected")[0]["record"], "=cmd()");
    assert!(api.call("GET", "tasks/1/rejected.csv", Value::Null).text.contains(",\"'=cmd()\","));
    eventually(
        || api.call("GET", "/metrics", Value::Null).text,
        |text| text.contains("karez_task_rows_total{task=\"任务 \\\"1\\\"\"} 1"),
    );

    api.bench.execute("DELETE FROM t WHERE id = 1");
    let verify = format!("runs/{}", api.post("tasks/1/verify", json!({}))["id"]);
    assert_eq!(eventually(|| api.get(&verify), |run| run["state"] == "done")["comparisons"][0]["missing"], 1);
    api.post("tasks/1/resync", json!({ "table": "public.t" }));
    api.await_ids(&["1", "2", "3", "4"]);
    api.post("tasks/1/stop", json!({}));
    api.await_state("stopped");
    api.running.signal("KILL");
    api.restart();
    assert_eq!(api.get("tasks")[0]["state"], "stopped");
    api.call("DELETE", "tasks/1?drop_state=true", Value::Null).ok();
    assert!(api.bench.rows("SELECT 1 FROM karez_ledger").is_empty());
}

#[test]
fn a_stop_holds_though_the_server_dies_before_the_run_has_ended() {
    let mut api = Api::new();
    api.post("tasks", api.file_task(watching(), json!({})));
    api.bench.write("in/1.csv", "1");
    api.post("tasks/1/start", json!({}));
    api.await_ids(&["1"]);
    let process = api.running.workers()[0];
    send_signal("STOP", process);
    api.post("tasks/1/stop", json!({}));
    send_signal("KILL", process);
    api.running.signal("KILL");
    api.restart();
    assert_eq!(api.get("tasks/1/runs")[0]["state"], "stopped");
}

#[test]
fn a_resumed_stream_outwaits_a_target_that_is_away() {
    let mut api = Api::new();
    let mut task = api.file_task(watching(), json!({}));
    task["job"]["env"] = json!({ "checkpoint.interval": 50, "job.retry.interval.seconds": 0 });
    api.post("tasks", task);
    api.bench.write("in/1.csv", "1");
    api.post("tasks/1/start", json!({}));
    api.await_ids(&["1"]);
    let mut target = api.get("connections/4");
    target["options"] = json!({ "url": "jdbc:postgresql://127.0.0.1:15719/away", "user": "postgres" });
    api.call("PUT", "connections/4", target).ok();
    api.running.signal("TERM");
    api.restart();
    eventually(|| api.get("runs/1/log").to_string(), |log| log.contains("retry 10 "));
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// Runs take three seconds, and are due each second.
fn slow_runs(missed: &str) -> Vec<i64> {
    let api = Api::new();
    let mut task = api
        .file_task(json!({}), json!({ "schedule": { "cron": "* * * * * ?", "time_zone": "UTC", "missed": missed } }));
    task["job"]["sinks"][0]["options"] =
        json!({ "data_save_mode": "CUSTOM_PROCESSING", "custom_sql": "SELECT pg_sleep(2.5)" });
    api.bench.write("in/a.csv", "1");
    api.post("tasks", task);
    api.post("tasks/1/start", json!({}));
    let done = || {
        api.get("tasks/1/runs")
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .filter(|run| run["state"] == "done")
            .cloned()
            .collect::<Vec<_>>()
    };
    let runs = eventually(done, |runs| runs.len() >= 3);
    assert!(runs.windows(2).all(|pair| time(&pair[0]["ended_at"]) <= time(&pair[1]["started_at"])), "runs overlap");
    assert!(
        missed != "skip"
            || runs
                .windows(2)
                .all(|pair| time(&pair[1]["scheduled_for"]).as_second() >= time(&pair[0]["ended_at"]).as_second())
    );
    api.post("tasks/1/stop", json!({}));
    eventually(|| api.get("tasks/1/runs").to_string(), |runs| !runs.contains("queued") && !runs.contains("running"));
    runs.windows(2)
        .map(|pair| time(&pair[1]["scheduled_for"]).duration_since(time(&pair[0]["scheduled_for"])).as_secs())
        .collect()
}

#[test]
fn runs_never_overlap_and_missed_times_follow_the_rule() {
    assert!(slow_runs("all").iter().all(|gap| *gap == 1));
    assert!(slow_runs("latest").iter().all(|gap| *gap > 1));
    assert!(slow_runs("skip").iter().all(|gap| *gap > 1));
}

#[test]
fn a_backfill_runs_each_past_time_and_a_failure_calls_the_webhook() {
    let (api, (url, calls)) = (Api::new(), webhook());
    let rest =
        json!({ "schedule": { "interval_seconds": 86_400, "time_zone": "Asia/Shanghai" }, "webhook": { "url": url } });
    api.post("tasks", api.file_task(json!({ "path": "$[yyyyMMdd].csv" }), rest));
    [("20240301", "1"), ("20240303", "3")].iter().for_each(|(day, id)| api.bench.write(&format!("in/{day}.csv"), id));
    let queued =
        api.post("tasks/1/backfill", json!({ "from": "2024-03-01T00:00:00+08:00", "to": "2024-03-03T00:00:00+08:00" }));
    assert_eq!(queued["times"], json!(["2024-02-29T16:00:00Z", "2024-03-01T16:00:00Z", "2024-03-02T16:00:00Z"]));
    api.await_ids(&["1", "3"]);
    let call = calls.recv_timeout(Duration::from_secs(60)).unwrap();
    assert!(call["event"] == "failed" && call["text"].as_str().unwrap().contains("20240302.csv"), "{call}");
    assert_eq!(api.await_state("done")["failures"], 1);
    api.call("POST", "tasks/1/backfill", json!({ "from": "1990-01-01T00:00:00Z", "to": "2024-01-01T00:00:00Z" }))
        .refused(422, "/from", "at most 1000");
}

#[test]
fn lag_calls_the_webhook_and_so_does_its_end() {
    let (api, (url, calls)) = (Api::new(), webhook());
    api.post("tasks", api.file_task(watching(), json!({ "webhook": { "url": url, "max_lag_seconds": 9 } })));
    api.post("tasks/1/start", json!({}));
    eventually(|| api.get("tasks"), |tasks| tasks[0]["lag_seconds"].is_number());
    for (signal, event) in [("STOP", "lagging"), ("CONT", "caught_up")] {
        send_signal(signal, api.running.workers()[0]);
        assert_eq!(calls.recv_timeout(Duration::from_secs(60)).unwrap()["event"], event);
    }
}

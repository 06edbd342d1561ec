//! Whatever happens to a load, running it again leaves the target equal to a simple model.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::hdfs::Folder;
use crate::support::{Bench, Job, Kind, MYSQLS, Pair, Proxy, Server, alone, crash, csv, job, kills, send_signal};

const ROWS: u64 = 12_000;
const BAD_EVERY: u64 = 997;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Case {
    NewKeyless,
    Append,
    NewUniqueKeys,
    NewRepeatedKeys,
    Upsert,
    Reload,
}

const CASES: [Case; 6] =
    [Case::NewKeyless, Case::Append, Case::NewUniqueKeys, Case::NewRepeatedKeys, Case::Upsert, Case::Reload];

struct Trial {
    bench: Bench,
    case: Case,
    job: Job,
    before: Vec<String>,
    after: Vec<String>,
    rejects: u64,
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

impl Trial {
    /// Two files of many splits each. Every row has a line break in quotes, and some do not fit their types.
    fn new(server: Server, case: Case, random: &mut Rng) -> Self {
        let (bench, keyed) = (Bench::new(server), !matches!(case, Case::NewKeyless | Case::Append));
        let exists = matches!(case, Case::Append | Case::Upsert | Case::Reload);
        let before: Vec<(i64, String)> =
            [-1, 5].into_iter().filter(|_| exists).map(|id| (id, format!("{id}|0|old"))).collect();
        let mut rows = if case == Case::Reload { Vec::new() } else { before.clone() };
        let mut files = [0, 1].map(|_| String::from("id,seq,note\n"));
        for seq in 1..=ROWS {
            let id = if case == Case::NewUniqueKeys { seq as i64 } else { random.i64(0..ROWS as i64) };
            let (file, note) =
                (&mut files[usize::from(seq > ROWS / 4)], format!("行 {}\n{id},{seq},x", random.u16(..)));
            if seq % BAD_EVERY == 0 {
                writeln!(file, "{id},bad,\"{note}\"").unwrap();
            } else {
                writeln!(file, "{id},{seq},\"{note}\"").unwrap();
                rows.push((id, format!("{id}|{seq}|{note}")));
            }
        }
        bench.write("in/a.csv", &files[0]);
        bench.write("in/b.csv", &files[1]);
        if keyed {
            rows = rows.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
        }
        let source =
            csv("path = in, file_split_size = 30000, schema { fields { id = bigint, seq = int, note = string } }");
        let mode = if case == Case::Reload { "DROP_DATA" } else { "APPEND_DATA" };
        let sink = format!("table = t, data_save_mode = {mode}, primary_keys = [{}]", if keyed { "id" } else { "" });
        let job = job(&source, &sink).env("checkpoint.interval = 30, max_rejected_rows = 100, job.retry.times = 100");
        let texts = |rows: Vec<(i64, String)>| sorted(rows.into_iter().map(|(_, row)| row).collect());
        let trial = Self { bench, case, job, before: texts(before), after: texts(rows), rejects: ROWS / BAD_EVERY };
        trial.reset();
        trial
    }

    fn on_hdfs(mut self, folder: &Folder) -> Self {
        ["in/a.csv", "in/b.csv"]
            .iter()
            .for_each(|name| folder.write(name, std::fs::read(self.bench.path(name)).unwrap()));
        self.job.source = folder.adopt(&self.job.source);
        self
    }

    fn reset(&self) {
        self.bench.execute(
            "DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS karez_ledger; DROP TABLE IF EXISTS karez_rejected_rows",
        );
        if !self.before.is_empty() {
            let key =
                if self.case != Case::Append && self.bench.database.server.has_keys() { "PRIMARY KEY" } else { "" };
            self.bench.execute(&format!("CREATE TABLE t (id bigint {key}, seq int, note text); INSERT INTO t VALUES (-1, 0, 'old'), (5, 0, 'old')"));
        }
    }

    fn table(&self) -> Vec<String> {
        let exists = self.bench.database.tables().contains(&"t".into());
        if exists { sorted(self.bench.rows("SELECT id, seq, note FROM t")) } else { Vec::new() }
    }

    fn assert_whole(&self) {
        let table = self.table();
        assert!(
            self.case == Case::Upsert || table == self.before || table == self.after,
            "{:?} shows half a load",
            self.case
        );
    }

    fn assert_exact(&self) {
        let table = self.table();
        assert!(table == self.after, "{:?}: {} rows, and {} in the model", self.case, table.len(), self.after.len());
        assert_eq!(self.bench.database.tables(), ["t"], "a stage is left");
        let rejected = self
            .bench
            .rows("SELECT count(*), count(DISTINCT source || line) FROM karez_rejected_rows GROUP BY load_id");
        let each_once = format!("{0}|{0}", self.rejects);
        assert!(
            rejected.is_empty() == (self.rejects == 0) && rejected.iter().all(|load| *load == each_once),
            "{:?} rejected {rejected:?}",
            self.case
        );
    }

    fn survives_kills(&self, random: &mut Rng) {
        let started = Instant::now();
        self.start(random).wait().succeeds();
        let (mut whole_run, mut left) = (started.elapsed(), kills());
        self.assert_exact();
        while left > 0 {
            self.reset();
            loop {
                let running = self.start(random);
                std::thread::sleep(whole_run.mul_f64(if left > 0 { random.f64() } else { 0.0 }));
                let ended = if left > 0 { running.kill() } else { running.wait() };
                if ended.status.is_some() {
                    ended.succeeds();
                    whole_run = whole_run.mul_f64(0.99);
                    break;
                }
                left -= 1;
                self.assert_whole();
                // The kill may have come after the last commit, and then the next run would be a new one.
                let finished = "SELECT 1 FROM karez_ledger WHERE entry = 'run' AND value LIKE '%\"finished\":true%'";
                if self.rejects == 0 && self.table() == self.after && !self.bench.rows(finished).is_empty() {
                    break;
                }
            }
            self.assert_exact();
        }
    }

    /// Each run has another parallelism, and some have worker processes.
    fn start(&self, random: &mut Rng) -> crate::support::Running {
        self.bench.define(&self.job.env(&format!("parallelism = {}", random.usize(1..=4))));
        self.bench.start(if random.usize(..4) == 0 {
            &["run", "job.conf", "--workers", "2"]
        } else {
            &["run", "job.conf"]
        })
    }
}

fn kill_and_resume(server: Server) {
    let mut random = Rng::with_seed(server as u64);
    for case in CASES {
        let mut trial = Trial::new(server, case, &mut random);
        trial.job = trial.job.env("read_limit.rows_per_second = 50000");
        trial.survives_kills(&mut random);
    }
}

/// A table that is large enough to be split, with a skewed key of two columns or with none.
fn database_trial(kind: Kind, case: Case) -> (Trial, Pair) {
    let key = if matches!(case, Case::NewKeyless | Case::Append) { "" } else { ", PRIMARY KEY (id, seq)" };
    let (id, digits) =
        ("CASE WHEN i < 100 THEN i * 1000000000000 ELSE i END", "(SELECT 0 AS n UNION SELECT 1 UNION SELECT 2)");
    let fill = |numbers: &str, padding: &str| {
        format!("INSERT INTO #s SELECT {id}, i, 'it''s 行', {padding} FROM ({numbers}) numbers")
    };
    let create = format!("CREATE TABLE #s (id bigint, seq int, note varchar(20), padding varchar(3000){key})");
    let numbers = (0..8)
        .fold("SELECT 1 AS i".to_owned(), |inner, _| format!("SELECT 3 * i + n - 2 AS i FROM ({inner}) a, {digits} b"));
    let setup = match kind {
        Kind::Oracle => format!(
            "{};; {};; BEGIN DBMS_STATS.GATHER_TABLE_STATS(USER, '#S'); END;",
            create.replace("varchar", "VARCHAR2").replace("bigint", "NUMBER(18)"),
            fill("SELECT LEVEL AS i FROM dual CONNECT BY LEVEL <= 6561", "RPAD('x', 1800, 'y')")
        ),
        Kind::Mysql | Kind::Mysql57 | Kind::SpareMysql => {
            format!("{create}; {}; ANALYZE TABLE s", fill(&numbers, "repeat('y', 1800)"))
        }
        Kind::Like(_) => format!("{create}; {}", fill(&numbers, &format!("'{}'", "y".repeat(1800)))),
    };
    let mut pair = Pair::new(kind, Server::Postgres, &setup);
    let mut trial = Trial::new(Server::Postgres, case, &mut Rng::with_seed(0));
    std::mem::swap(&mut trial.bench, &mut pair.bench);
    let skipping = "tables = [{ source = \"#s\", columns = [{ source = padding, skip = true }, { source = id }, { source = seq }, { source = note }] }]";
    trial.job = trial
        .job
        .sink(&pair.named(&format!("field_ide = LOWERCASE, {skipping}")))
        .env("read_limit.rows_per_second = 30000");
    trial.job.source = pair.job("table_path = \"#s\"", "").source;
    let kept = trial.before.iter().filter(|_| case != Case::Reload).cloned();
    let rows = (1..=6561i64).map(|i| format!("{}|{i}|it's 行", if i < 100 { i * 1_000_000_000_000 } else { i }));
    (trial.after, trial.rejects) = (sorted(kept.chain(rows).collect()), 0);
    trial.reset();
    (trial, pair)
}

#[test]
fn killed_loads_from_every_database_end_exact() {
    let mut random = Rng::with_seed(6);
    let like = [Server::Postgres, Server::Postgres95, Server::Sqlite].map(Kind::Like);
    for kind in like.into_iter().chain(MYSQLS).chain([Kind::Oracle]) {
        for case in [Case::Append, Case::Upsert, Case::Reload] {
            let (trial, _source) = database_trial(kind, case);
            trial.bench.define(&trial.job.env("parallelism = 2"));
            let whole = case == Case::Append && kind != like[0] && kind != Kind::Oracle;
            let checked = trial.bench.karez(&["check", "job.conf"]);
            assert_eq!(checked.text.contains("splits:  1 "), whole, "{}", checked.text);
            trial.survives_kills(&mut random);
        }
    }
}

#[test]
fn killed_loads_into_postgres_end_exact() {
    kill_and_resume(Server::Postgres);
}

#[test]
fn killed_loads_from_hdfs_end_exact() {
    let mut random = Rng::with_seed(15);
    for case in CASES {
        let folder = Folder::new();
        Trial::new(Server::Postgres, case, &mut random).on_hdfs(&folder).survives_kills(&mut random);
    }
}

#[test]
fn a_data_node_crash_loses_nothing() {
    let folder = Folder::alone();
    let trial = Trial::new(Server::Postgres, Case::Append, &mut Rng::with_seed(16)).on_hdfs(&folder);
    trial.bench.define(&trial.job.env("read_limit.rows_per_second = 3000"));
    let mut running = trial.bench.start(&["run", "job.conf", "--json"]);
    running.await_event("committed");
    folder.command(&["hdfs-crash"]);
    running.wait().exits(0, &["retrying"]);
    trial.assert_exact();
}

#[test]
fn killed_loads_into_sqlite_end_exact() {
    kill_and_resume(Server::Sqlite);
}

#[test]
fn killed_loads_in_the_oushudb_dialect_end_exact() {
    kill_and_resume(Server::Oushu3);
}

#[test]
fn every_case_is_exact_on_every_other_server() {
    let mut random = Rng::with_seed(7);
    for server in [Server::Postgres95, Server::Oushu3Magma, Server::Oushu6, Server::Greenplum4, Server::Greenplum6] {
        for case in CASES {
            let trial = Trial::new(server, case, &mut random);
            trial.start(&mut random).wait().succeeds();
            trial.assert_exact();
        }
    }
}

/// A cut after COMMIT is the hard one: the rows are in, and Karez is not told.
#[test]
fn cut_connections_are_retried_within_the_run() {
    let mut random = Rng::with_seed(8);
    for case in CASES {
        let mut trial = Trial::new(Server::Postgres, case, &mut random);
        let (proxy, mut dice, mut cuts) = (Proxy::start(Server::Postgres), random.fork(), 0);
        proxy.cut_after(move |sql| {
            let cut = cuts < 8 && dice.usize(..if sql == "COMMIT" { 3 } else { 60 }) == 0;
            cuts += u32::from(cut);
            cut
        });
        trial.bench.database.proxy = Some(proxy);
        trial.job = trial.job.env("job.retry.interval.seconds = 0");
        trial.start(&mut random).wait().exits(0, &["retry 1"]);
        trial.assert_exact();
    }
}

#[test]
fn a_server_crash_loses_nothing() {
    let (mut random, _turn) = (Rng::with_seed(9), alone());
    for case in [Case::NewKeyless, Case::Upsert] {
        let trial = Trial::new(Server::Spare, case, &mut random);
        trial.bench.define(&trial.job.env("read_limit.rows_per_second = 6000"));
        let mut running = trial.bench.start(&["run", "job.conf", "--json"]);
        running.await_event("committed");
        crash(Server::Spare);
        running.wait().exits(0, &["retrying"]);
        trial.assert_exact();
    }
}

#[test]
fn a_second_run_fences_the_first() {
    let mut random = Rng::with_seed(10);
    for (server, case) in [
        (Server::Postgres, Case::Append),
        (Server::Postgres, Case::Upsert),
        (Server::Oushu3, Case::NewKeyless),
        (Server::Sqlite, Case::Append),
    ] {
        let trial = Trial::new(server, case, &mut random);
        trial.bench.define(&trial.job.env("read_limit.rows_per_second = 300"));
        let mut first = trial.bench.start(&["run", "job.conf", "--json"]);
        first.await_event("committed");
        trial.bench.run(&trial.job).exits(0, &["resuming"]);
        first.wait().exits(1, &["\"code\":\"fenced\""]);
        trial.assert_exact();
    }
}

#[test]
fn a_paused_run_that_wakes_after_its_successor_changes_nothing() {
    let mut random = Rng::with_seed(11);
    for case in [Case::Append, Case::Upsert] {
        let trial = Trial::new(Server::Postgres, case, &mut random);
        trial.bench.define(&trial.job.env("read_limit.rows_per_second = 2000"));
        let mut first = trial.bench.start(&["run", "job.conf", "--json"]);
        first.await_event("committed");
        std::thread::sleep(Duration::from_millis(random.u64(..100)));
        first.signal("STOP");
        trial.bench.run(&trial.job).succeeds();
        first.signal("CONT");
        first.wait().exits(1, &["\"code\":\"fenced\""]);
        trial.assert_exact();
    }
}

#[test]
fn two_worker_processes_share_one_fence_and_a_dead_one_is_replaced() {
    let trial = Trial::new(Server::Postgres, Case::NewKeyless, &mut Rng::with_seed(12));
    trial.bench.define(&trial.job.env("read_limit.rows_per_second = 6000"));
    for kills_one in [false, true] {
        trial.reset();
        let mut running = trial.bench.start(&["run", "job.conf", "--json", "--workers", "2"]);
        running.await_event("committed");
        let workers = running.workers();
        assert_eq!(workers.len(), 2);
        if kills_one {
            send_signal("KILL", workers[0]);
        }
        let ended = running.wait();
        ended.succeeds();
        assert_eq!(ended.events("retrying").len(), usize::from(kills_one), "{}", ended.text);
        trial.assert_exact();
    }
}

#[test]
fn a_signal_commits_and_the_next_run_goes_on_from_there() {
    let trial = Trial::new(Server::Postgres, Case::NewKeyless, &mut Rng::with_seed(13));
    trial.bench.define(&trial.job.env("read_limit.rows_per_second = 2000"));
    let mut running = trial.bench.start(&["run", "job.conf", "--json"]);
    running.await_event("committed");
    running.signal("TERM");
    let stopped = running.wait();
    stopped.exits(1, &["\"status\":\"stopped\""]);
    let written = &stopped.events("ended")[0]["tables"][0]["rows_written"];
    assert_eq!(*written, stopped.events("progress").last().unwrap()["rows"], "all that was sent is committed");
    trial.bench.karez(&["state", "show", "job.conf"]).exits(0, &["unfinished", &written.to_string()]);

    trial.bench.define(&trial.job);
    let resumed = trial.bench.karez(&["run", "job.conf", "--json"]);
    resumed.exits(0, &["\"resumed\":true"]);
    assert!(resumed.events("table_started")[0]["bytes"].as_u64() > Some(0));
    trial.assert_exact();
}

//! What a job remembers from run to run.

use crate::support::{Bench, Job, Server, csv, job};

fn ids(bench: &Bench, table: &str) -> String {
    bench.rows(&format!("SELECT id FROM {table} ORDER BY id")).join(" ")
}

/// Leaves the job's load unfinished, with some of it committed.
fn interrupt(bench: &Bench, job: &Job, arguments: &[&str]) {
    bench.define(&job.env("read_limit.rows_per_second = 20, checkpoint.interval = 0"));
    let mut running = bench.start(&[&["run", "job.conf", "--json"], arguments].concat());
    running.await_event("committed");
    assert_eq!(running.kill().status, None);
}

fn numbers(count: u32) -> String {
    (1..=count).fold("id\n".into(), |text, id| format!("{text}{id}\n"))
}

#[test]
fn a_file_is_appended_to_a_keyless_table_once() {
    for server in [Server::Postgres, Server::Sqlite] {
        let (bench, load) = (Bench::new(server), job(&csv("path = in"), "table = t"));
        bench.write("in/a.csv", "id\n1\n");
        bench.run(&load).succeeds();
        bench.run(&load).exits(0, &["unchanged", "--again"]);
        bench.write("in/a.csv", "id\n1\n");
        bench.write("in/b.csv", "id\n2\n");
        let old = std::fs::File::options().write(true).open(bench.path("in/b.csv")).unwrap();
        old.set_modified(std::time::UNIX_EPOCH).unwrap();
        bench.run(&load).succeeds();
        assert_eq!(ids(&bench, "t"), "1 2", "a copy is not new, and an old time hides nothing");

        bench.write("in/a.csv", "id\n1\n3\n");
        bench.write("in/b.csv", "id\n4\n");
        old.set_modified(std::time::UNIX_EPOCH).unwrap();
        bench.run(&load).exits(0, &["only its new rows", "other content"]);
        assert_eq!(ids(&bench, "t"), "1 2 3 4");
        bench.karez(&["run", "job.conf", "--again"]).succeeds();
        assert_eq!(ids(&bench, "t"), "1 1 2 3 3 4 4");

        bench.execute("DROP TABLE t; CREATE TABLE t (id int)");
        bench.run(&load).succeeds();
        assert_eq!(ids(&bench, "t"), "1 3 4", "a dropped table is noticed");
    }
}

#[test]
fn a_scheduled_time_runs_once_and_a_resumed_run_keeps_it() {
    let bench = Bench::new(Server::Postgres);
    let load = job(&csv("path = \"$[yyyyMMdd-1].csv\""), "table = \"t_$[yyyyMM]\", primary_keys = [id]")
        .env("time_zone = Asia/Shanghai");
    bench.write("20240229.csv", numbers(1000));
    interrupt(&bench, &load, &["--at", "2024-03-01 00:30:00"]);
    bench.run(&load).exits(0, &["resuming"]);
    assert_eq!(bench.rows("SELECT count(*) FROM t_202403"), ["1000"]);

    bench.execute("DELETE FROM t_202403 WHERE id > 1");
    bench.karez(&["run", "job.conf", "--at", "2024-02-29T16:30:00Z"]).exits(0, &["already loaded", "--again"]);
    assert_eq!(ids(&bench, "t_202403"), "1");
    bench.karez(&["run", "job.conf", "--at", "2024-03-01 00:30:00", "--again"]).succeeds();
    assert_eq!(bench.rows("SELECT count(*) FROM t_202403"), ["1000"]);
    bench.karez(&["run", "job.conf", "--at", "soon"]).exits(2, &["not a time"]);
}

#[test]
fn an_unfinished_load_starts_over_if_its_target_or_its_job_has_changed() {
    let (bench, load) = (Bench::new(Server::Postgres), job(&csv(""), "table = t").env("job.name = j"));
    bench.write("data.csv", numbers(1000));
    bench.execute("CREATE TABLE t (id int PRIMARY KEY)");
    interrupt(&bench, &load, &[]);
    bench.execute("TRUNCATE t; INSERT INTO t VALUES (0)");
    bench.run(&load).exits(0, &["the target has changed"]);
    assert_eq!(bench.rows("SELECT count(*) FROM t"), ["1001"]);

    interrupt(&bench, &load.sink("table = u"), &[]);
    bench.run(&load.sink("table = u, field_ide = UPPERCASE")).exits(0, &["the job has changed"]);
    assert_eq!(bench.rows("SELECT count(\"ID\") FROM u"), ["1000"]);
    assert_eq!(bench.database.tables(), ["t", "u"]);
}

#[test]
fn one_failing_table_does_not_undo_or_repeat_the_others() {
    let bench = Bench::new(Server::Postgres);
    let sources = "FakeSource { plugin_output = a, schema { fields { id = int } } }\n".to_owned()
        + &csv("plugin_output = b, schema.fields.id = int");
    let load = job(&sources, "plugin_input = [a, b]");
    bench.write("data.csv", "id\nx\n");
    bench.run(&load).exits(1, &["data.csv:2"]);
    bench.write("data.csv", "id\n1\n");
    bench.run(&load).succeeds();
    assert_eq!(bench.rows("SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b)"), ["5|1"]);
    bench.run(&load).succeeds();
    assert_eq!(bench.rows("SELECT count(*) FROM a"), ["10"], "a finished job starts a new run");
}

#[test]
fn state_is_shown_reset_and_dropped() {
    for server in [Server::Postgres, Server::Sqlite, Server::Oushu3] {
        let bench = Bench::new(server);
        let load = job(&csv("tables_configs = [{path = a.csv}, {path = b.csv}]"), "").env("job.name = j");
        ["a.csv", "b.csv"].iter().for_each(|name| bench.write(name, "id\n1\n"));
        bench.define(&load);
        bench.karez(&["state", "show", "job.conf"]).exits(0, &["no saved state"]);
        bench.run(&load).succeeds();
        bench.execute("INSERT INTO a VALUES (9); INSERT INTO b VALUES (9)");
        bench.karez(&["state", "reset", "job.conf", "--table", "c"]).exits(2, &["no table \"c\""]);
        bench.karez(&["state", "reset", "job.conf", "--table", "a"]).succeeds();
        bench.karez(&["state", "show", "job.conf"]).exits(0, &["to reload", "done"]);
        for _ in 0..2 {
            bench.run(&load).succeeds();
            assert_eq!([ids(&bench, "a"), ids(&bench, "b")], ["1", "1 9"]);
        }

        bench.write("a.csv", numbers(1000));
        interrupt(&bench, &load, &[]);
        bench
            .run(&job("FakeSource { schema.fields.id = int }", "table = other").env("job.name = j"))
            .exits(2, &["another job named \"j\""]);
        bench.run(&job("FakeSource { schema.fields.id = int }", "table = other").env("job.name = k")).succeeds();
        bench.define(&load);
        bench.karez(&["state", "drop", "job.conf"]).succeeds();
        assert_eq!(bench.rows("SELECT DISTINCT job FROM karez_ledger"), ["k"]);
        assert_eq!(bench.database.tables(), ["a", "b", "other"]);
    }
}

#[test]
fn the_ledger_stays_small_and_a_newer_format_is_refused() {
    let (bench, load) =
        (Bench::new(Server::Postgres), job(&csv("file_split_size = 100"), "table = t, primary_keys = [id]"));
    bench.write("data.csv", numbers(1000));
    (0..2).for_each(|_| bench.run(&load.env("checkpoint.interval = 0")).succeeds());
    assert_eq!(bench.rows("SELECT entry, format FROM karez_ledger ORDER BY entry"), ["done|1", "fence|1", "run|1"]);
    bench.execute("UPDATE karez_ledger SET format = 2");
    bench.run(&load).exits(1, &["format 2", "upgrade"]);
}

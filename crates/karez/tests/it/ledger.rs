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

        std::fs::rename(bench.path("in/a.csv"), bench.path("in/rotated.csv")).unwrap();
        bench.write("in/rotated.csv", "id\n1\n3\n5\n");
        bench.write("in/a.csv", "id\n6\n");
        bench.run(&load).succeeds();
        assert_eq!(ids(&bench, "t"), "1 3 4 5 6", "a renamed file is the same file");

        bench.write("in/a.csv", "id\n6\n7\n");
        bench.run(&load.sink("data_save_mode = DROP_DATA")).succeeds();
        bench.run(&load).succeeds();
        assert_eq!(ids(&bench, "t"), "1 3 4 5 6 7", "a reload is remembered too");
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

#[test]
fn an_append_that_may_double_rows_stops() {
    let (bench, load) = (Bench::new(Server::Postgres), job(&csv("schema.fields.id = int"), "table = t"));
    bench.write("data.csv", "id\n1\nx\n");
    bench.run(&load.env("max_rejected_rows = 1")).succeeds();
    bench.write("data.csv", "id\n1\n2\n");
    bench.run(&load).exits(1, &["would double its good rows", "state reset"]);
    bench.karez(&["state", "reset", "job.conf"]).succeeds();
    bench.run(&load).succeeds();
    assert_eq!(ids(&bench, "t"), "1 2");

    bench.execute("DROP TABLE t; CREATE TABLE t AS SELECT 7 AS id");
    bench.run(&load).exits(1, &["dropped and made again", "--again"]);
    bench.karez(&["run", "job.conf", "--again"]).succeeds();
    assert_eq!(ids(&bench, "t"), "1 2 7");
}

#[test]
fn again_repeats_a_table_once_however_often_the_run_resumes() {
    let bench = Bench::new(Server::Postgres);
    bench.write("a/1.csv", "id\n1\n");
    bench.write("b.csv", "id\nx\n");
    bench.define(&job(&csv("schema.fields.id = int, tables_configs = [{path = a}, {path = b.csv}]"), ""));
    bench.karez(&["run", "job.conf", "--again"]).exits(1, &["b.csv:2"]);
    bench.write("a/2.csv", "id\n2\n");
    bench.karez(&["run", "job.conf", "--again"]).exits(1, &["b.csv:2"]);
    assert_eq!(ids(&bench, "a"), "1 2");
}

#[test]
fn a_finished_time_is_not_repeated_while_a_later_one_is_unfinished() {
    let (bench, load) =
        (Bench::new(Server::Postgres), job(&csv("path = \"$[dd].csv\""), "table = t, data_save_mode = DROP_DATA"));
    bench.write("01.csv", "id\n1\n");
    bench.write("02.csv", numbers(1000));
    bench.define(&load);
    bench.karez(&["run", "job.conf", "--at", "2024-03-01"]).succeeds();
    interrupt(&bench, &load, &["--at", "2024-03-02"]);
    bench.karez(&["run", "job.conf", "--at", "2024-03-01"]).exits(0, &["already loaded"]);
}

#[test]
fn a_job_with_a_fault_does_not_fence_the_running_one() {
    let (bench, load) = (Bench::new(Server::Postgres), job(&csv(""), "table = t"));
    bench.write("data.csv", numbers(100));
    bench.define(&load.env("read_limit.rows_per_second = 50, checkpoint.interval = 0"));
    let mut running = bench.start(&["run", "job.conf", "--json"]);
    running.await_event("committed");
    bench.run(&load.sink("primary_keys = [idd]")).exits(2, &["did you mean `id`"]);
    running.wait().succeeds();
}

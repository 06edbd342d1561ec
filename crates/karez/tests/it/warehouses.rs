//! The OushuDB and Greenplum dialects. PostgreSQL runs them; the proxy fails any test that leaves their SQL.

use crate::support::{Bench, Server, check_statement, csv, job};

fn created(bench: &Bench) -> String {
    let statements = bench.database.proxy.as_ref().unwrap().statements();
    let create =
        statements.iter().rfind(|sql| sql.starts_with("CREATE TABLE") && sql.contains("_karez_stage_")).unwrap();
    create.split_once(" (").unwrap().1.into()
}

#[test]
fn the_checker_refuses_what_old_servers_lack() {
    for sql in [
        "INSERT INTO \"t\" (\"a\") SELECT 1 ON CONFLICT DO NOTHING",
        "COPY \"t\" (\"a\") FROM STDIN (FORMAT binary)",
        "CREATE TABLE IF NOT EXISTS \"t\" (\"a\" text)",
        "CREATE TABLE \"t\" (\"a\" text)",
        "CREATE TABLE \"t\" (\"a\" numeric) WITH (appendonly=true, orientation=orc, compresstype=lz4)",
        "ALTER TABLE \"t\" ADD PRIMARY KEY (\"a\")",
        "SELECT relpersistence FROM pg_class",
        "SELECT 1 FROM \"t\" FOR UPDATE",
        "SELECT 1; COMMIT",
        "SET lock_timeout = 1",
    ] {
        assert!(check_statement(Server::Oushu3, sql, false).is_err(), "{sql}");
    }
}

#[test]
fn created_tables_are_of_a_kind_that_takes_changes() {
    let source = csv("schema { fields { name = string, id = int, n = decimal } }");
    let orc = "\"name\" text, \"id\" integer NOT NULL, \"n\" text)";
    let heap = "\"name\" text, \"id\" integer NOT NULL, \"n\" numeric)";
    let magma = "\"name\" text, \"id\" integer NOT NULL, \"n\" text, PRIMARY KEY (\"id\"))";
    for (server, options, expected) in [
        (Server::Oushu3, "", format!("{orc} WITH (appendonly=true, orientation=orc, compresstype=lz4)")),
        (Server::Oushu3Magma, "", format!("{magma} FORMAT 'MAGMAAP'")),
        (Server::Oushu6, "", orc.into()),
        (Server::Oushu6, "table_options = \"TABLESPACE magma_default\"", format!("{magma} TABLESPACE magma_default")),
        (Server::Greenplum4, "", format!("{heap} DISTRIBUTED BY (\"id\")")),
        (
            Server::Greenplum6,
            "table_options = \"WITH (appendonly=true)\"",
            format!("{heap} WITH (appendonly=true) DISTRIBUTED BY (\"id\")"),
        ),
    ] {
        let (bench, load) = (Bench::new(server), job(&source, "table = t, primary_keys = [id]").sink(options));
        bench.write("data.csv", "name,id,n\na,1,0.5\nb,1,0.25\n");
        bench.run(&load).succeeds();
        assert_eq!(created(&bench), expected);
        bench.write("data.csv", "name,id,n\nc,2,1\nd,1,0.125\n");
        bench.run(&load).succeeds();
        assert_eq!(bench.rows("SELECT * FROM t ORDER BY id"), ["d|1|0.125", "c|2|1"]);
    }
}

#[test]
fn append_only_tables_are_never_sent_a_delete() {
    let bench = Bench::new(Server::Oushu3);
    bench.write("data.csv", "id\n1\n1\n");
    let keyed = job(&csv(""), "table = t, primary_keys = [id]");
    bench
        .run(&keyed.sink("table_options = \"WITH (appendonly=true, orientation=row)\""))
        .exits(2, &["takes no updates"]);
    bench
        .run(&keyed.sink("table_options = \"WITH (realtime=true) TABLESPACE magma_default\""))
        .exits(1, &["real-time"]);

    bench.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (5); UPDATE pg_class SET reloptions = '{appendonly=true}' WHERE relname = 't'");
    bench.run(&keyed).exits(1, &["append-only"]);
    bench.run(&keyed.sink("data_save_mode = DROP_DATA")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t"), ["1"]);
    assert!(
        !bench
            .database
            .proxy
            .as_ref()
            .unwrap()
            .statements()
            .iter()
            .any(|sql| sql.starts_with("DELETE FROM \"public\".\"t\""))
    );
}

#[test]
fn the_dialect_can_be_chosen_on_plain_postgres() {
    for server in [Server::Postgres95, Server::Postgres] {
        let (bench, load) = (Bench::new(server), job(&csv(""), "table = t, primary_keys = [id], dialect = oushudb"));
        bench.write("data.csv", "id,name\n1,a\n1,b\n");
        bench.define(&load);
        bench.karez(&["check", "job.conf"]).exits(0, &["orientation=orc"]);
        (0..2).for_each(|_| bench.run(&load.sink("table_options = \"\"")).succeeds());
        assert_eq!(bench.rows("SELECT * FROM t"), ["1|b"]);
    }
}

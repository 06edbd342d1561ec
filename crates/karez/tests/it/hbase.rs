//! The Hbase sink's options and bytes, and the Hbase source. HBase's Java client reads what Karez wrote.

use crate::support::hbase::{HbaseBench, QUORUM, cells, judge, rows};
use crate::support::{Bench, Server, csv, job};

fn fake(fields: &str, rows: &[(&str, &str)]) -> String {
    let rows: Vec<String> =
        rows.iter().map(|(kind, values)| format!("{{ kind = {kind}, fields = [{values}] }}")).collect();
    format!("FakeSource {{ schema {{ fields {{ {fields} }} }}, rows = [{}] }}", rows.join(", "))
}

/// Name, type, the value in a job file, and its text for Java or for the cell.
const EVERY_TYPE: [[&str; 4]; 15] = [
    ["a", "boolean", "true", "true"],
    ["b", "tinyint", "-2", "-2"],
    ["c", "smallint", "300", "300"],
    ["d", "int", "-70000", "-70000"],
    ["e", "bigint", "1627529632356", "1627529632356"],
    ["f", "float", "2.5", "2.5"],
    ["g", "double", "4.3", "4.3"],
    ["h", "string", "\"吐鲁番€\"", "吐鲁番€"],
    ["i", "decimal(10,2)", "999999.9", "999999.90"],
    ["j", "date", "\"2024/1/2\"", "2024-01-02"],
    ["k", "time", "\"03:04\"", "03:04:00"],
    ["l", "timestamp", "\"2024-01-02T03:04:05.12\"", "2024-01-02 03:04:05.12"],
    ["m", "array<int>", "[4, 5]", "[4,5]"],
    ["n", "map<string,string>", "{ k = v }", "{\"k\":\"v\"}"],
    ["o", "bytes", "\"aGk=\"", "hi"],
];

#[test]
fn cells_have_the_bytes_that_java_writes_and_read_back_the_same() {
    let bench = HbaseBench::new();
    let fields =
        |prefix: &str| EVERY_TYPE.map(|[name, kind, ..]| format!("\"{prefix}{name}\" = \"{kind}\"")).join(", ");
    let source = fake(
        &format!("id = int, {}", fields("")),
        &[("INSERT", &format!("42, {}", EVERY_TYPE.map(|column| column[2]).join(", ")))],
    );
    bench.files.write("print.conf", format!("source {{ {source} }}\nsink {{ Console {{}} }}"));
    let printed = bench.files.karez(&["run", "print.conf"]);
    for encoding in ["utf8", "gbk"] {
        bench.run("", &source, &format!("encoding = {encoding}")).succeeds();
        let cell = |[name, kind, _, text]: [&str; 4]| {
            format!("f:{name}={}", judge(&["java", "t", if kind == "string" { encoding } else { kind }, text])[0])
        };
        assert_eq!(bench.rows(), [format!("42 {}", EVERY_TYPE.map(cell).join(" "))]);
        let read = bench.read(&format!("encoding = {encoding}, schema.fields {{ rowkey = int, {} }}", fields("f:")));
        assert_eq!(read.printed()[0].replace("\"f:", "\"").replace("rowkey", "id"), printed.printed()[0]);
    }
}

#[test]
fn each_table_goes_to_its_own_in_a_new_namespace() {
    let bench = HbaseBench::new();
    let table = |name: &str| {
        format!(
            "{{ schema {{ table = {name}, fields {{ id = STRING, time = BIGINT }} }}, rows = [{{ kind = INSERT, fields = [{name}, 1] }}] }}"
        )
    };
    let source = format!("FakeSource {{ tables_configs = [{}, {}] }}", table("one"), table("two"));
    bench.run("execution.parallelism = 1", &source, &format!("table = \"{}:${{table_name}}\"", bench.table)).succeeds();
    for name in ["one", "two"].map(|name| format!("{}:{name}", bench.table)) {
        assert_eq!(rows(&name), [format!(r"{} f:time=\x00\x00\x00\x00\x00\x00\x00\x01", &name[name.len() - 3..])]);
        judge(&["drop", &name]);
    }
    bench.run("", &source, "table = \"t_${database_name}\"").exits(2, &["would both go to"]);
}

#[test]
fn columns_go_to_their_families_and_others_to_the_family_value() {
    let (bench, source) =
        (HbaseBench::new(), fake("id = int, a = string, b = string, c = string", &[("INSERT", "1, x, y, z")]));
    bench.create("cf1,cf2", 1, &[]);
    bench.run("", &source, "family_name { a = cf1, b = cf2 }").exits(1, &["no family \"value\"", "family_name"]);
    assert!(bench.rows().is_empty());
    bench
        .run("", &source, "family_name { a = cf1, all_columns = cf2, typo = cf1 }")
        .exits(0, &["\"typo\", which is no column"]);
    assert_eq!(bench.rows(), ["1 cf1:a=x cf2:b=y cf2:c=z"]);
    bench.run("", &source, "family_name { a = cf1, b = cf2 }, schema_save_mode = RECREATE_SCHEMA").succeeds();
    assert_eq!(bench.rows(), ["1 cf1:a=x cf2:b=y value:c=z"]);
}

#[test]
fn save_modes_and_state_commands() {
    let (bench, source) = (HbaseBench::new(), fake("id = int, a = string", &[("INSERT", "1, x")]));
    bench.run("", &source, "schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST").exits(1, &["does not exist"]);
    bench.define("", &source, "");
    bench.files.karez(&["check", "job.conf"]).exits(0, &[&format!("create '{}', 'f'", bench.table)]);
    bench.create("f", 1, &["5"]);
    bench.run("", &source, "data_save_mode = ERROR_WHEN_DATA_EXISTS").succeeds();
    bench.run("", &source, "data_save_mode = ERROR_WHEN_DATA_EXISTS").exits(1, &["has rows"]);
    for reset in [false, true] {
        judge(&["put", &bench.table, "9", "f", "a", "old"]);
        bench.run("", &source, "").succeeds();
        assert_eq!(bench.rows(), ["1 f:a=x", "9 f:a=old"]);
        if reset {
            bench.files.karez(&["state", "reset", "job.conf"]).succeeds();
        }
        bench.run("", &source, if reset { "" } else { "data_save_mode = DROP_DATA" }).succeeds();
        assert_eq!(bench.rows(), ["1 f:a=x"]);
    }
    assert_eq!(judge(&["regions", &bench.table]).len(), 2, "a truncation keeps the regions");
    bench.files.karez(&["state", "show", "job.conf"]).exits(0, &[&bench.table, "done"]);
    bench.files.karez(&["state", "drop", "job.conf"]).succeeds();
    bench.files.karez(&["state", "show", "job.conf"]).exits(0, &["no saved state"]);
}

#[test]
fn deletes_key_changes_and_nulls_apply_in_source_order() {
    let changes = [
        ("INSERT", "1, a, b"),
        ("DELETE", "1"),
        ("INSERT", "1, back, b"),
        ("INSERT", "2, a, b"),
        ("DELETE", "2"),
        ("INSERT", "3, a, b"),
        ("UPDATE_BEFORE", "3, a, b"),
        ("UPDATE_AFTER", "4, a, b"),
        ("UPDATE_BEFORE", "4, a, b"),
        ("UPDATE_AFTER", "4, null, b"),
    ];
    let (bench, source) = (HbaseBench::new(), fake("id = int, a = string, b = string", &changes));
    bench.create("f,other", 1, &[]);
    judge(&["put", &bench.table, "2", "other", "x", "kept"]);
    // The rate limit gives each change a window of its own.
    for env in ["", "read_limit.rows_per_second = 30, checkpoint.interval = 0"] {
        bench.run(env, &source, "null_mode = empty, wal_write = true").succeeds();
        assert_eq!(bench.rows(), ["1 f:a=back f:b=b", "2 other:x=kept", "4 f:a= f:b=b"]);
        bench.run(env, &source, "wal_write = true").succeeds();
        assert_eq!(bench.rows(), ["1 f:a=back f:b=b", "2 other:x=kept", "4 f:b=b"]);
    }
}

#[test]
fn a_version_column_gives_the_timestamps_and_a_ttl_ends_cells() {
    let changes = [
        ("INSERT", "1, new, 3000"),
        ("INSERT", "1, old, 1000"),
        ("UPDATE_BEFORE", "1, new, 3000"),
        ("UPDATE_AFTER", "1, newer, 4000"),
    ];
    let (bench, fields) = (HbaseBench::new(), "id = int, a = string, at = bigint");
    bench.create("f", 5, &[]);
    bench.run("", &fake(fields, &changes), "version_column = at").succeeds();
    let history: Vec<String> =
        cells(&bench.table).iter().map(|cell| format!("{} {} {}", cell.column, cell.timestamp, cell.value)).collect();
    assert_eq!(history, ["f:a 4000 newer", "f:a 3000 new", "f:a 1000 old"]);

    let now = jiff::Timestamp::now().as_millisecond();
    let aged = [
        ("INSERT", &*format!("2, expired, {}", now - 7_200_000)),
        ("INSERT", &format!("3, live, {now}")),
        ("DELETE", "1, null, 4000"),
    ];
    bench.run("", &fake(fields, &aged), "version_column = at, ttl = 3600000").succeeds();
    assert_eq!(bench.rows(), ["3 f:a=live"]);

    for b in ["null", "mended"] {
        bench
            .run(
                "",
                &fake("id = int, a = string, b = string, at = int", &[("INSERT", &format!("4, x, {b}, 9"))]),
                "version_column = at",
            )
            .succeeds();
    }
    assert_eq!(bench.rows()[1], "4 f:a=x f:b=mended");
}

#[test]
fn row_keys_are_joined_as_seatunnel_joins_them_and_never_collide_in_silence() {
    let (bench, key) = (HbaseBench::new(), "rowkey_column = [a, b]");
    let pair =
        |a: &str, b: &str| fake("a = string, b = bytes, v = string", &[("INSERT", &format!("\"{a}\", \"{b}\", x"))]);
    bench.run("", &pair("1", "AP8="), key).succeeds();
    assert_eq!(bench.rows(), [r"1\x00\xFF f:v=x"]);
    bench.run("", &pair("12", "AP8="), key).succeeds();
    bench.run("", &pair("1", "/w=="), key).exits(1, &["\"a\" and \"b\" both vary in width", "rowkey_delimiter"]);
    bench.run("", &pair("1", "/w=="), &format!("{key}, rowkey_delimiter = \"\"")).succeeds();
    assert_eq!(bench.rows().len(), 3);

    bench.files.write("data.csv", "a,b,v\nx_y,z,1\nx,y_z,2\n");
    bench.run("", &csv(""), &format!("{key}, rowkey_delimiter = _")).exits(1, &["both hold the delimiter"]);
    bench.files.write("other.csv", "a,b,v\nx_,y,1\nx,_y,2\n");
    bench
        .run("", &csv("path = other.csv"), &format!("{key}, rowkey_delimiter = __"))
        .exits(1, &["both hold the delimiter"]);
    bench.run("", &csv(""), &format!("{key}, rowkey_delimiter = \"|\", data_save_mode = DROP_DATA")).succeeds();
    assert_eq!(bench.rows(), ["x_y|z f:v=1", "x|y_z f:v=2"]);
}

#[test]
fn rows_that_hbase_cannot_take_are_named_or_set_aside() {
    let bench = HbaseBench::new();
    let sink = "version_column = at, encoding = gbk, hbase_extra_config = \"hbase.client.keyvalue.maxsize=1000\"";
    let bad = [
        (",1,x".into(), "NULL, but is part of the key"),
        ("\"\",1,x".into(), "row key is empty"),
        (format!("{},1,x", "k".repeat(40_000)), "limit of 32767"),
        ("k,,x".into(), "version is NULL"),
        ("k,soon,x".into(), "not a number"),
        ("k,1,😀".into(), "GBK lacks"),
        (format!("k,1,{}", "x".repeat(1000)), "hbase.client.keyvalue.maxsize"),
        ("k,1,".into(), "null_mode = empty"),
    ];
    for (line, words) in &bad {
        bench.files.write("data.csv", format!("id,at,v\ngood,1,x\n{line}\n"));
        bench.run("", &csv(""), sink).exits(1, &["data.csv:3", words]);
    }
    bench.files.write(
        "data.csv",
        bad.iter().fold("id,at,v\ngood,1,x\n".to_owned(), |text, (line, _)| format!("{text}{line}\n")),
    );
    bench.run(&format!("max_rejected_rows = 8, job.name = {}", bench.table), &csv(""), sink).succeeds();
    assert_eq!(bench.rows(), ["good f:v=x"]);
    let lines = || {
        cells("karez_ledger")
            .into_iter()
            .filter(|cell| cell.row.starts_with(&bench.table) && cell.column == "rejected:line")
    };
    assert_eq!(lines().map(|cell| cell.value).collect::<Vec<_>>().join(" "), "3 4 5 6 7 8 9 10");
    bench.files.karez(&["state", "drop", "job.conf"]).succeeds();
    assert_eq!(lines().count(), 0);
}

#[test]
fn a_refusal_of_the_last_write_fails_the_job() {
    let (bench, source) = (
        HbaseBench::new(),
        "FakeSource { row.num = 1, string.length = 11000000, schema.fields { id = int, v = string } }",
    );
    bench
        .run("", source, "hbase_extra_config { hbase.client.keyvalue.maxsize = 0 }")
        .exits(1, &["cannot write", "exceeds limit"]);
}

#[test]
fn a_cluster_that_cannot_be_used_is_reported() {
    let (bench, source) = (HbaseBench::new(), fake("id = int, a = string", &[("INSERT", "1, x")]));
    // It accepts connections and never answers.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!(
        "zookeeper_quorum = \"{}\", hbase_extra_config.zookeeper.session.timeout = 500",
        listener.local_addr().unwrap()
    );
    bench.run("job.retry.times = 1", &source, &silent).exits(1, &["cannot reach ZooKeeper", "zookeeper_quorum"]);
    bench
        .run("", &source, "hbase_extra_config { zookeeper { znode.parent = /elsewhere } }")
        .exits(1, &["no HBase under /elsewhere"]);
    bench
        .run("", &source, "hbase_extra_config { hbase.security.authentication = kerberos }")
        .exits(2, &["hbase.security.authentication", "Kerberos"]);
    let by_port = r#"zookeeper_quorum = 127.0.0.1, write_buffer_size = "8 * 1024 * 1024"
        hbase_extra_config = """{"hbase.zookeeper.property.clientPort": 15518, "dfs.replication": 3}""""#;
    bench.run("", &source, by_port).exits(0, &["`dfs.replication`", "means nothing here"]);
}

#[test]
fn a_streaming_job_and_a_user_who_may_not_flush_write_the_wal() {
    let (bench, source) = (HbaseBench::new(), fake("id = int, a = string", &[("INSERT", "1, x")]));
    bench.run("job.mode = STREAMING", &source, "").exits(0, &["with the WAL, because the job is streaming"]);
    let as_guest = format!("hbase_extra_config.hadoop.user.name = {0}, ledger_table = karez_ledger", bench.table);
    bench.run("", &source, &as_guest).exits(1, &["error[denied]"]);
    [&bench.table, "karez_ledger"].iter().for_each(|table| drop(judge(&["grant", table, &bench.table])));
    bench
        .run("", &fake("id = int, a = string", &[("INSERT", "2, y")]), &as_guest)
        .exits(0, &["with the WAL, because this user may not flush"]);
    bench.run("", &source, &format!("{as_guest}, family_name.a = g")).exits(1, &["no family \"g\""]);
    assert_eq!(bench.rows(), ["1 f:a=x", "2 f:a=y"]);
}

#[test]
fn a_new_table_for_a_large_load_is_split_evenly() {
    let (bench, filler) = (HbaseBench::new(), "x".repeat(2000));
    bench
        .files
        .write("data.csv", (0..18_000).fold("id,v\n".to_owned(), |text, id| text + &format!("{id:05},{filler}\n")));
    bench.run("", &csv(""), "").succeeds();
    let starts = judge(&["regions", &bench.table])
        .into_iter()
        .map(|region| region.split('\t').next().unwrap().parse().unwrap_or(0));
    let starts: Vec<u32> = starts.chain([18_000]).collect();
    assert!(
        starts.len() == 5 && starts.windows(2).all(|pair| (2000..8000).contains(&(pair[1] - pair[0]))),
        "{starts:?}"
    );
    assert!(judge(&["digest", &bench.table])[0].starts_with("18000 "));
}

#[test]
fn the_source_reads_ranges_of_every_region() {
    let bench = HbaseBench::new();
    bench.create("f,g", 1, &["c", "e"]);
    ["a", "b", "c", "d", r"e\xFF"].iter().for_each(|key| drop(judge(&["put", &bench.table, key, "f", "v", "text"])));
    judge(&["put", &bench.table, "f", "g", "other", "x"]);
    let (schema, last) =
        ("schema.fields { rowkey = bytes, \"f:v\" = string }", cells(&bench.table).pop().unwrap().timestamp);
    for (options, count) in [
        ("caching = 1, batch = -1".into(), 6),
        ("start_rowkey = b, end_rowkey = d".into(), 2),
        ("start_rowkey = b, end_rowkey = c, start_row_inclusive = false, end_row_inclusive = true".into(), 1),
        (r#"is_binary_rowkey = true, start_rowkey = "e\\xFF""#.into(), 2),
        (format!("start_timestamp = {last}"), 1),
        (format!("end_timestamp = {last}"), 5),
    ] {
        assert_eq!(bench.read(&format!("{schema}, {options}")).printed().len(), count, "{options}");
    }
    bench.read("schema.fields { \"f:v\" = bigint }").exits(1, &["4 bytes", "in the row \"a\""]);
    let itself = format!("Hbase {{ zookeeper_quorum = \"{QUORUM}\", table = {}, {schema} }}", bench.table);
    bench.run("", &itself, "rowkey_column = [rowkey], data_save_mode = DROP_DATA").exits(2, &["before it has read it"]);
    bench.read("schema.fields { \"h:v\" = string }").exits(1, &["no family \"h\""]);
    bench.read(&format!("{schema}, table = missing")).exits(1, &["does not exist"]);
}

#[test]
fn the_source_resumes_after_kills_and_reads_rows_larger_than_a_page() {
    let (bench, warehouse) = (HbaseBench::new(), Bench::new(Server::Postgres));
    bench.create("f", 1, &["3", "6"]);
    let large = "x".repeat(1_500_000);
    bench.files.write(
        "data.csv",
        (0..3000).fold(format!("id,a,b,c\n5x,{large},{large},{large}\n"), |text, id| text + &format!("{id},{id},,\n")),
    );
    bench.run("", &csv(""), "").succeeds();
    let source = format!(
        "Hbase {{ zookeeper_quorum = \"{QUORUM}\", table = {}, schema.fields {{ rowkey = string, \"f:c\" = string }} }}",
        bench.table
    );
    let load = job(&source, "table = t, primary_keys = []");
    warehouse.define(&load.env("read_limit.rows_per_second = 2000, checkpoint.interval = 0"));
    for _ in 0..3 {
        let mut running = warehouse.start(&["run", "job.conf", "--json"]);
        (0..4).for_each(|_| drop(running.await_event("committed")));
        assert_eq!(running.kill().status, None);
    }
    judge(&["split", &bench.table, "8"]);
    warehouse.run(&load).exits(0, &["resuming"]);
    assert_eq!(
        warehouse.rows("SELECT count(*), count(DISTINCT rowkey), sum(length(\"f:c\")) FROM t"),
        ["3001|3001|1500000"]
    );
}

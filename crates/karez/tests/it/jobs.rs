//! Whole job files: wiring, FakeSource, transforms, Assert, and the command line.

use crate::support::{Bench, Ended, Server, csv, job};

const PEOPLE: &str = r#"FakeSource {
    schema { table = "db.people", fields { id = int, name = string, age = int }, primaryKey { name = pk, columnNames = [id] } }
    rows = [{ kind = INSERT, fields = [1, "Ann Lee", 30] }, { kind = INSERT, fields = [2, null, 121] }, { kind = DELETE, fields = [3] }]
}"#;

fn run(text: &str) -> Ended {
    let bench = Bench::new(Server::Sqlite);
    bench.write("job.conf", text);
    bench.karez(&["--config", "job.conf"])
}

#[test]
fn transforms_give_what_seatunnel_gives() {
    for (transform, first, second) in [
        (
            "FieldMapper { field_mapper { name = who, id = id } }",
            r#"{"who":"Ann Lee","id":1}"#,
            r#"{"who":null,"id":2}"#,
        ),
        ("Filter { fields = [age, id] }", r#"{"age":30,"id":1}"#, r#"{"age":121,"id":2}"#),
        ("Filter { exclude_fields = [name, age] }", r#"{"id":1}"#, r#"{"id":2}"#),
        (
            "Copy { fields { n = id, name = age } }",
            r#"{"id":1,"name":30,"age":30,"n":1}"#,
            r#"{"id":2,"name":121,"age":121,"n":2}"#,
        ),
        ("Replace { replace_field = age, pattern = 1, replacement = \"$\" }", r#""age":"30"}"#, r#""age":"$2$"}"#),
        (
            r#"Replace { replace_field = name, pattern = "(\\w+) (\\w+)", replacement = "$2_$1\\$", is_regex = true }"#,
            r#""Lee_Ann$","age":30}"#,
            r#"null,"age":121}"#,
        ),
        (
            "Replace { replace_field = age, pattern = \"1\", replacement = x, is_regex = true, replace_first = true }",
            r#""30"}"#,
            r#""x21"}"#,
        ),
        ("Filter { fields = [id], table_match_regex = \"other.*\" }", r#""age":30}"#, r#""age":121}"#),
        ("Filter { table_transform = [{ table_path = db.people, fields = [id] }] }", r#"{"id":1}"#, r#"{"id":2}"#),
    ] {
        let ended = run(&format!("source {{ {PEOPLE} }}\ntransform {{ {transform} }}\nsink {{ console {{}} }}"));
        assert!(
            matches!(ended.printed()[..], [a, b] if a.ends_with(first) && b.ends_with(second)),
            "{transform}: {}",
            ended.text
        );
        ended.exits(0, &["db.people DELETE"]);
    }
    let ended = run(&format!(
        "source {{ {PEOPLE} }}\ntransform {{ FilterRowKind {{ exclude_kinds = [INSERT] }} }}\nsink {{ Console {{}} }}"
    ));
    assert!(ended.printed().is_empty() && ended.text.contains("DELETE"));
    run(&format!(
        "source {{ {PEOPLE} }}\ntransform {{ Filter {{\n include_fields = [nmae] }} }}\nsink {{ Console {{}} }}"
    ))
    .exits(2, &["job.conf:6:2", "did you mean `name`"]);
}

#[test]
fn assert_passes_and_fails() {
    let field =
        |name: &str, rule: &str| format!("field_rules = [{{ field_name = {name}, field_value = [{{ {rule} }}] }}]");
    for (rules, status) in [
        ("row_rules = [{ rule_type = MIN_ROW, rule_value = 3 }, { rule_type = MAX_ROW, rule_value = 3 }]".into(), 0),
        ("row_rules = [{ rule_type = MIN_ROW, rule_value = 4 }]".into(), 1),
        ("row_rules = [{ rule_type = MIN }]".into(), 2),
        (field("id", "rule_type = NOT_NULL }, { rule_type = MIN, rule_value = 1 }, { rule_type = MAX, rule_value = 3.5"), 0),
        (field("id", "rule_type = MAX, rule_value = 2"), 1),
        (field("name", "rule_type = NOT_NULL"), 1),
        (field("name", "equals_to = \"Ann Lee\" }, { rule_type = MAX_LENGTH, rule_value = 7"), 0),
        (field("age", "equals_to = 30"), 1),
        ("field_rules = [{ field_name = id, field_type = string }]".into(), 1),
        ("table-names = [db.people], catalog_table_rule { primary_key_rule { primary_key_name = pk, primary_key_columns = [id] } }".into(), 0),
        ("tables_configs = [{ table_path = db.people, row_rules = [{ rule_type = MAX_ROW, rule_value = 1 }] }]".into(), 1),
        ("tables_configs = [{ table_path = db.others }]".into(), 1),
    ] {
        run(&format!("source {{ {PEOPLE} }}\nsink {{ Assert {{ rules {{ {rules} }} }} }}")).exits(status, &[]);
    }
}

#[test]
fn fake_rows_of_all_types_follow_their_options_and_are_the_same_for_every_sink() {
    let (bench, other) = (Bench::new(Server::Postgres), Bench::new(Server::Sqlite));
    let source = r#"FakeSource {
        row.num = 50, split.num = 3, int.min = 5, int.max = 7, string.fake.mode = template, string.template = [x, y], date.year.template = [1999]
        schema { fields {
            i = int, s = string, big = bigint, day = date, a = tinyint, b = smallint, c = float, d = double, e = boolean, f = bytes
            g = "decimal(30, 8)", h = time, j = timestamp, k = "null", l = "array<int>", m = "map<string, array<date>>", n { o = int, p { q = bytes } }
        } } }"#;
    let sinks =
        [&bench, &other].map(|bench| format!("Jdbc {{ {}, table = t }}", bench.database.sink_options())).join("\n");
    bench.write("job.conf", format!("env {{ parallelism = 2 }}\nsource {{ {source} }}\nsink {{ {sinks} }}"));
    bench.karez(&["run", "-c", "job.conf"]).succeeds();
    let summary = "SELECT count(DISTINCT big), min(i), max(i), count(DISTINCT s), max(extract(year FROM day)), max(cardinality(l)) FROM t";
    assert_eq!(bench.rows(summary), ["100|5|7|2|1999|5"]);
    assert_eq!(bench.rows("SELECT big, g, j FROM t ORDER BY big"), other.rows("SELECT big, g, j FROM t ORDER BY big"));
}

#[test]
fn a_json_job_with_variables_wires_two_sinks_into_one_database() {
    let bench = Bench::new(Server::Postgres);
    let sink = |input, table| serde_json::json!({ "plugin_name": "jdbc", "url": bench.database.url(), "username": "postgres", "driver": "org.postgresql.Driver", "plugin_input": [input], "table": table });
    let text = serde_json::json!({
        "source": [{ "plugin_name": "FakeSource", "plugin_output": "raw", "row.num": "${rows}", "schema": { "fields": { "a": "int", "b": "int" } } }],
        "transform": [{ "plugin_name": "Filter", "plugin_input": ["raw"], "plugin_output": "narrow", "include_fields": ["b"] }],
        "sink": [sink("raw", "${prefix:t}_raw"), sink("narrow", "${second}")],
    });
    bench.write("job.json", text.to_string());
    bench.karez(&["run", "job.json", "-i", "rows=7,second=narrow"]).succeeds();
    assert_eq!(bench.rows("SELECT count(*) FROM t_raw JOIN narrow USING (b)"), ["7"]);
    bench
        .karez(&["run", "job.json", "-i", "rows=7", "-i", "second=t_raw"])
        .exits(2, &["two sinks write to public.t_raw"]);
    bench.karez(&["run", "job.json", "-i", "rows=7"]).exits(2, &["${second}", "no value"]);
}

#[test]
fn a_bad_job_exits_with_2_and_points_at_its_line() {
    let sink = "sink { Console {} }";
    run(&format!("source {{\n  FakeSorce {{}} }}\n{sink}")).exits(2, &["job.conf:2:3", "did you mean `FakeSource`"]);
    run(&format!("source {{ FakeSource {{\n  row.nun = 1 }} }}\n{sink}"))
        .exits(2, &["job.conf:2:3", "did you mean `row.num`"]);
    run(&format!("env {{ parallelism = 0 }}\nsource {{ {PEOPLE} }}\n{sink}")).exits(2, &["job.conf:1:7"]);
    run(&format!("source {{ {} }}\n{sink}", csv("sheet_name = x"))).exits(2, &["job.conf:2:1", "not supported"]);
    run(&format!("source {{ {PEOPLE} }}\nsink {{ Jdbc {{\n url = \"jdbc:db2:x\" }} }}"))
        .exits(2, &["job.conf:6:2", "jdbc:postgresql:"]);
    Bench::new(Server::Sqlite)
        .karez(&["run", "missing.conf", "--json"])
        .exits(2, &["\"code\":\"job\"", "missing.conf"]);
}

#[test]
fn check_prints_the_plan_and_changes_nothing() {
    for server in [Server::Sqlite, Server::Postgres] {
        let bench = Bench::new(server);
        bench.write("data.csv", "id,name\n1,a\n");
        bench.define(&job(&csv(""), "table = t, primary_keys = [id]"));
        bench.karez(&["check", "job.conf"]).exits(0, &["create the table", "CREATE TABLE", "PRIMARY KEY (\"id\")"]);
        assert!(!bench.path("test.db").exists());
        assert!(
            server == Server::Sqlite || bench.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").is_empty()
        );
    }
}

#[test]
fn a_rate_limit_spreads_the_rows_over_time() {
    let bench = Bench::new(Server::Sqlite);
    bench.define(
        &job("FakeSource { row.num = 100, schema.fields.id = int }", "")
            .env("read_limit.rows_per_second = 200, checkpoint.interval = 0"),
    );
    let ended = bench.karez(&["run", "job.conf", "--json"]);
    // A slow machine can only make this longer.
    assert!(ended.events("ended")[0]["seconds"].as_f64() >= Some(0.49), "{}", ended.text);
    assert!(ended.events("committed").len() >= 10);
}

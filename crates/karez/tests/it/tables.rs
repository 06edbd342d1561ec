//! The Jdbc sink's save modes, mappings and keys.

use crate::support::{Bench, Server, csv, job};

fn with_table(server: Server, definition: &str) -> Bench {
    let bench = Bench::new(server);
    bench.execute(&format!("CREATE TABLE t ({definition}); INSERT INTO t (id, name) VALUES (1, 'old'), (9, 'old')"));
    bench.write("data.csv", "id,name\n1,a\n2,b\n1,c\n");
    bench
}

fn content(bench: &Bench) -> String {
    bench.rows("SELECT id, name FROM t ORDER BY id, name").join(" ")
}

#[test]
fn save_modes_do_what_they_say() {
    for server in [Server::Sqlite, Server::Postgres] {
        for (options, status, expected) in [
            ("", 0, "1|a 1|c 1|old 2|b 9|old"),
            ("primary_keys = [id]", 0, "1|c 2|b 9|old"),
            ("data_save_mode = DROP_DATA", 0, "1|a 1|c 2|b"),
            ("data_save_mode = DROP_DATA, primary_keys = [id]", 0, "1|c 2|b"),
            ("data_save_mode = ERROR_WHEN_DATA_EXISTS", 1, "1|old 9|old"),
            ("data_save_mode = CUSTOM_PROCESSING, custom_sql = \"DELETE FROM t WHERE id = 9\"", 0, "1|a 1|c 1|old 2|b"),
            (
                "data_save_mode = CUSTOM_PROCESSING, custom_sql = \"DELETE FROM t WHERE id = 9\", primary_keys = [id]",
                0,
                "1|c 2|b",
            ),
            ("schema_save_mode = RECREATE_SCHEMA, primary_keys = [id]", 0, "1|c 2|b"),
            ("schema_save_mode = ERROR_WHEN_SCHEMA_NOT_EXIST, table = missing", 1, "1|old 9|old"),
            ("query = \"insert into T(id, name) values (?, ?)\"", 0, "1|a 1|c 1|old 2|b 9|old"),
            ("query = \"update t set name = :name || '?' where id = :id\"", 0, "1|c? 9|old"),
            ("query = \"insert into t(id) values (?)\"", 2, "1|old 9|old"),
        ] {
            let bench = with_table(server, "id int, name text");
            bench.run(&job(&csv(""), "table = t").sink(options)).exits(status, &[]);
            assert_eq!(content(&bench), expected, "{options}");
            assert_eq!(bench.database.tables(), ["t"]);
        }
    }
}

#[test]
fn an_upsert_leaves_unmapped_columns_alone() {
    for server in Server::all() {
        let bench = with_table(
            server,
            &format!(
                "id int {}, name text, note text DEFAULT 'new'",
                if server.has_keys() { "PRIMARY KEY" } else { "" }
            ),
        );
        bench.execute("UPDATE t SET note = 'kept'");
        bench.run(&job(&csv(""), "table = t, primary_keys = [id]")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM t ORDER BY id"), ["1|c|kept", "2|b|new", "9|old|kept"]);
    }
}

#[test]
fn deletes_and_key_changes_apply_in_order() {
    let rows = [
        ("INSERT", "2, a"),
        ("INSERT", "3, a"),
        ("UPDATE_BEFORE", "2, a"),
        ("UPDATE_AFTER", "4, moved"),
        ("DELETE", "3, null"),
        ("DELETE", "1, null"),
        ("INSERT", "1, back"),
        ("DELETE", "9, null"),
    ];
    let rows = rows.map(|(kind, fields)| format!("{{ kind = {kind}, fields = [{fields}] }}")).join(", ");
    let source = format!(
        "FakeSource {{ schema {{ fields {{ id = int, name = string }}, primaryKey.columnNames = [id] }}, rows = [{rows}] }}"
    );
    for server in Server::all() {
        let bench = with_table(
            server,
            &format!("id int {}, name text NOT NULL", if server.has_keys() { "PRIMARY KEY" } else { "" }),
        );
        for options in ["", "data_save_mode = DROP_DATA", "schema_save_mode = RECREATE_SCHEMA"] {
            bench.run(&job(&source, "table = t").sink(options)).succeeds();
            assert_eq!(content(&bench), "1|back 4|moved", "{options}");
        }
        bench.run(&job(&source, "table = u, primary_keys = []")).exits(2, &["no key", "FilterRowKind"]);
    }
}

#[test]
fn a_reload_keeps_views_grants_and_indexes_and_an_open_snapshot_sees_the_old_rows() {
    let bench = with_table(Server::Postgres, "id int PRIMARY KEY, name text");
    bench.execute("CREATE VIEW v AS SELECT * FROM t; CREATE INDEX by_name ON t (name); GRANT SELECT ON t TO PUBLIC");
    let mut reader = bench.database.client();
    reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
    bench.run(&job(&csv(""), "table = t, data_save_mode = DROP_DATA")).succeeds();
    assert_eq!(reader.query_one("SELECT sum(id) FROM v", &[]).unwrap().get::<_, i64>(0), 10);
    drop(reader);
    assert_eq!(
        bench.rows("SELECT sum(id), has_table_privilege('public', 't', 'SELECT'), to_regclass('by_name') FROM v"),
        ["3|t|by_name"]
    );
    bench.run(&job(&csv(""), "table = t, schema_save_mode = RECREATE_SCHEMA")).exits(1, &["view v", "DROP_DATA"]);
    assert_eq!(content(&bench), "1|c 2|b");
}

#[test]
fn a_reload_never_cascades_into_another_table() {
    for server in [Server::Sqlite, Server::Postgres] {
        let bench = with_table(server, "id int PRIMARY KEY, name text");
        bench.execute("CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1)");
        bench.run(&job(&csv(""), "table = t, data_save_mode = DROP_DATA")).exits(1, &["child", "foreign key"]);
        bench.run(&job(&csv(""), "table = t")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM child"), ["1"]);
    }
}

#[test]
fn a_row_that_the_table_refuses_is_named_or_set_aside_in_every_mode() {
    let rows: String = (10..9000)
        .map(|id| {
            format!("{id},{}\n", [("", 4000), ("bad", 7000)].iter().find(|row| row.1 == id).map_or("ok", |row| row.0))
        })
        .collect();
    for server in Server::REAL {
        for (key, mode, kept) in
            [("PRIMARY KEY", "APPEND_DATA", 2), ("", "APPEND_DATA", 2), ("PRIMARY KEY", "DROP_DATA", 0)]
        {
            let bench = with_table(server, &format!("id int {key}, name text NOT NULL CHECK (name <> 'bad')"));
            bench.write("data.csv", format!("id,name\n{rows}"));
            let load = job(&csv(""), &format!("table = t, data_save_mode = {mode}")).env("parallelism = 2");
            bench.run(&load).exits(1, &["data.csv:3992", "column \"name\"", "NOT NULL"]);
            bench.run(&load.env("max_rejected_rows = 1")).exits(1, &["data.csv:6992", "refuses the row"]);
            assert_eq!(
                bench.rows("SELECT count(*) FROM t WHERE name = 'old'"),
                ["2"],
                "a failed reload leaves the rows"
            );
            bench.run(&load.env("max_rejected_rows = 2")).succeeds();
            assert_eq!(bench.rows("SELECT count(*) FROM t"), [(8988 + kept).to_string()]);
            assert_eq!(
                bench.rows("SELECT line, record FROM karez_rejected_rows ORDER BY line"),
                [r#"3992|{"id":"4000","name":null}"#, r#"6992|{"id":7000,"name":"bad"}"#]
            );
        }
    }
}

#[test]
fn a_mapping_renames_retypes_and_keys() {
    let bench = Bench::new(Server::Postgres);
    bench.write("data.csv", "Id,Name,Price,Junk\n1,a,1.25,x\n");
    let columns = "{source = Id, target = code, type = int}, {source = Price, type = \"numeric(4,1)\"}, {source = Junk, skip = true}";
    let mapping = |columns: &str| {
        format!(
            "field_ide = LOWERCASE, tables = [{{source = data, target = \"Sales.Items\", primary_keys = [code], columns = [{columns}]}}]"
        )
    };
    bench.run(&job(&csv(""), &mapping(columns))).succeeds();
    assert_eq!(
        bench.rows("SELECT row_to_json(t), pg_typeof(code) FROM \"Sales\".\"Items\" t"),
        [r#"{"code":1,"name":"a","price":1.3}|integer"#]
    );
    assert_eq!(
        bench.rows("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'Items_pkey'"),
        ["PRIMARY KEY (code)"]
    );

    bench
        .run(&job(&csv(""), &mapping("{source = Id, type = \"int); DROP TABLE x; --\"}")))
        .exits(2, &["not the name of a type"]);
    bench.run(&job(&csv(""), &mapping("{source = Prise}"))).exits(2, &["did you mean `Price`"]);
    bench.run(&job(&csv(""), "table = \"Sales.Items\"")).exits(1, &["no column \"Id\""]);
    bench.run(&job(&csv(""), "tables = [{source = date}]")).exits(2, &["did you mean `data`"]);
}

#[test]
fn source_schemas_are_kept_and_tables_merge_only_when_told_to() {
    let bench = Bench::new(Server::Postgres);
    let table = |name: &str| {
        format!(
            "{{ schema {{ table = {name}.t, fields {{ id = int, name = string }} }}, rows = [{{ fields = [1, {name}] }}] }}"
        )
    };
    let source = format!("FakeSource {{ tables_configs = [{}, {}] }}", table("east"), table("west"));
    bench.run(&job(&source, "")).succeeds();
    assert_eq!(bench.rows("SELECT name FROM east.t UNION ALL SELECT name FROM west.t"), ["east", "west"]);
    bench.run(&job(&source, "table = \"${table_name}\"")).exits(2, &["would both go to public.t"]);
    bench.run(&job(&source, "table = \"${database_name}_${table_name}\"")).succeeds();
    bench.run(&job(&source, "table = t, primary_keys = [id]")).succeeds();
    assert_eq!(content(&bench), "1|west");
    assert_eq!(bench.database.tables(), ["east_t", "t", "west_t"]);
}

#[test]
fn generated_keys_partitions_and_loose_keys_work() {
    let bench =
        with_table(Server::Postgres, "serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int, name text");
    bench.run(&job(&csv(""), "table = t")).succeeds();
    assert_eq!(bench.rows("SELECT count(DISTINCT serial) FROM t"), ["5"]);

    bench.execute("CREATE TABLE p (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)");
    bench.run(&job(&csv(""), "table = p").env("max_rejected_rows = 1")).exits(0, &["data.csv:3", "no partition"]);
    assert_eq!(bench.rows("SELECT * FROM p"), ["1|c"]);

    bench.execute("CREATE TABLE spans (id interval PRIMARY KEY, name text)");
    bench.write("data.csv", "id,name\n60 min,first\n1 hour,last\n");
    bench.run(&job(&csv(""), "table = spans")).succeeds();
    assert_eq!(bench.rows("SELECT name FROM spans"), ["last"]);
}

#[test]
fn an_empty_folder_does_not_empty_a_table() {
    let bench = with_table(Server::Sqlite, "id int, name text");
    std::fs::create_dir(bench.path("in")).unwrap();
    let load = job(&csv("path = in, schema.fields { id = int, name = string }"), "table = t");
    bench.run(&load).exits(0, &["no files"]);
    bench.run(&load.sink("data_save_mode = DROP_DATA")).exits(1, &["would only empty t"]);
    assert_eq!(content(&bench), "1|old 9|old");
}

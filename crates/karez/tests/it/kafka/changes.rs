//! Topics of change messages.

use super::ALL;
use crate::support::hbase::HbaseBench;
use crate::support::kafka::Topic;
use crate::support::{Bench, Server, job};

/// The same changes in each format: 1 is updated, 2 becomes 4, and 3 is deleted.
const FORMATS: [(&str, &str, [&str; 5]); 6] = [
    (
        "canal_json",
        r#"op_path = /type, op_values { insert = [INSERT], update = [UPDATE], delete = [DELETE], ignore = [ALTER] }
           table_paths = [/database, /table], after_path = /data, before_path = /old"#,
        [
            "{'database':'shop','table':'item','type':'INSERT','data':[{'id':'1','n':'a'},{'id':'2','n':'b'},{'id':'3','n':'c'}]}",
            "{'database':'shop','table':'item','type':'ALTER','data':null,'isDdl':true}",
            "{'database':'shop','table':'item','type':'UPDATE','data':[{'id':'1','n':null},{'id':'4','n':'b'}],'old':[{'n':'a'},{'id':'2'}]}",
            "{'database':'shop','table':'item','type':'DELETE','data':[{'id':'3','n':'c'}],'old':null}",
            "{'database':'shop','table':'other','type':'DELETE','data':[{'id':'1'}]}",
        ],
    ),
    (
        "ogg_json",
        "op_path = /op_type, op_values { insert = [I], update = [U], delete = [D] }, table_paths = [/table], after_path = /after, before_path = /before",
        [
            "{'table':'PDB.SHOP.ITEM','op_type':'I','after':{'ID':1,'N':'a'}}",
            "{'table':'PDB.SHOP.ITEM','op_type':'I','after':{'ID':2,'N':'b'}}",
            "{'table':'PDB.SHOP.ITEM','op_type':'U','after':{'ID':1,'N':null}}",
            "{'table':'PDB.SHOP.ITEM','op_type':'U','before':{'ID':2},'after':{'ID':4}}",
            "{'table':'PDB.SHOP.ITEM','op_type':'D','before':{'ID':3}}",
        ],
    ),
    (
        "debezium_json",
        r#"op_path = "$.op", op_values { insert = [c, r], update = [u], delete = [d] }, table_paths = [/source/db, /source/table]
           after_path = /after, before_path = /before, payload_path = /payload, unavailable_value = __debezium_unavailable_value"#,
        [
            "{'op':'r','source':{'db':'shop','table':'item'},'before':null,'after':{'id':1,'n':null}}",
            "{'schema':{},'payload':{'op':'c','source':{'db':'shop','table':'item'},'after':{'id':4,'n':'b'}}}",
            "{'op':'u','source':{'db':'shop','table':'item'},'before':null,'after':{'id':4,'n':'__debezium_unavailable_value'}}",
            "{'op':'c','source':{'db':'shop','table':'item'},'after':{'id':3,'n':'c'}}",
            "{'op':'d','source':{'db':'shop','table':'item'},'before':{'id':3,'n':null},'after':null}",
        ],
    ),
    (
        "maxwell_json",
        r#"op_path = /type, op_values { insert = [insert, bootstrap-insert], update = [update], delete = [delete] }
           table_paths = [/database, /table], after_path = /data, before_path = /old, delete_image = after"#,
        [
            "{'database':'shop','table':'item','type':'bootstrap-insert','data':{'id':2,'n':'b'}}",
            "{'database':'shop','table':'item','type':'insert','data':{'id':3,'n':'c'}}",
            "{'database':'shop','table':'item','type':'update','data':{'id':1,'n':null},'old':{'n':'a'}}",
            "{'database':'shop','table':'item','type':'update','data':{'id':4,'n':'b'},'old':{'id':2}}",
            "{'database':'shop','table':'item','type':'delete','data':{'id':3,'n':'c'}}",
        ],
    ),
    (
        "tencent_json",
        r#"op_path = /messageType, op_values { insert = [INSERT], update = [UPDATE], delete = [DELETE], ignore = [HEARTBEAT] }
           table_paths = [/schemaName, /tableName], after_path = /newColumns, before_path = /oldColumns, columns_path = /columns"#,
        [
            "{'messageType':'INSERT','schemaName':'shop','tableName':'item','columns':[{'name':'n'},{'name':'id'}],'oldColumns':null,'newColumns':[null,'1']}",
            "{'messageType':'INSERT','schemaName':'shop','tableName':'item','columns':[{'name':'id'},{'name':'n'}],'newColumns':['2','b']}",
            "{'messageType':'HEARTBEAT'}",
            "{'messageType':'UPDATE','schemaName':'shop','tableName':'item','columns':[{'name':'id'},{'name':'n'}],'oldColumns':['2','b'],'newColumns':['4','b']}",
            "{'messageType':'DELETE','schemaName':'shop','tableName':'item','columns':[{'name':'id'},{'name':'n'}],'oldColumns':['3','c'],'newColumns':null}",
        ],
    ),
    (
        "",
        "op_path = /meta/kind, op_values { insert = [0], update = [1], delete = [2] }",
        [
            "{'meta':{'kind':0},'id':1,'n':'a'}",
            "{'meta':{'kind':0},'id':4,'n':'b'}",
            "{'meta':{'kind':1},'id':1,'n':null}",
            "{'meta':{'kind':1},'id':4}",
            "{'meta':{'kind':2},'id':3}",
        ],
    ),
];

#[test]
fn each_format_gives_the_same_table_by_preset_and_by_hand() {
    for (preset, template, messages) in FORMATS {
        let topic = Topic::new(1);
        topic.send(0, &messages);
        topic.queue(0, Some("1"), None);
        topic.flush();
        let by_hand = format!("custom_json, cdc {{ {template} }}");
        for format in [preset, &by_hand].into_iter().filter(|format| !format.is_empty()) {
            let bench = Bench::new(Server::Postgres);
            bench.execute("CREATE TABLE t (id int PRIMARY KEY, n text); INSERT INTO t VALUES (3, 'c')");
            bench.run(&topic.job(&format!("schema.table = shop.item, format = {format}"), "")).succeeds();
            assert_eq!(bench.rows(ALL), ["1|NULL", "4|b"], "{format}");
            bench.karez(&["run", "job.conf", "--again"]).succeeds();
            assert_eq!(bench.rows(ALL), ["1|NULL", "4|b"], "a reload of {format}");
        }
    }
}

#[test]
fn partial_images_keep_the_targets_values_also_under_a_new_key() {
    let (topic, ogg) = (Topic::new(1), |rest: &str| format!("{{'table':'S.T','op_type':{rest}}}"));
    let options = "format = ogg_json, schema { fields { x = int } }";
    topic.send(0, &[&ogg("'I','after':{'id':1,'n':'a','x':1}"), &ogg("'I','after':{'id':2,'n':'b','x':2}")]);
    let benches: Vec<Bench> = Server::all().map(Bench::new).collect();
    benches.iter().for_each(|bench| bench.run(&topic.job(options, "")).succeeds());
    let updates = [
        "'before':{'id':2},'after':{'id':3,'x':20}",
        "'after':{'id':1,'x':10}",
        "'before':{'id':1},'after':{'id':2}",
        "'before':{'id':2},'after':{'id':2,'x':11}",
        "'after':{'id':9,'x':9}",
    ];
    updates.iter().for_each(|update| topic.send(0, &[&ogg(&format!("'U',{update}"))]));
    for bench in benches {
        bench.run(&topic.job(options, "")).succeeds();
        assert_eq!(bench.rows(ALL), ["2|a|11", "3|b|20", "9|NULL|9"], "{:?}", bench.database.server);
    }
    let hbase = HbaseBench::new();
    hbase.run("", &topic.job(options, "").source, "").exits(1, &["offset 2", "changes the key and leaves columns out"]);
    hbase.run("max_rejected_rows = 2", &topic.job(options, "").source, "").succeeds();
    assert_eq!(hbase.rows().len(), 3);
}

fn canal(table: &str, kind: &str, id: u32) -> String {
    format!("{{'database':'db','table':'{table}','type':'{kind}','data':[{{'id':'{id}'}}]}}")
}

#[test]
fn one_topic_feeds_many_tables_which_are_added_and_reloaded_alone() {
    let (topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    let tables = |names: &[&str]| {
        let entry = |name: &&str| {
            format!(
                "{{ schema {{ table = db.{name}, fields.id = int }}, {} }}",
                if *name == "b" { "table_pattern = \"db[.]b_[0-9]\"" } else { "" }
            )
        };
        let entries: Vec<String> = names.iter().map(entry).collect();
        let source = topic.source(&format!("format = canal_json, tables_configs = [{}]", entries.join(",")));
        job(&source, "table = \"${table_name}\", primary_keys = [id]")
    };
    let messages =
        [("a", "INSERT", 1), ("b_1", "INSERT", 2), ("a", "TRUNCATE", 0), ("a", "INSERT", 3), ("b_2", "INSERT", 4)];
    messages.iter().for_each(|(table, kind, id)| topic.send(0, &[&canal(table, kind, *id)]));
    bench.define(&tables(&["a"]));
    let first = bench.karez(&["run", "job.conf", "--json"]);
    first.exits(0, &["messages of db.b_1 are passed over"]);
    assert_eq!(first.events("streamed").iter().map(|event| event["passed_over"].as_u64().unwrap()).sum::<u64>(), 2);
    bench.execute("INSERT INTO a VALUES (100)");
    bench.define(&tables(&["a", "b"]).env(&format!("job.name = {}", first.events("started")[0]["job"])));
    bench.karez(&["run", "job.conf"]).succeeds();
    assert_eq!(bench.rows("SELECT id FROM a UNION ALL SELECT id FROM b ORDER BY 1"), ["2", "3", "4", "100"]);
    bench.execute("INSERT INTO b VALUES (200)");
    bench.karez(&["state", "reset", "job.conf", "--table", "a"]).succeeds();
    bench.karez(&["run", "job.conf"]).succeeds();
    assert_eq!(bench.rows("SELECT id FROM a UNION ALL SELECT id FROM b ORDER BY 1"), ["2", "3", "4", "200"]);
    topic.send(0, &[&canal("a", "TRUNCATE", 0)]);
    bench.karez(&["state", "reset", "job.conf", "--table", "a"]).succeeds();
    bench.karez(&["run", "job.conf"]).succeeds();
    topic.send(0, &[&canal("b_1", "TRUNCATE", 0)]);
    bench.karez(&["run", "job.conf"]).exits(1, &["merged with those of others"]);
    assert_eq!(bench.rows("SELECT id FROM a UNION ALL SELECT id FROM b ORDER BY 1"), ["2", "4", "200"]);
}

#[test]
fn a_second_table_of_the_same_short_name_is_refused_in_a_later_run() {
    let (topic, bench) = (Topic::new(2), Bench::new(Server::Postgres));
    let job = topic.job("format = canal_json, schema.table = a", "");
    topic.send(0, &[&canal("a", "INSERT", 1)]);
    bench.run(&job).succeeds();
    topic.send(1, &[&canal("a", "DELETE", 1).replace("db", "test")]);
    bench.run(&job).exits(1, &["is of test.a, and an earlier one was of db.a"]);
}

#[test]
fn what_cannot_be_applied_with_certainty_is_refused() {
    let topic = Topic::new(2);
    topic.send(
        0,
        &[&canal("a", "INSERT", 1), &canal("b", "INSERT", 1), &canal("a", "MERGE", 1), &canal("c", "TRUNCATE", 1)],
    );
    for (source, sink, status, words) in [
        ("format = canal_json", "primary_keys = []", 2, "no key to find them by"),
        ("format = ogg_json", "", 1, "offset 0: the message has no operation at /op_type"),
        ("format = canal_json", "", 1, "offset 1: the message is of db.b, and an earlier one was of db.a"),
        (
            "format = canal_json, schema.table = db.a",
            "",
            1,
            "offset 2: the message has the unknown operation \"MERGE\"",
        ),
        ("format = canal_json, schema.table = db.c", "", 1, "offset 3: the message empties its table"),
        ("format = canal_json, schema.table = db.typo", "", 0, "no `schema.table` or `table_pattern` names it"),
        (
            "format = custom_json, cdc { op_path = /type, op_values.insert = [INSERT] }",
            "",
            1,
            "none of the schema's columns",
        ),
        ("format = custom_json, cdc { op_path = type, op_values {} }", "", 2, "not the path of one value"),
    ] {
        Bench::new(Server::Sqlite).run(&topic.job(source, sink)).exits(status, &[words]);
    }
}

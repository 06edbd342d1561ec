//! The REST API. The console's own tests walk it through a browser.

mod access;
mod runs;

use serde_json::{Value, json};

use crate::support::api::Api;

#[test]
fn bad_input_names_its_field() {
    let api = Api::new();
    let task = api.file_task(json!({}), json!({}));
    for (pointer, value, field, words) in [
        ("/name", json!(" "), "/name", "1 to 150"),
        ("/name", json!(7), "/name", "expected a string"),
        ("/job/env", json!({ "parallelism": "many" }), "/job/env/parallelism", "whole number"),
        ("/job/sinks/0/connection", json!(99), "/job/sinks/0/connection", "no such connection"),
        ("/job/sources/0/connection", Value::Null, "/job/sources/0/connection", "needs a connection"),
        ("/job/sources/0/options/path", json!("../data/karez.db"), "/job/sources/0/options/path", "leads out"),
        (
            "/job/sources/0/options",
            json!({ "working_directory": "/" }),
            "/job/sources/0/options/working_directory",
            "belongs to the connection",
        ),
        ("/job/sources/0/options", json!({ "pth": "a" }), "/job/sources/0/options/pth", "did you mean `path`"),
        (
            "/job/sources/0/options/tables_configs/0/metadata",
            json!("x"),
            "/job/sources/0/options/tables_configs/0/metadata",
            "no such metadata",
        ),
    ] {
        let mut task = task.clone();
        *task.pointer_mut(pointer).unwrap() = value;
        api.call("POST", "tasks", task).refused(422, field, words);
    }
    api.call("POST", "schedule-previews", json!({ "cron": "61 * * * *", "time_zone": "UTC" })).refused(
        422,
        "/cron",
        "no cron expression",
    );
    api.call(
        "POST",
        "connections",
        json!({ "name": "a", "kind": "mysql", "options": { "url": "jdbc:mysql://", "user": "u" } }),
    )
    .refused(422, "/options/url", "bad `url`");
    api.call(
        "POST",
        "connections/2/metadata",
        json!({ "name": "m", "format": "json", "columns": [{ "name": "a", "type": "in" }] }),
    )
    .refused(422, "/columns/0/type", "");
    api.post("tasks", task.clone());
    api.call("POST", "tasks", task).refused(409, "/name", "taken");
    api.call("DELETE", "connections/3", Value::Null).refused(409, "", "uses it");
    api.call("DELETE", "connections/3/metadata/3", Value::Null).refused(409, "", "uses it");
    api.call("GET", "tasks/x", Value::Null).refused(404, "", "");
}

#[test]
fn a_sample_gives_metadata_and_a_plan_shows_rows_without_changing_anything() {
    let api = Api::new();
    let records = api.post("connections/2/sample", json!({ "path": "orders.csv" }))["records"].clone();
    let columns = api.post("metadata/infer", json!({ "format": "csv", "delimiter": ",", "header": true, "records": records }))["columns"].clone();
    let types: Vec<&Value> = columns.as_array().unwrap().iter().map(|column| &column["type"]).collect();
    assert_eq!(types, ["bigint", "string", "numeric", "date"]);
    let metadata = json!({ "name": "m", "format": "csv", "delimiter": ",", "columns": columns });
    let preview = api.post("metadata/preview", json!({ "metadata": metadata, "records": records }));
    assert_eq!(
        (preview["rows"][0]["values"].clone(), preview["faults"][0]["record"].clone()),
        (json!(["1", "哈密", "37.13", "2026-03-02"]), records[0].clone())
    );
    let tencent = json!({ "messageType": "INSERT", "schemaName": "s", "tableName": "t", "columns": [{ "name": "id" }], "newColumns": ["1"] });
    let inferred = api.post(
        "metadata/infer",
        json!({ "format": "json", "cdc": api.get("cdc-presets")[2]["template"], "records": [tencent.to_string()] }),
    );
    assert_eq!((&inferred["table"], &inferred["columns"][0]["type"]), (&json!("s.t"), &json!("bigint")));

    let task = api.file_task(json!({}), json!({}));
    api.bench.write("in/a.csv", "1\nx\n");
    let plan = &api.post("plans", json!({ "job": task["job"] }))[0];
    assert_eq!((&plan["rows"], &plan["exists"]), (&json!([["1"]]), &json!(false)));
    assert!(
        plan["statements"].to_string().contains("CREATE TABLE") && plan["notices"].to_string().contains("does not fit")
    );
    assert!(api.bench.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").is_empty());
}

#[test]
fn a_connection_test_names_the_check_that_fails() {
    let api = Api::new();
    let checks = |kind: &str, usage: &str, options: Value| {
        let result = api.post("connection-tests", json!({ "kind": kind, "usage": usage, "options": options }));
        let checks = result["checks"].as_array().unwrap().iter();
        checks
            .map(|check| format!("{}{}", if check["ok"] == true { "" } else { "no " }, check["name"].as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let postgres =
        |port: u16, user: &str| json!({ "url": format!("jdbc:postgresql://127.0.0.1:{port}/postgres"), "user": user });
    assert_eq!(checks("postgres", "cdc", postgres(15502, "postgres")), "options connect objects log");
    assert_eq!(checks("postgres", "cdc", postgres(15507, "postgres")), "options connect objects no log");
    assert_eq!(checks("oushudb", "target", postgres(15502, "postgres")), "options connect write");
    assert_eq!(checks("postgres", "batch", postgres(15502, "nobody")), "options no connect");
    assert_eq!(checks("postgres", "target", postgres(15502, "nobody")), "options no connect");
    assert_eq!(
        checks("mysql", "cdc", json!({ "url": "jdbc:mysql://127.0.0.1:15503", "user": "root" })),
        "options connect objects log"
    );
    assert_eq!(
        checks("local", "files", json!({ "working_directory": api.bench.path("missing") })),
        "options connect no objects"
    );
}

#[test]
fn a_task_is_a_job_file_and_back() {
    let api = Api::new();
    api.post("tasks", api.file_task(json!({}), json!({})));
    api.bench.write("in/a.csv", "1\n");
    let exported = api.call("GET", "tasks/1/export", Value::Null).text;
    assert!(exported.contains("${SINK_PASSWORD}") && !exported.contains("hunter2"), "{exported}");
    api.bench.write("job.conf", &exported);
    api.bench.karez(&["run", "job.conf", "-i", "SINK_PASSWORD=x"]).succeeds();
    let import = |text: &str| api.call("POST", "task-imports", json!({ "name": "imported", "text": text }));
    import(&exported).refused(409, "/text", "`job.name` is taken");
    api.call("DELETE", "tasks/1", Value::Null).ok();
    assert_eq!(import(&exported).ok()["job"]["sinks"][0]["connection"], 4, "the connection is found again");
    api.bench.write("in/b.csv", "2\n");
    api.post("tasks/2/start", json!({}));
    api.await_ids(&["1", "2"]);

    let reading = |source: &str| format!("source {{ {source} }}\nsink {{ Console {{}} }}");
    let file = |path: &str| reading(&format!("LocalFile {{ file_format_type = text, {path} }}"));
    let data = api.bench.path("data").display().to_string();
    for (text, words) in [
        ("include \"job.conf\"".into(), "may include no files"),
        (reading("FakeSource { schema.fields.a = string, string.template = [${TZ}] }"), "a variable that has no value"),
        (
            reading("Jdbc { url = \"jdbc:mysql://127.0.0.1:15719/d\", user = ${U}, table_path = t }"),
            "a variable that has no value",
        ),
        (file(&format!("path = \"{data}/secret.key\"")), "no data source is set up"),
        (file(&format!("working_directory = \"{data}\", path = secret.key")), "no data source is set up"),
        (file(&format!("path = \"{data}/demo/files/../../secret.key\"")), "leads out"),
        (
            reading(&format!("Jdbc {{ url = \"jdbc:sqlite:{data}/karez.db\", table_path = users }}")),
            "no data source is set up",
        ),
        (
            reading(
                "Kafka { bootstrap.servers = \"127.0.0.1:15592\", topic = t, kafka { config { ssl.ca.location = ca.pem } } }",
            ),
            "no data source is set up",
        ),
        (reading("Kafka { bootstrap.servers = \"127.0.0.1:15592\" }"), "`topic` is missing"),
    ] {
        api.call("POST", "task-imports", json!({ "name": "foreign", "text": text })).refused(422, "/text", words);
    }
    assert_eq!(api.get("connections").as_array().unwrap().len(), 4, "a refused import leaves nothing");
}

#[test]
fn the_document_describes_every_route_and_none_is_open_by_mistake() {
    let api = Api::bare().0;
    let (document, mut open) = (api.get("openapi.json"), Vec::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let status = api
                .call(&method.to_uppercase(), &path.replace("{id}", "1").replace("{metadata}", "1"), Value::Null)
                .status;
            open.extend((status != 401).then(|| format!("{method} {path}")));
        }
    }
    assert_eq!(open, ["get /api/session", "post /api/session", "post /api/setup"]);
    for reference in regex::Regex::new(r##""\$ref":"#([^"]+)""##).unwrap().captures_iter(&document.to_string()) {
        assert!(document.pointer(&reference[1]).is_some(), "{}", &reference[1]);
    }
    assert_eq!(api.call("GET", "/healthz", Value::Null).text, "ok\n");
    assert!(api.call("GET", "/tasks/7", Value::Null).text.contains("<script"));
}

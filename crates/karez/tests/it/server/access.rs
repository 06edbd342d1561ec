//! Who may do what, and what stays secret.

use serde_json::{Value, json};

use crate::support::api::{Api, PASSWORD, request};

#[test]
fn the_link_works_once_and_a_session_needs_its_csrf_token() {
    let (api, secret) = Api::bare();
    let set_up =
        |token: &str, password: &str| api.call("POST", "setup", json!({ "token": token, "password": password }));
    set_up("wrong", PASSWORD).refused(403, "", "wrong, or has been used");
    set_up(&secret, "short").refused(422, "/password", "10 to");
    let login = set_up(&secret, PASSWORD);
    assert!(login.cookie.contains("HttpOnly; SameSite=Strict"));
    set_up(&secret, PASSWORD).refused(403, "", "");
    let (session, url) = (login.ok(), format!("{}/api/session", api.url));
    let (cookie, csrf) =
        (("cookie", login.cookie.split(';').next().unwrap()), ("x-csrf-token", session["csrf"].as_str().unwrap()));
    request("DELETE", &url, &[cookie], &Value::Null).refused(403, "", "CSRF");
    request("DELETE", &url, &[cookie, csrf], &Value::Null).ok();
    assert!(request("GET", &url, &[cookie], &Value::Null).ok()["user"].is_null());
    let log_in = |password: &str| api.call("POST", "session", json!({ "name": "admin", "password": password })).status;
    assert_eq!([PASSWORD, "1", "2", "3", "4", "5", PASSWORD].map(log_in), [200, 401, 401, 401, 401, 401, 429]);
}

#[test]
fn a_viewer_changes_nothing() {
    let mut api = Api::new();
    api.post("users", json!({ "name": "viewer", "password": PASSWORD, "role": "viewer" }));
    api.call("PUT", "users/1", json!({ "role": "viewer" })).refused(409, "", "your own rights");
    let (document, viewer) = (
        api.get("openapi.json"),
        api.token_for(&api.call("POST", "session", json!({ "name": "viewer", "password": PASSWORD }))),
    );
    let (admin, mut allowed) = (std::mem::replace(&mut api.token, viewer.clone()), Vec::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|method| *method != "get") {
            let status = api
                .call(&method.to_uppercase(), &path.replace("{id}", "1").replace("{metadata}", "1"), Value::Null)
                .status;
            allowed.extend((status != 403).then(|| path.split('/').nth(2).unwrap()));
        }
    }
    allowed.dedup();
    assert_eq!(allowed, ["session", "setup", "password", "tokens"]);
    api.get("tasks");
    api.call("GET", "connections/2/files", Value::Null).refused(403, "", "admin");
    api.token = admin;
    api.call("DELETE", "users/2", Value::Null).ok();
    api.token = viewer;
    api.call("GET", "tasks", Value::Null).refused(401, "", "");
}

#[test]
fn secrets_are_neither_stored_plainly_nor_shown() {
    let api = Api::new();
    let webhook = json!({ "url": "http://127.0.0.1:15719/hunter2" });
    api.post("tasks", api.file_task(json!({ "discovery_mode": "continuous" }), json!({ "webhook": webhook })));
    api.connect(
        "kafka",
        json!({ "bootstrap.servers": "127.0.0.1:15592", "kafka.config": { "ssl.key.password": "hunter2" } }),
    );
    api.post("tasks/1/start", json!({}));
    api.await_ids(&[]);
    let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    let files = ["karez.db", "karez.db-wal"].map(|name| api.bench.path("data").join(name));
    let process = ["cmdline", "environ"].map(|name| format!("/proc/{}/{name}", api.running.workers()[0]).into());
    let answers = ["connections", "connections/4", "tasks", "tasks/1", "tasks/1/export", "runs/1/log"]
        .map(|path| api.call("GET", path, Value::Null).text);
    for text in files.into_iter().chain(process).map(read).chain(answers) {
        assert!(["hunter2", PASSWORD, &api.token].iter().all(|secret| !text.contains(secret)), "{text}");
    }
    let mut connection = api.get("connections/4");
    api.call("PUT", "connections/4", connection.clone()).ok();
    connection["options"]["url"] = json!("jdbc:postgresql://127.0.0.1:15505/postgres");
    api.call("PUT", "connections/4", connection.clone()).refused(422, "/options/password", "type the secret again");
    connection["options"]["url"] = json!("jdbc:postgresql://127.0.0.1:15505/postgres?password=hunter2");
    api.call("PUT", "connections/4", connection).refused(422, "/options/url", "its own field");
}

#[test]
fn paths_stay_inside_the_working_directory() {
    let api = Api::new();
    api.file_task(json!({}), json!({}));
    std::os::unix::fs::symlink(api.bench.path("data/secret.key"), api.bench.path("in/link.csv")).unwrap();
    for path in
        ["link.csv", "", "*.csv", "../data/secret.key", &api.bench.path("data/secret.key").display().to_string()]
    {
        api.call("POST", "connections/3/sample", json!({ "path": path })).refused(422, "/path", "leads out");
    }
    api.call("GET", "connections/3/files?path=..", Value::Null).refused(422, "/path", "leads out");
    for folder in [api.bench.path("data"), api.bench.folder.path().into()] {
        let connection = json!({ "name": "all", "kind": "local", "options": { "working_directory": folder } });
        api.call("POST", "connections", connection).refused(422, "/options/working_directory", "own files");
    }
}

#[test]
fn a_store_is_not_opened_twice_nor_with_another_key_nor_by_an_older_karez() {
    let Api { running, bench, .. } = Api::new();
    let serve = || bench.karez(&["serve", "--listen", "127.0.0.1:0", "--data", "data"]);
    serve().exits(1, &["another server"]);
    drop(running.kill());
    bench.write("data/secret.key", "0".repeat(64));
    serve().exits(1, &["another key"]);
    rusqlite::Connection::open(bench.path("data/karez.db")).unwrap().pragma_update(None, "user_version", 99).unwrap();
    serve().exits(1, &["format 99", "upgrade Karez"]);
}

//! Sample files and a SQLite target, for a first task with no other server.

use std::fmt::Write;
use std::fs;

use karez_core::Result;
use serde_json::json;

use crate::{App, cannot};

/// In the data folder.
pub const FOLDER: &str = "demo";

pub fn furnish(app: &App) -> Result<()> {
    let (folder, unwritable) = (app.data.join(FOLDER), || cannot("write the sample files"));
    if folder.exists() {
        return Ok(());
    }
    let (mut orders, mut visits) = (String::from("id,city,amount,ordered_on\n"), String::new());
    for id in 1..=1000 {
        let (city, day) =
            (["吐鲁番", "哈密", "Yazd", "Nizwa", "Marrakesh"][id % 5], format!("2026-03-{:02}", id % 28 + 1));
        writeln!(orders, "{id},{city},{}.{:02},{day}", id * 37 % 500, id * 13 % 100).expect("in memory");
        writeln!(
            visits,
            "{}",
            json!({ "id": id, "visitor": { "city": city }, "at": format!("{day} 09:{:02}:00", id % 60) })
        )
        .expect("in memory");
    }
    fs::create_dir_all(folder.join("files/visits")).map_err(unwritable())?;
    fs::write(folder.join("files/orders.csv"), orders).map_err(unwritable())?;
    fs::write(folder.join("files/visits/march.json"), visits).map_err(unwritable())?;
    let add = |connection| app.store.save_connection(None, &serde_json::from_value(connection).expect("a connection"));
    let url = format!("jdbc:sqlite:{}", folder.join("warehouse.db").display());
    add(json!({ "name": "Demo warehouse", "kind": "sqlite", "options": { "url": url } }))?;
    let files = add(
        json!({ "name": "Demo files", "kind": "local", "options": { "working_directory": folder.join("files") } }),
    )?;
    let column = |name: &str, kind: &str| json!({ "name": name, "type": kind });
    let orders = [
        column("id", "bigint"),
        column("city", "string"),
        column("amount", "decimal(10,2)"),
        column("ordered_on", "date"),
    ];
    let visits = [
        column("id", "bigint"),
        json!({ "name": "city", "type": "string", "path": "/visitor/city" }),
        column("at", "timestamp"),
    ];
    for metadata in [
        json!({ "name": "orders", "format": "csv", "delimiter": ",", "columns": orders, "key": ["id"] }),
        json!({ "name": "visits", "format": "json", "columns": visits, "key": ["id"] }),
    ] {
        app.store.save_metadata(files, None, &serde_json::from_value(metadata).expect("metadata"))?;
    }
    Ok(())
}

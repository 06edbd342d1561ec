//! The output of `karez check`, `karez catalog` and `karez state`.

use karez_core::{Column, Result, SourceTable, TableName};
use karez_engine::{Build, RunOptions, TablePlan, TableState};
use serde_json::json;

use crate::terminal::{COUNT_HEADERS, count_cells, print, print_json, print_table};

pub fn check(build: Build, options: &RunOptions, json: bool) -> Result<()> {
    let (job, tables) = karez_engine::check(build, options, 0)?;
    if json {
        print_json(&json!({ "job": job, "tables": tables }));
    } else {
        print(&format!("job {job}"));
        tables.iter().for_each(print_plan);
        print("\nall checks passed");
    }
    Ok(())
}

fn print_plan(plan: &TablePlan) {
    print(&format!("\n{} -> {}: {}", plan.sources.join(", "), plan.table, plan.action));
    if plan.schema.columns.is_empty() {
        return;
    }
    let columns: Vec<String> =
        plan.schema.columns.iter().map(|column| format!("{} {}", column.name, column.data_type)).collect();
    let key = plan.schema.key_names().collect::<Vec<_>>().join(", ");
    print(&format!("  splits:  {} ({})", plan.splits, indicatif::HumanBytes(plan.bytes)));
    print(&format!("  columns: {}\n  key:     {}", columns.join(", "), if key.is_empty() { "none" } else { &key }));
    plan.notices.iter().for_each(|notice| print(&format!("  note:    {notice}")));
    plan.statements.iter().for_each(|statement| print(&format!("  {statement};")));
}

pub fn show(build: Build, json: bool) -> Result<()> {
    let (job, tables) = karez_engine::show_state(build)?;
    let row = |table: &TableState| {
        let state = table.percent.map_or(table.state.into(), |percent| format!("{} ({percent}%)", table.state));
        let finished = table.finished_at.map(|time| format!("{time:.0}")).unwrap_or_default();
        [[table.table.clone(), state].as_slice(), &count_cells(&table.counts), &[finished]].concat()
    };
    if json {
        print_json(&json!({ "job": job, "tables": tables }));
    } else if tables.is_empty() {
        print(&format!("job {job} has no saved state"));
    } else {
        print(&format!("job {job}"));
        print_table(
            &[["table", "state"].as_slice(), &COUNT_HEADERS, &["last finished"]].concat(),
            tables.iter().map(row),
        );
    }
    Ok(())
}

pub fn reset(build: Build, table: Option<&str>, json: bool) -> Result<()> {
    let tables = karez_engine::reset_state(build, table)?;
    match tables.as_slice() {
        _ if json => print_json(&json!({ "reset": tables })),
        [] => print("the job has no saved state"),
        _ => print(&format!("the next run reloads {}", tables.join(", "))),
    }
    Ok(())
}

pub fn drop(build: Build, json: bool) -> Result<()> {
    match karez_engine::drop_state(build)? {
        dropped if json => print_json(&json!({ "dropped": dropped })),
        true => print("the job's state is removed; its tables are untouched"),
        false => print("the job has no saved state"),
    }
    Ok(())
}

/// Lists a source's tables, or with `columns` describes those that its job selects.
pub fn catalog(build: Build, columns: bool, json: bool) -> Result<()> {
    let source = &build(None)?.sources[0].inner;
    if !columns {
        let tables = source.browse()?;
        if json {
            let entry = |(name, rows): &(TableName, _)| json!({ "name": name, "rows": rows });
            print_json(&json!({ "tables": tables.iter().map(entry).collect::<Vec<_>>() }));
        } else {
            let row = |(name, rows): &(TableName, Option<u64>)| {
                vec![name.to_string(), rows.map(|n| n.to_string()).unwrap_or_default()]
            };
            print_table(&["table", "rows, roughly"], tables.iter().map(row));
        }
        return Ok(());
    }
    for SourceTable { name, schema, .. } in source.tables()? {
        let key: Vec<&str> = schema.key_names().collect();
        if json {
            let column =
                |c: &Column| json!({ "name": c.name, "type": c.data_type.to_string(), "nullable": c.nullable });
            print_json(
                &json!({ "name": name, "columns": schema.columns.iter().map(column).collect::<Vec<_>>(), "key": key }),
            );
        } else {
            print(&format!(
                "{name}, with {}",
                if key.is_empty() { "no key".into() } else { format!("the key {}", key.join(", ")) }
            ));
            let row = |c: &Column| {
                vec![c.name.clone(), c.data_type.to_string(), if c.nullable { "yes" } else { "no" }.into()]
            };
            print_table(&["column", "type", "nullable"], schema.columns.iter().map(row));
        }
    }
    Ok(())
}

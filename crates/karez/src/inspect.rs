//! The output of `karez check` and `karez state`.

use karez_core::Result;
use karez_engine::{Build, RunOptions, TablePlan, TableState};
use serde_json::json;

use crate::terminal::{COUNT_HEADERS, count_cells, print, print_json, print_table};

pub fn check(build: Build, options: &RunOptions, json: bool) -> Result<()> {
    let (job, tables) = karez_engine::check(build, options)?;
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

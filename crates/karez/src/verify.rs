//! The output of `karez verify`.

use karez_core::{Result, word};
use karez_engine::{Build, Comparison, Difference, RunOptions};

use crate::terminal::{print, print_aside, print_error, print_json};

/// Returns whether all tables are equal.
pub fn verify(build: Build, options: &RunOptions, named: usize, json: bool) -> Result<bool> {
    let mut equal = true;
    karez_engine::verify(build, options, named, &mut |table| {
        equal &= table.equal;
        if json { print_json(&table) } else { show(&table) }
    })?;
    Ok(equal)
}

fn show(table: &Comparison) {
    if let Some(error) = &table.error {
        return print_error(&error.clone().context(format!("{} is not compared", table.table)));
    }
    let counts = [
        (table.missing, "missing"),
        (table.extra, "extra"),
        (table.changed, "changed"),
        (table.bad_rows, "bad in the source"),
        (table.not_compared, "outside the condition and not compared"),
        (table.changing, "still changing"),
    ];
    let counts: String =
        counts.iter().filter(|(rows, _)| *rows > 0).map(|(rows, kind)| format!(", {rows} {kind}")).collect();
    let verdict = if table.equal { "equal" } else { "DIFFERS" };
    print(&format!(
        "{}: {verdict}: {} rows in the source, {} in the target{counts}",
        table.table, table.source_rows, table.target_rows
    ));
    table.differences.iter().for_each(show_difference);
    table.notices.iter().for_each(|notice| print_aside(&format!("note: {}: {notice}", table.table)));
}

fn show_difference(difference: &Difference) {
    let short = |text: &str| {
        if text.len() > 200 { format!("{}…", &text[..text.floor_char_boundary(200)]) } else { text.into() }
    };
    print(&format!("  {:8} {}", word(&difference.kind), short(&difference.key)));
    for column in &difference.columns {
        let [source, target] = [&column.source, &column.target].map(|value| short(value.as_deref().unwrap_or("null")));
        print(&format!("{:11}{}: {source} in the source, {target} in the target", "", column.name));
    }
}

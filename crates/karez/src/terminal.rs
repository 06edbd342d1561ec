//! A run as people see it: progress bars on a terminal, an occasional line elsewhere, and a summary.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use karez_core::Error;
use karez_engine::{Counts, Event, Events, Outcome, Status};

const SHOWN_REJECTS: u64 = 10;
const QUIET_PERIOD: Duration = Duration::from_secs(10);

/// Names and values come from files, so their control characters must not reach the terminal.
fn harmless(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// A reader that has gone away is no reason to fail a load.
pub fn print(text: &str) {
    writeln!(std::io::stdout(), "{}", harmless(text)).ok();
}

pub fn print_json(value: &impl serde::Serialize) {
    writeln!(std::io::stdout(), "{}", karez_core::to_json(value)).ok();
}

pub fn print_aside(text: &str) {
    writeln!(std::io::stderr(), "{}", harmless(text)).ok();
}

pub fn print_error(error: &Error) {
    print_aside(&format!("error[{}]: {error}", word(&error.code)));
}

fn word(value: &impl serde::Serialize) -> String {
    karez_core::to_json(value).replace('"', "")
}

pub fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    print(&table.trim_fmt());
}

pub const COUNT_HEADERS: [&str; 3] = ["read", "written", "rejected"];

pub fn count_cells(counts: &Counts) -> [String; 3] {
    [counts.rows_read, counts.rows_written, counts.rows_rejected].map(|count| count.to_string())
}

pub fn events() -> Events {
    let display = Mutex::new(Display {
        bars: MultiProgress::new(),
        tables: HashMap::new(),
        last_line: Instant::now(),
        rejects: 0,
    });
    Arc::new(move |event| display.lock().expect("no holder panics").show(event))
}

struct Display {
    bars: MultiProgress,
    /// Only tables at work have a bar, so hundreds do not fill the screen.
    tables: HashMap<usize, ProgressBar>,
    last_line: Instant,
    rejects: u64,
}

impl Display {
    fn aside(&self, text: &str) {
        self.bars.suspend(|| print_aside(text));
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Started { job, resumed: false, .. } => print(&format!("job {job}")),
            Event::Started { job, at, .. } => print(&format!("job {job}: resuming the interrupted run of {at:.0}")),
            Event::Notice { message } => self.aside(&format!("note: {message}")),
            Event::Output { text } => self.bars.suspend(|| print(&text)),
            Event::Progress { load, table, rows, bytes, total_bytes } => {
                self.progress(load, &table, rows, bytes, total_bytes)
            }
            Event::Rejected { location, reason, .. } => {
                self.rejects += 1;
                if self.rejects <= SHOWN_REJECTS {
                    self.aside(&format!("rejected: {location}: {reason}"));
                }
            }
            Event::TableFinishing { load, table } => {
                let bar = self.bar(load, &table);
                bar.set_style(ProgressStyle::with_template("{prefix} {spinner} finishing").expect("a valid template"));
            }
            Event::TableStarted { load, .. } | Event::TableEnded { load, .. } => self.remove_bar(load),
            Event::Committed { .. } => {}
            Event::Retrying { retry, wait_seconds, error } => {
                self.aside(&format!("retry {retry} in {wait_seconds} s: {error}"))
            }
            Event::Ended(outcome) => {
                self.tables.drain().for_each(|(_, bar)| bar.finish_and_clear());
                summarise(&outcome);
            }
        }
    }

    fn bar(&mut self, load: usize, table: &str) -> &ProgressBar {
        self.tables.entry(load).or_insert_with(|| {
            let template = "{prefix} {wide_bar} {percent:>3}%  {msg} rows  {binary_bytes_per_sec}  {eta} left";
            let bar =
                ProgressBar::no_length().with_style(ProgressStyle::with_template(template).expect("a valid template"));
            let bar = self.bars.add(bar.with_prefix(harmless(table)));
            if !bar.is_hidden() {
                bar.enable_steady_tick(Duration::from_millis(200));
            }
            bar
        })
    }

    fn remove_bar(&mut self, load: usize) {
        if let Some(bar) = self.tables.remove(&load) {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
    }

    fn progress(&mut self, load: usize, table: &str, rows: u64, bytes: u64, total_bytes: u64) {
        if bytes >= total_bytes {
            return self.remove_bar(load);
        }
        let bar = self.bar(load, table).clone();
        let first = bar.length().is_none();
        bar.set_length(total_bytes);
        bar.set_position(bytes);
        bar.set_message(HumanCount(rows).to_string());
        if first {
            // What an earlier run has done says nothing of this one's rate.
            bar.reset_eta();
        }
        if bar.is_hidden() && self.last_line.elapsed() >= QUIET_PERIOD {
            self.last_line = Instant::now();
            print_aside(&format!(
                "{table}: {}%, {rows} rows, {} s left",
                bytes * 100 / total_bytes,
                bar.eta().as_secs()
            ));
        }
    }
}

fn summarise(outcome: &Outcome) {
    if !outcome.tables.is_empty() {
        let rows = outcome
            .tables
            .iter()
            .map(|table| [[table.table.clone(), word(&table.status)].as_slice(), &count_cells(&table.counts)].concat());
        print_table(&[["table", "status"].as_slice(), &COUNT_HEADERS].concat(), rows);
    }
    for table in &outcome.tables {
        if table.counts.rows_empty > 0 {
            print_aside(&format!("note: {}: passed over {} empty rows", table.table, table.counts.rows_empty));
        }
    }
    let mut errors: Vec<&Error> =
        outcome.error.iter().chain(outcome.tables.iter().filter_map(|table| table.error.as_ref())).collect();
    errors.dedup_by_key(|error| error.to_string());
    errors.into_iter().for_each(print_error);
    match outcome.status {
        Status::Done | Status::Skipped => print(&format!("done in {:.2} s", outcome.seconds)),
        Status::Stopped => print("stopped before the end; run the job again to resume"),
        Status::Failed => {}
    }
}

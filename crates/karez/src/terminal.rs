//! A run as people see it: progress bars on a terminal, an occasional line elsewhere, and a summary.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use karez_core::Error;
use karez_core::word;
use karez_engine::{Counts, Event, Events, Outcome, Status, Streamed};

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
    let display = Arc::new(Mutex::new(Display::default()));
    let watched = Arc::downgrade(&display);
    std::thread::spawn(move || {
        while let Some(display) = watched.upgrade() {
            std::thread::sleep(QUIET_PERIOD);
            display.lock().expect("no holder panics").remind();
        }
    });
    Arc::new(move |event| display.lock().expect("no holder panics").show(event))
}

#[derive(Default)]
struct Display {
    bars: MultiProgress,
    /// By load.
    tables: BTreeMap<usize, Table>,
    /// By log, with the changes so far.
    streams: BTreeMap<String, (u64, ProgressBar)>,
    /// Whether anything has happened since the last reminder.
    moved: bool,
    rejects: u64,
}

struct Table {
    name: String,
    /// When this run began on it, and how many bytes were done by then.
    start: (Instant, u64),
    status: String,
    /// Only tables at work have a bar, so hundreds do not fill the screen.
    bar: Option<ProgressBar>,
}

impl Display {
    fn aside(&self, text: &str) {
        self.bars.suspend(|| print_aside(text));
    }

    fn show(&mut self, event: Event) {
        self.moved = true;
        match event {
            Event::Started { job, resumed: false, .. } => print(&format!("job {job}")),
            Event::Started { job, at, .. } => print(&format!("job {job}: resuming the interrupted run of {at:.0}")),
            Event::Notice { message } => self.aside(&format!("note: {message}")),
            Event::Output { text } => self.bars.suspend(|| print(&text)),
            Event::Progress { load, rows, bytes, total_bytes, .. } => self.progress(load, rows, bytes, total_bytes),
            Event::Rejected { location, reason, .. } => {
                self.rejects += 1;
                if self.rejects <= SHOWN_REJECTS {
                    self.aside(&format!("rejected: {location}: {reason}"));
                }
            }
            Event::TableStarted { load, table, bytes, .. } => {
                self.tables.insert(
                    load,
                    Table {
                        name: harmless(&table),
                        start: (Instant::now(), bytes),
                        status: "starting".into(),
                        bar: None,
                    },
                );
            }
            Event::TableFinishing { load, .. } => self.draw(load, 100, "finishing".into()),
            Event::TableEnded { load, .. } => drop(self.tables.remove(&load)),
            Event::Committed { .. } => {}
            Event::Submitted { flink_job } => print(&format!("Flink job {flink_job}")),
            Event::Following { log, tables } => {
                self.bars.suspend(|| {
                    print(&format!("following the changes of {tables} table{}", if tables == 1 { "" } else { "s" }))
                });
                let style = ProgressStyle::with_template("{msg}").expect("a valid template");
                let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
                self.streams.entry(log).or_insert_with(|| (0, self.bars.add(bar)));
            }
            Event::Streamed(streamed) => self.streamed(&streamed),
            Event::Retrying { retry, wait_seconds, error } => {
                self.aside(&format!("retry {retry} in {wait_seconds} s: {error}"))
            }
            Event::Ended(outcome) => {
                self.tables.clear();
                self.streams.clear();
                summarise(&outcome);
            }
        }
    }

    fn progress(&mut self, load: usize, rows: u64, bytes: u64, total_bytes: u64) {
        let Some(table) = self.tables.get_mut(&load) else { return };
        if bytes >= total_bytes {
            table.bar = None;
            return;
        }
        let rate = bytes.saturating_sub(table.start.1).max(1) as f64 / table.start.0.elapsed().as_secs_f64();
        let left = HumanDuration(Duration::from_secs(((total_bytes - bytes) as f64 / rate) as u64));
        let percent = bytes * 100 / total_bytes;
        self.draw(
            load,
            percent,
            format!("{percent}%  {} rows  {}/s  {left} left", HumanCount(rows), HumanBytes(rate as u64)),
        );
    }

    fn streamed(&mut self, streamed: &Streamed) {
        let Some((changes, bar)) = self.streams.get_mut(&streamed.log) else { return };
        *changes += streamed.tables.values().map(|counts| counts.rows_written).sum::<u64>();
        let retained =
            streamed.retained_bytes.map(|bytes| format!(", {} of log kept", HumanBytes(bytes))).unwrap_or_default();
        let (place, lag) = (harmless(&streamed.position), streamed.lag_seconds);
        bar.set_message(format!("{} changes, {lag:.1} s behind, at {place}{retained}", HumanCount(*changes)));
    }

    fn draw(&mut self, load: usize, percent: u64, status: String) {
        let Some(table) = self.tables.get_mut(&load) else { return };
        let bar = table.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}").expect("a valid template");
            let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
            self.bars.add(bar).with_prefix(table.name.clone())
        });
        bar.set_message(status.clone());
        bar.set_position(percent);
        table.status = status;
    }

    /// Keeps a log from going quiet, and says so when nothing moves.
    fn remind(&mut self) {
        let moved = std::mem::take(&mut self.moved);
        let at_work = self.tables.values().filter(|table| table.bar.is_some());
        if moved && self.bars.is_hidden() {
            at_work.for_each(|table| print_aside(&format!("{}: {}", table.name, table.status)));
            self.streams.values().for_each(|(_, bar)| print_aside(&bar.message()));
        } else if let Some(table) = at_work.chain(self.tables.values()).next().filter(|_| !moved) {
            self.aside(&format!("{}: {}; waiting for the target, which is busy or locked", table.name, table.status));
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
        if table.counts.zero_dates > 0 {
            print_aside(&format!("note: {}: read {} zero dates as NULL", table.table, table.counts.zero_dates));
        }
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

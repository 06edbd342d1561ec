//! Loads into HBase stay exact, whatever happens to the cluster or to Karez.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use fastrand::Rng;

use crate::support::hbase::{HbaseBench, cells, judge};

struct Trial {
    bench: HbaseBench,
    source: String,
    model: Vec<String>,
}

impl Trial {
    /// Puts, NULLs and deletes of keys that recur, into a family that keeps every version. Each value is unique.
    fn new(bench: HbaseBench, changes: u32, random: &mut Rng) -> Self {
        bench.create("f", 1000, &["3", "6"]);
        let (mut rows, mut model) = (Vec::new(), BTreeMap::new());
        for change in 0..changes {
            // Half of the keys are touched rarely, so a lost write is not mended by a later one.
            let id = if random.bool() { random.u32(..50) * 1999 } else { random.u32(..100_000) }.to_string();
            let (kind, b, row) = match random.u8(..5) {
                0 => ("DELETE", "null".into(), None),
                1 => ("INSERT", "null".into(), Some(format!("{id} f:a=a{change}"))),
                _ => ("INSERT", format!("b{change}"), Some(format!("{id} f:a=a{change} f:b=b{change}"))),
            };
            rows.push(format!("{{kind={kind},fields=[{id},a{change},{b}]}}"));
            model.insert(id, row);
        }
        let source = format!(
            "FakeSource {{ schema.fields {{ id = int, a = string, b = string }}, rows = [{}] }}",
            rows.join("\n")
        );
        Self { bench, source, model: model.into_values().flatten().collect() }
    }

    fn define(&self, env: &str, wal: bool) {
        self.bench.define(env, &self.source, &format!("wal_write = {wal}"));
    }

    fn assert_exact(&self) {
        let rows = self.bench.rows();
        assert!(
            rows == self.model,
            "{} rows, and {} in the model: {:?}",
            rows.len(),
            self.model.len(),
            rows.iter().zip(&self.model).find(|(a, b)| a != b)
        );
        let mut values = HashSet::new();
        assert!(
            cells(&self.bench.table).into_iter().all(|cell| values.insert(cell.value)),
            "a replay has added versions"
        );
    }
}

#[test]
fn killed_loads_end_exact_and_add_no_versions() {
    let wanted: u32 = std::env::var("KAREZ_TEST_KILLS").map_or(5, |count| count.parse().unwrap());
    let mut random = Rng::with_seed(20);
    for wal in [true, false] {
        let trial = Trial::new(HbaseBench::new(), 600 * wanted, &mut random);
        for _ in 0..wanted {
            // Another rate and interval cut the windows at other rows.
            let (rate, interval) = (random.u32(300..1000), random.choice([0, 50, 200, 60_000]).unwrap());
            trial.define(&format!("read_limit.rows_per_second = {rate}, checkpoint.interval = {interval}"), wal);
            let mut running = trial.bench.start();
            running.await_event("progress");
            std::thread::sleep(Duration::from_millis(random.u64(..200)));
            assert_eq!(running.kill().status, None);
        }
        trial.define("", wal);
        trial.bench.start().wait().exits(0, &["\"resumed\":true"]);
        trial.assert_exact();
    }
}

#[test]
fn rows_are_visible_before_the_position_moves_and_a_replay_hides_no_newer_write() {
    let mut trial = Trial::new(HbaseBench::new(), 1000, &mut Rng::with_seed(21));
    trial.define("read_limit.rows_per_second = 100", false);
    let mut running = trial.bench.start();
    (0..2).for_each(|_| drop(running.await_event("progress")));
    assert!(running.kill().events("committed").is_empty());
    let settled = trial.bench.rows().into_iter().find(|row| trial.model.contains(row) && row.contains("f:b")).unwrap();
    let (key, rest) = settled.split_once(" f:a=").unwrap();
    judge(&["put", &trial.bench.table, key, "f", "a", "theirs"]);
    *trial.model.iter_mut().find(|row| **row == settled).unwrap() =
        format!("{key} f:a=theirs {}", rest.split_once(' ').unwrap().1);
    trial.define("", false);
    trial.bench.start().wait().succeeds();
    trial.assert_exact();
}

#[test]
fn a_load_stays_exact_while_regions_split_merge_and_move() {
    let mut random = Rng::with_seed(22);
    for wal in [true, false] {
        let trial = Trial::new(HbaseBench::new(), 20_000, &mut random);
        trial.define("read_limit.rows_per_second = 2000", wal);
        let mut running = trial.bench.start();
        for (command, keys) in [("move", "1"), ("split", "8"), ("merge", "1\t4"), ("move", "1")] {
            running.await_event("progress");
            judge(&[command, &trial.bench.table, keys]);
        }
        running.await_event("progress");
        let ended = running.wait();
        ended.succeeds();
        assert!(
            ended.events("retrying").is_empty(),
            "a clean move loses nothing, so it needs no replay: {}",
            ended.text
        );
        trial.assert_exact();
    }
}

#[test]
fn a_load_stays_exact_when_a_region_server_is_killed() {
    let mut random = Rng::with_seed(23);
    for wal in [true, false] {
        let trial = Trial::new(HbaseBench::alone(), 8000, &mut random);
        trial.define("read_limit.rows_per_second = 2000", wal);
        let mut running = trial.bench.start();
        (0..2).for_each(|_| drop(running.await_event("progress")));
        trial.bench.crash_region_server();
        running.wait().exits(0, if wal { &[] } else { &["writes that skipped the WAL"] });
        trial.assert_exact();
    }
}

#[test]
fn a_paused_run_that_wakes_after_its_successor_changes_nothing() {
    let mut random = Rng::with_seed(24);
    for wal in [true, false] {
        let trial = Trial::new(HbaseBench::new(), 6000, &mut random);
        // Small requests, one at a time, keep the first run in the middle of a window nearly always.
        trial.bench.define(
            "read_limit.rows_per_second = 1500",
            &trial.source,
            &format!("wal_write = {wal}, write_buffer_size = 0"),
        );
        let mut first = trial.bench.start();
        first.await_event("table_started");
        while trial.bench.rows().is_empty() {}
        first.signal("STOP");
        trial.bench.define("", &trial.source, &format!("wal_write = {wal}, write_buffer_size = 0"));
        trial.bench.start().wait().exits(0, &["\"resumed\":true"]);
        first.signal("CONT");
        first.wait().exits(1, &["\"code\":\"fenced\""]);
        trial.assert_exact();
    }
}

#[test]
fn a_load_starts_over_when_its_table_is_made_again_or_truncated() {
    let trial = Trial::new(HbaseBench::new(), 1000, &mut Rng::with_seed(25));
    trial.define("read_limit.rows_per_second = 300, checkpoint.interval = 100", true);
    let mut running = trial.bench.start();
    (0..3).for_each(|_| drop(running.await_event("committed")));
    assert_eq!(running.kill().status, None);
    judge(&["drop", &trial.bench.table]);
    trial.bench.create("f", 1000, &[]);
    let (key, rest) = trial.model[0].split_once(" f:a=").unwrap();
    judge(&["put", &trial.bench.table, key, "f", "a", &format!("before {rest}")]);
    let mut running = trial.bench.start();
    (0..3).for_each(|_| drop(running.await_event("committed")));
    running.signal("STOP");
    judge(&["truncate", &trial.bench.table]);
    running.signal("CONT");
    let ended = running.wait();
    ended.succeeds();
    assert_eq!(ended.text.matches("the target has changed").count(), 2, "{}", ended.text);
    trial.assert_exact();
}

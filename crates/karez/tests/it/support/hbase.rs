//! The test cluster, as HBase's own Java client sees it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError, RwLock};

use super::{Bench, Ended, Running, Server, xtask};

pub const QUORUM: &str = "127.0.0.1:15518";

/// Held for writing by a test that kills a server.
static CLUSTER: RwLock<()> = RwLock::new(());

/// See `xtask/hbase/Judge.java`. It ends with its input, when the tests do.
pub fn judge(words: &[&str]) -> Vec<String> {
    static JUDGE: LazyLock<Mutex<Child>> = LazyLock::new(|| {
        let mut command = xtask();
        Mutex::new(
            command
                .arg("hbase-judge")
                .env("HADOOP_USER_NAME", "karez")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    });
    let mut judge = JUDGE.lock().unwrap_or_else(PoisonError::into_inner);
    writeln!(judge.stdin.as_mut().unwrap(), "{}", words.join("\t")).unwrap();
    let mut answer = Vec::new();
    for line in BufReader::new(judge.stdout.as_mut().unwrap()).lines().map(Result::unwrap) {
        match line.as_str() {
            "OK" => return answer,
            "FAILED" => break,
            _ => answer.push(line),
        }
    }
    panic!("{words:?} failed: {answer:?}");
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub row: String,
    pub column: String,
    pub timestamp: i64,
    pub value: String,
}

/// Every visible version, the newest first.
pub fn cells(table: &str) -> Vec<Cell> {
    let cell = |line: &String| match line.split('\t').collect::<Vec<_>>()[..] {
        [row, column, timestamp, value] => {
            Cell { row: row.into(), column: column.into(), timestamp: timestamp.parse().unwrap(), value: value.into() }
        }
        _ => panic!("{line}"),
    };
    judge(&["cells", table]).iter().map(cell).collect()
}

/// Each row as `key column=value ...`, with the newest values.
pub fn rows(table: &str) -> Vec<String> {
    let mut rows = BTreeMap::<String, BTreeMap<String, String>>::new();
    for cell in cells(table) {
        rows.entry(cell.row).or_default().entry(cell.column).or_insert(cell.value);
    }
    rows.into_iter()
        .map(|(key, cells)| cells.iter().fold(key, |row, (column, value)| format!("{row} {column}={value}")))
        .collect()
}

/// A scratch folder, and a name for a table that no other test uses.
pub struct HbaseBench {
    pub files: Bench,
    pub table: String,
    _turn: Box<dyn std::any::Any>,
}

impl HbaseBench {
    pub fn new() -> Self {
        Self::holding(Box::new(CLUSTER.read().unwrap_or_else(PoisonError::into_inner)))
    }

    /// With the cluster to itself.
    pub fn alone() -> Self {
        Self::holding(Box::new(CLUSTER.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn holding(turn: Box<dyn std::any::Any>) -> Self {
        Self { files: Bench::new(Server::Sqlite), table: format!("t{:x}", fastrand::u64(..)), _turn: turn }
    }

    pub fn create(&self, families: &str, versions: u32, split_keys: &[&str]) {
        judge(&[&["create", &self.table, families, &versions.to_string()], split_keys].concat());
    }

    /// Kills the server of the table's first region with `kill -9`, and starts it again.
    pub fn crash_region_server(&self) {
        let regions = judge(&["regions", &self.table]);
        assert!(xtask().args(["hbase-crash", regions[0].split('\t').nth(1).unwrap()]).status().unwrap().success());
    }

    pub fn define(&self, env: &str, source: &str, sink: &str) {
        let defaults =
            format!("zookeeper_quorum = \"{QUORUM}\", table = {}, rowkey_column = [id], family_name {{}}", self.table);
        let family = if sink.contains("family_name") { "" } else { "family_name.all_columns = f" };
        let env = format!("job.retry.interval.seconds = 0.05\n{env}");
        self.files.write(
            "job.conf",
            format!("env {{ {env}\n}}\nsource {{ {source}\n}}\nsink {{ Hbase {{ {defaults}\n{family}\n{sink}\n}} }}"),
        );
    }

    pub fn start(&self) -> Running {
        self.files.start(&["run", "job.conf", "--json"])
    }

    pub fn run(&self, env: &str, source: &str, sink: &str) -> Ended {
        self.define(env, source, sink);
        self.files.karez(&["run", "job.conf"])
    }

    /// The rows of an `Hbase` source with these options, as a Console prints them.
    pub fn read(&self, options: &str) -> Ended {
        let source = format!("Hbase {{ zookeeper_quorum = \"{QUORUM}\", table = {}\n{options} }}", self.table);
        self.files.write("read.conf", format!("source {{ {source} }}\nsink {{ Console {{}} }}"));
        self.files.karez(&["run", "read.conf"])
    }

    pub fn rows(&self) -> Vec<String> {
        rows(&self.table)
    }
}

impl Drop for HbaseBench {
    /// Fewer regions make the next recovery quicker.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            judge(&["drop", &self.table]);
        }
    }
}

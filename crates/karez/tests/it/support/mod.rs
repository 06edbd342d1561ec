pub mod api;
mod database;
pub mod hbase;
pub mod hdfs;
pub mod kafka;
mod origin;
mod portable;
mod process;
mod proxy;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use database::{Database, Server, crash};
pub use origin::{Kind, MYSQLS, Pair, oracle_login, restart_spare_mysql};
pub use portable::check_statement;
pub use process::{Ended, Running, send_signal};
pub use proxy::Proxy;

/// A scratch folder and an empty database.
pub struct Bench {
    pub folder: tempfile::TempDir,
    pub database: Database,
}

/// A job of one source and one Jdbc sink. Each part is the inside of its block.
#[derive(Clone, Default)]
pub struct Job {
    pub env: String,
    pub source: String,
    pub sink: String,
}

pub fn job(source: &str, sink: &str) -> Job {
    Job { env: String::new(), source: source.into(), sink: sink.into() }
}

impl Job {
    pub fn env(&self, env: &str) -> Self {
        Self { env: format!("{}\n{env}", self.env), ..self.clone() }
    }

    pub fn sink(&self, sink: &str) -> Self {
        Self { sink: format!("{}\n{sink}", self.sink), ..self.clone() }
    }
}

/// A turn at the spare servers.
pub fn alone() -> MutexGuard<'static, ()> {
    static SPARES: Mutex<()> = Mutex::new(());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn xtask() -> std::process::Command {
    std::process::Command::new(
        std::env::var("KAREZ_TEST_XTASK").expect("`cargo xtask test` sets this, and starts the servers"),
    )
}

pub fn servers_folder() -> String {
    String::from_utf8(xtask().arg("home").output().unwrap().stdout).unwrap().trim().into()
}

/// How often a test kills a load.
pub fn kills() -> usize {
    std::env::var("KAREZ_TEST_KILLS").map_or(3, |count| count.parse().unwrap())
}

/// A CSV source with a header, for `data.csv` unless `options` say otherwise.
pub fn csv(options: &str) -> String {
    format!("LocalFile {{ path = data.csv, file_format_type = csv, csv_use_header_line = true\n{options}\n}}")
}

impl Bench {
    pub fn new(server: Server) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { database: Database::new(server, folder.path()), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes `job.conf`.
    pub fn define(&self, Job { env, source, sink }: &Job) {
        let (connection, env) = (self.database.sink_options(), format!("job.retry.interval.seconds = 0.05\n{env}"));
        self.write(
            "job.conf",
            format!("env {{ {env}\n}}\nsource {{ {source}\n}}\nsink {{ Jdbc {{ {connection}\n{sink}\n}} }}\n"),
        );
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(self.folder.path(), arguments)
    }

    pub fn karez(&self, arguments: &[&str]) -> Ended {
        self.start(arguments).wait()
    }

    pub fn run(&self, job: &Job) -> Ended {
        self.define(job);
        self.karez(&["run", "job.conf"])
    }

    /// Kills three slow runs after a commit each, and lets a fourth finish.
    pub fn run_through_kills(&self, job: &Job) -> Ended {
        let job = job.env("parallelism = 2, checkpoint.interval = 20");
        self.define(&job.env("read_limit.rows_per_second = 20000"));
        for _ in 0..3 {
            let mut running = self.start(&["run", "job.conf", "--json"]);
            running.await_event("committed");
            drop(running.kill());
        }
        let last = self.run(&job);
        last.succeeds();
        last
    }

    pub fn execute(&self, sql: &str) {
        self.database.execute(sql);
    }

    /// Waits for a stream to bring the query to these rows.
    #[track_caller]
    pub fn await_rows(&self, running: &mut Running, sql: &str, expected: &[&str]) {
        let started = std::time::Instant::now();
        while started.elapsed().as_secs() < 90 {
            running.await_event("streamed");
            if self.rows(sql) == expected {
                return;
            }
        }
        assert_eq!(self.rows(sql), expected);
    }

    /// Each row as its values with `|` between them.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.database.rows(sql)
    }
}

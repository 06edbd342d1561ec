//! Watched folders, on a local disk and on HDFS.

use std::fs;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;

use crate::support::hdfs::{Folder, client};
use crate::support::{Bench, Ended, Job, Running, Server, csv, job, kills};

const IDS: &str = "SELECT id FROM t ORDER BY id";

pub struct Watched {
    pub bench: Bench,
    pub hdfs: Option<Folder>,
}

impl Watched {
    fn both(server: Server) -> impl Iterator<Item = Self> {
        [false, true].into_iter().map(move |on_hdfs| Self::new(server, on_hdfs.then(Folder::new)))
    }

    pub fn new(server: Server, hdfs: Option<Folder>) -> Self {
        let watched = Self { bench: Bench::new(server), hdfs };
        watched.write("_SUCCESS", "");
        watched
    }

    pub fn write(&self, name: &str, content: &str) {
        match &self.hdfs {
            Some(folder) => folder.write(&format!("in/{name}"), content),
            None => {
                self.bench.write(&format!("in/{name}.tmp"), content);
                self.rename(&format!("{name}.tmp"), name);
            }
        }
    }

    fn rename(&self, from: &str, to: &str) {
        match &self.hdfs {
            Some(Folder { path, .. }) => {
                client().rename(&format!("{path}/in/{from}"), &format!("{path}/in/{to}"), true).unwrap()
            }
            None => fs::rename(self.bench.path("in").join(from), self.bench.path("in").join(to)).unwrap(),
        }
    }

    pub fn job(&self, source: &str, sink: &str) -> Job {
        let source = csv(&format!(
            "path = in, discovery_mode = continuous, scan_interval = 50ms, schema.fields.id = int\n{source}"
        ));
        let source = self.hdfs.as_ref().map_or(source.clone(), |folder| folder.adopt(&source));
        job(&source, &format!("table = t\n{sink}")).env("job.name = test, checkpoint.interval = 20")
    }

    fn catch_up(&self, job: &Job) -> Ended {
        self.bench.define(job);
        self.bench.karez(&["run", "job.conf", "--until-caught-up"])
    }

    fn start(&self, job: &Job) -> Running {
        self.bench.define(job);
        let mut running = self.bench.start(&["run", "job.conf", "--json"]);
        running.await_event("following");
        running
    }

    /// Its ids follow those of the files before it.
    pub fn write_numbered(&self, file: u64) {
        self.write(
            &format!("{file}.csv"),
            &(file * 3000..(file + 1) * 3000).fold("id\nbad\n".into(), |text, id| format!("{text}{id}\n")),
        );
    }

    #[track_caller]
    pub fn assert_exact(&self, files: u64) {
        assert_eq!(self.bench.rows("SELECT count(*), count(DISTINCT id) FROM t"), [format!("{0}|{0}", files * 3000)]);
        assert_eq!(
            self.bench.rows("SELECT count(*), min(line), max(line) FROM karez_rejected_rows"),
            [format!("{files}|2|2")]
        );
    }
}

#[test]
fn each_file_is_loaded_once_whatever_it_is_called_later() {
    for watched in Watched::both(Server::Postgres) {
        let (bench, job) = (&watched.bench, watched.job("", ""));
        watched.write("m.csv", "id\n1\n");
        bench.run(&watched.job("discovery_mode = once", "")).succeeds();
        watched.write("n.csv", "id\n2\n");
        watched.write("empty.csv", "");
        let mut running = watched.start(&job);
        watched.write("a.csv.part", "id\n3\n");
        watched.write(".hidden.csv", "id\n99\n");
        watched.rename("m.csv", "done.csv");
        watched.write("n.csv", "id\n2\n");
        watched.write("empty.csv", "id\n4\n");
        bench.await_rows(&mut running, IDS, &["1", "2", "4"]);
        watched.rename("a.csv.part", "a.csv");
        watched.write("day=7/b.csv", "id\n5\n");
        bench.await_rows(&mut running, IDS, &["1", "2", "3", "4", "5"]);
        running.signal("TERM");
        running.wait().succeeds();
        watched.catch_up(&job).succeeds();
        assert_eq!(bench.rows("SELECT count(*), max(day) FROM t"), ["5|7"]);
    }
}

#[test]
fn a_changed_file_is_loaded_again_by_key_and_else_stops_the_job() {
    for watched in Watched::both(Server::Sqlite) {
        let keyed = watched.job("", "table = keyed, primary_keys = [id]").env("job.name = keyed");
        watched.write("a.csv", "id\n1\n");
        [&keyed, &watched.job("", "")].iter().for_each(|job| watched.catch_up(job).succeeds());
        watched.write("a.csv", "id\n1\n2\n");
        watched.catch_up(&keyed).exits(0, &["so it is loaded again"]);
        assert_eq!(watched.bench.rows("SELECT count(*) FROM keyed"), ["2"]);
        watched.catch_up(&watched.job("", "")).exits(1, &["a.csv has changed", "changed_files = ignore"]);
        watched.catch_up(&watched.job("changed_files = ignore", "")).exits(0, &["is passed over"]);
        watched.write("b.csv", "id\n3\nx\n");
        watched.catch_up(&watched.job("", "")).exits(1, &["b.csv:3:1"]);
        watched.write("b.csv", "id\n3\n4\n");
        watched.catch_up(&watched.job("", "")).succeeds();
        assert_eq!(watched.bench.rows(IDS), ["1", "3", "4"]);
    }
}

#[test]
fn a_file_is_read_only_when_it_is_whole() {
    let local = Watched::new(Server::Postgres, None);
    let mut running = local.start(&local.job("scan_interval = 1", ""));
    let mut upload = fs::File::create(local.bench.path("in/a.csv")).unwrap();
    for piece in ["id\n"].into_iter().chain(["1"; 8]).chain(["\n"]) {
        upload.write_all(piece.as_bytes()).unwrap();
        upload.set_modified(UNIX_EPOCH).unwrap();
        std::thread::sleep(Duration::from_millis(300));
    }
    local.bench.await_rows(&mut running, IDS, &["11111111"]);

    let remote = Watched::new(Server::Postgres, Some(Folder::new()));
    let mut upload = remote.hdfs.as_ref().unwrap().begin("in/a.csv", "id\n1");
    upload.hsync().unwrap();
    let mut running = remote.start(&remote.job("", ""));
    remote.write("b.csv", "id\n2\n");
    remote.bench.await_rows(&mut running, IDS, &["2"]);
    upload.write_bytes("1\n".into()).unwrap();
    upload.close().unwrap();
    remote.bench.await_rows(&mut running, IDS, &["2", "11"]);
}

#[test]
fn killed_watchers_end_exact_and_show_whole_files() {
    let mut random = Rng::with_seed(14);
    for watched in [Server::Postgres, Server::Oushu3].into_iter().flat_map(Watched::both) {
        let job = watched.job("", "").env("max_rejected_rows = 1000, read_limit.rows_per_second = 40000");
        watched.bench.define(&job);
        for round in 0..=kills() as u64 {
            (2 * round..2 * round + 2).for_each(|file| watched.write_numbered(file));
            let running = if round == 0 { watched.bench.start(&["run", "job.conf"]) } else { watched.start(&job) };
            std::thread::sleep(Duration::from_millis(random.u64(..300)));
            drop(running.kill());
            assert!(round == 0 || watched.bench.rows("SELECT count(*) % 3000 FROM t") == ["0"]);
        }
        watched.catch_up(&job).succeeds();
        watched.assert_exact(2 * kills() as u64 + 2);
    }
}

#[test]
fn a_watcher_outlives_its_data_node_and_its_name_node() {
    let watched = Watched::new(Server::Postgres, Some(Folder::alone()));
    let mut running =
        watched.start(&watched.job("", "").env("max_rejected_rows = 1000, read_limit.rows_per_second = 3000"));
    (0..5).for_each(|file| watched.write_numbered(file));
    let folder = watched.hdfs.as_ref().unwrap();
    folder.command(&["hdfs-crash"]);
    folder.command(&["hdfs-activate", "1"]);
    watched.write_numbered(5);
    watched.bench.await_rows(&mut running, "SELECT count(*) FROM t", &["18000"]);
    folder.command(&["hdfs-activate", "2"]);
    watched.assert_exact(6);
}

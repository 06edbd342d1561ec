//! Whatever happens to a stream, the target ends equal to a simple model.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::support::kafka::Topic;
use crate::support::{Bench, Job, Server, job, kills};

const PARTITIONS: i32 = 3;

/// One topic feeds `t` by key, and `raw` with every message.
pub struct Model {
    pub topic: Topic,
    rows: BTreeMap<i32, u32>,
    messages: u32,
    bad: u32,
    random: Rng,
}

impl Model {
    pub fn new(topic: impl FnOnce(i32) -> Topic) -> Self {
        Self { topic: topic(PARTITIONS), rows: BTreeMap::new(), messages: 0, bad: 0, random: Rng::with_seed(4) }
    }

    pub fn job(&self) -> Job {
        let entries = "{ format = canal_json, schema { table = t, fields { id = int, n = int }, primaryKey.columnNames = [id] } }, { schema.table = raw }";
        job(&self.topic.source(&format!("tables_configs = [{entries}]")), "")
            .env("job.name = test, job.mode = STREAMING, checkpoint.interval = 20, max_rejected_rows = 100000")
    }

    /// A key only ever becomes another of its partition.
    pub fn produce(&mut self, count: u32) {
        for n in self.messages..self.messages + count {
            let id = self.random.i32(0..600);
            let moved = id + PARTITIONS;
            let (kind, data, old) = match (self.rows.contains_key(&id), self.random.u8(..40)) {
                (_, 0) => ("INSERT", format!("{{'id':'{id}','n':'bad'}}"), "null".into()),
                (false, _) => ("INSERT", format!("{{'id':'{id}','n':'{n}'}}"), "null".into()),
                (true, 1..8) => ("DELETE", format!("{{'id':'{id}'}}"), "null".into()),
                (true, 8..16) => ("UPDATE", format!("{{'id':'{moved}','n':'{n}'}}"), format!("[{{'id':'{id}'}}]")),
                (true, _) => ("UPDATE", format!("{{'id':'{id}','n':'{n}'}}"), "[{'n':'0'}]".into()),
            };
            if data.contains("bad") {
                self.bad += 1;
            } else {
                self.rows.remove(&id);
                self.rows.extend((kind != "DELETE").then_some((if old.contains("id") { moved } else { id }, n)));
            }
            let message = format!("{{'id':{n},'table':'t','type':'{kind}','data':[{data}],'old':{old}}}");
            self.topic.queue(id % PARTITIONS, None, Some(&message.replace('\'', "\"")));
        }
        self.messages += count;
        self.topic.flush();
    }

    #[track_caller]
    pub fn assert_exact(&self, bench: &Bench) {
        let rows: Vec<String> = self.rows.iter().map(|(id, n)| format!("{id}|{n}")).collect();
        assert!(bench.rows("SELECT * FROM t ORDER BY id") == rows, "t differs from the model");
        assert_eq!(
            bench.rows("SELECT count(*), count(DISTINCT content) FROM raw"),
            [format!("{0}|{0}", self.messages)]
        );
        assert_eq!(
            bench.rows("SELECT count(*), count(DISTINCT source) FROM karez_rejected_rows"),
            [format!("{0}|{0}", self.bad)]
        );
    }
}

#[test]
fn killed_streams_end_exact_at_any_parallelism() {
    for server in [Server::Postgres, Server::Sqlite, Server::Oushu3] {
        let (mut model, bench, mut random) =
            (Model::new(Topic::new), Bench::new(server), Rng::with_seed(server as u64));
        for round in 0..=kills() {
            model.produce(3000);
            bench.define(
                &model.job().env(&format!("parallelism = {}, read_limit.rows_per_second = 30000", random.usize(1..=4))),
            );
            let mut running =
                bench.start(&["run", "job.conf", "--json", "--workers", "2"][..if random.bool() { 3 } else { 5 }]);
            if round > 0 {
                running.await_event("streamed");
            }
            std::thread::sleep(Duration::from_millis(random.u64(..150)));
            drop(running.kill());
        }
        bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
        model.assert_exact(&bench);
    }
}

#[test]
fn a_broker_crash_and_a_second_run_lose_nothing() {
    let (mut model, bench) = (Model::new(Topic::alone), Bench::new(Server::Postgres));
    model.produce(20_000);
    let slow = model.job().env("read_limit.rows_per_second = 4000");
    bench.define(&Job {
        source: slow.source.replace("topic =", "kafka.config { queued.min.messages = 100 }, topic ="),
        ..slow
    });
    let mut first = bench.start(&["run", "job.conf", "--json"]);
    first.await_event("streamed");
    model.topic.crash_broker();
    model.produce(2000);
    bench.await_rows(&mut first, "SELECT count(*) FROM raw", &["22000"]);
    bench.define(&model.job());
    bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
    model.produce(500);
    first.wait().exits(1, &["\"code\":\"fenced\""]);
    bench.karez(&["run", "job.conf", "--until-caught-up"]).succeeds();
    model.assert_exact(&bench);
}

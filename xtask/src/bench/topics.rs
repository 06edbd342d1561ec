//! The workloads that drain a Kafka topic.

use std::fs;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::logs::{ORDERS, at_target, psql};
use super::measure::{Contender, compare};
use crate::output;
use crate::services::{Flink, Kafka, Postgres};

const COLUMNS: [(&str, &str); 9] = [
    ("o_orderkey", "bigint"),
    ("o_custkey", "int"),
    ("o_orderstatus", "string"),
    ("o_totalprice", "decimal(15,2)"),
    ("o_orderdate", "date"),
    ("o_orderpriority", "string"),
    ("o_clerk", "string"),
    ("o_shippriority", "int"),
    ("o_comment", "string"),
];
const PRICE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Topic {
    /// Every order, and then every order with a new price.
    Plain,
    /// Inserts, then deletes of a sixth and updates of half of the rest.
    Canal,
}

pub struct Lab {
    topic: Topic,
    name: String,
    folder: PathBuf,
    /// The rows and the sum of their cents.
    expected: (u64, u64),
}

fn object(value: impl Fn(usize, &str) -> String) -> String {
    let members: Vec<String> =
        COLUMNS.iter().enumerate().map(|(index, (name, kind))| format!("\"{name}\":{}", value(index, kind))).collect();
    format!("{{{}}}", members.join(","))
}

impl Topic {
    fn message(self, order: &[&str], kind: &str, old_price: Option<&str>) -> String {
        let quoted = |kind: &str| self == Self::Canal || ["string", "date"].contains(&kind);
        let row =
            object(
                |index, kind| {
                    if quoted(kind) { format!("\"{}\"", order[index].trim_matches('"')) } else { order[index].into() }
                },
            );
        if self == Self::Plain {
            return row;
        }
        let old = old_price.map_or("null".into(), |price| format!("[{{\"o_totalprice\":\"{price}\"}}]"));
        let (mysql_types, sql_types) = (object(|_, kind| format!("\"{kind}\"")), object(|_, _| "12".into()));
        format!(
            r#"{{"data":[{row}],"database":"bench","es":1700000000000,"id":1,"isDdl":false,"mysqlType":{mysql_types},"old":{old},"pkNames":["o_orderkey"],"sql":"","sqlType":{sql_types},"table":"orders","ts":1700000000000,"type":"{kind}"}}"#
        )
    }
}

impl Lab {
    pub fn new(topic: Topic, scale: f64) -> Result<Self> {
        Postgres::Bench.up()?;
        Kafka::Bench.up()?;
        let name = format!("{topic:?}-{scale}").to_lowercase();
        let mut lab = Self { topic, name, folder: super::data("orders", scale)?, expected: (0, 0) };
        let tool = |class: &str| {
            let mut tool = Kafka::Bench.program(&format!("org.apache.kafka.tools.{class}"))?;
            tool.args(["--bootstrap-server", &Kafka::Bench.address(), "--topic", &lab.name]);
            anyhow::Ok(tool)
        };
        if output(tool("TopicCommand")?.arg("--describe")).is_ok() {
            return lab.produce(&mut std::io::sink()).map(|()| lab);
        }
        output(tool("TopicCommand")?.args(["--create", "--partitions", "4"]))?;
        let options = "--compression-codec lz4 --batch-size 524288 --timeout 50 --reader-property parse.key=true";
        let mut producer =
            tool("ConsoleProducer")?.args(options.split(' ')).stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        lab.produce(&mut BufWriter::new(producer.stdin.take().expect("piped")))?;
        ensure!(producer.wait()?.success(), "the producer failed");
        output(&mut Command::new("sync")).map(|_| lab)
    }

    fn produce(&mut self, out: &mut dyn Write) -> Result<()> {
        for is_second in [false, true] {
            for line in BufReader::new(fs::File::open(self.folder.join("orders.csv"))?).lines().skip(1) {
                let line = line?;
                let mut order: Vec<&str> = line.splitn(COLUMNS.len(), ',').collect();
                let (key, customer, price): (u64, u64, _) = (order[0].parse()?, order[1].parse()?, order[PRICE]);
                let kind = match self.topic {
                    _ if !is_second => Some("INSERT"),
                    Topic::Canal if customer % 9 == 1 => Some("DELETE"),
                    Topic::Canal if key % 2 == 1 => None,
                    _ => Some("UPDATE"),
                };
                let old_price =
                    (kind == Some("UPDATE")).then(|| std::mem::replace(&mut order[PRICE], "1.25")).map(|_| price);
                kind.iter()
                    .try_for_each(|kind| writeln!(out, "{key}\t{}", self.topic.message(&order, kind, old_price)))?;
                if is_second && kind != Some("DELETE") {
                    self.expected =
                        (self.expected.0 + 1, self.expected.1 + order[PRICE].replace('.', "").parse::<u64>()?);
                }
            }
        }
        Ok(out.flush()?)
    }

    fn format(&self, separator: &str) -> String {
        if self.topic == Topic::Canal { format!("canal{separator}json") } else { "json".into() }
    }

    pub fn karez(&self) -> Result<Vec<Vec<Command>>> {
        let fields = COLUMNS.map(|(name, kind)| format!("{name} = \"{kind}\"")).join(", ");
        let source = format!(
            "bootstrap.servers = \"{}\", topic = \"{}\", format = {}, schema {{ table = bench.orders, fields {{ {fields} }} }}",
            Kafka::Bench.address(),
            self.name,
            self.format("_")
        );
        let sink = format!("url = \"{}\", user = postgres, table = orders", Postgres::Bench.jdbc_url());
        super::karez(
            &self.folder,
            "topic",
            &format!("source {{ Kafka {{ {source} }} }}\nsink {{ Jdbc {{ {sink} }} }}\n"),
        )
    }

    fn flink_sql(&self) -> Result<Command> {
        let (columns, mut peer) =
            (COLUMNS.map(|(name, kind)| format!("{name} {kind}")).join(", "), Flink::Bench.java()?);
        peer.args(["SqlPeer", "."]).stderr(Stdio::null()).args([
            format!(
                "create table topic ({columns}) with ('connector' = 'kafka', 'properties.bootstrap.servers' = '{}', 'topic' = '{}', \
                 'format' = '{}', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')",
                Kafka::Bench.address(),
                self.name,
                self.format("-")
            ),
            format!(
                "create table orders ({columns}, primary key (o_orderkey) not enforced) with ('connector' = 'jdbc', 'table-name' = 'orders', \
                 'url' = '{}?reWriteBatchedInserts=true', 'username' = 'postgres', 'password' = 'none', 'sink.buffer-flush.max-rows' = '10000')",
                Postgres::Bench.jdbc_url()
            ),
            "insert into orders select * from topic".into(),
        ]);
        Ok(peer)
    }

    pub fn empty_table() -> Result<()> {
        at_target(&format!("drop schema public cascade; create schema public; {ORDERS}"))?;
        at_target("checkpoint").map(drop)
    }

    pub fn check(&self) -> Result<()> {
        let found = at_target("select count(*), sum(o_totalprice * 100)::bigint from orders")?;
        ensure!(found == format!("{}|{}", self.expected.0, self.expected.1), "the table differs from the topic");
        Ok(())
    }

    /// The same changes with no broker and nothing to decode: from ready binary files, on two connections.
    fn limit(&self) -> Result<Vec<Vec<Command>>> {
        let run = |statements: &[String]| {
            let mut psql = psql(Postgres::Bench)?;
            psql.current_dir(&self.folder).args(statements.iter().flat_map(|statement| ["-c", statement]));
            anyhow::Ok(psql)
        };
        let (gone, changed) =
            if self.topic == Topic::Canal { ("o_custkey % 9 = 1", "o_orderkey % 2 = 0") } else { ("false", "true") };
        let repriced = COLUMNS.map(|(name, _)| name).join(", ").replace("o_totalprice", "1.25");
        let assignments = COLUMNS.map(|(name, _)| format!("{name} = s.{name}"))[1..].join(", ");
        Self::empty_table()?;
        output(&mut run(&["\\copy orders from orders.csv csv header".into()])?)?;
        let half = |half: u8| {
            let save = |file: &str, values: &str, rows: &str| {
                format!(
                    "\\copy (select {values} from orders where o_orderkey / 2 % 2 = {half} and {rows} order by 1) to {file}{half}.bin binary"
                )
            };
            let saving = [
                save("new", "*", "true"),
                save("gone", "o_orderkey", gone),
                save("changed", &repriced, &format!("{changed} and not ({gone})")),
            ];
            output(&mut run(&saving)?)?;
            run(&[
                format!("\\copy orders from new{half}.bin binary"),
                "create temp table s (like orders); create temp table k (o_orderkey bigint)".into(),
                format!("\\copy s from changed{half}.bin binary"),
                format!("\\copy k from gone{half}.bin binary"),
                "delete from orders t using k where t.o_orderkey = k.o_orderkey".into(),
                format!("update orders t set {assignments} from s where t.o_orderkey = s.o_orderkey"),
            ])
        };
        let step = vec![half(0)?, half(1)?];
        output(&mut Command::new("sync")).map(|_| vec![step])
    }

    pub fn drain(&self) -> Result<()> {
        Flink::compile_peer()?;
        Flink::Bench.up()?;
        // An untimed job warms the TaskManagers.
        Self::empty_table()?;
        output(&mut self.flink_sql()?)?;
        let contenders = vec![
            Contender::timing_itself(
                "Flink SQL 1.20, the job alone",
                &Self::empty_table,
                self.flink_sql()?,
                |printed| printed.lines().last()?.parse().ok(),
            ),
            Contender::new("karez", &Self::empty_table, self.karez()?),
            Contender::new("limit: ready binary COPY and UPDATE x2", &Self::empty_table, self.limit()?),
        ];
        compare(contenders, &|| self.check())
    }
}

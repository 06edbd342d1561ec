//! The workloads that follow a change log.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::databases::apitap;
use super::measure::{Contender, compare};
use crate::output;
use crate::services::{Mysql, Postgres};

pub const ORDERS: &str = "create table orders (o_orderkey bigint primary key, o_custkey int, o_orderstatus char(1), \
    o_totalprice decimal(15,2), o_orderdate date, o_orderpriority varchar(15), o_clerk varchar(15), o_shippriority int, o_comment varchar(79))";
const SUMS: &str = "select concat_ws(' ', count(*), sum(o_orderkey), sum(o_totalprice), sum(o_shippriority), sum(length(o_comment))) from orders";
const FRESH_SECONDS: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Postgres,
    Mysql,
}

pub struct Lab {
    origin: Origin,
    folder: PathBuf,
    scale: f64,
}

pub fn psql(server: Postgres) -> Result<Command> {
    let mut psql = server.program("psql")?;
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", &server.url()]).env("PGOPTIONS", "-c client_min_messages=error");
    Ok(psql)
}

pub fn at_target(sql: &str) -> Result<String> {
    output(psql(Postgres::Bench)?.args(["-c", sql]))
}

impl Lab {
    pub fn new(origin: Origin, scale: f64) -> Result<Self> {
        Postgres::Bench.up()?;
        if origin == Origin::Mysql { Mysql::Bench.up() } else { Postgres::BenchSource.up() }?;
        Ok(Self { origin, folder: super::data("orders", scale)?, scale })
    }

    /// Each statement is a transaction of its own.
    fn at_source(&self, script: &str) -> Result<String> {
        fs::write(self.folder.join("script.sql"), script)?;
        let mut shell = if self.origin == Origin::Mysql { Mysql::Bench.shell()? } else { psql(Postgres::BenchSource)? };
        let done = shell.current_dir(&self.folder).stdin(fs::File::open(self.folder.join("script.sql"))?).output()?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        Ok(String::from_utf8_lossy(&done.stdout).trim().into())
    }

    pub fn in_bench(&self, script: &str) -> Result<String> {
        self.at_source(&format!("{}{script}", if self.origin == Origin::Mysql { "use bench;\n" } else { "" }))
    }

    pub fn clear(&self) -> Result<()> {
        at_target("drop schema public cascade; create schema public")?;
        self.at_source(match self.origin {
            Origin::Mysql => "drop database if exists bench; create database bench; reset binary logs and gtids",
            Origin::Postgres => {
                "select pg_drop_replication_slot(slot_name) from pg_replication_slots; drop schema public cascade; create schema public;\n\
                 select 'drop publication ' || pubname from pg_publication \\gexec"
            }
        })
        .map(drop)
    }

    pub fn job(&self, table: &str, env: &str) -> String {
        let source = match self.origin {
            Origin::Mysql => format!(
                "MySQL-CDC {{ url = \"jdbc:mysql://127.0.0.1:{}/bench?sslMode=DISABLED\", user = root",
                Mysql::Bench.port()
            ),
            Origin::Postgres => format!(
                "Postgres-CDC {{ url = \"jdbc:postgresql://127.0.0.1:{}/postgres\", user = postgres",
                Postgres::BenchSource.port()
            ),
        };
        let sink = format!(
            "url = \"jdbc:postgresql://127.0.0.1:{}/postgres\", user = postgres, table = {table}",
            Postgres::Bench.port()
        );
        format!("env {{ {env} }}\nsource {{ {source}, table-names = [{table}] }} }}\nsink {{ Jdbc {{ {sink} }} }}\n")
    }

    fn karez(&self, table: &str, env: &str) -> Result<Command> {
        Ok(super::karez(&self.folder, "log", &self.job(table, env))?.remove(0).remove(0))
    }

    fn drain(&self, table: &str) -> Result<Vec<Vec<Command>>> {
        let mut karez = self.karez(table, "")?;
        karez.arg("--until-caught-up");
        Ok(vec![vec![karez]])
    }

    /// Three quarters updates, and an eighth each inserts and deletes.
    fn changes(&self) -> String {
        let transactions = |low: u64| {
            let rows = format!("o_orderkey >= {low} and o_orderkey < {}", low + 2000);
            format!(
                "update orders set o_totalprice = o_totalprice + 1, o_shippriority = o_shippriority + 1 where {rows};\n\
                 insert into orders select o_orderkey + 1000000000, o_custkey, o_orderstatus, o_totalprice, o_orderdate, o_orderpriority, \
                 o_clerk, o_shippriority, o_comment from orders where {rows} and o_custkey % 9 = 1;\n\
                 delete from orders where {rows} and o_custkey % 9 = 1;\n"
            )
        };
        (0..(6e6 * self.scale) as u64).step_by(2000).map(transactions).collect()
    }

    pub fn backlog(&self) -> Result<()> {
        let (load, peer) = match self.origin {
            Origin::Postgres => (
                "\\copy orders from 'orders.csv' csv header\nvacuum (freeze, analyze) orders;",
                (Postgres::BenchSource.url(), "'public.orders'"),
            ),
            Origin::Mysql => (
                "set sql_log_bin = 0; load data local infile 'orders.csv' into table orders fields terminated by ',' optionally enclosed by '\"' ignore 1 lines;",
                (format!("mysql://root@127.0.0.1:{}/bench", Mysql::Bench.port()), "'orders'"),
            ),
        };
        let peer = || apitap(&peer.0, &format!("{}, mode='log_based'", peer.1));
        let prepare = |mut first_run: Vec<Vec<Command>>| {
            self.clear()?;
            self.in_bench(&format!("{ORDERS};\n{load}"))?;
            output(&mut first_run[0][0])?;
            self.in_bench(&self.changes())?;
            at_target("checkpoint").map(drop)
        };
        let (for_peer, for_karez) = (|| prepare(peer()?), || prepare(self.drain("orders")?));
        let contenders = vec![
            Contender::new("apitap", &for_peer, peer()?),
            Contender::new("karez", &for_karez, self.drain("orders")?),
        ];
        compare(contenders, &|| {
            ensure!(at_target(SUMS)? == self.in_bench(SUMS)?, "the target differs from the source");
            Ok(())
        })
    }

    /// One transaction of twenty million rows times the scale.
    pub fn huge(&self) -> Result<()> {
        let rows = (2e7 * self.scale) as u64;
        let (setting, numbers) = match self.origin {
            Origin::Postgres => ("", format!("generate_series(1, {rows}) numbers(i)")),
            Origin::Mysql => (
                "set cte_max_recursion_depth = 1000000;",
                format!(
                    "(with recursive n(i) as (select 0 union all select i + 1 from n where i < {}) select a.i * 1000 + b.i as i from n a, n b where b.i < 1000 and a.i < {}) numbers",
                    (rows / 1000).max(1000),
                    rows / 1000
                ),
            ),
        };
        let before = || {
            self.clear()?;
            self.in_bench("create table huge (id bigint primary key, note varchar(40))")?;
            output(&mut self.drain("huge")?[0][0])?;
            self.in_bench(&format!("{setting} insert into huge select i, concat('row ', i) from {numbers}"))?;
            at_target("checkpoint").map(drop)
        };
        let name = format!("karez, from {:?}", self.origin);
        compare(vec![Contender::new(&name, &before, self.drain("huge")?)], &|| {
            ensure!(at_target("select count(*) from huge")? == rows.to_string(), "rows are missing");
            ensure!(
                at_target("select count(*) from karez_ledger where value like '%as_of%'")?.parse::<u32>()? < 5,
                "it came in pieces"
            );
            Ok(())
        })
    }

    /// The source commits 100 rows every 10 ms. The target is polled every 5 ms, and both read one clock.
    pub fn fresh(&self, interval: u32) -> Result<()> {
        let rounds = FRESH_SECONDS * 100;
        let hundred: Vec<String> = (0..100).map(|row| format!("(turn * 100 + {row}, stamp)")).collect();
        let insert = format!("insert into fresh values {}", hundred.join(", "));
        let writer = match self.origin {
            Origin::Postgres => format!(
                "do $$ declare began float8 := extract(epoch from clock_timestamp()); stamp float8; begin for turn in 0..{rounds} loop \
                 perform pg_sleep(began + turn / 100.0 - extract(epoch from clock_timestamp())); stamp := extract(epoch from clock_timestamp()); \
                 {insert}; commit; end loop; end $$"
            ),
            Origin::Mysql => format!(
                "delimiter //\ncreate procedure fill() begin declare turn int default 0; declare began, stamp double default unix_timestamp(sysdate(6)); \
                 while turn <= {rounds} do do sleep(greatest(0, began + turn / 100 - unix_timestamp(sysdate(6)))); set stamp = unix_timestamp(sysdate(6)); \
                 {insert}; set turn = turn + 1; end while; end //\ncall fill() //"
            ),
        };
        self.clear()?;
        self.in_bench("create table fresh (id bigint primary key, stamp double precision)")?;
        let mut karez =
            self.karez("fresh", &format!("checkpoint.interval = {interval}"))?.stdout(Stdio::piped()).spawn()?;
        let mut events = BufReader::new(karez.stdout.take().expect("piped")).lines().map_while(Result::ok);
        ensure!(events.any(|event| event.contains("\"following\"")), "the stream did not start");
        std::thread::spawn(|| events.count());
        let watcher = format!(
            "create temp table seen (id bigint, at float8); do $$ declare last bigint := -1; top bigint; deadline timestamptz := now() + '{} s'; begin \
             while last < {rounds} * 100 and clock_timestamp() < deadline loop select max(id) into top from fresh; \
             if top > last then insert into seen select id, extract(epoch from clock_timestamp()) from generate_series((last + 1), top, 100) id; last := top; end if; \
             perform pg_sleep(0.005); end loop; end $$; \
             select format('%s transactions, median %s s, p99 %s s, most %s s', count(*), round(percentile_disc(0.5) within group (order by lag), 3), \
             round(percentile_disc(0.99) within group (order by lag), 3), round(max(lag), 3)) from (select (at - stamp)::numeric lag from seen join fresh using (id)) lags",
            3 * FRESH_SECONDS
        );
        let (written, figures) = std::thread::scope(|scope| {
            let watching = scope.spawn(|| at_target(&watcher));
            (self.in_bench(&writer), watching.join().expect("it does not panic"))
        });
        karez.kill()?;
        karez.wait()?;
        println!("  from {:?}, interval {interval} ms: {}", self.origin, written.and(figures)?);
        Ok(())
    }
}

//! The workloads that read a database.

use std::process::Command;

use anyhow::{Result, ensure};

use super::lineitem::{KEY, Lab, create_table};
use super::measure::{Contender, compare};
use crate::output;
use crate::services::{Mysql, Postgres, python};

const SMALL_TABLES: usize = 500;

/// The peer, installed on first use.
pub fn apitap(source: &str, what: &str) -> Result<Vec<Vec<Command>>> {
    let mut python = python("apitap", &["apitap==0.63.0"], "python")?;
    python.args(["-c", &format!("import apitap; apitap.transfer('{source}', '{}', {what})", Postgres::Bench.url())]);
    Ok(vec![vec![python]])
}

fn postgres_source(options: &str) -> String {
    let port = Postgres::BenchSource.port();
    format!("Jdbc {{ url = \"jdbc:postgresql://127.0.0.1:{port}/postgres\", user = postgres, {options} }}")
}

impl Lab {
    fn at_source(&self, statements: &[&str]) -> Result<String> {
        Postgres::BenchSource.up()?;
        output(&mut self.psql_on(Postgres::BenchSource, statements)?)
    }

    /// The peer builds no key, so Karez builds none.
    fn keyless(&self, source: &str) -> Result<Vec<Vec<Command>>> {
        self.karez("database", source, "table = lineitem, primary_keys = []")
    }

    fn race(&self, peer: Vec<Vec<Command>>, steps: Vec<Vec<Command>>) -> Result<()> {
        let nothing = || self.nothing();
        let contenders = vec![Contender::new("apitap", &nothing, peer), Contender::new("karez", &nothing, steps)];
        compare(contenders, &|| self.check_rows())
    }

    pub fn pg(&self) -> Result<()> {
        self.at_source(&[
            "drop table if exists lineitem",
            &create_table(),
            "\\copy lineitem from 'lineitem.csv' csv header",
            &format!("alter table lineitem add primary key ({KEY})"),
            "vacuum (freeze, analyze) lineitem",
            "checkpoint",
        ])?;
        self.race(
            apitap(&Postgres::BenchSource.url(), "'public.lineitem'")?,
            self.keyless(&postgres_source("table_path = lineitem"))?,
        )
    }

    pub fn fill_mysql(&self) -> Result<()> {
        Mysql::Bench.up()?;
        let load = format!(
            "set sql_log_bin = 0; drop database if exists bench; create database bench; use bench; {}; alter table lineitem add primary key ({KEY}); \
             load data local infile 'lineitem.csv' into table lineitem fields terminated by ',' optionally enclosed by '\"' ignore 1 lines; \
             analyze table lineitem; flush tables lineitem for export",
            create_table()
        );
        output(Mysql::Bench.shell()?.current_dir(&self.folder).args(["-e", &load])).map(drop)
    }

    /// The peer does not encrypt either.
    pub fn karez_from_mysql(&self) -> Result<Vec<Vec<Command>>> {
        let url = format!("jdbc:mysql://127.0.0.1:{}/bench?sslMode=DISABLED", Mysql::Bench.port());
        self.keyless(&format!("Jdbc {{ url = \"{url}\", user = root, table_path = lineitem }}"))
    }

    pub fn mysql(&self) -> Result<()> {
        self.fill_mysql()?;
        self.race(
            apitap(&format!("mysql://root@127.0.0.1:{}/bench", Mysql::Bench.port()), "'lineitem'")?,
            self.karez_from_mysql()?,
        )
    }

    pub fn many(&self) -> Result<()> {
        let tables: Vec<String> = (0..SMALL_TABLES).map(|number| format!("many.t{number}")).collect();
        let fill = |table: &String| {
            format!(
                "create table {table} (id bigint primary key, name text, amount numeric(15,2), at timestamp); \
                 insert into {table} select i, md5(i::text), i, now() from generate_series(1, 200) i"
            )
        };
        let fresh = ["drop schema if exists many cascade", "create schema many"];
        let filling: Vec<String> = tables.iter().map(fill).collect();
        self.at_source(
            &fresh
                .into_iter()
                .chain(filling.iter().map(String::as_str))
                .chain(["analyze", "checkpoint"])
                .collect::<Vec<_>>(),
        )?;
        let rows =
            tables.iter().map(|table| format!("select t::text from {table} t")).collect::<Vec<_>>().join(" union all ");
        let checksum = format!("select count(*), sum(hashtext(t)) from ({rows}) all_rows");
        let expected = self.at_source(&[&checksum])?;
        let nothing = || self.sql(&fresh).and_then(|_| self.nothing());
        let steps = self.karez("many", &postgres_source("table_path = \"many.*\", use_regex = true"), "")?;
        let contenders = vec![
            Contender::new("apitap", &nothing, apitap(&Postgres::BenchSource.url(), "schema='many'")?),
            Contender::new("karez", &nothing, steps),
        ];
        compare(contenders, &|| {
            ensure!(self.sql(&[&checksum])? == expected, "the tables differ from the source's");
            Ok(())
        })
    }
}

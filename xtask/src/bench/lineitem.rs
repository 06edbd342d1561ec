//! The workloads that load PostgreSQL.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::measure::{Contender, compare};
use crate::output;
use crate::services::{Hdfs, Postgres};

const COLUMNS: [(&str, &str); 16] = [
    ("l_orderkey", "bigint"),
    ("l_partkey", "int"),
    ("l_suppkey", "int"),
    ("l_linenumber", "int"),
    ("l_quantity", "decimal(15,2)"),
    ("l_extendedprice", "decimal(15,2)"),
    ("l_discount", "decimal(15,2)"),
    ("l_tax", "decimal(15,2)"),
    ("l_returnflag", "char(1)"),
    ("l_linestatus", "char(1)"),
    ("l_shipdate", "date"),
    ("l_commitdate", "date"),
    ("l_receiptdate", "date"),
    ("l_shipinstruct", "varchar(25)"),
    ("l_shipmode", "varchar(10)"),
    ("l_comment", "varchar(44)"),
];
pub const KEY: &str = "l_orderkey, l_linenumber";

pub struct Lab {
    pub folder: PathBuf,
    /// Of the file as PostgreSQL itself reads it.
    checksum: String,
}

fn columns(separator: &str, spell: impl Fn(&str, &str) -> String) -> String {
    COLUMNS.map(|(name, sql_type)| spell(name, sql_type)).join(separator)
}

pub fn create_table() -> String {
    let not_null = |name: &str| if KEY.contains(name) { " not null" } else { "" };
    format!(
        "create table lineitem ({})",
        columns(", ", |name, sql_type| format!("{name} {sql_type}{}", not_null(name)))
    )
}

fn add_key() -> String {
    format!("alter table lineitem add primary key ({KEY})")
}

const COPY_CSV: &str = "from 'lineitem.csv' csv header";

impl Lab {
    pub fn new(scale: f64) -> Result<Self> {
        Postgres::Bench.up()?;
        let mut lab = Self { folder: super::data("lineitem", scale)?, checksum: String::new() };
        lab.empty_table()?;
        let half = |n| {
            format!("\\copy (select * from lineitem where l_orderkey % 2 = {n} order by {KEY}) to 'half{n}.bin' binary")
        };
        lab.sql(&[&format!("\\copy lineitem {COPY_CSV}"), &half(0), &half(1)])?;
        lab.checksum = lab.checksum()?;
        // Writing these back must not fall into a timed run.
        ["half0.bin", "half1.bin"].iter().try_for_each(|name| fs::File::open(lab.folder.join(name))?.sync_all())?;
        Ok(lab)
    }

    fn psql(&self, statements: &[&str]) -> Result<Command> {
        self.psql_on(Postgres::Bench, statements)
    }

    pub fn psql_on(&self, server: Postgres, statements: &[&str]) -> Result<Command> {
        let mut psql = server.program("psql")?;
        psql.current_dir(&self.folder).args(["-XqAt", "-v", "ON_ERROR_STOP=1", &server.url()]);
        psql.args(statements.iter().flat_map(|statement| ["-c", statement]));
        Ok(psql)
    }

    pub fn sql(&self, statements: &[&str]) -> Result<String> {
        output(&mut self.psql(statements)?)
    }

    fn checksum(&self) -> Result<String> {
        self.sql(&["select count(*), sum(hashtext(t::text)) from lineitem t"])
    }

    pub fn check_rows(&self) -> Result<()> {
        ensure!(self.checksum()? == self.checksum, "the table differs from the file");
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.check_rows()?;
        ensure!(
            self.sql(&["select count(*) from pg_index where indrelid = 'lineitem'::regclass and indisprimary"])? == "1",
            "no key"
        );
        Ok(())
    }

    pub fn nothing(&self) -> Result<()> {
        self.sql(&["drop schema public cascade", "create schema public", "checkpoint"]).map(drop)
    }

    fn empty_table(&self) -> Result<()> {
        self.nothing()?;
        self.sql(&[&create_table()]).map(drop)
    }

    pub fn karez(&self, name: &str, source: &str, sink: &str) -> Result<Vec<Vec<Command>>> {
        let url = Postgres::Bench.jdbc_url();
        super::karez(
            &self.folder,
            name,
            &format!("source {{ {source} }}\nsink {{ Jdbc {{ url = \"{url}\", user = postgres, {sink} }} }}\n"),
        )
    }

    fn karez_lineitem(&self) -> Result<Vec<Vec<Command>>> {
        self.karez_from("LocalFile", "path = lineitem.csv")
    }

    fn karez_from(&self, plugin: &str, place: &str) -> Result<Vec<Vec<Command>>> {
        let fields = columns(", ", |name, sql_type| format!("{name} = \"{sql_type}\""));
        let source = format!(
            "{plugin} {{ {place}, file_format_type = csv, skip_header_row_number = 1, schema {{ fields {{ {fields} }} }} }}"
        );
        self.karez("lineitem", &source, &format!("table = lineitem, primary_keys = [{KEY}]"))
    }

    pub fn csv(&self) -> Result<()> {
        let half = |n| self.psql(&[&format!("\\copy lineitem from 'half{n}.bin' binary")]);
        let (empty_table, nothing) = (|| self.empty_table(), || self.nothing());
        let psql = vec![vec![self.psql(&[&format!("\\copy lineitem {COPY_CSV}"), &add_key()])?]];
        let limit = vec![vec![half(0)?, half(1)?], vec![self.psql(&[&add_key()])?]];
        let contenders = vec![
            Contender::new("psql \\copy, then the key", &empty_table, psql),
            Contender::new("karez", &nothing, self.karez_lineitem()?),
            Contender::new("limit: ready binary COPY x2, then the key", &empty_table, limit),
        ];
        compare(contenders, &|| self.check())
    }

    pub fn hdfs(&self) -> Result<()> {
        Hdfs::Bench.up()?;
        output(Hdfs::Bench.shell()?.args(["-put", "-f"]).arg(self.folder.join("lineitem.csv")).arg("/lineitem.csv"))?;
        output(&mut Command::new("sync"))?;
        let (mut cat, psql) =
            (Hdfs::Bench.shell()?, self.psql(&["\\copy lineitem from pstdin csv header", &add_key()])?);
        let words = |command: &Command| {
            let words = [command.get_program()].into_iter().chain(command.get_args());
            words.map(|word| format!("'{}' ", word.to_string_lossy().replace('\'', r"'\''"))).collect::<String>()
        };
        let mut pipe = Command::new("sh");
        pipe.args(["-c", &format!("{} | {}", words(cat.args(["-cat", "/lineitem.csv"])), words(&psql))]);
        let karez =
            self.karez_from("HdfsFile", &format!("fs.defaultFS = \"{}\", path = /lineitem.csv", Hdfs::Bench.url()))?;
        let (empty_table, nothing) = (|| self.empty_table(), || self.nothing());
        let contenders = vec![
            Contender::new("hdfs dfs -cat | psql, then the key", &empty_table, vec![vec![pipe]]),
            Contender::new("karez", &nothing, karez),
        ];
        compare(contenders, &|| self.check())
    }

    pub fn upsert(&self) -> Result<()> {
        let half_there = || {
            self.empty_table()?;
            let (load, spoil) = ("\\copy lineitem from 'half0.bin' binary", "update lineitem set l_extendedprice = 0");
            self.sql(&[
                load,
                spoil,
                "vacuum full lineitem",
                &add_key(),
                "vacuum (freeze, analyze) lineitem",
                "checkpoint",
            ])
            .map(drop)
        };
        let others =
            COLUMNS.iter().filter(|(name, _)| !KEY.contains(name)).map(|(name, _)| format!("{name} = excluded.{name}"));
        let apply = format!(
            "insert into lineitem select * from stage on conflict ({KEY}) do update set {}",
            others.collect::<Vec<_>>().join(", ")
        );
        let psql = self.psql(&[
            "begin",
            "create temp table stage (like lineitem)",
            &format!("\\copy stage {COPY_CSV}"),
            &apply,
            "commit",
        ])?;
        let contenders = vec![
            Contender::new("psql \\copy to a temp table, ON CONFLICT", &half_there, vec![vec![psql]]),
            Contender::new("karez", &half_there, self.karez_lineitem()?),
        ];
        compare(contenders, &|| self.check())
    }

    pub fn tiny(&self) -> Result<()> {
        let steps =
            self.karez("tiny", "FakeSource { schema { fields { id = int, name = string } } }", "table = tiny")?;
        let check = || {
            self.sql(&["select count(*) from tiny"])
                .and_then(|count| (count == "5").then_some(()).ok_or(anyhow::anyhow!("{count} rows")))
        };
        compare(vec![Contender::new("karez", &|| self.nothing(), steps)], &check)
    }
}

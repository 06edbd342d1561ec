//! Karez and its peers, in turn, on the same servers. Every result is checked against the source.

mod databases;
mod flink;
mod hbase;
mod lineitem;
mod logs;
mod measure;
mod tasks;
mod topics;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use logs::Origin;
use topics::Topic;
use tpchgen::csv::{LineItemCsv, OrderCsv};
use tpchgen::generators::{LineItemGenerator, OrderGenerator};

use crate::{cargo, output, services};

const ORIGINS: [Origin; 2] = [Origin::Postgres, Origin::Mysql];

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Workload {
    /// TPC-H lineitem, as CSV, into a new table with a key
    Csv,
    /// The same file onto a table that has half of its keys
    Upsert,
    /// A job of five rows
    Tiny,
    /// TPC-H lineitem, from PostgreSQL to PostgreSQL
    Pg,
    /// TPC-H lineitem, from MySQL to PostgreSQL
    Mysql,
    /// 500 tables of 200 rows, from PostgreSQL to PostgreSQL
    Many,
    /// A backlog of changes to TPC-H orders, from PostgreSQL's log
    Pgcdc,
    /// The same from MySQL's binlog
    Mycdc,
    /// From a commit at the source to its rows in the target, at 10,000 changes a second
    Fresh,
    /// One source transaction of ten million rows
    Huge,
    /// Assembling and parsing LogMiner's rows, with no server
    Logminer,
    /// TPC-H orders, each twice, upserted from a topic of JSON messages
    Kafka,
    /// Inserts, updates and deletes of TPC-H orders, from a topic of Canal messages
    Canal,
    /// As `csv`, with the file on HDFS
    Hdfs,
    /// `mysql` and `canal`, here and on Flink
    Flink,
    /// A server with 50 streaming tasks
    Tasks,
    /// TPC-H orders, as CSV, into eight regions of HBase, with the WAL and without
    Hbase,
}

pub fn run(workload: Option<Workload>, scale: f64) -> Result<()> {
    crate::run(&mut cargo("build --locked --release"))?;
    for workload in workload.as_ref().map_or(Workload::value_variants(), std::slice::from_ref) {
        println!("\n{}, scale {scale}", format!("{workload:?}").to_lowercase());
        match workload {
            Workload::Csv => lineitem::Lab::new(scale)?.csv(),
            Workload::Upsert => lineitem::Lab::new(scale)?.upsert(),
            Workload::Tiny => lineitem::Lab::new(scale)?.tiny(),
            Workload::Pg => lineitem::Lab::new(scale)?.pg(),
            Workload::Mysql => lineitem::Lab::new(scale)?.mysql(),
            Workload::Many => lineitem::Lab::new(scale)?.many(),
            Workload::Pgcdc => logs::Lab::new(Origin::Postgres, scale)?.backlog(),
            Workload::Mycdc => logs::Lab::new(Origin::Mysql, scale)?.backlog(),
            Workload::Fresh => ORIGINS.into_iter().try_for_each(|origin| {
                [1000, 100].into_iter().try_for_each(|interval| logs::Lab::new(origin, scale)?.fresh(interval))
            }),
            Workload::Huge => ORIGINS.into_iter().try_for_each(|origin| logs::Lab::new(origin, scale)?.huge()),
            Workload::Logminer => crate::run(&mut cargo("bench --locked --quiet --workspace --bench logminer")),
            Workload::Kafka => topics::Lab::new(Topic::Plain, scale)?.drain(),
            Workload::Canal => topics::Lab::new(Topic::Canal, scale)?.drain(),
            Workload::Hdfs => lineitem::Lab::new(scale)?.hdfs(),
            Workload::Flink => flink::run(scale),
            Workload::Tasks => tasks::run(scale),
            Workload::Hbase => hbase::run(scale),
        }?;
    }
    Ok(())
}

/// Writes a job file, and returns the steps that run it.
fn karez(folder: &Path, name: &str, job: &str) -> Result<Vec<Vec<Command>>> {
    let file = folder.join(format!("{name}.conf"));
    fs::write(&file, job)?;
    let mut karez = Command::new(crate::target().join("release/karez"));
    karez.current_dir(folder).args(["run", "--json"]).arg(file);
    Ok(vec![vec![karez]])
}

/// The folder that has the table's CSV file.
fn data(table: &str, scale: f64) -> Result<PathBuf> {
    let folder = services::home()?.join(format!("tpch-{scale}"));
    let file = folder.join(format!("{table}.csv"));
    if !file.exists() {
        fs::create_dir_all(&folder)?;
        output(Command::new(std::env::current_exe()?).args(["generate", &scale.to_string()]).arg(file))?;
    }
    Ok(folder)
}

/// The file's name says which table.
pub fn generate(scale: f64, path: &Path) -> Result<()> {
    let unfinished = path.with_extension("tmp");
    let mut file = BufWriter::new(fs::File::create(&unfinished)?);
    if path.ends_with("orders.csv") {
        writeln!(file, "{}", OrderCsv::header())?;
        OrderGenerator::new(scale, 1, 1).iter().try_for_each(|order| writeln!(file, "{}", OrderCsv::new(order)))?;
    } else {
        writeln!(file, "{}", LineItemCsv::header())?;
        LineItemGenerator::new(scale, 1, 1).iter().try_for_each(|item| writeln!(file, "{}", LineItemCsv::new(item)))?;
    }
    file.into_inner()?.sync_all()?;
    Ok(fs::rename(unfinished, path)?)
}

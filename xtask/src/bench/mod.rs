//! Karez and its peers, in turn, on the same server. Every result is checked against the source.

mod files;
mod measure;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
pub use files::generate;

use crate::services::Service;
use crate::{cargo, root};

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Workload {
    /// TPC-H lineitem, as CSV, into a new table with a key
    Csv,
    /// The same file onto a table that has half of its keys
    Upsert,
    /// A job of five rows
    Tiny,
}

fn karez() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from).join("release/karez")
}

pub fn run(workload: Option<Workload>, scale: f64) -> Result<()> {
    crate::run(&mut cargo("build --locked --release"))?;
    Service::Bench.up()?;
    let lab = files::Lab::new(scale)?;
    for workload in workload.as_ref().map_or(Workload::value_variants(), std::slice::from_ref) {
        println!("\n{}, scale {scale}", format!("{workload:?}").to_lowercase());
        match workload {
            Workload::Csv => lab.csv(),
            Workload::Upsert => lab.upsert(),
            Workload::Tiny => lab.tiny(),
        }?;
    }
    Ok(())
}

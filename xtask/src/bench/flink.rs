//! The same jobs here and on Flink. Both times are the run's own, so they leave out starting and submitting.

use std::process::Command;

use anyhow::Result;

use super::measure::{Contender, compare};
use super::{lineitem, topics};
use crate::services::Flink;

fn seconds(printed: &str) -> Option<f64> {
    printed.lines().last()?.split_once("\"seconds\":")?.1.split(',').next()?.parse().ok()
}

fn both(
    karez: &dyn Fn() -> Result<Vec<Vec<Command>>>,
    before: &dyn Fn() -> Result<()>,
    check: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let (here, mut there) = (karez()?.remove(0).remove(0), karez()?.remove(0).remove(0));
    there.args(["--flink", &Flink::Bench.url()]);
    compare(
        vec![
            Contender::timing_itself("karez", before, here, seconds),
            Contender::timing_itself("karez on Flink", before, there, seconds),
        ],
        check,
    )
}

pub fn run(scale: f64) -> Result<()> {
    Flink::build_launcher("release")?;
    Flink::Bench.up()?;
    println!(" mysql");
    let lab = lineitem::Lab::new(scale)?;
    lab.fill_mysql()?;
    both(&|| lab.karez_from_mysql(), &|| lab.nothing(), &|| lab.check_rows())?;
    println!(" canal");
    let lab = topics::Lab::new(topics::Topic::Canal, scale)?;
    both(&|| lab.karez(), &topics::Lab::empty_table, &|| lab.check())
}

use std::io::Write;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::measure::{Contender, compare};
use crate::services::{Hbase, Service};

/// About an eighth of the keys lies between each two, at the default scale.
const SPLIT_KEYS: &str = "13\t16\t19\t22\t25\t28\t6";

fn judge(commands: &str) -> Result<String> {
    let mut judge = Hbase::Bench.client("Judge")?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    writeln!(judge.stdin.take().expect("piped"), "{commands}")?;
    let answer = String::from_utf8(judge.wait_with_output()?.stdout)?;
    ensure!(answer.ends_with("OK\n") && !answer.contains("FAILED"), "{answer}");
    Ok(answer)
}

pub fn run(scale: f64) -> Result<()> {
    let folder = super::data("orders", scale)?;
    // Even idle, the tests' cluster would take a share of the cores.
    Service::Hbase.switch(false)?;
    Hbase::Bench.up()?;
    let empty_table = || judge(&format!("drop\torders\ncreate\torders\tf\t1\t{SPLIT_KEYS}")).map(drop);
    let peer = |wal: bool| {
        let mut peer = Hbase::Bench.client("Peer")?;
        peer.arg(folder.join("orders.csv")).arg(wal.to_string());
        anyhow::Ok(peer)
    };
    let karez = |wal: bool| {
        let source = "LocalFile { path = orders.csv, file_format_type = csv, csv_use_header_line = true }";
        let sink = format!(
            "zookeeper_quorum = \"{}\", table = orders, rowkey_column = [o_orderkey], family_name.all_columns = f",
            Hbase::Bench.quorum()
        );
        super::karez(
            &folder,
            "orders",
            &format!("source {{ {source} }}\nsink {{ Hbase {{ {sink}, wal_write = {wal} }} }}\n"),
        )
    };
    // An untimed load by each warms the servers and makes the ledger. The peer's gives the digest to compare with.
    empty_table()?;
    crate::output(&mut karez(true)?[0][0])?;
    empty_table()?;
    crate::output(&mut peer(true)?)?;
    let expected = judge("digest\torders")?;
    for (wal, title) in [(true, "with the WAL"), (false, "without the WAL, and flushed")] {
        println!(" {title}");
        let contenders = vec![
            Contender::new("HBase's Java client", &empty_table, vec![vec![peer(wal)?]]),
            Contender::new("karez", &empty_table, karez(wal)?),
        ];
        compare(contenders, &|| {
            judge("digest\torders")
                .and_then(|found| (found == expected).then_some(()).ok_or(anyhow::anyhow!("the table differs")))
        })?;
    }
    Ok(())
}

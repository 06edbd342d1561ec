//! ZooKeeper, an HBase master and two region servers on an HDFS of their own, each a process of its own.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::daemon::Daemon;
use super::{Hdfs, hdfs, java};

const ACCESS_CONTROL: &str = "org.apache.hadoop.hbase.security.access.AccessController";
const REGION_SERVERS: [u16; 2] = [30, 31];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hbase {
    Test,
    Bench,
}

impl Hbase {
    fn hdfs(self) -> Hdfs {
        if self == Self::Test { Hdfs::UnderHbase } else { Hdfs::UnderBenchHbase }
    }

    fn port(self, offset: u16) -> u16 {
        self.hdfs().port(offset)
    }

    pub fn quorum(self) -> String {
        self.hdfs().address(18)
    }

    fn configure(self) -> Result<()> {
        let (data, text) = (self.hdfs().data()?, str::to_owned);
        let mut hbase = vec![
            ("hbase.cluster.distributed", text("true")),
            ("hbase.rootdir", format!("{}/hbase", self.hdfs().url())),
            ("hbase.tmp.dir", data.display().to_string()),
            ("hbase.zookeeper.quorum", self.quorum()),
            ("hbase.master.hostname", text("localhost")),
            ("hbase.master.ipc.address", text("127.0.0.1")),
            ("hbase.master.port", self.port(29).to_string()),
            ("hbase.master.info.port", text("-1")),
            ("hbase.master.wait.on.regionservers.mintostart", text("2")),
            ("hbase.master.wait.on.regionservers.maxtostart", text("2")),
            ("hbase.unsafe.regionserver.hostname", text("localhost")),
            ("hbase.regionserver.ipc.address", text("127.0.0.1")),
            ("hbase.regionserver.port", text("${karez.port}")),
            ("hbase.regionserver.info.port", text("-1")),
        ];
        if self == Self::Test {
            hbase.extend([
                ("hbase.security.authorization", text("true")),
                ("hbase.coprocessor.master.classes", text(ACCESS_CONTROL)),
                ("hbase.coprocessor.region.classes", text(ACCESS_CONTROL)),
                ("hbase.superuser", text("karez")),
                // These shorten the waits of administration and of recovery.
                ("hbase.procedure.remote.dispatcher.delay.msec", text("5")),
                ("hbase.lease.recovery.first.timeout", text("500")),
                ("hbase.client.pause", text("20")),
                ("hbase.client.retries.number", text("100")),
                ("hbase.balancer.period", text("86400000")),
            ]);
        }
        let zookeeper = format!(
            "clientPortAddress=127.0.0.1\nclientPort={}\ndataDir=zookeeper\ntickTime=1500\nadmin.enableServer=false\n",
            self.port(18)
        );
        fs::write(data.join("conf/zoo.cfg"), zookeeper)?;
        self.hdfs().write_site("hbase", &hbase)
    }

    pub fn compile_clients() -> Result<()> {
        java::compile("hbase", hdfs::jars()?.join("*"), &["Judge.java", "Peer.java"]).map(drop)
    }

    /// A program of `xtask/hbase`.
    pub fn client(self, class: &str) -> Result<Command> {
        let mut java = self.hdfs().java("OFF")?;
        java.arg(class);
        Ok(java)
    }

    fn daemon(self, name: &str) -> Result<Daemon> {
        self.hdfs().daemon(name)
    }

    fn start_region_server(self, offset: u16) -> Result<String> {
        let (name, port) =
            (format!("region-server-{}", self.port(offset)), format!("-Dkarez.port={}", self.port(offset)));
        let heap = if self == Self::Test { ["-Xms256m", "-Xmx1g"] } else { ["-Xms3g", "-Xmx3g"] };
        self.hdfs()
            .start(&name, &[heap[0], heap[1], &port, "org.apache.hadoop.hbase.regionserver.HRegionServer", "start"])?;
        Ok(name)
    }

    /// Starts whichever processes are not running. A cluster with no NameNode starts with no data.
    pub fn up(self) -> Result<()> {
        Self::compile_clients()?;
        if !self.hdfs().is_up()? {
            self.down()?;
        }
        self.hdfs().up()?;
        self.configure()?;
        self.hdfs()
            .start("zookeeper", &["-Xmx256m", "org.apache.zookeeper.server.ZooKeeperServerMain", "conf/zoo.cfg"])?;
        self.daemon("zookeeper")?.wait_for(|_| std::net::TcpStream::connect(self.quorum()).is_ok())?;
        self.hdfs()
            .start("master", &["-Xmx1g", "-Dkarez.port=0", "org.apache.hadoop.hbase.master.HMaster", "start"])?;
        REGION_SERVERS.iter().try_for_each(|&offset| self.start_region_server(offset).map(drop))?;
        let has_rights = |log: &str| {
            self == Self::Bench
                || log
                    .lines()
                    .any(|line| line.contains("Finished") && line.contains("CreateTableProcedure table=hbase:acl"))
        };
        self.daemon("master")?.wait_for(|log| log.contains("Master has completed initialization") && has_rights(log))
    }

    pub fn crash_region_server(self, port: u16) -> Result<()> {
        let offset =
            REGION_SERVERS.into_iter().find(|&offset| self.port(offset) == port).context("no such region server")?;
        self.daemon(&format!("region-server-{port}"))?.kill()?;
        self.daemon(&self.start_region_server(offset)?)?.wait_for(|log| log.contains("Serving as"))
    }

    pub fn down(self) -> Result<()> {
        REGION_SERVERS
            .iter()
            .try_for_each(|&offset| self.daemon(&format!("region-server-{}", self.port(offset)))?.kill())?;
        ["master", "zookeeper"].iter().try_for_each(|name| self.daemon(name)?.kill())?;
        self.hdfs().down()
    }
}

//! NameNodes and a DataNode, each a process of its own.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::daemon::Daemon;
use super::{home, java};
use crate::output;

const NAME_NODE: &str = "org.apache.hadoop.hdfs.server.namenode.NameNode";
const LOGGING: &str = "log4j.rootLogger=${karez.log},out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n\
    log4j.appender.out.target=System.err\nlog4j.appender.out.layout=org.apache.log4j.TTCCLayout\n";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hdfs {
    /// The name service `karez`, with two NameNodes.
    Test,
    Bench,
    UnderHbase,
    UnderBenchHbase,
}

/// HBase's server brings Hadoop with it.
pub fn jars() -> Result<PathBuf> {
    let folder = java::jars("hbase", true)?;
    // The jars leave out the web pages, whose folders the servers insist on.
    ["hdfs", "datanode", "static"].iter().try_for_each(|name| fs::create_dir_all(folder.join("webapps").join(name)))?;
    Ok(folder)
}

impl Hdfs {
    pub fn port(self, offset: u16) -> u16 {
        offset + [15700, 15800, 15500, 15600][self as usize]
    }

    pub fn address(self, offset: u16) -> String {
        format!("127.0.0.1:{}", self.port(offset))
    }

    pub fn url(self) -> String {
        format!("hdfs://{}", if self == Self::Test { "karez".into() } else { self.address(20) })
    }

    pub fn data(self) -> Result<PathBuf> {
        Ok(home()?.join(format!("data-hdfs-{self:?}").to_lowercase()))
    }

    pub fn write_site(self, name: &str, settings: &[(&str, String)]) -> Result<()> {
        let property = |(name, value): &(&str, String)| {
            format!("  <property><name>{name}</name><value>{value}</value></property>\n")
        };
        let site = format!("<configuration>\n{}</configuration>\n", settings.iter().map(property).collect::<String>());
        Ok(fs::write(self.data()?.join(format!("conf/{name}-site.xml")), site)?)
    }

    fn configure(self) -> Result<()> {
        let (data, text) = (self.data()?, str::to_owned);
        fs::create_dir_all(data.join("conf"))?;
        fs::write(data.join("conf/log4j.properties"), LOGGING)?;
        self.write_site("core", &[("fs.defaultFS", self.url()), ("hadoop.tmp.dir", data.display().to_string())])?;
        let mut hdfs = vec![
            ("dfs.replication", text("1")),
            ("dfs.heartbeat.interval", text("1")),
            ("dfs.namenode.safemode.extension", text("0")),
            ("dfs.namenode.fs-limits.min-block-size", text("65536")),
            ("dfs.namenode.name.dir", format!("file://{}/name-${{karez.node}}", data.display())),
            ("dfs.namenode.http-address", self.address(22)),
            ("dfs.datanode.hostname", text("localhost")),
            ("dfs.datanode.address", self.address(23)),
            ("dfs.datanode.ipc.address", self.address(24)),
            ("dfs.datanode.http.address", self.address(25)),
            ("dfs.client.block.write.replace-datanode-on-failure.enable", text("false")),
        ];
        if self == Self::Test {
            fs::create_dir_all(data.join("edits"))?;
            hdfs.extend([
                ("dfs.nameservices", text("karez")),
                ("dfs.ha.namenodes.karez", text("1,2")),
                ("dfs.ha.namenode.id", text("${karez.node}")),
                ("dfs.namenode.rpc-address.karez.1", self.address(20)),
                ("dfs.namenode.rpc-address.karez.2", self.address(21)),
                ("dfs.namenode.http-address.karez.1", self.address(22)),
                ("dfs.namenode.http-address.karez.2", self.address(26)),
                ("dfs.namenode.shared.edits.dir", format!("file://{}/edits", data.display())),
                (
                    "dfs.client.failover.proxy.provider.karez",
                    text("org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"),
                ),
                // Listings of a few files then take several pages.
                ("dfs.ls.limit", text("3")),
            ]);
        }
        self.write_site("hdfs", &hdfs)
    }

    pub fn java(self, log_level: &str) -> Result<Command> {
        let (mut java, data, jars) =
            (java::java(matches!(self, Self::Test | Self::UnderHbase))?, self.data()?, jars()?);
        let class_path =
            std::env::join_paths([data.join("conf"), home()?.join("hbase-clients"), jars.join("*"), jars])?;
        java.current_dir(data).arg("-cp").arg(class_path).args([&format!("-Dkarez.log={log_level}"), "-Dkarez.node=1"]);
        Ok(java)
    }

    /// `hdfs dfs`.
    pub fn shell(self) -> Result<Command> {
        let mut java = self.java("OFF")?;
        java.env_remove("HADOOP_USER_NAME").arg("org.apache.hadoop.fs.FsShell");
        Ok(java)
    }

    pub fn daemon(self, name: &str) -> Result<Daemon> {
        Ok(Daemon { folder: self.data()?, name: name.into() })
    }

    pub fn start(self, name: &str, arguments: &[&str]) -> Result<()> {
        self.daemon(name)?.start(self.java("INFO")?.args(arguments))
    }

    pub fn is_up(self) -> Result<bool> {
        Ok(self.daemon("name-node-1")?.process().is_some())
    }

    fn name_nodes(self) -> std::ops::RangeInclusive<u16> {
        1..=if self == Self::Test { 2 } else { 1 }
    }

    fn start_data_node(self) -> Result<()> {
        self.start("data-node", &["-Xmx512m", "org.apache.hadoop.hdfs.server.datanode.DataNode"])?;
        self.daemon("data-node")?
            .wait_for(|log| log.matches("Successfully sent block report").count() >= self.name_nodes().count())
    }

    /// Starts whichever processes are not running. A cluster with no NameNode starts with no data.
    pub fn up(self) -> Result<()> {
        let is_new = !self.is_up()?;
        if is_new {
            self.down()?;
            self.configure()?;
            output(self.java("WARN")?.args([NAME_NODE, "-format", "-force"]))?;
            output(Command::new("cp").current_dir(self.data()?).args(["-r", "name-1", "name-2"]))?;
        }
        for node in self.name_nodes() {
            self.start(&format!("name-node-{node}"), &["-Xmx512m", &format!("-Dkarez.node={node}"), NAME_NODE])?;
        }
        for node in self.name_nodes() {
            self.daemon(&format!("name-node-{node}"))?
                .wait_for(|_| TcpStream::connect(self.address(19 + node)).is_ok())?;
        }
        self.start_data_node()?;
        // Clients try the first one first, and so meet a standby.
        if is_new && self == Self::Test { self.activate(2) } else { Ok(()) }
    }

    pub fn activate(self, node: u16) -> Result<()> {
        [("-transitionToStandby", 3 - node), ("-transitionToActive", node)].iter().try_for_each(|(step, node)| {
            output(self.java("OFF")?.args(["org.apache.hadoop.hdfs.tools.DFSHAAdmin", step, &node.to_string()]))
                .map(drop)
        })
    }

    pub fn crash_data_node(self) -> Result<()> {
        self.daemon("data-node")?.kill().and_then(|()| self.start_data_node())
    }

    pub fn down(self) -> Result<()> {
        ["data-node", "name-node-1", "name-node-2"].iter().try_for_each(|name| self.daemon(name)?.kill())?;
        super::remove(&self.data()?)
    }
}

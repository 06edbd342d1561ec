//! One Kafka broker, which is its own controller.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::daemon::Daemon;
use super::{certificates, home, java};
use crate::output;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kafka {
    Test,
    Bench,
}

impl Kafka {
    fn port(self, offset: u16) -> u16 {
        offset + if self == Self::Test { 15590 } else { 15690 }
    }

    pub fn address(self) -> String {
        format!("127.0.0.1:{}", self.port(2))
    }

    fn data(self) -> Result<PathBuf> {
        Ok(home()?.join(format!("data-kafka-{self:?}").to_lowercase()))
    }

    fn daemon(self) -> Result<Daemon> {
        Ok(Daemon { folder: self.data()?, name: "broker".into() })
    }

    pub fn program(self, class: &str) -> Result<Command> {
        let mut java = java::java(self == Self::Test)?;
        java.current_dir(self.data()?).arg("-cp").arg(java::jars("kafka", true)?.join("*")).args(["-Xmx1g", class]);
        Ok(java)
    }

    /// The second listener has TLS, and takes the user `karez` with the password `s3cret`.
    fn configure(self) -> Result<()> {
        let (data, keys) = (self.data()?, certificates()?);
        fs::create_dir_all(&data)?;
        fs::write(
            data.join("keys.pem"),
            [fs::read(keys.join("server.key"))?, fs::read(keys.join("server.pem"))?].concat(),
        )?;
        let (plain, controller, secure, login) =
            (self.address(), self.port(3), self.port(4), "org.apache.kafka.common.security");
        let settings = format!(
            "node.id=1\nprocess.roles=broker,controller\nlog.dirs=logs\nauto.create.topics.enable=false\n\
             controller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@127.0.0.1:{controller}\n\
             listeners=PLAINTEXT://{plain},CONTROLLER://127.0.0.1:{controller},SASL_SSL://127.0.0.1:{secure}\n\
             advertised.listeners=PLAINTEXT://{plain},SASL_SSL://localhost:{secure}\n\
             listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL\n\
             ssl.keystore.type=PEM\nssl.keystore.location=keys.pem\nsasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512\n\
             listener.name.sasl_ssl.plain.sasl.jaas.config={login}.plain.PlainLoginModule required user_karez=\"s3cret\";\n\
             listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;\n\
             listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={login}.scram.ScramLoginModule required;\n\
             offsets.topic.num.partitions=1\noffsets.topic.replication.factor=1\n\
             transaction.state.log.num.partitions=1\ntransaction.state.log.replication.factor=1\ntransaction.state.log.min.isr=1\n\
             broker.heartbeat.interval.ms=300\nbroker.session.timeout.ms=3000\n"
        );
        fs::write(data.join("server.properties"), settings)?;
        let users = [256, 512].map(|bits| format!("--add-scram=SCRAM-SHA-{bits}=[name=karez,password=s3cret]"));
        let format = ["format", "--cluster-id", "S2FyZXotYnJva2VyLTAwMQ", "--config", "server.properties"];
        output(self.program("kafka.tools.StorageTool")?.args(format).args(users)).map(drop)
    }

    fn start(self) -> Result<()> {
        self.daemon()?.start(self.program("kafka.Kafka")?.arg("server.properties"))?;
        self.daemon()?.wait_for(|log| log.contains("Kafka Server started"))
    }

    /// A broker that is not running starts with no data.
    pub fn up(self) -> Result<()> {
        if self.daemon()?.process().is_none() {
            self.down()?;
            self.configure()?;
        }
        self.start()
    }

    pub fn crash(self) -> Result<()> {
        self.daemon()?.kill().and_then(|()| self.start())
    }

    pub fn down(self) -> Result<()> {
        self.daemon()?.kill()?;
        super::remove(&self.data()?)
    }
}

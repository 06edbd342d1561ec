use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};

use super::{certificates, home, install, user_id};
use crate::output;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mysql {
    Current,
    Old,
    Bench,
}

impl Mysql {
    pub fn port(self) -> u16 {
        match self {
            Self::Current => 15503,
            Self::Old => 15506,
            Self::Bench => 15513,
        }
    }

    fn data(self) -> Result<PathBuf> {
        Ok(home()?.join(format!("data-mysql-{self:?}").to_lowercase()))
    }

    fn program(self, name: &str) -> Result<Command> {
        let folder = match self {
            Self::Old => install("mysql-5.7", &["mysql=5.7"]),
            _ => install("mysql-8.4", &["mysql-server=8.4", "mysql-client=8.4"]),
        };
        let mut command = Command::new(folder?.join("bin").join(name));
        command.arg("--no-defaults");
        Ok(command)
    }

    /// It goes through the server's own socket file, so it can reach no other server.
    pub fn client(self, name: &str) -> Result<Command> {
        let mut client = self.program(name)?;
        client.arg(format!("--socket={}/socket", self.data()?.display())).args(["--protocol=socket", "--user=root"]);
        Ok(client)
    }

    fn server(self) -> Result<Command> {
        let mut server = self.program("mysqld")?;
        server.arg(format!("--datadir={}", self.data()?.display())).args((user_id()? == 0).then_some("--user=root"));
        Ok(server)
    }

    fn is_up(self) -> Result<bool> {
        Ok(self.data()?.exists() && output(self.client("mysqladmin")?.arg("ping")).is_ok())
    }

    /// A server that is not running starts with no data, so nothing is left of earlier runs.
    pub fn up(self) -> Result<()> {
        if self.is_up()? {
            return Ok(());
        }
        let (data, certificates) = (self.data()?, certificates()?);
        if data.exists() {
            fs::remove_dir_all(&data)?;
        }
        output(self.server()?.arg("--initialize-insecure"))?;
        let mut server = self.server()?;
        server.args(["--bind-address=127.0.0.1", "--loose-mysqlx=0", "--skip-log-bin", "--local-infile=1"]);
        server.args([format!("--port={}", self.port()), format!("--socket={}/socket", data.display())]);
        if self == Self::Bench {
            server.args(["--innodb-buffer-pool-size=3G", "--innodb-redo-log-capacity=4G"]);
        } else {
            server.args(["--default-time-zone=+03:00", "--innodb-flush-log-at-trx-commit=0", "--performance-schema=0"]);
            let files = [("ca", "ca.pem"), ("cert", "server.pem"), ("key", "server.key")];
            server.args(files.map(|(option, file)| format!("--ssl-{option}={}", certificates.join(file).display())));
        }
        let log = data.join("server.log");
        let mut process = server.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?;
        for _ in 0..600 {
            if self.is_up()? {
                eprintln!("MySQL ({self:?}) listens on 127.0.0.1:{}", self.port());
                return Ok(());
            }
            if process.try_wait()?.is_some() {
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        bail!("MySQL did not start: see {}", log.display())
    }

    pub fn down(self) -> Result<()> {
        if self.is_up()? {
            // Through a socket file, this waits for the server's end.
            output(self.client("mysqladmin")?.arg("shutdown"))?;
            fs::remove_dir_all(self.data()?)?;
        }
        Ok(())
    }

    /// The command-line client, for tests.
    pub fn shell(self) -> Result<Command> {
        let mut shell = self.client("mysql")?;
        shell.args([
            "--default-character-set=utf8mb4",
            "--batch",
            "--skip-column-names",
            "--unbuffered",
            "--local-infile=1",
        ]);
        Ok(shell)
    }
}

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{home, install, user_id};
use crate::output;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

const SMALL: &str = "shared_buffers = 64MB\nfsync = off\nmax_connections = 200\n";
const ROOMY: &str =
    "shared_buffers = 2GB\nmax_wal_size = 16GB\ncheckpoint_timeout = 1h\nautovacuum = off\nmax_connections = 300\n";
const TLS: &str = "ssl = on\nssl_cert_file = 'server.pem'\nssl_key_file = 'server.key'\nssl_ca_file = 'ca.pem'\n";

/// The tests create these logins.
const LOGINS: &str = "\
host all karez_md5,karez_log_md5 127.0.0.1/32 md5
host all karez_scram,karez_log_scram 127.0.0.1/32 scram-sha-256
hostssl all karez_certificate 127.0.0.1/32 cert
hostnossl all karez_tls 127.0.0.1/32 reject
";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Postgres {
    Target,
    Old,
    Spare,
    SpareSource,
    /// Holds the tables of the stand-in for Oracle.
    Mirror,
    Bench,
    BenchSource,
}

/// A folder with a test authority, and the server's and a client's certificate.
pub fn certificates() -> Result<PathBuf> {
    let folder = home()?.join("certificates");
    if folder.join("ca.pem").exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&folder)?;
    let named = |name: &str| {
        let mut parameters = rcgen::CertificateParams::new([name.to_owned()])?;
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
        anyhow::Ok(parameters)
    };
    let mut parameters = named("karez-tests")?;
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let authority = rcgen::CertifiedIssuer::self_signed(parameters, rcgen::KeyPair::generate()?)?;
    for (file, name) in [("server", "localhost"), ("client", "karez_certificate")] {
        let key = rcgen::KeyPair::generate()?;
        fs::write(folder.join(format!("{file}.pem")), named(name)?.signed_by(&key, &authority)?.pem())?;
        fs::write(folder.join(format!("{file}.key")), key.serialize_pem())?;
    }
    fs::write(folder.join("ca.pem"), authority.pem())?;
    Ok(folder)
}

impl Postgres {
    pub fn port(self) -> u16 {
        match self {
            Self::Target => 15502,
            Self::Old => 15505,
            Self::Spare => 15507,
            Self::SpareSource => 15501,
            Self::Mirror => 15508,
            Self::Bench => 15512,
            Self::BenchSource => 15511,
        }
    }

    pub fn url(self) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port())
    }

    pub fn jdbc_url(self) -> String {
        format!("jdbc:postgresql://127.0.0.1:{}/postgres", self.port())
    }

    fn data(self) -> Result<PathBuf> {
        Ok(home()?.join(format!("data-{self:?}").to_lowercase()))
    }

    pub fn program(self, name: &str) -> Result<Command> {
        let version = if self == Self::Old { "9.5" } else { "17" };
        Ok(Command::new(
            install(&format!("postgresql-{version}"), &[&format!("postgresql={version}")])?.join("bin").join(name),
        ))
    }

    fn as_owner(self, name: &str) -> Result<Command> {
        let mut command = self.program(name)?;
        if user_id()? == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir("/").arg("-D").arg(self.data()?);
        Ok(command)
    }

    fn is_up(self) -> Result<bool> {
        Ok(self.data()?.exists() && output(self.as_owner("pg_ctl")?.arg("status")).is_ok())
    }

    /// A server that is not running starts with no data, so nothing is left of earlier runs.
    pub fn up(self) -> Result<()> {
        if self.is_up()? {
            return Ok(());
        }
        let data = self.data()?;
        if data.exists() {
            fs::remove_dir_all(&data)?;
        }
        fs::create_dir(&data)?;
        hand_over(&data, 0o700)?;
        output(self.as_owner("initdb")?.args(["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]))?;
        let mut settings =
            format!("port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n", self.port());
        settings += if matches!(self, Self::Bench | Self::BenchSource) { ROOMY } else { SMALL };
        if matches!(self, Self::Target | Self::SpareSource | Self::BenchSource) {
            settings += "wal_level = logical\nmax_replication_slots = 100\nmax_wal_senders = 30\n";
        }
        if self == Self::Target {
            settings += TLS;
            for file in ["ca.pem", "server.pem", "server.key"] {
                fs::copy(certificates()?.join(file), data.join(file))?;
                hand_over(&data.join(file), 0o600)?;
            }
            fs::write(data.join("pg_hba.conf"), format!("{LOGINS}host all all 127.0.0.1/32 trust\n"))?;
        }
        fs::write(data.join("postgresql.auto.conf"), settings)?;
        let log = data.join("server.log");
        let mut start = self.as_owner("pg_ctl")?;
        start.env("PGHOST", "127.0.0.1").env("PGPORT", self.port().to_string()).env("PGUSER", "postgres");
        output(start.args(["start", "-w", "-l"]).arg(&log)).with_context(|| format!("see {}", log.display()))?;
        eprintln!("{self:?} listens on 127.0.0.1:{}", self.port());
        Ok(())
    }

    pub fn down(self) -> Result<()> {
        if self.is_up()? {
            output(self.as_owner("pg_ctl")?.args(["stop", "-w", "-m", "immediate"]))?;
            fs::remove_dir_all(self.data()?)?;
        }
        Ok(())
    }
}

fn hand_over(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    if user_id()? == 0 {
        chown(path, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(())
}

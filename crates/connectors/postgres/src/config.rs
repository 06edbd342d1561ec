//! JDBC URLs and their parameters.

use std::collections::BTreeMap;
use std::time::Duration;

use karez_core::{Error, Result, names};
use karez_sql::{DialectName, Login};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};

use crate::tls::{Tls, Verify};

pub struct Config {
    pub driver: tokio_postgres::Config,
    pub tls: Tls,
    pub dialect: Option<DialectName>,
    pub search_path: Option<String>,
    pub connect_timeout: Duration,
    /// Without credentials.
    pub address: String,
    pub database: String,
}

/// The URL is never shown: it may hold a password.
fn bad_url(reason: impl std::fmt::Display) -> Error {
    Error::option("url", format!("bad `url`: {reason}")).hint("write jdbc:postgresql://host:5432/database")
}

impl Config {
    pub fn new(options: &Login) -> Result<Self> {
        let (base, query) = options.url.split_once('?').unwrap_or((options.url, ""));
        let (_, rest) = base.split_once("://").ok_or_else(|| bad_url("it names no host"))?;
        if rest.contains('=') {
            return Err(bad_url("its parameters follow a `?`"));
        }
        if rest.contains('@') {
            return Err(bad_url("a login goes in the options `user` and `password`"));
        }
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
        let given = url::form_urlencoded::parse(query.as_bytes()).into_owned().chain(options.properties.clone());
        let parameters: BTreeMap<String, String> = given.map(|(name, value)| (name.to_lowercase(), value)).collect();
        let get = |name: &str| parameters.get(name).map(String::as_str);

        let mut driver = tokio_postgres::Config::new();
        let mut places = Vec::new();
        for host in hosts.split(',') {
            let url = url::Url::parse(&format!("postgresql://{host}")).map_err(bad_url)?;
            let (host, port) = (url.host_str().ok_or_else(|| bad_url("it names no host"))?, url.port().unwrap_or(5432));
            driver.host(host.trim_matches(['[', ']'])).port(port);
            places.push(format!("{host}:{port}"));
        }
        if places.len() > 1 {
            driver.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let user = options.user.or(get("user")).ok_or_else(|| Error::job("Jdbc: the option `user` is missing"))?;
        let database = if database.is_empty() { user.into() } else { percent_decode_str(database).decode_utf8_lossy() };
        if let Some(other) = options.database.filter(|name| !name.contains("${") && **name != database) {
            return Err(Error::option(
                "database",
                format!("`database` is \"{other}\", but the URL leads to \"{database}\""),
            )
            .hint("put the database in the URL; a schema goes in `table`, as schema.table"));
        }
        driver.user(user).dbname(&*database);
        if let Some(password) = options.password.map(|secret| secret.0.as_str()).or(get("password")) {
            driver.password(password);
        }
        if let Some(settings) = get("options") {
            driver.options(settings);
        }
        // A dead peer is noticed within 30 s, whether the connection is waiting or sending.
        driver
            .keepalives_idle(Duration::from_secs(10))
            .keepalives_interval(Duration::from_secs(5))
            .keepalives_retries(3);
        driver.tcp_user_timeout(Duration::from_secs(25));

        // Other parameters only tune the JDBC driver, but a misspelt one of these must not leave the connection open.
        const TLS: [&str; 6] = ["ssl", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslfactory"];
        if let Some(name) = parameters.keys().find(|name| name.contains("ssl") && !TLS.contains(&name.as_str())) {
            return Err(Error::option("url", format!("unknown TLS parameter `{name}`")).hint(names::suggest(name, TLS)));
        }
        let default_mode = match (get("ssl"), get("sslfactory")) {
            (Some("true" | ""), Some(factory)) if factory.ends_with("NonValidatingFactory") => "require",
            (Some("true" | ""), _) => "verify-full",
            _ => "prefer",
        };
        let (mode, verify) = match get("sslmode").unwrap_or(default_mode).to_lowercase().as_str() {
            "disable" => (SslMode::Disable, Verify::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Verify::Nothing),
            "require" if get("sslrootcert").is_none() => (SslMode::Require, Verify::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Verify::Chain),
            "verify-full" => (SslMode::Require, Verify::ChainAndName),
            _ => {
                return Err(Error::option(
                    "url",
                    "`sslmode` must be disable, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        driver.ssl_mode(mode);
        let path = |name| get(name).map(Into::into);
        let seconds = get("connecttimeout")
            .map(str::parse)
            .transpose()
            .map_err(|_| bad_url("`connectTimeout` is not in seconds"))?;
        if options.dialect == Some(DialectName::Sqlite) {
            return Err(Error::option("dialect", "the dialect sqlite needs a jdbc:sqlite: URL"));
        }
        Ok(Self {
            driver,
            tls: Tls { verify, roots: path("sslrootcert"), certificate: path("sslcert"), key: path("sslkey") },
            dialect: options.dialect,
            search_path: get("currentschema").map(Into::into),
            connect_timeout: Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(15)),
            address: format!("postgresql://{}/{database}", places.join(",")),
            database: database.into(),
        })
    }
}

//! Databases to read from, each set up through its own client.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::xtask;
use super::{Bench, Database, Ended, Job, Server, job};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Like(Server),
    /// Its zone is +03:00.
    Mysql,
    Mysql57,
    /// For tests that crash it.
    SpareMysql,
    Oracle,
}

pub const MYSQLS: [Kind; 2] = [Kind::Mysql, Kind::Mysql57];

/// One connection, which keeps its transaction from call to call.
pub enum Session {
    Postgres(Box<postgres::Client>),
    Sqlite(rusqlite::Connection),
    Mysql(Child, BufReader<ChildStdout>),
    Oracle(oracledb::Connection),
}

/// The user, password and address of `KAREZ_TEST_ORACLE_URL`, which is `user/password@host:port/service`.
pub fn oracle_login() -> [String; 3] {
    let url = std::env::var("KAREZ_TEST_ORACLE_URL").unwrap_or("SCOTT/tiger@127.0.0.1:15521/FREEPDB1".into());
    let (login, place) = url.rsplit_once('@').unwrap();
    let (user, password) = login.split_once('/').unwrap();
    [user, password, place].map(Into::into)
}

/// With `kill -9`. Under a new identity it is a replica that has taken over: the same transactions, in other files.
pub fn restart_spare_mysql(new_identity: bool) {
    assert!(xtask().arg("mysql-crash").args(new_identity.then_some("--new-identity")).status().unwrap().success());
}

impl Session {
    fn mysql(kind: Kind) -> Self {
        let server = match kind {
            Kind::Mysql57 => "old",
            Kind::SpareMysql => "spare",
            _ => "current",
        };
        let mut shell = xtask();
        shell.args(["mysql-shell", server]);
        let mut process = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        Self::Mysql(process, output)
    }

    /// Each row as its values with `|` between them. Oracle's statements are separated by `;;`, and give no rows.
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        match self {
            Self::Postgres(client) => super::database::postgres_rows(client, sql),
            Self::Sqlite(connection) => connection.execute_batch(sql).map(|()| Vec::new()).unwrap(),
            Self::Mysql(process, output) => {
                writeln!(process.stdin.as_ref().unwrap(), "{sql};\nSELECT 'end of rows';").unwrap();
                let mut lines = output.by_ref().lines().map(Result::unwrap);
                let next = || {
                    Some(lines.next().unwrap_or_else(|| panic!("failed: {sql}"))).filter(|line| line != "end of rows")
                };
                std::iter::from_fn(next).map(|line| line.replace('\t', "|")).collect()
            }
            Self::Oracle(connection) => {
                for statement in sql.split(";;").map(str::trim) {
                    connection.execute(statement, &[]).unwrap_or_else(|error| panic!("{statement}: {error}"));
                }
                Vec::new()
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Self::Mysql(process, _) = self {
            process.wait().unwrap();
        }
    }
}

/// A source database and a target. In SQL and options, `#` stands for a prefix that makes Oracle's names unique.
pub struct Pair {
    pub kind: Kind,
    /// Of the source database.
    pub name: String,
    source: RefCell<Session>,
    pub bench: Bench,
    like: Option<(Database, tempfile::TempDir)>,
}

impl Pair {
    pub fn new(kind: Kind, target: Server, setup: &str) -> Self {
        let (bench, folder) = (Bench::new(target), tempfile::tempdir().unwrap());
        let like =
            if let Kind::Like(server) = kind { Some((Database::new(server, folder.path()), folder)) } else { None };
        let name = like.as_ref().map_or(&bench.database, |(database, _)| database).name.clone();
        eprintln!("from {kind:?}");
        if MYSQLS.contains(&kind) || kind == Kind::SpareMysql {
            Session::mysql(kind).rows(&format!("CREATE DATABASE {name} CHARSET utf8mb4"));
        }
        let source = open(kind, &name, like.as_ref().map(|(database, _)| database)).into();
        let pair = Self { kind, name, source, bench, like };
        pair.execute(setup);
        pair
    }

    pub fn postgres(setup: &str) -> Self {
        Self::new(Kind::Like(Server::Postgres), Server::Postgres, setup)
    }

    pub fn named(&self, text: &str) -> String {
        text.replace(
            '#',
            &if self.kind == Kind::Oracle { self.name[4..16].to_uppercase().replace('_', "T") } else { String::new() },
        )
    }

    /// Runs and commits at the source.
    pub fn execute(&self, sql: &str) -> Vec<String> {
        let sql = self.named(sql) + if self.kind == Kind::Oracle { " ;; COMMIT" } else { "" };
        self.source.borrow_mut().rows(&sql)
    }

    /// Another connection to the source, after this SQL.
    pub fn session(&self, sql: &str) -> Session {
        let mut session = open(self.kind, &self.name, self.like.as_ref().map(|(database, _)| database));
        session.rows(&self.named(sql));
        session
    }

    pub fn reconnect(&self) {
        self.source.replace(self.session("BEGIN; COMMIT"));
    }

    /// The options that reach the source.
    pub fn login(&self) -> String {
        let mysql = |port| format!("url = \"jdbc:mysql://localhost:{port}/{}\", user = root", self.name);
        match (self.kind, oracle_login()) {
            (Kind::Mysql, _) => mysql(15503),
            (Kind::Mysql57, _) => mysql(15506),
            (Kind::SpareMysql, _) => mysql(15504),
            (Kind::Oracle, [user, password, place]) => {
                format!("url = \"jdbc:oracle:thin:@//{place}\", user = {user}, password = \"{password}\"")
            }
            (Kind::Like(_), _) => format!("url = \"{}\", user = postgres", self.like.as_ref().unwrap().0.url()),
        }
    }

    pub fn job(&self, source: &str, sink: &str) -> Job {
        job(&format!("Jdbc {{ {}\n{}\n}}", self.login(), self.named(source)), sink)
    }

    pub fn run(&self, source: &str, sink: &str) -> Ended {
        self.bench.run(&self.job(source, sink))
    }

    #[track_caller]
    pub fn assert_same(&self, sql: &str) {
        assert_eq!(self.bench.rows(sql), self.execute(sql), "{sql}");
    }

    pub fn ids(&self, table: &str) -> String {
        self.bench.rows(&format!("SELECT id FROM {table} ORDER BY id")).join(" ")
    }
}

fn open(kind: Kind, name: &str, like: Option<&Database>) -> Session {
    match kind {
        Kind::Like(Server::Sqlite) => Session::Sqlite(like.unwrap().sqlite()),
        Kind::Like(_) => Session::Postgres(Box::new(like.unwrap().client())),
        Kind::Mysql | Kind::Mysql57 | Kind::SpareMysql => {
            let mut session = Session::mysql(kind);
            session.rows(&format!("USE {name}; SET sql_mode = ''"));
            session
        }
        Kind::Oracle => {
            let [user, password, place] = oracle_login();
            let config = oracledb::Config::default().set_credentials(&user, &password).set_connect_string(&place);
            Session::Oracle(oracledb::connect(config.unwrap()).unwrap())
        }
    }
}

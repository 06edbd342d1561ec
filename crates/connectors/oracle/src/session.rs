//! Every call into the driver, which panics at some things that a server may say.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use karez_core::{Code, Error, Result};
use karez_sql::{RawRows, Rows};
use oracledb::{Cursor, ErrorKind};

use crate::config::Config;
use crate::values;

/// Text in the user's conditions is read in one way, and keys sort as they compare.
const SETTINGS: &str = "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' \
    NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM' \
    NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = BINARY NLS_COMP = BINARY";

thread_local!(static IN_DRIVER: Cell<bool> = const { Cell::new(false) });

/// Runs the driver, and makes its panic an error.
fn guarded<T>(call: impl FnOnce() -> Result<T, oracledb::Error>) -> Result<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IN_DRIVER.get() {
                report(panic);
            }
        }));
    });
    IN_DRIVER.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IN_DRIVER.set(false);
    let result = result.map_err(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Error::new(Code::Source, format!("Oracle's driver cannot work with this server: {}", said.unwrap_or_default()))
            .hint(
                "it needs Oracle 12c or later, a password with a 12c verifier (set the password again), and TLS where \
             the server now requires native network encryption",
            )
    });
    result?.map_err(failure)
}

fn failure(error: oracledb::Error) -> Error {
    let with = |code| Error::new(code, error.to_string().lines().next().unwrap_or_default());
    match error.kind() {
        ErrorKind::DbError(refusal) => match refusal.code() {
            1005 | 1017 => with(Code::Denied).hint("check `user` and `password`"),
            1045 => with(Code::Denied).hint("GRANT CREATE SESSION TO the user"),
            28000 | 28001 => with(Code::Denied).hint("ALTER USER the user IDENTIFIED BY a password ACCOUNT UNLOCK"),
            1031 | 41900 => with(Code::Denied),
            28 | 1012 | 1033 | 1034 | 1089 | 1092 | 1109 | 2396 | 3113 | 3114 | 3135 => with(Code::Connection),
            18 | 20 | 54 | 60 | 1652 | 4031 => with(Code::Busy),
            1555 | 8181 => with(Code::SourceChanged).hint("raise UNDO_RETENTION, or read at a quieter time"),
            1410 | 1466 | 8103 => with(Code::SourceChanged),
            _ => with(Code::Source),
        },
        ErrorKind::InvalidServiceName(..) | ErrorKind::InvalidSid(..) => {
            with(Code::Source).hint("a service is written @//host:port/service, and a SID @host:port:SID")
        }
        ErrorKind::NoCredentials => with(Code::Denied).hint("set `password`"),
        ErrorKind::TlsOperation
        | ErrorKind::PemFileOperation
        | ErrorKind::WalletPasswordMissingOrInvalid(..)
        | ErrorKind::WalletPrivateKeyInvalid(_)
        | ErrorKind::WalletUnreadable(_) => with(Code::Denied).hint("check `wallet_location` and `wallet_password`"),
        ErrorKind::CallTimeoutExceeded
        | ErrorKind::DeadConnection
        | ErrorKind::ListenerRefusedConnection(..)
        | ErrorKind::NotConnected
        | ErrorKind::StreamOperation
        | ErrorKind::UnableToRecover
        | ErrorKind::UnexpectedRefuse(_) => with(Code::Connection),
        _ => with(Code::Source),
    }
}

/// Oracle says the same of a table that is missing and of one that the user may not see.
pub fn is_unseen(error: &Error) -> bool {
    error.code == Code::Denied || error.message.contains("ORA-00942")
}

/// A printed time, as if it were in UTC.
pub fn micros(text: &str) -> Result<i64> {
    let time = text.parse::<jiff::civil::DateTime>().and_then(|time| jiff::tz::TimeZone::UTC.to_timestamp(time));
    time.map(|time| time.as_microsecond()).map_err(|error| Error::internal(format!("the server's clock: {error}")))
}

pub struct Session {
    connection: Option<oracledb::Connection>,
    /// How far `SYSDATE` is ahead of UTC, in microseconds.
    pub clock_offset: i64,
}

pub struct Scan(Cursor);

impl Session {
    pub fn open(config: &Config) -> Result<Self> {
        let connection = guarded(|| oracledb::connect(config.driver.clone())).map_err(|mut error| {
            error.hint.get_or_insert("check the host and port in `url`, and that the listener runs".into());
            error.context(format!("cannot connect to {}", config.address))
        })?;
        let mut session = Self { connection: Some(connection), clock_offset: 0 };
        let clock = session.query("SELECT SYSDATE, SYS_EXTRACT_UTC(SYSTIMESTAMP) FROM dual")?.concat();
        let minutes = ((micros(&clock[0])? - micros(&clock[1])?) as f64 / 6e7).round() as i64;
        session.clock_offset = minutes * 60_000_000;
        // The driver has set this machine's zone, and a user's conditions must mean the same on every machine.
        let zone =
            format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
        session.execute(&format!("{SETTINGS} TIME_ZONE = '{zone}'")).map(|()| session)
    }

    fn connection(&self) -> &oracledb::Connection {
        self.connection.as_ref().expect("taken only when dropped")
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        guarded(|| self.connection().execute(sql, &[]).map(drop))
    }

    pub fn set_call_timeout(&self, timeout: std::time::Duration) -> Result<()> {
        guarded(|| self.connection().set_call_timeout(Some(timeout)))
    }

    /// `rows` come with each round trip.
    pub fn scan(&self, sql: &str, rows: u32) -> Result<Scan> {
        guarded(|| self.connection().statement(sql)?.fetch_array_size(rows).exclude_from_cache().build()?.query(&[]))
            .map(Scan)
    }

    pub fn query(&self, sql: &str) -> Result<Rows> {
        let (mut scan, mut rows) = (self.scan(sql, 1000)?, RawRows::default());
        scan.fetch(&mut rows, usize::MAX, usize::MAX)?;
        Ok(rows.texts(scan.columns().len()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Logging off is a courtesy, which a broken connection cannot pay.
        guarded(|| self.connection.take().map_or(Ok(()), |mut connection| connection.close())).ok();
    }
}

impl Scan {
    pub fn columns(&self) -> &[oracledb::Metadata] {
        self.0.columns()
    }

    /// False once the rows have ended.
    pub fn fetch(&mut self, rows: &mut RawRows, max_cells: usize, max_bytes: usize) -> Result<bool> {
        let printers: Vec<_> = self.columns().iter().map(|column| values::printer(column.db_type())).collect();
        guarded(|| {
            while rows.cells.len() < max_cells && rows.data.len() < max_bytes {
                let Some(row) = self.0.next().transpose()? else { return Ok(false) };
                for (column, print) in printers.iter().enumerate() {
                    let start = rows.data.len() as u32;
                    let present = print(&row, column, &mut rows.data)?.is_some();
                    rows.cells.push(present.then_some(start..rows.data.len() as u32));
                }
            }
            Ok(true)
        })
    }
}

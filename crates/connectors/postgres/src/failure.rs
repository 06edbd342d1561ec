//! What the server's errors mean for a load.

use std::error::Error as _;

use karez_core::{Code, Error};
use karez_sql::SqlError;

pub fn failure(error: tokio_postgres::Error) -> SqlError {
    let Some(refusal) = error.as_db_error() else { return SqlError::Other(broken(&error)) };
    let detail: Option<String> = refusal.detail().map(|detail| detail.chars().take(300).collect());
    let message = format!("{}{}", refusal.message(), detail.map(|detail| format!(": {detail}")).unwrap_or_default());
    let state = refusal.code().code();
    let other = |code| Error {
        hint: refusal.hint().map(Into::into),
        ..Error::new(code, format!("{message} (SQLSTATE {state})"))
    };
    SqlError::Other(match (state.get(..2).unwrap_or_default(), state) {
        // Bad values, constraints, a row hit twice, a view's check, an oversized index entry, a trigger's veto.
        ("21" | "22" | "23" | "27" | "44", _) | (_, "54000" | "P0001") => return SqlError::Row(message),
        (_, "57P01") => {
            other(Code::Connection).hint("the server is stopping, or a newer run of this job has fenced this one")
        }
        ("08", _) | (_, "57P02" | "57P03" | "57P05" | "25P03") => other(Code::Connection),
        ("40" | "53", _) | (_, "55P03" | "57014") => other(Code::Busy),
        ("28", _) => other(Code::Denied).hint("check `user` and `password`, and the server's pg_hba.conf"),
        (_, "42501") => other(Code::Denied),
        (_, "3D000") => other(Code::Target).hint("create the database, or mend `url`"),
        (_, "0AM01") => other(Code::Target).hint(
            "if a distribution column is being updated, add it to `primary_keys`, or map all of the table's columns",
        ),
        (_, "2BP01") => other(Code::Target)
            .hint("reload with `data_save_mode = DROP_DATA`, which keeps the table and all that depends on it"),
        _ => other(Code::Target),
    })
}

/// A failure on this side, or of the connection.
fn broken(error: &tokio_postgres::Error) -> Error {
    let message = error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"));
    let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    let certificate = io.and_then(std::io::Error::get_ref).is_some_and(|cause| cause.is::<rustls::Error>());
    if certificate || message.contains("does not support TLS") {
        Error::new(Code::Denied, message).hint("check `sslmode` and `sslrootcert` in the URL")
    } else if message.contains("password missing") || message.starts_with("authentication error") {
        Error::new(Code::Denied, message)
            .hint("set `password`; the logins that work are trust, password, md5, SCRAM and certificates")
    } else {
        Error::new(Code::Connection, message)
    }
}

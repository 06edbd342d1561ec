//! Finds the oldest transaction that may still commit.

use karez_core::{Code, Error, Result};
use karez_sql::{Horizon, SourceConnection, literal, quote};

use super::{APPLICATION_NAME, PgSource};

pub fn read(source: &mut PgSource) -> Result<Horizon> {
    check_sight(source)?;
    let writers =
        if source.connection.server.is_postgres(10, 0) { "backend_type <> 'autovacuum worker'" } else { "true" };
    let activity = format!(
        "SELECT (extract(epoch FROM now()) * 1000000)::bigint, (extract(epoch FROM least(now(), min(began))) * 1000000)::bigint, \
         count(began), count(CASE WHEN state = 'disabled' THEN 1 END) FROM \
         (SELECT state, coalesce(xact_start, CASE WHEN state = 'active' THEN query_start END) AS began FROM pg_stat_activity \
          WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name <> {} AND {writers}) AS others",
        literal(APPLICATION_NAME)
    );
    let numbers: Vec<i64> = source.query(&activity)?.concat().iter().filter_map(|text| text.parse().ok()).collect();
    let [now, earliest, open, untracked] = numbers.try_into().expect("four numbers");
    // Asked second, so that a transaction which is prepared in between is seen at least once.
    let prepared = source.query("SELECT 1 FROM pg_prepared_xacts WHERE database = current_database()")?;
    let known = untracked == 0 && prepared.is_empty();
    Ok(Horizon { now, earliest: known.then_some(earliest), quiet: known && open == 0, exact: true })
}

/// The server hides other users' transactions in silence.
fn check_sight(source: &mut PgSource) -> Result<()> {
    let server = source.connection.server;
    let unfit = |reason: &str| Error::new(Code::Source, format!("it cannot be read incrementally: {reason}"));
    if !server.is_postgres(9, 2) {
        return Err(unfit("only PostgreSQL 9.2 and later is known to show every open transaction")
            .hint("use `extract_mode = where` with time macros"));
    }
    let may_see = if server.is_postgres(10, 0) {
        "pg_has_role('pg_read_all_stats', 'USAGE')"
    } else {
        "current_setting('is_superuser') = 'on'"
    };
    let facts = source.query(&format!("SELECT pg_is_in_recovery(), {may_see}, current_user"))?.concat();
    if facts[0] == "t" {
        return Err(unfit("a standby does not see its primary's open transactions").hint("read from the primary"));
    }
    if facts[1] != "t" {
        let user = quote(&facts[2]);
        let hint = if server.is_postgres(10, 0) {
            format!("GRANT pg_read_all_stats TO {user}")
        } else {
            "before PostgreSQL 10, only a superuser sees them".into()
        };
        return Err(Error::new(
            Code::Denied,
            format!("an incremental read must see open transactions, and {user} may not"),
        )
        .hint(hint));
    }
    Ok(())
}

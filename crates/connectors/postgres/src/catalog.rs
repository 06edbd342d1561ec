//! Tables and rights, read from the catalog. Columns that PostgreSQL 8.2 lacks are asked of later PostgreSQL alone.

use karez_core::{Code, Error, Result};
use karez_sql::{ColumnInfo, Connection, DialectName, Right, TableInfo, TableRef, literal, quote};

use crate::dialect::Server;

fn since<'a>(server: &Server, version: (u32, u32), column: &'a str, otherwise: &'a str) -> &'a str {
    if server.is_postgres(version.0, version.1) { column } else { otherwise }
}

pub fn describe(connection: &mut dyn Connection, server: &Server, table: &TableRef) -> Result<Option<TableInfo>> {
    let place = table
        .schema
        .as_deref()
        .map_or("pg_table_is_visible(c.oid)".into(), |schema| format!("n.nspname = {}", literal(schema)));
    let deferred =
        since(server, (9, 0), "EXISTS (SELECT 1 FROM pg_index WHERE indrelid = c.oid AND NOT indimmediate)", "false");
    let policies = since(server, (9, 5), "c.relrowsecurity", "false");
    let triggers =
        since(server, (9, 0), "EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)", "false");
    let found = connection.query(&format!(
        "SELECT c.oid, n.nspname, c.relfilenode, array_to_string(c.reloptions, ','), c.relkind NOT IN ('r', 'p') OR c.relhasrules OR {triggers} OR {deferred} OR {policies} \
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relname = {} AND {place}",
        literal(&table.name)
    ))?;
    let Some([oid, schema, file, options, side_effects]) = found.first().map(Vec::as_slice) else { return Ok(None) };

    let (identity, generated) =
        (since(server, (10, 0), "a.attidentity", "''"), since(server, (12, 0), "a.attgenerated", "''"));
    let loose = since(
        server,
        (12, 0),
        "EXISTS (SELECT 1 FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic)",
        "false",
    );
    let attributes = connection.query(&format!(
        "SELECT a.attnum, a.attname, \
         CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(a.atttypid, a.atttypmod) END, \
         a.attnotnull, a.atthasdef, {identity}, {generated}, {loose} FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid \
         WHERE a.attrelid = {oid} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"
    ))?;
    let column = |row: &Vec<String>| ColumnInfo {
        name: row[1].clone(),
        sql_type: row[2].clone(),
        nullable: row[3] == "f",
        has_default: row[4] == "t" || !row[5].is_empty(),
        always_identity: row[5] == "a",
        computed: !row[6].is_empty(),
        loose_equality: row[7] == "t",
    };

    let indexes = connection.query(&format!(
        "SELECT indisprimary, indkey, {}, indpred IS NULL AND indexprs IS NULL AND indisvalid FROM pg_index \
         WHERE indrelid = {oid} AND indisunique ORDER BY indexrelid",
        since(server, (11, 0), "indnkeyatts", "indnatts")
    ))?;
    let columns_of = |index: &Vec<String>| -> Vec<String> {
        let numbers = index[1].split(' ').take(index[2].parse().unwrap_or(0)).filter(|_| index[3] == "t");
        numbers.filter_map(|number| attributes.iter().find(|row| row[0] == number)).map(|row| row[1].clone()).collect()
    };
    let cascades = connection.query(&format!(
        "SELECT c.relname FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid \
         WHERE k.confrelid = {oid} AND k.conrelid <> {oid} AND k.confdeltype IN ('c', 'n', 'd') ORDER BY c.relname LIMIT 1"
    ))?;
    // Of OushuDB's kinds, only Magma has indexes.
    let magma = if server.dialect == DialectName::Oushudb && !indexes.is_empty() { ",magma" } else { "" };
    Ok(Some(TableInfo {
        table: TableRef { schema: Some(schema.clone()), name: table.name.clone() },
        identity: Some(oid.clone()),
        generation: file.clone(),
        options: format!("{options}{magma}"),
        columns: attributes.iter().map(column).collect(),
        primary_key: indexes.iter().find(|index| index[0] == "t").map(columns_of).unwrap_or_default(),
        unique_keys: indexes.iter().map(columns_of).collect(),
        has_side_effects: side_effects == "t",
        cascades_to: cascades.into_iter().flatten().next(),
    }))
}

pub fn has_schema(connection: &mut dyn Connection, schema: &str) -> Result<bool> {
    Ok(!connection.query(&format!("SELECT 1 FROM pg_namespace WHERE nspname = {}", literal(schema)))?.is_empty())
}

pub fn check_right(connection: &mut dyn Connection, right: Right) -> Result<()> {
    let mut require = |kind: &str, name: &str, shown: &str, privileges: &[&str]| {
        let tests =
            privileges.iter().map(|privilege| format!("has_{}_privilege({name}, '{privilege}')", kind.to_lowercase()));
        let answer = connection
            .query(&format!("SELECT current_user, current_database(), {}", tests.collect::<Vec<_>>().join(", ")))?
            .concat();
        let missing: Vec<&str> =
            privileges.iter().zip(&answer[2..]).filter(|(_, held)| *held != "t").map(|(name, _)| *name).collect();
        let (user, missing) = (quote(&answer[0]), missing.join(", "));
        let object = format!("{kind} {}", if shown.is_empty() { quote(&answer[1]) } else { shown.into() });
        match missing.is_empty() {
            true => Ok(()),
            false => Err(Error::new(Code::Denied, format!("{user} lacks {missing} on {object}"))
                .hint(format!("GRANT {missing} ON {object} TO {user}"))),
        }
    };
    match right {
        Right::Create(None) => require("DATABASE", "current_database()", "", &["CREATE"]),
        Right::Create(Some(schema)) => require("SCHEMA", &literal(schema), &quote(schema), &["USAGE", "CREATE"]),
        Right::Table(table, privileges) => {
            table
                .schema
                .iter()
                .try_for_each(|schema| require("SCHEMA", &literal(schema), &quote(schema), &["USAGE"]))?;
            require("TABLE", &literal(&table.to_string()), &table.to_string(), privileges)
        }
    }
}

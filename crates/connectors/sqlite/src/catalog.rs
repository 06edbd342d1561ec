use karez_core::Result;
use karez_sql::{ColumnInfo, Connection, TableInfo, TableRef, literal};

pub fn describe(connection: &mut dyn Connection, name: &str) -> Result<Option<TableInfo>> {
    let wanted = literal(name);
    let found = connection.query(&format!(
        "SELECT name, type = 'view' OR EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = t.name COLLATE NOCASE), sql \
         FROM sqlite_master AS t WHERE type IN ('table', 'view') AND name = {wanted} COLLATE NOCASE"
    ))?;
    let Some([name, side_effects, definition]) = found.first().map(Vec::as_slice) else { return Ok(None) };

    let rows = connection.query(&format!(
        "SELECT name, type, \"notnull\", dflt_value IS NOT NULL, hidden, pk FROM pragma_table_xinfo({wanted}) ORDER BY cid"
    ))?;
    let mut key: Vec<&Vec<String>> = rows.iter().filter(|row| row[5] != "0").collect();
    key.sort_by_key(|row| (row[5].len(), &row[5]));
    let strict = !connection.query(&format!("SELECT 1 FROM pragma_table_list({wanted}) WHERE strict"))?.is_empty();
    let is_rowid = |row: &Vec<String>| key == [row] && row[1].eq_ignore_ascii_case("INTEGER");
    let column = |row: &Vec<String>| ColumnInfo {
        name: row[0].clone(),
        // In a strict table ANY converts nothing, which elsewhere is said with no type at all.
        sql_type: if strict && row[1].eq_ignore_ascii_case("ANY") { String::new() } else { row[1].clone() },
        nullable: row[2] == "0",
        has_default: row[3] == "1" || row[4] != "0" || is_rowid(row),
        computed: row[4] != "0",
        ..ColumnInfo::default()
    };
    let primary_key: Vec<String> = key.iter().map(|row| row[0].clone()).collect();

    let indexed = connection.query(&format!(
        "SELECT i.name, c.name FROM pragma_index_list({wanted}) AS i, pragma_index_info(i.name) AS c \
         WHERE i.\"unique\" AND NOT i.partial AND i.origin <> 'pk' ORDER BY i.seq, c.seqno"
    ))?;
    let indexes = indexed.chunk_by(|a, b| a[0] == b[0]).map(|index| index.iter().map(|row| row[1].clone()).collect());
    let cascades = connection.query(&format!(
        "SELECT t.name FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS f WHERE t.type = 'table' AND t.name <> {} \
         AND f.\"table\" = {wanted} COLLATE NOCASE AND f.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT') LIMIT 1",
        literal(name)
    ))?;
    Ok(Some(TableInfo {
        table: TableRef { schema: None, name: name.clone() },
        identity: None,
        generation: definition.clone(),
        options: String::new(),
        columns: rows.iter().map(column).collect(),
        unique_keys: indexes.chain((!primary_key.is_empty()).then(|| primary_key.clone())).collect(),
        primary_key,
        has_side_effects: side_effects == "1",
        cascades_to: cascades.into_iter().flatten().next(),
    }))
}

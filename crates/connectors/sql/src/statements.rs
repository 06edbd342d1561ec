//! SQL text. In joins, `t` is the table that changes and `s` the one that supplies rows.

use karez_core::{Column, Schema};

use crate::{Dialect, Storage, TableRef, Upsert, quote};

/// A numbered stage's last column: each row's place in the source.
pub const ORDER_COLUMN: &str = "_karez_order";

/// A keyless window's last column: 1 for a row that is added, and -1 for one that is removed.
pub const SIGN_COLUMN: &str = "_karez_sign";

pub fn list<'a>(names: impl IntoIterator<Item = &'a str>, prefix: &str) -> String {
    names.into_iter().map(|name| format!("{prefix}{}", quote(name))).collect::<Vec<_>>().join(", ")
}

/// With `declare_key`, the key is a constraint from the start. Either way it decides the distribution.
pub fn create_table(
    table: &TableRef,
    columns: &[Column],
    types: &[String],
    key: &[&str],
    declare_key: bool,
    storage: &Storage,
) -> String {
    let define = |(column, sql_type): (&Column, &String)| {
        format!("{} {sql_type}{}", quote(&column.name), if column.nullable { "" } else { " NOT NULL" })
    };
    let key = list(key.iter().copied(), "");
    let constraint = (declare_key && !key.is_empty()).then(|| format!("PRIMARY KEY ({key})"));
    let body: Vec<String> = columns.iter().zip(types).map(define).chain(constraint).collect();
    let distribution = match (storage.needs_distribution, key.is_empty()) {
        (false, _) => String::new(),
        (true, true) => "DISTRIBUTED RANDOMLY".into(),
        (true, false) => format!("DISTRIBUTED BY ({key})"),
    };
    let parts = [format!("CREATE TABLE {table} ({})", body.join(", ")), storage.options.clone(), distribution];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Deletes the rows of `table` that join `source`. Where that takes a subquery, `id` tells the rows apart.
pub fn delete_joined(dialect: &Dialect, table: &TableRef, id: &str, source: &str, condition: &str) -> String {
    match dialect.has_delete_using {
        true => format!("DELETE FROM {table} AS t USING {source} AS s WHERE {condition}"),
        false => format!(
            "DELETE FROM {table} WHERE {id} IN (SELECT t.{id} FROM {source} AS s JOIN {table} AS t ON {condition})"
        ),
    }
}

/// Statements that move one schema's rows into one table.
#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub dialect: &'a Dialect,
    pub schema: &'a Schema,
    pub table: &'a TableRef,
    pub overrides_identity: bool,
}

impl Apply<'_> {
    fn key(&self) -> String {
        list(self.schema.key_names(), "")
    }

    fn same_key(&self) -> String {
        self.schema.key_names().map(quote).map(|name| format!("t.{name} = s.{name}")).collect::<Vec<_>>().join(" AND ")
    }

    /// `None` where every column is in the key.
    fn assignments(&self, from: &str) -> Option<String> {
        let others = self.schema.names().filter(|name| !self.schema.key_names().any(|key| key == *name));
        others.map(quote).map(|name| format!("{name} = {from}.{name}")).reduce(|all, next| format!("{all}, {next}"))
    }

    fn columns(&self) -> String {
        format!(
            "({}){}",
            list(self.schema.names(), ""),
            if self.overrides_identity { " OVERRIDING SYSTEM VALUE" } else { "" }
        )
    }

    pub fn insert(&self, source: &TableRef) -> String {
        format!(
            "INSERT INTO {} {} SELECT {} FROM {source} AS s",
            self.table,
            self.columns(),
            list(self.schema.names(), "s.")
        )
    }

    pub fn delete(&self, keys: &TableRef) -> String {
        match self.dialect.has_delete_using {
            true => format!("DELETE FROM {} AS t USING {keys} AS s WHERE {}", self.table, self.same_key()),
            false => {
                format!("DELETE FROM {} WHERE ({key}) IN (SELECT {key} FROM {keys})", self.table, key = self.key())
            }
        }
    }

    /// `source` has each key once.
    pub fn upsert(&self, source: &TableRef, method: Upsert) -> Vec<String> {
        let (table, same_key, assignments) = (self.table, self.same_key(), self.assignments("s"));
        match method {
            Upsert::Merge => {
                let update = assignments.map(|set| format!(" WHEN MATCHED THEN UPDATE SET {set}")).unwrap_or_default();
                let insert = format!("INSERT {} VALUES ({})", self.columns(), list(self.schema.names(), "s."));
                vec![format!(
                    "MERGE INTO {table} AS t USING {source} AS s ON {same_key}{update} WHEN NOT MATCHED THEN {insert}"
                )]
            }
            Upsert::DeleteInsert => vec![self.delete(source), self.insert(source)],
            Upsert::UpdateInsert | Upsert::EachRow => {
                let first_key = list(self.schema.key_names().take(1), "t.");
                let insert =
                    format!("{} LEFT JOIN {table} AS t ON {same_key} WHERE {first_key} IS NULL", self.insert(source));
                self.update(source).into_iter().chain([insert]).collect()
            }
        }
    }

    /// `None` where every column is in the key.
    pub fn update(&self, source: &TableRef) -> Option<String> {
        self.assignments("s")
            .map(|set| format!("UPDATE {} AS t SET {set} FROM {source} AS s WHERE {}", self.table, self.same_key()))
    }

    /// Copies the table's rows whose keys are in `keys`.
    pub fn copy_out(&self, keys: &TableRef, rows: &TableRef) -> String {
        let (columns, values) = (list(self.schema.names(), ""), list(self.schema.names(), "t."));
        format!(
            "INSERT INTO {rows} ({columns}) SELECT {values} FROM {} AS t JOIN {keys} AS s ON {}",
            self.table,
            self.same_key()
        )
    }

    /// Inserts the one row of `rows` under the one key of `keys`.
    pub fn insert_under(&self, keys: &TableRef, rows: &TableRef) -> String {
        let value = |name: &str| list([name], if self.schema.key_names().any(|key| key == name) { "s." } else { "t." });
        let values = self.schema.names().map(value).collect::<Vec<_>>().join(", ");
        format!(
            "INSERT INTO {} {} SELECT {values} FROM {rows} AS t JOIN {keys} AS s ON 1 = 1",
            self.table,
            self.columns()
        )
    }

    /// For a table with no key, where `source` has rows to add and to remove, with a sign each. Nothing tells equal
    /// rows apart on every server, so all that are equal to a removed one are taken out, and the rest put back.
    pub fn settle_signed(&self, source: &TableRef) -> [String; 3] {
        let (table, columns) = (self.table, list(self.schema.names(), ""));
        let image = (self.dialect.row_image)(&self.schema.names().map(quote).collect::<Vec<_>>());
        let removed = format!("{image} IN (SELECT {image} FROM {source} WHERE {SIGN_COLUMN} < 0)");
        [
            format!(
                "INSERT INTO {source} ({columns}, {}) SELECT {columns}, 1 FROM {table} WHERE {removed}",
                quote(SIGN_COLUMN)
            ),
            format!("DELETE FROM {table} WHERE {removed}"),
            format!(
                "INSERT INTO {table} {} SELECT {columns} FROM (SELECT {columns}, row_number() OVER (PARTITION BY {image} ORDER BY {SIGN_COLUMN}) AS {ORDER_COLUMN}, \
                 sum({SIGN_COLUMN}) OVER (PARTITION BY {image}) AS {SIGN_COLUMN} FROM {source}) AS s WHERE {ORDER_COLUMN} <= {SIGN_COLUMN}",
                self.columns()
            ),
        ]
    }

    /// With a `?` for each column.
    pub fn upsert_row(&self) -> String {
        let action = self.assignments("excluded").map_or("NOTHING".into(), |set| format!("UPDATE SET {set}"));
        let values = vec!["?"; self.schema.columns.len()].join(", ");
        format!(
            "INSERT INTO {} {} VALUES ({values}) ON CONFLICT ({}) DO {action}",
            self.table,
            self.columns(),
            self.key()
        )
    }

    pub fn add_key(&self) -> String {
        format!("ALTER TABLE {} ADD PRIMARY KEY ({})", self.table, self.key())
    }

    pub fn find_repeated_key(&self) -> String {
        format!("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1", self.table, self.key())
    }

    /// Leaves only the last row of each key in a numbered stage.
    pub fn settle(&self, stage: &TableRef) -> String {
        let key = self.key();
        let last = format!(
            "(SELECT {key}, max({ORDER_COLUMN}) AS {ORDER_COLUMN} FROM {stage} GROUP BY {key} HAVING count(*) > 1)"
        );
        delete_joined(
            self.dialect,
            stage,
            ORDER_COLUMN,
            &last,
            &format!("{} AND t.{ORDER_COLUMN} < s.{ORDER_COLUMN}", self.same_key()),
        )
    }
}

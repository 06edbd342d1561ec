//! Chooses the way into a table.
//!
//! | the table | the rows go | and then |
//! |---|---|---|
//! | is new | into a stage | it is renamed, and the key is built |
//! | is new, and keys repeat | into a numbered stage | each key's last row is copied on |
//! | has a unique index on the key | into it, by key | |
//! | is reloaded, or has no such index | into a stage | they are copied or merged in at once |
//! | refused some of those | into it, in one transaction | |

use karez_core::options::{DataSaveMode, SchemaSaveMode};
use karez_core::{
    Care, Code, Column, DataType, Delivery, Error, Feed, LoadRequest, NulRule, Phase, Result, TableName, TargetPlan,
    digest, to_json,
};

use crate::ledger::LedgerTable;
use crate::mapping::{Mapped, Mapper};
use crate::options::{ColumnMapping, TableMapping};
use crate::query::{self, PlainInsert};
use crate::recipe::{KeyStep, Prelude, Recipe};
use crate::statements::{ORDER_COLUMN, create_table};
use crate::{
    Connection, Dialect, JdbcSinkOptions, Keys, Right, Statement, Storage, TableInfo, TableRef, Upsert, naming, quote,
};

/// `None` for a `query` whose table is not known.
pub fn table_for(
    connection: &mut dyn Connection,
    options: &JdbcSinkOptions,
    source: &TableName,
) -> Result<Option<TableRef>> {
    let Some(sql) = options.query() else {
        let template = options.mapping_for(source).target;
        return naming::target(template.as_deref(), source, options.field_ide, connection.dialect()).map(Some);
    };
    let Some(insert) = PlainInsert::parse(&query::filled(sql, source, "query")?, connection.dialect()) else {
        return Ok(None);
    };
    Ok(Some(connection.describe(&insert.table)?.map_or(insert.table, |found| found.table)))
}

pub fn query_label(sql: &str, source: &TableName) -> String {
    format!("query {}", &digest(&source.fill(sql).to_lowercase().replace(char::is_whitespace, ""))[..8])
}

pub fn create_schema(connection: &mut dyn Connection, table: &TableRef) -> Result<Vec<String>> {
    Ok(match &table.schema {
        Some(schema) if !connection.has_schema(schema)? => vec![format!("CREATE SCHEMA {}", quote(schema))],
        _ => Vec::new(),
    })
}

fn unfit(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(Code::Target, message).hint(hint)
}

pub struct Planner<'a> {
    connection: &'a mut (dyn Connection + 'static),
    dialect: Dialect,
    options: &'a JdbcSinkOptions,
    request: &'a LoadRequest<'a>,
    mapping: TableMapping,
    /// Stages that are not renamed live beside the ledger, where Karez may surely create tables.
    ledger: &'a LedgerTable,
    plan: TargetPlan,
    recipe: Recipe,
}

impl<'a> Planner<'a> {
    pub fn plan(
        connection: &'a mut (dyn Connection + 'static),
        options: &'a JdbcSinkOptions,
        ledger: &'a LedgerTable,
        request: &'a LoadRequest,
    ) -> Result<TargetPlan> {
        let (dialect, table) = (connection.dialect().clone(), table_for(connection, options, request.source)?);
        let name = table
            .as_ref()
            .map_or_else(|| query_label(options.query().unwrap_or_default(), request.source), TableRef::label);
        let nul = match (options.strip_nul, dialect.stores_nul) {
            (true, _) => NulRule::Strip,
            (false, true) => NulRule::Keep,
            (false, false) => NulRule::Refuse,
        };
        let plan = TargetPlan { nul, zone: dialect.zone.clone(), ..TargetPlan::verbatim(name, request.schema, "") };
        let (mut mapping, recipe) = (options.mapping_for(request.source), Recipe::new(request, table.clone()));
        mapping.schema_save_mode = mapping.schema_save_mode.map(|mode| mode.unless_kept(request.keep));
        mapping.data_save_mode = mapping.data_save_mode.map(|mode| mode.for_load(request));
        let mut planner = Self { connection, dialect, options, request, mapping, ledger, plan, recipe };
        let planned = match table {
            Some(table) => planner.plan_table(&table),
            None => planner.plan_query(),
        };
        planned.map_err(|error| error.context(&planner.plan.name))?;
        Ok(TargetPlan { detail: to_json(&planner.recipe), ..planner.plan })
    }

    fn data_mode(&self) -> DataSaveMode {
        self.mapping.data_save_mode.unwrap_or_default()
    }

    fn statement(&self) -> Result<Option<(String, Statement)>> {
        let sql = self.options.query().map(|sql| query::filled(sql, self.request.source, "query")).transpose()?;
        sql.map(|sql| Statement::parse(&sql, self.request.schema).map(|statement| (sql, statement))).transpose()
    }

    fn plan_query(&mut self) -> Result<()> {
        self.statement()?;
        if self.request.feed.is_some_and(|feed| feed != Feed::Mirror) {
            return Err(Error::option("query", "a stream cannot go through this `query`")
                .hint("use `table`, with `primary_keys` to upsert, or a plain INSERT to append"));
        }
        if self.recipe.removals || self.request.phase != Phase::Batch {
            return Err(Error::option(
                "query",
                "the source deletes or updates rows, which one statement cannot tell from inserts",
            )
            .hint("use `table` with a key, or drop those rows with FilterRowKind"));
        }
        if self.request.reload || !matches!(self.data_mode(), DataSaveMode::AppendData | DataSaveMode::CustomProcessing)
        {
            return Err(Error::option(
                "query",
                "the query's table is not known, so it can be neither cleared nor checked",
            )
            .hint("use `table`, or CUSTOM_PROCESSING with `custom_sql`; `karez state drop` undoes a `state reset`"));
        }
        self.recipe.prelude = (self.data_mode() == DataSaveMode::CustomProcessing).then_some(Prelude::CustomSql);
        (self.plan.atomic, self.plan.appends) = (true, self.recipe.prelude.is_none());
        self.plan.summary = "run the query for each row, in one transaction".into();
        Ok(())
    }

    /// Turns a plain `INSERT` into the mapping that it amounts to.
    fn adopt_insert(&mut self, existing: Option<&TableInfo>) -> Result<()> {
        let Some((sql, statement)) = self.statement()? else { return Ok(()) };
        let mut targets = PlainInsert::parse(&sql, &self.dialect).map(|insert| insert.columns).unwrap_or_default();
        if targets.is_empty() {
            let all = existing.iter().flat_map(|table| &table.columns).map(|column| column.name.clone());
            targets = all.take(statement.parameters.len()).collect();
        }
        if existing.is_some() && targets.len() != statement.parameters.len() {
            return Err(Error::option("query", "the query has not as many values as columns"));
        }
        let entry = |source: usize| ColumnMapping {
            source: self.request.schema.columns[source].name.clone(),
            ..Default::default()
        };
        let used = statement
            .parameters
            .iter()
            .zip(targets)
            .map(|(&source, target)| ColumnMapping { target: Some(target), ..entry(source) });
        let unused = (0..self.request.schema.columns.len()).filter(|column| !statement.parameters.contains(column));
        self.mapping.columns = used.chain(unused.map(|source| ColumnMapping { skip: true, ..entry(source) })).collect();
        self.mapping.primary_keys = Some(Vec::new());
        self.mapping.schema_save_mode = Some(SchemaSaveMode::ErrorWhenSchemaNotExist);
        Ok(())
    }

    fn plan_table(&mut self, table: &TableRef) -> Result<()> {
        let found = self.connection.describe(table)?;
        self.recipe.found = digest(&found);
        self.adopt_insert(found.as_ref())?;
        let schema_mode = self.mapping.schema_save_mode.unwrap_or_default();
        let may_create = !matches!(schema_mode, SchemaSaveMode::ErrorWhenSchemaNotExist | SchemaSaveMode::Ignore);
        if found.is_none() && (!may_create || self.request.phase == Phase::Changes) {
            return Err(unfit(
                "the table does not exist",
                "create it, or use `table` with `schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST`",
            ));
        }
        self.recipe.replaces = found.is_some() && schema_mode == SchemaSaveMode::RecreateSchema;
        let reloads = self.request.reload || self.data_mode() == DataSaveMode::DropData;
        if let Some(other) =
            found.as_ref().and_then(|found| found.cascades_to.as_ref()).filter(|_| reloads || self.recipe.replaces)
        {
            let message = format!("replacing its rows would delete or change rows of {other}, through a foreign key");
            return Err(unfit(message, "upsert with `data_save_mode = APPEND_DATA`, or drop the foreign key"));
        }
        let existing = found.filter(|_| !self.recipe.replaces);
        let storage = self.dialect.storage_of(existing.as_ref(), self.mapping.table_options.as_deref());
        if let Some(refusal) = storage.refusal {
            return Err(unfit(refusal, "use a table of another kind"));
        }
        let (dialect, mapping, source) = (&self.dialect, &self.mapping, self.request.schema);
        let mapper = Mapper {
            dialect,
            storage: &storage,
            mapping,
            case: self.options.field_ide,
            source,
            existing: existing.as_ref(),
            inferred: self.request.inferred,
        };
        let Mapped { schema, sources, sql_types, notices } = mapper.map()?;
        let mirrors = self.request.feed == Some(Feed::Mirror);
        // Without a key, such a source has nothing to remove by, and only appends.
        self.recipe.removals &= self.request.feed != Some(Feed::Rows) || !schema.key.is_empty();
        if mirrors && !storage.takes_changes {
            return Err(unfit("it is append-only, and cannot follow a change log", "use a heap, ORC or Magma table"));
        }
        if self.recipe.removals && schema.key.is_empty() && !mirrors {
            return Err(Error::option(
                "primary_keys",
                "the source deletes or updates rows, but there is no key to find them by",
            )
            .hint("set `primary_keys` in the sink, or drop those rows with FilterRowKind"));
        }
        let keeps_rows = self.data_mode() == DataSaveMode::AppendData && schema_mode != SchemaSaveMode::RecreateSchema;
        (self.plan.appends, self.plan.parallel) = (keeps_rows && schema.key.is_empty(), true);
        (self.plan.schema, self.plan.sources, self.plan.notices) = (schema, sources, notices);
        self.plan.appends_unasked = self.plan.appends && self.mapping.data_save_mode.is_none();
        self.plan.replaces = reloads || self.recipe.replaces;
        if storage.keys == Keys::WithTable && storage.work_options != self.ledger.work_options {
            let notice = "the table and the ledger are of different kinds, and one transaction is not known to span both; set `table_options` to the table's kind, and `ledger_table` to a new name";
            self.plan.notices.push(format!("{}: {notice}", self.plan.name));
        }
        match existing {
            Some(existing) => self.plan_existing(&existing, &storage, &sql_types, reloads),
            None => self.plan_new(table, &storage, &sql_types),
        }
    }

    fn plan_new(&mut self, table: &TableRef, storage: &Storage, types: &[String]) -> Result<()> {
        self.connection.check_right(Right::Create(table.schema.as_deref()))?;
        let lower_case = table.beside(table.name.to_lowercase());
        if !self.dialect.names_ignore_case && lower_case != *table && self.connection.describe(&lower_case)?.is_some() {
            self.plan.notices.push(format!(
                "names keep their case, so {} is not the existing {}",
                table.label(),
                lower_case.label()
            ));
        }
        let (keyed, custom) = (!self.plan.schema.key.is_empty(), self.data_mode() == DataSaveMode::CustomProcessing);
        if custom && self.recipe.removals {
            return Err(unfit(
                "`custom_sql` cannot run before deletes and updates of a table that is not there",
                "create the table first",
            ));
        }
        let reruns = !matches!(self.data_mode(), DataSaveMode::DropData | DataSaveMode::DropOwnData)
            && self.mapping.schema_save_mode != Some(SchemaSaveMode::RecreateSchema);
        if keyed && !storage.takes_changes && (reruns || self.recipe.removals) {
            return Err(Error::option(
                "table_options",
                "`table_options` make a table that takes no updates, which a key needs",
            )
            .hint("choose a kind that does, or set `primary_keys = []`"));
        }
        let by_key = keyed
            && !custom
            && (self.recipe.removals || storage.keys == Keys::WithTable || self.request.care == Care::RowByRow);
        let settles = custom || (keyed && !by_key && self.request.care == Care::KeepOrder);
        let declares_key = storage.keys == Keys::WithTable || (by_key && storage.keys == Keys::AfterLoad);
        let stage = table.beside(format!("_karez_stage_{}", self.request.id));
        let key: Vec<&str> = self.plan.schema.key_names().collect();

        self.recipe.create.push(create_table(&stage, &self.plan.schema.columns, types, &key, declares_key, storage));
        self.recipe.table_stage = Some(stage);
        self.recipe.prelude = custom.then_some(Prelude::CustomSql);
        self.recipe.key_step = match storage.keys {
            Keys::AfterLoad if keyed && !declares_key => Some(KeyStep::Add),
            Keys::None if keyed && !by_key && !settles => Some(KeyStep::Check),
            _ => None,
        };
        self.plan.delivery = Delivery::Unordered;
        if by_key {
            self.by_key(self.dialect.upsert, declares_key, true);
        } else if settles {
            self.stage_rows(storage, types);
        }
        self.plan.summary = if self.recipe.replaces { "replace the table" } else { "create the table" }.into();
        Ok(())
    }

    fn plan_existing(
        &mut self,
        existing: &TableInfo,
        storage: &Storage,
        types: &[String],
        reloads: bool,
    ) -> Result<()> {
        let (table, schema) = (&existing.table, self.plan.schema.clone());
        let refusal = self.data_mode().demands_empty().filter(|_| !reloads);
        let must_be_empty = refusal.is_some();
        if let Some(refusal) = refusal
            && self.connection.has_rows(table)?
        {
            return Err(refusal);
        }
        self.recipe.prelude = match self.data_mode() {
            _ if reloads => Some(if storage.takes_changes { Prelude::Delete } else { Prelude::Truncate }),
            DataSaveMode::CustomProcessing => Some(Prelude::CustomSql),
            _ => None,
        };
        let (keyed, starts_empty) = (!schema.key.is_empty(), reloads || must_be_empty);
        let (mapped, unmapped): (Vec<_>, Vec<_>) =
            existing.columns.iter().partition(|column| schema.names().any(|name| name == column.name));
        if let Some(needed) =
            unmapped.iter().find(|column| !column.nullable && !column.has_default).filter(|_| !keyed || starts_empty)
        {
            let message = format!(
                "the column \"{}\" is NOT NULL and has no default, and no source column goes to it",
                needed.name
            );
            return Err(unfit(message, "map a column to it, or give it a default"));
        }
        if keyed
            && !storage.takes_changes
            && (!starts_empty || self.recipe.removals || self.request.care == Care::RowByRow)
        {
            return Err(unfit(
                "it is append-only and takes no updates, which a key needs",
                "use an ORC or Magma table, reload with DROP_DATA, or set `primary_keys = []`",
            ));
        }
        let is_key = |columns: &Vec<String>| {
            columns.len() == schema.key.len() && schema.key_names().all(|name| columns.iter().any(|c| c == name))
        };
        let indexed = keyed && existing.unique_keys.iter().any(is_key);
        let method = match self.dialect.upsert {
            _ if existing.has_side_effects => Upsert::UpdateInsert,
            Upsert::DeleteInsert | Upsert::EachRow if !unmapped.is_empty() => Upsert::UpdateInsert,
            Upsert::EachRow if !indexed => Upsert::UpdateInsert,
            method => method,
        };
        let replaces_rows = starts_empty || self.recipe.prelude.is_some();
        self.plan.atomic = (self.request.care == Care::RowByRow) || (self.recipe.removals && replaces_rows);
        self.recipe.overrides_identity = mapped.iter().any(|column| column.always_identity);
        let streams = self.request.phase == Phase::Changes;
        if keyed && (self.plan.atomic || self.recipe.removals || streams || (indexed && !replaces_rows)) {
            // Lanes must not be able to meet on a row, nor to differ on which keys are equal.
            let unsure =
                mapped.iter().any(|column| column.loose_equality && schema.key_names().any(|name| name == column.name));
            // Readers of one log can meet on a key, and then only the index keeps it from being inserted twice.
            let independent =
                !existing.has_side_effects && !unsure && existing.unique_keys.len() <= 1 && (indexed || !streams);
            self.by_key(method, indexed && !existing.has_side_effects, independent && !self.plan.atomic);
        } else if self.plan.atomic || streams {
            self.plan.parallel = streams && !self.recipe.removals && !existing.has_side_effects;
        } else {
            self.connection.check_right(Right::Create(self.ledger.table.schema.as_deref()))?;
            self.recipe.upsert = (keyed && !starts_empty).then_some(method);
            self.recipe.indexed = indexed && !existing.has_side_effects && storage.keys == Keys::AfterLoad;
            self.stage_rows(storage, types);
        }
        let updates = self.recipe.upsert.is_some_and(|method| method != Upsert::DeleteInsert);
        let deletes = reloads || self.recipe.removals || self.recipe.upsert == Some(Upsert::DeleteInsert);
        let rights = [("SELECT", true), ("INSERT", true), ("UPDATE", updates), ("DELETE", deletes)];
        let rights: Vec<_> = rights.into_iter().filter_map(|(right, needed)| needed.then_some(right)).collect();
        self.connection.check_right(Right::Table(table, &rights))?;
        let verb = if reloads {
            "reload the table"
        } else if keyed {
            "upsert"
        } else {
            "append"
        };
        self.plan.summary = format!("{verb}{}", if self.plan.atomic { ", in one transaction" } else { "" });
        Ok(())
    }

    fn by_key(&mut self, method: Upsert, indexed: bool, independent: bool) {
        let schema = &self.plan.schema;
        let known_types = schema
            .key
            .iter()
            .all(|&column| !matches!(schema.columns[column].data_type, DataType::Other(_) | DataType::Json));
        self.plan.delivery = Delivery::ByKey;
        self.plan.parallel = self.dialect.parallel_changes && independent && known_types;
        (self.recipe.upsert, self.recipe.indexed) = (Some(method), indexed);
        self.recipe.copies_new_rows = indexed && self.plan.parallel;
    }

    fn stage_rows(&mut self, storage: &Storage, types: &[String]) {
        let storage = self.dialect.work_storage(storage);
        let (mut columns, mut types) = (self.plan.schema.columns.clone(), types.to_vec());
        let key: Vec<&str> = self.plan.schema.key_names().collect();
        self.plan.delivery = Delivery::Unordered;
        if !key.is_empty() {
            self.plan.delivery = Delivery::Numbered;
            columns.push(Column::new(ORDER_COLUMN, DataType::Int64));
            types.push((storage.type_name)(&DataType::Int64));
        }
        let stage = self.ledger.table.beside(format!("_karez_rows_{}", self.request.id));
        self.recipe.create.push(create_table(&stage, &columns, &types, &key, false, &storage));
        self.recipe.rows_stage = Some(stage);
    }
}

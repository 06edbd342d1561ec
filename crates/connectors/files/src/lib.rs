//! The `LocalFile` source.

mod appended;
mod infer;
mod listing;
mod locate;
mod options;
mod reader;
mod records;
mod split;
mod stream;
mod table;

use std::sync::Arc;

use karez_core::{
    Error, Locator, PlanRequest, Reader, Result, Schema, Source, SourceContext, SourcePlan, SourceTable, Split, names,
};
pub use options::FileOptions;
use table::FileTable;

pub struct LocalFile {
    tables: Vec<Arc<FileTable>>,
}

impl LocalFile {
    pub fn new(options: FileOptions, context: &SourceContext) -> Result<Self> {
        let entries = options.entries();
        let output_name = context.output_name.as_deref().filter(|_| entries.len() == 1);
        let tables = entries.into_iter().map(|entry| FileTable::new(entry, output_name).map(Arc::new));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let table_names: Vec<String> = tables.iter().map(|table| table.name.to_string()).collect();
        if let Some(name) = names::repeated(table_names.iter().map(String::as_str)) {
            return Err(Error::option("tables_configs", format!("two entries are both the table \"{name}\""))
                .hint("give each its own `schema.table`"));
        }
        Ok(Self { tables })
    }
}

impl Source for LocalFile {
    fn addresses(&self) -> Vec<String> {
        self.tables.iter().map(|table| table.selection.address()).collect()
    }

    fn tables(&self) -> Result<Vec<SourceTable>> {
        self.tables.iter().enumerate().map(|(id, table)| infer::describe(table, id)).collect()
    }

    fn infer(&self, table: &SourceTable, notices: &mut Vec<String>) -> Result<Schema> {
        infer::types(&self.tables[table.id], table, notices)
    }

    fn fingerprint(&self, table: &SourceTable) -> Result<String> {
        Ok(karez_core::digest(&self.tables[table.id].selection.list()?.files))
    }

    fn plan(&self, table: &SourceTable, request: &PlanRequest) -> Result<SourcePlan> {
        let files = &self.tables[table.id];
        let listing = files.selection.list()?;
        let mut plan = SourcePlan { notices: listing.notices(&files.selection), ..SourcePlan::default() };
        let parts = match request.appended {
            Some(memo) => appended::unread_parts(files, listing.files, memo, &mut plan)?,
            None => listing.files.into_iter().map(split::Part::whole).collect(),
        };
        plan.splits = split::cut(files, parts, request.lanes)?.iter().map(split::Part::to_split).collect();
        Ok(plan)
    }

    fn reader(&self, table: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>> {
        let position = position.map(karez_core::from_json).transpose()?;
        let part = karez_core::from_json(&split.detail)?;
        Ok(Box::new(reader::FileReader::open(&self.tables[table.id], table, part, position)?))
    }

    fn locator(&self, table: &SourceTable) -> Box<dyn Locator> {
        Box::new(locate::LineCounter::new(self.tables[table.id].coding))
    }
}

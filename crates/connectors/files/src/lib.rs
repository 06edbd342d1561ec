//! The `LocalFile` and `HdfsFile` sources.

mod appended;
mod browse;
mod infer;
mod listing;
mod locate;
mod options;
mod reader;
mod records;
mod split;
mod store;
mod stream;
mod table;
mod watch;

use std::sync::Arc;

pub use browse::Place;
use karez_core::{
    Error, Locator, Log, PlanRequest, Reader, Result, Schema, Source, SourceContext, SourcePlan, SourceTable, Split,
    names,
};
pub use options::FileOptions;
use store::Writing;
use table::FileTable;

pub struct Files {
    tables: Vec<Arc<FileTable>>,
}

impl Files {
    pub fn new(Place { store, options }: Place, context: &SourceContext) -> Result<Self> {
        let entries = options.entries()?;
        let output_name = context.output_name.as_deref().filter(|_| entries.len() == 1);
        let tables = entries.into_iter().map(|entry| FileTable::new(store.clone(), entry, output_name).map(Arc::new));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        names::distinct_tables(tables.iter().map(|table| &table.name))?;
        if tables.iter().any(|table| table.is_watched() != tables[0].is_watched()) {
            return Err(Error::option("tables_configs", "all entries need the same `discovery_mode`"));
        }
        Ok(Self { tables })
    }
}

impl Source for Files {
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
        for file in listing.files.iter().filter(|_| !files.coding.store.changes_in_place() && !request.glances) {
            if files.coding.store.writing(file)? == Writing::Open {
                return Err(file.in_flux("is still being written"));
            }
        }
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
        Box::new(locate::LineCounter::new(self.tables[table.id].coding.clone()))
    }

    fn log(&self) -> Option<&dyn Log> {
        self.tables[0].is_watched().then_some(self)
    }
}

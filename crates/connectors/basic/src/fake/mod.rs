mod options;
mod random;

use std::ops::Range;
use std::sync::Arc;

use karez_core::text::{Parser, TextFormat};
use karez_core::{
    Batch, Chunk, Error, Extract, Location, Locator, Op, PlanRequest, Reader, Result, Schema, Source, SourceContext,
    SourcePlan, SourceTable, Split, TableName, from_json, to_json,
};
pub use options::FakeOptions;
use random::Generator;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const CHUNK_BYTES: u64 = 256 << 10;

pub struct FakeSource {
    tables: Vec<Arc<FakeTable>>,
}

struct FakeTable {
    name: TableName,
    schema: Schema,
    rows: Rows,
    count: u64,
    splits: u64,
    row_bytes: u64,
}

enum Rows {
    Listed(Batch),
    /// With the first number of each column that counts up.
    Random(Vec<(Generator, Option<i64>)>),
}

/// Each row depends only on the seed and its number, so every reading gives the same rows.
#[derive(Serialize, Deserialize)]
struct Stretch {
    rows: Range<u64>,
    seed: u64,
}

impl FakeSource {
    pub fn new(mut options: FakeOptions, context: &SourceContext) -> Result<Self> {
        let mut entries = std::mem::take(&mut options.tables_configs);
        if entries.is_empty() {
            entries.push(options);
        } else if options.schema.is_some() || options.rows.is_some() {
            return Err(Error::option(
                "tables_configs",
                "with `tables_configs`, `schema` and `rows` go in its entries",
            ));
        }
        let tables = entries.iter().map(|entry| FakeTable::new(entry, context).map(Arc::new));
        Ok(Self { tables: tables.collect::<Result<_>>()? })
    }
}

impl FakeTable {
    fn new(options: &FakeOptions, context: &SourceContext) -> Result<Self> {
        let declared = options.schema.clone().unwrap_or_default();
        let schema = declared.keyed(declared.columns()?)?;
        if schema.columns.is_empty() {
            return Err(Error::option("schema", "FakeSource needs a `schema` with `fields` or `columns`"));
        }
        let name = declared.name().unwrap_or_else(|| TableName::bare(context.output_name.as_deref().unwrap_or("fake")));
        let row_bytes =
            schema.columns.iter().map(|column| options.size(&column.data_type)).fold(1, u64::saturating_add);
        if let Some(listed) = &options.rows {
            let values: Vec<Vec<Value>> = listed.iter().map(|row| row.fields.clone()).collect();
            let batch = batch_of(&schema, &values, 0).map_err(|error| Error { option: Some("rows"), ..error })?;
            let ops = Some(listed.iter().map(|row| row.kind.unwrap_or(Op::Insert)).collect());
            return Ok(Self {
                name,
                schema,
                count: listed.len() as u64,
                splits: 1,
                row_bytes,
                rows: Rows::Listed(Batch { ops, ..batch }),
            });
        }
        let generator = |(index, column): (usize, &karez_core::Column)| {
            let counts =
                options.auto_increment && schema.key.contains(&index) && column.data_type.integer_range().is_some();
            Ok((options.generator(&column.data_type)?, counts.then(|| options.auto_increment_start.unwrap_or(1))))
        };
        let rows = Rows::Random(schema.columns.iter().enumerate().map(generator).collect::<Result<_>>()?);
        let readers = context.parallelism.unwrap_or(1) as u64;
        let count = u64::from(options.row_count.unwrap_or(5)) * readers;
        let splits = (u64::from(options.split_count.unwrap_or(1)) * readers).clamp(1, count.max(1));
        Ok(Self { name, schema, rows, count, splits, row_bytes })
    }

    fn batch(&self, rows: Range<u64>, stretch: &Stretch) -> Result<Batch> {
        let generators = match &self.rows {
            Rows::Listed(all) => {
                let end = rows.end as usize + usize::from(all.pairs_with_next(rows.end as usize - 1));
                return Ok(all.slice(rows.start as usize..end));
            }
            Rows::Random(generators) => generators,
        };
        let row = |number: u64| {
            let mut random = fastrand::Rng::with_seed(stretch.seed ^ number).fork();
            let value = |(make, first): &(Generator, Option<i64>)| match first {
                Some(first) => (i128::from(*first) + i128::from(number)).to_string().into(),
                None => make(&mut random),
            };
            generators.iter().map(value).collect()
        };
        batch_of(&self.schema, &rows.clone().map(row).collect::<Vec<_>>(), rows.start)
    }
}

/// As in SeaTunnel, values that are left out at the end of a row are NULL.
fn batch_of(schema: &Schema, rows: &[Vec<Value>], first: u64) -> Result<Batch> {
    let fault = |row: usize, reason: String| Error::job(format!("FakeSource row {}: {reason}", first + row as u64 + 1));
    if let Some(row) = rows.iter().position(|row| row.len() > schema.columns.len()) {
        return Err(fault(row, format!("it has more than the schema's {} fields", schema.columns.len())));
    }
    let mut columns = Vec::new();
    for (index, column) in schema.columns.iter().enumerate() {
        let in_column = |row, reason| fault(row, format!("column \"{}\": {reason}", column.name));
        let cell = |(row, values): (usize, &Vec<Value>)| {
            crate::cell_of(values.get(index).unwrap_or(&Value::Null), &column.data_type)
                .map_err(|reason| in_column(row, reason))
        };
        let cells: Vec<Option<Vec<u8>>> = rows.iter().enumerate().map(cell).collect::<Result<_>>()?;
        let (array, misfits) = Parser::default().column(&column.data_type, cells.iter().map(Option::as_deref));
        if let Some((row, misfit)) = misfits.into_iter().next() {
            return Err(in_column(row, misfit.reason));
        }
        columns.push(array);
    }
    Ok(Batch::inserts(columns, (first..).take(rows.len()).collect()))
}

impl Source for FakeSource {
    fn addresses(&self) -> Vec<String> {
        Vec::new()
    }

    fn tables(&self) -> Result<Vec<SourceTable>> {
        let describe = |(id, table): (usize, &Arc<FakeTable>)| {
            let sends = |op: &Op| match &table.rows {
                Rows::Listed(batch) => (0..batch.len()).any(|row| batch.op(row) == *op),
                Rows::Random(_) => *op == Op::Insert,
            };
            let (name, schema, ops) =
                (table.name.clone(), table.schema.clone(), Op::ALL.into_iter().filter(sends).collect());
            SourceTable {
                id,
                name,
                schema,
                untyped: false,
                repeatable: true,
                starts_over: false,
                extract: Extract::Plain,
                ops,
                format: TextFormat::default(),
                detail: String::new(),
            }
        };
        Ok(self.tables.iter().enumerate().map(describe).collect())
    }

    /// Its rows follow from its options alone.
    fn fingerprint(&self, _: &SourceTable) -> Result<String> {
        Ok(String::new())
    }

    fn plan(&self, table: &SourceTable, request: &PlanRequest) -> Result<SourcePlan> {
        let (fake, seed) =
            (&self.tables[table.id], fastrand::Rng::with_seed(request.seed.wrapping_add(table.id as u64)).u64(..));
        let boundary = |split: u64| (u128::from(fake.count) * u128::from(split) / u128::from(fake.splits)) as u64;
        let split = |number| {
            let rows = boundary(number)..boundary(number + 1);
            Split { weight: (rows.end - rows.start) * fake.row_bytes, detail: to_json(&Stretch { rows, seed }) }
        };
        Ok(SourcePlan { splits: (0..fake.splits).map(split).collect(), ..SourcePlan::default() })
    }

    fn reader(&self, table: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>> {
        let stretch: Stretch = from_json(&split.detail)?;
        let next = position.map_or(Ok(stretch.rows.start), from_json)?;
        Ok(Box::new(FakeReader { table: self.tables[table.id].clone(), stretch, next }))
    }

    fn locator(&self, table: &SourceTable) -> Box<dyn Locator> {
        Box::new(RowNumbers(table.name.clone()))
    }
}

struct FakeReader {
    table: Arc<FakeTable>,
    stretch: Stretch,
    next: u64,
}

impl Reader for FakeReader {
    fn next(&mut self, max_rows: Option<usize>) -> Result<Option<Chunk>> {
        let (rows, row_bytes) = (&self.stretch.rows, self.table.row_bytes);
        if self.next >= rows.end {
            return Ok(None);
        }
        let count = (CHUNK_BYTES / row_bytes).clamp(1, max_rows.map_or(u64::MAX, |rows| rows as u64));
        let batch = self.table.batch(self.next..rows.end.min(self.next + count), &self.stretch)?;
        self.next += batch.len() as u64;
        let (bytes, progress) = (batch.len() as u64 * row_bytes, (self.next - rows.start) * row_bytes);
        Ok(Some(Chunk {
            batch,
            bad_rows: Vec::new(),
            empty_rows: 0,
            zero_dates: 0,
            bytes,
            position: self.next.to_string(),
            progress,
        }))
    }
}

struct RowNumbers(TableName);

impl Locator for RowNumbers {
    fn locate(&mut self, _: &Split, origin: u64) -> Result<Location> {
        Ok(Location::place(format!("FakeSource {} row {}", self.0, origin + 1)))
    }
}

//! Reads a target table back, to compare it with its source.

use std::sync::Arc;

use karez_core::text::{self, Digits, Fit, Parser, TextFormat};
use karez_core::{
    Audit, Batch, ColumnView, DataType, Error, Image, PlanRequest, Result, Schema, Shown, Source, SourceTable, Split,
    TargetPlan, Value, cast,
};

use crate::recipe::Recipe;
use crate::{JdbcSource, SourceDatabase};

pub struct TableAudit {
    source: JdbcSource,
    /// `None` where the table is missing.
    table: Option<SourceTable>,
    splits: Vec<Split>,
    schema: Schema,
    /// The plan's columns that are compared outside the key.
    compared: Vec<usize>,
    notices: Vec<String>,
}

impl TableAudit {
    /// `arriving` is the schema before the plan's conversions.
    pub fn new(database: Arc<dyn SourceDatabase>, plan: &TargetPlan, arriving: &Schema, lanes: usize) -> Result<Self> {
        let name = Recipe::of(plan)?.table;
        let name =
            name.ok_or_else(|| Error::option("query", "the query's table is not known, so it cannot be compared"))?;
        let (source, table) = JdbcSource::of_table(database, &name, &plan.schema)?;
        let request = PlanRequest::everything(lanes, 0);
        let splits =
            table.iter().map(|table| source.plan(table, &request)).next().transpose()?.unwrap_or_default().splits;
        // The server has respelt such text, and only it knows how.
        let respelt = |&index: &usize| {
            let arrives_as = arriving.find(&plan.sources[index].name).map(|found| &arriving.columns[found].data_type);
            table.as_ref().map(|table| &table.schema.columns[index].data_type).is_some_and(|held| {
                matches!(held, DataType::Other(name) if !["json", "xml"].contains(&&**name))
                    && !matches!(arrives_as, Some(DataType::Other(_)))
            })
        };
        let (left_out, compared): (Vec<usize>, _) =
            (0..plan.schema.columns.len()).filter(|index| !plan.schema.key.contains(index)).partition(respelt);
        let notice = |index: usize| {
            let column = &plan.schema.columns[index];
            format!("\"{}\" is not compared: the server respells text that goes into {}", column.name, column.data_type)
        };
        let notices = left_out.into_iter().map(notice).collect();
        Ok(Self { source, table, splits, schema: plan.schema.clone(), compared, notices })
    }

    fn write(&self, views: &[ColumnView], row: usize, columns: &[usize], out: &mut Vec<u8>) {
        out.clear();
        for &column in columns {
            let start = out.len();
            let value =
                views[column].get(row).map(|value| canonical(&value, &self.schema.columns[column].data_type, out));
            out.extend(value.map_or(u32::MAX, |()| (out.len() - start) as u32).to_le_bytes());
        }
    }

    fn show(&self, views: &[ColumnView], row: usize, key: &[usize]) -> Shown {
        let named = |&index: &usize| {
            let (column, mut json) = (&self.schema.columns[index], Vec::new());
            text::write_json(views[index].get(row).as_ref(), &column.data_type, &mut json);
            (column.name.clone(), String::from_utf8_lossy(&json).into_owned())
        };
        let key: Vec<String> = key.iter().map(named).map(|(name, value)| format!("{name} = {value}")).collect();
        Shown { key: key.join(", "), values: self.compared.iter().map(named).collect() }
    }
}

fn canonical(value: &Value, data_type: &DataType, out: &mut Vec<u8>) {
    match value {
        Value::Boolean(flag) => out.push((*flag).into()),
        Value::Integer(integer) => out.extend(integer.to_le_bytes()),
        Value::Decimal(digits) => out.extend(digits.to_le_bytes()),
        Value::Float(float) if float.is_nan() => {}
        // Adding zero makes -0 into 0.
        Value::Float(float) => out.extend((float + 0.0).to_le_bytes()),
        Value::Variable(text) if data_type.is_json() => {
            canonical_json(&mut jiter::Jiter::new(text), out).unwrap_or_else(|_| out.extend_from_slice(text))
        }
        Value::Variable(text) if data_type.is_number() => canonical_number(text, out),
        Value::Variable(bytes) => out.extend_from_slice(bytes),
    }
}

fn canonical_number(text: &[u8], out: &mut Vec<u8>) {
    match str::from_utf8(text).ok().and_then(Digits::parse) {
        Some(number) if number.digits.is_empty() => out.push(b'0'),
        Some(number) => {
            out.extend(
                [&[u8::from(number.negative)], number.significant(), &number.magnitude().to_le_bytes()].concat(),
            );
        }
        None => out.extend_from_slice(text),
    }
}

/// As `jsonb` keeps it: the last value of each name, in no order, and numbers by their value.
fn canonical_json(json: &mut jiter::Jiter, out: &mut Vec<u8>) -> Result<(), jiter::JiterError> {
    use jiter::Peek;
    let (peek, start) = (json.peek()?, json.current_index());
    match peek {
        Peek::String => text::write_json_string(json.known_str()?.as_bytes(), out),
        Peek::Array => {
            out.push(b'[');
            let mut next = json.known_array()?;
            while next.is_some() {
                canonical_json(json, out)?;
                next = json.array_step()?;
            }
        }
        Peek::Object => {
            let (mut fields, mut next) = (std::collections::BTreeMap::new(), json.known_object()?.map(str::to_owned));
            while let Some(name) = next {
                canonical_json(json, fields.entry(name).insert_entry(Vec::new()).into_mut())?;
                next = json.next_key()?.map(str::to_owned);
            }
            out.push(b'{');
            for (name, value) in fields {
                text::write_json_string(name.as_bytes(), out);
                out.extend(value);
            }
        }
        _ => {
            json.known_skip(peek)?;
            canonical_number(json.slice_to_current(start), out);
        }
    }
    out.push(b';');
    Ok(())
}

impl Audit for TableAudit {
    fn expected(&self, batch: &Batch, seen: &mut dyn FnMut(usize, Image)) {
        let (views, mut key, mut values) = (batch.views(), Vec::new(), Vec::new());
        let (key_columns, others) =
            if self.schema.key.is_empty() { (&self.compared, &[][..]) } else { (&self.schema.key, &self.compared[..]) };
        for row in 0..batch.len() {
            self.write(&views, row, key_columns, &mut key);
            self.write(&views, row, others, &mut values);
            seen(row, Image { key: &key, values: &values, show: &|| self.show(&views, row, key_columns) });
        }
    }

    fn parts(&self) -> usize {
        self.splits.len()
    }

    fn held(&self, part: usize, seen: &mut dyn FnMut(Image)) -> Result<()> {
        let table = self.table.as_ref().expect("a missing table has no parts");
        let (mut reader, parser) =
            (self.source.reader(table, &self.splits[part], None)?, Parser::new(&TextFormat::default(), Fit::Declared)?);
        while let Some(mut chunk) = reader.next(None)? {
            let mut unfit = Vec::new();
            let read = chunk.batch.clone();
            for (index, column) in chunk.batch.columns.iter_mut().enumerate() {
                let (from, to) = (&table.schema.columns[index].data_type, &self.schema.columns[index].data_type);
                let misfits;
                (*column, misfits) = cast(column, from, to, &parser);
                unfit.extend(misfits.into_iter().map(|(row, _)| row));
            }
            self.expected(&chunk.batch.without(unfit.iter().copied()), &mut |_, image| seen(image));
            // No load has written such a row, so it matches none.
            let records = unfit.iter().map(|&row| read.row_as_json(&table.schema, row));
            for record in records.chain(chunk.bad_rows.into_iter().map(|row| row.record)) {
                seen(Image {
                    key: record.as_bytes(),
                    values: &[],
                    show: &|| Shown { key: record.clone(), values: Vec::new() },
                });
            }
        }
        Ok(())
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}

use karez_core::text::Parser;
use karez_core::{Chunk, Column, DataType, Reader, Result, SourceTable};
use karez_formats::delimited::Delimited;
use karez_formats::{Cells, Format};

use crate::infer;
use crate::records::{Records, Top};
use crate::split::Part;
use crate::store::File;
use crate::table::FileTable;

pub struct FileReader {
    pub records: Records,
    pub format: Box<dyn Format>,
    pub cells: Cells,
    /// The columns that the file's text holds. Those from its path come after them.
    pub columns: Vec<Column>,
    partitions: Vec<Option<String>>,
    parser: Parser,
}

impl FileReader {
    pub fn open(files: &FileTable, table: &SourceTable, part: Part, position: Option<u64>) -> Result<Self> {
        let (columns, from_path) = table.schema.columns.split_at(infer::columns_in_text(table)?);
        let partitions = from_path.iter().map(|column| partition(&part.file, &column.name)).collect();
        // By position, a record has all the declared columns, whichever of them are read.
        let by_position = files.options.csv_use_header_line != Some(true);
        let names: Vec<String> =
            if by_position { &files.declared } else { columns }.iter().map(|c| c.name.clone()).collect();
        let (records, top) = Records::open(files, &names, part, position)?;
        let format: Box<dyn Format> = match (top, &files.dialect) {
            (Top::Json(layout), _) => Box::new(files.json(layout, columns)?),
            (Top::Delimited(head), dialect) => {
                let field =
                    |column: &Column| head.fields[names.iter().position(|name| *name == column.name).expect("listed")];
                let dialect = dialect.clone().expect("a delimited file");
                let format = Delimited::new(dialect, head.names.len(), columns.iter().map(field).collect(), columns)
                    .spaced(head.spaced);
                let options = &files.options;
                Box::new(
                    format
                        .null_text(options.null_format.as_deref())
                        .keep_empty_rows(options.keep_empty_rows == Some(true)),
                )
            }
        };
        Ok(Self {
            records,
            format,
            cells: Cells::default(),
            columns: columns.into(),
            partitions,
            parser: files.parser.clone(),
        })
    }
}

fn partition(file: &File, name: &str) -> Option<String> {
    let value = file.partitions().filter(|(found, _)| *found == name).last()?.1;
    (value != "__HIVE_DEFAULT_PARTITION__").then(|| value.into())
}

impl Reader for FileReader {
    fn next(&mut self, max_rows: Option<usize>) -> Result<Option<Chunk>> {
        self.cells.max_rows = max_rows;
        let Some((text, offset)) = self.records.next(|text, at_end| self.format.cut(text, at_end, &mut self.cells))?
        else {
            return Ok(None);
        };
        let (mut batch, bad_rows) = self.cells.to_batch(text, offset, &self.columns, &self.parser);
        for value in &self.partitions {
            let cells = std::iter::repeat_n(value.as_deref().map(str::as_bytes), batch.len());
            batch.columns.push(self.parser.column(&DataType::TEXT, cells).0);
        }
        let bytes = text.len() as u64;
        let (position, progress) = (self.records.offset.to_string(), self.records.progress());
        Ok(Some(Chunk { batch, bad_rows, empty_rows: self.cells.empty_rows, zero_dates: 0, bytes, position, progress }))
    }
}

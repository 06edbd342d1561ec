//! Finds a table's columns and types in its files. Types come from every row, so a late odd value is no surprise.

use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use karez_core::text::TypeGuess;
use karez_core::{Code, Column, DataType, Error, Extract, Op, Result, Schema, SourceTable};
use karez_formats::json::Survey;
use karez_formats::{Cells, Format};

use crate::reader::FileReader;
use crate::records::{Records, Top};
use crate::split::{self, Part};
use crate::store::File;
use crate::table::FileTable;

pub fn describe(files: &FileTable, id: usize) -> Result<SourceTable> {
    let listed = files.selection.list()?.files;
    let untyped = files.declared.is_empty();
    let mut columns =
        if untyped { find_columns(files, &files.evidence(listed.clone())?)? } else { files.declared.clone() };
    if let Some(wanted) = &files.options.read_columns {
        let all = Schema::keyless(columns);
        let wanted: Vec<usize> = wanted.iter().map(|name| all.require("read_columns", name)).collect::<Result<_>>()?;
        columns = all.project(&wanted).columns;
    }
    let in_text = columns.len();
    if files.options.parse_partition_from_path != Some(false) {
        let names: IndexSet<&str> = listed.iter().flat_map(File::partitions).map(|(name, _)| name).collect();
        let new = names.into_iter().filter(|name| !columns.iter().any(|column| column.name.eq_ignore_ascii_case(name)));
        columns.extend(new.map(|name| Column::new(name, DataType::TEXT)).collect::<Vec<_>>());
    }
    let (name, schema, format) = (files.name.clone(), files.schema.keyed(columns)?, files.format.clone());
    let table = SourceTable {
        id,
        name,
        schema,
        untyped,
        repeatable: true,
        starts_over: false,
        extract: if files.is_watched() { Extract::Follow } else { Extract::Plain },
        ops: vec![Op::Insert],
        format,
        detail: in_text.to_string(),
    };
    // A wrong header or separator shows before anything is created.
    if let Some(first) = listed.into_iter().next().filter(|_| !files.is_watched()) {
        FileReader::open(files, &table, Part::whole(first), None)?;
    }
    Ok(table)
}

/// How many of the table's columns come from the files' text and not from their paths.
pub fn columns_in_text(table: &SourceTable) -> Result<usize> {
    karez_core::from_json(&table.detail)
}

fn find_columns(files: &FileTable, listed: &[File]) -> Result<Vec<Column>> {
    if files.dialect.is_none() {
        let untyped = |column: &Column| {
            Column::new(&column.name, if column.data_type.is_json() { DataType::Json } else { DataType::TEXT })
        };
        return Some(survey_json(files, listed)?.iter().map(untyped).collect::<Vec<_>>())
            .filter(|columns| !columns.is_empty())
            .ok_or_else(|| nothing_to_infer_from(files));
    }
    for file in listed {
        if let (_, Top::Delimited(head)) = Records::open(files, &[], Part::whole(file.clone()), None)?
            && !head.names.is_empty()
        {
            return Ok(head.names.into_iter().map(|name| Column::new(name, DataType::TEXT)).collect());
        }
    }
    Err(nothing_to_infer_from(files))
}

fn nothing_to_infer_from(files: &FileTable) -> Error {
    Error::new(
        Code::Source,
        format!("{} has no header or JSON object to take the columns from", files.selection.address()),
    )
    .hint("check `path` and `file_format_type`, and that JSON starts with { or [; or list the columns in `schema`")
}

fn survey_json(files: &FileTable, listed: &[File]) -> Result<Vec<Column>> {
    let parts = split::cut(files, listed.iter().cloned().map(Part::whole).collect(), threads())?;
    let surveys = in_parallel(parts, |part| {
        let (mut records, Top::Json(layout)) = Records::open(files, &[], part, None)? else { unreachable!("JSON") };
        let mut survey = Survey::new(layout, files.parser.clone());
        while records.next(|text, at_end| survey.cut(text, at_end, &mut Cells::default()))?.is_some() {}
        Ok(survey.members)
    })?;
    let mut members = IndexMap::<String, TypeGuess>::new();
    for (name, guess) in surveys.into_iter().flatten() {
        let known = members.entry(name).or_default();
        *known = known.and(guess);
    }
    let columns = members.iter().map(|(name, guess)| Column::new(name, guess.data_type())).collect();
    *files.surveyed.lock().expect("no holder panics") = members;
    Ok(columns)
}

pub fn types(files: &FileTable, table: &SourceTable, notices: &mut Vec<String>) -> Result<Schema> {
    let mut schema = table.schema.clone();
    let columns = &mut schema.columns[..columns_in_text(table)?];
    let guesses = if files.dialect.is_some() {
        guess_delimited(files, table)?
    } else {
        let surveyed = files.surveyed.lock().expect("no holder panics");
        columns.iter().map(|column| surveyed.get(&column.name).copied().unwrap_or_default()).collect()
    };
    for (column, guess) in columns.iter_mut().zip(guesses) {
        column.data_type = guess.data_type();
        if guess == TypeGuess::AmbiguousDate {
            notices.push(format!("the column \"{}\" stays text: if it holds dates, they are ambiguous, so set `date_format` or `datetime_format`", column.name));
        }
    }
    Ok(schema)
}

fn guess_delimited(files: &FileTable, table: &SourceTable) -> Result<Vec<TypeGuess>> {
    let listed = files.evidence(files.selection.list()?.files)?;
    let parts = split::cut(files, listed.into_iter().map(Part::whole).collect(), threads())?;
    let guesses = in_parallel(parts, |part| {
        let FileReader { mut records, mut format, mut cells, columns, .. } =
            FileReader::open(files, table, part, None)?;
        let mut guesses = vec![TypeGuess::Nothing; columns.len()];
        while let Some((text, _)) = records.next(|text, at_end| format.cut(text, at_end, &mut cells))? {
            for (column, guess) in guesses.iter_mut().enumerate().filter(|(_, guess)| **guess != TypeGuess::Text) {
                cells.column(text, column).flatten().for_each(|cell| guess.see(cell, &files.parser));
            }
        }
        Ok(guesses)
    })?;
    let of_column = |column: usize| guesses.iter().fold(TypeGuess::Nothing, |all, part| all.and(part[column]));
    Ok((0..columns_in_text(table)?).map(of_column).collect())
}

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(16)
}

/// The results keep the order of the parts.
fn in_parallel<T: Send>(parts: Vec<Part>, read: impl Fn(Part) -> Result<T> + Sync) -> Result<Vec<T>> {
    let mut results: Vec<Option<Result<T>>> = parts.iter().map(|_| None).collect();
    let queue = Mutex::new(parts.into_iter().zip(&mut results));
    let next = || queue.lock().expect("no holder panics").next();
    std::thread::scope(|scope| {
        for _ in 0..threads() {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(part, result)| *result = Some(read(part))));
        }
    });
    results.into_iter().flatten().collect()
}

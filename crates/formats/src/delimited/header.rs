//! The top of a file: titles, the header, and the ways in which they go wrong.

use karez_core::names;

use super::tokenize::{Dialect, Start};
use crate::{Cells, Malformed};

pub struct HeaderRules<'a> {
    /// Rows to pass over, blank ones included.
    pub skip: u64,
    /// The next row names the columns.
    pub named: bool,
    /// The columns to find; none while they are being inferred.
    pub columns: &'a [String],
    /// The columns came from another file's header, so a further one here would be lost unnoticed.
    pub inferred: bool,
    /// The user chose the delimiter, so a lone column is no sign of a wrong one.
    pub delimiter_given: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Head {
    /// The bytes before the first row of data.
    pub length: usize,
    /// The header's names, or the given columns. Empty for a file with no header to read.
    pub names: Vec<String>,
    /// Where each of the given columns is in a record.
    pub fields: Vec<usize>,
    /// The header has a space after each delimiter, so such a space is no part of a value.
    pub spaced: bool,
}

struct Row {
    start: usize,
    end: usize,
    values: Vec<String>,
    valid_text: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.values.iter().filter(|value| !value.is_empty()).count()
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        names::find(name, self.values.iter().map(String::as_str))
    }

    fn is_spaced(&self, dialect: &Dialect, data: &[u8]) -> bool {
        let line = &data[self.start..self.end];
        let mut after =
            memchr::memmem::find_iter(line, &dialect.delimiter).map(|at| line.get(at + dialect.delimiter.len()));
        self.values.len() > 1 && after.all(|byte| byte == Some(&b' '))
    }

    /// The same names as `columns`, in any order.
    fn lists(&self, columns: &[String]) -> bool {
        self.filled() == columns.len() && columns.iter().all(|name| self.position_of(name).is_some())
    }
}

/// Reads rows one at a time. Each read looks at little more than that row, as most files have one header line.
struct Rows<'a> {
    dialect: &'a Dialect,
    data: &'a [u8],
    at_end: bool,
    position: usize,
    starved: bool,
}

impl Rows<'_> {
    fn next(&mut self) -> Result<Option<Row>, Malformed> {
        let (start, rest) = (self.position, &self.data[self.position..]);
        let (mut cells, mut lines, mut window) = (Cells::default(), Vec::new(), 256);
        let consumed = loop {
            let whole = window >= rest.len();
            let data = &rest[..window.min(rest.len())];
            let consumed = self.dialect.tokenize(data, Start::Record, whole && self.at_end, &mut cells, &mut lines);
            let consumed = consumed.map_err(|fault| Malformed { offset: start + fault.offset, ..fault })?;
            if consumed > 0 || whole {
                break consumed;
            }
            window *= 4;
        };
        self.starved = lines.is_empty() && !self.at_end;
        let Some(line) = lines.first() else { return Ok(None) };
        self.position += lines.get(1).map_or(consumed, |next| next.text.start as usize);
        let text = &rest[line.text.range()];
        let value = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        let values = match line.stray_quote {
            Some(_) => vec![value(text)],
            None => cells.spans[..line.fields].iter().map(|&span| value(cells.text(rest, span))).collect(),
        };
        Ok(Some(Row { start, end: self.position, values, valid_text: str::from_utf8(text).is_ok() }))
    }

    fn next_filled(&mut self) -> Result<Option<Row>, Malformed> {
        loop {
            match self.next()? {
                Some(row) if row.filled() == 0 => {}
                other => return Ok(other),
            }
        }
    }
}

impl Head {
    /// `None` asks for more data.
    pub fn read(dialect: &Dialect, rules: &HeaderRules, data: &[u8], at_end: bool) -> Result<Option<Self>, Malformed> {
        let mut rows = Rows { dialect, data, at_end, position: 0, starved: false };
        let mut skipped = None;
        for _ in 0..rules.skip {
            match rows.next()? {
                Some(row) => skipped = Some(row).filter(|row| row.filled() > 0).or(skipped),
                None => break,
            }
        }
        let length = rows.position;
        let first = rows.next_filled()?;
        let by_position =
            Self { length, names: rules.columns.into(), fields: (0..rules.columns.len()).collect(), spaced: false };
        match first {
            None if rows.starved => Ok(None),
            None => Ok(Some(by_position)),
            Some(header) if rules.named => {
                // What follows only helps to explain a bad header, so a fault in it can wait for its turn.
                let below: Vec<Row> = std::iter::from_fn(|| rows.next_filled().ok().flatten()).take(5).collect();
                Self::by_name(dialect, rules, header, &below, data).map(Some)
            }
            Some(first) => by_position.checked(dialect, rules, skipped, &first, data).map(Some),
        }
    }

    fn checked(
        mut self,
        dialect: &Dialect,
        rules: &HeaderRules,
        mut skipped: Option<Row>,
        first: &Row,
        data: &[u8],
    ) -> Result<Self, Malformed> {
        if first.values.len() == 1 && rules.columns.len() > 1 {
            wrong_delimiter(dialect, first, data)?;
        }
        if first.lists(rules.columns) {
            if rules.skip == 0 {
                let hint = "set `csv_use_header_line = true`, or `skip_header_row_number`";
                return Err(Malformed::new(first.start, "this line is a header, but the job reads it as data", hint));
            }
            // A blank line or a title has pushed the header down.
            self.length = first.end;
            skipped = Some(Row { values: first.values.clone(), ..*first });
        }
        self.spaced =
            skipped.as_ref().is_some_and(|header| header.lists(rules.columns) && header.is_spaced(dialect, data));
        let in_order = |row: &Row| rules.columns.iter().enumerate().all(|(i, name)| row.position_of(name) == Some(i));
        match skipped.filter(|header| header.lists(rules.columns) && !in_order(header)) {
            Some(header) => Err(Malformed::new(
                header.start,
                "the header has the schema's columns in another order",
                "set `csv_use_header_line = true` in place of `skip_header_row_number`, to match columns by name",
            )),
            None => Ok(self),
        }
    }

    fn by_name(
        dialect: &Dialect,
        rules: &HeaderRules,
        header: Row,
        below: &[Row],
        data: &[u8],
    ) -> Result<Self, Malformed> {
        let refusal = |message: String, hint: String| Err(Malformed::new(header.start, message, hint));
        if !header.valid_text {
            let hint = "set `encoding` to the one that the file was saved in, such as \"GBK\"";
            return refusal("the header has a byte that is invalid in the source's encoding".into(), hint.into());
        }
        let mut names = header.values.clone();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = format!("column_{}", index + 1);
        }
        let position_of = |name: &String| names::find(name, names.iter().map(String::as_str));
        let missing = rules.columns.iter().find(|name| position_of(name).is_none());
        if missing.is_some() || rules.columns.is_empty() {
            let is_header = |row: &&Row| match missing {
                Some(_) => rules.columns.iter().all(|name| row.position_of(name).is_some()),
                None => {
                    header.filled() * 2 <= row.filled() && (header.filled() == 1 || row.filled() > header.values.len())
                }
            };
            let lone_column = header.values.len() == 1 && (missing.is_some() || !rules.delimiter_given);
            let real_header = below.iter().find(is_header);
            let title = real_header.is_some() && below.iter().rev().take(2).all(|row| row.values.len() > 1);
            // The rows below share a real separator with this line, and do not share a title's punctuation.
            let other = dialect.likelier_delimiter(&data[header.start..header.end]);
            let shared = other.is_some_and(|other| below.iter().all(|row| row.values.concat().contains(other)));
            if lone_column && (shared || !title) {
                wrong_delimiter(dialect, &header, data)?;
            }
            if let Some(real) = real_header.filter(|_| title || missing.is_some()) {
                let above = memchr::memchr_iter(b'\n', &data[..real.start]).count().max(1);
                let hint = format!("set `skip_header_row_number = {above}` to pass over what stands above the header");
                return refusal("this line looks like a title above the header".into(), hint);
            }
        }
        if let Some(name) = missing {
            let hint = names::suggest(name, header.values.iter().map(String::as_str));
            return refusal(format!("the header has no column \"{name}\""), hint);
        }
        let used = names.iter().filter(|name| rules.columns.is_empty() || rules.columns.contains(name));
        if let Some(name) = names::repeated(used.map(String::as_str)) {
            return refusal(format!("the header names \"{name}\" twice"), "rename one of the two".into());
        }
        let fields: Vec<usize> = rules.columns.iter().filter_map(position_of).collect();
        if let Some(extra) = (0..names.len()).find(|index| rules.inferred && !fields.contains(index)) {
            let message = format!("the header has the column \"{}\", which the first file lacks", names[extra]);
            return refusal(message, "list the columns to load in `schema`".into());
        }
        Ok(Self { length: header.end, names, fields, spaced: header.is_spaced(dialect, data) })
    }
}

fn wrong_delimiter(dialect: &Dialect, row: &Row, data: &[u8]) -> Result<(), Malformed> {
    let Some(other) = dialect.likelier_delimiter(&data[row.start..row.end]) else { return Ok(()) };
    let shown = |delimiter: &str| format!("{delimiter:?}").replace("\\u{1}", "\\u0001");
    let (other, ours) = (shown(other), shown(&String::from_utf8_lossy(&dialect.delimiter)));
    let message = format!("the fields seem to be separated by {other}, but the job's separator is {ours}");
    Err(Malformed::new(row.start, message, format!("set `field_delimiter = {other}`")))
}

impl Dialect {
    /// How many fields the first record has, or none if it cannot be read.
    pub fn width(&self, data: &[u8]) -> usize {
        let mut lines = Vec::new();
        self.tokenize(data, Start::Record, true, &mut Cells::default(), &mut lines).ok();
        lines.first().map_or(0, |line| line.fields)
    }
}

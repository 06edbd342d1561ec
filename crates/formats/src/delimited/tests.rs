use super::*;

fn csv(delimiter: &str) -> Dialect {
    Dialect { delimiter: delimiter.into(), quote: Some(b'"'), escape: None }
}

type Rows = Vec<Vec<Option<String>>>;

/// Reads as a file reader does, with `step` more bytes each time. Also returns where records start.
fn read(dialect: &Dialect, width: usize, data: &[u8], step: usize) -> (Rows, Vec<usize>) {
    let mut format = Delimited::new(dialect.clone(), width, (0..width).collect(), &[]).keep_empty_rows(true);
    let (mut rows, mut starts, mut cells) = (Rows::new(), Vec::new(), Cells::default());
    let (mut start, mut end) = (0, 0);
    while start < data.len() {
        end = data.len().min(end + step);
        let window = &data[start..end];
        let consumed = format.cut(window, end == data.len(), &mut cells).unwrap();
        assert!(cells.faults.is_empty(), "{:?}", cells.faults);
        for (row, record) in cells.records.iter().enumerate() {
            let cell = |column| {
                cells.column(window, column).nth(row).unwrap().map(|text| String::from_utf8(text.into()).unwrap())
            };
            rows.push((0..width).map(cell).collect());
            starts.push(start + record.text.start as usize);
        }
        start += consumed;
    }
    (rows, starts)
}

#[test]
fn written_rows_read_back_and_boundaries_are_record_starts() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut boundaries = 0;
    for _ in 0..300 {
        let delimiter = random.choice([",", "\t", "|+|", "，"]).unwrap();
        let line_end = random.choice(["\n", "\r\n", "\r"]).unwrap();
        let pieces = ["a", "中", " ", "\"", "\n", "\r\n", delimiter, "\",\"", "x\"y"];
        let mut cell = |_| {
            random.bool().then(|| (0..random.usize(..4)).map(|_| random.choice(pieces).unwrap()).collect::<String>())
        };
        let rows: Rows = (0..30).map(|_| (0..3).map(&mut cell).collect()).collect();
        let write = |cell: &Option<String>| match cell {
            Some(text) if ["a", "中", "x\"y"].contains(&text.as_str()) => text.clone(),
            Some(text) => format!("\"{}\"", text.replace('"', "\"\"")),
            None => String::new(),
        };
        let text: String =
            rows.iter().map(|row| row.iter().map(write).collect::<Vec<_>>().join(delimiter) + line_end).collect();
        let (found, starts) = read(&csv(delimiter), 3, text.as_bytes(), random.usize(1..200));
        assert_eq!(found, rows, "{text:?}");
        for newline in memchr::memchr_iter(b'\n', text.as_bytes()) {
            if let Some(offset) = csv(delimiter).certain_boundary(&text.as_bytes()[newline + 1..]) {
                assert!(starts.contains(&(newline + 1 + offset)), "{text:?} after {newline}");
                boundaries += 1;
            }
        }
    }
    assert!(boundaries > 1000);
}

#[test]
fn escapes_and_padding_around_quotes() {
    let dialect = Dialect { escape: Some(b'\\'), ..csv(",") };
    let (rows, _) = read(&dialect, 3, br#""a\"b\\", "c,d" ,"C:\x""#, 100);
    assert_eq!(rows, [[r#"a"b\"#, "c,d", r"C:\x"].map(|text| Some(text.to_owned()))]);
}

#[test]
fn random_bytes_end_in_rows_or_an_error() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let data: Vec<u8> = (0..random.usize(1..150)).map(|_| *random.choice(b"a,|\"\\\n\r \xff").unwrap()).collect();
        let dialect = Dialect { escape: random.bool().then_some(b'\\'), ..csv(random.choice([",", "||"]).unwrap()) };
        let outcome = Delimited::new(dialect, 2, vec![0, 1], &[]).cut(&data, true, &mut Cells::default());
        assert!(outcome.as_ref().map_or_else(|fault| fault.offset < data.len(), |&consumed| consumed > 0), "{data:?}");
    }
}

fn head(text: &str, skip: u64, named: bool, columns: &[&str]) -> Result<Head, String> {
    let columns: Vec<String> = columns.iter().map(|name| name.to_string()).collect();
    let rules = HeaderRules { skip, named, columns: &columns, inferred: false, delimiter_given: false };
    Head::read(&csv(","), &rules, text.as_bytes(), true).map(Option::unwrap).map_err(|fault| fault.error.to_string())
}

#[test]
fn headers_match_by_name_whatever_their_case_and_order() {
    let found = head("\n,,\n Name ,extra,ID,\nann,x,1,\n", 0, true, &["id", "name"]).unwrap();
    assert_eq!((found.length, found.fields, found.names.len()), (21, vec![2, 0], 3));
    assert_eq!(head("\nid,name\n1,a\n", 1, false, &["id", "name"]).unwrap().length, 9);
    assert_eq!(head("Report\n\nid,name\n1,a\n", 2, true, &[]).unwrap().names, ["id", "name"]);
}

#[test]
fn a_doubtful_top_of_file_names_the_cause_and_the_option() {
    let both: &[&str] = &["id", "name"];
    for (text, skip, named, columns, words) in [
        ("id;name\n1;a\n", 0, true, &[][..], "field_delimiter = \";\""),
        ("id;price\n1;2,5\n2;3,5\n", 0, true, both, "field_delimiter = \";\""),
        ("id;price\n1;2,5\n2;3,5\n", 0, true, &[], "field_delimiter = \";\""),
        ("\"id\"\t\"name\"\n", 0, true, both, "field_delimiter = \"\\t\""),
        ("1|a\n", 0, false, both, "field_delimiter = \"|\""),
        ("Report\n\nid,name\n1,a\n", 0, true, &[], "skip_header_row_number = 2"),
        ("Report,\nid,name\n1,a\n", 0, true, &[], "skip_header_row_number = 1"),
        ("Report, 2024\nid,name\n1,a\n", 0, true, both, "skip_header_row_number = 1"),
        ("id,name\n1,a\n", 0, false, both, "csv_use_header_line"),
        ("name,id\na,1\n", 1, false, both, "another order"),
        ("id,nmae\n1,a\n", 0, true, both, "did you mean `nmae`"),
        ("id,id\n1,a\n", 0, true, &[], "twice"),
    ] {
        let error = head(text, skip, named, columns).unwrap_err();
        assert!(error.contains(words), "{text:?}: {error}");
    }
}

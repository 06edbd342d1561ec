use super::*;
use crate::{ColumnView, cast};

fn read_with(parser: &Parser, data_type: &str, text: &str) -> Result<String, String> {
    let data_type: DataType = data_type.parse().unwrap();
    let (array, misfits) = parser.column(&data_type, [Some(text.as_bytes())].into_iter());
    match misfits.into_iter().next() {
        Some((_, misfit)) => Err(format!("{} ({})", misfit.reason, misfit.hint.unwrap_or_default())),
        None => Ok(ColumnView::of(&array).get(0).map_or("NULL".into(), |value| to_string(&value, &data_type))),
    }
}

fn parser(format: TextFormat, fit: Fit) -> Parser {
    Parser::new(&format, fit).unwrap()
}

#[test]
fn ordinary_spellings_are_read() {
    for (data_type, text, expected) in [
        ("int", " 42 ", "42"),
        ("int", "007", "7"),
        ("int", "+5.00", "5"),
        ("int", "1e3", "1000"),
        ("decimal(5,2)", "−１２．５", "-12.50"),
        ("int", "  ", "NULL"),
        ("bigint", "-9223372036854775808", "-9223372036854775808"),
        ("decimal(12,6)", "0.000123", "0.000123"),
        ("decimal(5,2)", "-.5", "-0.50"),
        ("decimal(5,2)", "1.2300", "1.23"),
        ("decimal(5,2)", "nan", "NaN"),
        ("decimal(38,0)", "99999999999999999999999999999999999999", "99999999999999999999999999999999999999"),
        ("decimal", "1.50e-40", "0.000000000000000000000000000000000000000150"),
        ("decimal", "-0.0", "0.0"),
        ("decimal", "12E2", "1200"),
        ("decimal", "-inf", "-Infinity"),
        ("double", "5e-324", "5e-324"),
        ("double", "-0", "-0.0"),
        ("float", "4.3", "4.3"),
        ("boolean", "YES", "true"),
        ("date", "2024/1/2", "2024-01-02"),
        ("date", "2024年1月2日", "2024-01-02"),
        ("date", "20240102", "2024-01-02"),
        ("date", "2-Jan-2024", "2024-01-02"),
        ("date", "January 2, 2024", "2024-01-02"),
        ("date", "2024-01-02 00:00:00", "2024-01-02"),
        ("date", "0001-01-01", "0001-01-01"),
        ("date", "-infinity", "-infinity"),
        ("time", "3:04 PM", "15:04:00"),
        ("timestamp", "2024-01-02T03:04:05.120Z", "2024-01-02 03:04:05.12"),
        ("timestamp", "2024/1/2 3:04", "2024-01-02 03:04:00"),
        ("timestamp", "2024年1月2日 下午3时4分5秒", "2024-01-02 15:04:05"),
        ("timestamp", "20240102030405", "2024-01-02 03:04:05"),
        ("timestamp", "1969-12-31 23:59:59.999999", "1969-12-31 23:59:59.999999"),
        ("timestamp", "9999-12-31 23:59:59", "9999-12-31 23:59:59"),
        ("timestamp_tz", "2024-01-02T03:04:05+08:00", "2024-01-01 19:04:05+00:00"),
        ("char(2)", "中文  ", "中文"),
        ("uuid", "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("map<int,array<date>>", r#"{ "1": ["2024/1/2", null] }"#, r#"{"1":["2024-01-02",null]}"#),
    ] {
        assert_eq!(read_with(&Parser::default(), data_type, text).as_deref(), Ok(expected), "{text} as {data_type}");
    }
}

#[test]
fn values_that_would_change_are_refused_with_the_cause() {
    for (data_type, text, cause) in [
        ("int", "2147483648", "out of range"),
        ("int", "1.5", "would be rounded"),
        ("int", "1,234", "thousands_separator"),
        ("int", "N/A", "null_format"),
        ("int", "-", "not a number"),
        ("decimal(5,2)", "1.234", "would be rounded"),
        ("decimal(5,2)", "1000", "out of range"),
        ("decimal(5,2)", "Infinity", "out of range"),
        ("decimal", "1e30000", "not a number"),
        ("float", "1e39", "out of range"),
        ("double", "1e-400", "out of range"),
        ("date", "01/02/2024", "date_format"),
        ("date", "2023-02-29", "not a valid date"),
        ("date", "0000-00-00", "not a valid date"),
        ("date", "2024-01-02 03:00:00", "time of day"),
        ("timestamp", "2024-01-02 03:04:05.1234567", "would be rounded"),
        ("timestamp", "2024-01-02T03:04:05+08:00", "UTC offset"),
        ("timestamp_tz", "2024-01-02 03:04:05", "no UTC offset"),
        ("varchar(2)", "ab ", "too long"),
        ("array<int>", "[1, 2.5]", "bad element"),
        ("json", "{", "not valid JSON"),
    ] {
        let error = read_with(&Parser::default(), data_type, text).unwrap_err();
        assert!(error.contains(cause), "{text} as {data_type}: {error}");
    }
}

#[test]
fn formats_settle_ambiguous_spellings() {
    let format = TextFormat {
        date: Some("dd/MM/yyyy".into()),
        datetime: Some("dd/MM/yyyy HH:mm:ss.SSS".into()),
        zone: Some("Europe/Berlin".into()),
        decimal_separator: Some(','),
        thousands_separator: Some('.'),
        time: None,
    };
    let read = |data_type, text| read_with(&parser(format.clone(), Fit::Declared), data_type, text);
    assert_eq!(read("date", "01/02/2024").unwrap(), "2024-02-01");
    assert_eq!(read("timestamp_tz", "01/02/2024 03:04:05.678").unwrap(), "2024-02-01 02:04:05.678+00:00");
    assert_eq!(read("timestamp", "2024-07-01T00:00:00Z").unwrap(), "2024-07-01 02:00:00");
    assert!(read("timestamp_tz", "2024-03-31 02:30:00").unwrap_err().contains("change of the clocks"));
    assert_eq!(read("decimal(9,2)", "1.234,5").unwrap(), "1234.50");
    assert_eq!(read("double", "1.234").unwrap(), "1234.0");
    assert!(read("decimal(9,2)", "1.5").is_err());
}

#[test]
fn rounding_happens_only_when_asked_for() {
    let (round, exact) = (parser(TextFormat::default(), Fit::Round), parser(TextFormat::default(), Fit::Exact));
    assert_eq!(read_with(&round, "decimal(5,2)", "-9.995").unwrap(), "-10.00");
    assert_eq!(read_with(&round, "decimal(5,2)", "0.0009").unwrap(), "0.00");
    assert_eq!(read_with(&round, "int", "0.5").unwrap(), "1");
    assert_eq!(read_with(&round, "timestamp(0)", "2024-01-02 23:59:59.5").unwrap(), "2024-01-03 00:00:00");
    assert!(read_with(&round, "varchar(1)", "ab").is_err());
    assert_eq!(read_with(&exact, "double", "0.10000000000000001").unwrap(), "0.1");
    assert!(read_with(&exact, "double", "9007199254740993").is_err());
    assert!(read_with(&exact, "float", "0.123456789").is_err());
}

#[test]
fn an_invalid_byte_spoils_only_its_own_row() {
    let cells: [Option<&[u8]>; 4] = [Some(b"a\xe4"), Some(b"\xb8\xad"), None, Some("中".as_bytes())];
    let (array, misfits) = Parser::default().column(&DataType::TEXT, cells.into_iter());
    assert_eq!(misfits.iter().map(|(row, _)| *row).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(ColumnView::of(&array).bytes(3), Some("中".as_bytes()));
    assert!(ColumnView::of(&array).is_null(2));
}

#[test]
fn short_cuts_agree_with_the_general_parser() {
    let mut random = fastrand::Rng::with_seed(1);
    let types =
        ["smallint", "bigint", "decimal(6,2)", "decimal(38,20)", "decimal", "float", "double", "date", "timestamp(3)"];
    let types = types.map(|name| name.parse::<DataType>().unwrap());
    let samples = ["-12.50", "0.001", "123456789012345678", "2024-02-29", "2024-01-02 03:04:05.678", "1e5", "0"];
    for round in 0..20_000 {
        let parser = parser(TextFormat::default(), if round % 2 == 0 { Fit::Exact } else { Fit::Declared });
        let mut text = random.choice(samples).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(..3) {
            let at = random.usize(..text.len());
            text[at] = *random.choice(b"0123456789-.:+ e").unwrap();
        }
        text.truncate(text.len() - random.usize(..2));
        let data_type = random.choice(&types).unwrap();
        let (array, misfits) = parser.column(data_type, [Some(text.as_slice())].into_iter());
        let by_column = misfits.is_empty().then(|| ColumnView::of(&array).get(0));
        assert_eq!(by_column, parser.value(data_type, &text).ok(), "{} as {data_type}", names::excerpt(&text));
    }
}

#[test]
fn casts_keep_the_value_or_report_it() {
    let exact = parser(TextFormat::default(), Fit::Exact);
    let convert = |from: &str, text: &str, to: &str| {
        let (from, to): (DataType, DataType) = (from.parse().unwrap(), to.parse().unwrap());
        let (array, _) = Parser::default().column(&from, [Some(text.as_bytes())].into_iter());
        let (array, misfits) = cast(&array, &from, &to, &exact);
        misfits.is_empty().then(|| to_string(&ColumnView::of(&array).get(0).unwrap(), &to))
    };
    assert_eq!(convert("float", "4.3", "double").unwrap(), "4.3");
    assert_eq!(convert("boolean", "true", "int").unwrap(), "1");
    assert_eq!(convert("date", "2024-01-02", "timestamp").unwrap(), "2024-01-02 00:00:00");
    assert_eq!(convert("bytes", "hi", "string").unwrap(), "\\x6869");
    assert_eq!(convert("string", "\\x6869", "bytes").unwrap(), "\\x6869");
    assert_eq!(convert("bigint", "40000", "smallint"), None);
    assert_eq!(convert("decimal(5,3)", "1.234", "decimal(9,2)"), None);
}

#[test]
fn inference_keeps_codes_as_text() {
    let infer = |cells: &[&str]| {
        let mut guess = TypeGuess::default();
        cells.iter().for_each(|cell| guess.see(cell.as_bytes(), &Parser::default()));
        guess.data_type().to_string()
    };
    assert_eq!(infer(&["1", "", "-20"]), "bigint");
    assert_eq!(infer(&["1", "007"]), "string");
    assert_eq!(infer(&["+8613800000000"]), "string");
    assert_eq!(infer(&["12E4"]), "string");
    assert_eq!(infer(&["1.5", "2", "0.125"]), "decimal(38,3)");
    assert_eq!(infer(&["12345678901234567890123"]), "decimal(38,0)");
    assert_eq!(infer(&["2024/1/2", "2024-01-02 03:04:05"]), "timestamp");
    assert_eq!(infer(&["2024-01-02T03:04:05Z"]), "timestamp_tz");
    assert_eq!(infer(&["01/02/2024"]), "string");
    assert_eq!(infer(&["TRUE", "false"]), "boolean");
}

#[test]
fn dates_agree_with_the_calendar() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..20_000 {
        let year = if random.bool() { random.i16(1..=9999) } else { 100 * random.i16(1..=99) };
        let (month, day) = (random.i8(0..=13), random.choice([0, 1, 15, 28, 29, 30, 31, 32]).unwrap());
        let text = format!("{year:04}-{month:02}-{day:02}");
        let expected = jiff::civil::Date::new(year, month, day).ok().map(|_| text.clone());
        assert_eq!(read_with(&Parser::default(), "date", &text).ok(), expected);
    }
}

use karez_core::Schema;
use karez_core::text::Parser;

use super::*;

/// Rows as JSON, and bad rows as their reasons. The text arrives `step` bytes at a time.
fn read(text: &str, columns: &[(&str, &str, Option<&str>)], step: usize) -> Result<Vec<String>, String> {
    let schema =
        Schema::keyless(columns.iter().map(|(name, kind, _)| Column::new(*name, kind.parse().unwrap())).collect());
    let declared =
        columns.iter().map(|(name, kind, path)| serde_json::json!({ "name": name, "type": kind, "path": path }));
    let paths: Vec<_> = declared.map(|column| serde_json::from_value(column).unwrap()).collect();
    let data = text.as_bytes();
    let mut format = Json::new(Layout::of(data, true).unwrap(), &schema.columns, &paths).unwrap();
    let (mut rows, mut cells, mut start, mut end) = (Vec::new(), Cells::default(), 0, 0);
    while start < data.len() {
        end = data.len().min(end + step);
        let window = &data[start..end];
        start += format.cut(window, end == data.len(), &mut cells).map_err(|fault| fault.error.message)?;
        let (batch, bad_rows) = cells.to_batch(window, 0, &schema.columns, &Parser::default());
        rows.extend((0..batch.len()).map(|row| batch.row_as_json(&schema, row)));
        rows.extend(bad_rows.into_iter().map(|row| row.reason));
    }
    Ok(rows)
}

const COLUMNS: [(&str, &str, Option<&str>); 2] = [("id", "int", None), ("s", "string", None)];

#[test]
fn every_layout_gives_the_same_rows() {
    let records = [r#"{"id":1,"s":"a}\"\u4e2d"}"#, r#"{"\u0053":"","ID":"2","x":{"y":[1]}}"#, r#"{"id":3,"ID":9}"#];
    let pretty = records.map(|record| record.replacen('{', "{\n  ", 1));
    let expected = [r#"{"id":1,"s":"a}\"中"}"#, r#"{"id":2,"s":""}"#, r#"{"id":3,"s":null}"#];
    for text in [records.join("\r\n\n"), format!(" [{}]\n", records.join(" ,\n")), pretty.join("\n"), records.concat()]
    {
        for step in [1, 7, 1000] {
            assert_eq!(read(&text, &COLUMNS, step).unwrap(), expected, "{text}");
        }
    }
    assert_eq!(read("[ ]", &COLUMNS, 1), Ok(Vec::new()));
}

#[test]
fn an_array_cut_short_anywhere_is_noticed() {
    let text = r#"[{"id":1}, {"id":2}]"#;
    for length in 1..text.len() {
        assert_eq!(read(&text[..length], &COLUMNS, 3).unwrap_err(), "the JSON ends too soon", "{length}");
    }
}

#[test]
fn paths_reach_nested_values_and_digits_are_kept() {
    let columns = [
        ("id", "decimal", Some("/user/id")),
        ("tag", "string", Some("$.tags[1]")),
        ("user", "json", None),
        ("raw", "bytes", Some("$['a.b']")),
    ];
    let rows = read(r#"{"user":{"id":0.10000000000000000001},"tags":["x","y"],"a.b":"aGk="}"#, &columns, 999).unwrap();
    assert_eq!(rows, [r#"{"id":0.10000000000000000001,"tag":"y","user":{"id":0.10000000000000000001},"raw":"aGk="}"#]);
}

#[test]
fn a_bad_line_spoils_only_itself() {
    let deep = format!("{{\"s\":{}{}}}", "[".repeat(300), "]".repeat(300));
    let rows = read(&format!("{{\"id\":1\n{{\"id\":2}}\n5\n{{\"other\":1}}\n{deep}\n"), &COLUMNS, 9999).unwrap();
    assert_eq!(rows[0], r#"{"id":2,"s":null}"#);
    for (row, words) in
        rows[1..].iter().zip(["not valid JSON", "not a JSON object", "none of the schema's", "limit of 200"])
    {
        assert!(row.contains(words), "{row}");
    }
    assert_eq!(rows.len(), 5);
}

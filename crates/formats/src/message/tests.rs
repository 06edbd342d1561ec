use karez_core::options::SchemaOptions;
use karez_core::{Op, Schema};
use serde_json::json;

use super::*;

fn decoder(format: MessageFormat, columns: &str) -> (Decoder, Schema) {
    let column = |text: &str| {
        let words: Vec<&str> = text.split(' ').collect();
        json!({ "name": words[0], "type": words[1], "encoded_as": words.get(2) })
    };
    let options: SchemaOptions =
        serde_json::from_value(json!({ "columns": columns.split(", ").map(column).collect::<Vec<_>>() })).unwrap();
    let table = MessageTable {
        takes: Takes::one(Some("item".into())),
        null_text: None,
        columns: options.columns().unwrap(),
        declared: options.columns.clone(),
        key: vec![0],
        parser: Parser::default(),
    };
    (Decoder::new(&format, encoding_rs::UTF_8, vec![table.clone()]).unwrap(), Schema::keyless(table.columns))
}

/// Each row, and then each fault. A message that starts with `key ` has only that key.
fn read(format: MessageFormat, columns: &str, messages: &[&str]) -> Vec<String> {
    let (mut decoder, schema) = decoder(format, columns);
    for (text, number) in messages.iter().zip(0..) {
        let key = text.strip_prefix("key ").map(str::as_bytes);
        decoder
            .push(&Message { number, key, value: key.is_none().then_some(text.as_bytes()), is_ordered: true }, |_| {
                true
            });
    }
    let Some(Decoded { batch, bad_rows, .. }) = decoder.take().pop() else { return Vec::new() };
    let sign = |row| ["+", "<", ">", "-"][Op::ALL.iter().position(|op| *op == batch.op(row)).unwrap()];
    let rows =
        (0..batch.len()).map(|row| format!("{} {}", sign(row), batch.row_as_json(&schema, row).replace('"', "'")));
    rows.chain(bad_rows.iter().map(|row| format!("{}: {}", row.origin >> ROW_BITS, row.reason))).collect()
}

fn changes(template: Template, columns: &str, messages: &[&str]) -> Vec<String> {
    read(MessageFormat::Changes(template.into()), columns, messages)
}

#[test]
fn canal_rows_take_their_old_keys_from_what_changed() {
    let messages = [
        r#"{"database":"shop","table":"item","type":"UPDATE","data":[{"id":"2","n":null,"b":"ÿ\u0000"},{"id":"5","n":"x","b":null}],"old":[{"id":"1"},{"n":null}]}"#,
        r#"{"database":"shop","table":"item","type":"DELETE","data":[{"id":"2","n":"x"}],"old":null}"#,
        r#"{"database":"shop","table":"item","type":"ALTER","data":null,"isDdl":true}"#,
        r#"{"database":"shop","table":"other","type":"WHATEVER"}"#,
        r#"{"database":"shop","table":"item","type":"REPLACE","data":[]}"#,
        r#"{"database":"shop","table":"item","type":"INSERT","data":[{"id":"7"},{"x":1}]}"#,
        r#"{"op":"c"}"#,
        "key 2",
    ];
    assert_eq!(
        changes(Template::canal(), "id int, n string, b bytes", &messages),
        [
            "< {'id':1,'n':null,'b':null}",
            "> {'id':2,'n':null,'b':'/wA='}",
            "> {'id':5,'n':'x','b':null}",
            "- {'id':2,'n':null,'b':null}",
            "4: the message has the unknown operation \"REPLACE\"",
            "5: the message has a row with none of the schema's columns",
            "6: the message has no operation at /type",
        ]
    );
}

#[test]
fn one_message_can_add_one_to_every_key() {
    let shift = r#"{"table":"item","type":"UPDATE","data":[{"id":"2"},{"id":"3"}],"old":[{"id":"1"},{"id":"2"}]}"#;
    assert_eq!(
        changes(Template::canal(), "id int", &[shift]),
        ["< {'id':1}", "< {'id':2}", "> {'id':2}", "> {'id':3}"]
    );
}

#[test]
fn what_an_update_leaves_out_is_absent_and_not_null() {
    let ogg = [
        r#"{"table":"S.ITEM","op_type":"U","after":{"ID":1,"N":null}}"#,
        r#"{"table":"S.ITEM","op_type":"U","before":{"ID":1},"after":{"AT":"2024-03-01:10:00:00"}}"#,
    ];
    assert_eq!(
        changes(Template::ogg(), "id int, n string, at timestamp", &ogg),
        ["> {'id':1,'n':null}", "> {'id':1,'at':'2024-03-01 10:00:00'}"]
    );
    let after = r#""after":{"id":1,"n":"__debezium_unavailable_value","b":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="},"source":{"table":"item"}"#;
    let debezium =
        [format!(r#"{{"op":"u","before":{{"id":1,"n":null}},{after}}}"#), format!(r#"{{"op":"c",{after}}}"#)];
    assert_eq!(
        changes(Template::debezium(), "id int, n string, b bytes", &[&debezium[0], &debezium[1]]),
        ["> {'id':1}", "1: the message inserts a row without one of its values, as after a change of key"]
    );
}

#[test]
fn logical_types_come_from_the_schema_or_the_job() {
    let field = |name: &str, kind: &str| json!({ "field": name, "name": kind, "parameters": { "scale": "2" } });
    let fields = [
        field("d", "io.debezium.time.Date"),
        field("t", "io.debezium.time.MicroTime"),
        field("at", "io.debezium.time.NanoTimestamp"),
        field("p", "org.apache.kafka.connect.data.Decimal"),
        field("v", "io.debezium.data.VariableScaleDecimal"),
        field("bits", "io.debezium.data.Bits"),
    ];
    let after = json!({ "id": 1, "d": -1, "t": 3_723_000_004i64, "at": -1000, "p": "/zg=", "v": { "scale": 6, "value": "ew==" }, "bits": "AQI=", "j": "[1]" });
    let payload = json!({ "op": "r", "source": { "table": "item" }, "after": after });
    let whole = json!({ "schema": { "fields": [{ "field": "after", "type": "struct", "fields": fields }] }, "payload": payload });
    let expected =
        "+ {'id':1,'d':'1969-12-31','t':'01:02:03.000004','at':'1969-12-31 23:59:59.999999','p':-2.00,'v':0.000123";
    let columns = "id int, d date, t time, at timestamp, p decimal(5,2), v numeric, bits int, j json";
    assert_eq!(
        changes(Template::debezium(), columns, &[&whole.to_string(), &payload.to_string()]),
        [
            format!("{expected},'bits':513,'j':[1]}}"),
            "1: the message holds \"3723000004\", which is not a time unless its unit is known".into()
        ]
    );
    let declared = "id int, d date, t time epoch_micros, at timestamp epoch_nanos, p decimal(5,2) base64_decimal, v numeric base64_decimal";
    assert_eq!(changes(Template::debezium(), declared, &[&payload.to_string()]), [format!("{expected}}}")]);
}

#[test]
fn tencent_values_are_found_by_position() {
    let message = |kind: &str, columns: &[&str], old, new| {
        let columns: Vec<_> = columns.iter().map(|name| json!({ "name": name })).collect();
        json!({ "messageType": kind, "schemaName": "s", "tableName": "item", "columns": columns, "oldColumns": old, "newColumns": new }).to_string()
    };
    let messages = [
        message("INSERT", &["at", "id", "b"], json!(null), json!(["1700000000000", "1", "0xff"])),
        message("UPDATE", &["id", "at", "b"], json!(["1", null, null]), json!(["2", "0000-00-00 00:00:00", null])),
        message("DELETE", &["id"], json!(["2"]), json!(null)),
        message("INSERT", &["id", "b"], json!(null), json!(["2"])),
    ];
    assert_eq!(
        changes(Template::tencent(), "id int, at timestamp_tz, b bytes", &messages.each_ref().map(String::as_str)),
        [
            "+ {'id':1,'at':'2023-11-14 22:13:20+00:00','b':'/w=='}",
            "< {'id':1,'at':null,'b':null}",
            "> {'id':2,'at':null,'b':null}",
            "- {'id':2,'at':null,'b':null}",
            "3: the message has 1 values for its 2 columns",
        ]
    );
}

#[test]
fn plain_messages_are_rows_and_keys_alone_are_deletes() {
    let deletes = ["key 1", "key \"1\"", r#"key {"id":1}"#, r#"key {"schema":{},"payload":{"id":1}}"#];
    assert_eq!(read(MessageFormat::Json, "id int, n string", &deletes), ["- {'id':1,'n':null}"; 4]);
    let rows = ["+ {'id':1,'n':'a\\nb'}", "+ {'id':2,'n':null}"];
    assert_eq!(
        read(MessageFormat::Json, "id int, n string", &["\u{feff}[{\"id\":1,\"n\":\"a\\nb\"}, {\"ID\":2}]\n"]),
        rows
    );
    assert_eq!(read(MessageFormat::Csv(b";".into()), "id int, n string", &["1;\"a\nb\"\r\n2;", ""]), rows);
    assert_eq!(read(MessageFormat::Text(b"||".into()), "id int, n string", &["1||a\nb\n", "2||"]), rows);
}

#[test]
fn damaged_messages_never_spoil_their_neighbours() {
    let good = r#"{"database":"s","table":"item","type":"UPDATE","data":[{"id":"2","n":"b\n"}],"old":[{"id":"1"}]}"#;
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let mut damaged = good.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..damaged.len());
            damaged.splice(at..(at + random.usize(..12)).min(damaged.len()), random.choice(*b"[]{}\",:n1\\"));
        }
        let found = changes(Template::canal(), "id int, n string", &[good, str::from_utf8(&damaged).unwrap(), good]);
        assert!(found.iter().filter(|row| *row == "> {'id':2,'n':'b\\n'}").count() >= 2, "{found:?}");
    }
}

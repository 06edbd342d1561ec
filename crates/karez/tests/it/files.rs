//! Files as people save them, and files that are wrong.

use std::io::Write;

use crate::support::{Bench, Ended, Server, csv, job};

const TYPED: &str = "schema { fields { id = int, name = string, day = date } }";
const CLEAN: &str = "id,name,day\n1,张三,2024-01-02\n2,\"b, \"\"c\"\"\",\n";
const ROWS: [&str; 2] = [r#"{"id":1,"name":"张三","day":"2024-01-02"}"#, r#"{"id":2,"name":"b, \"c\"","day":null}"#];

fn print(bench: &Bench, source: &str) -> Ended {
    bench.write("print.conf", format!("source {{ {source} }}\nsink {{ Console {{}} }}"));
    bench.karez(&["run", "print.conf"])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into()
}

#[test]
fn ordinary_files_give_the_same_rows() {
    let bench = Bench::new(Server::Sqlite);
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = r#"{"id":1,"name":"张三","day":"2024/1/2"}"#.to_owned() + "\n" + r#"{"name":"b, \"c\"","id":2}"#;
    let cases: Vec<(&str, Vec<u8>, &str)> = vec![
        ("data.csv", CLEAN.into(), ""),
        ("data.csv", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(), ""),
        ("data.csv", CLEAN.replace('\n', "\r").trim_end().into(), ""),
        ("data.csv", format!("\n{}\n,,\n \n", CLEAN.replace('\n', "\n\n")).into(), ""),
        ("data.csv", CLEAN.replace('\n', ",\n").into(), ""),
        ("data.csv", CLEAN.replace("1,", " 1 ,").replace("2024-01-02", "2024年1月2日").into(), ""),
        ("data.csv", CLEAN.replace("2024-01-02", "02/01/2024").into(), "date_format = \"dd/MM/yyyy\""),
        ("data.csv", format!("Report, May\n\n{CLEAN}").into(), "skip_header_row_number = 2"),
        (
            "data.csv",
            "id|+|name|+|day\n1|+|张三|+|2024-01-02\n2|+|b, \"c\"|+|\\N".into(),
            "field_delimiter = \"|+|\", null_format = \"\\\\N\"",
        ),
        (
            "data.csv",
            "id\tname\tday\n1\t张三\t2024-01-02\n2\tb, \"c\"\t\n".into(),
            "file_format_type = text, delimiter = \"\\\\t\"",
        ),
        ("data.csv", "id, name, day\n1, 张三, 2024-01-02\n2, \"b, \"\"c\"\"\", \n".into(), ""),
        ("data.csv", gbk(CLEAN), "encoding = GBK"),
        ("data.csv", utf16, ""),
        ("data.csv.gz", [gzip(&CLEAN.as_bytes()[..15]), gzip(&CLEAN.as_bytes()[15..])].concat(), ""),
        ("data.bin", zstd::encode_all(&gbk(CLEAN)[..], 1).unwrap(), "compress_codec = zstd, encoding = gb18030"),
        ("data.json", json.clone().into(), "file_format_type = json"),
        ("data.json.gz", gzip(format!("[\n{}\n]", json.replace('\n', ",\n")).as_bytes()), "file_format_type = json"),
    ];
    for (name, content, options) in cases {
        bench.write(name, &content);
        for schema in [TYPED, ""] {
            let ended = print(&bench, &csv(&format!("path = {name}\n{schema}\n{options}")));
            assert_eq!(ended.printed(), ROWS, "{:?} with {options} {schema}", String::from_utf8_lossy(&content));
        }
    }
    bench.write("data.csv", "Day , extra,NAME,Id\n2024-01-02,x,张三,1\n");
    assert_eq!(print(&bench, &csv(TYPED)).printed(), ROWS[..1]);
}

#[test]
fn a_file_that_cannot_be_read_says_where_and_why() {
    let bench = Bench::new(Server::Sqlite);
    let below = |line: &str| format!("{CLEAN}{line}\n4,d,\n").into_bytes();
    let cases: Vec<(Vec<u8>, &str, &[&str])> = vec![
        (below("3,c"), "", &["data.csv:4:1", "2 fields where 3", "max_rejected_rows"]),
        (below("3,c,,x"), "", &["data.csv:4:1", "4 fields where 3"]),
        (below("3,中文,soon"), "", &["data.csv:4:6", "column \"day\"", "\"soon\""]),
        (below("3,c,01/02/2024"), "", &["data.csv:4:5", "ambiguous", "date_format"]),
        (below("3,\"open,"), "", &["data.csv:4:3", "never closes"]),
        (below("3,\"open,\n5,\"e\","), "", &["data.csv:4:3", "never closes"]),
        (
            below(&format!("3,\"{}", "x,\n".repeat(9999))),
            "max_record_size = 1000",
            &["data.csv:4:1", "1000 bytes", "never closes"],
        ),
        (below(&",".repeat(5000)), "", &["data.csv:4:1", "limit of 4096"]),
        (gbk(CLEAN), "", &["data.csv:2:3", "invalid", "encoding"]),
        ([&gbk(CLEAN)[..], b"3,\x81,\n"].concat(), "encoding = GBK", &["data.csv:4:3", "invalid"]),
        ("id;name;day\n1;a;\n".into(), "", &["data.csv:1:1", "field_delimiter = \";\""]),
        (format!("Report\n{CLEAN}").into(), "", &["title", "skip_header_row_number = 1"]),
        (CLEAN.into(), "csv_use_header_line = false", &["data.csv:1:1", "is a header"]),
        (gzip(CLEAN.as_bytes())[..40].into(), "compress_codec = gzip", &["cut short"]),
        ("{\"id\":1}\n{\"id\":\n".into(), "file_format_type = json", &["data.csv:2:1", "not valid JSON"]),
        (CLEAN.into(), "path = nowhere.csv", &["job.conf:", "nowhere.csv"]),
        (CLEAN.into(), "path = \"*.tsv\"", &["no file matches"]),
    ];
    for (content, options, words) in cases {
        bench.write("data.csv", content);
        bench.run(&job(&csv(&format!("{TYPED}\n{options}")), "table = t")).exits(1, words);
        assert!(!bench.database.tables().contains(&"t".into()));
    }
}

#[test]
fn mending_a_file_gives_the_table_of_a_clean_run() {
    let rows = |count| (0..count).map(|id| format!("{id},\"line\nbreak\",\n")).collect::<String>();
    for (server, key) in [(Server::Postgres, ""), (Server::Postgres, "id"), (Server::Sqlite, "")] {
        let bench = Bench::new(server);
        let load =
            job(&csv(&format!("{TYPED}, file_split_size = 5000")), &format!("table = t, primary_keys = [{key}]"))
                .env("checkpoint.interval = 0");
        bench.write("data.csv", format!("id,name,day\n{}x,,\n", rows(5000)));
        bench.run(&load).exits(1, &["data.csv:10002:1", "column \"id\""]);
        bench.write("data.csv", format!("id,name,day\n-1,,\n{}", rows(5000)));
        bench.run(&load).exits(0, &["starts over"]);
        assert_eq!(bench.rows("SELECT count(*), count(DISTINCT id), min(id) FROM t"), ["5001|5001|-1"]);
        assert_eq!(bench.database.tables(), ["t"]);
    }
}

#[test]
fn rejected_rows_are_kept_whole_up_to_the_limit() {
    let bench = Bench::new(Server::Postgres);
    bench.write("data.csv", [CLEAN.as_bytes(), b"3,c\nx,d,\n5,\xff,\n"].concat());
    let load = job(&csv(TYPED), "table = t");
    bench.run(&load.env("max_rejected_rows = 2")).exits(1, &["data.csv:6:3", "one more than the 2"]);
    bench.run(&load.env("max_rejected_rows = 3")).succeeds();
    assert_eq!(bench.rows("SELECT count(*) FROM t"), ["2"]);
    let rejected = bench.rows("SELECT target, line, column_name, record FROM karez_rejected_rows WHERE source LIKE '%/data.csv' ORDER BY line");
    assert_eq!(rejected, ["public.t|4|NULL|3,c", "public.t|5|id|x,d,", "public.t|6|name|5,\\xff,"]);
}

/// In GBK the second byte of 東 is `|`.
#[test]
fn splits_never_cut_a_record() {
    let bench = Bench::new(Server::Sqlite);
    let quoted = (0..3000).map(|id| format!("{id}|\"東\n{id}|\"\"\r\n\"\r\n")).collect::<String>();
    let plain = (3000..30_000).map(|id| format!("{id}|東\n")).collect::<String>();
    bench.write("data.csv", gbk(&format!("id|name\n{quoted}{plain}30000|\"a\nb\"\n")));
    bench.define(&job(
        &csv("encoding = GBK, field_delimiter = \"|\", file_split_size = 7000, max_record_size = 9000"),
        "table = t",
    ));
    let plan: serde_json::Value =
        serde_json::from_str(&bench.karez(&["check", "job.conf", "--json"]).lines[0]).unwrap();
    assert!(plan["tables"][0]["splits"].as_u64() > Some(20), "{plan}");
    bench.karez(&["run", "job.conf"]).succeeds();
    let intact = "name = '東' || char(10) || id || '|\"' || char(13, 10)";
    assert_eq!(
        bench.rows(&format!("SELECT count(*), count(DISTINCT id), sum({intact}), sum(name = '東') FROM t")),
        ["30001|30001|3000|27000"]
    );
}

#[test]
fn types_are_inferred_from_every_row() {
    let bench = Bench::new(Server::Postgres);
    let usual = "1,1,1.5,2024/1/2,true,2024-01-02T03:04:05Z\n".repeat(20_000);
    bench.write("data.csv", format!("n,code,price,at,flag,instant\n{usual}2,007,0.125,2024-01-02 03:04,false,\n"));
    bench.run(&job(&csv("file_split_size = 100000"), "table = t")).succeeds();
    let types = bench.rows("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum");
    assert_eq!(
        types,
        ["bigint", "text", "numeric(38,3)", "timestamp without time zone", "boolean", "timestamp with time zone"]
    );
    assert_eq!(bench.rows("SELECT code FROM t WHERE n = 2"), ["007"]);

    bench.write("data.csv", "day\n01/02/2024\n");
    print(&bench, &csv("")).exits(0, &["\"01/02/2024\"", "ambiguous", "date_format"]);

    bench.write("data.json", "{\"n\":1,\"quoted\":\"5\"}\n{\"n\":2.50,\"late\":{\"a\":[1]}}\n");
    let ended = print(&bench, "LocalFile { path = data.json, file_format_type = json }");
    assert_eq!(
        ended.printed(),
        [r#"{"n":1.00,"quoted":"5","late":null}"#, r#"{"n":2.50,"quoted":null,"late":{"a":[1]}}"#]
    );
}

#[test]
fn folders_patterns_and_filters_choose_files_in_order() {
    let bench = Bench::new(Server::Sqlite);
    for (id, name) in
        ["in/b.csv", "in/a.csv", "in/sub/c.csv", "in/d.txt", "in/.e.csv", "in/f.csv.tmp", "in/_temporary/g.csv"]
            .iter()
            .enumerate()
    {
        bench.write(name, format!("id\n{id}\n"));
    }
    bench.write("in/empty.csv", "");
    for (options, ids) in [
        ("path = in", "1032"),
        ("path = in, recursive_file_scan = false", "103"),
        ("path = \"in/*.csv\"", "10"),
        ("path = \"i?/**/*.csv\"", "102"),
        ("path = \"in/s*\"", "2"),
        ("path = in, file_filter_pattern = \"[ac].*\"", "12"),
        ("path = in, filename_extension = txt", "3"),
        ("path = in/f.csv.tmp", "5"),
    ] {
        assert_eq!(
            print(&bench, &csv(options)).printed().concat().replace(|c: char| !c.is_ascii_digit(), ""),
            ids,
            "{options}"
        );
    }
    print(&bench, &csv("path = in")).exits(0, &["passed over 3 hidden or temporary names"]);

    bench.write("parts/day=01/x.csv", "id,other\n1,a\n");
    assert_eq!(print(&bench, &csv("path = parts, read_columns = [id]")).printed(), [r#"{"id":1,"day":"01"}"#]);
    bench.write("parts/day=02/x.csv", "id,other,new\n2,b,c\n");
    print(&bench, &csv("path = parts")).exits(1, &["day=02/x.csv:1", "\"new\", which the first file lacks"]);
}

#[test]
fn a_file_that_grows_while_it_is_read_is_loaded_once_it_is_whole() {
    let bench = Bench::new(Server::Postgres);
    bench.write("data.csv", format!("id\n{}12", "1\n".repeat(400_000)));
    bench.define(&job(&csv(""), "table = t").env("read_limit.bytes_per_second = 400000, checkpoint.interval = 10"));
    let mut running = bench.start(&["run", "job.conf", "--json"]);
    running.await_event("committed");
    std::fs::File::options().append(true).open(bench.path("data.csv")).unwrap().write_all(b"34\n").unwrap();
    running.wait().exits(0, &["source_changed"]);
    assert_eq!(bench.rows("SELECT count(*), max(id) FROM t"), ["400001|1234"]);
}

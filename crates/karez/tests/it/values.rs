//! A value arrives unchanged, or its row is named.

use crate::support::{Bench, Server, csv, job};

/// Name, type, the text in the file, and how PostgreSQL prints it.
type Sample = (&'static str, &'static str, &'static str, &'static str);

const EVERY_TYPE: &[Sample] = &[
    ("flag", "boolean", "TRUE", "t"),
    ("tiny", "tinyint", "-128", "-128"),
    ("small", "smallint", "32767", "32767"),
    ("whole", "int", " 007 ", "7"),
    ("big", "bigint", "-9223372036854775808", "-9223372036854775808"),
    ("single", "float", "4.3", "4.3"),
    ("double", "double", "-1.25e-300", "-1.25e-300"),
    ("money", "decimal(12,6)", "0.000123", "0.000123"),
    ("wide", "decimal(38,10)", "-9999999999999999999999999999.9999999999", "-9999999999999999999999999999.9999999999"),
    (
        "endless",
        "decimal",
        "123456789012345678901234567890123456789012345.00100",
        "123456789012345678901234567890123456789012345.00100",
    ),
    ("text", "string", "\"中\t\\N \\. \"\"q\"\"\r\n😀\"", "中\t\\N \\. \"q\"\r\n😀"),
    ("code", "varchar(3)", "吐鲁番", "吐鲁番"),
    ("raw", "bytes", "a\\\0", "\\x615c00"),
    ("day", "date", "2024年1月2日", "2024-01-02"),
    ("clock", "time", "23:59:59.999999", "23:59:59.999999"),
    ("moment", "timestamp", "1969/12/31 23:59:59.5", "1969-12-31 23:59:59.5"),
    ("instant", "timestamp_tz", "2024-01-02T03:04:05Z", "2024-01-02 11:04:05+08"),
    ("id", "uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("document", "json", "[1.10]", "[1.10]"),
    ("pairs", "map<string,int>", "k\u{3}1", "{\"k\": 1}"),
    ("list", "array<string>", r#""[""a,\""b"",null]""#, r#"{"a,\"b",NULL}"#),
];

/// Where a server has no such type, the column holds the value's one text form.
fn as_stored(server: Server, name: &str) -> Option<&'static str> {
    let (sqlite, oushu) =
        (server == Server::Sqlite, matches!(server, Server::Oushu3 | Server::Oushu3Magma | Server::Oushu6));
    Some(match name {
        "flag" if sqlite => "1",
        "raw" if sqlite => "[97, 92, 0]",
        "instant" if sqlite || server == Server::Oushu3Magma => "2024-01-02 03:04:05+00:00",
        "pairs" if sqlite || oushu || server == Server::Greenplum4 => r#"{"k":1}"#,
        "list" if sqlite || oushu => r#"["a,\"b",null]"#,
        _ => return None,
    })
}

#[test]
fn every_type_reaches_every_server_by_every_way() {
    // Without the array PostgreSQL takes binary COPY, and with it text.
    for (server, columns) in Server::all()
        .map(|server| (server, EVERY_TYPE))
        .chain([(Server::Postgres, &EVERY_TYPE[..EVERY_TYPE.len() - 1])])
    {
        let bench = Bench::new(server);
        let join = |separator: &str, part: &dyn Fn(&Sample) -> String| {
            columns.iter().map(part).collect::<Vec<_>>().join(separator)
        };
        bench.write(
            "data.csv",
            format!(
                "n,{}\n1,{}\n2,{}\n",
                join(",", &|c| c.0.into()),
                join(",", &|c| c.2.into()),
                join(",", &|_| String::new())
            ),
        );
        let source =
            csv(&format!("schema {{ fields {{ n = int, {} }} }}", join(", ", &|c| format!("{} = \"{}\"", c.0, c.1))));
        for mode in ["APPEND_DATA", "APPEND_DATA", "DROP_DATA"] {
            bench.run(&job(&source, &format!("table = t, primary_keys = [n], data_save_mode = {mode}"))).succeeds();
            for (name, _, _, printed) in columns {
                let found = bench.rows(&format!("SELECT \"{name}\" FROM t ORDER BY n"));
                let expected = as_stored(server, name).unwrap_or(printed);
                assert!(
                    found == [expected, "NULL"] || (*name == "double" && found[0].parse() == Ok(-1.25e-300)),
                    "{name}: {found:?}"
                );
            }
        }
    }
}

#[test]
fn decimals_keep_their_digits_in_binary_copy() {
    let (bench, mut random) = (Bench::new(Server::Postgres), fastrand::Rng::with_seed(14));
    let scales = [0, 1, 2, 3, 4, 5, 9, 17];
    let mut number = |scale: usize| {
        let mut digits =
            |count| (0..count).map(|_| if random.bool() { '0' } else { random.digit(10) }).collect::<String>();
        let (length, fraction) =
            (digits(3).bytes().map(|digit| usize::from(digit - b'0')).sum::<usize>().min(20), digits(scale));
        format!("{}0{}.{fraction}", if length % 2 == 0 { "-" } else { "" }, digits(length))
    };
    let rows: String =
        (0..2000).map(|_| scales.map(|scale| format!("{0},{0},{0}", number(scale))).join(",") + "\n").collect();
    bench.write("data.csv", format!("{}\n{rows}", scales.map(|n| format!("d{n},n{n},s{n}")).join(",")));
    let fields = scales.map(|n| format!("d{n} = \"decimal(38,{n})\", n{n} = decimal, s{n} = string")).join(", ");
    bench.run(&job(&csv(&format!("schema {{ fields {{ {fields} }} }}")), "table = t")).succeeds();
    let same =
        scales.map(|n| format!("d{n}::text = s{n}::numeric::text AND n{n}::text = s{n}::numeric::text")).join(" AND ");
    assert_eq!(bench.rows(&format!("SELECT count(*) FROM t WHERE {same}")), ["2000"]);
}

#[test]
fn an_explicit_null_does_not_become_the_default() {
    for server in Server::REAL {
        let bench = Bench::new(server);
        bench.execute("CREATE TABLE t (id int PRIMARY KEY, given text DEFAULT 'd', other text DEFAULT 'd')");
        bench.write("data.csv", "id,given\n1,\n2,\"\"\n");
        bench.run(&job(&csv(""), "table = t")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM t ORDER BY id"), ["1|NULL|d", "2||d"]);
    }
}

#[test]
fn nan_and_infinity_are_kept_or_rejected() {
    let source = csv("schema { fields { id = int, f = double, n = decimal, d = \"decimal(5,2)\", day = date } }");
    for (server, kept) in [
        (Server::Postgres, &["1|NaN|NaN|NaN|infinity", "2|-Infinity|Infinity|1.00|-infinity"][..]),
        (Server::Postgres95, &["1|NaN|NaN|NaN|infinity"]),
        (Server::Sqlite, &["2|-inf|Infinity|1.00|-infinity"]),
    ] {
        let bench = Bench::new(server);
        bench.write(
            "data.csv",
            "id,f,n,d,day\n1,NaN,NaN,NaN,infinity\n2,-inf,Infinity,1,-infinity\n3,1,1,Infinity,2024-01-02\n",
        );
        bench.run(&job(&source, "table = t").env("max_rejected_rows = 2")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM t ORDER BY id"), kept);
        assert_eq!(bench.rows("SELECT count(*) FROM karez_rejected_rows"), [(3 - kept.len()).to_string()]);
    }
}

#[test]
fn a_nul_character_is_rejected_unless_it_is_stripped() {
    let lines =
        [r#"{"id":1,"s":"a\u0000b"}"#, r#"{"id":2,"j":["a\u0000b"]}"#, r#"{"id":3,"s":"\\u0000","j":["\\u0000"]}"#];
    let source =
        "LocalFile { path = data.json, file_format_type = json, schema { fields { id = int, s = string, j = json } } }";
    let bench = Bench::new(Server::Postgres);
    bench.write("data.json", lines.join("\n"));
    bench.run(&job(source, "table = t")).exits(1, &["data.json:1", "NUL", "strip_nul"]);
    bench.run(&job(source, "table = t").env("max_rejected_rows = 2")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t"), [r#"3|\u0000|["\\u0000"]"#]);
    bench.run(&job(source, "table = stripped, strip_nul = true")).succeeds();
    assert_eq!(
        bench.rows("SELECT * FROM stripped ORDER BY id"),
        ["1|ab|NULL", r#"2|NULL|["ab"]"#, r#"3|\u0000|["\\u0000"]"#]
    );
}

#[test]
fn nothing_is_rounded_or_cut_unless_the_mapping_asks() {
    let bench = Bench::new(Server::Postgres);
    bench.execute("CREATE DOMAIN price AS numeric(5,2); CREATE TABLE t (n price, i int, r real, at timestamp(0), day date, s varchar(2))");
    for (column, value, cause) in [
        ("n", "1.005", "rounded"),
        ("i", "1.5", "rounded"),
        ("r", "16777217", "rounded"),
        ("at", "2024-01-02 03:04:05.6", "rounded"),
        ("at", "2024-01-02 03:04:05+08", "UTC offset"),
        ("day", "2024-01-02 03:04", "time of day"),
        ("s", "ab ", "too long"),
    ] {
        bench.write("data.csv", format!("{column}\n{value}\n"));
        bench.run(&job(&csv(""), "table = t")).exits(1, &["data.csv:2", &format!("column \"{column}\""), cause]);
    }
    bench.write("data.csv", "n\n1.005\n");
    bench
        .run(&job(
            &csv(""),
            "tables = [{source = data, target = t, columns = [{source = n, type = \"numeric(5,2)\"}]}]",
        ))
        .succeeds();
    assert_eq!(bench.rows("SELECT n FROM t"), ["1.01"]);
}

#[test]
fn sqlite_is_not_allowed_to_make_exact_numbers_into_floats() {
    let bench = Bench::new(Server::Sqlite);
    bench.execute("CREATE TABLE t (n DECIMAL(30,2), code STRING)");
    bench.write("data.csv", "n,code\n1.25,x\n12345678901234567890.25,x\n1,007\n");
    bench.run(&job(&csv(""), "table = t").env("max_rejected_rows = 2")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t"), ["1.25|x"]);
    assert_eq!(bench.rows("SELECT line FROM karez_rejected_rows ORDER BY line"), ["3", "4"]);
}

#[test]
fn an_existing_table_reads_plain_text_by_its_own_types() {
    let bench = Bench::new(Server::Postgres);
    bench.execute("CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE t (as_written text, at timestamptz, m mood, net inet, list int[])");
    bench.write(
        "data.csv",
        "AS_WRITTEN,at,m,net,list\n2024/1/2,2024-01-02 08:00,calm,10.0.0.1,\"{1,2}\"\n1.50,,angry,,\n",
    );
    bench.run(&job(&csv(""), "table = t").env("max_rejected_rows = 1")).exits(0, &["data.csv:3", "angry"]);
    assert_eq!(bench.rows("SELECT * FROM t"), ["2024/1/2|2024-01-02 08:00:00+08|calm|10.0.0.1|{1,2}"]);
}

#[test]
fn names_stay_names_and_two_never_become_one() {
    let long = "很长的名字".repeat(5);
    for server in [Server::Sqlite, Server::Postgres, Server::Oushu3] {
        let bench = Bench::new(server);
        let header = format!("ID,姓名,\"a\"\"b\",x'); DROP TABLE t; --,what?,{long}甲,{long}乙");
        bench.write("data.csv", format!("{header}\n1,2,3,4,5,6,7\n"));
        let load =
            job(&csv("schema.table = \"we\\\"ird'; 表\""), "primary_keys = [ID]").env("job.name = \"it's \\\\ mine\"");
        for _ in 0..2 {
            bench.run(&load).succeeds();
            assert_eq!(bench.rows("SELECT * FROM \"we\"\"ird'; 表\""), ["1|2|3|4|5|6|7"]);
        }
        assert_eq!(bench.rows("SELECT \"ID\", \"姓名\", \"a\"\"b\" FROM \"we\"\"ird'; 表\""), ["1|2|3"]);

        let table = |end| format!("{{ schema {{ table = \"{long}{end}\", fields {{ id = int }} }} }}");
        bench
            .run(&job(&format!("FakeSource {{ tables_configs = [{}, {}] }}", table("甲"), table("乙")), ""))
            .succeeds();
        assert_eq!(bench.database.tables().len(), 3);

        bench.write("data.csv", "id,ID\n1,2\n");
        bench.run(&job(&csv(""), "table = u, field_ide = LOWERCASE")).exits(2, &["would both be the column \"id\""]);
    }
}

#[test]
fn a_mapping_allows_rounding_only_to_the_type_that_it_names() {
    let bench = Bench::new(Server::Postgres);
    bench.execute("CREATE TABLE t (n numeric(10,2))");
    bench.write("data.csv", "n\n1.2345\n");
    let mapping = "tables = [{source = data, target = t, columns = [{source = n, type = \"numeric(10,4)\"}]}]";
    bench.run(&job(&csv(""), mapping)).exits(1, &["would be rounded"]);
}

#[test]
fn merged_files_get_types_that_suit_them_all() {
    let bench = Bench::new(Server::Postgres);
    bench.write("a.csv", "code,n\n12,1\n");
    bench.write("b.csv", "n,code\n0.5,007\n");
    bench.run(&job(&csv("tables_configs = [{path = a.csv}, {path = b.csv}]"), "table = t")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t ORDER BY n"), ["007|0.5", "12|1"]);
}

#[test]
fn sqlite_takes_a_column_named_rowid_and_one_of_any_type() {
    let bench = Bench::new(Server::Sqlite);
    bench.execute("CREATE TABLE t (id int PRIMARY KEY, rowid text, code ANY) STRICT");
    bench.write("data.csv", "id,rowid,code\n1,x,006\n1,x,007\n");
    bench.run(&job(&csv(""), "table = t, data_save_mode = DROP_DATA")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t"), ["1|x|007"]);
}

#[test]
fn guessed_types_never_make_two_keys_into_one() {
    let bench = Bench::new(Server::Postgres);
    bench.write("data.csv", "id\n1.1\n1.10\n");
    bench.run(&job(&csv(""), "table = t, primary_keys = [id]")).succeeds();
    assert_eq!(bench.rows("SELECT * FROM t ORDER BY id"), ["1.1", "1.10"]);
}

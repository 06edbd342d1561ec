use karez_core::options::{DataSaveMode, Options, SchemaOptions};
use serde_json::json;

use super::*;

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Sample {
    path: String,
    #[serde(rename = "row.num")]
    rows: u64,
    names: Vec<String>,
    mode: DataSaveMode,
    schema: SchemaOptions,
    free: serde_json::Value,
}

impl Options for Sample {
    const IGNORED: &[&str] = &["driver"];
    const NOT_BUILT: &[&str] = &["kerberos"];
}

fn job(text: &str, arguments: &[&str]) -> Result<JobFile> {
    let arguments: Vec<String> = arguments.iter().map(|argument| argument.to_string()).collect();
    JobFile::parse(Path::new("job.conf"), text, &variables(&arguments)?)
}

fn sample(options: &str, arguments: &[&str]) -> Result<Sample> {
    job(&format!("top {{ x = ${{?nothing}}, dir = /data }}\nsource {{ A {{\n{options}\n}} }}\nsink {{ B {{ y = ${{top.dir}} }} }}"), arguments)?
        .sources[0]
        .options()
}

#[test]
fn repeated_blocks_stay_apart_and_in_order() {
    let job = job("source { A { path = 1 }\n A { path = 2 } }\nsink { B {} }\nsource { C {} }", &[]).unwrap();
    let read = |block: &Block| (block.plugin.clone(), block.options::<Sample>().unwrap().path);
    assert_eq!(
        job.sources.iter().map(read).collect::<Vec<_>>(),
        [("A", "1"), ("A", "2"), ("C", "")].map(|(a, b)| (a.into(), b.into()))
    );
}

#[test]
fn json_jobs_read_the_same() {
    let text = r#"{"env": {"job.name": "j", "parallelism": "3"},
        "source": [{"plugin_name": "A", "row.num": 7, "result_table_name": "t"}], "sink": [{"plugin_name": "B"}]}"#;
    let job = job(text, &[]).unwrap();
    assert_eq!(job.env().unwrap().parallelism.unwrap().get(), 3);
    assert_eq!(job.sources[0].options::<Sample>().unwrap().rows, 7);
    assert_eq!(job.sources[0].common.plugin_output.as_deref(), Some("t"));
}

#[test]
fn values_are_coerced_and_keep_their_digits() {
    let text = "row { num = \"5\" } // five\nnames = \"a, b\" # two\nmode = drop_data, driver = x\n\
        schema.fields { z = decimal(10, 2), a = { b = \"array<int>\" } }\n\
        free = [0.10000000000000000001, 007, 7, null, \"null\", \"\"\"a\\\"b\"\"\"\", a  b]";
    let sample = sample(text, &[]).unwrap();
    assert_eq!((sample.rows, sample.names, sample.mode), (5, vec!["a".into(), "b".into()], DataSaveMode::DropData));
    let columns = sample.schema.columns().unwrap();
    assert_eq!(
        columns.iter().map(|c| format!("{} {}", c.name, c.data_type)).collect::<Vec<_>>(),
        ["z decimal(10,2)", "a row<b array<int>>"]
    );
    assert_eq!(sample.free, json!(["0.10000000000000000001", "007", 7, null, "null", "a\\\"b\"", "a  b"]));
}

#[test]
fn variables_follow_seatunnel() {
    let text = r#"free = [${a}, "${a}-${b:two}-${empty:none}-${unknown}", ${top.dir}"/x", "${table_name:t}", ${table_name}, ${list}, ${c}]"#;
    let sample = sample(text, &["a=1,empty=", "list=[x,y]", "c=p,q"]).unwrap();
    assert_eq!(
        sample.free,
        json!(["1", "1-two-none-${unknown}", "/data/x", "${table_name:t}", "${table_name}", ["x", "y"], "p,q"])
    );
    assert!(variables(&["table_name=x".into()]).unwrap_err().message.contains("placeholder"));
}

#[test]
fn faults_point_at_their_line() {
    for (options, line, words) in [
        ("\n\npaht = x", 5, "did you mean `path`"),
        ("row.num = many", 3, "`row.num` must be a whole number"),
        ("kerberos = true", 3, "not supported"),
        ("mode = drop", 3, "DROP_DATA"),
        ("\npath = jdbc:x", 4, "double quotes"),
        ("path = \"open", 3, "never closes"),
        ("path = \"C:\\data\"", 3, "backslash"),
        ("path = ${karez_test_unset}", 3, "-i karez_test_unset="),
        ("schema { fields {\n a = int\n b = strng } }", 5, "did you mean `string`"),
    ] {
        let error = sample(options, &[]).unwrap_err();
        assert_eq!(error.location.as_ref().unwrap().line, Some(line), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(
        job("source { A {} }\nsinks { B {} }", &[]).unwrap_err().to_string().contains("job.conf:2:1: unknown section")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let refusal = |text: &str| job(text, &[]).unwrap_err().message;
    assert!(refusal(&format!("a = {}", "[".repeat(100_000))).contains("nested deeper"));
    assert!(refusal("a = ${b}\nb = ${a}").contains("circle"));
    let doubling: String = (1..40).map(|n| format!("a{n} = [${{a{0}}}, ${{a{0}}}]\n", n - 1)).collect();
    assert!(refusal(&format!("a0 = x\n{doubling}")).contains("too large"));
    assert!(refusal(&" ".repeat(9 << 20)).contains("8 MiB"));
}

#[test]
fn damaged_text_never_panics() {
    let text = "env { a.b = 1 }\nsource { A { p = \"中\\u0001${x:y}\", l = [1, {k: ${?z}}], t = \"\"\"x\"\"\" } }\nsink { B { k += 1 } }";
    let (mut random, mut read) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..5000 {
        let mut characters: Vec<char> = text.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..characters.len());
            characters[at] = *random.choice(&['{', '}', '[', '"', '\\', '$', '\n', ',', '中', '+', ' ', '#']).unwrap();
        }
        match job(&characters.into_iter().collect::<String>(), &[]) {
            Ok(_) => read += 1,
            Err(error) => assert!(error.location.is_some(), "{error}"),
        }
    }
    assert!(read > 0);
}

#[test]
fn plugins_are_wired_by_name() {
    let routes = |text: &str| job(text, &[]).unwrap().routes();
    let route = |source, transforms: &[usize]| Route { source, transforms: transforms.into() };
    let sources = "source { A { plugin_output = a }, A { result_table_name = b } }";
    let wired = format!(
        "{sources}\ntransform {{ T {{ plugin_input = [a, b], plugin_output = t }} }}\nsink {{ S {{ plugin_input = t }}, S {{ source_table_name = b }} }}"
    );
    assert_eq!(routes(&wired).unwrap(), [vec![route(0, &[0]), route(1, &[0])], vec![route(1, &[])]]);
    assert_eq!(routes("source { A {} }\nsink { S { plugin_input = wrong } }").unwrap(), [vec![route(0, &[])]]);
    for (rest, words) in [
        ("sink { S { plugin_input = a } }", "no sink reads"),
        ("sink { S { plugin_input = [a, c] } }", "no plugin has the output name"),
        ("sink { S {} }", "does not say"),
        ("transform { T { plugin_input = t, plugin_output = t } }\nsink { S { plugin_input = t } }", "circle"),
    ] {
        assert!(routes(&format!("{sources}\n{rest}")).unwrap_err().message.contains(words), "{rest}");
    }
}

#[test]
fn macros_see_the_scheduled_time() {
    let time = |text: &str| text.parse().unwrap();
    let times = MacroTimes {
        at: time("2024-03-01T00:30:00[Asia/Shanghai]"),
        last_success: time("2024-02-28T01:02:03[Asia/Shanghai]"),
    };
    for (text, expected) in [
        ("/in/$[yyyy-MM-dd]/$[yyyyMMdd-1].csv", "/in/2024-03-01/20240229.csv"),
        ("$[yyyy-MM-dd-7*2] $[HHmmss-1/24] $[HH:mm+10/24/60]", "2024-02-16 233000 00:40"),
        ("$[add_months(yyyyMM,-1)]", "202402"),
        ("$[last_success(yyyy-MM-dd HH:mm:ss)]", "2024-02-28 01:02:03"),
        ("j -> '$[0]'", "j -> '$[0]'"),
    ] {
        assert_eq!(times.expand(text).unwrap(), expected);
    }
    assert!(times.expand("$[YYYY]").unwrap_err().message.contains("`YYYY`"));
}

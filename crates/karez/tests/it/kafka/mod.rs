//! Topics of plain rows, and what holds for any topic.

mod changes;
pub mod faults;

use rdkafka::Offset;
use rdkafka::producer::{BaseRecord, Producer};

use crate::support::kafka::{PATIENCE, Topic, producer};
use crate::support::{Bench, Server, job};

const ALL: &str = "SELECT * FROM t ORDER BY id";

#[test]
fn rows_are_upserted_and_deleted_by_key_in_every_target() {
    let topic = Topic::new(2);
    topic.send(0, &["{'id':1,'n':'old'}", "{'id':3,'n':'gone'}", "{'id':1,'n':'新'}", "{}"]);
    topic.send(1, &["[{'id':2},{'id':4,'n':'gone'}]"]);
    topic.queue(0, Some("3"), None);
    topic.queue(1, Some("{\"id\": 4}"), None);
    topic.queue(1, None, None);
    topic.flush();
    for server in Server::all() {
        let bench = Bench::new(server);
        bench.run(&topic.job("", "")).succeeds();
        assert_eq!(bench.rows(ALL), ["1|新", "2|NULL"]);
        bench.karez(&["verify", "job.conf"]).succeeds();
    }
}

#[test]
fn each_topic_has_its_own_format_and_a_keyless_table_gets_each_message_once() {
    let (topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    let (csv, raw) = (topic.sibling("_csv", 2), topic.sibling("_raw", 1));
    topic.send(0, &["{'user':{'id':1},'at':1700000000000}"]);
    csv.send(1, &["1;'a;b'\n2;", "1;'a;b'"]);
    raw.send(0, &["any,\nthing"]);
    let entries = format!(
        r#"table_list = [
          {{ schema {{ table = users, columns = [{{ name = id, type = int, path = "$.user.id" }}, {{ name = at, type = timestamp, encoded_as = epoch_millis }}] }} }}
          {{ topic = {}, format = csv, field_delimiter = ";", schema {{ table = lines, fields {{ id = int, n = string }} }} }}
          {{ topic = {}, schema.table = raw }}
        ]"#,
        csv.name, raw.name
    );
    for _ in 0..2 {
        bench.run(&job(&topic.source(&entries), "")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM users"), ["1|2023-11-14 22:13:20"]);
        assert_eq!(bench.rows("SELECT * FROM lines ORDER BY id"), ["1|a;b", "1|a;b", "2|NULL"]);
        assert_eq!(bench.rows("SELECT content FROM raw"), ["any,\nthing"]);
    }
}

#[test]
fn each_start_mode_holds_for_the_first_run_and_offsets_reach_the_group() {
    let topic = Topic::new(2);
    let now = jiff::Timestamp::now().as_millisecond() - 60_000;
    for (id, time) in [(1, now), (2, now + 1000), (3, now + 2000)] {
        let message = format!("{{\"id\":{id}}}");
        topic
            .producer
            .send(BaseRecord::<(), _>::to(&topic.name).partition(0).payload(&message).timestamp(time))
            .unwrap();
    }
    topic.flush();
    let group = format!("consumer.group = {}", topic.name);
    let modes = [
        (group.clone(), 3),
        (group, 0),
        ("start_mode = earliest".into(), 3),
        (format!("start_mode = timestamp, start_mode.timestamp = {}", now + 1), 2),
        (format!("start_mode = specific_offsets, start_mode.offsets {{ {}-0 = 2 }}", topic.name), 1),
        ("start_mode = latest".into(), 0),
    ];
    let benches = modes.map(|(mode, rows)| {
        let bench = Bench::new(Server::Sqlite);
        bench.run(&topic.job(&mode, "")).succeeds();
        assert_eq!(bench.rows(ALL).len(), rows, "{mode}");
        assert_eq!(topic.group_offset(), Offset::Offset(3));
        (bench, rows)
    });
    topic.send(1, &["{'id':4}"]);
    for (bench, rows) in benches {
        bench.karez(&["run", "job.conf"]).succeeds();
        assert_eq!(bench.rows(ALL).len(), rows + 1, "a partition that had nothing");
    }
}

#[test]
fn later_partitions_topics_and_columns_are_taken_up() {
    let (mut topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    let options = format!(
        "topic = \"{}.*\", pattern = true, start_mode = latest, partition-discovery.interval-millis = 100",
        topic.name
    );
    topic.send(0, &["{'id':0}"]);
    bench.define(&topic.job(&options, "").env("job.mode = STREAMING"));
    let mut running = bench.start(&["run", "job.conf", "--json"]);
    running.await_event("following");
    topic.grow(2);
    topic.send(1, &["{'id':1}"]);
    topic.sibling("_more", 1).send(0, &["{'id':2}"]);
    bench.await_rows(&mut running, ALL, &["1|NULL", "2|NULL"]);
    running.signal("TERM");
    running.wait().succeeds();
    topic.send(1, &["{'id':3,'x':7}"]);
    bench.run(&topic.job(&format!("{options}, schema {{ fields {{ x = int }} }}"), "")).succeeds();
    assert_eq!(bench.rows(ALL), ["1|NULL|NULL", "2|NULL|NULL", "3|NULL|7"]);
}

#[test]
fn every_codec_is_read_and_only_committed_transactions_are() {
    let (mut topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    for (id, codec) in ["none", "gzip", "snappy", "lz4", "zstd"].iter().enumerate() {
        topic.producer = producer(&[("compression.type", codec)]);
        topic.send(0, &[&format!("{{'id':{id},'n':'{}'}}", codec.repeat(500))]);
    }
    topic.producer = producer(&[("transactional.id", &topic.name)]);
    topic.producer.init_transactions(PATIENCE).unwrap();
    for id in 5..8 {
        topic.producer.begin_transaction().unwrap();
        topic.send(0, &[&format!("{{'id':{id}}}")]);
        match id {
            5 => topic.producer.commit_transaction(PATIENCE).unwrap(),
            6 => topic.producer.abort_transaction(PATIENCE).unwrap(),
            _ => {}
        }
    }
    bench.run(&topic.job("", "")).succeeds();
    assert_eq!(bench.rows("SELECT id FROM t ORDER BY id"), ["0", "1", "2", "3", "4", "5"]);
    topic.producer.commit_transaction(PATIENCE).unwrap();
    bench.define(&topic.job("", "").env("job.mode = STREAMING"));
    bench.await_rows(&mut bench.start(&["run", "job.conf", "--json"]), "SELECT id FROM t WHERE id > 5", &["7"]);
}

#[test]
fn logins_work_over_tls_and_wrong_ones_are_named() {
    let (topic, authority) = (Topic::new(1), format!("{}/ca.pem", std::env::var("KAREZ_TEST_CERTIFICATES").unwrap()));
    topic.send(0, &["{'id':1}"]);
    let run = |options: &str| {
        let bench = Bench::new(Server::Sqlite);
        let ended = bench.run(&topic.job(&format!("bootstrap.servers = \"localhost:15594\"\n{options}"), ""));
        assert!(!ended.text.contains("s3cret"), "{}", ended.text);
        assert!(ended.status != Some(0) || bench.rows(ALL).len() == 1);
        ended
    };
    let login = "security_protocol = SASL_SSL, user = karez, password = s3cret";
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        run(&format!("{login}, ca_file = \"{authority}\", sasl_mechanism = {mechanism}")).succeeds();
    }
    run(&format!(
        r#"kafka.config {{ security.protocol = SASL_SSL, sasl.mechanism = SCRAM-SHA-256, max.poll.records = 5
           ssl.truststore.type = PEM, ssl.truststore.location = "{authority}"
           sasl.jaas.config = "ScramLoginModule required username=\"karez\" password=\"s3cret\";" }}"#
    ))
    .succeeds();
    run(&format!("{login}x, ca_file = \"{authority}\"")).exits(1, &["check `user`, `password`"]);
    run(login).exits(1, &["`ca_file`"]);
    run("kafka.config { no.such = s3cret }").exits(2, &["`no.such`"]);
}

#[test]
fn a_gap_or_another_topic_of_the_same_name_stops_the_job() {
    let (mut topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    bench.run(&topic.job(&format!("topic = {}x", topic.name), "")).exits(1, &["there is no topic", "did you mean"]);
    topic.send(0, &["{'id':1}"]);
    bench.run(&topic.job("", "")).succeeds();
    topic.send(0, &["{'id':2}", "{'id':3}", "{'id':4}"]);
    topic.expire_before(3);
    bench.run(&topic.job("", "")).exits(1, &["partition 0: offsets 1 to 2 were deleted", "state reset"]);
    bench.karez(&["state", "reset", "job.conf"]).succeeds();
    bench.run(&topic.job("", "")).succeeds();
    topic.send(0, &["{'id':5}"]);
    bench.run(&topic.job("", "")).succeeds();
    assert_eq!(bench.rows(ALL), ["4|NULL", "5|NULL"]);
    topic.recreate();
    bench.run(&topic.job("", "")).exits(1, &["made anew"]);
    topic.send(0, &["{'id':6}"; 9]);
    bench.run(&topic.job("", "")).exits(1, &["offset 4 holds another message"]);
}

#[test]
fn a_bad_message_is_named_by_its_offset() {
    let (topic, bench) = (Topic::new(2), Bench::new(Server::Postgres));
    bench.execute("CREATE TABLE t (id int PRIMARY KEY, n text CHECK (n <> 'no'))");
    topic.send(1, &["{'id':1}", "{'id':", "{'id':'x'}", "{'n':'keyless'}", "{'id':2,'n':'no'}", "{'id':3}"]);
    bench.run(&topic.job("", "")).exits(1, &[&format!("topic {}, partition 1, offset 1: the message", topic.name)]);
    for _ in 0..2 {
        bench.run(&topic.job("format_error_handle_way = skip", "")).succeeds();
    }
    assert_eq!(bench.rows(ALL), ["1|NULL", "3|NULL"]);
    let places = bench.rows("SELECT right(source, 8) FROM karez_rejected_rows ORDER BY 1");
    assert_eq!(places, ["offset 1", "offset 2", "offset 3", "offset 4"]);
}

#[test]
fn a_table_with_rows_is_cleared_or_appended_to_only_as_the_job_says() {
    let (topic, bench) = (Topic::new(1), Bench::new(Server::Postgres));
    bench.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n text); INSERT INTO t VALUES (9, 'old'); CREATE TABLE u AS TABLE t",
    );
    let message = encoding_rs::GBK.encode("1,甲\n2,\\N").0;
    topic.producer.send(BaseRecord::<(), _>::to(&topic.name).payload(&*message)).unwrap();
    topic.flush();
    let job = |sink| topic.job("format = csv, encoding = GBK, null_format = \"\\\\N\"", sink);
    bench.run(&job("table = u, primary_keys = []").env("job.name = other")).exits(1, &["has rows and no key"]);
    bench.run(&job("data_save_mode = DROP_DATA")).succeeds();
    topic.expire_before(1);
    bench.karez(&["run", "job.conf", "--again"]).exits(1, &["would only empty the target"]);
    assert_eq!(bench.rows(ALL), ["1|甲", "2|NULL"]);
}

#[test]
fn a_key_in_many_partitions_is_one_row() {
    let (topic, bench) = (Topic::new(4), Bench::new(Server::Postgres));
    for (partition, id) in (0..4).flat_map(|partition| (0..3000).map(move |id| (partition, id))) {
        topic.queue(partition, None, Some(&format!("{{\"id\":{}}}", if partition % 2 == 0 { id } else { 2999 - id })));
    }
    topic.flush();
    bench.run(&topic.job("", "").env("parallelism = 4")).succeeds();
    assert_eq!(bench.rows("SELECT count(*) FROM t"), ["3000"]);
}

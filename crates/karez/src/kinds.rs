//! The kinds of connection that the console offers, each a view of some plugins in the list.

use karez_server::Usage::{Batch, Cdc, Files, Target, Topics};
use karez_server::{Catalog, Field, Kind, Usage};

use crate::plugins;

fn optional(name: &'static str) -> Field {
    Field { name, aliases: &[], required: false, example: None }
}

fn required(name: &'static str, example: &'static str) -> Field {
    Field { required: true, example: Some(example), ..optional(name) }
}

fn login() -> [Field; 2] {
    [Field { aliases: &["username"], ..optional("user") }, optional("password")]
}

fn database(
    name: &'static str,
    plugins: &'static [(Usage, &str)],
    prefixes: &'static [&str],
    url: &'static str,
) -> Kind {
    let ([user, password], url) = (login(), Field { aliases: &["base-url"], ..required("url", url) });
    Kind {
        name,
        plugins,
        prefixes,
        fields: vec![url, Field { required: true, ..user }, password, optional("properties")],
    }
}

pub fn catalog() -> Catalog {
    const WAREHOUSE: &[(Usage, &str)] = &[(Batch, "Jdbc"), (Target, "Jdbc")];
    let postgres = &karez_postgres::URL_PREFIXES;
    let mut sqlite = database("sqlite", WAREHOUSE, &[karez_sqlite::URL_PREFIX], "jdbc:sqlite:/data/warehouse.db");
    sqlite.fields.truncate(1);
    let brokers =
        [required("bootstrap.servers", "host:9092"), optional("security_protocol"), optional("sasl_mechanism")];
    let kafka = brokers.into_iter().chain(login()).chain(["ca_file", "kafka.config"].map(optional));
    let hdfs = [required("fs.defaultFS", "hdfs://host:8020"), required("working_directory", "/data")];
    let hdfs = hdfs.into_iter().chain(["hdfs_site_path", "remote_user", "hadoop_config"].map(optional));
    let other = |name, plugins, fields| Kind { name, plugins, fields, prefixes: &[] };
    let kinds = vec![
        database(
            "oracle",
            &[(Batch, "Jdbc"), (Cdc, "Oracle-CDC")],
            &[karez_oracle::URL_PREFIX],
            "jdbc:oracle:thin:@//host:1521/service",
        ),
        database(
            "mysql",
            &[(Batch, "Jdbc"), (Cdc, "MySQL-CDC")],
            &[karez_mysql::URL_PREFIX],
            "jdbc:mysql://host:3306/database",
        ),
        database(
            "postgres",
            &[(Batch, "Jdbc"), (Cdc, "Postgres-CDC"), (Target, "Jdbc")],
            &postgres[..1],
            "jdbc:postgresql://host:5432/database",
        ),
        database("oushudb", WAREHOUSE, postgres, "jdbc:oushudb://host:5432/database"),
        database("greenplum", WAREHOUSE, postgres, "jdbc:postgresql://host:5432/database"),
        sqlite,
        other("kafka", &[(Topics, "Kafka")], kafka.collect()),
        other("hdfs", &[(Files, "HdfsFile")], hdfs.collect()),
        other("local", &[(Files, "LocalFile")], vec![required("working_directory", "/data/incoming")]),
        other(
            "hbase",
            &[(Target, "Hbase")],
            vec![required("zookeeper_quorum", "host:2181"), optional("hbase_extra_config")],
        ),
    ];
    let schema = |name: &str| {
        let found = plugins::sources().into_iter().find(|plugin| plugin.name == name);
        found.map(|plugin| (plugin.reference)().schema).unwrap_or_default()
    };
    Catalog { kinds, build: crate::assemble::job, schema }
}

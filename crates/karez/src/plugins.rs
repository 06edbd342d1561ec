//! The one list of plugins and databases.

use std::sync::Arc;

use karez_basic::{Assert, AssertOptions, Console, ConsoleOptions, FakeOptions, FakeSource, Volatile};
use karez_core::options::Options;
use karez_core::{Error, Result, Sink, Source, SourceContext, names};
use karez_engine::transform::{
    CopyOptions, FieldMapperOptions, FilterOptions, FilterRowKindOptions, ReplaceOptions, Transform,
};
use karez_files::{FileOptions, Files, Place};
use karez_hbase::{HbaseSink, HbaseSinkOptions, HbaseSource, HbaseSourceOptions};
use karez_job::Block;
use karez_kafka::{Kafka, KafkaOptions};
use karez_mysql::{Mysql, MysqlCdcOptions};
use karez_oracle::{Oracle, OracleCdcOptions};
use karez_postgres::{Postgres, PostgresCdcOptions};
use karez_sql::{Database, JdbcSink, JdbcSinkOptions, JdbcSource, JdbcSourceOptions, SourceDatabase};
use karez_sqlite::Sqlite;

type Builder<T> = Box<dyn Fn(&Block, &SourceContext) -> Result<Box<T>>>;

pub struct Registered<T: ?Sized> {
    pub name: &'static str,
    pub reference: fn() -> crate::reference::Section,
    pub build: Builder<T>,
}

fn plugin<O: Options + 'static, T: ?Sized + 'static>(
    name: &'static str,
    build: fn(O, &SourceContext) -> Result<Box<T>>,
) -> Registered<T> {
    Registered {
        name,
        reference: crate::reference::Section::of::<O>,
        build: Box::new(move |block, context| build(block.options()?, context)),
    }
}

pub fn sources() -> Vec<Registered<dyn Source>> {
    vec![
        plugin::<FileOptions, dyn Source>("LocalFile", |options, context| {
            Ok(Box::new(Files::new(Place::local(options)?, context)?))
        }),
        plugin::<FileOptions, dyn Source>("HdfsFile", |options, context| {
            Ok(Box::new(Files::new(Place::hdfs(options)?, context)?))
        }),
        plugin::<JdbcSourceOptions, dyn Source>("Jdbc", |options, context| {
            Ok(Box::new(JdbcSource::new(&options, source_database(&options)?, context)?))
        }),
        plugin::<MysqlCdcOptions, dyn Source>("MySQL-CDC", |options, _| Ok(Box::new(options.source()?))),
        plugin::<PostgresCdcOptions, dyn Source>("Postgres-CDC", |options, _| Ok(Box::new(options.source()?))),
        plugin::<OracleCdcOptions, dyn Source>("Oracle-CDC", |options, _| Ok(Box::new(options.source()?))),
        plugin::<KafkaOptions, dyn Source>("Kafka", |options, context| Ok(Box::new(Kafka::new(options, context)?))),
        plugin::<HbaseSourceOptions, dyn Source>("Hbase", |options, _| Ok(Box::new(HbaseSource::new(options)?))),
        plugin::<FakeOptions, dyn Source>("FakeSource", |options, context| {
            Ok(Box::new(FakeSource::new(options, context)?))
        }),
    ]
}

pub fn transforms() -> Vec<Registered<dyn Transform>> {
    fn transform<O: Options + Transform + 'static>(name: &'static str) -> Registered<dyn Transform> {
        plugin::<O, dyn Transform>(name, |options, _| Ok(Box::new(options)))
    }
    vec![
        transform::<FieldMapperOptions>("FieldMapper"),
        transform::<FilterOptions>("Filter"),
        transform::<FilterRowKindOptions>("FilterRowKind"),
        transform::<CopyOptions>("Copy"),
        transform::<ReplaceOptions>("Replace"),
    ]
}

pub fn sinks() -> Vec<Registered<dyn Sink>> {
    vec![
        plugin::<JdbcSinkOptions, dyn Sink>("Jdbc", |options, _| {
            Ok(Box::new(JdbcSink::new(options.clone(), database(&options)?)?))
        }),
        plugin::<HbaseSinkOptions, dyn Sink>("Hbase", |options, _| Ok(Box::new(HbaseSink::new(options)?))),
        plugin::<ConsoleOptions, dyn Sink>("Console", |options, _| Ok(Box::new(Volatile::new(Console(options))))),
        plugin::<AssertOptions, dyn Sink>("Assert", |options, _| Ok(Box::new(Volatile::new(Assert::new(options)?)))),
    ]
}

fn database(options: &JdbcSinkOptions) -> Result<Arc<dyn Database>> {
    if karez_postgres::URL_PREFIXES.iter().any(|prefix| options.url.starts_with(prefix)) {
        Ok(Arc::new(Postgres::new(&options.login())?))
    } else if options.url.starts_with(karez_sqlite::URL_PREFIX) {
        Ok(Arc::new(Sqlite::new(&options.login())?))
    } else {
        Err(Error::option("url", "the Jdbc sink cannot write to this kind of URL")
            .hint("it starts with jdbc:postgresql: (also for Greenplum), jdbc:oushudb: or jdbc:sqlite:"))
    }
}

fn source_database(options: &JdbcSourceOptions) -> Result<Arc<dyn SourceDatabase>> {
    if karez_postgres::URL_PREFIXES.iter().any(|prefix| options.url.starts_with(prefix)) {
        Ok(Arc::new(Postgres::new(&options.login())?))
    } else if options.url.starts_with(karez_mysql::URL_PREFIX) {
        Ok(Arc::new(Mysql::new(&options.login())?))
    } else if options.url.starts_with(karez_oracle::URL_PREFIX) {
        Ok(Arc::new(Oracle::new(&options.login())?))
    } else if options.url.starts_with(karez_sqlite::URL_PREFIX) {
        Ok(Arc::new(Sqlite::new(&options.login())?))
    } else {
        Err(Error::option("url", "the Jdbc source cannot read from this kind of URL")
            .hint("it starts with jdbc:postgresql: (also for Greenplum), jdbc:oushudb:, jdbc:mysql:, jdbc:oracle:thin: or jdbc:sqlite:"))
    }
}

/// Builds a block's plugin. Names ignore case.
pub fn build<T: ?Sized>(known: &[Registered<T>], role: &str, block: &Block, context: &SourceContext) -> Result<Box<T>> {
    let found = known.iter().find(|plugin| plugin.name.eq_ignore_ascii_case(&block.plugin));
    let plugin = found.ok_or_else(|| {
        Error::job(format!("there is no {role} named `{}`", block.plugin))
            .hint(names::suggest(&block.plugin, known.iter().map(|plugin| plugin.name)))
    });
    plugin.and_then(|plugin| (plugin.build)(block, context)).map_err(|error| block.locate(error))
}

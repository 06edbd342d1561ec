use indexmap::IndexMap;
use karez_core::options::{Options, SchemaOptions, Secret};
use karez_formats::message::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Csv,
    Text,
    CanalJson,
    OggJson,
    TencentJson,
    DebeziumJson,
    MaxwellJson,
    CustomJson,
}

impl Format {
    pub const PRESETS: [Self; 5] =
        [Self::CanalJson, Self::OggJson, Self::TencentJson, Self::DebeziumJson, Self::MaxwellJson];

    pub fn preset(self) -> Option<Template> {
        match self {
            Self::CanalJson => Some(Template::canal()),
            Self::OggJson => Some(Template::ogg()),
            Self::TencentJson => Some(Template::tencent()),
            Self::DebeziumJson => Some(Template::debezium()),
            Self::MaxwellJson => Some(Template::maxwell()),
            Self::Json | Self::Csv | Self::Text | Self::CustomJson => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StartMode {
    GroupOffsets,
    Earliest,
    Latest,
    Timestamp,
    SpecificOffsets,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFormatError {
    Fail,
    Skip,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Protocol {
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum Mechanism {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    Scram256,
    #[serde(rename = "SCRAM-SHA-512")]
    Scram512,
}

/// Reads rows or changes from Kafka topics. A batch job ends at the offsets that it finds at its start.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaOptions {
    /// Brokers, as `host:port,host:port`. Required.
    #[serde(rename = "bootstrap.servers")]
    pub servers: Option<String>,
    /// Default: `PLAINTEXT`.
    pub security_protocol: Option<Protocol>,
    /// Default: `PLAIN`.
    pub sasl_mechanism: Option<Mechanism>,
    /// For SASL. Also `username`.
    #[serde(alias = "username")]
    pub user: Option<String>,
    /// For SASL.
    pub password: Option<Secret>,
    /// A PEM file of the authorities to trust. Default: the system's.
    pub ca_file: Option<String>,
    /// Further client properties, under Java's names or librdkafka's.
    #[serde(rename = "kafka.config")]
    pub config: IndexMap<String, Secret>,
    /// The group that offsets are reported to, and that a first run starts from. Default: made from the job's name and target.
    #[serde(rename = "consumer.group")]
    pub group: Option<String>,
    /// Report committed offsets to the group. Default: true.
    pub commit_on_checkpoint: Option<bool>,
    /// Milliseconds between looks for new partitions and topics, from 100 to 20000. Default: 5000.
    #[serde(rename = "partition-discovery.interval-millis")]
    pub discovery_interval: Option<i64>,
    /// `skip` lets the job set any number of bad rows aside, unless `max_rejected_rows` gives a limit. Default: `fail`.
    pub format_error_handle_way: Option<OnFormatError>,
    /// Topics, with commas between them. Required.
    pub topic: Option<String>,
    /// `topic` is a regular expression that whole names must match. Default: false.
    pub pattern: Option<bool>,
    /// Default: `json`, or with no `schema` the whole message as the column `content`.
    pub format: Option<Format>,
    /// The layout of `custom_json`.
    pub cdc: Option<Template>,
    /// The table's name, columns and key. In a CDC format the name says whose messages these are.
    pub schema: Option<SchemaOptions>,
    /// In a CDC format, a regular expression for the qualified names of several tables that are merged into this one.
    pub table_pattern: Option<String>,
    /// Of `csv` and `text`. Default: a comma.
    pub field_delimiter: Option<String>,
    /// In `csv` and `text`, the text that stands for NULL. Default: an empty field without quotes.
    pub null_format: Option<String>,
    /// Such as `GBK`. Default: `UTF-8`.
    pub encoding: Option<String>,
    /// Where a table's first run starts. Default: `group_offsets`, which is the earliest unless `consumer.group` has some.
    pub start_mode: Option<StartMode>,
    /// For `timestamp`: milliseconds since 1970.
    #[serde(rename = "start_mode.timestamp")]
    pub start_timestamp: Option<i64>,
    /// For `specific_offsets`: `topic-partition = offset`. Other partitions start at the earliest.
    #[serde(rename = "start_mode.offsets")]
    pub start_offsets: Option<IndexMap<String, u64>>,
    /// A Java pattern such as `dd/MM/yyyy`. Dates that start with the year need none.
    pub date_format: Option<String>,
    /// A Java pattern such as `HH.mm`.
    pub time_format: Option<String>,
    /// A Java pattern such as `dd/MM/yyyy HH:mm:ss`.
    pub datetime_format: Option<String>,
    /// The zone of times without an offset, and the one in which a `timestamp` column shows times that have one.
    pub time_zone: Option<String>,
    /// Several tables, each with any of the options from `topic` on. What an entry leaves out comes from the top. Also `table_list`.
    #[serde(alias = "table_list")]
    pub tables_configs: Vec<KafkaOptions>,
}

impl Options for KafkaOptions {
    const IGNORED: &[&str] =
        &["debezium_record_include_schema", "ignore_no_leader_partition", "poll.timeout", "reader_cache_queue_size"];
    const NOT_BUILT: &[&str] = &[
        "debezium_record_table_filter",
        "is_native",
        "protobuf_message_name",
        "protobuf_schema",
        "start_mode.end_timestamp",
    ];
}

impl KafkaOptions {
    /// Whether it sets what only the top may.
    pub(crate) fn is_about_the_cluster(&self) -> bool {
        let texts = [&self.servers, &self.user, &self.ca_file, &self.group];
        texts.iter().any(|text| text.is_some())
            || !(self.config.is_empty() && self.tables_configs.is_empty())
            || self.password.is_some()
            || self.security_protocol.is_some()
            || self.sasl_mechanism.is_some()
            || self.commit_on_checkpoint.is_some()
            || self.discovery_interval.is_some()
    }

    pub(crate) fn inheriting(mut self, top: &Self) -> Self {
        karez_core::inherit! {
            self from top: topic pattern format cdc schema table_pattern field_delimiter null_format encoding start_mode start_timestamp
            start_offsets date_format time_format datetime_format time_zone format_error_handle_way
        }
        self
    }
}

//! A connection to the cluster, and what its failures mean.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use karez_core::{Code, Error, Result, names};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Fault};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

const PATIENCE: Duration = Duration::from_secs(10);
/// A partition that has messages and gives none for this long is given up.
pub const STALL: Duration = Duration::from_secs(25);

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partition {
    pub topic: String,
    pub id: i32,
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {}, partition {}", self.topic, self.id)
    }
}

pub type Offsets = BTreeMap<Partition, i64>;

#[derive(Default)]
struct Witness {
    last_failure: Mutex<String>,
    report_failure: Mutex<Option<String>>,
}

impl ClientContext for Witness {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Fault::AllBrokersDown) {
            *self.last_failure.lock().expect("no holder panics") = reason.into();
        }
    }
}

impl ConsumerContext for Witness {
    fn commit_callback(&self, result: KafkaResult<()>, _: &TopicPartitionList) {
        *self.report_failure.lock().expect("no holder panics") = result.err().map(|error| error.to_string());
    }
}

pub struct Client {
    consumer: BaseConsumer<Witness>,
    servers: String,
}

fn list<'a>(offsets: impl IntoIterator<Item = (&'a Partition, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        list.add_partition_offset(&partition.topic, partition.id, offset).expect("offsets are not negative");
    }
    list
}

fn exact(offsets: &Offsets) -> TopicPartitionList {
    list(offsets.iter().map(|(partition, offset)| (partition, Offset::Offset(*offset))))
}

/// The library's own wait would take a tenth of a second.
impl Drop for Client {
    fn drop(&mut self) {
        let is_closing = self.consumer.close_queue().is_ok();
        while is_closing && !self.consumer.closed() {
            self.consumer.poll(Duration::from_millis(1));
        }
    }
}

impl Client {
    /// Only a client with a group can read messages. It never joins that group.
    pub fn connect(config: &ClientConfig, group: Option<&str>) -> Result<Self> {
        let (mut config, servers) = (config.clone(), config.get("bootstrap.servers").unwrap_or_default().to_owned());
        config.extend(group.map(|group| ("group.id".into(), group.into())));
        let consumer = config.create_with_context(Witness::default());
        let client =
            Self { consumer: consumer.map_err(|error| Error::option("kafka.config", error.to_string()))?, servers };
        let started = Instant::now();
        while client.consumer.client().fetch_cluster_id(Duration::from_millis(100)).is_none() {
            while client.poll(Duration::ZERO)?.is_some() {}
            if started.elapsed() > PATIENCE {
                return Err(client.unreachable("no broker answers"));
            }
        }
        Ok(client)
    }

    pub fn cluster(&self) -> String {
        self.consumer.client().fetch_cluster_id(PATIENCE).unwrap_or_default()
    }

    pub fn unreachable(&self, what: impl fmt::Display) -> Error {
        let reason = self.consumer.context().last_failure.lock().expect("no holder panics").clone();
        let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
        Error::new(Code::Connection, format!("Kafka at {}: {what}{reason}", self.servers))
            .hint("check `bootstrap.servers` and `security_protocol`, and that the brokers' advertised addresses can be reached")
    }

    fn failure(&self, error: &KafkaError) -> Error {
        let found = self.unreachable(error);
        match error.rdkafka_error_code() {
            Some(Fault::Authentication | Fault::SaslAuthenticationFailed | Fault::UnsupportedSASLMechanism) => {
                Error { code: Code::Denied, ..found }.hint("check `user`, `password` and `sasl_mechanism`")
            }
            Some(Fault::SSL) if found.message.contains("certificate") => Error { code: Code::Denied, ..found }
                .hint("name the broker's authority in `ca_file`, and connect by the name in its certificate"),
            Some(Fault::TopicAuthorizationFailed | Fault::GroupAuthorizationFailed) => {
                Error { code: Code::Denied, ..found }
                    .hint("grant READ and DESCRIBE on the topics, and READ on the consumer group")
            }
            Some(Fault::AutoOffsetReset) => {
                Error { code: Code::SourceChanged, ..found }.hint("an offset is no longer in its topic")
            }
            Some(Fault::BadCompression | Fault::BadMessage | Fault::NotImplemented) => {
                Error { code: Code::Source, ..found }.hint("a batch of messages is damaged")
            }
            _ => found,
        }
    }

    /// The client mends the loss of a single connection by itself.
    #[inline]
    pub fn poll(&self, wait: Duration) -> Result<Option<BorrowedMessage<'_>>> {
        self.consumer.poll(wait).transpose().or_else(|error| match error.rdkafka_error_code() {
            Some(
                Fault::BrokerTransportFailure
                | Fault::Resolve
                | Fault::OperationTimedOut
                | Fault::GroupAuthorizationFailed,
            ) => Ok(None),
            _ => Err(self.failure(&error)),
        })
    }

    /// One topic, or else all, each with its number of partitions.
    pub fn topics(&self, only: Option<&str>) -> Result<BTreeMap<String, usize>> {
        let metadata = self.consumer.fetch_metadata(only, PATIENCE).map_err(|error| self.failure(&error))?;
        let mut topics = BTreeMap::new();
        for topic in metadata.topics().iter().filter(|topic| only.is_some() || !topic.name().starts_with("__")) {
            match topic.error().map(Fault::from) {
                None => drop(topics.insert(topic.name().into(), topic.partitions().len())),
                Some(_) if only.is_none() => {}
                Some(Fault::UnknownTopicOrPartition | Fault::UnknownTopic | Fault::InvalidTopic) => {
                    let error = Error::new(Code::Source, format!("there is no topic \"{}\"", topic.name()));
                    let hint = names::suggest(topic.name(), self.topics(None)?.keys().map(String::as_str));
                    return Err(Error { option: Some("topic"), ..error.hint(hint) });
                }
                Some(fault) => return Err(self.failure(&KafkaError::MetadataFetch(fault)).context(topic.name())),
            }
        }
        Ok(topics)
    }

    /// Partitions that have no such offset are left out.
    fn read(&self, answer: KafkaResult<TopicPartitionList>) -> Result<Offsets> {
        let mut offsets = Offsets::new();
        for element in answer.map_err(|error| self.failure(&error))?.elements() {
            element.error().map_err(|error| self.failure(&error))?;
            if let Offset::Offset(offset) = element.offset() {
                offsets.insert(Partition { topic: element.topic().into(), id: element.partition() }, offset);
            }
        }
        Ok(offsets)
    }

    /// At either end of each partition, or at a time in milliseconds. An open transaction lies past the end.
    pub fn offsets(&self, partitions: &[Partition], at: Offset) -> Result<Offsets> {
        if partitions.is_empty() {
            return Ok(Offsets::new());
        }
        let offsets = self.read(
            self.consumer.offsets_for_times(list(partitions.iter().map(|partition| (partition, at))), PATIENCE),
        )?;
        match partitions.iter().find(|partition| !offsets.contains_key(partition) && !matches!(at, Offset::Offset(_))) {
            Some(partition) => Err(self.unreachable(format!("{partition} has no leader"))),
            None => Ok(offsets),
        }
    }

    pub fn group_offsets(&self, partitions: &[Partition]) -> Result<Offsets> {
        if partitions.is_empty() {
            return Ok(Offsets::new());
        }
        self.read(
            self.consumer
                .committed_offsets(list(partitions.iter().map(|partition| (partition, Offset::Invalid))), PATIENCE),
        )
    }

    pub fn assign(&self, offsets: &Offsets) -> Result<()> {
        self.consumer.incremental_assign(&exact(offsets)).map_err(|error| self.failure(&error))
    }

    /// Past the last message that was polled, and past the markers of transactions after it.
    pub fn positions(&self) -> Result<Offsets> {
        self.read(self.consumer.position())
    }

    /// Does not wait. Returns why an earlier report has failed, if one has.
    pub fn report(&self, offsets: &Offsets) -> Option<String> {
        let refusal = self.consumer.commit(&exact(offsets), CommitMode::Async).err().map(|error| error.to_string());
        refusal.or(self.consumer.context().report_failure.lock().expect("no holder panics").take())
    }
}

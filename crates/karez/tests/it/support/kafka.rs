//! Topics on the test broker.

use std::any::Any;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{Job, job, xtask};

pub const BROKER: &str = "127.0.0.1:15592";
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Held for writing by a test that kills the broker.
static TURNS: RwLock<()> = RwLock::new(());

fn config() -> ClientConfig {
    ClientConfig::new().set("bootstrap.servers", BROKER).clone()
}

fn admin() -> AdminClient<DefaultClientContext> {
    config().create().unwrap()
}

pub fn producer(settings: &[(&str, &str)]) -> BaseProducer {
    let mut config = config();
    settings.iter().fold(config.set("enable.idempotence", "true"), |config, (name, value)| config.set(*name, *value));
    config.create().unwrap()
}

pub struct Topic {
    pub name: String,
    pub producer: BaseProducer,
    _turn: Box<dyn Any>,
}

impl Topic {
    pub fn new(partitions: i32) -> Self {
        Self::named(
            format!("t{:x}", fastrand::u64(..)),
            partitions,
            Box::new(TURNS.read().unwrap_or_else(PoisonError::into_inner)),
        )
    }

    /// With the broker to itself.
    pub fn alone(partitions: i32) -> Self {
        Self::named(
            format!("t{:x}", fastrand::u64(..)),
            partitions,
            Box::new(TURNS.write().unwrap_or_else(PoisonError::into_inner)),
        )
    }

    /// Another topic, whose name starts with this one's.
    pub fn sibling(&self, ending: &str, partitions: i32) -> Self {
        Self::named(format!("{}{ending}", self.name), partitions, Box::new(()))
    }

    fn named(name: String, partitions: i32, turn: Box<dyn Any>) -> Self {
        let topic = Self { name, producer: producer(&[]), _turn: turn };
        topic.create(partitions);
        topic
    }

    fn create(&self, partitions: i32) {
        let topic = NewTopic::new(&self.name, partitions, TopicReplication::Fixed(1));
        block_on(admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partitions(partitions);
    }

    fn await_partitions(&self, count: i32) {
        for partition in 0..count {
            let is_led =
                || producer(&[]).client().fetch_watermarks(&self.name, partition, Duration::from_secs(1)).is_ok();
            assert!((0..600).any(|_| is_led() || {
                std::thread::sleep(Duration::from_millis(50));
                false
            }));
        }
    }

    pub fn recreate(&mut self) {
        block_on(admin().delete_topics(&[&self.name], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.create(1);
        self.producer = producer(&[]);
    }

    pub fn grow(&mut self, partitions: i32) {
        let wider = NewPartitions::new(&self.name, partitions as usize);
        block_on(admin().create_partitions([&wider], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partitions(partitions);
        self.producer = producer(&[]);
    }

    fn first_partition(&self, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, 0, offset).unwrap();
        list
    }

    pub fn expire_before(&self, offset: i64) {
        block_on(admin().delete_records(&self.first_partition(Offset::Offset(offset)), &AdminOptions::new())).unwrap();
    }

    /// The group is named as the topic is.
    pub fn group_offset(&self) -> Offset {
        let consumer: BaseConsumer = config().set("group.id", &self.name).create().unwrap();
        consumer.committed_offsets(self.first_partition(Offset::Invalid), PATIENCE).unwrap().elements()[0].offset()
    }

    /// Does not wait for the broker.
    pub fn queue(&self, partition: i32, key: Option<&str>, value: Option<&str>) {
        self.producer
            .send(BaseRecord { key, payload: value, ..BaseRecord::to(&self.name).partition(partition) })
            .unwrap();
    }

    pub fn flush(&self) {
        self.producer.flush(PATIENCE).unwrap();
    }

    /// Single quotes stand for double ones.
    pub fn send(&self, partition: i32, values: &[&str]) {
        values.iter().for_each(|value| self.queue(partition, None, Some(&value.replace('\'', "\""))));
        self.flush();
    }

    pub fn source(&self, options: &str) -> String {
        format!("Kafka {{ bootstrap.servers = \"{BROKER}\", topic = {}\n{options}\n}}", self.name)
    }

    /// Rows of `id` and `n` into the table `t`.
    pub fn job(&self, source: &str, sink: &str) -> Job {
        let source = self.source(&format!("schema {{ fields {{ id = int, n = string }} }}\n{source}"));
        job(&source, &format!("table = t, primary_keys = [id]\n{sink}"))
            .env("job.name = test, checkpoint.interval = 50")
    }

    pub fn crash_broker(&self) {
        assert!(xtask().arg("kafka-crash").status().unwrap().success());
    }
}

//! The `Kafka` source.

mod client;
mod config;
mod follow;
mod log;
mod mark;
mod options;
mod stretch;
mod table;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use client::{Client, Offsets};
use karez_core::{
    Batch, Error, Locator, Log, PlanRequest, Reader, Result, Source, SourceContext, SourcePlan, SourceTable, Split,
    from_json, names,
};
use karez_formats::message::MessageFormat;
pub use options::{Format, KafkaOptions};
use rdkafka::{ClientConfig, Offset};
use stretch::{Messages, Stretch, StretchReader};
use table::{TopicTable, Topics};

/// The brokers, whatever is read from them.
pub struct Cluster {
    config: ClientConfig,
    group: Option<String>,
    client: Mutex<Option<Arc<Client>>>,
}

impl Cluster {
    pub fn new(options: &KafkaOptions) -> Result<Self> {
        let group = options.group.clone().or_else(|| Some(options.config.get("group.id")?.0.clone()));
        Ok(Self { config: config::client_config(options)?, group, client: Mutex::default() })
    }

    /// For questions, and not for messages.
    fn client(&self) -> Result<Arc<Client>> {
        let mut client = self.client.lock().expect("no holder panics");
        let connected = client.take().map_or_else(|| Client::connect(&self.config, None).map(Arc::new), Ok)?;
        Ok(client.insert(connected).clone())
    }

    fn consumer(&self, default_group: &str) -> Result<Client> {
        Client::connect(&self.config, Some(self.group.as_deref().unwrap_or(default_group)))
    }

    fn messages(&self, stretch: Stretch, next: Option<i64>) -> Result<Messages> {
        Messages::open(self.consumer("karez")?, stretch, next)
    }

    /// All that the topics hold, a partition at a time.
    fn stretches(&self, topics: &Topics, key: &[usize]) -> Result<Vec<Stretch>> {
        let client = self.client()?;
        let partitions = topics.partitions(&client)?;
        let (starts, ends) =
            (client.offsets(&partitions, Offset::Beginning)?, client.offsets(&partitions, Offset::End)?);
        let is_ordered = partitions.len() == 1;
        let stretch =
            |(partition, start)| Stretch { start, end: ends[&partition], partition, key: key.into(), is_ordered };
        Ok(starts.into_iter().map(stretch).collect())
    }

    /// Each with its number of partitions.
    pub fn topics(&self) -> Result<BTreeMap<String, usize>> {
        self.client()?.topics(None)
    }

    /// Up to `count` of a topic's latest messages.
    pub fn sample(&self, topic: &str, count: usize) -> Result<Vec<Vec<u8>>> {
        let mut values = Vec::new();
        let stretches = self.stretches(&Topics::Named(vec![topic.into()]), &[])?;
        for stretch in stretches.into_iter().filter(|stretch| !stretch.is_empty()).take(count) {
            let start = stretch.start.max(stretch.end - (count - values.len()) as i64);
            self.messages(Stretch { start, ..stretch }, None)?.read(|message| {
                values.extend(message.value.map(Vec::from));
                true
            })?;
            if values.len() == count {
                break;
            }
        }
        Ok(values)
    }
}

pub struct Kafka {
    cluster: Cluster,
    tables: Vec<Arc<TopicTable>>,
    options: KafkaOptions,
    streaming: bool,
}

impl Kafka {
    pub fn new(mut options: KafkaOptions, context: &SourceContext) -> Result<Self> {
        let mut entries = std::mem::take(&mut options.tables_configs);
        if entries.iter().any(KafkaOptions::is_about_the_cluster) {
            return Err(Error::option("tables_configs", "options of the connection and the group belong at the top"));
        }
        entries.resize_with(entries.len().max(1), KafkaOptions::default);
        let (cluster, output_name) =
            (Cluster::new(&options)?, context.output_name.as_deref().filter(|_| entries.len() == 1));
        let tables =
            entries.into_iter().map(|entry| TopicTable::new(entry.inheriting(&options), output_name).map(Arc::new));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        names::distinct_tables(tables.iter().map(|table| &table.name))?;
        Ok(Self { cluster, tables, options, streaming: context.streaming })
    }

    /// The splits of all that the table's topics hold, and where those end.
    fn whole(&self, table: &TopicTable, key: &[usize], glances: bool) -> Result<(Vec<Split>, Offsets)> {
        let mut stretches = self.cluster.stretches(&table.topics, key)?;
        let truncates =
            matches!(&table.format, MessageFormat::Changes(template) if !template.op_values.truncate.is_empty());
        for stretch in stretches.iter_mut().filter(|stretch| stretch.is_ordered && truncates && !glances) {
            stretch.start = self.cluster.messages(stretch.clone(), None)?.after_last_truncation(table.decoder(key)?)?;
        }
        let splits = stretches.iter().flat_map(Stretch::splits).collect();
        Ok((splits, stretches.into_iter().map(|stretch| (stretch.partition, stretch.end)).collect()))
    }
}

impl Source for Kafka {
    fn addresses(&self) -> Vec<String> {
        let servers = self.options.servers.as_deref().unwrap_or_default();
        self.tables.iter().map(|table| format!("kafka://{servers}/{}", table.topics.label())).collect()
    }

    fn tables(&self) -> Result<Vec<SourceTable>> {
        Ok(self.tables.iter().enumerate().map(|(id, table)| table.describe(id)).collect())
    }

    /// A reload whose start has aged out meanwhile must be planned again.
    fn fingerprint(&self, table: &SourceTable) -> Result<String> {
        let stretches = self.cluster.stretches(&self.tables[table.id].topics, &[])?;
        Ok(karez_core::digest(&stretches.iter().map(|stretch| stretch.start).collect::<Vec<_>>()))
    }

    fn plan(&self, table: &SourceTable, request: &PlanRequest) -> Result<SourcePlan> {
        Ok(SourcePlan {
            splits: self.whole(&self.tables[table.id], request.key, request.glances)?.0,
            ..SourcePlan::default()
        })
    }

    fn reader(&self, table: &SourceTable, split: &Split, position: Option<&str>) -> Result<Box<dyn Reader>> {
        let stretch: Stretch = from_json(&split.detail)?;
        if stretch.is_empty() {
            return Ok(Box::new(stretch::NoMessages));
        }
        Ok(Box::new(StretchReader {
            decoder: self.tables[table.id].decoder(&stretch.key)?,
            messages: self.cluster.messages(stretch, position.map(from_json).transpose()?)?,
            no_rows: Batch::of_nulls(&table.schema).slice(0..0),
        }))
    }

    fn locator(&self, _: &SourceTable) -> Box<dyn Locator> {
        Box::new(stretch::OffsetLocator)
    }

    fn forgives(&self) -> bool {
        self.tables.iter().any(|table| table.options.format_error_handle_way == Some(options::OnFormatError::Skip))
    }

    fn log(&self) -> Option<&dyn Log> {
        Some(self)
    }
}

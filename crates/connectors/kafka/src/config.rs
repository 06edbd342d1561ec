//! The client's properties, from the job's options and from those that it spells for the Java client.

use karez_core::{Error, Result, word};
use rdkafka::ClientConfig;
use regex::Regex;

use crate::KafkaOptions;

/// What users may change.
const DEFAULTS: [(&str, &str); 10] = [
    ("client.id", "karez"),
    ("isolation.level", "read_committed"),
    ("check.crcs", "true"),
    // Other requests queue behind a fetch that waits.
    ("fetch.wait.max.ms", "50"),
    ("fetch.queue.backoff.ms", "2"),
    // These bound the memory.
    ("queued.max.messages.kbytes", "2048"),
    ("fetch.max.bytes", "1048576"),
    // One partition must not fill every fetch.
    ("max.partition.fetch.bytes", "262144"),
    // A client that closes waits this long for a broker that is gone.
    ("session.timeout.ms", "6000"),
    ("socket.keepalive.enable", "true"),
];

/// The ledger decides where reading goes on.
const FIXED: [(&str, &str); 5] = [
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "false"),
    ("auto.offset.reset", "error"),
    ("allow.auto.create.topics", "false"),
];

const ONLY_FOR_JAVA: [&str; 11] = [
    "default.api.timeout.ms",
    "exclude.internal.topics",
    "group.id",
    "key.deserializer",
    "max.poll.records",
    "partition.assignment.strategy",
    "receive.buffer.bytes",
    "request.timeout.ms",
    "send.buffer.bytes",
    "ssl.truststore.type",
    "value.deserializer",
];

/// They would load code into this process.
const REFUSED: [&str; 4] = ["plugin.library.paths", "sasl.kerberos.", "ssl.engine.", "ssl.providers"];

pub fn client_config(options: &KafkaOptions) -> Result<ClientConfig> {
    let servers = options.servers.as_deref().filter(|servers| !servers.trim().is_empty());
    let servers = servers
        .ok_or_else(|| Error::option("bootstrap.servers", "Kafka: the option `bootstrap.servers` is missing"))?;
    let mut config: ClientConfig = DEFAULTS.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    for (name, value) in &options.config {
        translate(name, &value.0, options, &mut config)?;
    }
    let own = [
        ("bootstrap.servers", Some(servers.into())),
        ("security.protocol", options.security_protocol.as_ref().map(word)),
        ("sasl.mechanisms", options.sasl_mechanism.as_ref().map(word)),
        ("sasl.username", options.user.clone()),
        ("sasl.password", options.password.clone().map(|password| password.0)),
        ("ssl.ca.location", options.ca_file.clone()),
    ];
    config.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    config.extend(FIXED.map(|(name, value)| (name.into(), value.into())));
    let uses_sasl = config.get("security.protocol").is_some_and(|protocol| protocol.to_lowercase().starts_with("sasl"));
    if uses_sasl != config.get("sasl.username").is_some() {
        return Err(Error::option("security_protocol", "`user` and a SASL `security_protocol` go together").hint(
            "set `user`, `password` and `security_protocol = SASL_SSL` or SASL_PLAINTEXT; Kerberos is not supported",
        ));
    }
    if uses_sasl && config.get("sasl.mechanisms").is_none() {
        config.set("sasl.mechanisms", "PLAIN");
    }
    // The library's own words would show the value.
    config.create_native_config().map_err(|error| match error {
        rdkafka::error::KafkaError::ClientConfig(_, _, name, _) => {
            Error::option("kafka.config", format!("the client has no property `{name}`, or does not take its value"))
                .hint("the properties are librdkafka's")
        }
        error => Error::option("kafka.config", error.to_string()),
    })?;
    Ok(config)
}

fn translate(name: &str, value: &str, options: &KafkaOptions, config: &mut ClientConfig) -> Result<()> {
    let is_pem = options.config.get("ssl.truststore.type").is_some_and(|kind| kind.0.eq_ignore_ascii_case("pem"));
    let (name, value) = match name {
        _ if ONLY_FOR_JAVA.contains(&name) => return Ok(()),
        _ if REFUSED.iter().any(|refused| name.starts_with(refused)) => {
            return Err(Error::option("kafka.config", format!("the property `{name}` is not supported")));
        }
        "sasl.jaas.config" => {
            let setting = Regex::new(r#"\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;]+))"#)
                .expect("valid");
            for found in setting.captures_iter(value) {
                let text = found.iter().skip(2).flatten().next().expect("one of the three").as_str();
                config.set(format!("sasl.{}", &found[1]), text.replace("\\\"", "\"").replace("\\\\", "\\"));
            }
            return Ok(());
        }
        "sasl.mechanism" => ("sasl.mechanisms", value),
        "fetch.max.wait.ms" => ("fetch.wait.max.ms", value),
        "ssl.endpoint.identification.algorithm" if value.is_empty() => (name, "none"),
        "ssl.truststore.location" if is_pem => ("ssl.ca.location", value),
        "ssl.truststore.location" | "ssl.truststore.password" => {
            return Err(Error::option("kafka.config", "a Java trust store cannot be read")
                .hint("export its certificates with `keytool -list -rfc`, and name that file in `ca_file`"));
        }
        _ => (name, value),
    };
    config.set(name, value);
    Ok(())
}

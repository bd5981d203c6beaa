//! Where a cluster is and how to log in, and librdkafka's settings from that.

use std::path::Path;

use rainband_core::Failure;
use rainband_kit::{Secret, Tls, Verify};
use rdkafka::ClientConfig;
use rdkafka::client::{Client, ClientContext};
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::KafkaError;

use crate::source::Topics;
use crate::{Appender, Decode, KafkaSink, KafkaSource, Topic};

/// The guarantees rest on these.
const RESERVED: [&str; 12] = [
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "isolation.level",
    "request.required.acks",
    "transactional.id",
];

/// A cluster, from which sources and sinks are made. Nothing connects until the topology starts.
#[derive(Clone)]
pub struct Kafka {
    brokers: String,
    login: Option<(Mechanism, String, Secret)>,
    tls: Option<Tls>,
    properties: Vec<(String, String)>,
}

/// A SASL mechanism.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    /// `PLAIN`, which sends the password itself, and so should go with TLS.
    Plain,
    /// `SCRAM-SHA-256`.
    ScramSha256,
    /// `SCRAM-SHA-512`.
    ScramSha512,
}

impl Kafka {
    /// Takes some of the brokers, as `host:port` with commas between.
    pub fn new(brokers: impl Into<String>) -> Self {
        Self {
            brokers: brokers.into(),
            login: None,
            tls: None,
            properties: Vec::new(),
        }
    }

    /// Logs in by SASL.
    pub fn login(
        mut self,
        mechanism: Mechanism,
        user: impl Into<String>,
        password: Secret,
    ) -> Self {
        self.login = Some((mechanism, user.into(), password));
        self
    }

    /// Connects by TLS.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// Sets a property of librdkafka, such as `compression.type`. One that the guarantees rest on
    /// is refused at the start.
    pub fn set(mut self, property: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.push((property.into(), value.into()));
        self
    }

    /// Reads these topics, with a format for their keys and one for their values.
    pub fn source<K: Decode, V: Decode>(
        &self,
        topics: impl IntoIterator<Item = impl Into<String>>,
        key: K,
        value: V,
    ) -> KafkaSource<K, V> {
        let topics = Topics::Named(topics.into_iter().map(Into::into).collect());
        KafkaSource::new(self.clone(), topics, key, value)
    }

    /// Reads each topic whose whole name matches a regular expression, now or later.
    pub fn source_matching<K: Decode, V: Decode>(
        &self,
        pattern: impl Into<String>,
        key: K,
        value: V,
    ) -> KafkaSource<K, V> {
        KafkaSource::new(self.clone(), Topics::Matching(pattern.into()), key, value)
    }

    /// Writes tuples of type `T` to a topic, which must exist. Give it a
    /// [`value`](KafkaSink::value).
    pub fn sink<T>(&self, topic: impl Into<String>) -> KafkaSink<T> {
        KafkaSink::new(self.clone(), topic.into())
    }

    /// Connects now, for a program that adds records to a topic outside any topology.
    pub fn appender(&self, topic: &str) -> Result<Appender, Failure> {
        Appender::connect(self, topic)
    }

    /// Connects now, for a program that makes a topic, or deletes what `group` has read of it.
    pub fn topic(&self, name: &str, group: &str) -> Result<Topic, Failure> {
        Topic::connect(self, name, group)
    }

    pub(crate) fn brokers(&self) -> &str {
        &self.brokers
    }

    /// Makes a client with these properties, unless the user has set them otherwise.
    pub(crate) fn create<T: FromClientConfigAndContext<C>, C: ClientContext>(
        &self,
        properties: &[(&str, &str)],
        context: C,
    ) -> Result<T, Failure> {
        let mut config = ClientConfig::new();
        config
            .set_log_level(RDKafkaLogLevel::Debug)
            .set("bootstrap.servers", &self.brokers)
            .set("client.id", "rainband")
            .set("allow.auto.create.topics", "false")
            // Half of it also passes before each connection to a newly learnt broker.
            .set("reconnect.backoff.ms", "20")
            .set("reconnect.backoff.max.ms", "1000");
        self.secure(&mut config)?;
        for (property, value) in properties {
            config.set(*property, *value);
        }
        for (property, value) in &self.properties {
            if RESERVED.contains(&property.trim_start_matches("topic.")) {
                return Err(Failure::stop(format_args!(
                    "the property `{property}` cannot be set, as the connector depends on it"
                )));
            }
            // What the user wants logged is added to what the connector needs.
            let own = config.get(property).filter(|_| property == "debug");
            let value = own.map_or_else(|| value.clone(), |own| format!("{own},{value}"));
            config.set(property, value);
        }
        config
            .create_with_context(context)
            .map_err(|error| match error {
                // The whole error would show the value, which may be a secret.
                KafkaError::ClientConfig(_, cause, ..) => Failure::stop(cause),
                other => Failure::stop(other),
            })
    }

    /// Gives a client the password as it is now, for its next connection.
    pub(crate) fn renew_login<C: ClientContext>(&self, client: &Client<C>) {
        if let Some((_, user, password)) = &self.login
            && let Ok(password) = password.reveal()
        {
            _ = client.sasl_set_credentials(user, &password);
        }
    }

    fn secure(&self, config: &mut ClientConfig) -> Result<(), Failure> {
        let protocol = match (&self.login, &self.tls) {
            (None, None) => "plaintext",
            (None, Some(_)) => "ssl",
            (Some(_), None) => "sasl_plaintext",
            (Some(_), Some(_)) => "sasl_ssl",
        };
        config.set("security.protocol", protocol);
        if let Some((mechanism, user, password)) = &self.login {
            let mechanism = match mechanism {
                Mechanism::Plain => "PLAIN",
                Mechanism::ScramSha256 => "SCRAM-SHA-256",
                Mechanism::ScramSha512 => "SCRAM-SHA-512",
            };
            config
                .set("sasl.mechanism", mechanism)
                .set("sasl.username", user)
                .set("sasl.password", password.reveal()?);
        }
        let Some(tls) = &self.tls else { return Ok(()) };
        if let Some(ca) = &tls.ca {
            config.set("ssl.ca.location", readable(ca)?);
        }
        if let Some(identity) = &tls.identity {
            config
                .set("ssl.certificate.location", readable(&identity.certificate)?)
                .set("ssl.key.location", readable(&identity.key)?);
        }
        if tls.verify != Verify::Full {
            config.set("ssl.endpoint.identification.algorithm", "none");
        }
        if tls.verify == Verify::Nothing {
            config.set("enable.ssl.certificate.verification", "false");
        }
        Ok(())
    }
}

/// OpenSSL's own error would not name the file.
fn readable(path: &Path) -> Result<String, Failure> {
    let name = path.display().to_string();
    match std::fs::File::open(path) {
        Ok(_) => Ok(name),
        Err(error) => Err(Failure::stop(format_args!("cannot use {name}: {error}"))),
    }
}

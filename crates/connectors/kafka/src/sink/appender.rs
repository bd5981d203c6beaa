//! Writing from outside a topology.

use rainband_core::{Failure, Time};

use super::producer::Producer;
use crate::Kafka;

const PROPERTIES: [(&str, &str); 3] = [
    ("enable.idempotence", "true"),
    ("acks", "all"),
    // Its caller has gathered the records, and waits for them.
    ("linger.ms", "2"),
];

/// Adds records to a topic, at least once. [`Kafka::appender`] makes one.
pub struct Appender {
    kafka: Kafka,
    topic: String,
    /// There is none after a failure, which drops what was undelivered.
    producer: Option<Producer>,
}

impl Appender {
    pub(crate) fn connect(kafka: &Kafka, topic: &str) -> Result<Self, Failure> {
        Ok(Self {
            producer: Some(Producer::new(kafka, topic, &PROPERTIES)?),
            kafka: kafka.clone(),
            topic: topic.into(),
        })
    }

    /// Takes each record's key, value and timestamp, and returns once the in-sync replicas have them
    /// all, in order. It fails after 10 seconds without progress; then any of them may be there.
    pub fn append(
        &mut self,
        records: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>, Time)>,
    ) -> Result<(), Failure> {
        let producer = match self.producer.take() {
            Some(producer) => producer,
            None => Producer::new(&self.kafka, &self.topic, &PROPERTIES)?,
        };
        for (key, value, Time(time)) in records {
            producer.send_keyed(key.as_ref(), value.as_ref(), time)?;
        }
        producer.finish()?;
        self.producer = Some(producer);
        Ok(())
    }
}

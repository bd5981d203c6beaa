//! What a topic's settings say that it will refuse. To hear it from the broker costs a transaction.

use std::collections::HashMap;
use std::time::{Instant, SystemTime};

use futures_executor::block_on;
use rainband_core::{Failure, Time};
use rdkafka::Offset;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::rows::Row;
use crate::client::{PATIENCE, list_of, offsets_in};
use crate::trouble::Trouble;
use crate::{Kafka, Partition};

/// A broker drops the connection for a request of over 100 MiB, by default.
pub(super) const LARGEST_RECORD: usize = 100_000_000;
/// The header of a batch of records, which counts towards the topic's limit.
const BATCH_HEADER: usize = 61;
/// Times this close to a limit are left to the broker, whose clock may differ.
const CLOCK_MARGIN_MS: i64 = 60_000;

pub(crate) struct Admin(AdminClient<Trouble>);

impl Admin {
    pub(crate) fn new(kafka: &Kafka) -> Result<Self, Failure> {
        kafka.create(&[], Trouble::default()).map(Self)
    }

    /// There are none for a user who may not read them.
    pub(crate) fn settings(&self, topic: &str) -> Result<HashMap<String, String>, Failure> {
        let found =
            block_on((self.0).describe_configs([&ResourceSpecifier::Topic(topic)], &options()))
                .map_err(|error| self.explain(format!("read the settings of `{topic}`"), &error))?;
        let entries = found.into_iter().flatten().flat_map(|topic| topic.entries);
        Ok(entries.filter_map(|e| Some((e.name, e.value?))).collect())
    }

    /// Another process may do so at the same time.
    pub(crate) fn create(&self, topic: &NewTopic<'_>) -> Result<(), Failure> {
        let made = block_on(self.0.create_topics([topic], &options()));
        let error = match made.map(|mut results| results.pop()) {
            Ok(None | Some(Ok(_) | Err((_, Code::TopicAlreadyExists)))) => return Ok(()),
            Ok(Some(Err((_, code)))) => KafkaError::AdminOp(code),
            Err(error) => error,
        };
        Err(self.explain(format!("make the topic `{}`", topic.name), &error))
    }

    pub(crate) fn delete_before(&self, partition: &Partition, offset: i64) -> Result<(), Failure> {
        let list = list_of([(partition, Offset::Offset(offset))]);
        let deleted = block_on(self.0.delete_records(&list, &options()));
        match deleted.and_then(|list| offsets_in(&list)) {
            Ok(_) => Ok(()),
            Err(error) => Err(self.explain(format!("delete records of {partition}"), &error)),
        }
    }

    fn explain(&self, what: String, error: &KafkaError) -> Failure {
        self.0.inner().context().explain(what, error)
    }
}

fn options() -> AdminOptions {
    AdminOptions::new()
        .request_timeout(Some(PATIENCE))
        .operation_timeout(Some(PATIENCE))
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub read_at: Instant,
    pub largest_batch: usize,
    needs_keys: bool,
    /// How far a timestamp may be before and after the broker's clock, in milliseconds.
    leeway: (i64, i64),
}

impl Rules {
    pub(super) fn read(admin: &Admin, topic: &str) -> Result<Self, Failure> {
        let settings = admin.settings(topic)?;
        let text = |name: &str| settings.get(name).map_or("", String::as_str);
        let limit = |name| text(name).parse().unwrap_or(i64::MAX);
        let leeway = |name| match text("message.timestamp.type") {
            "CreateTime" => limit(name).saturating_add(CLOCK_MARGIN_MS),
            _ => i64::MAX,
        };
        Ok(Self {
            read_at: Instant::now(),
            largest_batch: limit("max.message.bytes").min(LARGEST_RECORD as i64) as usize,
            needs_keys: text("cleanup.policy").contains("compact"),
            leeway: (
                leeway("message.timestamp.before.max.ms"),
                leeway("message.timestamp.after.max.ms"),
            ),
        })
    }

    /// Returns a function that says why a row would be refused now, if it would.
    pub(super) fn judge(self) -> impl Fn(&Row<'_>) -> Option<String> {
        let (Time(now), (before, after)) = (SystemTime::now().into(), self.leeway);
        // librdkafka takes 0 for "now", and Kafka has no earlier times.
        let times = now.saturating_sub(before).max(1)..=now.saturating_add(after);
        move |row| match row.time {
            _ if row.size() + BATCH_HEADER > self.largest_batch => Some(format!(
                "it has {} bytes, and the topic's `max.message.bytes` is {}",
                row.size(),
                self.largest_batch
            )),
            _ if self.needs_keys && row.key.is_none() => {
                Some("it has no key, and the topic is compacted".into())
            }
            Some(time) if !times.contains(&time) => {
                Some(format!("the topic does not take the time {}", Time(time)))
            }
            _ => None,
        }
    }
}

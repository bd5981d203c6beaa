//! A consumer, and the questions that it can put to the cluster.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use crate::trouble::Trouble;
use crate::{Kafka, Partition};

/// A request that has made no progress for this long has failed.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// At the start, how long brokers may keep refusing connections.
const REFUSING: Duration = Duration::from_secs(3);
/// librdkafka gives partitions only to a consumer with a group. It is never joined or written.
pub(crate) const NO_GROUP: &str = "rainband";

pub(crate) type Offsets = HashMap<Partition, i64>;

pub(crate) struct Client {
    pub consumer: Arc<BaseConsumer<Trouble>>,
    kafka: Kafka,
    arrivals: Arc<AtomicU64>,
    taking_events: Mutex<()>,
}

impl Client {
    pub(crate) fn new(kafka: &Kafka, properties: &[(&str, &str)]) -> Result<Self, Failure> {
        let common = [
            ("isolation.level", "read_committed"),
            ("auto.offset.reset", "error"),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            // It is also how long a group's offsets wait for their coordinator.
            ("session.timeout.ms", "6000"),
        ];
        let mut consumer: BaseConsumer<Trouble> =
            kafka.create(&[&common, properties].concat(), Trouble::default())?;
        let arrivals = Arc::new(AtomicU64::new(0));
        let count = arrivals.clone();
        consumer.set_nonempty_callback(move || _ = count.fetch_add(1, Ordering::Release));
        Ok(Self {
            consumer: Arc::new(consumer),
            kafka: kafka.clone(),
            arrivals,
            taking_events: Mutex::default(),
        })
    }

    /// Waits for a first answer, but not once it is plain that none will come.
    pub(crate) fn connect(&self, topic: Option<&str>) -> Result<(), Failure> {
        let started = Instant::now();
        loop {
            let wait = started.elapsed().max(Duration::from_millis(250));
            let Err(error) = self.consumer.fetch_metadata(topic, wait) else {
                return Ok(());
            };
            self.take_events();
            let patience = match self.consumer.context().code() {
                Some(Code::Authentication | Code::SSL) => Duration::ZERO,
                Some(_) => REFUSING,
                None => PATIENCE,
            };
            if started.elapsed() >= patience {
                let what = format_args!("connect to Kafka at {}", self.kafka.brokers());
                let failure = self.explain(what, &error);
                // A broker that wants either closes the connection without a word.
                return Err(match self.consumer.context().code() {
                    Some(_) => failure,
                    None => Failure::retry(format_args!(
                        "{failure}; if a broker listens there, it may want a log-in or TLS"
                    )),
                });
            }
        }
    }

    /// Takes the errors and log lines that have piled up.
    pub(crate) fn take_events(&self) {
        // Or this could return while another thread has yet to handle an event that it has taken.
        let (_alone, context) = (self.taking_events.lock(), self.consumer.context());
        loop {
            let lines = context.lines_logged();
            // After a log line `poll` returns nothing, as it does at the end.
            for _ in 0..64 {
                self.consumer.poll(Duration::ZERO);
            }
            if context.lines_logged() == lines {
                return;
            }
        }
    }

    /// It rises when an event comes after all were taken.
    #[inline]
    pub(crate) fn arrivals(&self) -> u64 {
        self.arrivals.load(Ordering::Acquire)
    }

    pub(crate) fn explain(&self, what: impl Display, error: &KafkaError) -> Failure {
        self.take_events();
        self.kafka.renew_login(self.consumer.client());
        self.consumer.context().explain(what, error)
    }

    pub(crate) fn check<T>(
        &self,
        what: impl Display,
        result: KafkaResult<T>,
    ) -> Result<T, Failure> {
        result
            .inspect(|_| self.consumer.context().forget())
            .map_err(|error| self.explain(what, &error))
    }

    /// The partitions of one topic, or of all that are `wanted`. A missing topic has none.
    pub(crate) fn partitions(
        &self,
        topic: Option<&str>,
        wanted: impl Fn(&str) -> bool,
        patience: Duration,
    ) -> Result<Vec<Partition>, Failure> {
        let what = format_args!("reach Kafka at {}", self.kafka.brokers());
        let metadata = self.check(what, self.consumer.fetch_metadata(topic, patience))?;
        let mut all = Vec::new();
        for topic in metadata.topics().iter().filter(|t| wanted(t.name())) {
            match topic.error().map(Code::from) {
                None | Some(Code::UnknownTopicOrPartition) => {}
                Some(code) => {
                    let what = format_args!("use the topic `{}`", topic.name());
                    return Err(self.explain(what, &KafkaError::MetadataFetch(code)));
                }
            }
            let numbers = topic.partitions().iter().map(|partition| partition.id());
            all.extend(numbers.map(|number| Partition::new(topic.name(), number)));
        }
        Ok(all)
    }

    /// Fails if there is no such topic.
    pub(crate) fn require(&self, topic: &str) -> Result<(), Failure> {
        match self.partitions(Some(topic), |_| true, PATIENCE)?.is_empty() {
            true => Err(Failure::stop(format_args!(
                "Kafka at {} has no topic `{topic}`",
                self.kafka.brokers()
            ))),
            false => Ok(()),
        }
    }

    /// Asks the leaders for the offsets at their `Beginning`, their `End`, or a time. A partition
    /// with nothing from that time on is left out. The end is that of what is committed.
    pub(crate) fn offsets_at<'a>(
        &self,
        partitions: impl IntoIterator<Item = &'a Partition>,
        place: Offset,
        patience: Duration,
    ) -> Result<Offsets, Failure> {
        let list = list_of(partitions.into_iter().map(|partition| (partition, place)));
        if list.count() == 0 {
            return Ok(Offsets::new());
        }
        let found = self.consumer.offsets_for_times(list, patience);
        let what = "reach the leaders of the partitions";
        self.check(what, found.and_then(|list| offsets_in(&list)))
    }
}

pub(crate) fn list_of<'a>(
    offsets: impl IntoIterator<Item = (&'a Partition, Offset)>,
) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        let mut element = list.add_partition(&partition.topic, partition.number);
        element.set_offset(offset).expect("no offset is negative");
    }
    list
}

/// Leaves out the partitions that have none.
pub(crate) fn offsets_in(list: &TopicPartitionList) -> KafkaResult<Offsets> {
    let mut offsets = Offsets::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert(Partition::new(element.topic(), element.partition()), offset);
        }
    }
    Ok(offsets)
}

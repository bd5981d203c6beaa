//! A topic, for an application that owns it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::{Duration, Instant};

use rainband_core::{Failure, Time};
use rdkafka::admin::{NewTopic, TopicReplication};
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Message as _, Offset};

use crate::client::{Client, Offsets, PATIENCE, list_of, offsets_in};
use crate::sink::Admin;
use crate::{Kafka, Partition};

const POLL: Duration = Duration::from_millis(20);

/// Makes a topic, looks into it, and deletes its old records. [`Kafka::topic`] makes one. Partitions
/// go by their numbers, and each method blocks.
pub struct Topic {
    name: String,
    client: Client,
    admin: Admin,
}

impl Topic {
    pub(crate) fn connect(kafka: &Kafka, name: &str, group: &str) -> Result<Self, Failure> {
        let properties = [
            ("group.id", group),
            ("max.partition.fetch.bytes", "65536"),
            ("fetch.queue.backoff.ms", "1"),
            // Other requests wait behind a fetch.
            ("fetch.wait.max.ms", "5"),
        ];
        let client = Client::new(kafka, &properties)?;
        client.connect(Some(name))?;
        Ok(Self {
            name: name.into(),
            client,
            admin: Admin::new(kafka)?,
        })
    }

    /// How many of the cluster's brokers are up.
    pub fn brokers(&self) -> Result<usize, Failure> {
        let found = (self.client.consumer).fetch_metadata(Some(&self.name), PATIENCE);
        let metadata = self.client.check("list the brokers", found)?;
        Ok(metadata.brokers().len())
    }

    /// Whether it is there.
    pub fn exists(&self) -> Result<bool, Failure> {
        Ok(!self.partitions()?.is_empty())
    }

    /// How many replicas each of its partitions has at least, whether or not they are in sync.
    pub fn replicas(&self) -> Result<usize, Failure> {
        let found = (self.client.consumer).fetch_metadata(Some(&self.name), PATIENCE);
        let metadata = self.client.check("list the replicas", found)?;
        let partitions = metadata.topics().iter().flat_map(|it| it.partitions());
        Ok(partitions.map(|it| it.replicas().len()).min().unwrap_or(0))
    }

    /// Makes it, unless another process just has, and waits until its partitions have leaders.
    pub fn create(
        &self,
        partitions: i32,
        replicas: i32,
        settings: &[(&str, &str)],
    ) -> Result<(), Failure> {
        let mut new = NewTopic::new(&self.name, partitions, TopicReplication::Fixed(replicas));
        new.config.extend(settings);
        self.admin.create(&new)?;
        let made = Instant::now();
        while self.extents().unwrap_or_default().is_empty() && made.elapsed() < PATIENCE {
            std::thread::sleep(POLL);
        }
        self.client.require(&self.name)
    }

    /// Such as `retention.ms`. There are none for a user who may not read them.
    pub fn settings(&self) -> Result<HashMap<String, String>, Failure> {
        self.admin.settings(&self.name)
    }

    /// The offsets that each partition has.
    pub fn extents(&self) -> Result<BTreeMap<i32, Range<i64>>, Failure> {
        let partitions = self.partitions()?;
        let at = |place| self.client.offsets_at(&partitions, place, PATIENCE);
        let (starts, ends) = (at(Offset::Beginning)?, at(Offset::End)?);
        let extent = |it: &Partition| Some((it.number, *starts.get(it)?..*ends.get(it)?));
        Ok(partitions.iter().filter_map(extent).collect())
    }

    /// How far the group has read, in the partitions for which it has published that.
    pub fn group_offsets(&self) -> Result<BTreeMap<i32, i64>, Failure> {
        let partitions = self.partitions()?;
        if partitions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let list = list_of(partitions.iter().map(|it| (it, Offset::Invalid)));
        let found = self.client.consumer.committed_offsets(list, PATIENCE);
        let found = found.and_then(|list| offsets_in(&list));
        let offsets = self.client.check("read the group's offsets", found)?;
        let by_number = offsets.iter().map(|(it, &offset)| (it.number, offset));
        Ok(by_number.collect())
    }

    /// That of the first record whose timestamp is this or later, if there is one.
    pub fn offset_at(&self, partition: i32, Time(time): Time) -> Result<Option<i64>, Failure> {
        let (partition, time) = (self.partition(partition), Offset::Offset(time.max(0)));
        let found: Offsets = self.client.offsets_at([&partition], time, PATIENCE)?;
        Ok(found.get(&partition).copied())
    }

    /// Gives the partition, timestamp and value of each record in these ranges of offsets.
    pub fn peek(
        &mut self,
        ranges: impl IntoIterator<Item = (i32, Range<i64>)>,
        mut take: impl FnMut(i32, Time, &[u8]),
    ) -> Result<(), Failure> {
        let ranges = ranges.into_iter().filter(|(_, range)| !range.is_empty());
        let read = self.read(ranges.collect(), &mut take);
        let left = self.client.consumer.unassign();
        let what = format_args!("read `{}`", self.name);
        self.client.check(what, read.and(left))
    }

    /// Deletes a partition's records before this offset.
    pub fn delete_before(&self, partition: i32, offset: i64) -> Result<(), Failure> {
        self.admin.delete_before(&self.partition(partition), offset)
    }

    fn partition(&self, number: i32) -> Partition {
        Partition::new(&self.name, number)
    }

    fn partitions(&self) -> Result<Vec<Partition>, Failure> {
        self.client.partitions(Some(&self.name), |_| true, PATIENCE)
    }

    fn read(
        &self,
        mut unread: BTreeMap<i32, Range<i64>>,
        take: &mut dyn FnMut(i32, Time, &[u8]),
    ) -> KafkaResult<()> {
        let (consumer, started) = (&self.client.consumer, Instant::now());
        let partitions = Vec::from_iter(unread.keys().map(|&number| self.partition(number)));
        let starts = unread.values().map(|range| Offset::Offset(range.start));
        consumer.assign(&list_of(partitions.iter().zip(starts)))?;
        while !unread.is_empty() {
            if started.elapsed() > PATIENCE {
                return Err(KafkaError::MessageConsumption(Code::OperationTimedOut));
            }
            let record = match consumer.poll(POLL) {
                Some(Ok(record)) => record,
                Some(Err(KafkaError::PartitionEOF(number))) => {
                    unread.remove(&number);
                    continue;
                }
                Some(Err(error)) => return Err(error),
                None => continue,
            };
            let (number, offset) = (record.partition(), record.offset());
            let Some(range) = unread.get(&number) else {
                continue;
            };
            if range.contains(&offset) {
                let time = Time(record.timestamp().to_millis().unwrap_or(-1));
                take(number, time, record.payload().unwrap_or_default());
            }
            if offset + 1 >= range.end {
                unread.remove(&number);
            }
        }
        Ok(())
    }
}

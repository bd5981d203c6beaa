//! A topic with a record for each entry: its key is the vehicle, its timestamp the time of receipt,
//! and its value the items. The topic keeps everything, until the cleaner deletes it.

mod address;
mod shards;

use std::sync::Arc;

use address::Address;
use bytes::Bytes;
use parking_lot::Mutex;
use rainband::kafka::{Appender, Decode, Topic};
use rainband::{Failure, Source, Time};

use crate::{Entry, Log, Millis, Shard, Upload, Writer};

const MOST_REPLICAS: i32 = 3;
/// With any other value, Kafka would remove what may not be processed yet.
const KEEP_ALL: [(&str, &str); 3] = [
    ("cleanup.policy", "delete"),
    ("retention.ms", "-1"),
    ("retention.bytes", "-1"),
];

#[derive(Clone)]
pub struct KafkaLog {
    address: Arc<Address>,
    /// Once it has been needed.
    topic: Arc<Mutex<Option<Topic>>>,
}

impl KafkaLog {
    pub fn new(url: &str) -> Result<Self, Failure> {
        Ok(Self {
            address: Address::parse(url)?.into(),
            topic: Arc::default(),
        })
    }

    pub fn source(&self) -> impl Source<Out = Upload> + use<> {
        let Address { kafka, topic, .. } = &*self.address;
        let source = kafka.source([topic], Vehicle, Items(self.clone()));
        let source = source.group(self.group()).without_headers();
        source.try_map(|message| {
            let upload = message.key.zip(message.value.clone());
            let (vehicle, items) = upload.ok_or_else(|| Failure::reject("it is no entry"))?;
            Ok(Some(Upload { vehicle, items }))
        })
    }

    /// Its offsets say what the topology has committed.
    fn group(&self) -> String {
        format!("fleet.{}", self.address.topic)
    }

    fn connect(&self) -> Result<Topic, Failure> {
        (self.address.kafka).topic(&self.address.topic, &self.group())
    }

    fn with_topic<R>(
        &self,
        work: impl FnOnce(&mut Topic) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let mut kept = self.topic.lock();
        let mut topic = kept.take().map_or_else(|| self.connect(), Ok)?;
        let done = work(&mut topic)?;
        *kept = Some(topic);
        Ok(done)
    }

    /// Makes the topic if it is missing, and refuses one that would lose records.
    fn prepare(&self) -> Result<(), Failure> {
        let topic = self.connect()?;
        if !topic.exists()? {
            return self.create(&topic);
        }
        let settings = topic.settings()?;
        for (name, needed) in KEEP_ALL {
            if let Some(found) = settings.get(name).filter(|found| *found != needed) {
                return Err(Failure::stop(format_args!(
                    "Kafka could remove what is not yet processed: set `{name}` of the topic `{}` \
                     to {needed}, not {found}",
                    self.address.topic
                )));
            }
        }
        Ok(())
    }

    fn create(&self, topic: &Topic) -> Result<(), Failure> {
        let replicas = match self.address.replicas {
            Some(replicas) => replicas,
            None => (topic.brokers()? as i32).clamp(1, MOST_REPLICAS),
        };
        let mut settings = Vec::from(KEEP_ALL);
        settings.extend([
            ("unclean.leader.election.enable", "false"),
            // The disk gets its room back a segment at a time.
            ("segment.bytes", "268435456"),
            ("segment.ms", "3600000"),
        ]);
        settings.extend(match replicas {
            // With no second copy, only the disk outlasts a loss of power.
            1 => &[("min.insync.replicas", "1"), ("flush.messages", "1")][..],
            _ => &[("min.insync.replicas", "2")],
        });
        topic.create(self.address.partitions, replicas, &settings)
    }
}

impl Log for KafkaLog {
    fn writer(&self) -> Result<Box<dyn Writer>, Failure> {
        self.prepare()?;
        Ok(Box::new(self.address.kafka.appender(&self.address.topic)?))
    }

    fn shards(&self) -> Result<Vec<Shard>, Failure> {
        self.with_topic(shards::survey)
    }

    fn remove_before(&self, shard: &str, time: Millis) -> Result<(), Failure> {
        self.with_topic(|topic| shards::remove_before(topic, shard, time))
    }
}

impl Writer for Appender {
    fn write(&mut self, entries: &[Entry<'_>]) -> Result<(), Failure> {
        let records = entries.iter();
        self.append(records.map(|it| (it.vehicle.to_be_bytes(), it.items, Time(it.received))))
    }
}

struct Vehicle;

impl Decode for Vehicle {
    type Out = u32;

    fn decode(&self, key: &[u8]) -> Result<u32, Failure> {
        let key = key.try_into().map_err(Failure::reject)?;
        Ok(u32::from_be_bytes(key))
    }
}

struct Items(KafkaLog);

impl Decode for Items {
    type Out = Bytes;

    fn decode(&self, value: &[u8]) -> Result<Bytes, Failure> {
        Ok(Bytes::copy_from_slice(value))
    }

    /// The topology may start before any gateway.
    fn start(&mut self) -> Result<(), Failure> {
        self.0.prepare()
    }
}

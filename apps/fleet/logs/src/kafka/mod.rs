//! A topic with a record for each entry: its key is the vehicle, its timestamp the broker's, and
//! its value the items. The topic keeps everything, until the cleaner deletes it.

mod address;
mod owner;
mod read_back;
mod settings;
mod shards;

use std::sync::Arc;

use address::Address;
use bytes::Bytes;
use parking_lot::Mutex;
use rainband::kafka::{Appender, Decode, Topic};
use rainband::{Failure, Source, Time};

use crate::installation::Installation;
use crate::{Entry, Log, Millis, Shard, Upload, Writer};

#[derive(Clone)]
pub struct KafkaLog {
    address: Arc<Address>,
    installation: Arc<Installation>,
    /// Once it has been needed.
    topic: Arc<Mutex<Option<Topic>>>,
}

impl KafkaLog {
    pub fn new(url: &str, installation: &str) -> Result<Self, Failure> {
        Ok(Self {
            address: Address::parse(url)?.into(),
            installation: Installation::new(installation).into(),
            topic: Arc::default(),
        })
    }

    pub fn source(&self) -> impl Source<Out = Upload> + use<> {
        let Address { kafka, topic, .. } = &*self.address;
        let source = kafka.source([topic], Vehicle, Items(self.clone()));
        let source = source.group(self.group()).without_headers();
        // Until a fresh state has published its offsets, the cleaner goes by the last one's.
        source.skip_lost_records().try_map(|message| {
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
        self.check_owner()?;
        let mut kept = self.topic.lock();
        let mut topic = kept.take().map_or_else(|| self.connect(), Ok)?;
        let done = work(&mut topic)?;
        *kept = Some(topic);
        Ok(done)
    }

    /// Makes the topic if it is missing, and refuses one that is another's or would lose records.
    fn prepare(&self) -> Result<(), Failure> {
        let (topic, address) = (self.connect()?, &*self.address);
        let exists = topic.exists()?;
        if exists {
            settings::check(&address.topic, &topic.settings()?, topic.replicas()?)?;
        }
        self.claim()?;
        match exists {
            true => Ok(()),
            false => settings::create(&topic, address.partitions, address.replicas),
        }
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

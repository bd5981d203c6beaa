//! Topics, as another program uses them.

use std::time::{Duration, Instant};

use futures_executor::block_on;
use rainband_kafka::{Kafka, KafkaSource, Utf8};
use rainband_rig::wait_for;
use rainband_services::kafka::{ADDRESS, SERVICE};
use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, NewPartitions, NewTopic, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::FromClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{Message, OwnedMessage};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::run::PATIENCE;

pub fn kafka() -> Kafka {
    SERVICE.require();
    Kafka::new(ADDRESS)
}

pub fn client<T: FromClientConfig>(properties: &[(&str, &str)]) -> T {
    SERVICE.require();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", ADDRESS);
    for (property, value) in properties {
        config.set(*property, *value);
    }
    config.create().unwrap()
}

fn admin() -> AdminClient<DefaultClientContext> {
    client(&[("allow.auto.create.topics", "false")])
}

pub fn unique_name() -> String {
    format!("test-{:08x}", fastrand::u32(..))
}

pub fn flush(producer: &BaseProducer) {
    wait_for("delivery", || {
        producer.poll(Duration::ZERO);
        producer.in_flight_count() == 0
    });
}

pub struct Topic(pub String);

impl Topic {
    pub fn new(partitions: i32) -> Self {
        Self::named(&unique_name(), partitions, &[])
    }

    pub fn named(name: &str, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let mut new = NewTopic::new(name, partitions, TopicReplication::Fixed(1));
        new.config = settings.to_vec();
        let made = block_on(admin().create_topics([&new], &AdminOptions::new()));
        made.unwrap().remove(0).unwrap();
        Self(name.into()).with_partitions(partitions)
    }

    fn with_partitions(self, partitions: i32) -> Self {
        wait_for("the topic", || self.partitions() == partitions);
        self
    }

    fn partitions(&self) -> i32 {
        let found = client::<BaseConsumer>(&[]).fetch_metadata(Some(&self.0), PATIENCE);
        found.unwrap().topics()[0].partitions().len() as i32
    }

    pub fn grow_to(self, partitions: i32) -> Self {
        let more = NewPartitions::new(&self.0, partitions as usize);
        let made = block_on(admin().create_partitions([&more], &AdminOptions::new()));
        made.unwrap().remove(0).unwrap();
        self.with_partitions(partitions)
    }

    pub fn delete(self) -> String {
        let deleted = block_on(admin().delete_topics(&[&self.0], &AdminOptions::new()));
        deleted.unwrap().remove(0).unwrap();
        self.with_partitions(0).0
    }

    pub fn set(&self, setting: &str, value: &str) {
        let (admin, topic) = (admin(), ResourceSpecifier::Topic(&self.0));
        let change = AlterConfig::new(topic).set(setting, value);
        let changed = block_on(admin.alter_configs([&change], &AdminOptions::new()));
        changed.unwrap().remove(0).unwrap();
        wait_for("the setting", || {
            let found = block_on(admin.describe_configs([&topic], &AdminOptions::new()));
            let found = found.unwrap().remove(0).unwrap();
            found.get(setting).unwrap().value.as_deref() == Some(value)
        });
    }

    /// As retention does, in the first partition.
    pub fn remove_before(&self, offset: i64) {
        let list = self.at(&[Offset::Offset(offset)]);
        block_on(admin().delete_records(&list, &AdminOptions::new())).unwrap();
    }

    /// A place in each of the first partitions.
    pub fn at(&self, offsets: &[Offset]) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        for (partition, &offset) in (0..).zip(offsets) {
            (list.add_partition_offset(&self.0, partition, offset)).unwrap();
        }
        list
    }

    pub fn source(&self) -> KafkaSource<Utf8, Utf8> {
        kafka().source([&self.0], Utf8, Utf8)
    }

    /// Sends each word as a value.
    pub fn send(&self, partition: i32, words: &str) {
        self.send_by(&client(&[]), partition, words);
    }

    pub fn send_by(&self, producer: &BaseProducer, partition: i32, words: &str) {
        let record = |word| self.record(word).partition(partition);
        self.send_all(producer, words.split(' ').map(str::as_bytes).map(record));
    }

    pub fn record<'a>(&'a self, value: &'a [u8]) -> BaseRecord<'a, [u8], [u8]> {
        BaseRecord::to(&self.0).payload(value)
    }

    pub fn send_all<'a>(
        &self,
        producer: &BaseProducer,
        records: impl IntoIterator<Item = BaseRecord<'a, [u8], [u8]>>,
    ) {
        (producer.client().fetch_metadata(Some(&self.0), PATIENCE)).unwrap();
        for record in records {
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        flush(producer);
    }

    /// A producer with an open transaction.
    pub fn begin(&self, id: &str) -> BaseProducer {
        let producer: BaseProducer = client(&[("transactional.id", id)]);
        (producer.client().fetch_metadata(Some(&self.0), PATIENCE)).unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer.begin_transaction().unwrap();
        producer
    }

    /// Waits until no transaction is open. The broker ends one a moment after it says so.
    pub fn settle(&self) {
        assert!(self.is_settled_within(PATIENCE), "a transaction is open");
    }

    pub fn is_settled_within(&self, patience: Duration) -> bool {
        let reader = |isolation| client::<BaseConsumer>(&[("isolation.level", isolation)]);
        let readers = ["read_uncommitted", "read_committed"].map(reader);
        let (ends, started) = (
            vec![Offset::End; self.partitions() as usize],
            Instant::now(),
        );
        loop {
            let ends_for =
                |reader: &BaseConsumer| reader.offsets_for_times(self.at(&ends), PATIENCE);
            let [all, committed] = readers.each_ref().map(ends_for);
            if all.is_ok() && all == committed {
                return true;
            } else if started.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// What is committed and before any open transaction.
    pub fn read_stable(&self) -> Vec<OwnedMessage> {
        let consumer: BaseConsumer = client(&[
            ("group.id", "tests"),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            ("fetch.wait.max.ms", "5"),
        ]);
        let partitions = self.partitions() as usize;
        (consumer.assign(&self.at(&vec![Offset::Beginning; partitions]))).unwrap();
        let (mut records, mut has_ended) = (Vec::new(), vec![false; partitions]);
        while has_ended.contains(&false) {
            match consumer.poll(PATIENCE).expect("the broker answers") {
                Ok(record) => records.push(record.detach()),
                Err(KafkaError::PartitionEOF(partition)) => has_ended[partition as usize] = true,
                Err(error) => panic!("{error}"),
            }
        }
        records
    }

    pub fn read(&self) -> Vec<OwnedMessage> {
        self.settle();
        self.read_stable()
    }

    /// The committed values, as words.
    pub fn words(&self) -> String {
        let word = |r: &OwnedMessage| String::from_utf8(r.payload().unwrap().into()).unwrap();
        Vec::from_iter(self.read().iter().map(word)).join(" ")
    }

    pub fn offset_of(&self, group: &str) -> Offset {
        let consumer: BaseConsumer = client(&[("group.id", group)]);
        let found = consumer.committed_offsets(self.at(&[Offset::Invalid]), PATIENCE);
        found.unwrap().elements()[0].offset()
    }
}

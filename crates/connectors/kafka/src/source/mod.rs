//! Topics as a source.

mod fetcher;
mod listing;
mod reader;
mod start;
mod unread;
mod watch;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rainband_core::{
    Failure, Lag, Locality, Next, Records, Setup, Source, Text, Time, catch_panics,
};
use rdkafka::message::{BorrowedMessage, Headers, Message as _};
use serde::{Deserialize, Serialize};

use crate::client::PATIENCE;

use crate::{Decode, Header, Kafka, Message, Part};
use fetcher::Fetchers;
use listing::Listing;
pub(crate) use listing::Topics;
pub use reader::Position;
use reader::Reader;
pub use start::Start;
use start::Starts;
use unread::Unread;
use watch::Watch;

/// One partition of a topic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partition {
    /// Its topic.
    pub topic: Text,
    /// Its number, from 0.
    pub number: i32,
}

impl Partition {
    /// Names one.
    pub fn new(topic: &str, number: i32) -> Self {
        let topic = topic.into();
        Self { topic, number }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partition {} of `{}`", self.number, self.topic)
    }
}

/// Reads the committed records of some topics. [`Kafka::source`] makes one.
pub struct KafkaSource<K, V> {
    settings: Settings,
    key: K,
    value: V,
    live: Option<Live>,
}

#[derive(Clone)]
struct Settings {
    kafka: Kafka,
    topics: Topics,
    start: Start,
    group: Option<String>,
    is_finite: bool,
    skips_lost: bool,
    reads_headers: bool,
    relist_every: Duration,
    prefetch_bytes: usize,
}

/// What a source has once it has started.
struct Live {
    listing: Arc<Listing>,
    starts: Starts,
    watch: Watch,
    fetchers: Fetchers,
}

impl<K: Decode, V: Decode> KafkaSource<K, V> {
    pub(crate) fn new(kafka: Kafka, topics: Topics, key: K, value: V) -> Self {
        let settings = Settings {
            kafka,
            topics,
            start: Start::Earliest,
            group: None,
            is_finite: false,
            skips_lost: false,
            reads_headers: true,
            relist_every: Duration::from_secs(10),
            prefetch_bytes: 64 << 20,
        };
        Self {
            settings,
            key,
            value,
            live: None,
        }
    }

    /// Where the first run starts. Later runs go on from where that one stopped.
    pub fn start_from(mut self, start: Start) -> Self {
        self.settings.start = start;
        self
    }

    /// Publishes how far it has got as this consumer group's offsets, for tools that show lag.
    /// Under a weaker guarantee than exactly once, a later run also resumes from them.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.settings.group = Some(group.into());
        self
    }

    /// Ends at the offsets that the topics have when the run starts.
    pub fn until_end(mut self) -> Self {
        self.settings.is_finite = true;
        self
    }

    /// When records are gone before they are read, logs that and goes on from the oldest that the
    /// partition has. By default the run ends with an error.
    pub fn skip_lost_records(mut self) -> Self {
        self.settings.skips_lost = true;
        self
    }

    /// Leaves each message's headers empty, which saves the time to look for them.
    pub fn without_headers(mut self) -> Self {
        self.settings.reads_headers = false;
        self
    }

    /// How often to look for new partitions and topics. By default, every 10 seconds.
    pub fn discover_every(mut self, period: Duration) -> Self {
        self.settings.relist_every = period;
        self
    }

    /// How much is fetched ahead, for all partitions together. By default, 64 MiB.
    pub fn prefetch_bytes(mut self, bytes: usize) -> Self {
        self.settings.prefetch_bytes = bytes;
        self
    }

    fn live(&self) -> &Live {
        self.live.as_ref().expect("`start` comes first")
    }

    #[inline]
    fn decode(
        &self,
        partition: &Partition,
        record: &BorrowedMessage<'_>,
    ) -> Result<Message<K::Out, V::Out>, Failure> {
        let headers = self.settings.reads_headers.then(|| record.headers());
        let header = |header: rdkafka::message::Header<'_, &[u8]>| Header {
            name: header.key.into(),
            value: header.value.map(|value| value.to_vec().into()),
        };
        Ok(Message {
            key: decode(&self.key, Part::Key, record.key())?,
            value: decode(&self.value, Part::Value, record.payload())?,
            headers: (headers.flatten()).map_or(Vec::new(), |all| all.iter().map(header).collect()),
            topic: partition.topic.clone(),
            partition: partition.number,
            offset: record.offset(),
            time: Time(record.timestamp().to_millis().unwrap_or(-1)),
        })
    }
}

#[inline]
fn decode<F: Decode>(
    format: &F,
    part: Part,
    bytes: Option<&[u8]>,
) -> Result<Option<F::Out>, Failure> {
    let decoded = bytes.map(|bytes| format.decode(bytes)).transpose();
    decoded.map_err(|failure| match failure {
        Failure::Reject(cause) => Failure::reject(format_args!("its {part}: {cause}")),
        other => other,
    })
}

impl<K: Decode, V: Decode> Source for KafkaSource<K, V> {
    type Out = Message<K::Out, V::Out>;
    type Partition = Partition;
    type Position = Position;
    type Reader = Reader;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let settings = &self.settings;
        if setup.state().is_none() && settings.group.is_none() && !settings.is_finite {
            return Err(Failure::stop(
                "without exactly once, only a consumer group remembers how far it has read: give \
                 it a `group`",
            ));
        }
        self.key.start()?;
        self.value.start()?;
        let listing = Arc::new(Listing::connect(settings)?);
        let starts = Starts::new(settings, &listing, setup)?;
        let watch = Watch::start(settings, listing.clone())?;
        if setup.state().is_none() {
            starts.for_each(|partition, offset| watch.publish_start(partition, offset));
        }
        self.live = Some(Live {
            fetchers: Fetchers::new(settings, setup.parallelism()),
            listing,
            starts,
            watch,
        });
        Ok(())
    }

    fn partitions(&self) -> Result<Vec<Partition>, Failure> {
        let live = self.live();
        if !self.settings.is_finite {
            live.watch.check()?;
            live.listing.refresh(PATIENCE)?;
        }
        let partitions = live.listing.present();
        (live.starts).cover(&self.settings, &live.listing, &partitions)?;
        Ok(partitions)
    }

    fn resume(&self, _: Vec<(Partition, Position)>) -> Result<Vec<Partition>, Failure> {
        self.live().starts.note_resumed();
        self.partitions()
    }

    fn relist_every(&self) -> Option<Duration> {
        (!self.settings.is_finite).then_some(self.settings.relist_every)
    }

    fn open(&self, partition: &Partition, from: Option<Position>) -> Result<Reader, Failure> {
        let live = self.live();
        live.watch.check()?;
        let start = || live.starts.of(&live.listing, partition).map(Position::at);
        let position = from.map_or_else(start, Ok)?;
        let end = (self.settings.is_finite).then(|| live.listing.first_end(partition));
        Ok(Reader::new(partition.clone(), position, end))
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<Self::Out>) -> Result<Next, Failure> {
        let take = |partition: &Partition, record: &BorrowedMessage<'_>, out: &mut Records<_>| {
            match catch_panics(|| self.decode(partition, record)) {
                Ok(message) => out.push(message),
                Err(Failure::Reject(cause)) => out.reject(&Unread::of(record), cause),
                Err(other) => return Err(other),
            }
            Ok(())
        };
        reader.read(&self.settings, self.live(), records, take)
    }

    fn reread(
        &self,
        items: &[serde_json::Value],
        records: &mut Records<Self::Out>,
    ) -> Result<(), Failure> {
        for item in items {
            match unread::message(&self.key, &self.value, item) {
                Ok(message) => records.push(message),
                Err(Failure::Reject(cause)) => records.reject(item, cause),
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position()
    }

    fn lag(&self, reader: &Reader) -> Option<Lag> {
        Some(Lag::Records(reader.lag(self.live())))
    }

    fn committed(&self, partition: &Partition, position: Position) {
        let live = self.live();
        live.starts.note_committed(partition, position.offset());
        live.watch.publish(partition, position.offset());
    }

    fn is_finite(&self) -> bool {
        self.settings.is_finite
    }

    fn locality(&self) -> Locality {
        // Each worker would publish a start of its own choice for all partitions.
        match self.settings.group.is_some() && self.settings.start != Start::Earliest {
            true => Locality::OneProcess,
            false => Locality::Anywhere,
        }
    }
}

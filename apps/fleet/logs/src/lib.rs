//! The raw log on Kafka or on MongoDB, which many gateways write and many tasks read.
//!
//! Each kind is a [`Log`], and has a method `source` that gives the topology its [`Upload`]s.
//! That source resumes exactly. It gives a vehicle's entries in one partition, and those of one
//! [`Writer`] in their order. Those of several come as they were stored, or by time of receipt.
//!
//! The analysis counts each fix once, so an entry may be written twice.

mod cleaner;
mod installation;
mod kafka;
mod mongodb;

use std::sync::Arc;

use bytes::Bytes;
pub use cleaner::{Limits, clean};
pub use kafka::KafkaLog;
pub use mongodb::MongoLog;
use rainband::Failure;
use serde::{Deserialize, Serialize};

/// Milliseconds since 1970.
pub type Millis = i64;

/// No entry has more bytes of items.
pub const LARGEST_ENTRY: usize = 512 << 10;

/// What one device has sent at one time, or a part of an import.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// 0 for a device that is unknown, or in no vehicle.
    pub vehicle: u32,
    /// By the clock of the gateway.
    pub received: Millis,
    /// Whole items. Those of several entries can be joined.
    pub items: &'a [u8],
}

/// The items of one or more of a vehicle's entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub vehicle: u32,
    pub items: Bytes,
}

/// A part of a log that is read, and so cleaned, at its own pace.
#[derive(Clone, Debug, PartialEq)]
pub struct Shard {
    pub name: String,
    /// It may be an estimate.
    pub bytes: u64,
    /// When its oldest entry was received, if it has any. On Kafka, both times are the broker's.
    pub oldest: Option<Millis>,
    /// When the first entry was received that the topology has not committed, if there is one.
    pub unprocessed: Option<Millis>,
}

/// Any method may block, though not for more than about half a minute. `Retry` means that a
/// server is away, and `Stop` that the set-up is wrong.
pub trait Log: Send + Sync {
    /// Connects, and makes what is missing. A gateway has a few writers, each with its thread.
    fn writer(&self) -> Result<Box<dyn Writer>, Failure>;

    fn shards(&self) -> Result<Vec<Shard>, Failure>;

    /// Removes what a shard received before a time, but nothing that the topology has not committed.
    fn remove_before(&self, shard: &str, time: Millis) -> Result<(), Failure>;

    /// Removes what it has kept of writers that are gone. The cleaner calls it every few minutes.
    fn tidy(&self) -> Result<(), Failure> {
        Ok(())
    }
}

pub trait Writer: Send {
    /// Returns when all are durable. After a failure some may be, and it is called again with all.
    fn write(&mut self, entries: &[Entry<'_>]) -> Result<(), Failure>;
}

/// A log of either kind.
#[derive(Clone)]
pub enum Shared {
    Kafka(KafkaLog),
    Mongo(MongoLog),
}

impl Shared {
    /// Reads the URL, and does not connect. A log refuses all but its first `installation`.
    pub fn at(url: &str, installation: &str) -> Result<Self, Failure> {
        match url.split_once("://") {
            Some(("kafka", _)) => KafkaLog::new(url, installation).map(Self::Kafka),
            Some(("mongodb" | "mongodb+srv", _)) => {
                MongoLog::new(url, installation).map(Self::Mongo)
            }
            _ => Err(Failure::stop(
                "a raw log is at kafka://BROKERS/TOPIC or mongodb://HOSTS/DATABASE",
            )),
        }
    }

    /// Visits the items of at least these vehicles' entries since a time, in no order.
    pub fn read_back(
        &self,
        vehicles: &[u32],
        since: Millis,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Failure> {
        match self {
            Self::Kafka(log) => log.read_back(since, visit),
            Self::Mongo(log) => vehicles.iter().try_for_each(|&vehicle| {
                log.read_back(vehicle, since..Millis::MAX, |entry| {
                    visit(entry.items);
                    Ok(())
                })
            }),
        }
    }

    pub fn log(self) -> Arc<dyn Log> {
        match self {
            Self::Kafka(log) => Arc::new(log),
            Self::Mongo(log) => Arc::new(log),
        }
    }
}

//! What the topologies of the program `subjects` say to their *ledger*: a checker outside the
//! cluster that gives out their input and takes their output.
//!
//! They speak in lines of JSON, over a Unix socket. No cut of the network closes that, so a worker
//! that was taken for dead can still reach its sink.

use rainband::{Head, key_hash};
use serde::{Deserialize, Serialize};

pub const PARTITIONS: usize = 6;
pub const KEYS: u32 = 120;

/// A record of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Event {
    pub partition: usize,
    pub offset: u64,
    pub key: u32,
}

impl Event {
    pub fn at(partition: usize, offset: u64) -> Self {
        let key = (key_hash(&(partition, offset)) % u64::from(KEYS)) as u32;
        Self {
            partition,
            offset,
            key,
        }
    }

    /// Whether it is to be a dead letter too.
    pub fn is_poison(&self) -> bool {
        self.partition == 0 && self.offset % 2000 == 7
    }
}

/// A key's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    /// For each partition, a digest of the key's events in the order in which they came.
    pub digests: [u64; PARTITIONS],
}

impl Tally {
    pub fn add(&mut self, event: &Event) {
        self.count += 1;
        let digest = &mut self.digests[event.partition];
        *digest = key_hash(&(*digest, event.offset));
    }
}

/// A task, in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Spot {
    pub task: usize,
    pub process: u32,
}

/// An event has gone from one task to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    pub event: Event,
    pub from: Spot,
    pub to: Spot,
    /// The component of `to`.
    pub component: String,
}

/// A row of output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Row {
    /// An event, its key's state after it, and the edition of the code that has counted it.
    Counted(Event, Tally, u32),
    Passed(Passage),
    Text(String),
}

/// How far the input has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    /// The number of events in each partition.
    pub length: u64,
    pub has_ended: bool,
    /// If there are any, these keys take the place of four keys in five.
    pub hot_keys: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Gives the [`Input`].
    Input,
    /// Gives each writer's [`Head`].
    Heads,
    /// Stores rows with their head, if the writer's is still `stored`. Gives whether it was.
    Commit {
        stored: Option<Head>,
        head: Head,
        rows: Vec<Row>,
    },
    /// Gives the offset of a partition's first event that is not acked.
    FirstUnacked(usize),
    /// An event has reached the last bolt, in this edition of the code.
    Deliver(Event, u32),
    Ack(Vec<Event>),
    /// Something has happened, outside any transaction.
    Note(String),
}

//! Transactions, apart from threads and clocks: the protocol, and what it stores.
//!
//! `docs/architecture.md` walks through the steps, and `docs/formats.md` has the files.

mod compaction;
mod pacing;
mod protocol;
mod quota;
pub(crate) mod store;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use compaction::Compaction;
pub(crate) use protocol::{Action, Event, Limits, Protocol, Restart, Signal, Work};

pub(crate) use quota::adjust_quota;

use crate::state::{Kind, Saved, Sweep};

/// One attempt at a numbered batch of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transaction {
    /// From 1, and on from there in each run that resumes the state. A replay keeps it.
    pub id: u64,
    /// From 0 in each run.
    pub attempt: u32,
}

impl fmt::Display for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "transaction {}, attempt {}", self.id, self.attempt)
    }
}

/// Ends a transaction. It starts at the sources, and goes down every channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Marker {
    pub id: u64,
    pub sweep: Sweep,
    /// Whether the tasks close, as part of this transaction.
    pub is_last: bool,
}

/// Bytes that one task hands over.
pub(crate) struct Section {
    pub label: Label,
    pub bytes: Vec<u8>,
    /// False for the output of a sink that ends with the process.
    pub is_stored: bool,
    /// Set for output that must not come again when a finished job is run again.
    pub once: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub component: String,
    pub task: usize,
    /// The name of a part of its state, `OUTPUT` or `LETTERS`.
    pub part: String,
    /// How many keys that part then had, if any.
    #[serde(default)]
    pub keys: u64,
}

pub(crate) const OUTPUT: &str = Kind::Output.name();
pub(crate) const LETTERS: &str = "letters";

impl Label {
    /// Whether it is for step 5, and not state.
    pub(crate) fn is_applied(&self) -> bool {
        self.part == OUTPUT || self.part == LETTERS
    }
}

/// All that one task hands over for one transaction.
#[derive(Default)]
pub(crate) struct Prepared {
    pub sections: Vec<Section>,
    pub saved: Saved,
    /// Whether it read input, or did something of its own accord.
    pub was_active: bool,
    /// How many records a source has read.
    pub records: usize,
    /// What a sink has got, as a share of its limit.
    pub load: f64,
    /// Records rejected, less rejections withdrawn.
    pub rejected: i64,
    pub notice: Option<Box<dyn Notice>>,
}

/// Tells a source what has become of what one of its tasks read.
pub(crate) trait Notice: Send + Sync {
    fn source(&self) -> usize;
    fn had_records(&self) -> bool;
    fn commit(&self, id: u64);
    /// For this task's partitions.
    fn committed(&self);
    fn success(&self, id: u64);
}

/// A transaction that every task has prepared. It will be decided, and is never replayed.
pub(crate) struct Complete {
    pub id: u64,
    pub parts: Vec<Arc<Prepared>>,
    /// As they will be once this is decided.
    pub compaction: Compaction,
    pub is_closed: bool,
    pub is_last: bool,
    /// Whether it only closes the tasks once more, with nothing done since they last closed.
    pub is_repeat: bool,
}

impl Complete {
    pub(crate) fn sections(&self) -> impl Iterator<Item = &Section> {
        let all = self.parts.iter().flat_map(|part| &part.sections);
        all.filter(|section| !(self.is_repeat && section.once))
    }
}

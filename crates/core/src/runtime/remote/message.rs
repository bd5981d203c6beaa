//! What workers say to each other. A frame is a message in MessagePack, and then a tail of bytes.
//!
//! All workers of a run are the same program, so this format can change freely.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Transport;
use super::report::Report;
use crate::ack::{Edge, Event};
use crate::clock::Nanos;

use crate::state::Saved;
use crate::time::{Progress, Time};
use crate::txn::store::Image;
use crate::txn::{Label, Marker, Restart};

/// Tasks are named by their units.
#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// On the channel from one task to another, in a generation.
    Channel(u64, (usize, usize), Passage),
    /// For the owner of some roots. The tail has the acks.
    Notices(usize, Vec<(Event, Edge)>),
    /// A spout waits for tuples that this task may hold.
    Flush(usize),
    /// In a generation: the earliest time at which a source's task has a backlog.
    Rear(u64, usize, Time),
    /// In a generation: windows that have had no watermark take much memory.
    Crowded(u64),
    /// Tuples may have been lost.
    Losses,
    /// The tail has a source's partitions, with their tasks.
    Listing(usize),
    /// A task's figures, for the head's console.
    Report(usize, Box<Report>),
    Order(Order),
    /// From a task of a generation, about a transaction.
    Told {
        generation: u64,
        task: usize,
        id: u64,
        what: Told,
    },
    /// None of the sender's tasks of this generation runs any more.
    Gone(u64),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Passage {
    /// The tail has its columns.
    Batch(Waybill),
    Marker(Marker),
    Progress(Progress),
    End,
    /// These two go back to the sender. This one makes room for as much again.
    Finished(Waybill),
    Deserted,
}

/// What a batch is, apart from its columns.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Waybill {
    pub input: usize,
    pub tuples: usize,
    pub bytes: usize,
    /// By the sender's clock.
    pub sent: Nanos,
    pub has_hashes: bool,
    pub has_edges: bool,
    pub has_inputs: bool,
}

/// From the head to a follower.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// With the store, and the sinks that got an earlier run's output.
    Start(Restart, Box<Image>, BTreeSet<String>),
    Admit(u64),
    Decided(u64),
    Close(Marker),
    Discard,
    Quota(usize),
    /// For the notice that this task gave with this transaction.
    Notify(usize, u64, Call),
    End,
}

/// A method of `Notice`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Call {
    Commit,
    Committed,
    Success,
}

/// A `Signal` on its way to the head.
#[derive(Serialize, Deserialize)]
pub(crate) enum Told {
    HasWork,
    IsDue,
    CaughtUp,
    InputEnded,
    /// The tail has the sections' bytes.
    Prepared {
        /// Each with its length, whether it is stored, and whether it comes only once.
        sections: Vec<(Label, usize, bool, bool)>,
        saved: Saved,
        was_active: bool,
        records: usize,
        load: f64,
        rejected: i64,
        /// If it has a notice: whether that had records.
        notice: Option<bool>,
    },
    Failed(String),
}

impl Message {
    pub(crate) fn send(&self, transport: &dyn Transport, worker: usize, tail: &[&[u8]]) {
        let mut head = Vec::with_capacity(64);
        // Stored descriptions leave fields out, and so need them named.
        let written = match self {
            Self::Order(Order::Start(..)) => rmp_serde::encode::write_named(&mut head, self),
            _ => rmp_serde::encode::write(&mut head, self),
        };
        written.expect("it is plain data");
        match tail {
            [] => transport.send(worker, &[&head]),
            [only] => transport.send(worker, &[&head, only]),
            _ => transport.send(worker, &[&[&head[..]], tail].concat()),
        }
    }
}

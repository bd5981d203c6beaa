//! The faults that every connector must come through with no record lost, doubled or out of order.
//!
//! Describe a connector as a subject, and make one check the whole of a `#[test]`. The check runs
//! each topology in a process of its own, so that it can kill it. It does so by starting the same
//! test again, so the test must do nothing before the check that cannot be done twice.
//!
//! | Fault | [`check_source`] | [`check_sink`], [`check_store`] |
//! |---|---|---|
//! | A kill at each step of a commit, again in the recovery, and at random times | Yes | Yes |
//! | Another parallelism in each run | Yes | Yes |
//! | The server stops and starts again in a run | Yes | Yes |
//! | A process that was taken for dead commits after its successor | | Yes |
//! | Fresh state meets a filled sink | | Yes |
//!
//! `tests/suite.rs` has a small subject of each kind.

#![warn(missing_docs)]

mod generator;
mod given;
mod ledger;
mod outputs;
mod process;
mod record;
mod sources;
mod trap;

use std::path::PathBuf;

pub use given::Given;
pub use outputs::{check_sink, check_store};
use rainband_core::{AggregateStore, Sink, Source};
pub use record::{PARTITIONS, Record};
use serde::{Deserialize, Serialize};
pub use sources::check_source;

/// Where one check keeps its data, apart from all others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// Of lower-case letters, digits and `_`, for a table or a topic.
    pub name: String,
    /// Empty at first, and removed after the check.
    pub directory: PathBuf,
}

/// What all subjects have. These run in the test's own process.
pub trait Subject: Sync {
    /// Makes what the connector expects to find, such as a table.
    fn create(&self, _place: &Place) {}

    /// Whether a partition's records keep their order.
    fn is_ordered(&self) -> bool {
        true
    }

    /// Ends the server, as abruptly as it can bear. Returns false if there is none.
    fn stop_server(&self) -> bool {
        false
    }

    /// Starts it again, and waits until it answers.
    fn start_server(&self) {}
}

/// A source under test.
pub trait SourceSubject: Subject {
    /// It does not end when it runs out of input.
    type Source: Source;

    /// Makes the source, in the topology's process.
    fn source(&self, place: &Place) -> Self::Source;

    /// The record that one of its tuples carries.
    fn record(tuple: &<Self::Source as Source>::Out) -> Record;

    /// Adds some records of one partition to the input, once. It has a thread of its own, and may
    /// wait for the topology, which is killed and started again meanwhile.
    fn send(&self, place: &Place, records: &[Record]);
}

/// A sink under test. One that does not keep heads may repeat records, but not lose them.
pub trait SinkSubject: Subject {
    /// Makes the sink, in the topology's process.
    fn sink(&self, place: &Place) -> impl Sink<In = Record>;

    /// What another program finds there, in the order in which it was stored.
    fn read_back(&self, place: &Place) -> Vec<Record>;
}

/// A store for persistent aggregates under test.
pub trait StoreSubject: Subject {
    /// Makes the store, in the topology's process.
    fn store(&self, place: &Place) -> impl AggregateStore<String, u64>;

    /// What another program finds there.
    fn read_back(&self, place: &Place) -> Vec<(String, u64)>;
}

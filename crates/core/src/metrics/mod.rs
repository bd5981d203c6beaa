//! Counts and latencies. Each task writes its own once per run of tuples, and readers add them up.

mod latency;
mod summary;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;

pub(crate) use latency::Latencies;
pub use latency::Latency;
pub use summary::{ComponentSummary, Summary};
pub(crate) use transactions::TransactionStats;
pub use transactions::TransactionSummary;

use crate::clock::nanos;

/// What happened to the tuples of a task or a component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Inputs that a bolt has dealt with, in any way.
    pub executed: u64,
    /// Tuples emitted, replays included; once each, however many bolts read them.
    pub emitted: u64,
    /// A spout's completed trees; a bolt's acked inputs.
    pub acked: u64,
    /// A spout's failed trees, timeouts included; a bolt's failed inputs.
    pub failed: u64,
    /// A spout's trees that ran out of time.
    pub timed_out: u64,
    /// Tuples that the engine emitted again, for a source or a `Replay`.
    pub replayed: u64,
    /// Calls that were tried again in place.
    pub retried: u64,
    /// Records that went to the dead letters.
    pub rejected: u64,
    /// Panics that were caught.
    pub panics: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.executed += other.executed;
        self.emitted += other.emitted;
        self.acked += other.acked;
        self.failed += other.failed;
        self.timed_out += other.timed_out;
        self.replayed += other.replayed;
        self.retried += other.retried;
        self.rejected += other.rejected;
        self.panics += other.panics;
    }
}

#[derive(Default)]
pub(crate) struct Stats {
    pub counts: Counts,
    /// What a spout has emitted or rejected, counted once and before any of it is a dead letter.
    pub records: u64,
    pub busy: Duration,
    pub latencies: Latencies,
    /// The cause of the latest retry, until something succeeds.
    pub trouble: Option<String>,
    counters: BTreeMap<String, u64>,
    gauges: BTreeMap<String, f64>,
    timers: BTreeMap<String, Latencies>,
}

/// A task's own metrics. They are added up per component in the [`Summary`].
///
/// A clone writes to the same metrics, from any thread.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<Stats>>);

impl Metrics {
    /// Adds to a counter.
    pub fn count(&self, name: &str, amount: u64) {
        update(&mut self.lock().counters, name, |count| *count += amount);
    }

    /// Sets a gauge.
    pub fn gauge(&self, name: &str, value: f64) {
        update(&mut self.lock().gauges, name, |gauge| *gauge = value);
    }

    /// Records a duration, for its percentiles.
    pub fn time(&self, name: &str, took: Duration) {
        update(&mut self.lock().timers, name, |t| t.record(nanos(took), 1));
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Stats> {
        self.0.lock()
    }
}

/// Copies the name only the first time.
fn update<V: Default>(values: &mut BTreeMap<String, V>, name: &str, change: impl FnOnce(&mut V)) {
    match values.get_mut(name) {
        Some(value) => change(value),
        None => change(values.entry(name.into()).or_default()),
    }
}

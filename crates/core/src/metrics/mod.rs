//! Counts and latencies. Each task writes its own once per run of tuples, and readers add them up.

mod attempts;
mod latency;
mod recent;
mod summary;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

pub use attempts::{Attempt, AttemptStep};
pub(crate) use latency::Latencies;
pub use latency::Latency;
pub(crate) use recent::Incidents;
pub use recent::{Excerpt, Incident};
pub use summary::{ComponentSummary, Summary};
pub(crate) use transactions::{Hitch, TransactionStats};
pub use transactions::{TransactionSummary, Trouble};

use crate::clock::{Nanos, nanos};
use crate::time::Time;

/// What happened to the tuples of a task or a component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// How much of a source's input is there, and not read yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lag {
    /// So many records.
    Records(u64),
    /// So many bytes.
    Bytes(u64),
}

/// The parts of one source have the same unit.
impl std::ops::Add for Lag {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (Self::Records(more) | Self::Bytes(more)) = other;
        match self {
            Self::Records(records) => Self::Records(records.saturating_add(more)),
            Self::Bytes(bytes) => Self::Bytes(bytes.saturating_add(more)),
        }
    }
}

/// What only a task can tell of itself, between its turns.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Survey {
    /// The keys of its keyed state.
    pub keys: u64,
    /// Roughly the memory that its state holds, if it has any that is stored.
    pub state_bytes: Option<u64>,
    /// Of a spout or a source that can tell.
    pub lag: Option<Lag>,
}

/// What a task is doing at one moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Standing {
    /// The inputs that wait for it, and the share of its room that the fullest channel's take.
    pub backlog: (usize, f64),
    pub transaction: u64,
    pub in_call: Nanos,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stats {
    /// For a task in another worker, as that has reported it.
    pub standing: Option<Standing>,
    pub counts: Counts,
    /// What a spout has emitted or rejected, counted once and before any of it is a dead letter.
    pub records: u64,
    /// Counted at once, while a dead letter waits for its transaction.
    pub rejections: u64,
    pub busy: Duration,
    pub latencies: Latencies,
    /// The cause of the latest retry, until something succeeds.
    pub trouble: Option<Trouble>,
    /// What a bolt has executed of each of its inputs.
    pub received: Vec<u64>,
    pub watermark: Option<Time>,
    pub survey: Survey,
    pub errors: Incidents,
    pub letters: Incidents,
    counters: BTreeMap<String, u64>,
    gauges: BTreeMap<String, f64>,
    timers: BTreeMap<String, Latencies>,
}

impl Stats {
    /// Adds all that only ever grows.
    pub(crate) fn add_totals(&mut self, other: &Self) {
        self.counts += other.counts;
        self.records += other.records;
        self.rejections += other.rejections;
        self.busy += other.busy;
        self.latencies.add(&other.latencies);
        self.received
            .resize(self.received.len().max(other.received.len()), 0);
        self.received
            .iter_mut()
            .zip(&other.received)
            .for_each(|(own, more)| *own += more);
        other.add_own_to(&mut self.counters, &mut BTreeMap::new());
    }
    /// Adds what the component itself has counted and gauged to the sums of other tasks.
    pub(crate) fn add_own_to(
        &self,
        counters: &mut BTreeMap<String, u64>,
        gauges: &mut BTreeMap<String, f64>,
    ) {
        for (name, count) in &self.counters {
            update(counters, name, |sum| *sum += count);
        }
        for (name, value) in &self.gauges {
            update(gauges, name, |sum| *sum += value);
        }
    }
}

/// A task's own metrics. They are added up per component in the [`Summary`].
///
/// A clone writes to the same metrics, from any thread.
#[derive(Clone)]
pub struct Metrics(Arc<Mutex<Stats>>);

impl Default for Metrics {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Stats {
            latencies: Latencies::lasting(),
            ..Stats::default()
        })))
    }
}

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

    /// Lists an error among the task's recent ones, which the console shows. Nothing else follows.
    pub fn report_error(&self, cause: &str) {
        self.lock().errors.add(SystemTime::now(), cause, None);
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

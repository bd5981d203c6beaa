//! Measures what tasks, key groups and partitions cost, so that they can be spread evenly.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::runtime::Run;
use crate::tuple::{KEY_GROUPS, key_group};

/// About so many of a batch's keys are looked at, as a slow stream of costly tuples has to be
/// measured too; but one in `LONGEST_STEP` at least.
const SAMPLE: usize = 4;
const LONGEST_STEP: usize = 64;

/// What one worker has done since its run began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    /// For how long it has run.
    pub elapsed: Duration,
    /// By name.
    pub components: BTreeMap<String, ComponentLoad>,
}

/// One component's part of a [`Load`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ComponentLoad {
    /// Each task's time at work; zero for those of other workers.
    pub busy: Vec<Duration>,
    /// About how many tuples have been sent to each key group; empty if none go by key.
    pub key_groups: Vec<u64>,
    /// The records read from each partition, by its JSON form.
    pub partitions: BTreeMap<String, u64>,
}

type GroupCounts = Arc<[AtomicU64; KEY_GROUPS]>;

/// All by component.
#[derive(Default)]
pub(crate) struct Loads {
    key_groups: Mutex<BTreeMap<usize, GroupCounts>>,
    partitions: Mutex<BTreeMap<(usize, String), Arc<AtomicU64>>>,
    /// What partitions were measured to cost in earlier runs.
    pub expected: Vec<BTreeMap<String, u64>>,
}

/// Counts some of the keys that one sender routes.
pub(crate) struct GroupSampler {
    counts: GroupCounts,
}

impl GroupSampler {
    pub(crate) fn note(&mut self, hashes: &[u64]) {
        let step = (hashes.len() / SAMPLE).clamp(1, LONGEST_STEP);
        // The first is random, as input has patterns.
        for &hash in hashes.iter().skip(fastrand::usize(..step)).step_by(step) {
            self.counts[key_group(hash)].fetch_add(step as u64, Relaxed);
        }
    }
}

impl Loads {
    pub(crate) fn expecting(expected: Vec<BTreeMap<String, u64>>) -> Self {
        Self {
            expected,
            ..Self::default()
        }
    }

    pub(crate) fn sampler(&self, reader: usize) -> GroupSampler {
        let zeros = || Arc::new(std::array::from_fn(|_| AtomicU64::new(0)));
        let mut all = self.key_groups.lock();
        GroupSampler {
            counts: all.entry(reader).or_insert_with(zeros).clone(),
        }
    }

    pub(crate) fn partition(&self, source: usize, key: &str) -> Arc<AtomicU64> {
        let mut all = self.partitions.lock();
        all.entry((source, key.into())).or_default().clone()
    }

    pub(crate) fn forget_partition(&self, source: usize, key: &str) {
        self.partitions.lock().remove(&(source, key.into()));
    }

    pub(super) fn read(&self, run: &Run) -> Load {
        let now = run.clock.read().real;
        let of_task = |task| match run.is_here(task) {
            true => Duration::from_nanos(run.probe(task).turns.read(now).0),
            false => Duration::ZERO,
        };
        let mut all = Vec::from_iter((0..run.graph.components.len()).map(|at| ComponentLoad {
            busy: run.graph.tasks_of(at).map(of_task).collect(),
            ..ComponentLoad::default()
        }));
        for (&at, counts) in self.key_groups.lock().iter() {
            all[at].key_groups = counts.iter().map(|count| count.load(Relaxed)).collect();
        }
        for ((at, key), records) in self.partitions.lock().iter() {
            all[*at]
                .partitions
                .insert(key.clone(), records.load(Relaxed));
        }
        let names = run.graph.components.iter().map(|it| it.name.clone());
        Load {
            elapsed: Duration::from_nanos(now),
            components: names.zip(all).collect(),
        }
    }
}

//! What outlives the simulated processes, and the faults that strike them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::Mutex;

use super::disk::Files;
use super::model::{Record, Row};
use crate::{Control, Head};

/// True once in so many times.
pub(super) fn chance(times: u32) -> bool {
    fastrand::u32(..times) == 0
}

fn take_one(count: &AtomicU32) -> bool {
    count
        .try_update(Relaxed, Relaxed, |left| left.checked_sub(1))
        .is_ok()
}

pub(super) struct World {
    /// By partition.
    pub input: Vec<Vec<Record>>,
    /// How much of each partition has been deleted, on the engine's word that it is done with.
    pub deleted: Mutex<Vec<usize>>,
    pub files: Mutex<Files>,
    pub database: Mutex<Database>,
    /// The records that a bolt has panicked on. A third panic would reject one.
    pub panicked: Mutex<BTreeSet<u32>>,
    pub has_stale_processes: bool,
    /// The faults run out, after which the job has to finish.
    faults_left: AtomicU32,
    /// Faults come this many times more rarely in some worlds, which lets them get further.
    calm: u32,
}

#[derive(Default)]
pub(super) struct Database {
    pub rows: Vec<Row>,
    pub heads: BTreeMap<usize, Head>,
}

impl World {
    pub(super) fn new() -> Arc<Self> {
        let (keys, mut ids) = (fastrand::u32(1..20), 0..);
        let mut record = |_| Record {
            id: ids.next().unwrap(),
            key: fastrand::u32(..keys),
            is_poison: chance(60),
        };
        let partition = |_| (0..fastrand::usize(..50)).map(&mut record).collect();
        let input: Vec<_> = (0..fastrand::usize(1..5)).map(partition).collect();
        Arc::new(Self {
            deleted: Mutex::new(vec![0; input.len()]),
            input,
            files: Mutex::default(),
            database: Mutex::default(),
            panicked: Mutex::default(),
            has_stale_processes: chance(3),
            faults_left: fastrand::u32(..30).into(),
            calm: fastrand::u32(1..6),
        })
    }

    /// Whether a fault strikes here, as one does about once in so many times.
    pub(super) fn fault(&self, times: u32) -> bool {
        chance(times * self.calm) && take_one(&self.faults_left)
    }

    pub(super) fn faults_left(&self) -> u32 {
        self.faults_left.load(Relaxed)
    }
}

/// One process's access to the world, which ends when it is killed.
pub(super) struct Life {
    pub world: Arc<World>,
    is_dead: AtomicBool,

    was_told_to_stop: AtomicBool,
    /// How many more changes will find the disk full.
    disk_full_for: AtomicU32,
}

impl Life {
    pub(super) fn new(world: &Arc<World>) -> Arc<Self> {
        let [is_dead, was_told_to_stop] = [false; 2].map(AtomicBool::new);
        Arc::new(Self {
            world: world.clone(),
            is_dead,
            was_told_to_stop,
            disk_full_for: 0.into(),
        })
    }

    /// Before each effect on the world: returns whether the process lives to have it.
    pub(super) fn survives(&self) -> bool {
        if self.is_alive() && self.world.fault(40) {
            self.kill();
        }
        self.is_alive()
    }

    /// It stays full for a while, so that commits back up behind it.
    pub(super) fn finds_disk_full(&self) -> bool {
        if self.world.fault(60) {
            self.disk_full_for.store(fastrand::u32(1..6), Relaxed);
        }
        take_one(&self.disk_full_for)
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.is_dead.load(Relaxed)
    }

    pub(super) fn kill(&self) {
        self.is_dead.store(true, Relaxed);
    }

    pub(super) fn stop(&self, control: &Control) {
        self.was_told_to_stop.store(true, Relaxed);
        control.stop();
    }

    pub(super) fn was_told_to_stop(&self) -> bool {
        self.was_told_to_stop.load(Relaxed)
    }
}

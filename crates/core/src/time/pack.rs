//! Keeps partitions that have a backlog close together in time.
//!
//! Windows stay open from the slowest partition's time to the fastest's, so one that ran ahead
//! would fill the memory. It waits only for one that has a backlog too, which therefore moves.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::Time;

/// A partition may be ahead by between one and two of this many tuples.
const STRIDE: usize = 16_384;
/// Where tuples leave little behind, tasks may be so far apart that each has a piece of one file.
const LONG_STRIDE: usize = 262_144;

/// The earliest time at which one task has a backlog.
#[derive(Clone)]
pub(crate) struct Rear(Arc<AtomicI64>);

impl Default for Rear {
    fn default() -> Self {
        Self(Arc::new(AtomicI64::new(Time::MAX.0)))
    }
}

impl Rear {
    pub(crate) fn get(&self) -> Time {
        Time(self.0.load(Relaxed))
    }

    pub(crate) fn set(&self, time: Time) {
        self.0.store(time.0, Relaxed);
    }
}

/// The tasks whose tuples meet in some window, as one of them sees them.
pub(crate) struct Pack {
    pub own: Rear,
    pub all: Vec<Rear>,
}

impl Pack {
    pub(super) fn report<'a>(&self, strides: impl Iterator<Item = &'a Strides>) {
        let rear = strides.map(|partition| partition.backlog).min();
        self.own.set(rear.unwrap_or(Time::MAX));
    }

    pub(super) fn is_ahead(&self, partition: &Strides) -> bool {
        self.all.iter().any(|rear| rear.get() < partition.earlier)
    }
}

/// How one partition has moved.
pub(super) struct Strides {
    /// Its time, if it has more to read at once.
    backlog: Time,
    /// Its time at the start of the stride before this one, and of this one.
    earlier: Time,
    latest: Time,
    tuples: usize,
    length: usize,
}

impl Strides {
    pub(super) const START: Self = Self {
        backlog: Time::MAX,
        earlier: Time::MIN,
        latest: Time::MIN,
        tuples: 0,
        length: STRIDE,
    };
    pub(super) const LONG: Self = Self {
        length: LONG_STRIDE,
        ..Self::START
    };

    /// Returns whether the pack needs to hear of it.
    pub(super) fn note_read(&mut self, tuples: usize, time: Time, has_backlog: bool) -> bool {
        self.tuples += tuples;
        if self.tuples >= self.length {
            (self.earlier, self.latest, self.tuples) = (self.latest, time, 0);
        }
        let backlog = if has_backlog { time } else { Time::MAX };
        std::mem::replace(&mut self.backlog, backlog) != backlog
    }
}

//! A live sample of the tuples that leave a component, or reach it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::clock::{MILLISECOND, Nanos};
use crate::metrics::Excerpt;

/// Each stream gives a tuple this often, and can save up for a burst. So a slow one is seen whole.
const ONE_EVERY: Nanos = 10 * MILLISECOND;
const BURST: u64 = 100;
/// It stays on for this long after each read, and keeps what a stream can give in that time.
const LEASE: Nanos = 3000 * MILLISECOND;
const KEPT: usize = (BURST + LEASE / ONE_EVERY) as usize;

/// One tuple of a sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tapped {
    /// Its number in the sample, from 1.
    pub serial: u64,
    /// When it passed.
    pub time: SystemTime,
    /// The index of the task.
    pub task: usize,
    /// The name of its stream.
    pub stream: &'static str,
    /// The tuple.
    pub tuple: Excerpt,
}

#[derive(Default)]
pub(crate) struct Tap {
    on_until: AtomicU64,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    serial: u64,
    streams: BTreeMap<&'static str, Ration>,
}

#[derive(Default)]
struct Ration {
    /// The time by which all that it has given is paid for.
    paid_by: Nanos,
    tuples: VecDeque<Tapped>,
}

impl Tap {
    #[inline]
    pub(crate) fn is_on(&self, now: Nanos) -> bool {
        now < self.on_until.load(Relaxed)
    }

    /// Takes as many of `len` tuples as their stream's ration allows.
    #[cold]
    pub(crate) fn offer(
        &self,
        (task, stream): (usize, &'static str),
        len: usize,
        tuple_at: &dyn Fn(usize) -> Excerpt,
        now: Nanos,
    ) {
        let Taken { serial, streams } = &mut *self.taken.lock();
        let ration = streams.entry(stream).or_default();
        ration.paid_by = ration.paid_by.max(now);
        let allowed = BURST.saturating_sub((ration.paid_by - now).div_ceil(ONE_EVERY));
        let count = len.min(allowed as usize);
        ration.paid_by += count as Nanos * ONE_EVERY;
        let first = fastrand::usize(..=len - count);
        for at in first..first + count {
            *serial += 1;
            ration.tuples.push_back(Tapped {
                serial: *serial,
                time: SystemTime::now(),
                task,
                stream,
                tuple: tuple_at(at),
            });
        }
        ration
            .tuples
            .drain(..ration.tuples.len().saturating_sub(KEPT));
    }

    /// Keeps it on. Returns the tuples after a serial, or none without one; and the last serial.
    pub(crate) fn read(&self, after: Option<u64>, now: Nanos) -> (Vec<Tapped>, u64) {
        self.on_until.store(now + LEASE, Relaxed);
        let taken = self.taken.lock();
        let all = taken.streams.values().flat_map(|ration| &ration.tuples);
        let new = all.filter(|tuple| after.is_some_and(|after| tuple.serial > after));
        let mut new = Vec::from_iter(new.cloned());
        new.sort_by_key(|tuple| tuple.serial);
        (new, taken.serial)
    }
}

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use hdrhistogram::Histogram;

use crate::counter::Counter;
use crate::window::Window;

const WARM_UP_BACKLOG_NANOS: u64 = 2_000_000;

/// What a source task does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Emit exactly one tuple now, with this message id.
    Emit(u64),
    /// The next tuple is due after this long. Only in an open loop.
    Wait(Duration),
    /// The run is over.
    Done,
}

/// Tells one source task when to emit and when to stop, and times its acks.
pub struct Pacer {
    pub(crate) progress: Arc<CachePadded<Progress>>,
    pub(crate) window: Arc<Window>,
    /// `None` means as fast as the engine takes tuples.
    pub(crate) interval_nanos: Option<f64>,
    pub(crate) due: f64,
}

impl Pacer {
    #[inline]
    pub fn poll(&mut self) -> Pace {
        match self.interval_nanos {
            Some(interval) => self.poll_schedule(interval),
            None if self.window.is_closed() => Pace::Done,
            None => Pace::Emit(self.progress.emitted.add(1)),
        }
    }

    /// In an open loop the id is the due time, so a late emit counts as latency.
    fn poll_schedule(&mut self, interval: f64) -> Pace {
        let now = self.window.now();
        if now < self.window.opened_at() {
            // What a cold engine could not take is not held against it in the window.
            let oldest = now.saturating_sub(WARM_UP_BACKLOG_NANOS);
            self.due = self.due.max(oldest as f64);
        }
        let due = self.due as u64;
        if due > self.window.closed_at() {
            return Pace::Done;
        }
        if due > now {
            return Pace::Wait(Duration::from_nanos(due - now));
        }
        self.due += interval;
        self.progress.emitted.add(1);
        Pace::Emit(due)
    }

    pub fn emitted(&self) -> u64 {
        self.progress.emitted.get()
    }

    /// With tuple trees, the check wants one call for each [`Pace::Emit`].
    #[inline]
    pub fn acked(&mut self, id: u64) {
        self.progress.acked.add(1);
        if self.interval_nanos.is_some() && id >= self.window.opened_at() {
            let latency = self.window.now() - id;
            self.progress.latency_nanos().saturating_record(latency);
        }
    }
}

pub(crate) struct Progress {
    pub emitted: Counter,
    pub acked: Counter,
    latency_nanos: Mutex<Histogram<u64>>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            emitted: Counter::default(),
            acked: Counter::default(),
            latency_nanos: Mutex::new(latency_histogram()),
        }
    }

    pub fn latency_nanos(&self) -> MutexGuard<'_, Histogram<u64>> {
        self.latency_nanos.lock().expect("recording cannot panic")
    }
}

/// Up to an hour, to within 1%.
pub(crate) fn latency_histogram() -> Histogram<u64> {
    Histogram::new_with_max(3_600_000_000_000, 2).expect("the bounds are valid")
}

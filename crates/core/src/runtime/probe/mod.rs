//! What tasks show of themselves to an observer. Until one asks, it costs them a load for each lot.

mod keys;
mod tap;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::clock::{NEVER, Nanos};

pub(crate) use keys::KeySample;
pub(crate) use tap::Tap;
pub use tap::Tapped;

/// Of one task.
#[derive(Default)]
pub(crate) struct Probe {
    /// Its turns, and for a sink's task its commits.
    pub turns: Stopwatch,
    pub commits: Stopwatch,
    pub survey_wanted: AtomicBool,
    pub keys: KeySample,
}

/// Of one component.
#[derive(Default)]
pub(crate) struct Taps {
    pub emitted: Arc<Tap>,
    pub received: Tap,
}

/// Time at work, which can be read while that goes on.
pub(crate) struct Stopwatch {
    total: AtomicU64,
    since: AtomicU64,
}

impl Default for Stopwatch {
    fn default() -> Self {
        Self {
            total: AtomicU64::new(0),
            since: AtomicU64::new(NEVER),
        }
    }
}

impl Stopwatch {
    pub(crate) fn start(&self, now: Nanos) {
        self.since.store(now, Relaxed);
    }

    pub(crate) fn stop(&self, now: Nanos) {
        let since = self.since.swap(NEVER, Relaxed);
        self.total.fetch_add(now.saturating_sub(since), Relaxed);
    }

    /// For a task in another worker.
    pub(crate) fn set(&self, total: Nanos) {
        self.total.store(total, Relaxed);
    }

    /// All the time so far, and how much of it belongs to work that is not over.
    pub(crate) fn read(&self, now: Nanos) -> (Nanos, Nanos) {
        let total = self.total.load(Relaxed);
        let running = now.saturating_sub(self.since.load(Relaxed));
        (total + running, running)
    }
}

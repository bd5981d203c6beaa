//! The time that timeouts, ticks and back-off go by. Tests replace it with one that they move.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// Nanoseconds: since the run started, or between two such moments.
pub(crate) type Nanos = u64;

/// Milliseconds since the Unix epoch, for times that outlive a run.
pub(crate) type Millis = u64;

pub(crate) const NEVER: Nanos = Nanos::MAX;
pub(crate) const MICROSECOND: Nanos = 1_000;
pub(crate) const MILLISECOND: Nanos = 1_000_000;

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

pub(crate) fn after(now: Nanos, wait: Duration) -> Nanos {
    now.saturating_add(nanos(wait))
}

pub(crate) fn millis(time: SystemTime) -> Millis {
    let since = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    since.as_millis().try_into().unwrap_or(Millis::MAX)
}

pub(crate) fn from_millis(time: Millis) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(time)
}

pub(crate) struct Clock {
    started: Instant,
    fake: Option<AtomicU64>,
    /// Units that are scheduled, and other work under way. Only a fake clock needs it counted.
    busy: AtomicUsize,
    /// In a simulation there are no threads, and the machine's time is made up too.
    #[cfg(test)]
    simulated: Option<AtomicU64>,
}

/// One reading of the clock.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    /// The topology's time, which may be fake.
    pub now: Nanos,
    /// The machine's time, by which work is measured and shared out.
    pub real: Nanos,
}

impl Clock {
    pub(crate) fn real() -> Self {
        Self {
            started: Instant::now(),
            fake: None,
            busy: AtomicUsize::new(0),
            #[cfg(test)]
            simulated: None,
        }
    }

    pub(crate) fn fake() -> Self {
        Self {
            fake: Some(AtomicU64::new(0)),
            ..Self::real()
        }
    }

    #[cfg(test)]
    pub(crate) fn simulated() -> Self {
        Self {
            simulated: Some(AtomicU64::new(0)),
            ..Self::fake()
        }
    }

    #[cfg(test)]
    pub(crate) fn is_simulated(&self) -> bool {
        self.simulated.is_some()
    }

    pub(crate) fn count_busy(&self, change: isize) {
        if self.is_fake() {
            self.busy.fetch_add(change as usize, Ordering::SeqCst);
        }
    }

    /// For a fake clock: whether nothing more will happen until it moves.
    pub(crate) fn is_settled(&self) -> bool {
        self.busy.load(Ordering::SeqCst) == 0
    }

    pub(crate) fn is_fake(&self) -> bool {
        self.fake.is_some()
    }

    pub(crate) fn read(&self) -> Moment {
        let real = nanos(self.started.elapsed());
        #[cfg(test)]
        let real = self.simulated.as_ref().map_or(real, |real| {
            real.fetch_add(fastrand::u64(..100 * MICROSECOND), Ordering::SeqCst)
        });
        let fake = self.fake.as_ref().map(|now| now.load(Ordering::SeqCst));
        Moment {
            now: fake.unwrap_or(real),
            real,
        }
    }

    pub(crate) fn now(&self) -> Nanos {
        self.read().now
    }

    /// The date and time. A fake clock starts at the Unix epoch.
    pub(crate) fn calendar(&self) -> SystemTime {
        match self.fake {
            Some(_) => SystemTime::UNIX_EPOCH + Duration::from_nanos(self.now()),
            None => SystemTime::now(),
        }
    }

    /// Moves a fake clock forward to `time`.
    pub(crate) fn advance_to(&self, time: Nanos) {
        if let Some(now) = &self.fake {
            now.fetch_max(time, Ordering::SeqCst);
        }
    }
}

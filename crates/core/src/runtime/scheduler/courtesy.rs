//! While queries come, threads that never block let those that answer them have a core.
//!
//! The system would do so only at its next tick, some milliseconds on.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::clock::{MICROSECOND, MILLISECOND, Nanos, nanos};

/// It lasts for this long after each query.
const LASTS: Nanos = 100 * MILLISECOND;
const YIELD_EVERY: Nanos = 100 * MICROSECOND;
/// A busy process that is yielded to keeps the core for a whole slice, which would cost nine tenths
/// of the throughput. So a thread gives up one part in so many of its time at most, after a burst.
const SHARE: u64 = 4;
const BURST: Nanos = 20 * MILLISECOND;

/// Of the whole process, as its runs share its cores. It is zero without queries.
static ASKED_UNTIL: AtomicU64 = AtomicU64::new(0);

fn now() -> Nanos {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    nanos(START.elapsed())
}

pub(crate) fn note_query() {
    ASKED_UNTIL.store(now() + LASTS, Relaxed);
}

/// Of one thread.
#[derive(Default)]
pub(super) struct Courtesy {
    last: Nanos,
    /// What it has given up beyond its share.
    excess: Nanos,
}

impl Courtesy {
    #[inline]
    pub(super) fn give_way(&mut self) {
        let until = ASKED_UNTIL.load(Relaxed);
        if until == 0 {
            return;
        }
        let before = now();
        if before >= until {
            let _ = ASKED_UNTIL.compare_exchange(until, 0, Relaxed, Relaxed);
        } else if before >= self.last + YIELD_EVERY {
            let earned = (before - std::mem::replace(&mut self.last, before)) / SHARE;
            self.excess = self.excess.saturating_sub(earned);
            if self.excess < BURST {
                std::thread::yield_now();
                self.excess += now() - before;
            }
        }
    }
}

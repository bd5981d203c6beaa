//! How many roots a spout's task may have queued, so that they finish well inside the timeout.

use crate::clock::{MILLISECOND, Nanos};

/// Until the first ack says otherwise, each tuple is assumed to take this long.
const ASSUMED_COST: Nanos = 250 * MILLISECOND;
const LARGEST_START: usize = 128;

/// Grows by one with each quick ack, which doubles it per round trip, and is cut when acks are late.
pub(super) struct Window {
    size: usize,
    /// Late acks leave one root for each task of the widest bolt, whose calls may just be long.
    floor: usize,
    /// An ack that takes longer than this is late.
    target: Nanos,
    /// Roots from before the last cut say nothing about the size since.
    cut_at: Nanos,
}

impl Window {
    pub(super) fn new(timeout: Nanos, floor: usize) -> Self {
        Self {
            size: ((timeout / ASSUMED_COST) as usize).clamp(1, LARGEST_START),
            floor,
            target: timeout / 4,
            cut_at: 0,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// `count` roots that had queued since `since` were acked, while `used` of the window was taken.
    pub(super) fn acked(&mut self, count: usize, since: Nanos, now: Nanos, used: usize) {
        let took = now.saturating_sub(since);
        if took <= self.target || self.size < self.floor {
            // A window that is not the limit must not grow, or it would be no limit in a burst.
            if 2 * used >= self.size {
                self.size += count;
            }
        } else if since >= self.cut_at {
            let fitting = used as f64 * self.target as f64 / took as f64;
            self.size = (fitting as usize).max(self.floor).min(self.size);
            self.cut_at = now;
        }
    }

    pub(super) fn timed_out(&mut self, since: Nanos, now: Nanos, used: usize) {
        if since >= self.cut_at {
            self.size = (used.min(self.size) / 4).max(1);
            self.cut_at = now;
        }
    }
}

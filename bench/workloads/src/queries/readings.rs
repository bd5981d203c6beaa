//! The data and the constants of `sliding`, `sessions` and `join`.

use serde::{Deserialize, Serialize};

use super::START;
use crate::random::SplitMix64;

/// A reading is always less than this behind the latest one before it.
pub const DISORDER_MS: i64 = 1_000;
pub const SLIDING_SIZE_MS: i64 = 60_000;
pub const SLIDING_STEP_MS: i64 = 1_000;
/// Odd, while all times are even: engines differ on two readings exactly a gap apart.
pub const SESSION_GAP_MS: i64 = 1_501;
pub const JOIN_WINDOW_MS: i64 = 10_000;

const KEYS: usize = 100_000;
const VALUES: usize = 1_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub key: u64,
    pub value: u64,
    pub time: i64,
}

/// A stream of readings with uniform keys.
#[derive(Clone, Copy, Debug)]
pub struct Readings {
    seed: u64,
    /// In event time.
    per_second: u64,
}

impl Readings {
    /// Sparse, so that an engine that updates 60 windows for each reading gets through two minutes.
    pub const SLIDING: Self = Self::new(11, 1_000);
    /// One reading a second for each key, which makes sessions of 4.5 on average.
    pub const SESSIONS: Self = Self::new(12, 100_000);
    /// One reading for each key and window on average, and so one match for each of the other side.
    pub const LEFT: Self = Self::new(13, 10_000);
    pub const RIGHT: Self = Self::new(14, 10_000);

    const fn new(seed: u64, per_second: u64) -> Self {
        Self { seed, per_second }
    }

    #[inline]
    pub fn event(self, number: u64) -> Reading {
        let mut random = SplitMix64::for_event(self.seed, number);
        let key = random.below(KEYS) as u64;
        let value = random.below(VALUES) as u64;
        let ticks = number * 500 / self.per_second + random.below(DISORDER_MS as usize / 2) as u64;
        let time = START + 2 * ticks as i64;
        Reading { key, value, time }
    }
}

/// How many of a join's events are in [`Readings::LEFT`], and how many in [`Readings::RIGHT`].
pub fn join_sides(events: u64) -> (u64, u64) {
    (events.div_ceil(2), events / 2)
}

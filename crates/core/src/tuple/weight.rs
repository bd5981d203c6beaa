//! Estimates how much memory a run of tuples holds, by weighing a sample of them.

use std::mem::needs_drop;

use serde::Serialize;

use super::leaves::{Leaves, walk};

/// About this many bytes pass between two samples, so heavy tuples are all weighed.
const BYTES_PER_SAMPLE: usize = 32 << 10;
const LONGEST_STRIDE: usize = 256;

/// A running estimate of the bytes in the tuples counted since it was last emptied.
pub(crate) struct Scale {
    /// Tuples to pass before the next sample.
    countdown: usize,
    stride: usize,
    latest: usize,
    bytes: usize,
}

impl Scale {
    pub(crate) fn new() -> Self {
        Self {
            countdown: 1,
            stride: 1,
            latest: 0,
            bytes: 0,
        }
    }

    /// Counts one tuple, and says whether it is to be weighed.
    #[inline(always)]
    pub(crate) fn count(&mut self) -> bool {
        self.countdown -= 1;
        self.countdown == 0
    }

    /// Weighs the tuple for which `count` said yes, in place of all since the last sample.
    pub(crate) fn sample<T: Serialize>(&mut self, tuple: &T) {
        self.latest = Self::weigh(tuple);
        self.bytes += self.latest * self.stride;
        let longest = (BYTES_PER_SAMPLE / self.latest.max(1)).clamp(1, LONGEST_STRIDE);
        // A random stride cannot fall into step with a pattern in the data.
        self.restart(fastrand::usize(longest.div_ceil(2)..=longest));
    }

    /// Makes the next tuple a sample.
    pub(crate) fn sample_next(&mut self) {
        self.bytes = self.bytes();
        self.restart(1);
    }

    pub(crate) fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes + self.latest * (self.stride - self.countdown)
    }

    /// Returns the estimate, and starts again from nothing.
    pub(crate) fn take(&mut self) -> usize {
        let bytes = self.bytes();
        self.bytes = 0;
        self.stride = self.countdown;
        bytes
    }

    pub(crate) fn weigh<T: Serialize>(tuple: &T) -> usize {
        // A type without a destructor owns nothing outside itself.
        let outside = needs_drop::<T>().then(|| walk::<Bytes, T>(tuple).0);
        size_of::<T>().max(outside.unwrap_or(0))
    }

    fn restart(&mut self, stride: usize) {
        (self.stride, self.countdown) = (stride, stride);
    }
}

#[derive(Default)]
struct Bytes(usize);

impl Leaves for Bytes {
    #[inline(always)]
    fn number(&mut self, _: u64) {
        // Widths are lost on the way here. This is within 4x for a list of any of them.
        self.0 += 4;
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn entry(&mut self, entry: Self) {
        self.0 += entry.0;
    }
}

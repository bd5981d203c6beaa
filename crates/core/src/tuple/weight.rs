//! Estimates how much memory a run of tuples holds, by weighing a sample of them.

use std::mem::needs_drop;
use std::ops::Range;

use serde::Serialize;

use super::leaves::{Leaves, walk};

/// About this many bytes pass between two samples, so heavy tuples are all weighed.
const BYTES_PER_SAMPLE: usize = 32 << 10;
const LONGEST_STRIDE: usize = 256;
/// What an entry of a map takes, with a string in it, however short that is.
const LEAST_ENTRY: usize = 64;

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
        self.note(Self::weigh(tuple));
    }

    /// Counts one tuple, and returns its weight if it is a sample, or else that of the last.
    #[inline]
    pub(crate) fn estimate(&mut self, weigh: impl FnOnce() -> usize) -> usize {
        if self.count() {
            self.bytes = 0;
            self.note(weigh());
        }
        self.latest
    }

    fn note(&mut self, weight: usize) {
        self.latest = weight;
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
        if !needs_drop::<T>() {
            return size_of::<T>();
        }
        let bytes = Bytes::of(tuple);
        size_of::<T>().max(bytes.numbers) + bytes.outside
    }

    fn restart(&mut self, stride: usize) {
        (self.stride, self.countdown) = (stride, stride);
    }
}

#[derive(Default)]
struct Bytes {
    /// The addresses of the tuple itself.
    inside: Range<usize>,
    numbers: usize,
    /// Of strings that lie elsewhere.
    outside: usize,
    address_sum: usize,
}

impl Bytes {
    fn of<T: Serialize>(tuple: &T) -> Self {
        let start = std::ptr::from_ref(tuple).addr();
        walk(
            Self {
                inside: start..start + size_of::<T>(),
                ..Self::default()
            },
            tuple,
        )
    }
}

/// Whether a clone of this tuple allocates strings of its own, and does not share them.
pub(crate) fn owns_strings<T: Serialize + Clone>(tuple: &T) -> bool {
    Bytes::of(tuple).address_sum != Bytes::of(&tuple.clone()).address_sum
}

impl Leaves for Bytes {
    #[inline(always)]
    fn number(&mut self, _: u64) {
        // Widths are lost on the way here. This is within 4x for a list of any of them.
        self.numbers += 4;
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        if !self.inside.contains(&bytes.as_ptr().addr()) {
            self.outside += bytes.len();
            self.address_sum = self.address_sum.wrapping_add(bytes.as_ptr().addr());
        }
    }

    fn entry(&mut self, entry: Self) {
        let least = if entry.outside > 0 { LEAST_ENTRY } else { 0 };
        self.outside += (entry.numbers + entry.outside).max(least);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    #[test]
    fn only_strings_outside_a_tuple_add_to_it_and_only_unshared_ones_are_owned() {
        let (short, long) = ("rain", "rain".repeat(25));
        assert_eq!(Scale::weigh(&Text::from(short)), size_of::<Text>());
        assert_eq!(Scale::weigh(&Text::from(&*long)), size_of::<Text>() + 100);
        assert_eq!(Scale::weigh(&long), size_of::<String>() + 100);
        assert!(!owns_strings(&Text::from(short)) && !owns_strings(&Text::from(&*long)));
        assert!(owns_strings(&(7, long)));
    }
}

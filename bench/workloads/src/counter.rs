use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that one task writes at the cost of a plain store, and any thread may read.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Returns the value before the addition.
    #[inline]
    pub fn add(&self, amount: u64) -> u64 {
        let before = self.get();
        self.0.store(before.wrapping_add(amount), Relaxed);
        before
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

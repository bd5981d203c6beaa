use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const NOT_YET: u64 = u64::MAX;

/// A run's clock, in nanoseconds since it was made, and the span on it that is measured.
/// The span's ends lie in the far future until they are reached.
pub(crate) struct Window {
    origin: Instant,
    pub first_result_at: OnceLock<u64>,
    opened_at: AtomicU64,
    closed_at: AtomicU64,
}

impl Window {
    pub fn new() -> Self {
        Self {
            origin: Instant::now(),
            first_result_at: OnceLock::new(),
            opened_at: AtomicU64::new(NOT_YET),
            closed_at: AtomicU64::new(NOT_YET),
        }
    }

    pub fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    #[cold]
    pub fn note_first_result(&self) {
        self.first_result_at.get_or_init(|| self.now());
    }

    pub fn open(&self) {
        self.opened_at.store(self.now(), Relaxed);
    }

    pub fn close(&self) {
        self.closed_at.store(self.now(), Relaxed);
    }

    pub fn opened_at(&self) -> u64 {
        self.opened_at.load(Relaxed)
    }

    #[inline]
    pub fn closed_at(&self) -> u64 {
        self.closed_at.load(Relaxed)
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed_at() != NOT_YET
    }
}

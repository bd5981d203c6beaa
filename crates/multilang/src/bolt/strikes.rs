//! The inputs that children have raised an error or died on.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rainband_core::key_hash;
use rainband_record::Record;

/// As for panics.
const STRIKES_TO_REJECT: u32 = 3;
const MOST_SUSPECTS: usize = 100_000;

/// Inputs are known by their content, since a replay may come to any task, or after a rollback.
#[derive(Default)]
pub(super) struct Strikes {
    /// With the latest cause.
    counts: Mutex<HashMap<u64, (u32, String)>>,
    has_any: AtomicBool,
}

pub(super) enum Standing {
    Clear,
    Suspect,
    Rejected(String),
}

impl Strikes {
    pub(super) fn add(&self, input: &Record, cause: &str) {
        let mut counts = self.counts.lock();
        if counts.len() >= MOST_SUSPECTS {
            counts.clear();
        }
        let entry = counts.entry(key_hash(input)).or_default();
        *entry = (entry.0 + 1, cause.into());
        self.has_any.store(true, Relaxed);
    }

    pub(super) fn standing(&self, input: &Record) -> Standing {
        if !self.has_any.load(Relaxed) {
            return Standing::Clear;
        }
        match self.counts.lock().get(&key_hash(input)) {
            None => Standing::Clear,
            Some((..STRIKES_TO_REJECT, _)) => Standing::Suspect,
            Some((count, cause)) => Standing::Rejected(format!("{cause} ({count} times)")),
        }
    }

    pub(super) fn forget(&self, input: &Record) {
        if self.has_any.load(Relaxed) {
            let mut counts = self.counts.lock();
            counts.remove(&key_hash(input));
            self.has_any.store(!counts.is_empty(), Relaxed);
        }
    }
}

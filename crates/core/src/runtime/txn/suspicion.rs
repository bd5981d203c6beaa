//! What a component's earlier rollbacks have taught, so that one bad input costs one replay.

use std::collections::HashMap;
use std::time::Duration;

use crate::clock::{Nanos, after};
use crate::topology::PANIC_LIMIT;

/// A component stays careful for this long after it last had a change to take back.
const CAREFUL_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(in crate::runtime) struct Suspicion {
    pub has_failed_window: bool,
    careful_through: u64,
    careful_until: Nanos,
    /// How often the call with each fingerprint has panicked, and the latest message.
    panics: HashMap<u64, (u32, String)>,
}

impl Suspicion {
    pub(in crate::runtime) fn arouse(&mut self, transaction: u64, now: Nanos) {
        self.careful_through = self.careful_through.max(transaction);
        self.careful_until = after(now, CAREFUL_FOR);
    }

    /// Whether its tasks are to work so that a failed call can be taken back in place.
    pub(super) fn is_careful(&mut self, transaction: u64, now: Nanos) -> bool {
        let careful = transaction <= self.careful_through || now < self.careful_until;
        if !careful {
            self.panics = HashMap::new();
        }
        careful
    }

    pub(in crate::runtime) fn note_panic(&mut self, fingerprint: u64, cause: String) {
        let (count, latest) = self.panics.entry(fingerprint).or_default();
        (*count, *latest) = (*count + 1, cause);
    }

    pub(in crate::runtime) fn has_culprits(&self) -> bool {
        self.panics.values().any(|(count, _)| *count >= PANIC_LIMIT)
    }

    /// Why this call is not to be made again, if it is not.
    pub(in crate::runtime) fn verdict(&self, fingerprint: u64) -> Option<String> {
        let (count, cause) = self.panics.get(&fingerprint)?;
        (*count >= PANIC_LIMIT).then(|| cause.clone())
    }
}

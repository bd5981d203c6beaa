//! Gives up on tasks that hang while a transaction waits for them.

use std::time::Duration;

use super::coordinator::roll_back;
use crate::clock::{Nanos, after};
use crate::runtime::{Generation, Run};

pub(super) struct Watchman {
    /// How long one call may take. It doubles each time that one is given up on.
    patience: Duration,
}

impl Watchman {
    pub(super) fn new(run: &Run) -> Self {
        Self {
            patience: run.settings.timeout,
        }
    }

    /// Returns when to look again.
    pub(super) fn look(&mut self, generation: &Generation, now: Nanos) -> Nanos {
        let stuck = generation.stuck_tasks(self.patience);
        for &task in &stuck {
            let cause = format!("one call has not returned in {:?}", self.patience);
            roll_back(generation, task, 0, &cause);
            generation.finish(task);
        }
        if !stuck.is_empty() {
            self.patience = self.patience.saturating_mul(2);
        }
        after(now, self.patience / 8)
    }
}

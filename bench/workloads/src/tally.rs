use std::sync::Arc;

use crossbeam_utils::CachePadded;
use serde::{Deserialize, Serialize};

use crate::counter::Counter;
use crate::window::Window;

/// All that a sink task does with a tuple.
pub struct Tally {
    pub(crate) seen: Arc<CachePadded<Seen>>,
    pub(crate) window: Arc<Window>,
}

impl Tally {
    /// Notes one tuple and the number that it carries: a running count, or W3's length.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.seen.sum.add(value);
        if self.seen.outputs.add(1) == 0 {
            self.window.note_first_result();
        }
    }
}

#[derive(Default)]
pub(crate) struct Seen {
    pub outputs: Counter,
    pub sum: Counter,
}

/// What reaches the sinks: how many tuples, and the wrapping sum of the numbers that they carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub outputs: u64,
    pub sum: u64,
}

impl Totals {
    /// The totals of a running count over keys that occur so many times each.
    pub fn of_running_counts(occurrences: impl IntoIterator<Item = u64>) -> Self {
        occurrences.into_iter().fold(Self::default(), |totals, n| {
            let one_to_n = u128::from(n) * u128::from(n + 1) / 2;
            totals.plus(n, one_to_n as u64)
        })
    }

    #[must_use]
    pub fn plus(self, outputs: u64, sum: u64) -> Self {
        Self {
            outputs: self.outputs + outputs,
            sum: self.sum.wrapping_add(sum),
        }
    }
}

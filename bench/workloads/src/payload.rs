//! W3, pass-through.

use crate::random::SplitMix64;
use crate::tally::Totals;

const LENGTH: usize = 100;

/// The one string that every tuple of W3 carries. The sink tallies its length.
pub fn payload<S: for<'a> From<&'a str>>() -> S {
    S::from(&SplitMix64(0).letters(LENGTH))
}

pub(crate) fn expected(emitted_by_task: &[u64]) -> Totals {
    let outputs = emitted_by_task.iter().sum();
    Totals {
        outputs,
        sum: outputs * LENGTH as u64,
    }
}

//! How a task divides its turn, so that it reads the clock rarely and still keeps to time.

use std::ops::ControlFlow::{self, Break, Continue};

use super::Resume;
use crate::clock::{MICROSECOND, Moment, Nanos};

/// A task calls its component for about this long between looks at the clock and its queues.
const CHUNK_TIME: Nanos = 100 * MICROSECOND;
const MOST_CALLS: usize = 2048;
/// After this long it lets the other tasks run.
const TURN_TIME: Nanos = 300 * MICROSECOND;
/// A component that needs this long per tuple, whether it waits or computes, loses little to a
/// thread of its own; and if it waits, many of its tasks can then do so at once.
const SLOW_FROM: Nanos = 40 * MICROSECOND;
const FAST_BELOW: Nanos = 10 * MICROSECOND;

/// `Break` ends the turn.
pub(crate) type Step<T = ()> = ControlFlow<Resume, T>;

/// Takes steps until one ends the turn, or its time is over. They keep `moment` up to date.
pub(crate) fn take_turn(moment: &mut Moment, mut step: impl FnMut(&mut Moment) -> Step) -> Resume {
    let started = moment.real;
    loop {
        match step(moment) {
            Break(resume) => return resume,
            Continue(()) if moment.real - started > TURN_TIME => return Resume::Soon,
            Continue(()) => {}
        }
    }
}

pub(crate) struct Pace {
    calls: usize,
    /// A moving average of the time per tuple in or out.
    cost: Nanos,
    slow: bool,
}

impl Pace {
    pub(crate) fn new() -> Self {
        Self {
            calls: 1,
            cost: 0,
            slow: false,
        }
    }

    /// How many calls the next chunk may make.
    pub(crate) fn calls(&self) -> usize {
        self.calls
    }

    pub(crate) fn is_slow(&self) -> bool {
        self.slow
    }

    pub(crate) fn record(&mut self, calls: usize, emitted: usize, took: Nanos) {
        let fitting = CHUNK_TIME * calls as Nanos / took.max(1);
        self.calls = (fitting as usize).clamp(1, (2 * self.calls).min(MOST_CALLS));
        // Capped, so that a thread that was merely descheduled once does not count as slow.
        let cost = (took / (calls + emitted).max(1) as Nanos).min(5 * SLOW_FROM);
        self.cost = (7 * self.cost + cost) / 8;
        self.slow = self.cost > if self.slow { FAST_BELOW } else { SLOW_FROM };
    }
}

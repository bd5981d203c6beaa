//! When a transaction ends: soon if there is little to do, and later and later under load.

use std::collections::BTreeSet;

use super::Limits;
use crate::clock::{NEVER, Nanos};

/// Transactions are cut shorter when their sinks' output comes to more than this.
const MOST_OUTPUT_BYTES: u64 = 32 << 20;

pub(super) struct Pacing {
    shortest: Nanos,
    longest: Nanos,
    /// How long a transaction runs if its sources never catch up.
    length: Nanos,
    /// No transaction ends before this for lack of input.
    not_before: Nanos,
    open: Open,
}

/// What is known of the open transaction.
#[derive(Default)]
struct Open {
    busy_since: Option<Nanos>,
    is_due: bool,
    /// The source tasks that have run out of input at some point.
    caught_up: BTreeSet<usize>,
}

impl Pacing {
    pub(super) fn new(limits: &Limits) -> Self {
        let shortest = limits.shortest.min(limits.longest);
        Self {
            shortest,
            longest: limits.longest,
            length: shortest.max(limits.longest / 64),
            not_before: 0,
            open: Open::default(),
        }
    }

    pub(super) fn has_work(&self) -> bool {
        self.open.busy_since.is_some()
    }

    pub(super) fn note_work(&mut self, is_due: bool, now: Nanos) {
        self.open.busy_since.get_or_insert(now);
        self.open.is_due |= is_due;
    }

    pub(super) fn note_caught_up(&mut self, task: usize) {
        self.open.caught_up.insert(task);
    }

    pub(super) fn note_output(&mut self, bytes: u64) {
        if bytes > MOST_OUTPUT_BYTES {
            self.length = (self.length / 4).max(self.shortest).max(1);
        }
    }

    /// When to end the open transaction. While others are being committed there is no hurry.
    pub(super) fn due(&self, mut reading: impl Iterator<Item = usize>, others: bool) -> Nanos {
        let Some(since) = self.open.busy_since else {
            return NEVER;
        };
        if self.open.is_due {
            0
        } else if !reading.all(|task| self.open.caught_up.contains(&task)) {
            since.saturating_add(self.length)
        } else if others {
            since.saturating_add(self.longest)
        } else {
            self.not_before
        }
    }

    pub(super) fn close(&mut self, now: Nanos) {
        let took = self
            .open
            .busy_since
            .map_or(0, |since| now.saturating_sub(since));
        if took >= self.length {
            self.length = self.length.saturating_mul(2).min(self.longest);
        }
        self.not_before = now + self.shortest;
        self.reopen();
    }

    pub(super) fn reopen(&mut self) {
        self.open = Open::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: usize = 0;

    fn pacing() -> Pacing {
        Pacing::new(&Limits {
            tasks: 1,
            sources: [SOURCE].into(),
            in_flight: 4,
            shortest: 10,
            longest: 1000,
            hands_over: false,
            least_sweep_bytes: 0,
        })
    }

    /// Runs a transaction from `now`, and returns its length.
    fn length(pacing: &mut Pacing, now: &mut Nanos, catches_up: bool) -> Nanos {
        pacing.note_work(false, *now);
        if catches_up {
            pacing.note_caught_up(SOURCE);
        }
        let started = std::mem::replace(now, pacing.due([SOURCE].into_iter(), false));
        pacing.close(*now);
        *now - started
    }

    #[test]
    fn the_length_grows_with_the_load_up_to_the_longest_and_falls_with_it() {
        let (mut pacing, mut now) = (pacing(), 0);
        assert_eq!(pacing.due([SOURCE].into_iter(), false), NEVER);
        let lengths = [false; 9].map(|catches_up| length(&mut pacing, &mut now, catches_up));
        assert_eq!(lengths, [15, 30, 60, 120, 240, 480, 960, 1000, 1000]);
        assert_eq!(length(&mut pacing, &mut now, true), 10);
    }
}

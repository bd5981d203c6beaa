//! The latest time in a partition that can be believed.
//!
//! A small step is. A jump is put to a vote: tuples beyond it count for it, and the others against.

use super::Time;

/// A jump needs a vote for every so many tuples since the last, so that a burst from one wrong
/// clock is outvoted in a dense stream, while a sparse one, which always jumps, is not held up.
const TUPLES_PER_VOTE: u64 = 8;
const FEWEST_VOTES: u64 = 2;
const MOST_VOTES: u64 = 100;

/// What is stored of a high mark: its time, and its candidate.
pub(crate) type Reached = (Time, Option<Time>);

pub(super) struct HighMark {
    pub time: Time,
    since_jump: u64,
    votes: u64,
    /// The earliest time among those that voted for the jump.
    pub candidate: Option<Time>,
}

impl HighMark {
    pub(super) const START: Self = Self {
        time: Time::MIN,
        since_jump: 0,
        votes: 0,
        candidate: None,
    };

    pub(super) fn resume((time, candidate): Reached) -> Self {
        Self {
            time,
            candidate,
            votes: candidate.is_some().into(),
            ..Self::START
        }
    }

    /// Takes tuples of which only the latest time is known, if that is enough. Returns whether it
    /// is.
    pub(super) fn take_all(&mut self, tuples: usize, latest: Time, step: i64) -> bool {
        let is_step = latest <= self.time.plus(step) && self.votes == 0;
        if is_step {
            self.time = self.time.max(latest);
            self.since_jump += tuples as u64;
        }
        is_step
    }

    /// Steps of up to `step` are believed, and no jump past `horizon` is.
    pub(super) fn observe(
        &mut self,
        times: impl IntoIterator<Item = Time>,
        step: i64,
        horizon: Time,
    ) {
        for time in times {
            if time <= self.time.plus(step) {
                self.time = self.time.max(time);
                self.since_jump += 1;
                self.votes = self.votes.saturating_sub(1);
                self.candidate.take_if(|_| self.votes == 0);
            } else if time <= horizon && time.is_in_calendar() {
                self.vote_for(time, step);
            }
        }
    }

    fn vote_for(&mut self, time: Time, step: i64) {
        let earliest = self.candidate.map_or(time, |other| other.min(time));
        (self.candidate, self.votes) = (Some(earliest), self.votes + 1);
        if self.votes >= (self.since_jump / TUPLES_PER_VOTE).clamp(FEWEST_VOTES, MOST_VOTES) {
            *self = Self {
                time: self.time.max(earliest),
                ..Self::START
            };
            self.observe([time], step, time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HORIZON: Time = Time(1_000_000);

    fn after(times: impl IntoIterator<Item = i64>) -> i64 {
        let mut mark = HighMark::START;
        mark.observe(times.into_iter().map(Time), 10, HORIZON);
        mark.time.0
    }

    #[test]
    fn one_tuple_far_ahead_moves_nothing_wherever_it_is() {
        for at in 0..=4 {
            let mut times = vec![1, 2, 3, 4];
            times.insert(at, 5000);
            assert_eq!(after(times), 4, "{at}");
        }
    }

    #[test]
    fn a_burst_is_outvoted_in_a_dense_stream() {
        assert_eq!(after((0..1000).chain([50_000; 99]).chain(1000..1100)), 1099);
    }

    #[test]
    fn a_stream_that_has_moved_is_followed() {
        assert_eq!(after((0..1000).chain(50_000..50_200)), 50_199);
    }

    #[test]
    fn a_clock_that_is_stuck_holds_nothing_back() {
        let mixed = (0..300).map(|n| if n % 3 == 0 { 0 } else { 50_000 + n });
        assert_eq!(after([0; 50].into_iter().chain(mixed)), 50_299);
    }

    #[test]
    fn a_sparse_stream_is_followed_one_tuple_behind() {
        assert_eq!(after([100, 200, 300, 400]), 300);
    }

    #[test]
    fn no_number_of_tuples_jumps_past_the_horizon() {
        assert_eq!(after([1, 2].into_iter().chain([HORIZON.0 + 1; 1000])), 2);
    }
}

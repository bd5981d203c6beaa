//! How far a child has got with what it was sent, and so how much more it may be sent.
//!
//! Acks alone cannot tell, since a bolt may hold any number of inputs. But a child reads in order,
//! so its answer to a heartbeat shows that it has seen all before that.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::child::PIPE_BYTES;

const FEWEST_UNSEEN: u64 = 2;
const MOST_UNSEEN: u64 = 1024;
/// The window grows while inputs wait less than this for the child, and shrinks at four times it.
const SHORT_WAIT: Duration = Duration::from_millis(40);
const SHORTEST_NAP: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(8);
/// About the least that a thread can sleep.
const BRIEFEST_SLEEP: Duration = Duration::from_micros(50);
/// About what a child takes for an input, at its fastest.
const NAP_PER_INPUT: Duration = Duration::from_micros(25);
/// A child that has been saying much at a time is likely to go on.
const NAP_PER_MESSAGE: Duration = Duration::from_micros(40);

/// A heartbeat that has not been answered.
struct Beat {
    /// The input that came before it.
    after: u64,
    follows_tick: bool,
    sent: Instant,
}

/// Inputs are numbered in the order in which they are sent.
pub(super) struct Flow {
    last: u64,
    seen: u64,
    window: u64,
    /// How long the latest input that was seen had waited.
    wait: Duration,
    /// A running mean, for one read.
    messages: u32,
    /// How long the child takes to fill or empty half of a pipe, up to [`LONGEST_NAP`].
    longest_nap: Duration,
    beats: VecDeque<Beat>,
    beats_answered: u64,
}

impl Flow {
    pub(super) fn new() -> Self {
        // Storm's ids are random, and a child may count on those of two tasks to differ.
        let last = fastrand::u64(1 << 32..1 << 62);
        Self {
            last,
            seen: last,
            window: FEWEST_UNSEEN,
            wait: Duration::ZERO,
            messages: 0,
            longest_nap: LONGEST_NAP,
            beats: VecDeque::new(),
            beats_answered: 0,
        }
    }

    pub(super) fn next_input(&mut self) -> u64 {
        self.last += 1;
        self.last
    }

    /// Returns the heartbeat's number, counted from 1.
    pub(super) fn next_beat(&mut self, follows_tick: bool, sent: Instant) -> u64 {
        self.beats.push_back(Beat {
            after: self.last,
            follows_tick,
            sent,
        });
        self.beats_answered + self.beats.len() as u64
    }

    pub(super) fn has_answered(&self, beat: u64) -> bool {
        self.beats_answered >= beat
    }

    pub(super) fn owes_answer(&self) -> bool {
        !self.beats.is_empty()
    }

    pub(super) fn has_seen(&self, input: u64) -> bool {
        input <= self.seen
    }

    pub(super) fn has_unseen_tick(&self) -> bool {
        self.beats.iter().any(|beat| beat.follows_tick)
    }

    /// The input that the child is at, unless it is at a tick.
    pub(super) fn input_in_hand(&self) -> Option<u64> {
        let is_at_tick = self
            .beats
            .iter()
            .any(|beat| beat.follows_tick && beat.after <= self.seen);
        (self.seen < self.last && !is_at_tick).then_some(self.seen + 1)
    }

    pub(super) fn is_full(&self) -> bool {
        self.last - self.seen >= self.window
    }

    /// How long the child can be left alone. A quiet one is heard at once.
    pub(super) fn nap(&self) -> Duration {
        let for_backlog = match self.last - self.seen {
            ..=1 => Duration::ZERO,
            unseen => (self.wait / 3)
                .max(NAP_PER_INPUT * unseen as u32)
                .max(SHORTEST_NAP),
        };
        for_backlog
            .max(NAP_PER_MESSAGE * self.messages)
            .min(self.longest_nap)
    }

    /// Notes what has gone through the busier pipe since the last look. A child that fills or
    /// empties one during a nap stands still for the rest of it.
    pub(super) fn count_bytes(&mut self, bytes: usize) {
        let factor = PIPE_BYTES as f64 / 2.0 / bytes.max(PIPE_BYTES / 4) as f64;
        self.longest_nap = (self.longest_nap.mul_f64(factor)).clamp(BRIEFEST_SLEEP, LONGEST_NAP);
    }

    /// Notes how many messages one read has brought.
    pub(super) fn count_messages(&mut self, count: u32) {
        self.messages = (3 * self.messages + count.min(1000)) / 4;
    }

    pub(super) fn hear_sync(&mut self, now: Instant) {
        if let Some(beat) = self.beats.pop_front() {
            self.beats_answered += 1;
            self.hear_of(beat.after, beat.sent, now);
        }
    }

    /// The child has got as far as this input, which was sent at that time.
    pub(super) fn hear_of(&mut self, input: u64, sent: Instant, now: Instant) {
        if self.has_seen(input) {
            return;
        }
        self.wait = now.saturating_duration_since(sent);
        let count = input - std::mem::replace(&mut self.seen, input);
        if self.wait > 4 * SHORT_WAIT {
            self.window = self.window.saturating_sub(count).max(FEWEST_UNSEEN);
        } else if self.wait < SHORT_WAIT && 2 * (self.last - input + count) >= self.window {
            self.window = (self.window + count).min(MOST_UNSEEN);
        }
        // A child that never answers heartbeats shows in this way that it is past them.
        while self.beats.pop_front_if(|beat| beat.after < input).is_some() {
            self.beats_answered += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many inputs are sent ahead, in the end, to a child that takes `each` for one.
    fn settled_window(each: Duration) -> usize {
        let (mut flow, mut now, mut queue) = (Flow::new(), Instant::now(), VecDeque::new());
        for _ in 0..10_000 {
            while !flow.is_full() {
                queue.push_back((flow.next_input(), now));
            }
            now += each;
            let (input, sent) = queue.pop_front().unwrap();
            flow.hear_of(input, sent, now);
        }
        queue.len() + 1
    }

    #[test]
    fn a_fast_child_is_sent_much_ahead_and_a_slow_one_little() {
        assert_eq!(settled_window(Duration::from_micros(10)), 1024);
        assert!((40..=160).contains(&settled_window(Duration::from_millis(1))));
        assert_eq!(settled_window(Duration::from_millis(100)), 2);
    }

    /// The nap that a child with a backlog gets in the end, if it moves so many bytes a second.
    fn settled_nap(flow: &mut Flow, rate: f64) -> Duration {
        for _ in 0..20 {
            flow.count_bytes(PIPE_BYTES.min((flow.nap().as_secs_f64() * rate) as usize));
        }
        flow.nap()
    }

    #[test]
    fn a_nap_ends_before_the_child_has_filled_or_emptied_a_pipe() {
        let mut flow = Flow::new();
        for _ in 0..MOST_UNSEEN {
            flow.next_input();
        }
        for rate in [1e7, 1e8] {
            let moved = settled_nap(&mut flow, rate).as_secs_f64() * rate;
            assert!((0.4..0.6).contains(&(moved / PIPE_BYTES as f64)), "{moved}");
        }
        assert_eq!(settled_nap(&mut flow, 1e6), LONGEST_NAP);
    }

    #[test]
    fn no_input_is_blamed_for_what_a_tick_before_it_does() {
        let (mut flow, now) = (Flow::new(), Instant::now());
        flow.next_beat(true, now);
        let input = flow.next_input();
        assert_eq!(flow.input_in_hand(), None);
        flow.hear_sync(now);
        assert_eq!(flow.input_in_hand(), Some(input));
    }
}

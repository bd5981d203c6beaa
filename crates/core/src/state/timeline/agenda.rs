//! Which keys are due when. It is not stored, as each value has the time of its alarm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Due;
use crate::state::{State, Table};
use crate::time::Time;
use crate::tuple::{Key, key_hash};

const PREFETCH_DISTANCE: usize = 16;
/// Keys are looked up this many at a time. Removals make older hints wrong.
const BLOCK: usize = 256;

/// Those that are due at one time. Unless times are rounded, as by windows, that is mostly one.
type Keys<K> = smallvec::SmallVec<K, 1>;

/// An entry may be out of date; the key's value has the last word.
pub(super) struct Agenda<K> {
    /// A time is its own hash. A search tree would mispredict its way to each of thousands.
    by_time: Table<Time, Keys<K>>,
    times: BinaryHeap<Reverse<Time>>,
    entries: usize,
    /// The keys that are being called, the next at `at`, and what for.
    round: Keys<K>,
    at: usize,
    due: Due,
    /// For the block that `at` is in.
    hashes: Vec<u64>,
    hints: Vec<u32>,
}

impl<K> Default for Agenda<K> {
    fn default() -> Self {
        Self {
            by_time: Table::new(),
            times: BinaryHeap::new(),
            entries: 0,
            round: Keys::new(),
            at: 0,
            due: Due::End,
            hashes: Vec::new(),
            hints: Vec::new(),
        }
    }
}

impl<K: Key> Agenda<K> {
    #[inline]
    pub(super) fn add(&mut self, time: Time, key: K) {
        match self.by_time.find(time.0 as u64, &time) {
            Some(place) => self.by_time.entries[place].value.push(key),
            None => {
                self.by_time.push(time.0 as u64, time, Keys::from([key]));
                self.times.push(Reverse(time));
            }
        }
        self.entries += 1;
    }

    pub(super) fn first(&self) -> Time {
        match self.times.peek() {
            _ if self.is_in_round() => Time::MIN,
            first => first.map_or(Time::MAX, |time| time.0),
        }
    }

    pub(super) fn is_bloated(&self, keys: usize) -> bool {
        self.entries > 4 * keys + 4096 && !self.is_in_round()
    }

    pub(super) fn begin_round(&mut self, due: Due, keys: Keys<K>) {
        (self.due, self.round, self.at) = (due, keys, 0);
        self.hashes.clear();
    }

    /// Makes the next key that is listed as due the current one of `state`.
    #[inline(always)]
    pub(super) fn select(
        &mut self,
        watermark: Time,
        state: &mut impl State<Key = K>,
    ) -> Option<Due> {
        if !self.is_in_round() {
            self.times.peek().filter(|first| first.0 <= watermark)?;
            let Reverse(time) = self.times.pop()?;
            let place = self.by_time.find(time.0 as u64, &time)?;
            let keys = self.by_time.swap_remove(place).value;
            self.entries -= keys.len();
            self.begin_round(Due::Alarm(time), keys);
        }
        if self.hashes.is_empty() {
            let block = self.round[self.at..].iter().take(BLOCK);
            self.hashes.extend(block.map(key_hash));
            self.hints.clear();
            state.hint(&self.hashes, &mut self.hints);
            let first = self.hints.iter().take(PREFETCH_DISTANCE);
            first.for_each(|&hint| state.prefetch(hint));
        }
        let in_block = self.at % BLOCK;
        if let Some(&ahead) = self.hints.get(in_block + PREFETCH_DISTANCE) {
            state.prefetch(ahead);
        }
        if let Some(&ahead) = self.hints.get(in_block + PREFETCH_DISTANCE / 2) {
            state.prefetch_contents(ahead);
        }
        state.select(
            self.hints[in_block],
            self.hashes[in_block],
            &self.round[self.at],
        );
        Some(self.due)
    }

    /// What the selected key is due for.
    pub(super) fn due(&self) -> Due {
        self.due
    }

    #[inline(always)]
    pub(super) fn pass(&mut self) {
        self.at += 1;
        if self.at.is_multiple_of(BLOCK) {
            self.hashes.clear();
        }
    }

    #[inline(always)]
    fn is_in_round(&self) -> bool {
        self.at < self.round.len()
    }
}

//! A table that knows what has changed in it, when, and how to take the latest change back.

pub(crate) mod log;
mod part;

use super::bits::Bits;
use super::table::{Entry, Table};
use super::{Mode, Value};
use crate::clock::Millis;
use crate::tuple::{Key, Scale, key_hash};

pub(crate) struct Keyed<K, V> {
    pub(super) table: Table<K, V>,
    mode: Mode,
    /// Set if a change takes more than its mark: for `undo`, or for expiry.
    watchful: bool,
    /// Changed since the last save.
    dirty: Bits,
    /// Added since the last save, so that the store has never heard of them.
    unborn: Bits,
    /// Not written whole since the cycle began.
    stale: Bits,
    stale_count: usize,
    /// Keys that the store holds and the table no longer does.
    removed: Vec<K>,
    /// When each entry last changed. Kept only with an expiry.
    stamps: Vec<Millis>,
    /// The serial that each value was last saved with. Kept only for values with patches.
    serials: Vec<u64>,
    /// The mean size of a whole record.
    record_bytes: f64,
    now: Millis,
    /// Whether the latest call has changed anything, and if `mode.careful`, what was there before.
    touched: bool,
    before: Vec<Before<K>>,
}

struct Before<K> {
    key: K,
    /// The stored form of the value, and its stamp.
    value: Option<(Vec<u8>, Option<Millis>)>,
}

impl<K: Key, V: Value> Keyed<K, V> {
    pub(crate) fn new() -> Self {
        Self {
            table: Table::new(),
            mode: Mode::default(),
            watchful: false,
            dirty: Bits::default(),
            unborn: Bits::default(),
            stale: Bits::default(),
            stale_count: 0,
            removed: Vec::new(),
            stamps: Vec::new(),
            serials: Vec::new(),
            record_bytes: 0.0,
            now: 0,
            touched: false,
            before: Vec::new(),
        }
    }

    pub(crate) fn set_mode(&mut self, mode: Mode) {
        // With no further save, values would gather their patches for ever.
        if V::HAS_PATCHES && self.mode.durable && !mode.durable {
            self.serials.fill(u64::MAX);
            (self.table.entries.iter_mut()).for_each(|entry| entry.value.rebase(0));
        }
        self.mode = mode;
        self.watchful = mode.careful || mode.expiry.is_some();
    }

    pub(super) fn set_time(&mut self, now: Millis) {
        self.now = now;
    }

    #[inline(always)]
    pub(super) fn begin_call(&mut self) {
        self.touched = false;
    }

    pub(crate) fn find(&self, key: &K) -> Option<usize> {
        self.table.find(key_hash(key), key)
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.find(key).map(|place| &self.table.entries[place].value)
    }

    pub(crate) fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        self.table
            .entries
            .into_iter()
            .map(|entry| (entry.key, entry.value))
    }

    pub(crate) fn set(&mut self, key: &K, value: V) {
        match self.find(key) {
            Some(place) => *self.change(place) = value,
            None => _ = self.insert(key_hash(key), key.clone(), value),
        }
    }

    pub(crate) fn unset(&mut self, key: &K) {
        if let Some(place) = self.find(key) {
            self.remove(place);
        }
    }

    /// The value at a place, for the caller to change.
    #[inline(always)]
    pub(super) fn change(&mut self, place: usize) -> &mut V {
        if self.watchful {
            self.watch(place);
        }
        self.touched = true;
        if self.mode.durable {
            self.dirty.set(place);
        }
        &mut self.table.entries[place].value
    }

    /// Adds a key that is not there, and returns its place.
    pub(super) fn insert(&mut self, hash: u64, key: K, value: V) -> usize {
        if self.mode.careful {
            self.remember(key.clone(), None);
        }
        let place = self.push(hash, key, value);
        self.touched = true;
        self.dirty.set(place);
        self.unborn.set(place);
        place
    }

    /// Takes an entry out. The last one moves to its place.
    pub(super) fn remove(&mut self, place: usize) -> Entry<K, V> {
        self.change(place);
        let was_stored = !self.unborn.take(place);
        let entry = self.swap_remove(place);
        if was_stored && self.mode.durable {
            self.removed.push(entry.key.clone());
        }
        entry
    }

    #[inline(always)]
    pub(super) fn is_expired(&self, place: usize) -> bool {
        self.stamps
            .get(place)
            .is_some_and(|&stamp| self.expiry_of(stamp) <= self.now)
    }

    pub(super) fn expired_count(&self) -> usize {
        (0..self.stamps.len())
            .filter(|&place| self.is_expired(place))
            .count()
    }

    /// Removes what has expired, and returns when it is worth doing so again.
    pub(super) fn expire(&mut self) -> Option<Millis> {
        let life = self.mode.expiry?.as_millis() as Millis;
        let careful = std::mem::take(&mut self.mode.careful);
        for place in (0..self.table.len()).rev() {
            if self.is_expired(place) {
                self.remove(place);
            }
        }
        self.mode.careful = careful;
        // Each pass reads every stamp, so passes are spaced out. No reader sees what is overdue.
        let first = self.expiry_of(self.stamps.iter().copied().min().unwrap_or(self.now));
        Some(first.max(self.now.saturating_add(life / 8 + 1)))
    }

    pub(crate) fn is_changed(&self) -> bool {
        !self.removed.is_empty() || self.dirty.next(0).is_some()
    }

    pub(super) fn undo(&mut self) -> bool {
        if !self.touched || !self.mode.careful {
            return !self.touched;
        }
        self.mode.careful = false;
        let mut before = std::mem::take(&mut self.before).into_iter().rev();
        let undone = before.all(|before| self.put_back(before));
        (self.mode.careful, self.touched) = (true, false);
        undone
    }

    pub(super) fn weigh(&self, sample: usize) -> usize {
        let step = self.table.len().div_ceil(sample).max(1);
        let outside = self.table.entries.iter().step_by(step).map(|entry| {
            let size = Scale::weigh(&entry.key) + entry.value.weigh();
            size.saturating_sub(size_of::<Entry<K, V>>())
        });
        self.table.size() + step * outside.sum::<usize>()
    }

    pub(super) fn has_expiry(&self) -> bool {
        self.mode.expiry.is_some()
    }

    fn expiry_of(&self, stamp: Millis) -> Millis {
        let life = self.mode.expiry.map_or(u128::MAX, |life| life.as_millis());
        stamp.saturating_add(life.try_into().unwrap_or(Millis::MAX))
    }

    #[inline(never)]
    fn watch(&mut self, place: usize) {
        let Entry { key, value } = &self.table.entries[place];
        let is_known = self.touched && self.before.last().is_some_and(|last| last.key == *key);
        if self.mode.careful && !is_known {
            // What cannot be written cannot be read back either, and `undo` then says so.
            let mut bytes = Vec::new();
            let _ = value.write(&mut bytes);
            self.remember(key.clone(), Some((bytes, self.stamps.get(place).copied())));
        }
        if let Some(stamp) = self.stamps.get_mut(place) {
            *stamp = self.now;
        }
    }

    fn remember(&mut self, key: K, value: Option<(Vec<u8>, Option<Millis>)>) {
        if !self.touched {
            self.before.clear();
        }
        self.before.push(Before { key, value });
    }

    fn put_back(&mut self, Before { key, value }: Before<K>) -> bool {
        let Some((bytes, stamp)) = value else {
            // The call may have removed it again.
            self.find(&key).map(|place| self.remove(place));
            return true;
        };
        let Ok(value) = V::read(&mut &bytes[..]) else {
            return false;
        };
        self.set(&key, value);
        if let Some((place, stamp)) = self.find(&key).zip(stamp) {
            self.stamps[place] = stamp;
        }
        true
    }

    /// Adds an entry to every column, with no marks.
    #[inline]
    fn push(&mut self, hash: u64, key: K, value: V) -> usize {
        self.table.push(hash, key, value);
        let len = self.table.len();
        for bits in [&mut self.dirty, &mut self.unborn, &mut self.stale] {
            bits.cover(len);
        }
        if self.mode.expiry.is_some() {
            self.stamps.push(self.now);
        }
        if V::HAS_PATCHES {
            self.serials.push(u64::MAX);
        }
        len - 1
    }

    fn swap_remove(&mut self, place: usize) -> Entry<K, V> {
        let last = self.table.len() - 1;
        self.dirty.swap_remove(place, last);
        self.unborn.swap_remove(place, last);
        self.stale_count -= usize::from(self.stale.swap_remove(place, last));
        if self.mode.expiry.is_some() {
            self.stamps.swap_remove(place);
        }
        if V::HAS_PATCHES {
            self.serials.swap_remove(place);
        }
        self.table.swap_remove(place)
    }
}

use std::sync::Arc;
use std::time::SystemTime;

use super::keyed::Keyed;
use super::table::Entry;
use super::timers::Timers;
use super::{AnyReplica, GroupedBy, Part, Replica, State, Value};
use crate::clock::{Millis, from_millis, millis};
use crate::tuple::{Key, key_hash};

const NOWHERE: usize = usize::MAX;
const NO_CURRENT_KEY: &str = "keyed state has a current key only in `execute` and `timer`";

/// A value and timers for each key, in a bolt whose inputs are grouped by fields.
///
/// In `execute` and `timer` there is a *current key*, and [`value`](Self::value),
/// [`get`](Self::get), [`set`](Self::set), [`remove`](Self::remove) and the timer methods work on
/// it. The other hooks have none, and those methods panic there; they use [`iter`](Self::iter),
/// [`retain`](Self::retain) and [`drain`](Self::drain).
///
/// A commit stores each value that may have changed, whole, unless it is a
/// [`List`](super::List) or a [`Map`](super::Map).
pub struct PerKey<K, V> {
    values: Keyed<K, V>,
    timers: Timers<K>,
    /// The place of the current key, if it has a value.
    place: usize,
    /// The current key and its hash, if it has no value.
    absent: Option<(u64, K)>,
}

impl<K: Key, V: Value> PerKey<K, V> {
    /// The current key.
    #[inline(always)]
    #[track_caller]
    pub fn key(&self) -> &K {
        match self.current() {
            Some(entry) => &entry.key,
            None => &self.absent.as_ref().expect(NO_CURRENT_KEY).1,
        }
    }

    /// The current key's value, which starts as the default.
    #[inline(always)]
    #[track_caller]
    pub fn value(&mut self) -> &mut V
    where
        V: Default,
    {
        self.value_or_insert_with(V::default)
    }

    /// The current key's value, which starts as what `first` returns.
    #[inline(always)]
    #[track_caller]
    pub fn value_or_insert_with(&mut self, first: impl FnOnce() -> V) -> &mut V {
        if self.place == NOWHERE {
            self.insert(first());
        }
        self.values.change(self.place)
    }

    /// The current key's value, if it has one. This does not count as a change.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self) -> Option<&V> {
        assert!(
            self.place != NOWHERE || self.absent.is_some(),
            "{NO_CURRENT_KEY}"
        );
        self.current().map(|entry| &entry.value)
    }

    /// The value of any key of this task, in any hook.
    pub fn get_of(&self, key: &K) -> Option<&V> {
        let place = self
            .values
            .find(key)
            .filter(|&place| !self.values.is_expired(place))?;
        Some(&self.values.table.entries[place].value)
    }

    /// Gives the current key a value, and returns the one that it had.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, value: V) -> Option<V> {
        if self.place != NOWHERE {
            return Some(std::mem::replace(self.values.change(self.place), value));
        }
        self.insert(value);
        None
    }

    /// Forgets the current key's value, and returns it. Its timers stay.
    #[track_caller]
    pub fn remove(&mut self) -> Option<V> {
        self.get()?;
        let Entry { key, value } = self.values.remove(self.place);
        (self.place, self.absent) = (NOWHERE, Some((key_hash(&key), key)));
        Some(value)
    }

    /// Has the bolt's `timer` called for the current key, at this time to the millisecond or soon
    /// after. A key has at most one timer for each time.
    #[track_caller]
    pub fn set_timer(&mut self, time: SystemTime) {
        self.timers.switch(self.key().clone(), millis(time), true);
    }

    /// Cancels the current key's timer for this time, if it has one.
    #[track_caller]
    pub fn cancel_timer(&mut self, time: SystemTime) {
        self.timers.switch(self.key().clone(), millis(time), false);
    }

    /// The times of the current key's timers, the earliest first.
    #[track_caller]
    pub fn timers(&self) -> Vec<SystemTime> {
        self.timers.of(self.key()).map(from_millis).collect()
    }

    /// How many keys of this task have a value. With an expiry, this looks at each of them.
    pub fn len(&self) -> usize {
        self.values.table.len() - self.values.expired_count()
    }

    /// Whether no key of this task has a value.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// This task's keys and values, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        let entries = self.values.table.entries.iter().enumerate();
        let live = entries.filter(|&(place, _)| !self.values.is_expired(place));
        live.map(|(_, entry)| (&entry.key, &entry.value))
    }

    /// Visits every key of this task, and forgets those for which `keep` returns false.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &V) -> bool) {
        self.extract(|entry| !keep(&entry.key, &entry.value), drop);
    }

    /// Visits every key of this task, to change its value. The next commit stores them all.
    pub fn update_all(&mut self, mut update: impl FnMut(&K, &mut V)) {
        for place in 0..self.values.table.len() {
            if !self.values.is_expired(place) {
                self.values.change(place);
                let Entry { key, value } = &mut self.values.table.entries[place];
                update(key, value);
            }
        }
    }

    /// Takes out all of this task's keys and values.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let mut all = Vec::with_capacity(self.values.table.len());
        self.extract(|_| true, |entry| all.push((entry.key, entry.value)));
        all.into_iter().rev()
    }

    pub(super) fn values_part(&mut self) -> &mut dyn Part {
        &mut self.values
    }

    fn extract(
        &mut self,
        mut goes: impl FnMut(&Entry<K, V>) -> bool,
        mut take: impl FnMut(Entry<K, V>),
    ) {
        let current = self.current().map(|entry| entry.key.clone());
        for place in (0..self.values.table.len()).rev() {
            if !self.values.is_expired(place) && goes(&self.values.table.entries[place]) {
                take(self.values.remove(place));
            }
        }
        if let Some(key) = current {
            self.select(u32::MAX, key_hash(&key), &key);
        }
    }

    #[inline(always)]
    fn current(&self) -> Option<&Entry<K, V>> {
        self.values.table.entries.get(self.place)
    }

    #[inline(never)]
    #[track_caller]
    fn insert(&mut self, value: V) {
        let (hash, key) = self.absent.take().expect(NO_CURRENT_KEY);
        self.place = self.values.insert(hash, key, value);
    }

    #[inline(never)]
    fn select_absent(&mut self, expired: Option<usize>, hash: u64, key: &K) {
        if let Some(place) = expired {
            self.values.remove(place);
            self.values.begin_call();
        }
        (self.place, self.absent) = (NOWHERE, Some((hash, key.clone())));
    }
}

impl<K: Key, V: Value> Default for PerKey<K, V> {
    fn default() -> Self {
        Self {
            values: Keyed::new(),
            timers: Timers::new(),
            place: NOWHERE,
            absent: None,
        }
    }
}

impl<K: Key, V: Value> State for PerKey<K, V> {
    type Key = K;

    const KEYED: bool = true;

    fn hint(&self, hashes: &[u64], hints: &mut Vec<u32>) {
        self.values.table.hint(hashes, hints);
    }

    #[inline(always)]
    fn prefetch(&self, hint: u32) {
        self.values.table.prefetch(hint);
    }

    #[inline(always)]
    fn prefetch_contents(&self, hint: u32) {
        if V::HAS_PATCHES
            && let Some(entry) = self.values.table.entries.get(hint as usize)
        {
            entry.value.prefetch();
        }
    }

    #[inline(always)]
    fn select(&mut self, hint: u32, hash: u64, key: &K) {
        match self.values.table.find_at(hint, hash, key) {
            Some(place) if !self.values.is_expired(place) => self.place = place,
            expired => self.select_absent(expired, hash, key),
        }
    }

    fn deselect(&mut self) {
        (self.place, self.absent) = (NOWHERE, None);
    }

    #[inline(always)]
    fn begin_call(&mut self) {
        self.values.begin_call();
        self.timers.begin_call();
    }

    fn set_time(&mut self, now: Millis) {
        self.values.set_time(now);
    }

    fn expire(&mut self) -> Option<Millis> {
        self.values.expire()
    }

    fn first_timer(&self) -> Option<(Millis, &K)> {
        self.timers.first()
    }

    fn end_timer(&mut self, time: Millis, key: K) {
        self.timers.switch(key, time, false);
    }

    fn parts<'a>(&'a mut self, parts: &mut Vec<&'a mut dyn Part>) {
        parts.push(&mut self.values);
        parts.push(&mut self.timers);
    }

    fn replica() -> Option<Arc<dyn AnyReplica>> {
        Some(Arc::new(Replica::<K, V>::new()))
    }
}

impl<K: Key, V> GroupedBy<K> for PerKey<K, V> {}

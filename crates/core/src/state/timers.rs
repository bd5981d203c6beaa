//! The timers of a task's keys.

use std::collections::{BTreeMap, BTreeSet};

use super::keyed::Keyed;
use super::{Description, History, Kind, Mode, Part, Problem, Saved, Stored, Sweep};
use crate::clock::Millis;
use crate::tuple::{Key, key_hash};

pub(super) struct Timers<K> {
    by_key: Keyed<K, BTreeSet<Millis>>,
    /// The same timers by their time, and then by their key's hash.
    by_time: BTreeMap<(Millis, u64), Vec<K>>,
    /// The timers that the latest call set (true) or cancelled, if `touched`.
    changes: Vec<(K, Millis, bool)>,
    touched: bool,
}

impl<K: Key> Timers<K> {
    pub(super) fn new() -> Self {
        Self {
            by_key: Keyed::new(),
            by_time: BTreeMap::new(),
            changes: Vec::new(),
            touched: false,
        }
    }

    #[inline(always)]
    pub(super) fn begin_call(&mut self) {
        self.touched = false;
    }

    pub(super) fn first(&self) -> Option<(Millis, &K)> {
        let (&(time, _), keys) = self.by_time.first_key_value()?;
        Some((time, &keys[0]))
    }

    pub(super) fn of(&self, key: &K) -> impl Iterator<Item = Millis> {
        self.by_key.get(key).into_iter().flatten().copied()
    }

    /// Sets a timer, or cancels it.
    pub(super) fn switch(&mut self, key: K, time: Millis, on: bool) {
        if self.apply(&key, time, on) {
            if !std::mem::replace(&mut self.touched, true) {
                self.changes.clear();
            }
            self.changes.push((key, time, on));
        }
    }

    /// Returns whether that changed anything.
    fn apply(&mut self, key: &K, time: Millis, on: bool) -> bool {
        let (hash, found) = (key_hash(key), self.by_key.find(key));
        if found.is_some_and(|at| self.by_key.table.entries[at].value.contains(&time)) == on {
            return false;
        }
        let place = found.unwrap_or_else(|| self.by_key.insert(hash, key.clone(), BTreeSet::new()));
        let (times, keys) = (
            self.by_key.change(place),
            self.by_time.entry((time, hash)).or_default(),
        );
        if on {
            times.insert(time);
            keys.push(key.clone());
            return true;
        }
        times.remove(&time);
        keys.retain(|other| other != key);
        if times.is_empty() {
            self.by_key.remove(place);
        }
        if keys.is_empty() {
            self.by_time.remove(&(time, hash));
        }
        true
    }
}

impl<K: Key> Part for Timers<K> {
    fn kind(&self) -> Kind {
        Kind::Timers
    }

    fn describe(&self) -> Description {
        Description {
            kind: self.kind(),
            ..self.by_key.describe()
        }
    }

    fn configure(&mut self, Mode { durable, .. }: Mode) {
        self.by_key.set_mode(Mode {
            durable,
            ..Mode::default()
        });
    }

    fn is_changed(&self) -> bool {
        self.by_key.is_changed()
    }

    fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem> {
        self.by_key.save(sweep, out)
    }

    fn check(&self, stored: &Stored<'_>) -> Result<(), Problem> {
        self.by_key.check(stored)
    }

    fn restore(&mut self, stored: &Stored<'_>, history: &dyn History) -> Result<(), Problem> {
        self.by_key.load(stored, history)?;
        for entry in &self.by_key.table.entries {
            for &time in &entry.value {
                let keys = self
                    .by_time
                    .entry((time, key_hash(&entry.key)))
                    .or_default();
                keys.push(entry.key.clone());
            }
        }
        Ok(())
    }

    fn undo(&mut self) -> bool {
        if std::mem::take(&mut self.touched) {
            while let Some((key, time, on)) = self.changes.pop() {
                self.apply(&key, time, !on);
            }
        }
        true
    }

    fn weigh(&self, sample: usize) -> usize {
        2 * self.by_key.weigh(sample)
    }
}

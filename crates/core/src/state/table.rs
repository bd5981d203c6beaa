//! An open-addressing table for keys whose hash is already known.
//!
//! A library table would hash the key again and cannot be asked to prefetch a slot. Those two
//! are most of the cost of keyed state.

use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroU64;

use super::prefetch::prefetch;

const FEWEST_SLOTS: usize = 16;
/// A table this small is kept a quarter full and not half, as a second probe is a missed branch.
const SMALL_TABLE_BYTES: usize = 1 << 20;
/// In a half-full table, chance does not make a run of slots this long.
const SUSPICIOUS_PROBES: usize = 128;

pub(super) struct Entry<K, V> {
    /// What placed the entry. It is never zero, which lets an empty slot cost no tag.
    hash: NonZeroU64,
    pub key: K,
    pub value: V,
}

pub(super) struct Table<K, V> {
    slots: Vec<Option<Entry<K, V>>>,
    len: usize,
    /// Odd and random, so that nobody outside can choose keys that share a slot.
    multiplier: u64,
    shift: u32,
    /// The key hash is public, so keys can be made to share all 64 bits of it. Once such keys
    /// show up, the table hashes keys itself, with a secret.
    secret: Option<RandomState>,
}

impl<K: Eq + Hash, V> Table<K, V> {
    pub(super) fn new() -> Self {
        let mut table = Self {
            slots: Vec::new(),
            len: 0,
            multiplier: RandomState::new().hash_one(()) | 1,
            shift: 0,
            secret: None,
        };
        table.rebuild(FEWEST_SLOTS);
        table
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn home(&self, hash: NonZeroU64) -> usize {
        (hash.get().wrapping_mul(self.multiplier) >> self.shift) as usize
    }

    #[inline(always)]
    fn next(&self, slot: usize) -> usize {
        (slot + 1) & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn placing_hash(&self, hash: u64, key: &K) -> NonZeroU64 {
        #[cold]
        fn secret_hash<K: Hash>(secret: &RandomState, key: &K) -> u64 {
            secret.hash_one(key)
        }
        NonZeroU64::MIN | self.secret.as_ref().map_or(hash, |s| secret_hash(s, key))
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        let home = self.home(NonZeroU64::MIN | hash);
        let slot = self.slots.as_ptr().wrapping_add(home);
        prefetch(slot.cast());
        // The slot may straddle two lines, and the next slot is the next to be probed.
        prefetch(
            slot.cast::<u8>()
                .wrapping_add(size_of::<Entry<K, V>>().clamp(48, 64) - 1),
        );
    }

    /// The slot that holds `key`.
    #[inline(always)]
    pub(super) fn find(&self, hash: u64, key: &K) -> Option<usize> {
        let hash = self.placing_hash(hash, key);
        let mut slot = self.home(hash);
        loop {
            let entry = self.slots[slot].as_ref()?;
            if entry.hash == hash && entry.key == *key {
                return Some(slot);
            }
            slot = self.next(slot);
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, slot: usize) -> Option<&Entry<K, V>> {
        self.slots.get(slot)?.as_ref()
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut Entry<K, V>> {
        self.slots.get_mut(slot)?.as_mut()
    }

    /// Adds a key that the table does not hold, and returns its slot.
    pub(super) fn insert(&mut self, key_hash: u64, key: K, value: V) -> usize {
        if self.slots.len() < Self::slots_for(self.len + 1) {
            self.rebuild(self.slots.len() * 2);
        }
        let hash = self.placing_hash(key_hash, &key);
        let (slot, probes) = self.vacancy(hash);
        if probes > SUSPICIOUS_PROBES && self.secret.is_none() {
            self.hash_in_secret();
            return self.insert(key_hash, key, value);
        }
        self.slots[slot] = Some(Entry { hash, key, value });
        self.len += 1;
        slot
    }

    /// Empties a slot, and moves up the entries that had probed past it.
    pub(super) fn remove(&mut self, mut hole: usize) -> Option<Entry<K, V>> {
        let removed = self.slots.get_mut(hole)?.take()?;
        self.len -= 1;
        let mask = self.slots.len() - 1;
        let mut slot = self.next(hole);
        while let Some(entry) = &self.slots[slot] {
            let from_home = slot.wrapping_sub(self.home(entry.hash)) & mask;
            if from_home >= slot.wrapping_sub(hole) & mask {
                self.slots.swap(hole, slot);
                hole = slot;
            }
            slot = self.next(slot);
        }
        if self.slots.len() >= 8 * Self::slots_for(self.len) {
            self.rebuild(Self::slots_for(self.len) * 2);
        }
        Some(removed)
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        // Deciding first leaves the table whole if `keep` panics.
        let slots = self.slots.iter_mut().enumerate();
        let entries = slots.filter_map(|(slot, entry)| Some((slot, entry.as_mut()?)));
        let doomed: Vec<usize> = entries
            .filter_map(|(slot, entry)| (!keep(&entry.key, &mut entry.value)).then_some(slot))
            .collect();
        if !doomed.is_empty() {
            self.len -= doomed.len();
            doomed.into_iter().for_each(|slot| self.slots[slot] = None);
            self.rebuild(Self::slots_for(self.len));
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry<K, V>> {
        self.slots.iter().flatten()
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = Entry<K, V>> {
        self.slots.into_iter().flatten()
    }

    fn slots_for(len: usize) -> usize {
        let small = SMALL_TABLE_BYTES / size_of::<Entry<K, V>>();
        let sparse = (4 * len).min(small.next_power_of_two() / 2);
        (2 * len).max(sparse).max(FEWEST_SLOTS).next_power_of_two()
    }

    /// The first empty slot for this hash, and how many were passed on the way.
    #[inline]
    fn vacancy(&self, hash: NonZeroU64) -> (usize, usize) {
        let (mut slot, mut probes) = (self.home(hash), 0);
        while self.slots[slot].is_some() {
            (slot, probes) = (self.next(slot), probes + 1);
        }
        (slot, probes)
    }

    #[cold]
    fn hash_in_secret(&mut self) {
        let secret = self.secret.insert(RandomState::new());
        for entry in self.slots.iter_mut().flatten() {
            entry.hash = NonZeroU64::MIN | secret.hash_one(&entry.key);
        }
        self.rebuild(self.slots.len());
    }

    #[cold]
    fn rebuild(&mut self, slots: usize) {
        let empty = std::iter::repeat_with(|| None).take(slots).collect();
        self.shift = u64::BITS - slots.ilog2();
        for entry in std::mem::replace(&mut self.slots, empty)
            .into_iter()
            .flatten()
        {
            let (slot, _) = self.vacancy(entry.hash);
            self.slots[slot] = Some(entry);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::collections::HashMap;

    use super::*;
    use crate::tuple::key_hash;

    #[test]
    fn agrees_with_a_standard_map() {
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // Half of the seeds use a hash under which most keys collide.
            let hash = |key: u32| key_hash(&(key % if seed % 2 == 0 { 3 } else { u32::MAX }));
            let (mut table, mut model) = (Table::new(), HashMap::new());
            for step in 0..6_000 {
                let key = rng.u32(..1_000);
                let slot = table.find(hash(key), &key);
                assert_eq!(
                    slot.map(|s| table.get(s).unwrap().value),
                    model.get(&key).copied()
                );
                match slot {
                    None if step < 3_000 => {
                        table.insert(hash(key), key, step);
                        model.insert(key, step);
                    }
                    Some(slot) if step >= 3_000 || rng.bool() => {
                        assert_eq!(table.remove(slot).map(|e| e.value), model.remove(&key));
                    }
                    _ => {}
                }
                if step == 2_000 {
                    table.retain(|key, _| key % 5 != 0);
                    model.retain(|key, _| key % 5 != 0);
                }
                assert_eq!(table.len(), model.len());
            }
            let left: HashMap<_, _> = table.entries().map(|e| (e.key, e.value)).collect();
            assert_eq!(left, model);
        }
    }

    #[test]
    fn keys_with_one_hash_take_linear_work() {
        thread_local!(static COMPARISONS: Cell<usize> = const { Cell::new(0) });
        #[derive(Eq)]
        struct Counted(usize);
        impl PartialEq for Counted {
            fn eq(&self, other: &Self) -> bool {
                COMPARISONS.set(COMPARISONS.get() + 1);
                self.0 == other.0
            }
        }
        impl Hash for Counted {
            fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
                self.0.hash(hasher);
            }
        }

        let (mut table, keys) = (Table::new(), 20_000);
        for key in 0..keys {
            assert!(table.find(7, &Counted(key)).is_none());
            table.insert(7, Counted(key), ());
        }
        assert!((0..keys).all(|key| table.find(7, &Counted(key)).is_some()));
        assert!(COMPARISONS.get() < 2 * keys);
    }
}

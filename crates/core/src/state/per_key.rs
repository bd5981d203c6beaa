use super::table::{Entry, Table};
use super::{GroupedBy, State, Value};
use crate::tuple::{Key, key_hash};

const NO_SLOT: usize = usize::MAX;

/// A value for each key, in a bolt whose inputs are grouped by fields.
///
/// In `execute`, the key of the input is the *current key*, and [`value`](Self::value),
/// [`get`](Self::get), [`set`](Self::set) and [`remove`](Self::remove) work on it. The other
/// hooks have no current key, and those methods panic there; they use [`iter`](Self::iter),
/// [`retain`](Self::retain) and [`drain`](Self::drain).
pub struct PerKey<K, V> {
    table: Table<K, V>,
    /// The slot of the current key, if it has a value.
    slot: usize,
    /// The current key and its hash, if it has no value.
    absent: Option<(u64, K)>,
}

impl<K: Key, V> PerKey<K, V> {
    /// The current key.
    #[inline(always)]
    #[track_caller]
    pub fn key(&self) -> &K {
        match self.table.get(self.slot) {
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
        if self.slot == NO_SLOT {
            self.insert(first());
        }
        &mut self.table.get_mut(self.slot).expect("just found").value
    }

    /// The current key's value, if it has one.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self) -> Option<&V> {
        assert!(
            self.slot != NO_SLOT || self.absent.is_some(),
            "{NO_CURRENT_KEY}"
        );
        self.table.get(self.slot).map(|entry| &entry.value)
    }

    /// Gives the current key a value, and returns the one that it had.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, value: V) -> Option<V> {
        if let Some(entry) = self.table.get_mut(self.slot) {
            return Some(std::mem::replace(&mut entry.value, value));
        }
        self.insert(value);
        None
    }

    /// Forgets the current key, and returns its value.
    #[track_caller]
    pub fn remove(&mut self) -> Option<V> {
        self.get()?;
        let Entry { key, value, .. } = self.table.remove(self.slot)?;
        (self.slot, self.absent) = (NO_SLOT, Some((key_hash(&key), key)));
        Some(value)
    }

    /// How many keys of this task have a value.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether no key of this task has a value.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// This task's keys and values, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.table.entries().map(|entry| (&entry.key, &entry.value))
    }

    /// Visits every key of this task, and forgets those for which `keep` returns false.
    pub fn retain(&mut self, keep: impl FnMut(&K, &mut V) -> bool) {
        self.rearrange(|table| table.retain(keep));
    }

    /// Takes out all of this task's keys and values.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        let table = self.rearrange(|table| std::mem::replace(table, Table::new()));
        table.into_entries().map(|entry| (entry.key, entry.value))
    }

    #[inline(never)]
    #[track_caller]
    fn insert(&mut self, value: V) {
        let (hash, key) = self.absent.take().expect(NO_CURRENT_KEY);
        self.slot = self.table.insert(hash, key, value);
    }

    #[inline(always)]
    fn find(&mut self, hash: u64, key: &K) {
        self.slot = self.table.find(hash, key).unwrap_or_else(|| {
            self.absent = Some((hash, key.clone()));
            NO_SLOT
        });
    }

    /// Finds the current key again after a change that moves entries.
    fn rearrange<R>(&mut self, change: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        let current = self.table.get(self.slot).map(|entry| entry.key.clone());
        let result = change(&mut self.table);
        if let Some(key) = current {
            self.find(key_hash(&key), &key);
        }
        result
    }
}

const NO_CURRENT_KEY: &str = "keyed state has a current key only in `execute`";

impl<K: Key, V> Default for PerKey<K, V> {
    fn default() -> Self {
        Self {
            table: Table::new(),
            slot: NO_SLOT,
            absent: None,
        }
    }
}

impl<K: Key, V: Value> State for PerKey<K, V> {
    type Key = K;

    const KEYED: bool = true;

    #[inline(always)]
    fn prefetch(&self, hash: u64) {
        self.table.prefetch(hash);
    }

    #[inline(always)]
    fn select(&mut self, hash: u64, key: &K) {
        self.find(hash, key);
    }

    fn deselect(&mut self) {
        (self.slot, self.absent) = (NO_SLOT, None);
    }
}

impl<K: Key, V> GroupedBy<K> for PerKey<K, V> {}

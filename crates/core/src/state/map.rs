use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Problem, Shape, Value, decode, encode};

/// A sorted map for [`PerKey`](super::PerKey) state, of which a commit stores only the entries that
/// changed. It dereferences to a `BTreeMap`.
#[derive(Debug)]
pub struct Map<K, V> {
    entries: BTreeMap<K, V>,
    /// Of the stored map that this one grew from; zero if there is none.
    serial: u64,
    changed: BTreeSet<K>,
}

impl<K: Ord + Clone, V> Map<K, V> {
    /// Sets an entry, and returns the value that it had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.note(&key);
        self.entries.insert(key, value)
    }

    /// An entry's value, which starts as the default.
    pub fn value(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.note(&key);
        self.entries.entry(key).or_default()
    }

    /// Takes an entry out.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let removed = self.entries.remove(key)?;
        self.note(key);
        Some(removed)
    }

    /// The entries, to change in any way. The next commit stores them all.
    pub fn edit(&mut self) -> &mut BTreeMap<K, V> {
        self.serial = 0;
        &mut self.entries
    }

    fn note(&mut self, key: &K) {
        if self.serial != 0 && !self.changed.contains(key) {
            self.changed.insert(key.clone());
        }
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        BTreeMap::new().into()
    }
}

impl<K, V> From<BTreeMap<K, V>> for Map<K, V> {
    fn from(entries: BTreeMap<K, V>) -> Self {
        Self {
            entries,
            serial: 0,
            changed: BTreeSet::new(),
        }
    }
}

impl<K, V> From<Map<K, V>> for BTreeMap<K, V> {
    fn from(map: Map<K, V>) -> Self {
        map.entries
    }
}

impl<K, V> Deref for Map<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<K, V> Value for Map<K, V>
where
    K: Ord + Send + Serialize + DeserializeOwned + 'static,
    V: Send + Serialize + DeserializeOwned + 'static,
{
    /// The keys to remove, and the entries to set.
    type Patch = (Vec<K>, Vec<(K, V)>);

    const HAS_PATCHES: bool = true;

    fn shape() -> Shape {
        Shape::Patched(Box::new(Shape::of::<BTreeMap<K, V>>()))
    }

    fn weigh(&self) -> usize {
        self.entries.weigh()
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        encode(&self.entries, out)
    }

    fn read(bytes: &mut &[u8]) -> Result<Self, Problem> {
        decode::<BTreeMap<K, V>>(bytes).map(Self::from)
    }

    fn write_patch(&self, serial: u64, out: &mut Vec<u8>) -> Result<bool, Problem> {
        if serial != self.serial || self.changed.len() >= self.entries.len() {
            return Ok(false);
        }
        let changed = || self.changed.iter();
        let removed: Vec<_> = changed()
            .filter(|key| !self.entries.contains_key(key))
            .collect();
        let set: Vec<_> = changed()
            .filter_map(|key| self.entries.get_key_value(key))
            .collect();
        encode(&(removed, set), out).map(|()| true)
    }

    fn apply(&mut self, (removed, set): Self::Patch) {
        for key in &removed {
            self.entries.remove(key);
        }
        self.entries.extend(set);
    }

    fn rebase(&mut self, serial: u64) {
        self.serial = serial;
        self.changed.clear();
    }
}

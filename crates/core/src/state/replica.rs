//! A copy of a component's keyed state that any thread can read. It is fed what the tasks save.

use std::any::Any;
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};

use super::keyed::log::Loading;
use super::{History, Keyed, Mode, Part, Problem, Stored, Value, decode_all};
use crate::clock::millis;
use crate::tuple::Key;

pub(crate) struct Replica<K, V>(Mutex<Keyed<K, V>>);

/// A [`Replica`] of any types. Keys and values are in their stored form.
pub trait AnyReplica: Any + Send + Sync {
    /// Starts over, with what a store holds or with nothing.
    fn reset(
        &self,
        expiry: Option<Duration>,
        from: Option<(&Stored<'_>, &dyn History)>,
    ) -> Result<(), Problem>;

    fn apply(&self, saving: &[u8]) -> Result<(), Problem>;

    /// It is an error if the bytes are no key of its type.
    fn read(&self, key: &[u8], now: SystemTime) -> Result<Option<Vec<u8>>, Problem>;
}

impl<K: Key, V: Value> Replica<K, V> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Keyed::new()))
    }

    /// `now` is asked only if keys expire.
    pub(crate) fn with<R>(
        &self,
        key: &K,
        now: impl FnOnce() -> SystemTime,
        look: impl FnOnce(&V) -> R,
    ) -> Option<R> {
        let mut keyed = self.0.lock();
        let place = keyed.find(key)?;
        if keyed.has_expiry() {
            keyed.set_time(millis(now()));
        }
        (!keyed.is_expired(place)).then(|| look(&keyed.table.entries[place].value))
    }
}

impl<K: Key, V: Value> AnyReplica for Replica<K, V> {
    fn reset(
        &self,
        expiry: Option<Duration>,
        from: Option<(&Stored<'_>, &dyn History)>,
    ) -> Result<(), Problem> {
        let mut keyed = Keyed::new();
        keyed.set_mode(Mode {
            expiry,
            ..Mode::default()
        });
        keyed.set_time(millis(SystemTime::now()));
        from.map_or(Ok(()), |(stored, history)| keyed.restore(stored, history))?;
        std::mem::swap(&mut keyed, &mut self.0.lock());
        Ok(())
    }

    /// A block at a time, and decoded outside the lock, so that no reader waits long. Removals come
    /// last, or a key that was removed and set again would be seen to be absent.
    fn apply(&self, mut saving: &[u8]) -> Result<(), Problem> {
        let (mut loading, mut removed) = (Loading::default(), HashSet::new());
        while !saving.is_empty() {
            loading.read_block(&mut saving, |_, _| true)?;
            loading.defer_removals(&mut removed);
            let mut keyed = self.0.lock();
            keyed.load_block(&mut loading, false);
            MutexGuard::unlock_fair(keyed);
        }
        for key in removed {
            let mut keyed = self.0.lock();
            keyed.find(&key).map(|place| keyed.remove(place));
        }
        Ok(())
    }

    fn read(&self, key: &[u8], now: SystemTime) -> Result<Option<Vec<u8>>, Problem> {
        let stored = |value: &V| {
            let mut bytes = Vec::new();
            value.write(&mut bytes).map(|()| bytes)
        };
        self.with(&decode_all(key)?, || now, stored).transpose()
    }
}

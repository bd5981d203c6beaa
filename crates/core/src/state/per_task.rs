use std::any::type_name;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use super::part::ReadOld;
use super::{
    Description, GroupedBy, History, Kind, Mode, Part, Problem, Saved, Shape, State, Stored, Sweep,
    Value,
};

/// One value for each task, starting from its default. It dereferences to the value.
///
/// A commit stores the whole value if it may have changed. To resume with fewer tasks than before,
/// give the bolt a [`merge_tasks`](crate::BoltHandle::merge_tasks).
#[derive(Debug, Default)]
pub struct PerTask<V> {
    value: V,
    dirty: bool,
    /// Whether the latest call may have changed it, and if `careful`, its stored form before that.
    touched: bool,
    careful: bool,
    before: Vec<u8>,
    stored_bytes: u64,
}

impl<V> Deref for PerTask<V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.value
    }
}

impl<V: Value> DerefMut for PerTask<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut V {
        if self.careful && !self.touched {
            self.remember();
        }
        (self.dirty, self.touched) = (true, true);
        &mut self.value
    }
}

impl<V: Value> PerTask<V> {
    #[cold]
    fn remember(&mut self) {
        // What cannot be written cannot be read back either, and `undo` then says so.
        self.before.clear();
        let _ = self.value.write(&mut self.before);
    }
}

impl<V, K> GroupedBy<K> for PerTask<V> {}

impl<V: Value + Default> State for PerTask<V> {
    type Key = ();

    #[inline(always)]
    fn begin_call(&mut self) {
        self.touched = false;
    }

    fn parts<'a>(&'a mut self, parts: &mut Vec<&'a mut dyn Part>) {
        parts.push(self);
    }
}

impl<V: Value> Part for PerTask<V> {
    fn kind(&self) -> Kind {
        Kind::Task
    }

    fn describe(&self) -> Description {
        Description {
            kind: self.kind(),
            key: Shape::Unit,
            value: V::shape(),
        }
    }

    fn configure(&mut self, mode: Mode) {
        self.careful = mode.careful;
    }

    fn is_changed(&self) -> bool {
        self.dirty
    }

    fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem> {
        let changed = std::mem::take(&mut self.dirty);
        if changed || sweep.begins_cycle {
            self.value.write(out)?;
            self.stored_bytes = out.len() as u64;
        }
        Ok(Saved {
            changed: u64::from(changed) * self.stored_bytes,
            live: self.stored_bytes,
            keys: 0,
        })
    }

    fn check(&self, stored: &Stored<'_>) -> Result<(), Problem> {
        if stored.tasks < stored.tasks_then && stored.upgrades.merge::<V>().is_none() {
            return Err(format!(
                "it had {} tasks, each with a `{}` of its own, and now has {}; give the bolt a \
                 `merge_tasks`, or its old parallelism",
                stored.tasks_then,
                type_name::<V>(),
                stored.tasks
            ));
        }
        stored.migration::<V, ReadOld<V>>().map(drop)
    }

    fn restore(&mut self, stored: &Stored<'_>, history: &dyn History) -> Result<(), Problem> {
        let mut latest = BTreeMap::new();
        history.replay(&|task| task % stored.tasks == stored.task, &mut |saving| {
            latest.insert(saving.task, saving.bytes.to_vec());
            Ok(())
        })?;
        let migration = stored.migration::<V, ReadOld<V>>()?;
        for (at, bytes) in latest.values().enumerate() {
            let value = migration.map_or_else(|| V::read(&mut &bytes[..]), |read| read(bytes))?;
            self.stored_bytes += bytes.len() as u64;
            match stored.upgrades.merge::<V>().filter(|_| at > 0) {
                Some(merge) => merge(&mut self.value, value),
                None => self.value = value,
            }
        }
        Ok(())
    }

    fn undo(&mut self) -> bool {
        if self.touched
            && self.careful
            && let Ok(value) = V::read(&mut &self.before[..])
        {
            (self.value, self.touched) = (value, false);
        }
        !self.touched
    }

    fn weigh(&self, _: usize) -> usize {
        self.value.weigh()
    }
}

use super::Keyed;
use crate::state::part::LoadOld;
use crate::state::{
    Description, History, Kind, Mode, Part, Problem, Saved, Shape, Stored, Sweep, Value,
};
use crate::tuple::Key;

impl<K: Key, V: Value> Part for Keyed<K, V> {
    fn kind(&self) -> Kind {
        Kind::Keyed
    }

    fn describe(&self) -> Description {
        Description {
            kind: self.kind(),
            key: Shape::of::<K>(),
            value: V::shape(),
        }
    }

    fn configure(&mut self, mode: Mode) {
        self.set_mode(mode);
    }

    fn is_changed(&self) -> bool {
        self.is_changed()
    }

    fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem> {
        self.save(sweep, out)
    }

    fn check(&self, stored: &Stored<'_>) -> Result<(), Problem> {
        let (then, now) = (&stored.description.key, Shape::of::<K>());
        // Any other change to a key would change its hash, or make two keys equal.
        if !now.widens(then) {
            return Err(format!("its keys were {then} and are now {now}"));
        }
        stored.migration::<V, LoadOld<K, V>>().map(drop)
    }

    fn restore(&mut self, stored: &Stored<'_>, history: &dyn History) -> Result<(), Problem> {
        match stored.migration::<V, LoadOld<K, V>>()? {
            Some(load_old) => load_old(self, stored, history),
            None => self.load(stored, history),
        }
    }

    fn undo(&mut self) -> bool {
        self.undo()
    }

    fn weigh(&self, sample: usize) -> usize {
        self.weigh(sample)
    }

    fn keys(&self) -> usize {
        self.table.len()
    }
}

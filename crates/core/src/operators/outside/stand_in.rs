use serde_json::Value;

use super::Lookup;
use crate::runtime::to_json;
use crate::{Failure, Key, Setup, Tuple};

/// A store, or in a rehearsal the rows that the test gives in its place.
pub(super) struct OrStandIn<L> {
    store: L,
    rows: Option<Vec<(Value, Value)>>,
}

impl<L> OrStandIn<L> {
    pub(super) fn new(store: L) -> Self {
        Self { store, rows: None }
    }
}

impl<K: Key, V: Tuple, L: Lookup<K, V>> Lookup<K, V> for OrStandIn<L> {
    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.rows = setup.stand_in.map(Vec::from);
        match self.rows {
            Some(_) => Ok(()),
            None => self.store.start(setup),
        }
    }

    fn look_up(&self, keys: &[K]) -> Result<Vec<Option<V>>, Failure> {
        let Some(rows) = &self.rows else {
            return self.store.look_up(keys);
        };
        let find = |key: Value| {
            let row = rows.iter().find(|row| row.0 == key);
            let value = row.map(|row| V::deserialize(&row.1)).transpose();
            value.map_err(|error| Failure::stop(format_args!("the test's row for {key}: {error}")))
        };
        keys.iter().map(to_json).map(find).collect()
    }
}

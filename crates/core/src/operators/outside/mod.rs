//! Operators on data that lives in a store outside the engine, and is loaded when it is needed.

mod aggregate;
mod cache;
mod look_up;
mod stand_in;

pub use aggregate::{AggregateStore, StoredAggregates};

use crate::{Failure, Key, Setup, Tuple};

/// Finds the values of many keys at a time, as in a table of a database.
pub trait Lookup<K: Key, V: Tuple>: Send + Sync + 'static {
    /// Runs once, before anything else does. Any failure ends the run.
    fn start(&mut self, _setup: &Setup<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Gives an entry for each key, in their order. The keys are distinct, and it may block.
    ///
    /// After `Reject` or a panic it is asked for fewer keys, until the one that fails is alone.
    /// That key's tuples are dead letters.
    fn look_up(&self, keys: &[K]) -> Result<Vec<Option<V>>, Failure>;
}

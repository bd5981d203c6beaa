//! What a bolt remembers. A bolt changes nothing else, so the engine knows all that there is.

mod per_key;
mod prefetch;
mod table;

use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use per_key::PerKey;

use crate::tuple::Key;

/// A value that state can hold.
pub trait Value: Send + Serialize + DeserializeOwned + 'static {}

impl<V: Send + Serialize + DeserializeOwned + 'static> Value for V {}

/// The state of one task: `()`, [`PerKey`], [`PerTask`], [`Transient`], or a pair of these.
///
/// Only the first of a pair can be keyed.
pub trait State: Default + Send + 'static {
    /// What its input is grouped by; `()` if it is not keyed.
    type Key: Key;

    #[doc(hidden)]
    const KEYED: bool = false;

    /// Hints that the key with this hash comes soon.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch(&self, _hash: u64) {}

    /// Makes this the current key.
    #[doc(hidden)]
    #[inline(always)]
    fn select(&mut self, _hash: u64, _key: &Self::Key) {}

    #[doc(hidden)]
    fn deselect(&mut self) {}

    /// Drops what a panic may have left half changed and `open` can make again.
    #[doc(hidden)]
    fn drop_transient(&mut self) {}
}

/// State that can be fed by an input grouped by a key of type `K`, or by [`NoKey`].
#[diagnostic::on_unimplemented(
    message = "state `{Self}` needs its input grouped by a key of its own key type, not by `{K}`",
    note = "give the bolt `stream.fields(|tuple| &tuple.key)`"
)]
pub trait GroupedBy<K> {}

/// Stands for the key of a grouping that has none.
pub enum NoKey {}

/// One value for each task, starting from its default.
#[derive(Debug, Default)]
pub struct PerTask<V>(V);

/// What a task can lose without harm: connections, caches, and buffers of held tuples.
///
/// After a panic it is dropped, and the bolt's `open` runs again.
#[derive(Debug, Default)]
pub struct Transient<T>(T);

macro_rules! holders {
    ($($holder:ident),*) => {$(
        impl<T> Deref for $holder<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }

        impl<T> DerefMut for $holder<T> {
            fn deref_mut(&mut self) -> &mut T {
                &mut self.0
            }
        }

        impl<T, K> GroupedBy<K> for $holder<T> {}
    )*};
}

holders!(PerTask, Transient);

impl State for () {
    type Key = ();
}

impl<K> GroupedBy<K> for () {}

impl<V: Value + Default> State for PerTask<V> {
    type Key = ();
}

impl<T: Default + Send + 'static> State for Transient<T> {
    type Key = ();

    fn drop_transient(&mut self) {
        *self = Self::default();
    }
}

impl<A: State, B: State<Key = ()>> State for (A, B) {
    type Key = A::Key;

    const KEYED: bool = {
        assert!(!B::KEYED, "only the first state of a pair can be keyed");
        A::KEYED
    };

    #[inline(always)]
    fn prefetch(&self, hash: u64) {
        self.0.prefetch(hash);
    }

    #[inline(always)]
    fn select(&mut self, hash: u64, key: &A::Key) {
        self.0.select(hash, key);
    }

    fn deselect(&mut self) {
        self.0.deselect();
    }

    fn drop_transient(&mut self) {
        self.0.drop_transient();
        self.1.drop_transient();
    }
}

impl<K, A: GroupedBy<K>, B> GroupedBy<K> for (A, B) {}

//! What a bolt remembers. A bolt changes nothing else, so the engine knows all that there is.

mod bits;
mod headed;
mod huge_pages;
mod keyed;
mod list;
mod map;
mod part;
mod per_key;
mod per_task;
mod prefetch;
mod replica;
mod rope;
mod series;
mod shape;
mod table;
mod timeline;
mod timers;
mod value;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use headed::Headed;
pub(crate) use keyed::Keyed;
pub(crate) use keyed::log::{STAMPED, WHOLE};
pub use list::List;
pub use map::Map;
pub(crate) use part::{
    Description, History, Kind, Mode, Part, Saved, Saving, Stored, Sweep, Upgrades,
};
pub use per_key::PerKey;
pub use per_task::PerTask;
pub(crate) use prefetch::prefetch;
pub(crate) use replica::{AnyReplica, Replica};
pub(crate) use series::{Series, TwoSeries};
pub(crate) use shape::Shape;
pub(crate) use table::{Entry, Table};
pub use timeline::Timeline;
pub(crate) use timeline::{Alarms, Due};
pub use value::Value;
pub(crate) use value::{Problem, decode, decode_all, encode};

use crate::clock::Millis;
use crate::tuple::Key;

/// The state of one task: `()`, [`PerKey`], [`Timeline`], [`PerTask`], [`Transient`], or a pair of
/// these.
///
/// Only the first of a pair can be keyed.
pub trait State: Default + Send + 'static {
    /// What its input is grouped by; `()` if it is not keyed.
    type Key: Key;

    #[doc(hidden)]
    const KEYED: bool = false;

    #[doc(hidden)]
    const HAS_TRANSIENT: bool = false;
    #[doc(hidden)]
    const TIMED: bool = false;

    /// Adds to `hints` where the key with each hash probably is.
    #[doc(hidden)]
    fn hint(&self, _hashes: &[u64], _hints: &mut Vec<u32>) {}

    /// The key with this hint comes soon.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch(&self, _hint: u32) {}

    /// The key with this hint has been prefetched, and what its value points to comes soon.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch_contents(&self, _hint: u32) {}

    /// Makes this the current key.
    #[doc(hidden)]
    #[inline(always)]
    fn select(&mut self, _hint: u32, _hash: u64, _key: &Self::Key) {}

    #[doc(hidden)]
    fn deselect(&mut self) {}

    /// What changes from here on is what its parts' `undo` takes back.
    #[doc(hidden)]
    #[inline(always)]
    fn begin_call(&mut self) {}

    /// Sets the time by which keys expire.
    #[doc(hidden)]
    fn set_time(&mut self, _now: Millis) {}

    /// Frees the keys that have expired, and returns when to do so again.
    #[doc(hidden)]
    fn expire(&mut self) -> Option<Millis> {
        None
    }

    #[doc(hidden)]
    fn first_timer(&self) -> Option<(Millis, &Self::Key)> {
        None
    }

    #[doc(hidden)]
    fn end_timer(&mut self, _time: Millis, _key: Self::Key) {}

    /// Lists what is stored of it.
    #[doc(hidden)]
    fn parts<'a>(&'a mut self, _parts: &mut Vec<&'a mut dyn Part>) {}

    /// Set if it is `TIMED`.
    #[doc(hidden)]
    #[inline(always)]
    fn alarms(&mut self) -> Option<&mut impl Alarms<Key = Self::Key>> {
        None::<&mut Timeline<Self::Key, ()>>
    }

    /// Its copy of another component's keyed state, which is loaded and never stored.
    #[doc(hidden)]
    fn mirror(&mut self) -> Option<&mut dyn Part> {
        None
    }

    /// An empty copy of its first part, if that can be read by key.
    #[doc(hidden)]
    fn replica() -> Option<Arc<dyn AnyReplica>> {
        None
    }

    /// Drops what a panic may have left half changed and `open` can make again.
    #[doc(hidden)]
    fn drop_transient(&mut self) {}
}

pub(crate) fn parts_of(state: &mut impl State) -> Vec<&mut dyn Part> {
    let mut parts = Vec::new();
    state.parts(&mut parts);
    parts
}

/// State that can be fed by an input grouped by a key of type `K`, or by [`NoKey`].
#[diagnostic::on_unimplemented(
    message = "state `{Self}` needs its input grouped by a key of its own key type, not by `{K}`",
    note = "give the bolt `stream.fields(|tuple| &tuple.key)`"
)]
pub trait GroupedBy<K> {}

/// Stands for the key of a grouping that has none.
pub enum NoKey {}

/// What is never stored: connections, caches, and buffers that `flush` empties.
///
/// After a panic or a rollback it is dropped, and the bolt's `open` runs again.
#[derive(Debug, Default)]
pub struct Transient<T>(T);

impl<T> Deref for Transient<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Transient<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T, K> GroupedBy<K> for Transient<T> {}

impl<T: Default + Send + 'static> State for Transient<T> {
    type Key = ();

    const HAS_TRANSIENT: bool = true;

    fn drop_transient(&mut self) {
        *self = Self::default();
    }
}

impl State for () {
    type Key = ();
}

impl<K> GroupedBy<K> for () {}

impl<A: State, B: State<Key = ()>> State for (A, B) {
    type Key = A::Key;

    const KEYED: bool = {
        assert!(!B::KEYED, "only the first state of a pair can be keyed");
        A::KEYED
    };

    const HAS_TRANSIENT: bool = A::HAS_TRANSIENT || B::HAS_TRANSIENT;
    const TIMED: bool = A::TIMED;

    fn hint(&self, hashes: &[u64], hints: &mut Vec<u32>) {
        self.0.hint(hashes, hints);
    }

    #[inline(always)]
    fn prefetch(&self, hint: u32) {
        self.0.prefetch(hint);
    }

    #[inline(always)]
    fn prefetch_contents(&self, hint: u32) {
        self.0.prefetch_contents(hint);
    }

    #[inline(always)]
    fn select(&mut self, hint: u32, hash: u64, key: &A::Key) {
        self.0.select(hint, hash, key);
    }

    fn deselect(&mut self) {
        self.0.deselect();
    }

    #[inline(always)]
    fn begin_call(&mut self) {
        self.0.begin_call();
        self.1.begin_call();
    }

    fn set_time(&mut self, now: Millis) {
        self.0.set_time(now);
    }

    fn expire(&mut self) -> Option<Millis> {
        self.0.expire()
    }

    fn first_timer(&self) -> Option<(Millis, &A::Key)> {
        self.0.first_timer()
    }

    fn end_timer(&mut self, time: Millis, key: A::Key) {
        self.0.end_timer(time, key);
    }

    fn parts<'a>(&'a mut self, parts: &mut Vec<&'a mut dyn Part>) {
        self.0.parts(parts);
        self.1.parts(parts);
    }

    #[inline(always)]
    fn alarms(&mut self) -> Option<&mut impl Alarms<Key = A::Key>> {
        self.0.alarms()
    }

    fn replica() -> Option<Arc<dyn AnyReplica>> {
        A::replica()
    }

    fn drop_transient(&mut self) {
        self.0.drop_transient();
        self.1.drop_transient();
    }
}

impl<K, A: GroupedBy<K>, B> GroupedBy<K> for (A, B) {}

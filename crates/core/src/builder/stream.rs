use std::any::Any;
use std::marker::PhantomData;
use std::time::Duration;

use super::Topology;
use crate::runtime::exchange::{Grouping, HashKeys, KeyFn, ShowKey};
use crate::state::NoKey;
use crate::topology::{Component, StreamId};
use crate::tuple::{Key, Tuple};

/// One output stream of a component. Group it to make a bolt's input, or apply an operator.
///
/// Under every grouping, tuples from one task to another keep their order.
pub struct Stream<'t, T> {
    pub(crate) topology: &'t Topology,
    pub(crate) component: usize,
    pub(super) id: StreamId<T>,
}

/// A stream, and how its tuples are shared among the tasks that read it. `K` is its key.
#[must_use = "pass it to a bolt's `input`, or apply an operator"]
pub struct Grouped<'t, T, K = NoKey> {
    pub(crate) stream: Stream<'t, T>,
    pub(super) grouping: Grouping<T>,
    /// A `KeyFn<T, K>`, if grouped by fields.
    pub(super) key: Option<Box<dyn Any>>,
    pub(super) show_key: Option<ShowKey<T>>,
    /// A second stream that goes with it, under the same key.
    pub(crate) twin: Option<Box<Self>>,
    key_type: PhantomData<K>,
}

impl<T, K> Grouped<'_, T, K> {
    pub(crate) fn has_one_key(&self) -> bool {
        self.key.is_some() && size_of::<K>() == 0
    }
}

impl<T: 'static, K: Key> Grouped<'_, T, K> {
    pub(crate) fn key_fn(&self) -> KeyFn<T, K> {
        let key = self.key.as_ref().and_then(|key| key.downcast_ref());
        KeyFn::clone(key.expect("only `fields` gives a key's type"))
    }
}

impl<T> Clone for Stream<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Stream<'_, T> {}

impl<'t, T> Stream<'t, T> {
    pub(super) fn default_of(topology: &'t Topology, component: usize) -> Self {
        Self {
            topology,
            component,
            id: StreamId::DEFAULT,
        }
    }

    /// Sets the number of tasks of the component that emits this stream.
    pub fn parallelism(self, tasks: usize) -> Self {
        self.configure(|component| component.parallelism = tasks);
        self
    }

    /// Has the keyed operator that emits this stream forget a key whose value has not been changed
    /// for this long, by the calendar. For a `look_up`, it is how long an answer is used.
    pub fn expire_after(self, life: Duration) -> Self {
        self.configure(|component| component.expiry = Some(life));
        self
    }

    /// Sets about how many keys each task of the `look_up` that emits this stream keeps in memory.
    /// The default is 100,000.
    pub fn cached_keys(self, keys: usize) -> Self {
        self.configure(|component| component.cached_keys = keys);
        self
    }

    /// The topology that it belongs to.
    pub fn topology(self) -> &'t Topology {
        self.topology
    }

    /// Another stream of the same component.
    pub fn stream<U>(self, id: StreamId<U>) -> Stream<'t, U> {
        Stream {
            topology: self.topology,
            component: self.component,
            id,
        }
    }

    pub(crate) fn configure<R>(self, change: impl FnOnce(&mut Component) -> R) -> R {
        self.topology.configure_component(self.component, change)
    }
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// Evenly over all tasks, except that a task that falls behind gets less.
    pub fn shuffle(self) -> Grouped<'t, T> {
        self.grouped(Grouping::Shuffle)
    }

    /// A shuffle among the tasks in the sender's worker, or among all if that has none.
    pub fn local_or_shuffle(self) -> Grouped<'t, T> {
        self.grouped(Grouping::LocalOrShuffle)
    }

    /// Wherever is cheapest. If the readers' number divides the senders', each sender keeps to one
    /// reader; else it is a shuffle.
    pub fn none(self) -> Grouped<'t, T> {
        self.grouped(Grouping::None)
    }

    /// Tuples with equal keys go to the same task. This is the grouping for `PerKey` state.
    pub fn fields<K: Key>(
        self,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Grouped<'t, T, K> {
        self.by_key(KeyFn::borrowed(key))
    }

    /// As [`fields`](Self::fields), for a key that is computed, or made of several fields.
    pub fn fields_with<K: Key>(
        self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Grouped<'t, T, K> {
        self.by_key(KeyFn::computed(key))
    }

    /// As [`fields`](Self::fields), with another grouping's key.
    pub(crate) fn fields_by<K: Key>(self, key: KeyFn<T, K>) -> Grouped<'t, T, K> {
        match key {
            KeyFn::Borrowed(key) => self.fields(move |tuple| key(tuple)),
            KeyFn::Computed(key) => self.fields_with(move |tuple| key(tuple)),
        }
    }

    /// Each key is spread over two tasks, so that one hot key does not overload one task.
    pub fn partial_key<K: Key>(
        self,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Grouped<'t, T> {
        let (key, hash) = KeyFn::borrowed(key);
        Grouped {
            show_key: Some(key.shown()),
            ..self.grouped(Grouping::PartialKey(hash))
        }
    }

    /// Every task gets every tuple.
    pub fn all(self) -> Grouped<'t, T> {
        self.grouped(Grouping::All)
    }

    /// The first task gets every tuple.
    pub fn global(self) -> Grouped<'t, T> {
        self.grouped(Grouping::Global)
    }

    /// One task gets all of a transaction's tuples, and the tasks take turns. Without transactions
    /// it is [`global`](Self::global).
    pub fn batch_global(self) -> Grouped<'t, T> {
        self.grouped(Grouping::BatchGlobal)
    }

    /// The sender names the task, with [`StreamId::direct`].
    pub fn direct(self) -> Grouped<'t, T> {
        self.grouped(Grouping::Direct)
    }

    /// `choose` gets a tuple and the number of tasks, and lists the indices of those that get it.
    /// Each sending task has its own clone.
    pub fn custom(
        self,
        choose: impl FnMut(&T, usize, &mut Vec<usize>) + Clone + Send + 'static,
    ) -> Grouped<'t, T> {
        let chooser = move |tasks: usize| {
            let mut choose = choose.clone();
            Box::new(move |tuple: &T, chosen: &mut Vec<usize>| choose(tuple, tasks, chosen)) as _
        };
        self.grouped(Grouping::Custom(Box::new(chooser)))
    }

    fn by_key<K: Key>(self, (key, hash): (KeyFn<T, K>, HashKeys<T>)) -> Grouped<'t, T, K> {
        Grouped {
            show_key: (size_of::<K>() > 0).then(|| key.shown()),
            key: Some(Box::new(key)),
            ..self.grouped(Grouping::Fields(hash))
        }
    }

    fn grouped<K>(self, grouping: Grouping<T>) -> Grouped<'t, T, K> {
        Grouped {
            stream: self,
            grouping,
            key: None,
            show_key: None,
            twin: None,
            key_type: PhantomData,
        }
    }
}

//! A persistent aggregate that lives in a store.
//!
//! A key is loaded when it is first needed. Each transaction's new values go to the store through
//! a sink, and a changed key stays in memory until that has committed. New tasks, as after a
//! rollback, wait until the store has all that is decided. So what is loaded is never behind.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::Lookup;
use super::cache::Cache;
use super::stand_in::OrStandIn;
use crate::aggregate::Aggregator;
use crate::operators::batch::{Folding, WithFolding, in_batches};
use crate::runtime::exchange::KeyFn;
use crate::{Bolt, Failure, Grouped, Key, Setup, Sink, Stream, Task, Transient, Tuple};

/// Where a persistent aggregate can live: a sink that replaces each key's value, and a way to read
/// those back.
pub trait AggregateStore<K: Key, V: Tuple>: Sink<In = (K, V)> {
    /// It must see every commit that has returned, so it cannot be a cache or a lagging replica.
    /// It is started after the sink.
    fn reader(&self) -> impl Lookup<K, V> + use<Self, K, V>;
}

/// A persistent aggregate in a store. It dereferences to its stream of new values: each key that a
/// transaction has changed, once.
pub struct StoredAggregates<'t, K, V> {
    values: Stream<'t, (K, V)>,
    folder: usize,
    sink: usize,
}

impl<K, V> StoredAggregates<'_, K, V> {
    /// Sets the number of tasks that share the keys, and of writers.
    pub fn parallelism(self, tasks: usize) -> Self {
        for component in [self.folder, self.sink, self.values.component] {
            (self.values.topology).configure_component(component, |c| c.parallelism = tasks);
        }
        self
    }

    /// Sets about how many keys each task keeps in memory, besides those whose change is not yet
    /// committed. The default is 100,000.
    pub fn cached_keys(self, keys: usize) -> Self {
        (self.values.topology).configure_component(self.folder, |c| c.cached_keys = keys);
        self
    }

    /// See [`SinkHandle::adopt`](crate::SinkHandle::adopt).
    pub fn adopt(self) -> Self {
        (self.values.topology).configure_component(self.sink, |c| c.adopts = true);
        self
    }
}

impl<'t, K, V> Deref for StoredAggregates<'t, K, V> {
    type Target = Stream<'t, (K, V)>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

struct FoldStored<T, K, P, F, L> {
    key: KeyFn<T, K>,
    folding: F,
    store: L,
    partial: PhantomData<fn(P)>,
}

impl<T: Tuple, K: Key, P: Tuple, F: Folding<T, P>, L: Lookup<K, P>> Bolt
    for FoldStored<T, K, P, F, L>
{
    type In = T;
    type Out = (K, P);
    /// A key's stamp is the last transaction that changed it. With the keys that this one has.
    type State = Transient<(Cache<K, P>, Vec<K>)>;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        match setup.state() {
            Some(_) => self.store.start(setup),
            None => Err(Failure::stop(
                "an aggregate in a store needs exactly once, and so a source for its input",
            )),
        }
    }

    fn preview(&self, inputs: &[T], task: &mut Task<Self>) -> Result<(), Failure> {
        // No transaction starts until the one that is so many before it has been applied.
        let (id, in_flight) = (id_of(task), task.out.run.settings.transactions_in_flight);
        let (cache, _) = &mut *task.state;
        cache.trim(task.out.component().cached_keys, |slot| {
            slot.stamp > id.saturating_sub(in_flight as u64)
        });
        cache.load(&self.store, (0, 0), |want| {
            (inputs.iter()).for_each(|input| self.key.with(input, |key| want(key)));
        })
    }

    #[inline]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let id = id_of(task);
        let (cache, changed) = &mut *task.state;
        self.key.with(input, |key| {
            let slot = cache.slot(key);
            match &mut slot.value {
                Ok(Some(partial)) => self.folding.add(partial, input),
                Ok(none) => *none = Some(self.folding.start(input)),
                Err(refusal) => return Err(refusal.clone()),
            }
            if std::mem::replace(&mut slot.stamp, id) != id {
                changed.push(key.clone());
            }
            Ok(())
        })
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let (cache, changed) = &mut *task.state;
        for key in changed.drain(..) {
            if let Ok(Some(partial)) = &cache.slot(&key).value {
                task.out.emit((key, partial.clone()));
            }
        }
        Ok(())
    }
}

fn id_of<B: Bolt>(task: &Task<B>) -> u64 {
    task.transaction().expect("`start` has checked").id
}

struct InStore<L>(L);

impl<K: Key, P: Tuple, L: Lookup<K, P>> WithFolding<K, P> for InStore<L> {
    fn add_bolt<'t, T: Tuple>(
        self,
        name: &str,
        input: Grouped<'t, T, K>,
        folding: impl Folding<T, P>,
    ) -> Stream<'t, (K, P)> {
        let bolt = FoldStored {
            key: input.key_fn(),
            folding,
            store: self.0,
            partial: PhantomData,
        };
        input.then(name, bolt)
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// As [`persistent_aggregate`](Self::persistent_aggregate), with the aggregator's partial
    /// results kept in a store, where other programs can read them. The keys need not fit in
    /// memory. The store is written by the sink `NAME.store`, and nothing else may change it.
    pub fn persistent_aggregate_in<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: A,
        store: impl AggregateStore<K, A::Partial>,
    ) -> StoredAggregates<'t, K, A::Out> {
        let aggregator = Arc::new(aggregator);
        let partials = in_batches(self.fold_for_ever(
            name,
            &aggregator,
            InStore(OrStandIn::new(store.reader())),
        ));
        partials.configure(|component| {
            (component.has_stored_state, component.loads_from_sink) = (true, true);
        });
        let sink = partials.sink(&format!("{name}.store"), store);
        StoredAggregates {
            values: partials.finished(name, aggregator),
            folder: partials.component,
            sink: sink.component(),
        }
    }
}

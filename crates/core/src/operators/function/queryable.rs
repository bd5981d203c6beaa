use std::any::{Any, type_name};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::aggregate::Aggregator;
use crate::state::Replica;
use crate::{Aggregates, Key, Stream, Tuple, Value};

/// Reads a component's keyed state while the topology runs, from any thread, without waiting for
/// its tasks. It keeps a copy of that state.
///
/// Under exactly once it has what is committed. Otherwise it is usually about 10 ms behind.
pub struct Queryable<K, V> {
    component: Arc<str>,
    get: Arc<Get<K, V>>,
}

type Get<K, V> = dyn Fn(&K) -> Option<V> + Send + Sync;

impl<K, V> Queryable<K, V> {
    /// The value of a key, if it has one.
    pub fn get(&self, key: &K) -> Option<V> {
        (self.get)(key)
    }

    pub(super) fn component(&self) -> &str {
        &self.component
    }
}

impl<K, V> Clone for Queryable<K, V> {
    fn clone(&self) -> Self {
        Self {
            component: self.component.clone(),
            get: self.get.clone(),
        }
    }
}

impl<T> Stream<'_, T> {
    /// The [`PerKey<K, V>`](crate::PerKey) state of the component that emits this stream. If it has
    /// none of those types, the topology is refused.
    pub fn queryable<K: Key, V: Value + Clone>(self) -> Queryable<K, V> {
        self.queryable_as(V::clone)
    }

    fn queryable_as<K: Key, V: Value, Out>(
        self,
        show: impl Fn(&V) -> Out + Send + Sync + 'static,
    ) -> Queryable<K, Out> {
        let replicated = self.topology.plans.borrow()[self.component].replica();
        let found = replicated.and_then(|(replicated, _)| {
            replicated.is_pinned.store(true, SeqCst);
            let replica: Arc<dyn Any + Send + Sync> = replicated.replica.clone();
            Some((replica.downcast::<Replica<K, V>>().ok()?, replicated))
        });
        if found.is_none() {
            let (key, value) = (type_name::<K>(), type_name::<V>());
            self.refuse(format!(
                "it is queried, and its state is no `PerKey<{key}, {value}>`"
            ));
        }
        Queryable {
            component: self.configure(|component| component.name.as_str().into()),
            get: Arc::new(move |key| {
                let (replica, replicated) = found.as_ref()?;
                replica.with(key, || replicated.date(), &show)
            }),
        }
    }
}

impl<T: Tuple, K: Key, A: Aggregator<T>> Aggregates<'_, T, K, A> {
    /// Each key's aggregate, for a [function](crate::Topology::function) or another thread.
    pub fn queryable(&self) -> Queryable<K, A::Out> {
        let aggregator = self.aggregator.clone();
        (self.partials).queryable_as(move |partial: &A::Partial| aggregator.finish(partial.clone()))
    }
}

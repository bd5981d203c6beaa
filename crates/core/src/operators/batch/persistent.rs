//! An aggregate over all batches, which is kept as state.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::fold::{Groups, in_batches, keep_for_batch};
use crate::aggregate::Aggregator;
use crate::{Bolt, Failure, Grouped, Key, PerKey, Stream, Task, Tuple};

/// A persistent aggregate, which other streams can [`query`](Grouped::query). It dereferences to
/// its stream of new values: each key that a batch has changed, once.
pub struct Aggregates<'t, T, K, A: Aggregator<T>> {
    values: Stream<'t, (K, A::Out)>,
    /// Of the component that has the state.
    pub(super) partials: Stream<'t, (K, A::Partial)>,
    pub(super) aggregator: Arc<A>,
}

impl<T, K, A: Aggregator<T>> Aggregates<'_, T, K, A> {
    /// Sets the number of tasks that share the keys.
    #[must_use]
    pub fn parallelism(self, tasks: usize) -> Self {
        self.partials.parallelism(tasks);
        self.values.parallelism(tasks);
        self
    }
}

impl<'t, T, K, A: Aggregator<T>> Deref for Aggregates<'t, T, K, A> {
    type Target = Stream<'t, (K, A::Out)>;

    fn deref(&self) -> &Self::Target {
        &self.values
    }
}

struct Persist<T, K, P, Start, Add>(Start, Add, PhantomData<fn(T, K, P)>);

impl<T: Tuple, K: Key, P: Tuple, Start, Add> Bolt for Persist<T, K, P, Start, Add>
where
    Start: Fn(&T) -> P + Send + Sync + 'static,
    Add: Fn(&mut P, &T) + Send + Sync + 'static,
{
    type In = T;
    type Out = (K, P);
    /// With the keys that this batch has changed.
    type State = (PerKey<K, P>, Groups<K, ()>);

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let (partials, changed) = &mut task.state;
        match partials.get() {
            Some(_) => self.1(partials.value_or_insert_with(|| unreachable!()), input),
            None => _ = partials.set(self.0(input)),
        }
        changed.of(partials.key());
        keep_for_batch(&mut task.out);
        Ok(())
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let (partials, changed) = &mut task.state;
        changed.complete(&mut task.out, |key, (), out| {
            let partial = partials.get_of(key).expect("keys are never removed");
            out.emit((key.clone(), partial.clone()));
        });
        Ok(())
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Keeps the aggregate of all of each key's tuples, in state under this name.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::aggregate::count;
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|words| {
    ///     *words.key_by(|word: &char| word).persistent_aggregate("counts", count())
    /// });
    /// for _ in 0..2 {
    ///     test.send('a');
    ///     test.advance(Duration::from_secs(1));
    /// }
    /// assert_eq!(test.emitted(), [('a', 1), ('a', 2)]);
    /// ```
    pub fn persistent_aggregate<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: A,
    ) -> Aggregates<'t, T, K, A> {
        let aggregator = Arc::new(aggregator);
        let [starter, adder, finisher] = [(); 3].map(|()| aggregator.clone());
        let partials = in_batches(match self.combined(name, &aggregator) {
            Ok(partials) => {
                let start = |(_, partial): &(K, A::Partial)| partial.clone();
                let add =
                    move |all: &mut _, (_, partial): &(K, A::Partial)| adder.merge(all, partial);
                partials.then(name, Persist(start, add, PhantomData))
            }
            Err(tuples) => {
                let start = move |tuple: &T| starter.start(tuple);
                let add = move |all: &mut _, tuple: &T| adder.add(all, tuple);
                tuples.then(name, Persist(start, add, PhantomData))
            }
        });
        let finish =
            move |(key, partial): &(K, A::Partial)| (key.clone(), finisher.finish(partial.clone()));
        Aggregates {
            values: partials.map(&format!("{name}.values"), finish),
            partials,
            aggregator,
        }
    }
}

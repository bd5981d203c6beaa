//! Operators that keep a value for each key.

use std::marker::PhantomData;

use crate::{Bolt, Failure, Grouped, GroupedBy, Key, Output, PerKey, Stream, Task, Tuple, Value};

struct Stateful<F, T, K, V, U>(F, PhantomData<fn(T, K, V, U)>);

impl<F, T: Tuple, K: Key, V: Value, U: Tuple> Bolt for Stateful<F, T, K, V, U>
where
    F: Fn(&T, &mut PerKey<K, V>, &mut Output<U>) -> Result<(), Failure> + Send + Sync + 'static,
{
    type In = T;
    type Out = U;
    type State = PerKey<K, V>;

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        (self.0)(input, &mut task.state, &mut task.out)
    }
}

struct Total<T, K>(PhantomData<fn(T, K)>);

impl<T: Tuple, K: Key> Bolt for Total<T, K> {
    type In = T;
    type Out = (K, u64);
    type State = PerKey<K, u64>;

    #[inline(always)]
    fn execute(&self, _: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        *task.state.value() += 1;
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        for (key, &count) in task.state.iter() {
            task.out.emit((key.clone(), count));
        }
        Ok(())
    }
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// Groups by a key, for the keyed operators. It is the [`fields`](Self::fields) grouping.
    pub fn key_by<K: Key>(
        self,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Grouped<'t, T, K> {
        self.fields(key)
    }

    /// Gives all tuples the key `()`, so that a keyed operator works over all of them, in one task.
    pub fn over_all(self) -> Grouped<'t, T, ()> {
        self.fields(|_| &())
    }
}

impl<'t, T: Tuple, K> Grouped<'t, T, K> {
    /// Adds a bolt that reads this stream, with a task for each thread, or one `over_all`.
    pub fn then<B>(self, name: &str, bolt: B) -> Stream<'t, B::Out>
    where
        B: Bolt<In = T, State: GroupedBy<K>>,
    {
        let topology = self.stream.topology;

        let tasks = if self.has_one_key() {
            1
        } else {
            topology.thread_count()
        };
        *topology.bolt(name, bolt).parallelism(tasks).input(self)
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Calls a function with each tuple and the state of its key.
    pub fn stateful<V: Value, U: Tuple>(
        self,
        name: &str,
        update: impl Fn(&T, &mut PerKey<K, V>, &mut Output<U>) -> Result<(), Failure>
        + Send
        + Sync
        + 'static,
    ) -> Stream<'t, U> {
        self.then(name, Stateful(update, PhantomData))
    }

    /// Emits, for each tuple, its key and how often that has been seen so far.
    pub fn count(self, name: &str) -> Stream<'t, (K, u64)> {
        self.stateful(name, |_, state: &mut PerKey<K, u64>, out| {
            let count = state.value();
            *count += 1;
            let count = *count;
            out.emit((state.key().clone(), count));
            Ok(())
        })
        .of_aggregate()
    }

    /// Passes on only the first tuple of each key. [`expire_after`](Stream::expire_after) bounds
    /// how long a key is remembered.
    ///
    /// ```
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|ids| ids.key_by(|id: &u32| id).distinct("once"));
    /// for id in [7, 8, 7] {
    ///     test.send(id);
    /// }
    /// assert_eq!(test.emitted(), [7, 8]);
    /// ```
    pub fn distinct(self, name: &str) -> Stream<'t, T> {
        self.stateful(name, |tuple, seen: &mut PerKey<K, ()>, out| {
            if seen.get().is_none() {
                seen.set(());
                out.emit(tuple.clone());
            }
            Ok(())
        })
    }

    /// Emits each key once, with its count, when the input has ended or the run is stopped.
    pub fn total(self, name: &str) -> Stream<'t, (K, u64)> {
        let totals = self.then(name, Total(PhantomData)).of_aggregate();
        totals.configure(|component| component.waits_for_end = true);
        totals
    }
}

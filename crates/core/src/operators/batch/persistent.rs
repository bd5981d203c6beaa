//! An aggregate over all batches, which is kept as state.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::fold::{Groups, in_batches, keep_for_batch};
use crate::aggregate::Aggregator;
use crate::{Bolt, Failure, Grouped, Key, Output, PerKey, Stream, Task, Tuple};

/// A persistent aggregate, which other streams can [`query`](Grouped::query). It dereferences to
/// its stream of new values: each key that a batch has changed, once.
pub struct Aggregates<'t, T, K, A: Aggregator<T>> {
    values: Stream<'t, (K, A::Out)>,
    /// Of the component that has the state.
    pub(in crate::operators) partials: Stream<'t, (K, A::Partial)>,
    pub(in crate::operators) aggregator: Arc<A>,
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

/// How inputs of type `T` go into a partial result.
pub(crate) trait Folding<T, P>: Send + Sync + 'static {
    fn start(&self, input: &T) -> P;
    fn add(&self, partial: &mut P, input: &T);
}

impl<T, P, Start, Add> Folding<T, P> for (Start, Add)
where
    Start: Fn(&T) -> P + Send + Sync + 'static,
    Add: Fn(&mut P, &T) + Send + Sync + 'static,
{
    #[inline(always)]
    fn start(&self, input: &T) -> P {
        self.0(input)
    }

    #[inline(always)]
    fn add(&self, partial: &mut P, input: &T) {
        self.1(partial, input);
    }
}

/// A place for partial results. Its input is tuples or partial results, as the aggregator allows.
pub(crate) trait WithFolding<K: Key, P> {
    /// The bolt emits each key that a batch has changed.
    fn add_bolt<'t, T: Tuple>(
        self,
        name: &str,
        input: Grouped<'t, T, K>,
        folding: impl Folding<T, P>,
    ) -> Stream<'t, (K, P)>;
}

struct InState;

impl<K: Key, P: Tuple> WithFolding<K, P> for InState {
    fn add_bolt<'t, T: Tuple>(
        self,
        name: &str,
        input: Grouped<'t, T, K>,
        folding: impl Folding<T, P>,
    ) -> Stream<'t, (K, P)> {
        input.then(name, Persist(folding, PhantomData))
    }
}

struct Persist<T, K, P, F>(F, PhantomData<fn(T, K, P)>);

impl<T: Tuple, K: Key, P: Tuple, F: Folding<T, P>> Bolt for Persist<T, K, P, F> {
    type In = T;
    type Out = (K, P);
    /// With the keys that this batch has changed.
    type State = (PerKey<K, P>, Groups<K, ()>);

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let (partials, changed) = &mut task.state;
        fold_into(
            partials,
            input,
            |input| self.0.start(input),
            |all, input| self.0.add(all, input),
        );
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

/// Keeps partial results as `InState` does, and emits them only when it closes.
struct UntilEnd;

impl<K: Key, P: Tuple> WithFolding<K, P> for UntilEnd {
    fn add_bolt<'t, T: Tuple>(
        self,
        name: &str,
        input: Grouped<'t, T, K>,
        folding: impl Folding<T, P>,
    ) -> Stream<'t, (K, P)> {
        input.then(name, Totals(folding, PhantomData))
    }
}

struct Totals<T, K, P, F>(F, PhantomData<fn(T, K, P)>);

impl<T: Tuple, K: Key, P: Tuple, F: Folding<T, P>> Bolt for Totals<T, K, P, F> {
    type In = T;
    type Out = (K, P);
    type State = PerKey<K, P>;

    #[inline(always)]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        fold_into(
            &mut task.state,
            input,
            |input| self.0.start(input),
            |all, input| self.0.add(all, input),
        );
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        for (key, partial) in task.state.iter() {
            task.out.emit((key.clone(), partial.clone()));
        }
        Ok(())
    }
}

/// Adds an input to the current key's partial result.
#[inline(always)]
fn fold_into<T, K: Key, P: Tuple>(
    partials: &mut PerKey<K, P>,
    input: &T,
    start: impl FnOnce(&T) -> P,
    add: impl FnOnce(&mut P, &T),
) {
    let is_new = partials.get().is_none();
    let partial = partials.value_or_insert_with(|| start(input));
    if !is_new {
        add(partial, input);
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// As [`persistent_aggregate`](Self::persistent_aggregate), and with the same state. It emits
    /// each key once, when the input has ended or the run is stopped.
    ///
    /// ```
    /// use rainband::aggregate::sum;
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let t = rainband::Topology::new();
    /// let sales = t.spout("sales", Feed::of([('a', 2), ('a', 3)]).spout());
    /// let sums = sales.key_by(|sale| &sale.0).total_aggregate("sums", sum(|sale: &(char, u32)| sale.1));
    /// let sums = sums.collect("out");
    /// TestRun::start(t)?.finish()?;
    /// assert_eq!(sums.take(), [('a', 5)]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn total_aggregate<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: A,
    ) -> Stream<'t, (K, A::Out)> {
        let aggregator = Arc::new(aggregator);
        let totals = self.fold_for_ever(name, &aggregator, UntilEnd);
        totals.configure(|component| component.waits_for_end = true);
        totals.finished(name, aggregator)
    }

    /// As [`persistent_aggregate`](Self::persistent_aggregate), and with the same state. For each
    /// tuple, a function gets the key and its aggregate so far, and can emit any number of tuples.
    ///
    /// ```
    /// use rainband::aggregate::max;
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|bids| {
    ///     let best = max(|bid: &u32| *bid);
    ///     bids.over_all().running_aggregate("best", best, |(), best, out| out.emit(*best))
    /// });
    /// for bid in [3, 1, 4] {
    ///     test.send(bid);
    /// }
    /// assert_eq!(test.emitted(), [3, 3, 4]);
    /// ```
    pub fn running_aggregate<A: Aggregator<T>, U: Tuple>(
        self,
        name: &str,
        aggregator: A,
        emit: impl Fn(&K, &A::Out, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        self.stateful(
            name,
            #[inline(always)]
            move |tuple, partials: &mut PerKey<K, A::Partial>, out| {
                fold_into(
                    partials,
                    tuple,
                    |tuple| aggregator.start(tuple),
                    |all, tuple| aggregator.add(all, tuple),
                );
                let (key, partial) = (partials.key(), partials.get().expect("it was just set"));
                aggregator.peek(
                    partial,
                    #[inline(always)]
                    |so_far| emit(key, so_far, out),
                );
                Ok(())
            },
        )
        .of_aggregate()
    }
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
        let partials = in_batches(self.fold_for_ever(name, &aggregator, InState));
        Aggregates {
            values: partials.finished(name, aggregator.clone()),
            partials,
            aggregator,
        }
    }

    pub(crate) fn fold_for_ever<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: &Arc<A>,
        place: impl WithFolding<K, A::Partial>,
    ) -> Stream<'t, (K, A::Partial)> {
        let (starter, adder) = (aggregator.clone(), aggregator.clone());
        match self.combined(name, aggregator) {
            Ok(partials) => {
                let start = |(_, partial): &(K, A::Partial)| partial.clone();
                let add =
                    move |all: &mut _, (_, partial): &(K, A::Partial)| adder.merge(all, partial);
                place.add_bolt(name, partials, (start, add)).of_aggregate()
            }
            Err(tuples) => {
                let start = move |tuple: &T| starter.start(tuple);
                let add = move |all: &mut _, tuple: &T| adder.add(all, tuple);
                place.add_bolt(name, tuples, (start, add)).of_aggregate()
            }
        }
    }
}

impl<'t, K: Key, P: Tuple> Stream<'t, (K, P)> {
    /// The results of these partial results of the aggregate `name`.
    pub(crate) fn finished<T, A: Aggregator<T, Partial = P>>(
        self,
        name: &str,
        aggregator: Arc<A>,
    ) -> Stream<'t, (K, A::Out)> {
        self.map(&format!("{name}.values"), move |(key, partial)| {
            (key.clone(), aggregator.finish(partial.clone()))
        })
    }
}

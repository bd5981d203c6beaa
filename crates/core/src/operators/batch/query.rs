//! Looks tuples up in a persistent aggregate.
//!
//! The query has a copy of the aggregate's keys. It loads that from the aggregate's stored state,
//! and adds each transaction's new values at its end. It starts no transaction before the last is
//! decided, so the copy is always what is committed.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Aggregates;
use crate::aggregate::Aggregator;
use crate::runtime::exchange::KeyFn;
use crate::state::{Keyed, Part};
use crate::{Bolt, Failure, Grouped, GroupedBy, Key, Side, State, Stream, Task, Tuple};

struct Mirror<K, P> {
    committed: Keyed<K, P>,
    new_values: Vec<(K, P)>,
}

impl<K: Key, P: Tuple> Default for Mirror<K, P> {
    fn default() -> Self {
        Self {
            committed: Keyed::new(),
            new_values: Vec::new(),
        }
    }
}

impl<K: Key, P: Tuple> State for Mirror<K, P> {
    type Key = ();

    fn mirror(&mut self) -> Option<&mut dyn Part> {
        Some(&mut self.committed)
    }
}

impl<K, P> GroupedBy<K> for Mirror<K, P> {}

struct Query<Q, T, K, A> {
    key: KeyFn<Q, K>,
    aggregator: Arc<A>,
    aggregated: PhantomData<fn(T)>,
}

impl<Q: Tuple, T: Tuple, K: Key, A: Aggregator<T>> Bolt for Query<Q, T, K, A> {
    type In = Side<Q, (K, A::Partial)>;
    type Out = (Q, Option<A::Out>);
    type State = Mirror<K, A::Partial>;

    fn execute(&self, input: &Self::In, task: &mut Task<Self>) -> Result<(), Failure> {
        match input {
            Side::Left(query) => {
                let found = self
                    .key
                    .with(query, |key| task.state.committed.get(key).cloned());
                task.emit((
                    query.clone(),
                    found.map(|partial| self.aggregator.finish(partial)),
                ));
            }
            Side::Right(value) if task.transaction().is_some() => {
                task.state.new_values.push(value.clone())
            }
            Side::Right((key, partial)) => task.state.committed.set(key, partial.clone()),
        }
        Ok(())
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let Mirror {
            committed,
            new_values,
        } = &mut task.state;
        for (key, partial) in new_values.drain(..) {
            committed.set(&key, partial);
        }
        Ok(())
    }
}

impl<'t, Q: Tuple, K: Key> Grouped<'t, Q, K> {
    /// Emits each tuple with its key's aggregate, as of the transaction before its own, which is
    /// committed by then. Without transactions it is the latest that has arrived.
    ///
    /// ```
    /// use rainband::aggregate::count;
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let (t, asked) = (rainband::Topology::new(), Feed::new());
    /// let words = t.spout("words", Feed::of(['a', 'a']).spout());
    /// let counts = words.key_by(|word| word).persistent_aggregate("counts", count());
    /// let questions = t.spout("questions", asked.spout());
    /// let answers = questions.key_by(|word| word).query("look-up", &counts).collect("answers");
    ///
    /// let run = TestRun::start(t)?;
    /// run.advance(std::time::Duration::from_secs(1));
    /// asked.send(['a']);
    /// run.settle();
    /// assert_eq!(answers.take(), [('a', Some(2))]);
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn query<T: Tuple, A: Aggregator<T>>(
        self,
        name: &str,
        aggregates: &Aggregates<'t, T, K, A>,
    ) -> Stream<'t, (Q, Option<A::Out>)> {
        let query = Query {
            key: self.key_fn(),
            aggregator: aggregates.aggregator.clone(),
            aggregated: PhantomData,
        };
        let new_values = aggregates.partials.key_by(|(key, _)| key);
        let answers = self.cogroup(name, new_values).then(name, query);
        answers.configure(|component| component.mirrors = Some(aggregates.partials.component));
        answers
    }
}

//! An aggregator over each batch.

use std::sync::Arc;

use super::fold::{Fold, in_batches};
use crate::aggregate::{Aggregator, absorb, fold};
use crate::{Grouped, Key, NoKey, Output, Stream, Tuple};

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Emits each key of each batch with the aggregate of its tuples. An aggregator that combines
    /// runs before the exchange too, as the component `NAME.combine`.
    ///
    /// ```
    /// use rainband::aggregate::sum;
    /// use rainband::testing::BoltTest;
    ///
    /// let mut test = BoltTest::with(|sales| {
    ///     let amounts = sum(|sale: &(char, u32)| sale.1);
    ///     sales.key_by(|sale: &(char, u32)| &sale.0).aggregate("sums", amounts)
    /// });
    /// test.send(('a', 3));
    /// assert_eq!(test.emitted(), [('a', 3)]);
    /// ```
    pub fn aggregate<A: Aggregator<T>>(self, name: &str, aggregator: A) -> Stream<'t, (K, A::Out)> {
        self.aggregate_batch(name, aggregator, |key, value, out| {
            out.emit((key.clone(), value))
        })
    }

    /// As [`aggregate`](Self::aggregate), without the exchange: each task of the stream emits the
    /// keys of its own part of the batch.
    pub fn partition_aggregate<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: A,
    ) -> Stream<'t, (K, A::Out)> {
        let aggregator = Arc::new(aggregator);
        self.fold_in_place(name, aggregator.clone(), move |partial| {
            aggregator.finish(partial)
        })
    }

    pub(crate) fn aggregate_batch<A: Aggregator<T>, U: Tuple>(
        self,
        name: &str,
        aggregator: A,
        emit: impl Fn(&K, A::Out, &mut Output<U>) + Send + Sync + 'static,
    ) -> Stream<'t, U> {
        let aggregator = Arc::new(aggregator);
        let finisher = aggregator.clone();
        let complete = move |key: &K, partial: Option<A::Partial>, out: &mut Output<U>| {
            partial
                .into_iter()
                .for_each(|partial| emit(key, finisher.finish(partial), out));
        };
        match self.combined(name, &aggregator) {
            Ok(partials) => partials.fold_batch(
                name,
                move |all, (_, partial), _| absorb(&*aggregator, all, partial),
                complete,
            ),
            Err(tuples) => tuples.fold_batch(
                name,
                move |all, tuple, _| fold(&*aggregator, all, tuple),
                complete,
            ),
        }
    }

    /// Each sending task's partial result for each key, if the aggregator can make use of those.
    #[expect(
        clippy::result_large_err,
        reason = "it runs once, and gives its input back"
    )]
    pub(super) fn combined<A: Aggregator<T>>(
        self,
        name: &str,
        aggregator: &Arc<A>,
    ) -> Result<Grouped<'t, (K, A::Partial), K>, Self> {
        if !A::COMBINES || self.twin.is_some() {
            return Err(self);
        }
        let partials =
            self.fold_in_place(&format!("{name}.combine"), aggregator.clone(), |partial| {
                partial
            });
        Ok(partials.key_by(|(key, _)| key))
    }

    fn fold_in_place<A: Aggregator<T>, V: Tuple>(
        self,
        name: &str,
        aggregator: Arc<A>,
        finish: impl Fn(A::Partial) -> V + Send + Sync + 'static,
    ) -> Stream<'t, (K, V)> {
        let bolt = Fold::new(
            self.key_fn(),
            move |partial, tuple, _| fold(&*aggregator, partial, tuple),
            move |key, partial, out| {
                partial
                    .into_iter()
                    .for_each(|partial| out.emit((key.clone(), finish(partial))))
            },
        );
        in_batches(match self.twin {
            // Two streams have no partitions in common.
            Some(_) => self.then(name, bolt),
            None => self.stream.then(name, bolt),
        })
    }
}

macro_rules! operators {
    () => {
        /// Emits the aggregate of each task's part of each batch.
        pub fn partition_aggregate<A: Aggregator<T>>(
            self,
            name: &str,
            aggregator: A,
        ) -> Stream<'t, A::Out> {
            let aggregator = Arc::new(aggregator);
            let finisher = aggregator.clone();
            self.fold_partition(
                name,
                move |partial, tuple, _| fold(&*aggregator, partial, tuple),
                move |partial, out| {
                    partial
                        .into_iter()
                        .for_each(|partial| out.emit(finisher.finish(partial)))
                },
            )
        }
    };
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// Emits the aggregate of each batch that has any tuples.
    pub fn aggregate<A: Aggregator<T>>(self, name: &str, aggregator: A) -> Stream<'t, A::Out> {
        self.over_all()
            .aggregate_batch(name, aggregator, |(), value, out| out.emit(value))
    }

    operators!();
}

impl<'t, T: Tuple> Grouped<'t, T, NoKey> {
    operators!();
}

//! Ways to fold many tuples into one value, for batches, windows and persistent aggregates.
//!
//! A tuple of aggregators is one too, and gives a tuple of their results.
//!
//! ```
//! use rainband::aggregate::{count, max, sum};
//! use rainband::testing::BoltTest;
//!
//! let mut test = BoltTest::with(|sizes| {
//!     let stats = (count(), sum(|size: &u32| *size), max(|size: &u32| *size));
//!     sizes.over_all().count_window(3, 3).aggregate("stats", stats)
//! });
//! for size in [2, 7, 1] {
//!     test.send(size);
//! }
//! assert_eq!(test.emitted(), [((), (3, 10, 7))]);
//! ```

mod chained;
mod custom;
mod extremes;
mod numbers;
mod sets;

pub use custom::{combiner, reduce, reducer};
pub use extremes::{max, max_by, min, min_by, top};
pub use numbers::{Number, count, mean, sum};
pub(crate) use sets::Buffered;
pub use sets::{collect, count_distinct, distinct};

use crate::{Time, Tuple};

/// Folds tuples of type `T`, one at a time. It never gets none.
///
/// A panic makes a dead letter of the tuple, the partial result or the window that was in hand.
pub trait Aggregator<T>: Send + Sync + 'static {
    /// What it has made of some tuples. Windows and persistent aggregates store this.
    type Partial: Tuple;
    /// Its result.
    type Out: Tuple;

    /// Whether it has a [`merge`](Self::merge). If so it runs before the exchange in a batch, and
    /// sliding and session windows keep partial results. If not, those keep every tuple.
    const COMBINES: bool = false;

    /// Whether a partial result grows with its tuples, so that spare copies are not worth keeping.
    const GROWS: bool = false;

    /// Whether it gathers the tuples of a join.
    #[doc(hidden)]
    const JOINS: bool = false;

    /// For a join: the same tuples, marked as having met all others that have this mark. `None` if
    /// they are so already.
    #[doc(hidden)]
    fn marked(&self, _partial: &Self::Partial, _mark: Time) -> Option<Self::Partial> {
        None
    }

    /// For a join: the same tuples without their marks. `None` if they have none.
    #[doc(hidden)]
    fn unmarked(&self, _partial: &Self::Partial) -> Option<Self::Partial> {
        None
    }

    /// Takes the first tuple.
    fn start(&self, tuple: &T) -> Self::Partial;

    /// Takes another.
    fn add(&self, partial: &mut Self::Partial, tuple: &T);

    /// Takes all the tuples of `later`. It is called only if the aggregator `COMBINES`.
    fn merge(&self, _partial: &mut Self::Partial, _later: &Self::Partial) {
        unreachable!("an aggregator that combines needs a `merge`");
    }

    /// Makes the result.
    fn finish(&self, partial: Self::Partial) -> Self::Out;

    /// Shows the result so far. One that can do so without a copy should.
    #[inline(always)]
    fn peek(&self, partial: &Self::Partial, look: impl FnOnce(&Self::Out)) {
        look(&self.finish(partial.clone()));
    }
}

/// Adds a tuple to a partial result that may not have been started.
#[inline(always)]
pub(crate) fn fold<T, A: Aggregator<T>>(
    aggregator: &A,
    partial: &mut Option<A::Partial>,
    tuple: &T,
) {
    match partial {
        Some(partial) => aggregator.add(partial, tuple),
        None => *partial = Some(aggregator.start(tuple)),
    }
}

/// As [`fold`], for all the tuples of another partial result.
#[inline(always)]
pub(crate) fn absorb<T, A: Aggregator<T>>(
    aggregator: &A,
    partial: &mut Option<A::Partial>,
    later: &A::Partial,
) {
    match partial {
        Some(partial) => aggregator.merge(partial, later),
        None => *partial = Some(later.clone()),
    }
}

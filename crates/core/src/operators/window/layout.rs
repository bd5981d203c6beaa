use super::Span;
use super::shown::Shown;
use crate::state::Series;
use crate::{Failure, Time, Tuple};

/// How a kind of window arranges one key's partial results in time.
pub(super) trait Layout<T>: Send + Sync + 'static {
    type Item: Tuple;
    /// What it keeps for a key only to save work. The default must do as well.
    type Folds: Default + Clone + Send + 'static;
    type Out: Tuple;

    /// Where a tuple goes. `open` is what its key has so far.
    fn place(
        &self,
        time: Time,
        watermark: Time,
        open: Option<&Series<Self::Item>>,
        memo: &mut Span,
    ) -> Place;

    /// Returns the stretch whose windows have changed.
    fn add(&self, open: &mut Series<Self::Item>, span: Span, tuple: &T) -> Span;

    /// For a join: marks the tuples whose results have been emitted, before others are added.
    fn mark_shown(&self, open: &mut Series<Self::Item>, shown: &Shown);

    /// The start of a window that a tuple in `span` would give an earlier one.
    fn displaced_start(&self, _open: &Series<Self::Item>, _span: Span) -> Option<Time> {
        None
    }

    /// Closes the window that ends at `end`, if one does, and returns the next end of one. There is
    /// none when `open` is left empty.
    fn close(
        &self,
        open: &mut Series<Self::Item>,
        folds: &mut Self::Folds,
        end: Time,
        memo: &mut Span,
    ) -> (Option<Closed<Self::Out>>, Option<Time>);

    /// For a key that tends to come back: until when to keep its empty place after this window.
    fn lingers_until(&self, _window: Span) -> Option<Time> {
        None
    }
}

/// A window and its result, unless the aggregator has panicked.
pub(super) type Closed<V> = (Span, Result<V, Failure>);

pub(super) enum Place {
    Late,
    /// Between two windows.
    Nowhere,
    /// It changes the windows that reach into this span. None of them ends before this time.
    In(Span, Time),
}

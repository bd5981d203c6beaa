//! Aggregators made of functions.

use super::Aggregator;
use crate::Tuple;

/// An aggregator's four steps. The other aggregators are made of this too.
pub(super) struct Steps<S, A, M, F, const COMBINES: bool, const GROWS: bool> {
    pub start: S,
    pub add: A,
    pub merge: M,
    pub finish: F,
}

impl<T, P: Tuple, O: Tuple, S, A, M, F, const COMBINES: bool, const GROWS: bool> Aggregator<T>
    for Steps<S, A, M, F, COMBINES, GROWS>
where
    S: Fn(&T) -> P + Send + Sync + 'static,
    A: Fn(&mut P, &T) + Send + Sync + 'static,
    M: Fn(&mut P, &P) + Send + Sync + 'static,
    F: Fn(P) -> O + Send + Sync + 'static,
{
    type Partial = P;
    type Out = O;
    const COMBINES: bool = COMBINES;
    const GROWS: bool = GROWS;

    #[inline(always)]
    fn start(&self, tuple: &T) -> P {
        (self.start)(tuple)
    }

    #[inline(always)]
    fn add(&self, partial: &mut P, tuple: &T) {
        (self.add)(partial, tuple);
    }

    #[inline(always)]
    fn merge(&self, partial: &mut P, later: &P) {
        (self.merge)(partial, later);
    }

    #[inline(always)]
    fn finish(&self, partial: P) -> O {
        (self.finish)(partial)
    }
}

/// A [`combiner`] whose value is not yet the result.
pub(super) fn finished_combiner<T: 'static, V: Tuple, O: Tuple>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
    combine: impl Fn(&mut V, &V) + Send + Sync + 'static,
    finish: impl Fn(V) -> O + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = V, Out = O> {
    let functions = std::sync::Arc::new((value, combine));
    let [for_start, for_add, for_merge] = [(); 3].map(|()| functions.clone());
    Steps::<_, _, _, _, true, false> {
        start: move |tuple: &T| for_start.0(tuple),
        add: move |partial: &mut V, tuple: &T| for_add.1(partial, &for_add.0(tuple)),
        merge: move |partial: &mut V, later: &V| for_merge.1(partial, later),
        finish,
    }
}

/// Trident's combiner: a value for each tuple, and a way to add one value to another. How the
/// values are grouped for that must not matter.
pub fn combiner<T: 'static, V: Tuple>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
    combine: impl Fn(&mut V, &V) + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = V, Out = V> {
    finished_combiner(value, combine, |value| value)
}

/// A [`combiner`] of the tuples themselves.
pub fn reduce<T: Tuple>(
    combine: impl Fn(&mut T, &T) + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = T, Out = T> {
    combiner(T::clone, combine)
}

/// Trident's reducer: a value to start from, which gets one tuple after another.
pub fn reducer<T: 'static, V: Tuple + Sync>(
    initial: V,
    add: impl Fn(&mut V, &T) + Clone + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = V, Out = V> {
    let add_first = add.clone();
    Steps::<_, _, _, _, false, false> {
        start: move |tuple: &T| {
            let mut value = initial.clone();
            add_first(&mut value, tuple);
            value
        },
        add,
        merge: |_: &mut V, _: &V| unreachable!("it does not combine"),
        finish: |value: V| value,
    }
}

//! The least and the greatest. Among equals the first to come stays, and NaN loses to any number.

use std::cmp::{Ordering, Reverse};
use std::collections::VecDeque;
use std::sync::Arc;

use super::custom::Steps;
use super::{Aggregator, combiner};
use crate::Tuple;

#[inline(always)]
fn beats<V: PartialOrd>(new: &V, old: &V) -> bool {
    match new.partial_cmp(old) {
        Some(order) => order == Ordering::Greater,
        None => new.partial_cmp(new).is_some() && old.partial_cmp(old).is_none(),
    }
}

/// The greatest of a value in each tuple.
pub fn max<T: 'static, V: Tuple + PartialOrd>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = V, Out = V> {
    combiner(value, |best, other| {
        if beats(other, best) {
            best.clone_from(other);
        }
    })
}

/// The least of a value in each tuple.
pub fn min<T: 'static, V: Tuple + PartialOrd>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = V, Out = V> {
    combiner(value, |best, other| {
        if beats(&Reverse(other), &Reverse(best)) {
            best.clone_from(other);
        }
    })
}

/// The tuple with the greatest rank. Which of several is a matter of their order.
pub fn max_by<T: Tuple, R: PartialOrd>(
    rank: impl Fn(&T) -> R + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = T, Out = T> {
    let rank = Arc::new(rank);
    let keep_better = move |best: &mut T, other: &T| {
        if beats(&rank(other), &rank(best)) {
            best.clone_from(other);
        }
    };
    Steps::<_, _, _, _, true, false> {
        start: T::clone,
        add: keep_better.clone(),
        merge: keep_better,
        finish: |best: T| best,
    }
}

/// The tuple with the least rank. Which of several is a matter of their order.
pub fn min_by<T: Tuple, R: PartialOrd>(
    rank: impl Fn(&T) -> R + Send + Sync + 'static,
) -> impl Aggregator<T, Partial = T, Out = T> {
    max_by(move |tuple| Reverse(rank(tuple)))
}

/// The `n` tuples with the greatest ranks, the greatest first. `Reverse` gives the least.
pub fn top<T: Tuple, R: PartialOrd>(
    n: usize,
    rank: impl Fn(&T) -> R + Send + Sync + 'static,
) -> impl Aggregator<T, Out = Vec<T>> {
    let rank = Arc::new(rank);
    let add = move |best: &mut VecDeque<T>, tuple: &T| {
        let own = rank(tuple);
        if best.len() < n || best.back().is_some_and(|last| beats(&own, &rank(last))) {
            let place = best.partition_point(|other| !beats(&own, &rank(other)));
            best.truncate(n - 1);
            best.insert(place, tuple.clone());
        }
    };
    let add_each = add.clone();
    Steps::<_, _, _, _, true, false> {
        start: move |tuple: &T| VecDeque::from_iter((n > 0).then(|| tuple.clone())),
        add,
        merge: move |best: &mut VecDeque<T>, later: &VecDeque<T>| {
            later.iter().for_each(|tuple| add_each(best, tuple))
        },
        finish: Vec::<T>::from,
    }
}

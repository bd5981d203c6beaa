//! Aggregators that keep something of every tuple.

use std::collections::HashSet;
use std::sync::Arc;

use super::custom::Steps;
use super::{Aggregator, fold};
use crate::{Key, Tuple};

/// All the tuples.
pub fn collect<T: Tuple>() -> impl Aggregator<T, Partial = Vec<T>, Out = Vec<T>> {
    Steps::<_, _, _, _, true, true> {
        start: |tuple: &T| vec![tuple.clone()],
        add: |all: &mut Vec<T>, tuple: &T| all.push(tuple.clone()),
        merge: |all: &mut Vec<T>, later: &Vec<T>| all.extend_from_slice(later),
        finish: |all: Vec<T>| all,
    }
}

fn set<T: 'static, V: Key, O: Tuple>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
    finish: fn(HashSet<V>) -> O,
) -> impl Aggregator<T, Out = O> {
    let value = Arc::new(value);
    let first = value.clone();
    Steps::<_, _, _, _, true, true> {
        start: move |tuple: &T| HashSet::from([first(tuple)]),
        add: move |all: &mut HashSet<V>, tuple: &T| _ = all.insert(value(tuple)),
        merge: |all: &mut HashSet<V>, later: &HashSet<V>| all.extend(later.iter().cloned()),
        finish,
    }
}

/// The different values that the tuples have, in order.
pub fn distinct<T: 'static, V: Key + Ord>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
) -> impl Aggregator<T, Out = Vec<V>> {
    set(value, |all| {
        let mut all = Vec::from_iter(all);
        all.sort_unstable();
        all
    })
}

/// How many different values the tuples have, exactly.
pub fn count_distinct<T: 'static, V: Key>(
    value: impl Fn(&T) -> V + Send + Sync + 'static,
) -> impl Aggregator<T, Out = u64> {
    set(value, |all| all.len() as u64)
}

/// Makes any aggregator combine, by keeping its tuples until the end.
pub(crate) struct Buffered<A>(pub A);

impl<T: Tuple, A: Aggregator<T>> Aggregator<T> for Buffered<A> {
    type Partial = Vec<T>;
    type Out = A::Out;
    const COMBINES: bool = true;
    const GROWS: bool = true;

    fn start(&self, tuple: &T) -> Vec<T> {
        collect().start(tuple)
    }

    fn add(&self, all: &mut Vec<T>, tuple: &T) {
        collect().add(all, tuple);
    }

    fn merge(&self, all: &mut Vec<T>, later: &Vec<T>) {
        collect::<T>().merge(all, later);
    }

    fn finish(&self, all: Vec<T>) -> A::Out {
        let mut partial = None;
        all.iter()
            .for_each(|tuple| fold(&self.0, &mut partial, tuple));
        self.0.finish(partial.expect("it was started with a tuple"))
    }
}

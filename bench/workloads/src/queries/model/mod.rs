//! Each query as a batch over all its events, with no engine, watermark or partition.

mod nexmark;
mod readings;

use std::collections::HashMap;
use std::hash::Hash;

use super::{Query, Totals};

/// What an engine's outputs must add up to.
pub fn expected(query: Query, events: u64) -> Totals {
    match query {
        Query::Sliding => readings::sliding(events),
        Query::Sessions => readings::sessions(events),
        Query::Join => readings::join(events),
        Query::Q0 => nexmark::q0(events),
        Query::Q1 => nexmark::q1(events),
        Query::Q2 => nexmark::q2(events),
        Query::Q3 => nexmark::q3(events),
        Query::Q4 => nexmark::q4(events),
        Query::Q5 => nexmark::q5(events),
        Query::Q7 => nexmark::q7(events),
        Query::Q8 => nexmark::q8(events),
    }
}

fn tumbling_start(time: i64, size: i64) -> i64 {
    time - time.rem_euclid(size)
}

/// The starts of all the windows that hold a time.
fn sliding_starts(time: i64, size: i64, step: i64) -> impl Iterator<Item = i64> {
    (0..size / step).map(move |back| tumbling_start(time, step) - back * step)
}

fn group<K: Hash + Eq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups = HashMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

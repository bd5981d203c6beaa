//! The operators. Each fills a whole batch and hands it over, which beats giving records singly.

use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use timely::ExchangeData;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{ProbeHandle, Stream};
use workloads::{Tally, words};

type Records<'scope, D> = Stream<'scope, u64, Vec<D>>;
type Batches<D> = CapacityContainerBuilder<Vec<D>>;

/// A string type that W1 can run on.
pub trait Word:
    ExchangeData + Sync + Clone + Eq + Hash + Deref<Target = str> + for<'a> From<&'a str>
{
}

impl Word for String {}
impl Word for rainband::Text {}

pub fn split<S: Word>(sentences: Records<'_, S>) -> Records<'_, S> {
    sentences.unary::<Batches<S>, _, _, _>(Pipeline, "split", |_, _| {
        let mut outputs = Vec::new();
        move |input, output| {
            input.for_each(|time, batch| {
                for sentence in batch.drain(..) {
                    outputs.extend(words(&sentence).map(S::from));
                }
                output.session(&time).give_container(&mut outputs);
                outputs.clear();
            });
        }
    })
}

/// Exchanges records by key, and sends (key, count so far) for each to a sink on the same worker.
pub fn count_into_sink<D, K>(
    records: Records<'_, D>,
    key_of: impl Fn(&D) -> &K + 'static,
    into_key: impl Fn(D) -> K + 'static,
    tally: Tally,
    probe: &ProbeHandle<u64>,
) where
    D: ExchangeData + Clone,
    K: Clone + Eq + Hash + 'static,
{
    let by_key = Exchange::new(move |record: &D| FixedState::default().hash_one(key_of(record)));
    let counted = records.unary::<Batches<(K, u64)>, _, _, _>(by_key, "count", |_, _| {
        let mut counts = HashMap::default();
        let mut outputs = Vec::new();
        // Counts on arrival: waiting for the frontier would only add buffering.
        move |input, output| {
            input.for_each(|time, batch| {
                outputs.extend(batch.drain(..).map(&into_key).map(|key| {
                    let count = increment(&mut counts, &key);
                    (key, count)
                }));
                output.session(&time).give_container(&mut outputs);
                outputs.clear();
            });
        }
    });
    sink(counted, tally).probe_with(probe);
}

/// Clones the key only when it is new.
#[inline]
fn increment<K: Clone + Eq + Hash>(counts: &mut HashMap<K, u64>, key: &K) -> u64 {
    if let Some(count) = counts.get_mut(key) {
        *count += 1;
        return *count;
    }
    counts.insert(key.clone(), 1);
    1
}

/// Returns an empty stream, whose frontier shows how far the sink has come.
fn sink<K: 'static>(counted: Records<'_, (K, u64)>, mut tally: Tally) -> Records<'_, ()> {
    counted.unary::<Batches<()>, _, _, _>(Pipeline, "sink", |_, _| {
        move |input, _| {
            input.for_each(|_, batch| batch.drain(..).for_each(|(_, count)| tally.record(count)));
        }
    })
}

//! Every aggregator at once, and their model. Both put their results into one line of text.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rainband::Tuple;
use rainband::aggregate::*;

use super::Event;
use crate::support::sorted;

/// Whether the order of the tuples is known, and so is to show in the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Known,
    Any,
}

impl Order {
    /// Ranks have many ties, which the order decides if it is known.
    fn rank(self, event: &Event) -> (i8, u32) {
        (event.value, if self == Self::Any { event.id } else { 0 })
    }

    fn arrange(self, ids: Vec<u32>) -> Vec<u32> {
        if self == Self::Any { sorted(ids) } else { ids }
    }
}

fn ids(events: &[Event]) -> Vec<u32> {
    events.iter().map(|event| event.id).collect()
}

/// What [`combining`] and [`reducing`] should give.
pub fn facts(events: &[Event], order: Order) -> String {
    let values = || events.iter().map(|event| event.value);
    let sum: i64 = values().map(i64::from).sum();
    let (least, most) = (values().min().unwrap(), values().max().unwrap());
    let numbers = (
        events.len(),
        sum,
        sum as f64 / events.len() as f64,
        least,
        most,
    );

    let (mut rising, mut falling) = (events.to_vec(), events.to_vec());
    rising.sort_by_key(|event| order.rank(event));
    falling.sort_by_key(|event| Reverse(order.rank(event)));
    falling.truncate(3);
    let ranked = (rising[0].id, falling[0].id, ids(&falling));

    let different = Vec::from_iter(BTreeSet::from_iter(values()));
    let (xor, all) = (
        events.iter().fold(0, |xor, e| xor ^ e.id),
        order.arrange(ids(events)),
    );
    format!(
        "{numbers:?} {ranked:?} {xor} {all:?} {:?}",
        (&different, different.len(), &all)
    )
}

/// All that combine. It does not say that it grows, so that sliding windows keep merged panes.
pub fn combining(order: Order) -> impl Aggregator<Event, Out = String> {
    let (value, rank) = (
        |event: &Event| event.value,
        move |event: &Event| order.rank(event),
    );
    let all = (
        (count(), sum(value), mean(value), min(value), max(value)),
        (min_by(rank), max_by(rank), top(3, rank)),
        reduce(|all: &mut Event, event| all.id ^= event.id),
        combiner(
            |event: &Event| vec![event.id],
            |all, later| all.extend(later),
        ),
        (distinct(value), count_distinct(value), collect()),
    );
    described::<true, _>(
        all,
        move |(numbers, (least, most, top), xor, joined, sets)| {
            let (ranked, joined) = ((least.id, most.id, ids(&top)), order.arrange(joined));
            let sets = (sets.0, sets.1, order.arrange(ids(&sets.2)));
            format!("{numbers:?} {ranked:?} {} {joined:?} {sets:?}", xor.id)
        },
    )
}

/// A chain that cannot combine, as one of its members cannot.
pub fn reducing(order: Order) -> impl Aggregator<Event, Out = String> {
    let all = (
        count(),
        reducer(Vec::new(), |all, event: &Event| all.push(*event)),
    );
    described::<false, _>(all, move |(count, events)| {
        assert_eq!(count, events.len() as u64);
        facts(&events, order)
    })
}

/// Hides the aggregator's type, whose name would be in every symbol of each bolt that has it.
fn described<const COMBINES: bool, A: Aggregator<Event>>(
    aggregator: A,
    describe: impl Fn(A::Out) -> String + Send + Sync + 'static,
) -> Described<A::Partial, COMBINES> {
    assert_eq!(A::COMBINES, COMBINES);
    let all: &A = Box::leak(Box::new(aggregator));
    Described {
        start: Box::new(|event| all.start(event)),
        add: Box::new(|partial, event| all.add(partial, event)),
        merge: Box::new(|partial, later| all.merge(partial, later)),
        finish: Box::new(move |partial| describe(all.finish(partial))),
    }
}

type Add<P, T> = Box<dyn Fn(&mut P, &T) + Send + Sync>;

struct Described<P, const COMBINES: bool> {
    start: Box<dyn Fn(&Event) -> P + Send + Sync>,
    add: Add<P, Event>,
    merge: Add<P, P>,
    finish: Box<dyn Fn(P) -> String + Send + Sync>,
}

impl<P: Tuple, const COMBINES: bool> Aggregator<Event> for Described<P, COMBINES> {
    type Partial = P;
    type Out = String;
    const COMBINES: bool = COMBINES;

    fn start(&self, event: &Event) -> P {
        (self.start)(event)
    }

    fn add(&self, partial: &mut P, event: &Event) {
        (self.add)(partial, event);
    }

    fn merge(&self, partial: &mut P, later: &P) {
        (self.merge)(partial, later);
    }

    fn finish(&self, partial: P) -> String {
        (self.finish)(partial)
    }
}

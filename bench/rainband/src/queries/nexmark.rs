//! NEXMark's queries. As in Flink, each keeps only the fields that it needs before an exchange.

use std::cmp::Ordering;
use std::time::Duration;

use rainband::aggregate::{Aggregator, combiner};
use rainband::{PerKey, Stream, Tuple, Windowed, Windows};
use workloads::queries::nexmark::{
    Bid, DISORDER_MS, Event, Generator, Q2_DIVISOR, Q3_CATEGORY, Q3_STATES, Q5_SIZE_MS, Q5_STEP_MS,
    Q7_SHARDS, Q7_WINDOW_MS, Q8_WINDOW_MS, euros,
};
use workloads::queries::{AuctionPrice, CategoryAverage, HighBid, LocalItem, NewSeller, Query};

use super::winning_bids::winning_bids;
use super::{Bench, millis, readings};

pub trait Str: Tuple + Sync + AsRef<str> + for<'a> From<&'a str> {}
impl<S: Tuple + Sync + AsRef<str> + for<'a> From<&'a str>> Str for S {}

pub type Events<'t, S> = Stream<'t, Event<S>>;

pub fn build<S: Str>(bench: Bench<'_>, query: Query) {
    let source = bench.source("events", || {
        let generator = Generator::<S>::default();
        move |number| generator.event(number)
    });
    let events = *source.event_time(Event::time, millis(DISORDER_MS));
    match query {
        Query::Q0 => bench.drain(bids(events, |bid| Some(bid.clone())), Bid::clone),
        Query::Q1 => bench.drain(
            bids(events, |bid| {
                Some(Bid {
                    price: euros(bid.price),
                    ..bid.clone()
                })
            }),
            Bid::clone,
        ),
        Query::Q2 => {
            let chosen = bids(events, |&Bid { auction, price, .. }| {
                auction
                    .is_multiple_of(Q2_DIVISOR)
                    .then_some(AuctionPrice { auction, price })
            });
            bench.drain(chosen, |chosen| *chosen);
        }
        Query::Q3 => local_items(bench, events),
        Query::Q4 => category_averages(bench, events),
        Query::Q5 => hot_items(bench, events),
        Query::Q7 => highest_bids(bench, events),
        Query::Q8 => new_sellers(bench, events),
        Query::Sliding | Query::Sessions | Query::Join => unreachable!("it is not NEXMark's"),
    }
}

fn bids<S: Str, U: Tuple>(
    events: Events<'_, S>,
    pick: impl Fn(&Bid<S>) -> Option<U> + Send + Sync + 'static,
) -> Stream<'_, U> {
    events.flat_map("bids", move |event, out| {
        if let Event::Bid(bid) = event
            && let Some(picked) = pick(bid)
        {
            out.emit(picked);
        }
    })
}

/// All the tuples that share the greatest rank.
fn all_highest<T: Tuple>(rank: fn(&T) -> u64) -> impl Aggregator<T, Out = Vec<T>> {
    struct AllHighest<T>(fn(&T) -> u64);

    impl<T: Tuple> Aggregator<T> for AllHighest<T> {
        type Partial = Vec<T>;
        type Out = Vec<T>;

        fn start(&self, tuple: &T) -> Vec<T> {
            vec![tuple.clone()]
        }

        #[inline]
        fn add(&self, best: &mut Vec<T>, tuple: &T) {
            match self.0(tuple).cmp(&self.0(&best[0])) {
                Ordering::Less => return,
                Ordering::Equal => {}
                Ordering::Greater => best.clear(),
            }
            best.push(tuple.clone());
        }

        fn finish(&self, best: Vec<T>) -> Vec<T> {
            best
        }
    }
    AllHighest(rank)
}

fn emit_each<K, T: Tuple>(window: Windowed<K, Vec<T>>, out: &mut rainband::Output<T>) {
    window.value.into_iter().for_each(|tuple| out.emit(tuple));
}

fn local_items<S: Str>(bench: Bench<'_>, events: Events<'_, S>) {
    let relevant = events.filter("relevant", |event| match event {
        Event::Person(person) => Q3_STATES.contains(&person.state.as_ref()),
        Event::Auction(auction) => auction.category == Q3_CATEGORY,
        Event::Bid(_) => false,
    });
    let auctions = relevant.flat_map("auctions", |event, out| {
        if let Event::Auction(auction) = event {
            out.emit((auction.seller, auction.time, auction.id));
        }
    });
    let sellers = relevant.flat_map("sellers", |event, out| {
        if let Event::Person(p) = event {
            out.emit((p.id, p.time, [&p.name, &p.city, &p.state].map(S::clone)));
        }
    });
    let items = auctions
        .key_by(|auction| &auction.0)
        .join(sellers.key_by(|seller| &seller.0))
        .within(
            "items",
            Duration::MAX,
            Duration::MAX,
            |auction| auction.1,
            |seller| seller.1,
        );
    bench.drain(*items, |&((.., auction), (.., ref texts))| {
        let [name, city, state] = texts.clone();
        LocalItem {
            name,
            city,
            state,
            auction,
        }
    });
}

fn category_averages<S: Str>(bench: Bench<'_>, events: Events<'_, S>) {
    let averages = winning_bids(events)
        .key_by(|(category, _)| category)
        .stateful(
            "averages",
            |&(category, price), totals: &mut PerKey<u64, (u64, u64)>, out| {
                let (count, sum) = totals.value();
                (*count, *sum) = (*count + 1, *sum + price);
                out.emit(CategoryAverage {
                    category,
                    price,
                    count: *count,
                    average: *sum / *count,
                });
                Ok(())
            },
        );
    bench.drain(averages, |average| *average);
}

fn hot_items<S: Str>(bench: Bench<'_>, events: Events<'_, S>) {
    let hottest = bids(events, |bid| Some((bid.auction, bid.time)))
        .key_by(|(auction, _)| auction)
        .window(
            Windows::sliding(millis(Q5_SIZE_MS), millis(Q5_STEP_MS)),
            |&(_, time)| time,
        )
        .count("counts")
        .key_by(|count| &count.end)
        .window(Windows::tumbling(millis(Q5_STEP_MS)), Windowed::time)
        .process(
            "hottest",
            all_highest(|count: &Windowed<u64, u64>| count.value),
            emit_each,
        );
    bench.drain(*hottest, readings::output);
}

fn highest_bids<S: Str>(bench: Bench<'_>, events: Events<'_, S>) {
    let (windows, price) = (Windows::tumbling(millis(Q7_WINDOW_MS)), |bid: &HighBid| {
        bid.price
    });
    let highest = bids(
        events,
        |&Bid {
             auction,
             bidder,
             price,
             time,
             ..
         }| {
            Some(HighBid {
                auction,
                bidder,
                price,
                time,
            })
        },
    )
    .fields_with(|bid| bid.auction % Q7_SHARDS)
    .window(windows.clone(), |bid| bid.time)
    .process("by-shard", all_highest(price), emit_each)
    .over_all()
    .window(windows, |bid| bid.time)
    .process("highest", all_highest(price), emit_each);
    bench.drain(*highest, |bid| *bid);
}

fn new_sellers<S: Str>(bench: Bench<'_>, events: Events<'_, S>) {
    let name_and_sale = combiner(
        |(.., name): &(u64, i64, Option<S>)| (name.clone(), name.is_none()),
        |(name, sells), later| {
            (*name, *sells) = (name.take().or_else(|| later.0.clone()), *sells || later.1)
        },
    );
    let sellers = events
        .flat_map("persons", |event, out| match event {
            Event::Person(person) => out.emit((person.id, person.time, Some(person.name.clone()))),
            Event::Auction(auction) => out.emit((auction.seller, auction.time, None)),
            Event::Bid(_) => {}
        })
        .key_by(|(person, ..)| person)
        .window(Windows::tumbling(millis(Q8_WINDOW_MS)), |&(_, time, _)| {
            time
        })
        .process("sellers", name_and_sale, |window, out| {
            if let (Some(name), true) = window.value {
                out.emit(NewSeller {
                    id: window.key,
                    name,
                    start: window.start.0,
                });
            }
        });
    bench.drain(*sellers, NewSeller::clone);
}

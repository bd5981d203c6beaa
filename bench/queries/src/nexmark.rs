//! NEXMark's queries. As in Flink, each keeps only the fields that it needs before an exchange.

use std::cmp::Ordering;
use std::time::Duration;

use rainband::aggregate::{Aggregator, combiner};
use rainband::{PerKey, Stream, Text, Tuple, Windowed, Windows};
use workloads::queries::nexmark::{
    Bid, DISORDER_MS, Event, Generator, Q2_DIVISOR, Q3_CATEGORY, Q3_STATES, Q5_SIZE_MS, Q5_STEP_MS,
    Q7_SHARDS, Q7_WINDOW_MS, Q8_WINDOW_MS, euros,
};
use workloads::queries::{AuctionPrice, CategoryAverage, HighBid, LocalItem, NewSeller};

use crate::pooled::Pooled;
use crate::winning_bids::winning_bids;
use crate::{Bench, millis, readings};

pub trait Str: Tuple + Sync + AsRef<str> + for<'a> From<&'a str> {}
impl Str for Pooled {}
impl Str for Text {}

pub fn events<S: Str>(bench: Bench<'_>) -> Stream<'_, Event<S>> {
    let source = bench.source("events", || {
        let generator = Generator::<S>::default();
        move |number| generator.event(number)
    });
    *source.event_time(Event::time, millis(DISORDER_MS))
}

fn bids<S: Str, U: Tuple>(
    bench: Bench<'_>,
    pick: impl Fn(&Bid<S>) -> Option<U> + Send + Sync + 'static,
) -> Stream<'_, U> {
    events(bench).flat_map("bids", move |event, out| {
        if let Event::Bid(bid) = event
            && let Some(picked) = pick(bid)
        {
            out.emit(picked);
        }
    })
}

pub fn pass_through<S: Str>(bench: Bench<'_>) {
    bench.drain(bids::<S, _>(bench, |bid| Some(bid.clone())));
}

#[inline]
pub fn in_euros(bid: &Bid<Pooled>) -> Option<Bid<Pooled>> {
    Some(Bid {
        price: euros(bid.price),
        ..*bid
    })
}

pub fn currency(bench: Bench<'_>) {
    bench.drain(bids(bench, in_euros));
}

#[inline]
pub fn selected(&Bid { auction, price, .. }: &Bid<Pooled>) -> Option<AuctionPrice> {
    auction
        .is_multiple_of(Q2_DIVISOR)
        .then_some(AuctionPrice { auction, price })
}

pub fn selection(bench: Bench<'_>) {
    bench.drain(bids(bench, selected));
}

/// All the tuples that share the greatest rank.
fn all_highest<T: Tuple>(
    rank: impl Fn(&T) -> u64 + Send + Sync + 'static,
) -> impl Aggregator<T, Out = Vec<T>> {
    struct AllHighest<F>(F);

    impl<T: Tuple, F: Fn(&T) -> u64 + Send + Sync + 'static> Aggregator<T> for AllHighest<F> {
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

pub fn local_items(bench: Bench<'_>) {
    let relevant = events::<Pooled>(bench).filter("relevant", |event| match event {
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
            out.emit((p.id, p.time, [p.name, p.city, p.state]));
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
    bench.drain_with(
        *items,
        |&((.., auction), (.., [name, city, state])), tally| {
            tally.record(&LocalItem {
                name,
                city,
                state,
                auction,
            })
        },
    );
}

pub fn category_averages(bench: Bench<'_>) {
    let averages = winning_bids(events(bench))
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
    bench.drain(averages);
}

pub fn hot_items(bench: Bench<'_>) {
    let hottest = bids::<Pooled, _>(bench, |bid| Some((bid.auction, bid.time)))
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
    bench.drain_with(*hottest, readings::record);
}

pub fn highest_bids(bench: Bench<'_>) {
    let (windows, price) = (Windows::tumbling(millis(Q7_WINDOW_MS)), |bid: &HighBid| {
        bid.price
    });
    let highest = bids::<Pooled, _>(bench, |bid| {
        Some(HighBid {
            auction: bid.auction,
            bidder: bid.bidder,
            price: bid.price,
            time: bid.time,
        })
    })
    .fields_with(|bid| bid.auction % Q7_SHARDS)
    .window(windows.clone(), |bid| bid.time)
    .process("by-shard", all_highest(price), emit_each)
    .over_all()
    .window(windows, |bid| bid.time)
    .process("highest", all_highest(price), emit_each);
    bench.drain(*highest);
}

pub fn new_sellers(bench: Bench<'_>) {
    let name_and_sale = combiner(
        |(.., name): &(u64, i64, Option<Pooled>)| (*name, name.is_none()),
        |(name, sells), later| (*name, *sells) = (name.or(later.0), *sells || later.1),
    );
    let sellers = events::<Pooled>(bench)
        .flat_map("persons", |event, out| match event {
            Event::Person(person) => out.emit((person.id, person.time, Some(person.name))),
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
    bench.drain(*sellers);
}

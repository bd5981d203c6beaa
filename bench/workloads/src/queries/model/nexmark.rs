//! The models of NEXMark's queries.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{group, sliding_starts, tumbling_start};
use crate::queries::nexmark::{
    Auction, Bid, Event, Generator, Person, Q2_DIVISOR, Q3_CATEGORY, Q3_STATES, Q5_SIZE_MS,
    Q5_STEP_MS, Q7_WINDOW_MS, Q8_WINDOW_MS, euros,
};
use crate::queries::{
    AuctionPrice, CategoryAverage, HighBid, LocalItem, NewSeller, Totals, Windowed,
};

type Text = Rc<str>;

fn first(events: u64) -> impl Iterator<Item = Event<Text>> {
    let generator = Generator::default();
    (0..events).map(move |number| generator.event(number))
}

fn persons(events: u64) -> impl Iterator<Item = Person<Text>> {
    first(events).filter_map(|event| match event {
        Event::Person(person) => Some(person),
        _ => None,
    })
}

fn auctions(events: u64) -> impl Iterator<Item = Auction<Text>> {
    first(events).filter_map(|event| match event {
        Event::Auction(auction) => Some(auction),
        _ => None,
    })
}

fn bids(events: u64) -> impl Iterator<Item = Bid<Text>> {
    first(events).filter_map(|event| match event {
        Event::Bid(bid) => Some(bid),
        _ => None,
    })
}

pub fn q0(events: u64) -> Totals {
    bids(events).collect()
}

pub fn q1(events: u64) -> Totals {
    bids(events)
        .map(|bid| Bid {
            price: euros(bid.price),
            ..bid
        })
        .collect()
}

pub fn q2(events: u64) -> Totals {
    bids(events)
        .filter(|bid| bid.auction.is_multiple_of(Q2_DIVISOR))
        .map(|Bid { auction, price, .. }| AuctionPrice { auction, price })
        .collect()
}

pub fn q3(events: u64) -> Totals {
    let locals: HashMap<_, _> = persons(events)
        .filter(|person| Q3_STATES.contains(&&*person.state))
        .map(|person| (person.id, (person.name, person.city, person.state)))
        .collect();
    auctions(events)
        .filter(|auction| auction.category == Q3_CATEGORY)
        .filter_map(|auction| {
            let (name, city, state) = locals.get(&auction.seller)?;
            Some(LocalItem {
                name,
                city,
                state,
                auction: auction.id,
            })
        })
        .collect()
}

/// An auction with no bid in its time has no winner. The reserve plays no part.
pub fn q4(events: u64) -> Totals {
    let by_auction = group(bids(events).map(|bid| (bid.auction, (bid.time, bid.price))));
    let mut by_category = HashMap::<u64, (u64, u64)>::new();
    let winners = auctions(events).filter_map(|auction| {
        let offers = by_auction.get(&auction.id)?.iter();
        let in_time = offers.filter(|(time, _)| (auction.time..=auction.expires).contains(time));
        let price = in_time.map(|&(_, price)| price).max()?;
        let (count, sum) = by_category.entry(auction.category).or_default();
        *count += 1;
        *sum += price;
        Some(CategoryAverage {
            category: auction.category,
            price,
            count: *count,
            average: *sum / *count,
        })
    });
    winners.collect()
}

pub fn q5(events: u64) -> Totals {
    let mut counts = HashMap::<(i64, u64), u64>::new();
    for bid in bids(events) {
        for start in sliding_starts(bid.time, Q5_SIZE_MS, Q5_STEP_MS) {
            *counts.entry((start, bid.auction)).or_default() += 1;
        }
    }
    let mut top_counts = HashMap::<i64, u64>::new();
    for (&(start, _), &count) in &counts {
        let top = top_counts.entry(start).or_default();
        *top = count.max(*top);
    }
    counts
        .into_iter()
        .filter(|((start, _), count)| *count == top_counts[start])
        .map(|((start, key), value)| Windowed {
            key,
            start,
            end: start + Q5_SIZE_MS,
            value,
        })
        .collect()
}

pub fn q7(events: u64) -> Totals {
    let mut top_prices = HashMap::<i64, u64>::new();
    for bid in bids(events) {
        let top = top_prices
            .entry(tumbling_start(bid.time, Q7_WINDOW_MS))
            .or_default();
        *top = bid.price.max(*top);
    }
    bids(events)
        .filter(|bid| bid.price == top_prices[&tumbling_start(bid.time, Q7_WINDOW_MS)])
        .map(|bid| HighBid {
            auction: bid.auction,
            bidder: bid.bidder,
            price: bid.price,
            time: bid.time,
        })
        .collect()
}

pub fn q8(events: u64) -> Totals {
    let sellers: HashSet<_> = auctions(events)
        .map(|auction| (auction.seller, tumbling_start(auction.time, Q8_WINDOW_MS)))
        .collect();
    persons(events)
        .map(|person| NewSeller {
            id: person.id,
            name: person.name,
            start: tumbling_start(person.time, Q8_WINDOW_MS),
        })
        .filter(|person| sellers.contains(&(person.id, person.start)))
        .collect()
}

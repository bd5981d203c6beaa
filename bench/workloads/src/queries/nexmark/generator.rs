//! Makes an event from its number. A bid takes a single draw, lest the simple queries measure this.

use std::hint::select_unpredictable;

use super::texts::{POOL_BITS, Texts};
use super::{Auction, Bid, Event, Person};
use crate::queries::START;
use crate::random::{Bits, SplitMix64};

const SEED: u64 = 20;
const EVENTS_PER_MS: u64 = 10;
/// A round is one person, then its auctions, then bids.
const ROUND: u64 = 50;
const AUCTIONS_PER_ROUND: u64 = 3;
/// At first, some of the recent ids that events name are below this, and belong to nothing.
const FIRST_ID: u64 = 1_000;
const FIRST_CATEGORY: u64 = 10;
const CATEGORIES: u64 = 5;
const ACTIVE_PERSONS: u64 = 1_000;
const OPEN_AUCTIONS: u64 = 100;
/// Twice the time in which `OPEN_AUCTIONS` more are opened.
const LONGEST_AUCTION_MS: u64 = 333;
/// An event may name a person or an auction that is up to so many ids in the future.
const LEAD: u64 = 10;
/// The hot id moves on after so many new ones.
const HOT_SPAN: u64 = 100;

/// Each source task needs its own, so that sources do not contend for reference counts.
pub struct Generator<S> {
    texts: Texts<S>,
}

impl<S: for<'a> From<&'a str>> Default for Generator<S> {
    fn default() -> Self {
        Self {
            texts: Texts::new(),
        }
    }
}

impl<S: Clone> Generator<S> {
    #[inline(always)]
    pub fn event(&self, number: u64) -> Event<S> {
        let mut random = SplitMix64::for_event(SEED, number);
        let time = START + (number / EVENTS_PER_MS) as i64;
        let round = number / ROUND;
        match number % ROUND {
            0 => Event::Person(self.person(round, time, &mut random)),
            place @ ..=AUCTIONS_PER_ROUND => {
                Event::Auction(self.auction(round, place - 1, time, &mut random))
            }
            _ => Event::Bid(self.bid(round, time, &mut random)),
        }
    }

    fn person(&self, round: u64, time: i64, random: &mut SplitMix64) -> Person<S> {
        let [name, email, credit_card, city, state, extra] =
            pick(&self.texts.persons, &mut random.bits()).clone();
        Person {
            id: FIRST_ID + round,
            name,
            email,
            credit_card,
            city,
            state,
            time,
            extra,
        }
    }

    fn auction(&self, round: u64, index: u64, time: i64, random: &mut SplitMix64) -> Auction<S> {
        let (mut bits, mut more) = (random.bits(), random.bits());
        let [item_name, description, extra] = pick(&self.texts.auctions, &mut bits).clone();
        let initial_bid = price(&mut bits);
        Auction {
            id: FIRST_ID + round * AUCTIONS_PER_ROUND + index,
            item_name,
            description,
            initial_bid,
            reserve: initial_bid + price(&mut bits),
            time,
            expires: time + 1 + more.below(LONGEST_AUCTION_MS) as i64,
            seller: person_id(round, 0, &mut more),
            category: FIRST_CATEGORY + more.below(CATEGORIES),
            extra,
        }
    }

    #[inline]
    fn bid(&self, round: u64, time: i64, random: &mut SplitMix64) -> Bid<S> {
        let mut bits = random.bits();
        let [channel, url, extra] = pick(&self.texts.bids, &mut bits);
        Bid {
            auction: auction_id(round, &mut bits),
            bidder: person_id(round, 1, &mut bits),
            price: price(&mut bits),
            channel: channel.clone(),
            url: url.clone(),
            time,
            extra: extra.clone(),
        }
    }
}

#[inline]
fn pick<'a, T>(pool: &'a [T], bits: &mut Bits) -> &'a T {
    &pool[bits.take(POOL_BITS) as usize]
}

/// The hot person three times in four. The offset keeps hot sellers and hot bidders apart.
#[inline]
fn person_id(round: u64, hot_offset: u64, bits: &mut Bits) -> u64 {
    recent_or_hot(FIRST_ID + round, ACTIVE_PERSONS, hot_offset, 4, bits)
}

/// The hot auction every other time.
#[inline]
fn auction_id(round: u64, bits: &mut Bits) -> u64 {
    let latest = FIRST_ID + (round + 1) * AUCTIONS_PER_ROUND - 1;
    recent_or_hot(latest, OPEN_AUCTIONS, 0, 2, bits)
}

/// Once in `odds` times one of the `recent` ids up to `latest` or of those just ahead.
#[inline]
fn recent_or_hot(latest: u64, recent: u64, hot_offset: u64, odds: u64, bits: &mut Bits) -> u64 {
    let hot = latest / HOT_SPAN * HOT_SPAN + hot_offset;
    let drawn = bits.below((recent + LEAD) * odds);
    select_unpredictable(drawn < recent + LEAD, latest + 1 - recent + drawn, hot)
}

/// From 100 to 37 million, and about uniform in its logarithm. There are few enough prices that
/// several bids tie for a window's highest.
#[inline]
fn price(bits: &mut Bits) -> u64 {
    (100 + bits.take(10)) << bits.take(4)
}

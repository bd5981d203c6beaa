//! The data and the constants of NEXMark, an online auction.
//!
//! The fields, proportions, sizes and hot keys follow the defaults of github.com/nexmark/nexmark.

mod generator;
mod texts;

use serde::{Deserialize, Serialize};

pub use generator::Generator;

/// Times never fall, but several events share each.
pub const DISORDER_MS: i64 = 0;
pub const Q2_DIVISOR: u64 = 123;
pub const Q3_CATEGORY: u64 = 10;
pub const Q3_STATES: [&str; 3] = ["OR", "ID", "CA"];
pub const Q5_SIZE_MS: i64 = 10_000;
pub const Q5_STEP_MS: i64 = 2_000;
pub const Q7_WINDOW_MS: i64 = 10_000;
/// Engines find the highest bids for each `auction % Q7_SHARDS` first, and then over all.
pub const Q7_SHARDS: u64 = 16;
pub const Q8_WINDOW_MS: i64 = 10_000;

/// The user logic of q1.
#[inline]
pub fn euros(dollars: u64) -> u64 {
    dollars * 908 / 1_000
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event<S> {
    Person(Person<S>),
    Auction(Auction<S>),
    Bid(Bid<S>),
}

impl<S> Event<S> {
    #[inline]
    pub fn time(&self) -> i64 {
        match self {
            Self::Person(person) => person.time,
            Self::Auction(auction) => auction.time,
            Self::Bid(bid) => bid.time,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person<S> {
    pub id: u64,
    pub name: S,
    pub email: S,
    pub credit_card: S,
    pub city: S,
    pub state: S,
    pub time: i64,
    pub extra: S,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Auction<S> {
    pub id: u64,
    pub item_name: S,
    pub description: S,
    pub initial_bid: u64,
    pub reserve: u64,
    pub time: i64,
    /// The last time at which a bid counts.
    pub expires: i64,
    /// May register after the auction has opened.
    pub seller: u64,
    pub category: u64,
    pub extra: S,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bid<S> {
    /// May not have opened yet, or have expired.
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub channel: S,
    pub url: S,
    pub time: i64,
    pub extra: S,
}

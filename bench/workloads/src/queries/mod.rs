//! The benchmarks of windows and joins: their data, their outputs and a model of each.
//!
//! An event is a pure function of its number. Of `tasks` partitions, partition `p` gives the events
//! `p`, `p + tasks` and so on, and none of them is late. The outputs therefore depend only on the
//! query and the number of events, and [`model::expected`] can say what they must add up to.
//!
//! Times are milliseconds since the epoch. Windows include their start and exclude their end, are
//! aligned to the epoch, and all close at the end of the input. An empty window gives no output.

pub mod model;
pub mod nexmark;
mod outputs;
pub mod readings;
mod run;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

pub use outputs::{
    AuctionPrice, CategoryAverage, Digest, HighBid, LocalItem, Match, NewSeller, Totals, Windowed,
};
pub use run::{Report, Run, Tally};

/// The time at which every stream begins: a whole minute in 2023.
pub(crate) const START: i64 = 1_700_000_040_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Query {
    /// The sum of each key's values, in sliding windows
    Sliding,
    /// The number of readings in each session of a key
    Sessions,
    /// The pairs from two streams that share a key and a tumbling window
    Join,
    /// Every bid
    Q0,
    /// Every bid, with its price in euros
    Q1,
    /// The bids on a few auctions
    Q2,
    /// The auctions in one category whose sellers live in three states
    Q3,
    /// The running average of the winning bids in each category
    Q4,
    /// The auctions with the most bids in each sliding window
    Q5,
    /// The highest bids of each tumbling window
    Q7,
    /// The persons who open an auction in the tumbling window in which they register
    Q8,
}

/// What follows `query` on an engine's command line.
#[derive(Clone, Debug, Args)]
pub struct Options {
    pub query: Query,
    /// Events in all streams and partitions together
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    pub events: u64,
    /// An empty directory for the state
    #[arg(long)]
    pub state: PathBuf,
}

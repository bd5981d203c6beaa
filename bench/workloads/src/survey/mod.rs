//! The survey: each kind of operator, on events of several shapes.
//!
//! As in [`queries`](crate::queries), an event is a pure function of its number, and none is late.
//! Each output has a value, and the checksum is their plain sum, which a topology file can make too.

mod events;
pub mod model;

use clap::{Args, ValueEnum};

pub use events::{DISORDER_MS, Event, Events, Shape};

/// The tasks behind a grouping.
pub const TASKS: usize = 2;
pub const STAGES: usize = 20;
/// A key has 10 events in this time, on average.
pub const WINDOW_MS: i64 = 200_000;
pub const SLIDE_MS: i64 = 40_000;
/// Odd, while all times are even: engines differ on two events exactly a gap apart.
pub const SESSION_GAP_MS: i64 = 40_001;
pub const WINDOW_EVENTS: u32 = 10;
pub const JOIN_WINDOW_MS: i64 = 40_000;
pub const WITHIN_MS: i64 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Operator {
    /// Steps each value
    Map,
    /// The even values
    Filter,
    /// An event for each word of the note
    Split,
    /// Even and odd values down two streams, which are merged again
    Route,
    /// `map`, 20 times
    Chain,
    /// `map`, by a call that is ready at once
    Async,
    /// `map`, after this grouping; and so are the next five
    Shuffle,
    Fields,
    PartialKey,
    All,
    Global,
    Custom,
    /// The key's running count
    Count,
    /// Each key's greatest value, at the end
    Total,
    /// `total`, of each batch's greatest
    Batch,
    /// `total`, of the greatest so far after each batch
    Changes,
    /// The first event of each key and value
    Distinct,
    /// How many different values each key has, at the end
    Uniques,
    /// The greatest value in each such window of a key; and so are the next four
    Tumbling,
    Sliding,
    Sessions,
    /// By the day, in UTC
    Calendar,
    /// `tumbling`, by a function that gets the window's events
    Buffered,
    /// The size of each full window by count
    Counted,
    /// All events in order of time, each as its value XOR that of the one before
    Sort,
    /// The even values join the odd ones in tumbling windows, and give the odd one
    Join,
    /// The same, if their times are near enough
    Within,
    /// The same, with the key's latest odd value as of the even one's time
    AsOf,
    /// A left join to the latest odd value to arrive, which gives the even one
    Latest,
}

/// What follows `survey` on a command line.
#[derive(Clone, Copy, Debug, Args)]
pub struct Options {
    pub operator: Operator,
    pub shape: Shape,
    #[arg(long)]
    pub events: u64,
}

#[inline]
pub fn step(value: u64) -> u64 {
    (value * 3 + 1) % events::VALUES as u64
}

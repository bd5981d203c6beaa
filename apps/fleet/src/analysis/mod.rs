//! From fixes to records. All of it is a pure function of a vehicle's fixes, in order, and of the
//! master data in force at their times.
//!
//! A record that has been shown as open is always closed under the same key, unless the fold
//! says that it is retracted. Else only a late fix, or a change to the master data, makes one go away.

mod carry;
mod counter;
mod crossings;
mod driving_time;
mod episodes;
mod fold;
mod legs;
mod motion;
mod record;
mod rules;
mod score;
mod seat;
mod tallies;

pub use carry::{Carry, Reading};
pub use driving_time::{Stint, TimeLeft, Verdict, judge_week, time_left, weeks_around, window_of};
pub use record::{Activity, Counts, Hour, Interval, Key, Kind, Leg, Record, Sheet, Violation};
pub use score::{Conduct, Score};

use crate::time::{MINUTE, Millis};

/// After this long without a word a device is silent, and nothing is taken to have gone on meanwhile.
pub const SILENCE: Millis = 10 * MINUTE;

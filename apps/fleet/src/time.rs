//! Times are milliseconds since 1970, and lengths of time are milliseconds.

use std::time::{Duration, SystemTime};

pub use fleet_protocols::Millis;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
pub const WEEK: Millis = 7 * DAY;

/// Before any fix. Stored as the start of what has always been in force.
pub const ALWAYS: Millis = 0;
/// After any fix, and far from overflow.
pub const NEVER: Millis = 1 << 47;

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub fn from_system(time: SystemTime) -> Millis {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as Millis)
}

pub fn to_system(time: Millis) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(time.max(0) as u64)
}

/// The nearest time that the calendar has.
pub fn to_timestamp(time: Millis) -> Timestamp {
    let nearest = if time < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    };
    Timestamp::from_millisecond(time).unwrap_or(nearest)
}

pub fn seconds(length: Millis) -> f64 {
    length as f64 / SECOND as f64
}

/// A time, as RFC 3339 text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Moment(pub Timestamp);

impl Moment {
    pub fn at(time: Millis) -> Self {
        Self(to_timestamp(time))
    }

    pub fn millis(self) -> Millis {
        self.0.as_millisecond()
    }
}

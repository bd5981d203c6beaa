use std::fmt;
use std::ops::{Add, RangeInclusive, Sub};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// The years -9999 to 9999, which calendars cover.
const CALENDAR: RangeInclusive<i64> = -377_705_023_201_000..=253_402_207_200_000;

/// A point in time: milliseconds since 1970, in UTC. It is stored as that number, and shown in
/// RFC 3339.
///
/// A number of milliseconds, a `SystemTime` and a `jiff::Timestamp` convert to it.
///
/// ```
/// let time = rainband::Time::from(1_500) + std::time::Duration::from_secs(60);
/// assert_eq!(time.to_string(), "1970-01-01T00:01:01.5Z");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename = "rainband::Time")]
pub struct Time(pub i64);

impl Time {
    /// Its name as a newtype in serde, by which a connector can tell it from other numbers.
    pub const SERDE_NAME: &'static str = "rainband::Time";
    /// Before all others.
    pub const MIN: Self = Self(i64::MIN);
    /// After all others.
    pub const MAX: Self = Self(i64::MAX);

    #[inline(always)]
    pub(crate) fn is_in_calendar(self) -> bool {
        CALENDAR.contains(&self.0)
    }

    #[inline(always)]
    pub(crate) fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }
}

/// Whole milliseconds. A span longer than all of the calendar is cut, so that sums cannot overflow.
pub(crate) fn span_millis(span: Duration) -> i64 {
    span.as_millis().min(1 << 60) as i64
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        self.plus(span_millis(span))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        self.plus(-span_millis(span))
    }
}

macro_rules! from_millis {
    ($($number:ty),*) => {$(
        impl From<$number> for Time {
            #[inline(always)]
            fn from(millis: $number) -> Self {
                Self(i128::from(millis).min(i64::MAX.into()) as i64)
            }
        }
    )*};
}
from_millis!(i32, u32, i64, u64);

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(since) => Self(0) + since,
            Err(before) => Self(0) - (before.duration() + Duration::from_nanos(999_999)),
        }
    }
}

impl From<jiff::Timestamp> for Time {
    #[inline]
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_second() * 1000 + i64::from(time.subsec_nanosecond().div_euclid(1_000_000)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_millisecond(self.0) {
            Ok(time) => time.fmt(f),
            Err(_) => write!(f, "{} ms", self.0),
        }
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

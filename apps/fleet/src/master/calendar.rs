//! A company's days and hours.

use std::fmt;

use jiff::civil;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::time::{HOUR, Millis, SECOND, to_timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    #[serde(with = "fleet_protocols::time_zone_text")]
    pub time_zone: TimeZone,
    /// A working day runs from this time of day, and has the date on which it starts.
    pub day_start: civil::Time,
}

impl Default for Calendar {
    fn default() -> Self {
        Self {
            time_zone: TimeZone::UTC,
            day_start: civil::Time::midnight(),
        }
    }
}

/// Year, month and day, as the digits of one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Date(i32);

impl From<civil::Date> for Date {
    fn from(date: civil::Date) -> Self {
        Self(
            i32::from(date.year()) * 10_000 + i32::from(date.month()) * 100 + i32::from(date.day()),
        )
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = (self.0 / 10_000, self.0 / 100 % 100, self.0 % 100);
        write!(f, "{year:04}-{month:02}-{day:02}")
    }
}

impl Calendar {
    /// When the working day of this date starts.
    pub fn start_of(&self, date: civil::Date) -> Millis {
        let start = self
            .time_zone
            .to_timestamp(date.to_datetime(self.day_start));
        start.map_or(crate::time::NEVER, |start| start.as_millisecond())
    }

    /// The date of the working day that has this time, and when that ends.
    pub fn day_of(&self, time: Millis) -> (Date, Millis) {
        let today = self.time_zone.to_datetime(to_timestamp(time)).date();
        let mut date = today.yesterday().unwrap_or(today);
        loop {
            let next = date.tomorrow().unwrap_or(date);
            match self.start_of(next) {
                end if end > time || next == date => return (date.into(), end),
                _ => date = next,
            }
        }
    }

    /// When the local hour that has this time starts.
    pub fn hour_of(&self, time: Millis) -> Millis {
        let offset = self.time_zone.to_offset(to_timestamp(time)).seconds();
        time - (time + Millis::from(offset) * SECOND).rem_euclid(HOUR)
    }
}

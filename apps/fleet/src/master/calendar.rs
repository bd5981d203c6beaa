//! A company's days and hours.

use std::fmt;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

use crate::refusal::Code;
use crate::time::{ALWAYS, HOUR, Millis, SECOND, now, to_timestamp};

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

/// A time as the user wrote it, perhaps by a company's calendar.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum When {
    Exactly(Millis),
    Local(civil::DateTime),
    Day(civil::Date),
}

impl std::str::FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match text {
            "always" => Some(Self::Exactly(ALWAYS)),
            "now" => Some(Self::Exactly(now())),
            _ if let Ok(time) = text.parse::<Timestamp>() => {
                Some(Self::Exactly(time.as_millisecond()))
            }
            _ if text.contains(':') => text.parse().ok().map(Self::Local),
            _ => text.parse().ok().map(Self::Day),
        };
        parse().context(
            "write it as 2027-03-01, 2027-03-01T08:00, 2027-03-01T08:00:00Z, `now` or `always`",
        )
    }
}

impl TryFrom<String> for When {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl When {
    pub fn by(self, calendar: &Calendar) -> Result<Millis> {
        let time = match self {
            Self::Exactly(time) => time,
            Self::Local(time) => {
                let time = calendar.time_zone.to_timestamp(time);
                time.map_err(|cause| Code::Invalid.because(cause))?
                    .as_millisecond()
            }
            Self::Day(date) => calendar.start_of(date),
        };
        Ok(time.max(ALWAYS))
    }
}

//! Days, weeks and longer periods, as a time zone has them.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::Span;
use crate::Time;

/// The length of a [calendar window](super::Windows::calendar).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Period {
    Day,
    /// From Monday.
    Week,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Debug)]
pub(super) struct Calendar {
    period: Period,
    zone: TimeZone,
}

impl Calendar {
    pub(super) fn new(period: Period, zone: &str) -> Result<Self, String> {
        let unknown = |_| {
            format!(
                "there is no time zone named `{zone}`; use a name such as `Europe/Berlin` or `UTC`"
            )
        };
        Ok(Self {
            period,
            zone: TimeZone::get(zone).map_err(unknown)?,
        })
    }

    pub(super) fn definition(&self) -> String {
        format!(
            "a window for each {:?} in {}",
            self.period,
            self.zone.iana_name().unwrap_or("UTC")
        )
    }

    /// The first and the last periods of the calendar reach beyond it.
    pub(super) fn period_of(&self, time: Time) -> Span {
        let Ok(instant) = Timestamp::from_millisecond(time.0) else {
            return Span {
                start: time,
                end: time.plus(1),
            };
        };
        let (mut first, length) = self.around(self.zone.to_datetime(instant).date());
        loop {
            let next = first.checked_add(length).ok();
            let end = next
                .and_then(|next| self.midnight(next))
                .unwrap_or(Time::from(Timestamp::MAX).plus(1));
            match next {
                // Where clocks are put back across midnight, the date goes back too.
                Some(next) if end <= time => first = next,
                _ => {
                    return Span {
                        start: self.midnight(first).unwrap_or(Timestamp::MIN.into()),
                        end,
                    };
                }
            }
        }
    }

    /// The first day of the period that a date is in, and its length.
    fn around(&self, date: Date) -> (Date, jiff::Span) {
        match self.period {
            Period::Day => (date, 1.day()),
            Period::Week => (
                date.saturating_sub(date.weekday().to_monday_zero_offset().days()),
                1.week(),
            ),
            Period::Month => (date.first_of_month(), 1.month()),
            Period::Quarter => (
                date.first_of_month()
                    .saturating_sub(((date.month() - 1) % 3).months()),
                3.months(),
            ),
            Period::Year => (date.first_of_year(), 1.year()),
        }
    }

    /// The first, if there are two, and the next moment that there is, if there is none.
    fn midnight(&self, date: Date) -> Option<Time> {
        let moment = self.zone.to_timestamp(date.into()).ok()?;
        if self.zone.to_datetime(moment) == date.into() {
            return Some(moment.into());
        }
        // Clocks that skip midnight may have been put forward some time before it.
        let mut changes = self.zone.preceding(moment.checked_add(1.second()).ok()?);
        Some(changes.next()?.timestamp().into())
    }
}

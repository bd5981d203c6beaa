use std::time::Duration;

use super::calendar::{Calendar, Period};
use super::grid::{Even, Grid};
use crate::time::span_millis;

/// How time is cut into windows. Each includes its start and not its end.
///
/// Lengths are whole milliseconds. A wrong one, or an unknown time zone, is refused with the
/// topology.
#[derive(Clone, Debug)]
pub struct Windows(pub(super) Result<Cut, String>);

#[derive(Clone, Debug)]
pub(super) enum Cut {
    Grid(Grid),
    /// With the gap.
    Sessions(i64),
}

impl Windows {
    /// One after another, counted from the start of 1970 in UTC.
    pub fn tumbling(length: Duration) -> Self {
        Self::sliding(length, length)
    }

    /// Of this length, with one ending at each multiple of `slide`. If that is the longer, the
    /// tuples between two windows are in none.
    pub fn sliding(length: Duration, slide: Duration) -> Self {
        let even = || {
            Ok(Even::new(
                whole_millis("length", length)?,
                whole_millis("slide", slide)?,
            ))
        };
        Self(even().map(|even| Cut::Grid(Grid::Even(even))))
    }

    /// A key's tuples are in one session while each is less than `gap` after the one before. The
    /// window runs from the first of them until `gap` after the last.
    pub fn sessions(gap: Duration) -> Self {
        Self(whole_millis("gap", gap).map(Cut::Sessions))
    }

    /// From midnight to midnight in a time zone, such as `Asia/Tokyo`, through its clock changes.
    pub fn calendar(period: Period, time_zone: &str) -> Self {
        Self(Calendar::new(period, time_zone).map(|calendar| Cut::Grid(Grid::Calendar(calendar))))
    }

    /// Moves tumbling or sliding windows later, as by 30 minutes for the hours of India.
    #[must_use]
    pub fn offset(self, offset: Duration) -> Self {
        Self(self.0.and_then(|cut| match cut {
            Cut::Grid(Grid::Even(even)) => {
                Ok(Cut::Grid(Grid::Even(even.moved_by(span_millis(offset)))))
            }
            _ => Err("only tumbling and sliding windows can have an offset".into()),
        }))
    }
}

impl Cut {
    /// This text is stored with the state, so it never changes.
    pub(super) fn definition(&self) -> String {
        match self {
            Self::Grid(Grid::Even(even)) => even.definition("ms"),
            Self::Grid(Grid::Calendar(calendar)) => calendar.definition(),
            Self::Sessions(gap) => format!("sessions with a gap of {gap} ms"),
        }
    }
}

pub(super) fn whole_millis(what: &str, span: Duration) -> Result<i64, String> {
    match span_millis(span) {
        millis @ 1.. if span.subsec_nanos().is_multiple_of(1_000_000) => Ok(millis),
        _ => Err(format!(
            "its windows' {what} is {span:?}; it must be one or more whole milliseconds"
        )),
    }
}

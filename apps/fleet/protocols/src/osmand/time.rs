//! The forms of `timestamp`.

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;

use crate::clock::Clock;
use crate::navigation::rounded;
use crate::{Malformed, Millis};

/// As seconds this is in the year 5138, and as milliseconds in 1973.
const LEAST_MILLISECONDS: f64 = 1e11;

pub fn parse(text: &str, clock: Clock<'_>) -> Result<Millis, Malformed> {
    // The plus of an offset is a space by now, unless the client escaped it.
    let with_plus = || {
        text.rsplit_once(' ')
            .map(|(time, offset)| format!("{time}+{offset}"))
    };
    let time = match text.parse() {
        Ok(number) => since_1970(number),
        Err(_) => iso_8601(text, clock).or_else(|| iso_8601(&with_plus()?, clock)),
    };
    time.map(|time| time.as_millisecond()).ok_or_else(|| {
        Malformed::new(format!(
            "the timestamp \"{:.40}\" is not in Unix seconds or milliseconds, nor a date and time of ISO 8601",
            text.escape_debug().to_string()
        ))
    })
}

fn since_1970(number: f64) -> Option<Timestamp> {
    let scale = if number < LEAST_MILLISECONDS {
        1000.0
    } else {
        1.0
    };
    Timestamp::from_millisecond(rounded(number * scale).filter(|&millis| millis >= 0)?).ok()
}

fn iso_8601(text: &str, clock: Clock<'_>) -> Option<Timestamp> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time()?);
    match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(local).ok(),
        None => clock.read(local),
    }
}

//! When a record happened. A record holds a time as JSON does: as text or as a number.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use rainband_core::{Failure, Time, WatermarkPolicy};
use rainband_record::{Datum, Record};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

use crate::field::Path;
use crate::syntax::{Checked, FromText, Setting, ShortForm, Span, Switch, Word};

const DEFAULT_LAG: Duration = Duration::from_secs(60);
/// From 1973 to 5138. A smaller number is likelier to be seconds.
const LIKELY_MILLIS: Range<i64> = 100_000_000_000..100_000_000_000_000;
pub(crate) const START: &str = "start";
pub(crate) const END: &str = "end";

/// The field that says when a record happened, which windows and joins go by.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventTime {
    pub field: Setting<Path>,
    /// `unix_seconds`, `unix_ms`, `unix_us`, `unix_ns`, or a pattern such as `%d.%m.%Y %H:%M`. By
    /// default RFC 3339, or a number of milliseconds.
    format: Option<Word>,
    /// The zone of times that name none, such as `Europe/Berlin` or `UTC`.
    zone: Option<Setting<TimeZone>>,
    /// How far records may be out of order. The default is 1m.
    lag: Option<Span>,
    /// How long a partition may have nothing before it holds no other back. The default is 10s.
    idle_after: Option<Span>,
    /// Lets windows close by the clock while all input is quiet.
    #[serde(default)]
    follow_clock: Switch,
}

impl ShortForm for EventTime {
    fn of<E: Error>(field: Word) -> Result<Self, E> {
        Ok(Self {
            field: Setting {
                value: Path::new(&field),
                place: field.place,
            },
            format: None,
            zone: None,
            lag: None,
            idle_after: None,
            follow_clock: Switch::default(),
        })
    }
}

impl FromText for TimeZone {
    fn from_text(name: &str) -> Result<Self, String> {
        Self::get(name)
            .map_err(|_| format!("`{name}` is no time zone, such as `UTC` or `Asia/Tokyo`"))
    }
}

impl EventTime {
    pub(crate) fn reader(&self) -> Checked<TimeField> {
        let format = match &self.format {
            None => Format::Usual,
            Some(format) => match format.as_str() {
                "unix_seconds" => Format::Unix {
                    nanos: 1_000_000_000,
                },
                "unix_ms" => Format::Unix { nanos: 1_000_000 },
                "unix_us" => Format::Unix { nanos: 1_000 },
                "unix_ns" => Format::Unix { nanos: 1 },
                pattern if pattern.contains('%') => {
                    let sample = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
                    let text =
                        strtime::format(pattern, &sample).map_err(|error| format.mistake(error))?;
                    let whole = strtime::parse(pattern, text).is_ok_and(|parts| {
                        parts.to_timestamp().is_ok() || parts.to_datetime().is_ok()
                    });
                    if !whole {
                        return Err(format.mistake("a time needs a year, a month and a day, and this pattern does not give them all"));
                    }
                    Format::Pattern(pattern.into())
                }
                _ => {
                    return Err(format.mistake(
                        "a format is `unix_seconds`, `unix_ms`, `unix_us`, `unix_ns`, or a pattern \
                         such as `%Y-%m-%d %H:%M:%S`",
                    ));
                }
            },
        };
        Ok(TimeField {
            path: self.field.value.clone(),
            format,
            zone: self.zone.as_deref().cloned(),
        })
    }

    pub(crate) fn policy(&self) -> WatermarkPolicy {
        let policy = WatermarkPolicy::lag(self.lag.as_deref().copied().unwrap_or(DEFAULT_LAG));
        let policy = self
            .idle_after
            .as_deref()
            .map_or(policy, |&quiet| policy.idle_after(quiet));
        if *self.follow_clock {
            policy.follow_clock_when_idle()
        } else {
            policy
        }
    }
}

/// Reads a record's time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TimeField {
    pub path: Path,
    format: Format,
    zone: Option<TimeZone>,
}

#[derive(Clone, Debug, PartialEq)]
enum Format {
    Usual,
    /// With the length of its unit.
    Unix {
        nanos: i64,
    },
    Pattern(String),
    /// The millisecond before it, so that a result is on time for a further window.
    EndOfWindow,
}

impl TimeField {
    pub(crate) fn of_window() -> Self {
        Self {
            path: Path::new(END),
            format: Format::EndOfWindow,
            zone: None,
        }
    }

    /// For a record that its source has checked. Any other gets a time that an operator rejects.
    #[inline]
    pub(crate) fn of(&self, record: &Record) -> Time {
        self.read(record).unwrap_or(Time::MIN)
    }

    #[inline(always)]
    pub(crate) fn read(&self, record: &Record) -> Result<Time, Failure> {
        match (&self.format, self.path.require(record)?) {
            (Format::Usual, &Datum::Int(millis)) if LIKELY_MILLIS.contains(&millis) => {
                Ok(Time(millis))
            }
            (_, value) => self.convert(value),
        }
    }

    fn convert(&self, value: &Datum) -> Result<Time, Failure> {
        let time = match (&self.format, value) {
            (Format::Unix { nanos }, _) => since_1970(value, *nanos),
            (Format::Pattern(pattern), Datum::Text(text)) => self.by_pattern(pattern, text),
            (Format::Pattern(pattern), _) => self.by_pattern(pattern, &value.to_string()),
            (Format::EndOfWindow, Datum::Text(text)) => self.usual(text).map(|end| end - Duration::from_millis(1)),
            (_, Datum::Text(text)) => self.usual(text),
            _ if value.as_f64().is_some_and(|millis| millis < LIKELY_MILLIS.start as f64) => {
                Err("it could be seconds or milliseconds; set `format` to `unix_seconds` or `unix_ms`".into())
            }
            _ => since_1970(value, 1_000_000),
        };
        time.map_err(|cause| {
            Failure::reject(format_args!(
                "its time, `{}`, is {value}: {cause}",
                self.path.name
            ))
        })
    }

    fn usual(&self, text: &str) -> Result<Time, String> {
        text.parse::<Timestamp>().map(Time::from).or_else(|_| {
            self.local(
                text.parse()
                    .map_err(|_| "that is not like 2027-01-31T09:30:00Z; set its `format`")?,
            )
        })
    }

    fn by_pattern(&self, pattern: &str, text: &str) -> Result<Time, String> {
        let parts = strtime::parse(pattern, text).map_err(|error| error.to_string())?;
        if parts.year().is_some_and(|year| (0..100).contains(&year)) {
            return Err("its year has two digits; write `%y` for that".into());
        }
        (parts.to_timestamp().map(Time::from))
            .or_else(|_| self.local(parts.to_datetime().map_err(|error| error.to_string())?))
    }

    fn local(&self, time: DateTime) -> Result<Time, String> {
        let zone = self
            .zone
            .as_ref()
            .ok_or("it names no time zone; set its `zone`")?;
        zone.to_timestamp(time)
            .map(Time::from)
            .map_err(|error| error.to_string())
    }
}

fn since_1970(value: &Datum, unit: i64) -> Result<Time, String> {
    const MILLISECOND: i64 = 1_000_000;
    let millis = match value {
        Datum::Int(units) if unit == MILLISECOND => Some(*units),
        Datum::Int(units) if unit > MILLISECOND => Some(units.saturating_mul(unit / MILLISECOND)),
        Datum::Int(units) => Some(units.div_euclid(MILLISECOND / unit)),
        Datum::Text(text) => {
            let number = serde_json::from_str::<Datum>(text)
                .ok()
                .filter(|n| n.as_f64().is_some());
            return since_1970(&number.unwrap_or_default(), unit);
        }
        // A float's last digits are noise, which must not move it into the millisecond before.
        _ => value
            .as_f64()
            .map(|units| ((units * unit as f64 / 1e3).round() as i64).div_euclid(1_000)),
    };
    Timestamp::from_millisecond(millis.ok_or("that is no number")?)
        .map(Time::from)
        .map_err(|_| "that is after the year 9999; is its `format` right?".into())
}

/// In RFC 3339, and in UTC.
#[inline]
pub(crate) fn shown(time: Time) -> Datum {
    let (mut buffer, printer) = ([0; 31], jiff::fmt::temporal::DateTimePrinter::new());
    let mut rest = &mut buffer[..];
    let printed = Timestamp::from_millisecond(time.0)
        .and_then(|time| printer.print_timestamp(&time, jiff::fmt::StdIoWrite(&mut rest)));
    let len = 31 - rest.len();
    printed.ok().and(str::from_utf8(&buffer[..len]).ok()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(options: &str, json: &str) -> Result<String, String> {
        let options = rainband_yaml::Document::new("", format!("{{field: t, {options}}}"));
        let reader = options.parse::<EventTime>().unwrap().reader().unwrap();
        let time = reader.read(&serde_json::from_str(&format!("{{\"t\": {json}}}")).unwrap());
        time.map(|time| shown(time).as_str().unwrap().into())
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn each_form_gives_the_same_time() {
        for (options, json) in [
            ("", r#""2027-01-31T10:30:00.123+01:00""#),
            ("", "1801387800123"),
            ("zone: Asia/Tokyo", r#""2027-01-31 18:30:00.123""#),
            ("format: unix_seconds", "1801387800.123"),
            ("format: unix_seconds", r#""1801387800.123""#),
            ("format: unix_ns", "1801387800123999999"),
            (
                "format: '%d.%m.%Y %H:%M:%S%.f', zone: UTC",
                r#""31.01.2027 09:30:00.123""#,
            ),
        ] {
            assert_eq!(
                read(options, json).unwrap(),
                "2027-01-31T09:30:00.123Z",
                "{json}"
            );
        }
    }

    #[test]
    fn what_is_ambiguous_is_rejected_with_the_setting_that_settles_it() {
        for (json, remedy) in [
            ("1801387800", "`unix_seconds`"),
            ("1801387800123000", "`format`"),
            (r#""2027-01-31 09:30:00""#, "`zone`"),
            (r#""01/02/2027""#, "`format`"),
            ("null", "no number"),
        ] {
            assert!(read("", json).unwrap_err().contains(remedy), "{json}");
        }
    }
}

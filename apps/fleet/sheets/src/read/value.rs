//! What a cell holds, and its text.

use std::fmt;

use calamine::{Data, ExcelDateTime};
use fleet_tracks::DateFault;
use jiff::SignedDuration;
use jiff::civil::Date;

use super::Moment;

const MOST_SHOWN: usize = 60;

/// What a cell holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Nothing but spaces, or a dash or `N/A` in place of a value.
    #[default]
    Empty,
    /// Without padding. In CSV, all values are text.
    Text(String),
    /// A number that is not formatted as a date or a time.
    Number(f64),
    /// One that is.
    Moment(Moment),
    /// What a formula gives when it fails, such as `#N/A`.
    Failure(String),
}

/// Why a cell does not give what is wanted of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A formula has failed.
    Failure,
    /// A spreadsheet has rounded a long number, as to 3.56307E+14.
    Rounded,
    /// A spreadsheet has taken text such as `1-2` for a date.
    NotText,
    /// It is no date or time, or not one for certain.
    Date(DateFault),
}

impl Value {
    /// A name or a code. A whole number has all of its digits, and no exponent.
    pub fn text(&self) -> Result<Option<String>, Fault> {
        match self {
            Self::Empty => Ok(None),
            Self::Text(text) => spelled_out(text).map(Some),
            Self::Number(number) if is_rounded(*number) => Err(Fault::Rounded),
            Self::Number(number) => Ok(Some(number.to_string())),
            Self::Moment(_) => Err(Fault::NotText),
            Self::Failure(_) => Err(Fault::Failure),
        }
    }

    pub(super) fn of_text(text: &str) -> Self {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        match text.trim_matches(is_padding) {
            "" | "-" | "－" | "—" | "―" | "N/A" | "n/a" => Self::Empty,
            failure
            @ ("#N/A" | "#REF!" | "#VALUE!" | "#NAME?" | "#DIV/0!" | "#NUM!" | "#NULL!") => {
                Self::Failure(failure.to_owned())
            }
            text => Self::Text(text.to_owned()),
        }
    }

    pub(super) fn of_data(data: Data) -> Self {
        match data {
            Data::Empty => Self::Empty,
            Data::String(text) => Self::of_text(&text),
            Data::Int(number) => Self::Number(number as f64),
            Data::Float(number) => Self::Number(number),
            Data::Bool(is_true) => Self::of_text(if is_true { "TRUE" } else { "FALSE" }),
            Data::Error(failure) => Self::Failure(failure.to_string()),
            Data::DateTime(serial) => {
                moment_of(&serial).map_or(Self::Number(serial.as_f64()), Self::Moment)
            }
            Data::DateTimeIso(text) => {
                (text.parse().ok().and_then(Moment::at)).map_or(Self::Text(text), Self::Moment)
            }
            Data::DurationIso(text) => match text.parse() {
                Ok(time) => Self::Moment(Moment::of_time(time)),
                Err(_) => Self::Text(text),
            },
        }
    }
}

/// For a message, so long text is cut.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) if text.chars().nth(MOST_SHOWN).is_some() => {
                write!(f, "{text:.MOST_SHOWN$}…")
            }
            Self::Text(text) | Self::Failure(text) => f.write_str(text),
            Self::Number(number) if number.abs() >= 1e15 => write!(f, "{number:E}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Moment(moment) => write!(f, "{moment}"),
        }
    }
}

/// The library knows whether the workbook counts its days from 1900 or 1904.
fn moment_of(serial: &ExcelDateTime) -> Option<Moment> {
    let days = serial.as_f64();
    if (0.0..2.0).contains(&days) {
        return Moment::of_serial(days);
    } else if serial.is_duration() || !(2.0..1e6).contains(&days) {
        return None;
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let midnight = Date::new(year as i16, month as i8, day as i8)
        .ok()?
        .at(0, 0, 0, 0);
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let time = SignedDuration::from_millis(seconds * 1000 + i64::from(milli));
    Moment::at(midnight.checked_add(time).ok()?)
}

/// A spreadsheet keeps 15 digits. From 12 on it shows 6, and those are all that it saves in CSV.
fn is_rounded(number: f64) -> bool {
    let is_short = || number.to_string().trim_end_matches('0').len() <= 6;
    number.abs() >= 1e15 || (number >= 1e11 && is_short())
}

/// A long number as programs write a float, `3.56307042441013E+14` or `356307042441013.0`, in digits.
fn spelled_out(text: &str) -> Result<String, Fault> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((mantissa, exponent)) = text.split_once("E+").or(text.split_once("e+"))
        && let Ok(exponent @ 10..) = exponent.parse::<u16>()
        && let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, "0"))
        && whole.len() == 1
        && is_digits(whole)
        && is_digits(fraction)
    {
        let is_whole = fraction.len() == usize::from(exponent) && exponent < 15;
        return (is_whole.then(|| [whole, fraction].concat())).ok_or(Fault::Rounded);
    }
    match text.split_once(['.', ',']) {
        Some((whole, "0" | "00")) if whole.len() >= 10 && is_digits(whole) => Ok(whole.to_owned()),
        _ => Ok(text.to_owned()),
    }
}

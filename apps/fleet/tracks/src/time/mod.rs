//! Times as loggers and spreadsheets write them. An `Err` continues "…, which is".

mod date;

use fleet_protocols::Millis;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::{DateOrder, Options};
pub use date::{DateFault, DateOrders};

const UNKNOWN_FORM: &str = "not a date and time in a known form; describe it with --time-format";

/// Reads the times of one file, in its order.
pub struct TimeReader<'a> {
    format: Option<&'a str>,
    orders: DateOrders,
    zone: Option<TimeZone>,
    has_assumed_utc: bool,
    last: Option<Millis>,
}

impl<'a> TimeReader<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            format: options.time_format.as_deref(),
            orders: DateOrders::new(options.date_order),
            zone: options.time_zone.clone(),
            has_assumed_utc: false,
            last: None,
        }
    }

    /// For a file that says so itself.
    pub fn use_utc(&mut self) {
        self.zone = Some(TimeZone::UTC);
    }

    /// Learns the order of day and month. Returns whether more of the file's times could tell more.
    pub fn preview(&mut self, text: &str) -> bool {
        self.format.is_none()
            && split_at_clock(text).is_some_and(|(date, _)| self.orders.narrow(date))
    }

    pub fn read(&mut self, text: &str) -> Result<Millis, String> {
        let time = if let Some(format) = self.format {
            self.read_formatted(text, format)?
        } else if let Some(time) = unix_time(text) {
            time
        } else {
            let (local, offset) = self.read_civil(text)?;
            self.place(local, offset)?
        };
        self.last = Some(time);
        Ok(time)
    }

    pub fn note(&self) -> Option<String> {
        let note =
            "the times name no zone, and are taken as UTC; if they are local, give --time-zone";
        self.has_assumed_utc.then(|| note.to_owned())
    }

    fn read_formatted(&mut self, text: &str, format: &str) -> Result<Millis, String> {
        let unfit = |error| format!("not as --time-format says: {error}");
        let parsed = BrokenDownTime::parse(format, text).map_err(unfit)?;
        match parsed.timestamp() {
            Some(time) => Ok(time.as_millisecond()),
            None => self.place(parsed.to_datetime().map_err(unfit)?, parsed.offset()),
        }
    }

    fn read_civil(&self, text: &str) -> Result<(DateTime, Option<Offset>), String> {
        if let Ok(pieces) = Pieces::parse(text)
            && let Some(time) = pieces.time()
        {
            return Ok((pieces.date().to_datetime(time), pieces.to_numeric_offset()));
        }
        if text.bytes().take_while(u8::is_ascii_digit).count() == "45000".len() {
            return Err("perhaps a spreadsheet's count of days; save it as a date and time".into());
        }
        let Some((date, clock)) = split_at_clock(text) else {
            let is_compact = text.len() == 14 && is_digits(text);
            let compact = DateTime::strptime("%Y%m%d%H%M%S", text)
                .ok()
                .filter(|_| is_compact);
            return Ok((compact.ok_or(UNKNOWN_FORM)?, None));
        };
        if date.is_empty() {
            return Err("a time with no date; name the dates with --column date=HEADER".into());
        }
        let date = self.orders.parse(date).map_err(explain)?;
        let (time, offset) = read_clock(clock).ok_or(UNKNOWN_FORM)?;
        Ok((date.to_datetime(time), offset))
    }

    fn place(&mut self, local: DateTime, offset: Option<Offset>) -> Result<Millis, String> {
        let at = |offset: Offset| match offset.to_timestamp(local) {
            Ok(time) => Ok(time.as_millisecond()),
            Err(_) => Err("out of the range of times".to_owned()),
        };
        match (offset, &self.zone) {
            (Some(offset), _) => at(offset),
            (None, None) => {
                self.has_assumed_utc = true;
                at(Offset::UTC)
            }
            (None, Some(zone)) => match zone.to_ambiguous_timestamp(local).offset() {
                AmbiguousOffset::Unambiguous { offset } => at(offset),
                AmbiguousOffset::Gap { .. } => {
                    Err("a time that the clocks of --time-zone skipped".into())
                }
                // The hour that comes twice when clocks go back: the fix before shows which it is.
                AmbiguousOffset::Fold { before, after } => {
                    let (first, second) = (at(before)?, at(after)?);
                    let is_second = self.last.is_some_and(|last| last > first.midpoint(second));
                    Ok(if is_second { second } else { first })
                }
            },
        }
    }
}

fn explain(fault: DateFault) -> String {
    let order = match fault {
        DateFault::UnknownForm => return UNKNOWN_FORM.to_owned(),
        DateFault::NoSuchDay => return "no day in the calendar".to_owned(),
        DateFault::Either(date, other) => {
            return format!("either {date} or {other}; give --date-order dmy, mdy or ymd");
        }
        DateFault::NotInOrder(DateOrder::Dmy) => "day, month, year",
        DateFault::NotInOrder(DateOrder::Mdy) => "month, day, year",
        DateFault::NotInOrder(DateOrder::Ymd) => "year, month, day",
    };
    format!("no date in the order {order} (--date-order)")
}

/// Whether `text` is a time that needs no date from elsewhere.
pub fn has_date(text: &str) -> bool {
    match split_at_clock(text) {
        Some((date, _)) => !date.is_empty(),
        None => unix_time(text).is_some() || text.len() >= "20240102030405".len(),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Seconds have 10 digits and milliseconds 13, from 2001 to 2286.
fn unix_time(text: &str) -> Option<Millis> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    if !is_digits(whole) || !is_digits(fraction) {
        return None;
    }
    match whole.len() {
        10 => Some(whole.parse::<Millis>().ok()? * 1000 + thousandths(fraction)),
        13 => whole.parse().ok(),
        _ => None,
    }
}

/// Of the digits after a decimal mark.
fn thousandths(digits: &str) -> Millis {
    let places = digits.bytes().zip([100, 10, 1]);
    places
        .map(|(digit, worth)| Millis::from(digit - b'0') * worth)
        .sum()
}

/// Splits a time into the date, which may be empty, and all from the hour on.
pub fn split_at_clock(text: &str) -> Option<(&str, &str)> {
    let (up_to_hour, _) = text.split_once(':')?;
    let date = up_to_hour.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((
        date.trim_end_matches([' ', ',', 'T', '_']),
        &text[date.len()..],
    ))
}

/// Reads a time of day such as `9:05`, `09:05:07.25`, `9:05:07 PM` or `09:05:07 UTC+02:00`.
pub fn read_clock(text: &str) -> Option<(Time, Option<Offset>)> {
    let is_of_clock = |c: char| c.is_ascii_digit() || matches!(c, ':' | '.' | ',');
    let (clock, rest) = text.split_at(text.find(|c| !is_of_clock(c)).unwrap_or(text.len()));
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, ""));
    let mut parts = clock.splitn(3, ':').map(|part| part.parse::<i8>().ok());
    let (hour, minute, second) = (parts.next()??, parts.next()??, parts.next());
    // `22:41.5` is what a spreadsheet leaves of a time: minutes and seconds.
    if !is_digits(fraction) || (second.is_none() && !fraction.is_empty()) {
        return None;
    }
    let rest = rest.trim_start();
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("AM" | "am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("PM" | "pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest),
    };
    let nanoseconds = thousandths(fraction) as i32 * 1_000_000;
    let time = Time::new(hour, minute, second.unwrap_or(Some(0))?, nanoseconds).ok()?;
    let offset = match zone.trim_start() {
        "" => None,
        "Z" | "UTC" | "GMT" => Some(Offset::UTC),
        zone => {
            let zone = zone.trim_start_matches("UTC").trim_start_matches("GMT");
            let mut forms = ["%:z", "%z", "%:::z"].into_iter();
            Some(forms.find_map(|form| BrokenDownTime::parse(form, zone).ok()?.offset())?)
        }
    };
    Some((time, offset))
}

//! One sentence of NMEA 0183.

use fleet_protocols::{Fix, Millis, Position, SpeedUnit};
use jiff::civil::Date;

use crate::quantity;

/// A receiver that has seen no satellite counts from a date before this, often in 1980.
const FIRST_YEAR: i16 = 2010;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rmc,
    Gga,
    Zda,
}

pub struct Sentence {
    pub kind: Kind,
    /// Since midnight in UTC.
    pub time_of_day: Millis,
    pub date: Option<Date>,
    /// With no time; and with nothing at all if it is void.
    pub fix: Fix,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Checksum,
    Torn,
    Field,
    ClockNotSet,
}

impl Fault {
    pub const ALL: [Self; 4] = [Self::Checksum, Self::Torn, Self::Field, Self::ClockNotSet];

    pub fn reason(self) -> &'static str {
        match self {
            Self::Checksum => "with a wrong checksum",
            Self::Torn => "with the end missing",
            Self::Field => "with a bad field",
            Self::ClockNotSet => "from before the receiver knew the time",
        }
    }
}

#[derive(Default)]
pub struct Parser {
    /// Once a file has shown a checksum, a sentence with none is torn.
    has_checksums: bool,
}

impl Parser {
    /// `text` starts after a `$`, and may go on past the sentence. `None` for other kinds.
    pub fn parse(&mut self, text: &[u8]) -> Option<Result<Sentence, Fault>> {
        let kind = match text {
            // A maker's own, such as Garmin's `PGRMC`.
            [b'P', ..] => return None,
            [_, _, b'R', b'M', b'C', b',', ..] => Kind::Rmc,
            [_, _, b'G', b'G', b'A', b',', ..] => Kind::Gga,
            [_, _, b'Z', b'D', b'A', b',', ..] => Kind::Zda,
            _ => return None,
        };
        Some(self.checked(text).and_then(|body| parse_fields(kind, body)))
    }

    /// What comes before the checksum.
    fn checked<'a>(&mut self, text: &'a [u8]) -> Result<&'a str, Fault> {
        let end = text.iter().position(|byte| b"*\r\n".contains(byte));
        let (body, rest) = text.split_at(end.unwrap_or(text.len()));
        if let [b'*', rest @ ..] = rest {
            self.has_checksums = true;
            let digit = |at| char::from(*rest.get(at)?).to_digit(16);
            let (high, low) = digit(0_usize).zip(digit(1)).ok_or(Fault::Torn)?;
            if u32::from(body.iter().fold(0, |sum, byte| sum ^ byte)) != high * 16 + low {
                return Err(Fault::Checksum);
            }
        } else if self.has_checksums {
            return Err(Fault::Torn);
        }
        str::from_utf8(body).map_err(|_| Fault::Field)
    }
}

fn parse_fields(kind: Kind, body: &str) -> Result<Sentence, Fault> {
    let mut cells = body.split(',').skip(1);
    let fields: [_; 12] = std::array::from_fn(|_| cells.next());
    // One more than is read, which shows that the last of those is whole.
    let least = if kind == Kind::Zda { 5 } else { 10 };
    fields[least - 1].ok_or(Fault::Torn)?;
    let fields = fields.map(|field| field.unwrap_or_default().trim());
    if fields[0].is_empty() {
        return Err(Fault::ClockNotSet);
    }
    let content = match kind {
        Kind::Rmc => rmc(fields),
        Kind::Gga => gga(fields).map(|fix| (None, fix)),
        Kind::Zda if fields[1].is_empty() => return Err(Fault::ClockNotSet),
        Kind::Zda => zda(fields).map(|date| (Some(date), Fix::default())),
    };
    let (time_of_day, (date, fix)) = time_of_day(fields[0]).zip(content).ok_or(Fault::Field)?;
    if fix.position.is_none() && date.is_some_and(|date| date.year() < FIRST_YEAR) {
        return Err(Fault::ClockNotSet);
    }
    Ok(Sentence {
        kind,
        time_of_day,
        date,
        fix,
    })
}

fn rmc(fields: [&str; 12]) -> Option<(Option<Date>, Fix)> {
    let [
        _,
        status,
        lat,
        north,
        lon,
        east,
        knots,
        course,
        date,
        _,
        _,
        mode,
    ] = fields;
    let date = match date {
        "" => None,
        _ if date.len() == 6 => Some(Date::strptime("%d%m%y", date).ok()?),
        _ => return None,
    };
    let mut fix = Fix::default();
    if matches!(status, "A" | "D") && mode != "N" {
        fix.position = position(lat, north, lon, east)?;
    }
    if fix.position.is_some() {
        fix.speed = optional(knots, |knots| quantity::speed(knots, SpeedUnit::Knots))?.flatten();
        fix.heading = optional(course, quantity::heading)?.flatten();
    }
    Some((date, fix))
}

fn gga(fields: [&str; 12]) -> Option<Fix> {
    let [_, lat, north, lon, east, quality, _, _, altitude, ..] = fields;
    let mut fix = Fix::default();
    if !matches!(quality, "" | "0") {
        fix.position = position(lat, north, lon, east)?;
    }
    if fix.position.is_some() {
        fix.altitude_m = optional(altitude, quantity::altitude)?;
    }
    Some(fix)
}

fn zda([_, day, month, year, ..]: [&str; 12]) -> Option<Date> {
    Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}

/// `None` for a bad field, and `Some(None)` for a blank one.
fn optional<T>(field: &str, convert: impl Fn(f64) -> quantity::Checked<T>) -> Option<Option<T>> {
    match field {
        "" => Some(None),
        _ => quantity::number(field).and_then(convert).ok().map(Some),
    }
}

/// From `hhmmss.sss`.
fn time_of_day(field: &str) -> Option<Millis> {
    let hour: u8 = field.get(..2)?.parse().ok()?;
    let minute: u8 = field.get(2..4)?.parse().ok()?;
    let second = quantity::number(&field[4..]).ok()?;
    let minutes = Millis::from(hour) * 60 + Millis::from(minute);
    (hour < 24 && minute < 60 && (0.0..61.0).contains(&second))
        .then(|| minutes * 60_000 + (second * 1000.0).round() as Millis)
}

fn position(lat: &str, north: &str, lon: &str, east: &str) -> Option<Option<Position>> {
    if lat.is_empty() && lon.is_empty() {
        return Some(None);
    }
    let lat = quantity::latitude(degrees(lat, north, ["N", "S"])?).ok()?;
    let lon = quantity::longitude(degrees(lon, east, ["E", "W"])?).ok()?;
    // A receiver may write zeros until it has a fix, and a clock.
    Some(Position::from_degrees(lat, lon).filter(|&it| it != Position::ZERO))
}

/// From `dddmm.mmmm`.
fn degrees(field: &str, side: &str, [positive, negative]: [&str; 2]) -> Option<f64> {
    let number = quantity::number(field).ok()?;
    let minutes = number % 100.0;
    let degrees = (number / 100.0).trunc() + minutes / 60.0;
    (number >= 0.0 && minutes <= 60.0 && [positive, negative].contains(&side))
        .then_some(if side == negative { -degrees } else { degrees })
}

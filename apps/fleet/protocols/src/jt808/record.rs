//! The bodies that hold fixes: positions, batches of them, and drivers' cards.

use jiff::civil::DateTime;
use jiff::tz::{TimeZone, offset};

use super::{id, text};
use crate::clock::Clock;
use crate::navigation::Navigation;
use crate::reader::{Reader, unsigned};
use crate::{Alarm, Badge, Fix, Malformed, Millis, Settings, Speed};

static CHINA: TimeZone = TimeZone::fixed(offset(8));

/// Of a position, before its extras.
const CORE_BYTES: usize = 28;

// Of a position's status.
const IGNITION: u32 = 1 << 0;
const HAS_FIX: u32 = 1 << 1;
const SOUTH: u32 = 1 << 2;
const WEST: u32 = 1 << 3;

/// Left out are the warnings ahead of an alarm (13, 14), and the bits that vendors use as they like.
const ALARM_BITS: [(u32, Alarm); 14] = [
    (1 << 0, Alarm::Sos),
    (1 << 1, Alarm::Overspeed),
    (1 << 2 | 1 << 18, Alarm::Fatigue),
    (1 << 3, Alarm::Danger),
    (1 << 4 | 1 << 5 | 1 << 6 | 1 << 24, Alarm::DeviceFault),
    (1 << 7, Alarm::LowPower),
    (1 << 8, Alarm::PowerCut),
    (1 << 19 | 1 << 22, Alarm::Other),
    (1 << 20 | 1 << 21 | 1 << 23, Alarm::Geofence),
    (1 << 25, Alarm::Fuel),
    (1 << 26 | 1 << 27, Alarm::Theft),
    (1 << 28, Alarm::Towing),
    (1 << 29, Alarm::Crash),
    (1 << 30, Alarm::Rollover),
];

pub struct Record<'a> {
    pub fix: Fix,
    pub navigation: Navigation,
    pub source: Source<'a>,
}

pub enum Source<'a> {
    Position {
        alarm_bits: u32,
        status_bits: u32,
        extras: Extras<'a>,
    },
    CardIn {
        name: &'a [u8],
        licence: &'a [u8],
    },
    CardOut,
}

/// Ids and values, as far as the bytes have that form. What is left is a vendor's own.
#[derive(Clone)]
pub struct Extras<'a>(pub &'a [u8]);

impl<'a> Iterator for Extras<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = Reader(self.0);
        let extra = (reader.u8().ok()?, reader.after_u8_length().ok()?);
        self.0 = reader.0;
        Some(extra)
    }
}

/// Whether the body cannot hold even one record.
pub fn is_too_short(id: u16, body: &[u8]) -> bool {
    body.len()
        < match id {
            id::POSITION => CORE_BYTES,
            id::BATCH => 3,
            _ => 7,
        }
}

pub fn read_all<'a>(
    id: u16,
    body: &'a [u8],
    settings: &Settings,
    received: Millis,
    mut each: impl FnMut(Record<'a>),
) -> Result<(), Malformed> {
    let zone = settings.time_zone.as_ref().unwrap_or(&CHINA);
    let clock = Clock { zone, received };
    match id {
        id::POSITION => position(body, clock, true).map(each),
        id::DRIVER_CARD => driver_card(body, clock).map(|record| record.into_iter().for_each(each)),
        id::BATCH => {
            let mut reader = Reader(body);
            let (count, _kind) = (reader.u16()?, reader.u8()?);
            let mut outcome = Ok(());
            for _ in 0..count {
                let read = position(reader.after_u16_length()?, clock, false).map(&mut each);
                outcome = outcome.and(read);
            }
            outcome
        }
        _ => Ok(()),
    }
}

/// One that is not live may have been stored for long.
fn position<'a>(body: &'a [u8], clock: Clock<'_>, is_live: bool) -> Result<Record<'a>, Malformed> {
    let mut reader = Reader(body);
    let (alarm_bits, status_bits) = (reader.u32()?, reader.u32()?);
    let degrees = |millionths: u32, negative| {
        let sign = if status_bits & negative == 0 {
            1.0
        } else {
            -1.0
        };
        Some(sign * f64::from(millionths) / 1e6)
    };
    let navigation = Navigation {
        claims_fix: status_bits & HAS_FIX != 0,
        lat: degrees(reader.u32()?, SOUTH),
        lon: degrees(reader.u32()?, WEST),
        // Unsigned by the standard, but no road is 32 km up, and some are below the sea.
        altitude_m: Some(reader.u16()?.cast_signed().into()),
        speed_kmh: Some(f64::from(reader.u16()?) / 10.0),
        heading: Some(reader.u16()?.into()),
    };
    let mut fix = navigation.to_fix(match reader.array::<6>()? {
        // A device has no date until its first fix, but may already raise an alarm.
        [0, 0, 0, ..] if is_live => clock.received,
        digits => time(digits, clock)?,
    });
    fix.ignition = Some(status_bits & IGNITION != 0);
    for (bits, alarm) in ALARM_BITS {
        if alarm_bits & bits != 0 {
            fix.alarms.insert(alarm);
        }
    }
    let extras = Extras(reader.0);
    fix.rpm = obd_rpm(extras.clone());
    for (id, value) in extras.clone() {
        add_extra(id, value, &mut fix);
    }
    Ok(Record {
        fix,
        navigation,
        source: Source::Position {
            alarm_bits,
            status_bits,
            extras,
        },
    })
}

/// Vendors reuse ids, so a value counts only if it has the right length too.
fn add_extra(id: u8, value: &[u8], fix: &mut Fix) {
    match (id, value.len()) {
        (0x01, 4) => fix.odometer_m = u32::try_from(unsigned(value) * 100).ok(),
        (0x02, 2) => fix.fuel_dl = Some(unsigned(value) as u16),
        // A recorder that is not wired up reads 0.
        (0x03, 2) if fix.speed.is_none() && value != [0, 0] => {
            fix.speed = Speed::from_kmh(unsigned(value) as f64 / 10.0);
        }
        (0x64 | 0x65 | 0x70, 47..) => {
            const ENDED: u8 = 2;
            let (state, kind) = (value[4], value[5]);
            if state != ENDED {
                fix.alarms.insert(regional_alarm(id, kind));
            }
        }
        (0x91, 22..) => fix.rpm = Some(unsigned(&value[2..4]) as u16),
        _ => {}
    }
}

/// One vendor's OBD values open with extra 80, whose length may or may not cover the others.
fn obd_rpm(mut extras: Extras) -> Option<u16> {
    let (_, opening) = extras.find(|(id, _)| *id == 0x80)?;
    let mut values = Extras(opening.get(1..)?).chain(extras);
    let (_, rpm) = values.find(|(id, _)| *id == 0x81)?;
    rpm.try_into().ok().map(u16::from_be_bytes)
}

/// From driver assistance (64), the driver's monitor (65) and the accelerometer (70).
fn regional_alarm(id: u8, kind: u8) -> Alarm {
    match (id, kind) {
        (0x64, _) => Alarm::Danger,
        (0x65, 1) => Alarm::Fatigue,
        (0x70, 1) => Alarm::HarshAcceleration,
        (0x70, 2) => Alarm::HarshBraking,
        (0x70, 3) => Alarm::HarshCornering,
        _ => Alarm::Other,
    }
}

/// `None` if the card could not be read.
fn driver_card<'a>(body: &'a [u8], clock: Clock<'_>) -> Result<Option<Record<'a>>, Malformed> {
    let mut reader = Reader(body);
    let (state, digits) = (reader.u8()?, reader.array()?);
    let (badge, source) = match state {
        1 if reader.u8()? != 0 => return Ok(None),
        1 => {
            let (name, licence) = (reader.after_u8_length()?, reader.bytes(20)?);
            match text(licence).as_str() {
                "" => return Ok(None),
                number => (Badge::of(number), Source::CardIn { name, licence }),
            }
        }
        2 => (Badge::SIGNED_OUT, Source::CardOut),
        _ => {
            return Err(Malformed::new(format!(
                "the driver's card has state {state}, not 1 (in) or 2 (out): the form of 2011 is not supported"
            )));
        }
    };
    let fix = Fix {
        time: time(digits, clock)?,
        badge: Some(badge),
        ..Fix::default()
    };
    Ok(Some(Record {
        fix,
        navigation: Navigation::default(),
        source,
    }))
}

/// From YYMMDDhhmmss in BCD.
fn time(digits: [u8; 6], clock: Clock<'_>) -> Result<Millis, Malformed> {
    let is_decimal = digits.iter().all(|byte| byte >> 4 < 10 && byte & 15 < 10);
    let [year, month, day, hour, minute, second] =
        digits.map(|byte| ((byte >> 4) * 10 + (byte & 15)).cast_signed());
    DateTime::new(2000 + i16::from(year), month, day, hour, minute, second, 0)
        .ok()
        .and_then(|local| clock.read(local))
        .filter(|_| is_decimal)
        .map(|time| time.as_millisecond())
        .ok_or_else(|| {
            Malformed::new(format!(
                "{} is no time as YYMMDDhhmmss",
                hex::encode(digits)
            ))
        })
}

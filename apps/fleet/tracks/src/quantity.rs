//! From a file's numbers to a fix's. An `Err` continues a sentence about the value: "…, which is".

use fleet_protocols::{Speed, SpeedUnit, rounded};

pub type Checked<T> = Result<T, &'static str>;

/// What phones write for a speed or a heading that they do not know.
const UNKNOWN: f64 = -1.0;

pub fn number(text: &str) -> Checked<f64> {
    let number = text.parse::<f64>().ok();
    number
        .filter(|number| number.is_finite())
        .ok_or("not a number")
}

pub fn latitude(degrees: f64) -> Checked<f64> {
    (degrees.abs() <= 90.0)
        .then_some(degrees)
        .ok_or("not a latitude from -90 to 90 degrees")
}

pub fn longitude(degrees: f64) -> Checked<f64> {
    (degrees.abs() <= 180.0)
        .then_some(degrees)
        .ok_or("not a longitude from -180 to 180 degrees")
}

pub fn speed(value: f64, unit: SpeedUnit) -> Checked<Option<Speed>> {
    if value == UNKNOWN {
        return Ok(None);
    }
    Speed::from_kmh(unit.to_kmh(value))
        .map(Some)
        .ok_or("not a speed from 0 to 655 km/h")
}

pub fn heading(degrees: f64) -> Checked<Option<u16>> {
    if degrees == UNKNOWN {
        Ok(None)
    } else if (-180.0..=360.0).contains(&degrees) {
        Ok(Some((degrees + 360.0).round() as u16 % 360))
    } else {
        Err("not a heading in degrees")
    }
}

pub fn altitude(metres: f64) -> Checked<i16> {
    rounded(metres).ok_or("not an altitude on a road")
}

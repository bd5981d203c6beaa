//! What a column's name says: its field and its unit.

use fleet_protocols::SpeedUnit;

use crate::{Field, LengthUnit};

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Unstated,
    Utc,
    Speed(SpeedUnit),
    Length(LengthUnit),
}

/// In lower case and without punctuation, the best first.
fn usual_names(field: Field) -> &'static [&'static str] {
    match field {
        Field::Time => &[
            "timestamp",
            "datetime",
            "fixtime",
            "time",
            "utctime",
            "utcdatetime",
            "utc",
            "localtime",
            "devicetime",
            "unixtime",
            "epoch",
            "recordedat",
            "ts",
        ],
        Field::Date => &["date", "utcdate", "localdate"],
        Field::Lat => &["latitude", "lat"],
        Field::Lon => &["longitude", "lon", "lng", "long"],
        Field::Valid => &["valid"],
        Field::Speed => &["speed", "vehiclespeed", "velocity", "spd"],
        Field::SpeedLimit => &["speedlimit", "roadspeedlimit", "postedspeed"],
        Field::Heading => &["heading", "course", "bearing"],
        Field::Altitude => &["altitude", "alt", "elevation", "ele"],
        Field::Rpm => &["rpm", "enginerpm", "enginespeed"],
        Field::Ignition => &["ignition", "ign"],
        Field::Odometer => &["odometer", "odo", "totalodometer"],
        Field::Driver => &["driverid", "driver", "badge"],
    }
}

/// What may follow a field's name.
fn unit_named(field: Field, suffix: &str) -> Option<Unit> {
    use Field::*;
    Some(match (field, suffix) {
        (_, "" | "raw")
        | (Time, "s" | "ms" | "local" | "iso" | "unix")
        | (Lat | Lon | Heading, "deg" | "degrees")
        | (Rpm, "rpm") => Unit::Unstated,
        (Time | Date, "utc" | "gmt") => Unit::Utc,
        (Speed | SpeedLimit, "kmh" | "kph" | "kmph" | "kmhr") => Unit::Speed(SpeedUnit::Kmh),
        (Speed | SpeedLimit, "mph" | "mih") => Unit::Speed(SpeedUnit::Mph),
        (Speed | SpeedLimit, "kn" | "kt" | "kts" | "knots") => Unit::Speed(SpeedUnit::Knots),
        (Speed | SpeedLimit, "ms" | "mps" | "meterssecond") => Unit::Speed(SpeedUnit::Mps),
        (Altitude | Odometer, "m" | "metres" | "meters") => Unit::Length(LengthUnit::M),
        (Altitude, "ft" | "feet") => Unit::Length(LengthUnit::Ft),
        (Odometer, "km") => Unit::Length(LengthUnit::Km),
        (Odometer, "mi" | "miles") => Unit::Length(LengthUnit::Mi),
        _ => return None,
    })
}

/// Leaves out case, spaces and punctuation. NULs stay, so that undecoded UTF-16 matches nothing.
pub fn plain(header: &str) -> String {
    header
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric() && c != '\0', "")
}

/// If `header` is a usual name of the field: its rank, of which the lowest is best, and its unit.
pub fn recognise(field: Field, header: &str) -> Option<(usize, Unit)> {
    let plain = plain(header);
    let names = usual_names(field);
    let (name, demotion) = plain
        .strip_prefix("gps")
        .map_or((&*plain, 0), |name| (name, names.len()));
    names.iter().enumerate().find_map(|(rank, usual)| {
        let unit = unit_named(field, name.strip_prefix(usual)?)?;
        Some((
            rank + demotion,
            if usual.starts_with("utc") {
                Unit::Utc
            } else {
                unit
            },
        ))
    })
}

/// The unit in any name, such as `Tempo (km/h)`.
pub fn unit_in(field: Field, header: &str) -> Unit {
    if let Some((_, unit)) = recognise(field, header) {
        return unit;
    }
    let separators = header.match_indices(|c: char| !c.is_alphanumeric());
    let mut starts = std::iter::once(0).chain(separators.map(|(at, _)| at));
    starts
        .find_map(|at| unit_named(field, &plain(&header[at..])))
        .unwrap_or(Unit::Unstated)
}

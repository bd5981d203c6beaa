//! What a device's messages do not say, and its operator must.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// Of one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Of times that name no zone. By default UTC+8 for JT/T 808, and else UTC.
    #[serde(with = "optional_time_zone_text")]
    pub time_zone: Option<TimeZone>,
    /// Of OsmAnd's query form. By default knots.
    pub speed_unit: Option<SpeedUnit>,
    /// Picks Teltonika's table of IO ids: `FMC640` and its kin have their own.
    pub model: Option<String>,
    /// Whether Teltonika records have an extra group of 16-byte values.
    pub wide_values: bool,
}

/// A unit of speed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum SpeedUnit {
    /// Kilometres an hour
    Kmh,
    /// Miles an hour
    Mph,
    /// Nautical miles an hour
    Knots,
    /// Metres a second
    Mps,
}

impl SpeedUnit {
    /// Converts a speed in this unit.
    pub fn to_kmh(self, speed: f64) -> f64 {
        speed
            * match self {
                Self::Kmh => 1.0,
                Self::Mph => 1.609_344,
                Self::Knots => 1.852,
                Self::Mps => 3.6,
            }
    }
}

/// Reads a name such as `Asia/Tokyo` or `UTC`, or an offset such as `+05:30`.
pub fn parse_time_zone(text: &str) -> Result<TimeZone, String> {
    // The library's parser also takes POSIX rules, by which `UTC+8` is eight hours *behind* UTC.
    let zone = if text.starts_with(['+', '-']) {
        DateTimeParser::new().parse_time_zone(text)
    } else {
        TimeZone::get(text)
    };
    zone.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        format!("{text:?} is no time zone: give a name such as Asia/Tokyo or UTC, or an offset such as +05:30")
    })
}

/// For `#[serde(with)]`: a time zone in the forms of [`parse_time_zone`].
pub mod time_zone_text {
    use jiff::fmt::temporal::DateTimePrinter;
    use jiff::tz::TimeZone;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    /// Writes its name, or else its offset.
    pub fn serialize<S: Serializer>(zone: &TimeZone, serializer: S) -> Result<S::Ok, S::Error> {
        let text = DateTimePrinter::new().time_zone_to_string(zone);
        serializer.serialize_str(&text.map_err(ser::Error::custom)?)
    }

    /// Reads a name or an offset.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TimeZone, D::Error> {
        super::parse_time_zone(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

mod optional_time_zone_text {
    use jiff::tz::TimeZone;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    struct Text(#[serde(with = "super::time_zone_text")] TimeZone);

    pub fn serialize<S: Serializer>(zone: &Option<TimeZone>, to: S) -> Result<S::Ok, S::Error> {
        zone.clone().map(Text).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<TimeZone>, D::Error> {
        Ok(Option::deserialize(from)?.map(|Text(zone)| zone))
    }
}

//! One report of a device, in the units that the analysis uses.

use geo::{Distance, Haversine, Point};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Milliseconds: since 1970 in UTC for a time, or else a length of time.
pub type Millis = i64;

/// What a device says of its vehicle at one time. Fixes are ordered by time, and then by content,
/// so that any set of them has one order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fix {
    /// By the device's clock.
    pub time: Millis,
    /// `None` without a satellite fix, whatever coordinates came with that.
    pub position: Option<Position>,
    /// `None` too if it comes from satellites, and there is no fix.
    pub speed: Option<Speed>,
    /// In degrees from north.
    pub heading: Option<u16>,
    /// Above the sea.
    pub altitude_m: Option<i16>,
    /// Whether the engine is switched on.
    pub ignition: Option<bool>,
    /// The engine's speed.
    pub rpm: Option<u16>,
    /// A counter of distance.
    pub odometer_m: Option<u32>,
    /// A counter of fuel.
    pub fuel_used_ml: Option<u32>,
    /// The tank's level.
    pub fuel_percent: Option<u8>,
    /// The tank's level, in tenths of a litre.
    pub fuel_dl: Option<u16>,
    /// The road's limit, if the device knows it.
    pub speed_limit: Option<Speed>,
    /// Those that hold at this time.
    pub alarms: Alarms,
    /// A driver has shown this, or [has left](Badge::SIGNED_OUT).
    pub badge: Option<Badge>,
}

/// A place in WGS-84, in units of 1e-7 degrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// North is positive.
    pub lat: i32,
    /// East is positive.
    pub lon: i32,
}

impl Position {
    /// What many devices send for want of a position.
    pub const ZERO: Self = Self { lat: 0, lon: 0 };

    /// `None` for what is not on the globe.
    pub fn from_degrees(lat: f64, lon: f64) -> Option<Self> {
        (lat.abs() <= 90.0 && lon.abs() <= 180.0).then(|| Self {
            lat: (lat * 1e7).round() as i32,
            lon: (lon * 1e7).round() as i32,
        })
    }

    /// The latitude in degrees.
    pub fn lat_degrees(self) -> f64 {
        f64::from(self.lat) / 1e7
    }

    /// The longitude in degrees.
    pub fn lon_degrees(self) -> f64 {
        f64::from(self.lon) / 1e7
    }
}

impl From<Position> for Point {
    fn from(position: Position) -> Self {
        Self::new(position.lon_degrees(), position.lat_degrees())
    }
}

/// Along a great circle.
pub fn distance_m(from: Position, to: Position) -> f64 {
    Haversine.distance(Point::from(from), Point::from(to))
}

/// In hundredths of a km/h.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Speed(pub u16);

impl Speed {
    /// `None` for what is negative, or beyond any road vehicle.
    pub fn from_kmh(kmh: f64) -> Option<Self> {
        (0.0..=655.0)
            .contains(&kmh)
            .then(|| Self((kmh * 100.0).round() as u16))
    }

    /// In km/h.
    pub fn kmh(self) -> f64 {
        f64::from(self.0) / 100.0
    }
}

/// The hash of a driver's key, card or id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Badge(pub u64);

impl Badge {
    /// The driver has taken the card out.
    pub const SIGNED_OUT: Self = Self(0);

    /// Case, width, surrounding space and how accents are composed do not count. Stored fixes hold
    /// this hash, so it cannot change.
    pub fn of(text: &str) -> Self {
        let plain = String::from_iter(text.trim().nfkc().flat_map(char::to_uppercase));
        Self(xxhash_rust::xxh3::xxh3_64(plain.as_bytes()).max(1))
    }
}

/// What a device can raise by itself. Stored fixes hold these by number, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Alarm {
    Sos,
    Overspeed,
    HarshAcceleration,
    HarshBraking,
    HarshCornering,
    Crash,
    Rollover,
    Fatigue,
    Danger,
    Towing,
    Theft,
    PowerCut,
    LowPower,
    Idling,
    Geofence,
    Fuel,
    DeviceFault,
    Other,
}

impl Alarm {
    /// In the order of their numbers.
    pub const ALL: [Self; 18] = [
        Self::Sos,
        Self::Overspeed,
        Self::HarshAcceleration,
        Self::HarshBraking,
        Self::HarshCornering,
        Self::Crash,
        Self::Rollover,
        Self::Fatigue,
        Self::Danger,
        Self::Towing,
        Self::Theft,
        Self::PowerCut,
        Self::LowPower,
        Self::Idling,
        Self::Geofence,
        Self::Fuel,
        Self::DeviceFault,
        Self::Other,
    ];
}

/// A set of [`Alarm`]s, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Alarms(pub u32);

impl Alarms {
    /// Adds one.
    pub fn insert(&mut self, alarm: Alarm) {
        self.0 |= 1 << alarm as u32;
    }

    /// Whether it has this one.
    pub fn contains(self, alarm: Alarm) -> bool {
        self.0 & 1 << alarm as u32 != 0
    }

    /// Those that it has.
    pub fn iter(self) -> impl Iterator<Item = Alarm> {
        let candidates = (u32::BITS - self.0.leading_zeros()) as usize;
        (Alarm::ALL.into_iter().take(candidates)).filter(move |&alarm| self.contains(alarm))
    }
}

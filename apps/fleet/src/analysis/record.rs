//! What the analysis finds. These are stored, so a new field goes at the end, with a default.

use std::fmt;

use fleet_protocols::{Alarm, Position};
use serde::{Deserialize, Serialize};

use crate::master::{Date, DrivingRules, Id};
use crate::time::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Violation(Violation),
    Leg(Leg),
    Interval(Interval),
    Hour(Hour),
    Sheet(Box<Sheet>),
}

/// Tells a record from the vehicle's others. A later version with the same key replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Violation {
        start: Millis,
        kind: Kind,
        zone: Id,
        driver: Id,
    },
    Leg {
        start: Millis,
        is_trip: bool,
    },
    Interval {
        start: Millis,
    },
    Hour {
        start: Millis,
        driver: Id,
    },
    Sheet {
        date: Date,
        driver: Id,
    },
}

impl Record {
    pub fn key(&self) -> Key {
        match *self {
            Self::Violation(ref violation) => violation.key(),
            Self::Leg(Leg { start, is_trip, .. }) => Key::Leg { start, is_trip },
            Self::Interval(Interval { start, .. }) => Key::Interval { start },
            Self::Hour(Hour { start, driver, .. }) => Key::Hour { start, driver },
            Self::Sheet(ref sheet) => Key::Sheet {
                date: sheet.date,
                driver: sheet.driver,
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Speeding,
    HarshAcceleration,
    HarshBraking,
    HarshCornering,
    Idling,
    OverRev,
    DangerZone,
    ContinuousDriving,
    DailyDriving,
    /// A stay in a zone that is no danger, and so no violation, though it is found in the same way.
    Visit,
    Alarm(Alarm),
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alarm(alarm) => f.write_str("alarm_").and_then(|()| alarm.serialize(f)),
            other => other.serialize(f),
        }
    }
}

/// An episode in which one rule was broken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    pub kind: Kind,
    pub zone: Id,
    pub driver: Id,
    pub start: Millis,
    pub end: Millis,
    /// Where it started.
    pub place: Option<Position>,
    /// The worst that was measured, in the unit of its kind.
    pub peak: Option<f64>,
    /// What applied at the peak.
    pub limit: Option<f64>,
    pub is_ongoing: bool,
    /// Whether it was found long after it happened.
    pub is_late: bool,
}

impl Violation {
    pub fn key(&self) -> Key {
        let Self {
            start,
            kind,
            zone,
            driver,
            ..
        } = *self;
        Key::Violation {
            start,
            kind,
            zone,
            driver,
        }
    }
}

/// A trip, or the stop between two.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    pub is_trip: bool,
    pub driver: Id,
    pub start: Millis,
    pub end: Millis,
    pub from: Option<Position>,
    pub to: Option<Position>,
    pub distance_m: f64,
    pub top_kmh: f64,
    pub rules: DrivingRules,
    pub is_ongoing: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Driving,
    Idling,
    #[default]
    Stopped,
}

/// A bar of the time chart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub activity: Activity,
    pub driver: Id,
    pub start: Millis,
    pub end: Millis,
}

/// What scores are made of. The fields are columns too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub fixes: u32,
    pub distance_m: f64,
    pub driving_ms: Millis,
    pub idling_ms: Millis,
    /// All the time above the limit, also where that was too short for a violation.
    pub speeding_ms: Millis,
    pub top_kmh: f64,
    pub fuel_ml: Option<u32>,
    pub speeding: u32,
    pub harsh_acceleration: u32,
    pub harsh_braking: u32,
    pub harsh_cornering: u32,
    pub idling: u32,
    pub over_rev: u32,
    pub danger_zone: u32,
    pub alarms: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hour {
    pub start: Millis,
    pub driver: Id,
    pub counts: Counts,
}

/// One driver's working day in one vehicle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub date: Date,
    pub driver: Id,
    pub counts: Counts,
    /// When the vehicle was first and last driven or idling.
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    pub from: Option<Position>,
    pub to: Option<Position>,
    pub break_ms: Millis,
    /// When it was last driven.
    pub halted: Option<Millis>,
    /// The first and last readings.
    pub odometer_m: Option<[u32; 2]>,
    /// The time driven in each band of [`Sheet::SPEED_BAND_KMH`].
    pub speeds_ms: Vec<Millis>,
    /// The time that the engine ran in each band of [`Sheet::RPM_BAND`].
    pub rpms_ms: Vec<Millis>,
}

impl Sheet {
    pub const SPEED_BAND_KMH: f64 = 10.0;
    pub const RPM_BAND: u16 = 250;
}

//! The keys of a report, which mean the same in a query and in JSON.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::time;
use crate::clock::Clock;
use crate::navigation::{Navigation, rounded};
use crate::{Alarm, Badge, Fix, Malformed, Millis, Settings, Speed, SpeedUnit};

static UTC: TimeZone = TimeZone::UTC;

/// A value that cannot be read counts as absent, except for the time: a guess would misplace the fix.
pub struct Report {
    pub navigation: Navigation,
    pub driver: Option<String>,
    timestamp: Option<String>,
    /// What does not come from satellites.
    sensors: Fix,
    unit: SpeedUnit,
}

impl Report {
    fn new(unit: SpeedUnit) -> Self {
        Self {
            navigation: Navigation {
                claims_fix: true,
                ..Navigation::default()
            },
            driver: None,
            timestamp: None,
            sensors: Fix::default(),
            unit,
        }
    }

    pub fn of_query(pairs: &[u8], settings: &Settings) -> Self {
        let mut report = Self::new(settings.speed_unit.unwrap_or(SpeedUnit::Knots));
        for (key, value) in form_urlencoded::parse(pairs) {
            report.set(&key, &value);
        }
        report
    }

    pub fn of_json(location: &Value) -> Result<Self, Malformed> {
        if !location.is_object() {
            return Err(Malformed::new("the body has no \"location\" object"));
        }
        let mut report = Self::new(SpeedUnit::Mps);
        // The later ones prevail.
        for object in [&location["extras"], location, &location["coords"]] {
            for (key, value) in object.as_object().into_iter().flatten() {
                if let Some(value) = scalar(value) {
                    report.set(key, &value);
                }
            }
        }
        Ok(report)
    }

    fn set(&mut self, key: &str, value: &str) {
        let value = value.trim();
        if value.is_empty() {
            return;
        }
        let (navigation, sensors) = (&mut self.navigation, &mut self.sensors);
        // Clients send -1 for what they do not know.
        let amount = || number(value).filter(|&amount| amount >= 0.0);
        let kmh = || amount().map(|speed| self.unit.to_kmh(speed));
        match key {
            "timestamp" => self.timestamp = Some(value.to_owned()),
            "lat" | "latitude" => navigation.lat = number(value),
            "lon" | "longitude" => navigation.lon = number(value),
            "location" => {
                if let Some((lat, lon)) = value.split_once(',') {
                    (navigation.lat, navigation.lon) = (number(lat), number(lon));
                }
            }
            "valid" => navigation.claims_fix = boolean(value).unwrap_or(true),
            "speed" => navigation.speed_kmh = kmh(),
            "bearing" | "heading" => navigation.heading = amount(),
            "altitude" => navigation.altitude_m = number(value),
            "ignition" => sensors.ignition = boolean(value),
            "rpm" => sensors.rpm = amount().and_then(rounded),
            "odometer" => sensors.odometer_m = amount().and_then(rounded),
            "fuel" => {
                sensors.fuel_percent = amount().and_then(rounded).filter(|&percent| percent <= 100)
            }
            "speed_limit" => {
                sensors.speed_limit = kmh().filter(|&kmh| kmh > 0.0).and_then(Speed::from_kmh)
            }
            "driverUniqueId" => self.driver = Some(value.to_owned()),
            "alarm" => {
                (value.split(',').filter_map(alarm)).for_each(|alarm| sensors.alarms.insert(alarm))
            }
            _ => {}
        }
    }

    pub fn to_fix(&self, settings: &Settings, received: Millis) -> Result<Fix, Malformed> {
        let zone = settings.time_zone.as_ref().unwrap_or(&UTC);
        let time = match &self.timestamp {
            Some(text) => time::parse(text, Clock { zone, received })?,
            None => received,
        };
        let Fix {
            position,
            speed,
            heading,
            altitude_m,
            ..
        } = self.navigation.to_fix(time);
        let badge = self.driver.as_deref().map(Badge::of);
        Ok(Fix {
            time,
            position,
            speed,
            heading,
            altitude_m,
            badge,
            ..self.sensors
        })
    }
}

/// As a query would have it.
pub fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "on" => Some(true),
        "false" | "0" | "off" => Some(false),
        _ => None,
    }
}

/// By Traccar's name or by ours.
fn alarm(name: &str) -> Option<Alarm> {
    Some(
        match name.trim().replace('_', "").to_ascii_lowercase().as_str() {
            "" | "none" | "null" | "false" | "0" => return None,
            "sos" => Alarm::Sos,
            "overspeed" => Alarm::Overspeed,
            "hardacceleration" | "harshacceleration" => Alarm::HarshAcceleration,
            "hardbraking" | "harshbraking" => Alarm::HarshBraking,
            "hardcornering" | "harshcornering" => Alarm::HarshCornering,
            "accident" | "crash" => Alarm::Crash,
            "rollover" => Alarm::Rollover,
            "fatiguedriving" | "fatigue" => Alarm::Fatigue,
            "danger" => Alarm::Danger,
            "tow" | "towing" => Alarm::Towing,
            "tampering" | "removing" | "theft" => Alarm::Theft,
            "powercut" => Alarm::PowerCut,
            "lowpower" | "lowbattery" => Alarm::LowPower,
            "idle" | "idling" => Alarm::Idling,
            "geofence" | "geofenceenter" | "geofenceexit" => Alarm::Geofence,
            "fuelleak" | "fuel" => Alarm::Fuel,
            "fault" | "gpsantennacut" | "devicefault" => Alarm::DeviceFault,
            _ => Alarm::Other,
        },
    )
}

//! What every protocol says of its frames and records, as JSON.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::navigation::Navigation;
use crate::{Badge, Fix, Millis, Speed};

/// Stands for the time of receipt, which a description does not know. It is shown as null.
pub const NO_TIME: Millis = Millis::MIN;

#[derive(Default)]
pub struct Description {
    pub frames: Vec<Value>,
    pub records: Vec<Value>,
}

impl Description {
    /// `details` is an object of what only this protocol has.
    pub fn add_record(&mut self, sent: &Navigation, fix: &Fix, details: Value) {
        let time = Timestamp::from_millisecond(fix.time).ok();
        let valid = fix.position.is_some();
        let mut record = json!({
            "time": time.map(|time| time.to_string()),
            "valid": valid,
            "lat": sent.lat.map(without_negative_zero),
            "lon": sent.lon.map(without_negative_zero),
            "speed_kmh": sent.speed_kmh,
            "heading": sent.heading,
            "altitude_m": sent.altitude_m,
            "alarms": fix.alarms.iter().collect::<Vec<_>>(),
        });
        let sensors = json!({
            "vehicle_speed_kmh": fix.speed.filter(|_| !valid).map(Speed::kmh),
            "ignition": fix.ignition,
            "rpm": fix.rpm,
            "odometer_m": fix.odometer_m,
            "fuel_used_ml": fix.fuel_used_ml,
            "fuel_percent": fix.fuel_percent,
            "fuel_l": fix.fuel_dl.map(|tenths| f64::from(tenths) / 10.0),
            "speed_limit_kmh": fix.speed_limit.map(Speed::kmh),
            "signed_out": (fix.badge == Some(Badge::SIGNED_OUT)).then_some(true),
        });
        add_present(&mut record, sensors);
        add_present(&mut record, details);
        self.records.push(record);
    }
}

/// Adds to an object the fields of another that are not null.
pub fn add_present(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

fn without_negative_zero(number: f64) -> f64 {
    number + 0.0
}

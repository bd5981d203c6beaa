//! What a satellite receiver says, and how much of that a fix believes.

use crate::{Fix, Millis, Position, Speed};

/// As the device sent it.
#[derive(Clone, Copy, Default)]
pub struct Navigation {
    /// Without a fix, devices send zeros or old values.
    pub claims_fix: bool,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub speed_kmh: Option<f64>,
    pub heading: Option<f64>,
    pub altitude_m: Option<f64>,
}

impl Navigation {
    /// Coordinates that are not on the globe discredit all that came with them.
    #[inline]
    pub fn to_fix(self, time: Millis) -> Fix {
        let position = (self.lat.zip(self.lon)).map(|(lat, lon)| Position::from_degrees(lat, lon));
        if !self.claims_fix || position == Some(None) {
            return Fix {
                time,
                ..Fix::default()
            };
        }
        Fix {
            time,
            position: position.flatten(),
            speed: self.speed_kmh.and_then(Speed::from_kmh),
            heading: (self.heading.and_then(rounded::<u16>))
                .filter(|&degrees| degrees <= 360)
                .map(|degrees| degrees % 360),
            altitude_m: self.altitude_m.and_then(rounded),
            ..Fix::default()
        }
    }
}

/// `None` if it does not fit.
pub fn rounded<T: TryFrom<i64>>(number: f64) -> Option<T> {
    T::try_from(number.round() as i64)
        .ok()
        .filter(|_| number.is_finite())
}

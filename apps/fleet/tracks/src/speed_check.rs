//! Compares a file's speeds with the distances between its fixes, which shows a wrong unit.

use fleet_protocols::{Fix, Millis, Position, distance_m};

/// Over less, the noise in positions adds distance.
const SHORTEST_LEG: Millis = 10_000;
/// Over more, a straight line is too far from the road.
const LONGEST_STEP: Millis = 120_000;
/// Below this, a vehicle may stand while its position wanders.
const LEAST_KMH: f64 = 2.0;
const LEAST_METRES: f64 = 100.0;
/// The nearest other unit, mph, is out by a factor of 1.61.
const TOLERANCE: f64 = 0.2;

pub enum Verdict {
    Agrees,
    /// The distances are this many times what the speeds add up to.
    Differs(f64),
    TooLittleMovement,
}

#[derive(Default)]
pub struct SpeedCheck {
    has_moved: bool,
    last: Option<Sample>,
    leg: Option<Leg>,
    by_speed_m: f64,
    by_position_m: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    time: Millis,
    position: Position,
    kmh: f64,
}

/// Ends only where the position changes, as some loggers repeat one for many seconds.
struct Leg {
    start: Sample,
    by_speed_m: f64,
}

impl SpeedCheck {
    pub fn add(&mut self, fix: &Fix) {
        let Some(speed) = fix.speed else { return };
        self.has_moved |= speed.0 > 0;
        let Some(position) = fix.position.filter(|&it| it != Position::ZERO) else {
            return;
        };
        let now = Sample {
            time: fix.time,
            position,
            kmh: speed.kmh(),
        };
        let last = self.last.replace(now);
        if let (Some(last), Some(leg)) = (last, &mut self.leg)
            && (now.time - last.time).abs() <= LONGEST_STEP
        {
            leg.by_speed_m += metres((last.kmh + now.kmh) / 2.0, now.time - last.time);
            let duration = now.time - leg.start.time;
            if duration.abs() < SHORTEST_LEG || position == last.position {
                return;
            }
            if leg.by_speed_m >= metres(LEAST_KMH, duration) {
                self.by_speed_m += leg.by_speed_m;
                self.by_position_m += distance_m(leg.start.position, position);
            }
        }
        self.leg = Some(Leg {
            start: now,
            by_speed_m: 0.0,
        });
    }

    /// A note, if speeds whose unit is stated do not fit the positions.
    pub fn doubt(&self) -> Option<String> {
        let Verdict::Differs(ratio) = self.verdict() else {
            return None;
        };
        Some(format!(
            "the distances between the fixes are {ratio:.2} times what the speeds add up to; \
             check their unit (--speed-unit)"
        ))
    }

    pub fn verdict(&self) -> Verdict {
        let ratio = self.by_position_m / self.by_speed_m;
        if !self.has_moved {
            // Zero is zero in any unit.
            Verdict::Agrees
        } else if self.by_position_m < LEAST_METRES {
            Verdict::TooLittleMovement
        } else if (ratio - 1.0).abs() <= TOLERANCE {
            Verdict::Agrees
        } else {
            Verdict::Differs(ratio)
        }
    }
}

fn metres(kmh: f64, duration: Millis) -> f64 {
    kmh * duration.abs() as f64 / 3600.0
}

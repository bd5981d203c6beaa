//! Whether a change of position is a drive, or drift.

use super::{CREEP, KMH_PER_MPS, PARKED_DRIFT_M, STALE_FOR, Step, TOP_SPEED_MPS};
use crate::analysis::SILENCE;
use crate::time::{HOUR, MINUTE, Millis};

/// How far a standing vehicle's position may wander, if there is no speed to go by.
const DRIFT_M: f64 = 50.0;
/// A silence was a drive if the vehicle has got so far in it, in km/h, and it was no longer than this.
const SILENT_DRIVE: (f64, Millis) = (10.0, 12 * HOUR);

/// To a position that is believed.
pub(super) struct Shift {
    /// The time since the fix before.
    pub length: Millis,
    /// From the anchor.
    pub away_m: f64,
    pub implied_kmh: f64,
    /// Whether it is the last position again.
    pub is_stale: bool,
    /// Since that was first reported.
    pub unchanged_for: Millis,
    pub is_switched_off: bool,
}

impl Shift {
    /// Notes in `step` how the vehicle has moved, and returns whether it has left its anchor.
    pub(super) fn judge(&self, was_moving: bool, step: &mut Step) -> bool {
        let is_far = self.away_m > PARKED_DRIFT_M;
        if self.length > SILENCE {
            let (slowest, longest) = SILENT_DRIVE;
            step.has_moved = is_far && self.implied_kmh >= slowest && self.length <= longest;
            is_far
        } else if step.reported_kmh.is_some() {
            let has_left = step.has_moved || is_far;
            // A speed at one end says little of a long span.
            step.has_moved = has_left && (self.length <= MINUTE || self.implied_kmh >= CREEP);
            has_left
        } else {
            self.judge_without_speed(was_moving, step)
        }
    }

    fn judge_without_speed(&self, was_moving: bool, step: &mut Step) -> bool {
        let drift_m = match self.is_switched_off {
            true => PARKED_DRIFT_M,
            false => DRIFT_M,
        };
        let (is_far, is_fast) = (self.away_m > drift_m, self.implied_kmh >= CREEP);
        let may_lag = self.is_stale && self.unchanged_for < STALE_FOR && self.length < STALE_FOR;
        step.has_moved = was_moving && (is_fast || may_lag) || is_far && is_fast;
        step.is_moving = Some(step.has_moved);
        step.kmh = match step.has_moved {
            true => Some(self.implied_kmh)
                .filter(|&kmh| !self.is_stale && kmh <= TOP_SPEED_MPS * KMH_PER_MPS),
            false => Some(0.0),
        };
        step.has_moved || is_far
    }
}

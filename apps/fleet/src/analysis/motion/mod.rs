//! Where a vehicle really is and how it moves, given positions that jump, drift and go stale.

mod doubt;
mod leap;
mod shift;

use fleet_protocols::{Fix, Position, distance_m};
pub(super) use leap::Leap;
use serde::{Deserialize, Serialize};

use super::SILENCE;
use crate::time::{HOUR, MINUTE, Millis, SECOND, seconds};
use doubt::Doubt;
use shift::Shift;

pub(super) const TOP_SPEED_MPS: f64 = 70.0;
const KMH_PER_MPS: f64 = 3.6;
/// A reported speed that changes faster than this, in km/h a second, is a glitch.
const MOST_GAIN: f64 = 21.0;
const MOST_LOSS: f64 = 42.0;
const SPEED_ERROR_KMH: f64 = 10.0;

/// Below this, in km/h, a vehicle stands. With the ignition off, noise is likelier than movement.
const CREEP: f64 = 3.0;
const CREEP_WITHOUT_IGNITION: f64 = 10.0;

/// 0/0 is a place only beside another this near.
const NEAR_ZERO_M: f64 = 10_000.0;

const POSITION_ERROR_M: f64 = 100.0;
/// How far a standing vehicle's position may wander.
pub(super) const PARKED_DRIFT_M: f64 = 200.0;
/// Some devices repeat a position for about this long while they move.
const STALE_FOR: Millis = 20 * SECOND;

/// A vehicle that loses the satellites at this speed in km/h, or more, is taken to drive on, for up to this long.
const TUNNEL: (f64, Millis) = (20.0, 30 * MINUTE);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Motion {
    seen: Option<Sighting>,
    /// Distance counts from here. It stays behind while the vehicle stands, so drift adds none.
    /// There is none while all that has been seen is 0/0.
    anchor: Option<Position>,
    /// By the reported speeds, since the position last changed.
    rolled_m: f64,
    doubt: Option<Doubt>,
    /// The last reported speed that was believed, in km/h.
    speed: Option<(f64, Millis)>,
    is_moving: bool,
}

/// A position, and when it was first and last reported.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Sighting {
    position: Position,
    since: Millis,
    time: Millis,
}

impl Sighting {
    /// For how long the vehicle may have been past this position when it was last reported.
    fn stale_for(self) -> Millis {
        (self.time - self.since).min(STALE_FOR)
    }

    fn then(self, next: Self) -> Self {
        let since = if next.position == self.position {
            self.since
        } else {
            next.since
        };
        Self { since, ..next }
    }
}

/// Over the whole time between two fixes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ignition {
    MaybeOn,
    /// If the vehicle moves, it is on a ferry or in tow.
    Off,
    /// Said to be off, by a device that may always say so.
    NeverOn,
}

/// What a fix shows of the time since the one before it.
#[derive(Default)]
pub(super) struct Step {
    pub distance_m: f64,
    pub has_moved: bool,
    /// The fix's own, if it is believed.
    pub position: Option<Position>,
    pub reported_kmh: Option<f64>,
    /// That, or else what the positions imply.
    pub kmh: Option<f64>,
    /// Whether the vehicle is in motion at the fix, if that can be told.
    pub is_moving: Option<bool>,
    pub leap: Option<Leap>,
}

impl Motion {
    pub(super) fn position(&self) -> Option<Position> {
        self.anchor.and(self.seen).map(|seen| seen.position)
    }

    pub(super) fn may_leap_to(&self, fix: &Fix) -> bool {
        // So many units of latitude and longitude together are less than a leap's least length.
        const NEAR: u64 = (PARKED_DRIFT_M * 80.0) as u64;
        self.position().zip(fix.position).is_some_and(|(from, to)| {
            u64::from(from.lat.abs_diff(to.lat)) + u64::from(from.lon.abs_diff(to.lon)) > NEAR
        })
    }

    /// `length` is the time since the fix before.
    pub(super) fn step(&mut self, fix: &Fix, length: Millis, ignition: Ignition) -> Step {
        let mut fix = *fix;
        let is_far = |from| distance_m(from, Position::ZERO) > NEAR_ZERO_M;
        if fix.position == Some(Position::ZERO) && self.position().is_some_and(is_far) {
            (fix.position, fix.speed) = (None, fix.speed.filter(|speed| speed.0 > 0));
        }
        let creep = match ignition {
            Ignition::MaybeOn => CREEP,
            Ignition::NeverOn => CREEP_WITHOUT_IGNITION,
            Ignition::Off => f64::INFINITY,
        };
        let before = self.speed.filter(|&(_, then)| fix.time - then <= SILENCE);
        let reported_kmh = self.believe_speed(&fix);
        if let Some((kmh, (before, then))) = reported_kmh.zip(before) {
            self.rolled_m += (kmh + before) / 2.0 / KMH_PER_MPS * seconds(fix.time - then);
        }
        let was_rolling =
            before.is_some_and(|(kmh, then)| kmh >= creep && then >= fix.time - length);
        let is_rolling = reported_kmh.map(|kmh| kmh >= creep);
        let mut step = Step {
            has_moved: length <= SILENCE && (was_rolling || is_rolling == Some(true)),
            reported_kmh,
            kmh: reported_kmh,
            is_moving: is_rolling,
            ..Step::default()
        };
        if let Some(position) = fix.position {
            self.go_to(position, fix.time, length, ignition, &mut step);
        } else if fix.speed.is_none() && self.is_moving {
            let (slowest, longest) = TUNNEL;
            let is_in_tunnel = |(kmh, then)| kmh >= slowest && fix.time - then <= longest;
            step.has_moved |= length <= SILENCE && self.speed.is_some_and(is_in_tunnel);
            let has_lost_sight = self.seen.is_none_or(|seen| fix.time - seen.time > MINUTE);
            step.is_moving = (has_lost_sight && !step.has_moved).then_some(false);
        }
        if ignition == Ignition::Off {
            (step.has_moved, step.is_moving, step.distance_m) = (false, Some(false), 0.0);
            step.kmh = step.kmh.map(|_| 0.0);
            step.reported_kmh = step.reported_kmh.map(|_| 0.0);
        }
        if let Some(leap) = &mut step.leap {
            leap.counted_m = step.distance_m;
        }
        self.is_moving = step.is_moving.unwrap_or(self.is_moving);
        step
    }

    fn believe_speed(&mut self, fix: &Fix) -> Option<f64> {
        let kmh = fix.speed?.kmh();
        let follows = self.speed.is_none_or(|(before, then)| {
            let most = if kmh > before { MOST_GAIN } else { MOST_LOSS };
            (kmh - before).abs() <= SPEED_ERROR_KMH + most * seconds(fix.time - then)
        });
        (follows && kmh <= TOP_SPEED_MPS * KMH_PER_MPS)
            .then(|| self.speed.insert((kmh, fix.time)).0)
    }

    fn go_to(
        &mut self,
        position: Position,
        time: Millis,
        length: Millis,
        ignition: Ignition,
        step: &mut Step,
    ) {
        let is_switched_off = ignition != Ignition::MaybeOn;
        let here = Sighting {
            position,
            since: time,
            time,
        };
        let jump_m = self
            .seen
            .map_or(f64::INFINITY, |seen| distance_m(seen.position, position));
        let is_first =
            self.anchor.is_none() && (position == Position::ZERO || jump_m > NEAR_ZERO_M);
        let Some(seen) = self.seen.filter(|_| !is_first) else {
            step.position = (position != Position::ZERO).then_some(position);
            (self.seen, self.anchor, self.doubt) = (Some(here), step.position, None);
            return;
        };

        let anchor = *self.anchor.get_or_insert(seen.position);
        let is_parked = is_switched_off && !step.has_moved && length <= SILENCE;
        if jump_m > self.reach_m(seen, time, step.reported_kmh.is_some(), is_parked) {
            return self.doubt(seen, here, jump_m, step);
        }
        (self.doubt, step.position) = (None, Some(position));
        if jump_m > PARKED_DRIFT_M + 1.5 * self.rolled_m {
            let is_sudden = is_switched_off || length <= MINUTE;
            step.leap = Some(Leap {
                from: seen.position,
                to: position,
                time,
                counted_m: 0.0,
                is_sudden,
            });
        }
        let is_stale = position == seen.position;
        self.seen = Some(seen.then(here));
        if !is_stale {
            self.rolled_m = 0.0;
        }

        let away_m = if anchor == seen.position {
            jump_m
        } else {
            distance_m(anchor, position)
        };
        let implied_kmh =
            KMH_PER_MPS * jump_m / seconds(time - seen.time + seen.stale_for()).max(1.0);
        let shift = Shift {
            length,
            away_m,
            implied_kmh,
            is_stale,
            unchanged_for: time - seen.since,
            is_switched_off,
        };
        let has_left = shift.judge(self.is_moving, step);
        if has_left {
            self.anchor = Some(position);
            // Who knows how it got here, if it was not heard of for long.
            step.distance_m = if step.has_moved || length <= HOUR {
                away_m
            } else {
                0.0
            };
        }
    }

    /// How far from its last sighting the vehicle can be.
    fn reach_m(&self, seen: Sighting, time: Millis, has_speed: bool, is_parked: bool) -> f64 {
        let unseen = seconds(time - self.doubt.map_or(seen.time, |doubt| doubt.last.time));
        let unknown_m = if is_parked {
            0.0
        } else if has_speed {
            // To speed up and slow down again at 2 m/s², between two fixes.
            (unseen * unseen / 2.0).min(TOP_SPEED_MPS * unseen)
        } else {
            TOP_SPEED_MPS * (unseen + seconds(seen.stale_for()))
        };
        POSITION_ERROR_M + 1.5 * self.rolled_m + unknown_m
    }
}

//! Where a vehicle really is and how it moves, given positions that jump, drift and go stale.

use fleet_protocols::{Fix, Position};
use serde::{Deserialize, Serialize};

use super::SILENCE;
use crate::master::distance_m;
use crate::time::{HOUR, MINUTE, Millis, SECOND, seconds};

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
/// How far a standing vehicle's position may wander, if there is no speed to go by, and if there is.
const DRIFT_M: f64 = 50.0;
pub(super) const PARKED_DRIFT_M: f64 = 200.0;
/// Some devices repeat a position for about this long while they move.
const STALE_FOR: Millis = 20 * SECOND;

/// Positions that were taken for a jump are believed when so many have agreed for so long.
const WITNESSES: u8 = 3;
const WITNESSED_FOR: Millis = 30 * SECOND;

/// A vehicle that loses the satellites at this speed in km/h, or more, is taken to drive on, for up to this long.
const TUNNEL: (f64, Millis) = (20.0, 30 * MINUTE);

/// A silence was a drive if the vehicle has got so far in it, in km/h, and it was no longer than this.
const SILENT_DRIVE: (f64, Millis) = (10.0, 12 * HOUR);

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

/// Positions in a row that agree with each other, and not with the last that was believed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Doubt {
    began: Millis,
    last: Sighting,
    count: u8,
    path_m: f64,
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

/// A move that is possible, and that no reported speed bears out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Leap {
    from: Position,
    to: Position,
    time: Millis,
    pub counted_m: f64,
    /// Whether a real drive there and back, with just one fix in it, is unlikely at any speed.
    is_sudden: bool,
}

impl Leap {
    pub(super) fn is_disproved_by(&self, next: &Fix) -> bool {
        next.position.is_some_and(|next_place| {
            let (out_m, back_m) = (
                distance_m(self.from, self.to),
                distance_m(self.to, next_place),
            );
            let is_detour = 1.5 * distance_m(self.from, next_place) < out_m.min(back_m);
            is_detour && (self.is_sudden || back_m > TOP_SPEED_MPS * seconds(next.time - self.time))
        })
    }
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
        let has_left = if length > SILENCE {
            let (slowest, longest) = SILENT_DRIVE;
            let has_left = away_m > PARKED_DRIFT_M;
            step.has_moved = has_left && implied_kmh >= slowest && length <= longest;
            has_left
        } else if step.reported_kmh.is_some() {
            let has_left = step.has_moved || away_m > PARKED_DRIFT_M;
            // A speed at one end says little of a long span.
            step.has_moved = has_left && (length <= MINUTE || implied_kmh >= CREEP);
            has_left
        } else {
            let drift_m = if is_switched_off {
                PARKED_DRIFT_M
            } else {
                DRIFT_M
            };
            let goes_on = self.is_moving
                && (implied_kmh >= CREEP
                    || is_stale && time - seen.since < STALE_FOR && length < STALE_FOR);
            step.has_moved = goes_on || away_m > drift_m && implied_kmh >= CREEP;
            step.is_moving = Some(step.has_moved);
            step.kmh = match step.has_moved {
                true => (!is_stale)
                    .then_some(implied_kmh)
                    .filter(|&kmh| kmh <= TOP_SPEED_MPS * KMH_PER_MPS),
                false => Some(0.0),
            };
            step.has_moved || away_m > drift_m
        };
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

    fn doubt(&mut self, seen: Sighting, here: Sighting, jump_m: f64, step: &mut Step) {
        let longer = self.doubt.and_then(
            |Doubt {
                 began,
                 last,
                 count,
                 path_m,
             }| {
                let further_m = distance_m(last.position, here.position);
                let reach_m = POSITION_ERROR_M
                    + TOP_SPEED_MPS * seconds(here.time - last.time + last.stale_for());
                (further_m <= reach_m).then_some(Doubt {
                    began,
                    last: last.then(here),
                    count: count.saturating_add(1),
                    path_m: path_m + further_m,
                })
            },
        );
        let doubt = longer.unwrap_or(Doubt {
            began: here.time,
            last: here,
            count: 1,
            path_m: 0.0,
        });
        let lasted = here.time - doubt.began;
        if doubt.count < WITNESSES || lasted < WITNESSED_FOR {
            self.doubt = Some(doubt);
            return;
        }
        // If they move fast enough to explain the jump, it is the reported speed that is wrong.
        let explained_m = 1.5 * doubt.path_m * (here.time - seen.time) as f64 / lasted as f64;
        step.distance_m = match doubt.path_m > PARKED_DRIFT_M {
            true if jump_m <= explained_m => jump_m,
            true => self.rolled_m.max(doubt.path_m),
            false if step.has_moved => self.rolled_m,
            false => 0.0,
        };
        step.position = Some(here.position);
        (self.seen, self.anchor) = (Some(here), Some(here.position));
        (self.doubt, self.rolled_m) = (None, 0.0);
    }
}

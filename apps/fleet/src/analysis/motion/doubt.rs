//! Positions that the vehicle cannot have reached, until enough of them agree.

use fleet_protocols::distance_m;
use serde::{Deserialize, Serialize};

use super::{Motion, PARKED_DRIFT_M, POSITION_ERROR_M, Sighting, Step, TOP_SPEED_MPS};
use crate::time::{Millis, SECOND, seconds};

/// They are believed when so many have agreed for so long.
const WITNESSES: u8 = 3;
const WITNESSED_FOR: Millis = 30 * SECOND;

/// Positions in a row that agree with each other, and not with the last that was believed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    began: Millis,
    pub last: Sighting,
    count: u8,
    path_m: f64,
}

impl Doubt {
    /// `None` if this one does not agree.
    fn and(self, here: Sighting) -> Option<Self> {
        let further_m = distance_m(self.last.position, here.position);
        let unseen = seconds(here.time - self.last.time + self.last.stale_for());
        (further_m <= POSITION_ERROR_M + TOP_SPEED_MPS * unseen).then_some(Self {
            began: self.began,
            last: self.last.then(here),
            count: self.count.saturating_add(1),
            path_m: self.path_m + further_m,
        })
    }
}

impl Motion {
    pub(super) fn doubt(&mut self, seen: Sighting, here: Sighting, jump_m: f64, step: &mut Step) {
        let doubt = self.doubt.and_then(|it| it.and(here)).unwrap_or(Doubt {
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

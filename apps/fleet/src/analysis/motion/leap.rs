//! A move that only the next fix can tell from a wrong position.

use fleet_protocols::{Fix, Position, distance_m};
use serde::{Deserialize, Serialize};

use super::TOP_SPEED_MPS;
use crate::time::{Millis, seconds};

/// A move that is possible, and that no reported speed bears out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leap {
    pub(super) from: Position,
    pub(super) to: Position,
    pub(super) time: Millis,
    pub counted_m: f64,
    /// Whether a real drive there and back, with just one fix in it, is unlikely at any speed.
    pub(super) is_sudden: bool,
}

impl Leap {
    pub fn is_disproved_by(&self, next: &Fix) -> bool {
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

//! How fast the tasks sweep their state, and so which stored transactions can go.
//!
//! The sweep writes as many bytes as the changes did. A commit thus costs twice what changed, and
//! the store holds two cycles at most, each of about twice the live state.

use serde::{Deserialize, Serialize};

use crate::state::Sweep;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compaction {
    /// The transactions from this one on hold all the state.
    pub base: u64,
    /// The one that began the latest cycle, and the share of that cycle that is left.
    pub cycle: u64,
    pub left: f64,
    /// The bytes that the sweep has yet to make up for.
    pub debt: u64,
    pub live_bytes: u64,
}

impl Compaction {
    /// Plans transaction `id`'s sweep. With `everything`, that one alone is to hold all the state.
    pub(super) fn advance(&mut self, id: u64, everything: bool, least: u64) -> Sweep {
        let begins_cycle = everything || self.left <= 0.0;
        if begins_cycle {
            (self.cycle, self.left) = (id, 1.0);
        }
        let step = std::mem::take(&mut self.debt).max(least) as f64 / self.live_bytes.max(1) as f64;
        let share = if everything {
            1.0
        } else {
            (step / self.left).min(1.0)
        };
        self.left *= 1.0 - share;
        if self.left <= 0.0 {
            self.base = self.cycle;
        }
        Sweep {
            begins_cycle,
            share,
        }
    }
}

//! The run's time: milliseconds from its start, which is a whole second of the wall clock.

use std::time::{Duration, Instant, SystemTime};

use fleet_protocols::Millis;

use crate::options::millis;

pub struct Clock {
    /// Since 1970.
    pub start: Millis,
    made: Instant,
    made_since_1970: Duration,
}

impl Clock {
    /// Reads below zero for at least `lead`.
    pub fn starting_after(lead: Millis) -> Self {
        let made_since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            start: ((millis(made_since_1970) + lead) / 1000 + 1) * 1000,
            made: Instant::now(),
            made_since_1970,
        }
    }

    pub fn now(&self) -> Millis {
        millis(self.made_since_1970 + self.made.elapsed()) - self.start
    }
}

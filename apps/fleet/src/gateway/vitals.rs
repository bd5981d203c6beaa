//! How a gateway is doing, for its load balancer and for the cluster's console.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::places::Places;
use crate::raw_log::Intake;

/// A write that takes longer than this is in trouble.
const LONGEST_WRITE: Duration = Duration::from_secs(3);

pub struct Vitals {
    intake: Arc<Intake>,
    places: Arc<Places>,
    is_leaving: AtomicBool,
}

/// Why devices should go to another gateway.
pub enum Trouble {
    Leaving,
    /// With the cause, once that is known.
    LogIsAway(Option<String>),
}

impl Vitals {
    pub(super) fn new(intake: Arc<Intake>, places: Arc<Places>) -> Self {
        Self {
            intake,
            places,
            is_leaving: AtomicBool::new(false),
        }
    }

    pub fn trouble(&self) -> Option<Trouble> {
        if self.is_leaving.load(Relaxed) {
            return Some(Trouble::Leaving);
        }
        let since = self.intake.waiting_since()?;
        (since.elapsed() > LONGEST_WRITE)
            .then(|| Trouble::LogIsAway(self.intake.trouble_since(since)))
    }

    /// Those of Teltonika and JT/T 808 devices.
    pub fn connections(&self) -> usize {
        self.places.count()
    }

    /// Since it started.
    pub fn messages(&self) -> u64 {
        self.intake.items()
    }

    pub fn announce_leaving(&self) {
        self.is_leaving.store(true, Relaxed);
    }
}

/// The alternate form has the cause, which may name servers.
impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaving => out.write_str("it is stopping"),
            Self::LogIsAway(Some(cause)) if out.alternate() => out.write_str(cause),
            Self::LogIsAway(_) => out.write_str("the raw log does not answer"),
        }
    }
}

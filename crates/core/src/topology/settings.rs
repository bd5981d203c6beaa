use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use super::TopologyError;

/// What a source promises about each record. A spout chooses per tuple, by giving an id or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guarantee {
    /// Records are not tracked, and their position is committed as soon as they are read.
    AtMostOnce,
    /// Each record has a tuple tree, and is replayed until that tree is complete.
    #[default]
    AtLeastOnce,
}

/// What holds for a whole topology. `Topology`'s setters document each field.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub guarantee: Guarantee,
    pub timeout: Duration,
    pub threads: usize,
    /// `None` keeps them in memory, for tests.
    pub dead_letters: Option<PathBuf>,
    pub reject_limit: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            guarantee: Guarantee::default(),
            timeout: Duration::from_secs(30),
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            dead_letters: Some("dead-letters.jsonl".into()),
            reject_limit: 0.9,
        }
    }
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<(), TopologyError> {
        let problem = if self.timeout.is_zero() {
            "the timeout must be longer than zero"
        } else if !(1..=1024).contains(&self.threads) {
            "the number of threads must be from 1 to 1024"
        } else if !(0.0..=1.0).contains(&self.reject_limit) {
            "the reject limit must be a share from 0 to 1"
        } else {
            return Ok(());
        };
        Err(TopologyError::Setting(problem))
    }
}

//! What a row of the table compares, and when it meets its target.

use std::fmt;

use super::job::Job;
use super::samples::Metric;

pub struct Row {
    /// The name for `--only`. Adjacent rows may share it.
    pub case: &'static str,
    pub title: &'static str,
    pub metric: Metric,
    pub subject: Job,
    pub baseline: Option<Job>,
    pub target: Target,
}

impl Row {
    pub fn jobs(&self) -> impl Iterator<Item = Job> {
        [self.subject].into_iter().chain(self.baseline)
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times the baseline.
    AtLeast(f64),
    /// At most this many times the baseline.
    AtMost(f64),
    /// At most this many times the baseline, or the floor if that is more.
    AtMostOr { times: f64, floor: f64 },
    /// Under this figure, whatever the baseline.
    Under(f64),
    /// Shown for comparison only.
    Unset,
}

impl Target {
    /// `None` when there is no target, or its baseline was not measured.
    pub fn is_met(self, subject: f64, baseline: Option<f64>) -> Option<bool> {
        Some(match self {
            Self::AtLeast(times) => subject >= times * baseline?,
            Self::AtMost(times) => subject <= times * baseline?,
            Self::AtMostOr { times, floor } => subject <= floor.max(times * baseline?),
            Self::Under(limit) => subject < limit,
            Self::Unset => return None,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(times) => write!(formatter, "≥ {times}x"),
            Self::AtMost(times) => write!(formatter, "≤ {}x", (times * 1e3).round() / 1e3),
            Self::AtMostOr { times, floor } => write!(formatter, "≤ {times}x, or ≤ {floor}"),
            Self::Under(limit) => write!(formatter, "< {limit}"),
            Self::Unset => Ok(()),
        }
    }
}

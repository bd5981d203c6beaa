use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::clock::{MILLISECOND, Nanos};

const DIGITS: u8 = 2;
/// The longest duration that is usual, even in an outage.
const ROOM: Nanos = 60_000 * MILLISECOND;

/// Percentiles of a duration since the run started, to within 1%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// How many durations were recorded.
    pub count: u64,
    /// The median.
    pub p50: Duration,
    /// The 99th percentile.
    pub p99: Duration,
    /// The longest.
    pub max: Duration,
}

/// A histogram that grows with the longest duration in it.
#[derive(Clone)]
pub(crate) struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(DIGITS).expect("the precision is valid"))
    }
}

/// As each duration that it has, with its count.
impl Serialize for Latencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let steps = self.0.iter_recorded();
        Vec::from_iter(steps.map(|step| (step.value_iterated_to(), step.count_at_value())))
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Latencies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut latencies = Self::default();
        for (took, times) in Vec::deserialize(deserializer)? {
            latencies.record(took, times);
        }
        Ok(latencies)
    }
}

impl Latencies {
    /// For one that outlives rollbacks, and so has its room from the start. Each time that it grew, it
    /// would move in among a generation's batches, and keep the allocator from giving their pages back.
    pub(crate) fn lasting() -> Self {
        let mut histogram = Histogram::new_with_max(ROOM, DIGITS).expect("both are valid");
        histogram.auto(true);
        Self(histogram)
    }

    /// A copy with no room to spare.
    pub(crate) fn trimmed(&self) -> Self {
        let mut copy = Self::default();
        copy.add(self);
        copy
    }

    pub(crate) fn record(&mut self, took: Nanos, times: u64) {
        if self.0.record_n(took, times).is_err() {
            self.0.saturating_record_n(took, times);
        }
    }

    /// What has been recorded since this was a copy of `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let mut recent = self.clone();
        recent
            .0
            .subtract(&earlier.0)
            .expect("it has all that it had");
        recent
    }

    /// How many there are, and their sum.
    pub(crate) fn total(&self) -> (u64, Duration) {
        let seconds = self.0.mean() * self.0.len() as f64 / 1e9;
        (
            self.0.len(),
            Duration::try_from_secs_f64(seconds).unwrap_or_default(),
        )
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows to fit");
    }

    pub(crate) fn percentiles(&self) -> Latency {
        let at = |quantile| Duration::from_nanos(self.0.value_at_quantile(quantile));
        Latency {
            count: self.0.len(),
            p50: at(0.5),
            p99: at(0.99),
            max: at(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_lasts_grows_only_for_a_duration_of_minutes() {
        let mut latencies = Latencies::lasting();
        let room = latencies.0.distinct_values();
        latencies.record(100, 3);
        let earlier = latencies.trimmed();
        assert!(earlier.0.distinct_values() < room / 10);
        latencies.record(ROOM, 1);
        assert_eq!(latencies.0.distinct_values(), room);
        latencies.record(100 * ROOM, 1);
        let recent = latencies.since(&earlier).percentiles();
        assert_eq!((recent.count, recent.max.as_secs() / 100), (2, 60));
    }
}

//! What was measured, and how it is judged and shown.

use std::time::Duration;

use fleet_protocols::Millis;
use fleet_simulator::Summary;

use crate::cases::{Case, Upset};

pub const HEADINGS: [&str; 13] = [
    "Case",
    "Held",
    "p50 ms",
    "p99 ms",
    "Max ms",
    "Peak MiB",
    "CPU s",
    "Simulator's CPU s",
    "Violations",
    "Fixes acknowledged",
    "Fixes recorded",
    "Target",
    "Result",
];

pub struct Outcome {
    pub summary: Summary,
    /// After the end of the schedule, if ever.
    pub caught_up_ms: Option<Millis>,
    /// In ascending order. `None` if an upload was never seen.
    pub latencies_ms: Option<Vec<Millis>>,
    /// Of the service, as is the processor time.
    pub peak_mib: u64,
    pub cpu: Duration,
    pub violations: u64,
    pub recorded_fixes: u64,
}

impl Outcome {
    pub fn is_exact(&self) -> bool {
        self.recorded_fixes == self.summary.acknowledged
    }

    pub fn cells(&self, case: &Case) -> [String; HEADINGS.len()] {
        let latency = |share| {
            self.latency(share)
                .map_or("-".to_owned(), |ms| ms.to_string())
        };
        let lapse = self.lapse(case);
        let is_quick = |limit| self.latency(0.99).is_some_and(|p99| p99 < limit);
        let is_met = lapse.is_none()
            && self.is_exact()
            && case.p99_under_ms.is_none_or(is_quick)
            && case
                .peak_under_mib
                .is_none_or(|limit| self.peak_mib < limit);
        let mut targets = vec!["held, exact".to_owned()];
        targets.extend(case.p99_under_ms.map(|limit| format!("p99 < {limit} ms")));
        targets.extend(case.peak_under_mib.map(|limit| format!("< {limit} MiB")));
        [
            case.title.to_owned(),
            lapse.map_or("yes".to_owned(), |lapse| format!("no: {lapse}")),
            latency(0.5),
            latency(0.99),
            latency(1.0),
            self.peak_mib.to_string(),
            format!("{:.1}", self.cpu.as_secs_f64()),
            format!("{:.1}", self.summary.cpu_seconds),
            self.violations.to_string(),
            self.summary.acknowledged.to_string(),
            self.recorded_fixes.to_string(),
            targets.join(", "),
            if is_met { "met" } else { "missed" }.to_owned(),
        ]
    }

    fn latency(&self, share: f64) -> Option<Millis> {
        let latencies = self.latencies_ms.as_ref()?;
        let rank = (latencies.len() as f64 * share).ceil() as usize;
        latencies.get(rank.checked_sub(1)?).copied()
    }

    /// Why the load was not held. After an upset, uploads may wait in their devices.
    fn lapse(&self, case: &Case) -> Option<String> {
        let summary = &self.summary;
        Some(if summary.unacknowledged > 0 {
            format!("{} fixes not acknowledged", summary.unacknowledged)
        } else if self.caught_up_ms.is_none() || self.latencies_ms.is_none() {
            "the records did not catch up".to_owned()
        } else if case.upset != Upset::Nothing {
            return None;
        } else if summary.delayed_uploads > 0 {
            format!("{} uploads delayed", summary.delayed_uploads)
        } else if summary.behind_ms >= case.p99_under_ms? {
            format!("the simulator was {} ms behind", summary.behind_ms)
        } else {
            return None;
        })
    }
}

//! What a run did.

use std::fmt;
use std::time::{Duration, Instant};

use fleet_protocols::Millis;
use hdrhistogram::Histogram;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

const WARN_EVERY: Duration = Duration::from_secs(10);

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many drove.
    pub vehicles: u32,
    /// When the schedule began, in milliseconds since 1970.
    pub start_ms: Millis,
    /// From then until the last answer, or the end of patience.
    pub seconds: f64,
    /// Distinct fixes made.
    pub fixes: u64,
    /// Those of them that the service has acknowledged.
    pub acknowledged: u64,
    /// The rest.
    pub unacknowledged: u64,
    /// Uploads that fell due.
    pub uploads: u64,
    /// Those that had to wait for a connection, or for answers to several before them.
    pub delayed_uploads: u64,
    /// Written to sockets.
    pub bytes: u64,
    /// Packets sent again.
    pub resends: u64,
    /// Connections that devices made after their first.
    pub reconnects: u64,
    /// The most that the simulator itself was late for an upload.
    pub behind_ms: Millis,
    /// The median time from when a packet was due until it was acknowledged.
    pub acknowledgement_p50_ms: u64,
    /// Its 99th percentile.
    pub acknowledgement_p99_ms: u64,
    /// The processor time of the simulator's thread.
    pub cpu_seconds: f64,
    /// The last thing that went wrong for a device.
    pub last_trouble: Option<String>,
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "{} vehicles made {} fixes in {:.1} s: {} acknowledged, {} not",
            self.vehicles, self.fixes, self.seconds, self.acknowledged, self.unacknowledged
        )?;
        writeln!(
            out,
            "{} uploads ({} delayed), {:.2} MB, {} packets resent, {} reconnects",
            self.uploads,
            self.delayed_uploads,
            self.bytes as f64 / 1e6,
            self.resends,
            self.reconnects
        )?;
        if self.acknowledged > 0 {
            writeln!(
                out,
                "Acknowledged after {} ms (p50), {} ms (p99)",
                self.acknowledgement_p50_ms, self.acknowledgement_p99_ms
            )?;
        }
        write!(
            out,
            "The simulator was at most {} ms behind its schedule, and used {:.1} s of CPU",
            self.behind_ms, self.cpu_seconds
        )?;
        match &self.last_trouble {
            Some(trouble) => write!(out, "\nLast trouble: {trouble}"),
            None => Ok(()),
        }
    }
}

/// A summary in the making.
pub struct Tally {
    pub counts: Summary,
    latencies: Histogram<u64>,
    cpu_before: f64,
    warned: Option<Instant>,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            counts: Summary::default(),
            latencies: Histogram::new(3).expect("3 digits are within its range"),
            cpu_before: cpu_seconds(),
            warned: None,
        }
    }

    pub fn acknowledge(&mut self, fixes: u8, after: Millis) {
        self.counts.acknowledged += u64::from(fixes);
        // It grows to take any value.
        let _ = self.latencies.record(after.max(0) as u64);
    }

    pub fn note_trouble(&mut self, trouble: String) {
        if self.warned.is_none_or(|last| last.elapsed() > WARN_EVERY) {
            self.warned = Some(Instant::now());
            log::warn!("{trouble}; devices keep their fixes and try again");
        }
        self.counts.last_trouble = Some(trouble);
    }

    pub fn finish(self, now: Millis) -> Summary {
        Summary {
            seconds: now.max(0) as f64 / 1000.0,
            unacknowledged: self.counts.fixes - self.counts.acknowledged,
            acknowledgement_p50_ms: self.latencies.value_at_quantile(0.5),
            acknowledgement_p99_ms: self.latencies.value_at_quantile(0.99),
            cpu_seconds: cpu_seconds() - self.cpu_before,
            ..self.counts
        }
    }
}

fn cpu_seconds() -> f64 {
    let used = clock_gettime(ClockId::ThreadCPUTime);
    used.tv_sec as f64 + used.tv_nsec as f64 / 1e9
}

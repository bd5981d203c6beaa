//! A virtual machine hands memory back to its host for some seconds after a large process has
//! ended, and stands still for 30 ms at a time meanwhile. No engine's run should be the next then.

use std::time::{Duration, Instant};

/// A process that held this much is large.
const LARGE_MIB: f64 = 300.0;
const STALL: Duration = Duration::from_millis(10);
/// Linux waits two seconds between the rounds in which it reports free pages.
const CALM_FOR: Duration = Duration::from_millis(2500);
/// Rounds go on for up to 10 s, and one stall is enough to set a run's p99.
const CALM_FOR_LATENCY: Duration = Duration::from_secs(10);

pub fn wait_after(peak_mib: f64) {
    if peak_mib >= LARGE_MIB {
        wait(CALM_FOR);
    }
}

pub fn wait_before_latency() {
    wait(CALM_FOR_LATENCY);
}

/// Watches the clock until it has run for that long without a stall, or five times as long in all.
fn wait(calm_for: Duration) {
    let started = Instant::now();
    let (mut calm_since, mut last) = (started, started);
    while last - calm_since < calm_for && last - started < 5 * calm_for {
        let before = std::mem::replace(&mut last, Instant::now());
        if last - before > STALL {
            calm_since = last;
        }
    }
}

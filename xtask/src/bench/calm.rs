//! A virtual machine hands memory back to its host for some seconds after a large process has
//! ended, and stands still for 30 ms at a time meanwhile. No engine's run should be the next then.

use std::time::{Duration, Instant};

/// A process that held this much is large.
const LARGE_MIB: f64 = 300.0;
const STALL: Duration = Duration::from_millis(10);
/// Linux waits two seconds between the rounds in which it reports free pages.
const CALM_FOR: Duration = Duration::from_millis(2500);
const PATIENCE: Duration = Duration::from_secs(12);

/// Watches the clock until it has run for a while without a stall.
pub fn wait_after(peak_mib: f64) {
    let started = Instant::now();
    let (mut calm_since, mut last) = (started, started);
    while peak_mib >= LARGE_MIB && last - calm_since < CALM_FOR && last - started < PATIENCE {
        let before = std::mem::replace(&mut last, Instant::now());
        if last - before > STALL {
            calm_since = last;
        }
    }
}

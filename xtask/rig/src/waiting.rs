use std::time::{Duration, Instant};

/// Enough for a JVM to start on an overloaded machine.
const PATIENCE: Duration = Duration::from_secs(180);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Fails the test unless the condition comes true.
#[track_caller]
pub fn wait_until(is_so: impl FnMut() -> bool) {
    wait_for("the condition", is_so);
}

/// As [`wait_until`], and a failure says `what` did not happen.
#[track_caller]
pub fn wait_for(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        let waited = started.elapsed();
        assert!(waited < PATIENCE, "waited in vain: {what}");
        std::thread::sleep((waited / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

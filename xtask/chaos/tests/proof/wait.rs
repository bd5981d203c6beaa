//! Waiting for what must come, for far longer than it should take.

use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(90);

/// Longer than it takes for a session of ZooKeeper to end, and for that to be known.
pub const PAST_A_SESSION: Duration = Duration::from_secs(6);

/// An `Err` says what is the case instead.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(instead) => assert!(
                began.elapsed() < PATIENCE,
                "waited in vain for {what}: {instead}"
            ),
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    wait_for(what, || is_so().ok_or_else(|| "it is not so".into()));
}

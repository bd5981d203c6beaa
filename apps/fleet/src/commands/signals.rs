//! Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const LOOK_EVERY: Duration = Duration::from_millis(50);

pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn on_signals() -> Result<Self> {
        let is_asked = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // The second one ends the process, which loses nothing either.
            flag::register_conditional_default(signal, is_asked.clone())?;
            flag::register(signal, is_asked.clone())?;
        }
        Ok(Self(is_asked))
    }

    fn is_asked(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Returns whether it is asked for within this time.
    pub fn wait_for(&self, time: Duration) -> bool {
        let began = Instant::now();
        while !self.is_asked() && began.elapsed() < time {
            std::thread::sleep(LOOK_EVERY.min(time));
        }
        self.is_asked()
    }
}

//! What the service does in the background.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;

use super::removal::Sweeper;
use super::retention;
use crate::home::Home;
use crate::master::Master;

const PRUNE_EVERY: Duration = Duration::from_secs(3600);
const LOOK_FOR_REMOVALS_EVERY: Duration = Duration::from_millis(250);
const AFTER_A_FAILURE: Duration = Duration::from_secs(60);

/// They go on until this is dropped.
pub struct Chores {
    must_stop: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
}

impl Chores {
    pub fn start(home: &Home, master: &Arc<Master>) -> Result<Self> {
        let mut chores = Self {
            must_stop: Arc::default(),
            threads: Vec::new(),
        };
        let own = home.clone();
        chores.repeat("retention", PRUNE_EVERY, move |must_stop| {
            retention::prune(&own, must_stop)
        })?;
        let mut sweeper = Sweeper::new(home, master);
        chores.repeat("removal", LOOK_FOR_REMOVALS_EVERY, move |must_stop| {
            sweeper.sweep(must_stop)
        })?;
        Ok(chores)
    }

    fn repeat(
        &mut self,
        name: &'static str,
        rest: Duration,
        mut chore: impl FnMut(&AtomicBool) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let must_stop = self.must_stop.clone();
        let run = move || {
            loop {
                let outcome = chore(&must_stop);
                if must_stop.load(Relaxed) {
                    return;
                }
                if let Err(error) = &outcome {
                    log::warn!("{name} has to wait: {error:#}");
                }
                std::thread::park_timeout(outcome.map_or(AFTER_A_FAILURE, |()| rest));
            }
        };
        let thread = std::thread::Builder::new().name(name.into()).spawn(run)?;
        self.threads.push(thread);
        Ok(())
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        self.must_stop.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

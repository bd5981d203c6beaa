//! Times one run of a query, and adds up its outputs.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use anyhow::{Context, Result};
use crossbeam_utils::CachePadded;
use serde::Serialize;

use super::{Digest, Totals};
use crate::tally::Seen;

/// Clones share the clock and the tallies.
#[derive(Clone, Default)]
pub struct Run {
    started: Arc<OnceLock<Instant>>,
    tallies: Arc<Mutex<Vec<Arc<CachePadded<Seen>>>>>,
}

impl Run {
    /// Sources call this before they read. The first call starts the clock.
    #[inline]
    pub fn start(&self) {
        self.started.get_or_init(Instant::now);
    }

    /// A new tally, for one sink task.
    pub fn tally(&self) -> Tally {
        let seen = Arc::default();
        let mut tallies = self.tallies.lock().expect("no holder panics");
        tallies.push(Arc::clone(&seen));
        Tally(seen)
    }

    /// Reads the clock. To be called as soon as the engine has processed all the events.
    pub fn report(&self, events: u64) -> Result<Report> {
        let elapsed = self.started.get().context("no source started")?.elapsed();
        let mut totals = Totals::default();
        for seen in self.tallies.lock().expect("no holder panics").iter() {
            totals.outputs += seen.outputs.get();
            totals.checksum = totals.checksum.wrapping_add(seen.sum.get());
        }
        let per_second = (events as f64 / elapsed.as_secs_f64()) as u64;
        Ok(Report { per_second, totals })
    }
}

/// All that a sink task does with an output.
pub struct Tally(Arc<CachePadded<Seen>>);

impl Tally {
    #[inline]
    pub fn record(&mut self, output: &impl Digest) {
        self.0.outputs.add(1);
        self.0.sum.add(output.digest());
    }
}

/// The result of a run. It displays as one line of JSON.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Input events.
    pub per_second: u64,
    #[serde(flatten)]
    pub totals: Totals,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

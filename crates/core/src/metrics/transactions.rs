use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempts::Attempts;
use super::{Latencies, Latency};
use crate::clock::Nanos;

/// The transactions of a run under exactly once.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TransactionSummary {
    /// Where the state is, unless it is in memory.
    pub directory: Option<PathBuf>,
    /// The last transaction of earlier runs; zero if this one started afresh.
    pub resumed_after: u64,
    /// The last that is decided.
    pub last: u64,
    /// How many this run has decided.
    pub decided: u64,
    /// How often its tasks were rolled back.
    pub rollbacks: u64,
    /// The records that sources and bolts have rejected, in this run and those that it resumes.
    pub rejected_in_all_runs: u64,
    /// What it has written to the state.
    pub stored_bytes: u64,
    /// The time to store and decide one.
    pub store_latency: Latency,
    /// Why the latest is being replayed, or its commit tried again, if it is.
    pub trouble: Option<String>,
}

/// Why something is being tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trouble {
    /// The component whose failure it is, where that is not plain.
    pub component: Option<String>,
    /// The latest failure.
    pub cause: String,
    /// When the first of these failures came, since the start of the run.
    pub since: Duration,
    /// When the latest did.
    pub last: Duration,
}

impl Trouble {
    /// Starts a run of failures, or goes on with one.
    pub(crate) fn note(slot: &mut Option<Self>, component: Option<&str>, cause: &str, now: Nanos) {
        *slot = Some(Self {
            component: component.map(Into::into),
            cause: cause.into(),
            since: (slot.as_ref()).map_or(Duration::from_nanos(now), |earlier| earlier.since),
            last: Duration::from_nanos(now),
        });
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.component
            .iter()
            .try_for_each(|name| write!(f, "`{name}`: "))?;
        f.write_str(&self.cause)
    }
}

/// Where a transaction can meet trouble.
#[derive(Clone, Copy)]
pub(crate) enum Hitch {
    Storing,
    Applying,
    Processing,
}

pub(crate) struct TransactionStats {
    summary: TransactionSummary,
    latencies: Latencies,
    troubles: [Option<Trouble>; 3],
    pub attempts: Attempts,
}

impl TransactionStats {
    pub(crate) fn new(directory: Option<&Path>, last: u64, rejected_in_all_runs: u64) -> Self {
        let summary = TransactionSummary {
            directory: directory.map(Into::into),
            resumed_after: last,
            last,
            rejected_in_all_runs,
            ..TransactionSummary::default()
        };
        Self {
            summary,
            latencies: Latencies::default(),
            troubles: Default::default(),
            attempts: Attempts::default(),
        }
    }

    pub(crate) fn decided(&mut self, id: u64, rejected: u64, bytes: u64, took: Nanos) {
        let summary = &mut self.summary;
        (summary.last, summary.rejected_in_all_runs) = (id, rejected);
        summary.decided += 1;
        summary.stored_bytes += bytes;
        self.latencies.record(took, 1);
        *self.trouble(Hitch::Processing) = None;
    }

    pub(crate) fn rolled_back(&mut self, component: &str, cause: &str, now: Nanos) {
        self.summary.rollbacks += 1;
        Trouble::note(self.trouble(Hitch::Processing), Some(component), cause, now);
    }

    pub(crate) fn trouble(&mut self, hitch: Hitch) -> &mut Option<Trouble> {
        &mut self.troubles[hitch as usize]
    }

    pub(crate) fn summary(&self) -> TransactionSummary {
        TransactionSummary {
            store_latency: self.latencies.percentiles(),
            trouble: self
                .troubles
                .iter()
                .flatten()
                .next()
                .map(Trouble::to_string),
            ..self.summary.clone()
        }
    }
}

impl fmt::Display for TransactionSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "transactions: {}, rollbacks: {}",
            self.decided, self.rollbacks
        )?;
        if let Some(directory) = &self.directory {
            write!(
                f,
                "; state in {}, at transaction {}",
                directory.display(),
                self.last
            )?;
        }
        self.trouble
            .iter()
            .try_for_each(|trouble| write!(f, "; trying again: {trouble}"))
    }
}

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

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

pub(crate) struct TransactionStats {
    summary: TransactionSummary,
    latencies: Latencies,
    /// Of storing, of applying, and of the tasks.
    troubles: [Option<String>; 3],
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
        }
    }

    pub(crate) fn decided(&mut self, id: u64, rejected: u64, bytes: u64, took: Nanos) {
        let summary = &mut self.summary;
        (summary.last, summary.rejected_in_all_runs) = (id, rejected);
        summary.decided += 1;
        summary.stored_bytes += bytes;
        self.latencies.record(took, 1);
        self.troubles[2] = None;
    }

    pub(crate) fn rolled_back(&mut self, cause: String) {
        self.summary.rollbacks += 1;
        self.troubles[2] = Some(cause);
    }

    pub(crate) fn set_trouble(&mut self, lane: usize, trouble: Option<String>) {
        self.troubles[lane] = trouble;
    }

    pub(crate) fn summary(&self) -> TransactionSummary {
        TransactionSummary {
            store_latency: self.latencies.percentiles(),
            trouble: self.troubles.iter().flatten().next().cloned(),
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

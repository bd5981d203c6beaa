use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::object::Name;
use crate::state::Description;
use crate::tuple::KEY_GROUPS;
use crate::txn::Compaction;

/// The one record that changes. Replacing it decides a transaction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Chosen at random when the state is first made. Sinks store it with their data.
    pub identity: u64,
    /// Raised by each process that opens the state. One with a lower epoch can decide nothing.
    pub epoch: u64,
    pub decided: u64,
    /// All up to this one are known to have reached their sinks.
    pub applied: u64,
    /// Whether the tasks have closed, with nothing done since.
    pub is_closed: bool,
    /// Records rejected in all runs.
    pub rejected: u64,
    pub compaction: Compaction,
    pub(super) files: Vec<Span>,
    pub layout: Layout,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub confirmed: Confirmed,
}

/// For each sink that keeps heads: the last transaction that each writer is known to have stored.
pub(crate) type Confirmed = BTreeMap<String, BTreeMap<usize, u64>>;

/// The transactions from `first` to `last` were stored in one epoch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Span {
    epoch: u64,
    first: u64,
    last: u64,
}

/// The components that store anything, by name.
pub(crate) type Layout = BTreeMap<String, StoredComponent>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredComponent {
    pub tasks: usize,
    /// The first key group of each task after the first, unless all have as many.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cuts: Vec<u16>,
    pub parts: BTreeMap<String, Description>,
}

impl Manifest {
    /// Whether its numbers are safe to count on from, and to size tables by.
    pub(super) fn is_possible(&self) -> bool {
        let has_tasks =
            |stored: &StoredComponent| (stored.cuts.len() + 1..=KEY_GROUPS).contains(&stored.tasks);
        self.decided.max(self.applied).max(self.epoch) < 1 << 62
            && self.layout.values().all(has_tasks)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = Name> {
        let names = |&Span { epoch, first, last }| (first..=last).map(move |id| Name { id, epoch });
        self.files.iter().flat_map(names)
    }

    pub(super) fn add_file(&mut self, id: u64) {
        match self.files.last_mut() {
            Some(span) if span.epoch == self.epoch && span.last + 1 == id => span.last = id,
            _ => self.files.push(Span {
                epoch: self.epoch,
                first: id,
                last: id,
            }),
        }
    }

    /// Forgets the files that hold neither state nor output that may still be needed, and returns
    /// the first id that is kept.
    pub(super) fn forget_old_files(&mut self) -> u64 {
        let first = self.compaction.base.min(self.applied + 1);
        self.files.retain(|span| span.last >= first);
        self.files
            .iter_mut()
            .for_each(|span| span.first = span.first.max(first));
        first
    }
}

//! What a source's task read in the transactions that may yet be replayed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::time::Floors;
use crate::txn::{Restart, Transaction};

/// How many records were read from each partition, by its index.
pub(super) type Reads = VecDeque<(usize, usize)>;

/// It outlives the task, so that the next generation can read the same again.
#[derive(Default)]
pub(super) struct Recollection {
    reads: BTreeMap<u64, Reads>,
    /// Cleared when replays stop being exact, after which what is remembered no longer lines up.
    is_exact: bool,
    /// The most records in a transaction, since one kept failing.
    limit: Option<usize>,
    /// How many records of each partition this run has decided; fewer if a replay was given up.
    pub decided: BTreeMap<usize, u64>,
    /// What a look ahead has found, by those counts.
    pub floors: Option<Arc<[Floors]>>,
}

impl Recollection {
    pub(super) fn restart(&mut self, restart: &Restart, source_is_exact: bool) {
        self.settle_before(restart.first);
        self.is_exact = source_is_exact && !restart.halves;
        if restart.halves {
            let last_time = self
                .reads
                .get(&restart.first)
                .into_iter()
                .flatten()
                .map(|&(_, count)| count);
            self.limit = Some(last_time.sum::<usize>().div_ceil(2).max(1));
        }
        if !self.is_exact {
            self.give_up();
        }
    }

    /// What this attempt has to read, if that is fixed, and else the most that it may.
    pub(super) fn begin(
        &mut self,
        transaction: Transaction,
        in_flight: u64,
    ) -> (Option<Reads>, usize) {
        self.settle_before(transaction.id.saturating_sub(in_flight));
        let limit = self.limit.unwrap_or(usize::MAX);
        self.limit = limit.checked_add(limit / 2 + 1);
        let is_replay = transaction.attempt > 0 && self.is_exact;
        if !is_replay {
            // A read that a rollback overtook may have been noted, and never sent on.
            self.reads.remove(&transaction.id);
        }
        (
            is_replay.then(|| self.reads.get(&transaction.id).cloned().unwrap_or_default()),
            limit,
        )
    }

    fn settle_before(&mut self, id: u64) {
        let open = self.reads.split_off(&id);
        let settled = std::mem::replace(&mut self.reads, open);
        for (partition, count) in settled.into_values().flatten() {
            *self.decided.entry(partition).or_default() += count as u64;
        }
    }

    pub(super) fn note(&mut self, id: u64, partition: usize, count: usize) {
        let reads = self.reads.entry(id).or_default();
        match reads
            .iter_mut()
            .rev()
            .find(|(index, _)| *index == partition)
        {
            Some((_, total)) => *total += count,
            None => reads.push_back((partition, count)),
        }
    }

    pub(super) fn give_up(&mut self) {
        (self.is_exact, self.floors) = (false, None);
        self.reads.clear();
    }
}

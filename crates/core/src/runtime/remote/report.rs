//! Brings each task's figures to the head, whose console then shows the whole topology.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{HEAD, Message, Remote};
use crate::clock::Nanos;
use crate::metrics::{Standing, Stats};
use crate::runtime::Run;
use crate::topology::TaskId;

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    /// Tells a worker from one that has taken its place, and counts from zero again.
    author: u64,
    stats: Stats,
    in_turns: Nanos,
}

pub(super) struct Reports {
    author: u64,
    /// At the head: each task's latest author, with the totals of those before.
    earlier: Mutex<HashMap<TaskId, Report>>,
}

impl Remote {
    pub(in crate::runtime) fn report(&self, run: &Run, task: TaskId) {
        let (probe, generation) = (run.probe(task), run.generation());
        let (in_turns, in_this_turn) = probe.turns.read(run.clock.read().real);
        probe.survey_wanted.store(true, Relaxed);
        let standing = generation.map(|tasks| Standing {
            backlog: tasks.backlog(task),
            transaction: tasks.transaction_of(task),
            in_call: tasks.turn_of(task).map_or(0, |_| in_this_turn),
        });
        // The lock is held while it is sent, so that no report overtakes a later one.
        let own = run.metrics(task).lock();
        let mut stats = own.clone();
        stats.standing = standing;
        let report = Report {
            author: self.reports.author,
            stats,
            in_turns,
        };
        self.send(HEAD, &Message::Report(run.unit(task), report.into()), &[]);
    }
}

impl Reports {
    pub(super) fn new() -> Self {
        Self {
            author: fastrand::u64(..),
            earlier: Mutex::default(),
        }
    }

    pub(super) fn take_in(&self, run: &Run, task: TaskId, mut report: Report) {
        let (is_transactional, turns) = (run.transactions.lock().is_some(), &run.probe(task).turns);
        let (mut all, mut stats) = (self.earlier.lock(), run.metrics(task).lock());
        if !is_transactional
            && all
                .get(&task)
                .is_none_or(|earlier| earlier.author != report.author)
        {
            let in_turns = turns.read(run.clock.read().real).0;
            all.insert(
                task,
                Report {
                    author: report.author,
                    stats: stats.clone(),
                    in_turns,
                },
            );
        }
        match all.get(&task) {
            Some(earlier) => {
                report.stats.add_totals(&earlier.stats);
                report.in_turns += earlier.in_turns;
            }
            // No worker is replaced in such a run, and it is the head that writes dead letters.
            None => {
                report.stats.counts.rejected = stats.counts.rejected;
                report.stats.letters = std::mem::take(&mut stats.letters);
            }
        }
        turns.set(report.in_turns);
        *stats = report.stats;
    }
}

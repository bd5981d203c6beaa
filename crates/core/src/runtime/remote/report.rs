//! Brings each task's figures to the head, whose console then shows the whole topology.

use std::sync::atomic::Ordering::Relaxed;

use super::{HEAD, Message, Remote};
use crate::clock::Nanos;
use crate::metrics::{Standing, Stats};
use crate::runtime::Run;
use crate::topology::TaskId;

impl Remote {
    pub(in crate::runtime) fn report(&self, run: &Run, task: TaskId) {
        let (probe, generation) = (run.probe(task), run.generation());
        let (busy, in_turn) = probe.turns.read(run.clock.read().real);
        probe.survey_wanted.store(true, Relaxed);
        let standing = generation.map(|tasks| Standing {
            backlog: tasks.backlog(task),
            transaction: tasks.transaction_of(task),
            in_call: tasks.turn_of(task).map_or(0, |_| in_turn),
        });
        let mut stats = Box::new(run.metrics(task).lock().clone());
        stats.standing = standing;
        self.send(HEAD, &Message::Report(run.unit(task), stats, busy), &[]);
    }
}

pub(super) fn take_in(run: &Run, task: TaskId, mut reported: Stats, busy: Nanos) {
    let is_transactional = run.transactions.lock().is_some();
    run.probe(task).turns.set(busy);
    let mut stats = run.metrics(task).lock();
    // Under exactly once, it is the head that writes dead letters.
    if is_transactional {
        reported.counts.rejected = stats.counts.rejected;
        reported.letters = std::mem::take(&mut stats.letters);
    }
    *stats = reported;
}

//! For bolts that fold many inputs into each result, as windows and batches do.

use super::Output;
use crate::ack::{Custodian, Edge};
use crate::clock::{NEVER, Nanos};
use crate::runtime::exchange::{Mark, Outputs};
use crate::time::Time;
use crate::topology::{Failure, catch_panics};
use crate::tuple::{Key, Tuple, key_hash};

impl<T: Tuple> Output<T> {
    /// For an input that has gone into state: keeps its tuple tree pending, if it has one, until
    /// [`let_go`](Self::let_go) or the end of input. Call it last in `execute`.
    ///
    /// From then on the task emits each of its results again until that result's own tree is
    /// complete.
    #[inline(always)]
    pub fn keep<K: Key>(&mut self, key: &K, time: Time) {
        if self.input.is_tracked() {
            self.keep_input(key_hash(key), time);
        }
    }

    /// Acks the kept inputs of this key from before this time, once all results so far have
    /// arrived.
    #[inline(always)]
    pub fn let_go<K: Key>(&mut self, key: &K, before: Time) {
        if let Some(custody) = &mut self.custody {
            custody.let_go(key_hash(key), before);
        }
    }

    #[inline(always)]
    pub(crate) fn is_input_tracked(&self) -> bool {
        self.input.is_tracked()
    }

    /// Lets `complete` emit the result of `what`, such as a window. If it fails or panics, only
    /// that result is lost, as a dead letter. A second call would not find the tuples that it was
    /// made of. Returns the cause of such a failure.
    #[inline(always)]
    pub(crate) fn complete(
        &mut self,
        what: &str,
        content: impl FnOnce() -> serde_json::Value,
        complete: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Option<Failure> {
        let mark = self.outputs.stage.mark();
        let had_spilled = std::mem::take(&mut self.has_spilled);
        let failure = catch_panics(|| complete(self)).err();
        if let Some(cause) = &failure {
            self.reject_result(mark, content(), &format!("at the end of {what}: {cause}"));
        }
        self.has_spilled |= had_spilled;
        failure
    }

    /// As [`complete`](Self::complete), for a window that uses its parts up. Only once one has failed
    /// are they copied for the dead letter, so that one's transaction is replayed.
    #[inline(always)]
    pub(crate) fn complete_window(
        &mut self,
        content: impl FnOnce() -> serde_json::Value,
        complete: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) {
        if let Some(cause) = self.complete("a window", content, complete) {
            self.start_copying_windows(&cause);
        }
    }

    #[inline(always)]
    pub(crate) fn copies_windows(&self) -> bool {
        self.copies_windows
    }

    #[cold]
    fn start_copying_windows(&mut self, cause: &Failure) {
        if !std::mem::replace(&mut self.copies_windows, true)
            && let Some(participant) = &mut self.participant
        {
            participant.suspicion().has_failed_window = true;
            participant.roll_back(cause);
        }
    }

    #[cold]
    fn reject_result(&mut self, mark: Mark, content: serde_json::Value, cause: &str) {
        let mark = if self.has_spilled {
            Mark::default()
        } else {
            mark
        };
        let Outputs { stage, outbox, .. } = &mut self.outputs;
        stage.discard_since(mark, &mut self.input, outbox);
        self.context.counts.panics += 1;
        self.context.rejector.reject_state(content, cause);
    }

    #[inline(never)]
    fn keep_input(&mut self, key: u64, time: Time) {
        let owner = self.context.run.unit(self.context.task_id());
        let custody = self
            .custody
            .get_or_insert_with(|| Box::new(Custodian::new(owner)));
        custody.keep(
            key,
            time,
            std::mem::replace(&mut self.input, Edge::NONE),
            &mut self.outputs.outbox,
        );
        self.wants_flush = true;
    }

    pub(in crate::runtime::bolt) fn let_all_go(&mut self) {
        self.custody
            .iter_mut()
            .for_each(|custody| custody.let_all_go());
    }

    pub(in crate::runtime::bolt) fn has_failed_results(&self) -> bool {
        self.custody
            .as_ref()
            .is_some_and(|custody| custody.has_failed())
    }

    /// For an empty stage: acks kept inputs, and stages failed results. Returns when to do so
    /// again.
    #[inline]
    pub(in crate::runtime::bolt) fn review_custody(&mut self, now: Nanos) -> Nanos {
        let Some(custody) = &mut self.custody else {
            return NEVER;
        };
        let (Outputs { stage, outbox, .. }, context) = (&mut self.outputs, &mut self.context);
        custody.review(&context.generation.post, outbox, now, &mut |tuple, edge| {
            context.counts.replayed += 1;
            let _ = stage.push_with_edge(tuple, edge);
        })
    }
}

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use serde_json::Value;

use super::{DeadLetter, Held, to_json};
use crate::ack::Edge;
use crate::runtime::{Generation, Run};
use crate::topology::TaskId;

/// One task's way to the dead letters.
#[derive(Clone)]
pub(crate) struct Rejector {
    generation: Arc<Generation>,
    /// The task that the letters name, and the one in whose transaction they are.
    task: TaskId,
    finder: TaskId,
}

impl Rejector {
    pub(crate) fn new(generation: &Arc<Generation>, task: TaskId, finder: TaskId) -> Self {
        Self {
            generation: generation.clone(),
            task,
            finder,
        }
    }

    pub(in crate::runtime) fn run(&self) -> &Run {
        &self.generation.run
    }

    pub(in crate::runtime) fn component(&self) -> usize {
        self.task.component
    }

    /// The id of the transaction that the finder is in; zero without transactions.
    pub(in crate::runtime) fn transaction(&self) -> u64 {
        self.generation
            .member(self.finder)
            .transaction
            .load(Relaxed)
    }

    /// `edge` is acked once the letter is safe.
    pub(in crate::runtime) fn reject(&self, content: Value, cause: &str, edge: Edge) {
        self.post(self.generation.run.letter(self.task, content, cause), edge);
    }

    /// As [`reject`](Self::reject), for a tuple whose sender is known.
    pub(in crate::runtime) fn reject_from(
        &self,
        sender: TaskId,
        content: Value,
        cause: &str,
        edge: Edge,
    ) {
        let run = &self.generation.run;
        let mut letter = run.letter(self.task, content, cause);
        if run.graph.components[self.task.component].inputs.len() > 1 {
            letter.from = Some(run.graph.name(sender.component).into());
        }
        self.post(letter, edge);
    }

    pub(in crate::runtime) fn reject_state(&self, content: Value, cause: &str) {
        let mut letter = self.generation.run.letter(self.task, content, cause);
        letter.held = Held::State;
        self.post(letter, Edge::NONE);
    }

    fn post(&self, letter: DeadLetter, edge: Edge) {
        let run = &self.generation.run;
        run.metrics(self.task).lock().rejections += 1;
        if self.generation.is_transactional() {
            return self
                .generation
                .member(self.finder)
                .letters
                .lock()
                .push(letter);
        }
        run.metrics(self.task).lock().counts.rejected += 1;
        run.dead_letters.queue(run, letter, edge);
    }

    /// Rejects a tuple on its way to this task's component, which thereby has dealt with it.
    pub(in crate::runtime) fn reject_unplaced<T: Serialize>(
        &self,
        tuple: &T,
        cause: &str,
        edge: Edge,
    ) {
        self.generation
            .run
            .metrics(self.task)
            .lock()
            .counts
            .executed += 1;
        self.reject_from(self.finder, to_json(tuple), cause, edge);
    }
}

//! Records that can never be processed. Each is synced to a file before its tree is acked, or
//! when its transaction is committed.

mod destination;
mod file;
mod letter;
mod rejector;
pub(crate) mod replayed;
mod verdict;

use std::sync::Arc;

pub(super) use destination::Destination;
use letter::FORMAT_VERSION;
pub(super) use letter::json_lines;
pub(crate) use letter::to_json;
pub use letter::{DeadLetter, Held};
use parking_lot::Mutex;
pub(crate) use rejector::Rejector;
use verdict::Judge;
use xxhash_rust::xxh3::xxh3_64;

use super::Run;
use super::scheduler::{Handle, Resume, Turn, Unit};
use crate::ack::{Edge, Event};
use crate::clock::NEVER;
use crate::metrics::{Excerpt, Incidents};
use crate::topology::{Error, TaskId};

/// With this many letters waiting, the task that adds one writes them itself.
const MOST_WAITING: usize = 1024;

pub(crate) struct DeadLetters {
    waiting: Mutex<Vec<(DeadLetter, Edge)>>,
    store: Mutex<Store>,
    writer: Handle,
}

struct Store {
    destination: Destination,
    judge: Judge,
}

impl DeadLetters {
    pub(super) fn new(writer: Handle, destination: Destination) -> Self {
        Self {
            waiting: Mutex::default(),
            store: Mutex::new(Store {
                destination,
                judge: Judge::default(),
            }),
            writer,
        }
    }

    /// The letters of a run that has no file for them.
    pub(crate) fn in_memory(&self) -> Vec<DeadLetter> {
        match &self.store.lock().destination {
            Destination::Memory(letters) => letters.clone(),
            _ => Vec::new(),
        }
    }

    /// Without transactions. `edge` is acked once the letter is safe.
    fn queue(&self, run: &Run, letter: DeadLetter, edge: Edge) {
        let mut waiting = self.waiting.lock();
        waiting.push((letter, edge));
        let crowded = waiting.len() >= MOST_WAITING;
        drop(waiting);
        if crowded {
            self.write_waiting(run);
        } else {
            self.writer.wake_up();
        }
    }

    pub(super) fn close(&self, run: &Run) {
        self.write_waiting(run);
        self.store.lock().judge.conclude(run);
    }

    /// Step 5, for letters as their tasks stored them. They are numbered after `prefix`.
    pub(super) fn deliver_lines<'a>(
        &self,
        run: &Run,
        transaction: u64,
        prefix: &str,
        stored: impl Iterator<Item = &'a [u8]>,
        in_doubt: bool,
    ) -> Result<(), Error> {
        let lines = stored.flat_map(|lines| lines.split_inclusive(|&byte| byte == b'\n'));
        let letter = |(number, line): (usize, &[u8])| {
            // Content that nests deeper than JSON is read is kept as its text.
            let letter = serde_json::from_slice(line).unwrap_or_else(|error| {
                let text = String::from_utf8_lossy(line).into();
                run.letter(
                    TaskId {
                        component: 0,
                        index: 0,
                    },
                    text,
                    &error.to_string(),
                )
            });
            DeadLetter {
                id: Some(format!("{prefix}-{number}-{:x}", xxh3_64(line))),
                ..letter
            }
        };
        self.deliver(
            run,
            transaction,
            lines.enumerate().map(letter).collect(),
            in_doubt,
        )
    }

    /// Writes letters that have ids. If `in_doubt`, those that are there already are left out.
    pub(super) fn deliver(
        &self,
        run: &Run,
        transaction: u64,
        mut letters: Vec<DeadLetter>,
        in_doubt: bool,
    ) -> Result<(), Error> {
        let are_inherited = (run.transactions.lock().as_ref())
            .is_some_and(|stats| transaction <= stats.summary().resumed_after);
        let mut store = self.store.lock();
        let are_new = !in_doubt || store.destination.leave_out_kept(&mut letters);
        store.write(run, &letters)?;
        // They may be an earlier run's, and so say nothing about this one's share.
        if !are_new {
            return Ok(());
        }
        for letter in &letters {
            let tasks = run
                .graph
                .find(&letter.component)
                .map(|at| run.graph.tasks_of(at));
            if let Some(task) = tasks.and_then(|mut tasks| tasks.nth(letter.task)) {
                run.metrics(task).lock().counts.rejected += 1;
                if are_inherited {
                    store.judge.excuse(task.component);
                }
            }
        }
        store.judge.review(run);
        Ok(())
    }

    fn write_waiting(&self, run: &Run) {
        let mut store = self.store.lock();
        let (letters, edges): (Vec<_>, Vec<_>) = self.waiting.lock().drain(..).unzip();
        if letters.is_empty() {
            return;
        }
        let outcome = store.write(run, &letters).err().map(|error| {
            log::error!(
                "these dead letters could not be stored:\n{}",
                json_lines(&letters)
            );
            run.fail(error);
            Event::Fail
        });
        if let Some(generation) = run.generation() {
            edges
                .into_iter()
                .for_each(|edge| generation.post.send(outcome, edge));
        }
        store.judge.review(run);
    }
}

impl Store {
    fn write(&mut self, run: &Run, letters: &[DeadLetter]) -> Result<(), Error> {
        self.destination.keep(letters)?;
        for letters in letters.chunk_by(|a, b| (&a.component, a.task) == (&b.component, b.task)) {
            let (Some(component), Some(last)) =
                (run.graph.find(&letters[0].component), letters.last())
            else {
                continue;
            };
            self.judge.hear(component, &last.cause);
            if let Some(task) = run.graph.tasks_of(component).nth(last.task) {
                let recent = &mut run.metrics(task).lock().letters;
                for letter in Incidents::last_of(letters) {
                    recent.add(
                        run.clock.calendar(),
                        &letter.cause,
                        Some(Excerpt::of(&letter.content)),
                    );
                }
            }
        }
        Ok(())
    }
}

/// Syncs letters in groups, away from the tasks.
pub(super) struct DeadLetterWriter(pub Arc<Run>);

impl Unit for DeadLetterWriter {
    fn turn(&mut self) -> Turn {
        self.0.dead_letters.write_waiting(&self.0);
        Turn::aside(Resume::WhenWokenOr(NEVER))
    }
}

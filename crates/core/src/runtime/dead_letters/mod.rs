//! Records that can never be processed. Each is synced to a file before its tree is acked, or
//! when its transaction is committed.

mod file;
pub(crate) mod replayed;

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::scheduler::{Handle, Resume, Turn, Unit};
use super::{Generation, Run};
use crate::ack::{Edge, Event};
use crate::clock::NEVER;
use crate::metrics::{Excerpt, Incidents};
use crate::topology::{Error, Fault, Role, TaskId};

const FORMAT_VERSION: u32 = 1;
/// With this many letters waiting, the task that adds one writes them itself.
const MOST_WAITING: usize = 1024;
/// How many rejections it takes to call a set-up wrong: while the run goes on, and at its end.
const EVIDENCE_WHILE_RUNNING: u64 = 1000;
const EVIDENCE_AT_END: u64 = 10;

/// One line of the dead-letter file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The version of this format.
    pub version: u32,
    /// When it was rejected, in RFC 3339.
    pub time: String,
    /// The name of the topology, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    /// The component that rejected it.
    pub component: String,
    /// The index of that component's task.
    pub task: usize,
    /// Why.
    pub cause: String,
    /// The record.
    pub content: Value,
    /// What the content is to the component.
    #[serde(default, skip_serializing_if = "Held::is_input")]
    pub held: Held,
    /// For a bolt with several inputs: the component that sent it, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Under exactly once: a name that no other letter has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// See [`DeadLetter::held`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Held {
    /// A tuple that a bolt or a sink was given, or what a source could not read.
    #[default]
    Input,
    /// What a sink had made of its tuples, and its target refused.
    Output,
    /// Something that a bolt had kept, such as a window.
    State,
}

impl Held {
    fn is_input(&self) -> bool {
        *self == Self::Input
    }
}

pub(crate) fn to_json<T: Serialize>(content: &T) -> Value {
    let json = Fault::catch(|| serde_json::to_value(content).map_err(crate::Failure::reject));
    json.unwrap_or_else(|fault| format!("(no JSON form: {fault})").into())
}

impl Run {
    pub(crate) fn letter(&self, task: TaskId, content: Value, cause: &str) -> DeadLetter {
        DeadLetter {
            version: FORMAT_VERSION,
            time: humantime::format_rfc3339_millis(self.clock.calendar()).to_string(),
            topology: self.settings.name.clone(),
            component: self.graph.name(task.component).into(),
            task: task.index,
            cause: cause.into(),
            content,
            held: Held::Input,
            from: None,
            id: None,
        }
    }
}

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

    pub(super) fn run(&self) -> &Run {
        &self.generation.run
    }

    pub(super) fn component(&self) -> usize {
        self.task.component
    }

    /// The id of the transaction that the finder is in; zero without transactions.
    pub(super) fn transaction(&self) -> u64 {
        self.generation
            .member(self.finder)
            .transaction
            .load(Relaxed)
    }

    /// `edge` is acked once the letter is safe.
    pub(super) fn reject(&self, content: Value, cause: &str, edge: Edge) {
        self.post(self.generation.run.letter(self.task, content, cause), edge);
    }

    /// As [`reject`](Self::reject), for a tuple whose sender is known.
    pub(super) fn reject_from(&self, sender: TaskId, content: Value, cause: &str, edge: Edge) {
        let run = &self.generation.run;
        let mut letter = run.letter(self.task, content, cause);
        if run.graph.components[self.task.component].inputs.len() > 1 {
            letter.from = Some(run.graph.name(sender.component).into());
        }
        self.post(letter, edge);
    }

    pub(super) fn reject_state(&self, content: Value, cause: &str) {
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
        let mut waiting = run.dead_letters.waiting.lock();
        waiting.push((letter, edge));
        let crowded = waiting.len() >= MOST_WAITING;
        drop(waiting);
        if crowded {
            run.dead_letters.write_waiting(run);
        } else {
            run.dead_letters.writer.wake_up();
        }
    }

    /// Rejects a tuple on its way to this task's component, which thereby has dealt with it.
    pub(super) fn reject_unplaced<T: Serialize>(&self, tuple: &T, cause: &str, edge: Edge) {
        self.generation
            .run
            .metrics(self.task)
            .lock()
            .counts
            .executed += 1;
        self.reject_from(self.finder, to_json(tuple), cause, edge);
    }
}

pub(crate) struct DeadLetters {
    waiting: Mutex<Vec<(DeadLetter, Edge)>>,
    store: Mutex<Store>,
    writer: Handle,
}

#[derive(Default)]
struct Store {
    /// Opened for the first letter, so that a clean run leaves no file.
    file: Option<File>,
    in_memory: Vec<DeadLetter>,
    /// By component.
    latest_causes: BTreeMap<usize, String>,
}

impl DeadLetters {
    pub(super) fn new(writer: Handle) -> Self {
        Self {
            waiting: Mutex::default(),
            store: Mutex::default(),
            writer,
        }
    }

    /// The letters of a run that has no file for them.
    pub(crate) fn in_memory(&self) -> Vec<DeadLetter> {
        self.store.lock().in_memory.clone()
    }

    pub(super) fn close(&self, run: &Run) {
        self.write_waiting(run);
        // A few bad records may be all that is new since an earlier run.
        let has_resumed = run
            .summary()
            .transactions
            .is_some_and(|all| all.resumed_after > 0);
        self.store.lock().judge(
            run,
            if has_resumed {
                EVIDENCE_WHILE_RUNNING
            } else {
                EVIDENCE_AT_END
            },
        );
    }

    /// Step 5, for letters as their tasks stored them. They are numbered after `prefix`.
    pub(super) fn deliver_lines<'a>(
        &self,
        run: &Run,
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
        self.deliver(run, lines.enumerate().map(letter).collect(), in_doubt)
    }

    /// Writes letters that have ids. If `in_doubt`, those that are there already are left out.
    pub(super) fn deliver(
        &self,
        run: &Run,
        mut letters: Vec<DeadLetter>,
        in_doubt: bool,
    ) -> Result<(), Error> {
        let mut store = self.store.lock();
        match &run.settings.dead_letters {
            // A vault takes the same letters any number of times.
            _ if !in_doubt || run.remote.is_some() => {}
            Some(path) => file::leave_out_written(path, &mut letters),
            None => letters.retain(|new| store.in_memory.iter().all(|old| old.id != new.id)),
        }
        store.write(run, &letters)?;
        // They may be an earlier run's, and so say nothing about this one's share.
        if in_doubt && run.remote.is_some() {
            return Ok(());
        }
        for letter in &letters {
            let tasks = run
                .graph
                .find(&letter.component)
                .map(|at| run.graph.tasks_of(at));
            if let Some(task) = tasks.and_then(|mut tasks| tasks.nth(letter.task)) {
                run.metrics(task).lock().counts.rejected += 1;
            }
        }
        store.judge(run, EVIDENCE_WHILE_RUNNING);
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
        store.judge(run, EVIDENCE_WHILE_RUNNING);
    }
}

pub(super) fn json_lines(letters: &[DeadLetter]) -> String {
    let line = |letter| serde_json::to_string(letter).expect("strings, numbers and a JSON value");
    letters.iter().map(|letter| line(letter) + "\n").collect()
}

impl Store {
    fn write(&mut self, run: &Run, letters: &[DeadLetter]) -> Result<(), Error> {
        match (&run.remote, &run.settings.dead_letters) {
            (Some(remote), _) => {
                let name = letters.first().and_then(|first| first.id.clone());
                let name = name.unwrap_or_else(|| format!("{:x}", fastrand::u128(..)));
                let kept = remote.vault.keep_letters(&name, &json_lines(letters));
                kept.map_err(|cause| Error::DeadLetters {
                    path: remote.vault.place().into(),
                    cause,
                })?;
            }
            (None, None) => self.in_memory.extend_from_slice(letters),
            (None, Some(path)) => file::append(&mut self.file, path, &json_lines(letters))
                .map_err(|cause| Error::DeadLetters {
                    path: path.clone(),
                    cause,
                })?,
        }
        for letters in letters.chunk_by(|a, b| (&a.component, a.task) == (&b.component, b.task)) {
            let (Some(component), Some(last)) =
                (run.graph.find(&letters[0].component), letters.last())
            else {
                continue;
            };
            self.latest_causes.insert(component, last.cause.clone());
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

    /// Fails the run if some component rejects nearly all that it gets.
    fn judge(&self, run: &Run, evidence: u64) {
        for (&component, cause) in &self.latest_causes {
            let (mut counts, mut records) = (crate::Counts::default(), 0);
            for task in run.graph.tasks_of(component) {
                let stats = run.metrics(task).lock();
                counts += stats.counts;
                records += stats.records;
            }
            let rejected = counts.rejected;
            let total = match run.graph.components[component].role {
                Role::Spout => records.max(rejected),
                Role::Bolt => (counts.executed.saturating_sub(counts.failed)).max(rejected),
            };
            if rejected >= evidence && rejected as f64 > run.settings.reject_limit * total as f64 {
                run.fail(Error::MostlyRejected {
                    component: run.graph.name(component).into(),
                    rejected,
                    total,
                    cause: cause.clone(),
                });
            }
        }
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

//! Records that can never be processed. Each is synced to a file before its tree is acked.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use super::scheduler::{Handle, Resume, Turn, Unit};
use crate::ack::{Edge, Event};
use crate::clock::NEVER;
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
    /// The component that rejected it.
    pub component: String,
    /// The index of that component's task.
    pub task: usize,
    /// Why.
    pub cause: String,
    /// The record.
    pub content: Value,
}

pub(super) fn to_json<T: Serialize>(content: &T) -> Value {
    let json = Fault::catch(|| serde_json::to_value(content).map_err(crate::Failure::reject));
    json.unwrap_or_else(|fault| format!("(no JSON form: {fault})").into())
}

/// One task's way to the dead letters.
#[derive(Clone)]
pub(crate) struct Rejector {
    run: Arc<Run>,
    task: TaskId,
}

impl Rejector {
    pub(crate) fn new(run: &Arc<Run>, task: TaskId) -> Self {
        let run = run.clone();
        Self { run, task }
    }

    pub(super) fn component(&self) -> usize {
        self.task.component
    }

    /// `edge` is acked once the letter is safe.
    pub(super) fn reject(&self, content: Value, cause: &str, edge: Edge) {
        let Self { run, task } = self;
        run.task(*task).metrics.lock().counts.rejected += 1;
        let letter = DeadLetter {
            version: FORMAT_VERSION,
            time: humantime::format_rfc3339_millis(run.clock().calendar()).to_string(),
            component: run.graph.name(task.component).into(),
            task: task.index,
            cause: cause.into(),
            content,
        };
        let mut waiting = run.dead_letters.waiting.lock();
        waiting.push((letter, task.component, edge));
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
        self.run.task(self.task).metrics.lock().counts.executed += 1;
        self.reject(to_json(tuple), cause, edge);
    }
}

pub(crate) struct DeadLetters {
    /// Each with its component.
    waiting: Mutex<Vec<(DeadLetter, usize, Edge)>>,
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
        self.store.lock().judge(run, EVIDENCE_AT_END);
    }

    fn write_waiting(&self, run: &Run) {
        let mut store = self.store.lock();
        let waiting = std::mem::take(&mut *self.waiting.lock());
        if waiting.is_empty() {
            return;
        }
        let letters = waiting.iter().map(|(letter, ..)| letter);
        let mut outcome = None;
        match &run.settings.dead_letters {
            None => store.in_memory.extend(letters.cloned()),
            Some(path) => {
                let lines: String = letters
                    .map(|letter| format!("{}\n", json_line(letter)))
                    .collect();
                if let Err(cause) = store.append(path, &lines) {
                    log::error!("these dead letters could not be stored:\n{lines}");
                    let path = path.clone();
                    run.fail(Error::DeadLetters { path, cause });
                    outcome = Some(Event::Fail);
                }
            }
        }
        for (letter, component, edge) in waiting {
            run.post.send(outcome, edge);
            store.latest_causes.insert(component, letter.cause);
        }
        store.judge(run, EVIDENCE_WHILE_RUNNING);
    }
}

fn json_line(letter: &DeadLetter) -> String {
    serde_json::to_string(letter).expect("strings, numbers and a JSON value")
}

impl Store {
    fn append(&mut self, path: &Path, lines: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                path.parent().map(fs::create_dir_all).transpose()?;
                unopened.insert(File::options().append(true).create(true).open(path)?)
            }
        };
        file.write_all(lines.as_bytes())?;
        match file.sync_data() {
            // A pipe or a terminal has nothing to sync.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            synced => synced,
        }
    }

    /// Fails the run if some component rejects nearly all that it gets.
    fn judge(&self, run: &Run, evidence: u64) {
        for (&component, cause) in &self.latest_causes {
            let (mut counts, mut records) = (crate::Counts::default(), 0);
            for task in run.graph.tasks_of(component) {
                let stats = run.task(task).metrics.lock();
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
        Turn {
            next: Resume::WhenWokenOr(NEVER),
            took: 0,
            slow: true,
        }
    }
}

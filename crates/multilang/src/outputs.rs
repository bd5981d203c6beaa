//! Turns a child's emits into records on the engine's streams, and tasks into Storm's numbers.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use rainband_core::{Context, Failure, StreamId, TaskId, Text};
use rainband_record::Record;

use crate::Shell;
use crate::wire::Emit;

pub(crate) const DEFAULT: &str = "default";

/// The stream of records with this name, which need not be known when Rust is compiled.
pub fn stream(name: &str) -> StreamId<Record> {
    // Each distinct name is kept once, for the life of the process.
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    let name = names
        .get(name)
        .copied()
        .unwrap_or_else(|| String::from(name).leak());
    names.insert(name);
    StreamId::new(name)
}

/// Storm numbers all tasks from 1, in the order of their components' names.
pub(crate) struct Numbers {
    tasks: Vec<TaskId>,
    numbers: HashMap<TaskId, usize>,
}

impl Numbers {
    pub(crate) fn new(context: &Context) -> Self {
        let names = BTreeSet::from_iter(context.components());
        let tasks = Vec::from_iter(names.into_iter().flat_map(|name| context.tasks_of(name)));
        let numbers = tasks.iter().copied().zip(1..).collect();
        Self { tasks, numbers }
    }

    pub(crate) fn of(&self, task: TaskId) -> usize {
        self.numbers[&task]
    }

    pub(crate) fn of_all(&self, tasks: Vec<TaskId>) -> Vec<usize> {
        tasks.into_iter().map(|task| self.of(task)).collect()
    }

    /// As in Storm, only the low 32 bits count.
    fn task(&self, number: i64) -> Option<TaskId> {
        self.tasks
            .get(usize::try_from(number as i32).ok()?.checked_sub(1)?)
            .copied()
    }
}

/// An emit that has been checked.
pub(crate) struct Outgoing {
    pub record: Record,
    /// `None` is an ordinary emit on the default stream, for which the engine has a fast way.
    pub stream: Option<StreamId<Record>>,
}

pub(crate) struct Outputs {
    streams: Vec<(String, StreamId<Record>, Vec<Text>)>,
    pub numbers: Numbers,
}

impl Outputs {
    pub(crate) fn new(shell: &Shell, context: &Context) -> Self {
        let streams = shell.outputs.iter();
        let streams = streams.map(|(name, fields)| (name.clone(), stream(name), fields.clone()));
        Self {
            streams: streams.collect(),
            numbers: Numbers::new(context),
        }
    }

    /// Takes the emit's values.
    pub(crate) fn check(&self, emit: &mut Emit) -> Result<Outgoing, Failure> {
        let name = emit.stream.as_deref().unwrap_or(DEFAULT);
        let Some((_, id, fields)) = self.streams.iter().find(|stream| stream.0 == name) else {
            return Err(Failure::stop(format_args!(
                "it emits on the stream `{name}`, whose fields are not declared"
            )));
        };
        if emit.values.len() != fields.len() {
            return Err(Failure::stop(format_args!(
                "it emits {} values on the stream `{name}`, whose fields are {fields:?}",
                emit.values.len()
            )));
        }
        let stream = match emit.task {
            None => (name != DEFAULT).then_some(*id),
            Some(number) => Some(id.direct(self.numbers.task(number).ok_or_else(|| {
                Failure::stop(format_args!("it emits to task {number}, and there is none"))
            })?)),
        };
        let values = std::mem::take(&mut emit.values);
        let record = Record::of_distinct(fields.iter().cloned().zip(values));
        Ok(Outgoing { record, stream })
    }
}

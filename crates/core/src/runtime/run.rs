//! What all the tasks of one run share, and how a run comes to its end.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::dead_letters::{DeadLetterWriter, DeadLetters};
use super::exchange::Valve;
use super::scheduler::{Handle, Scheduler, Unit};
use super::task::{TaskUnit, Worker};
use crate::ack::Post;
use crate::clock::{Clock, NEVER, Nanos, after};
use crate::metrics::{ComponentSummary, Metrics, Summary};
use crate::topology::{Error, Graph, Settings, TaskId};

pub(crate) struct Run {
    pub graph: Graph,
    pub settings: Settings,
    pub scheduler: Arc<Scheduler>,
    pub(super) post: Arc<Post>,
    pub dead_letters: DeadLetters,
    /// In the order of their units.
    tasks: Vec<TaskRecord>,
    /// The unit of each component's first task.
    first_units: Vec<usize>,
    active: AtomicBool,
    stopping: AtomicBool,
    /// After a stop: when the drain gives up on what is still pending.
    deadline: AtomicU64,
    pub(super) ending: Mutex<Ending>,
    pub(super) ended: Condvar,
}

pub(super) struct TaskRecord {
    pub id: TaskId,
    pub metrics: Metrics,
    pub flush_wanted: AtomicBool,
    /// `None` once the task has finished.
    valves: Mutex<Option<Valves>>,
}

#[derive(Default)]
struct Valves {
    incoming: Vec<Arc<dyn Valve>>,
    outgoing: Vec<Arc<dyn Valve>>,
}

pub(super) struct Ending {
    unfinished: usize,
    pub error: Option<Error>,
    pub at: Option<Nanos>,
}

impl Run {
    pub(crate) fn new(graph: Graph, settings: Settings, clock: Clock) -> Arc<Self> {
        let record = |id| TaskRecord {
            id,
            metrics: Metrics::default(),
            flush_wanted: AtomicBool::new(false),
            valves: Mutex::new(Some(Valves::default())),
        };
        let tasks: Vec<_> = graph.tasks().map(record).collect();
        // Tasks of the same index share a seat. The last unit writes the dead letters.
        let homes = tasks.iter().map(|task| task.id.index).chain([0]);
        let scheduler = Scheduler::new(clock, settings.threads, homes);
        let wakers = (0..tasks.len()).map(|unit| scheduler.handle(unit).waker());
        Arc::new(Self {
            post: Arc::new(Post::new(wakers)),
            dead_letters: DeadLetters::new(scheduler.handle(tasks.len())),
            first_units: (0..tasks.len())
                .filter(|&unit| tasks[unit].id.index == 0)
                .collect(),
            active: AtomicBool::new(true),
            stopping: AtomicBool::new(false),
            deadline: AtomicU64::new(NEVER),
            ending: Mutex::new(Ending {
                unfinished: tasks.len(),
                error: None,
                at: None,
            }),
            ended: Condvar::new(),
            graph,
            settings,
            scheduler,
            tasks,
        })
    }

    /// Starts the workers, which come in the order of the graph's tasks.
    pub(crate) fn start(self: &Arc<Self>, workers: impl Iterator<Item = Box<dyn Worker>>) {
        let tasks = workers.zip(&self.tasks);
        let units = tasks.map(|(worker, task)| TaskUnit::boxed(self.clone(), task.id, worker));
        let writer: Box<dyn Unit> = Box::new(DeadLetterWriter(self.clone()));
        self.scheduler.start(units.chain([writer]));
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.scheduler.clock
    }

    pub(super) fn unit(&self, task: TaskId) -> usize {
        self.first_units[task.component] + task.index
    }

    pub(super) fn task(&self, task: TaskId) -> &TaskRecord {
        &self.tasks[self.unit(task)]
    }

    pub(crate) fn handle(&self, task: TaskId) -> Handle {
        self.scheduler.handle(self.unit(task))
    }

    pub(crate) fn register(&self, channel: Arc<dyn Valve>, sender: TaskId, reader: TaskId) {
        let valves = |task| self.task(task).valves.lock();
        valves(sender)
            .get_or_insert_default()
            .outgoing
            .push(channel.clone());
        valves(reader)
            .get_or_insert_default()
            .incoming
            .push(channel);
    }

    pub(super) fn is_active(&self) -> bool {
        self.active.load(SeqCst) && !self.is_stopping()
    }

    pub(super) fn set_active(&self, active: bool) {
        self.active.store(active, SeqCst);
        self.wake_all();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    pub(super) fn deadline(&self) -> Nanos {
        self.deadline.load(SeqCst)
    }

    /// Stops the spouts, and gives what is under way `grace` to finish.
    pub(super) fn stop(&self, grace: Duration) {
        self.deadline
            .fetch_min(after(self.clock().now(), grace), SeqCst);
        self.stopping.store(true, SeqCst);
        self.wake_all();
    }

    /// Ends the run with an error. Only the first is kept; the others mostly follow from it.
    pub(super) fn fail(&self, error: Error) {
        match &mut self.ending.lock().error {
            Some(_) => log::debug!("{error}"),
            first => *first = Some(error),
        }
        self.stop(Duration::ZERO);
    }

    fn wake_all(&self) {
        (0..self.tasks.len()).for_each(|unit| self.scheduler.wake(unit));
    }

    /// Takes a task out of the run, so that no other waits for it. Later calls do nothing.
    pub(super) fn finish(&self, task: TaskId) {
        let Some(valves) = self.task(task).valves.lock().take() else {
            return;
        };
        valves.outgoing.iter().for_each(|channel| channel.end());
        valves.incoming.iter().for_each(|channel| channel.desert());
        let mut ending = self.ending.lock();
        ending.unfinished -= 1;
        if ending.unfinished == 0 {
            drop(ending);
            self.dead_letters.close(self);
            self.scheduler.close();
            self.ending.lock().at = Some(self.clock().now());
            self.ended.notify_all();
        }
    }

    pub(super) fn component_summary(&self, component: usize) -> ComponentSummary {
        let tasks = self.graph.tasks_of(component);
        let metrics = tasks.map(|task| &self.task(task).metrics);
        ComponentSummary::gather(&self.graph.components[component], metrics)
    }

    pub(super) fn summary(&self) -> Summary {
        let elapsed = self.ending.lock().at.unwrap_or_else(|| self.clock().now());
        let components = 0..self.graph.components.len();
        let mut summary = Summary {
            elapsed: Duration::from_nanos(elapsed),
            components: components.map(|c| self.component_summary(c)).collect(),
            dead_letter_file: None,
        };
        if summary.dead_letters() > 0 {
            summary
                .dead_letter_file
                .clone_from(&self.settings.dead_letters);
        }
        summary
    }
}

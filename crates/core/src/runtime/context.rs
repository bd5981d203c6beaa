use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use parking_lot::MutexGuard;

use super::scheduler::Handle;
use super::{Generation, Rejector, Run};
use crate::clock::{NEVER, Nanos, after};
use crate::metrics::{Counts, Metrics, Stats, Trouble};
use crate::time::{EventTime, Pack, Progress, Reading, Sorting, Watermarks};
use crate::topology::{Backoff, Component, Error, StreamId, TaskId};

/// A task that keeps failing says so in the log this often.
const WARN_EVERY: Duration = Duration::from_secs(10);

/// A task's view of itself and of its topology.
pub struct Context {
    pub(crate) run: Arc<Run>,
    pub(super) generation: Arc<Generation>,
    pub(super) handle: Handle,
    pub(super) rejector: Rejector,
    /// Not yet added to the metrics.
    pub(super) counts: Counts,
    task: TaskId,
    /// Failures since the last success.
    failures: u32,
    quiet_until: Nanos,
}

/// Its successor has troubles of its own.
impl Drop for Context {
    fn drop(&mut self) {
        if self.generation.is_discarded() && !self.run.is_stopping() {
            self.recovered();
        }
    }
}

impl Context {
    pub(crate) fn new(generation: &Arc<Generation>, task: TaskId) -> Self {
        Self {
            run: generation.run.clone(),
            generation: generation.clone(),
            handle: generation.handle(task),
            rejector: Rejector::new(generation, task, task),
            counts: Counts::default(),
            task,
            failures: 0,
            quiet_until: 0,
        }
    }

    /// This task.
    pub fn task_id(&self) -> TaskId {
        self.task
    }

    /// The name of this task's component.
    pub fn name(&self) -> &str {
        &self.component().name
    }

    /// How many tasks this component has.
    pub fn parallelism(&self) -> usize {
        self.component().parallelism
    }

    /// The tasks of the component with this name; none if there is no such component.
    pub fn tasks_of(&self, component: &str) -> Vec<TaskId> {
        let graph = &self.run.graph;
        let found = graph.find(component).into_iter();
        found
            .flat_map(|component| graph.tasks_of(component))
            .collect()
    }

    /// The names of all components.
    pub fn components(&self) -> impl Iterator<Item = &str> {
        self.run.graph.components.iter().map(|c| &*c.name)
    }

    /// Each input of each bolt: the sender, its stream, the reader and the grouping.
    pub fn subscriptions(&self) -> impl Iterator<Item = [&str; 4]> {
        let graph = &self.run.graph;
        graph.components.iter().flat_map(move |to| {
            let inputs = to.inputs.iter();
            inputs.map(move |input| {
                [
                    graph.name(input.from),
                    input.stream,
                    &to.name,
                    input.grouping,
                ]
            })
        })
    }

    /// The topology's timeout.
    pub fn timeout(&self) -> Duration {
        self.run.settings.timeout
    }

    /// Whether the run was told to stop, and so may not read all of its input.
    pub fn was_stopped(&self) -> bool {
        self.run.is_stopping()
    }

    /// Whether the run has been stopped, and the time for what was under way is up.
    pub fn is_out_of_time(&self) -> bool {
        self.run.clock.now() >= self.drain_deadline()
    }

    /// The date and time. Use it in place of the system's, and tests can move it.
    pub fn now(&self) -> SystemTime {
        self.run.clock.calendar()
    }

    /// Time since the run started. It never goes back, and tests can move it.
    pub fn uptime(&self) -> Duration {
        Duration::from_nanos(self.run.clock.now())
    }

    /// Where this task's own counters, gauges and timers go.
    pub fn metrics(&self) -> &Metrics {
        self.run.metrics(self.task)
    }

    pub(crate) fn component(&self) -> &Component {
        &self.run.graph.components[self.task.component]
    }

    /// Whether a later run can go on from this one's state.
    pub(crate) fn keeps_state(&self) -> bool {
        self.generation
            .gate
            .as_ref()
            .is_some_and(|gate| gate.store.disk.path().is_some())
    }

    /// For a spout or a source with a use for them. `bounded` has an entry for each partition.
    pub(super) fn watermarks<T: 'static>(
        &self,
        bounded: impl Iterator<Item = bool>,
    ) -> Option<Watermarks<T>> {
        let component = self.component();
        let rule = component
            .event_time
            .clone()
            .filter(|_| component.outlook.event_time)?;
        let rule = rule
            .downcast::<EventTime<T>>()
            .expect("the handle has this type");
        let (graph, rear) = (&self.run.graph, |task| {
            self.generation.member(task).rear.clone()
        });
        let fellows = graph
            .fellow_sources(self.task.component)
            .flat_map(|source| graph.tasks_of(source));
        let pack = Pack {
            own: rear(self.task),
            all: fellows.map(rear).collect(),
        };
        Some(Watermarks::new(rule, bounded, pack, self.run.clock.now()))
    }

    /// Whether a watermark before the end of bounded input is worth reading that twice.
    pub(super) fn needs_foresight(&self) -> bool {
        self.component().outlook.kept_tuples || self.generation.is_crowded.load(Relaxed)
    }

    /// For a user's own bolt whose only input is sorted. Operators go by times of their own.
    pub(super) fn sorting<T: 'static>(&self) -> Option<Arc<Sorting<T>>> {
        let own = self.component();
        let is_operator = own.definition.is_some() || own.sorting.is_some();
        match &own.inputs[..] {
            [input] if !is_operator && input.stream == StreamId::<()>::DEFAULT.name => {
                let sorting = self.run.graph.components[input.from].sorting.clone();
                sorting?.downcast().ok()
            }
            _ => None,
        }
    }

    /// Shows a partition's tuples to its watermarks, and says so, once, if they are from the future.
    pub(super) fn observe<T>(
        &self,
        watermarks: &mut Watermarks<T>,
        partition: usize,
        tuples: &[T],
    ) {
        if let Some(time) = watermarks.observe(partition, tuples, self.read_clocks())
            && !self.run.has_met_future.swap(true, Relaxed)
        {
            log::warn!(
                "`{}` has a tuple dated {time}, which is in the future. Such tuples close no \
                 windows; if its clocks or time zones are meant to be ahead, raise `largest_jump`",
                self.name()
            );
        }
    }

    pub(crate) fn read_clocks(&self) -> Reading {
        let clock = &self.run.clock;
        Reading {
            now: clock.now(),
            date: (!clock.is_fake()).then(|| clock.calendar().into()),
        }
    }

    /// All that the task has emitted must have been sent.
    pub(super) fn send_progress(&self, progress: Progress) {
        if progress.watermark.is_in_calendar() {
            self.metrics().lock().watermark = Some(progress.watermark);
        }
        self.generation.send_progress(self.task, progress);
    }

    /// When a stopped run gives up on an input. A transaction is given up whole, or not at all.
    pub(super) fn drain_deadline(&self) -> Nanos {
        if self.generation.is_transactional() {
            NEVER
        } else {
            self.run.deadline()
        }
    }

    /// Shows the task as unhealthy, and returns the time of the next try.
    pub(super) fn troubled(&mut self, cause: &dyn Display, now: Nanos) -> Nanos {
        if now >= self.quiet_until {
            log::warn!("`{}` will try again: {cause}", self.name());
            self.quiet_until = after(now, WARN_EVERY);
        }
        let cause = cause.to_string();
        Trouble::note(&mut self.metrics().lock().trouble, None, &cause, now);
        self.metrics().report_error(&cause);
        self.failures = self.failures.saturating_add(1);
        after(now, Backoff::default().after(self.failures))
    }

    #[cold]
    pub(super) fn note_panic(&mut self, panic: &dyn Display) {
        self.counts.panics += 1;
        self.metrics().report_error(&panic.to_string());
    }

    pub(super) fn recovered(&mut self) {
        if std::mem::take(&mut self.failures) > 0 {
            self.metrics().lock().trouble = None;
        }
    }

    pub(super) fn fail_run(&self, cause: impl Display) {
        // A task that has been replaced may come back from its call long after.
        if self.generation.is_discarded() {
            return;
        }
        self.run.fail(Error::Component {
            component: self.name().into(),
            cause: cause.to_string(),
        });
    }

    /// Adds the counts to the metrics, with the time that the component's code took.
    pub(super) fn publish(&mut self, took: Nanos) {
        drop(self.published(took));
    }

    /// As [`publish`](Self::publish), for runs of a bolt's inputs, each with its number of tuples.
    pub(super) fn publish_inputs(
        &mut self,
        runs: impl Iterator<Item = (usize, usize)>,
        took: Nanos,
    ) {
        let (mut stats, mut tuples) = (self.published(took), 0);
        for (input, count) in runs {
            if stats.received.len() <= input {
                stats.received.resize(input + 1, 0);
            }
            stats.received[input] += count as u64;
            tuples += count;
        }
        if let Some(each) = took.checked_div(tuples as u64) {
            stats.latencies.record(each, tuples as u64);
        }
    }

    fn published(&mut self, took: Nanos) -> MutexGuard<'_, Stats> {
        let counts = std::mem::take(&mut self.counts);
        let mut stats = self.metrics().lock();
        stats.counts += counts;
        stats.busy += Duration::from_nanos(took);
        stats
    }
}

//! What lasts for the whole of a run, and how a run comes to its end.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use parking_lot::{Condvar, Mutex};

use super::dead_letters::{DeadLetterWriter, DeadLetters, Destination};
use super::desk::Desk;
use super::memory::MemoryWatch;
use super::probe::{Probe, Taps};
use super::remote::Remote;
use super::replicas::Replicable;
use super::scheduler::{Scheduler, Unit};
use super::source::Headway;
use super::txn::{self, Decided, Follower, Mailbox, Opened, Suspicion};
use super::{Build, Generation};
use crate::clock::{Clock, NEVER, Nanos, after};
use crate::metrics::{ComponentSummary, Metrics, Summary, TransactionStats};
use crate::topology::{Error, Graph, Settings, TaskId};

/// The units that work for the tasks, away from their threads.
#[derive(Clone, Copy)]
pub(super) enum Service {
    DeadLetters,
    Coordinator,
    Storing,
    Applying,
}

/// Asks one source how far it is.
pub(crate) type Gauge = Box<dyn Fn() -> Option<Headway> + Send>;

/// What a run gets from its components, beside their workers.
pub(crate) struct Fittings {
    /// These two have an entry for each component.
    pub gauges: Vec<Gauge>,
    pub replicas: Vec<Replicable>,
    pub desks: Vec<Arc<Desk>>,
    pub remote: Option<Arc<Remote>>,
}

pub(crate) struct Run {
    /// Set for one worker's share of a run.
    pub remote: Option<Arc<Remote>>,
    pub graph: Graph,
    pub settings: Settings,
    pub clock: Arc<Clock>,
    pub services: Arc<Scheduler>,
    pub dead_letters: DeadLetters,
    pub mailbox: Arc<Mailbox>,
    /// These three have an entry for each component.
    pub gauges: Mutex<Vec<Gauge>>,
    pub replicas: Vec<Replicable>,
    pub taps: Vec<Taps>,
    /// One for each of its functions.
    pub desks: Vec<Arc<Desk>>,
    /// The run of the topology's functions, which stand outside its transactions.
    pub functions: OnceLock<Arc<Run>>,
    pub(super) decided: Mutex<Weak<Decided>>,
    pub(super) generation: Mutex<Weak<Generation>>,
    pub(super) memory: MemoryWatch,
    /// Set under exactly once.
    pub transactions: Mutex<Option<TransactionStats>>,
    /// One for each component.
    pub(super) suspicions: Vec<Mutex<Suspicion>>,
    /// In the order of their tasks' units.
    metrics: Vec<Metrics>,
    probes: Vec<CachePadded<Probe>>,
    /// The unit of each component's first task.
    first_units: Vec<usize>,
    /// The most records that a source's task gives to a transaction.
    pub(super) quota: AtomicUsize,
    pub(super) has_met_future: AtomicBool,
    active: AtomicBool,
    stopping: AtomicBool,
    /// After a stop: when the drain gives up on what is still pending.
    deadline: AtomicU64,
    pub(super) ending: Mutex<Ending>,
    pub(super) ended: Condvar,
}

#[derive(Default)]
pub(super) struct Ending {
    pub error: Option<Error>,
    pub at: Option<Nanos>,
}

impl Run {
    pub(crate) fn new(
        graph: Graph,
        settings: Settings,
        fittings: Fittings,
        clock: Clock,
    ) -> Arc<Self> {
        let clock = Arc::new(clock);
        let services = Scheduler::new(
            clock.clone(),
            1,
            (0..=Service::Applying as usize).map(|_| 0),
        );
        let units = graph.tasks().enumerate();
        Arc::new(Self {
            dead_letters: DeadLetters::new(
                services.handle(Service::DeadLetters as usize),
                Destination::of(&settings, fittings.remote.as_deref()),
            ),
            mailbox: Arc::new(Mailbox::new(services.handle(Service::Coordinator as usize))),
            gauges: Mutex::new(fittings.gauges),
            replicas: fittings.replicas,
            taps: graph.components.iter().map(|_| Taps::default()).collect(),
            desks: fittings.desks,
            remote: fittings.remote,
            functions: OnceLock::new(),
            decided: Mutex::default(),
            probes: graph.tasks().map(|_| Default::default()).collect(),
            generation: Mutex::default(),
            memory: MemoryWatch::new(settings.memory_budget, graph.components.len()),
            transactions: Mutex::default(),
            suspicions: graph.components.iter().map(|_| Mutex::default()).collect(),
            metrics: graph.tasks().map(|_| Metrics::default()).collect(),
            first_units: units
                .filter(|(_, task)| task.index == 0)
                .map(|(unit, _)| unit)
                .collect(),
            quota: AtomicUsize::new(usize::MAX),
            has_met_future: AtomicBool::new(false),
            active: AtomicBool::new(true),
            stopping: AtomicBool::new(false),
            deadline: AtomicU64::new(NEVER),
            ending: Mutex::default(),
            ended: Condvar::new(),
            graph,
            settings,
            clock,
            services,
        })
    }

    /// Starts the tasks: at once, or under exactly once when their state has been recovered.
    pub(super) fn start(
        self: &Arc<Self>,
        build: Build,
        state: Option<Opened>,
    ) -> Result<(), Error> {
        let letters: Box<dyn Unit> = Box::new(DeadLetterWriter(self.clone()));
        match state {
            Some(state) if self.is_follower() => {
                let follower = Follower::boxed(self, build, state.store.disk);
                self.services.install([letters, follower].into_iter());
                self.services.start();
            }
            Some(state) => {
                let services = txn::services(self, build, state);
                let decided = self.decided.lock().upgrade().expect("the services hold it");
                self.pin_replicas(Some(&decided.loadable(&decided.store.lock())))?;
                self.services.install([letters].into_iter().chain(services));
                self.services.start();
            }
            None => {
                self.pin_replicas(None)?;
                self.services.install([letters].into_iter());
                self.services.start();
                Generation::start(self, None, &build);
            }
        }
        Ok(())
    }

    pub(crate) fn generation(&self) -> Option<Arc<Generation>> {
        self.generation.lock().upgrade()
    }

    /// For a fake clock: wakes what is due. Returns whether anything was, and the next alarm.
    pub(crate) fn ring_alarms(&self) -> (bool, Nanos) {
        let now = self.clock.now();
        let (rang, next) = self.services.ring_alarms(now);
        let of_tasks = self
            .generation()
            .map(|tasks| tasks.scheduler.ring_alarms(now));
        of_tasks.map_or((rang, next), |tasks| (rang || tasks.0, next.min(tasks.1)))
    }

    pub(super) fn unit(&self, task: TaskId) -> usize {
        self.first_units[task.component] + task.index
    }

    pub(super) fn task_of(&self, unit: usize) -> TaskId {
        let component = self.first_units.partition_point(|&first| first <= unit) - 1;
        TaskId {
            component,
            index: unit - self.first_units[component],
        }
    }

    pub(crate) fn probe(&self, task: TaskId) -> &Probe {
        &self.probes[self.unit(task)]
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ending.lock().at.is_some()
    }

    pub(crate) fn metrics(&self, task: TaskId) -> &Metrics {
        &self.metrics[self.unit(task)]
    }

    pub(crate) fn is_active(&self) -> bool {
        self.active.load(SeqCst) && !self.is_stopping()
    }

    pub(crate) fn set_active(&self, active: bool) {
        self.active.store(active, SeqCst);
        self.wake_all();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.ending.lock().error.is_some()
    }

    pub(super) fn deadline(&self) -> Nanos {
        self.deadline.load(SeqCst)
    }

    /// Stops the spouts, and gives what is under way `grace` to finish.
    pub(crate) fn stop(&self, grace: Duration) {
        self.deadline
            .fetch_min(after(self.clock.now(), grace), SeqCst);
        self.stopping.store(true, SeqCst);
        self.wake_all();
    }

    /// Ends the run with an error. Only the first is kept; the others mostly follow from it.
    pub(super) fn fail(&self, error: Error) {
        match &mut self.ending.lock().error {
            Some(_) => log::debug!("{error}"),
            first => *first = Some(error),
        }
        self.remote.iter().for_each(|remote| remote.sever());
        self.stop(Duration::ZERO);
        self.functions
            .get()
            .inspect(|functions| functions.stop(Duration::ZERO));
    }

    fn wake_all(&self) {
        self.services.wake(Service::Coordinator as usize);
        if let Some(generation) = self.generation() {
            generation.wake_all();
        }
    }

    pub(super) fn end(&self) {
        self.desks.iter().for_each(|desk| desk.close());
        self.dead_letters.close(self);
        self.services.close();
        let mut ending = self.ending.lock();
        if let Some(Error::Memory { component, .. }) = &mut ending.error {
            *component = self.graph.name(self.memory.heaviest()).into();
        }
        ending.at = Some(self.clock.now());
        self.ended.notify_all();
    }

    pub(super) fn component_summary(&self, component: usize) -> ComponentSummary {
        let metrics = self
            .graph
            .tasks_of(component)
            .map(|task| self.metrics(task));
        ComponentSummary::gather(&self.graph.components[component], metrics)
    }

    pub(crate) fn summary(&self) -> Summary {
        let elapsed = self.ending.lock().at.unwrap_or_else(|| self.clock.now());
        let components = 0..self.graph.components.len();
        let mut summary = Summary {
            elapsed: Duration::from_nanos(elapsed),
            components: components.map(|c| self.component_summary(c)).collect(),
            transactions: self
                .transactions
                .lock()
                .as_ref()
                .map(TransactionStats::summary),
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

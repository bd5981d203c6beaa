//! The typed way to describe a topology, and to start it.

mod handles;
mod plan;
mod stream;

use std::any::TypeId;
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use handles::{BoltHandle, SpoutHandle};
use plan::{BoltPlan, Plan, SpoutPlan};
pub use stream::{Grouped, Stream};

use crate::clock::Clock;
use crate::metrics::Summary;
use crate::runtime::bolt::{Bolt, Injection};
use crate::runtime::source::{SharedSource, Source, SourceSpout};
use crate::runtime::spout::Spout;
use crate::runtime::{Run, Running};
use crate::topology::{Component, Error, Graph, Guarantee, Role, Settings, TopologyError};

const DEFAULT_MAX_PENDING: usize = 100_000;

/// Components and the streams between them.
///
/// ```
/// use rainband::{Topology, testing::Feed};
///
/// let t = Topology::new();
/// let lengths = t
///     .spout("words", Feed::of(["rain".to_string()]).spout())
///     .map("measure", |word| word.len())
///     .collect("lengths");
/// let summary = t.run()?;
/// assert_eq!(lengths.take(), [4]);
/// assert_eq!(summary["words"].counts.acked, 1);
/// # Ok::<(), rainband::Error>(())
/// ```
#[derive(Default)]
pub struct Topology {
    graph: RefCell<Graph>,
    /// One for each component of the graph.
    plans: RefCell<Vec<Box<dyn Plan>>>,
    pub(crate) settings: RefCell<Settings>,
}

impl Topology {
    /// An empty topology.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a spout, with one task. `factory` makes each task's instance.
    pub fn spout<S: Spout>(
        &self,
        name: &str,
        factory: impl Fn() -> S + Send + Sync + 'static,
    ) -> SpoutHandle<'_, S::Out> {
        SpoutHandle(self.add(name, Role::Spout, SpoutPlan(Arc::new(factory))))
    }

    /// Adds a source, with a task for each thread.
    pub fn source<S: Source>(&self, name: &str, source: S) -> SpoutHandle<'_, S::Out> {
        let shared = SharedSource::new(source);
        let spout = self.spout(name, move || SourceSpout::new(shared.clone()));
        spout.parallelism(self.thread_count())
    }

    /// Adds a bolt, with one task. Give it at least one `input`.
    pub fn bolt<B: Bolt>(&self, name: &str, bolt: B) -> BoltHandle<'_, B> {
        BoltHandle(self.add(name, Role::Bolt, BoltPlan::new(bolt)))
    }

    /// Sets what sources promise. The default is at least once.
    pub fn guarantee(&self, guarantee: Guarantee) -> &Self {
        self.configure(|settings| settings.guarantee = guarantee)
    }

    /// Sets how long a tuple tree may take, and a stop may drain. The default is 30 s.
    pub fn timeout(&self, timeout: Duration) -> &Self {
        self.configure(|settings| settings.timeout = timeout)
    }

    /// Sets how many threads share the work. The default is one for each core. Tasks that block
    /// get others.
    pub fn threads(&self, threads: usize) -> &Self {
        self.configure(|settings| settings.threads = threads)
    }

    /// Sets the file that rejected records are added to. The default is `dead-letters.jsonl`.
    pub fn dead_letters(&self, file: impl Into<PathBuf>) -> &Self {
        self.configure(|settings| settings.dead_letters = Some(file.into()))
    }

    /// Sets the share of its records that a component may reject before the set-up is taken to be
    /// wrong, and the run fails. The default is 0.9, and 1 allows any.
    pub fn reject_limit(&self, share: f64) -> &Self {
        self.configure(|settings| settings.reject_limit = share)
    }

    /// Checks the topology without running it.
    pub fn validate(&self) -> Result<(), TopologyError> {
        self.order().map(drop)
    }

    /// Runs until the input ends, or Ctrl-C or SIGTERM has stopped it and it has drained.
    /// A second signal ends the process at once.
    pub fn run(self) -> Result<Summary, Error> {
        self.start_with_signals()?.wait()
    }

    /// Starts the topology in the background, and leaves signals alone.
    pub fn start(self) -> Result<Running, Error> {
        self.launch(Clock::real(), false)
    }

    /// Starts the topology in the background. While you `wait`, signals act as for [`run`](Self::run).
    pub fn start_with_signals(self) -> Result<Running, Error> {
        self.launch(Clock::real(), true)
    }

    pub(crate) fn launch(self, clock: Clock, hears_signals: bool) -> Result<Running, Error> {
        let order = self.order()?;
        let run = Run::new(self.graph.into_inner(), self.settings.into_inner(), clock);
        let workers = plan::build(&run, &self.plans.borrow(), &order);
        Running::start(run, workers, hears_signals)
    }

    /// Returns whether there is such a bolt.
    pub(crate) fn inject(&self, bolt: &str, injection: Injection) -> bool {
        let component = self.graph.borrow().find(bolt);
        component.is_some_and(|component| self.plans.borrow_mut()[component].inject(injection))
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.settings.borrow().threads
    }

    fn order(&self) -> Result<Vec<usize>, TopologyError> {
        self.settings.borrow().validate()?;
        self.graph.borrow().validate()
    }

    fn configure(&self, change: impl FnOnce(&mut Settings)) -> &Self {
        change(&mut self.settings.borrow_mut());
        self
    }

    fn add<T: 'static>(&self, name: &str, role: Role, plan: impl Plan) -> Stream<'_, T> {
        let components = &mut self.graph.borrow_mut().components;
        components.push(Component {
            name: name.into(),
            role,
            parallelism: 1,
            output: TypeId::of::<T>(),
            inputs: Vec::new(),
            tick: None,
            max_pending: DEFAULT_MAX_PENDING,
        });
        self.plans.borrow_mut().push(Box::new(plan));
        Stream::default_of(self, components.len() - 1)
    }
}

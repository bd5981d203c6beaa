//! The typed way to describe a topology, and to start it.

pub(crate) mod apart;
mod handles;
mod launch;
mod plan;
mod port;
pub(crate) mod share;
mod stream;
mod wiring;

use std::any::TypeId;
use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use handles::{BoltHandle, SinkHandle, SpoutHandle};
pub(crate) use launch::Launch;
use plan::{AsSink, BoltPlan, Plan, SourcePlan, SpoutPlan};
pub use stream::{Grouped, Stream};

use crate::clock::Clock;
use crate::metrics::Summary;
use crate::runtime::Running;
use crate::runtime::bolt::{Bolt, Injection};
use crate::runtime::desk::Desk;
use crate::runtime::sink::{Sink, SinkBolt};
use crate::runtime::source::{SharedSource, Source};
use crate::runtime::spout::Spout;
use crate::state::{Shape, State, parts_of};
use crate::topology::{
    Component, Error, Graph, Guarantee, Role, Settings, StatePlace, Timing, TopologyError,
};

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
    pub(crate) graph: RefCell<Graph>,
    /// One for each component of the graph.
    pub(crate) plans: RefCell<Vec<Box<dyn Plan>>>,
    pub(crate) settings: RefCell<Settings>,
    /// Its functions are a topology of their own, as no call waits for a transaction.
    pub(crate) functions: OnceCell<Box<Topology>>,
    /// In that topology: one for each function.
    pub(crate) desks: RefCell<Vec<Arc<Desk>>>,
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
        let locality = source.locality();
        let stream = self.add(name, Role::Spout, SourcePlan(SharedSource::new(source)));
        stream.configure(|component| (component.resumes, component.locality) = (true, locality));
        SpoutHandle(stream).parallelism(self.thread_count())
    }

    /// Adds a bolt, with one task. Give it at least one `input`.
    pub fn bolt<B: Bolt>(&self, name: &str, bolt: B) -> BoltHandle<'_, B> {
        let stream = self.add(name, Role::Bolt, BoltPlan::new(bolt));
        stream.configure(|component| {
            component.has_stored_state = !parts_of(&mut B::State::default()).is_empty();
            component.timing = B::State::TIMED.then_some(Timing::Event);
        });
        BoltHandle(stream)
    }

    /// Adds a sink, with one writer. Give it at least one `input`.
    pub fn sink<S: Sink>(&self, name: &str, sink: S) -> SinkHandle<'_, S> {
        let (is_durable, replaces, locality) =
            (sink.is_durable(), sink.replaces(), sink.locality());
        let mut plan = BoltPlan::new(SinkBolt::new(sink));
        plan.sink = Some(AsSink {
            cast: |bolt| bolt,
            reread: |bolt, row| bolt.sink.reread(row),
            output: Shape::of::<S::Prepared>(),
        });
        let stream = self.add(name, Role::Bolt, plan);
        stream.configure(|component| {
            component.is_sink = true;
            component.has_stored_state = is_durable && !replaces;
            component.keeps_latest = is_durable && replaces;
            component.locality = locality;
        });
        SinkHandle(BoltHandle(stream))
    }

    /// Names it. The default is the program's name.
    pub fn name(&self, name: &str) -> &Self {
        self.configure(|settings| settings.name = Some(name.into()))
    }

    /// Sets what sources promise. The default is exactly once.
    pub fn guarantee(&self, guarantee: Guarantee) -> &Self {
        self.configure(|settings| settings.guarantee = Some(guarantee))
    }

    /// Keeps the state in this directory, and resumes from what is there.
    ///
    /// Without this, a topology that runs on or has a durable sink uses `rainband-state/NAME`,
    /// and any other starts afresh.
    pub fn state(&self, directory: impl Into<PathBuf>) -> &Self {
        self.configure(|settings| settings.state = StatePlace::Directory(directory.into()))
    }

    /// Starts afresh, and keeps nothing for a later run.
    pub fn state_in_memory(&self) -> &Self {
        self.configure(|settings| settings.state = StatePlace::Memory)
    }

    /// Drops the stored state of this component if the topology has no place for it, or cannot read
    /// it. Without this, such a topology is refused.
    pub fn discard_state(&self, component: &str) -> &Self {
        self.configure(|settings| settings.discarded.push(component.into()))
    }

    /// Says what a component's state means, where its types do not. State is resumed only with the
    /// same words.
    pub fn define_state(&self, component: &str, meaning: &str) -> Result<&Self, TopologyError> {
        self.configure_component(self.find(component)?, |component| {
            component.definition = Some(match component.definition.take() {
                Some(windows) => format!("{meaning}, in {windows}"),
                None => meaning.into(),
            });
        });
        Ok(self)
    }

    /// Has the source `later` read nothing until the source `earlier` has ended, and all of its
    /// tuples have gone through every bolt, as to fill a table first. It needs exactly once.
    pub fn read_after(&self, later: &str, earlier: &str) -> Result<&Self, TopologyError> {
        let (later, at) = (self.find(later)?, self.find(earlier)?);
        if !self.plans.borrow()[at].is_finite() {
            let (component, problem) = (
                earlier.into(),
                "nothing can be read after it, as it is no source that ends".into(),
            );
            return Err(TopologyError::Component { component, problem });
        }
        self.configure_component(later, |component| {
            component.reads_after.push(at);
            component.must_read_after = true;
        });
        Ok(self)
    }

    /// If all the input of the component `table` ends, has that read before the input of `stream`,
    /// as far as it can be.
    pub(crate) fn fill_first(&self, table: usize, stream: usize) {
        let mut graph = self.graph.borrow_mut();
        let earlier = graph.origins(table);
        if !earlier
            .iter()
            .all(|&at| self.plans.borrow()[at].is_finite())
        {
            return;
        }
        for later in graph.origins(stream) {
            if !earlier
                .iter()
                .any(|&at| at == later || graph.waits_for(at, later))
            {
                graph.components[later].reads_after.extend(&earlier);
            }
        }
    }

    /// As [`SinkHandle::adopt`], by the sink's name.
    pub fn adopt(&self, sink: &str) -> Result<&Self, TopologyError> {
        self.configure_component(self.find(sink)?, |component| component.adopts = true);
        Ok(self)
    }

    /// Sets how many transactions may be begun and not yet committed. The default is 4.
    pub fn transactions_in_flight(&self, transactions: usize) -> &Self {
        self.configure(|settings| settings.transactions_in_flight = transactions)
    }

    /// Sets how long a transaction takes input at most. The default is a second.
    pub fn transaction_length(&self, longest: Duration) -> &Self {
        self.configure(|settings| settings.transaction_length = longest)
    }

    /// Sets how far apart transactions are when the sources keep up, for a sink whose commits are
    /// dear. The default is 10 ms. It counts for no more than the length of a transaction.
    pub fn transaction_spacing(&self, spacing: Duration) -> &Self {
        self.configure(|settings| settings.transaction_spacing = spacing)
    }

    /// Sets the bytes by which the process may grow before the run is ended with an error. The
    /// default is three quarters of what the machine, or the container, has left at the start.
    pub fn memory_budget(&self, bytes: u64) -> &Self {
        self.configure(|settings| settings.memory_budget = Some(bytes))
    }

    /// Sets how long a tuple tree may take, one call may hold up a transaction, and a stop may
    /// drain. The default is 30 s.
    pub fn timeout(&self, timeout: Duration) -> &Self {
        self.configure(|settings| settings.timeout = timeout)
    }

    /// Sets how many threads share the work, and so the default number of tasks of the sources and
    /// operators that are added after. The default is one for each core. Tasks that block get
    /// others.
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
        let Some(functions) = self.functions.get() else {
            return self.order().map(drop);
        };
        functions.validate()?;
        if let Some(twin) =
            (functions.graph.borrow().components.iter()).find(|it| self.find(&it.name).is_ok())
        {
            return Err(TopologyError::DuplicateName(twin.name.clone()));
        }
        match self.order() {
            Ok(_) | Err(TopologyError::Empty) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Runs until the input ends, or Ctrl-C or SIGTERM has stopped it and it has drained.
    /// A second signal ends the process at once.
    pub fn run(self) -> Result<Summary, Error> {
        self.start_with_signals()?.wait()
    }

    /// Starts the topology in the background, and leaves signals alone.
    pub fn start(self) -> Result<Running, Error> {
        self.launch(Clock::real(), None, false)
    }

    /// Starts the topology in the background. While you `wait`, signals act as for
    /// [`run`](Self::run).
    pub fn start_with_signals(self) -> Result<Running, Error> {
        self.launch(Clock::real(), None, true)
    }

    /// Returns whether there is such a bolt.
    pub(crate) fn inject(&self, bolt: &str, injection: Injection) -> bool {
        let component = self.graph.borrow().find(bolt);
        component.is_some_and(|component| self.plans.borrow_mut()[component].inject(injection))
    }

    pub(crate) fn configure_component<R>(
        &self,
        component: usize,
        change: impl FnOnce(&mut Component) -> R,
    ) -> R {
        change(&mut self.graph.borrow_mut().components[component])
    }

    /// How many threads it is set to have.
    pub fn thread_count(&self) -> usize {
        self.settings.borrow().threads
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize, TopologyError> {
        (self.graph.borrow().find(name)).ok_or_else(|| TopologyError::Unknown(name.into()))
    }

    fn order(&self) -> Result<Vec<usize>, TopologyError> {
        let (settings, graph) = (self.settings.borrow(), self.graph.borrow());
        settings.validate()?;
        let order = graph.validate()?;
        settings.is_transactional(&graph).map(|_| order)
    }

    fn configure(&self, change: impl FnOnce(&mut Settings)) -> &Self {
        change(&mut self.settings.borrow_mut());
        self
    }

    fn add<T: 'static>(&self, name: &str, role: Role, plan: impl Plan) -> Stream<'_, T> {
        let components = &mut self.graph.borrow_mut().components;
        components.push(Component::new(name, role, TypeId::of::<T>()));
        self.plans.borrow_mut().push(Box::new(plan));
        Stream::default_of(self, components.len() - 1)
    }
}

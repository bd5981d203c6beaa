//! From a topology to a run: check it, open its state, start its components, and go.

use std::sync::Arc;

use serde_json::Value;

use super::Topology;
use super::plan::{self, Plan, Reread};
use crate::clock::Clock;
use crate::runtime::desk::Desk;
use crate::runtime::remote::{HEAD, Remote};
use crate::runtime::txn::{Opened, Persistence};
use crate::runtime::{Build, Fittings, Run, Running, Setup};
use crate::topology::{Error, Fault, Graph, Role, Settings, StatePlace, StreamId};
use crate::txn::store::{Disk, VaultDisk};

/// For each component, in a rehearsal: the rows that it finds if it is a look-up.
pub(crate) type StandIns = [Vec<(Value, Value)>];

/// A topology that is valid, and holds its state.
pub(crate) struct Launch {
    pub graph: Graph,
    pub settings: Settings,
    pub plans: Vec<Box<dyn Plan>>,
    /// `None` without transactions.
    pub state: Option<Opened>,
    /// Each component is ahead of its readers.
    order: Vec<usize>,
    desks: Vec<Arc<Desk>>,
    remote: Option<Arc<Remote>>,
}

impl Topology {
    /// `disk` takes the place of the one that the settings choose.
    pub(crate) fn launch(
        self,
        clock: Clock,
        disk: Option<Arc<dyn Disk>>,
        hears_signals: bool,
    ) -> Result<Running, Error> {
        let (main, functions) = self.part_from_functions()?;
        let mut launch = Launch::new(main, disk)?;
        launch.state.iter().for_each(Opened::announce);
        launch.start_components(None)?;
        let running = launch.go(clock, hears_signals, |_| {})?;
        start_functions(&running, functions)?;
        Ok(running)
    }

    /// Checks it, and returns it with its functions apart, unless those are all that it has.
    pub(super) fn part_from_functions(mut self) -> Result<(Self, Option<Self>), Error> {
        self.validate()?;
        let mut functions = self.take_functions();
        let is_empty = self.plans.borrow().is_empty();
        Ok((functions.take_if(|_| is_empty).unwrap_or(self), functions))
    }

    /// With its settings, but for those of transactions.
    fn take_functions(&mut self) -> Option<Self> {
        let mut functions = *self.functions.take()?;
        *functions.settings.get_mut() = Settings {
            guarantee: None,
            state: StatePlace::Unset,
            ..self.settings.get_mut().clone()
        };
        Some(functions)
    }

    pub(crate) fn persistence(&self) -> Vec<Persistence> {
        let plans = self.plans.borrow();
        plans.iter().map(|plan| plan.persistence()).collect()
    }
}

pub(super) fn start_functions(running: &Running, functions: Option<Topology>) -> Result<(), Error> {
    let Some(functions) = functions else {
        return Ok(());
    };
    let (run, build, _) = Launch::new(functions, None)?.into_run(Clock::real());
    running.add_functions(run, build)
}

impl Launch {
    pub(crate) fn new(topology: Topology, disk: Option<Arc<dyn Disk>>) -> Result<Self, Error> {
        Self::opened_by(topology, |graph, settings, persistence| {
            Opened::open(graph, settings, persistence, disk, None)
        })
    }

    /// For one worker of a cluster. `identity` is for state that is new.
    pub(super) fn shared(
        topology: Topology,
        remote: Arc<Remote>,
        identity: u64,
    ) -> Result<Self, Error> {
        let disk = Arc::new(VaultDisk::new(remote.vault.clone()));
        let mut launch = Self::opened_by(topology, |graph, settings, persistence| {
            match remote.worker {
                HEAD => Opened::open(graph, settings, persistence, Some(disk), Some(identity))
                    .inspect(Opened::announce),
                _ => Opened::follow(disk, identity),
            }
        })?;
        launch.remote = Some(remote);
        Ok(launch)
    }

    fn opened_by(
        topology: Topology,
        open: impl FnOnce(&Graph, &Settings, Vec<Persistence>) -> Result<Opened, Error>,
    ) -> Result<Self, Error> {
        let (order, persistence) = (topology.order()?, topology.persistence());
        let (mut graph, settings) = (topology.graph.into_inner(), topology.settings.into_inner());
        graph.survey();
        let open = || open(&graph, &settings, persistence);
        Ok(Self {
            remote: None,
            state: settings.is_transactional(&graph)?.then(open).transpose()?,
            plans: topology.plans.into_inner(),
            desks: topology.desks.into_inner(),
            graph,
            settings,
            order,
        })
    }

    /// Starts the components, sources last, so that none takes input for a run that cannot start.
    ///
    /// It uses a thread of its own, as a driver that blocks would panic inside the caller's async
    /// runtime, if there is one.
    pub(crate) fn start_components(&mut self, stand_ins: Option<&StandIns>) -> Result<(), Error> {
        let (plans, state) = (&mut self.plans, self.state.as_ref());
        let (graph, order) = (&self.graph, &self.order);
        let remote = self.remote.as_deref();
        let is_needed = move |&&at: &&usize| remote.is_none_or(|remote| remote.needs(graph, at));
        let start_all = move || {
            order.iter().rev().filter(is_needed).try_for_each(|&at| {
                let component = &graph.components[at];
                let setup = Setup {
                    component,
                    state: state.map(Opened::identity),
                    state_directory: state.and_then(Opened::directory),
                    vault: remote
                        .filter(|_| state.is_some())
                        .map(|remote| &remote.vault),
                    stand_in: stand_ins.map(|all| &all[at][..]),
                };
                Fault::catch(|| plans[at].start(&setup)).map_err(|fault| Error::Component {
                    component: component.name.clone(),
                    cause: fault.to_string(),
                })
            })
        };
        std::thread::scope(|scope| scope.spawn(start_all).join()).expect("panics are caught")
    }

    /// Has these tuples wait for all that read a spout or a source, as if it had emitted them.
    pub(crate) fn preload_readers(&mut self, source: usize, reread: &Reread) {
        for (reader, plan) in self.graph.components.iter().zip(&mut self.plans) {
            for (at, input) in reader.inputs.iter().enumerate() {
                if (input.from, input.stream) == (source, StreamId::<()>::DEFAULT.name) {
                    plan.preload(reread, at, None);
                }
            }
        }
    }

    /// The plans of the spouts and sources.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &dyn Plan> {
        let all = self.graph.components.iter().zip(&self.plans);
        all.filter(|(component, _)| component.role == Role::Spout)
            .map(|(_, plan)| &**plan)
    }

    /// `steer` gets the run before any of its tasks has had a turn.
    pub(crate) fn go(
        self,
        clock: Clock,
        hears_signals: bool,
        steer: impl FnOnce(&Run),
    ) -> Result<Running, Error> {
        let (run, build, state) = self.into_run(clock);
        steer(&run);
        Running::start(run, build, state, hears_signals)
    }

    fn into_run(mut self, clock: Clock) -> (Arc<Run>, Build, Option<Opened>) {
        let (plans, order) = (self.plans, self.order);
        if let Some(state) = &mut self.state {
            state.sinks = plans.iter().map(|plan| plan.sink()).collect();
        }
        let fittings = Fittings {
            gauges: plans.iter().map(|plan| plan.gauge()).collect(),
            replicas: plans.iter().map(|plan| plan.replica()).collect(),
            desks: self.desks,
            remote: self.remote,
        };
        let run = Run::new(self.graph, self.settings, fittings, clock);
        let build = Box::new(move |generation: &_| plan::build(generation, &plans, &order));
        (run, build, self.state)
    }
}

//! From a topology to a run: check it, open its state, start its components, and go.

use std::sync::Arc;

use serde_json::Value;

use super::Topology;
use super::plan::{self, Plan, Reread};
use crate::clock::Clock;
use crate::runtime::txn::{Opened, Persistence};
use crate::runtime::{Run, Running, Setup};
use crate::topology::{Error, Fault, Graph, Role, Settings, StreamId};
use crate::txn::store::Disk;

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
}

impl Topology {
    /// `disk` takes the place of the one that the settings choose.
    pub(crate) fn launch(
        self,
        clock: Clock,
        disk: Option<Arc<dyn Disk>>,
        hears_signals: bool,
    ) -> Result<Running, Error> {
        let mut launch = Launch::new(self, disk)?;
        launch.state.iter().for_each(Opened::announce);
        launch.start_components(None)?;
        launch.go(clock, hears_signals, |_| {})
    }

    pub(crate) fn persistence(&self) -> Vec<Persistence> {
        let plans = self.plans.borrow();
        plans.iter().map(|plan| plan.persistence()).collect()
    }
}

impl Launch {
    pub(crate) fn new(topology: Topology, disk: Option<Arc<dyn Disk>>) -> Result<Self, Error> {
        let (order, persistence) = (topology.order()?, topology.persistence());
        let (mut graph, settings) = (topology.graph.into_inner(), topology.settings.into_inner());
        graph.survey();
        let open = || Opened::open(&graph, &settings, persistence, disk);
        Ok(Self {
            state: settings.is_transactional(&graph)?.then(open).transpose()?,
            plans: topology.plans.into_inner(),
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
        let start_all = move || {
            order.iter().rev().try_for_each(|&at| {
                let component = &graph.components[at];
                let setup = Setup {
                    component,
                    state: state.map(Opened::identity),
                    state_directory: state.and_then(Opened::directory),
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
        mut self,
        clock: Clock,
        hears_signals: bool,
        steer: impl FnOnce(&Run),
    ) -> Result<Running, Error> {
        if let Some(state) = &mut self.state {
            state.sinks = self.plans.iter().map(|plan| plan.sink()).collect();
        }
        let gauges = self.sources().map(Plan::gauge).collect();
        let run = Run::new(self.graph, self.settings, clock);
        *run.gauges.lock() = gauges;
        steer(&run);
        let (plans, order) = (self.plans, self.order);
        let build = Box::new(move |generation: &_| plan::build(generation, &plans, &order));
        Running::start(run, build, self.state, hears_signals)
    }
}

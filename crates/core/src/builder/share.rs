//! Describes a topology to a cluster, and starts one worker's share of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::launch::start_functions;
use super::{Launch, Topology};
use crate::clock::Clock;
use crate::runtime::Running;
use crate::runtime::remote::{HEAD, Loads, Remote, Terminal, Transport};
use crate::state::Kind;
use crate::topology::{Component, Error, Graph, Locality, Role, StatePlace, TaskId, TopologyError};
use crate::txn::store::Vault;

/// An object store takes as long for a small file as for one of this size, so there should be few.
const LEAST_SWEEP_BYTES: u64 = 256 << 10;

/// What a cluster needs to know to spread a topology.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// Whether it runs exactly once.
    pub is_transactional: bool,
    /// The names of its functions, which run in the first worker.
    pub functions: Vec<String>,
    /// In the order in which they were added. They name each other by their places.
    pub components: Vec<Sketch>,
}

/// One component of a [`Profile`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sketch {
    /// Its name.
    pub name: String,
    /// Its parallelism.
    pub tasks: usize,
    /// Whether its tasks must be in the first worker.
    pub is_at_head: bool,
    /// Whether it uses the files of one machine.
    pub is_of_one_machine: bool,
    /// All tasks of it and of these must share a worker. It may be among them.
    pub stays_with: Vec<usize>,
    /// Those whose tasks each feed one of its own. Their order holds while that is so.
    pub follows: Vec<usize>,
    /// Whether it does the same with any number of tasks, as far as the graph can tell.
    pub is_elastic: bool,
    /// Whether its stored state cannot be resumed with fewer tasks.
    pub needs_its_tasks: bool,
    /// Whether all of its state goes by key, so that key groups can change tasks.
    pub has_movable_keys: bool,
}

/// Where one component's work is done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The worker of each task.
    pub workers: Vec<usize>,
    /// The first key group of each task after the first. If empty, all have as many groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cuts: Vec<u16>,
    /// What a source's partitions cost, by their JSON form.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub partitions: BTreeMap<String, u64>,
}

/// One worker's share of a topology.
pub struct Share {
    /// Its index.
    pub worker: usize,
    /// How many there are.
    pub workers: usize,
    /// By the component's name.
    pub layout: BTreeMap<String, Spread>,
    /// Whether its spouts start as activated.
    pub is_active: bool,
    /// For the state, if the vault has none yet. It is below 2^53.
    pub identity: u64,
    /// To the other workers.
    pub transport: Arc<dyn Transport>,
    /// For state and dead letters.
    pub vault: Arc<dyn Vault>,
}

impl Topology {
    /// Checks that it can run on a cluster, and describes it.
    pub fn profile(&self) -> Result<Profile, TopologyError> {
        self.validate()?;
        let (graph, settings) = (self.graph.borrow(), self.settings.borrow());
        let is_transactional = settings.is_transactional(&graph)?;
        let functions = self.functions.get();
        let steps = functions.map_or(Vec::new(), |it| it.graph.borrow().components.clone());
        let mut components = Vec::new();
        for (at, component) in graph.components.iter().enumerate() {
            if let Locality::Nowhere(reason) = component.locality {
                return Err(TopologyError::Component {
                    component: component.name.clone(),
                    problem: format!("it cannot run on a cluster, as {reason}"),
                });
            }
            let mut sketch = self.sketch(&graph, at);
            // Without transactions, no state passes through the head, where functions read it.
            sketch.is_at_head |= !is_transactional
                && steps
                    .iter()
                    .any(|step| step.queries.as_ref() == Some(&component.name));
            sketch.needs_its_tasks &= is_transactional;
            components.push(sketch);
        }
        let names = |it: &Topology| {
            it.desks
                .borrow()
                .iter()
                .map(|desk| desk.name.clone())
                .collect()
        };
        Ok(Profile {
            name: settings.name.clone(),
            is_transactional,
            functions: functions.map_or(Vec::new(), |it| names(it)),
            components,
        })
    }

    /// Starts the tasks of one worker. Frames from the others go to the terminal.
    pub fn start_share(mut self, share: Share) -> Result<(Running, Terminal), Error> {
        let mut expected = Vec::new();
        for component in &mut self.graph.get_mut().components {
            let spread = share.layout.get(&component.name).ok_or_else(|| TopologyError::Component {
                component: component.name.clone(),
                problem: "it was not there at `submit`; a program must build the same topology each time".into(),
            })?;
            (component.parallelism, component.cuts) = (spread.workers.len(), spread.cuts.clone());
            expected.push(spread.partitions.clone());
        }
        if let Some(gone) = share.layout.keys().find(|name| self.find(name).is_err()) {
            return Err(TopologyError::Unknown(gone.clone()).into());
        }
        let settings = self.settings.get_mut();
        (settings.state, settings.least_sweep_bytes) = (StatePlace::Memory, LEAST_SWEEP_BYTES);

        let (main, functions) = self.part_from_functions()?;
        let graph = main.graph.borrow();
        // The steps of functions are in no layout.
        let home = |task: TaskId| {
            share
                .layout
                .get(graph.name(task.component))
                .map_or(HEAD, |it| it.workers[task.index])
        };
        let (places, homes) = (
            (share.worker, share.workers),
            graph.tasks().map(home).collect(),
        );
        drop(graph);
        let remote = Remote::new(
            places,
            homes,
            share.transport,
            share.vault,
            Loads::expecting(expected),
        );
        let mut launch = Launch::shared(main, Arc::new(remote), share.identity)?;
        launch.start_components(None)?;
        let running = launch.go(Clock::real(), false, |run| run.set_active(share.is_active))?;
        start_functions(&running, functions.filter(|_| share.worker == HEAD))?;
        if !share.is_active {
            running.deactivate();
        }
        let terminal = Terminal(running.0.clone());
        Ok((running, terminal))
    }

    fn sketch(&self, graph: &Graph, at: usize) -> Sketch {
        let (component, plan) = (&graph.components[at], &self.plans.borrow()[at]);
        let is_bound = |it: &Component| it.locality != Locality::Anywhere;
        let senders = || component.inputs.iter().map(|input| input.from);

        let mut stays_with = component.reads_after.clone();
        stays_with.extend(is_bound(component).then_some(at));
        if plan
            .ports()
            .0
            .is_some_and(|input| (input.shape)().flaw().is_some())
        {
            stays_with.extend(senders());
        } else if is_bound(component) {
            // An aggregate reads through what its store's sink has opened.
            stays_with.extend(senders().filter(|&from| graph.components[from].loads_from_sink));
        }

        let forward = component
            .inputs
            .iter()
            .filter(|input| input.grouping == "none");
        let forward = forward.map(|input| input.from);
        let all_come_by = |groupings: &[&str]| {
            component
                .inputs
                .iter()
                .all(|input| groupings.contains(&input.grouping))
        };
        let has_own_state =
            (plan.persistence().parts.iter()).any(|(_, part)| part.kind == Kind::Task);
        let is_of_one_machine = component.locality == Locality::OneMachine;
        Sketch {
            name: component.name.clone(),
            tasks: component.parallelism,
            is_at_head: is_of_one_machine || component.is_sink && is_bound(component),
            is_of_one_machine,
            stays_with,
            follows: forward
                .filter(|&from| {
                    graph.components[from]
                        .parallelism
                        .is_multiple_of(component.parallelism)
                })
                .collect(),
            is_elastic: (component.role == Role::Bolt || component.resumes)
                && !has_own_state
                && !(component.is_sink && is_bound(component))
                && all_come_by(&["none", "shuffle", "fields", "partial key"]),
            needs_its_tasks: has_own_state && !plan.persistence().upgrades.has_merges(),
            has_movable_keys: component.role == Role::Bolt
                && !has_own_state
                && all_come_by(&["fields"]),
        }
    }
}

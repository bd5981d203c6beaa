//! Takes a topology apart, for an engine that runs each task as a process.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use serde_json::Value;

use super::Topology;
use super::plan::{BoltPlan, Plan, Reread, SpoutPlan};
use super::port::{Port, Tapped, Workers};
use super::wiring::Streams;
use crate::runtime::apart::{Border, Decoder, Departure, Entrance, Form, Inlet, Vacant};
use crate::runtime::exchange::Grouping;
use crate::runtime::{Generation, Held, Running, Setup, Worker};
use crate::state::Shape;
use crate::topology::{Component, Error, Failure, Role, StreamId, Subscription, TopologyError};

const DEFAULT: &str = StreamId::<()>::DEFAULT.name;

/// A topology whose tasks can each run in a process of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Apart {
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// That of its tuple trees.
    pub timeout: Duration,
    /// Its components.
    pub pieces: Vec<Piece>,
    /// The inputs of each bolt, in order; and then each default stream that nothing reads.
    pub connections: Vec<Connection>,
}

/// One component of an [`Apart`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// Its name.
    pub name: String,
    /// Spout or bolt.
    pub role: Role,
    /// Its parallelism.
    pub tasks: usize,
    /// The tasks of a source or a sink share what they have opened, so it can have only one.
    pub is_single: bool,
    /// For a spout.
    pub max_pending: usize,
}

/// One stream, on its way to one reader.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Connection {
    /// The place of its sender among the pieces.
    pub from: usize,
    /// The name of that one's stream.
    pub stream: &'static str,
    /// The place of its reader.
    pub to: Option<usize>,
    /// The name of the grouping, such as "fields".
    pub grouping: &'static str,
    /// That of its tuples.
    pub form: Form,
}

/// Which task to run, and what the other engine expects of it.
pub struct Placement {
    /// The place of its component among the pieces.
    pub piece: usize,
    /// Its index there.
    pub task: usize,
    /// The number of tasks of each component that the other engine has, by name.
    pub tasks: HashMap<String, usize>,
    /// The places of the connections that are wanted, each with whether its grouping is to choose
    /// the reading task here. Tuples on other streams are dropped.
    pub outlets: Vec<(usize, bool)>,
}

impl Topology {
    /// Describes it for another engine. What needs more than tuple trees is refused.
    pub fn apart(&self) -> Result<Apart, TopologyError> {
        self.validate()?;
        let (graph, plans, settings) = (
            self.graph.borrow(),
            self.plans.borrow(),
            self.settings.borrow(),
        );
        if settings.is_transactional(&graph)? {
            return Err(TopologyError::Setting(
                "it runs exactly once, which Storm cannot; if at least once will do, set that guarantee",
            ));
        }
        let (mut pieces, mut connections, mut unread) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (component, plan)) in graph.components.iter().zip(&*plans).enumerate() {
            let (input, output) = plan.ports();
            let shape = input.map(|port| (port.shape)());
            if let Some(problem) = obstacle(component, shape.as_ref()) {
                return Err(TopologyError::Component {
                    component: component.name.clone(),
                    problem,
                });
            }
            let is_single = component.resumes || plan.sink().is_some();
            pieces.push(Piece {
                name: component.name.clone(),
                role: component.role,
                tasks: if is_single { 1 } else { component.parallelism },
                is_single,
                max_pending: component.max_pending,
            });
            connections.extend(component.inputs.iter().map(|input| Connection {
                from: input.from,
                stream: input.stream,
                to: Some(at),
                grouping: input.grouping,
                form: shape.as_ref().map_or(Form::Single, form),
            }));
            if !graph.is_read(at, DEFAULT) {
                let form = form(&(output.shape)());
                unread.push(Connection {
                    from: at,
                    stream: DEFAULT,
                    to: None,
                    grouping: "global",
                    form,
                });
            }
        }
        connections.append(&mut unread);
        Ok(Apart {
            name: settings.name.clone(),
            timeout: settings.timeout,
            pieces,
            connections,
        })
    }

    /// Starts one task, and nothing else of the topology. A bolt's task comes with its inlet.
    pub fn start_apart(
        self,
        placement: &Placement,
        departures: SyncSender<Departure>,
    ) -> Result<(Running, Option<Inlet>), Error> {
        let (apart, own) = (self.apart()?, placement.piece);
        let border = Border::new(departures, apart.pieces[own].role == Role::Bolt);
        let mut graph = self.graph.take();
        for (component, piece) in graph.components.iter_mut().zip(&apart.pieces) {
            component.parallelism = placement
                .tasks
                .get(&piece.name)
                .copied()
                .unwrap_or(piece.tasks);
        }
        if apart.pieces[own].is_single && graph.components[own].parallelism > 1 {
            let (component, cause) = (
                graph.name(own).into(),
                "a source or a sink can have only one task here".into(),
            );
            return Err(Error::Component { component, cause });
        }
        let mut surgery = Surgery {
            old: graph.components,
            plans: self.plans.take(),
            own,
            border,
            topology: &self,
        };
        let inlet = surgery.rebuild(&apart, placement);
        self.threads(1);
        Ok((self.start()?, inlet))
    }
}

fn obstacle(component: &Component, input: Option<&Shape>) -> Option<String> {
    let problem = if component.has_windows() {
        "it has windows or goes by event time, and Storm carries no watermarks and would time its tuples out"
    } else if component.mirrors.is_some() || component.loads_from_sink {
        "it reads committed state, and Storm has no transactions"
    } else if component.waits_for_end {
        "it emits when its input ends, which on Storm it never does"
    } else {
        return input?
            .flaw()
            .map(|reason| format!("its input cannot travel as JSON: {reason}"));
    };
    Some(problem.into())
}

fn form(shape: &Shape) -> Form {
    match shape {
        Shape::Struct(_) | Shape::Map(..) => Form::Named,
        Shape::Tuple(_) => Form::Positional,
        _ => Form::Single,
    }
}

/// Every component keeps its place, name and number of tasks, as the task may ask about them.
struct Surgery<'t> {
    old: Vec<Component>,
    plans: Vec<Box<dyn Plan>>,
    own: usize,
    border: Arc<Border>,
    /// Empty at first.
    topology: &'t Topology,
}

impl Surgery<'_> {
    fn rebuild(&mut self, apart: &Apart, placement: &Placement) -> Option<Inlet> {
        let (own, entrance) = (self.own, self.old.len());
        let inputs = self.old[own].inputs.clone();
        // Only a named stream can carry a type that its sender does not know.
        let streams = Vec::from_iter((0..inputs.len()).map(|at| &*format!("input {at}").leak()));
        let (input, output) = self.plans[own].ports();
        let tapped = |to: Option<usize>| {
            let outlets = placement.outlets.iter().enumerate();
            let outlets = outlets.filter(|(_, (at, _))| apart.connections[*at].to == to);
            Vec::from_iter(outlets.map(|(outlet, &(at, is_direct))| {
                let input = apart.connections[..at]
                    .iter()
                    .filter(|other| other.to == to)
                    .count();
                Tapped {
                    input,
                    outlet,
                    is_direct,
                }
            }))
        };
        for (at, mut plan) in std::mem::take(&mut self.plans).into_iter().enumerate() {
            let (old, tapped) = (self.old[at].clone(), tapped(Some(at)));
            let mut new = Component::new(&old.name, Role::Bolt, TypeId::of::<()>());
            new.parallelism = old.parallelism;
            if at == own {
                new = Component {
                    event_time: None,
                    ..old
                };
                new.inputs
                    .iter_mut()
                    .zip(&streams)
                    .for_each(|(input, stream)| {
                        (input.stream, input.direct) = (stream, false);
                    });
                input
                    .zip(plan.groupings())
                    .into_iter()
                    .for_each(|(port, all)| (port.pin)(all, placement.task));
                self.add(new, Part::Own(plan, placement.task));
            } else if let Some(first) = inputs.iter().position(|input| input.from == at) {
                let decode = input.expect("it has inputs").decode;
                let mut decoder = BoltPlan::new(Decoder {
                    decode,
                    streams: streams.clone(),
                    border: self.border.clone(),
                });
                decoder.add_input(streams[first], Grouping::Global, None, None);
                new.inputs
                    .push(subscription(entrance, streams[first], TypeId::of::<()>()));
                self.add(new, Part::Own(Box::new(decoder), 0));
            } else if tapped.is_empty() {
                let vacant = |generation: &Arc<Generation>, at, _: &mut Streams| {
                    generation
                        .run
                        .graph
                        .tasks_of(at)
                        .map(|_| Box::new(Vacant) as _)
                        .collect()
                };
                self.add(
                    Component {
                        role: Role::Spout,
                        ..new
                    },
                    Part::Other(Box::new(vacant)),
                );
            } else {
                new.inputs
                    .extend(tapped.iter().map(|tapped| old.inputs[tapped.input].clone()));
                let tap = plan.ports().0.expect("it has inputs").tap;
                self.add(
                    new,
                    Part::Other(tap(plan.groupings(), &tapped, self.border.clone())),
                );
            }
        }
        let inlet = (!inputs.is_empty()).then(|| {
            let first =
                |input: &Subscription| inputs.iter().position(|other| other.from == input.from);
            let to_decoders = inputs.iter().filter_map(first).map(|at| streams[at]);
            let (spout, inlet) = Entrance::new(to_decoders.collect(), self.border.clone());
            let component = Component::new("(input)", Role::Spout, TypeId::of::<()>());
            self.add(
                component,
                Part::Own(Box::new(SpoutPlan(Arc::new(move || spout.clone()))), 0),
            );
            inlet
        });
        if let tapped @ [_] = &tapped(None)[..] {
            let mut component = Component::new("(output)", Role::Bolt, TypeId::of::<()>());
            component
                .inputs
                .push(subscription(own, DEFAULT, self.old[own].output));
            self.add(
                component,
                Part::Other((output.tap)(None, tapped, self.border.clone())),
            );
        }
        inlet
    }

    fn add(&self, component: Component, part: Part) {
        self.topology.graph.borrow_mut().components.push(component);
        self.topology.plans.borrow_mut().push(Box::new(part));
    }
}

fn subscription(from: usize, stream: &'static str, tuple: TypeId) -> Subscription {
    Subscription {
        from,
        stream,
        tuple,
        direct: false,
        grouping: "global",
    }
}

enum Part {
    /// One task of a plan.
    Own(Box<dyn Plan>, usize),
    Other(Workers),
}

impl Plan for Part {
    fn build(
        &self,
        generation: &Arc<Generation>,
        component: usize,
        streams: &mut Streams,
    ) -> Vec<Box<dyn Worker>> {
        match self {
            Self::Other(workers) => workers(generation, component, streams),
            Self::Own(plan, task) => {
                let workers = plan
                    .build(generation, component, streams)
                    .into_iter()
                    .enumerate();
                workers
                    .map(|(index, worker)| {
                        if index == *task {
                            worker
                        } else {
                            Box::new(Vacant)
                        }
                    })
                    .collect()
            }
        }
    }

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        match self {
            Self::Own(plan, _) => plan.start(setup),
            Self::Other(_) => Ok(()),
        }
    }

    fn reread(&self, _: &[Value], _: Held) -> Result<Reread, Failure> {
        unreachable!("it is started as soon as it is made")
    }

    fn ports(&self) -> (Option<Port>, Port) {
        unreachable!("it is started as soon as it is made")
    }
}

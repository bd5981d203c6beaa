use std::path::PathBuf;

use serde::Serialize;

use crate::runtime::txn::directory_of;
use crate::topology::Graph;
use crate::{Guarantee, Role, Topology, TopologyError};

/// What a topology is made of, and where it keeps things.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outline {
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// `None` if each spout chooses, by giving ids or not.
    pub guarantee: Option<Guarantee>,
    /// Whether all of its input is known to end, and it has no functions.
    pub is_finite: bool,
    /// Its state directory, if it has one.
    pub state: Option<PathBuf>,
    /// The file of its dead letters.
    pub dead_letters: Option<PathBuf>,
    /// In the order in which they were added.
    pub components: Vec<Node>,
}

/// One component of an [`Outline`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Spout or bolt.
    pub role: Role,
    /// Whether the bolt is a sink.
    pub is_sink: bool,
    /// Its parallelism.
    pub tasks: usize,
    /// What it reads.
    pub inputs: Vec<InputOutline>,
}

/// One input of a [`Node`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InputOutline {
    /// The component that emits it.
    pub from: String,
    /// The name of that one's stream.
    pub stream: &'static str,
    /// The name of the grouping, such as "fields"; or "query", if it reads that one's state.
    pub grouping: &'static str,
}

impl Topology {
    /// Checks the topology, and describes it. Nothing is opened or connected to.
    pub fn outline(&self) -> Result<Outline, TopologyError> {
        self.validate()?;
        let (graph, plans) = (self.graph.borrow(), self.plans.borrow());
        let settings = self.settings.borrow();
        let is_transactional = settings.is_transactional(&graph)?;
        let all = || graph.components.iter().zip(&*plans);
        let functions = self
            .functions
            .get()
            .map(|functions| functions.graph.borrow());
        let components = graph
            .outline()
            .chain(functions.iter().flat_map(|graph| graph.outline()));
        Ok(Outline {
            name: settings.name.clone(),
            guarantee: (settings.guarantee).or(is_transactional.then_some(Guarantee::ExactlyOnce)),
            is_finite: functions.is_none()
                && all().all(|(component, plan)| component.role == Role::Bolt || plan.is_finite()),
            state: directory_of(&settings, &self.persistence()).filter(|_| is_transactional),
            dead_letters: settings.dead_letters.clone(),
            components: components.collect(),
        })
    }
}

impl Graph {
    pub(super) fn outline(&self) -> impl Iterator<Item = Node> {
        self.components.iter().map(|component| {
            let inputs = component.inputs.iter().map(|input| InputOutline {
                from: self.name(input.from).into(),
                stream: input.stream,
                grouping: input.grouping,
            });
            let queried = component.queries.iter().map(|from| InputOutline {
                from: from.clone(),
                stream: crate::StreamId::<()>::DEFAULT.name,
                grouping: "query",
            });
            Node {
                name: component.name.clone(),
                role: component.role,
                is_sink: component.is_sink,
                tasks: component.parallelism,
                inputs: inputs.chain(queried).collect(),
            }
        })
    }
}

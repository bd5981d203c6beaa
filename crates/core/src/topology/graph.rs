use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::{Locality, Outlook, StreamId, TaskId, Timing, TopologyError};
use crate::tuple::KEY_GROUPS;

pub(super) const MOST_TASKS: usize = 16_384;
/// A root's slot is addressed with 24 bits, and expired roots keep theirs for a while.
pub(crate) const MOST_PENDING: usize = 8_000_000;
const DEFAULT_MAX_PENDING: usize = 100_000;
const DEFAULT_CACHED_KEYS: usize = 100_000;

/// Whether a component brings tuples in or works on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A spout or a source.
    Spout,
    /// A bolt or an operator.
    Bolt,
}

#[derive(Clone, Debug)]
pub(crate) struct Component {
    pub name: String,
    pub role: Role,
    pub is_sink: bool,
    /// For a step of a function: the component whose state it reads, and so on which it depends.
    pub queries: Option<String>,
    pub parallelism: usize,
    /// The type of the tuples on its default stream.
    pub output: TypeId,
    pub inputs: Vec<Subscription>,
    pub tick: Option<Duration>,
    pub max_pending: usize,
    /// Whether it is a source, which can resume from a position.
    pub resumes: bool,
    pub expiry: Option<Duration>,
    /// For a sink: whether it may hold what other state has put there.
    pub adopts: bool,
    /// For a source: those whose whole input goes before any of its own.
    pub reads_after: Vec<usize>,
    /// Whether that was asked for, so that it is an error if there are no transactions to keep it.
    pub must_read_after: bool,
    pub import_check: Option<ImportCheck>,
    pub has_stored_state: bool,
    /// Whether it keeps one row for each key, and so the one that comes last.
    pub keeps_latest: bool,
    /// For such a component: the one whose tuples only look a row up.
    pub asked_by: Option<usize>,
    /// Whether it emits what it has made of all of a key's tuples so far, and never an old tuple.
    pub is_aggregate: bool,
    /// See `Stream::revise`.
    pub revises: Option<bool>,
    /// A `Sorting` for its tuples, if it sorts them.
    pub sorting: Option<Arc<dyn Any + Send + Sync>>,
    /// For a spout or a source: an `EventTime` for its tuples.
    pub event_time: Option<Arc<dyn Any + Send + Sync>>,
    pub timing: Option<Timing>,
    /// How far its emits may be behind its input's watermark.
    pub delay: Duration,
    /// Says what its state means, such as the length of its windows. State is resumed only with the
    /// same.
    pub definition: Option<String>,
    /// The component whose committed state it reads. It starts a transaction when the last is
    /// decided.
    pub mirrors: Option<usize>,
    /// Whether it reads what a sink has committed. Its tasks start when that is all that is decided.
    pub loads_from_sink: bool,
    /// For an operator on an outside store: about how many keys a task keeps.
    pub cached_keys: usize,
    /// What an operator found wrong with its arguments.
    pub flaw: Option<String>,
    /// Why it cannot run exactly once, if it cannot.
    pub objection: Option<&'static str>,
    /// Whether it emits only when its input ends.
    pub waits_for_end: bool,
    pub outlook: Outlook,
    pub locality: Locality,
    /// The first key group of each task after the first, unless all have as many.
    pub cuts: Vec<u16>,
}

impl Component {
    pub(crate) fn new(name: &str, role: Role, output: TypeId) -> Self {
        Self {
            name: name.into(),
            role,
            is_sink: false,
            queries: None,
            parallelism: 1,
            output,
            inputs: Vec::new(),
            tick: None,
            max_pending: DEFAULT_MAX_PENDING,
            resumes: false,
            expiry: None,
            adopts: false,
            reads_after: Vec::new(),
            must_read_after: false,
            import_check: None,
            has_stored_state: false,
            keeps_latest: false,
            asked_by: None,
            is_aggregate: false,
            revises: None,
            sorting: None,
            event_time: None,
            timing: None,
            delay: Duration::ZERO,
            definition: None,
            mirrors: None,
            loads_from_sink: false,
            cached_keys: DEFAULT_CACHED_KEYS,
            flaw: None,
            objection: None,
            waits_for_end: false,
            outlook: Outlook::default(),
            locality: Locality::Anywhere,
            cuts: Vec::new(),
        }
    }

    pub(crate) fn has_windows(&self) -> bool {
        matches!(self.timing, Some(Timing::Event | Timing::Arrival))
    }

    /// Whether a `Retry` leaves its tuple's tree alone. A replay would come after the watermark.
    pub(crate) fn retries_in_place(&self) -> bool {
        self.outlook.event_time || self.timing == Some(Timing::Event)
    }
}

/// Says what is wrong with a value that is to be imported into a component's state.
#[derive(Clone)]
pub(crate) struct ImportCheck(pub Arc<FaultOf>);

type FaultOf = dyn Fn(&serde_json::Value) -> Option<String> + Send + Sync;

impl std::fmt::Debug for ImportCheck {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ImportCheck")
    }
}

/// One input of a bolt.
#[derive(Clone, Debug)]
pub(crate) struct Subscription {
    pub from: usize,
    pub stream: &'static str,
    pub tuple: TypeId,
    pub direct: bool,
    pub grouping: &'static str,
}

/// Components, addressed by their place in the list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub components: Vec<Component>,
}

impl Graph {
    pub(crate) fn name(&self, component: usize) -> &str {
        &self.components[component].name
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.components.iter().position(|c| c.name == name)
    }

    pub(crate) fn tasks_of(&self, component: usize) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.components[component].parallelism).map(move |index| TaskId { component, index })
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = TaskId> {
        (0..self.components.len()).flat_map(|component| self.tasks_of(component))
    }

    /// The components that read `from`, each with the subscription by which it does.
    pub(super) fn readers(&self, from: usize) -> impl Iterator<Item = (usize, &Subscription)> {
        let components = self.components.iter().enumerate();
        components
            .flat_map(|(to, component)| component.inputs.iter().map(move |input| (to, input)))
            .filter(move |(_, input)| input.from == from)
    }

    pub(crate) fn is_read(&self, from: usize, stream: &str) -> bool {
        self.readers(from).any(|(_, input)| input.stream == stream)
    }

    /// Every component that tuples from `from` can reach.
    pub(crate) fn downstream(&self, from: usize) -> Vec<usize> {
        self.reached(from, |_| true).split_off(1)
    }

    /// The component in which an input of `first`, from `sender`, would take the place of its key's
    /// row. An aggregate passes on its present value, and so replaces nothing that is newer.
    pub(crate) fn overwritten_by(&self, first: usize, sender: Option<usize>) -> Option<usize> {
        let replaces = |at: usize, from: Option<usize>| {
            let keeper = &self.components[at];
            keeper.keeps_latest && (from.is_none() || from != keeper.asked_by)
        };
        let mut passing = self.reached(first, |it| !it.is_aggregate);
        passing.retain(|&at| !self.components[at].is_aggregate);
        let further = passing.iter().flat_map(|&from| self.readers(from));
        std::iter::once((first, sender))
            .chain(further.map(|(to, input)| (to, Some(input.from))))
            .find_map(|(at, from)| replaces(at, from).then_some(at))
    }

    /// `from`, and the readers of each component so found that `passes`.
    fn reached(&self, from: usize, passes: impl Fn(&Component) -> bool) -> Vec<usize> {
        self.reached_along(&self.all_readers(), from, passes)
    }

    /// For each component, those that read it.
    pub(super) fn all_readers(&self) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); self.components.len()];
        for (to, component) in self.components.iter().enumerate() {
            for input in &component.inputs {
                readers[input.from].push(to);
            }
        }
        readers
    }

    /// As `reached`, for a caller that asks it of every component.
    pub(super) fn reached_along(
        &self,
        readers: &[Vec<usize>],
        from: usize,
        passes: impl Fn(&Component) -> bool,
    ) -> Vec<usize> {
        let (mut reached, mut is_reached) = (vec![from], vec![false; readers.len()]);
        is_reached[from] = true;
        let mut visited = 0;
        while let Some(&next) = reached.get(visited) {
            if passes(&self.components[next]) {
                for &to in &readers[next] {
                    if !std::mem::replace(&mut is_reached[to], true) {
                        reached.push(to);
                    }
                }
            }
            visited += 1;
        }
        reached
    }

    /// The spouts and sources whose tuples can reach this component, or it itself.
    pub(crate) fn origins(&self, of: usize) -> Vec<usize> {
        let is_origin = |&at: &usize| {
            self.components[at].role == Role::Spout && self.reached(at, |_| true).contains(&of)
        };
        (0..self.components.len()).filter(is_origin).collect()
    }

    /// Whether the source `later` is read after `earlier`, or after one that is.
    pub(crate) fn waits_for(&self, later: usize, earlier: usize) -> bool {
        let mut awaited = HashSet::new();
        let mut next = self.components[later].reads_after.clone();
        while let Some(at) = next.pop() {
            if awaited.insert(at) {
                next.extend(&self.components[at].reads_after);
            }
        }
        awaited.contains(&earlier)
    }

    /// Checks every rule, and returns the components with each one ahead of its readers.
    pub(crate) fn validate(&self) -> Result<Vec<usize>, TopologyError> {
        let mut names = HashSet::new();
        for (id, component) in self.components.iter().enumerate() {
            let name = component.name.clone();
            if name.trim().is_empty() {
                return Err(TopologyError::Unnamed);
            } else if !names.insert(&component.name) {
                return Err(TopologyError::DuplicateName(name));
            } else if !(1..=KEY_GROUPS).contains(&component.parallelism) {
                return Err(TopologyError::Parallelism {
                    component: name,
                    tasks: component.parallelism,
                });
            } else if component.role == Role::Bolt && component.inputs.is_empty() {
                return Err(TopologyError::NoInput(name));
            } else if let Some(problem) = self.problem_of(id) {
                return Err(TopologyError::Component {
                    component: name,
                    problem,
                });
            }
        }
        match self.tasks().count() {
            0 => Err(TopologyError::Empty),
            1..=MOST_TASKS => self.sorted(),
            tasks => Err(TopologyError::TooManyTasks(tasks)),
        }
    }

    fn problem_of(&self, id: usize) -> Option<String> {
        let component = &self.components[id];
        if let Some(flaw) = component
            .flaw
            .clone()
            .or_else(|| self.lack_of_watermarks(id))
        {
            return Some(flaw);
        }
        if self.waits_for(id, id) {
            return Some("it is to be read after a source that waits for it".into());
        }
        if component.tick.is_some_and(|period| period.is_zero()) {
            return Some("its tick period must be longer than zero".into());
        }
        if component.expiry.is_some_and(|life| life.as_millis() == 0) {
            return Some("its expiry must be a millisecond or more".into());
        }
        if component.expiry.is_some() && component.timing.is_some() {
            return Some("it frees its state by itself, and can have no expiry".into());
        }
        if !(1..=MOST_PENDING).contains(&component.max_pending) {
            return Some(format!(
                "its pending limit must be from 1 to {MOST_PENDING}"
            ));
        }
        let readers: Vec<_> = self.readers(id).collect();
        for (at, &(to, input)) in readers.iter().enumerate() {
            let stream = input.stream;
            let mut earlier = readers[..at].iter().filter(|(_, i)| i.stream == stream);
            let problem = if stream == StreamId::<()>::DEFAULT.name
                && input.tuple != component.output
                || earlier.clone().any(|(_, i)| i.tuple != input.tuple)
            {
                "is given two different tuple types".into()
            } else if earlier.clone().any(|(_, i)| i.direct != input.direct) {
                "is read both directly and by another grouping".into()
            } else if earlier.any(|&(other, _)| other == to) {
                format!("is an input of `{}` twice", self.name(to))
            } else {
                continue;
            };
            return Some(format!("its stream `{stream}` {problem}"));
        }
        None
    }

    fn sorted(&self) -> Result<Vec<usize>, TopologyError> {
        let count = self.components.len();
        let mut placed = vec![false; count];
        let mut order = Vec::new();
        // A component that is still waiting always waits for another that is.
        let awaited = |id: usize, placed: &[bool]| {
            let mut sources = self.components[id].inputs.iter().map(|input| input.from);
            sources.find(|&from| !placed[from])
        };
        while let Some(start) = placed.iter().position(|placed| !placed) {
            let mut path = vec![start];
            while let Some(&last) = path.last() {
                match awaited(last, &placed) {
                    None => {
                        placed[last] = true;
                        order.extend(path.pop());
                    }
                    Some(from) if path.contains(&from) => {
                        let cycle = path.iter().skip_while(|&&id| id != from).chain([&from]);
                        let mut names: Vec<_> = cycle.map(|&id| self.name(id).into()).collect();
                        names.reverse();
                        return Err(TopologyError::Cycle(names));
                    }
                    Some(from) => path.push(from),
                }
            }
        }
        Ok(order)
    }
}

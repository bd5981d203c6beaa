//! Opens the state of a run, and checks that this topology can go on from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::runtime::replayed;
use crate::runtime::sink::AnySink;
use crate::runtime::source::describe_times;
use crate::state::{Description, Kind, Part, Problem, Shape, State, Stored, Upgrades, parts_of};
use crate::topology::{Component, Error, Graph, Role, Settings, StatePlace, TopologyError};
use crate::txn::OUTPUT;
use crate::txn::store::{Directory, Disk, Layout, Memory, Store, StoredComponent};

const DEFAULT_DIRECTORY: &str = "rainband-state";

/// What the opening needs to know of one component.
#[derive(Default)]
pub(crate) struct Persistence {
    pub with_part: Option<WithPart>,
    pub parts: Vec<(String, Description)>,
    pub upgrades: Arc<Upgrades>,
    /// Whether it runs on, or writes what outlives the process.
    pub needs_directory: bool,
}

/// Shows an empty part, by its name, to a function.
type WithPart = fn(&str, &mut dyn FnMut(&mut dyn Part));

impl Persistence {
    /// `None` if the component has no such part.
    pub(crate) fn with_part<R>(
        &self,
        name: &str,
        visit: impl FnOnce(&mut dyn Part) -> R,
    ) -> Option<R> {
        let (mut visit, mut result) = (Some(visit), None);
        self.with_part?(name, &mut |part| {
            result = visit.take().map(|visit| visit(part))
        });
        result
    }
}

/// Parts are named by their kind, so that one of another kind can be added beside them.
pub(crate) fn named_parts(state: &mut impl State) -> Vec<(String, &mut dyn Part)> {
    let mut kinds = Vec::new();
    let name = |part: &dyn Part| {
        let kind = part.kind();
        kinds.push(kind);
        match kinds.iter().filter(|&&other| other == kind).count() {
            1 => kind.name().to_string(),
            nth => format!("{}{nth}", kind.name()),
        }
    };
    let parts = parts_of(state);
    let names: Vec<_> = parts.iter().map(|part| &**part).map(name).collect();
    names.into_iter().zip(parts).collect()
}

pub(crate) struct Opened {
    pub store: Store,
    /// This topology's, and the parts of the stored one that it takes over.
    pub layout: Layout,
    pub(super) kept: Layout,
    /// For each component, once they have all started.
    pub sinks: Vec<Option<Arc<dyn AnySink>>>,
}

impl Opened {
    /// For a worker that reads the store as its head has opened it.
    pub(crate) fn follow(disk: Arc<dyn Disk>, identity: u64) -> Result<Self, Error> {
        let stored =
            Store::identity_on(&*disk).map_err(|error| Error::state(disk.path(), error))?;
        let mut store = Store {
            disk,
            manifest: Default::default(),
            objects: Default::default(),
        };
        store.manifest.identity = stored.unwrap_or(identity);
        Ok(Self {
            store,
            layout: Layout::new(),
            kept: Layout::new(),
            sinks: Vec::new(),
        })
    }

    /// `disk` takes the place of the one that the settings choose, and `identity` that of a random
    /// one for new state.
    pub(crate) fn open(
        graph: &Graph,
        settings: &Settings,
        mut components: Vec<Persistence>,
        disk: Option<Arc<dyn Disk>>,
        identity: Option<u64>,
    ) -> Result<Self, Error> {
        for (component, persistence) in graph.components.iter().zip(&mut components) {
            persistence
                .parts
                .extend(component.definition.as_deref().map(definition));
            persistence
                .parts
                .extend((component.resumes && component.outlook.event_time).then(describe_times));
        }
        let layout = layout_of(graph, &components)?;
        let directory = directory_of(settings, &components);
        let place = (disk.as_ref())
            .and_then(|disk| disk.path().filter(|_| disk.is_remote()))
            .map(PathBuf::from);
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::state(place.as_deref().or(directory.as_deref()), cause)
        };
        let disk: Arc<dyn Disk> = match (disk, &directory) {
            (Some(disk), _) => disk,
            (None, Some(path)) => Arc::new(Directory::open(path).map_err(|error| refuse(&error))?),
            (None, None) => Arc::new(Memory::default()),
        };
        let mut store = Store::open(disk).map_err(|error| refuse(&error))?;

        if let Some(identity) = identity.filter(|_| store.manifest.epoch == 0) {
            store.manifest.identity = identity;
        }
        let mut kept = store.manifest.layout.clone();
        for (name, stored) in &mut kept {
            let now = graph
                .find(name)
                .map(|at| (&graph.components[at], &components[at]));
            let (tasks_then, mut verdict) = (stored.tasks, Ok(()));
            let redefined = now.and_then(|(component, _)| redefinition(stored, component));
            stored.parts.retain(|part, description| {
                let is_output = description.kind == Kind::Output;
                let checked = redefined
                    .clone()
                    .map_or_else(|| check_part(now, part, description, tasks_then), Err);
                let checked = checked.map_err(|problem| match is_output {
                    true => format!(
                        "{problem}, and some of its output may not be committed; \
                         run the old build to its end first"
                    ),
                    false => problem,
                });
                let may_go = settings.discarded.contains(name)
                    || description.kind == Kind::Times
                    || is_output && !store.has_unapplied_output(name);
                let is_kept = checked.is_ok();
                if !is_kept && !may_go && verdict.is_ok() {
                    verdict = checked;
                }
                is_kept
            });
            verdict.map_err(|problem| {
                refuse(&format_args!(
                    "cannot resume `{name}`: {problem}. If this is another program's state, \
                     choose another directory. To drop it, call `discard_state({name:?})`, or run \
                     with `--discard-state {name}`"
                ))
            })?;
        }
        store.take_over().map_err(|error| refuse(&error))?;
        if let Some(path) = &directory {
            replayed::settle(path, store.manifest.decided).map_err(|error| refuse(&error))?;
        }
        Ok(Self {
            store,
            layout,
            kept,
            sinks: Vec::new(),
        })
    }

    pub(crate) fn announce(&self) {
        let Some(path) = self.store.disk.path().map(Path::display) else {
            return;
        };
        match self.store.manifest.decided {
            0 => log::info!("starting afresh, with state in {path}"),
            decided => log::info!("resuming after transaction {decided}, from the state in {path}"),
        }
    }

    pub(crate) fn identity(&self) -> u64 {
        self.store.manifest.identity
    }

    pub(crate) fn directory(&self) -> Option<&Path> {
        self.store
            .disk
            .path()
            .filter(|_| !self.store.disk.is_remote())
    }
}

fn layout_of(graph: &Graph, components: &[Persistence]) -> Result<Layout, TopologyError> {
    let mut layout = Layout::new();
    for (component, Persistence { parts, .. }) in graph.components.iter().zip(components) {
        if let Some(flaw) = parts
            .iter()
            .find_map(|(_, part)| part.key.flaw().or_else(|| part.value.flaw()))
        {
            let problem = format!("what it stores could not be read back: {flaw}");
            return Err(TopologyError::Component {
                component: component.name.clone(),
                problem,
            });
        }
        if !parts.is_empty() {
            let stored = StoredComponent {
                cuts: component.cuts.clone(),
                tasks: component.parallelism,
                parts: parts.iter().cloned().collect(),
            };
            layout.insert(component.name.clone(), stored);
        }
    }
    Ok(layout)
}

fn definition(text: &str) -> (String, Description) {
    let description = Description {
        kind: Kind::Definition,
        key: Shape::Unit,
        value: Shape::Enum([(text.into(), Shape::Unit)].into()),
    };
    (Kind::Definition.name().into(), description)
}

/// Why all that a component has stored would now mean something else, if it would.
fn redefinition(stored: &StoredComponent, component: &Component) -> Option<Problem> {
    let Shape::Enum(texts) = &stored.parts.get(Kind::Definition.name())?.value else {
        return None;
    };
    let (then, now) = (
        texts.keys().next()?,
        component.definition.as_deref().unwrap_or("something else"),
    );
    (then != now).then(|| format!("it had {then}, and now has {now}"))
}

fn check_part(
    now: Option<(&Component, &Persistence)>,
    part: &str,
    description: &Description,
    tasks_then: usize,
) -> Result<(), Problem> {
    let (component, persistence) = now.ok_or("the topology has no component of that name")?;
    let mut parts = persistence.parts.iter();
    let (_, now) = parts
        .find(|(name, _)| name == part)
        .ok_or_else(|| format!("it no longer has its {part} state"))?;
    let stored = Stored {
        description,
        tasks_then,
        tasks: component.parallelism,
        cuts: Default::default(),
        task: 0,
        upgrades: &persistence.upgrades,
    };
    let is_of_bolt = component.role == Role::Bolt && part != OUTPUT;
    match () {
        () if is_of_bolt => {
            (persistence.with_part(part, |part| part.check(&stored))).unwrap_or(Ok(()))
        }
        () if now.key != description.key => Err(format!(
            "its partitions were {} and are now {}",
            description.key, now.key
        )),
        () => now
            .value
            .reads(&description.value)
            .map_err(|difference| format!("in its {part}, {difference}")),
    }
}

/// By default it is under the current directory, and named for the topology or else for the
/// program, so that two do not meet.
pub(crate) fn directory_of(settings: &Settings, components: &[Persistence]) -> Option<PathBuf> {
    match &settings.state {
        StatePlace::Directory(path) => Some(path.clone()),
        StatePlace::Unset if components.iter().any(|c| c.needs_directory) => {
            Some(Path::new(DEFAULT_DIRECTORY).join(settings.name_or_program()))
        }
        StatePlace::Unset | StatePlace::Memory => None,
    }
}

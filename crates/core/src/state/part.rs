//! How the engine saves, restores and undoes state, whatever its type.

use std::any::Any;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::keyed::Keyed;
use super::{Problem, Shape, Value};
use crate::tuple::Key;

/// One separately stored piece of a task's state.
pub trait Part {
    fn kind(&self) -> Kind;

    fn describe(&self) -> Description;

    fn configure(&mut self, mode: Mode);

    /// Whether it has anything to save.
    fn is_changed(&self) -> bool;

    /// Writes what has changed since the last call, and its share of the sweep.
    fn save(&mut self, sweep: Sweep, out: &mut Vec<u8>) -> Result<Saved, Problem>;

    /// Checks that what was stored under this description can be read, before anything runs.
    fn check(&self, stored: &Stored<'_>) -> Result<(), Problem>;

    fn restore(&mut self, stored: &Stored<'_>, history: &dyn History) -> Result<(), Problem>;

    /// Takes back what the latest call changed. Returns whether it is now as it was before.
    fn undo(&mut self) -> bool;

    /// Roughly the memory that it holds, from about `sample` of its values.
    fn weigh(&self, sample: usize) -> usize;

    /// How many keys have a value in it.
    fn keys(&self) -> usize {
        0
    }
}

/// What a part is, and the types that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    pub key: Shape,
    pub value: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Keyed,
    Timers,
    Task,
    Positions,
    /// Of a source's partitions.
    Times,
    Watermark,
    /// Has no bytes: its description says what the other parts mean.
    Definition,
    /// Of a sink.
    Output,
}

impl Kind {
    /// Whether it is stored as a log of keys' records, and not as one value for each task.
    pub(crate) fn is_by_key(self) -> bool {
        matches!(
            self,
            Self::Keyed | Self::Timers | Self::Positions | Self::Times
        )
    }
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Keyed => "keyed",
            Self::Timers => "timers",
            Self::Task => "task",
            Self::Positions => "positions",
            Self::Times => "times",
            Self::Watermark => "watermark",
            Self::Definition => "definition",
            Self::Output => "output",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Whether it will be saved.
    pub durable: bool,
    /// Whether to keep what `undo` needs, which costs a copy of each value that is changed.
    pub careful: bool,
    pub expiry: Option<Duration>,
}

/// State is compacted a little with each commit: besides its changes, a part writes some entries
/// that it has not written since the *cycle* began. When a cycle ends, all before it can go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    pub begins_cycle: bool,
    /// Of the entries that are left. With 1, the cycle ends.
    pub share: f64,
}

impl Sweep {
    pub(crate) const EVERYTHING: Self = Self {
        begins_cycle: true,
        share: 1.0,
    };
    pub(crate) const NOTHING: Self = Self {
        begins_cycle: false,
        share: 0.0,
    };
}

/// Sizes in stored bytes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    /// Of the changes, without the sweep.
    pub changed: u64,
    /// Roughly, of the whole part.
    pub live: u64,
    /// Not a size: how many keys the part has.
    pub keys: u64,
}

/// How a part was stored, and how this task differs.
pub struct Stored<'a> {
    pub description: &'a Description,
    pub tasks_then: usize,
    /// Where the tasks' runs of key groups began then, and begin now, unless they are all as long.
    pub cuts: (&'a [u16], &'a [u16]),
    pub tasks: usize,
    pub task: usize,
    pub upgrades: &'a Upgrades,
}

/// What one task saved of a part, in one transaction.
pub struct Saving<'a> {
    pub task: usize,
    pub bytes: &'a [u8],
    /// Whether it is from before the current cycle.
    pub is_stale: bool,
}

pub trait History {
    /// How many keys all the tasks had in the end.
    fn keys(&self) -> u64;
    /// Gives `read` each saving of the `wanted` tasks, the oldest first.
    fn replay(
        &self,
        wanted: &dyn Fn(usize) -> bool,
        read: &mut dyn FnMut(Saving<'_>) -> Result<(), Problem>,
    ) -> Result<(), Problem>;
}

/// The user's functions for state that another build, or more tasks, stored.
#[derive(Default)]
pub struct Upgrades {
    /// The old type, and a `ReadOld` and a `LoadOld` for the new one.
    migrations: Vec<(Shape, [Box<dyn Any + Send + Sync>; 2])>,
    merges: Vec<Box<dyn Any + Send + Sync>>,
}

pub(super) type ReadOld<V> = Box<dyn Fn(&[u8]) -> Result<V, Problem> + Send + Sync>;
pub(super) type LoadOld<K, V> =
    Box<dyn Fn(&mut Keyed<K, V>, &Stored<'_>, &dyn History) -> Result<(), Problem> + Send + Sync>;
pub(super) type Merge<V> = Box<dyn Fn(&mut V, V) + Send + Sync>;

impl Upgrades {
    pub(crate) fn add_migration<K: Key, Old: Value, New: Value>(
        &mut self,
        migrate: impl Fn(Old) -> New + Clone + Send + Sync + 'static,
    ) {
        let one = migrate.clone();
        let read: ReadOld<New> = Box::new(move |mut bytes| Old::read(&mut bytes).map(&one));
        let load: LoadOld<K, New> =
            Box::new(move |keyed, stored, history| keyed.load_converted(stored, history, &migrate));
        self.migrations
            .push((Old::shape(), [Box::new(read), Box::new(load)]));
    }

    pub(crate) fn add_merge<V: Value>(
        &mut self,
        merge: impl Fn(&mut V, V) + Send + Sync + 'static,
    ) {
        self.merges.push(Box::new(Box::new(merge) as Merge<V>));
    }

    pub(crate) fn has_merges(&self) -> bool {
        !self.merges.is_empty()
    }

    pub(super) fn merge<V: Value>(&self) -> Option<&Merge<V>> {
        self.merges.iter().find_map(|merge| merge.downcast_ref())
    }
}

impl Stored<'_> {
    /// The migration of type `M` that values need to become a `V`, if they need one.
    pub(super) fn migration<V: Value, M: 'static>(&self) -> Result<Option<&M>, Problem> {
        let (then, now) = (&self.description.value, V::shape());
        let find = |fits: &dyn Fn(&Shape) -> bool| {
            let fitting = self.upgrades.migrations.iter().filter(|(old, _)| fits(old));
            fitting
                .flat_map(|(_, forms)| forms)
                .find_map(|form| form.downcast_ref())
        };
        if *then == now {
            return Ok(None);
        }
        match (find(&|old| old == then), now.reads(then)) {
            (None, Err(difference)) => {
                find(&|old| old.reads(then).is_ok())
                    .map(Some)
                    .ok_or_else(|| {
                        format!(
                            "{difference}; give the bolt a `migrate` from the stored type, {then}"
                        )
                    })
            }
            (exact, _) => Ok(exact),
        }
    }
}

//! A source's positions and times as state, and the notices that follow when they are committed.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::listing::Listed;
use super::partitions::Partitions;
use super::{SharedSource, Source};
use crate::runtime::txn::Participant;
use crate::runtime::{Context, Generation};
use crate::state::{
    Description, Keyed, Kind, Mode, Part, Problem, Shape, Sweep, Upgrades, Value, encode,
};
use crate::time::{Reached, Watermarks};
use crate::topology::{Error, Failure};
use crate::tuple::Text;
use crate::txn::Notice;

pub(crate) fn describe<S: Source>() -> (String, Description) {
    let (key, value) = (Shape::of::<S::Partition>(), Shape::of::<S::Position>());
    (
        Kind::Positions.name().into(),
        Description {
            kind: Kind::Positions,
            key,
            value,
        },
    )
}

/// For a source whose tuples reach a bolt that goes by event time.
pub(crate) fn describe_times() -> (String, Description) {
    let description = Description {
        kind: Kind::Times,
        key: Shape::Text,
        value: Shape::of::<Reached>(),
    };
    (Kind::Times.name().into(), description)
}

/// An empty table of the type that a part of a source's state has.
pub(crate) fn with_part<S: Source>(name: &str, visit: &mut dyn FnMut(&mut dyn Part)) {
    match name == Kind::Times.name() {
        true => visit(&mut durable::<Reached>()),
        false => visit(&mut durable::<S::Position>()),
    }
}

/// Partitions with their positions.
pub(super) type Placed<S> = Vec<(<S as Source>::Partition, <S as Source>::Position)>;

pub(super) struct Positions<S: Source> {
    /// By the partition's JSON form.
    stored: Keyed<Text, S::Position>,
    times: Keyed<Text, Reached>,
    /// The partitions that have been read in this transaction.
    pub read: BTreeSet<usize>,
}

pub(super) fn key_of<S: Source>(partition: &S::Partition) -> Result<Text, Problem> {
    let json = serde_json::to_string(partition);
    json.map(Text::from)
        .map_err(|error| format!("a partition has no JSON form: {error}"))
}

fn durable<V: Value>() -> Keyed<Text, V> {
    let mut table = Keyed::new();
    table.set_mode(Mode {
        durable: true,
        ..Mode::default()
    });
    table
}

/// Loads a part that has a value for each partition. The first task also keeps those of partitions
/// that are not listed now, in case that they are again.
fn load<S: Source, V: Value>(
    table: &mut Keyed<Text, V>,
    kind: Kind,
    participant: &Participant,
    listed: &Listed<S>,
) -> Result<(), Error> {
    participant.restore(kind.name(), &Upgrades::default(), |stored, history| {
        let owners = listed
            .iter()
            .filter(|slot| !slot.is_vacant)
            .map(|slot| Ok((key_of::<S>(&slot.partition)?, slot.task)));
        let owners = owners.collect::<Result<HashMap<_, _>, Problem>>()?;
        let is_mine = |_, key: &Text| owners.get(key).copied().unwrap_or(0) == stored.task;
        history.replay(&|_| true, &mut |saving| table.load_saving(&saving, is_mine))
    })
}

impl<S: Source> Positions<S> {
    pub(super) fn new() -> Self {
        Self {
            stored: durable(),
            times: durable(),
            read: BTreeSet::new(),
        }
    }

    pub(super) fn restore(
        &mut self,
        participant: &Participant,
        listed: &Listed<S>,
        has_watermarks: bool,
    ) -> Result<(), Error> {
        load::<S, _>(&mut self.stored, Kind::Positions, participant, listed)?;
        match has_watermarks {
            true => load::<S, _>(&mut self.times, Kind::Times, participant, listed),
            false => Ok(()),
        }
    }

    /// Puts the partitions from `first` on where they were stored.
    pub(super) fn place(
        &self,
        partitions: &mut Partitions<S>,
        first: usize,
        watermarks: &mut Option<Watermarks<S::Out>>,
    ) -> Result<(), Failure> {
        for (at, partition) in partitions.all.iter_mut().enumerate().skip(first) {
            let key = key_of::<S>(&partition.name).map_err(Failure::stop)?;
            partition.position = self.stored.get(&key).cloned();
            if let Some((watermarks, &reached)) = watermarks.as_mut().zip(self.times.get(&key)) {
                watermarks.resume(at, reached);
            }
        }
        Ok(())
    }

    /// Step 2, for the positions that have moved.
    pub(super) fn save(
        &mut self,
        participant: &mut Participant,
        sweep: Sweep,
        (shared, context): (&Arc<SharedSource<S>>, &Context),
        partitions: &Partitions<S>,
        watermarks: Option<&Watermarks<S::Out>>,
    ) -> Result<(), Problem> {
        let bytes = |position: &S::Position| {
            let mut bytes = Vec::new();
            encode(position, &mut bytes).map(|()| bytes)
        };
        let (mut moved, mut forgotten) = (Vec::new(), Vec::new());
        for at in std::mem::take(&mut self.read) {
            let partition = &partitions.all[at];
            let key = key_of::<S>(&partition.name)?;
            if partition.is_forgotten {
                self.stored.unset(&key);
                self.times.unset(&key);
                forgotten.push(partition.slot);
                continue;
            }
            let position = partition.position.as_ref().expect("it was read");
            if self.stored.get(&key).map(bytes).transpose()? != Some(bytes(position)?) {
                self.stored.set(&key, position.clone());
                watermarks
                    .into_iter()
                    .for_each(|marks| self.times.set(&key, marks.reached(at)));
                moved.push((partition.name.clone(), position.clone()));
            }
        }
        if !moved.is_empty() || !forgotten.is_empty() {
            let (shared, moved) = (Arc::downgrade(shared), Mutex::new(moved));
            let had_records = participant.prepared.was_active;
            participant.prepared.notice = Some(Box::new(Moved {
                shared,
                source: context.task_id().component,
                had_records,
                moved,
                forgotten: Mutex::new(forgotten),
                generation: Arc::downgrade(&context.generation),
            }));
        }
        participant.save(Kind::Times.name(), &mut self.times, sweep)?;
        participant.save(Kind::Positions.name(), &mut self.stored, sweep)
    }
}

/// The positions of all of the source's tasks.
pub(super) fn all_stored<S: Source>(participant: &Participant) -> Result<Placed<S>, Error> {
    let mut all = Vec::new();
    participant.restore(
        Kind::Positions.name(),
        &Upgrades::default(),
        |_, history| {
            let mut stored = Keyed::<Text, S::Position>::new();
            history.replay(&|_| true, &mut |saving| {
                stored.load_saving(&saving, |_, _| true)
            })?;
            for (key, position) in stored.into_entries() {
                let partition = serde_json::from_str(&key)
                    .map_err(|error| format!("the partition {key}: {error}"))?;
                all.push((partition, position));
            }
            Ok(())
        },
    )?;
    Ok(all)
}

/// A source that lists one partition twice would have two positions under one name.
pub(super) fn check_distinct<S: Source>(listed: &Listed<S>) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    listed
        .iter()
        .filter(|slot| !slot.is_vacant)
        .try_for_each(|slot| match seen.replace(key_of::<S>(&slot.partition)?) {
            Some(twice) => Err(format!("it lists the partition {twice} twice")),
            None => Ok(()),
        })
}

struct Moved<S: Source> {
    /// A notice may outlast its run, and must not keep what the source holds, such as a lock.
    shared: Weak<SharedSource<S>>,
    source: usize,
    had_records: bool,
    moved: Mutex<Placed<S>>,
    /// By their slots.
    forgotten: Mutex<Vec<usize>>,
    generation: Weak<Generation>,
}

impl<S: Source> Notice for Moved<S> {
    fn source(&self) -> usize {
        self.source
    }

    fn had_records(&self) -> bool {
        self.had_records
    }

    fn commit(&self, id: u64) {
        if let Some(shared) = self.shared.upgrade() {
            shared.source.commit(id);
        }
    }

    fn committed(&self) {
        let Some(shared) = self.shared.upgrade() else {
            return;
        };
        for (partition, position) in self.moved.lock().drain(..) {
            shared.source.committed(&partition, position);
        }
        for slot in self.forgotten.lock().drain(..) {
            if let Some(generation) = self.generation.upgrade() {
                shared.vacate(slot, &generation);
            }
        }
    }

    fn success(&self, id: u64) {
        if let Some(shared) = self.shared.upgrade() {
            shared.source.success(id);
        }
    }
}

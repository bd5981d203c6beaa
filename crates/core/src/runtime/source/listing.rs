//! A source's partitions, and the task that each belongs to. A partition keeps its slot in the list,
//! and so its task and its index there, until it is forgotten. A new one can then have that slot.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Source;
use super::dealing::{deal, listed_elsewhere, publish};
use super::positions::{Placed, key_of};
use super::replay::Recollection;
use crate::clock::{Nanos, after};
use crate::runtime::{Context, Generation};
use crate::topology::{Failure, Fault};
use crate::tuple::Text;

/// What all the tasks of one source share, in every generation.
pub(crate) struct SharedSource<S: Source> {
    pub source: S,
    /// Whether it is left alone, as if it had no partitions.
    pub is_muted: bool,
    listing: Mutex<Option<Listing<S>>>,
    /// Set once it has ended a transaction by itself.
    pub(super) sets_boundaries: AtomicBool,
    /// The tasks that have told it of their stored positions.
    pub(super) resumed: Mutex<BTreeSet<usize>>,
    /// By task.
    pub(super) recollections: Mutex<Vec<Recollection>>,
}

pub(super) type Listed<S> = Arc<Vec<Slot<<S as Source>::Partition>>>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Slot<P> {
    pub partition: P,
    /// The index of its task.
    pub task: usize,
    /// How many partitions have had it before this one.
    pub tenant: u64,
    /// Whether its partition is forgotten.
    pub is_vacant: bool,
}

impl<P> Slot<P> {
    fn new((partition, task): (P, usize)) -> Self {
        Self {
            partition,
            task,
            tenant: 0,
            is_vacant: false,
        }
    }
}

struct Listing<S: Source> {
    all: Listed<S>,
    /// These three are kept only for a source that lists again.
    vacant: Vec<usize>,
    keys: HashSet<Text>,
    stored: HashSet<Text>,
    listed_at: Nanos,
}

impl<S: Source> SharedSource<S> {
    pub(crate) fn new(source: S) -> Arc<Self> {
        Arc::new(Self {
            source,
            is_muted: false,
            listing: Mutex::new(None),
            sets_boundaries: AtomicBool::new(false),
            resumed: Mutex::default(),
            recollections: Mutex::default(),
        })
    }

    /// Only the first call to succeed asks the source, and needs what is `stored`.
    pub(super) fn list(
        &self,
        context: &Context,
        stored: impl FnOnce() -> Result<Placed<S>, Failure>,
    ) -> Result<Listed<S>, Failure> {
        if let Some(theirs) = listed_elsewhere::<S>(context) {
            return theirs;
        }
        let mut listing = self.listing.lock();
        if let Some(listing) = &*listing {
            return Ok(listing.all.clone());
        }
        let stored = stored()?;
        let stored_keys = self.keys_of(stored.iter().map(|(partition, _)| partition))?;
        let all = match stored.is_empty() {
            _ if self.is_muted => Vec::new(),
            true => self.source.partitions()?,
            false => self.source.resume(stored)?,
        };
        let keys = self.keys_of(all.iter())?;
        let all = Arc::new(Vec::from_iter(
            deal::<S>(all, context)?.into_iter().map(Slot::new),
        ));
        publish::<S>(&all, context)?;
        let listing = listing.insert(Listing {
            vacant: Vec::new(),
            keys,
            stored: stored_keys,
            all,
            listed_at: 0,
        });
        Ok(listing.all.clone())
    }

    /// Asks the source again, unless another task has just done so.
    pub(super) fn relist(&self, context: &Context, now: Nanos) -> Result<Listed<S>, Failure> {
        if let Some(theirs) = listed_elsewhere::<S>(context) {
            return theirs;
        }
        let with_listing = || {
            parking_lot::MutexGuard::map(self.listing.lock(), |listing| {
                listing.as_mut().expect("`list` comes first")
            })
        };
        let period = self.source.relist_every().unwrap_or_default();
        let mut listing = with_listing();
        if self.is_muted || now < after(listing.listed_at, period / 2) {
            return Ok(listing.all.clone());
        }
        listing.listed_at = now;
        // The other tasks do not wait for a call that blocks.
        drop(listing);
        let found = Fault::catch(|| self.source.partitions()).map_err(Fault::retry_or_stop)?;
        let listing = &mut *with_listing();
        let (known, tasks) = (listing.all.len(), context.parallelism());
        for partition in found {
            let key = key_of::<S>(&partition).map_err(Failure::stop)?;
            let is_stored = listing.stored.contains(&key);
            if !listing.keys.insert(key) {
                continue;
            }
            let all = Arc::make_mut(&mut listing.all);
            if is_stored {
                // The first task holds the stored positions of what was not listed at the start.
                all.push(Slot::new((partition, 0)));
            } else if let Some(at) = listing.vacant.pop() {
                let slot = &mut all[at];
                (slot.partition, slot.tenant, slot.is_vacant) = (partition, slot.tenant + 1, false);
            } else {
                all.push(Slot::new((partition, all.len() % tasks)));
            }
        }
        if listing.all.len() > known {
            publish::<S>(&listing.all, context)?;
        }
        Ok(listing.all.clone())
    }

    /// For a partition that its task has forgotten, once no rollback can bring its position back.
    /// If that task's generation is over, the next may have opened the partition again.
    pub(super) fn vacate(&self, at: usize, generation: &Generation) {
        let mut listing = self.listing.lock();
        if let Some(listing) = listing.as_mut().filter(|_| !generation.is_discarded()) {
            let slot = &mut Arc::make_mut(&mut listing.all)[at];
            let key = key_of::<S>(&slot.partition).expect("it had one when it was listed");
            slot.is_vacant = true;
            listing.keys.remove(&key);
            listing.stored.remove(&key);
            listing.vacant.push(at);
        }
    }

    fn keys_of<'a>(
        &self,
        partitions: impl Iterator<Item = &'a S::Partition>,
    ) -> Result<HashSet<Text>, Failure> {
        let relists = self.source.relist_every().is_some();
        let keys = partitions.take_while(|_| relists).map(key_of::<S>);
        keys.collect::<Result<_, _>>().map_err(Failure::stop)
    }
}

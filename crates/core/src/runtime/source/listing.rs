//! A source's partitions, and the task that each belongs to. The list only grows, so a partition
//! keeps its task and its index for the whole run.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::Source;
use super::dealing::{deal, listed_elsewhere, publish};
use super::positions::{Placed, key_of};
use super::replay::Recollection;
use crate::clock::{Nanos, after};
use crate::runtime::Context;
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

/// Each partition with the index of its task.
pub(super) type Listed<S> = Arc<Vec<(<S as Source>::Partition, usize)>>;

struct Listing<S: Source> {
    all: Listed<S>,
    /// These two are kept only for a source that lists again.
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
        let all = Arc::new(deal::<S>(all, context)?);
        publish::<S>(&all, context)?;
        let listing = listing.insert(Listing {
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
            // The first task holds the stored positions of what was not listed at the start.
            let task = match listing.stored.contains(&key) {
                true => 0,
                false => listing.all.len() % tasks,
            };
            if listing.keys.insert(key) {
                Arc::make_mut(&mut listing.all).push((partition, task));
            }
        }
        if listing.all.len() > known {
            publish::<S>(&listing.all, context)?;
        }
        Ok(listing.all.clone())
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

//! The snapshot that a process's threads share, and how it follows the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::{Id, Snapshot, Stale, Store};
use crate::database::{Away, is_away};
use crate::home::Home;

const FRESH_FOR: Duration = Duration::from_millis(200);
/// A service has seen a change to the master data after this long.
pub const SEEN_AFTER: Duration = Duration::from_millis(400);

pub struct Master {
    store: Mutex<Store>,
    snapshot: RwLock<Snapshot>,
    /// When the last refresh that worked began.
    refreshed: Mutex<Option<Instant>>,
    /// When one last found the database away, and how.
    missed: Mutex<Option<(Instant, String)>>,
}

impl Master {
    pub fn open(home: &Home) -> Result<Arc<Self>> {
        let master = Self {
            store: Mutex::new(Store::open(home)?),
            snapshot: RwLock::default(),
            refreshed: Mutex::default(),
            missed: Mutex::default(),
        };
        master.refresh()?;
        Ok(Arc::new(master))
    }

    /// It does not wait for the database, and while that is away it gives what was last read.
    pub fn read(&self) -> RwLockReadGuard<'_, Snapshot> {
        self.snapshot.read()
    }

    /// Takes in what has been stored since the last time.
    pub fn refresh(&self) -> Result<()> {
        let asked = Instant::now();
        let store = self.store.lock();
        // Those who have queued share one outcome, or each would sit out a time-out in turn.
        if self.refreshed.lock().is_some_and(|began| began > asked) {
            return Ok(());
        }
        if let Some((time, cause)) = &*self.missed.lock()
            && *time > asked
        {
            return Err(Away(cause.clone()).into());
        }
        let (began, known) = (Instant::now(), self.read().serial);
        let outcome = store.each_revision(known, i64::MAX, |revision| {
            let applied = self.snapshot.write().apply(&revision);
            applied.with_context(|| format!("revision {} of the master data", revision.serial))
        });
        match &outcome {
            Ok(()) => *self.refreshed.lock() = Some(began),
            Err(error) if is_away(error) => {
                *self.missed.lock() = Some((Instant::now(), format!("{error:#}")));
            }
            Err(_) => {}
        }
        outcome
    }

    /// Refreshes, unless that has just been done.
    pub fn keep_fresh(&self) -> Result<()> {
        let refreshed = *self.refreshed.lock();
        match refreshed.is_some_and(|began| began.elapsed() < FRESH_FOR) {
            true => Ok(()),
            false => self.refresh(),
        }
    }

    /// Refreshes, unless it has the revision with this serial.
    pub fn catch_up(&self, serial: i64) -> Result<()> {
        let known = self.read().serial;
        if known < serial {
            self.refresh()
        } else {
            Ok(())
        }
    }

    /// The vehicles that the revisions after this serial concern, and the serial of the last.
    pub fn changes_since(&self, serial: i64) -> Result<(BTreeMap<Id, Stale>, i64)> {
        self.refresh()?;
        let (store, snapshot) = (self.store.lock(), self.read());
        let mut reached = HashMap::<Id, Stale>::default();
        store.each_revision(serial, snapshot.serial, |revision| {
            if let Some((id, stale)) = snapshot.reach(&revision)? {
                reached.insert(id, stale.and(reached.get(&id).copied()));
            }
            Ok(())
        })?;
        Ok((snapshot.vehicles_in(&reached), snapshot.serial))
    }
}

//! Keeps replicas of keyed state up to date, for those components whose state is read from outside.
//!
//! Under exactly once a replica is loaded from the store, and fed each transaction as that is
//! decided. So it has only what is committed, and the tasks know nothing of it. Otherwise the tasks
//! feed it themselves, every few milliseconds.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex};

use super::Run;
use crate::clock::{Clock, Nanos, nanos};
use crate::state::{AnyReplica, Kind, Problem, Stored, Upgrades};
use crate::topology::{Error, Failure, Fault};
use crate::txn::Complete;
use crate::txn::store::{PartHistory, Store};

/// A replica that was made for a reader goes when it has not been read for this long.
const LEASE: Duration = Duration::from_secs(600);
/// How long a first reader waits for the tasks to fill it.
const FILLING_TIME: Duration = Duration::from_secs(5);

pub(crate) struct Replicated {
    pub replica: Arc<dyn AnyReplica>,
    /// Set if the topology itself queries it. It is then kept for the whole run.
    pub is_pinned: AtomicBool,
    /// Zero while there is none, and new each time that it is made.
    epoch: AtomicU64,
    /// Under exactly once: the last transaction that it has all of.
    transaction: AtomicU64,
    /// Held to make it, feed it or drop it: how many tasks are still to fill it.
    unfilled: Mutex<usize>,
    filled: Condvar,
    /// When it was last read, if it is whole.
    lease: Mutex<Option<Nanos>>,
    clock: OnceLock<Arc<Clock>>,
}

impl Replicated {
    pub(crate) fn new(replica: Arc<dyn AnyReplica>) -> Arc<Self> {
        Arc::new(Self {
            replica,
            is_pinned: AtomicBool::new(false),
            epoch: AtomicU64::new(0),
            transaction: AtomicU64::new(0),
            unfilled: Mutex::new(0),
            filled: Condvar::new(),
            lease: Mutex::new(None),
            clock: OnceLock::new(),
        })
    }

    #[inline]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    /// The date by which its keys expire.
    pub(crate) fn date(&self) -> SystemTime {
        self.clock
            .get()
            .map_or_else(SystemTime::now, |clock| clock.calendar())
    }

    pub(crate) fn transaction(&self) -> u64 {
        self.transaction.load(SeqCst)
    }

    /// Returns whether it is whole. If so, it stays for a while.
    pub(crate) fn renew(&self, now: Nanos) -> bool {
        self.lease.lock().as_mut().map(|read| *read = now).is_some()
    }

    fn discard(&self) {
        *self.lease.lock() = None;
        self.epoch.store(0, SeqCst);
        let _ = self.replica.reset(None, None);
    }
}

/// A component's replica, with what it takes to load it.
pub(crate) type Replicable = Option<(Arc<Replicated>, Arc<Upgrades>)>;

impl Run {
    /// Makes the replicas that the topology itself queries, before any task runs.
    pub(super) fn pin_replicas(&self, store: Option<&Store>) -> Result<(), Error> {
        for (component, entry) in self.replicas.iter().enumerate() {
            if let Some((replicated, _)) = entry.as_ref().filter(|it| it.0.is_pinned.load(SeqCst)) {
                self.make_replica(component, store)
                    .map_err(|problem| self.cannot_replicate(component, &problem))?;
                *replicated.lease.lock() = Some(0);
            }
        }
        Ok(())
    }

    /// Makes a component's replica whole, if it is not. This may take as long as a restart.
    pub(crate) fn replicate(&self, component: usize) -> Result<(), Problem> {
        let (replicated, _) = self.replicas[component].as_ref().expect("it is keyed");
        let decided = self.decided.lock().upgrade();
        let store = decided.as_ref().map(|decided| decided.store.lock());
        let mut unfilled = replicated.unfilled.lock();
        if replicated.epoch() == 0 {
            let tasks = || self.graph.tasks_of(component);
            let bytes = tasks().filter_map(|task| self.metrics(task).lock().survey.state_bytes);
            if self.has_ended() {
                return Err("the run's input has ended, and its tasks have closed".into());
            } else if !self.memory.has_room_for(2 * bytes.sum::<u64>()) {
                return Err("the memory budget has no room for a copy of its state".into());
            }
            let store = decided.as_ref().zip(store.as_ref());
            let store = store.map(|(decided, store)| decided.loadable(store));
            self.make_replica(component, store.as_ref())?;
            *unfilled = if store.is_some() { 0 } else { tasks().count() };
            self.generation().inspect(|tasks| tasks.wake_all());
        }
        (replicated.filled).wait_while_for(&mut unfilled, |tasks| *tasks > 0, FILLING_TIME);
        if *unfilled > 0 || replicated.epoch() == 0 {
            return Err("one of its tasks does not answer".into());
        }
        *replicated.lease.lock() = Some(self.clock.now());
        Ok(())
    }

    fn make_replica(&self, component: usize, store: Option<&Store>) -> Result<(), Problem> {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        let (replicated, upgrades) = self.replicas[component].as_ref().expect("it is keyed");
        let (component, part) = (&self.graph.components[component], Kind::Keyed.name());
        let from = store.and_then(|store| {
            let stored = store.manifest.layout.get(&component.name)?;
            let stored = Stored {
                description: stored.parts.get(part)?,
                tasks_then: stored.tasks,
                tasks: 1,
                task: 0,
                upgrades,
            };
            let history = PartHistory {
                store,
                component: &component.name,
                part,
                after_each: &|| {},
            };
            Some((stored, history))
        });
        let from = from
            .as_ref()
            .map(|(stored, history)| (stored, history as _));
        replicated.clock.get_or_init(|| self.clock.clone());
        guarded(|| replicated.replica.reset(component.expiry, from))?;
        let decided = store.map_or(0, |store| store.manifest.decided);
        replicated.transaction.store(decided, SeqCst);
        replicated.epoch.store(EPOCHS.fetch_add(1, SeqCst), SeqCst);
        Ok(())
    }

    /// For when a transaction has been decided, and its store is still locked.
    pub(super) fn feed_replicas(&self, complete: &Complete) {
        for (component, entry) in self.replicas.iter().enumerate() {
            let Some((replicated, _)) = entry.as_ref().filter(|it| it.0.epoch() > 0) else {
                continue;
            };
            let own = (self.graph.name(component), Kind::Keyed.name());
            for section in complete.sections() {
                if (&*section.label.component, &*section.label.part) == own {
                    self.feed_replica(component, replicated.epoch(), &section.bytes, false);
                }
            }
            replicated.transaction.store(complete.id, SeqCst);
        }
    }

    /// With `fills`, the saving has all of one task's keys.
    pub(super) fn feed_replica(&self, component: usize, epoch: u64, saving: &[u8], fills: bool) {
        let (replicated, _) = self.replicas[component].as_ref().expect("it is keyed");
        let mut unfilled = replicated.unfilled.lock();
        if epoch == 0 || replicated.epoch() != epoch {
            return;
        }
        let is_pinned = replicated.is_pinned.load(SeqCst);
        let is_stale = |read: &mut Nanos| self.clock.now().saturating_sub(*read) > nanos(LEASE);
        if !is_pinned && replicated.lease.lock().take_if(is_stale).is_some() {
            return replicated.discard();
        }
        if let Err(problem) = guarded(|| replicated.replica.apply(saving)) {
            return self.give_up_replica(component, &problem);
        }
        *unfilled = unfilled.saturating_sub(fills.into());
        replicated.filled.notify_all();
    }

    /// A replica that has missed a change would give wrong answers.
    pub(super) fn give_up_replica(&self, component: usize, problem: &str) {
        let (replicated, _) = self.replicas[component].as_ref().expect("it is keyed");
        let error = self.cannot_replicate(component, problem);
        if replicated.is_pinned.load(SeqCst) {
            return self.fail(error);
        }
        log::warn!("{error}");
        replicated.discard();
    }

    fn cannot_replicate(&self, component: usize, problem: &str) -> Error {
        Error::Component {
            component: self.graph.name(component).into(),
            cause: format!("its state cannot be copied for queries: {problem}"),
        }
    }
}

/// Users' types read and write themselves, and may panic.
pub(crate) fn guarded<R>(call: impl FnOnce() -> Result<R, Problem>) -> Result<R, Problem> {
    Fault::catch(|| call().map_err(Failure::stop)).map_err(|fault| fault.to_string())
}

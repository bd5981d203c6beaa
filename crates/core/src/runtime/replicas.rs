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
use super::txn::Decided;
use crate::clock::{Clock, nanos};
use crate::state::{AnyReplica, Kind, Problem, Stored, Upgrades};
use crate::topology::{Error, Failure, Fault};
use crate::txn::Complete;
use crate::txn::store::{PartHistory, Store};

/// A replica that was made for a reader goes when it has not been read for this long.
const LEASE: Duration = Duration::from_secs(600);
/// How long a first reader waits for the tasks to fill it.
const FILLING_TIME: Duration = Duration::from_secs(5);
const TRIES: u32 = 5;

pub(crate) struct Replicated {
    pub replica: Arc<dyn AnyReplica>,
    /// Set if the topology itself queries it. It is then kept for the whole run.
    pub is_pinned: AtomicBool,
    /// Zero while there is none, and new each time that it is made.
    epoch: AtomicU64,
    /// The same, but zero until it is whole.
    whole_epoch: AtomicU64,
    /// Under exactly once: the last transaction that it has all of.
    transaction: AtomicU64,
    last_wanted: AtomicU64,
    /// Held by the reader that makes it.
    making: Mutex<()>,
    /// Held to feed it or to drop it.
    feed: Mutex<Feed>,
    filled: Condvar,
    clock: OnceLock<Arc<Clock>>,
}

#[derive(Default)]
struct Feed {
    /// How many tasks are still to give it all their keys.
    unfilled: usize,
    /// While it is loaded from the store: the savings that have been decided since.
    backlog: Option<Vec<Vec<u8>>>,
}

impl Replicated {
    pub(crate) fn new(replica: Arc<dyn AnyReplica>) -> Arc<Self> {
        Arc::new(Self {
            replica,
            is_pinned: AtomicBool::new(false),
            epoch: AtomicU64::new(0),
            whole_epoch: AtomicU64::new(0),
            transaction: AtomicU64::new(0),
            last_wanted: AtomicU64::new(0),
            making: Mutex::default(),
            feed: Mutex::default(),
            filled: Condvar::new(),
            clock: OnceLock::new(),
        })
    }

    #[inline]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    /// What is read between two calls that give the same is right.
    pub(crate) fn whole_epoch(&self) -> Option<u64> {
        Some(self.whole_epoch.load(SeqCst)).filter(|&epoch| epoch > 0)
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

    fn begin(&self, run: &Run, store: Option<&Store>) {
        static EPOCHS: AtomicU64 = AtomicU64::new(1);
        self.clock.get_or_init(|| run.clock.clone());
        self.transaction
            .store(store.map_or(0, |store| store.manifest.decided), SeqCst);
        self.epoch.store(EPOCHS.fetch_add(1, SeqCst), SeqCst);
    }

    fn discard(&self, feed: &mut Feed) {
        self.whole_epoch.store(0, SeqCst);
        self.epoch.store(0, SeqCst);
        *feed = Feed::default();
        let _ = self.replica.reset(None, None);
    }
}

/// A component's replica, with what it takes to load it.
pub(crate) type Replicable = Option<(Arc<Replicated>, Arc<Upgrades>)>;

impl Run {
    fn replicated(&self, component: usize) -> &Replicated {
        &self.replicas[component].as_ref().expect("it is keyed").0
    }

    fn all_replicated(&self) -> impl Iterator<Item = (usize, &Replicated)> {
        let all = self.replicas.iter().enumerate();
        all.filter_map(|(component, entry)| Some((component, &*entry.as_ref()?.0)))
    }

    /// Makes the replicas that the topology itself queries, before any task runs.
    pub(super) fn pin_replicas(&self, store: Option<&Store>) -> Result<(), Error> {
        for (component, replicated) in self
            .all_replicated()
            .filter(|it| it.1.is_pinned.load(SeqCst))
        {
            (self.load_replica(component, store))
                .map_err(|problem| self.cannot_replicate(component, &problem))?;
            replicated.begin(self, store);
            replicated.whole_epoch.store(replicated.epoch(), SeqCst);
        }
        Ok(())
    }

    /// Makes a component's replica whole, if it is not, and returns its epoch. This may take as long
    /// as a restart, but holds up no commit.
    pub(crate) fn replicate(&self, component: usize) -> Result<u64, Problem> {
        let replicated = self.replicated(component);
        replicated.last_wanted.store(self.clock.now(), SeqCst);
        if let Some(epoch) = replicated.whole_epoch() {
            return Ok(epoch);
        }
        let (_making, tasks) = (replicated.making.lock(), || self.graph.tasks_of(component));
        if replicated.epoch() == 0 {
            let bytes = tasks().filter_map(|task| self.metrics(task).lock().survey.state_bytes);
            let decided = self.decided.lock().upgrade();
            if self.has_ended() {
                return Err("the run's input has ended, and its tasks have closed".into());
            } else if decided.is_none() && !tasks().all(|task| self.is_here(task)) {
                return Err(
                    "it has tasks in other workers, and only transactions bring their state here"
                        .into(),
                );
            } else if !self.memory.has_room_for(2 * bytes.sum::<u64>()) {
                return Err("the memory budget has no room for a copy of its state".into());
            } else if let Some(decided) = decided {
                let load = || self.load_beside_commits(component, &decided);
                (1..TRIES).fold(load(), |loaded, _| loaded.or_else(|_| load()))?;
            } else {
                self.load_replica(component, None)?;
                replicated.feed.lock().unfilled = tasks().count();
                replicated.begin(self, None);
                self.generation().inspect(|tasks| tasks.wake_all());
            }
        }
        let mut feed = replicated.feed.lock();
        (replicated.filled).wait_while_for(&mut feed, |feed| feed.unfilled > 0, FILLING_TIME);
        if feed.unfilled > 0 {
            return Err("one of its tasks does not answer".into());
        }
        replicated.whole_epoch.store(replicated.epoch(), SeqCst);
        replicated
            .whole_epoch()
            .ok_or("its copy had to be dropped".into())
    }

    /// It fails if a file that it has yet to read is compacted away.
    fn load_beside_commits(&self, component: usize, decided: &Decided) -> Result<(), Problem> {
        let (replicated, locked) = (self.replicated(component), decided.store.lock());
        let store = decided.loadable(&locked);
        replicated.feed.lock().backlog = Some(Vec::new());
        replicated.begin(self, Some(&store));
        drop(locked);
        let loaded = self.load_replica(component, Some(&store));
        let mut feed = replicated.feed.lock();
        let caught_up = loaded.and_then(|()| {
            let backlog = feed.backlog.take().ok_or("its copy had to be dropped")?;
            guarded(|| {
                backlog
                    .iter()
                    .try_for_each(|saving| replicated.replica.apply(saving))
            })
        });
        caught_up.inspect_err(|_| replicated.discard(&mut feed))
    }

    fn load_replica(&self, component: usize, store: Option<&Store>) -> Result<(), Problem> {
        let (replicated, upgrades) = self.replicas[component].as_ref().expect("it is keyed");
        let (component, part) = (&self.graph.components[component], Kind::Keyed.name());
        let from = store.and_then(|store| {
            let stored = store.manifest.layout.get(&component.name)?;
            let stored = Stored {
                description: stored.parts.get(part)?,
                tasks_then: stored.tasks,
                cuts: (&stored.cuts, &[]),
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
        guarded(|| replicated.replica.reset(component.expiry, from))
    }

    /// For when a transaction has been decided, and its store is still locked.
    pub(super) fn feed_replicas(&self, complete: &Complete) {
        for (component, replicated) in self.all_replicated().filter(|it| it.1.epoch() > 0) {
            let own = (self.graph.name(component), Kind::Keyed.name());
            for section in complete.sections() {
                if (&*section.label.component, &*section.label.part) == own {
                    self.feed_replica(component, replicated.epoch(), Ok(&section.bytes), false);
                }
            }
            replicated.transaction.store(complete.id, SeqCst);
        }
    }

    /// With `fills`, the saving has all of one task's keys.
    pub(super) fn feed_replica(
        &self,
        component: usize,
        epoch: u64,
        saving: Result<&[u8], Problem>,
        fills: bool,
    ) {
        let replicated = self.replicated(component);
        let (mut feed, is_pinned) = (replicated.feed.lock(), replicated.is_pinned.load(SeqCst));
        let unwanted_for = self
            .clock
            .now()
            .saturating_sub(replicated.last_wanted.load(SeqCst));
        if epoch == 0 || replicated.epoch() != epoch {
            return;
        } else if !is_pinned && unwanted_for > nanos(LEASE) {
            return replicated.discard(&mut feed);
        }
        let fed = saving.and_then(|saving| match &mut feed.backlog {
            Some(backlog) => {
                backlog.push(saving.into());
                Ok(())
            }
            None => guarded(|| replicated.replica.apply(saving)),
        });
        feed.unfilled = feed.unfilled.saturating_sub(fills.into());
        // A replica that has missed a change would give wrong answers.
        match fed.map_err(|problem| self.cannot_replicate(component, &problem)) {
            Ok(()) => {}
            Err(error) if is_pinned => self.fail(error),
            Err(error) => {
                log::warn!("{error}");
                replicated.discard(&mut feed);
            }
        }
        replicated.filled.notify_all();
    }

    /// To be looked at must not end a run. Returns whether any replica was, or is being, given up.
    pub(super) fn shed_replicas(&self) -> bool {
        let mut any = false;
        for (component, replicated) in self
            .all_replicated()
            .filter(|it| !it.1.is_pinned.load(SeqCst))
        {
            any |= replicated.making.is_locked();
            if replicated.epoch() > 0 {
                log::warn!(
                    "memory is short, so the copy of `{}` for queries goes",
                    self.graph.name(component)
                );
                replicated.discard(&mut replicated.feed.lock());
                any = true;
            }
        }
        any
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

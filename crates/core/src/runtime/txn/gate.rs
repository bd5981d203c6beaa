//! What passes between the coordinator and the tasks.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use crate::runtime::scheduler::Handle;
use crate::txn::store::Store;
use crate::txn::{Event, Marker, Restart, Signal};

/// Events on their way to the coordinator.
pub(crate) struct Mailbox {
    events: Mutex<Vec<Event>>,
    coordinator: Handle,
}

impl Mailbox {
    pub(in crate::runtime) fn new(coordinator: Handle) -> Self {
        Self {
            events: Mutex::default(),
            coordinator,
        }
    }

    pub(crate) fn post(&self, event: Event) {
        self.events.lock().push(event);
        self.coordinator.wake_up();
    }

    pub(crate) fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock())
    }
}

/// What the coordinator tells one generation.
pub(in crate::runtime) struct Gate {
    pub restart: Restart,
    /// As it was at the restart, without the parts that are not to be loaded.
    pub store: Store,
    /// The sinks that got an earlier run's output in this one.
    pub reapplied: BTreeSet<String>,
    admitted: AtomicU64,
    closed: AtomicU64,
    decided: AtomicU64,
    /// Of the transactions that may still be in flight.
    markers: Mutex<VecDeque<Marker>>,
    mailbox: Arc<Mailbox>,
}

impl Gate {
    pub(super) fn new(
        restart: Restart,
        store: Store,
        reapplied: BTreeSet<String>,
        mailbox: Arc<Mailbox>,
    ) -> Self {
        Self {
            decided: AtomicU64::new(restart.first - 1),
            restart,
            store,
            reapplied,
            admitted: AtomicU64::new(0),
            closed: AtomicU64::new(0),
            markers: Mutex::default(),
            mailbox,
        }
    }

    pub(in crate::runtime) fn admit(&self, id: u64) {
        self.admitted.store(id, SeqCst);
    }

    pub(super) fn admits(&self, id: u64) -> bool {
        id <= self.admitted.load(SeqCst)
    }

    pub(in crate::runtime) fn note_decided(&self, id: u64) {
        self.decided.fetch_max(id, SeqCst);
    }

    pub(super) fn has_decided(&self, id: u64) -> bool {
        id <= self.decided.load(SeqCst)
    }

    pub(in crate::runtime) fn close(&self, marker: Marker, in_flight: u64) {
        let mut markers = self.markers.lock();
        markers.retain(|old| old.id + in_flight > marker.id);
        markers.push_back(marker);
        self.closed.store(marker.id, SeqCst);
    }

    pub(super) fn marker(&self, id: u64) -> Option<Marker> {
        if id > self.closed.load(SeqCst) {
            return None;
        }
        self.markers
            .lock()
            .iter()
            .find(|marker| marker.id == id)
            .copied()
    }

    pub(super) fn signal(&self, task: usize, id: u64, signal: Signal) {
        let generation = self.restart.generation;
        self.mailbox.post(Event::Task {
            generation,
            task,
            id,
            signal,
        });
    }

    pub(in crate::runtime) fn report_gone(&self) {
        self.mailbox.post(Event::Gone(self.restart.generation));
    }
}

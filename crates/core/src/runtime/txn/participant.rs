//! One task's side of the protocol.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::MutexGuard;

use super::{Gate, Suspicion};
use crate::runtime::Generation;
use crate::runtime::dead_letters::json_lines;
use crate::state::{History, Part, Problem, Stored, Sweep, Upgrades};
use crate::topology::{Component, Error, Failure, Fault, TaskId};
use crate::txn::store::PartHistory;
use crate::txn::{LETTERS, Label, Marker, OUTPUT, Prepared, Section, Signal, Transaction};

/// A transaction ends early when one task has rejected this many records in it.
const MOST_LETTERS: usize = 10_000;

pub(in crate::runtime) struct Participant {
    pub gate: Arc<Gate>,
    generation: Arc<Generation>,
    task: TaskId,
    id: u64,
    /// What the task will hand over for this transaction.
    pub prepared: Prepared,
    /// Which signals it has given for it.
    said: Said,
    pub is_careful: bool,
    has_failed: bool,
}

#[derive(Default)]
struct Said {
    work: bool,
    due: bool,
    caught_up: bool,
}

impl Participant {
    pub(in crate::runtime) fn new(generation: &Arc<Generation>, task: TaskId) -> Option<Self> {
        let gate = generation.gate.clone()?;
        let mut participant = Self {
            id: gate.restart.first - 1,
            generation: generation.clone(),
            prepared: Prepared::default(),
            said: Said::default(),
            is_careful: false,
            has_failed: false,
            gate,
            task,
        };
        participant.begin_next();
        Some(participant)
    }

    pub(in crate::runtime) fn transaction(&self) -> Transaction {
        let attempt = self
            .gate
            .restart
            .attempts
            .get(&self.id)
            .copied()
            .unwrap_or(0);
        Transaction {
            id: self.id,
            attempt,
        }
    }

    /// Whether its transaction may be worked on yet. The task is woken when it may.
    pub(in crate::runtime) fn is_admitted(&self) -> bool {
        let (component, gate) = (self.component(), &self.gate);
        let in_flight = self.generation.run.settings.transactions_in_flight as u64;
        // A transaction is admitted when the one that is so many before it has been applied.
        let is_applied = |id| gate.admits(id + in_flight);
        gate.admits(self.id)
            && (component.mirrors.is_none() || gate.has_decided(self.id - 1))
            && (!component.loads_from_sink || is_applied(gate.restart.first - 1))
    }

    /// Whether nothing that it does will count.
    pub(in crate::runtime) fn is_void(&self) -> bool {
        self.has_failed || self.generation.is_discarded()
    }

    /// For a source: the marker that ends its transaction, once there is one.
    pub(in crate::runtime) fn marker(&self) -> Option<Marker> {
        self.gate.marker(self.id)
    }

    pub(in crate::runtime) fn signal(&self, signal: Signal) {
        self.gate
            .signal(self.generation.run.unit(self.task), self.id, signal);
    }

    pub(in crate::runtime) fn note_work(&mut self) {
        self.prepared.was_active = true;
        if !std::mem::replace(&mut self.said.work, true) {
            self.signal(Signal::HasWork);
        }
    }

    pub(in crate::runtime) fn ask_to_end(&mut self) {
        if !std::mem::replace(&mut self.said.due, true) {
            self.signal(Signal::IsDue);
        }
    }

    pub(in crate::runtime) fn note_caught_up(&mut self) {
        if !std::mem::replace(&mut self.said.caught_up, true) {
            self.signal(Signal::CaughtUp);
        }
    }

    /// Returns whether it has rejected anything in this transaction.
    pub(in crate::runtime) fn review_letters(&mut self) -> bool {
        let letters = self.generation.member(self.task).letters.lock().len();
        if letters >= MOST_LETTERS {
            self.ask_to_end();
        }
        letters > 0
    }

    pub(in crate::runtime) fn suspicion(&self) -> MutexGuard<'_, Suspicion> {
        self.generation.run.suspicions[self.task.component].lock()
    }

    /// Makes the component careful in the replay, and for a while after it.
    pub(in crate::runtime) fn arouse_suspicion(&self) {
        self.suspicion()
            .arouse(self.id, self.generation.run.clock.now());
    }

    pub(in crate::runtime) fn roll_back(&mut self, cause: &dyn Display) {
        if !self.is_void() {
            self.has_failed = true;
            self.rollback_for()(&cause.to_string());
        }
    }

    /// Fails whichever transaction the task is in by then, from any thread.
    pub(in crate::runtime) fn rollback_for(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let (generation, task, id) = (Arc::downgrade(&self.generation), self.task, self.id);
        move |cause| {
            if let Some(generation) = generation.upgrade() {
                super::coordinator::roll_back(&generation, task, id, cause);
            }
        }
    }

    /// Loads a part of the task's state, if the store has it.
    pub(in crate::runtime) fn restore(
        &self,
        name: &str,
        upgrades: &Upgrades,
        restore: impl FnOnce(&Stored<'_>, &dyn History) -> Result<(), Problem>,
    ) -> Result<(), Error> {
        let (graph, own) = (&self.generation.run.graph, self.component());
        let component = own.mirrors.map_or(own, |other| &graph.components[other]);
        let stored = self.gate.store.manifest.layout.get(&component.name);
        let Some((then, description)) = stored.and_then(|c| Some((c, c.parts.get(name)?))) else {
            return Ok(());
        };
        let stored = Stored {
            description,
            tasks_then: then.tasks,
            cuts: (&then.cuts, &own.cuts),
            tasks: own.parallelism,
            task: self.task.index,
            upgrades,
        };
        let history = PartHistory {
            store: &self.gate.store,
            component: &component.name,
            part: name,
            after_each: &|| self.generation.handle(self.task).show_progress(),
        };
        Fault::catch(|| restore(&stored, &history).map_err(Failure::stop)).map_err(|fault| {
            let cause = format_args!("cannot restore `{}`: {fault}", component.name);
            Error::state(self.gate.store.disk.path(), cause)
        })
    }

    pub(in crate::runtime) fn save(
        &mut self,
        name: &str,
        part: &mut dyn Part,
        sweep: Sweep,
    ) -> Result<(), Problem> {
        let mut bytes = Vec::new();
        let saved = part.save(sweep, &mut bytes)?;
        self.prepared.saved.changed += saved.changed;
        self.prepared.saved.live += saved.live;
        if !bytes.is_empty() {
            self.add_section(name, bytes, true, false).keys = saved.keys;
        }
        Ok(())
    }

    pub(in crate::runtime) fn add_output(
        &mut self,
        bytes: Vec<u8>,
        is_stored: bool,
        is_durable: bool,
    ) {
        let name = self.generation.run.graph.name(self.task.component);
        self.add_section(
            OUTPUT,
            bytes,
            is_stored,
            is_durable || self.gate.reapplied.contains(name),
        );
    }

    /// Step 2. Whatever the task has emitted must have been sent.
    pub(in crate::runtime) fn hand_over(&mut self, marker: Marker) {
        let letters = std::mem::take(&mut *self.generation.member(self.task).letters.lock());
        if !letters.is_empty() {
            self.prepared.rejected += letters.len() as i64;
            self.add_section(LETTERS, json_lines(&letters).into_bytes(), true, true);
        }
        let prepared = Arc::new(std::mem::take(&mut self.prepared));
        self.signal(Signal::Prepared(prepared));
        self.generation.send_marker(self.task, marker);
        self.begin_next();
    }

    fn add_section(
        &mut self,
        part: &str,
        bytes: Vec<u8>,
        is_stored: bool,
        once: bool,
    ) -> &mut Label {
        let component = self.generation.run.graph.name(self.task.component).into();
        let label = Label {
            component,
            task: self.task.index,
            part: part.into(),
            keys: 0,
        };
        &mut self
            .prepared
            .sections
            .push_mut(Section {
                label,
                bytes,
                is_stored,
                once,
            })
            .label
    }

    fn component(&self) -> &Component {
        &self.generation.run.graph.components[self.task.component]
    }

    fn begin_next(&mut self) {
        (self.id, self.said) = (self.id + 1, Said::default());
        self.generation
            .member(self.task)
            .transaction
            .store(self.id, Relaxed);
        let is_careful = self
            .suspicion()
            .is_careful(self.id, self.generation.run.clock.now());
        self.is_careful = is_careful;
    }
}

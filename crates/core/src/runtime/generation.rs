//! One set of tasks with their channels and threads. A rollback discards it, and builds another.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::exchange::Valve;
use super::remote::{Message, Order};
use super::scheduler::{Handle, Scheduler};
use super::task::{TaskUnit, Worker};
use super::txn::Gate;
use super::{DeadLetter, Run};
use crate::ack::Post;
use crate::clock::{Nanos, after};
use crate::time::{Progress, Rear};
use crate::topology::TaskId;
use crate::txn::Marker;

pub(crate) struct Generation {
    pub run: Arc<Run>,
    pub scheduler: Arc<Scheduler>,
    pub post: Arc<Post>,
    /// Set under exactly once.
    pub(super) gate: Option<Arc<Gate>>,
    /// Set once windows that have had no watermark take much memory.
    pub(super) is_crowded: AtomicBool,
    /// In the order of their units.
    tasks: Vec<Member>,
    unfinished: AtomicUsize,
    discarded: AtomicBool,
}

pub(super) struct Member {
    pub flush_wanted: AtomicBool,
    /// The id of the transaction that it is in.
    pub transaction: AtomicU64,
    /// For a source's task that has ended: the last transaction that has any of its records.
    pub ended_in: AtomicU64,
    pub rear: Rear,
    /// What it has rejected in its current transaction.
    pub letters: Mutex<Vec<DeadLetter>>,
    /// `None` once the task has finished.
    valves: Mutex<Option<Valves>>,
    /// The turn that it was last seen in, and since when.
    seen: Mutex<(u64, Nanos)>,
}

#[derive(Default)]
struct Valves {
    incoming: Vec<Arc<dyn Valve>>,
    outgoing: Vec<Arc<dyn Valve>>,
    /// Those of the outgoing that lead towards a window.
    timed: Vec<Arc<dyn Valve>>,
}

impl Generation {
    /// `build` gives the workers, in the order of the graph's tasks.
    pub(super) fn start(run: &Arc<Run>, gate: Option<Arc<Gate>>, build: &Build) -> Arc<Self> {
        let member = |_| Member {
            flush_wanted: AtomicBool::new(false),
            transaction: AtomicU64::new(0),
            ended_in: AtomicU64::new(u64::MAX),
            rear: Rear::default(),
            letters: Mutex::default(),
            valves: Mutex::new(Some(Valves::default())),
            seen: Mutex::default(),
        };
        let tasks: Vec<_> = run.graph.tasks().map(member).collect();
        // Tasks of the same index, among those in this process, share a seat.
        let homes = (0..run.graph.components.len()).flat_map(|component| {
            run.graph.tasks_of(component).scan(0, |here, task| {
                Some(std::mem::replace(
                    here,
                    *here + usize::from(run.is_here(task)),
                ))
            })
        });
        let scheduler = Scheduler::new(run.clock.clone(), run.settings.threads, homes);
        scheduler.lingers.store(!run.desks.is_empty(), SeqCst);
        let wakers = (0..tasks.len()).map(|unit| scheduler.handle(unit).waker());
        let generation = Arc::new(Self {
            run: run.clone(),
            post: Arc::new(Post::new(
                wakers,
                run.remote
                    .clone()
                    .filter(|_| gate.is_none())
                    .map(|it| it as _),
            )),
            unfinished: AtomicUsize::new(tasks.len()),
            discarded: AtomicBool::new(false),
            is_crowded: AtomicBool::new(false),
            scheduler,
            gate,
            tasks,
        });
        let workers = build(&generation).into_iter().zip(run.graph.tasks());
        let units = workers.map(|(worker, task)| TaskUnit::boxed(generation.clone(), task, worker));
        generation.scheduler.install(units);
        *run.generation.lock() = Arc::downgrade(&generation);
        if let Some(remote) = &run.remote {
            remote.switchboard.open(generation.number());
        }
        generation.scheduler.start();
        generation
    }

    /// Tells it from every other of the topology, in any worker.
    pub(super) fn number(&self) -> u64 {
        self.gate.as_ref().map_or(0, |gate| gate.restart.generation)
    }

    /// The sources that have to act on it may be in any worker.
    pub(super) fn note_crowded(&self) {
        if !self.is_crowded.swap(true, SeqCst)
            && let Some(remote) = &self.run.remote
        {
            remote.broadcast(&Message::Crowded(self.number()), &[]);
        }
    }

    /// Does what the coordinator has told all tasks.
    pub(super) fn obey(&self, order: &Order) {
        let gate = self.gate.as_ref().expect("it has a coordinator");
        match *order {
            Order::Admit(id) => gate.admit(id),
            Order::Decided(id) => {
                gate.note_decided(id);
                if self
                    .run
                    .graph
                    .components
                    .iter()
                    .all(|c| c.mirrors.is_none())
                {
                    return;
                }
            }
            Order::Close(marker) => {
                gate.close(marker, self.run.settings.transactions_in_flight as u64)
            }
            Order::Discard => return self.discard(),
            _ => return,
        }
        self.wake_all();
    }

    pub(super) fn member(&self, task: TaskId) -> &Member {
        &self.tasks[self.run.unit(task)]
    }

    pub(crate) fn handle(&self, task: TaskId) -> Handle {
        self.scheduler.handle(self.run.unit(task))
    }

    pub(crate) fn is_transactional(&self) -> bool {
        self.gate.is_some()
    }

    /// Whether its tasks start where the run did, with nothing decided since.
    pub(crate) fn is_at_start(&self) -> bool {
        let transactions = self.run.transactions.lock();
        transactions
            .as_ref()
            .is_none_or(|all| all.summary().decided == 0)
    }

    pub(crate) fn register(&self, channel: Arc<dyn Valve>, sender: TaskId, reader: TaskId) {
        let valves = |task| self.member(task).valves.lock();
        if self.run.is_here(sender) {
            valves(sender)
                .get_or_insert_default()
                .outgoing
                .push(channel.clone());
            let bolt = &self.run.graph.components[reader.component];
            if bolt.has_windows() || bolt.outlook.windows {
                valves(sender)
                    .get_or_insert_default()
                    .timed
                    .push(channel.clone());
            }
        }
        if self.run.is_here(reader) {
            valves(reader)
                .get_or_insert_default()
                .incoming
                .push(channel);
        }
    }

    pub(super) fn ask_for_flush(&self, task: TaskId) {
        let unit = self.run.unit(task);
        match self.run.remote.as_ref().filter(|_| !self.run.is_here(task)) {
            Some(remote) => remote.send(remote.homes[unit], &Message::Flush(unit), &[]),
            None => {
                self.tasks[unit].flush_wanted.store(true, SeqCst);
                self.scheduler.wake(unit);
            }
        }
    }

    pub(super) fn send_marker(&self, sender: TaskId, marker: Marker) {
        if let Some(valves) = &*self.member(sender).valves.lock() {
            valves
                .outgoing
                .iter()
                .for_each(|channel| channel.mark(marker));
        }
    }

    pub(super) fn send_progress(&self, sender: TaskId, progress: Progress) {
        if let Some(valves) = &*self.member(sender).valves.lock() {
            valves
                .timed
                .iter()
                .for_each(|channel| channel.report(progress));
        }
    }

    /// The inputs that wait for a task, and the share of its room that the fullest channel's take.
    pub(crate) fn backlog(&self, task: TaskId) -> (usize, f64) {
        let valves = self.member(task).valves.lock();
        let loads = valves
            .iter()
            .flat_map(|valves| &valves.incoming)
            .map(|channel| channel.load());
        loads.fold((0, 0.0), |all, one| (all.0 + one.0, all.1.max(one.1)))
    }

    /// The id of the transaction that a task is in; zero without transactions.
    pub(crate) fn transaction_of(&self, task: TaskId) -> u64 {
        self.member(task).transaction.load(SeqCst)
    }

    /// Names the turn that a task is in, unless it waits there for room. A sign of life renames it.
    pub(crate) fn turn_of(&self, task: TaskId) -> Option<u64> {
        self.scheduler.current_turn(self.run.unit(task))
    }

    pub(crate) fn wake_all(&self) {
        (0..self.tasks.len()).for_each(|unit| self.scheduler.wake(unit));
    }

    /// Has each task end at its next turn, without closing.
    pub(super) fn discard(&self) {
        self.discarded.store(true, SeqCst);
        self.wake_all();
    }

    /// Whether each of its tasks in this process has finished.
    pub(super) fn is_over(&self) -> bool {
        self.unfinished.load(SeqCst) == 0
    }

    pub(super) fn is_discarded(&self) -> bool {
        self.discarded.load(SeqCst)
    }

    /// The tasks that have been in one call for `patience`, as far as earlier looks can tell.
    pub(super) fn stuck_tasks(&self, patience: std::time::Duration) -> Vec<TaskId> {
        let now = self.run.clock.now();
        let is_stuck = |&task: &TaskId| {
            let member = self.member(task);
            let Some(turn) = self.turn_of(task) else {
                return false;
            };
            let mut seen = member.seen.lock();
            if seen.0 != turn {
                *seen = (turn, now);
            }
            now >= after(seen.1, patience) && member.valves.lock().is_some()
        };
        self.run.graph.tasks().filter(is_stuck).collect()
    }

    /// Takes a task out, so that no other waits for it. Later calls do nothing.
    pub(super) fn finish(&self, task: TaskId) {
        let Some(valves) = self.member(task).valves.lock().take() else {
            return;
        };
        // A transaction ends with its marker. A task that leaves without one has failed.
        if !self.is_transactional() {
            valves.outgoing.iter().for_each(|channel| channel.end());
        }
        valves.incoming.iter().for_each(|channel| channel.desert());
        if self.unfinished.fetch_sub(1, SeqCst) == 1 {
            self.scheduler.close();
            match &self.gate {
                Some(gate) => gate.report_gone(),
                None => self.run.end(),
            }
        }
    }
}

/// Makes a generation's workers.
pub(crate) type Build = Box<dyn Fn(&Arc<Generation>) -> Vec<Box<dyn Worker>> + Send>;

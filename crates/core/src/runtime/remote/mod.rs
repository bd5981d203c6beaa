//! One worker's part in a run that is spread over several processes.
//!
//! Every worker builds the whole graph, and runs its own tasks. A channel between two workers has
//! an end in each. The first worker is the *head*: under exactly once it has the coordinator, the
//! store and the sinks' commits, and the others follow its orders.

mod loads;
mod message;
mod notice_board;
mod report;
mod switchboard;
mod terminal;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub use loads::{ComponentLoad, Load};
pub(crate) use loads::{GroupSampler, Loads};
pub(crate) use message::{Call, Message, Order, Passage, Told, Waybill};
pub(crate) use notice_board::NoticeBoard;
use parking_lot::Mutex;
use report::Reports;
pub(crate) use switchboard::FarEnd;
use switchboard::Switchboard;
pub use terminal::Terminal;

use super::Run;
use crate::ack::{Abroad, Notices};
use crate::topology::{Graph, Locality, TaskId};
use crate::txn::store::Vault;

/// The index of the worker that commits.
pub const HEAD: usize = 0;

/// How a worker reaches the others of its topology.
pub trait Transport: Send + Sync {
    /// Queues the pieces as one frame, and never waits: the engine bounds what it sends. Frames to
    /// one worker arrive at its [`Terminal`] in order, unless that hears of their link's loss.
    fn send(&self, worker: usize, pieces: &[&[u8]]);
}

pub(crate) struct Remote {
    pub worker: usize,
    pub workers: usize,
    /// The worker of each task, in the order of their units.
    pub homes: Vec<usize>,
    pub transport: Arc<dyn Transport>,
    pub vault: Arc<dyn Vault>,
    pub switchboard: Switchboard,
    pub listings: NoticeBoard,
    pub loads: Loads,
    reports: Reports,
    /// The head's, until the follower takes them.
    pub(super) orders: Mutex<Vec<Order>>,
    /// How often a link has been replaced, which may have lost tuples of any pending tree.
    pub(super) losses: AtomicU64,
    /// Set once this worker's part cannot go on, even if its tasks have ended.
    is_severed: AtomicBool,
}

impl Remote {
    pub(crate) fn new(
        (worker, workers): (usize, usize),
        homes: Vec<usize>,
        transport: Arc<dyn Transport>,
        vault: Arc<dyn Vault>,
        loads: Loads,
    ) -> Self {
        Self {
            worker,
            workers,
            homes,
            transport,
            vault,
            loads,
            switchboard: Switchboard::default(),
            listings: NoticeBoard::default(),
            orders: Mutex::default(),
            reports: Reports::new(),
            losses: AtomicU64::new(0),
            is_severed: AtomicBool::new(false),
        }
    }

    /// Whether a component has to be started here. A source that has no task here is left alone.
    pub(crate) fn needs(&self, graph: &Graph, at: usize) -> bool {
        let (component, mut homes) = (&graph.components[at], graph.tasks().zip(&self.homes));
        component.is_sink && component.locality == Locality::Anywhere
            || homes.any(|(task, &home)| (task.component, home) == (at, self.worker))
    }

    pub(crate) fn send(&self, worker: usize, message: &Message, tail: &[&[u8]]) {
        message.send(&*self.transport, worker, tail);
    }

    pub(super) fn broadcast(&self, message: &Message, tail: &[&[u8]]) {
        for peer in (0..self.workers).filter(|&peer| peer != self.worker) {
            self.send(peer, message, tail);
        }
    }

    /// After a failure: no task waits for another worker, and none tells it that its input has ended.
    pub(super) fn sever(&self) {
        self.is_severed.store(true, SeqCst);
        self.switchboard.each_end(|end| end.sever());
    }

    pub(super) fn is_severed(&self) -> bool {
        self.is_severed.load(SeqCst)
    }
}

impl Abroad for Remote {
    fn worker(&self) -> usize {
        self.worker
    }

    fn home_of(&self, owner: usize) -> Option<usize> {
        let home = self
            .homes
            .get(owner)
            .map_or_else(|| owner - self.homes.len(), |&home| home);
        (home != self.worker).then_some(home)
    }

    fn forward(&self, worker: usize, owner: usize, notices: Notices) {
        let (events, acks) = notices.into_wire();
        self.send(worker, &Message::Notices(owner, events), &[&acks]);
    }
}

impl Run {
    pub(crate) fn is_here(&self, task: TaskId) -> bool {
        (self.remote.as_ref()).is_none_or(|remote| remote.homes[self.unit(task)] == remote.worker)
    }

    pub(super) fn share_a_worker(&self, a: TaskId, b: TaskId) -> bool {
        (self.remote.as_ref())
            .is_none_or(|remote| remote.homes[self.unit(a)] == remote.homes[self.unit(b)])
    }

    pub(super) fn is_follower(&self) -> bool {
        (self.remote.as_ref()).is_some_and(|remote| remote.worker != HEAD)
    }

    pub(super) fn losses(&self) -> u64 {
        (self.remote.as_ref()).map_or(0, |remote| remote.losses.load(SeqCst))
    }
}

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Waker;

use parking_lot::Mutex;

use super::{Edge, Event, Post};
use crate::metrics::Metrics;

/// The right and the duty to settle an input after `execute` has returned.
///
/// It can go to any thread. Dropping it fails the input.
#[must_use = "dropping a token fails its tuple"]
pub struct Token {
    /// `None` once settled.
    edge: Option<Edge>,
    call: u64,
    holder: Arc<Holder>,
}

impl Token {
    /// Reports the input as dealt with.
    pub fn ack(mut self) {
        self.holder.metrics.lock().counts.acked += 1;
        self.settle(Event::Release);
    }

    /// Fails every tree that the input belongs to, or its transaction.
    pub fn fail(mut self) {
        self.holder.metrics.lock().counts.failed += 1;
        self.settle(Event::Fail);
    }

    /// Starts the timeout of the input's trees again.
    pub fn renew(&self) {
        let edge = self.edge.unwrap_or(Edge::NONE);
        self.holder.post.send(Some(Event::Renew), edge.bare());
    }

    /// Whether the input is in a tuple tree. If it is in no transaction either, failing it loses it.
    pub fn is_tracked(&self) -> bool {
        self.edge.is_some_and(Edge::is_tracked)
    }

    /// The edge for a tuple anchored to this input.
    pub(crate) fn split(&mut self, rng: &mut fastrand::Rng) -> Edge {
        self.edge
            .as_mut()
            .map_or(Edge::NONE, |edge| edge.split(rng))
    }

    /// Hands the duty to settle over to the caller.
    pub(crate) fn into_edge(mut self) -> Edge {
        let edge = self.edge.take().unwrap_or(Edge::NONE);
        self.holder.post.send(Some(Event::Release), edge.bare());
        self.holder.settled(false);
        edge
    }

    /// As `into_edge`, for a caller that also reports the release.
    pub(crate) fn into_held_edge(mut self) -> Edge {
        self.holder.settled(false);
        self.edge.take().unwrap_or(Edge::NONE)
    }

    fn settle(&mut self, event: Event) {
        if let Some(edge) = self.edge.take() {
            self.holder.post.send(Some(event), edge);
            self.holder.settled(event == Event::Fail);
        }
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let Some(edge) = self.edge else { return };
        let mut call = self.holder.call.lock();
        if call.number == self.call {
            call.dropped.push(edge);
            self.holder.settled(false);
        } else {
            drop(call);
            self.holder.metrics.lock().counts.failed += 1;
            self.settle(Event::Fail);
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}

/// What the tokens of one task share.
pub(crate) struct Holder {
    post: Arc<Post>,
    metrics: Metrics,
    call: Mutex<Call>,
    transaction: Option<TransactionHooks>,
    /// How many tokens are out, and whether the task waits for none to be.
    out: AtomicUsize,
    is_awaited: AtomicBool,
}

/// Under exactly once, a token stands for a part of its transaction.
pub(crate) struct TransactionHooks {
    pub roll_back: Box<dyn Fn(&str) + Send + Sync>,
    pub task: Waker,
}

/// A token that is dropped by the call that took it, as `?` or a panic does, goes back to the
/// engine. Its input then meets the fate that the call chose: a rejected one is not also replayed.
#[derive(Default)]
struct Call {
    number: u64,
    dropped: Vec<Edge>,
}

impl Holder {
    pub(crate) fn new(
        post: Arc<Post>,
        metrics: Metrics,
        transaction: Option<TransactionHooks>,
    ) -> Arc<Self> {
        Arc::new(Self {
            post,
            metrics,
            call: Mutex::default(),
            transaction,
            out: AtomicUsize::new(0),
            is_awaited: AtomicBool::new(false),
        })
    }

    pub(crate) fn token(self: &Arc<Self>, edge: Edge) -> Token {
        self.out.fetch_add(1, SeqCst);
        Token {
            edge: Some(edge),
            call: self.call.lock().number,
            holder: self.clone(),
        }
    }

    /// Whether no token is out. If one is, the task is woken when that changes.
    pub(crate) fn is_settled(&self) -> bool {
        self.is_awaited.store(true, SeqCst);
        let is_settled = self.out.load(SeqCst) == 0;
        self.is_awaited.store(!is_settled, SeqCst);
        is_settled
    }

    /// Under exactly once, fails the transaction.
    pub(crate) fn report_failure(&self) {
        self.transaction
            .iter()
            .for_each(|hooks| (hooks.roll_back)("it failed a token, or dropped one"));
    }

    fn settled(&self, failed: bool) {
        if failed {
            self.report_failure();
        }
        if self.out.fetch_sub(1, SeqCst) == 1 && self.is_awaited.load(SeqCst) {
            self.transaction
                .iter()
                .for_each(|hooks| hooks.task.wake_by_ref());
        }
    }

    /// Ends a call that took tokens, and returns the edges of those that it dropped.
    pub(crate) fn end_call(&self) -> Vec<Edge> {
        let mut call = self.call.lock();
        call.number += 1;
        std::mem::take(&mut call.dropped)
    }
}

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;

use crate::{Failure, Next, Spout, SpoutOutput, Tuple};

/// Input that a test supplies, and a record of how each tuple fared. Failed ones are not replayed.
pub struct Feed<T>(Arc<Mutex<Script<T>>>);

struct Script<T> {
    queued: VecDeque<T>,
    ended: bool,
    acked: Vec<T>,
    failed: Vec<T>,
    wakers: Vec<Waker>,
}

/// The spout that emits a [`Feed`].
pub struct FeedSpout<T> {
    script: Arc<Mutex<Script<T>>>,
    tracked: bool,
}

impl<T: Tuple> Default for Feed<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Script {
            queued: VecDeque::new(),
            ended: false,
            acked: Vec::new(),
            failed: Vec::new(),
            wakers: Vec::new(),
        })))
    }
}

impl<T: Tuple> Feed<T> {
    /// A feed that waits for [`send`](Self::send), until [`end`](Self::end).
    pub fn new() -> Self {
        Self::default()
    }

    /// A feed of just these tuples.
    pub fn of(tuples: impl IntoIterator<Item = T>) -> Self {
        let feed = Self::new();
        feed.send(tuples);
        feed.end();
        feed
    }

    /// A factory for `Topology::spout`. Each tuple gets a tree.
    pub fn spout(&self) -> impl Fn() -> FeedSpout<T> + Send + Sync + use<T> {
        self.factory(true)
    }

    /// As [`spout`](Self::spout), without trees.
    pub fn untracked_spout(&self) -> impl Fn() -> FeedSpout<T> + Send + Sync + use<T> {
        self.factory(false)
    }

    /// Queues more tuples.
    pub fn send(&self, tuples: impl IntoIterator<Item = T>) {
        self.change(|script| script.queued.extend(tuples));
    }

    /// Ends the input, after what is queued.
    pub fn end(&self) {
        self.change(|script| script.ended = true);
    }

    /// The tuples that have been acked, in that order.
    pub fn acked(&self) -> Vec<T> {
        self.0.lock().acked.clone()
    }

    /// The tuples that have failed or timed out, in that order.
    pub fn failed(&self) -> Vec<T> {
        self.0.lock().failed.clone()
    }

    fn factory(&self, tracked: bool) -> impl Fn() -> FeedSpout<T> + Send + Sync + use<T> {
        let script = self.0.clone();
        move || FeedSpout {
            script: script.clone(),
            tracked,
        }
    }

    fn change(&self, change: impl FnOnce(&mut Script<T>)) {
        let mut script = self.0.lock();
        change(&mut script);
        script.wakers.iter().for_each(Waker::wake_by_ref);
    }
}

impl<T: Tuple> Spout for FeedSpout<T> {
    type Out = T;
    type Id = T;

    fn open(&mut self, out: &mut SpoutOutput<T, T>) -> Result<(), Failure> {
        self.script.lock().wakers.push(out.waker());
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<T, T>) -> Result<Next, Failure> {
        let mut script = self.script.lock();
        let Some(tuple) = script.queued.pop_front() else {
            return Ok(if script.ended {
                Next::Done
            } else {
                Next::After(Duration::MAX)
            });
        };
        drop(script);
        match self.tracked {
            true => out.emit_with_id(tuple.clone(), tuple),
            false => out.emit(tuple),
        }
        Ok(Next::More)
    }

    fn ack(&mut self, tuple: T, _: &mut SpoutOutput<T, T>) {
        self.script.lock().acked.push(tuple);
    }

    fn fail(&mut self, tuple: T, _: &mut SpoutOutput<T, T>) {
        self.script.lock().failed.push(tuple);
    }
}

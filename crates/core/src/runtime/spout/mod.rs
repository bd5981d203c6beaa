//! Spouts: the trait, what a spout is handed, and the task that calls it.
//!
//! A spout's emits pass through a ring to its [`outlet`], which tracks and routes them. The two
//! are apart so that the outlet can be worked while the spout is blocked in its own code.

mod herald;
mod outlet;
mod output;
mod replay;
mod worker;

use std::time::Duration;

pub use output::SpoutOutput;
pub use replay::{Replay, ReplayPolicy};
pub(crate) use worker::{SpoutFactory, SpoutWorker};

use crate::metrics::Lag;
use crate::topology::Failure;
use crate::tuple::Tuple;

/// A source of tuples that keeps its own books. Each task has its own instance.
///
/// Its methods are never called at the same time. Any of them may block; the other tasks carry
/// on, and so do the tuples that it has emitted. After a panic the task gets a new instance,
/// which hears about the old one's pending tuples; three panics in a minute end the run.
///
/// ```
/// use rainband::{Failure, Next, Spout, SpoutOutput};
///
/// struct Countdown(u32);
///
/// impl Spout for Countdown {
///     type Out = u32;
///     type Id = u32;
///
///     fn next(&mut self, out: &mut SpoutOutput<u32, u32>) -> Result<Next, Failure> {
///         if self.0 == 0 {
///             return Ok(Next::Done);
///         }
///         out.emit_with_id(self.0, self.0);
///         self.0 -= 1;
///         Ok(Next::More)
///     }
///
///     fn fail(&mut self, id: u32, out: &mut SpoutOutput<u32, u32>) {
///         out.emit_with_id(id, id);
///     }
/// }
/// ```
pub trait Spout: Send + 'static {
    /// The type of its default stream.
    type Out: Tuple;
    /// Its message ids; `()` if it gives none.
    type Id: Send + 'static;

    /// Emits any number of tuples, and says when to call it next.
    ///
    /// `Retry` calls it again with back-off. `Reject` records a dead letter, and goes on.
    fn next(&mut self, out: &mut SpoutOutput<Self::Out, Self::Id>) -> Result<Next, Failure>;

    /// Every tuple in the tree of this emit has been acked.
    fn ack(&mut self, _id: Self::Id, _out: &mut SpoutOutput<Self::Out, Self::Id>) {}

    /// A tuple in the tree of this emit failed, or the tree timed out. It may emit again here.
    ///
    /// Unless the spout is in a [`Replay`], the default ends the run, as the tuple would be lost.
    fn fail(&mut self, _id: Self::Id, out: &mut SpoutOutput<Self::Out, Self::Id>) {
        let is_replayed = out.outlet.lock().ledger.policy.is_some();
        if !is_replayed && !out.was_stopped() {
            out.fail_run(
                "one of its tuples has failed, and would be lost; wrap the spout in `Replay`, or \
                 give it a `fail`",
            );
        }
    }

    /// Runs first. `Retry` waits and runs it again; any other failure ends the run.
    fn open(&mut self, _out: &mut SpoutOutput<Self::Out, Self::Id>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs before `next` is first called, and when the topology is activated again.
    fn activate(&mut self) {}

    /// `next` will not be called until the spout is activated again.
    fn deactivate(&mut self) {}

    /// Runs once, last, when no tuple is pending. A failure becomes the run's error.
    fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// How much input waits for it, if it can tell without waiting. The console shows it.
    fn lag(&self) -> Option<Lag> {
        None
    }

    /// With a policy, the engine replays failed tuples. [`Replay`] gives any spout one.
    fn replay_policy(&self) -> Option<ReplayPolicy> {
        None
    }
}

/// When to ask a spout or a source for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// As soon as there is room.
    More,
    /// It has nothing now. It is asked at growing intervals, of up to 20 ms.
    Idle,
    /// After this time, or when its waker is woken.
    After(Duration),
    /// Its input has ended. A spout is asked again only after a `fail`.
    Done,
}

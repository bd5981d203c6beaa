//! Bolts: the trait, what a bolt is handed, and the task that calls it.

mod execute;
mod output;
mod worker;

use std::ops::{Deref, DerefMut};
use std::task::Waker;
use std::time::SystemTime;

pub(crate) use execute::{BoltInput, Injection};
pub use output::{Anchors, Origin, Output};
pub(crate) use worker::{BoltWorker, Shared};

use super::Setup;
use crate::state::{Alarms, State};
use crate::time::Time;
use crate::topology::Failure;
use crate::tuple::Tuple;

/// A step that takes tuples in, and may emit others.
///
/// The bolt itself is shared by all of its tasks and never changes. What changes is each task's
/// [`State`]. Any hook may block; the other tasks carry on.
///
/// ```
/// use rainband::{Bolt, Failure, PerKey, Task, Text};
///
/// struct PageCount;
///
/// impl Bolt for PageCount {
///     type In = Text;
///     type Out = (Text, u64);
///     type State = PerKey<Text, u64>;
///
///     fn execute(&self, page: &Text, task: &mut Task<Self>) -> Result<(), Failure> {
///         let count = task.state.value();
///         *count += 1;
///         task.out.emit((page.clone(), *count));
///         Ok(())
///     }
/// }
/// ```
pub trait Bolt: Send + Sync + Sized + 'static {
    /// The type of all of its inputs.
    type In: Tuple;
    /// The type of its default stream; `()` if it emits nothing there.
    type Out: Tuple;
    /// What each task remembers; `()` for nothing.
    type State: State;

    /// Handles one input. Emits are anchored to it, and `Ok` acks it.
    ///
    /// On `Err` or a panic this call's emits are discarded. Under exactly once so are its changes
    /// to stored state; otherwise they stay, so do what can fail first. After a panic the input is
    /// tried again; the third rejects it.
    fn execute(&self, input: &Self::In, task: &mut Task<Self>) -> Result<(), Failure>;

    /// What the engine calls for each input, so that a bolt can take it and spare a clone. A call
    /// that fails has to leave it whole, for its next try or its dead letter.
    #[doc(hidden)]
    #[inline(always)]
    fn consume(&self, input: &mut Self::In, task: &mut Task<Self>) -> Result<(), Failure> {
        self.execute(input, task)
    }

    /// Runs once for all tasks, before anything else does. Any failure ends the run.
    fn start(&mut self, _setup: &Setup<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Shows the inputs that `execute` gets next, so that what they need can be fetched in one go.
    /// It must not emit. A failure counts as one of the first of them.
    #[inline(always)]
    fn preview(&self, _inputs: &[Self::In], _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs before the first input, and again after a panic or a rollback. `Retry` waits and runs
    /// it again; any other failure ends the run.
    fn open(&self, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs at the period set with `tick_every`, ahead of queued input. Missed ticks are skipped.
    fn tick(&self, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs when a timer that was set with `PerKey::set_timer` is due, with its key as the current
    /// one. Failures mean what they do in `execute`.
    fn timer(&self, _time: SystemTime, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs when the watermark has reached the alarm of a key of its [`Timeline`](crate::Timeline),
    /// with that key as the current one. If it is rejected, the key's value is the dead letter.
    ///
    /// Right after [`in_time_order`](crate::Grouped::in_time_order), with the same key, it also runs
    /// before the key's first tuple at or after its time.
    fn alarm(&self, _time: Time, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs for each key of its [`Timeline`](crate::Timeline) when the input has ended, or is
    /// stopped with no state kept. By default it rings the key's alarm early, once, and forgets the
    /// key.
    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        if let Some(time) = task.state.alarms().and_then(|alarms| alarms.alarm()) {
            self.alarm(time, task)?;
        }
        task.state.alarms().into_iter().for_each(Alarms::forget);
        Ok(())
    }

    /// Asks the bolt to empty its buffers and settle its tokens: at the end of each transaction and
    /// of the input. Without transactions, also when a spout or a watermark waits for that.
    fn flush(&self, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs last. It may emit, as for final results. A failure becomes the run's error.
    ///
    /// Under exactly once it is part of the last transaction: it runs again if that is replayed,
    /// and not at all if the run fails.
    fn close(&self, _task: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    /// For a bolt with work of its own under way, such as calls in flight: how much there is.
    fn workload(&self, _state: &Self::State) -> Workload {
        Workload::Idle
    }

    /// Moves that work along. Unless the workload is `Idle`, it runs between inputs and whenever
    /// `waker` is woken.
    fn poll(&self, _task: &mut Task<Self>, _waker: &Waker) -> Result<(), Failure> {
        Ok(())
    }
}

/// See [`Bolt::workload`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// Nothing is under way.
    Idle,
    /// The task takes input, but does not close.
    Working,
    /// The task takes no input for now.
    Full,
}

/// One task of a bolt, as its hooks see it. It dereferences to `out`.
pub struct Task<B: Bolt> {
    /// What it remembers.
    pub state: B::State,
    /// Where it emits.
    pub out: Output<B::Out>,
}

impl<B: Bolt> Deref for Task<B> {
    type Target = Output<B::Out>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.out
    }
}

impl<B: Bolt> DerefMut for Task<B> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.out
    }
}

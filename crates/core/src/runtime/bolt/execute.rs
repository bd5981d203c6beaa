//! The hot loop: a bolt's `execute` over part of a batch, and what becomes of an input that fails.

use std::sync::Arc;

use super::{Bolt, Task, Workload};
use crate::ack::{Edge, Event};
use crate::clock::Nanos;
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::{Batch, KeyFn};
use crate::state::State;
use crate::topology::{Failure, Fault, PANIC_LIMIT, TaskId};

/// How many tuples ahead a key's slot is fetched: enough to cover a trip to memory.
const PREFETCH_DISTANCE: usize = 16;

/// A test's failure, to be met in place of `execute`.
pub(crate) type Injection = Arc<dyn Fn() -> Result<(), Failure> + Send + Sync>;

/// One of a bolt's inputs, as its tasks need it.
pub(crate) struct BoltInput<B: Bolt> {
    pub stream: &'static str,
    /// Set if the bolt has keyed state.
    pub key: Option<KeyFn<B::In, <B::State as State>::Key>>,
}

impl<B: Bolt> BoltInput<B> {
    pub(crate) fn duplicate(&self) -> Self {
        Self {
            stream: self.stream,
            key: self.key.clone(),
        }
    }
}

/// The batch that a task is working through.
pub(super) struct InHand<T> {
    pub batch: Batch<T>,
    pub sender: TaskId,
    /// The next input.
    pub at: usize,
    /// The place of the input that panicked last, and how often it has.
    panics: (usize, u32),
}

/// What the task must do before its next input.
pub(super) enum Setback {
    WaitUntil(Nanos),
    Rebuild,
    End,
}

impl<T: crate::Tuple> InHand<T> {
    pub(super) fn new(sender: TaskId, batch: Batch<T>) -> Self {
        Self {
            batch,
            sender,
            at: 0,
            panics: (0, 0),
        }
    }

    /// Runs up to `calls` inputs, or until a lot has been emitted.
    pub(super) fn execute<B: Bolt<In = T>>(
        &mut self,
        bolt: &B,
        task: &mut Task<B>,
        input: &BoltInput<B>,
        hints: &mut Vec<u32>,
        calls: usize,
        injection: Option<&Injection>,
    ) -> Option<Setback> {
        let start = self.at;
        let end = self
            .batch
            .len()
            .min(start + if injection.is_some() { 1 } else { calls });
        let (mut setback, mut unacked, mut counted) = (None, 0, start);
        task.out.origin = Some((self.sender, input.stream));
        task.out.held = 0;
        if B::State::KEYED && start == 0 {
            hints.clear();
            task.state.hint(&self.batch.hashes, hints);
            hints.extend([u32::MAX; PREFETCH_DISTANCE]);
            hints[..PREFETCH_DISTANCE]
                .iter()
                .for_each(|&hint| task.state.prefetch(hint));
        }
        while self.at < end && setback.is_none() {
            task.out.begin();
            task.out.set_input(self.batch.edge(self.at));
            let result = Fault::catch(|| {
                injection.map_or(Ok(()), |inject| inject())?;
                run(bolt, task, input, &self.batch, hints, &mut self.at, end)
            });
            let Err(fault) = result else {
                task.out.context.recovered();
                break;
            };
            let at = self.at;
            // A rejection is judged at once, against the inputs that have been counted by then.
            task.out.metrics().lock().counts.executed += (at - counted) as u64;
            counted = at;
            setback = self.recover(task, fault);
            unacked += self.at - at;
        }
        task.state.deselect();
        task.out.set_input(Edge::NONE);
        task.out.origin = None;
        let counts = &mut task.out.context.counts;
        counts.executed += (self.at - counted) as u64;
        counts.acked += (self.at - start - unacked) as u64 - task.out.held;
        setback
    }

    /// Settles the input that met `fault` and moves on, or leaves it to be tried again.
    #[cold]
    fn recover<B: Bolt<In = T>>(&mut self, task: &mut Task<B>, fault: Fault) -> Option<Setback> {
        let edge = task.out.discard();
        if let Some(kept) = self.batch.edges.get_mut(self.at) {
            *kept = edge;
        }
        let context = &mut task.out.context;
        let now = context.run.clock().now();
        let (cause, setback) = match &fault {
            Fault::Failed(Failure::Retry(cause)) => {
                let again = context.troubled(cause, now);
                if edge.is_tracked() {
                    context.counts.failed += 1;
                    task.out.outputs.outbox.report(Event::Fail, edge);
                    self.at += 1;
                    return None;
                } else if now < context.run.deadline() {
                    context.counts.retried += 1;
                    return Some(Setback::WaitUntil(again));
                }
                (format!("still failing when the run stopped: {cause}"), None)
            }
            Fault::Failed(Failure::Reject(cause)) => (cause.to_string(), None),
            Fault::Failed(Failure::Stop(cause)) => {
                context.fail_run(cause);
                task.out.outputs.outbox.report(Event::Fail, edge);
                return Some(Setback::End);
            }
            Fault::Panicked(_) => {
                context.counts.panics += 1;
                let before = if self.panics.0 == self.at {
                    self.panics.1
                } else {
                    0
                };
                self.panics = (self.at, before + 1);
                if self.panics.1 < PANIC_LIMIT {
                    return Some(Setback::Rebuild);
                }
                (fault.to_string(), Some(Setback::Rebuild))
            }
        };
        context
            .rejector
            .reject(to_json(&self.batch.tuples[self.at]), &cause, edge);
        self.at += 1;
        setback
    }
}

/// On an error or a panic, `at` is the input that caused it.
///
/// This is the only call of `execute`, so that the compiler inlines it whatever its size.
#[inline(never)]
fn run<B: Bolt>(
    bolt: &B,
    task: &mut Task<B>,
    input: &BoltInput<B>,
    batch: &Batch<B::In>,
    hints: &[u32],
    at: &mut usize,
    end: usize,
) -> Result<(), Failure> {
    let (hashes, edges) = (&batch.hashes[..], &batch.edges[..]);
    let tracked = batch.is_tracked();
    for (index, tuple) in (*at..).zip(&batch.tuples[*at..end]) {
        task.out.begin();
        task.state.begin_call();
        if tracked {
            task.out.set_input(edges[index]);
        }
        if B::State::KEYED
            && let Some(key) = &input.key
        {
            task.state.prefetch(hints[index + PREFETCH_DISTANCE]);
            key.with(
                tuple,
                #[inline(always)]
                |key| task.state.select(hints[index], hashes[index], key),
            );
        }
        bolt.execute(tuple, task)?;
        task.out.succeed(tracked);
        *at = index + 1;
        if task.out.outputs.stage.is_full() || bolt.workload(&task.state) == Workload::Full {
            break;
        }
    }
    Ok(())
}

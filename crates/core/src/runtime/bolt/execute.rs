//! The hot loop: a bolt's `execute` over part of a batch, and what becomes of an input that fails.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::{Bolt, Shared, Task, Workload};
use crate::ack::{Edge, Event};
use crate::clock::{Nanos, after};
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::{Batch, KeyFn, ShowKey};
use crate::state::{Alarms, State, prefetch};
use crate::topology::{Backoff, Failure, Fault, PANIC_LIMIT, TaskId};
use crate::tuple::fingerprint;

/// How many tuples ahead a key's entry is fetched: enough to cover a trip to memory.
const PREFETCH_DISTANCE: usize = 16;
/// A whole transaction waits for an input that is tried again, so its first waits are short.
const FIRST_WAIT_IN_TRANSACTION: Duration = Duration::from_micros(100);

/// A test's failure, to be met in place of `execute`.
pub(crate) type Injection = Arc<dyn Fn() -> Result<(), Failure> + Send + Sync>;

/// One of a bolt's inputs, as its tasks need it.
pub(crate) struct BoltInput<B: Bolt> {
    pub stream: &'static str,
    /// Set if the bolt has keyed state.
    pub key: Option<KeyFn<B::In, <B::State as State>::Key>>,
    /// Set if it is grouped by a key.
    pub show_key: Option<ShowKey<B::In>>,
}

impl<B: Bolt> BoltInput<B> {
    pub(crate) fn duplicate(&self) -> Self {
        Self {
            stream: self.stream,
            key: self.key.clone(),
            show_key: self.show_key.clone(),
        }
    }
}

/// The batch that a task is working through.
pub(super) struct InHand<T> {
    pub batch: Batch<T>,
    pub sender: TaskId,
    /// The next input.
    pub at: usize,
    /// Whether the bolt has been shown the inputs from there on.
    is_previewed: bool,
    /// The place of the input that failed last, and its panics and retries so far.
    failing: usize,
    panics: u32,
    retries: u32,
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
            is_previewed: false,
            failing: 0,
            panics: 0,
            retries: 0,
        }
    }

    /// Runs up to `calls` inputs, or until a lot has been emitted.
    pub(super) fn execute<B: Bolt<In = T>>(
        &mut self,
        shared: &Shared<B>,
        task: &mut Task<B>,
        hints: &mut Vec<u32>,
        calls: usize,
    ) -> Option<Setback> {
        let start = self.at;
        let has_culprits = task
            .out
            .participant()
            .is_some_and(|p| p.is_careful && p.suspicion().has_culprits());
        let calls = if shared.injection.is_some() || has_culprits {
            1
        } else {
            calls
        };
        let end = self.batch.len().min(start + calls);
        let (mut setback, mut unacked, mut counted) = (None, 0, start);
        (task.out.held, task.out.has_spilled) = (0, false);
        if B::State::KEYED && start == 0 {
            hints.clear();
            task.state.hint(&self.batch.hashes, hints);
            hints.extend([u32::MAX; PREFETCH_DISTANCE]);
            hints[..PREFETCH_DISTANCE]
                .iter()
                .for_each(|&hint| task.state.prefetch(hint));
        }
        while self.at < end && setback.is_none() {
            let (input, end_of_run) = self.batch.first_run(self.at..end);
            let input = &shared.inputs[input];
            task.out.origin = Some((self.sender, input.stream));
            task.out.begin();
            task.state.begin_call();
            task.out.set_input(self.batch.edge(self.at));
            let result = Fault::catch(|| {
                if let Some(participant) = task.out.participant().filter(|_| has_culprits) {
                    let verdict = participant
                        .suspicion()
                        .verdict(fingerprint(&self.batch.tuples[self.at]));
                    verdict.map_or(Ok(()), |cause| Err(Failure::reject(cause)))?;
                }
                shared
                    .injection
                    .as_ref()
                    .map_or(Ok(()), |inject| inject())?;
                if !self.is_previewed {
                    shared.bolt.preview(&self.batch.tuples[self.at..], task)?;
                    self.is_previewed = true;
                }
                run(
                    &*shared.bolt,
                    task,
                    input,
                    &mut self.batch,
                    hints,
                    &mut self.at,
                    end_of_run,
                )
            });
            let at = self.at;
            if result.is_ok() || at > counted && !self.batch.is_tracked() {
                task.out.context.recovered();
            }
            let fault = match result {
                Ok(()) if is_full(&*shared.bolt, task) || at < end_of_run => break,
                Ok(()) => continue,
                Err(fault) => fault,
            };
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
        if std::mem::replace(&mut self.failing, self.at) != self.at {
            (self.panics, self.retries) = (0, 0);
        }
        let (tuple, is_panic) = (
            &self.batch.tuples[self.at],
            matches!(fault, Fault::Panicked(_)),
        );
        if is_panic {
            task.out.context.note_panic(&fault);
        }
        // What the preview has fetched may go with the transient state.
        self.is_previewed &= !is_panic;
        if let Fault::Failed(Failure::Stop(cause)) = &fault {
            task.out.context.fail_run(cause);
            task.out.outputs.outbox.report(Event::Fail, edge);
            return Some(Setback::End);
        }
        if !task.take_back(&fault, &fault, is_panic && B::State::HAS_TRANSIENT, || {
            fingerprint(tuple)
        }) {
            return Some(Setback::End);
        }
        let context = &mut task.out.context;
        let now = context.run.clock.now();
        let (cause, setback) = match &fault {
            Fault::Failed(Failure::Retry(cause)) => {
                let again = context.troubled(cause, now);
                if edge.is_tracked() && !context.component().retries_in_place() {
                    context.counts.failed += 1;
                    task.out.outputs.outbox.report(Event::Fail, edge);
                    self.at += 1;
                    return None;
                } else if now < context.drain_deadline() {
                    context.counts.retried += 1;
                    task.out.outputs.outbox.renew(edge);
                    self.retries = self.retries.saturating_add(1);
                    let backoff = Backoff {
                        first: FIRST_WAIT_IN_TRANSACTION,
                        ..Backoff::default()
                    };
                    return match self.retries {
                        _ if !context.generation.is_transactional() => {
                            Some(Setback::WaitUntil(again))
                        }
                        1 => None,
                        retries => Some(Setback::WaitUntil(after(now, backoff.after(retries - 1)))),
                    };
                }
                (format!("still failing when the run stopped: {cause}"), None)
            }
            Fault::Failed(_) => (fault.to_string(), None),
            Fault::Panicked(_) => {
                self.panics += 1;
                if self.panics < PANIC_LIMIT {
                    return Some(Setback::Rebuild);
                }
                (fault.to_string(), Some(Setback::Rebuild))
            }
        };
        context
            .rejector
            .reject_from(self.sender, to_json(tuple), &cause, edge);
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
    batch: &mut Batch<B::In>,
    hints: &[u32],
    at: &mut usize,
    end: usize,
) -> Result<(), Failure> {
    let tracked = batch.is_tracked();
    let sorting = match B::State::TIMED {
        true => task.out.sorting::<B::In>(),
        false => None,
    };
    let (hashes, edges) = (&batch.hashes[..], &batch.edges[..]);
    let tuples = &mut batch.tuples[..end];
    for index in *at..tuples.len() {
        task.out.begin();
        task.state.begin_call();
        if tracked {
            task.out.set_input(edges[index]);
        }
        if B::State::KEYED
            && let Some(key) = &input.key
        {
            task.state.prefetch(hints[index + PREFETCH_DISTANCE]);
            task.state
                .prefetch_contents(hints[index + PREFETCH_DISTANCE / 2]);
            prefetch_string(key, tuples, index + PREFETCH_DISTANCE);
            key.with(
                &tuples[index],
                #[inline(always)]
                |key| task.state.select(hints[index], hashes[index], key),
            );
        }
        if let Some(sorting) = &sorting
            && let Some(alarms) = task.state.alarms()
            && let Some(alarm) = alarms.alarm()
            && sorting.has_reached(alarm, &tuples[index], hashes[index], || {
                task.out.read_clocks()
            })
        {
            // The tuple is taken up again when the alarm has rung.
            alarms.hasten(alarm);
            break;
        }
        bolt.consume(&mut tuples[index], task)?;
        task.out.succeed(tracked);
        *at = index + 1;
        if is_full(bolt, task) {
            break;
        }
    }
    Ok(())
}

#[inline(always)]
fn is_full<B: Bolt>(bolt: &B, task: &Task<B>) -> bool {
    task.out.outputs.stage.is_full() || bolt.workload(&task.state) == Workload::Full
}

/// A `String` key's bytes lie apart from its tuple, and often in another core's cache.
#[inline(always)]
fn prefetch_string<T: 'static, K: 'static>(key: &KeyFn<T, K>, tuples: &[T], at: usize) {
    if let Some(KeyFn::<T, String>::Borrowed(key)) = (key as &dyn Any).downcast_ref()
        && let Some(tuple) = tuples.get(at)
    {
        prefetch(key(tuple).as_ptr());
    }
}

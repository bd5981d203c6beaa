//! The half of a spout's task that runs none of the spout's code: it opens trees for emits as
//! the limits allow, routes them, and collects their outcomes.

use std::collections::{BTreeMap, VecDeque};

use super::ReplayPolicy;
use super::herald::{Backlog, Herald};
use crate::ack::{Edge, Notices, Outcome, Tracker};
use crate::clock::{MILLISECOND, NEVER, Nanos, after, nanos};
use crate::metrics::Counts;
use crate::runtime::Context;
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::{AnyStream, Extra, Outputs, Room, Tally};
use crate::topology::{MOST_PENDING, TaskId};
use crate::tuple::Tuple;

/// A window that is full of failed roots still lets one tuple through this often, to find out
/// whether others would pass.
const PROBE_EVERY: Nanos = 100 * MILLISECOND;
/// The spout is asked for this much at a time at most, which leaves the ring room for bursts.
const MOST_AT_ONCE: usize = 512;

pub(super) struct Emit<T, Id> {
    pub payload: Payload<T>,
    pub id: Option<Id>,
}

#[derive(Clone)]
pub(super) enum Payload<T> {
    Main(Aligned<T>),
    Extra(Box<Extra>),
    /// A dead letter's content and cause.
    Letter(Box<(serde_json::Value, String)>),
}

/// A payload is copied in pieces of 16 bytes. To read its tuple across two of them, as would be
/// needed right after the tag, stalls the processor.
#[derive(Clone)]
#[repr(align(16))]
pub(super) struct Aligned<T>(pub T);

/// What is kept for a root until its outcome.
struct Pending<T, Id> {
    id: Id,
    /// Kept if it may be replayed.
    copy: Option<Payload<T>>,
    failures: u32,
    is_letter: bool,
}

/// How much the spout may emit. It may overshoot, so these can go below zero.
#[derive(Clone, Copy, Default)]
pub(super) struct Quota {
    pub tuples: isize,
    pub roots: isize,
}

impl Quota {
    #[inline(always)]
    pub(super) fn is_spent(self) -> bool {
        self.tuples <= 0 || self.roots <= 0
    }
}

pub(super) struct Outlet<T, Id> {
    ring: rtrb::Consumer<Emit<T, Id>>,
    outputs: Outputs<T>,
    tracker: Tracker<Pending<T, Id>>,
    notices: Notices,
    /// The run's count of lost links, as of the last look.
    losses: u64,
    pub ledger: Ledger<T, Id>,
    next_probe: Nanos,
    /// When the channels are worth another look, if they are full.
    next_look: Nanos,
    /// Set while the spout has nothing more to emit, so that only held tuples keep it waiting.
    pub is_dry: bool,
    pub herald: Herald<T>,
    downstream: Vec<TaskId>,
    context: Context,
}

/// What becomes of roots that have an outcome.
pub(super) struct Ledger<T, Id> {
    /// For the spout to hear: each id, and whether it was acked.
    pub outcomes: VecDeque<(Id, bool)>,
    pub policy: Option<ReplayPolicy>,
    /// Failed roots by the time of their replay, and then by a serial number.
    parked: BTreeMap<(Nanos, u64), Pending<T, Id>>,
    parked_so_far: u64,
    counts: Counts,
}

impl<T: Tuple, Id> Ledger<T, Id> {
    #[inline(always)]
    fn settle(&mut self, pending: Pending<T, Id>, outcome: Outcome, now: Nanos) {
        if outcome != Outcome::Acked {
            return self.settle_failed(pending, outcome, now);
        }
        self.counts.acked += u64::from(!pending.is_letter);
        // A letter that follows failures stands for a tuple that was given up on.
        let given_up = pending.is_letter && pending.failures > 0;
        self.outcomes.push_back((pending.id, !given_up));
    }

    #[cold]
    fn settle_failed(&mut self, mut pending: Pending<T, Id>, outcome: Outcome, now: Nanos) {
        self.counts.failed += 1;
        self.counts.timed_out += u64::from(outcome == Outcome::TimedOut);
        let (Some(policy), Some(copy)) = (self.policy, &mut pending.copy) else {
            return self.outcomes.push_back((pending.id, false));
        };
        pending.failures = pending.failures.saturating_add(1);
        let mut due = after(now, policy.backoff.after(pending.failures));
        if policy.attempts.is_some_and(|most| pending.failures >= most) {
            let content = match copy {
                Payload::Main(Aligned(tuple)) => to_json(tuple),
                Payload::Extra(extra) => extra.to_json(),
                Payload::Letter(letter) => letter.0.take(),
            };
            let cause = format!("given up after {} attempts", pending.failures);
            (*copy, due) = (Payload::Letter(Box::new((content, cause))), now);
        }
        self.parked_so_far += 1;
        self.parked.insert((due, self.parked_so_far), pending);
    }

    fn next_replay(&self) -> Nanos {
        self.parked
            .first_key_value()
            .map_or(NEVER, |(&(due, _), _)| due)
    }
}

impl<T: Tuple, Id> Outlet<T, Id> {
    pub(super) fn new(
        ring: rtrb::Consumer<Emit<T, Id>>,
        context: Context,
        streams: Vec<Box<dyn AnyStream>>,
    ) -> Self {
        let (run, task) = (&context.run, context.task_id());
        let reached = run.graph.downstream(task.component).into_iter();
        let downstream: Vec<_> = reached.flat_map(|c| run.graph.tasks_of(c)).collect();
        let widest = downstream
            .iter()
            .map(|task| task.index + 1)
            .max()
            .unwrap_or(1);
        let floor = widest.div_ceil(context.parallelism());
        let mut tracker = Tracker::new(run.unit(task), nanos(run.settings.timeout), floor);
        tracker.is_patient = context.component().outlook.windows;
        Self {
            ring,
            outputs: Outputs::new(streams, &context),
            tracker,
            notices: Notices::default(),
            losses: 0,
            ledger: Ledger {
                outcomes: VecDeque::new(),
                policy: None,
                parked: BTreeMap::new(),
                parked_so_far: 0,
                counts: Counts::default(),
            },
            next_probe: 0,
            next_look: NEVER,
            is_dry: false,
            herald: Herald::new(&context),
            downstream,
            context,
        }
    }

    /// Does all that can be done now, and returns how much more the spout may emit.
    pub(super) fn work(&mut self, now: Nanos) -> Quota {
        self.read_notices(now);
        if now >= self.context.run.deadline() {
            self.give_up(now);
        }
        let mut quota = Quota::default();
        self.next_look = loop {
            match self.outputs.room(now) {
                Room::NoneUntil(time) => break time,
                Room::For(_) if self.outputs.stage.is_full() => self.release(now),
                Room::For(_) if self.launch_lot(now) => {}
                Room::For(tuples) => {
                    if self.ring.is_empty() {
                        quota.tuples =
                            (tuples - self.outputs.stage.len()).min(MOST_AT_ONCE) as isize;
                        quota.roots = self.room_for_new_roots(now) as isize;
                    }
                    break NEVER;
                }
            }
        };
        if self.outputs.stage.is_empty() {
            self.herald
                .note_silence(!quota.is_spent(), &self.context, now);
        }
        if self.tracker.is_patient && self.tracker.pending() > MOST_PENDING {
            self.context.fail_run(format_args!(
                "windows hold more than {MOST_PENDING} of its tuple trees; run exactly once, which \
                 needs none"
            ));
        }
        if (self.is_dry || self.room_below_limit() == 0) && self.tracker.take_all_held() {
            self.ask_for_flush();
        }
        quota
    }

    /// Lets go of the lot that `work` has begun, and of the counts.
    pub(super) fn send(&mut self, now: Nanos) {
        self.release(now);
        self.outputs.send(now);
        let backlog = if !self.ledger.parked.is_empty() {
            Backlog::Replays
        } else if self.has_emits() || self.tracker.queued() > 0 || !self.ledger.outcomes.is_empty()
        {
            Backlog::Queued
        } else {
            Backlog::None
        };
        self.herald.send(backlog, &self.context, now);
        if self.ledger.counts != Counts::default() {
            self.context.metrics().lock().counts += std::mem::take(&mut self.ledger.counts);
        }
    }

    fn release(&mut self, now: Nanos) {
        self.herald
            .observe(self.outputs.stage.tuples(), &self.context);
        self.ledger.counts.emitted += self.outputs.release(now) as u64;
    }

    /// Works and sends from outside the task's own loop. Returns whether any emit left the ring.
    pub(super) fn rescue(&mut self) -> bool {
        let (before, now) = (self.ring.slots(), self.context.run.clock.now());
        self.work(now);
        self.send(now);
        self.ring.slots() < before
    }

    /// As `rescue`; unless that empties the ring, returns when to try again.
    pub(super) fn drain_ring(&mut self) -> Option<Nanos> {
        let now = self.context.run.clock.now();
        self.work(now);
        self.send(now);
        self.has_emits().then(|| self.next_alarm(now))
    }

    /// When there will be work without anything waking the task. `now` is the time of `work`.
    pub(super) fn next_alarm(&self, now: Nanos) -> Nanos {
        let times = [
            self.ledger.next_replay(),
            self.next_probe,
            self.context.run.deadline(),
            self.herald.next_look(now),
        ];
        let coming = times.into_iter().filter(|&time| time > now);
        coming.fold(self.next_look.min(self.tracker.next_expiry()), Nanos::min)
    }

    pub(super) fn tally(&self) -> Tally {
        self.outputs.tally()
    }

    pub(super) fn has_emits(&self) -> bool {
        !self.ring.is_empty()
    }

    /// Whether every emit has left, and every root has an outcome.
    pub(super) fn is_drained(&self) -> bool {
        self.ring.is_empty() && self.tracker.pending() == 0 && self.ledger.parked.is_empty()
    }

    fn read_notices(&mut self, now: Nanos) {
        let Self {
            tracker,
            ledger,
            notices,
            context,
            ..
        } = self;
        context
            .generation
            .post
            .collect(context.run.unit(context.task_id()), notices);
        let parked = ledger.parked.len();
        let mut settle = |pending, outcome| ledger.settle(pending, outcome, now);
        if !notices.is_empty() {
            let latencies = &mut context.metrics().lock().latencies;
            tracker.apply(notices, now, parked, latencies, &mut settle);
        }
        let losses = context.run.losses();
        if std::mem::replace(&mut self.losses, losses) != losses {
            tracker.forget_all(&mut settle);
        }
        tracker.expire(now, settle);
    }

    /// The drain is out of time: every id fails, and what has none is sent regardless of room.
    fn give_up(&mut self, now: Nanos) {
        let ledger = &mut self.ledger;
        ledger.policy = None;
        self.tracker.expire(NEVER, |pending, outcome| {
            ledger.settle(pending, outcome, now)
        });
        let parked = std::mem::take(&mut ledger.parked).into_values();
        ledger
            .outcomes
            .extend(parked.map(|pending| (pending.id, false)));
        while let Ok(Emit { payload, id }) = self.ring.pop() {
            self.context.metrics().lock().records += 1;
            match id {
                Some(id) => self.ledger.outcomes.push_back((id, false)),
                None => stage(&mut self.outputs, &self.context, payload, Edge::NONE),
            }
        }
        self.release(now);
    }

    fn room_below_limit(&self) -> usize {
        // A window that holds all that may be pending could never close.
        let pending = if self.tracker.is_patient {
            self.tracker.queued()
        } else {
            self.tracker.pending()
        };
        self.context
            .component()
            .max_pending
            .saturating_sub(pending + self.ledger.parked.len())
    }

    fn room_in_window(&self, reserved: usize, now: Nanos) -> usize {
        let may_probe = self.tracker.queued() == 0 && now >= self.next_probe;
        self.tracker
            .room()
            .saturating_sub(reserved)
            .max(may_probe.into())
    }

    /// Parked roots count, so that a spout whose tuples all fail does not read on and on.
    fn room_for_new_roots(&self, now: Nanos) -> usize {
        self.room_in_window(self.ledger.parked.len(), now)
            .min(self.room_below_limit())
    }

    /// Fills the stage with replays that are due, and then from the ring. Returns whether it took
    /// any.
    fn launch_lot(&mut self, now: Nanos) -> bool {
        let mut launched = false;
        while self.ledger.next_replay() <= now
            && !self.outputs.stage.is_full()
            && self.room_in_window(0, now) > 0
            && let Some((
                _,
                Pending {
                    id,
                    copy: Some(payload),
                    failures,
                    ..
                },
            )) = self.ledger.parked.pop_first()
        {
            if self.tracker.room() == 0 {
                self.next_probe = now + PROBE_EVERY;
            }
            self.ledger.counts.replayed += u64::from(!matches!(payload, Payload::Letter(_)));
            let edge = open(
                &mut self.tracker,
                &mut self.outputs,
                &payload,
                id,
                failures,
                true,
                now,
            );
            stage(&mut self.outputs, &self.context, payload, edge);
            launched = true;
        }
        if self.ring.is_empty() || self.outputs.stage.is_full() {
            return launched;
        }
        let (mut roots, pending) = (self.room_for_new_roots(now), self.tracker.pending());
        let probing = self.tracker.room() <= self.ledger.parked.len();
        let replays = self.ledger.policy.is_some();
        let Self {
            ring,
            tracker,
            outputs,
            context,
            ..
        } = self;
        let mut count = ring.slots();
        if roots < count {
            let chunk = ring.read_chunk(count).expect("that many are there");
            let (first, second) = chunk.as_slices();
            let fits = |emit: &&Emit<T, Id>| {
                let left = roots.checked_sub(emit.id.is_some().into());
                left.inspect(|&left| roots = left).is_some()
            };
            count = first.iter().chain(second).take_while(fits).count();
        }
        context.metrics().lock().records += count as u64;
        let mut left = count;
        for Emit { payload, id } in ring.read_chunk(count).expect("that many are there") {
            let edge = id.map_or(Edge::NONE, |id| {
                open(tracker, outputs, &payload, id, 0, replays, now)
            });
            stage(outputs, context, payload, edge);
            left -= 1;
            if outputs.stage.is_full() {
                context.metrics().lock().records -= left as u64;
                break;
            }
        }
        if probing && self.tracker.pending() > pending {
            self.next_probe = now + PROBE_EVERY;
        }
        launched || count > 0
    }

    pub(super) fn ask_for_flush(&self) {
        (self.downstream.iter()).for_each(|&task| self.context.generation.ask_for_flush(task));
    }
}

#[inline(always)]
fn open<T: Tuple, Id>(
    tracker: &mut Tracker<Pending<T, Id>>,
    outputs: &mut Outputs<T>,
    payload: &Payload<T>,
    id: Id,
    failures: u32,
    replays: bool,
    now: Nanos,
) -> Edge {
    let is_letter = matches!(payload, Payload::Letter(_));
    let pending = Pending {
        id,
        copy: (replays && !is_letter).then(|| payload.clone()),
        failures,
        is_letter,
    };
    tracker.open(pending, now, &mut outputs.outbox.rng)
}

/// The caller stops when the stage is full, long before it would have to spill.
#[inline(always)]
fn stage<T: Tuple>(outputs: &mut Outputs<T>, context: &Context, payload: Payload<T>, edge: Edge) {
    let _ = match payload {
        Payload::Main(Aligned(tuple)) if edge.is_tracked() => {
            outputs.stage.push_with_edge(tuple, edge)
        }
        Payload::Main(Aligned(tuple)) => outputs.stage.push(tuple),
        Payload::Extra(extra) => outputs.stage.push_extra(*extra, edge),
        Payload::Letter(letter) => return context.rejector.reject(letter.0, &letter.1, edge),
    };
}

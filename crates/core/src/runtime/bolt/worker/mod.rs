//! The life of one bolt task: open, input, ticks and timers, flush, close.

mod hooks;
mod observed;
mod time;
mod transaction;

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;

use hooks::Hook;
use observed::Observed;
use time::Timekeeping;

use super::execute::{InHand, Setback};
use super::{Bolt, BoltInput, Injection, Output, Task, Workload};
use crate::clock::{MILLISECOND, Millis, Moment, NEVER, Nanos, millis, nanos};
use crate::metrics::Survey;
use crate::runtime::exchange::{AnyStream, Arrival, Inbox, Room};
use crate::runtime::scheduler::{Busy, Pace, Resume, Step, take_turn};
use crate::runtime::{Context, Worker};
use crate::state::{State, Upgrades, parts_of};
use crate::topology::Timing;
use crate::txn::Marker;

/// After this many timers in a row, input has its turn.
const MOST_TIMERS_IN_A_ROW: u32 = 256;

/// What all the tasks of one bolt share.
pub(crate) struct Shared<B: Bolt> {
    pub bolt: Arc<B>,
    pub inputs: Vec<BoltInput<B>>,
    pub injection: Option<Injection>,
    pub upgrades: Arc<Upgrades>,
}

pub(crate) struct BoltWorker<B: Bolt> {
    shared: Arc<Shared<B>>,
    task: Task<B>,
    inbox: Inbox<B::In>,
    in_hand: Option<InHand<B::In>>,
    /// For the keys of the batch in hand.
    hints: Vec<u32>,
    pace: Pace,
    alarm_pace: Pace,
    waker: Waker,
    is_restored: bool,
    is_open: bool,
    flush_due: bool,
    input_ended: bool,
    /// The marker that every channel has delivered, and when the last did.
    marker: Option<(Marker, Nanos)>,
    next_tick: Nanos,
    tick_failed: bool,
    timers_in_a_row: u32,
    next_expiry: Option<Millis>,
    /// When the next timer, expiry or the like is due.
    next_date: Nanos,
    /// Back-off: only ticks run before this time.
    paused_until: Nanos,
    /// Panics in a row, of `open`, `flush`, `timer` and `alarm`.
    panics: [u32; 4],
    time: Timekeeping,
    observed: Observed,
    background: Option<Busy>,
}

impl<B: Bolt> BoltWorker<B> {
    pub(crate) fn new(
        shared: Arc<Shared<B>>,
        context: Context,
        inbox: Inbox<B::In>,
        streams: Vec<Box<dyn AnyStream>>,
    ) -> Self {
        let period = context.component().tick.map_or(NEVER, nanos);
        Self {
            shared,
            inbox,
            in_hand: None,
            hints: Vec::new(),
            pace: Pace::new(),
            alarm_pace: Pace::new(),
            waker: context.handle.waker(),
            is_restored: false,
            is_open: false,
            flush_due: false,
            input_ended: false,
            marker: None,
            next_tick: period.saturating_mul(context.run.clock.now() / period + 1),
            tick_failed: false,
            timers_in_a_row: 0,
            next_expiry: context.component().expiry.map(|_| 0),
            next_date: NEVER,
            paused_until: 0,
            panics: [0; 4],
            time: Timekeeping::START,
            observed: Observed::default(),
            background: None,
            task: Task {
                state: B::State::default(),
                out: Output::new(context, streams),
            },
        }
    }

    /// Does the most urgent thing that there is to do.
    fn step(&mut self, moment: &mut Moment) -> Step {
        self.enter_transaction(moment)?;
        let now = moment.now;
        let deadline = self.task.drain_deadline();
        self.next_date = NEVER;
        let date = self.read_calendar();
        if self.is_open && now >= self.next_tick {
            self.tick(moment)?;
        }
        if let Room::NoneUntil(time) = self.task.out.outputs.room(now) {
            return self.rest_until(time);
        }
        if !self.task.out.outputs.stage.is_empty() {
            self.task.out.release(now);
            return Continue(());
        }
        if now < self.paused_until.min(deadline) {
            return self.rest_until(self.paused_until.min(deadline));
        }
        if !self.is_open {
            self.is_open = self.call(Hook::Open, moment)?;
            return Continue(());
        }
        if let Some(date) = date
            && self.keep_dates(date, moment)?
        {
            return Continue(());
        }
        if self.keep_time(moment)? {
            return Continue(());
        }

        let member = self.task.generation.member(self.task.task_id());
        if member.flush_wanted.load(SeqCst) && member.flush_wanted.swap(false, SeqCst) {
            self.flush_due |= std::mem::take(&mut self.task.out.wants_flush);
        }
        if self.flush_due {
            self.flush_due = !self.call(Hook::Flush, moment)?;
            return Continue(());
        }
        if self.workload() != Workload::Idle {
            self.call(Hook::Poll, moment)?;
            if !self.task.out.outputs.stage.is_empty() || !self.is_open || self.paused_until > now {
                return Continue(());
            }
        }
        let waits = self.input_ended || self.marker.is_some() || self.time.is_draining;
        match (waits, self.workload()) {
            (_, Workload::Idle) if self.time.is_draining => {
                (self.time.is_draining, self.time.has_buffered) = (false, false);
                Continue(())
            }
            (true, Workload::Idle) => self.end_transaction(moment),
            (_, Workload::Full) | (true, _) if now < deadline => self.rest_until(deadline),
            (_, Workload::Full) | (true, _) => {
                self.task
                    .fail_run("it still had work under way when the run stopped");
                Break(Resume::Never)
            }
            (false, _) => self.take_input(moment),
        }
    }

    fn workload(&self) -> Workload {
        self.shared.bolt.workload(&self.task.state)
    }

    fn rest_until(&self, time: Nanos) -> Step {
        let tick = if self.is_open { self.next_tick } else { NEVER };
        Break(Resume::WhenWokenOr(time.min(tick).min(self.next_date)))
    }

    fn tick(&mut self, moment: &mut Moment) -> Step {
        let succeeded = self.call(Hook::Tick, moment)?;
        if std::mem::replace(&mut self.tick_failed, !succeeded) && succeeded {
            self.task.out.context.recovered();
        }
        // Counted from the end of the call, so that a slow tick leaves time for input.
        let period = self.task.component().tick.map_or(NEVER, nanos);
        let periods = (moment.now - self.next_tick) / period + 1;
        self.next_tick = self
            .next_tick
            .saturating_add(periods.saturating_mul(period));
        Continue(())
    }

    /// The date, if the state has a use for it.
    fn read_calendar(&mut self) -> Option<Millis> {
        if self.next_expiry.is_none() && self.task.state.first_timer().is_none() {
            return None;
        }
        let date = millis(self.task.now());
        self.task.state.set_time(date);
        Some(date)
    }

    /// Frees expired keys, and calls `timer` if one is due. Returns whether it did that.
    fn keep_dates(&mut self, date: Millis, moment: &mut Moment) -> Step<bool> {
        let is_closing = self.input_ended || self.marker.is_some_and(|(marker, _)| marker.is_last);
        // What they do after the flush would not be flushed.
        if (self.input_ended || self.marker.is_some()) && !(is_closing && self.flush_due) {
            return Continue(false);
        }
        if self.next_expiry.is_some_and(|time| time <= date) {
            self.next_expiry = self.task.state.expire();
        }
        let timer = self.task.state.first_timer().map(|(time, _)| time);
        let next = timer
            .into_iter()
            .chain(self.next_expiry)
            .min()
            .unwrap_or(Millis::MAX);
        self.next_date = moment
            .now
            .saturating_add(next.saturating_sub(date).saturating_mul(MILLISECOND));
        if timer.is_none_or(|time| time > date)
            || self.timers_in_a_row >= MOST_TIMERS_IN_A_ROW && !is_closing
        {
            self.timers_in_a_row = 0;
            return Continue(false);
        }
        self.timers_in_a_row = self.timers_in_a_row.saturating_add(1);
        self.fire_timer(moment)?;
        Continue(true)
    }

    fn take_input(&mut self, moment: &mut Moment) -> Step {
        let in_hand = match &mut self.in_hand {
            Some(in_hand) => in_hand,
            empty => match self.inbox.next() {
                Arrival::Batch(sender, batch) => {
                    *empty = Some(InHand::new(sender, batch));
                    self.sample_input(moment.now);
                    self.in_hand.as_mut().expect("it was just taken")
                }
                Arrival::Nothing => return self.rest_until(NEVER),
                Arrival::Progress(progress) => {
                    self.hear(progress);
                    return Continue(());
                }
                Arrival::Marker(marker) => {
                    if marker.is_last {
                        self.time.review_end();
                    }
                    (self.marker, self.flush_due) = (Some((marker, moment.now)), true);
                    return Continue(());
                }
                Arrival::End => {
                    self.time.review_end();
                    (self.input_ended, self.flush_due) = (true, true);
                    return Continue(());
                }
            },
        };
        let before = in_hand.at;
        let setback = in_hand.execute(
            &self.shared,
            &mut self.task,
            &mut self.hints,
            self.pace.calls(),
        );
        let (executed, finished) = (in_hand.at - before, in_hand.at == in_hand.batch.len());
        self.time
            .note_input(B::State::HAS_TRANSIENT || self.task.out.held > 0);
        if B::State::TIMED && self.task.component().timing == Some(Timing::Event) {
            self.review_size(executed);
        }
        let emitted = self.task.out.outputs.stage.len();
        let took = self.lap(moment);
        self.pace.record(executed.max(1), emitted, took);
        self.task.out.release(moment.now);
        let InHand { batch, at, .. } = self.in_hand.as_ref().expect("it is in hand");
        let runs = batch
            .runs(before..*at)
            .map(|(input, run)| (input, run.len()));
        self.task.out.context.publish_inputs(runs, took);
        if let Some(done) = self.in_hand.take_if(|_| finished) {
            self.inbox.finish(done.batch, moment.now);
        }
        self.lap(moment);
        match setback {
            None => {}
            Some(Setback::WaitUntil(time)) => self.paused_until = time,
            Some(Setback::Rebuild) => self.rebuild(),
            Some(Setback::End) => return Break(Resume::Never),
        }
        Continue(())
    }

    /// Reads the clock, and returns the real time since the last reading.
    fn lap(&self, moment: &mut Moment) -> Nanos {
        let before = std::mem::replace(moment, self.task.run.clock.read());
        moment.real - before.real
    }

    fn rebuild(&mut self) {
        self.task.state.drop_transient();
        self.is_open = false;
    }
}

impl<B: Bolt> Worker for BoltWorker<B> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let mut resume = take_turn(moment, |moment| self.step(moment));
        let run = &self.task.run;
        if let Err(error) = run.memory.check(moment.real, &|| run.shed_replicas()) {
            run.fail(error);
        }
        if let Some(participant) = self.task.out.participant() {
            participant.review_letters();
        } else {
            resume = self.feed_replica(resume, moment);
            if resume == Resume::Never {
                if self.is_open {
                    let _ = self.call(Hook::Close, moment);
                }
                self.task.out.release(moment.now);
            }
        }
        self.task.out.outputs.send(moment.now);
        self.pass_progress_on();
        if self.task.out.context.counts != crate::Counts::default() {
            self.task.out.context.publish(0);
        }
        self.background = match self.workload() {
            Workload::Idle => None,
            // Work that waits for its next try waits for the clock.
            _ if self.paused_until > moment.now => None,
            _ => self
                .background
                .take()
                .or_else(|| Some(self.task.handle.busy())),
        };
        resume
    }

    fn is_slow(&self) -> bool {
        self.pace.is_slow()
    }

    fn survey(&mut self, sample: usize) -> Survey {
        let parts = parts_of(&mut self.task.state);
        let bytes = parts.iter().map(|part| part.weigh(sample) as u64);
        Survey {
            keys: parts.first().map_or(0, |part| part.keys() as u64),
            state_bytes: bytes.reduce(|a, b| a + b),
            lag: None,
        }
    }
}

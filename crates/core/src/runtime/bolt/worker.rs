//! The life of one bolt task: open, input and ticks, flush, close.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;

use super::execute::{InHand, Setback};
use super::{Bolt, BoltInput, Injection, Output, Task, Workload};
use crate::ack::Edge;
use crate::clock::{Moment, NEVER, Nanos, nanos};
use crate::runtime::exchange::{AnyStream, Inbox, Room};
use crate::runtime::scheduler::{Busy, Pace, Resume};
use crate::runtime::{Context, Worker};
use crate::state::State;
use crate::topology::{Failure, Fault, PANIC_LIMIT};

pub(crate) struct BoltWorker<B: Bolt> {
    bolt: Arc<B>,
    task: Task<B>,
    inbox: Inbox<B::In>,
    inputs: Arc<[BoltInput<B>]>,
    injection: Option<Injection>,
    in_hand: Option<InHand<B::In>>,
    hints: Vec<u32>,
    pace: Pace,
    waker: Waker,
    is_open: bool,
    flush_due: bool,
    input_ended: bool,
    next_tick: Nanos,
    tick_failed: bool,
    /// Back-off: only ticks run before this time.
    paused_until: Nanos,
    /// Panics in a row, of `open` and of `flush`.
    panics: [u32; 2],
    background: Option<Busy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hook {
    Open,
    Flush,
    Tick,
    Poll,
    Close,
}

/// `Break` ends the turn.
type Step<T = ()> = ControlFlow<Resume, T>;

impl<B: Bolt> BoltWorker<B> {
    pub(crate) fn new(
        bolt: Arc<B>,
        context: Context,
        inbox: Inbox<B::In>,
        inputs: Arc<[BoltInput<B>]>,
        streams: Vec<Box<dyn AnyStream>>,
        injection: Option<Injection>,
    ) -> Self {
        Self {
            bolt,
            inbox,
            inputs,
            injection,
            in_hand: None,
            hints: Vec::new(),
            pace: Pace::new(),
            waker: context.handle.waker(),
            is_open: false,
            flush_due: false,
            input_ended: false,
            next_tick: context.component().tick.map_or(NEVER, nanos),
            tick_failed: false,
            paused_until: 0,
            panics: [0; 2],
            background: None,
            task: Task {
                state: B::State::default(),
                out: Output::new(context, streams),
            },
        }
    }

    /// Does the most urgent thing that there is to do.
    fn step(&mut self, moment: &mut Moment) -> Step {
        let now = moment.now;
        let deadline = self.task.run.deadline();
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
        let record = self.task.run.task(self.task.task_id());
        if record.flush_wanted.load(SeqCst) && record.flush_wanted.swap(false, SeqCst) {
            self.flush_due |= std::mem::take(&mut self.task.out.wants_flush);
        }
        if self.flush_due {
            self.flush_due = !self.call(Hook::Flush, moment)?;
            return Continue(());
        }
        if self.workload() != Workload::Idle {
            self.call(Hook::Poll, moment)?;
            if !self.task.out.outputs.stage.is_empty() || !self.is_open {
                return Continue(());
            }
        }
        match (self.input_ended, self.workload()) {
            (true, Workload::Idle) => Break(Resume::Never),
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
        self.bolt.workload(&self.task.state)
    }

    fn rest_until(&self, time: Nanos) -> Step {
        let tick = if self.is_open { self.next_tick } else { NEVER };
        Break(Resume::WhenWokenOr(time.min(tick)))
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

    fn take_input(&mut self, moment: &mut Moment) -> Step {
        if self.in_hand.is_none() {
            self.in_hand = self
                .inbox
                .next()
                .map(|(sender, batch)| InHand::new(sender, batch));
        }
        let Some(in_hand) = &mut self.in_hand else {
            if !self.inbox.has_ended() {
                return self.rest_until(NEVER);
            }
            (self.input_ended, self.flush_due) = (true, true);
            return Continue(());
        };
        let (input, before) = (&self.inputs[in_hand.batch.input], in_hand.at);
        let (calls, injection) = (self.pace.calls(), self.injection.as_ref());
        let setback = in_hand.execute(
            &*self.bolt,
            &mut self.task,
            input,
            &mut self.hints,
            calls,
            injection,
        );
        let (executed, finished) = (in_hand.at - before, in_hand.at == in_hand.batch.len());
        let emitted = self.task.out.outputs.stage.len();
        let took = self.lap(moment);
        self.pace.record(executed.max(1), emitted, took);
        self.task.out.release(moment.now);
        self.task.out.context.publish(executed, took);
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
        let before = std::mem::replace(moment, self.task.run.clock().read());
        moment.real - before.real
    }

    fn rebuild(&mut self) {
        self.task.state.drop_transient();
        self.is_open = false;
    }

    /// Calls a hook, and returns whether that is over with, or is to be tried again.
    fn call(&mut self, hook: Hook, moment: &mut Moment) -> Step<bool> {
        let (bolt, task) = (&*self.bolt, &mut self.task);
        task.out.begin();
        let result = Fault::catch(|| match hook {
            Hook::Open => bolt.open(task),
            Hook::Flush => bolt.flush(task),
            Hook::Tick => bolt.tick(task),
            Hook::Poll => bolt.poll(task, &self.waker),
            Hook::Close => bolt.close(task),
        });
        let took = self.lap(moment);
        let step = match result {
            Ok(()) => {
                self.task.out.succeed(false);
                if matches!(hook, Hook::Open | Hook::Flush) {
                    self.panics[hook as usize] = 0;
                    self.task.out.context.recovered();
                }
                Continue(true)
            }
            Err(fault) => self.recover(hook, &fault, moment.now),
        };
        self.task.out.context.publish(0, took);
        step
    }

    #[cold]
    fn recover(&mut self, hook: Hook, fault: &Fault, now: Nanos) -> Step<bool> {
        self.task.out.discard();
        let cause = format!("in {}: {fault}", format!("{hook:?}").to_lowercase());
        let context = &mut self.task.out.context;
        let repeats = matches!(hook, Hook::Open | Hook::Flush);
        let fatal = match fault {
            _ if hook == Hook::Close => true,
            Fault::Failed(Failure::Stop(_)) => true,
            Fault::Failed(Failure::Retry(_)) if !repeats || now < context.run.deadline() => {
                let again = context.troubled(&cause, now);
                context.counts.retried += 1;
                if hook != Hook::Tick {
                    self.paused_until = again;
                }
                return Continue(false);
            }
            Fault::Failed(Failure::Retry(_)) => true,
            Fault::Failed(Failure::Reject(_)) => hook == Hook::Open,
            Fault::Panicked(_) => {
                context.counts.panics += 1;
                self.rebuild();
                if repeats {
                    self.panics[hook as usize] += 1;
                    if self.panics[hook as usize] < PANIC_LIMIT {
                        return Continue(false);
                    }
                }
                repeats
            }
        };
        let context = &self.task.out.context;
        if fatal {
            context.fail_run(cause);
            return Break(Resume::Never);
        }
        context
            .rejector
            .reject(serde_json::Value::Null, &cause, Edge::NONE);
        Continue(true)
    }
}

impl<B: Bolt> Worker for BoltWorker<B> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let started = moment.real;
        let resume = loop {
            match self.step(moment) {
                Break(resume) => break resume,
                Continue(()) if Pace::is_turn_over(started, moment.real) => break Resume::Soon,
                Continue(()) => {}
            }
        };
        if resume == Resume::Never {
            if self.is_open {
                let _ = self.call(Hook::Close, moment);
            }
            self.task.out.release(moment.now);
        }
        self.task.out.outputs.send(moment.now);
        if self.task.out.context.counts != crate::Counts::default() {
            self.task.out.context.publish(0, 0);
        }
        self.background = match self.workload() {
            Workload::Idle => None,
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
}

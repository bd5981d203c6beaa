//! The life of one spout task: open, activate, next, acks and fails, deactivate, close.

use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::outlet::Quota;
use super::{Next, Spout, SpoutOutput};
use crate::clock::{MILLISECOND, Moment, NEVER, Nanos, after};
use crate::metrics::Survey;
use crate::runtime::exchange::AnyStream;
use crate::runtime::scheduler::{Idleness, Pace, Resume, Step, take_turn};
use crate::runtime::{Context, Worker};
use crate::topology::{Failure, Fault, PANIC_LIMIT};

const PANIC_MEMORY: Nanos = 60_000 * MILLISECOND;

pub(crate) type SpoutFactory<S> = Arc<dyn Fn() -> S + Send + Sync>;

pub(crate) struct SpoutWorker<S: Spout> {
    factory: SpoutFactory<S>,
    spout: Option<S>,
    out: SpoutOutput<S::Out, S::Id>,
    outcomes: VecDeque<(S::Id, bool)>,
    pace: Pace,
    is_open: bool,
    is_active: bool,
    is_done: bool,
    /// Set by `Next::After`, and ended early by the spout's waker.
    resting_until: Nanos,
    /// Back-off after a `Retry`.
    paused_until: Nanos,
    idleness: Idleness,
    recent_panics: Vec<Nanos>,
}

impl<S: Spout> SpoutWorker<S> {
    pub(crate) fn new(
        factory: SpoutFactory<S>,
        context: Context,
        streams: Vec<Box<dyn AnyStream>>,
    ) -> Self {
        Self {
            factory,
            spout: None,
            out: SpoutOutput::new(context, streams),
            outcomes: VecDeque::new(),
            pace: Pace::new(),
            is_open: false,
            is_active: false,
            is_done: false,
            resting_until: 0,
            paused_until: 0,
            idleness: Idleness::default(),
            recent_panics: Vec::new(),
        }
    }

    /// Works the outlet, and then does the most urgent thing that the spout has to do.
    fn step(&mut self, moment: &mut Moment) -> Step {
        let (now, run) = (moment.now, &self.out.context.run);
        let (wanted, stopping, overdue) =
            (run.is_active(), run.is_stopping(), now >= run.deadline());
        let mut outlet = self.out.outlet.lock();
        outlet.is_dry = self.is_done || !wanted;
        let quota = outlet.work(now);
        if !outlet.has_emits()
            && let Some(progress) = self.out.progress.take()
        {
            outlet.herald.follow(progress);
        }
        outlet.herald.is_ending = self.is_done || stopping;
        if self.outcomes.is_empty() {
            std::mem::swap(&mut self.outcomes, &mut outlet.ledger.outcomes);
        } else {
            self.outcomes.append(&mut outlet.ledger.outcomes);
        }
        let (drained, alarm) = (outlet.is_drained(), outlet.next_alarm(now));
        drop(outlet);
        let rest_until = |time: Nanos| Break(Resume::WhenWokenOr(time.min(alarm)));

        if !self.is_open {
            return match () {
                () if overdue || stopping && drained && self.outcomes.is_empty() => {
                    Break(Resume::Never)
                }
                () if now < self.paused_until => rest_until(self.paused_until),
                () => self.open(now),
            };
        }
        if self.is_active != wanted {
            return self.set_active(wanted, now);
        }
        self.out.begin(quota, self.pace.is_slow());
        if !self.outcomes.is_empty() {
            self.report_outcomes(now)?;
            if overdue {
                return Break(Resume::Never);
            } else if self.out.quota.tuples != quota.tuples || !self.is_open {
                *moment = self.out.run.clock.read();
                return Continue(());
            }
        }
        if drained && (self.is_done || stopping) {
            return Break(Resume::Never);
        }
        if self.out.nudge.take() {
            self.resting_until = 0;
        }
        let ready_at = self.resting_until.max(self.paused_until);
        if !self.is_active || self.is_done || quota.is_spent() {
            rest_until(NEVER)
        } else if now < ready_at {
            rest_until(ready_at)
        } else {
            match self.ask(quota, moment)? {
                Some(time) => rest_until(time),
                None => Continue(()),
            }
        }
    }

    fn open(&mut self, now: Nanos) -> Step {
        let opened = Fault::catch(|| {
            let spout = self.spout.get_or_insert_with(|| (self.factory)());
            self.out.outlet.lock().ledger.policy = spout.replay_policy();
            spout.open(&mut self.out).map_err(|failure| match failure {
                Failure::Reject(cause) => Failure::Stop(cause),
                other => other,
            })
        });
        self.is_open = self.recover(opened, now)?.is_some();
        if self.is_open {
            self.out.context.recovered();
        }
        Continue(())
    }

    fn set_active(&mut self, active: bool, now: Nanos) -> Step {
        self.is_active = active;
        let change = if active { S::activate } else { S::deactivate };
        self.call(now, |spout, _, _| {
            change(spout);
            Ok(())
        })?;
        Continue(())
    }

    fn report_outcomes(&mut self, now: Nanos) -> Step {
        let mut any_failed = false;
        self.call(now, |spout, out, outcomes| {
            while let Some((id, acked)) = outcomes.pop_front() {
                any_failed |= !acked;
                if acked {
                    spout.ack(id, out)
                } else {
                    spout.fail(id, out)
                }
            }
            Ok(())
        })?;
        if any_failed {
            // It may have queued the tuple, to emit it from `next`.
            (self.is_done, self.resting_until) = (false, 0);
        }
        Continue(())
    }

    /// Calls `next` for a chunk. If the spout is idle, returns when to ask again.
    fn ask(&mut self, quota: Quota, moment: &mut Moment) -> Step<Option<Nanos>> {
        let (most, mut calls) = (self.pace.calls(), 0);
        let next = self.call(moment.now, |spout, out, _| {
            ask(spout, out, most, &mut calls)
        })?;
        let before = std::mem::replace(moment, self.out.run.clock.read());
        let (emitted, took) = (
            (quota.tuples - self.out.quota.tuples) as usize,
            moment.real - before.real,
        );
        self.pace.record(calls.max(1), emitted, took);
        self.out.context.publish(took);
        let Some(next) = next else {
            return Continue(None);
        };
        self.out.context.recovered();
        match next {
            Next::Idle if emitted == 0 => {
                let pause = self
                    .idleness
                    .pause(moment.now, !self.out.run.clock.is_fake());
                return pause.map_or(Break(Resume::Soon), |time| Continue(Some(time)));
            }
            Next::Idle => {
                self.idleness.end();
                return Break(Resume::Soon);
            }
            Next::More => {}
            Next::After(wait) => self.resting_until = after(moment.now, wait),
            Next::Done => self.is_done = true,
        }
        self.idleness.end();
        Continue(None)
    }

    /// Runs some of the spout's code. Returns its result, or nothing if it did not succeed.
    #[inline(always)]
    fn call<R>(
        &mut self,
        now: Nanos,
        call: impl FnOnce(
            &mut S,
            &mut SpoutOutput<S::Out, S::Id>,
            &mut VecDeque<(S::Id, bool)>,
        ) -> Result<R, Failure>,
    ) -> Step<Option<R>> {
        let Some(spout) = &mut self.spout else {
            return Continue(None);
        };
        let result = Fault::catch(|| call(spout, &mut self.out, &mut self.outcomes));
        self.recover(result, now)
    }

    fn recover<R>(&mut self, result: Result<R, Fault>, now: Nanos) -> Step<Option<R>> {
        let context = &mut self.out.context;
        match result {
            Ok(value) => return Continue(Some(value)),
            Err(Fault::Failed(Failure::Retry(cause))) => {
                context.counts.retried += 1;
                self.paused_until = context.troubled(&cause, context.run.clock.now());
            }
            Err(Fault::Failed(Failure::Reject(cause))) => self.out.reject(&(), cause, None),
            Err(Fault::Failed(Failure::Stop(cause))) => {
                context.fail_run(cause);
                // An open spout stays to hear about its pending tuples.
                if !self.is_open {
                    return Break(Resume::Never);
                }
            }
            Err(panic) => {
                context.note_panic(&panic);
                self.recent_panics.retain(|&time| time + PANIC_MEMORY > now);
                self.recent_panics.push(now);
                (self.spout, self.is_open, self.is_active, self.is_done) =
                    (None, false, false, false);
                if self.recent_panics.len() >= PANIC_LIMIT as usize {
                    context.fail_run(format_args!("{panic} ({PANIC_LIMIT} times in a minute)"));
                    return Break(Resume::Never);
                }
            }
        }
        Continue(None)
    }

    fn close(&mut self) {
        let Some(spout) = self.spout.as_mut().filter(|_| self.is_open) else {
            return;
        };
        let closed = Fault::catch(|| {
            if self.is_active {
                spout.deactivate();
            }
            spout.close()
        });
        if let Err(fault) = closed {
            self.out.fail_run(format_args!("in close: {fault}"));
        }
    }
}

#[inline(never)]
fn ask<S: Spout>(
    spout: &mut S,
    out: &mut SpoutOutput<S::Out, S::Id>,
    most: usize,
    calls: &mut usize,
) -> Result<Next, Failure> {
    for call in 1..=most {
        let next = spout.next(out)?;
        *calls = call;
        if next != Next::More || out.quota.is_spent() {
            return Ok(next);
        }
    }
    Ok(Next::More)
}

impl<S: Spout> Worker for SpoutWorker<S> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let resume = take_turn(moment, |moment| self.step(moment));
        let mut outlet = self.out.outlet.lock();
        if !matches!(resume, Resume::WhenWokenOr(_)) && outlet.has_emits() {
            outlet.work(moment.now);
        }
        outlet.herald.is_ending &= self.is_done || self.out.context.run.is_stopping();
        outlet.send(moment.now);
        drop(outlet);
        if resume == Resume::Never {
            self.close();
        }
        if self.out.context.counts != crate::Counts::default() {
            self.out.context.publish(0);
        }
        resume
    }

    fn is_slow(&self) -> bool {
        self.pace.is_slow()
    }

    fn survey(&mut self, _: usize) -> Survey {
        let lag = self
            .spout
            .as_ref()
            .filter(|_| self.is_open)
            .and_then(S::lag);
        Survey {
            lag,
            ..Survey::default()
        }
    }
}

//! Calls to a bolt other than `execute`, and what becomes of those that fail.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::{Value, json};

use super::time::{due_hook, run_alarms};
use super::{BoltWorker, Step};

use crate::clock::{Millis, Moment, Nanos, from_millis};
use crate::runtime::bolt::{Bolt, Task};
use crate::runtime::dead_letters::to_json;
use crate::runtime::scheduler::Resume;
use crate::state::{Alarms, Due, State, parts_of};
use crate::time::Time;
use crate::topology::{Failure, Fault, PANIC_LIMIT};
use crate::tuple::key_hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hook {
    Open,
    Flush,
    /// With its time, and the hash of its key.
    Timer(Millis, u64),
    /// A run of calls for a timeline. It names the first, with the hash of its key.
    Alarm(Due, u64),
    Tick,
    Poll,
    Close,
}

impl Hook {
    fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Flush => "flush",
            Self::Timer(..) => "timer",
            Self::Alarm(Due::Alarm(_), _) => "alarm",
            Self::Alarm(Due::End, _) => "end",
            Self::Tick => "tick",
            Self::Poll => "poll",
            Self::Close => "close",
        }
    }

    /// Its place among the hooks that are called again until they succeed, if it is one.
    fn repeats(self) -> Option<usize> {
        match self {
            Self::Open => Some(0),
            Self::Flush => Some(1),
            Self::Timer(..) => Some(2),
            Self::Alarm(..) => Some(3),
            Self::Tick | Self::Poll | Self::Close => None,
        }
    }

    fn fingerprint(self) -> u64 {
        match self {
            Self::Timer(time, key) => time ^ key,
            Self::Alarm(Due::Alarm(time), key) => time.0 as u64 ^ key,
            Self::Alarm(Due::End, key) => !key,
            other => crate::tuple::fingerprint(other.name()),
        }
    }
}

impl<B: Bolt> BoltWorker<B> {
    pub(super) fn fire_timer(&mut self, moment: &mut Moment) -> Step {
        let (time, key) = self.task.state.first_timer().expect("one is due");
        let (hash, key) = (key_hash(key), key.clone());
        self.task.state.select(u32::MAX, hash, &key);
        let is_over = self.call(Hook::Timer(time, hash), moment);
        self.task.state.deselect();
        if is_over? {
            self.task.state.end_timer(time, key);
        }
        Continue(())
    }

    /// Calls a hook, and returns whether that is over with, or is to be tried again.
    pub(super) fn call(&mut self, hook: Hook, moment: &mut Moment) -> Step<bool> {
        let (bolt, task) = (&*self.shared.bolt, &mut self.task);
        let suspicion = task
            .out
            .participant()
            .map(|p| p.suspicion())
            .filter(|s| s.has_culprits());
        let calls = if suspicion.is_some() {
            1
        } else {
            self.alarm_pace.calls()
        };
        let verdict = suspicion.and_then(|suspicion| suspicion.verdict(hook.fingerprint()));
        let staged = task.out.outputs.stage.len();
        task.out.begin();
        task.out.has_spilled = false;
        task.state.begin_call();
        let result = Fault::catch(|| match (hook, verdict) {
            (Hook::Timer(..) | Hook::Alarm(..), Some(cause)) => Err(Failure::reject(cause)),
            (_, Some(cause)) => Err(Failure::stop(cause)),
            (Hook::Open, _) => bolt.open(task),
            (Hook::Flush, _) => bolt.flush(task),
            (Hook::Timer(time, _), _) => bolt.timer(from_millis(time), task),
            (Hook::Alarm(..), _) => run_alarms(bolt, task, calls),
            (Hook::Tick, _) => bolt.tick(task),
            (Hook::Poll, _) => bolt.poll(task, &self.waker),
            (Hook::Close, _) => bolt.close(task),
        });
        let took = self.lap(moment);
        let mut hook = hook;
        if let Hook::Alarm(..) = hook {
            self.alarm_pace.record(calls, 0, took);
            // To select it anew would pass over a key that the call has removed, before that is
            // undone.
            if let (Err(_), Some(alarms)) = (&result, self.task.state.alarms()) {
                hook = Hook::Alarm(alarms.due(), key_hash(alarms.due_key()));
            }
        }
        let step = match result {
            Ok(()) => {
                self.task.out.succeed(false);
                if let Some(at) = hook.repeats() {
                    self.panics[at] = 0;
                    self.task.out.context.recovered();
                }
                Continue(true)
            }
            Err(fault) => self.recover(hook, &fault, moment.now),
        };
        self.announce_work(hook, staged);
        self.task.out.context.publish(took);
        step
    }

    /// Input is announced by its source. What a task does of its own accord needs a commit too.
    fn announce_work(&mut self, hook: Hook, staged_before: usize) {
        let out = &mut self.task.out;
        let emitted = out.has_spilled || out.outputs.stage.len() > staged_before;
        if let (Hook::Timer(..) | Hook::Alarm(..) | Hook::Tick, Some(participant)) =
            (hook, out.participant())
            && (matches!(hook, Hook::Timer(..))
                || emitted
                || participant.review_letters()
                || parts_of(&mut self.task.state)
                    .iter()
                    .any(|part| part.is_changed()))
        {
            participant.note_work();
        }
    }

    #[cold]
    fn recover(&mut self, hook: Hook, fault: &Fault, now: Nanos) -> Step<bool> {
        self.task.out.discard();
        let cause = match hook {
            // Users of shell and async bolts have not written this hook.
            Hook::Poll => fault.to_string(),
            _ => format!("in {}: {fault}", hook.name()),
        };
        let is_panic = matches!(fault, Fault::Panicked(_));
        let is_retry = matches!(fault, Fault::Failed(Failure::Retry(_)));
        if is_panic {
            self.task.out.context.note_panic(&cause);
        }
        // These two empty buffers, which a second call would not find filled.
        let loses_buffers = match hook {
            Hook::Flush => is_panic || is_retry,
            Hook::Close => is_retry,
            Hook::Open => false,
            _ => is_panic && B::State::HAS_TRANSIENT,
        };
        let alarms = self
            .task
            .state
            .alarms()
            .filter(|_| matches!(hook, Hook::Alarm(..)));
        let key = alarms.map(|alarms| alarms.due_key().clone());
        let ends_run =
            matches!(fault, Fault::Failed(Failure::Stop(_))) || hook == Hook::Close && !is_retry;
        if !ends_run
            && !self
                .task
                .take_back(fault, &cause, loses_buffers, || hook.fingerprint())
        {
            return Break(Resume::Never);
        }
        // Without transactions a key that the call has removed stays so, and cannot be called
        // again.
        let is_gone = key.is_some() && due_hook(&mut self.task) != Some(hook);
        let context = &mut self.task.out.context;
        let repeats = hook.repeats();
        let fatal = match fault {
            _ if ends_run || hook == Hook::Close => true,
            Fault::Failed(_) if is_gone => false,
            _ if is_retry && (repeats.is_none() || now < context.drain_deadline()) => {
                let again = context.troubled(&cause, now);
                context.counts.retried += 1;
                if hook != Hook::Tick {
                    self.paused_until = again;
                }
                return Continue(false);
            }
            Fault::Failed(_) => is_retry || hook == Hook::Open,
            Fault::Panicked(_) => {
                self.rebuild();
                if let Some(at) = repeats {
                    self.panics[at] += 1;
                    if self.panics[at] < PANIC_LIMIT && !is_gone {
                        return Continue(false);
                    }
                    self.panics[at] = 0;
                }
                matches!(hook, Hook::Open | Hook::Flush)
            }
        };
        let context = &self.task.out.context;
        if fatal {
            context.fail_run(cause);
            return Break(Resume::Never);
        }
        let content = self.give_up(hook, key, is_gone);
        self.task.rejector.reject_state(content, &cause);
        Continue(true)
    }

    /// Returns the content of the dead letter for a call that is not made again.
    fn give_up(
        &mut self,
        hook: Hook,
        alarmed: Option<<B::State as State>::Key>,
        is_gone: bool,
    ) -> Value {
        let Task { state, out } = &mut self.task;
        if let (Hook::Timer(..), Some((_, key))) = (hook, state.first_timer()) {
            return to_json(key);
        }
        let (Some(key), Some(alarms)) = (alarmed, state.alarms()) else {
            return Value::Null;
        };
        out.let_go(&key, Time::MAX);
        json!({ "key": to_json(&key), "value": (!is_gone).then(|| alarms.give_up()) })
    }
}

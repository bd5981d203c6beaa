//! A bolt's task at the two ends of a transaction.

use std::ops::ControlFlow::{Break, Continue};

use super::{BoltWorker, Hook, Step};
use crate::clock::{Moment, NEVER, after};
use crate::runtime::bolt::{Bolt, Task};
use crate::runtime::scheduler::Resume;
use crate::runtime::txn::named_parts;
use crate::state::{Alarms, Kind, Mode, Part, State, parts_of};
use crate::topology::Fault;

impl<B: Bolt> BoltWorker<B> {
    /// Loads the state, the first time, and ends the turn unless the task may work.
    #[inline]
    pub(super) fn enter_transaction(&mut self, moment: &mut Moment) -> Step {
        if !self.is_restored {
            self.restore()?;
            self.lap(moment);
        }
        match self.task.out.participant() {
            Some(participant) if participant.is_void() => Break(Resume::Never),
            Some(participant) if !participant.is_admitted() => Break(Resume::WhenWokenOr(NEVER)),
            _ => Continue(()),
        }
    }

    #[cold]
    fn restore(&mut self) -> Step {
        self.is_restored = true;
        self.configure_state();
        self.read_calendar();
        let Task { state, out } = &mut self.task;
        let Some(participant) = out.participant() else {
            return Continue(());
        };
        let load = |name: &str, part: &mut dyn Part| {
            participant.restore(name, &self.shared.upgrades, |stored, history| {
                part.restore(stored, history)
            })
        };
        let restored = named_parts(state)
            .into_iter()
            .try_for_each(|(name, part)| load(&name, part))
            .and_then(|()| {
                state
                    .mirror()
                    .map_or(Ok(()), |part| load(Kind::Keyed.name(), part))
            });
        if let Err(error) = restored {
            if !participant.is_void() {
                out.run.fail(error);
            }
            return Break(Resume::Never);
        }
        state.alarms().into_iter().for_each(Alarms::resume);
        Continue(())
    }

    pub(super) fn configure_state(&mut self) {
        let expiry = self.task.component().expiry;
        let careful = self
            .task
            .out
            .participant()
            .map(|participant| participant.is_careful);
        let mode = Mode {
            durable: careful.is_some() || self.observed.epoch > 0,
            careful: careful == Some(true),
            expiry,
        };
        parts_of(&mut self.task.state)
            .into_iter()
            .for_each(|part| part.configure(mode));
    }

    /// For a task that has flushed, and has no work under way. Without a marker, its input is over.
    pub(super) fn end_transaction(&mut self, moment: &mut Moment) -> Step {
        let Some((marker, arrived)) = self.marker else {
            self.settle_progress();
            return Break(Resume::Never);
        };
        // Another thread may be about to settle them.
        if !self.task.out.holder.is_settled() {
            let limit = after(arrived, self.task.run.settings.timeout);
            if moment.now < limit {
                return self.rest_until(limit);
            }
            self.task.fail_run(format_args!(
                "it kept a token past the end of transaction {}; settle tokens in `flush`, and keep \
                 what has to wait longer in state",
                marker.id
            ));
            return Break(Resume::Never);
        }
        if marker.is_last {
            self.call(Hook::Close, moment)?;
        }
        self.task.out.release(moment.now);
        self.task.out.outputs.send(moment.now);
        self.time.has_buffered = false;
        self.settle_progress();
        self.pass_progress_on();

        let Task { state, out } = &mut self.task;
        let participant = out.participant().expect("it has a marker");
        if participant.is_void() {
            return Break(Resume::Never);
        }
        for (name, part) in named_parts(state) {
            if let Err(problem) = participant.save(&name, part, marker.sweep) {
                out.fail_run(format_args!("its state cannot be stored: {problem}"));
                return Break(Resume::Never);
            }
        }
        participant.hand_over(marker);
        self.marker = None;
        self.configure_state();
        self.lap(moment);
        if marker.is_last {
            Break(Resume::Never)
        } else {
            Continue(())
        }
    }
}

impl<B: Bolt> Task<B> {
    /// After a call has failed: returns whether the task can go on, as it always can without
    /// transactions. With them, all that the call did must be undone, or they are rolled back.
    pub(in crate::runtime::bolt) fn take_back(
        &mut self,
        fault: &Fault,
        cause: &dyn std::fmt::Display,
        loses_buffers: bool,
        fingerprint: impl FnOnce() -> u64,
    ) -> bool {
        let has_spilled = self.out.has_spilled;
        let Some(participant) = self.out.participant() else {
            return true;
        };
        let is_undone = parts_of(&mut self.state)
            .into_iter()
            .all(|part| part.undo())
            && !has_spilled;
        let is_culprit = loses_buffers && matches!(fault, Fault::Panicked(_));
        if !is_undone || is_culprit || participant.is_careful {
            participant.arouse_suspicion();
        }
        if is_culprit {
            participant
                .suspicion()
                .note_panic(fingerprint(), fault.to_string());
        }
        if !is_undone || loses_buffers {
            participant.roll_back(cause);
        }
        !participant.is_void()
    }
}

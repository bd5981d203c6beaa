//! The life of a source's task under exactly once: it reads until the coordinator ends the
//! transaction, reports where it has got to, and sends the marker.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::partitions::Partitions;
use super::positions::{all_stored, check_distinct};
use super::reader::Reader;
use super::{SharedSource, Source};
use crate::clock::{Moment, NEVER, Nanos, after};
use crate::metrics::Survey;
use crate::runtime::exchange::{AnyStream, Room};
use crate::runtime::scheduler::{Idleness, Nudge, Pace, Resume, Step, take_turn};
use crate::runtime::spout::Next;
use crate::runtime::{Context, Worker};
use crate::topology::{Failure, Fault};
use crate::txn::{Marker, Signal};

pub(crate) struct SourceWorker<S: Source> {
    partitions: Partitions<S>,
    reader: Reader<S>,
    pace: Pace,
    idleness: Idleness,
    nudge: Arc<Nudge>,
    is_open: bool,
    is_done: bool,
    /// Set by `Next::After`, and ended early by the source's waker.
    resting_until: Nanos,
    /// Back-off after a `Retry`.
    paused_until: Nanos,
}

fn rest_until(time: Nanos) -> Step {
    Break(Resume::WhenWokenOr(time))
}

impl<S: Source> SourceWorker<S> {
    pub(crate) fn new(
        shared: Arc<SharedSource<S>>,
        context: Context,
        streams: Vec<Box<dyn AnyStream>>,
    ) -> Self {
        let nudge = Nudge::new(context.handle.clone());
        Self {
            partitions: Partitions::none(),
            reader: Reader::new(shared, context, streams, nudge.clone().into()),
            pace: Pace::new(),
            idleness: Idleness::default(),
            nudge,
            is_open: false,
            is_done: false,
            resting_until: 0,
            paused_until: 0,
        }
    }

    fn step(&mut self, moment: &mut Moment) -> Step {
        let (now, reader) = (moment.now, &mut self.reader);
        if reader.participant.is_void() {
            return Break(Resume::Never);
        } else if !self.is_open && now < self.paused_until {
            return rest_until(self.paused_until);
        } else if !self.is_open {
            let opened = self.open();
            self.is_open = self.recover(opened, moment)?.is_some();
            return Continue(());
        } else if !reader.participant.is_admitted() {
            return rest_until(NEVER);
        }
        if self.nudge.take() {
            self.resting_until = 0;
        }
        reader.review_replay(now);
        let replays = reader
            .attempt
            .replay
            .as_ref()
            .is_some_and(|reads| !reads.is_empty());
        // One that has used its quota counts as caught up, which lets the others use theirs.
        let may_read = !self.is_done && reader.attempt.quota > 0 && reader.context.run.is_active();
        let ready_at = self.resting_until.max(self.paused_until);
        if let Some(marker) = reader.participant.marker().filter(|_| !replays) {
            // Where partitions end their own parts, each gets its chance to have one.
            let polls = 2
                * self.partitions.all.len()
                * usize::from(reader.shared.sets_boundaries.load(SeqCst));
            if !may_read || now < self.paused_until || reader.attempt.polls_after_marker >= polls {
                return self.end_transaction(marker, now);
            }
        } else if !replays && !may_read {
            reader.note_caught_up();
            return rest_until(NEVER);
        } else if now < ready_at {
            reader.note_caught_up();
            let give_up = reader
                .attempt
                .stalled_since
                .map(|since| after(since, reader.patience()));
            return rest_until(ready_at.min(give_up.unwrap_or(NEVER)));
        }
        match reader.outputs.room(now) {
            Room::NoneUntil(time) if replays || reader.participant.marker().is_none() => {
                rest_until(time)
            }
            Room::NoneUntil(_) => self.read(1, moment),
            Room::For(tuples) => self.read(tuples, moment),
        }
    }

    fn open(&mut self) -> Result<(), Failure> {
        let Reader {
            shared,
            positions,
            participant,
            watermarks,
            context,
            ..
        } = &mut self.reader;
        let (task, restart) = (context.task_id().index(), &participant.gate.restart);
        let opened = Fault::catch(|| {
            let lost = |error| {
                if !participant.is_void() {
                    context.run.fail(error);
                }
                Failure::stop("its positions are lost")
            };
            let listed = shared.list(context, || all_stored::<S>(participant).map_err(lost))?;
            self.partitions = Partitions::of(&shared.source, &listed, context);
            *watermarks = self.partitions.watermarks(&shared.source, context);
            if task == 0 {
                check_distinct::<S>(&listed).map_err(Failure::stop)?;
            }
            positions
                .restore(participant, &listed, watermarks.is_some())
                .map_err(lost)?;
            positions.place(&mut self.partitions, 0, watermarks)?;
            // No transaction is decided without this task, so the first to get here has what the
            // run found.
            if !shared.resumed.lock().contains(&task) {
                self.partitions.announce_positions(&shared.source, 0);
                let decided = participant.gate.store.manifest.decided;
                if task == 0 && decided > 0 {
                    shared.source.success(decided);
                }
                shared.resumed.lock().insert(task);
            }
            Ok(shared.source.replays_exactly())
        });
        let is_exact = opened.map_err(Fault::retry_or_stop)?;
        let restart = restart.clone();
        self.reader
            .recall(|recollection| recollection.restart(&restart, is_exact));
        self.reader.recall_counts(self.partitions.all.len());
        self.reader.begin_attempt();
        Ok(())
    }

    fn read(&mut self, room: usize, moment: &mut Moment) -> Step {
        let (reader, now) = (&mut self.reader, moment.now);
        let (before, after_marker) = (reader.attempt.quota, reader.participant.marker().is_some());
        let result = match reader.attempt.replay {
            Some(_) => reader.replay(&mut self.partitions, room, now),
            None => match reader.is_ready() {
                Ok(true) => reader.read_on(&mut self.partitions, room, now),
                other => other.map(|_| Next::Idle),
            },
        };
        let (count, started) = (before.saturating_sub(reader.attempt.quota), moment.real);
        *moment = reader.context.run.clock.read();
        self.pace.record(1, count, moment.real - started);
        reader.context.publish(moment.real - started);

        let Some(next) = self.recover(result, moment)? else {
            return Continue(());
        };
        let reader = &mut self.reader;
        // A source that waits for each record is not behind, though it never says that it is idle.
        if next != Next::More || self.pace.is_slow() {
            reader.note_caught_up();
        }
        if after_marker && reader.attempt.replay.is_none() {
            let polls = &mut reader.attempt.polls_after_marker;
            *polls = if next == Next::More {
                *polls + 1
            } else {
                usize::MAX
            };
        }
        match next {
            Next::More => self.idleness.end(),
            Next::Idle => match self
                .idleness
                .pause(moment.now, !reader.context.run.clock.is_fake())
            {
                Some(time) => self.resting_until = time,
                None => return Break(Resume::Soon),
            },
            Next::After(wait) => {
                let look = reader
                    .watermarks
                    .as_ref()
                    .map_or(NEVER, |marks| marks.next_look(moment.now));
                self.resting_until = after(moment.now, wait)
                    .min(look)
                    .min(self.partitions.next_listing);
            }
            Next::Done => {
                self.is_done = true;
                let Reader {
                    participant,
                    context,
                    ..
                } = reader;
                let last =
                    participant.transaction().id - u64::from(!participant.prepared.was_active);
                (context.generation.member(context.task_id()).ended_in).store(last, SeqCst);
                participant.signal(Signal::InputEnded);
            }
        }
        Continue(())
    }

    fn recover<R>(&mut self, result: Result<R, Failure>, moment: &Moment) -> Step<Option<R>> {
        let Reader {
            context,
            participant,
            ..
        } = &mut self.reader;
        match result {
            Ok(value) => {
                context.recovered();
                return Continue(Some(value));
            }
            Err(_) if participant.is_void() => return Break(Resume::Never),
            Err(Failure::Retry(cause)) => {
                context.counts.retried += 1;
                self.paused_until = context.troubled(&cause, moment.now);
            }
            Err(failure) => {
                context.fail_run(failure);
                return Break(Resume::Never);
            }
        }
        Continue(None)
    }

    fn end_transaction(&mut self, marker: Marker, now: Nanos) -> Step {
        // Windows that no later run can go on with have to close now.
        self.is_done |= marker.is_last && !self.reader.context.keeps_state();
        self.reader.send(self.is_done, now);
        let Reader {
            shared,
            positions,
            participant,
            watermarks,
            attempt,
            context,
            ..
        } = &mut self.reader;
        if let Err(problem) = positions.save(
            participant,
            marker.sweep,
            (shared, context),
            &self.partitions,
            watermarks.as_ref(),
        ) {
            context.fail_run(format_args!("its positions cannot be stored: {problem}"));
            return Break(Resume::Never);
        }
        participant.hand_over(marker);
        if !attempt.ended.is_empty() || !attempt.is_ready {
            self.resting_until = 0;
        }
        self.reader.begin_attempt();
        if marker.is_last {
            Break(Resume::Never)
        } else {
            Continue(())
        }
    }
}

impl<S: Source> Worker for SourceWorker<S> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let resume = take_turn(moment, |moment| self.step(moment));
        self.reader.send(self.is_done, moment.now);
        if self.reader.context.counts != crate::Counts::default() {
            self.reader.context.publish(0);
        }
        resume
    }

    fn is_slow(&self) -> bool {
        self.pace.is_slow()
    }

    fn survey(&mut self, _: usize) -> Survey {
        let lag = self.partitions.lag(&self.reader.shared.source);
        Survey {
            lag,
            ..Survey::default()
        }
    }
}

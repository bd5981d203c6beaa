//! The life of a source's task under exactly once: it reads until the coordinator ends the
//! transaction, reports where it has got to, and sends the marker.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::partitions::{Partition, Partitions};
use super::positions::{Positions, check_distinct};
use super::replay::{Reads, Recollection};
use super::{Records, SharedSource, Source};
use crate::ack::Edge;
use crate::clock::{Moment, NEVER, Nanos, after};
use crate::runtime::exchange::{AnyStream, Outputs, Room};
use crate::runtime::scheduler::{Idleness, Nudge, Pace, Resume};
use crate::runtime::spout::Next;
use crate::runtime::txn::Participant;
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

/// Reads a partition once, within the current transaction.
struct Reader<S: Source> {
    shared: Arc<SharedSource<S>>,
    records: Records<S::Out>,
    outputs: Outputs<S::Out>,
    positions: Positions<S>,
    participant: Participant,
    attempt: Attempt,
    context: Context,
}

#[derive(Default)]
struct Attempt {
    /// What is left of an exact replay, and since when that has made no progress.
    replay: Option<Reads>,
    stalled_since: Option<Nanos>,
    /// How many more records it may read.
    quota: usize,
    is_ready: bool,
    /// The partitions that have ended their part of it.
    ended: BTreeSet<usize>,
    polls_after_marker: usize,
}

/// `Break` ends the turn.
type Step<T = ()> = ControlFlow<Resume, T>;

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
        let participant = Participant::new(&context.generation, context.task_id());
        Self {
            partitions: Partitions::none(),
            reader: Reader {
                shared,
                records: Records::new(nudge.clone().into()),
                outputs: Outputs::new(streams, &context),
                positions: Positions::new(),
                participant: participant.expect("the run has transactions"),
                attempt: Attempt::default(),
                context,
            },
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
            reader.participant.note_caught_up();
            return rest_until(NEVER);
        } else if now < ready_at {
            reader.participant.note_caught_up();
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
            context,
            ..
        } = &mut self.reader;
        let (task, restart) = (context.task_id().index(), &participant.gate.restart);
        let opened = Fault::catch(|| {
            self.partitions = Partitions::of(shared, task, context.parallelism())?;
            let listed = shared.list()?;
            if task == 0 {
                check_distinct::<S>(&listed).map_err(Failure::stop)?;
            }
            if let Err(error) = positions.restore(participant, &listed, &mut self.partitions) {
                if !participant.is_void() {
                    context.run.fail(error);
                }
                return Err(Failure::stop("its positions are lost"));
            }
            // Step 6 may not have been reached before a crash.
            if restart.generation == 1 {
                for Partition { name, position, .. } in &self.partitions.all {
                    position
                        .iter()
                        .for_each(|position| shared.source.committed(name, position.clone()));
                }
                if task == 0 && participant.gate.store.manifest.decided > 0 {
                    shared
                        .source
                        .success(participant.gate.store.manifest.decided);
                }
            }
            Ok(shared.source.replays_exactly())
        });
        let is_exact = opened.map_err(|fault| match fault {
            Fault::Failed(retry @ Failure::Retry(_)) => retry,
            other => Failure::stop(other),
        })?;
        let restart = restart.clone();
        self.reader
            .recall(|recollection| recollection.restart(&restart, is_exact));
        self.reader.begin_attempt();
        Ok(())
    }

    fn read(&mut self, room: usize, moment: &mut Moment) -> Step {
        let (reader, now) = (&mut self.reader, moment.now);
        let (before, after_marker) = (reader.attempt.quota, reader.participant.marker().is_some());
        let result = match reader.attempt.replay {
            Some(_) => reader.replay(&mut self.partitions, room, now),
            None => match reader.is_ready() {
                Ok(true) => self
                    .partitions
                    .poll(|at, partition| reader.read_afresh(at, partition, room, now)),
                other => other.map(|_| Next::Idle),
            },
        };
        let (count, started) = (before.saturating_sub(reader.attempt.quota), moment.real);
        *moment = reader.context.run.clock.read();
        self.pace.record(1, count, moment.real - started);
        reader.context.publish(0, moment.real - started);
        if reader.attempt.quota == 0 {
            reader.participant.ask_to_end();
        }
        let Some(next) = self.recover(result, moment)? else {
            return Continue(());
        };
        let reader = &mut self.reader;
        // A source that waits for each record is not behind, though it never says that it is idle.
        if next != Next::More || self.pace.is_slow() {
            reader.participant.note_caught_up();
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
            Next::After(wait) => self.resting_until = after(moment.now, wait),
            Next::Done => {
                self.is_done = true;
                reader.participant.signal(Signal::InputEnded);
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
        let Reader {
            shared,
            outputs,
            positions,
            participant,
            attempt,
            context,
            ..
        } = &mut self.reader;
        outputs.send(now);
        if let Err(problem) = positions.save(
            participant,
            marker.sweep,
            (shared, context.task_id()),
            &self.partitions,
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

impl<S: Source> Reader<S> {
    /// A task that has been given up on must not disturb its successor's.
    fn recall<R: Default>(&self, call: impl FnOnce(&mut Recollection) -> R) -> R {
        let mut all = self.shared.recollections.lock();
        all.resize_with(self.context.parallelism(), Recollection::default);
        match self.participant.is_void() {
            true => R::default(),
            false => call(&mut all[self.context.task_id().index()]),
        }
    }

    fn begin_attempt(&mut self) {
        let in_flight = self.context.run.settings.transactions_in_flight as u64;
        let (replay, quota) = self.recall(|r| r.begin(self.participant.transaction(), in_flight));
        let quota = if replay.is_some() { usize::MAX } else { quota };
        self.attempt = Attempt {
            replay,
            quota,
            ..Attempt::default()
        };
    }

    fn patience(&self) -> Duration {
        self.context.run.settings.timeout
    }

    /// Ends a replay that is complete, or that cannot be. What is stored is right either way.
    fn review_replay(&mut self, now: Nanos) {
        let Some(reads) = &self.attempt.replay else {
            return;
        };
        let is_stuck = self
            .attempt
            .stalled_since
            .is_some_and(|since| now >= after(since, self.patience()));
        if !reads.is_empty() && (is_stuck || self.context.run.is_stopping()) {
            self.recall(Recollection::give_up);
        } else if !reads.is_empty() {
            return;
        }
        (
            self.attempt.replay,
            self.attempt.stalled_since,
            self.attempt.quota,
        ) = (None, None, 0);
        self.participant.ask_to_end();
    }

    fn is_ready(&mut self) -> Result<bool, Failure> {
        if !self.attempt.is_ready {
            let ready =
                Fault::catch(|| Ok(self.shared.source.is_ready(self.participant.transaction())));
            self.attempt.is_ready =
                ready.map_err(|fault| Failure::stop(format_args!("in is_ready: {fault}")))?;
        }
        Ok(self.attempt.is_ready)
    }

    fn read_afresh(
        &mut self,
        at: usize,
        partition: &mut Partition<S>,
        room: usize,
        now: Nanos,
    ) -> Result<Next, Failure> {
        if self.attempt.ended.contains(&at) {
            return Ok(Next::After(Duration::MAX));
        }
        let (next, count) = self.read(at, partition, room.min(self.attempt.quota))?;
        let ends = self.records.ends_transaction;
        if count > 0 || ends {
            let id = self.participant.transaction().id;
            self.recall(|recollection| recollection.note(id, at, count));
            self.release(now);
        }
        if ends {
            self.shared.sets_boundaries.store(true, SeqCst);
            self.attempt.ended.insert(at);
            self.participant.ask_to_end();
        }
        Ok(if (count > 0 || ends) && next != Next::Done {
            Next::More
        } else {
            next
        })
    }

    fn replay(
        &mut self,
        partitions: &mut Partitions<S>,
        room: usize,
        now: Nanos,
    ) -> Result<Next, Failure> {
        let (at, left) = self.attempt.replay.as_ref().expect("it replays")[0];
        self.attempt.stalled_since.get_or_insert(now);
        let (next, count) = self.read(at, &mut partitions.all[at], room.min(left))?;
        self.release(now);
        self.context.counts.replayed += count as u64;
        let reads = self.attempt.replay.as_mut().expect("it replays");
        reads[0].1 = left.saturating_sub(count);
        if count >= left || next == Next::Done || self.records.ends_transaction {
            reads.pop_front();
        } else if count == 0 {
            return Ok(next);
        }
        self.attempt.stalled_since = None;
        Ok(Next::More)
    }

    /// Returns how many records it got, which `release` then sends on.
    fn read(
        &mut self,
        at: usize,
        partition: &mut Partition<S>,
        wanted: usize,
    ) -> Result<(Next, usize), Failure> {
        self.records
            .begin(wanted.max(1), Some(self.participant.transaction()));
        let next = partition.read(&self.shared.source, &mut self.records)?;
        let count = self.records.len();
        self.positions.read.insert(at);
        self.participant.prepared.rejected -= self.records.withdrawn;
        self.attempt.quota = self.attempt.quota.saturating_sub(count);
        if count > 0 || self.records.ends_transaction {
            self.participant.note_work();
        }
        Ok((next, count))
    }

    fn release(&mut self, now: Nanos) {
        self.context.metrics().lock().records += self.records.len() as u64;
        if !self.records.rejected.is_empty() {
            for (content, cause) in self.records.rejected.drain(..) {
                self.context.rejector.reject(content, &cause, Edge::NONE);
            }
            self.participant.review_letters();
        }
        self.outputs
            .stage
            .adopt(&mut self.records.tuples, self.records.scale.take());
        self.context.counts.emitted += self.outputs.release(now) as u64;
    }
}

impl<S: Source> Worker for SourceWorker<S> {
    fn work(&mut self, moment: &mut Moment) -> Resume {
        let started = moment.real;
        let resume = loop {
            match self.step(moment) {
                Break(resume) => break resume,
                Continue(()) if Pace::is_turn_over(started, moment.real) => break Resume::Soon,
                Continue(()) => {}
            }
        };
        self.reader.outputs.send(moment.now);
        if self.reader.context.counts != crate::Counts::default() {
            self.reader.context.publish(0, 0);
        }
        resume
    }

    fn is_slow(&self) -> bool {
        self.pace.is_slow()
    }
}

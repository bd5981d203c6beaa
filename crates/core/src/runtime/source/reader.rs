//! What a source's task reads in one attempt: afresh, or the same as in the attempt before.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::time::Duration;

use super::partitions::{HELD_BACK, Partition, Partitions};
use super::positions::Positions;
use super::replay::{Reads, Recollection};
use super::scout::Scout;
use super::{Records, SharedSource, Source};
use crate::ack::Edge;
use crate::clock::{Nanos, after};
use crate::runtime::Context;
use crate::runtime::exchange::{AnyStream, Outputs};
use crate::runtime::spout::Next;
use crate::runtime::txn::Participant;
use crate::time::{Flow, Progress, Watermarks};
use crate::topology::{Failure, Fault};

/// Reads a partition once, within the current transaction.
pub(super) struct Reader<S: Source> {
    pub shared: Arc<SharedSource<S>>,
    records: Records<S::Out>,
    pub outputs: Outputs<S::Out>,
    pub positions: Positions<S>,
    pub participant: Participant,
    pub attempt: Attempt,
    pub watermarks: Option<Watermarks<S::Out>>,
    scout: Scout<S>,
    /// What the readers have been told.
    progress: Progress,
    pub context: Context,
}

#[derive(Default)]
pub(super) struct Attempt {
    /// What is left of an exact replay, and since when that has made no progress.
    pub replay: Option<Reads>,
    pub stalled_since: Option<Nanos>,
    /// How many more records it may read.
    pub quota: usize,
    pub is_ready: bool,
    /// Whether a partition has had to wait for others, and so is not caught up.
    was_held_back: bool,
    /// The partitions that have ended their part of it.
    pub ended: BTreeSet<usize>,
    pub polls_after_marker: usize,
}

impl<S: Source> Reader<S> {
    pub(super) fn new(
        shared: Arc<SharedSource<S>>,
        context: Context,
        streams: Vec<Box<dyn AnyStream>>,
        waker: Waker,
    ) -> Self {
        let participant = Participant::new(&context.generation, context.task_id());
        Self {
            shared,
            records: Records::new(waker),
            outputs: Outputs::new(streams, &context),
            positions: Positions::new(),
            participant: participant.expect("the run has transactions"),
            attempt: Attempt::default(),
            watermarks: None,
            scout: Scout::new(),
            progress: Progress::START,
            context,
        }
    }

    /// A task that has been given up on must not disturb its successor's.
    pub(super) fn recall<R: Default>(&self, call: impl FnOnce(&mut Recollection) -> R) -> R {
        let mut all = self.shared.recollections.lock();
        all.resize_with(self.context.parallelism(), Recollection::default);
        match self.participant.is_void() {
            true => R::default(),
            false => call(&mut all[self.context.task_id().index()]),
        }
    }

    pub(super) fn begin_attempt(&mut self) {
        let in_flight = self.context.run.settings.transactions_in_flight as u64;
        let (replay, quota) = self.recall(|r| r.begin(self.participant.transaction(), in_flight));
        let quota = match replay {
            Some(_) => usize::MAX,
            None => quota.min(self.context.run.quota.load(SeqCst)),
        };
        self.attempt = Attempt {
            replay,
            quota,
            ..Attempt::default()
        };
    }

    /// Sends the batches that are begun, and then how far it has got.
    pub(super) fn send(&mut self, has_ended: bool, now: Nanos) {
        self.outputs.send(now);
        let progress = self
            .watermarks
            .as_ref()
            .map_or(Progress::START, |marks| marks.progress(now));
        let progress = if has_ended {
            progress.with(Flow::Ended)
        } else {
            progress
        };
        if std::mem::replace(&mut self.progress, progress) != progress {
            self.context.send_progress(progress);
        }
    }

    pub(super) fn note_caught_up(&mut self) {
        if !self.attempt.was_held_back {
            self.participant.note_caught_up();
        }
    }

    pub(super) fn patience(&self) -> Duration {
        self.context.run.settings.timeout
    }

    /// Ends a replay that is complete, or that cannot be. What is stored is right either way.
    pub(super) fn review_replay(&mut self, now: Nanos) {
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

    pub(super) fn is_ready(&mut self) -> Result<bool, Failure> {
        if !self.attempt.is_ready && self.has_its_turn() {
            let ready =
                Fault::catch(|| Ok(self.shared.source.is_ready(self.participant.transaction())));
            self.attempt.is_ready =
                ready.map_err(|fault| Failure::stop(format_args!("in is_ready: {fault}")))?;
        }
        Ok(self.attempt.is_ready)
    }

    /// A transaction's tuples reach every task before any of the next do.
    fn has_its_turn(&self) -> bool {
        let (context, id) = (&self.context, self.participant.transaction().id);
        let earlier = context.component().reads_after.iter();
        (earlier.flat_map(|&source| context.run.graph.tasks_of(source))).all(|task| {
            context
                .generation
                .member(task)
                .ended_in
                .load(std::sync::atomic::Ordering::SeqCst)
                < id
        })
    }

    fn relist(&mut self, partitions: &mut Partitions<S>, now: Nanos) -> Result<(), Failure> {
        let first = partitions.relist(&self.shared, &mut self.watermarks, &self.context, now)?;
        self.positions
            .place(partitions, first, &mut self.watermarks)?;
        partitions.announce_positions(&self.shared.source, first);
        Ok(())
    }

    /// Goes on from what earlier generations have counted.
    pub(super) fn recall_counts(&mut self, partitions: usize) {
        let decided = self.recall(|recollection| recollection.decided.clone());
        if let Some(marks) = &mut self.watermarks {
            for (at, records) in decided.into_iter().filter(|&(at, _)| at < partitions) {
                marks.note_records(at, records, false);
            }
        }
    }

    /// Reads whichever partition is next, unless it has to look ahead or to wait.
    pub(super) fn read_on(
        &mut self,
        partitions: &mut Partitions<S>,
        room: usize,
        now: Nanos,
    ) -> Result<Next, Failure> {
        self.relist(partitions, now)?;
        if self
            .watermarks
            .as_ref()
            .is_some_and(Watermarks::lacks_foresight)
            && self.context.needs_foresight()
            && self.shared.source.replays_exactly()
        {
            return Ok(self.look_ahead(partitions));
        }
        if self.watermarks.as_ref().is_some_and(Watermarks::leads_pack) {
            self.attempt.was_held_back = true;
            return Ok(HELD_BACK);
        }
        // A lone task keeps the order of its partitions, which may show in the results.
        if let Some(floor) = self.watermarks.as_ref().and_then(Watermarks::floors)
            && self.context.parallelism() > 1
        {
            partitions.prefer_earliest(floor);
        }
        partitions.poll(|at, partition| self.read_afresh(at, partition, room, now))
    }

    fn look_ahead(&mut self, partitions: &mut Partitions<S>) -> Next {
        let known = self.recall(|recollection| recollection.floors.clone());
        let marks = self.watermarks.as_mut().expect("they lack foresight");
        let Some(floors) = known.or_else(|| self.scout.findings(partitions.all.len())) else {
            marks.hold_pack();
            let (source, all) = (&self.shared.source, &mut partitions.all);
            return self.scout.advance(source, all, marks, &mut self.records);
        };
        marks.foresee(floors.clone(), self.context.component().outlook.kept_tuples);
        if let Some(floor) = marks.floors().filter(|_| self.context.parallelism() > 1) {
            partitions.sort_waiting(floor);
        }
        self.recall(|recollection| recollection.floors = Some(floors));
        Next::More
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
        if self
            .watermarks
            .as_ref()
            .is_some_and(|marks| marks.is_ahead(at))
        {
            self.attempt.was_held_back = true;
            return Ok(HELD_BACK);
        }
        let (next, count) = self.read(at, partition, room.min(self.attempt.quota))?;
        let is_idle = || {
            self.watermarks
                .as_ref()
                .is_none_or(|marks| marks.is_idle(at))
        };
        let is_gone =
            partition.forget_if_gone(&self.shared.source, &self.records, is_idle, &self.context);
        let next = if is_gone { Next::Done } else { next };
        // It cannot be listed again until this transaction is committed.
        let ends = self.records.ends_transaction || is_gone;
        if count > 0 || ends {
            let id = self.participant.transaction().id;
            self.recall(|recollection| recollection.note(id, at, count));
            // Work that is announced and not noted would be replayed as an empty transaction.
            if self.participant.is_void() {
                return Ok(Next::More);
            }
            self.participant.note_work();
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

    pub(super) fn replay(
        &mut self,
        partitions: &mut Partitions<S>,
        room: usize,
        now: Nanos,
    ) -> Result<Next, Failure> {
        let (at, left) = self.attempt.replay.as_ref().expect("it replays")[0];
        self.attempt.stalled_since.get_or_insert(now);
        let (next, count) = self.read(at, &mut partitions.all[at], room.min(left))?;
        if count > 0 || self.records.ends_transaction {
            self.participant.note_work();
        }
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
        let next = partition.read(&self.shared.source, &mut self.records);
        self.records
            .report_to(&mut self.watermarks, at, &next, &self.context);
        let next = next?;
        let count = self.records.len();
        self.positions.read.insert(at);
        self.participant.prepared.records += count;
        self.participant.prepared.rejected -= self.records.withdrawn;
        self.attempt.quota = self.attempt.quota.saturating_sub(count);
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

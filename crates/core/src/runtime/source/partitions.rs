//! The partitions of one task, and the order in which it reads them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::listing::{Listed, Slot};
use super::positions::key_of;
use super::{Records, SharedSource, Source};
use crate::clock::{NEVER, Nanos, after};
use crate::metrics::Lag;
use crate::runtime::Context;
use crate::runtime::spout::Next;
use crate::time::{Time, Watermarks};
use crate::topology::{Failure, Fault, PANIC_LIMIT};

/// What a partition that is ahead of others in time is taken to have said.
pub(super) const HELD_BACK: Next = Next::After(Duration::from_micros(500));
/// How many partitions a task opens at once to read them in order of time.
const MOST_MERGED: usize = 64;

pub(super) struct Partition<S: Source> {
    pub name: S::Partition,
    pub position: Option<S::Position>,
    reader: Option<S::Reader>,
    panics: u32,
    /// On a cluster: how many records it has given.
    load: Option<Arc<AtomicU64>>,
    /// Its place in the list of all tasks' partitions, and which tenant of that it is.
    pub slot: usize,
    tenant: u64,
    pub is_forgotten: bool,
}

impl<S: Source> Partition<S> {
    fn new(at: usize, slot: &Slot<S::Partition>, context: &Context) -> Self {
        let remote = context.run.remote.as_ref().filter(|_| !slot.is_vacant);
        Self {
            name: slot.partition.clone(),
            position: None,
            reader: None,
            panics: 0,
            load: remote.and_then(|remote| {
                let key = key_of::<S>(&slot.partition).ok()?;
                Some(remote.loads.partition(context.task_id().component, &key))
            }),
            slot: at,
            tenant: slot.tenant,
            is_forgotten: slot.is_vacant,
        }
    }

    /// After a read: forgets it if the source has asked for that, and nothing rests on it.
    pub(super) fn forget_if_gone(
        &mut self,
        source: &S,
        records: &Records<S::Out>,
        is_idle: impl FnOnce() -> bool,
        context: &Context,
    ) -> bool {
        let (run, component) = (&context.run, context.task_id().component);
        self.is_forgotten = records.forgets_partition
            && records.len() == 0
            && is_idle()
            && source.relist_every().is_some()
            && !source.is_finite()
            // A slot is given up in the list of this worker.
            && run.graph.tasks_of(component).all(|task| run.is_here(task));
        if self.is_forgotten {
            (self.reader, self.position, self.load) = (None, None, None);
            if let (Some(remote), Ok(key)) = (&run.remote, key_of::<S>(&self.name)) {
                remote.loads.forget_partition(component, &key);
            }
        }
        self.is_forgotten
    }

    /// It closes its own reader, so that no source has two in one partition.
    pub(super) fn open_ahead(&mut self, source: &S) -> Result<S::Reader, Failure> {
        self.reader = None;
        source.open_ahead(&self.name, self.position.clone())
    }

    /// Fills `records`, and moves the position past them.
    pub(super) fn read(
        &mut self,
        source: &S,
        records: &mut Records<S::Out>,
    ) -> Result<Next, Failure> {
        let result = Fault::catch(|| {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                closed => closed.insert(source.open(&self.name, self.position.clone())?),
            };
            Ok((source.read(reader, records)?, source.position(reader)))
        });
        let fault = match result {
            Ok((next, position)) => {
                (self.position, self.panics) = (Some(position), 0);
                self.reader.take_if(|_| next == Next::Done);
                self.load
                    .iter()
                    .for_each(|load| _ = load.fetch_add(records.len() as u64, Relaxed));
                return Ok(next);
            }
            Err(fault) => fault,
        };
        self.reader = None;
        records.clear();
        self.panics += u32::from(matches!(fault, Fault::Panicked(_)));
        Err(match fault {
            Fault::Failed(Failure::Retry(_)) => Failure::retry(fault),
            Fault::Panicked(_) if self.panics < PANIC_LIMIT => Failure::retry(fault),
            _ => Failure::stop(fault),
        })
    }
}

pub(super) struct Partitions<S: Source> {
    pub all: Vec<Partition<S>>,
    /// Those that are not started, the next first.
    waiting: VecDeque<usize>,
    /// Those that are started and not done, the next to be read first.
    reading: VecDeque<usize>,
    /// How many partitions, of all tasks, it has seen listed, and when to look for more.
    listed: usize,
    pub next_listing: Nanos,
}

impl<S: Source> Partitions<S> {
    pub(super) fn none() -> Self {
        Self {
            all: Vec::new(),
            waiting: VecDeque::new(),
            reading: VecDeque::new(),
            listed: 0,
            next_listing: NEVER,
        }
    }

    pub(super) fn of(source: &S, listed: &Listed<S>, context: &Context) -> Self {
        let mut partitions = Self::none();
        partitions.extend(source, listed, context);
        partitions
    }

    /// Of those that are open.
    pub(super) fn lag(&self, source: &S) -> Option<Lag> {
        let readers = self
            .reading
            .iter()
            .filter_map(|&at| self.all[at].reader.as_ref());
        readers
            .filter_map(|reader| source.lag(reader))
            .reduce(|a, b| a + b)
    }

    /// Adds the task's partitions that are new, if it is time to look for any. Returns the index of
    /// the first.
    pub(super) fn relist(
        &mut self,
        shared: &SharedSource<S>,
        watermarks: &mut Option<Watermarks<S::Out>>,
        context: &Context,
        now: Nanos,
    ) -> Result<usize, Failure> {
        let known = self.all.len();
        if now < self.next_listing {
            return Ok(known);
        }
        let listed = shared.relist(context, now)?;
        for (at, partition) in self.all.iter_mut().enumerate() {
            let slot = &listed[partition.slot];
            if slot.tenant != partition.tenant {
                *partition = Partition::new(partition.slot, slot, context);
                self.reading.push_back(at);
                if let Some(watermarks) = watermarks {
                    watermarks.replace_partition(
                        at,
                        shared.source.is_bounded(&slot.partition),
                        now,
                    );
                }
            }
        }
        self.extend(&shared.source, &listed, context);
        if let Some(watermarks) = watermarks {
            for partition in &self.all[known..] {
                watermarks.add_partition(shared.source.is_bounded(&partition.name), now);
            }
        }
        Ok(known)
    }

    fn extend(&mut self, source: &S, listed: &Listed<S>, context: &Context) {
        let seen = std::mem::replace(&mut self.listed, listed.len());
        let own = (listed.iter().enumerate().skip(seen))
            .filter(|(_, slot)| slot.task == context.task_id().index());
        let known = self.all.len();
        self.all
            .extend(own.map(|(at, slot)| Partition::new(at, slot, context)));
        let new = (known..self.all.len()).filter(|&at| !self.all[at].is_forgotten);
        match source.is_finite() {
            true => self.waiting.extend(new),
            false => self.reading.extend(new),
        }
        if let Some(period) = source.relist_every() {
            self.next_listing = after(context.run.clock.now(), period);
        }
    }

    pub(super) fn watermarks(&self, source: &S, context: &Context) -> Option<Watermarks<S::Out>> {
        let bounded = self
            .all
            .iter()
            .map(|partition| source.is_bounded(&partition.name));
        let mut watermarks = context.watermarks(bounded)?;
        watermarks.may_grow = self.next_listing != NEVER;
        for at in (0..self.all.len()).filter(|&at| self.all[at].is_forgotten) {
            watermarks.note_gone(at);
        }
        Some(watermarks)
    }

    /// An earlier run may have crashed before it did so.
    pub(super) fn announce_positions(&self, source: &S, first: usize) {
        for Partition { name, position, .. } in &self.all[first..] {
            position
                .iter()
                .for_each(|position| source.committed(name, position.clone()));
        }
    }

    /// Comes before `prefer_earliest`. `floor` gives the earliest time that a partition still has.
    pub(super) fn sort_waiting(&mut self, floor: impl Fn(usize) -> Time) {
        self.waiting.make_contiguous().sort_by_key(|&at| floor(at));
    }

    /// Makes the partition that holds the watermark back the next to be read.
    pub(super) fn prefer_earliest(&mut self, floor: impl Fn(usize) -> Time) {
        let open = self.reading.iter().map(|&at| floor(at)).zip(0..).min();
        let is_earlier = |next: &mut usize| open.is_none_or(|(time, _)| floor(*next) < time);
        if self.reading.len() < MOST_MERGED
            && let Some(next) = self.waiting.pop_front_if(is_earlier)
        {
            self.reading.push_front(next);
        } else if let Some((_, place)) = open {
            self.reading.rotate_left(place);
        }
    }

    /// Reads the partitions in turn, until one has given something. `read` gets a partition with
    /// its index, and returns `More` if it did.
    pub(super) fn poll(
        &mut self,
        mut read: impl FnMut(usize, &mut Partition<S>) -> Result<Next, Failure>,
    ) -> Result<Next, Failure> {
        let (mut wait, mut idle) = (Duration::MAX, false);
        for _ in 0..self.reading.len() {
            let index = self.reading[0];
            self.reading.rotate_left(1);
            match read(index, &mut self.all[index])? {
                Next::After(time) => wait = wait.min(time),
                Next::Idle => idle = true,
                Next::More => return Ok(Next::More),
                Next::Done => {
                    self.reading.pop_back();
                    return Ok(Next::More);
                }
            }
        }
        Ok(if let Some(next) = self.waiting.pop_front() {
            self.reading.push_front(next);
            Next::More
        } else if self.reading.is_empty() && self.next_listing == NEVER {
            Next::Done
        } else if idle {
            Next::Idle
        } else {
            Next::After(wait)
        })
    }
}

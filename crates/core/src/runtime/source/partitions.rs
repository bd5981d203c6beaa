//! The partitions of one task, and the order in which it reads them.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;

use super::positions::Placed;
use super::replay::Recollection;
use super::{Records, Source};
use crate::runtime::Context;
use crate::runtime::spout::Next;
use crate::time::Watermarks;
use crate::topology::{Failure, Fault, PANIC_LIMIT};

/// What a partition that is ahead of others in time is taken to have said.
pub(super) const HELD_BACK: Next = Next::After(Duration::from_micros(500));

/// What all the tasks of one source share, in every generation.
pub(crate) struct SharedSource<S: Source> {
    pub source: S,
    partitions: Mutex<Option<Arc<[S::Partition]>>>,
    /// Set once it has ended a transaction by itself.
    pub(super) sets_boundaries: AtomicBool,
    /// The tasks that have told it of their stored positions.
    pub(super) resumed: Mutex<BTreeSet<usize>>,
    /// By task.
    pub(super) recollections: Mutex<Vec<Recollection>>,
}

impl<S: Source> SharedSource<S> {
    pub(crate) fn new(source: S) -> Arc<Self> {
        Arc::new(Self {
            source,
            partitions: Mutex::new(None),
            sets_boundaries: AtomicBool::new(false),
            resumed: Mutex::default(),
            recollections: Mutex::default(),
        })
    }

    /// Only the first call to succeed asks the source, and needs what is `stored`.
    pub(super) fn list(
        &self,
        stored: impl FnOnce() -> Result<Placed<S>, Failure>,
    ) -> Result<Arc<[S::Partition]>, Failure> {
        let mut listed = self.partitions.lock();
        if let Some(all) = &*listed {
            return Ok(all.clone());
        }
        let stored = stored()?;
        let all = if stored.is_empty() {
            self.source.partitions()
        } else {
            self.source.resume(stored)
        };
        Ok(listed.insert(all?.into()).clone())
    }
}

pub(super) struct Partition<S: Source> {
    pub name: S::Partition,
    pub position: Option<S::Position>,
    reader: Option<S::Reader>,
    panics: u32,
}

impl<S: Source> Partition<S> {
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
    /// How many of them have been started.
    started: usize,
    /// Those that are started and not done, the next to be read first.
    reading: VecDeque<usize>,
}

impl<S: Source> Partitions<S> {
    pub(super) fn none() -> Self {
        Self {
            all: Vec::new(),
            started: 0,
            reading: VecDeque::new(),
        }
    }

    pub(super) fn of(source: &S, listed: &[S::Partition], task: usize, tasks: usize) -> Self {
        let partition = |name: &S::Partition| Partition {
            name: name.clone(),
            position: None,
            reader: None,
            panics: 0,
        };
        let all: Vec<_> = listed
            .iter()
            .skip(task)
            .step_by(tasks)
            .map(partition)
            .collect();
        let started = if source.is_finite() { 0 } else { all.len() };
        Self {
            all,
            started,
            reading: (0..started).collect(),
        }
    }

    pub(super) fn watermarks(&self, source: &S, context: &Context) -> Option<Watermarks<S::Out>> {
        context.watermarks(
            self.all
                .iter()
                .map(|partition| source.is_bounded(&partition.name)),
        )
    }

    /// An earlier run may have crashed before it did so.
    pub(super) fn announce_positions(&self, source: &S) {
        for Partition { name, position, .. } in &self.all {
            position
                .iter()
                .for_each(|position| source.committed(name, position.clone()));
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
        Ok(if self.started < self.all.len() {
            self.reading.push_front(self.started);
            self.started += 1;
            Next::More
        } else if self.reading.is_empty() {
            Next::Done
        } else if idle {
            Next::Idle
        } else {
            Next::After(wait)
        })
    }
}

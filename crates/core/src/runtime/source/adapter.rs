//! Makes a spout of a source: records get tuple trees, and acks become committed positions.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Records, Source};
use crate::runtime::spout::{Next, ReplayPolicy, Spout, SpoutOutput};
use crate::topology::{Failure, Fault, Guarantee, PANIC_LIMIT};

/// A partition pauses when it has got this many reads past a record that is still not acked.
const MOST_UNCOMMITTED_READS: usize = 100_000;

/// What all the tasks of one source share.
pub(crate) struct SharedSource<S: Source> {
    source: S,
    partitions: Mutex<Option<Vec<S::Partition>>>,
}

impl<S: Source> SharedSource<S> {
    pub(crate) fn new(source: S) -> Arc<Self> {
        let partitions = Mutex::new(None);
        Arc::new(Self { source, partitions })
    }

    fn partitions_of(&self, task: usize, tasks: usize) -> Result<Vec<S::Partition>, Failure> {
        let mut listed = self.partitions.lock();
        let all = match &mut *listed {
            Some(all) => all,
            unlisted => unlisted.insert(self.source.partitions()?),
        };
        Ok(all.iter().skip(task).step_by(tasks).cloned().collect())
    }
}

pub(crate) struct SourceSpout<S: Source> {
    shared: Arc<SharedSource<S>>,
    partitions: Vec<Partition<S>>,
    /// How many of the partitions have been started.
    started: usize,
    /// Those that are started and not done, the next to be read first.
    reading: VecDeque<usize>,
    records: Option<Records<S::Out>>,
    tracked: bool,
}

struct Partition<S: Source> {
    name: S::Partition,
    reader: Option<S::Reader>,
    position: Option<S::Position>,
    panics: u32,
    /// For each read that is not committed: where it ended, and how many records await an ack.
    reads: VecDeque<(S::Position, usize)>,
    committed_reads: u32,
}

/// The message id of a record: the read that it came from.
#[derive(Clone, Copy)]
pub(crate) struct ReadId {
    partition: u32,
    /// Wraps around.
    read: u32,
}

impl<S: Source> Partition<S> {
    fn new(name: S::Partition) -> Self {
        Self {
            name,
            reader: None,
            position: None,
            panics: 0,
            reads: VecDeque::new(),
            committed_reads: 0,
        }
    }

    /// Fills `records`, and returns the position after them.
    fn read(
        &mut self,
        source: &S,
        records: &mut Records<S::Out>,
    ) -> Result<(Next, S::Position), Failure> {
        let result = Fault::catch(|| {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                closed => closed.insert(source.open(&self.name, self.position.clone())?),
            };
            Ok((source.read(reader, records)?, source.position(reader)))
        });
        let fault = match result {
            Ok((next, position)) => {
                (self.position, self.panics) = (Some(position.clone()), 0);
                return Ok((next, position));
            }
            Err(fault) => fault,
        };
        self.reader = None;
        records.tuples.clear();
        records.rejected.clear();
        self.panics += u32::from(matches!(fault, Fault::Panicked(_)));
        Err(match fault {
            Fault::Failed(Failure::Retry(_)) => Failure::retry(fault),
            Fault::Panicked(_) if self.panics < PANIC_LIMIT => Failure::retry(fault),
            _ => Failure::stop(fault),
        })
    }

    fn commit(&mut self, source: &S) -> Result<(), Failure> {
        let mut latest = None;
        while let Some((position, _)) = self.reads.pop_front_if(|(_, pending)| *pending == 0) {
            self.committed_reads = self.committed_reads.wrapping_add(1);
            latest = Some(position);
        }
        let notify = || {
            latest
                .into_iter()
                .for_each(|position| source.committed(&self.name, position));
            Ok(())
        };
        Fault::catch(notify).map_err(|fault| Failure::stop(format_args!("in committed: {fault}")))
    }
}

impl<S: Source> SourceSpout<S> {
    pub(crate) fn new(shared: Arc<SharedSource<S>>) -> Self {
        Self {
            shared,
            partitions: Vec::new(),
            started: 0,
            reading: VecDeque::new(),
            records: None,
            tracked: false,
        }
    }

    /// Reads the partition at the front once, and moves it to the back.
    fn read_one(&mut self, out: &mut SpoutOutput<S::Out, ReadId>) -> Result<Next, Failure> {
        let index = self.reading[0];
        self.reading.rotate_left(1);
        let (source, partition) = (&self.shared.source, &mut self.partitions[index]);
        if partition.reads.len() >= MOST_UNCOMMITTED_READS {
            return Ok(Next::Idle);
        }
        let records = self.records.get_or_insert_with(|| Records {
            tuples: Vec::new(),
            rejected: Vec::new(),
            wanted: 0,
            waker: out.waker(),
        });
        records.wanted = out.room();
        let (next, position) = partition.read(source, records)?;
        let count = records.len();
        let id = self.tracked.then_some(ReadId {
            partition: index as u32,
            read: partition
                .committed_reads
                .wrapping_add(partition.reads.len() as u32),
        });
        for (content, cause) in records.rejected.drain(..) {
            out.reject(&content, cause, id);
        }
        match id {
            Some(id) => records
                .tuples
                .drain(..)
                .for_each(|t| out.emit_with_id(t, id)),
            None => records.tuples.drain(..).for_each(|t| out.emit(t)),
        }
        if count > 0 || next == Next::Done {
            partition
                .reads
                .push_back((position, if self.tracked { count } else { 0 }));
            partition.commit(source)?;
        }
        if next == Next::Done {
            partition.reader = None;
            self.reading.pop_back();
        }
        Ok(if count > 0 || next == Next::Done {
            Next::More
        } else {
            next
        })
    }
}

impl<S: Source> Spout for SourceSpout<S> {
    type Out = S::Out;
    type Id = ReadId;

    fn open(&mut self, out: &mut SpoutOutput<S::Out, ReadId>) -> Result<(), Failure> {
        let mine = self
            .shared
            .partitions_of(out.task_id().index(), out.parallelism())?;
        self.partitions = mine.into_iter().map(Partition::new).collect();
        self.tracked = out.run.settings.guarantee != Guarantee::AtMostOnce;
        if !self.shared.source.is_finite() {
            self.started = self.partitions.len();
            self.reading.extend(0..self.started);
        }
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<S::Out, ReadId>) -> Result<Next, Failure> {
        let (mut wait, mut idle) = (Duration::MAX, false);
        for _ in 0..self.reading.len() {
            match self.read_one(out)? {
                Next::After(time) => wait = wait.min(time),
                Next::Idle => idle = true,
                Next::More | Next::Done => return Ok(Next::More),
            }
        }
        Ok(if self.started < self.partitions.len() {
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

    #[inline]
    fn ack(&mut self, id: ReadId, out: &mut SpoutOutput<S::Out, ReadId>) {
        let partition = &mut self.partitions[id.partition as usize];
        let place = id.read.wrapping_sub(partition.committed_reads) as usize;
        let (_, pending) = &mut partition.reads[place];
        *pending -= 1;
        if *pending == 0
            && let Err(failure) = partition.commit(&self.shared.source)
        {
            out.fail_run(failure);
        }
    }

    fn replay_policy(&self) -> Option<ReplayPolicy> {
        Some(ReplayPolicy::default())
    }
}

//! Makes a spout of a source: records get tuple trees, and acks become committed positions.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::partitions::{HELD_BACK, Partition, Partitions};
use super::{Records, SharedSource, Source};
use crate::clock::NEVER;
use crate::metrics::Lag;
use crate::runtime::spout::{Next, ReplayPolicy, Spout, SpoutOutput};
use crate::time::Watermarks;
use crate::topology::{Failure, Fault, Guarantee};

/// A partition pauses when it has got this many reads past a record that is still not acked.
const MOST_UNCOMMITTED_READS: usize = 100_000;

pub(crate) struct SourceSpout<S: Source> {
    shared: Arc<SharedSource<S>>,
    partitions: Partitions<S>,
    /// One for each partition.
    ledgers: Vec<Ledger<S>>,
    records: Option<Records<S::Out>>,
    watermarks: Option<Watermarks<S::Out>>,
    tracked: bool,
}

struct Ledger<S: Source> {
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

impl<S: Source> Ledger<S> {
    fn commit(&mut self, source: &S, partition: &Partition<S>) -> Result<(), Failure> {
        let mut latest = None;
        while let Some((position, _)) = self.reads.pop_front_if(|(_, pending)| *pending == 0) {
            self.committed_reads = self.committed_reads.wrapping_add(1);
            latest = Some(position);
        }
        let notify = || {
            latest
                .into_iter()
                .for_each(|position| source.committed(&partition.name, position));
            Ok(())
        };
        Fault::catch(notify).map_err(|fault| Failure::stop(format_args!("in committed: {fault}")))
    }
}

impl<S: Source> SourceSpout<S> {
    pub(crate) fn new(shared: Arc<SharedSource<S>>) -> Self {
        Self {
            shared,
            partitions: Partitions::none(),
            ledgers: Vec::new(),
            records: None,
            watermarks: None,
            tracked: false,
        }
    }
}

impl<S: Source> Spout for SourceSpout<S> {
    type Out = S::Out;
    type Id = ReadId;

    fn open(&mut self, out: &mut SpoutOutput<S::Out, ReadId>) -> Result<(), Failure> {
        // Without transactions no positions are stored.
        let listed = self.shared.list(out, || Ok(Vec::new()))?;
        self.partitions = Partitions::of(&self.shared.source, &listed, out);
        self.ledgers.clear();
        self.watermarks = self.partitions.watermarks(&self.shared.source, out);
        self.tracked = out.run.settings.guarantee != Some(Guarantee::AtMostOnce);
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<S::Out, ReadId>) -> Result<Next, Failure> {
        let records = self
            .records
            .get_or_insert_with(|| Records::new(out.waker()));
        (self.partitions).relist(&self.shared, &mut self.watermarks, out, out.run.clock.now())?;
        self.ledgers
            .resize_with(self.partitions.all.len(), || Ledger {
                reads: VecDeque::new(),
                committed_reads: 0,
            });
        let source = &self.shared.source;
        // A window holds its records on purpose, and can close only if more are read.
        let limits_reads = !out.component().outlook.windows;
        let next = self.partitions.poll(|index, partition| {
            let ledger = &mut self.ledgers[index];
            if limits_reads && ledger.reads.len() >= MOST_UNCOMMITTED_READS {
                return Ok(Next::Idle);
            }
            if self
                .watermarks
                .as_ref()
                .is_some_and(|marks| marks.is_ahead(index))
            {
                return Ok(HELD_BACK);
            }
            records.begin(out.room(), None);
            let next = partition.read(source, records);
            records.report_to(&mut self.watermarks, index, &next, out);
            let next = next?;
            let is_idle = || {
                ledger.reads.is_empty()
                    && self
                        .watermarks
                        .as_ref()
                        .is_none_or(|marks| marks.is_idle(index))
            };
            if partition.forget_if_gone(source, records, is_idle, out) {
                self.shared.vacate(partition.slot, &out.generation);
                return Ok(Next::Done);
            }
            let count = records.len();
            let id = self.tracked.then_some(ReadId {
                partition: index as u32,
                read: ledger
                    .committed_reads
                    .wrapping_add(ledger.reads.len() as u32),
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
            if count > 0 || next == Next::Done || records.ends_transaction {
                let position = partition.position.clone().expect("it has been read");
                ledger
                    .reads
                    .push_back((position, if self.tracked { count } else { 0 }));
                ledger.commit(source, partition)?;
            }
            Ok(if count > 0 && next != Next::Done {
                Next::More
            } else {
                next
            })
        })?;

        let (now, mut look) = (out.run.clock.now(), self.partitions.next_listing);
        if let Some(watermarks) = &self.watermarks {
            out.progress = Some(watermarks.progress(now));
            look = look.min(watermarks.next_look(now));
        }
        Ok(match next {
            Next::After(wait) if look != NEVER => {
                Next::After(wait.min(Duration::from_nanos(look.saturating_sub(now))))
            }
            other => other,
        })
    }

    #[inline]
    fn ack(&mut self, id: ReadId, out: &mut SpoutOutput<S::Out, ReadId>) {
        let index = id.partition as usize;
        let ledger = &mut self.ledgers[index];
        let (_, pending) = &mut ledger.reads[id.read.wrapping_sub(ledger.committed_reads) as usize];
        *pending -= 1;
        if *pending == 0
            && let Err(failure) = ledger.commit(&self.shared.source, &self.partitions.all[index])
        {
            out.fail_run(failure);
        }
    }

    fn lag(&self) -> Option<Lag> {
        self.partitions.lag(&self.shared.source)
    }

    fn replay_policy(&self) -> Option<ReplayPolicy> {
        Some(ReplayPolicy::default())
    }
}

//! Sources: input that can be read again from a position.

mod adapter;
mod batches;
mod dealing;
mod listing;
mod mapped;
mod partitions;
mod positions;
mod reader;
mod records;
mod replay;
mod scout;
mod worker;

use std::time::Duration;

pub(crate) use adapter::SourceSpout;
pub use batches::{BatchSource, Batches};
pub(crate) use listing::SharedSource;
pub use mapped::Mapped;
pub(crate) use positions::{describe, describe_times, with_part};
pub use records::Records;
pub(crate) use worker::SourceWorker;

use serde_json::Value;

use super::Setup;
use super::spout::Next;
use crate::metrics::Lag;
use crate::topology::{Failure, Locality};
use crate::tuple::Tuple;
use crate::txn::Transaction;

/// Input in partitions, each of which can be opened at a position. The engine shares the
/// partitions among the tasks, stores their positions, replays what fails, and says what is done.
///
/// Any method may block, though a transaction cannot end while `read` does. On `Retry` the reader
/// is dropped with the records of that call, and after a back-off it is opened again at its last
/// position. A panic does the same, twice; the third in a row, or any other failure, ends the run.
///
/// ```
/// use rainband::{Failure, Next, Records, Source};
///
/// /// The numbers below 1,000: the even ones in one partition, and the odd in another.
/// struct Numbers;
///
/// impl Source for Numbers {
///     type Out = u32;
///     type Partition = u32;
///     type Position = u32;
///     type Reader = u32;
///
///     fn partitions(&self) -> Result<Vec<u32>, Failure> {
///         Ok(vec![0, 1])
///     }
///
///     fn open(&self, first: &u32, from: Option<u32>) -> Result<u32, Failure> {
///         Ok(from.unwrap_or(*first))
///     }
///
///     fn read(&self, next: &mut u32, records: &mut Records<u32>) -> Result<Next, Failure> {
///         while *next < 1000 && !records.is_full() {
///             records.push(*next);
///             *next += 2;
///         }
///         Ok(if *next < 1000 { Next::More } else { Next::Done })
///     }
///
///     fn position(&self, next: &u32) -> u32 {
///         *next
///     }
/// }
/// ```
pub trait Source: Send + Sync + 'static {
    /// Its records.
    type Out: Tuple;
    /// Names a part of the input that is read in order, by one task. Its position is stored under
    /// its JSON form.
    type Partition: Tuple + Sync;
    /// A place in a partition, with whatever else is to pass from one transaction to the next.
    type Position: Tuple;
    /// An open partition.
    type Reader: Send + 'static;

    /// Lists the partitions, once for all tasks.
    fn partitions(&self) -> Result<Vec<Self::Partition>, Failure>;

    /// Runs once, before anything else does, to connect and to check the set-up. Any failure ends
    /// the run.
    fn start(&mut self, _setup: &Setup<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// For input that can gain partitions: how often to call `partitions` again. Those that are new
    /// are read too, and the input never ends. None is dropped but by [`Records::forget_partition`].
    fn relist_every(&self) -> Option<Duration> {
        None
    }

    /// Takes the place of the first `partitions` in a run that resumes. With the stored positions, it can
    /// refuse input that no longer fits them, or list what has moved under its old name.
    fn resume(
        &self,
        _stored: Vec<(Self::Partition, Self::Position)>,
    ) -> Result<Vec<Self::Partition>, Failure> {
        self.partitions()
    }

    /// Opens a partition just after `from`. With `None`, the source chooses where: at its start,
    /// or after what it last heard was committed.
    fn open(
        &self,
        partition: &Self::Partition,
        from: Option<Self::Position>,
    ) -> Result<Self::Reader, Failure>;

    /// Reads some records, and says when this partition will have more. It may be asked sooner.
    fn read(
        &self,
        reader: &mut Self::Reader,
        records: &mut Records<Self::Out>,
    ) -> Result<Next, Failure>;

    /// The place after the last record read.
    fn position(&self, reader: &Self::Reader) -> Self::Position;

    /// Every record of the partition up to this position is done with, and can be deleted. Under
    /// exactly once, each run that resumes says so again.
    fn committed(&self, _partition: &Self::Partition, _position: Self::Position) {}

    /// Whether a task may start to read for this transaction. Until it may, it asks at intervals of
    /// up to 20 ms.
    fn is_ready(&self, _transaction: Transaction) -> bool {
        true
    }

    /// Whether reading again from a position gives the same records. If so, a replay reads as many
    /// from each partition as before (transactional); if not, it just resumes (opaque).
    fn replays_exactly(&self) -> bool {
        true
    }

    /// A transaction with records from this source is decided, and will not be replayed.
    fn commit(&self, _transaction: u64) {}

    /// That transaction and all before it have reached their sinks. It follows `committed`, and
    /// each run that resumes says it again of the latest.
    fn success(&self, _transaction: u64) {}

    /// Whether every partition ends. If so, a task reads them one after another, and not all at
    /// once. If not, the topology keeps its state on disk.
    fn is_finite(&self) -> bool {
        false
    }

    /// Whether all of a partition is there already, as a file is and a pipe is not. Watermarks then
    /// wait for the earliest time that it still has, so none of its records is late.
    fn is_bounded(&self, _partition: &Self::Partition) -> bool {
        self.is_finite()
    }

    /// As `open`, for a first pass over a bounded partition that only notes its times. Only a source
    /// that `replays_exactly` is asked. After a failure, watermarks wait for the partition's end.
    fn open_ahead(
        &self,
        partition: &Self::Partition,
        from: Option<Self::Position>,
    ) -> Result<Self::Reader, Failure> {
        self.open(partition, from)
    }

    /// Where its tasks can run on a cluster. By default they share one worker.
    fn locality(&self) -> Locality {
        Locality::default()
    }

    /// How far it has read, if it can tell.
    fn headway(&self) -> Option<Headway> {
        None
    }

    /// How much of an open partition is there and not read yet, if it can tell without waiting. The
    /// console shows it.
    fn lag(&self, _reader: &Self::Reader) -> Option<Lag> {
        None
    }

    /// Makes records of what no partition holds: a test's input, or the content of one of its dead
    /// letters. In a test it has not been started. By default each item is a record's JSON form.
    fn reread(&self, items: &[Value], records: &mut Records<Self::Out>) -> Result<(), Failure> {
        items.iter().for_each(|item| records.push_json(item));
        Ok(())
    }

    /// Passes each record through a function, which can skip it with `None`. An error or a panic
    /// makes it a dead letter.
    fn try_map<U: Tuple, F>(self, map: F) -> Mapped<Self, F>
    where
        Self: Sized,
        F: Fn(&Self::Out) -> Result<Option<U>, Failure> + Send + Sync + 'static,
    {
        Mapped { source: self, map }
    }
}

/// How much of a source's input has been read in this run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headway {
    /// In bytes.
    pub read: u64,
    /// Of all that is to be read, if that is known.
    pub total: Option<u64>,
}

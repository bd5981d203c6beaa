//! Sources: input that can be read again from a position.

mod adapter;

use std::fmt::Display;
use std::task::Waker;

use serde::Serialize;

pub(crate) use adapter::{SharedSource, SourceSpout};

use super::dead_letters::to_json;
use super::exchange::push;
use super::spout::Next;
use crate::topology::Failure;
use crate::tuple::Tuple;

/// Input in partitions, each of which can be opened at a position. The engine shares the
/// partitions among the tasks, tracks the records, replays those that fail, and says what is done.
///
/// Any method may block. On `Retry` the reader is dropped with the records of that call, and
/// after a back-off it is opened again at its last position. A panic does the same, twice; the
/// third in a row, or any other failure, ends the run.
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
    /// Names a part of the input that is read in order, by one task.
    type Partition: Tuple + Sync;
    /// A place in a partition.
    type Position: Tuple;
    /// An open partition.
    type Reader: Send + 'static;

    /// Lists the partitions, once for all tasks.
    fn partitions(&self) -> Result<Vec<Self::Partition>, Failure>;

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

    /// Every record of the partition up to this position is done with.
    fn committed(&self, _partition: &Self::Partition, _position: Self::Position) {}

    /// Whether every partition ends. If so, a task reads them one after another, and not all at once.
    fn is_finite(&self) -> bool {
        false
    }
}

/// What one call to [`Source::read`] gives.
pub struct Records<T> {
    tuples: Vec<T>,
    rejected: Vec<(serde_json::Value, String)>,
    wanted: usize,
    waker: Waker,
}

impl<T> Records<T> {
    /// Adds a record.
    #[inline(always)]
    pub fn push(&mut self, tuple: T) {
        push(&mut self.tuples, tuple);
    }

    /// Sends a record that cannot be understood to the dead letters.
    pub fn reject(&mut self, content: &impl Serialize, cause: impl Display) {
        self.rejected.push((to_json(content), format!("{cause:#}")));
    }

    /// Whether this is as much as the topology has room for. More is taken, but has to wait.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len() >= self.wanted
    }

    /// Makes `read` run soon, from any thread, as when input has arrived.
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.tuples.len() + self.rejected.len()
    }
}

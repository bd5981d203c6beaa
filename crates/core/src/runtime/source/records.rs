use std::fmt::Display;
use std::task::Waker;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::runtime::Context;
use crate::runtime::dead_letters::to_json;
use crate::runtime::exchange::push;
use crate::runtime::spout::Next;
use crate::time::Watermarks;
use crate::topology::{Failure, catch_panics};
use crate::tuple::Scale;
use crate::txn::Transaction;

/// One read is full at about this size, however few its records.
const MOST_BYTES: usize = 1 << 20;

/// What one call to [`Source::read`](super::Source::read) gives. It all goes into one transaction.
pub struct Records<T> {
    pub(crate) tuples: Vec<T>,
    pub(crate) rejected: Vec<(serde_json::Value, String)>,
    pub(super) scale: Scale,
    pub(super) ends_transaction: bool,
    pub(super) forgets_partition: bool,
    pub(super) withdrawn: i64,
    /// How many tuples make it full.
    pub(super) wanted: usize,
    transaction: Option<Transaction>,
    waker: Waker,
}

impl<T: Serialize> Records<T> {
    /// Adds a record.
    #[inline(always)]
    pub fn push(&mut self, tuple: T) {
        push(&mut self.tuples, tuple);
        if self.scale.count() {
            self.sample();
        }
    }

    /// Adds the record that has this JSON form, or rejects that.
    pub fn push_json(&mut self, json: &serde_json::Value)
    where
        T: DeserializeOwned,
    {
        match catch_panics(|| T::deserialize(json).map_err(Failure::reject)) {
            Ok(tuple) => self.push(tuple),
            Err(cause) => self.reject(json, cause),
        }
    }

    /// Sends a record that cannot be understood to the dead letters.
    pub fn reject(&mut self, content: &impl Serialize, cause: impl Display) {
        self.rejected.push((to_json(content), format!("{cause:#}")));
        self.wanted = self.wanted.saturating_sub(1);
    }

    /// Takes one off the count of rejections that is kept with the state, for a record that an
    /// earlier run rejected because it was not yet all there. Its dead letter stays.
    pub fn withdraw_rejection(&mut self) {
        self.withdrawn += 1;
    }

    /// Whether this is as much as the topology has room for. More is taken, but has to wait.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.tuples.len() >= self.wanted
    }

    /// The transaction that these records are for, under exactly once.
    pub fn transaction(&self) -> Option<Transaction> {
        self.transaction
    }

    /// Makes these the last records of this partition in their transaction, which then ends.
    pub fn end_transaction(&mut self) {
        self.ends_transaction = true;
    }

    /// In place of any records, for a source that lists again: this partition is gone, and is no
    /// longer listed. Its reader and its stored position are dropped, and if it is ever listed again
    /// it is a new one. That waits until it is idle in event time and all its records are acked, so
    /// say it whenever it is so. It has no effect on a source that is finite, or in several workers.
    pub fn forget_partition(&mut self) {
        self.forgets_partition = true;
    }

    /// Makes `read` run soon, from any thread, as when input has arrived.
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    pub(crate) fn new(waker: Waker) -> Self {
        Self {
            tuples: Vec::new(),
            rejected: Vec::new(),
            scale: Scale::new(),
            ends_transaction: false,
            forgets_partition: false,
            withdrawn: 0,
            wanted: 0,
            transaction: None,
            waker,
        }
    }

    pub(super) fn begin(&mut self, wanted: usize, transaction: Option<Transaction>) {
        self.clear();
        (self.wanted, self.transaction) = (wanted, transaction);
    }

    pub(super) fn clear(&mut self) {
        self.tuples.clear();
        self.rejected.clear();
        self.scale.take();
        (
            self.ends_transaction,
            self.forgets_partition,
            self.withdrawn,
        ) = (false, false, 0);
    }

    pub(super) fn len(&self) -> usize {
        self.tuples.len() + self.rejected.len()
    }

    /// Tells the watermarks, if there are any, of the read that gave these records and `next`.
    pub(super) fn report_to(
        &self,
        watermarks: &mut Option<Watermarks<T>>,
        partition: usize,
        next: &Result<Next, Failure>,
        context: &Context,
    ) {
        let Some(watermarks) = watermarks else { return };
        context.observe(watermarks, partition, &self.tuples);
        watermarks.note_read(
            partition,
            self.tuples.len(),
            *next == Ok(Next::More) && self.is_full(),
        );
        match next {
            Ok(Next::More) => {}
            Err(_) => watermarks.note_unasked(partition),
            Ok(Next::Done) => watermarks.note_end(partition),
            Ok(Next::Idle | Next::After(_)) => {
                watermarks.note_quiet(partition, context.run.clock.now())
            }
        }
        let moves = matches!(next, Ok(Next::More | Next::Done));
        watermarks.note_records(partition, self.len() as u64, moves);
    }

    #[inline(never)]
    fn sample(&mut self) {
        self.scale.sample(self.tuples.last().expect("just pushed"));
        if self.scale.bytes() >= MOST_BYTES {
            self.wanted = 0;
        }
    }
}

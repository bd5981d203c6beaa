//! A source whose records pass through a function.

use std::time::Duration;

use serde_json::Value;

use super::{Headway, Records, Source};
use crate::metrics::Lag;
use crate::runtime::Setup;
use crate::runtime::spout::Next;
use crate::topology::{Failure, catch_panics};
use crate::tuple::Tuple;
use crate::txn::Transaction;

/// See [`Source::try_map`].
pub struct Mapped<S, F> {
    pub(super) source: S,
    pub(super) map: F,
}

impl<S: Source, U: Tuple, F: Fn(&S::Out) -> Result<Option<U>, Failure>> Mapped<S, F> {
    /// Has `read` fill `own`, and passes on what it gave.
    #[inline(always)]
    fn through<R>(
        &self,
        own: &mut Records<S::Out>,
        records: &mut Records<U>,
        read: impl FnOnce(&mut Records<S::Out>) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let room = records.wanted.saturating_sub(records.tuples.len());
        own.begin(room, records.transaction());
        let result = read(own)?;
        records.rejected.append(&mut own.rejected);
        records.ends_transaction |= own.ends_transaction;
        records.forgets_partition |= own.forgets_partition;
        records.withdrawn += own.withdrawn;
        for tuple in &own.tuples {
            match catch_panics(|| (self.map)(tuple)) {
                Ok(Some(mapped)) => records.push(mapped),
                Ok(None) => {}
                Err(Failure::Reject(cause)) => records.reject(tuple, cause),
                Err(other) => return Err(other),
            }
        }
        // A read that was full shows a backlog, also if some of its records are skipped.
        if own.is_full() {
            records.wanted = 0;
        }
        own.clear();
        Ok(result)
    }
}

macro_rules! delegate {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($name: $type),*) -> $result {
            self.source.$method($($name),*)
        }
    )*};
}

impl<S: Source, U: Tuple, F> Source for Mapped<S, F>
where
    F: Fn(&S::Out) -> Result<Option<U>, Failure> + Send + Sync + 'static,
{
    type Out = U;
    type Partition = S::Partition;
    type Position = S::Position;
    type Reader = (S::Reader, Option<Records<S::Out>>);

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.source.start(setup)
    }

    fn open(
        &self,
        partition: &S::Partition,
        from: Option<S::Position>,
    ) -> Result<Self::Reader, Failure> {
        Ok((self.source.open(partition, from)?, None))
    }

    fn open_ahead(
        &self,
        partition: &S::Partition,
        from: Option<S::Position>,
    ) -> Result<Self::Reader, Failure> {
        Ok((self.source.open_ahead(partition, from)?, None))
    }

    fn read(
        &self,
        (reader, own): &mut Self::Reader,
        records: &mut Records<U>,
    ) -> Result<Next, Failure> {
        let own = own.get_or_insert_with(|| Records::new(records.waker().clone()));
        self.through(own, records, |own| self.source.read(reader, own))
    }

    fn position(&self, (reader, _): &Self::Reader) -> S::Position {
        self.source.position(reader)
    }

    fn lag(&self, (reader, _): &Self::Reader) -> Option<Lag> {
        self.source.lag(reader)
    }

    fn reread(&self, items: &[Value], records: &mut Records<U>) -> Result<(), Failure> {
        let own = &mut Records::new(records.waker().clone());
        self.through(own, records, |own| self.source.reread(items, own))
    }

    delegate! {
            partitions() -> Result<Vec<S::Partition>, Failure>;
            relist_every() -> Option<Duration>;
            resume(stored: Vec<(S::Partition, S::Position)>) -> Result<Vec<S::Partition>, Failure>;
            committed(partition: &S::Partition, position: S::Position) -> ();
            is_ready(transaction: Transaction) -> bool;
            replays_exactly() -> bool;
            commit(transaction: u64) -> ();
            success(transaction: u64) -> ();
            is_finite() -> bool;
    locality() -> crate::Locality;
            is_bounded(partition: &S::Partition) -> bool;
            headway() -> Option<Headway>;
        }
}

//! Trident's kind of spout, as a source.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Records, Source};
use crate::runtime::spout::Next;
use crate::topology::Failure;
use crate::tuple::Tuple;
use crate::txn::Transaction;

/// Input without partitions that plans a batch for each transaction, from the plan of the one
/// before. Add it to a topology as [`Batches::new`]`(source)`.
///
/// ```
/// use std::ops::Range;
///
/// use rainband::{BatchSource, Failure, Records, Transaction};
///
/// /// The numbers below 100, ten to a transaction.
/// struct Tens;
///
/// impl BatchSource for Tens {
///     type Out = u32;
///     type Plan = Range<u32>;
///
///     fn plan(&self, _: Transaction, last: Option<&Range<u32>>) -> Result<Option<Range<u32>>, Failure> {
///         let start = last.map_or(0, |last| last.end);
///         Ok((start < 100).then_some(start..start + 10))
///     }
///
///     fn emit(&self, _: Transaction, plan: &Range<u32>, out: &mut Records<u32>) -> Result<(), Failure> {
///         plan.clone().for_each(|number| out.push(number));
///         Ok(())
///     }
/// }
/// ```
pub trait BatchSource: Send + Sync + 'static {
    /// Its records.
    type Out: Tuple;
    /// Says what is in a batch. The last one that is committed is stored.
    type Plan: Tuple;

    /// Plans the batch after `last`. `None` ends the input.
    fn plan(
        &self,
        transaction: Transaction,
        last: Option<&Self::Plan>,
    ) -> Result<Option<Self::Plan>, Failure>;

    /// Gives all of a batch.
    fn emit(
        &self,
        transaction: Transaction,
        plan: &Self::Plan,
        records: &mut Records<Self::Out>,
    ) -> Result<(), Failure>;

    /// Whether there is a batch to plan. Until there is, it is asked at intervals of up to 20 ms.
    fn is_ready(&self, _transaction: Transaction) -> bool {
        true
    }

    /// Whether a replay emits the same plan again (transactional), or plans anew (opaque).
    fn replays_exactly(&self) -> bool {
        true
    }

    /// The transaction is decided, and will not be replayed.
    fn commit(&self, _transaction: u64) {}

    /// The transaction has reached its sinks, so its input can go. The latest is told again in
    /// each run that resumes.
    fn success(&self, _transaction: u64, _plan: Self::Plan) {}

    /// Whether its input ends. If not, its topology keeps state on disk.
    fn is_finite(&self) -> bool {
        false
    }
}

/// Runs a [`BatchSource`]. One task reads it.
pub struct Batches<B: BatchSource> {
    source: B,
    /// The plans that may be replayed, by their number.
    plans: Mutex<BTreeMap<u64, B::Plan>>,
}

/// The latest batch.
#[derive(Clone, Serialize, Deserialize)]
pub struct Emitted<P> {
    number: u64,
    transaction: u64,
    plan: P,
}

impl<B: BatchSource> Batches<B> {
    /// Wraps the source.
    pub fn new(source: B) -> Self {
        Self {
            source,
            plans: Mutex::default(),
        }
    }
}

impl<B: BatchSource> Source for Batches<B> {
    type Out = B::Out;
    type Partition = ();
    type Position = Option<Emitted<B::Plan>>;
    type Reader = Self::Position;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<Self::Position>) -> Result<Self::Reader, Failure> {
        Ok(from.flatten())
    }

    fn open_ahead(&self, (): &(), _: Option<Self::Position>) -> Result<Self::Reader, Failure> {
        Err(Failure::stop("a batch is planned only for its transaction"))
    }

    fn read(
        &self,
        last: &mut Self::Reader,
        records: &mut Records<B::Out>,
    ) -> Result<Next, Failure> {
        let number = last.as_ref().map_or(1, |last| last.number + 1);
        let transaction = records.transaction().unwrap_or(Transaction {
            id: number,
            attempt: 0,
        });
        let known = self.plans.lock().get(&number).cloned();
        let plan = match known {
            Some(plan) => plan,
            None if !self.source.is_ready(transaction) => return Ok(Next::Idle),
            None => match self
                .source
                .plan(transaction, last.as_ref().map(|last| &last.plan))?
            {
                Some(plan) if self.source.replays_exactly() => {
                    self.plans.lock().entry(number).or_insert(plan).clone()
                }
                Some(plan) => plan,
                None => return Ok(Next::Done),
            },
        };
        self.source.emit(transaction, &plan, records)?;
        records.end_transaction();
        *last = Some(Emitted {
            number,
            transaction: transaction.id,
            plan,
        });
        Ok(Next::More)
    }

    fn position(&self, last: &Self::Reader) -> Self::Position {
        last.clone()
    }

    fn committed(&self, (): &(), position: Self::Position) {
        if let Some(Emitted {
            number,
            transaction,
            plan,
        }) = position
        {
            self.plans.lock().retain(|&later, _| later > number);
            self.source.success(transaction, plan);
        }
    }

    fn commit(&self, transaction: u64) {
        self.source.commit(transaction);
    }

    fn replays_exactly(&self) -> bool {
        self.source.replays_exactly()
    }

    fn is_finite(&self) -> bool {
        self.source.is_finite()
    }
}

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rainband_core::{Failure, Next, Records, Source, Tuple};

/// A source of the tuples in a list, for a sink's own tests. They are numbered across runs, so a
/// later run reads only those that are new. Its clones share the list.
#[derive(Clone)]
pub struct Given<T> {
    tuples: Arc<Mutex<Vec<T>>>,
    ends: bool,
    per_transaction: usize,
}

impl<T: Tuple> Given<T> {
    /// All of them come in one transaction.
    pub fn of(tuples: impl IntoIterator<Item = T>) -> Self {
        Self {
            tuples: Arc::new(Mutex::new(Vec::from_iter(tuples))),
            ends: true,
            per_transaction: usize::MAX,
        }
    }

    /// At the end of the list, it waits for [`add`](Self::add).
    #[must_use]
    pub fn endless(self) -> Self {
        Self {
            ends: false,
            ..self
        }
    }

    /// Ends a transaction after each so many tuples.
    #[must_use]
    pub fn per_transaction(self, tuples: usize) -> Self {
        Self {
            per_transaction: tuples,
            ..self
        }
    }

    /// Adds to the list.
    pub fn add(&self, tuples: impl IntoIterator<Item = T>) {
        self.list().extend(tuples);
    }

    fn list(&self) -> MutexGuard<'_, Vec<T>> {
        self.tuples.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Tuple> Source for Given<T> {
    type Out = T;
    type Partition = ();
    type Position = usize;
    type Reader = usize;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<usize>) -> Result<usize, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut usize, records: &mut Records<T>) -> Result<Next, Failure> {
        for tuple in self.list().iter().skip(*next) {
            records.push(tuple.clone());
            *next += 1;
            if next.is_multiple_of(self.per_transaction) {
                records.end_transaction();
                return Ok(Next::More);
            }
        }
        Ok(if self.ends { Next::Done } else { Next::Idle })
    }

    fn position(&self, next: &usize) -> usize {
        *next
    }

    fn is_finite(&self) -> bool {
        self.ends
    }
}

//! Sinks: output that is committed with its transaction.

mod bolt;
mod commit;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use bolt::SinkBolt;
pub use commit::{Commit, Head};
pub(super) use commit::{Past, fallen_behind};

use super::Setup;
use crate::state::decode_all;
use crate::topology::{Failure, Locality};
use crate::tuple::Tuple;
use crate::txn::Transaction;

/// A place where output arrives exactly once. Each of its tasks is a *writer*.
///
/// For each transaction in which a writer gets tuples, it hears `begin`, `update` and `prepare`.
/// These change nothing that others see, as the transaction may yet be rolled back. What `prepare`
/// returns is stored with the transaction, and given to `commit` once that is decided, after a
/// crash too. Commits come in order of id, on another thread, and any method may block.
///
/// `commit` stores its [`Head`] with the data, atomically. From [`heads`](Self::heads) the engine
/// then knows what not to commit again.
///
/// ```
/// use std::sync::Mutex;
///
/// use rainband::{Commit, Failure, Head, Sink, Transaction};
///
/// /// Stands for a database, and its lock for a database transaction.
/// struct Sum(Mutex<(u64, Vec<Head>)>);
///
/// impl Sink for Sum {
///     type In = u64;
///     type Batch = u64;
///     type Prepared = u64;
///
///     fn begin(&self, _: Transaction, _writer: usize) -> Result<u64, Failure> {
///         Ok(0)
///     }
///
///     fn update(&self, sum: &mut u64, numbers: &[u64]) -> Result<(), Failure> {
///         *sum += numbers.iter().sum::<u64>();
///         Ok(())
///     }
///
///     fn prepare(&self, sum: u64) -> Result<u64, Failure> {
///         Ok(sum)
///     }
///
///     fn commit(&self, sum: u64, commit: &Commit) -> Result<(), Failure> {
///         let (total, heads) = &mut *self.0.lock().unwrap();
///         *total += sum;
///         heads.retain(|head| head.writer != commit.head().writer);
///         heads.push(commit.head());
///         Ok(())
///     }
///
///     fn heads(&self) -> Result<Vec<Head>, Failure> {
///         Ok(self.0.lock().unwrap().1.clone())
///     }
/// }
/// ```
pub trait Sink: Send + Sync + 'static {
    /// Its tuples.
    type In: Tuple;
    /// What one writer gathers in one attempt. A rollback drops it.
    type Batch: Send + 'static;
    /// What it will commit: rows, say, or the name of a finished file.
    type Prepared: Serialize + DeserializeOwned + 'static;

    /// Starts a writer's part of an attempt.
    fn begin(&self, transaction: Transaction, writer: usize) -> Result<Self::Batch, Failure>;

    /// Adds the writer's tuples: all at once, or in a long transaction a few thousand at a time.
    ///
    /// `Retry` rolls back and replays. So do `Reject` and a panic, after which the tuples come
    /// singly, and the one that fails is a dead letter. So check a tuple before adding it.
    fn update(&self, batch: &mut Self::Batch, tuples: &[Self::In]) -> Result<(), Failure>;

    /// Ends the writer's part. `Retry` rolls back and replays.
    fn prepare(&self, batch: Self::Batch) -> Result<Self::Prepared, Failure>;

    /// Makes the output visible. After `Retry` it is called again, unless `heads` shows that it
    /// did succeed. `Reject` makes all of `prepared` a dead letter; see also [`Commit::reject`].
    fn commit(&self, prepared: Self::Prepared, commit: &Commit<'_>) -> Result<(), Failure>;

    /// The last head that each writer has stored. A sink that is not durable has none.
    fn heads(&self) -> Result<Vec<Head>, Failure>;

    /// Runs once, before anything else does, to connect and to check the set-up. Any failure ends
    /// the run.
    fn start(&mut self, _setup: &Setup<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs when its heads are accepted and all of an earlier run's output is committed, before
    /// any `begin`. What that run prepared and never decided can now go.
    fn recovered(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs after the last commit of a run that has not failed.
    fn close(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether `heads` gives back what `commit` was given. If so, the engine notices when the sink
    /// has lost output. If not, a crash may repeat its last commits.
    fn keeps_heads(&self) -> bool {
        self.is_durable()
    }

    /// Whether a later result for a key takes the place of the earlier one. If so, a later run
    /// that adds to a window emits it again, whole; if not, see
    /// [`revise`](crate::Windowing::revise).
    fn replaces(&self) -> bool {
        false
    }

    /// For a slow sink: about how many tuples a writer should get in one transaction. The sources
    /// are held to that.
    fn transaction_limit(&self) -> usize {
        usize::MAX
    }

    /// Whether what it commits is still there for a later run. If so, state is kept on disk.
    fn is_durable(&self) -> bool {
        true
    }

    /// Where its writers can run on a cluster. By default they are in the worker that commits.
    fn locality(&self) -> Locality {
        Locality::default()
    }

    /// The tuple behind a row that it has given to [`Commit::reject`], so that the dead letter can
    /// be replayed. `None`, the default, if the row does not tell.
    fn reread(&self, _row: &Value) -> Option<Self::In> {
        None
    }

    /// Whether its output means nothing to another process, and so is not stored.
    #[doc(hidden)]
    const IN_PROCESS: bool = false;
}

/// A sink as step 5 sees it.
pub(crate) trait AnySink: Send + Sync {
    /// Returns whether the sink has stored the commit's head.
    fn commit(&self, stored: &[u8], commit: &Commit<'_>) -> Result<bool, Failure>;
    fn heads(&self) -> Result<Vec<Head>, Failure>;
    fn recovered(&self) -> Result<(), Failure>;
    fn close(&self) -> Result<(), Failure>;
    fn is_durable(&self) -> bool;
    fn transaction_limit(&self) -> usize;
    /// In a rehearsal: takes the tuples that have been committed.
    fn take_captured(&self) -> Option<Vec<Value>>;
}

impl<S: Sink> AnySink for SinkBolt<S> {
    fn commit(&self, stored: &[u8], commit: &Commit<'_>) -> Result<bool, Failure> {
        if let Some(captured) = &self.captured {
            let tuples: Vec<Value> = decode_all(stored).map_err(Failure::stop)?;
            captured.lock().extend(tuples);
            return Ok(false);
        }
        let prepared = || {
            let unreadable =
                |problem| Failure::stop(format_args!("cannot read its stored output: {problem}"));
            decode_all::<S::Prepared>(stored).map_err(unreadable)
        };
        match self.sink.commit(prepared()?, commit) {
            Err(Failure::Reject(cause)) => commit.reject(&prepared()?, cause).map(|()| false),
            other => other.map(|()| self.sink.keeps_heads()),
        }
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.real().map_or(Ok(Vec::new()), S::heads)
    }

    fn recovered(&self) -> Result<(), Failure> {
        self.real().map_or(Ok(()), S::recovered)
    }

    fn close(&self) -> Result<(), Failure> {
        self.real().map_or(Ok(()), S::close)
    }

    fn is_durable(&self) -> bool {
        self.real().is_some_and(S::is_durable)
    }

    fn transaction_limit(&self) -> usize {
        self.real().map_or(usize::MAX, S::transaction_limit).max(1)
    }

    fn take_captured(&self) -> Option<Vec<Value>> {
        Some(std::mem::take(&mut self.captured.as_ref()?.lock()))
    }
}

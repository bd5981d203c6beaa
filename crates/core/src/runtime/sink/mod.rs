//! Sinks: output that is committed with its transaction.

mod bolt;

use std::cell::Cell;
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use bolt::SinkBolt;

use super::Run;
use super::dead_letters::to_json;
use crate::state::decode;
use crate::topology::{Failure, TaskId};
use crate::tuple::{Tuple, fingerprint};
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

    /// Whether what it commits is still there for a later run. If so, state is kept on disk.
    fn is_durable(&self) -> bool {
        true
    }

    /// Whether its output means nothing to another process, and so is not stored.
    #[doc(hidden)]
    const IN_PROCESS: bool = false;
}

/// What a sink stores with each commit: whose output it holds, and how much of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The identity of the state that feeds the sink. It is below 2^53.
    pub state: u64,
    /// The index of the task that prepared the output.
    pub writer: usize,
    /// The transaction's id.
    pub transaction: u64,
}

/// What one call of [`Sink::commit`] is for.
pub struct Commit<'a> {
    run: &'a Run,
    component: usize,
    head: Head,
    /// Whether this commit may have been begun before.
    in_doubt: bool,
    rejected: Cell<u64>,
}

impl<'a> Commit<'a> {
    pub(super) fn new(run: &'a Run, component: usize, head: Head, in_doubt: bool) -> Self {
        Self {
            run,
            component,
            head,
            in_doubt,
            rejected: Cell::new(0),
        }
    }

    /// To be stored with the data, in place of this writer's last.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Makes a dead letter of a row that the database refuses. It is durable when this returns, and
    /// the rest can be committed without it.
    pub fn reject(&self, row: &impl Serialize, cause: impl Display) -> Result<(), Failure> {
        let Head {
            state,
            writer,
            transaction,
        } = self.head;
        let task = TaskId {
            component: self.component,
            index: writer,
        };
        let mut letter = self.run.letter(task, to_json(row), &format!("{cause:#}"));
        let number = self.rejected.replace(self.rejected.get() + 1);
        let row = fingerprint(&(&letter.component, row));
        letter.id = Some(format!("{state:x}-{transaction}-{writer}-{number}-{row:x}"));
        self.run
            .dead_letters
            .deliver(self.run, vec![letter], self.in_doubt)
            .map_err(Failure::retry)
    }
}

/// A sink as step 5 sees it.
pub(crate) trait AnySink: Send + Sync {
    fn commit(&self, stored: &[u8], commit: &Commit<'_>) -> Result<(), Failure>;
    fn heads(&self) -> Result<Vec<Head>, Failure>;
    fn is_durable(&self) -> bool;
}

impl<S: Sink> AnySink for S {
    fn commit(&self, stored: &[u8], commit: &Commit<'_>) -> Result<(), Failure> {
        let prepared = || {
            let unreadable =
                |problem| Failure::stop(format_args!("cannot read its stored output: {problem}"));
            decode::<S::Prepared>(&mut &*stored).map_err(unreadable)
        };
        match Sink::commit(self, prepared()?, commit) {
            Err(Failure::Reject(cause)) => commit.reject(&prepared()?, cause),
            other => other,
        }
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Sink::heads(self)
    }

    fn is_durable(&self) -> bool {
        Sink::is_durable(self)
    }
}

//! What a sink is told about each commit, and what it stores to make that happen once.

use std::cell::Cell;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::runtime::dead_letters::to_json;
use crate::runtime::{Held, Run};
use crate::topology::{Failure, TaskId};
use crate::tuple::fingerprint;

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

/// What one call of [`Sink::commit`](super::Sink::commit) is for.
pub struct Commit<'a> {
    run: &'a Run,
    component: usize,
    head: Head,
    /// `None` without transactions.
    past: Option<Past>,
    rejected: Cell<u64>,
}

#[derive(Clone, Copy)]
pub(in crate::runtime) struct Past {
    /// Whether this commit may have been begun before.
    pub in_doubt: bool,
    /// The last transaction whose head this writer is known to have stored.
    pub confirmed: Option<u64>,
}

/// For a sink that lacks a transaction that it had committed.
pub(in crate::runtime) fn fallen_behind(transaction: u64) -> Failure {
    Failure::stop(format_args!(
        "it no longer has transaction {transaction}, which it had committed; it has lost data, or \
         was restored, or is another place. Bring it back, or start with fresh state, or call \
         `adopt` on it, or run with `--adopt NAME`, to go on without that output"
    ))
}

impl<'a> Commit<'a> {
    pub(in crate::runtime) fn new(
        run: &'a Run,
        component: usize,
        head: Head,
        past: Option<Past>,
    ) -> Self {
        Self {
            run,
            component,
            head,
            past,
            rejected: Cell::new(0),
        }
    }

    /// To be stored with the data, in place of this writer's last.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Whether to write, given the head that is `stored` for this writer. Read that under the same
    /// lock as the write, and a process that was taken for dead can do no harm.
    ///
    /// It fails if the sink has lost an earlier commit, or if other state writes to it.
    pub fn is_due(&self, stored: Option<Head>) -> Result<bool, Failure> {
        let Some(Past { confirmed, .. }) = self.past else {
            return Ok(true);
        };
        let reached = stored.map_or(0, |stored| stored.transaction);
        let is_foreign = stored.is_some_and(|stored| stored.state != self.head.state);
        match confirmed {
            _ if is_foreign && (confirmed.is_some() || reached >= self.head.transaction) => Err(
                Failure::stop("a topology with other state has written to it, under the same name"),
            ),
            Some(confirmed) if reached < confirmed => Err(fallen_behind(confirmed)),
            _ => Ok(reached < self.head.transaction),
        }
    }

    /// Makes a dead letter of a row that the database refuses. It is durable when this returns, and
    /// the rest can be committed without it.
    pub fn reject(&self, row: &impl Serialize, cause: impl Display) -> Result<(), Failure> {
        self.reject_all([(row, cause)])
    }

    /// As [`reject`](Self::reject), for any number of rows at the cost of one.
    pub fn reject_all(
        &self,
        rows: impl IntoIterator<Item = (impl Serialize, impl Display)>,
    ) -> Result<(), Failure> {
        let Head {
            state,
            writer,
            transaction,
        } = self.head;
        let task = TaskId {
            component: self.component,
            index: writer,
        };
        let letter = |(row, cause)| {
            let mut letter = self.run.letter(task, to_json(&row), &format!("{cause:#}"));
            letter.held = Held::Output;
            let number = self.rejected.replace(self.rejected.get() + 1);
            let row = fingerprint(&(&letter.component, row));
            letter.id = Some(format!("{state:x}-{transaction}-{writer}-{number}-{row:x}"));
            letter
        };
        let letters: Vec<_> = rows.into_iter().map(letter).collect();
        if letters.is_empty() {
            return Ok(());
        }
        let in_doubt = self.past.is_some_and(|past| past.in_doubt);
        self.run
            .dead_letters
            .deliver(self.run, transaction, letters, in_doubt)
            .map_err(Failure::retry)
    }
}

//! What differs between the databases.
//!
//! A call fails with `Reject` only if the rows or keys that it was given are to blame. Anything
//! else is `Retry`, as even a missing table or a changed password can be mended under a running
//! topology. At the start, any failure ends the run.

use rainband_core::Failure;

use crate::row::{Cell, Row};
use crate::target::Target;

/// How the cause starts if a foreign key refuses a row. These are SQLite's own words.
pub(crate) const BROKEN_REFERENCE: &str = "FOREIGN KEY constraint failed";

pub(crate) type Call<'a> = &'a mut dyn FnMut(&mut dyn Connection) -> Result<(), Failure>;

/// Gets the index of a key, and the values in a row that has it.
pub(crate) type Found<'a> = &'a mut dyn FnMut(usize, &[Cell<'_>]) -> Result<(), Failure>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) trait Driver: Send + Sync {
    /// Names the database, with no secret.
    fn name(&self) -> &str;

    fn with(&self, access: Access, call: Call<'_>) -> Result<(), Failure>;
}

pub(crate) trait Connection {
    fn run(&mut self, statements: &str) -> Result<(), Failure>;

    /// For parameters that are text or integers, and columns that are 64-bit integers. SQLite numbers
    /// the parameters as they first appear, so `$1` must come before `$2`.
    fn numbers(&mut self, query: &str, parameters: &[Cell<'_>]) -> Result<Vec<Vec<i64>>, Failure>;

    /// In a transaction: makes a table, unless it is there or another process is making it.
    fn create(&mut self, table: &str, columns: &str) -> Result<(), Failure>;

    /// That what is asked of the table can be done.
    fn check(&mut self, target: &Target) -> Result<(), Failure>;

    /// Begins a transaction that writes, and is durable when it has committed.
    fn begin(&mut self) -> Result<(), Failure>;

    fn write(&mut self, target: &Target, rows: &[Row<'_>]) -> Result<(), Failure>;

    /// Has the `write`s of this transaction fail for what would otherwise fail its commit.
    fn check_at_once(&mut self) -> Result<(), Failure>;

    /// Whether a transaction is open, or may be.
    fn is_in_transaction(&self) -> bool;

    fn commit(&mut self) -> Result<(), Failure>;

    fn find(&mut self, target: &Target, keys: &[Row<'_>], found: Found<'_>) -> Result<(), Failure>;
}

impl dyn Driver {
    /// Failures get the database's name, except those that go to the dead letters.
    pub(crate) fn call<R>(
        &self,
        access: Access,
        call: impl FnOnce(&mut dyn Connection) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let (mut call, mut value) = (Some(call), None);
        let done = self.with(access, &mut |connection| {
            value = Some(call.take().expect("it is called once")(connection)?);
            Ok(())
        });
        match done {
            Ok(()) => Ok(value.expect("it was called")),
            Err(Failure::Retry(cause)) => {
                Err(Failure::retry(format_args!("{}: {cause}", self.name())))
            }
            Err(Failure::Stop(cause)) => {
                Err(Failure::stop(format_args!("{}: {cause}", self.name())))
            }
            Err(refusal) => Err(refusal),
        }
    }
}

impl dyn Connection + '_ {
    /// Commits if `work` gives true, and else rolls back.
    pub(crate) fn transaction(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let begun = self.begin().and_then(|()| work(self));
        match begun.and_then(|commits| Ok(commits && self.commit().map(|()| true)?)) {
            Ok(true) => Ok(()),
            other if !self.is_in_transaction() => other.map(drop),
            Err(lost @ Failure::Retry(_)) => Err(lost),
            other => self.run("ROLLBACK").and(other.map(drop)),
        }
    }
}

//! One writer's rows and its head, in one transaction of the database.

use rainband_core::{Commit, Failure};

use crate::driver::Connection;
use crate::heads::Heads;
use crate::row::Row;
use crate::search::Search;
use crate::target::Target;

pub(crate) struct Committing<'a> {
    /// Each with its rows.
    pub tables: &'a [(&'a Target, Vec<Row<'a>>)],
    pub heads: &'a Heads,
    pub commit: &'a Commit<'a>,
}

impl Committing<'_> {
    pub(crate) fn run(&self, connection: &mut dyn Connection) -> Result<(), Failure> {
        let write_all = |connection: &mut dyn Connection| {
            let mut tables = self.tables.iter();
            (tables.try_for_each(|(target, rows)| connection.write(target, rows))).map(|()| true)
        };
        match self.attempt(connection, write_all) {
            Err(Failure::Reject(_)) => {}
            done => return done,
        }

        // Rows that had passed fail now, so the table has changed meanwhile.
        self.search(connection).map_err(|failure| match failure {
            Failure::Reject(cause) => Failure::Retry(cause),
            other => other,
        })
    }

    fn search(&self, connection: &mut dyn Connection) -> Result<(), Failure> {
        let (mut search, mut is_lost) = (Search::new(self.tables), true);
        while std::mem::take(&mut is_lost) {
            self.attempt(connection, |connection| {
                is_lost = !search.write_what_passes(connection)?;
                if !is_lost {
                    self.commit.reject_all(search.letters())?;
                }
                Ok(!is_lost)
            })?;
        }
        Ok(())
    }

    /// Commits what `write` has done if that gives true, unless another process already has.
    fn attempt(
        &self,
        connection: &mut dyn Connection,
        write: impl FnOnce(&mut dyn Connection) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let head = self.commit.head();
        connection.transaction(|connection| {
            let stored = self.heads.lock(connection, head.writer)?;
            let commits = self.commit.is_due(stored)? && write(connection)?;
            if commits {
                self.heads.store(connection, head)?;
            }
            Ok(commits)
        })
    }
}

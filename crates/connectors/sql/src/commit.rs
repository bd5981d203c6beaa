//! One writer's rows and its head, in one transaction of the database.

use std::collections::BTreeMap;
use std::ops::Range;

use rainband_core::{Commit, Failure};

use crate::driver::Connection;
use crate::heads::Heads;
use crate::row::Row;
use crate::target::Target;

pub(crate) struct Committing<'a> {
    /// Each with its rows, which are numbered through all of them.
    pub tables: &'a [(&'a Target, Vec<Row<'a>>)],
    pub heads: &'a Heads,
    pub commit: &'a Commit<'a>,
}

/// The search for rows that are refused: a run of rows that fails is halved, and after one that
/// passes the next is twice as long.
struct Search {
    at: usize,
    step: usize,
    /// With their causes.
    refused: BTreeMap<usize, Box<str>>,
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

    /// Each table, with the number of its first row.
    fn numbered(&self) -> impl Iterator<Item = (usize, &Target, &[Row<'_>])> {
        self.tables.iter().scan(0, |next, (target, rows)| {
            *next += rows.len();
            Some((*next - rows.len(), *target, &rows[..]))
        })
    }

    fn row_count(&self) -> usize {
        self.tables.iter().map(|(_, rows)| rows.len()).sum()
    }

    fn row_as_json(&self, number: usize) -> Option<serde_json::Value> {
        self.numbered().find_map(|(first, target, rows)| {
            Some(rows.get(number - first)?.to_json(&target.columns))
        })
    }

    /// Leaves out those that have been refused.
    fn write_some(
        &self,
        connection: &mut dyn Connection,
        numbers: Range<usize>,
        search: &Search,
    ) -> Result<(), Failure> {
        self.numbered().try_for_each(|(first, target, rows)| {
            let own = numbers.start.max(first)..numbers.end.min(first + rows.len());
            let passed = own.filter(|number| !search.refused.contains_key(number));
            match &Vec::from_iter(passed.map(|number| rows[number - first]))[..] {
                [] => Ok(()),
                rows => connection.write(target, rows),
            }
        })
    }

    fn search(&self, connection: &mut dyn Connection) -> Result<(), Failure> {
        let mut search = Search {
            at: 0,
            step: self.row_count().div_ceil(2),
            refused: BTreeMap::new(),
        };
        let mut is_lost = true;
        while std::mem::take(&mut is_lost) {
            self.attempt(connection, |connection| {
                is_lost = !self.write_what_passes(connection, &mut search)?;
                if !is_lost {
                    let letters = search
                        .refused
                        .iter()
                        .map(|(&at, cause)| (self.row_as_json(at), cause));
                    self.commit.reject_all(letters)?;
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

    /// Returns false if a refusal has ended the whole transaction, as a trigger can in SQLite. The
    /// search then goes on in another.
    fn write_what_passes(
        &self,
        connection: &mut dyn Connection,
        search: &mut Search,
    ) -> Result<bool, Failure> {
        connection.check_at_once()?;
        self.write_some(connection, 0..search.at, search)?;
        while search.at < self.row_count() {
            search.step = search.step.min(self.row_count() - search.at);
            connection.run("SAVEPOINT rainband")?;
            match self.write_some(connection, search.at..search.at + search.step, search) {
                Ok(()) => {
                    connection.run("RELEASE rainband")?;
                    (search.at, search.step) = (search.at + search.step, 2 * search.step);
                    continue;
                }
                Err(Failure::Reject(cause)) if search.step == 1 => {
                    search.refused.insert(search.at, cause);
                    search.at += 1;
                }
                Err(Failure::Reject(_)) => search.step /= 2,
                Err(failure) => return Err(failure),
            }
            if !connection.is_in_transaction() {
                return Ok(false);
            }
            connection.run("ROLLBACK TO rainband; RELEASE rainband")?;
        }
        Ok(true)
    }
}

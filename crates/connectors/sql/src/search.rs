//! Finds the rows of a commit that the database refuses, and writes the others.
//!
//! A run of rows that fails is halved, and after one that passes the next is twice as long. A row
//! that lacks its parent is tried again after the others, since the parent may be among those.

use std::collections::{BTreeMap, HashMap};

use rainband_core::Failure;
use serde_json::Value;

use crate::driver::{BROKEN_REFERENCE, Connection};
use crate::row::{Cell, Row};
use crate::target::Target;

/// Rows are known by their numbers.
pub(crate) struct Search<'a> {
    rows: Vec<(&'a Target, Row<'a>)>,
    /// In the order in which they were written.
    passed: Vec<usize>,
    /// With their causes.
    refused: BTreeMap<usize, Box<str>>,
    round: Round,
}

/// One try for each of some rows.
struct Round {
    numbers: Vec<usize>,
    at: usize,
    step: usize,
    has_written: bool,
}

impl Round {
    fn of(numbers: Vec<usize>) -> Self {
        Self {
            step: numbers.len().div_ceil(2),
            numbers,
            at: 0,
            has_written: false,
        }
    }

    fn next_run(&self) -> &[usize] {
        &self.numbers[self.at..self.numbers.len().min(self.at + self.step)]
    }
}

impl<'a> Search<'a> {
    pub(crate) fn new(tables: &[(&'a Target, Vec<Row<'a>>)]) -> Self {
        let rows = tables
            .iter()
            .flat_map(|(target, rows)| rows.iter().map(|&row| (*target, row)));
        let rows = Vec::from_iter(rows);
        Self {
            round: Round::of((0..rows.len()).collect()),
            rows,
            passed: Vec::new(),
            refused: BTreeMap::new(),
        }
    }

    /// Each refused row, with its cause.
    pub(crate) fn letters(&self) -> impl Iterator<Item = (Value, &str)> {
        self.refused.iter().map(|(&number, cause)| {
            let (target, row) = self.rows[number];
            (row.to_json(&target.columns), &**cause)
        })
    }

    /// Returns false if a refusal has ended the whole transaction, as a trigger can in SQLite. The
    /// search then goes on in another.
    pub(crate) fn write_what_passes(
        &mut self,
        connection: &mut dyn Connection,
    ) -> Result<bool, Failure> {
        connection.check_at_once()?;
        self.write(connection, &self.passed)?;
        loop {
            let run = self.round.next_run().to_vec();
            if run.is_empty() && self.round.has_written {
                self.round = Round::of(self.orphans());
                continue;
            } else if run.is_empty() {
                return Ok(true);
            }
            connection.run("SAVEPOINT rainband")?;
            match self.write(connection, &run) {
                Ok(()) => {
                    connection.run("RELEASE rainband")?;
                    self.note_passed(run);
                    continue;
                }
                Err(Failure::Reject(cause)) if run.len() == 1 => {
                    self.refused.insert(run[0], cause);
                    (self.round.at, self.round.step) = (self.round.at + 1, 1);
                }
                Err(Failure::Reject(_)) => self.round.step = run.len() / 2,
                Err(failure) => return Err(failure),
            }
            if !connection.is_in_transaction() {
                return Ok(false);
            }
            connection.run("ROLLBACK TO rainband; RELEASE rainband")?;
        }
    }

    fn note_passed(&mut self, run: Vec<usize>) {
        let Round {
            at,
            step,
            has_written,
            ..
        } = &mut self.round;
        (*at, *step, *has_written) = (*at + run.len(), 2 * run.len(), true);
        for number in run {
            self.refused.remove(&number);
            self.passed.push(number);
        }
    }

    fn write(&self, connection: &mut dyn Connection, numbers: &[usize]) -> Result<(), Failure> {
        let target = |number: usize| self.rows[number].0;
        (numbers.chunk_by(|&a, &b| std::ptr::eq(target(a), target(b)))).try_for_each(|run| {
            let rows = Vec::from_iter(run.iter().map(|&number| self.rows[number].1));
            connection.write(target(run[0]), &rows)
        })
    }

    /// The rows that lack their parent, the last first. One whose key comes again is left out, or
    /// it would undo that later change.
    fn orphans(&self) -> Vec<usize> {
        let refused = self.refused.iter().rev();
        let mut orphans: Vec<_> = refused
            .filter(|&(&number, cause)| {
                cause.starts_with(BROKEN_REFERENCE) && !self.rows[number].1.is_delete
            })
            .map(|(&number, _)| number)
            .collect();
        if let Some(&first) = orphans.last() {
            let keyed =
                (first..self.rows.len()).filter_map(|number| Some((self.key(number)?, number)));
            let last: HashMap<_, _> = keyed.collect();
            orphans.retain(|&number| self.key(number).is_none_or(|key| last[&key] == number));
        }
        orphans
    }

    fn key(&self, number: usize) -> Option<(&str, Vec<u8>)> {
        let (target, row) = self.rows[number];
        (target.key_len > 0).then(|| {
            let mut cells = vec![Cell::Null; target.columns.len()];
            row.unpack(&mut cells);
            (&*target.table, Cell::pack(&cells[..target.key_len]))
        })
    }
}

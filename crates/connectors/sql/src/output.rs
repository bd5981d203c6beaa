//! What a sink of one table and a sink of several share, once they have started.

use std::sync::Arc;

use rainband_core::{Commit, Failure, Head, Setup};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};

use crate::Database;
use crate::commit::Committing;
use crate::driver::{Access, Driver};
use crate::heads::Heads;
use crate::row::Row;
use crate::target::Target;

/// A writer's part of a transaction stays near this size, so that a commit takes about a second.
pub(crate) const MOST_ROWS: usize = 200_000;

/// What is stored of one writer's transaction, for one table.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    table: String,
    columns: Vec<String>,
    rows: Bytes,
}

impl Prepared {
    pub(crate) fn new(target: &Target, rows: Vec<u8>) -> Self {
        Self {
            table: target.table.clone(),
            columns: target.columns.clone(),
            rows: rows.into(),
        }
    }

    fn is_for(&self, target: &Target) -> bool {
        (&self.table, &self.columns) == (&target.table, &target.columns)
    }
}

pub(crate) struct Output {
    driver: Arc<dyn Driver>,
    targets: Vec<Target>,
    pub heads: Heads,
}

impl Output {
    pub(crate) fn open(
        database: &Database,
        targets: &[Target],
        setup: &Setup<'_>,
    ) -> Result<Self, Failure> {
        // Each is kept until the next is open, so that they share their connections.
        let drivers = targets.iter().map(|target| database.open(target));
        let driver = (drivers.collect::<Result<Vec<_>, _>>()?.pop())
            .ok_or_else(|| Failure::stop("no table is named"))?;
        let heads = driver.call(Access::Write, |connection| {
            Heads::open(connection, targets, setup.name(), setup.state())
        })?;
        Ok(Self {
            driver,
            targets: targets.into(),
            heads,
        })
    }

    pub(crate) fn commit(&self, prepared: &[Prepared], commit: &Commit<'_>) -> Result<(), Failure> {
        let mut tables = Vec::new();
        for (at, prepared) in prepared.iter().enumerate() {
            match self.targets.get(at) {
                _ if prepared.rows.is_empty() => {}
                Some(target) if prepared.is_for(target) => {
                    tables.push((target, Row::all(&prepared.rows)));
                }
                _ => {
                    return Err(Failure::stop(format_args!(
                        "an earlier run left rows for {} ({}); run that build to its end first",
                        prepared.table,
                        prepared.columns.join(", ")
                    )));
                }
            }
        }
        let committing = Committing {
            tables: &tables,
            heads: &self.heads,
            commit,
        };
        (self.driver).call(Access::Write, |connection| committing.run(connection))?;
        self.heads.note(commit.head());
        Ok(())
    }

    pub(crate) fn stored_heads(&self) -> Result<Vec<Head>, Failure> {
        let mut stored = Vec::new();
        // A standby, which may be behind, refuses a transaction that could write.
        self.driver.call(Access::Write, |connection| {
            connection.transaction(|connection| {
                stored = self.heads.read(connection)?;
                Ok(false)
            })
        })?;
        stored.iter().for_each(|&head| self.heads.note(head));
        Ok(stored)
    }
}

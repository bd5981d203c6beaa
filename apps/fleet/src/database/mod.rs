//! One blocking interface over SQLite and PostgreSQL, so that each query is written once.
//!
//! `docs/fleet/design.md` has the SQL that both understand.

mod many;
mod params;
#[cfg(feature = "scale")]
mod postgres;
mod row;
mod sqlite;
mod transaction;

use std::fmt;
use std::ops::ControlFlow;

use anyhow::Result;
use params::Bound;
pub use params::{Param, Params};
pub(crate) use params::{named_params, positional_params as params};
pub use row::{Cell, Object, Row, word};
use rusqlite::types::FromSql;
use serde::de::DeserializeOwned;
pub use sqlite::SECURE_DELETE;
use transaction::Access;
pub use transaction::Transaction;

use crate::home::Home;

#[cfg(not(feature = "scale"))]
mod postgres {
    pub fn open(_: &str, _: &super::Schema) -> anyhow::Result<Box<dyn super::Driver>> {
        dedicated("")
    }

    pub fn dedicated(_: &str) -> anyhow::Result<Box<dyn super::Driver>> {
        anyhow::bail!("this build has no PostgreSQL: build it with the feature `scale`")
    }
}

/// Each has its own migrations and its own write lock, which on PostgreSQL has this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Master = 1,
    Office = 2,
    Records = 3,
}

#[derive(Clone, Copy)]
pub struct Schema {
    pub part: Part,
    /// In the data directory, if that is where it is kept.
    pub file: &'static str,
    /// In SQLite's words. The lines `-- sqlite:`, `-- postgres:` and `-- both:` say whom those that
    /// follow are for.
    pub migrations: &'static [&'static str],
}

impl Schema {
    fn missing_migrations(&self, stored: usize) -> Result<&[&str]> {
        let known = self.migrations.len();
        self.migrations.get(stored..).ok_or_else(|| {
            anyhow::anyhow!(
                "it has version {stored}, and this build knows only up to {known}; use a newer one"
            )
        })
    }

    /// The names that its migrations give to tables, in either dialect.
    fn table_names(&self) -> Vec<&'static str> {
        let name_in = |line: &'static str| {
            let starts = ["CREATE TABLE IF NOT EXISTS ", "CREATE TABLE ", "RENAME TO "];
            let (_, rest) = starts.iter().find_map(|start| line.split_once(start))?;
            rest.split([' ', '(', ';']).next()
        };
        let lines = self.migrations.iter().flat_map(|it| it.lines());
        lines.filter_map(name_in).collect()
    }
}

/// Each line of a migration, with the one dialect that it is for, if it is not for both.
fn lines_by_dialect(migration: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    migration.lines().scan(None, |dialect, line| {
        match line.trim() {
            "-- sqlite:" => *dialect = Some("sqlite"),
            "-- postgres:" => *dialect = Some("postgres"),
            "-- both:" => *dialect = None,
            _ => {}
        }
        Some((*dialect, line))
    })
}

/// The server cannot answer now, and may later.
#[derive(Debug)]
pub(crate) struct Away(pub String);

impl fmt::Display for Away {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Away {}

/// Whether the same call may work later. It then connects again by itself.
pub fn is_away(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<Away>())
}

type Visit<'a> = &'a mut dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>>;

trait Driver: Send {
    fn query(&self, sql: &str, bound: Bound<'_>, visit: Visit<'_>) -> Result<()>;
    fn execute(&self, sql: &str, bound: Bound<'_>) -> Result<usize>;
    fn batch(&self, sql: &str) -> Result<()>;
    fn begin(&self, access: Access) -> Result<()>;
    /// If it fails, [`roll_back`](Self::roll_back) follows.
    fn commit(&self) -> Result<()>;
    fn roll_back(&self);
    /// The query for the tables where the part is kept, and their columns, in order.
    fn columns_query(&self) -> String;
    fn sqlite(&self) -> Option<&rusqlite::Connection>;
}

/// One part of a service's data. On PostgreSQL it holds a connection only while that is in use.
pub struct Db {
    driver: Box<dyn Driver>,
    schema: Option<Schema>,
    /// How many transactions are open, one within the other.
    depth: std::cell::Cell<u32>,
}

impl Db {
    /// Runs those of the migrations that it has not had.
    pub fn open(home: &Home, schema: &Schema) -> Result<Self> {
        match &home.database {
            Some(url) => Self::open_at(url, schema),
            None => {
                let driver = sqlite::open(&home.data.join(schema.file), schema)?;
                Ok(Self::new(driver, Some(*schema)))
            }
        }
    }

    /// In PostgreSQL.
    pub fn open_at(url: &str, schema: &Schema) -> Result<Self> {
        Ok(Self::new(postgres::open(url, schema)?, Some(*schema)))
    }

    /// One connection of its own to PostgreSQL, as for a lock that lasts as long as that. It does not
    /// connect again, and runs no migrations.
    pub fn dedicated(url: &str) -> Result<Self> {
        Ok(Self::new(postgres::dedicated(url)?, None))
    }

    fn new(driver: Box<dyn Driver>, schema: Option<Schema>) -> Self {
        Self {
            driver,
            schema,
            depth: 0.into(),
        }
    }

    /// For what only SQLite has.
    pub fn sqlite(&self) -> Option<&rusqlite::Connection> {
        self.driver.sqlite()
    }

    pub fn is_postgres(&self) -> bool {
        self.sqlite().is_none()
    }

    pub fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if self.is_postgres() { postgres } else { sqlite }
    }

    /// Returns how many rows it has changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        params.bind(|bound| self.driver.execute(sql, bound))
    }

    /// Several statements.
    pub fn batch(&self, sql: &str) -> Result<()> {
        self.driver.batch(sql)
    }

    /// PostgreSQL's answer is read whole before the first row is visited.
    pub fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |row: &Row<'_>| visit(row).map(ControlFlow::Continue);
        params.bind(|bound| self.driver.query(sql, bound, &mut visit))
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, |row| read(row).map(|it| rows.push(it)))?;
        Ok(rows)
    }

    /// The first.
    pub fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut first = None;
        let mut visit = |row: &Row<'_>| {
            first = Some(read(row)?);
            Ok(ControlFlow::Break(()))
        };
        params.bind(|bound| self.driver.query(sql, bound, &mut visit))?;
        Ok(first)
    }

    /// The first column of the first row.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.row(sql, params, |row| row.get(0))
    }

    /// The first column.
    pub fn values<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    pub fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.row(sql, params, |_| Ok(()))?.is_some())
    }

    /// By the columns' names: see [`Row::object`].
    pub fn select<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, deserialize)
    }

    pub fn select_one<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        self.row(sql, params, deserialize)
    }

    /// This part's, by name, each with its columns. Whatever else is in the database is left out.
    pub fn tables(&self) -> Result<Vec<(String, Vec<String>)>> {
        let mut tables = Vec::<(String, Vec<String>)>::new();
        self.each(&self.driver.columns_query(), (), |row| {
            let (table, column): (String, String) = (row.get(0)?, row.get(1)?);
            match tables.last_mut() {
                Some((last, columns)) if *last == table => columns.push(column),
                _ => tables.push((table, vec![column])),
            }
            Ok(())
        })?;
        let own = Vec::from_iter(self.schema.iter().flat_map(Schema::table_names));
        tables.retain(|(name, _)| own.contains(&name.as_str()));
        Ok(tables)
    }
}

fn deserialize<T: DeserializeOwned>(row: &Row<'_>) -> Result<T> {
    Ok(serde_json::from_value(row.object()?.into())?)
}

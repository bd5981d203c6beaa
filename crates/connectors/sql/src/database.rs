//! The handle that makes sinks and look-ups.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rainband_core::{Failure, Key, Locality, Tuple};
use rainband_kit::Secret;

use crate::driver::{Access, Driver};
use crate::row::Fields;
use crate::target::{Action, Target};
use crate::{Aggregated, TableLookup, TableSink, TablesSink};

const DEFAULT_CONNECTIONS: usize = 8;

/// A database. Its clones, and all that they make, share one pool of connections. Nothing connects
/// until a topology starts.
///
/// A struct's fields go to the columns of their names, and a tuple's members to the columns in
/// order, the key's first.
#[derive(Clone)]
pub struct Database {
    settings: Settings,
    /// The connections close with the run.
    driver: Arc<Mutex<Option<Weak<dyn Driver>>>>,
}

#[derive(Clone)]
struct Settings {
    address: Address,
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    password: Option<Secret>,
    connections: usize,
    set_up: Vec<String>,
}

#[derive(Clone)]
enum Address {
    #[cfg(feature = "sqlite")]
    Sqlite(std::path::PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Secret),
}

/// The SQLite database in this file. It must be there, unless [`set_up`](Database::set_up) is used.
#[cfg(feature = "sqlite")]
pub fn sqlite(path: impl Into<std::path::PathBuf>) -> Database {
    Database::at(Address::Sqlite(path.into()))
}

/// The PostgreSQL database at this `postgres://` URL, which can be a [`Secret`]. What it leaves out
/// comes from the `PG` variables and the password file, as for `psql`.
#[cfg(feature = "postgres")]
pub fn postgres(url: impl Into<Secret>) -> Database {
    Database::at(Address::Postgres(url.into()))
}

/// The names of some columns.
pub trait Columns: IntoIterator<Item: Into<String>> {}

impl<C: IntoIterator<Item: Into<String>>> Columns for C {}

fn target(action: Action, table: &str, key: impl Columns, values: impl Columns) -> Target {
    let mut columns: Vec<_> = key.into_iter().map(Into::into).collect();
    let key_len = columns.len();
    columns.extend(values.into_iter().map(Into::into));
    Target {
        table: table.into(),
        columns,
        key_len,
        action,
    }
}

const NONE: [&str; 0] = [];

impl Database {
    fn at(address: Address) -> Self {
        Self::with(Settings {
            address,
            password: None,
            connections: DEFAULT_CONNECTIONS,
            set_up: Vec::new(),
        })
    }

    pub(crate) fn locality(&self) -> Locality {
        match self.settings.address {
            #[cfg(feature = "sqlite")]
            Address::Sqlite(_) => Locality::OneMachine,
            #[cfg(feature = "postgres")]
            Address::Postgres(_) => Locality::OneProcess,
        }
    }

    fn with(settings: Settings) -> Self {
        Self {
            settings,
            driver: Arc::default(),
        }
    }

    /// Sets the password for PostgreSQL, in place of any other.
    #[must_use]
    pub fn password(self, password: Secret) -> Self {
        Self::with(Settings {
            password: Some(password),
            ..self.settings
        })
    }

    /// Sets the most connections. The default is 8. SQLite has one more, for all writers.
    #[must_use]
    pub fn connections(self, connections: usize) -> Self {
        Self::with(Settings {
            connections,
            ..self.settings
        })
    }

    /// Adds statements to run at each start, such as `CREATE TABLE IF NOT EXISTS`.
    #[must_use]
    pub fn set_up(mut self, statements: impl Into<String>) -> Self {
        self.settings.set_up.push(statements.into());
        Self::with(self.settings)
    }

    /// A sink that adds a row for each tuple.
    pub fn insert<T: Tuple>(&self, table: &str, columns: impl Columns) -> TableSink<T> {
        TableSink::new(
            self,
            target(Action::Insert, table, NONE, columns),
            |tuple, row| row.put(tuple),
        )
    }

    /// A sink that adds a row for each tuple, or sets the `values` of the one that has its `key`.
    /// The key needs a unique index.
    pub fn upsert<T: Tuple>(
        &self,
        table: &str,
        key: impl Columns,
        values: impl Columns,
    ) -> TableSink<T> {
        TableSink::new(
            self,
            target(Action::Upsert, table, key, values),
            |tuple, row| row.put(tuple),
        )
    }

    /// A sink that deletes the rows that have each tuple's `key`.
    pub fn delete<T: Tuple>(&self, table: &str, key: impl Columns) -> TableSink<T> {
        TableSink::new(
            self,
            target(Action::Delete, table, key, NONE),
            |tuple, row| row.delete(tuple),
        )
    }

    /// A sink of keys with their new values. It upserts each, or for `None` deletes, in order.
    pub fn changes<K: Tuple, V: Tuple>(
        &self,
        table: &str,
        key: impl Columns,
        values: impl Columns,
    ) -> TableSink<(K, Option<V>)> {
        TableSink::new(
            self,
            target(Action::Change, table, key, values),
            |(key, value), row| match value {
                Some(value) => row.put_pair(key, value, Fields::Some),
                None => row.delete(key),
            },
        )
    }

    /// A sink for several tables, which are added with [`TablesSink::with`]. Readers see what a
    /// writer does to them in one transaction all at once.
    pub fn together<T: Tuple>(&self) -> TablesSink<T> {
        TablesSink::new(self)
    }

    /// A place for [`persistent_aggregate_in`](rainband_core::Grouped::persistent_aggregate_in): a
    /// row for each key, with the aggregator's partial result in the `values`.
    pub fn aggregates<K: Key, V: Tuple>(
        &self,
        table: &str,
        key: impl Columns,
        values: impl Columns,
    ) -> TableSink<(K, V), Aggregated> {
        TableSink::new(
            self,
            target(Action::Aggregate, table, key, values),
            |(key, value), row| row.put_pair(key, value, Fields::All),
        )
    }

    /// For [`look_up`](rainband_core::Grouped::look_up): the `values` in the row of a table or a view
    /// that has each `key`.
    pub fn look_up<K: Key, V: Tuple>(
        &self,
        table: &str,
        key: impl Columns,
        values: impl Columns,
    ) -> TableLookup<K, V> {
        TableLookup::new(self, target(Action::Find, table, key, values), None)
    }

    /// Connects, and checks the table.
    pub(crate) fn open(&self, target: &Target) -> Result<Arc<dyn Driver>, Failure> {
        target.validate()?;
        let driver = self.driver()?;
        let access = if target.action == Action::Find {
            Access::Read
        } else {
            Access::Write
        };
        driver.call(access, |connection| connection.check(target))?;
        Ok(driver)
    }

    fn driver(&self) -> Result<Arc<dyn Driver>, Failure> {
        let mut shared = self.driver.lock();
        if let Some(driver) = shared.as_ref().and_then(Weak::upgrade) {
            return Ok(driver);
        }
        let Settings {
            address,
            connections,
            set_up,
            ..
        } = &self.settings;
        let driver: Arc<dyn Driver> = match address {
            #[cfg(feature = "sqlite")]
            Address::Sqlite(path) => Arc::new(crate::sqlite::Sqlite::new(
                path,
                !set_up.is_empty(),
                *connections,
            )),
            #[cfg(feature = "postgres")]
            Address::Postgres(url) => Arc::new(crate::postgres::Postgres::new(
                url,
                &self.settings.password,
                *connections,
            )?),
        };
        for statements in set_up {
            driver.call(Access::Write, |connection| connection.run(statements))?;
        }
        *shared = Some(Arc::downgrade(&driver));
        Ok(driver)
    }
}

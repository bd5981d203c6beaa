use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use rainband_core::{
    AggregateStore, Commit, Failure, Head, Key, Locality, Lookup, Setup, Sink, Transaction, Tuple,
};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};

use crate::commit::Committing;
use crate::driver::{Access, Driver};
use crate::heads::Heads;
use crate::row::{Row, RowWriter};
use crate::target::{Action, Target};
use crate::{Database, TableLookup};

/// A writer's part of a transaction stays near this size, so that a commit takes about a second.
const MOST_ROWS: usize = 200_000;

type Encode<T> = fn(&T, &mut RowWriter<'_>) -> Result<(), Failure>;

/// Writes to a table, exactly once. A [`Database`] makes it.
pub struct TableSink<T, Use = ()> {
    database: Database,
    target: Target,
    encode: Encode<T>,
    driver: Option<Arc<dyn Driver>>,
    /// An aggregate's reader has them too.
    heads: Arc<OnceLock<Heads>>,
    /// Whether its rows have distinct keys and no order.
    sorts: bool,
    used_for: PhantomData<fn(Use)>,
}

/// Marks the sink that [`Database::aggregates`] makes.
pub enum Aggregated {}

/// What is stored of one writer's transaction.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    table: String,
    columns: Vec<String>,
    rows: Bytes,
}

impl<T, Use> TableSink<T, Use> {
    pub(crate) fn new(database: &Database, target: Target, encode: Encode<T>) -> Self {
        Self {
            database: database.clone(),
            target,
            encode,
            driver: None,
            heads: Arc::default(),
            sorts: false,
            used_for: PhantomData,
        }
    }

    pub(crate) fn sorted(self) -> Self {
        Self {
            sorts: true,
            ..self
        }
    }

    fn started(&self) -> (&Arc<dyn Driver>, &Heads) {
        self.driver
            .as_ref()
            .zip(self.heads.get())
            .expect("`start` comes first")
    }
}

impl<T: Tuple, Use: 'static> Sink for TableSink<T, Use> {
    type In = T;
    type Batch = Vec<u8>;
    type Prepared = Prepared;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let driver = self.database.open(&self.target)?;
        let heads = driver.call(Access::Write, |connection| {
            Heads::open(connection, &self.target, setup.name(), setup.state())
        })?;
        self.heads.get_or_init(|| heads);
        self.driver = Some(driver);
        Ok(())
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<Vec<u8>, Failure> {
        Ok(Vec::new())
    }

    fn update(&self, rows: &mut Vec<u8>, tuples: &[T]) -> Result<(), Failure> {
        let mut writer = RowWriter::new(&self.target, rows);
        tuples
            .iter()
            .try_for_each(|tuple| (self.encode)(tuple, &mut writer))
    }

    fn prepare(&self, rows: Vec<u8>) -> Result<Prepared, Failure> {
        Ok(Prepared {
            table: self.target.table.clone(),
            columns: self.target.columns.clone(),
            rows: if self.sorts { Row::sort(&rows) } else { rows }.into(),
        })
    }

    fn commit(&self, prepared: Prepared, commit: &Commit<'_>) -> Result<(), Failure> {
        let ((driver, heads), target) = (self.started(), &self.target);
        if (&prepared.table, &prepared.columns) != (&target.table, &target.columns) {
            return Err(Failure::stop(format_args!(
                "an earlier run left rows for {} ({}); run that build to its end first",
                prepared.table,
                prepared.columns.join(", ")
            )));
        }
        let rows = &Row::all(&prepared.rows);
        driver.call(Access::Write, |connection| {
            Committing {
                target,
                heads,
                commit,
                rows,
            }
            .run(connection)
        })?;
        heads.note(commit.head());
        Ok(())
    }

    fn reread(&self, row: &serde_json::Value) -> Option<T> {
        T::deserialize(row).ok()
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        let ((driver, heads), mut stored) = (self.started(), Vec::new());
        // A standby, which may be behind, refuses a transaction that could write.
        driver.call(Access::Write, |connection| {
            connection.transaction(|connection| {
                stored = heads.read(connection)?;
                Ok(false)
            })
        })?;
        stored.iter().for_each(|&head| heads.note(head));
        Ok(stored)
    }

    fn locality(&self) -> Locality {
        self.database.locality()
    }

    fn replaces(&self) -> bool {
        self.target.action != Action::Insert
    }

    fn transaction_limit(&self) -> usize {
        MOST_ROWS
    }
}

impl<K: Key, V: Tuple> AggregateStore<K, V> for TableSink<(K, V), Aggregated> {
    fn reader(&self) -> impl Lookup<K, V> + use<K, V> {
        let target = Target {
            action: Action::Find,
            ..self.target.clone()
        };
        TableLookup::new(&self.database, target, Some(self.heads.clone()))
    }
}

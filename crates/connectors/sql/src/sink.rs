use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use rainband_core::{
    AggregateStore, Commit, Failure, Head, Key, Locality, Lookup, Setup, Sink, Transaction, Tuple,
};

use crate::output::{MOST_ROWS, Output, Prepared};
use crate::row::{Row, RowWriter};
use crate::target::{Action, Target};
use crate::{Database, TableLookup};

type Encode<T> = fn(&T, &mut RowWriter<'_>) -> Result<(), Failure>;

/// Writes to a table, exactly once. A [`Database`] makes it.
pub struct TableSink<T, Use = ()> {
    database: Database,
    pub(crate) target: Target,
    pub(crate) encode: Encode<T>,
    /// An aggregate's reader has it too, for its heads.
    output: Arc<OnceLock<Output>>,
    used_for: PhantomData<fn(Use)>,
}

/// Marks the sink that [`Database::aggregates`] makes.
pub enum Aggregated {}

impl<T, Use> TableSink<T, Use> {
    pub(crate) fn new(database: &Database, target: Target, encode: Encode<T>) -> Self {
        Self {
            database: database.clone(),
            target,
            encode,
            output: Arc::default(),
            used_for: PhantomData,
        }
    }

    fn output(&self) -> &Output {
        self.output.get().expect("`start` comes first")
    }
}

impl<T: Tuple, Use: 'static> Sink for TableSink<T, Use> {
    type In = T;
    type Batch = Vec<u8>;
    type Prepared = Prepared;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let output = Output::open(&self.database, std::slice::from_ref(&self.target), setup)?;
        self.output.get_or_init(|| output);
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
        let rows = match self.target.action {
            Action::Aggregate => Row::sort(&rows),
            _ => rows,
        };
        Ok(Prepared::new(&self.target, rows))
    }

    fn commit(&self, prepared: Prepared, commit: &Commit<'_>) -> Result<(), Failure> {
        self.output().commit(&[prepared], commit)
    }

    fn reread(&self, row: &serde_json::Value) -> Option<T> {
        T::deserialize(row).ok()
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.output().stored_heads()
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
        TableLookup::new(&self.database, target, Some(self.output.clone()))
    }
}

//! A sink for several tables, which change in one transaction of the database.

use rainband_core::{Commit, Failure, Head, Locality, Setup, Sink, Transaction, Tuple};

use crate::output::{MOST_ROWS, Output, Prepared};
use crate::row::RowWriter;
use crate::target::{Action, Target};
use crate::{Database, TableSink};

type Encode<T> = Box<dyn Fn(&T, &Target, &mut Vec<u8>) -> Result<(), Failure> + Send + Sync>;

/// Writes to several tables, exactly once and atomically. [`Database::together`] makes it.
pub struct TablesSink<T> {
    database: Database,
    targets: Vec<Target>,
    encoders: Vec<Encode<T>>,
    output: Option<Output>,
}

impl<T> TablesSink<T> {
    pub(crate) fn new(database: &Database) -> Self {
        Self {
            database: database.clone(),
            targets: Vec::new(),
            encoders: Vec::new(),
            output: None,
        }
    }

    /// Adds a table of this database, which gets what `pick` makes of each tuple. A commit writes
    /// the tables in the order in which they were added.
    #[must_use]
    pub fn with<U: Tuple>(
        mut self,
        table: TableSink<U>,
        pick: impl Fn(&T) -> Option<U> + Send + Sync + 'static,
    ) -> Self {
        let encode = table.encode;
        self.targets.push(table.target);
        self.encoders.push(Box::new(move |tuple, target, rows| {
            pick(tuple).map_or(Ok(()), |row| {
                encode(&row, &mut RowWriter::new(target, rows))
            })
        }));
        self
    }

    fn output(&self) -> &Output {
        self.output.as_ref().expect("`start` comes first")
    }
}

impl<T: Tuple> Sink for TablesSink<T> {
    type In = T;
    type Batch = Vec<Vec<u8>>;
    type Prepared = Vec<Prepared>;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.output = Some(Output::open(&self.database, &self.targets, setup)?);
        Ok(())
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<Self::Batch, Failure> {
        Ok(vec![Vec::new(); self.targets.len()])
    }

    fn update(&self, tables: &mut Self::Batch, tuples: &[T]) -> Result<(), Failure> {
        let mut lengths = Vec::new();
        tuples.iter().try_for_each(|tuple| {
            lengths.clear();
            lengths.extend(tables.iter().map(Vec::len));
            let mut encoders = self.encoders.iter().zip(&self.targets).zip(&mut *tables);
            let encoded =
                encoders.try_for_each(|((encode, target), rows)| encode(tuple, target, rows));
            // A tuple that one table cannot take goes to none.
            if encoded.is_err() {
                (tables.iter_mut().zip(&lengths)).for_each(|(rows, &len)| rows.truncate(len));
            }
            encoded
        })
    }

    fn prepare(&self, tables: Self::Batch) -> Result<Self::Prepared, Failure> {
        let tables = self.targets.iter().zip(tables);
        Ok(tables.map(|(to, rows)| Prepared::new(to, rows)).collect())
    }

    fn commit(&self, prepared: Self::Prepared, commit: &Commit<'_>) -> Result<(), Failure> {
        self.output().commit(&prepared, commit)
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.output().stored_heads()
    }

    fn locality(&self) -> Locality {
        self.database.locality()
    }

    fn replaces(&self) -> bool {
        self.targets.iter().all(|to| to.action != Action::Insert)
    }

    fn transaction_limit(&self) -> usize {
        MOST_ROWS
    }
}

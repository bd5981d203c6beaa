use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use rainband_core::{Failure, Key, Lookup, Setup, Tuple};

use crate::Database;
use crate::driver::{Access, Connection, Driver};
use crate::output::Output;
use crate::row::{self, Fields, Row, RowWriter};
use crate::target::Target;

/// Finds rows by their key. [`Database::look_up`] makes it.
pub struct TableLookup<K, V> {
    database: Database,
    target: Target,
    /// Set if it reads an aggregate back, to what has the heads of its sink.
    output: Option<Arc<OnceLock<Output>>>,
    driver: Option<Arc<dyn Driver>>,
    types: PhantomData<fn(K, V)>,
}

impl<K, V> TableLookup<K, V> {
    pub(crate) fn new(
        database: &Database,
        target: Target,
        output: Option<Arc<OnceLock<Output>>>,
    ) -> Self {
        Self {
            database: database.clone(),
            target,
            output,
            driver: None,
            types: PhantomData,
        }
    }
}

impl<K: Key, V: Tuple> Lookup<K, V> for TableLookup<K, V> {
    fn start(&mut self, _: &Setup<'_>) -> Result<(), Failure> {
        self.driver = Some(self.database.open(&self.target)?);
        Ok(())
    }

    fn look_up(&self, keys: &[K]) -> Result<Vec<Option<V>>, Failure> {
        let (target, mut encoded) = (&self.target, Vec::new());
        let heads = self
            .output
            .as_deref()
            .and_then(|output| Some(&output.get()?.heads));
        let fields = heads.map_or(Fields::Some, |_| Fields::All);
        let mut writer = RowWriter::new(target, &mut encoded);
        keys.iter().try_for_each(|key| writer.find(key, fields))?;

        let mut values = vec![None; keys.len()];
        let driver = self.driver.as_ref().expect("`start` comes first");
        let mut find = |connection: &mut dyn Connection| {
            connection.find(
                target,
                &Row::all(&encoded),
                &mut |at, cells| match values[at].replace(row::read(
                    target.values(),
                    cells,
                    fields,
                )?) {
                    None => Ok(()),
                    Some(_) => Err(Failure::reject(format_args!(
                        "several rows of {} have its key",
                        target.table
                    ))),
                },
            )
        };
        driver.call(Access::Read, |connection| match heads {
            // A value from before a lost commit would spoil all that are made from it.
            Some(heads) => heads.guard(connection, find),
            None => find(connection),
        })?;
        Ok(values)
    }
}

//! Deletes any number of rows, without keeping a database's other writers waiting for long.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::types::Value;
use rusqlite::{Connection, ToSql, TransactionBehavior, params_from_iter};

const ROWS_AT_ONCE: usize = 500;
/// A writer that waits tries again after about as long as it has waited. So a rest of twice the
/// lock's time, and this much, is sure to let it in.
const LEAST_REST: Duration = Duration::from_millis(2);
/// Writers wait while the write-ahead log is emptied, so that waits no longer for readers.
const READERS_PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct Eraser<'a> {
    pub db: Connection,
    must_stop: &'a AtomicBool,
}

impl<'a> Eraser<'a> {
    pub(super) fn new(db: Connection, must_stop: &'a AtomicBool) -> Self {
        Self { db, must_stop }
    }

    /// The one value of an answer.
    pub(super) fn number(&self, query: &str, values: &[&dyn ToSql]) -> Result<Option<i64>> {
        let mut query = self.db.prepare_cached(query)?;
        Ok(query.query_row(values, |row| row.get(0))?)
    }

    /// Those that have this column.
    pub(super) fn tables_with(&self, column: &str) -> Result<Vec<String>> {
        self.names(
            "SELECT t.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c \
             WHERE t.type = 'table' AND c.name = ?",
            column,
        )
    }

    fn names(&self, query: &str, value: &str) -> Result<Vec<String>> {
        let mut query = self.db.prepare_cached(query)?;
        let names = query.query_map([value], |row| row.get(0))?;
        Ok(names.collect::<Result<_, _>>()?)
    }

    /// The condition's parameters are numbered.
    pub(super) fn erase(
        &mut self,
        table: &str,
        condition: &str,
        values: &[&dyn ToSql],
    ) -> Result<()> {
        let mut erase = || {
            let key = self.key_of(table)?;
            let (places, key) = (vec!["?"; key.len()].join(", "), key.join(", "));
            let find = format!("SELECT {key} FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE}");
            // A row may have changed since it was found.
            let delete =
                format!("DELETE FROM {table} WHERE ({condition}) AND ({key}) = ({places})");
            while self.erase_some(&find, &delete, values)? == ROWS_AT_ONCE {}
            anyhow::Ok(())
        };
        erase().with_context(|| format!("the table `{table}`"))
    }

    fn key_of(&self, table: &str) -> Result<Vec<String>> {
        let key = self.names(
            "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk",
            table,
        )?;
        Ok(if key.is_empty() {
            vec!["rowid".into()]
        } else {
            key
        })
    }

    /// The search, which may be long, takes no lock.
    fn erase_some(&mut self, find: &str, delete: &str, values: &[&dyn ToSql]) -> Result<usize> {
        ensure!(!self.must_stop.load(Relaxed), "it was called off");
        let keys: Vec<Vec<Value>> = {
            let mut find = self.db.prepare_cached(find)?;
            let columns = 0..find.column_count();
            let rows = find.query_map(values, |row| {
                columns.clone().map(|at| row.get(at)).collect()
            });
            rows?.collect::<Result<_, _>>()?
        };
        if keys.is_empty() {
            return Ok(0);
        }
        let change = (self.db).transaction_with_behavior(TransactionBehavior::Immediate)?;
        let locked = Instant::now();
        for key in &keys {
            let all = (values.iter().copied()).chain(key.iter().map(|it| it as &dyn ToSql));
            change
                .prepare_cached(delete)?
                .execute(params_from_iter(all))?;
        }
        change.commit()?;
        std::thread::sleep(2 * locked.elapsed() + LEAST_REST);
        Ok(keys.len())
    }

    /// The write-ahead log has earlier versions of pages. If a reader needs them, they stay until
    /// they are written over.
    pub(super) fn empty_log(self) -> Result<()> {
        // This one copies most of it, and holds up nobody.
        self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        self.db.busy_timeout(READERS_PATIENCE)?;
        Ok(self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

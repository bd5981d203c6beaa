//! Deletes any number of rows, without keeping a database's other writers waiting for long.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::types::Value;

use crate::database::{Cell, Db, Param, Row};

const ROWS_AT_ONCE: usize = 500;
/// A writer that waits tries again after about as long as it has waited. So a rest of twice the
/// lock's time, and this much, is sure to let it in.
const LEAST_REST: Duration = Duration::from_millis(2);
/// Writers wait while the write-ahead log is emptied, so that waits no longer for readers.
const READERS_PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct Eraser<'a> {
    pub db: Db,
    pub has_erased: bool,
    must_stop: &'a AtomicBool,
}

impl<'a> Eraser<'a> {
    pub(super) fn new(db: Db, must_stop: &'a AtomicBool) -> Self {
        Self {
            db,
            has_erased: false,
            must_stop,
        }
    }

    /// The one value of an answer.
    pub(super) fn number(&self, query: &str, values: &[&dyn Param]) -> Result<Option<i64>> {
        Ok(self.db.value::<Option<i64>>(query, values)?.flatten())
    }

    /// Those that have this column.
    pub(super) fn tables_with(&self, column: &str) -> Result<Vec<String>> {
        let mut tables = self.db.tables()?;
        tables.retain(|(_, columns)| columns.iter().any(|it| it == column));
        Ok(tables.into_iter().map(|(name, _)| name).collect())
    }

    /// The condition's parameters are numbered.
    pub(super) fn erase(
        &mut self,
        table: &str,
        condition: &str,
        values: &[&dyn Param],
    ) -> Result<()> {
        let mut erase = || loop {
            ensure!(!self.must_stop.load(Relaxed), "it was called off");
            let busy_for = match self.db.is_postgres() {
                true => self.erase_by_place(table, condition, values)?,
                false => self.erase_by_key(table, condition, values)?,
            };
            let Some(busy_for) = busy_for else {
                return Ok(());
            };
            self.has_erased = true;
            std::thread::sleep(2 * busy_for + LEAST_REST);
        };
        erase().with_context(|| format!("the table `{table}`"))
    }

    /// A row that changes meanwhile gets a new place, and is looked at again the next time. So is one
    /// that a writer has locked, as to wait for that could deadlock.
    fn erase_by_place(
        &self,
        table: &str,
        condition: &str,
        values: &[&dyn Param],
    ) -> Result<Option<Duration>> {
        let delete = format!(
            "WITH found AS (SELECT ctid AS place FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE}), \
             free AS (SELECT ctid AS place FROM {table} \
                 WHERE ctid = ANY (ARRAY (SELECT place FROM found)) FOR UPDATE SKIP LOCKED), \
             gone AS (DELETE FROM {table} WHERE ctid = ANY (ARRAY (SELECT place FROM free)) AND ({condition})) \
             SELECT count(*) FROM found"
        );
        let started = Instant::now();
        Ok((self.number(&delete, values)? > Some(0)).then(|| started.elapsed()))
    }

    /// SQLite has one lock for all writers. The search, which may be long, does not take it.
    fn erase_by_key(
        &self,
        table: &str,
        condition: &str,
        values: &[&dyn Param],
    ) -> Result<Option<Duration>> {
        let key = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk";
        let mut key = self.db.values::<String>(key, [table])?;
        if key.is_empty() {
            key.push("rowid".into());
        }
        let (width, names) = (key.len(), key.join(", "));
        let find = format!("SELECT {names} FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE}");
        let read = |row: &Row<'_>| (0..width).map(|at| row.get(at)).collect();
        let keys: Vec<Vec<Value>> = self.db.rows(&find, values, read)?;
        if keys.is_empty() {
            return Ok(None);
        }
        // A row may have changed since it was found.
        let places = vec!["?"; width].join(", ");
        let delete = format!("DELETE FROM {table} WHERE ({condition}) AND ({names}) = ({places})");
        let locked = self.db.write(|| {
            let locked = Instant::now();
            for key in &keys {
                let key = Vec::from_iter(key.iter().map(Cell::from));
                let all = (values.iter().copied()).chain(key.iter().map(|it| it as &dyn Param));
                self.db.execute(&delete, &Vec::from_iter(all)[..])?;
            }
            Ok(locked)
        })?;
        Ok(Some(locked.elapsed()))
    }

    /// SQLite's write-ahead log has earlier versions of pages. If a reader needs them, they stay
    /// until they are written over.
    pub(super) fn empty_log(self) -> Result<()> {
        let Some(file) = self.db.sqlite() else {
            return Ok(());
        };
        // This one copies most of it, and holds up nobody.
        file.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        file.busy_timeout(READERS_PATIENCE)?;
        Ok(file.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

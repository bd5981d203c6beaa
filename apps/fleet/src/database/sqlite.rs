//! A part in an SQLite file.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{CachedStatement, Connection, TransactionBehavior};

use super::row::Cells;
use super::{Access, Bound, Cell, Driver, Row, Schema, Visit, lines_by_dialect};

/// For every writer, so that a removed company leaves no old copy of a row in a file.
pub const SECURE_DELETE: &str = "PRAGMA secure_delete = ON";

/// Makes the file if need be.
pub(super) fn open(path: &Path, schema: &Schema) -> Result<Box<dyn Driver>> {
    let open = || {
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(30))?;
        db.set_prepared_statement_cache_capacity(64);
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        db.execute_batch(SECURE_DELETE)?;
        db.pragma_update(None, "foreign_keys", true)?;
        if version(&db)? != schema.migrations.len() {
            migrate(&mut db, schema)?;
        }
        anyhow::Ok(db)
    };
    Ok(Box::new(
        open().with_context(|| path.display().to_string())?,
    ))
}

fn version(db: &Connection) -> Result<usize> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// The version is read under the lock, as a command and the service may start together.
fn migrate(db: &mut Connection, schema: &Schema) -> Result<()> {
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in schema.missing_migrations(version(&change)?)? {
        let lines = lines_by_dialect(migration).filter(|(only, _)| *only != Some("postgres"));
        change.execute_batch(&Vec::from_iter(lines.map(|(_, line)| line)).join("\n"))?;
    }
    change.pragma_update(None, "user_version", schema.migrations.len() as u32)?;
    Ok(change.commit()?)
}

fn prepare<'a>(db: &'a Connection, sql: &str, bound: Bound<'_>) -> Result<CachedStatement<'a>> {
    let mut statement = db.prepare_cached(sql)?;
    for at in 0..statement.parameter_count() {
        let param = bound.find(at, statement.parameter_name(at + 1))?;
        statement.raw_bind_parameter(at + 1, param.cell())?;
    }
    Ok(statement)
}

impl Driver for Connection {
    fn query(&self, sql: &str, bound: Bound<'_>, visit: Visit<'_>) -> Result<()> {
        let mut statement = prepare(self, sql, bound)?;
        let is_change = !statement.readonly();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()?
            && visit(&Row(row))?.is_continue()
        {}
        // Only a change that is run to its end tells whether it has been stored.
        while is_change && rows.next()?.is_some() {}
        Ok(())
    }

    fn execute(&self, sql: &str, bound: Bound<'_>) -> Result<usize> {
        Ok(prepare(self, sql, bound)?.raw_execute()?)
    }

    fn batch(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn begin(&self, access: Access) -> Result<()> {
        self.batch(match access {
            Access::Read => "BEGIN",
            Access::Write => "BEGIN IMMEDIATE",
        })
    }

    fn commit(&self) -> Result<()> {
        self.batch("COMMIT")
    }

    fn roll_back(&self) {
        // Some errors have done so already.
        _ = self.batch("ROLLBACK");
    }

    fn columns_query(&self) -> String {
        "SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c \
         WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid"
            .into()
    }

    fn sqlite(&self) -> Option<&Connection> {
        Some(self)
    }
}

impl Cells for rusqlite::Row<'_> {
    fn name(&self, at: usize) -> Option<&str> {
        self.as_ref().column_name(at).ok()
    }

    fn cell(&self, at: usize) -> Result<Cell<'_>> {
        Ok(self.get_ref(at)?)
    }
}

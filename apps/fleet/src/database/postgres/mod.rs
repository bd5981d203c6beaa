//! A part in a PostgreSQL database.

mod connection;
mod dialect;
mod migrate;
mod pool;
mod values;

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use connection::Connection;
use pool::Pool;

use super::{Access, Bound, Driver, Part, Row, Schema, Visit};

/// The first key of each advisory lock, and the bytes of "flee". The second is a [`Part`], or 0 for
/// the migrations. `records/writers.sql` takes 4.
const LOCKS: i32 = i32::from_be_bytes(*b"flee");

struct Postgres {
    /// None if `held` is its own for good.
    pool: Option<Arc<Pool>>,
    part: Part,
    /// That of the open transaction. It is kept even if it breaks, so that no later statement of
    /// the transaction runs outside it.
    held: RefCell<Option<Connection>>,
}

pub(super) fn open(url: &str, schema: &Schema) -> Result<Box<dyn Driver>> {
    let pool = Pool::at(url);
    pool.once_for(schema.part, |connection| migrate::run(connection, schema))?;
    Ok(Box::new(Postgres {
        pool: Some(pool),
        part: schema.part,
        held: RefCell::default(),
    }))
}

pub(super) fn dedicated(url: &str) -> Result<Box<dyn Driver>> {
    Ok(Box::new(Postgres {
        pool: None,
        part: Part::Records,
        held: Some(Connection::open(url)?).into(),
    }))
}

/// Records are in the default one, where the topology's sink looks for them.
fn namespace(part: Part) -> Option<&'static str> {
    match part {
        Part::Master => Some("fleet_master"),
        Part::Office => Some("fleet_office"),
        Part::Records => None,
    }
}

impl Postgres {
    fn with<R>(&self, call: impl FnOnce(&mut Connection) -> Result<R>) -> Result<R> {
        match (&mut *self.held.borrow_mut(), &self.pool) {
            (Some(connection), _) => call(connection),
            (None, Some(pool)) => pool.with(call),
            (None, None) => unreachable!("a dedicated connection is never given back"),
        }
    }

    /// One whose transaction may still be open is closed instead.
    fn let_go(&self, has_ended: bool) {
        if let Some(pool) = &self.pool
            && let Some(connection) = self.held.take()
            && (has_ended || !connection.is_open())
        {
            pool.give_back(connection);
        }
    }
}

impl Driver for Postgres {
    fn query(&self, sql: &str, bound: Bound<'_>, visit: Visit<'_>) -> Result<()> {
        for row in self.with(|it| it.query(sql, bound))? {
            if visit(&Row(&row))?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn execute(&self, sql: &str, bound: Bound<'_>) -> Result<usize> {
        self.with(|it| it.execute(sql, bound))
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.with(|it| it.batch(sql))
    }

    fn begin(&self, access: Access) -> Result<()> {
        let begin = match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY".into(),
            // Each later statement sees all that the lock's last holder wrote. The time-out frees
            // the lock of a frozen process.
            Access::Write => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; \
                 SET LOCAL idle_in_transaction_session_timeout = '60s'; \
                 SELECT pg_advisory_xact_lock({LOCKS}, {})",
                self.part as i32
            ),
        };
        if let Some(pool) = &self.pool {
            self.held.replace(Some(pool.take()?));
        }
        self.batch(&begin).inspect_err(|_| self.roll_back())
    }

    fn commit(&self) -> Result<()> {
        // After a failed statement, `COMMIT` alone would roll back and report no error.
        self.batch("SELECT; COMMIT")?;
        self.let_go(true);
        Ok(())
    }

    fn roll_back(&self) {
        self.let_go(self.batch("ROLLBACK").is_ok());
    }

    fn columns_query(&self) -> String {
        let is_here = match namespace(self.part) {
            Some(name) => format!("relnamespace = '{name}'::regnamespace"),
            None => "pg_table_is_visible(pg_class.oid)".into(),
        };
        format!(
            "SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid \
             WHERE {is_here} AND relkind IN ('r', 'p') \
             AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum"
        )
    }

    fn sqlite(&self) -> Option<&rusqlite::Connection> {
        None
    }
}

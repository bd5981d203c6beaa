//! SQLite, with one connection that writes, as it takes one writer at a time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rainband_core::Failure;
use rainband_kit::Pool;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags, Statement};
use smallvec::SmallVec;

use crate::driver::{Access, BROKEN_REFERENCE, Call, Connection, Driver, Found};
use crate::row::{Cell, Kind, Row, time_text};
use crate::target::{Target, list, quote};

/// After this, another program's lock shows as trouble, and is waited for again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// Readers share the system's cache. Their own would be emptied by every commit.
const READER_SETTINGS: &str = "PRAGMA mmap_size = 2000000000";
/// One statement for many rows saves most of the work for each.
const ROWS_IN_A_STATEMENT: usize = 64;
const MOST_PARAMETERS: usize = 32_766;
/// With a write-ahead log, other programs can read while a commit is under way.
const WRITER_SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
    PRAGMA foreign_keys = ON; PRAGMA cache_size = -64000; PRAGMA temp_store = MEMORY";

pub(crate) struct Sqlite {
    path: PathBuf,
    name: String,
    creates: bool,
    writer: Pool<Session>,
    readers: Pool<Session>,
}

impl Sqlite {
    pub(crate) fn new(path: &Path, creates: bool, readers: usize) -> Self {
        Self {
            // The dot keeps names such as `:memory:` and `file:x` from meaning anything but a file.
            path: Path::new(".").join(path),
            name: format!("SQLite in {}", path.display()),
            creates,
            writer: Pool::new(1),
            readers: Pool::new(readers),
        }
    }

    fn connect(&self, settings: &str) -> Result<Session, Failure> {
        if !self.creates && self.path.try_exists().is_ok_and(|exists| !exists) {
            return Err(Failure::retry(
                "there is no such file; only a database with a `set_up` is made",
            ));
        }
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, self.creates);
        let db =
            rusqlite::Connection::open_with_flags(&self.path, flags).map_err(Failure::retry)?;
        (db.busy_timeout(BUSY_TIMEOUT)
            .and_then(|()| db.execute_batch(settings)))
        .map_err(Failure::retry)?;
        db.set_prepared_statement_cache_capacity(256);
        Ok(Session { db, orphans: None })
    }
}

impl Driver for Sqlite {
    fn name(&self) -> &str {
        &self.name
    }

    fn with(&self, access: Access, call: Call<'_>) -> Result<(), Failure> {
        let (pool, settings) = match access {
            Access::Read => (&self.readers, READER_SETTINGS),
            Access::Write => (&self.writer, WRITER_SETTINGS),
        };
        pool.with(|| self.connect(settings), |session| call(session))
    }
}

struct Session {
    db: rusqlite::Connection,

    /// While the culprit is sought: how many rows lacked their parent at first.
    orphans: Option<i64>,
}

fn blame(error: rusqlite::Error) -> Failure {
    match error.sqlite_error_code() {
        Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
            Failure::reject(error)
        }
        _ => Failure::retry(error),
    }
}

/// To the parameters after the first `before`.
#[inline]
fn bind(
    statement: &mut Statement<'_>,
    before: usize,
    cells: &[Cell<'_>],
    kinds: &[Kind],
) -> Result<(), Failure> {
    for (at, (&cell, &kind)) in (before + 1..).zip(cells.iter().zip(kinds)) {
        let mut bind = |value: ValueRef<'_>| statement.raw_bind_parameter(at, value).map_err(blame);
        match cell {
            Cell::Null => bind(ValueRef::Null),
            Cell::Bool(value) => bind(ValueRef::Integer(value.into())),
            Cell::Integer(value) => bind(ValueRef::Integer(value)),
            Cell::Float(value) if value.is_nan() => Err(Failure::reject("SQLite has no NaN")),
            Cell::Float(value) => bind(ValueRef::Real(value)),
            Cell::Time(millis) if kind == Kind::Integer => bind(ValueRef::Integer(millis)),
            Cell::Time(millis) => bind(ValueRef::Text(time_text(millis)?.as_bytes())),
            Cell::Large(digits) => Err(Failure::reject(format_args!(
                "{} is too large for an integer in SQLite",
                digits.escape_ascii()
            ))),
            _ if kind == Kind::Bytes
                && let Some(bytes) = cell.as_bytes() =>
            {
                bind(ValueRef::Blob(&bytes))
            }
            Cell::Text(text) | Cell::Json(text) => bind(ValueRef::Text(text)),
            Cell::Bytes(bytes) => bind(ValueRef::Blob(bytes)),
        }?;
    }
    Ok(())
}

fn cell(value: ValueRef<'_>) -> Cell<'_> {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(value) => Cell::Integer(value),
        ValueRef::Real(value) => Cell::Float(value),
        ValueRef::Text(text) => Cell::Text(text),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes),
    }
}

fn put(target: &Target, rows: usize) -> String {
    let row = format!("({})", list(&target.columns, |_| "?".into()));
    target.put(&format!("VALUES {}", list(0..rows, |_| row.clone())))
}

fn delete(target: &Target) -> String {
    format!(
        "DELETE FROM {} AS t WHERE {}",
        target.quoted_table(),
        target.has_key(|_| "?".into())
    )
}

/// It gives a key's index among so many, and then the values. `CROSS` keeps the keys as the outer
/// loop, and `+` has each compared as a parameter would be.
fn find(target: &Target, keys: usize) -> String {
    let parameters = list(target.key(), |_| "?".into());
    format!(
        "SELECT r.column1{} FROM (VALUES {}) AS r CROSS JOIN {} AS t ON {}",
        String::from_iter(
            target
                .values()
                .iter()
                .map(|column| format!(", t.{}", quote(column)))
        ),
        list(0..keys, |at| format!("({at}, {parameters})")),
        target.quoted_table(),
        target.has_key(|at| format!("+r.column{}", at + 2))
    )
}

impl Session {
    fn prepare(&self, statement: &str) -> Result<CachedStatement<'_>, Failure> {
        self.db
            .prepare_cached(statement)
            .map_err(|error| match error {
                // The statement is ours, and would only hide the cause.
                rusqlite::Error::SqlInputError { msg, .. } => Failure::retry(msg),
                other => Failure::retry(other),
            })
    }

    /// By the rules that give a declared type its affinity.
    fn kinds(&self, target: &Target) -> Result<Vec<Kind>, Failure> {
        let kind = |column: rusqlite::Column<'_>| match column.decl_type().map(str::to_uppercase) {
            Some(name) if name.contains("INT") => Kind::Integer,
            Some(name) if name.contains("BLOB") => Kind::Bytes,
            _ => Kind::Other,
        };
        Ok(self.prepare(&target.probe())?.columns().map(kind).collect())
    }

    fn count_orphans(&self) -> Result<i64, Failure> {
        let count = "SELECT count(*) FROM pragma_foreign_key_check";
        self.db
            .query_row(count, [], |row| row.get(0))
            .map_err(Failure::retry)
    }

    /// A function of a row's values, as in an index or a check, fails with the same general code
    /// as a statement whose table has gone. Only that one no longer compiles.
    fn blame_step(&self, statement: &str, error: rusqlite::Error) -> Failure {
        match error.sqlite_error_code() {
            Some(ErrorCode::Unknown) if self.db.prepare(statement).is_ok() => {
                Failure::reject(error)
            }
            _ => blame(error),
        }
    }

    /// Runs a statement for each `group` of rows, with the columns that have these `kinds`.
    fn execute(
        &self,
        text: &str,
        group: usize,
        kinds: &[Kind],
        rows: &[Row<'_>],
    ) -> Result<(), Failure> {
        let (mut statement, mut cells) = (self.prepare(text)?, vec![Cell::Null; kinds.len()]);
        for rows in rows.chunks_exact(group) {
            for (at, row) in rows.iter().enumerate() {
                row.unpack(&mut cells);
                bind(&mut statement, at * kinds.len(), &cells, kinds)?;
            }
            statement
                .raw_execute()
                .map_err(|error| self.blame_step(text, error))?;
        }
        Ok(())
    }

    fn write_rows(&self, target: &Target, rows: &[Row<'_>]) -> Result<(), Failure> {
        let (kinds, delete) = (self.kinds(target)?, delete(target));
        let group = ROWS_IN_A_STATEMENT.min(MOST_PARAMETERS / kinds.len());
        let (put_one, put_many) = (put(target, 1), put(target, group));
        for rows in rows.chunk_by(|a, b| a.is_delete == b.is_delete) {
            if rows[0].is_delete {
                self.execute(&delete, 1, &kinds[..target.key_len], rows)?;
            } else {
                self.execute(&put_many, group, &kinds, rows)?;
                self.execute(&put_one, 1, &kinds, rows.chunks_exact(group).remainder())?;
            }
        }
        Ok(())
    }

    fn find_rows(
        &self,
        target: &Target,
        keys: &[Row<'_>],
        found: Found<'_>,
    ) -> Result<(), Failure> {
        let group = ROWS_IN_A_STATEMENT.min(MOST_PARAMETERS / target.key_len);
        let (kinds, mut select) = (self.kinds(target)?, self.prepare(&find(target, group))?);
        let mut key = vec![Cell::Null; target.key_len];
        for (first, keys) in (0..).step_by(group).zip(keys.chunks(group)) {
            // A parameter that is left over is null, and finds nothing.
            if keys.len() < group {
                select.clear_bindings();
            }
            for (at, row) in keys.iter().enumerate() {
                row.unpack(&mut key);
                bind(&mut select, at * key.len(), &key, &kinds)?;
            }
            let mut rows = select.raw_query();
            while let Some(row) = rows.next().map_err(blame)? {
                let at: u32 = row.get(0).map_err(Failure::retry)?;
                let cells = (1..=target.values().len()).map(|at| cell(row.get_ref_unwrap(at)));
                found(first + at as usize, &SmallVec::<_, 8>::from_iter(cells))?;
            }
        }
        Ok(())
    }
}

impl Connection for Session {
    fn run(&mut self, statements: &str) -> Result<(), Failure> {
        self.db.execute_batch(statements).map_err(Failure::retry)
    }

    fn numbers(&mut self, query: &str, parameters: &[Cell<'_>]) -> Result<Vec<Vec<i64>>, Failure> {
        let mut statement = self.prepare(query)?;
        bind(
            &mut statement,
            0,
            parameters,
            &vec![Kind::Other; parameters.len()],
        )?;
        let columns = statement.column_count();
        let rows = statement
            .raw_query()
            .mapped(|row| (0..columns).map(|at| row.get(at)).collect());
        rows.collect::<Result<_, _>>().map_err(Failure::retry)
    }

    fn create(&mut self, table: &str, columns: &str) -> Result<(), Failure> {
        self.run(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"))
    }

    fn check(&mut self, target: &Target) -> Result<(), Failure> {
        self.kinds(target)?;
        let statements = [
            (target.puts(), put(target, 1)),
            (target.deletes(), delete(target)),
        ];
        let mut used = statements.iter().filter(|(is_used, _)| *is_used);
        used.try_for_each(|(_, statement)| self.prepare(statement).map(drop))
    }

    fn begin(&mut self) -> Result<(), Failure> {
        self.orphans = None;
        self.run("BEGIN IMMEDIATE")
    }

    fn write(&mut self, target: &Target, rows: &[Row<'_>]) -> Result<(), Failure> {
        self.write_rows(target, rows)?;
        match self.orphans {
            Some(before) if self.count_orphans()? > before => {
                Err(Failure::reject(BROKEN_REFERENCE))
            }
            _ => Ok(()),
        }
    }

    /// SQLite cannot check a deferred key early, and counting reads whole tables.
    fn check_at_once(&mut self) -> Result<(), Failure> {
        let deferred = "SELECT 1 FROM sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%'";
        let has_deferred = !self.numbers(deferred, &[])?.is_empty();
        self.orphans = has_deferred.then(|| self.count_orphans()).transpose()?;
        Ok(())
    }

    fn is_in_transaction(&self) -> bool {
        !self.db.is_autocommit()
    }

    fn commit(&mut self) -> Result<(), Failure> {
        self.db.execute_batch("COMMIT").map_err(blame)
    }

    /// One transaction takes the lock once for all keys.
    fn find(&mut self, target: &Target, keys: &[Row<'_>], found: Found<'_>) -> Result<(), Failure> {
        let _ends_when_dropped = self.db.unchecked_transaction().map_err(Failure::retry)?;
        self.find_rows(target, keys, found)
    }
}

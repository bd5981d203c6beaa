//! What the SQLite files have in common: migrations, and answers by their columns' names.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::time::to_timestamp;

/// For every writer, so that a removed company leaves no old copy of a row in a file.
pub const SECURE_DELETE: &str = "PRAGMA secure_delete = ON";

/// Opens a file, or makes it, and runs those of the migrations that it has not had.
pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let open = || {
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(30))?;
        db.set_prepared_statement_cache_capacity(64);
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        db.execute_batch(SECURE_DELETE)?;
        if version(&db)? != migrations.len() {
            migrate(&mut db, migrations)?;
        }
        anyhow::Ok(db)
    };
    open().with_context(|| path.display().to_string())
}

fn version(db: &Connection) -> Result<usize> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// The version is read under the lock, as a command and the service may start together.
fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<()> {
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (stored, known) = (version(&change)?, migrations.len());
    let Some(missing) = migrations.get(stored..) else {
        bail!("it has version {stored}, and this build knows only up to {known}; use a newer one");
    };
    missing
        .iter()
        .try_for_each(|sql| change.execute_batch(sql))?;
    change.pragma_update(None, "user_version", known as u32)?;
    Ok(change.commit()?)
}

/// A row of an answer, by its columns' names.
pub type Object = Map<String, Value>;

/// A column's name says what it holds: `…time` a time, `is_…` a truth, and `…histogram` and
/// `…json` JSON.
pub fn select<T: DeserializeOwned>(
    db: &Connection,
    query: &str,
    parameters: impl Params,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(query)?;
    let names = Vec::from_iter(statement.column_names().map(String::from));
    let rows = statement.query_and_then(parameters, |row| {
        let cell = |(at, name): (usize, &String)| Ok((name.clone(), json(name, row.get_ref(at)?)?));
        let object: Result<Object> = names.iter().enumerate().map(cell).collect();
        Ok(serde_json::from_value(object?.into())?)
    })?;
    rows.collect()
}

/// The first row of an answer.
pub fn select_one<T: DeserializeOwned>(
    db: &Connection,
    query: &str,
    parameters: impl Params,
) -> Result<Option<T>> {
    Ok(select(db, query, parameters)?.into_iter().next())
}

/// The stored form of a variant that has no fields.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .into()
}

fn json(name: &str, cell: ValueRef<'_>) -> Result<Value> {
    Ok(match cell {
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
        ValueRef::Integer(time) if name.ends_with("time") => to_timestamp(time).to_string().into(),
        ValueRef::Integer(truth) if name.starts_with("is_") => (truth != 0).into(),
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) if name.ends_with("histogram") || name.ends_with("json") => {
            serde_json::from_slice(text)?
        }
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
    })
}

//! Copies the three SQLite databases of a directory into PostgreSQL, in one transaction.

use anyhow::{Context, Result, ensure};
use rusqlite::types::Value;

use crate::database::{Cell, Db, Param};
use crate::home::Home;
use crate::master::Store;
use crate::office::Office;
use crate::records;

/// A statement is sent when it has this many values, or bytes.
const VALUES_AT_ONCE: usize = 4000;
const BYTES_AT_ONCE: usize = 8 << 20;
/// Changes with whatever the topology, a command or a user does.
const PROGRESS: &str = "SELECT concat_ws(' ', ?, (SELECT sum(transaction_id) FROM rainband_heads), \
    (SELECT max(serial) FROM revisions), (SELECT max(id) FROM audit), (SELECT max(id) FROM users))";

fn open(home: &Home) -> Result<[Db; 3]> {
    let (store, office) = (Store::open(home)?, Office::open(home)?);
    Ok([store.0, office.0, records::open(home)?])
}

/// Nothing may be writing to `from`. The database must be empty, or have an earlier copy of the same
/// directory that has not been used since. Ids, serials and the sink's head stay as they are.
pub fn copy_databases(from: &Home, to: &Home) -> Result<()> {
    ensure!(
        from.database.is_none() && to.database.is_some(),
        "only a directory's databases can be copied, and only to PostgreSQL"
    );
    let origin = from.data.canonicalize()?.display().to_string();
    let (sources, targets) = (open(from)?, open(to)?);
    let mut tables = Vec::new();
    for source in &sources {
        tables.extend(source.tables()?.into_iter().map(|it| (source, it)));
    }
    // The directory must not pass for the database, whose raw log it could then use.
    tables.retain(|(_, (name, _))| name != "installation");
    // Any part's connection reaches all tables.
    let [target, ..] = &targets;
    let progress = || target.value::<String>(PROGRESS, [&origin]);
    target.write(|| {
        let names = Vec::from_iter(tables.iter().map(|(_, (name, _))| name.as_str()));
        let all = names.join(", ");
        // The rows are on their way for as long as the disk takes to read them.
        target.batch(&format!(
            "SET LOCAL idle_in_transaction_session_timeout = 0; LOCK {all}; \
             CREATE TABLE IF NOT EXISTS fleet_master.last_copy (progress text)"
        ))?;
        if target.value("SELECT progress FROM last_copy", ())? != progress()? {
            require_empty(target, &names)?;
        }
        target.batch(&format!("TRUNCATE last_copy, {all}"))?;
        for has_parent in [false, true] {
            for (source, (name, columns)) in &tables {
                if source.exists("SELECT 1 FROM pragma_foreign_key_list(?)", [name])? == has_parent
                {
                    copy_table(source, target, name, columns)
                        .with_context(|| format!("the table `{name}`"))?;
                }
            }
        }
        (sources.iter()).try_for_each(|source| copy_sequences(source, target))?;
        target.execute("INSERT INTO last_copy VALUES (?)", [progress()?])?;
        // Or the first plans would be for empty tables.
        target.batch(&format!("SET LOCAL statement_timeout = 0; ANALYZE {all}"))
    })
}

fn require_empty(target: &Db, tables: &[&str]) -> Result<()> {
    for table in tables.iter().chain(&["owner"]) {
        ensure!(
            !target.exists(&format!("SELECT 1 FROM {table} LIMIT 1"), ())?,
            "the database is in use, as `{table}` has rows; give a new one"
        );
    }
    Ok(())
}

/// The triggers must not log again what the log that is copied has.
fn copy_table(source: &Db, target: &Db, table: &str, columns: &[String]) -> Result<()> {
    let names = Vec::from_iter(columns.iter().map(|it| format!("\"{it}\""))).join(", ");
    let insert = |values: Vec<Value>| {
        let row = format!("({})", vec!["?"; columns.len()].join(", "));
        let rows = vec![row; values.len() / columns.len()].join(", ");
        let cells = Vec::from_iter(values.iter().map(Cell::from));
        let cells = Vec::from_iter(cells.iter().map(|it| it as &dyn Param));
        let insert = format!("INSERT INTO {table} ({names}) VALUES {rows}");
        target.execute(&insert, &cells[..]).map(drop)
    };
    target.batch(&format!("ALTER TABLE {table} DISABLE TRIGGER USER"))?;
    let (mut values, mut bytes) = (Vec::new(), 0);
    source.each(&format!("SELECT {names} FROM {table}"), (), |row| {
        for at in 0..columns.len() {
            bytes += row.cell(at)?.as_bytes().map_or(0, <[u8]>::len);
            values.push(row.get(at)?);
        }
        if values.len() >= VALUES_AT_ONCE || bytes >= BYTES_AT_ONCE {
            bytes = 0;
            insert(std::mem::take(&mut values))?;
        }
        Ok(())
    })?;
    if !values.is_empty() {
        insert(values)?;
    }
    target.batch(&format!("ALTER TABLE {table} ENABLE TRIGGER USER"))
}

/// They may be past the last row, and no id is used twice.
fn copy_sequences(source: &Db, target: &Db) -> Result<()> {
    let all = "SELECT s.name, c.name, seq FROM sqlite_sequence AS s, pragma_table_info(s.name) AS c \
        WHERE c.pk AND seq > 0";
    source.each(all, (), |row| {
        let set = "SELECT setval(pg_get_serial_sequence(?, ?), ?)";
        (target.exists(set, [row.cell(0)?, row.cell(1)?, row.cell(2)?])).map(drop)
    })
}

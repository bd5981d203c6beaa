//! A company's rows of the records and of the office, in the order of their keys.

use std::io::Write;

use anyhow::{Context, Result};
use fleet_sheets::{Cell, CsvWriter};
use rusqlite::types::Value;

use super::Archive;
use crate::database::{self, Db, Params, params};
use crate::master::Id;
use crate::time::to_timestamp;

/// Each with the rest of its key.
const BY_VEHICLE: [(&str, &str); 5] = [
    ("live", "vehicle"),
    ("violations", "start_time, kind, zone, driver"),
    ("visits", "start_time, zone, driver"),
    ("legs", "start_time, is_trip"),
    ("time_chart", "start_time"),
];
/// Each with the column by which it is read in slices, and a value before all of that's.
const BY_COMPANY: [(&str, &str, Value); 2] = [
    ("work_sheets", "date", Value::Text(String::new())),
    ("hours", "start_time", Value::Integer(0)),
];
/// The columns are named, so that no secret that is added later gets in.
const OFFICE: [(&str, &str); 4] = [
    ("users", "id, email, name, role, language, seen_time"),
    ("keys", "id, name, role, start_time, seen_time"),
    ("subscribers", "id, channel, address, kinds_json, language"),
    (
        "audit",
        "time, actor, address, action, path, details, is_refused",
    ),
];
const ACKNOWLEDGEMENTS: &str = "vehicle, start_time, kind, zone, driver, time, actor, note";

pub(super) fn write_office(
    office: &Db,
    records: &Db,
    company: Id,
    archive: &mut Archive<'_>,
) -> Result<()> {
    let tables = OFFICE.map(|(table, columns)| (office, table, columns, "id"));
    let last = (records, "acknowledgements", ACKNOWLEDGEMENTS, "serial");
    for (db, table, columns, key) in tables.into_iter().chain([last]) {
        let query = format!("SELECT {columns} FROM {table} WHERE company = ? ORDER BY +{key}");
        let mut csv = archive.start_table(&format!("office/{table}"), columns.split(", "))?;
        copy(db, &query, [company], &mut csv)?;
        csv.finish()?;
    }
    Ok(())
}

pub(super) fn write_records(
    db: &Db,
    company: Id,
    vehicles: &[Id],
    archive: &mut Archive<'_>,
) -> Result<()> {
    let tables = db.tables()?;
    let columns = |table: &str| {
        let found = tables.iter().find(|(name, _)| name == table);
        let (_, columns) = found.with_context(|| format!("there is no table `{table}`"))?;
        anyhow::Ok(columns.iter().map(String::as_str))
    };
    for (table, key) in BY_VEHICLE {
        let query = format!("SELECT * FROM {table} WHERE vehicle = ? ORDER BY {key}");
        let mut csv = archive.start_table(&format!("records/{table}"), columns(table)?)?;
        for vehicle in vehicles {
            copy(db, &query, [vehicle], &mut csv)?;
        }
        csv.finish()?;
    }
    for (table, column, mut slice) in BY_COMPANY {
        let rows = format!("FROM {table} WHERE company = ? AND {column}");
        let next = format!("SELECT {column} {rows} > ? ORDER BY {column} LIMIT 1");
        let query = format!("SELECT * {rows} = ? ORDER BY vehicle, driver");
        let mut csv = archive.start_table(&format!("records/{table}"), columns(table)?)?;
        while let Some(found) = db.value(&next, params![company, database::Cell::from(&slice)])? {
            slice = found;
            let at = database::Cell::from(&slice);
            copy(db, &query, params![company, at], &mut csv)?;
        }
        csv.finish()?;
    }
    Ok(())
}

fn copy(db: &Db, query: &str, values: impl Params, csv: &mut CsvWriter<impl Write>) -> Result<()> {
    use database::Cell as Stored;
    let (mut are_times, mut cells) = (Vec::new(), Vec::new());
    db.each(query, values, |row| {
        if are_times.is_empty() {
            are_times.extend(row.names().iter().map(|it| it.ends_with("time")));
        }
        cells.clear();
        for (at, &is_time) in are_times.iter().enumerate() {
            cells.push(match row.cell(at)? {
                Stored::Null | Stored::Blob(_) => Cell::Empty,
                Stored::Integer(time) if is_time => Cell::Text(to_timestamp(time).to_string()),
                Stored::Integer(number) => Cell::Number(number as f64),
                Stored::Real(number) => Cell::Number(number),
                Stored::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
            });
        }
        Ok(csv.push(&cells)?)
    })
}

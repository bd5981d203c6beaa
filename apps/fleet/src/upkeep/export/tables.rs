//! A company's rows of the records and of the office.

use std::io::Write;

use anyhow::Result;
use fleet_sheets::{Cell, CsvWriter};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Params, Statement, params};

use super::Archive;
use crate::master::Id;
use crate::time::to_timestamp;

const BY_VEHICLE: [&str; 5] = ["live", "violations", "visits", "legs", "time_chart"];
/// Each with the column by which it is read in slices.
const BY_COMPANY: [(&str, &str); 2] = [("work_sheets", "date"), ("hours", "start_time")];
/// The columns are named, so that no secret that is added later gets in.
const OFFICE: [(&str, &str); 5] = [
    ("users", "id, email, name, role, language, seen_time"),
    ("keys", "id, name, role, start_time, seen_time"),
    ("subscribers", "id, channel, address, kinds_json, language"),
    (
        "acknowledgements",
        "vehicle, start_time, kind, zone, driver, time, actor, note",
    ),
    (
        "audit",
        "time, actor, address, action, path, details, is_refused",
    ),
];

pub(super) fn write_office(db: &Connection, company: Id, archive: &mut Archive<'_>) -> Result<()> {
    for (table, columns) in OFFICE {
        let mut query = db.prepare(&format!("SELECT {columns} FROM {table} WHERE company = ?"))?;
        let mut csv = archive.start_table(&format!("office/{table}"), query.column_names())?;
        copy(&mut query, [company], &mut csv)?;
        csv.finish()?;
    }
    Ok(())
}

pub(super) fn write_records(
    db: &Connection,
    company: Id,
    vehicles: &[Id],
    archive: &mut Archive<'_>,
) -> Result<()> {
    for table in BY_VEHICLE {
        let mut query = db.prepare(&format!("SELECT * FROM {table} WHERE vehicle = ?"))?;
        let mut csv = archive.start_table(&format!("records/{table}"), query.column_names())?;
        for vehicle in vehicles {
            copy(&mut query, [vehicle], &mut csv)?;
        }
        csv.finish()?;
    }
    for (table, column) in BY_COMPANY {
        let rows = format!("FROM {table} WHERE company = ? AND {column}");
        let mut next = db.prepare(&format!("SELECT min({column}) {rows} > ?"))?;
        let mut query = db.prepare(&format!("SELECT * {rows} = ?"))?;
        let mut csv = archive.start_table(&format!("records/{table}"), query.column_names())?;
        let mut slice = Value::Integer(0);
        while let Some(found) = next.query_row(params![company, slice], |row| row.get(0))? {
            slice = found;
            copy(&mut query, params![company, slice], &mut csv)?;
        }
        csv.finish()?;
    }
    Ok(())
}

fn copy(
    query: &mut Statement<'_>,
    values: impl Params,
    csv: &mut CsvWriter<impl Write>,
) -> Result<()> {
    let are_times = Vec::from_iter(query.column_names().map(|it| it.ends_with("time")));
    let (mut rows, mut cells) = (query.query(values)?, Vec::new());
    while let Some(row) = rows.next()? {
        cells.clear();
        for (at, &is_time) in are_times.iter().enumerate() {
            cells.push(match row.get_ref(at)? {
                ValueRef::Null | ValueRef::Blob(_) => Cell::Empty,
                ValueRef::Integer(time) if is_time => Cell::Text(to_timestamp(time).to_string()),
                ValueRef::Integer(number) => Cell::Number(number as f64),
                ValueRef::Real(number) => Cell::Number(number),
                ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
            });
        }
        csv.push(&cells)?;
    }
    Ok(())
}

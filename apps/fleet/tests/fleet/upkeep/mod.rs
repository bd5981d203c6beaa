//! Backup and restore, retention, the export and removal of a company, and the databases that they are in.

mod backup;
mod databases;
mod export;
mod private;
mod removal;
mod retention;

use std::collections::BTreeMap;

use fleet::database::Db;
use fleet::master::{Company, Id, NOBODY, Store};
use fleet::records::{History, Period};

use crate::rig::*;

fn company(rig: &Rig, name: &str) -> Id {
    let store = Store::open(rig.home()).unwrap();
    store.view().require::<Company>(NOBODY, name).unwrap()
}

fn count(db: &Db, rows: &str) -> u32 {
    let count = format!("SELECT count(*) FROM {rows}");
    db.value(&count, ()).unwrap().unwrap()
}

/// Those that have a row of the company or of its vehicle.
fn tables_of(db: &Db, company: Id, vehicle: Id) -> Vec<String> {
    let has_some = |(table, columns): &(String, Vec<String>)| {
        let rows = |column| format!("{table} WHERE {column} IN ({company}, {vehicle})");
        let is_id = |it: &&String| ["company", "vehicle", "entity"].contains(&it.as_str());
        (columns.iter().filter(is_id)).any(|it| count(db, &rows(it)) > 0)
    };
    let tables = db.tables().unwrap().into_iter();
    tables.filter(has_some).map(|(name, _)| name).collect()
}

fn stored_fixes(rig: &Rig, vehicle: Id) -> Vec<Fix> {
    let history = History::open(rig.home()).unwrap();
    let (mut fixes, mut from) = (Vec::new(), Period(0));
    while let Some(period) = history.period_from(vehicle, from).unwrap() {
        let readings = history.readings(vehicle, period).unwrap();
        fixes.extend(readings.iter().map(|it| it.fix));
        from = period.next();
    }
    fixes
}

/// Every column of those of a vehicle's records that reach past a time, or are of its day in UTC or later.
fn records_after(rig: &Rig, vehicle: Id, time: Millis) -> BTreeMap<&'static str, Vec<String>> {
    let (db, ends) = (rig.database("records"), format!("end_time > {time}"));
    let tables = [
        ("violations", &ends),
        ("visits", &ends),
        ("legs", &ends),
        ("time_chart", &ends),
        ("hours", &format!("start_time >= {time}")),
        ("work_sheets", &format!("date >= '{}'", &text(time)[..10])),
    ];
    let rows = |(table, condition)| {
        let query = format!("SELECT * FROM {table} WHERE vehicle = {vehicle} AND {condition}");
        let rows = db.select::<Value>(&query, ()).unwrap();
        let mut rows = Vec::from_iter(rows.iter().map(Value::to_string));
        rows.sort();
        (table, rows)
    };
    tables.into_iter().map(rows).collect()
}

fn records(rig: &Rig, vehicle: Id) -> BTreeMap<&'static str, Vec<String>> {
    records_after(rig, vehicle, 0)
}

/// The companies `c` and `Leaving`, each with a driver, a zone, a phone, an admin, and a day of violations.
/// The phone `handed-on` has been in both, and is now in `c`.
fn two_companies() -> (Rig, [Id; 2]) {
    let rig = Rig::new();
    let members = [
        ("c", "v", "staying"),
        ("Leaving", "leaving-truck", "leaving"),
    ];
    let vehicles = members.map(|(company, vehicle, word)| {
        let id = rig.vehicle(company, vehicle);
        rig.run(&format!(
            "company set {company} --speed-limit 50 --driving-rules japan --from always"
        ));
        for line in [
            format!("driver set {word}-driver --badge {word}-badge --from always"),
            format!(
                "shift set --vehicle {vehicle} --driver {word}-driver --start 2024-03-04T09:00"
            ),
            format!("zone set ={word}-yard --circle 0,10 --radius 9000 --from always"),
            format!("device set osmand {word}-phone --vehicle {vehicle}"),
            format!("user add {word}@example.com --role admin"),
        ] {
            rig.run(&format!("{line} --company {company}"));
        }
        let fixes = Drive::from(monday("08:00"), MINUTE)
            .go(6 * HOUR, 60.0)
            .park(HOUR)
            .take();
        let backfill = fleet::service::Backfill::new(fixes).unwrap();
        backfill.send(rig.home(), id).unwrap();
        id
    });
    rig.run("device set osmand handed-on --company Leaving --vehicle leaving-truck");
    rig.run("device remove osmand handed-on");
    rig.run("device set osmand handed-on --company c --vehicle v");
    (rig, vehicles)
}

//! Which table each row goes to. All that a writer has change in one transaction of the database.

use fleet_protocols::Position;
use rainband::sql::{Database, TablesSink};
use xxhash_rust::xxh3::xxh3_64;

use super::tuples::{Owner, Row};
use crate::analysis::{Kind, Record};

const COUNTS: &str = "fixes distance_m driving_ms idling_ms speeding_ms top_kmh fuel_ml speeding \
    harsh_acceleration harsh_braking harsh_cornering idling over_rev danger_zone alarms";
const ENDS: &str = "from_lat from_lon to_lat to_lon";

fn columns(names: &str) -> impl Iterator<Item = &str> {
    names.split_whitespace()
}

fn degrees(place: Option<Position>) -> (Option<f64>, Option<f64>) {
    place.map(|it| (it.lat_degrees(), it.lon_degrees())).unzip()
}

/// A row's record, and whether that holds.
fn record(row: &Row) -> Option<(Owner, &Record, bool)> {
    match row {
        Row::Record(owner, record) => Some((*owner, record, true)),
        Row::Void(owner, record) => Some((*owner, record, false)),
        _ => None,
    }
}

/// PostgreSQL refuses this character, and anybody can put it in a device's name or message.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}

/// Output that the state has stored goes by the tables' places, so a new one is added last.
pub fn sink(db: &Database) -> TablesSink<Row> {
    let sink = with_alerts(db.together(), db);
    let sink = with_records(sink, db);
    let sink = with_history(sink, db);
    with_devices(sink, db).with(
        db.delete("chunks", columns("vehicle period serial")),
        |row| {
            let Row::VoidChunk {
                owner,
                period,
                serial,
            } = *row
            else {
                return None;
            };
            Some((owner.vehicle, period, serial))
        },
    )
}

fn with_alerts(sink: TablesSink<Row>, db: &Database) -> TablesSink<Row> {
    let live = "driver status time heard_time lat lon speed_kmh heading odometer_m fuel_percent fuel_dl \
        transaction_id";
    let violation = "company end_time lat lon peak threshold is_ongoing is_late is_withdrawn";
    sink.with(
        db.upsert("live", ["vehicle", "company"], columns(live)),
        |row| {
            let Row::Live(owner, it) = row else {
                return None;
            };
            let who = (
                owner.vehicle,
                owner.company,
                it.driver,
                it.status,
                it.time,
                it.heard,
            );
            Some((
                who,
                degrees(it.place),
                it.kmh,
                it.heading,
                it.odometer_m,
                it.fuel_percent,
                it.fuel_dl,
                it.transaction,
            ))
        },
    )
    // A violation that has been seen is never removed, only marked.
    .with(
        db.upsert(
            "violations",
            columns("vehicle start_time kind zone driver"),
            columns(violation),
        ),
        |row| {
            let (owner, Record::Violation(it), holds) = record(row)? else {
                return None;
            };
            (it.kind != Kind::Visit).then(|| {
                let key = (
                    owner.vehicle,
                    it.start,
                    it.kind.to_string(),
                    it.zone,
                    it.driver,
                );
                let marks = (it.is_ongoing && holds, it.is_late, !holds);
                (
                    key,
                    owner.company,
                    it.end,
                    degrees(it.place),
                    it.peak,
                    it.limit,
                    marks,
                )
            })
        },
    )
    .with(
        db.changes(
            "visits",
            columns("vehicle start_time zone driver"),
            ["end_time", "is_ongoing"],
        ),
        |row| {
            let (owner, Record::Violation(it), holds) = record(row)? else {
                return None;
            };
            let key = (owner.vehicle, it.start, it.zone, it.driver);
            (it.kind == Kind::Visit).then_some((key, holds.then_some((it.end, it.is_ongoing))))
        },
    )
}

fn with_records(sink: TablesSink<Row>, db: &Database) -> TablesSink<Row> {
    let leg = format!("driver end_time {ENDS} distance_m top_kmh driving_rules is_ongoing");
    let sheet = format!(
        "{COUNTS} start_time end_time {ENDS} break_ms first_odometer_m last_odometer_m speed_histogram rpm_histogram"
    );
    sink.with(
        db.changes("legs", columns("vehicle start_time is_trip"), columns(&leg)),
        |row| {
            let (owner, Record::Leg(it), holds) = record(row)? else {
                return None;
            };
            let ends = (degrees(it.from), degrees(it.to));
            let values = (
                it.driver,
                it.end,
                ends,
                it.distance_m,
                it.top_kmh,
                it.rules,
                it.is_ongoing,
            );
            Some((
                (owner.vehicle, it.start, it.is_trip),
                holds.then_some(values),
            ))
        },
    )
    .with(
        db.changes(
            "time_chart",
            columns("vehicle start_time"),
            columns("end_time activity driver"),
        ),
        |row| {
            let (owner, Record::Interval(it), holds) = record(row)? else {
                return None;
            };
            Some((
                (owner.vehicle, it.start),
                holds.then_some((it.end, it.activity, it.driver)),
            ))
        },
    )
    .with(
        db.changes(
            "hours",
            columns("company start_time vehicle driver"),
            columns(COUNTS),
        ),
        |row| {
            let (owner, Record::Hour(it), holds) = record(row)? else {
                return None;
            };
            Some((
                (owner.company, it.start, owner.vehicle, it.driver),
                holds.then_some(it.counts),
            ))
        },
    )
    .with(
        db.changes(
            "work_sheets",
            columns("company date vehicle driver"),
            columns(&sheet),
        ),
        |row| {
            let (owner, Record::Sheet(it), holds) = record(row)? else {
                return None;
            };
            let key = (owner.company, it.date.to_string(), owner.vehicle, it.driver);
            let ends = (it.start, it.end, degrees(it.from), degrees(it.to));
            let odometer = it.odometer_m.map(|[first, last]| (first, last)).unzip();
            let histograms = (it.speeds_ms.clone(), it.rpms_ms.clone());
            Some((
                key,
                holds.then_some((it.counts, ends, it.break_ms, odometer, histograms)),
            ))
        },
    )
}

fn with_history(sink: TablesSink<Row>, db: &Database) -> TablesSink<Row> {
    sink.with(
        db.insert("chunks", columns("vehicle period serial fixes")),
        |row| {
            let Row::Chunk {
                owner,
                period,
                serial,
                chunk,
            } = row
            else {
                return None;
            };
            Some((owner.vehicle, *period, *serial, chunk.clone()))
        },
    )
    .with(
        db.changes("checkpoints", columns("vehicle period"), ["checkpoint"]),
        |row| {
            let Row::Checkpoint {
                owner,
                period,
                checkpoint,
            } = row
            else {
                return None;
            };
            Some(((owner.vehicle, *period), checkpoint.clone()))
        },
    )
    .with(
        db.changes("pending", columns("vehicle crew"), columns("")),
        |row| {
            let Row::Pending {
                vehicle,
                crew,
                is_pending,
            } = *row
            else {
                return None;
            };
            Some(((vehicle, crew), is_pending.then_some(())))
        },
    )
    .with(db.upsert("imports", ["id"], ["vehicle"]), |row| {
        let Row::Import { vehicle, id } = *row else {
            return None;
        };
        Some((id, vehicle))
    })
    .with(db.upsert("forgotten", ["id"], columns("")), |row| {
        let Row::Forgotten(company) = *row else {
            return None;
        };
        Some(company)
    })
}

fn with_devices(sink: TablesSink<Row>, db: &Database) -> TablesSink<Row> {
    sink.with(
        db.upsert(
            "device_faults",
            columns("device kind"),
            columns("time cause"),
        ),
        |row| {
            let Row::Fault {
                device,
                kind,
                time,
                cause,
            } = row
            else {
                return None;
            };
            Some((*device, *kind, *time, storable(cause)))
        },
    )
    .with(
        db.upsert("unknown_devices", ["slot"], columns("device address time")),
        |row| {
            let Row::Stranger {
                device,
                address,
                time,
            } = row
            else {
                return None;
            };
            Some((
                xxh3_64(device.as_bytes()) as u16,
                storable(device),
                address.clone(),
                *time,
            ))
        },
    )
}

//! A company's records as people read them: with names, and in kilometres and seconds.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use jiff::civil;
use rusqlite::{Connection, named_params, params};
use serde_json::{Value, json};

use super::{History, Period};
use crate::database::{Object, select};
use crate::master::{Calendar, Date, Id, Profile, Store};
use crate::time::{ALWAYS, Millis, NEVER, to_timestamp};

const NAMES: &str = "(SELECT name FROM entities WHERE id = r.vehicle) AS vehicle, \
    (SELECT name FROM entities WHERE id = r.driver) AS driver";
const OF_VEHICLE: &str = ":vehicle IN (0, r.vehicle)";
const IN_TIME: &str = "r.start_time >= :from AND r.start_time < :to";
const ON_DATES: &str = "r.date BETWEEN :from AND :to";
const ENDS: &str = "from_lat, from_lon, to_lat, to_lon";

/// The columns of [`Counts`](crate::analysis::Counts), added up.
const SUMS: &str = "round(sum(distance_m) / 1000, 3) AS distance_km, sum(driving_ms) / 1e3 AS driving_s, \
    sum(idling_ms) / 1e3 AS idling_s, sum(speeding_ms) / 1e3 AS speeding_s, \
    round(max(top_kmh), 2) AS top_speed_kmh, \
    round(sum(distance_m) * 3600 / sum(driving_ms), 2) AS mean_speed_kmh, sum(fuel_ml) / 1e3 AS fuel_l, \
    sum(fixes) AS fixes, sum(speeding) AS speeding, sum(harsh_acceleration) AS harsh_acceleration, \
    sum(harsh_braking) AS harsh_braking, sum(harsh_cornering) AS harsh_cornering, sum(idling) AS idling, \
    sum(over_rev) AS over_rev, sum(danger_zone) AS danger_zone, sum(alarms) AS alarms";

/// Which of a company's records are wanted.
pub struct Filter {
    pub company: Id,
    /// 0 for all.
    pub vehicle: Id,
    pub calendar: Calendar,
    /// The first and last working days.
    pub from: Option<civil::Date>,
    pub to: Option<civil::Date>,
}

impl Filter {
    pub fn times(&self) -> Range<Millis> {
        let start_of = |date| self.calendar.start_of(date);
        let after = self.to.and_then(|last| last.tomorrow().ok());
        self.from.map_or(ALWAYS, start_of)..after.map_or(NEVER, start_of)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Rollup {
    Hour,
    Day,
    Month,
    Year,
}

impl Rollup {
    /// The one that says which period a row is for.
    pub fn field(self) -> &'static str {
        match self {
            Self::Hour => "start_time",
            Self::Day => "date",
            Self::Month => "month",
            Self::Year => "year",
        }
    }
}

pub struct Reports(Connection);

impl Reports {
    pub fn open(data: &Path) -> Result<Self> {
        let (db, master) = (super::open(data)?, data.join(Store::FILE));
        let master = master
            .to_str()
            .context("the directory's name is not UTF-8")?;
        db.execute("ATTACH ? AS master", [Path::new(".").join(master).to_str()])?;
        // One transaction, so that all of a report is of one moment.
        db.execute_batch("BEGIN")?;
        Ok(Self(db))
    }

    fn in_time(&self, query: &str, filter: &Filter) -> Result<Vec<Object>> {
        let (
            Filter {
                company, vehicle, ..
            },
            Range { start, end },
        ) = (filter, filter.times());
        select(
            &self.0,
            query,
            named_params! {":company": company, ":vehicle": vehicle, ":from": start, ":to": end},
        )
    }

    fn on_dates(&self, query: &str, filter: &Filter) -> Result<Vec<Object>> {
        let text = |date: Option<civil::Date>, or: &str| {
            date.map_or(or.into(), |it| Date::from(it).to_string())
        };
        let (from, to) = (text(filter.from, "0"), text(filter.to, "9"));
        select(
            &self.0,
            query,
            named_params! {":company": filter.company, ":vehicle": filter.vehicle, ":from": from, ":to": to},
        )
    }

    /// Where each vehicle is. One that has never been heard of has the status `unheard`.
    pub fn status(&self, company: Id) -> Result<Vec<Object>> {
        let query = "SELECT name AS vehicle, ifnull(status, 'unheard') AS status, \
            (SELECT name FROM entities WHERE id = r.driver) AS driver, time, lat, lon, \
            round(speed_kmh, 2) AS speed_kmh, heading, odometer_m / 1e3 AS odometer_km, fuel_percent, \
            fuel_dl / 10.0 AS fuel_l, heard_time \
            FROM vehicles AS v LEFT JOIN live AS r ON r.vehicle = v.id WHERE v.company = ? ORDER BY name";
        select(&self.0, query, [company])
    }

    /// Each with its trips, stops and time chart, which are whole even if they reach into another day.
    pub fn work_sheets(&self, filter: &Filter) -> Result<Vec<Object>> {
        let query = format!(
            "SELECT date, {NAMES}, start_time, end_time, {SUMS}, break_ms / 1e3 AS break_s, {ENDS}, \
             first_odometer_m / 1e3 AS start_odometer_km, last_odometer_m / 1e3 AS end_odometer_km, \
             (SELECT json_group_array(value / 1e3) FROM json_each(speed_histogram)) AS speed_histogram, \
             (SELECT json_group_array(value / 1e3) FROM json_each(rpm_histogram)) AS rpm_histogram, \
             json_array(r.vehicle, r.driver, start_time, end_time) AS scope \
             FROM work_sheets AS r WHERE company = :company AND {ON_DATES} AND {OF_VEHICLE} \
             GROUP BY date, r.vehicle, r.driver ORDER BY 1, 2, 4"
        );
        let trip = format!(
            "round(distance_m / 1000, 3) AS distance_km, round(top_kmh, 2) AS top_speed_kmh, {ENDS}, is_ongoing"
        );
        let parts = [
            ("trips", during("legs", &trip, "is_trip AND driver = ?2")),
            (
                "stops",
                during(
                    "legs",
                    "from_lat AS lat, from_lon AS lon, is_ongoing",
                    "NOT is_trip AND driver = ?2",
                ),
            ),
            (
                "time_chart",
                during("time_chart", "activity", "driver = ?2"),
            ),
        ];
        let mut sheets = self.on_dates(&query, filter)?;
        for sheet in &mut sheets {
            let scope = sheet.remove("scope").unwrap_or_default();
            let scope: [Option<i64>; 4] = serde_json::from_str(scope.as_str().unwrap_or_default())?;
            for (name, query) in &parts {
                sheet.insert((*name).into(), select(&self.0, query, scope)?.into());
            }
        }
        Ok(sheets)
    }

    /// The counts behind scores, for each vehicle and driver.
    pub fn counts(&self, by: Rollup, filter: &Filter) -> Result<Vec<Object>> {
        let query = |period: &str, table: &str, range: &str| {
            format!(
                "SELECT {period}, {NAMES}, {SUMS} FROM {table} AS r WHERE company = :company AND {range} \
                 AND {OF_VEHICLE} GROUP BY 1, r.vehicle, r.driver ORDER BY 1, 2, 3"
            )
        };
        let period = match by {
            Rollup::Hour => return self.in_time(&query("start_time", "hours", IN_TIME), filter),
            Rollup::Day => "date",
            Rollup::Month => "substr(date, 1, 7) AS month",
            Rollup::Year => "substr(date, 1, 4) AS year",
        };
        self.on_dates(&query(period, "work_sheets", ON_DATES), filter)
    }

    /// Those that have been withdrawn too.
    pub fn violations(&self, filter: &Filter) -> Result<Vec<Object>> {
        let query = format!(
            "SELECT start_time, end_time, {NAMES}, kind, (SELECT name FROM entities WHERE id = zone) AS zone, \
             round(peak, 2) AS peak, threshold, lat, lon, is_ongoing, is_late, is_withdrawn \
             FROM violations AS r WHERE company = :company AND {IN_TIME} AND {OF_VEHICLE} ORDER BY 1, 3, 5"
        );
        self.in_time(&query, filter)
    }

    pub fn visits(&self, filter: &Filter) -> Result<Vec<Object>> {
        let query = format!(
            "SELECT start_time, end_time, {NAMES}, (SELECT name FROM entities WHERE id = zone) AS zone, is_ongoing \
             FROM visits AS r WHERE r.vehicle IN (SELECT id FROM vehicles WHERE company = :company) \
             AND {IN_TIME} AND {OF_VEHICLE} ORDER BY 1, 3, 5"
        );
        self.in_time(&query, filter)
    }

    /// Those that have tried to connect, the latest first. Some may have been registered since.
    pub fn unknown_devices(&self) -> Result<Vec<Object>> {
        select(
            &self.0,
            "SELECT device, address, time FROM unknown_devices ORDER BY time DESC",
            params![],
        )
    }

    pub fn device_faults(&self) -> Result<Vec<Object>> {
        let query = "SELECT name AS device, time, f.kind, cause FROM device_faults AS f \
            JOIN entities ON id = device ORDER BY time DESC";
        select(&self.0, query, params![])
    }
}

/// For the rows of vehicle `?1` that overlap the time from `?3` to `?4`. They follow each other, so
/// only the last one that starts earlier can.
fn during(table: &str, columns: &str, condition: &str) -> String {
    format!(
        "SELECT start_time, end_time, {columns} FROM {table} WHERE vehicle = ?1 AND {condition} \
         AND start_time >= (SELECT ifnull(max(start_time), ?3) FROM {table} WHERE vehicle = ?1 AND start_time <= ?3) \
         AND start_time < ?4 AND end_time > ?3 ORDER BY start_time"
    )
}

impl History {
    /// Speed, distance and time at every fix in a range. The distance counts from the first.
    pub fn tachograph(
        &self,
        vehicle: Id,
        profile: &Profile,
        times: &Range<Millis>,
    ) -> Result<Vec<Object>> {
        let mut period = Period::of(vehicle, times.start);
        let (mut carry, mut distance_m) = (self.carry_before(vehicle, period)?, None);
        let (mut points, last) = (Vec::new(), Period::of(vehicle, times.end));
        while let Some(stored) = self.period_from(vehicle, period)?.filter(|&it| it <= last) {
            for reading in self.readings(vehicle, stored)? {
                let (fix, step_m) = (
                    reading.fix,
                    carry.fold(&reading, profile, &mut Vec::new()).distance_m,
                );
                if times.contains(&fix.time) {
                    let so_far_m: f64 =
                        *distance_m.insert(distance_m.map_or(0.0, |before| before + step_m));
                    let Value::Object(point) = json!({
                        "time": to_timestamp(fix.time).to_string(),
                        "speed_kmh": carry.kmh().map(|kmh| (kmh * 100.0).round() / 100.0),
                        "distance_km": so_far_m.round() / 1000.0,
                        "rpm": fix.rpm,
                        "lat": carry.position().map(|it| it.lat_degrees()),
                        "lon": carry.position().map(|it| it.lon_degrees()),
                        "activity": carry.activity(),
                    }) else {
                        unreachable!("it is written as an object")
                    };
                    points.push(point);
                }
            }
            period = stored.next();
        }
        Ok(points)
    }
}

//! Work sheets, with their trips, stops and time charts; and visits.

use anyhow::Result;
use rusqlite::{named_params, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::counts::SUMS;
use super::{Counts, Filter, IN_TIME, NAMES, OF_CREW, Reports, ZONE};
use crate::analysis::Activity;
use crate::database::select;
use crate::master::{Id, NOBODY};
use crate::time::Moment;

const ENDS: &str = "from_lat, from_lon, to_lat, to_lon";

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ends {
    pub from_lat: Option<f64>,
    pub from_lon: Option<f64>,
    pub to_lat: Option<f64>,
    pub to_lon: Option<f64>,
}

/// Of one working day, vehicle and driver.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkSheet {
    #[schema(format = Date)]
    pub date: String,
    pub vehicle_id: u32,
    pub vehicle: String,
    pub driver_id: Option<u32>,
    pub driver: Option<String>,
    pub start_time: Option<Moment>,
    pub end_time: Option<Moment>,
    #[serde(flatten)]
    pub counts: Counts,
    pub break_s: f64,
    #[serde(flatten)]
    pub ends: Ends,
    pub start_odometer_km: Option<f64>,
    pub end_odometer_km: Option<f64>,
    /// Seconds in each band of 10 km/h.
    pub speed_histogram: Vec<f64>,
    /// Seconds in each band of 250 rpm.
    pub rpm_histogram: Vec<f64>,
    /// These three are whole even if they reach into another day.
    #[serde(default)]
    pub trips: Vec<Trip>,
    #[serde(default)]
    pub stops: Vec<Stop>,
    #[serde(default)]
    pub time_chart: Vec<Interval>,
}

/// The date, the vehicle and the driver.
pub type SheetKey = (String, Id, Id);

impl WorkSheet {
    pub fn key(&self) -> SheetKey {
        (
            self.date.clone(),
            self.vehicle_id,
            self.driver_id.unwrap_or(NOBODY),
        )
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Trip {
    pub start_time: Moment,
    pub end_time: Moment,
    pub distance_km: f64,
    pub top_speed_kmh: f64,
    #[serde(flatten)]
    pub ends: Ends,
    pub is_ongoing: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Stop {
    pub start_time: Moment,
    pub end_time: Moment,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub is_ongoing: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub start_time: Moment,
    pub end_time: Moment,
    pub activity: Activity,
}

/// A stay in a zone that is no danger.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Visit {
    pub start_time: Moment,
    pub end_time: Moment,
    pub vehicle_id: u32,
    pub vehicle: String,
    pub driver_id: Option<u32>,
    pub driver: Option<String>,
    pub zone_id: u32,
    pub zone: String,
    pub is_ongoing: bool,
}

impl Reports {
    /// In the order of their keys, and without trips, stops and time charts.
    pub fn bare_work_sheets(
        &self,
        filter: &Filter,
        after: Option<&SheetKey>,
        most: usize,
    ) -> Result<Vec<WorkSheet>> {
        // Two lower bounds on the date would let SQLite start at the wrong one.
        let query = format!(
            "SELECT date, {NAMES}, start_time, end_time, {SUMS}, break_ms / 1e3 AS break_s, {ENDS}, \
             first_odometer_m / 1e3 AS start_odometer_km, last_odometer_m / 1e3 AS end_odometer_km, \
             (SELECT json_group_array(value / 1e3) FROM json_each(speed_histogram)) AS speed_histogram, \
             (SELECT json_group_array(value / 1e3) FROM json_each(rpm_histogram)) AS rpm_histogram \
             FROM work_sheets AS r WHERE company = :company AND date >= max(:first, :date) AND date <= :last \
             AND {OF_CREW} AND (+date, r.vehicle, r.driver) > (:date, :v, :d) \
             GROUP BY date, r.vehicle, r.driver ORDER BY date, r.vehicle, r.driver LIMIT :most"
        );
        let (date, vehicle, driver) = after.cloned().unwrap_or_default();
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        self.select(
            &query,
            filter,
            named_params! {":date": date, ":v": vehicle, ":d": driver, ":most": most},
        )
    }

    pub fn work_sheets(
        &self,
        filter: &Filter,
        after: Option<&SheetKey>,
        most: usize,
    ) -> Result<Vec<WorkSheet>> {
        let trip = format!(
            "round(distance_m / 1000, 3) AS distance_km, round(top_kmh, 2) AS top_speed_kmh, {ENDS}, is_ongoing"
        );
        let stop = "from_lat AS lat, from_lon AS lon, is_ongoing";
        self.at_once(|| {
            let mut sheets = self.bare_work_sheets(filter, after, most)?;
            for sheet in &mut sheets {
                sheet.trips = self.during(sheet, "legs", &trip, "is_trip")?;
                sheet.stops = self.during(sheet, "legs", stop, "NOT is_trip")?;
                sheet.time_chart = self.during(sheet, "time_chart", "activity", "true")?;
            }
            Ok(sheets)
        })
    }

    /// The rows that overlap a sheet's times. They follow each other, so of those that start
    /// earlier, only the last one can.
    fn during<T: DeserializeOwned>(
        &self,
        sheet: &WorkSheet,
        table: &str,
        columns: &str,
        condition: &str,
    ) -> Result<Vec<T>> {
        let query = format!(
            "SELECT start_time, end_time, {columns} FROM {table} WHERE vehicle = ?1 AND +driver = ?2 AND {condition} \
             AND start_time >= (SELECT ifnull(max(start_time), ?3) FROM {table} WHERE vehicle = ?1 AND start_time <= ?3) \
             AND start_time < ?4 AND end_time > ?3 ORDER BY start_time"
        );
        let [start, end] = [sheet.start_time, sheet.end_time].map(|it| it.map(Moment::millis));
        select(
            &self.0,
            &query,
            params![
                sheet.vehicle_id,
                sheet.driver_id.unwrap_or(NOBODY),
                start,
                end
            ],
        )
    }

    pub fn visits(&self, filter: &Filter) -> Result<Vec<Visit>> {
        let query = format!(
            "SELECT start_time, end_time, {NAMES}, {ZONE}, is_ongoing FROM visits AS r \
             WHERE r.vehicle IN (SELECT id FROM vehicles WHERE company = :company AND :vehicle IN (0, id)) \
             AND {IN_TIME} AND {OF_CREW} ORDER BY start_time, 4, 8"
        );
        self.select(&query, filter, &[])
    }
}

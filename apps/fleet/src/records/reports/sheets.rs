//! Work sheets, with their trips, stops and time charts; and visits.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::counts::SUMS;
use super::{CREW, Counts, Filter, OF_CREW, Reports, ZONE};
use crate::analysis::Activity;
use crate::database::named_params;
use crate::master::{Date, Id, NOBODY, Vehicle};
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
        // Two lower bounds on the date would let the planner start at the wrong one.
        let query = format!(
            "SELECT date, {CREW}, start_time, end_time, {SUMS}, break_ms / 1e3 AS break_s, {ENDS}, \
             first_odometer_m / 1e3 AS start_odometer_km, last_odometer_m / 1e3 AS end_odometer_km, \
             speed_histogram, rpm_histogram FROM work_sheets AS r \
             WHERE company = :company AND date >= :start AND date <= :last \
             AND {OF_CREW} AND (date || '', r.vehicle, r.driver) > (:date, :v, :d) \
             GROUP BY company, date, r.vehicle, r.driver \
             ORDER BY company, date, r.vehicle, r.driver LIMIT :most"
        );
        let (date, vehicle, driver) = after.cloned().unwrap_or_default();
        let first = filter.from.map(|it| Date::from(it).to_string());
        let start = first.unwrap_or_default().max(date.clone());
        let own = named_params! {
            ":start": start, ":date": date, ":v": vehicle, ":d": driver, ":most": most,
        };
        let mut sheets: Vec<WorkSheet> = self.select(&query, filter, own)?;
        for it in &mut sheets {
            let bands = it.speed_histogram.iter_mut().chain(&mut it.rpm_histogram);
            bands.for_each(|millis| *millis /= 1e3);
        }
        Ok(sheets)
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
            let trips = self.during(&sheets, "legs", &trip, "is_trip")?;
            let stops = self.during(&sheets, "legs", stop, "NOT is_trip")?;
            let charts = self.during(&sheets, "time_chart", "activity", "true")?;
            let parts = trips.into_iter().zip(stops).zip(charts);
            for (it, parts) in sheets.iter_mut().zip(parts) {
                ((it.trips, it.stops), it.time_chart) = parts;
            }
            Ok(sheets)
        })
    }

    /// For each sheet, the rows that overlap its times. They follow each other, so of those that
    /// start earlier, only the last one can.
    fn during<T: DeserializeOwned>(
        &self,
        sheets: &[WorkSheet],
        table: &str,
        columns: &str,
        condition: &str,
    ) -> Result<Vec<Vec<T>>> {
        let query = format!(
            "SELECT start_time, end_time, {columns} FROM {table} WHERE vehicle = ?1 AND +driver = ?2 AND {condition} \
             AND start_time >= (SELECT coalesce(max(start_time), ?3) FROM {table} WHERE vehicle = ?1 AND start_time <= ?3) \
             AND start_time < ?4 AND end_time > ?3 ORDER BY start_time"
        );
        let key = |it: &WorkSheet| {
            let times = Option::zip(it.start_time, it.end_time);
            let (start, end) = times.map_or((0, 0), |(start, end)| (start.millis(), end.millis()));
            let driver = it.driver_id.unwrap_or(NOBODY);
            [it.vehicle_id.into(), driver.into(), start, end]
        };
        (self.db).select_for_each(&query, &Vec::from_iter(sheets.iter().map(key)))
    }

    pub fn visits(&self, filter: &Filter) -> Result<Vec<Visit>> {
        let query = format!(
            "SELECT start_time, end_time, {CREW}, {ZONE}, is_ongoing FROM visits AS r \
             WHERE r.vehicle = ?1 AND ?2 IN (0, r.driver) AND start_time >= ?3 AND start_time < ?4"
        );
        let mut vehicles = self.store.view().ids::<Vehicle>(filter.company)?;
        vehicles.retain(|&id| [NOBODY, id].contains(&filter.vehicle));
        let times = filter.times();
        let key = |id: Id| [id.into(), filter.driver.into(), times.start, times.end];
        let keys = Vec::from_iter(vehicles.into_iter().map(key));
        let rows = self.db.rows_for_each(&query, &keys, |row| row.object())?;
        let mut visits: Vec<Visit> = self.named(rows.into_iter().flatten().collect())?;
        visits.sort_by_cached_key(|it| (it.start_time, it.vehicle.clone(), it.zone.clone()));
        Ok(visits)
    }
}

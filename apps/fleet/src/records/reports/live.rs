//! Where vehicles are.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Reports;
use crate::database::select;
use crate::master::{Edit, Id, Vehicle};
use crate::records::history::variant;
use crate::time::{Moment, now};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Driving,
    Idling,
    Stopped,
    /// No word for 10 minutes.
    Silent,
    /// No word ever.
    Unheard,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Position {
    pub vehicle_id: u32,
    pub driver_id: Option<u32>,
    pub status: Status,
    /// Of the newest fix.
    pub time: Option<Moment>,
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub speed_kmh: Option<f64>,
    pub heading: Option<u16>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct VehicleStatus {
    #[serde(flatten)]
    pub position: Position,
    pub vehicle: String,
    pub group: Option<String>,
    pub driver: Option<String>,
    /// Of the device's last word.
    pub heard_time: Option<Moment>,
    pub odometer_km: Option<f64>,
    pub fuel_percent: Option<u8>,
    pub fuel_l: Option<f64>,
}

impl Reports {
    /// Of the vehicles that a company has now, by name.
    pub fn status(&self, company: Id) -> Result<Vec<VehicleStatus>> {
        let query = "SELECT v.id AS vehicle_id, name AS vehicle, ifnull(status, 'unheard') AS status, \
            nullif(driver, 0) AS driver_id, (SELECT name FROM entities WHERE id = r.driver) AS driver, time, lat, lon, \
            round(speed_kmh, 2) AS speed_kmh, heading, odometer_m / 1e3 AS odometer_km, fuel_percent, \
            fuel_dl / 10.0 AS fuel_l, heard_time \
            FROM vehicles AS v LEFT JOIN live AS r ON r.vehicle = v.id WHERE v.company = ? ORDER BY name";
        let listed = Edit(&self.0).list::<Vehicle>(company, now())?.into_iter();
        let mut groups = HashMap::<_, _>::from_iter(listed.map(|(id, _, it)| (id, it.group)));
        let rows = select::<VehicleStatus>(&self.0, query, [company])?.into_iter();
        let listed = |row: VehicleStatus| {
            Some(VehicleStatus {
                group: groups.remove(&row.position.vehicle_id)?,
                ..row
            })
        };
        Ok(rows.filter_map(listed).collect())
    }

    /// Those that were written after a transaction, and the last transaction among them.
    /// It runs many times a second, and so reads its rows directly.
    pub fn positions_after(&self, company: Id, transaction: i64) -> Result<(Vec<Position>, i64)> {
        let mut select = self.0.prepare_cached(
            "SELECT transaction_id, vehicle, nullif(driver, 0), time, lat, lon, speed_kmh, heading, status \
             FROM vehicles AS v CROSS JOIN live ON vehicle = v.id WHERE v.company = ? AND transaction_id > ?",
        )?;
        let mut last = transaction;
        let rows = select.query_and_then(params![company, transaction], |row| {
            last = last.max(row.get(0)?);
            Ok(Position {
                vehicle_id: row.get(1)?,
                driver_id: row.get(2)?,
                time: row.get::<_, Option<_>>(3)?.map(Moment::at),
                lat: row.get(4)?,
                lon: row.get(5)?,
                speed_kmh: row
                    .get::<_, Option<f64>>(6)?
                    .map(|kmh| (kmh * 100.0).round() / 100.0),
                heading: row.get(7)?,
                status: variant(row, "status")?,
            })
        })?;
        Ok((rows.collect::<Result<_>>()?, last))
    }

    /// Differs from the last time if anything has been written since.
    pub fn version(&self) -> Result<i64> {
        Ok(self
            .0
            .prepare_cached("PRAGMA data_version")?
            .query_row([], |row| row.get(0))?)
    }
}

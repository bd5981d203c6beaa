//! Where vehicles are.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Reports;
use crate::database::{Object, params};
use crate::master::{Id, Vehicle};
use crate::records::PARALLEL_SINK;
use crate::records::history::variant;
use crate::time::{Moment, now};

/// Those of all of the topology's writers. They go by their sinks' first table.
const HEADS: &str = "FROM rainband_heads AS h WHERE target = 'live'";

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
        let query = "SELECT vehicle, status, nullif(driver, 0) AS driver_id, time, lat, lon, \
            round(speed_kmh, 2) AS speed_kmh, heading, odometer_m / 1e3 AS odometer_km, fuel_percent, \
            fuel_dl / 10.0 AS fuel_l, heard_time FROM live WHERE company = ?";
        let heard = (self.db).rows(query, [company], |row| Ok((row.get(0)?, row.object()?)))?;
        let mut heard = HashMap::<Id, Object>::from_iter(heard);
        let status = |(id, _, vehicle): (Id, String, Vehicle)| {
            let mut row = heard.remove(&id).unwrap_or_default();
            row.entry("status").or_insert_with(|| "unheard".into());
            row.insert("vehicle_id".into(), id.into());
            row.insert("group".into(), vehicle.group.into());
            row
        };
        let vehicles = self.store.view().list::<Vehicle>(company, now())?;
        self.named(vehicles.into_iter().map(status).collect())
    }

    /// Those that were written after a transaction, and the one after which to ask the next time.
    /// That is never one which some writer has yet to commit, so a position may be given twice.
    /// It runs many times a second, and so reads its rows directly.
    pub fn positions_after(&self, company: Id, transaction: i64) -> Result<(Vec<Position>, i64)> {
        // No writer begins a transaction until all have committed the one before.
        let in_postgres = format!(
            "least(transaction_id, (SELECT max(h.transaction_id - (sink = '{PARALLEL_SINK}')::int) {HEADS}))"
        );
        let query = format!(
            "SELECT {}, vehicle, nullif(driver, 0), time, lat, lon, speed_kmh, heading, status \
             FROM live WHERE company = ? AND transaction_id > ?",
            self.db.pick("transaction_id", &in_postgres)
        );
        let mut last = transaction;
        let positions = self.db.rows(&query, params![company, transaction], |row| {
            last = last.max(row.get(0)?);
            Ok(Position {
                vehicle_id: row.get(1)?,
                driver_id: row.get(2)?,
                time: row.get::<Option<_>>(3)?.map(Moment::at),
                lat: row.get(4)?,
                lon: row.get(5)?,
                speed_kmh: (row.get::<Option<f64>>(6)?).map(|kmh| (kmh * 100.0).round() / 100.0),
                heading: row.get(7)?,
                status: variant(row, "status")?,
            })
        })?;
        Ok((positions, last))
    }

    /// Differs from the last time if the topology has written anything since.
    pub fn version(&self) -> Result<i64> {
        let in_postgres = format!("SELECT coalesce(sum(transaction_id), 0)::bigint {HEADS}");
        let query = self.db.pick("PRAGMA data_version", &in_postgres);
        Ok(self.db.value(query, ())?.unwrap_or(0))
    }
}

//! What the topology reads back of what it has written.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use fleet_protocols::Position;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::Chunk;
use crate::analysis::{Carry, Reading, Record, Stint, Violation};
use crate::master::{Id, NOBODY};
use crate::time::{HOUR, Millis, SECOND};

/// An hour of one vehicle's history. Vehicles' periods start at different times, so that they do
/// not all store a checkpoint at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Period(pub i64);

impl Period {
    pub fn of(vehicle: Id, time: Millis) -> Self {
        Self((time + Self::lead(vehicle)).div_euclid(HOUR))
    }

    pub fn start(self, vehicle: Id) -> Millis {
        self.0 * HOUR - Self::lead(vehicle)
    }

    fn lead(vehicle: Id) -> Millis {
        Millis::from(vehicle % 3600) * SECOND
    }

    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The fold at the end of a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub carry: Carry,
    /// The records that were closed in the period.
    pub closed: Vec<Record>,
}

/// The stored form of a checkpoint or a carry: MessagePack, with fields by their places. So a new
/// field goes at the end of its struct, with a default.
pub fn pack(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    rmp_serde::encode::write(&mut bytes, value).expect("all of it has a serde form");
    bytes
}

/// Whose driving time is kept: a driver's, or that of whoever drives a vehicle unnamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Crew {
    Driver(Id),
    Vehicle(Id),
}

impl Crew {
    pub fn of(driver: Id, vehicle: Id) -> Self {
        if driver == NOBODY {
            Self::Vehicle(vehicle)
        } else {
            Self::Driver(driver)
        }
    }

    pub fn id(self) -> Id {
        let (Self::Driver(id) | Self::Vehicle(id)) = self;
        id
    }

    pub fn driver(self) -> Id {
        if let Self::Driver(id) = self {
            id
        } else {
            NOBODY
        }
    }

    fn condition(self) -> &'static str {
        match self {
            Self::Driver(_) => "driver = ? AND driver <> 0",
            // The plus keeps SQLite from the index that has all who are unnamed.
            Self::Vehicle(_) => "vehicle = ? AND +driver = 0",
        }
    }
}

pub struct History(Connection);

fn place(row: &Row<'_>, lat: &str, lon: &str) -> Result<Option<Position>> {
    let degrees = Option::zip(row.get(lat)?, row.get(lon)?);
    Ok(degrees.and_then(|(lat, lon)| Position::from_degrees(lat, lon)))
}

pub(super) fn variant<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(T::deserialize(StrDeserializer::<Error>::new(
        row.get_ref(column)?.as_str()?,
    ))?)
}

impl History {
    pub fn open(data: &Path) -> Result<Self> {
        super::open(data).map(Self)
    }

    /// Whether all that the topology wrote in this transaction, and before it, can be read.
    pub fn has_transaction(&self, id: u64) -> Result<bool> {
        let head = "SELECT ifnull(max(transaction_id), 0) FROM rainband_heads WHERE sink = ?";
        let head: i64 = self
            .0
            .prepare_cached(head)?
            .query_row([super::SINK], |row| row.get(0))?;
        Ok(head as u64 >= id)
    }

    /// Retention removes nothing from under `read`.
    pub fn at_once<R>(&self, read: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let _moment = self.0.unchecked_transaction()?;
        read(self)
    }

    /// Retention has taken fixes only from earlier periods.
    pub fn first_kept_period(&self, vehicle: Id) -> Result<Period> {
        let pruned = self.look_up("SELECT period FROM pruned_fixes WHERE vehicle = ?", vehicle)?;
        Ok(Period(pruned.map_or(i64::MIN, |last| last + 1)))
    }

    /// The start of the company's latest trip that retention has removed.
    pub fn last_pruned_trip(&self, company: Id) -> Result<Option<Millis>> {
        let select = "SELECT start_time FROM pruned_trips WHERE company = ?";
        self.look_up(select, company)
    }

    /// Whether the topology has dropped a removed company, and will write no more of its records.
    pub fn has_forgotten(&self, company: Id) -> Result<bool> {
        let found = self.look_up("SELECT id FROM forgotten WHERE id = ?", company)?;
        Ok(found.is_some())
    }

    fn look_up(&self, select: &str, id: Id) -> Result<Option<i64>> {
        let mut select = self.0.prepare_cached(select)?;
        Ok(select.query_row([id], |row| row.get(0)).optional()?)
    }

    /// The fold as it was when this period started.
    pub fn carry_before(&self, vehicle: Id, period: Period) -> Result<Carry> {
        let last = self.checkpoint("period < ? ORDER BY period DESC", vehicle, period)?;
        Ok(last.unwrap_or((period, Checkpoint::default())).1.carry)
    }

    /// That of this period, or else the next that there is.
    pub fn checkpoint_from(
        &self,
        vehicle: Id,
        period: Period,
    ) -> Result<Option<(Period, Checkpoint)>> {
        self.checkpoint("period >= ? ORDER BY period", vehicle, period)
    }

    fn checkpoint(
        &self,
        which: &str,
        vehicle: Id,
        period: Period,
    ) -> Result<Option<(Period, Checkpoint)>> {
        let select = format!(
            "SELECT period, checkpoint FROM checkpoints WHERE vehicle = ? AND {which} LIMIT 1"
        );
        let mut select = self.0.prepare_cached(&select)?;
        let found = select
            .query_row(params![vehicle, period.0], |row| row.try_into())
            .optional()?;
        let read = |(period, bytes): (i64, Vec<u8>)| {
            let checkpoint = rmp_serde::from_slice(&bytes).context("a checkpoint is damaged")?;
            Ok((Period(period), checkpoint))
        };
        found.map(read).transpose()
    }

    /// The first period from this one on in which the vehicle has stored fixes.
    pub fn period_from(&self, vehicle: Id, period: Period) -> Result<Option<Period>> {
        let select = "SELECT min(period) FROM chunks WHERE vehicle = ? AND period >= ?";
        let mut select = self.0.prepare_cached(select)?;
        let found: Option<i64> = select.query_row(params![vehicle, period.0], |row| row.get(0))?;
        Ok(found.map(Period))
    }

    /// In order.
    pub fn readings(&self, vehicle: Id, period: Period) -> Result<Vec<Reading>> {
        let select = "SELECT fixes FROM chunks WHERE vehicle = ? AND period = ? ORDER BY serial";
        let (mut select, mut readings) = (self.0.prepare_cached(select)?, Vec::new());
        for bytes in select.query_map(params![vehicle, period.0], |row| row.get(0))? {
            Chunk::from_bytes(bytes?).unpack(&mut readings)?;
        }
        readings.sort_by(Reading::order);
        Ok(readings)
    }

    /// A crew's trips that start in a range and to which rules apply, in order.
    pub fn stints(&self, crew: Crew, starts: Range<Millis>) -> Result<Vec<Stint>> {
        let select = format!(
            "SELECT * FROM legs WHERE is_trip AND {} AND start_time >= ? AND start_time < ? \
             AND driving_rules <> 'none' ORDER BY start_time, vehicle",
            crew.condition()
        );
        self.select(&select, crew, starts, |row| {
            Ok(Stint {
                vehicle: row.get("vehicle")?,
                start: row.get("start_time")?,
                end: row.get("end_time")?,
                place: place(row, "from_lat", "from_lon")?,
                rules: variant(row, "driving_rules")?,
                is_ongoing: row.get("is_ongoing")?,
            })
        })
    }

    /// A crew's violations of driving time that start in a range, each with its vehicle.
    pub fn driving_violations(
        &self,
        crew: Crew,
        starts: Range<Millis>,
    ) -> Result<Vec<(Id, Violation)>> {
        let select = format!(
            "SELECT * FROM violations WHERE kind IN ('continuous_driving', 'daily_driving') \
             AND {} AND start_time >= ? AND start_time < ? AND NOT is_withdrawn",
            crew.condition()
        );
        self.select(&select, crew, starts, |row| {
            let violation = Violation {
                kind: variant(row, "kind")?,
                zone: NOBODY,
                driver: crew.driver(),
                start: row.get("start_time")?,
                end: row.get("end_time")?,
                place: place(row, "lat", "lon")?,
                peak: row.get("peak")?,
                limit: row.get("threshold")?,
                is_ongoing: row.get("is_ongoing")?,
                is_late: row.get("is_late")?,
            };
            Ok((row.get("vehicle")?, violation))
        })
    }

    fn select<T>(
        &self,
        query: &str,
        crew: Crew,
        starts: Range<Millis>,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut select = self.0.prepare_cached(query)?;
        select
            .query_and_then(params![crew.id(), starts.start, starts.end], read)?
            .collect()
    }

    /// Whether anything is about to be worked out again.
    pub fn has_pending(&self) -> Result<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM pending")?.exists([])?)
    }

    /// Whether an import has arrived, and all that it has changed is written.
    pub fn has_settled(&self, import: i64) -> Result<bool> {
        let select = "SELECT 1 FROM imports AS i WHERE id = ? \
            AND NOT EXISTS (SELECT 1 FROM pending WHERE vehicle = i.vehicle)";
        Ok(self.0.prepare_cached(select)?.exists([import])?)
    }
}

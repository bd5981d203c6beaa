//! What the topology reads back of what it has written.

use std::ops::Range;

use anyhow::{Context, Result};
use fleet_protocols::Position;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::private::Directory;
use super::{Chunk, OfCompany};
use crate::analysis::{Carry, Reading, Record, Stint, Violation};
use crate::database::{Db, Row, params};
use crate::home::Home;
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
            Self::Driver(_) => "driver = ?1 AND driver <> 0",
            // The plus keeps the planner from the index that has all who are unnamed.
            Self::Vehicle(_) => "vehicle = ?1 AND +driver = 0",
        }
    }
}

pub struct History {
    db: Db,
    /// That whose head says how much the database has.
    sink: String,
    directory: Directory,
}

fn place(row: &Row<'_>, lat: &str, lon: &str) -> Result<Option<Position>> {
    let degrees = Option::zip(row.get(lat)?, row.get(lon)?);
    Ok(degrees.and_then(|(lat, lon)| Position::from_degrees(lat, lon)))
}

pub(super) fn variant<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(T::deserialize(StrDeserializer::<Error>::new(
        row.cell(column)?.as_str()?,
    ))?)
}

fn stints_query(crew: Crew) -> String {
    format!(
        "SELECT * FROM legs WHERE is_trip AND {} AND start_time >= ?2 AND start_time < ?3 \
         AND driving_rules <> 'none' ORDER BY start_time, vehicle",
        crew.condition()
    )
}

fn stint(row: &Row<'_>) -> Result<Stint> {
    Ok(Stint {
        vehicle: row.get("vehicle")?,
        start: row.get("start_time")?,
        end: row.get("end_time")?,
        place: place(row, "from_lat", "from_lon")?,
        rules: variant(row, "driving_rules")?,
        is_ongoing: row.get("is_ongoing")?,
    })
}

impl History {
    /// In the shared database. That is committed last, so it alone says for all companies what is
    /// pending, settled and forgotten.
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self {
            db: super::open(home)?,
            sink: super::SINK.into(),
            directory: Directory::new(home),
        })
    }

    pub fn of(&self, company: Id) -> Result<OfCompany<'_, Self>> {
        let Some(db) = self.directory.open_private(company)? else {
            return Ok(OfCompany::Shared(self));
        };
        Ok(OfCompany::Private(Box::new(Self {
            db,
            sink: super::private_sink(company),
            directory: Directory::new(&self.directory.home),
        })))
    }

    /// Runs `read` if all that the topology wrote in this transaction, and before it, is there.
    /// Retention removes nothing from under it.
    pub fn after_transaction<R>(
        &self,
        id: u64,
        read: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<Option<R>> {
        self.db.read(|| {
            let head = "SELECT transaction_id FROM rainband_heads WHERE sink = ?";
            let head = self.db.value::<i64>(head, [&self.sink])?.unwrap_or(0);
            (head as u64 >= id).then(|| read(self)).transpose()
        })
    }

    /// Retention has taken fixes only from earlier periods.
    pub fn first_kept_period(&self, vehicle: Id) -> Result<Period> {
        let select = "SELECT period FROM pruned_fixes WHERE vehicle = ?";
        let pruned = self.db.value::<i64>(select, [vehicle])?;
        Ok(Period(pruned.map_or(i64::MIN, |last| last + 1)))
    }

    /// The start of the company's latest trip that retention has removed.
    pub fn last_pruned_trip(&self, company: Id) -> Result<Option<Millis>> {
        let select = "SELECT start_time FROM pruned_trips WHERE company = ?";
        self.db.value(select, [company])
    }

    /// Whether the topology has dropped a removed company, and will write no more of its records.
    pub fn has_forgotten(&self, company: Id) -> Result<bool> {
        (self.db).exists("SELECT 1 FROM forgotten WHERE id = ?", [company])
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
        self.db.row(&select, params![vehicle, period.0], |row| {
            let checkpoint = rmp_serde::from_slice(row.cell(1)?.as_blob()?);
            let checkpoint = checkpoint.context("a checkpoint is damaged")?;
            Ok((Period(row.get(0)?), checkpoint))
        })
    }

    /// The first period from this one on in which the vehicle has stored fixes.
    pub fn period_from(&self, vehicle: Id, period: Period) -> Result<Option<Period>> {
        let select =
            "SELECT period FROM chunks WHERE vehicle = ? AND period >= ? ORDER BY period LIMIT 1";
        let found = self.db.value(select, params![vehicle, period.0])?;
        Ok(found.map(Period))
    }

    /// In order.
    pub fn readings(&self, vehicle: Id, period: Period) -> Result<Vec<Reading>> {
        let select = "SELECT fixes FROM chunks WHERE vehicle = ? AND period = ? ORDER BY serial";
        let mut readings = Vec::new();
        self.db.each(select, params![vehicle, period.0], |row| {
            Chunk::from_bytes(row.get(0)?).unpack(&mut readings)
        })?;
        readings.sort_by(Reading::order);
        Ok(readings)
    }

    pub fn chunk_serials(&self, vehicle: Id, period: Period) -> Result<Vec<u32>> {
        let select = "SELECT serial FROM chunks WHERE vehicle = ? AND period = ?";
        self.db.values(select, params![vehicle, period.0])
    }

    /// A crew's trips that start in a range and to which rules apply, in order.
    pub fn stints(&self, crew: Crew, starts: Range<Millis>) -> Result<Vec<Stint>> {
        let values = [crew.id().into(), starts.start, starts.end];
        self.db.rows(&stints_query(crew), values, stint)
    }

    /// The same for each of some drivers.
    pub fn stints_of_drivers(
        &self,
        drivers: impl Iterator<Item = Id>,
        starts: Range<Millis>,
    ) -> Result<Vec<Vec<Stint>>> {
        let keys = Vec::from_iter(drivers.map(|id| [id.into(), starts.start, starts.end]));
        (self.db).rows_for_each(&stints_query(Crew::Driver(NOBODY)), &keys, stint)
    }

    /// A crew's violations of driving time that start in a range, each with its vehicle.
    pub fn driving_violations(
        &self,
        crew: Crew,
        starts: Range<Millis>,
    ) -> Result<Vec<(Id, Violation)>> {
        let select = format!(
            "SELECT * FROM violations WHERE kind IN ('continuous_driving', 'daily_driving') \
             AND {} AND start_time >= ?2 AND start_time < ?3 AND NOT is_withdrawn",
            crew.condition()
        );
        let values = [crew.id().into(), starts.start, starts.end];
        self.db.rows(&select, values, |row| {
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

    /// Whether anything is about to be worked out again.
    pub fn has_pending(&self) -> Result<bool> {
        self.db.exists("SELECT 1 FROM pending LIMIT 1", ())
    }

    /// Whether an import has arrived, and all that it has changed is written.
    pub fn has_settled(&self, import: i64) -> Result<bool> {
        let select = "SELECT 1 FROM imports AS i WHERE id = ? \
            AND NOT EXISTS (SELECT 1 FROM pending WHERE vehicle = i.vehicle)";
        self.db.exists(select, [import])
    }
}

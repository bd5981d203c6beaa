//! What flows between the components.

use bytes::Bytes;
use fleet_protocols::Position;
use rainband::StreamId;
use serde::{Deserialize, Serialize};

use crate::analysis::{Reading, Record};
use crate::master::{Id, Stale};
use crate::records::{Chunk, Crew, Period};
use crate::time::Millis;

/// The rows that have no [owner](Row::owner).
pub const NOTES: StreamId<Row> = StreamId::new("notes");
pub const TRIPS: StreamId<CrewMessage> = StreamId::new("trips");

/// Items that lie side by side in the raw log, and have one subject.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upload {
    pub subject: Id,
    pub items: Bytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub vehicle: Id,
    pub news: News,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum News {
    /// The readings are in order, and there may be none.
    Heard {
        time: Millis,
        readings: Vec<Reading>,
    },
    /// These, which are in order, have been read wrongly, if the vehicle has them at all.
    Retracted(Vec<Reading>),
    /// The master data has changed, in the revisions up to this serial.
    Revised(Stale, i64),
    /// The import with this id has no more fixes.
    Imported(i64),
    /// This company has been removed. It comes for its own id, and those of its vehicles and drivers.
    Removed(Id),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CrewMessage {
    pub crew: Crew,
    pub news: CrewNews,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CrewNews {
    Trip(TripChange),
    /// The crew's company, which is this one, has been removed.
    Removed(Id),
}

/// A trip has been written or removed, in the same transaction.
#[derive(Clone, Serialize, Deserialize)]
pub struct TripChange {
    pub owner: Owner,
    pub start: Millis,
    pub end: Millis,
    /// Whether it is just a vehicle's latest trip, that has begun or gone on.
    pub is_live: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub company: Id,
    pub vehicle: Id,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Row {
    Live(Owner, Live),
    Record(Owner, Record),
    /// A record that no longer holds.
    Void(Owner, Record),
    Chunk {
        owner: Owner,
        period: Period,
        serial: u32,
        chunk: Chunk,
    },
    VoidChunk {
        owner: Owner,
        period: Period,
        serial: u32,
    },
    Checkpoint {
        owner: Owner,
        period: Period,
        /// `None` if the period no longer has fixes.
        checkpoint: Option<rainband::kit::Bytes>,
    },
    Pending {
        vehicle: Id,
        crew: Id,
        is_pending: bool,
    },
    Import {
        vehicle: Id,
        id: i64,
    },
    Fault {
        device: Id,
        kind: FaultKind,
        time: Millis,
        cause: String,
    },
    Stranger {
        device: String,
        address: Option<String>,
        time: Millis,
    },
    /// No later transaction has a record of this company.
    Forgotten(Id),
    /// It is in no table, and has the last sink move its head.
    EndOfTransaction,
}

impl Row {
    /// Without one it is about devices or the topology's progress.
    pub fn owner(&self) -> Option<Owner> {
        match self {
            Self::Live(owner, _)
            | Self::Record(owner, _)
            | Self::Void(owner, _)
            | Self::Chunk { owner, .. }
            | Self::VoidChunk { owner, .. }
            | Self::Checkpoint { owner, .. } => Some(*owner),
            Self::Pending { .. }
            | Self::Import { .. }
            | Self::Fault { .. }
            | Self::Stranger { .. }
            | Self::Forgotten(_)
            | Self::EndOfTransaction => None,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Live {
    pub driver: Id,
    pub status: Status,
    pub time: Option<Millis>,
    pub heard: Millis,
    pub place: Option<Position>,
    pub kmh: Option<f64>,
    pub heading: Option<u16>,
    pub odometer_m: Option<u32>,
    pub fuel_percent: Option<u8>,
    pub fuel_dl: Option<u16>,
    /// Lets a reader ask for the rows that have changed.
    pub transaction: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Driving,
    Idling,
    Stopped,
    Silent,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    Message,
    Clock,
    Vehicle,
}

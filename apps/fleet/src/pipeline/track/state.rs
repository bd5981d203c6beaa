//! What is remembered of one vehicle.

use anyhow::Result;
use rainband::kit::Bytes;
use rainband::{Headed, List};
use serde::{Deserialize, Serialize};

use crate::analysis::{Carry, Key, Reading, Record};
use crate::master::Stale;
use crate::records::{Chunk, Period};
use crate::time::Millis;

pub type Track = Headed<Head, List<Held>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    /// To store this with each upload would cost more than the analysis. It is made again from
    /// the last [`Held::Base`], when the state has been loaded.
    #[serde(skip)]
    pub carry: Carry,
    #[serde(skip)]
    pub(super) has_carry: bool,
    /// When the device last said anything.
    pub heard: Millis,
    pub is_silent: bool,
    /// Set while it has fresh fixes, and while its records have changed.
    pub store_at: Option<Millis>,
    pub publish_at: Option<Millis>,
    pub backlog: Option<Backlog>,
    /// That of its one timer.
    pub wake_at: Option<Millis>,
    /// How many chunks it has stored.
    pub chunks: u32,
    /// The last transaction in which it added to its history.
    pub stored_in: u64,
}

/// The past is to be folded again.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Backlog {
    pub due: Millis,
    pub latest: Millis,
    pub stale: Option<Stale>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Held {
    /// The carry, after the fresh fixes that are held before it. Those after it have had no effect
    /// outside the carry, so nothing is lost if they fold otherwise the next time.
    Base(Bytes),
    /// Fixes of the current period that are folded, and not stored.
    Fresh(Chunk),
    /// Fixes that came after newer ones, and are neither.
    Late(Period, Chunk),
    /// A re-fold that is not finished has closed this record by the end of a period. The old fold's
    /// later checkpoints may have it too, which is then no reason to remove it.
    Spared(Period, Key),
    /// Closed in the current period, and kept for its checkpoint.
    Closed {
        record: Box<Record>,
        is_written: bool,
    },
    /// Fixes that are to be taken out of the stored ones, before the late ones are put in.
    Retracted(Period, Chunk),
}

pub fn fresh_readings(track: &Track) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for held in track.body.iter() {
        if let Held::Fresh(chunk) = held {
            chunk.unpack(&mut readings)?;
        }
    }
    Ok(readings)
}

pub fn closed_records(track: &Track) -> impl Iterator<Item = &Record> {
    track.body.iter().filter_map(|held| match held {
        Held::Closed { record, .. } => Some(&**record),
        _ => None,
    })
}

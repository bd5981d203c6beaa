//! How a process that has no devices gets fixes into the log.

use std::io;
use std::path::Path;

use anyhow::Result;

use super::{Content, Item, inbox, shared};
use crate::analysis::Reading;
use crate::home::Home;
use crate::master::Id;
use crate::records::Chunk;
use crate::time::now;

const FIXES_IN_AN_ITEM: usize = 2000;

/// One vehicle's fixes, on their way into the log.
pub struct Import {
    /// By which its completion can be looked up.
    pub id: i64,
}

impl Import {
    /// It is durable when this returns. The readings should be in order.
    pub fn submit(home: &Home, vehicle: Id, readings: &[Reading]) -> Result<Self> {
        Self::replace(home, vehicle, &[], readings)
    }

    /// The same, for readings that take the place of `wrong` ones.
    pub fn replace(home: &Home, vehicle: Id, wrong: &[Reading], right: &[Reading]) -> Result<Self> {
        let id = fastrand::i64(1..);
        let entry = |content, payload: &[u8]| {
            let mut entry = Vec::new();
            Item {
                content,
                subject: vehicle,
                received: now(),
                payload,
            }
            .write(&mut entry);
            entry
        };
        let mut parts = Vec::new();
        for (content, all) in [(Content::Retracted, wrong), (Content::Imported, right)] {
            let part = |readings| entry(content, Chunk::pack(readings).as_bytes());
            parts.extend(all.chunks(FIXES_IN_AN_ITEM).map(part));
        }
        let end = entry(Content::ImportEnd, &id.to_le_bytes());
        match home.raw_log {
            Some(_) => shared::import(home, vehicle, &parts, &end)?,
            None => inbox::leave(&home.data, id, parts.iter().chain([&end]))?,
        }
        Ok(Self { id })
    }

    /// Whether a directory's journal has yet to take one over.
    pub fn is_any_waiting(data: &Path) -> io::Result<bool> {
        inbox::Arrival::next(&inbox::directory(data)).map(|it| it.is_some())
    }
}

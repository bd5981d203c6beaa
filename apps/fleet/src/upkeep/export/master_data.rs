//! Each thing of a company's master data, with all its revisions.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::Archive;
use crate::database::select;
use crate::master::{Device, Entity, Id};
use crate::time::Moment;

#[derive(serde::Deserialize, serde::Serialize)]
struct Revision {
    from_time: Moment,
    recorded_time: Moment,
    #[serde(alias = "body_json")]
    body: Value,
}

/// `vehicles` are in order.
pub(super) fn write(
    db: &Connection,
    company: Id,
    vehicles: &[Id],
    archive: &mut Archive<'_>,
) -> Result<()> {
    let mut things = db.prepare(
        "SELECT id, kind, name FROM entities WHERE id = ?1 OR company = ?1 OR kind = 'device' AND EXISTS ( \
         SELECT 1 FROM revisions WHERE entity = entities.id \
         AND body ->> 'vehicle' IN (SELECT id FROM vehicles WHERE company = ?1)) ORDER BY id",
    )?;
    archive.start("master-data.json")?;
    archive.write_all(b"[")?;
    let mut separator = "\n";
    for thing in things.query_map([company], |row| row.try_into())? {
        let (id, kind, name): (Id, String, String) = thing?;
        let all = "SELECT from_time, recorded_time, body AS body_json FROM revisions WHERE entity = ? ORDER BY serial";
        let mut revisions = select(db, all, [id])?;
        if kind == Device::KIND {
            keep_own(&mut revisions, vehicles);
        }
        let thing = json!({"id": id, "kind": kind, "name": name, "revisions": revisions});
        archive.write_all(format!("{separator}{thing}").as_bytes())?;
        separator = ",\n";
    }
    Ok(archive.write_all(b"\n]\n")?)
}

/// A device may have been another company's too. Of that, there stays only that it left this one.
fn keep_own(revisions: &mut Vec<Revision>, vehicles: &[Id]) {
    let mut is_own_from = BTreeMap::new();
    revisions.retain_mut(|revision| {
        let vehicle = revision.body["vehicle"].as_u64();
        let is_own = vehicle.is_some_and(|id| vehicles.binary_search(&(id as Id)).is_ok());
        let before = is_own_from.range(..=revision.from_time).next_back();
        let was_own = before.is_some_and(|(_, &was_own)| was_own);
        is_own_from.insert(revision.from_time, is_own);
        if !is_own {
            revision.body = Value::Null;
        }
        is_own || was_own
    });
}

//! Each thing of a company's master data, with all its revisions.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::Archive;
use crate::database::Db;
use crate::master::{Device, Entity, Id};
use crate::time::Moment;

const THINGS_AT_ONCE: usize = 1000;

#[derive(serde::Deserialize, serde::Serialize)]
struct Revision {
    from_time: Moment,
    recorded_time: Moment,
    #[serde(alias = "body_json")]
    body: Value,
}

/// `vehicles` are in order.
pub(super) fn write(
    db: &Db,
    company: Id,
    vehicles: &[Id],
    archive: &mut Archive<'_>,
) -> Result<()> {
    // Of a device that it has never had, `keep_own` leaves nothing.
    let things = "SELECT id, kind, name FROM entities WHERE id = ?1 OR company = ?1 OR kind = 'device' \
        ORDER BY id";
    let things: Vec<(Id, String, String)> = db.rows(things, [company], |row| {
        Ok((row.get(0)?, row.get(1)?, row.get(2)?))
    })?;
    archive.start("master-data.json")?;
    archive.write_all(b"[")?;
    let mut separator = "\n";
    for things in things.chunks(THINGS_AT_ONCE) {
        let all = "SELECT from_time, recorded_time, body AS body_json FROM revisions \
            WHERE entity = ?1 ORDER BY serial";
        let keys = Vec::from_iter(things.iter().map(|it| [it.0.into()]));
        for ((id, kind, name), mut revisions) in things.iter().zip(db.select_for_each(all, &keys)?)
        {
            if kind == Device::KIND {
                keep_own(&mut revisions, vehicles);
            }
            if !revisions.is_empty() {
                let thing = json!({"id": id, "kind": kind, "name": name, "revisions": revisions});
                archive.write_all(format!("{separator}{thing}").as_bytes())?;
                separator = ",\n";
            }
        }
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

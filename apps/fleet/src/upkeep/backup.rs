//! Copies a pinned moment of a data directory.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rainband::kit::journal::Journal;
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use super::manifest::{self, Entry, Manifest};
use super::pin::{DECISION, Pinned};
use super::site::Site;
use crate::home::Home;
use crate::master::{Entity, PrivateDatabase, Store};
use crate::{pipeline, raw_log};

/// The service may be running. `to` is a new or empty directory.
pub fn back_up(home: &Home, to: &Path) -> Result<Manifest> {
    let data = require_embedded(home)?;
    ensure!(
        data.join(Store::FILE).exists(),
        "{} has no data of fleet; `--data` names another directory",
        data.display()
    );
    super::refuse_half_restored(data)?;
    let (mut site, time) = (Site::new(to)?, Timestamp::now());
    rlimit::increase_nofile_limit(u64::MAX)?;
    let pinned = Pinned::take(data).with_context(|| data.display().to_string())?;
    refuse_private_databases(&pinned)?;
    // These first, as a database's write-ahead log grows for as long as it is pinned.
    for (name, db) in pinned.databases {
        copy_database(&db, name, &mut site)
            .with_context(|| format!("cannot copy `{name}` to {}", to.display()))?;
    }
    for (name, file, length) in pinned.files {
        site.write(&name, (&file).take(length), file.metadata()?.modified()?)?;
    }
    if let Some(decision) = pinned.decision {
        site.write(DECISION, &decision[..], SystemTime::now())?;
        rainband::operate::inspect_state(&to.join(pipeline::STATE))?;
        fs::remove_file(to.join(pipeline::STATE).join("lock"))?;
    }
    let raw = to.join(raw_log::DIRECTORY);
    if raw.exists() {
        // This finds a gap, and cuts off the entry that was being written.
        Journal::open(&raw, u64::MAX)?;
        fs::remove_file(raw.join("lock"))?;
    }
    site.sync_names()?;

    let entries = site.files.iter().map(|name| Entry::of(to, name));
    let manifest = Manifest::new(time, entries.collect::<Result<_, _>>()?);
    // A part of it is no JSON, and so passes for nothing.
    let json = serde_json::to_vec_pretty(&manifest)?;
    site.write(manifest::FILE, &json[..], SystemTime::now())?;
    site.sync_names()?;
    site.finish();
    Ok(manifest)
}

/// Its data directory, if that is all that it has.
pub(super) fn require_embedded(home: &Home) -> Result<&Path> {
    ensure!(
        home.database.is_none() && home.raw_log.is_none(),
        "`backup` and `restore` are for a service that has everything in its directory; \
         with `--database` or `--raw-log`, use the servers' own tools"
    );
    Ok(&home.data)
}

fn refuse_private_databases(pinned: &Pinned) -> Result<()> {
    let in_use = "SELECT 1 FROM entities AS e WHERE kind = ? \
        AND EXISTS (SELECT 1 FROM entities WHERE id = CAST(e.name AS INTEGER))";
    for (_, master) in pinned.databases.iter().filter(|it| it.0 == Store::FILE) {
        ensure!(
            !master.prepare(in_use)?.exists([PrivateDatabase::KIND])?,
            "a company has a database of its own, which a backup would lack; \
             stop the service, and copy its directory and that database together"
        );
    }
    Ok(())
}

fn copy_database(db: &Connection, name: &str, site: &mut Site) -> Result<()> {
    let file = site.create(name)?;
    let mut copy = Connection::open(site.path.join(name))?;
    copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    let outcome = Backup::new(db, &mut copy)?.step(-1)?;
    ensure!(outcome == StepResult::Done, "it is locked");
    copy.close().map_err(|(_, error)| error)?;
    Ok(file.sync_all()?)
}

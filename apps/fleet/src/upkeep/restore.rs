//! Makes a data directory of a backup.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::backup::require_embedded;
use super::manifest::Manifest;
use super::site::{Site, require_empty};
use crate::home::Home;
use crate::master::Store;
use crate::office::Office;
use crate::records;
use crate::time::now;

/// The files are gathered here, and moved up when they are whole. The data directory itself may
/// be the root of a file system, and so cannot be renamed.
const DRAFT: &str = "restoring";

pub fn refuse_half_restored(data: &Path) -> Result<()> {
    ensure!(
        !data.join(DRAFT).exists(),
        "a restore into {} has not finished; if it was interrupted, empty that directory and restore again",
        data.display()
    );
    Ok(())
}

/// The data directory is a new or empty one.
pub fn restore(backup: &Path, home: &Home) -> Result<Manifest> {
    let data = require_embedded(home)?;
    let about_backup = || format!("the backup {}", backup.display());
    let manifest = Manifest::read(backup).with_context(about_backup)?;
    require_empty(data)?;
    let draft = data.join(DRAFT);
    let gathered = gather(&manifest, backup, &draft).with_context(about_backup);
    gathered.inspect_err(|_| _ = fs::remove_dir_all(&draft))?;

    let names = fs::read_dir(&draft)?.map(|entry| Ok(entry?.file_name()));
    for name in names.collect::<Result<BTreeSet<_>>>()? {
        fs::rename(draft.join(&name), data.join(&name))?;
    }
    rainband::sync_directory(data)?;
    fs::remove_dir(&draft)?;
    rainband::sync_directory(data)?;
    Ok(manifest)
}

fn gather(manifest: &Manifest, backup: &Path, draft: &Path) -> Result<()> {
    let mut site = Site::new(draft)?;
    for entry in &manifest.files {
        // The check names all that are missing, and not just the first.
        if backup.join(&entry.name).try_exists()? {
            let file = File::open(backup.join(&entry.name)).with_context(|| entry.name.clone())?;
            site.write(&entry.name, &file, file.metadata()?.modified()?)?;
        }
    }
    // The copies are checked, as they are what will be used.
    manifest.check(draft)?;
    let draft = &Home::embedded(draft);
    Store::open(draft)?;
    // Some of these have been ended or used since.
    (Office::open(draft)?.0).batch("DELETE FROM sessions; DELETE FROM links")?;
    skip_used_serials(draft)?;
    site.sync_names()?;
    site.finish();
    Ok(())
}

/// Receivers have seen the serials that came after the backup, and would take new changes under
/// them for repeats. There is far less than one change in a millisecond, so the clock is past them all.
fn skip_used_serials(home: &Home) -> Result<()> {
    let (name, now) = ("'violation_changes'", now());
    records::open(home)?.batch(&format!(
        "INSERT INTO sqlite_sequence SELECT {name}, 0 WHERE {name} NOT IN (SELECT name FROM sqlite_sequence); \
         UPDATE sqlite_sequence SET seq = max(seq, {now}) WHERE name = {name}"
    ))
}

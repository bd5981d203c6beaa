//! Which dead letters have been replayed. Their names are added to a file beside the letters' own.
//!
//! A replay is one transaction. It leaves its intent in the state directory first, and whoever
//! opens that next sees from the manifest whether it was decided. So no crash replays a letter twice.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, file};
use crate::directory::sync_directory;

const INTENT: &str = "replay";
const NEXT_INTENT: &str = "replay.next";

#[derive(Serialize, Deserialize)]
struct Intent {
    version: u32,
    /// The last transaction before the replay.
    after: u64,
    letters: PathBuf,
    names: Vec<String>,
}

fn beside(letters: &Path) -> PathBuf {
    letters.with_added_extension("replayed")
}

pub(crate) fn names(letters: &Path) -> io::Result<HashSet<String>> {
    match fs::read_to_string(beside(letters)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(HashSet::new()),
        names => Ok(names?.lines().map(String::from).collect()),
    }
}

pub(crate) fn add(letters: &Path, names: &[String]) -> io::Result<()> {
    file::append(&mut None, &beside(letters), &(names.join("\n") + "\n"))
}

pub(crate) fn intend(
    state: &Path,
    after: u64,
    letters: &Path,
    names: Vec<String>,
) -> io::Result<()> {
    let intent = Intent {
        version: FORMAT_VERSION,
        after,
        letters: std::path::absolute(letters)?,
        names,
    };
    let mut next = File::create(state.join(NEXT_INTENT))?;
    next.write_all(&serde_json::to_vec(&intent)?)?;
    next.sync_data()?;
    fs::rename(state.join(NEXT_INTENT), state.join(INTENT))?;
    sync_directory(state)
}

/// For the process that holds the state, before it decides anything.
pub(crate) fn settle(state: &Path, decided: u64) -> io::Result<()> {
    let intent: Intent = match fs::read(state.join(INTENT)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        json => serde_json::from_slice(&json?)?,
    };
    if decided > intent.after {
        add(&intent.letters, &intent.names)?;
    }
    fs::remove_file(state.join(INTENT))?;
    sync_directory(state)
}

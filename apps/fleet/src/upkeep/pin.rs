//! Pins one moment of a data directory, which the service goes on changing.
//!
//! Nothing is paused or locked. An open file outlives its removal, a read transaction outlives
//! later commits, and the order in which they are taken makes them fit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

use crate::master::Store;
use crate::office::Office;
use crate::{pipeline, raw_log, records};

/// The engine's file whose replacement decides a transaction.
pub(super) const DECISION: &str = "state/manifest";
const PATIENCE: Duration = Duration::from_secs(60);

/// All names are paths within the data directory.
pub(super) struct Pinned {
    /// Each is in a read transaction.
    pub databases: Vec<(&'static str, Connection)>,
    /// Each with the length that counts.
    pub files: Vec<(String, File, u64)>,
    /// The content of [`DECISION`], if the topology has ever run.
    pub decision: Option<Vec<u8>>,
}

impl Pinned {
    pub(super) fn take(data: &Path) -> Result<Self> {
        // First, so that no user is of a company that the master data lacks, and no alert's cursor
        // is past the records.
        let office = snapshot(data, Office::FILE)?;
        // An import leaves the inbox only when the raw log has it.
        let mut others = Pins::default();
        others.follow(data, list(data, raw_log::INBOX, "import")?)?;

        let (mut state, mut raw, started) = (Pins::default(), Pins::default(), Instant::now());
        let read_decision = || if_there(fs::read(data.join(DECISION))).context(DECISION);
        let list_raw = || list(data, raw_log::DIRECTORY, "log");
        // While one decision stands, none of its files goes, the records have no more than it and
        // no less than it has confirmed, and the raw log has all that it has not read.
        let (decision, records) = loop {
            let before = (read_decision()?, list_raw()?);
            state.follow(data, list(data, pipeline::STATE, "txn")?)?;
            raw.follow(data, before.1.clone())?;
            let records = snapshot(data, records::FILE)?;
            if before == (read_decision()?, list_raw()?) {
                break (before.0, records);
            }
            ensure!(
                started.elapsed() < PATIENCE,
                "the state changes too fast to be pinned; try again"
            );
        };

        others.add(data, pipeline::DEAD_LETTERS.into())?;
        let measure = |(name, file): (String, File)| {
            let length = file.metadata().with_context(|| name.clone())?.len();
            Ok((name, file, length))
        };
        let files = [state, raw, others].into_iter().flat_map(|pins| pins.0);
        let files = files.map(measure).collect::<Result<_>>()?;
        // Last, so that it knows every device and vehicle that the others speak of.
        let master = snapshot(data, Store::FILE)?;
        Ok(Self {
            databases: [office, master, records].into_iter().flatten().collect(),
            files,
            decision,
        })
    }
}

#[derive(Default)]
struct Pins(BTreeMap<String, File>);

impl Pins {
    /// Opens only those that are new, so that a second try is quick.
    fn follow(&mut self, data: &Path, names: BTreeSet<String>) -> Result<()> {
        self.0.retain(|name, _| names.contains(name));
        names.into_iter().try_for_each(|name| self.add(data, name))
    }

    fn add(&mut self, data: &Path, name: String) -> Result<()> {
        if !self.0.contains_key(&name) {
            let file = if_there(File::open(data.join(&name))).with_context(|| name.clone())?;
            self.0.extend(file.map(|file| (name, file)));
        }
        Ok(())
    }
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn list(data: &Path, directory: &'static str, extension: &str) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    let entries = if_there(fs::read_dir(data.join(directory))).context(directory)?;
    for entry in entries.into_iter().flatten() {
        let name = entry.context(directory)?.file_name();
        let is_wanted = Path::new(&name).extension() == Some(extension.as_ref());
        names.extend(is_wanted.then(|| format!("{directory}/{}", name.display())));
    }
    Ok(names)
}

/// It is not migrated, as the service may be an older build.
fn snapshot(data: &Path, name: &'static str) -> Result<Option<(&'static str, Connection)>> {
    let path = data.join(name);
    let open = || {
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.busy_timeout(PATIENCE)?;
        db.execute_batch("BEGIN")?;
        // The transaction starts with its first read.
        db.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        anyhow::Ok((name, db))
    };
    let is_there = path.try_exists().context(name)?;
    is_there.then(open).transpose().context(name)
}

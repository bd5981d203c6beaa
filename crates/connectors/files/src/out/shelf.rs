//! One writer's hidden files, and the steps by which they become visible.
//!
//! A commit adds to the drafts, syncs them, and then replaces the ledger: that is the commit. A
//! draft is published by a rename, so it is either still here or has been published once. Nothing
//! depends on what has become of the visible files.
//!
//! Each step holds the writer's lock and starts from the ledger on disk. So a process that was taken
//! for dead can at worst publish committed output early.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rainband_core::{FileLock, Head, sync_directory};
use serde::{Deserialize, Serialize};

use super::batch::Encoded;
use super::directory::Directory;
use super::draft::{Draft, OpenDraft, Series};
use super::stage::Staged;

const VERSION: u64 = 1;
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// What a writer has committed.
#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    version: u64,
    pub head: Head,
    /// The drafts that the last commit finished, in order. They may have been published.
    finished: Vec<Draft>,
    /// The one that the next commit adds to, unless it has been published.
    last: Option<Draft>,
}

impl Ledger {
    pub(super) fn read(directory: &Directory, writer: usize) -> io::Result<Option<Self>> {
        let path = directory.hidden(writer, "head");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let invalid = |problem: String| {
            io::Error::new(
                ErrorKind::InvalidData,
                format!("{} {problem}", path.display()),
            )
        };
        let damaged = |error| invalid(format!("is damaged: {error}"));
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        match &json["version"] {
            known if *known == VERSION => serde_json::from_value(json).map_err(damaged),
            other => Err(invalid(format!(
                "has version {other}, and this build reads {VERSION}"
            ))),
        }
    }
}

/// A writer's files, while it has the lock.
pub(super) struct Shelf<'a> {
    directory: &'a Directory,
    writer: usize,
    ledger: Option<Ledger>,
    _lock: FileLock,
}

impl<'a> Shelf<'a> {
    pub(super) fn lock(directory: &'a Directory, writer: usize) -> io::Result<Self> {
        let path = directory.hidden(writer, "lock");
        let deadline = Instant::now() + LOCK_PATIENCE;
        let lock = loop {
            match FileLock::try_take(&path)? {
                Some(lock) => break lock,
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
                None => return Err(io::Error::other("another process holds its lock")),
            }
        };
        Ok(Self {
            directory,
            writer,
            ledger: Ledger::read(directory, writer)?,
            _lock: lock,
        })
    }

    pub(super) fn head(&self) -> Option<Head> {
        self.ledger.as_ref().map(|ledger| ledger.head)
    }

    /// Adds the output to files of up to `most_bytes`, and publishes those that are full.
    pub(super) fn commit(
        &mut self,
        mut output: Encoded,
        staged: Option<&Staged>,
        head: Head,
        most_bytes: u64,
    ) -> io::Result<()> {
        // The new ledger will not list them.
        self.publish_finished()?;
        let before = self.ledger.as_ref().and_then(|ledger| ledger.last.clone());
        let next_number = |finished: &[Draft]| match finished.last().or(before.as_ref()) {
            Some(previous) => Ok(previous.number + 1),
            None => self
                .directory
                .highest_visible(self.writer)
                .map(|highest| highest + 1),
        };
        let mut series = Series {
            finished: Vec::new(),
            open: self.resume(|_| true)?,
        };
        if let Some(staged) = staged {
            match staged.read_back(self.directory, &output.heading)? {
                Some(chunks) => output.chunks = chunks,
                None => staged.drafts.iter().try_for_each(|draft| {
                    series.go_on_with(|finished| {
                        let from = self.directory.staged(&staged.owner, draft.number);
                        let number = next_number(finished)?;
                        OpenDraft::adopt(&from, &self.path_of(number), number, draft)
                    })
                })?,
            }
        }
        series.add(&output, most_bytes, |finished| {
            let number = next_number(finished)?;
            OpenDraft::begin(&self.path_of(number), number, &output)
        })?;
        let Series { finished, open } = series;
        let last = open.map(OpenDraft::sync).transpose()?.or(before.clone());
        if last.as_ref().map(|draft| draft.number) != before.map(|draft| draft.number) {
            // A draft that the ledger lists and a power cut has lost would pass for published.
            sync_directory(self.directory.hidden_part())?;
        }
        self.store(Ledger {
            version: VERSION,
            head,
            finished,
            last,
        })?;
        self.publish_finished()
    }

    /// Publishes the full files, and the last one too if it has this age.
    pub(super) fn publish(&self, age: Duration) -> io::Result<()> {
        self.publish_finished()?;
        match self.resume(|draft| draft.is_as_old_as(age))? {
            Some(open) => self.rename(&open.finish()?),
            None => Ok(()),
        }
    }

    fn publish_finished(&self) -> io::Result<()> {
        for draft in self.ledger.iter().flat_map(|ledger| &ledger.finished) {
            if self.path_of(draft.number).try_exists()? {
                self.rename(draft)?;
            }
        }
        Ok(())
    }

    /// Opens the last draft, if it is wanted and still here.
    fn resume(&self, is_wanted: impl Fn(&Draft) -> bool) -> io::Result<Option<OpenDraft>> {
        let last = self.ledger.as_ref().and_then(|ledger| ledger.last.clone());
        let Some(draft) = last.filter(is_wanted) else {
            return Ok(None);
        };
        match OpenDraft::resume(&self.path_of(draft.number), draft) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    fn rename(&self, draft: &Draft) -> io::Result<()> {
        let visible = self.directory.visible(self.writer, draft);
        if visible.try_exists()? {
            let problem = format!("{} is in the way of a new file", visible.display());
            return Err(io::Error::new(ErrorKind::AlreadyExists, problem));
        }
        // Whoever stored the ledger may have died before it was durable.
        sync_directory(self.directory.hidden_part())?;
        fs::rename(self.path_of(draft.number), visible)?;
        sync_directory(self.directory.path())?;
        sync_directory(self.directory.hidden_part())
    }

    fn store(&mut self, ledger: Ledger) -> io::Result<()> {
        let next = self.directory.hidden(self.writer, "next");
        let mut file = File::create(&next)?;
        file.write_all(&serde_json::to_vec(&ledger)?)?;
        file.sync_data()?;
        fs::rename(next, self.directory.hidden(self.writer, "head"))?;
        self.ledger = Some(ledger);
        sync_directory(self.directory.hidden_part())
    }

    fn path_of(&self, number: u64) -> PathBuf {
        self.directory
            .hidden(self.writer, &format!("{number}.draft"))
    }
}

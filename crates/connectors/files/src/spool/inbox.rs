//! The files that wait to be claimed.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::claim::Claim;
use super::directory::Directory;
use super::watch::Watch;
use crate::disk::{Status, if_found};

/// A listing keeps this many of the oldest files, and the rest wait for a later one.
const MOST_LISTED: usize = 100_000;
/// Files are claimed together, as that has to be synced, but not so many that other tasks starve.
const FILES_PER_BATCH: usize = 1024;
const BYTES_PER_BATCH: u64 = 8 << 20;
/// After a listing that finds nothing to do, the next waits so many times as long as that took.
const REST_PER_LISTING: u32 = 20;
/// How long a file waits for a writer that only the watch shows, as that can be mistaken.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

/// Endings that programs give to a file while they write it.
const UNFINISHED: [&str; 9] = [
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".inprogress",
    ".swp",
    "~",
];

pub(super) struct Waiting {
    pub name: OsString,
    /// Its earlier claim, if it has grown since.
    pub earlier: Option<Box<Claim>>,
    pub status: Status,
}

impl Waiting {
    pub(super) fn path(&self, directory: &Directory) -> PathBuf {
        match &self.earlier {
            Some(claim) => claim.path(&directory.grown),
            None => directory.options.directory.join(&self.name),
        }
    }
}

pub(super) struct Inbox {
    /// The oldest last.
    ready: Vec<Waiting>,
    next_listing: Option<Instant>,
    watch: Watch,
}

pub(super) enum Batch {
    Files(Vec<Waiting>),
    /// There may be files, but none is ready.
    Later,
    Empty,
}

fn is_unfinished(name: &OsString) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    name.starts_with('.')
        || name.starts_with("~$")
        || UNFINISHED.iter().any(|ending| name.ends_with(ending))
}

impl Inbox {
    pub(super) fn new(spool: &Path) -> Self {
        Self {
            ready: Vec::new(),
            next_listing: None,
            watch: Watch::new(spool),
        }
    }

    pub(super) fn take(&mut self, directory: &Directory) -> io::Result<Batch> {
        self.watch.catch_up();
        let now = Instant::now();
        if self.ready.is_empty() && self.next_listing.is_none_or(|next| next <= now) {
            if !self.list(directory)? && directory.options.ends_when_empty {
                return Ok(Batch::Empty);
            }
            let rest = directory
                .options
                .poll_every
                .max(now.elapsed() * REST_PER_LISTING);
            self.next_listing = now.checked_add(rest).filter(|_| self.ready.is_empty());
        }
        let share = self
            .ready
            .len()
            .div_ceil(directory.tasks)
            .min(FILES_PER_BATCH);
        let (mut files, mut bytes) = (Vec::new(), 0);
        while let Some(file) = self
            .ready
            .pop_if(|_| files.len() < share && bytes < BYTES_PER_BATCH)
        {
            bytes += file.status.len;
            files.push(file);
        }
        Ok(if files.is_empty() {
            Batch::Later
        } else {
            Batch::Files(files)
        })
    }

    /// Returns whether there is any file, ready or not.
    fn list(&mut self, directory: &Directory) -> io::Result<bool> {
        let (began, mut has_files, mut ready) = (Instant::now(), false, Vec::new());
        let mut offer = |name: OsString, earlier, metadata: io::Result<fs::Metadata>| {
            let Some(status) = if_found(metadata)?
                .filter(fs::Metadata::is_file)
                .map(Status::from)
            else {
                return Ok(());
            };
            has_files = true;
            if status.is_quiet_for(directory.options.quiet_for)
                && (!self.watch.has_writer(&name) || status.is_quiet_for(LONGEST_PAUSE))
                && !directory.writers_since(began).contains(&status.id.inode)
            {
                ready.push(Waiting {
                    name,
                    earlier,
                    status,
                });
            }
            if ready.len() == 2 * MOST_LISTED {
                keep_oldest(&mut ready);
            }
            io::Result::Ok(())
        };
        for claim in Claim::all_in(&directory.grown)? {
            let metadata = fs::metadata(claim.path(&directory.grown));
            offer(claim.name.clone(), Some(Box::new(claim)), metadata)?;
        }
        for entry in fs::read_dir(&directory.options.directory)? {
            let entry = entry?;
            let name = entry.file_name();
            if !is_unfinished(&name) {
                offer(name, None, entry.metadata())?;
            }
        }
        keep_oldest(&mut ready);
        ready.reverse();
        self.ready = ready;
        Ok(has_files)
    }
}

fn keep_oldest(files: &mut Vec<Waiting>) {
    files.sort_unstable_by(|a, b| (a.status.modified, &a.name).cmp(&(b.status.modified, &b.name)));
    files.truncate(MOST_LISTED);
}

//! The spool on disk, and what its tasks share.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rainband_core::{FileLock, sync_directory};

use super::claim::Claim;
use super::inbox::Inbox;
use super::lane::Lane;
use super::{Options, writers};
use crate::disk::{Status, if_found};

const WORK: &str = ".rainband";

pub(super) struct Directory {
    /// With full paths.
    pub options: Options,
    /// For files that were written to after they had been claimed, until they are quiet again.
    pub grown: PathBuf,
    pub rejected: PathBuf,
    /// One for each task, and those that an earlier run with more tasks has left files in.
    pub lanes: BTreeMap<usize, Lane>,
    pub tasks: usize,
    pub inbox: Mutex<Inbox>,
    /// The inodes that were open for writing, and when.
    writers: Mutex<Option<(Instant, Arc<HashSet<u64>>)>>,
    _lock: FileLock,
}

impl Directory {
    /// `owner` names the state that holds the positions, and the source in it.
    pub(super) fn open(mut options: Options, owner: &str, tasks: usize) -> io::Result<Self> {
        options.directory = fs::canonicalize(&options.directory)?;
        let work = options.directory.join(WORK);
        let grown = work.join("grown");
        fs::create_dir_all(&grown)?;
        let lock = FileLock::try_take(&work.join("lock"))?
            .ok_or_else(|| io::Error::other("another topology is reading it"))?;
        if let Some(target) = &mut options.move_to {
            *target = check_target(target, &options.directory)?;
        }
        let mut lanes = BTreeMap::new();
        let earlier =
            fs::read_dir(&work)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        for number in (0..tasks).chain(Vec::from_iter(earlier)) {
            let lane = Lane::open(work.join(number.to_string()))?;
            if number < tasks || !lane.is_empty() {
                lanes.insert(number, lane);
            }
        }
        let is_idle = lanes.values().all(Lane::is_empty) && Claim::all_in(&grown)?.is_empty();
        take_over(&work, owner, is_idle)?;
        sync_directory(&work)?;
        sync_directory(&options.directory)?;
        Ok(Self {
            rejected: options.directory.join("rejected"),
            inbox: Mutex::new(Inbox::new(&options.directory)),
            options,
            grown,
            lanes,
            tasks,
            writers: Mutex::default(),
            _lock: lock,
        })
    }

    /// The inodes that are open for writing, by a look that is no older than `since`.
    pub(super) fn writers_since(&self, since: Instant) -> Arc<HashSet<u64>> {
        let mut writers = self.writers.lock();
        writers.take_if(|(looked, _)| *looked < since);
        let look = || {
            (
                Instant::now(),
                writers::below(&self.options.directory).into(),
            )
        };
        writers.get_or_insert_with(look).1.clone()
    }
}

fn check_target(target: &Path, spool: &Path) -> io::Result<PathBuf> {
    let refuse = |why: &dyn std::fmt::Display| {
        io::Error::other(format!(
            "files cannot be moved to {}: {why}",
            target.display()
        ))
    };
    fs::create_dir_all(target).map_err(|error| refuse(&error))?;
    let (full, device) = (fs::canonicalize(target)?, |path| {
        fs::metadata(path).map(|found| Status::from(found).device)
    });
    if full == spool {
        Err(refuse(&"that is the spool itself"))
    } else if device(target)? != device(spool)? {
        Err(refuse(&"that is on another file system"))
    } else {
        Ok(full)
    }
}

/// Only the state that claimed a file knows how much of it has been committed.
fn take_over(work: &Path, owner: &str, is_idle: bool) -> io::Result<()> {
    let path = work.join("owner");
    match if_found(fs::read_to_string(&path))? {
        Some(last) if last == owner => Ok(()),
        Some(_) if !is_idle => Err(io::Error::other(format!(
            "a topology with another state has not finished the files in {}. Run that one again, or \
             delete {} to read them from their start",
            work.display(),
            path.display()
        ))),
        _ => {
            let mut file = File::create(path)?;
            file.write_all(owner.as_bytes())?;
            file.sync_all()
        }
    }
}

//! A durable log of entries, in segment files that are deleted from the oldest on.
//!
//! An entry is any bytes, and is found by its offset. Each append is one entry and one
//! sync, so a caller that wants a group commit puts the group in one entry. A crash can then tear
//! only the last entry, and a bad one is damage if it has a good one after it or a receipt.

mod receipt;
mod segment;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rainband_core::{FileLock, sync_directory};

use receipt::Receipt;
use segment::{Segment, bases, in_file, path_of};

/// What has been read is seldom read again. If it leaves the system's cache every so many bytes,
/// its pages are used again while they are warm, and push out nothing else.
const UNCACHE_EVERY: u64 = 4 << 20;

/// The writing end. Only one can be open on a directory.
pub struct Journal {
    directory: PathBuf,
    segment_bytes: u64,
    /// The offset at which each segment starts.
    bases: VecDeque<u64>,
    last: Segment,
    end: u64,
    receipt: Receipt,
    /// Whether a failed append may have left something after `end`.
    is_ragged: bool,
    _lock: FileLock,
}

impl Journal {
    /// Opens the journal in a directory, or makes one there, and cuts off a torn last entry.
    pub fn open(directory: &Path, segment_bytes: u64) -> io::Result<Self> {
        let lock = lock(directory).map_err(in_file(directory))?;
        let mut bases = bases(directory)?;
        let mut last = match bases.last() {
            Some(&base) => Segment::open(directory, base, true)?,
            None => {
                bases.push(0);
                Segment::create(directory, fastrand::u64(..), 0)?
            }
        };
        for pair in bases.windows(2) {
            Segment::open(directory, pair[0], false)?.check_precedes(pair[1], last.journal)?;
        }
        let receipt = Receipt::new(directory, last.journal);
        Ok(Self {
            directory: directory.into(),
            segment_bytes,
            bases: bases.into(),
            end: last.recover(&receipt)?,
            receipt,
            last,
            is_ragged: false,
            _lock: lock,
        })
    }

    /// A random number that tells this journal's offsets from another's.
    pub fn identity(&self) -> u64 {
        self.last.journal
    }

    /// The offset of the oldest entry that is kept.
    pub fn start(&self) -> u64 {
        self.bases[0]
    }

    /// The offset that the next entry will have.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Adds an entry, which is durable when this returns. After an error it can be called again.
    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        self.mend()?;
        if self.end - self.last.base >= self.segment_bytes {
            self.roll()?;
        }
        let written = self.last.write(self.end, entry);
        self.is_ragged = written.is_err() && self.last.cut(self.end).is_err();
        self.end = written?;
        // The entry is durable either way.
        _ = self.receipt.write(self.end);
        Ok(())
    }

    /// Starts a new segment, unless the last one is empty, so that all entries so far can be trimmed.
    pub fn roll(&mut self) -> io::Result<()> {
        self.mend()?;
        if self.end > self.last.base {
            self.last = Segment::create(&self.directory, self.identity(), self.end)?;
            self.bases.push_back(self.end);
        }
        Ok(())
    }

    fn mend(&mut self) -> io::Result<()> {
        if self.is_ragged {
            self.last.cut(self.end)?;
            self.is_ragged = false;
        }
        Ok(())
    }

    /// For each segment, the oldest first: the offset at which it ends, and when it last changed.
    pub fn segments(&self) -> impl Iterator<Item = io::Result<(u64, SystemTime)>> {
        let ends = self.bases.iter().skip(1).chain([&self.end]);
        self.bases.iter().zip(ends).map(|(&base, &end)| {
            let path = path_of(&self.directory, base);
            let changed = fs::metadata(&path).and_then(|metadata| metadata.modified());
            Ok((end, changed.map_err(in_file(&path))?))
        })
    }

    /// Whether `trim` would delete anything.
    pub fn can_trim(&self, offset: u64) -> bool {
        self.bases.get(1).is_some_and(|&next| next <= offset)
    }

    /// Deletes the segments that lie wholly before this offset, except the last.
    pub fn trim(&mut self, offset: u64) -> io::Result<()> {
        while self.can_trim(offset) {
            let path = path_of(&self.directory, self.start());
            fs::remove_file(&path).map_err(in_file(&path))?;
            self.bases.pop_front();
            // One by one, so that a power cut leaves no gap.
            sync_directory(&self.directory).map_err(in_file(&self.directory))?;
        }
        Ok(())
    }
}

fn lock(directory: &Path) -> io::Result<FileLock> {
    fs::create_dir_all(directory)?;
    sync_directory(&directory.join(".."))?;
    FileLock::try_take(&directory.join("lock"))?.ok_or_else(|| {
        io::Error::new(
            io::ErrorKind::ResourceBusy,
            "another run is using this journal",
        )
    })
}

/// Visits the entries of the segments that have changed since a time, in order. Another process may
/// be appending and trimming meanwhile, so the last may not be durable yet.
pub fn peek(directory: &Path, since: SystemTime, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let bases = bases(directory)?;
    for &base in &bases {
        let path = path_of(directory, base);
        let mut read = || {
            let changed = fs::metadata(&path).and_then(|metadata| metadata.modified());
            if changed.map_err(in_file(&path))? < since {
                return Ok(());
            }
            let mut segment = Segment::open(directory, base, false)?;
            match segment.scan(&mut visit)? {
                (end, 1..) if Some(&base) != bases.last() => Err(segment.damage_at(end)),
                _ => Ok(()),
            }
        };
        match read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

/// A reading end, which may be on another thread than the writing one.
pub struct Cursor {
    directory: PathBuf,
    offset: u64,
    segment: Option<Segment>,
}

impl Cursor {
    /// The offset is that of an entry, or the journal's end.
    pub fn new(directory: &Path, offset: u64) -> Self {
        Self {
            directory: directory.into(),
            offset,
            segment: None,
        }
    }

    /// The offset of the entry that is read next.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Moves to another entry.
    pub fn seek(&mut self, offset: u64) {
        // An open file would keep its space after it is deleted.
        (self.offset, self.segment) = (offset, None);
    }

    /// Reads an entry, which must lie before the journal's end. Damage is `InvalidData`.
    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut segment = match self.segment.take() {
            Some(segment) if self.offset < segment.end()? => segment,
            _ => Segment::containing(&self.directory, self.offset)?,
        };
        let (entry, next) = segment.read(self.offset)?;
        if next / UNCACHE_EVERY != self.offset / UNCACHE_EVERY {
            segment.uncache_before(next);
        }
        (self.offset, self.segment) = (next, Some(segment));
        Ok(entry)
    }
}

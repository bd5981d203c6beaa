//! The store of a topology on a cluster: its files are objects, and its manifest is a record that
//! changes by compare-and-set.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Disk, MANIFEST, NEXT_MANIFEST};

/// Decisions are at least this far apart, as all topologies share the record's keeper.
pub(crate) const BETWEEN_DECISIONS: Duration = Duration::from_millis(100);

/// What a cluster keeps for one topology. All that it has accepted is durable.
pub trait Vault: Send + Sync {
    /// Where its objects are, for messages.
    fn place(&self) -> &str;

    /// The names of its objects.
    fn list(&self) -> io::Result<Vec<String>>;

    /// An object's length.
    fn size(&self, name: &str) -> io::Result<u64>;

    /// A part of an object.
    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>>;

    /// Makes an object, whole or not at all.
    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()>;

    /// Removes an object, now or later. Its name is not used again.
    fn remove(&self, name: &str) -> io::Result<()>;

    /// The record of decisions, with its version.
    fn decision(&self) -> io::Result<Option<(Vec<u8>, i32)>>;

    /// Replaces that record, if it still has this version and this worker still has its place.
    fn decide(&self, record: &[u8], version: Option<i32>) -> io::Result<()>;

    /// Keeps some dead letters. If the name has been given before, so have they.
    fn keep_letters(&self, name: &str, lines: &str) -> io::Result<()>;
}

/// A [`Vault`], as the store sees it.
pub(crate) struct VaultDisk {
    vault: Arc<dyn Vault>,
    /// The record as it was last read, which is what the next must replace.
    seen: Mutex<Option<(Vec<u8>, i32)>>,
    next: Mutex<Vec<u8>>,
    last_write: Mutex<Option<Instant>>,
}

impl VaultDisk {
    pub(crate) fn new(vault: Arc<dyn Vault>) -> Self {
        Self {
            vault,
            seen: Mutex::default(),
            next: Mutex::default(),
            last_write: Mutex::default(),
        }
    }

    /// Reads the record anew, and returns its length.
    fn refresh(&self) -> io::Result<Option<u64>> {
        let seen = &mut *self.seen.lock();
        *seen = self.vault.decision()?;
        Ok(seen.as_ref().map(|(record, _)| record.len() as u64))
    }
}

impl Disk for VaultDisk {
    fn path(&self) -> Option<&Path> {
        Some(Path::new(self.vault.place()))
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let mut names = self.vault.list()?;
        names.extend(self.refresh()?.map(|_| MANIFEST.into()));
        Ok(names)
    }

    /// Each reading of a file starts with this.
    fn size(&self, name: &str) -> io::Result<u64> {
        match name {
            MANIFEST => self.refresh()?.ok_or(ErrorKind::NotFound.into()),
            _ => self.vault.size(name),
        }
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        if name != MANIFEST {
            return self.vault.read(name, offset, len);
        }
        let (seen, start) = (self.seen.lock(), offset as usize);
        let part = seen
            .as_ref()
            .and_then(|(record, _)| record.get(start..start + len));
        Ok(part.ok_or(ErrorKind::UnexpectedEof)?.into())
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        if name == NEXT_MANIFEST {
            *self.next.lock() = pieces.concat();
            return Ok(());
        }
        // Each decision follows one write. Sources that end transactions themselves are held to the pace here.
        let last = &mut *self.last_write.lock();
        std::thread::sleep(last.map_or(Duration::ZERO, |last| {
            BETWEEN_DECISIONS.saturating_sub(last.elapsed())
        }));
        *last = Some(Instant::now());
        self.vault.write(name, pieces)
    }

    fn sync(&self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn sync_names(&self) -> io::Result<()> {
        Ok(())
    }

    /// Only the manifest is ever renamed.
    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        let version = self.seen.lock().as_ref().map(|&(_, version)| version);
        self.vault.decide(&self.next.lock(), version)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.vault.remove(name)
    }
}

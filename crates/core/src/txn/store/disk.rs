//! A flat set of files, with the calls that decide what survives a crash.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::directory::{FileLock, create_directory, sync_directory};

pub(crate) trait Disk: Send + Sync {
    /// Where it is, if it outlives the process.
    fn path(&self) -> Option<&Path>;

    /// Whether it is reached over the network, and so its path is no directory.
    fn is_remote(&self) -> bool {
        false
    }
    fn list(&self) -> io::Result<Vec<String>>;
    fn size(&self, name: &str) -> io::Result<u64>;
    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>>;
    /// Makes a file anew.
    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()>;
    /// Makes a file's content durable.
    fn sync(&self, name: &str) -> io::Result<()>;
    /// Makes the names of the files durable.
    fn sync_names(&self) -> io::Result<()>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Lets another process have it.
    fn release(&self) {}
}

/// A local directory, which one process has at a time.
pub(crate) struct Directory {
    path: PathBuf,
    lock: Option<FileLock>,
}

impl Directory {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        create_directory(path)?;
        match FileLock::try_take(&path.join("lock"))? {
            Some(lock) => Ok(Self {
                path: path.into(),
                lock: Some(lock),
            }),
            None => Err(io::Error::new(
                io::ErrorKind::WouldBlock,
                "it is in use by another running topology; stop that first, or choose another directory",
            )),
        }
    }

    /// For a reader that can cope with a running topology, or for a directory that none knows of.
    pub(crate) fn unlocked(path: &Path) -> Self {
        Self {
            path: path.into(),
            lock: None,
        }
    }
}

impl Disk for Directory {
    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        fs::read_dir(&self.path)?.map(name).collect()
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(fs::metadata(self.path.join(name))?.len())
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.path.join(name))?, vec![0; len]);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        let mut file = BufWriter::new(File::create(self.path.join(name))?);
        pieces.iter().try_for_each(|piece| file.write_all(piece))?;
        file.flush()
    }

    fn sync(&self, name: &str) -> io::Result<()> {
        File::options()
            .write(true)
            .open(self.path.join(name))?
            .sync_data()
    }

    fn sync_names(&self) -> io::Result<()> {
        sync_directory(&self.path)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn release(&self) {
        self.lock.iter().for_each(FileLock::release);
    }
}

/// For a run that starts afresh each time, and needs its state only to roll back.
#[derive(Default)]
pub(crate) struct Memory(Mutex<BTreeMap<String, Arc<Vec<u8>>>>);

impl Memory {
    fn file(&self, name: &str) -> io::Result<Arc<Vec<u8>>> {
        Ok(self
            .0
            .lock()
            .get(name)
            .ok_or(io::ErrorKind::NotFound)?
            .clone())
    }
}

impl Disk for Memory {
    fn path(&self) -> Option<&Path> {
        None
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().keys().cloned().collect())
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(self.file(name)?.len() as u64)
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let (file, start) = (self.file(name)?, offset as usize);
        Ok(file
            .get(start..start + len)
            .ok_or(io::ErrorKind::UnexpectedEof)?
            .into())
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        let file = Arc::new(pieces.concat());
        self.0.lock().insert(name.into(), file);
        Ok(())
    }

    fn sync(&self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn sync_names(&self) -> io::Result<()> {
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let file = self.file(from)?;
        self.0.lock().insert(to.into(), file);
        self.remove(from)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.0.lock().remove(name);
        Ok(())
    }

    fn release(&self) {
        self.0.lock().clear();
    }
}

//! A flat set of files, with the calls that decide what survives a crash.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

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
    lock: Option<File>,
}

impl Directory {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        create_directory(path)?;
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self {
                path: path.into(),
                lock: Some(lock),
            }),
            Err(TryLockError::Error(error)) => Err(error),
            Err(TryLockError::WouldBlock) => Err(io::Error::new(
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

/// Makes a directory and those above it, if they are not there, so that they survive a crash.
pub fn create_directory(path: &Path) -> io::Result<()> {
    if path.is_file() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let absolute = std::path::absolute(path)?;
    let new: Vec<_> = absolute
        .ancestors()
        .take_while(|path| !path.exists())
        .collect();
    fs::create_dir_all(path)?;
    new.iter()
        .filter_map(|path| path.parent())
        .try_for_each(sync_directory)
}

/// Makes the names in a directory durable, as after a file was made, renamed or removed.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    // Elsewhere a directory cannot be opened, and its names are journalled.
    if cfg!(unix) {
        File::open(path)?.sync_all()
    } else {
        Ok(())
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
        let _ = self.lock.as_ref().map(File::unlock);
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

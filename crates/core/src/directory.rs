//! Local directories that survive a crash, and that one run has at a time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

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

/// The sole use of whatever a file stands for, until this is dropped or its process ends.
///
/// ```
/// use rainband::FileLock;
///
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("lock");
/// let lock = FileLock::try_take(&path)?;
/// assert!(lock.is_some() && FileLock::try_take(&path)?.is_none());
/// drop(lock);
/// assert!(FileLock::try_take(&path)?.is_some());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Makes the file if need be. `None` if another has it, in this process or any other.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().create(true).append(true).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// To close the file is not enough: a child process that is being started has a copy of it.
    pub(crate) fn release(&self) {
        _ = self.0.unlock();
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_descriptor_does_not_keep_a_lock() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("lock");
        let lock = FileLock::try_take(&path).unwrap().unwrap();
        let _inherited = lock.0.try_clone().unwrap();
        drop(lock);
        assert!(FileLock::try_take(&path).unwrap().is_some());
    }
}

//! What the file system says of a file.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Times on disk may be this coarse.
pub(crate) const TICK: Duration = Duration::from_secs(2);

/// Stays with a file when it is renamed. The device is left out, as its number may change at a boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub inode: u64,
    /// Tells apart the files that have had the inode. Zero where it is not recorded.
    pub born: u64,
}

/// A file at one moment. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Status {
    pub id: FileId,
    pub device: u64,
    pub len: u64,
    pub modified: u64,
    /// Includes a rename, and cannot be set back.
    pub changed: u64,
}

impl From<Metadata> for Status {
    fn from(metadata: Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanos);
        #[cfg(unix)]
        let (device, inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let changed = metadata.ctime() * 1_000_000_000 + metadata.ctime_nsec();
            (metadata.dev(), metadata.ino(), changed as u64)
        };
        #[cfg(not(unix))]
        let (device, inode, changed) = (0, 0, modified);
        let born = metadata.created().map_or(0, nanos);
        Self {
            id: FileId { inode, born },
            device,
            len: metadata.len(),
            modified,
            changed,
        }
    }
}

impl Status {
    /// A time far ahead counts too, or a clock that was set back would hold the file up.
    pub(crate) fn is_quiet_for(&self, time: Duration) -> bool {
        Duration::from_nanos(now().abs_diff(self.changed)) >= time
    }
}

fn nanos(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos() as u64)
}

pub(crate) fn now() -> u64 {
    nanos(SystemTime::now())
}

/// Other programs rename and delete files at any time.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

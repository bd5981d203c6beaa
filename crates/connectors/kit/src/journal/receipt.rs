//! How far a journal has been synced, which tells damage in its last entry from a torn write.
//!
//! It is written after each sync, and is not synced itself. So it may be behind or unreadable after
//! a power cut, but it is never ahead.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::segment::in_file;

pub(super) struct Receipt {
    pub path: PathBuf,
    /// The identity of its journal.
    journal: u64,
    /// It is opened by the first append, so that a journal that is only read stays as it is.
    file: Option<File>,
}

impl Receipt {
    pub(super) fn new(directory: &Path, journal: u64) -> Self {
        Self {
            path: directory.join("synced"),
            journal,
            file: None,
        }
    }

    /// The offset before which all entries are known to have been durable.
    pub(super) fn read(&self) -> io::Result<u64> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            read => read.map_err(in_file(&self.path))?,
        };
        let end = bytes.first_chunk().map(|&end| u64::from_le_bytes(end));
        Ok((end.filter(|&end| bytes.starts_with(self.bytes_of(end).as_flattened()))).unwrap_or(0))
    }

    pub(super) fn write(&mut self, end: u64) -> io::Result<()> {
        let bytes = self.bytes_of(end);
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(File::create(&self.path)?),
        };
        file.rewind()?;
        file.write_all(bytes.as_flattened())
    }

    fn bytes_of(&self, end: u64) -> [[u8; 8]; 2] {
        [end, xxh3_64_with_seed(&end.to_le_bytes(), self.journal)].map(u64::to_le_bytes)
    }
}

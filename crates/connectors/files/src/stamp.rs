//! Tells a file that has grown from one that was replaced, in which no position means anything.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const SAMPLE_BYTES: u64 = 1024;

/// A file's size at some time, and a checksum of the two ends that it had then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    pub checksum: u64,
}

impl Stamp {
    pub(crate) fn of(file: &mut File, size: u64) -> io::Result<Self> {
        let (mut ends, len) = (Vec::new(), size.min(SAMPLE_BYTES));
        for start in [0, size - len] {
            file.seek(SeekFrom::Start(start))?;
            file.take(len).read_to_end(&mut ends)?;
        }
        file.rewind()?;
        Ok(Self {
            size,
            checksum: xxh3_64(&ends),
        })
    }

    pub(crate) fn check(self, file: &mut File) -> io::Result<()> {
        match Self::of(file, self.size)? == self {
            true => Ok(()),
            false => Err(io::Error::other(
                "it has been replaced, cut short or edited since it was first read, and can be \
                 resumed only if it has grown; put it back, or start with fresh state",
            )),
        }
    }
}

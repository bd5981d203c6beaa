use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How far a source has got through its files, in their bytes as stored.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Bytes>);

#[derive(Debug, Default)]
struct Bytes {
    read: AtomicU64,
    /// Zero if it is not known.
    total: AtomicU64,
}

impl Progress {
    /// The bytes read so far.
    pub fn read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    /// The size of all the files, once they are listed. A pipe has none.
    pub fn total(&self) -> Option<u64> {
        Some(self.0.total.load(Relaxed)).filter(|&total| total > 0)
    }

    pub(crate) fn set_total(&self, total: Option<u64>) {
        self.0.total.store(total.unwrap_or(0), Relaxed);
    }

    /// Counts the first `most` bytes that are read from `inner`.
    pub(crate) fn meter<R: Read>(&self, inner: R, most: u64) -> impl Read + use<R> {
        let progress = self.clone();
        Metered {
            inner,
            most,
            progress,
        }
    }
}

struct Metered<R> {
    inner: R,
    most: u64,
    progress: Progress,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let counted = self.most.min(read as u64);
        self.most -= counted;
        self.progress.0.read.fetch_add(counted, Relaxed);
        Ok(read)
    }
}

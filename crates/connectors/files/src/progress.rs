use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How far a source has got through its files, in their bytes as stored.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress(Arc<Bytes>);

#[derive(Debug, Default)]
struct Bytes {
    read: AtomicU64,
    /// Zero if it is not known.
    total: AtomicU64,
}

impl Progress {
    /// The bytes read so far.
    pub(crate) fn read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    /// The size of all the files, once they are listed. A pipe has none.
    pub(crate) fn total(&self) -> Option<u64> {
        Some(self.0.total.load(Relaxed)).filter(|&total| total > 0)
    }

    pub(crate) fn set_total(&self, total: Option<u64>) {
        self.0.total.store(total.unwrap_or(0), Relaxed);
    }

    /// Counts the bytes of `own` that `inner`, which is at `offset`, has got past. `reached` keeps
    /// those that are read again from counting twice.
    pub(crate) fn meter<R: Read>(
        &self,
        inner: R,
        reached: &Arc<AtomicU64>,
        offset: u64,
        own: Range<u64>,
    ) -> impl Read + use<R> {
        let mut metered = Metered {
            inner,
            offset,
            own,
            reached: reached.clone(),
            progress: self.clone(),
        };
        metered.advance(0);
        metered
    }
}

struct Metered<R> {
    inner: R,
    offset: u64,
    own: Range<u64>,
    reached: Arc<AtomicU64>,
    progress: Progress,
}

impl<R> Metered<R> {
    fn advance(&mut self, bytes: usize) {
        self.offset += bytes as u64;
        let reached = self.offset.min(self.own.end).saturating_sub(self.own.start);
        let before = self.reached.fetch_max(reached, Relaxed);
        self.progress
            .0
            .read
            .fetch_add(reached.saturating_sub(before), Relaxed);
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&read| self.advance(read))
    }
}

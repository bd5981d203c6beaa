//! An even sample of the keys that reach a task, whatever its rate.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::metrics::Excerpt;

/// Between two looks, the sample is thinned when it gets to this size.
const MOST_KEYS: usize = 256;

#[derive(Default)]
pub(crate) struct KeySample {
    /// One input in about so many is taken. It is zero until somebody looks.
    stride: AtomicUsize,
    keys: Mutex<Vec<Excerpt>>,
}

impl KeySample {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.stride.load(Relaxed) > 0
    }

    /// Samples a batch of `len` inputs. `skip` is how many are passed over before the next is taken.
    pub(crate) fn offer(
        &self,
        skip: &mut usize,
        len: usize,
        key_at: &dyn Fn(usize) -> Option<Excerpt>,
    ) {
        // The rate may have fallen since that was drawn.
        *skip = (*skip).min(2 * self.stride.load(Relaxed));
        while *skip < len {
            let key = key_at(*skip);
            let (mut keys, mut stride) = (self.keys.lock(), self.stride.load(Relaxed));
            keys.extend(key);
            if keys.len() >= MOST_KEYS {
                keys.retain(|_| fastrand::bool());
                stride = stride.saturating_mul(2).min(usize::MAX / 4);
                self.stride.store(stride, Relaxed);
            }
            // A fixed step would lock on to input that repeats.
            *skip += fastrand::usize(1..2 * stride);
        }
        *skip -= len;
    }

    /// The keys since the last look, and how many inputs each stands for.
    pub(crate) fn take(&self) -> (Vec<Excerpt>, u64) {
        let (mut keys, stride) = (self.keys.lock(), self.stride.load(Relaxed));
        let lack = (MOST_KEYS / 4 / keys.len().max(1)).max(1);
        self.stride.store((stride / lack).max(1), Relaxed);
        (std::mem::take(&mut keys), stride as u64)
    }
}

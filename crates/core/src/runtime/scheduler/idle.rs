//! When to ask a spout or a source that has said that it has nothing.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Wake;

use super::Handle;
use crate::clock::{MICROSECOND, MILLISECOND, Nanos};

/// It is asked without a pause for this long, as a timer would take longer to ring.
const SPIN_FOR: Nanos = 50 * MICROSECOND;
const SHORTEST_PAUSE: Nanos = 50 * MICROSECOND;
const LONGEST_PAUSE: Nanos = 20 * MILLISECOND;

#[derive(Default)]
pub(crate) struct Idleness {
    since: Option<Nanos>,
}

impl Idleness {
    /// When to ask again; `None` for after the other tasks' turns. A fake clock ends no spin.
    pub(crate) fn pause(&mut self, now: Nanos, may_spin: bool) -> Option<Nanos> {
        let idle = now - *self.since.get_or_insert(now);
        (idle >= SPIN_FOR || !may_spin).then(|| match idle / 4 {
            // Tasks that are long idle share their wake-ups.
            LONGEST_PAUSE.. => (now + 1).next_multiple_of(LONGEST_PAUSE),
            pause => now + pause.max(SHORTEST_PAUSE),
        })
    }

    pub(crate) fn end(&mut self) {
        self.since = None;
    }
}

/// A wake-up that came from the component's own waker, and so ends a `Next::After`.
pub(crate) struct Nudge {
    given: AtomicBool,
    handle: Handle,
}

impl Nudge {
    pub(crate) fn new(handle: Handle) -> Arc<Self> {
        Arc::new(Self {
            given: AtomicBool::new(false),
            handle,
        })
    }

    pub(crate) fn take(&self) -> bool {
        self.given.load(SeqCst) && self.given.swap(false, SeqCst)
    }
}

impl Wake for Nudge {
    fn wake(self: Arc<Self>) {
        self.given.store(true, SeqCst);
        self.handle.wake_up();
    }
}

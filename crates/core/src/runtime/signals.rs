//! Ctrl-C and SIGTERM: the first asks the runs to stop, and a second ends the process.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// A handler cannot be taken back. So once no run listens, the flag is left set, and a signal
/// does what it would have done without one.
static LISTENERS: Mutex<Option<(usize, Arc<AtomicBool>)>> = Mutex::new(None);

pub(super) struct Signals(Arc<AtomicBool>);

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let mut registered = LISTENERS.lock();
        let (listeners, signalled) = match &mut *registered {
            Some(registered) => registered,
            none => none.insert((0, register()?)),
        };
        signalled.fetch_and(*listeners > 0, SeqCst);
        *listeners += 1;
        Ok(Self(signalled.clone()))
    }

    pub(super) fn received(&self) -> bool {
        self.0.load(SeqCst)
    }
}

fn register() -> io::Result<Arc<AtomicBool>> {
    let signalled = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        // In this order, the first signal finds the flag clear and then sets it.
        flag::register_conditional_default(signal, signalled.clone())?;
        flag::register(signal, signalled.clone())?;
    }
    Ok(signalled)
}

impl Drop for Signals {
    fn drop(&mut self) {
        if let Some((listeners, signalled)) = &mut *LISTENERS.lock() {
            *listeners -= 1;
            signalled.fetch_or(*listeners == 0, SeqCst);
        }
    }
}

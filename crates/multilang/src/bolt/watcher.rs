//! A thread that wakes a bolt's task when its child needs a look, so that the task never waits.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};
use std::task::Waker;
use std::time::{Duration, Instant};

use rustix::io::{ioctl_fionbio, read};

use crate::child::Pipes;

/// What to wait for, besides the child's output.
#[derive(Clone, Copy)]
pub(super) struct Watch {
    /// Output is left to pile up for this long first.
    pub nap: Duration,
    pub has_unsent: bool,
    pub until: Instant,
}

pub(super) struct Watcher {
    orders: Sender<Watch>,
    /// A byte here ends the wait, as does closing it.
    bell: PipeWriter,
    is_due: Arc<AtomicBool>,
    current: Option<Watch>,
}

impl Watcher {
    pub(super) fn start(pipes: Arc<Pipes>, waker: Waker) -> io::Result<Self> {
        let ((rung, bell), (orders, taken)) = (io::pipe()?, channel::<Watch>());
        ioctl_fionbio(&rung, true)?;
        let is_due = Arc::new(AtomicBool::new(false));
        let due = is_due.clone();
        let work = move || {
            for watch in taken {
                wait(watch, &pipes, &rung);
                due.store(true, SeqCst);
                waker.wake_by_ref();
            }
        };
        std::thread::Builder::new()
            .name("rainband-shell".into())
            .spawn(work)?;
        Ok(Self {
            orders,
            bell,
            is_due,
            current: None,
        })
    }

    pub(super) fn is_due(&self) -> bool {
        self.is_due.load(SeqCst)
    }

    /// Whether a wait has ended since the last call.
    pub(super) fn take_due(&mut self) -> bool {
        let is_due = self.is_due.swap(false, SeqCst);
        self.current.take_if(|_| is_due);
        is_due
    }

    /// Starts a wait, or ends the one under way if that would miss something.
    pub(super) fn watch(&mut self, watch: Watch) {
        match self.current {
            None => drop(self.orders.send(watch)),
            Some(current)
                if watch.until < current.until || watch.has_unsent && !current.has_unsent =>
            {
                let _ = self.bell.write(&[0]);
            }
            Some(_) => return,
        }
        self.current = Some(watch);
    }
}

fn wait(watch: Watch, pipes: &Pipes, rung: &PipeReader) {
    std::thread::sleep(watch.nap);
    let left = watch.until.saturating_duration_since(Instant::now());
    pipes.wait(watch.has_unsent, Some(rung.as_fd()), left);
    let _ = read(rung, &mut [0; 16]);
}

//! Reads a pipe on a thread of its own, so that a task never blocks on one and can always stop.
//! What has been read is held until it is committed, as a replay needs it again.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::input::Input;

const CHUNK_BYTES: usize = 64 << 10;
const BYTES_AHEAD: u64 = 512 << 10;
/// How often a thread that is ahead looks whether its source has gone.
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Pipe {
    held: Mutex<Held>,
    taken: Condvar,
}

#[derive(Default)]
struct Held {
    /// Each with its offset.
    chunks: VecDeque<(u64, Vec<u8>)>,
    end: u64,
    /// How far any reader has got.
    reached: u64,
    is_started: bool,
    outcome: Option<Result<(), String>>,
    waker: Option<Waker>,
}

impl Pipe {
    /// Its reads fail with `WouldBlock` when there is nothing yet. The first call starts the
    /// thread, and `open` runs there too, as opening a named pipe blocks.
    pub(crate) fn read_from<F>(
        self: &Arc<Self>,
        offset: u64,
        open: F,
    ) -> io::Result<impl Read + use<F>>
    where
        F: FnOnce() -> io::Result<Input> + Send + 'static,
    {
        if !std::mem::replace(&mut self.held.lock().is_started, true) {
            let pipe = Arc::downgrade(self);
            std::thread::Builder::new()
                .name("rainband-pipe".into())
                .spawn(move || {
                    let outcome = open().and_then(|input| pump(input, &pipe));
                    if let Some(pipe) = pipe.upgrade() {
                        pipe.announce(|held| {
                            held.outcome = Some(outcome.map_err(|error| error.to_string()))
                        });
                    }
                })?;
        }
        Ok(Cursor {
            pipe: self.clone(),
            offset,
        })
    }

    pub(crate) fn wake_on_input(&self, waker: &Waker) {
        self.held.lock().waker = Some(waker.clone());
    }

    /// No reader will start before this offset.
    pub(crate) fn release(&self, offset: u64) {
        let chunks = &mut self.held.lock().chunks;
        while chunks
            .pop_front_if(|(start, chunk)| *start + chunk.len() as u64 <= offset)
            .is_some()
        {}
    }

    fn announce(&self, change: impl FnOnce(&mut Held)) {
        let mut held = self.held.lock();
        change(&mut held);
        held.waker.iter().for_each(Waker::wake_by_ref);
    }

    fn wait_for_room(&self) -> bool {
        let is_ahead = |held: &mut Held| held.end >= held.reached + BYTES_AHEAD;
        !self
            .taken
            .wait_while_for(&mut self.held.lock(), is_ahead, LOOK_EVERY)
            .timed_out()
    }
}

fn pump(mut input: Input, pipe: &Weak<Pipe>) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    while let Some(has_room) = pipe.upgrade().map(|pipe| pipe.wait_for_room()) {
        match has_room.then(|| input.read(&mut buffer)) {
            Some(Ok(0)) => break,
            Some(Ok(read)) => pipe.upgrade().into_iter().for_each(|pipe| {
                pipe.announce(|held| {
                    held.chunks.push_back((held.end, buffer[..read].into()));
                    held.end += read as u64;
                });
            }),
            Some(Err(error)) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

struct Cursor {
    pipe: Arc<Pipe>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut held = self.pipe.held.lock();
        if self.offset == held.end {
            let outcome = held.outcome.clone().ok_or(ErrorKind::WouldBlock)?;
            return outcome.map(|()| 0).map_err(io::Error::other);
        }
        let after = held
            .chunks
            .partition_point(|&(start, _)| start <= self.offset);
        let at = after
            .checked_sub(1)
            .ok_or_else(|| io::Error::other("a pipe cannot be read again"))?;
        let (start, chunk) = &held.chunks[at];
        let read = (&chunk[(self.offset - start) as usize..]).read(buffer)?;
        self.offset += read as u64;
        held.reached = held.reached.max(self.offset);
        self.pipe.taken.notify_one();
        Ok(read)
    }
}

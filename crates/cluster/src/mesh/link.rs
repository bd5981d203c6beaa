//! The way to one other worker: the frames that wait for it, and its connection.

use std::io;
use std::net::{Shutdown, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::wire::{Plug, Wire, Writer, frame};

const SIGN_OF_LIFE: Duration = Duration::from_millis(500);
/// After a write, frames gather for this long. One that follows a silence leaves at once.
const GATHERING: Duration = Duration::from_micros(300);
const KEPT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Link {
    pub state: Mutex<State>,
    pub news: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    /// The epoch of the peer's seat, and where it listens.
    pub epoch: Option<u64>,
    pub address: Option<SocketAddr>,
    /// A connection that the peer has made, until it is in use.
    pub offered: Option<Wire>,
    /// Set while a connection is in use.
    pub plug: Option<Plug>,
    /// From the loss of one connection to the next, frames are dropped.
    pub is_lost: bool,
    pub is_closing: bool,
    /// Since when dialling the peer has failed, and how it last did.
    pub failure: Option<(Instant, io::Error)>,
    frames: Vec<u8>,
    writer_waits: bool,
}

impl State {
    pub(super) fn hang_up(&self) {
        self.plug.iter().for_each(|plug| plug.pull(Shutdown::Both));
    }
}

impl Link {
    pub(super) fn send(&self, pieces: &[&[u8]]) {
        let mut state = self.state.lock();
        if !state.is_lost {
            frame(pieces, &mut state.frames);
            if std::mem::take(&mut state.writer_waits) {
                self.news.notify_all();
            }
        }
    }

    /// Carries frames both ways until the connection ends, and returns why it has.
    pub(super) fn carry(&self, wire: Wire, mut receive: impl FnMut(&[u8])) -> io::Error {
        let (plug, Wire { mut reader, writer }) = (wire.plug(), wire);
        thread::scope(|scope| {
            let named = thread::Builder::new().name("rainband-send".into());
            let writing = named.spawn_scoped(scope, || match self.write(writer) {
                // The peer's answer to this ends the reading. To close with input unread would
                // send a reset, which may overtake the last frames.
                Ok(()) => plug.pull(Shutdown::Write),
                Err(_) => plug.pull(Shutdown::Both),
            });
            let cause = writing.err().unwrap_or_else(|| {
                loop {
                    match reader.next(usize::MAX) {
                        Ok([]) => {}
                        Ok(frame) => receive(frame),
                        Err(error) => break error,
                    }
                }
            });
            plug.pull(Shutdown::Both);
            let mut state = self.state.lock();
            (state.is_lost, state.plug, state.frames) = (true, None, Vec::new());
            self.news.notify_all();
            cause
        })
    }

    fn write(&self, mut writer: Writer) -> io::Result<()> {
        let mut frames = Vec::new();
        loop {
            let mut state = self.state.lock();
            let is_quiet =
                |state: &mut State| state.frames.is_empty() && !state.is_lost && !state.is_closing;
            if is_quiet(&mut state) {
                state.writer_waits = true;
                if self
                    .news
                    .wait_while_for(&mut state, is_quiet, SIGN_OF_LIFE)
                    .timed_out()
                {
                    frame(&[], &mut state.frames);
                }
            }
            if state.frames.is_empty() {
                return Ok(());
            }
            std::mem::swap(&mut state.frames, &mut frames);
            drop(state);
            writer.write(&frames)?;
            frames.clear();
            frames.shrink_to(KEPT_BYTES);
            thread::sleep(GATHERING);
        }
    }
}

//! Reads a pipe on a thread of its own, so that a task never blocks on one and can always stop.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use crate::input::Input;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 8;

/// Fails with `WouldBlock` when it has nothing, and wakes `waker` when it has again.
pub(crate) struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Pipe {
    /// `open` runs on the thread too, as opening a named pipe blocks.
    pub(crate) fn spawn(
        open: impl FnOnce() -> io::Result<Input> + Send + 'static,
        waker: Arc<OnceLock<Waker>>,
    ) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        let wake = move || waker.get().map_or((), Waker::wake_by_ref);
        std::thread::Builder::new()
            .name("rainband-pipe".into())
            .spawn(move || {
                if let Err(error) = open().and_then(|input| pump(input, &sender, &wake)) {
                    let _ = sender.send(Err(error));
                }
                drop(sender);
                wake();
            })?;
        let chunk = Cursor::default();
        Ok(Self { chunks, chunk })
    }
}

fn pump(
    mut input: Input,
    sender: &SyncSender<io::Result<Vec<u8>>>,
    wake: &impl Fn(),
) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        match input.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(read) if sender.send(Ok(buffer[..read].to_vec())).is_err() => return Ok(()),
            Ok(_) => wake(),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.chunk = Cursor::new(match self.chunks.try_recv() {
                Ok(chunk) => chunk?,
                Err(TryRecvError::Empty) => return Err(ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => return Ok(0),
            });
        }
        self.chunk.read(buffer)
    }
}

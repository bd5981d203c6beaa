//! The slices, as a source. Each that is open is read ahead by a thread.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband::{Failure, Lag, Locality, Next, Records, Setup, Source};

use super::document::{SLICES, Stored};
use super::heads::Lookout;
use super::marks::{Position, Recorder};
use super::merge::Merge;
use super::store::Store;
use crate::Upload;

pub(super) struct Slices {
    store: Arc<Store>,
    lookout: Arc<Lookout>,
    recorder: Option<Recorder>,
}

/// What a thread has read at a time, and how things stand after that.
struct Piece {
    entries: std::vec::IntoIter<Stored>,
    position: Position,
    bytes_behind: u64,
}

pub(super) struct Reader {
    position: Position,
    bytes_behind: u64,
    begun: Option<Piece>,
    pieces: Receiver<Result<Piece, Failure>>,
    waker: Arc<Mutex<Waker>>,
}

impl Slices {
    pub(super) fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            lookout: Arc::default(),
            recorder: None,
        }
    }
}

impl Source for Slices {
    type Out = Upload;
    type Partition = u8;
    type Position = Position;
    type Reader = Reader;

    fn start(&mut self, _: &Setup<'_>) -> Result<(), Failure> {
        self.store.claim()?;
        self.recorder = Some(Recorder::start(self.store.clone())?);
        Ok(())
    }

    fn partitions(&self) -> Result<Vec<u8>, Failure> {
        Ok((0..SLICES as u8).collect())
    }

    fn open(&self, &slice: &u8, from: Option<Position>) -> Result<Reader, Failure> {
        // A reader does not wait for the server, so it would look healthy throughout an outage.
        self.lookout.look(&self.store).heads?;
        let (position, (sender, pieces)) = (from.unwrap_or_default(), sync_channel(1));
        let waker = Arc::new(Mutex::new(Waker::noop().clone()));
        let feed = Feed {
            store: self.store.clone(),
            lookout: self.lookout.clone(),
            merge: Merge::new(slice.into(), &position),
            pieces: sender,
            waker: waker.clone(),
        };
        let thread = std::thread::Builder::new().name(format!("raw-slice-{slice}"));
        thread.spawn(|| feed.run()).map_err(Failure::retry)?;
        Ok(Reader {
            position,
            bytes_behind: 0,
            begun: None,
            pieces,
            waker,
        })
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<Upload>) -> Result<Next, Failure> {
        reader.waker.lock().clone_from(records.waker());
        let mut piece = match reader.begun.take() {
            Some(begun) => begun,
            None => match reader.pieces.try_recv() {
                Ok(piece) => piece?,
                Err(TryRecvError::Empty) => return Ok(Next::After(Duration::MAX)),
                Err(TryRecvError::Disconnected) => return Err(Failure::stop("it has panicked")),
            },
        };
        // Or a position that has passed only what was removed would wait for the next message.
        if piece.entries.len() == 0 {
            records.end_transaction();
        }
        for entry in piece.entries.by_ref() {
            reader.position.insert(entry.writer, entry.end());
            let Stored { vehicle, items, .. } = entry;
            records.push(Upload { vehicle, items });
            if records.is_full() {
                break;
            }
        }
        reader.bytes_behind = piece.bytes_behind;
        match piece.entries.len() {
            0 => reader.position = piece.position,
            _ => reader.begun = Some(piece),
        }
        Ok(Next::More)
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position.clone()
    }

    fn committed(&self, &slice: &u8, position: Position) {
        if let Some(recorder) = &self.recorder {
            recorder.note(slice.into(), position);
        }
    }

    /// The writers' entries may be merged in another order.
    fn replays_exactly(&self) -> bool {
        false
    }

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }

    fn lag(&self, reader: &Reader) -> Option<Lag> {
        Some(Lag::Bytes(reader.bytes_behind))
    }
}

struct Feed {
    store: Arc<Store>,
    lookout: Arc<Lookout>,
    merge: Merge,
    pieces: SyncSender<Result<Piece, Failure>>,
    waker: Arc<Mutex<Waker>>,
}

impl Feed {
    /// Until its reader is dropped, which a failure leads to.
    fn run(mut self) {
        let mut position = self.merge.position();
        while Arc::strong_count(&self.waker) > 1 {
            let look = self.lookout.look(&self.store);
            let entries = match (look.heads).and_then(|it| self.merge.next(&self.store, &it)) {
                Ok(entries) => entries,
                Err(failure) => return self.send(Err(failure)),
            };
            let before = std::mem::replace(&mut position, self.merge.position());
            let bytes_behind = self.merge.bytes_behind();
            if !entries.is_empty() || before != position {
                self.send(Ok(Piece {
                    entries: entries.into_iter(),
                    position: position.clone(),
                    bytes_behind,
                }));
            }
            if bytes_behind == 0 {
                std::thread::sleep(look.good_until.saturating_duration_since(Instant::now()));
            }
        }
    }

    fn send(&self, piece: Result<Piece, Failure>) {
        _ = self.pieces.send(piece);
        self.waker.lock().wake_by_ref();
    }
}

//! The raw log: all that devices have sent, as they sent it, durable before they are answered.
//!
//! [`Item`]s gather in an [`Intake`]. From there each group of them becomes one entry of the journal
//! of a [`RawLog`], or goes through a [`Forwarder`] to a log that many processes share.

mod cleaner;
mod import;
mod inbox;
mod intake;
mod item;
mod read_back;
#[cfg_attr(not(feature = "scale"), path = "unshared.rs")]
mod shared;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::thread::JoinHandle;

pub use cleaner::Retention;
pub use import::Import;
pub use intake::{Appender, Intake, Ticket};
pub use item::{Content, Item};
use parking_lot::Mutex;
use rainband::kit::journal::{Cursor, Journal};
pub use read_back::read_back;
pub use shared::{Cleaner, Forwarder, is_all_processed, locate};
use writer::Writer;

/// Its own and the inbox's, within the data directory.
pub const DIRECTORY: &str = "raw";
pub const INBOX: &str = "inbox";

const MOST_QUEUED_BYTES: usize = 4 << 20;

/// The log in a data directory.
pub struct RawLog {
    pub intake: Arc<Intake>,
    directory: PathBuf,
    /// Tells its offsets from another log's.
    identity: u64,
    /// Offsets: of the oldest entry, after the newest, and after the last that the topology is done with.
    start: AtomicU64,
    end: AtomicU64,
    committed: AtomicU64,
    reader: Mutex<Option<Waker>>,
}

/// Writes the log until it is dropped.
pub struct Keeper {
    pub log: Arc<RawLog>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.log.intake.close();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl RawLog {
    /// Fails with `ResourceBusy` if another process has it.
    pub fn open(data: &Path, retention: Retention) -> io::Result<Keeper> {
        let directory = data.join(DIRECTORY);
        let journal = Journal::open(&directory, retention.segment_bytes())?;
        let log = Arc::new(Self {
            intake: Arc::new(Intake::new(MOST_QUEUED_BYTES)),
            directory,
            identity: journal.identity(),
            start: journal.start().into(),
            end: journal.end().into(),
            committed: journal.start().into(),
            reader: Mutex::default(),
        });
        let writer = Writer::new(log.clone(), journal, retention, inbox::directory(data));
        let thread = std::thread::Builder::new()
            .name("raw-log".into())
            .spawn(|| writer.run())?;
        Ok(Keeper {
            log,
            thread: Some(thread),
        })
    }

    pub fn identity(&self) -> u64 {
        self.identity
    }

    /// The offsets that can be read.
    pub fn extent(&self) -> std::ops::Range<u64> {
        self.start.load(SeqCst)..self.end.load(SeqCst)
    }

    pub fn cursor(&self, offset: u64) -> Cursor {
        Cursor::new(&self.directory, offset)
    }

    /// Has this woken when the log next grows.
    pub fn wake_on_news(&self, reader: &Waker) {
        *self.reader.lock() = Some(reader.clone());
    }

    pub fn is_all_committed(&self) -> bool {
        self.committed.load(SeqCst) >= self.end.load(SeqCst)
    }

    /// All before this offset has been processed, and may go.
    pub fn commit(&self, offset: u64) {
        self.committed.fetch_max(offset, SeqCst);
    }
}

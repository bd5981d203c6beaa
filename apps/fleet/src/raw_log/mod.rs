//! The raw log: all that devices have sent, as they sent it, durable before they are answered.
//!
//! Each entry of its journal is a group of [`Item`]s that shared one sync.

mod cleaner;
mod inbox;
mod item;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::thread::JoinHandle;

pub use cleaner::Retention;
pub use inbox::Import;
pub use item::{Content, Item};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rainband::kit::journal::{Cursor, Journal};
use tokio::sync::watch;
use writer::Writer;

/// Its own and the inbox's, within the data directory.
pub const DIRECTORY: &str = "raw";
pub const INBOX: &str = "inbox";

/// With this much waiting for the disk, no more is read from devices.
const MOST_QUEUED_BYTES: usize = 4 << 20;

/// Names the group in which some items will be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// The next entry.
pub struct Group {
    ticket: Ticket,
    bytes: Vec<u8>,
    items: u32,
    is_closed: bool,
}

pub struct RawLog {
    directory: PathBuf,
    /// Tells its offsets from another log's.
    identity: u64,
    queued: Mutex<Group>,
    has_news: Condvar,
    /// Of the last group that is durable.
    durable: watch::Sender<Ticket>,
    /// Offsets: of the oldest entry, after the newest, and after the last that the topology is done with.
    start: AtomicU64,
    end: AtomicU64,
    committed: AtomicU64,
    reader: Mutex<Option<Waker>>,
}

/// While this is held, items can be added to one group.
pub struct Appender<'a> {
    log: &'a RawLog,
    group: MutexGuard<'a, Group>,
}

impl Appender<'_> {
    pub fn append(&mut self, item: &Item<'_>) -> Ticket {
        if self.group.bytes.is_empty() {
            self.log.has_news.notify_one();
        }
        item.write(&mut self.group.bytes);
        self.group.items += 1;
        self.group.ticket
    }
}

/// Writes the log until it is dropped.
pub struct Keeper {
    pub log: Arc<RawLog>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.log.queued.lock().is_closed = true;
        self.log.has_news.notify_one();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl RawLog {
    /// Fails with `ResourceBusy` if another process has it.
    pub fn open(data: &Path, retention: Retention) -> io::Result<Keeper> {
        let directory = data.join(DIRECTORY);
        let journal = Journal::open(&directory, retention.segment_bytes())?;
        let log = Arc::new(Self {
            directory,
            identity: journal.identity(),
            queued: Mutex::new(Group {
                ticket: Ticket(1),
                bytes: Vec::new(),
                items: 0,
                is_closed: false,
            }),
            has_news: Condvar::new(),
            durable: watch::Sender::new(Ticket(0)),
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

    pub fn appender(&self) -> Appender<'_> {
        Appender {
            log: self,
            group: self.queued.lock(),
        }
    }

    /// Returns when there is room for more.
    pub async fn room(&self) {
        let full = || {
            Some(self.queued.lock())
                .filter(|it| it.bytes.len() >= MOST_QUEUED_BYTES)
                .map(|it| it.ticket)
        };
        while let Some(ticket) = full() {
            self.durable(ticket).await;
        }
    }

    pub async fn durable(&self, ticket: Ticket) {
        _ = self
            .durable
            .subscribe()
            .wait_for(|&done| done >= ticket)
            .await;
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

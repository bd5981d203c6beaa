//! What the thread that journals requests shares with the task that reads them.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::task::Waker;

use parking_lot::Mutex;
use rainband_kit::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keys::Key;
use rainband_kit::journal::Journal;

/// Up to about this much of the journal's end is kept decoded, so that it is not decoded twice.
const MOST_FRESH_BYTES: u64 = 8 << 20;

/// A request. An entry of the journal is a list of them.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub key: Option<Key>,
    pub body: Bytes,
}

pub(super) fn pack(entry: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(entry).expect("it has only numbers, bytes and lists")
}

pub(super) fn unpack<E: DeserializeOwned>(entry: &[u8]) -> io::Result<E> {
    rmp_serde::from_slice(entry).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// The place of the next record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub(super) journal: u64,
    /// Of an entry.
    pub(super) offset: u64,
    /// How many of its requests have been read, and how many records of the next.
    pub(super) request: usize,
    pub(super) record: usize,
}

impl Position {
    pub(super) fn of_entry(journal: u64, offset: u64) -> Self {
        Self {
            journal,
            offset,
            request: 0,
            record: 0,
        }
    }
}

/// What a journal held when it was opened.
pub(super) struct Extent {
    journal: u64,
    start: u64,
    end: u64,
}

impl Extent {
    pub(super) fn of(journal: &Journal) -> Self {
        Self {
            journal: journal.identity(),
            start: journal.start(),
            end: journal.end(),
        }
    }

    /// Why reading cannot go on from this position, if so.
    pub(super) fn misfit(&self, position: &Position) -> Option<&'static str> {
        if position.journal != self.journal {
            Some("is not the one that the state was reading")
        } else if position.offset < self.start {
            Some("has deleted requests that the state has not read, so the state is an older copy")
        } else if (position.offset, position.request, position.record) > (self.end, 0, 0) {
            Some("ends before the place that the state has read to")
        } else {
            None
        }
    }
}

pub(super) struct Inbox<T> {
    /// Of the journal of requests.
    pub directory: PathBuf,
    pub committed: Mutex<Position>,
    tail: Mutex<Tail<T>>,
}

struct Tail<T> {
    end: u64,
    fresh: VecDeque<Fresh<T>>,
    reader: Option<Waker>,
}

/// The records of an entry, by request.
pub(super) struct Fresh<T> {
    pub offset: u64,
    pub end: u64,
    pub requests: Vec<Vec<T>>,
}

/// What there is at an offset.
pub(super) enum Found<T> {
    Nothing,
    Fresh(Fresh<T>),
    OnDisk,
}

impl<T> Inbox<T> {
    pub(super) fn new(directory: PathBuf, committed: Position, end: u64) -> Self {
        Self {
            directory,
            committed: Mutex::new(committed),
            tail: Mutex::new(Tail {
                end,
                fresh: VecDeque::new(),
                reader: None,
            }),
        }
    }

    /// Of all that is durable.
    pub(super) fn end(&self) -> u64 {
        self.tail.lock().end
    }

    /// Tells of an entry that is durable.
    pub(super) fn announce(&self, entry: Fresh<T>) {
        let mut tail = self.tail.lock();
        tail.end = entry.end;
        let oldest = tail.fresh.front().unwrap_or(&entry).offset;
        if entry.offset - oldest < MOST_FRESH_BYTES {
            tail.fresh.push_back(entry);
        }
        let reader = tail.reader.take();
        drop(tail);
        reader.into_iter().for_each(Waker::wake);
    }

    /// If there is nothing, that reader is woken when there is.
    pub(super) fn take(&self, offset: u64, reader: Option<&Waker>) -> Found<T> {
        let mut tail = self.tail.lock();
        while let Some(entry) = tail.fresh.pop_front_if(|entry| entry.offset <= offset) {
            if entry.offset == offset {
                return Found::Fresh(entry);
            }
        }
        if offset < tail.end {
            return Found::OnDisk;
        }
        tail.reader = reader.cloned();
        Found::Nothing
    }
}

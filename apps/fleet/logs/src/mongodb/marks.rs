//! How far the topology has committed each slice: `{ _id: SLICE, p: [[WRITER, OFFSET], …] }`.
//!
//! Marks are for the cleaner. One that is late, or is overwritten by an older one, only makes that
//! remove less.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::{self, RawArrayBuf, rawdoc};
use serde::Deserialize;

use super::document::{Offset, SLICES, WriterId};
use super::store::{MARKS, Store, unreadable};

const RECORD_EVERY: Duration = Duration::from_millis(500);

/// In one slice: for each writer, the offset before which all has been read. By default 0.
pub(super) type Position = BTreeMap<WriterId, Offset>;

/// A slice, and how far it is committed.
type News = (usize, Position);

pub(super) struct Marks([Position; SLICES]);

#[derive(Deserialize)]
struct Mark {
    #[serde(rename = "_id")]
    slice: usize,
    #[serde(rename = "p")]
    position: Vec<(WriterId, Offset)>,
}

impl Marks {
    pub(super) fn read(store: &Store) -> Result<Self, Failure> {
        let mut marks = Self(Default::default());
        let pages = store.find(rawdoc! { "find": MARKS })?;
        for mark in pages.iter().flat_map(Page::documents) {
            let mark: Mark = bson::deserialize_from_slice(mark.as_bytes()).map_err(unreadable)?;
            if let Some(position) = marks.0.get_mut(mark.slice) {
                position.extend(mark.position);
            }
        }
        Ok(marks)
    }

    pub(super) fn committed(&self, slice: usize, writer: WriterId) -> Offset {
        self.0[slice].get(&writer).copied().unwrap_or(0)
    }
}

/// Writes marks on a thread of its own, so that no commit waits for that.
pub(super) struct Recorder {
    running: Option<(Sender<News>, JoinHandle<()>)>,
}

impl Recorder {
    pub(super) fn start(store: Arc<Store>) -> Result<Self, Failure> {
        let (sender, news) = channel();
        let thread = std::thread::Builder::new().name("raw-marks".into());
        let thread = thread.spawn(move || record(&store, &news));
        let running = Some((sender, thread.map_err(Failure::retry)?));
        Ok(Self { running })
    }

    pub(super) fn note(&self, slice: usize, position: Position) {
        if let Some((sender, _)) = &self.running {
            _ = sender.send((slice, position));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn record(store: &Store, news: &Receiver<News>) {
    let (mut waiting, mut is_last) = (BTreeMap::new(), false);
    while !is_last {
        let due = Instant::now() + RECORD_EVERY;
        while !is_last && let Some(left) = due.checked_duration_since(Instant::now()) {
            match news.recv_timeout(left) {
                Ok((slice, position)) => _ = waiting.insert(slice, position),
                Err(error) => is_last = error == RecvTimeoutError::Disconnected,
            }
        }
        if !waiting.is_empty() {
            match write(store, &waiting) {
                Ok(()) => waiting.clear(),
                Err(error) => log::warn!("the cleaner cannot be told what is processed: {error}"),
            }
        }
    }
}

fn write(store: &Store, marks: &BTreeMap<usize, Position>) -> Result<(), Failure> {
    let updates = RawArrayBuf::from_iter(marks.iter().map(|(&slice, position)| {
        let pair = |(&writer, &offset)| RawArrayBuf::from_iter::<[i64; 2]>([writer, offset]);
        let position = RawArrayBuf::from_iter(position.iter().map(pair));
        rawdoc! { "q": { "_id": slice as i32 }, "u": { "p": position }, "upsert": true }
    }));
    (store.write(rawdoc! { "update": MARKS, "updates": updates })).map(drop)
}

//! The idempotency keys of recent requests.
//!
//! A key is durable with its request, in one entry. Before that is deleted, the key is copied to a
//! journal of keys.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::inbox::{pack, unpack};
use rainband_kit::journal::{Cursor, Journal};

const SEGMENT_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Key {
    /// Hashes of the key and of its request's body.
    pub name: [u64; 2],
    pub body: u64,
    /// In milliseconds since 1970.
    time: u64,
}

impl Key {
    pub(super) fn new(name: &[u8], body: &[u8]) -> Self {
        let name = xxh3_128(name);
        Self {
            name: [(name >> 64) as u64, name as u64],
            body: xxh3_64(body),
            time: now(),
        }
    }
}

fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.unwrap_or_default().as_millis() as u64
}

/// An entry in the journal of keys.
#[derive(Serialize, Deserialize)]
struct Saved {
    /// The requests before this offset have their keys in this entry, or an earlier one.
    through: u64,
    keys: Vec<Key>,
}

/// Keys are numbered as they come.
pub(super) struct Keys {
    life: Duration,
    most: usize,
    recent: VecDeque<Key>,
    numbers: HashMap<[u64; 2], u64>,
    /// The numbers of the first key in `recent`, and of the first that is not saved.
    oldest: u64,
    unsaved: u64,
    journal: Journal,
    /// For each entry of the journal: the offset and the key's number that follow it.
    entries: VecDeque<(u64, u64)>,
}

impl Keys {
    /// Also returns the offset of the first request whose key may not be among them.
    pub(super) fn load(directory: &Path, life: Duration, most: usize) -> io::Result<(Self, u64)> {
        let mut keys = Self {
            life,
            most,
            recent: VecDeque::new(),
            numbers: HashMap::new(),
            oldest: 0,
            unsaved: 0,
            journal: Journal::open(directory, SEGMENT_BYTES)?,
            entries: VecDeque::new(),
        };
        let (mut cursor, mut through) = (Cursor::new(directory, keys.journal.start()), 0);
        while cursor.offset() < keys.journal.end() {
            let saved: Saved = unpack(&cursor.read()?)?;
            saved.keys.into_iter().for_each(|key| keys.add(key));
            keys.note_saved(cursor.offset());
            through = saved.through;
        }
        Ok((keys, through))
    }

    pub(super) fn find(&self, name: [u64; 2]) -> Option<Key> {
        let number = self.numbers.get(&name)?;
        Some(self.recent[(number - self.oldest) as usize])
    }

    pub(super) fn add(&mut self, key: Key) {
        self.numbers.insert(key.name, self.next_number());
        self.recent.push_back(key);
        if self.recent.len() > self.most {
            self.forget_oldest();
        }
    }

    pub(super) fn forget_expired(&mut self) {
        let now = now();
        let age = |key: &Key| Duration::from_millis(now.saturating_sub(key.time));
        while self.recent.front().is_some_and(|key| age(key) > self.life) {
            self.forget_oldest();
        }
    }

    /// Makes the keys outlive their requests, all of which lie before this offset.
    pub(super) fn save(&mut self, through: u64) -> io::Result<()> {
        while let Some((end, _)) = self.entries.pop_front_if(|(_, next)| *next <= self.oldest) {
            self.journal.trim(end)?;
        }
        let saved = self.unsaved.saturating_sub(self.oldest) as usize;
        let keys: Vec<_> = self.recent.range(saved..).copied().collect();
        if !keys.is_empty() {
            self.journal.append(&pack(&Saved { through, keys }))?;
            self.note_saved(self.journal.end());
        }
        Ok(())
    }

    fn note_saved(&mut self, end: u64) {
        self.unsaved = self.next_number();
        self.entries.push_back((end, self.unsaved));
    }

    fn next_number(&self) -> u64 {
        self.oldest + self.recent.len() as u64
    }

    fn forget_oldest(&mut self) {
        let key = self.recent.pop_front().expect("there is one");
        // A run with a shorter memory may have taken the name twice.
        if self.numbers.get(&key.name) == Some(&self.oldest) {
            self.numbers.remove(&key.name);
        }
        self.oldest += 1;
    }
}

//! Writes documents in bulk, and then moves its head.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rainband::Failure;
use rainband::mongodb::bson::{RawArrayBuf, RawDocumentBuf, rawdoc};

use super::document::entry_to_bson;
use super::heads::{self, ABANDONED_AFTER};
use super::packing::{Packer, Part};
use super::store::{DOCUMENTS, Store};
use crate::{Entry, Writer};

/// A shard works through a command on one thread, so a large write is sent as several at once.
const BYTES_IN_A_COMMAND: usize = 4 << 20;
/// About as much work as this many bytes, and more than they take in BSON.
const COST_OF_A_PART: usize = 1000;
const COST_OF_AN_ENTRY: usize = 50;
const COMMANDS_AT_ONCE: usize = 8;

/// To add to a document costs the servers about ten times as much as to insert one in bulk. So a
/// writer does it only this often, and a write that needs more begins new documents.
const APPEND_EVERY: Duration = Duration::from_millis(50);
const APPENDS_SAVED_UP: u32 = 64;

pub(super) struct MongoWriter {
    store: Arc<Store>,
    /// With the time when its head was last known to be open.
    current: Option<(Packer, Instant)>,
    /// The fingerprint of a write that has failed, and so may be stored in part.
    in_doubt: Option<u64>,
    allowance: Allowance,
}

/// Of appends. It is whole again at this time.
struct Allowance(Instant);

impl Allowance {
    fn take(&mut self, appends: usize) -> bool {
        let now = Instant::now();
        let whole_at = self.0.max(now) + APPEND_EVERY * appends as u32;
        let is_enough = whole_at <= now + APPEND_EVERY * APPENDS_SAVED_UP;
        if is_enough {
            self.0 = whole_at;
        }
        is_enough
    }
}

impl MongoWriter {
    pub(super) fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            current: None,
            in_doubt: None,
            allowance: Allowance(Instant::now()),
        }
    }

    /// Returns false if the head has been closed, so that no reader will look for these entries.
    fn attempt(&mut self, entries: &[Entry<'_>], is_repeat: bool) -> Result<bool, Failure> {
        let store = &*self.store;
        let (packer, was_open) = match &mut self.current {
            Some(current) => current,
            none => none.insert((Packer::new(heads::register(store)?), Instant::now())),
        };
        // Documents that are written after their head has gone would never be removed.
        let may_be_closed = was_open.elapsed() > ABANDONED_AFTER / 2;
        if may_be_closed && !heads::advance(store, packer.writer, &packer.ends)? {
            return Ok(false);
        }
        let (mut parts, ends) = packer.pack(entries);
        let appends = parts.iter().filter(|it| !it.is_whole_document()).count();
        if is_repeat || !self.allowance.take(appends) {
            parts.iter_mut().for_each(Part::detach);
        }
        store_all(store, &parts, is_repeat)?;
        let is_open = heads::advance(store, packer.writer, &ends)?;
        packer.accept(&parts, ends);
        *was_open = Instant::now();
        Ok(is_open)
    }
}

impl Writer for MongoWriter {
    fn write(&mut self, entries: &[Entry<'_>]) -> Result<(), Failure> {
        let in_doubt = self.in_doubt.take();
        // An offset must never stand for two different entries.
        if in_doubt.is_some_and(|failed| failed != fingerprint(entries)) {
            self.current = None;
        }
        loop {
            match self.attempt(entries, in_doubt.is_some()) {
                Ok(true) => return Ok(()),
                Ok(false) => self.current = None,
                Err(failure) => {
                    self.in_doubt = Some(fingerprint(entries));
                    return Err(failure);
                }
            }
        }
    }
}

fn fingerprint(entries: &[Entry<'_>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (entries.iter()).for_each(|it| (it.vehicle, it.received, it.items).hash(&mut hasher));
    hasher.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Insert,
    /// The oplog gets only the new entries. If the cleaner has removed the document, it is made again.
    Append,
    /// For a repeat, which then adds nothing however often it comes. To take a duplicate key for
    /// success would not do: beside that error, `mongos` may leave out that no majority has it.
    Ensure,
}

impl Operation {
    fn of(part: &Part<'_>, is_repeat: bool) -> Self {
        match (is_repeat, part.is_whole_document()) {
            (true, _) => Self::Ensure,
            (false, true) => Self::Insert,
            (false, false) => Self::Append,
        }
    }

    fn statement(self, part: &Part<'_>) -> RawDocumentBuf {
        let entries = part.entries.iter();
        let entries = RawArrayBuf::from_iter(entries.map(|(at, it)| entry_to_bson(*at, it)));
        let id = part.document.id.to_bson();
        let change = match self {
            Self::Insert => return rawdoc! { "_id": id, "e": entries },
            Self::Append => rawdoc! { "$push": { "e": { "$each": entries } } },
            Self::Ensure => rawdoc! { "$setOnInsert": { "e": entries } },
        };
        rawdoc! { "q": { "_id": id }, "u": change, "upsert": true }
    }

    fn command(self, parts: &[&Part<'_>]) -> RawDocumentBuf {
        let all = RawArrayBuf::from_iter(parts.iter().map(|part| self.statement(part)));
        match self {
            Self::Insert => rawdoc! { "insert": DOCUMENTS, "documents": all, "ordered": false },
            _ => rawdoc! { "update": DOCUMENTS, "updates": all, "ordered": false },
        }
    }
}

fn store_all(store: &Store, parts: &[Part<'_>], is_repeat: bool) -> Result<(), Failure> {
    let mut commands = Vec::<(Operation, Vec<&Part>)>::new();
    for operation in [Operation::Insert, Operation::Append, Operation::Ensure] {
        let mut room = 0;
        for part in (parts.iter()).filter(|part| Operation::of(part, is_repeat) == operation) {
            let cost = COST_OF_A_PART + COST_OF_AN_ENTRY * part.entries.len() + part.bytes();
            if cost > room {
                commands.push((operation, Vec::new()));
                room = BYTES_IN_A_COMMAND;
            }
            room = room.saturating_sub(cost);
            commands.last_mut().expect("one has room").1.push(part);
        }
    }
    let send = |(operation, parts): &(Operation, Vec<&Part>)| {
        store.write(operation.command(parts)).map(drop)
    };
    commands.chunks(COMMANDS_AT_ONCE).try_for_each(|commands| {
        std::thread::scope(|scope| {
            let others = Vec::from_iter(commands[1..].iter().map(|it| scope.spawn(|| send(it))));
            send(&commands[0])?;
            (others.into_iter()).try_for_each(|it| it.join().expect("a write has panicked"))
        })
    })
}

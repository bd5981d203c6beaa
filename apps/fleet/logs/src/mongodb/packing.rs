//! Gives entries their offsets and their documents. It does no I/O.

use std::collections::HashMap;

use super::document::{DocumentId, Offset, WriterId, bucket_of, slice_of};
use super::heads::Ends;
use crate::Entry;

/// A server handles all of a document to add to it, or to give a part of it. Only an entry that is
/// larger by itself makes one with more bytes of items.
const MOST_BYTES: usize = 64 << 10;
const MOST_ENTRIES: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Document {
    pub id: DocumentId,
    bytes: usize,
    entries: usize,
}

impl Document {
    fn starting_with(writer: WriterId, offset: Offset, entry: &Entry<'_>) -> Self {
        let id = DocumentId {
            time: entry.received,
            vehicle: entry.vehicle,
            writer,
            offset,
        };
        let (bytes, entries) = (0, 0);
        Self { id, bytes, entries }
    }

    fn has_room_for(&self, entry: &Entry<'_>) -> bool {
        bucket_of(entry.received) == bucket_of(self.id.time)
            && self.bytes + entry.items.len() <= MOST_BYTES
            && self.entries < MOST_ENTRIES
    }

    fn count(&mut self, entry: &Entry<'_>) {
        self.bytes += entry.items.len();
        self.entries += 1;
    }
}

/// What one write puts in one document.
pub(super) struct Part<'a> {
    /// As it is afterwards.
    pub document: Document,
    pub entries: Vec<(Offset, Entry<'a>)>,
}

impl Part<'_> {
    pub(super) fn is_whole_document(&self) -> bool {
        self.document.entries == self.entries.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.iter().map(|(_, it)| it.items.len()).sum()
    }

    /// Gives it a document of its own, which is the same each time.
    pub(super) fn detach(&mut self) {
        let (offset, first) = &self.entries[0];
        self.document = Document::starting_with(self.document.id.writer, *offset, first);
        (self.entries.iter()).for_each(|(_, entry)| self.document.count(entry));
    }
}

/// What a writer has written under one head.
pub(super) struct Packer {
    pub writer: WriterId,
    pub ends: Ends,
    /// By vehicle.
    latest: HashMap<u32, Document>,
}

impl Packer {
    pub(super) fn new(writer: WriterId) -> Self {
        Self {
            writer,
            ends: Ends::default(),
            latest: HashMap::new(),
        }
    }

    /// With the ends that they lead to. Until `accept`, the same entries give the same parts.
    pub(super) fn pack<'a>(&self, entries: &[Entry<'a>]) -> (Vec<Part<'a>>, Ends) {
        let (mut parts, mut ends) = (Vec::<Part>::new(), self.ends);
        let mut last_parts = HashMap::<u32, usize>::new();
        for entry in entries.iter().filter(|it| !it.items.is_empty()) {
            let end = &mut ends[slice_of(entry.vehicle)];
            let offset = std::mem::replace(end, *end + entry.items.len() as Offset);
            let at = match last_parts.get(&entry.vehicle).copied() {
                Some(at) if parts[at].document.has_room_for(entry) => at,
                full => {
                    let document = (self.latest.get(&entry.vehicle).copied())
                        .filter(|latest| full.is_none() && latest.has_room_for(entry))
                        .unwrap_or_else(|| Document::starting_with(self.writer, offset, entry));
                    let entries = Vec::new();
                    last_parts.insert(entry.vehicle, parts.len());
                    parts.push(Part { document, entries });
                    parts.len() - 1
                }
            };
            parts[at].document.count(entry);
            parts[at].entries.push((offset, *entry));
        }
        (parts, ends)
    }

    pub(super) fn accept(&mut self, parts: &[Part<'_>], ends: Ends) {
        let documents = parts.iter().map(|part| part.document);
        (self.latest).extend(documents.map(|it| (it.id.vehicle, it)));
        self.ends = ends;
    }
}

#[cfg(test)]
mod tests {
    use super::super::document::BUCKET;
    use super::*;

    static ITEMS: [u8; 100_000] = [0; _];

    /// Of each part: its document's first offset, whether that is new, and its number of entries.
    fn write(packer: &mut Packer, entries: &[(i64, usize)]) -> Vec<(Offset, bool, usize)> {
        let entries = Vec::from_iter(entries.iter().map(|&(received, bytes)| Entry {
            vehicle: 7,
            received,
            items: &ITEMS[..bytes],
        }));
        let (parts, ends) = packer.pack(&entries);
        packer.accept(&parts, ends);
        let show = |it: &Part| {
            (
                it.document.id.offset,
                it.is_whole_document(),
                it.entries.len(),
            )
        };
        parts.iter().map(show).collect()
    }

    #[test]
    fn a_document_ends_with_its_bucket_or_when_it_is_full() {
        let packer = &mut Packer::new(1);
        assert_eq!(write(packer, &[(5, 10), (6, 0), (7, 10)]), [(0, true, 2)]);
        assert_eq!(
            write(packer, &[(BUCKET - 1, 10), (BUCKET, 10), (8, 10)]),
            [(0, false, 1), (30, true, 1), (40, true, 1)]
        );
        assert_eq!(
            write(packer, &[(9, 65_526), (9, 1), (9, 100_000)]),
            [(40, false, 1), (65_576, true, 1), (65_577, true, 1)]
        );
        assert_eq!(
            write(packer, &[(9, 1); 65]),
            [(165_577, true, 64), (165_641, true, 1)]
        );
    }
}

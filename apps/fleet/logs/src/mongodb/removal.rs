//! What the cleaner sees, and what it may remove.

use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::{RawArrayBuf, rawdoc};

use super::document::{DocumentId, SLICES, begun_before, date};
use super::heads::{self, Head, Heads};
use super::marks::Marks;
use super::store::{BY_OFFSET, DOCUMENTS, Store, unreadable};
use super::window::{Finder, Window};
use crate::{Millis, Shard};

/// The server knows only the size of all slices together.
pub(super) fn survey(store: &Store) -> Result<Vec<Shard>, Failure> {
    let (marks, heads, bytes) = (Marks::read(store)?, Heads::read(store)?, store.bytes()?);
    let shard = |slice: usize| {
        Ok(Shard {
            name: slice.to_string(),
            bytes: (bytes + slice as u64) / SLICES as u64,
            oldest: oldest(store, slice)?,
            unprocessed: unprocessed(store, slice, &heads, &marks)?,
        })
    };
    (0..SLICES).map(shard).collect()
}

fn oldest(store: &Store, slice: usize) -> Result<Option<Millis>, Failure> {
    let pages = store.find(rawdoc! {
        "find": DOCUMENTS,
        "filter": { "_id": begun_before(slice, Millis::MAX) },
        "sort": { "_id": 1 },
        "projection": { "_id": 1 },
        "limit": 1,
    })?;
    let first = pages.iter().flat_map(Page::documents).next();
    let id = first.map(DocumentId::of).transpose().map_err(unreadable)?;
    Ok(id.map(|it| it.time))
}

fn unprocessed(
    store: &Store,
    slice: usize,
    heads: &Heads,
    marks: &Marks,
) -> Result<Option<Millis>, Failure> {
    let finder = Finder {
        store,
        slice,
        heads_at: heads.read_at,
    };
    let mut times = Vec::new();
    for &Head { writer, ends, .. } in heads.all() {
        let offsets = marks.committed(slice, writer)..ends[slice];
        let first = finder.first(Window { writer, offsets })?;
        times.extend(first.map(|it| it.received));
    }
    Ok(times.into_iter().min())
}

/// Whether no reader will ever ask for more of this writer in the slice.
fn is_done_with(head: &Head, slice: usize, marks: &Marks) -> bool {
    head.is_closed && marks.committed(slice, head.writer) >= head.ends[slice]
}

/// The server tests each document as it removes it, so one that gets a new entry meanwhile stays.
pub(super) fn remove_before(store: &Store, slice: usize, time: Millis) -> Result<(), Failure> {
    let (marks, heads) = (Marks::read(store)?, Heads::read(store)?);
    let (done, others): (Vec<_>, Vec<_>) = heads
        .all()
        .partition(|head| is_done_with(head, slice, &marks));
    // These may have entries beyond their heads, for which no device was answered.
    let done = RawArrayBuf::from_iter(done.iter().map(|head| head.writer));
    let mut processed = RawArrayBuf::from_iter([rawdoc! { "_id.w": { "$in": done } }]);
    for &Head { writer, .. } in others {
        let mark = marks.committed(slice, writer);
        if mark > 0 {
            processed.push(rawdoc! { "_id.w": writer, "e.n": { "$not": { "$gte": mark } } });
        }
    }
    let filter = rawdoc! {
        "_id": begun_before(slice, time),
        "e.t": { "$not": { "$gte": date(time) } },
        "$or": processed,
    };
    let which = rawdoc! { "q": filter, "limit": 0, "hint": "_id_" };
    (store.write(rawdoc! { "delete": DOCUMENTS, "deletes": [which] })).map(drop)
}

/// Every start of a gateway leaves heads, which readers would otherwise look at for ever.
pub(super) fn retire_writers(store: &Store) -> Result<(), Failure> {
    heads::close_abandoned(store)?;
    let (marks, heads) = (Marks::read(store)?, Heads::read(store)?);
    let is_done = |head: &&Head| (0..SLICES).all(|slice| is_done_with(head, slice, &marks));
    for head in heads.all().filter(is_done) {
        let left = store.find(rawdoc! {
            "find": DOCUMENTS,
            "filter": { "_id.w": head.writer },
            "projection": { "_id": 1 },
            "hint": BY_OFFSET,
            "limit": 1,
        })?;
        if left.iter().flat_map(Page::documents).next().is_none() {
            heads::remove(store, head.writer)?;
        }
    }
    Ok(())
}

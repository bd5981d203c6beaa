//! Reads the entries that start in ranges of offsets, and makes sure that it has them all.

use std::ops::Range;

use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::raw::cstr;
use rainband::mongodb::bson::{RawArrayBuf, RawDocumentBuf, Timestamp, rawdoc};

use super::document::{Offset, Stored, WriterId};
use super::store::{BY_OFFSET, DOCUMENTS, Store, unreadable};

/// Of one writer, in one slice. It must end at or before that writer's head.
pub(super) struct Window {
    pub writer: WriterId,
    pub offsets: Range<Offset>,
}

impl Window {
    pub(super) fn is_filled_by(&self, entries: &[Stored]) -> bool {
        let follow = |end, entry: &Stored| (entry.offset == end).then(|| entry.end());
        let end = entries.iter().try_fold(self.offsets.start, follow);
        end.is_some_and(|end| end >= self.offsets.end)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    pub store: &'a Store,
    pub slice: usize,
    /// When the heads were read.
    pub heads_at: Timestamp,
}

impl Finder<'_> {
    /// Each window's entries, in order. What is missing has been removed.
    ///
    /// A plain read nearly always has all, and never has wrong ones, as an offset's entry does not
    /// change. But it may reach a primary that has been deposed, and so a gap is checked.
    pub(super) fn entries(self, windows: &[Window]) -> Result<Vec<Vec<Stored>>, Failure> {
        let plain = rawdoc! { "level": "local" };
        let found = self.read(windows, plain, None)?;
        match (windows.iter().zip(&found)).all(|(window, it)| window.is_filled_by(it)) {
            true => Ok(found),
            false => self.read(windows, self.certain(), None),
        }
    }

    /// The first entry that a window still has.
    pub(super) fn first(self, mut window: Window) -> Result<Option<Stored>, Failure> {
        let mut first = None;
        // Any shard may be the one to answer with its own first.
        while !window.offsets.is_empty()
            && let found = self.read(std::slice::from_ref(&window), self.certain(), Some(1))?
            && let Some(earlier) = found.into_iter().flatten().next()
        {
            window.offsets.end = earlier.offset;
            first = Some(earlier);
        }
        Ok(first)
    }

    /// Each shard waits until it has all that a majority had when the heads were read.
    fn certain(self) -> RawDocumentBuf {
        rawdoc! { "level": "majority", "afterClusterTime": self.heads_at }
    }

    fn read(
        self,
        windows: &[Window],
        concern: RawDocumentBuf,
        most_documents: Option<i32>,
    ) -> Result<Vec<Vec<Stored>>, Failure> {
        let mut command = self.command(windows);
        if let Some(limit) = most_documents {
            command.append(cstr!("limit"), limit);
        }
        let pages = self.store.find_with(command, concern)?;
        let all = Stored::all_in(pages.iter().flat_map(Page::documents));
        let mut all = all.map_err(unreadable)?;
        let take = |window: &Window| {
            let start = all.partition_point(|it| it.writer < window.writer);
            let end = all.partition_point(|it| it.writer <= window.writer);
            all.drain(start..end).collect()
        };
        Ok(windows.iter().map(take).collect())
    }

    /// The server sends only the wanted part of each document.
    fn command(self, windows: &[Window]) -> RawDocumentBuf {
        let wanted = RawArrayBuf::from_iter(windows.iter().map(|Window { writer, offsets }| {
            rawdoc! {
                "_id.w": *writer,
                "_id.s": self.slice as i32,
                "e": { "$elemMatch": { "n": { "$gte": offsets.start, "$lt": offsets.end } } },
            }
        }));
        let list = |field: fn(&Window) -> i64| RawArrayBuf::from_iter(windows.iter().map(field));
        let own = |field| {
            let at = rawdoc! { "$indexOfArray": [list(|it| it.writer), "$_id.w"] };
            rawdoc! { "$arrayElemAt": [list(field), at] }
        };
        let bounds = rawdoc! { "from": own(|it| it.offsets.start), "to": own(|it| it.offsets.end) };
        let is_within = rawdoc! {
            "$and": [{ "$gte": ["$$this.n", "$$from"] }, { "$lt": ["$$this.n", "$$to"] }],
        };
        let within = rawdoc! { "$filter": { "input": "$e", "cond": is_within } };
        rawdoc! {
            "find": DOCUMENTS,
            "filter": { "$or": wanted },
            "projection": { "e": { "$let": { "vars": bounds, "in": within } } },
            "hint": BY_OFFSET,
        }
    }
}

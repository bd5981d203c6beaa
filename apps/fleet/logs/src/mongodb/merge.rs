//! One slice's entries: each writer's in its own order, and those of all by time of receipt.
//!
//! Times decide only the order, which spares the analysis most of its second folds.

use std::collections::{BTreeMap, VecDeque};

use rainband::Failure;

use super::document::{Offset, Stored, WriterId};
use super::heads::Heads;
use super::marks::Position;
use super::store::Store;
use super::window::{Finder, Window};

/// What is read at a time is shared among the writers that are ahead.
const BYTES_AT_A_TIME: Offset = 2 << 20;
const SMALLEST_WINDOW: Offset = 64 << 10;
const MOST_WINDOWS: usize = 32;

/// One writer's part of the slice.
#[derive(Default)]
struct Lane {
    waiting: VecDeque<Stored>,
    fetched: Offset,
    head: Offset,
}

impl Lane {
    fn position(&self) -> Offset {
        self.waiting.front().map_or(self.fetched, |it| it.offset)
    }

    fn is_behind(&self) -> bool {
        self.position() < self.head
    }

    fn must_fetch(&self) -> bool {
        self.waiting.is_empty() && self.is_behind()
    }
}

pub(super) struct Merge {
    slice: usize,
    lanes: BTreeMap<WriterId, Lane>,
    has_warned: bool,
}

impl Merge {
    pub(super) fn new(slice: usize, from: &Position) -> Self {
        let lane = |fetched| Lane {
            fetched,
            ..Lane::default()
        };
        Self {
            slice,
            lanes: from.iter().map(|(&id, &at)| (id, lane(at))).collect(),
            has_warned: false,
        }
    }

    /// After all that `next` has given.
    pub(super) fn position(&self) -> Position {
        let lanes = self.lanes.iter();
        lanes.map(|(&id, lane)| (id, lane.position())).collect()
    }

    pub(super) fn bytes_behind(&self) -> u64 {
        let lanes = self.lanes.values();
        lanes
            .map(|it| (it.head - it.position()).max(0) as u64)
            .sum()
    }

    /// It may give none though it is behind.
    pub(super) fn next(&mut self, store: &Store, heads: &Heads) -> Result<Vec<Stored>, Failure> {
        self.follow(heads);
        self.fetch(Finder {
            store,
            slice: self.slice,
            heads_at: heads.read_at,
        })?;
        Ok(self.take())
    }

    /// A head goes only when all of its documents have, and with it the knowledge of its end.
    fn follow(&mut self, heads: &Heads) {
        let mut known = std::mem::take(&mut self.lanes);
        for head in heads.all() {
            let end = head.ends[self.slice];
            if let Some(lane) = known.remove(&head.writer).or((end > 0).then(Lane::default)) {
                self.lanes.insert(head.writer, Lane { head: end, ..lane });
            }
        }
    }

    fn fetch(&mut self, finder: Finder<'_>) -> Result<(), Failure> {
        let behind = self.lanes.values().filter(|it| it.is_behind()).count();
        let size = SMALLEST_WINDOW.max(BYTES_AT_A_TIME / behind.max(1) as Offset);
        let empty = self.lanes.iter().filter(|(_, lane)| lane.must_fetch());
        let windows = Vec::from_iter(empty.take(MOST_WINDOWS).map(|(&writer, lane)| Window {
            writer,
            offsets: lane.fetched..lane.head.min(lane.fetched + size),
        }));
        if windows.is_empty() {
            return Ok(());
        }
        for (window, entries) in windows.iter().zip(finder.entries(&windows)?) {
            if !window.is_filled_by(&entries) && !std::mem::replace(&mut self.has_warned, true) {
                log::warn!(
                    "slice {} of the raw log lacks messages that this state has not read: they \
                     were processed with another state and then cleaned, or were removed by hand",
                    self.slice
                );
            }
            let (writer, end) = (window.writer, window.offsets.end);
            let lane = self.lanes.get_mut(&writer).expect("it has a window");
            lane.fetched = match entries.last() {
                Some(last) => last.end().max(end),
                None => {
                    let offsets = end..lane.head;
                    let next = finder.first(Window { writer, offsets })?;
                    next.map_or(lane.head, |it| it.offset)
                }
            };
            lane.waiting = entries.into();
        }
        Ok(())
    }

    /// Until a lane is empty whose next entry might be the earliest.
    fn take(&mut self) -> Vec<Stored> {
        let mut lanes = Vec::from_iter(self.lanes.values_mut().filter(|it| it.is_behind()));
        let mut taken = Vec::new();
        while !lanes.iter().any(|it| it.must_fetch())
            && let Some(earliest) = (lanes.iter_mut().filter(|it| !it.waiting.is_empty()))
                .min_by_key(|it| it.waiting[0].received)
        {
            taken.extend(earliest.waiting.pop_front());
        }
        taken
    }
}

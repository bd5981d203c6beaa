//! How far each writer's entries are durable: `{ _id: WRITER, n: [OFFSET, …], c: CLOSED, t: TIME }`,
//! with an offset for each slice. A closed head never moves again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::raw::CString;
use rainband::mongodb::bson::{self, RawArrayBuf, RawDocumentBuf, Timestamp, rawdoc};
use serde::Deserialize;

use super::document::{Offset, SLICES, WriterId};
use super::store::{HEADS, Store, unreadable};

/// A head that has not moved for this long is closed. If its writer lives, that takes another.
pub(super) const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// Each look costs a query for every slice that has news.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Other looks read only the open heads. This is far less than any is open for; and one that is
/// opened and closed between two looks all the same is only found late.
const READ_ALL_EVERY: Duration = Duration::from_secs(60);

pub(super) type Ends = [Offset; SLICES];

#[derive(Deserialize)]
pub(super) struct Head {
    #[serde(rename = "_id")]
    pub writer: WriterId,
    #[serde(rename = "n")]
    pub ends: Ends,
    #[serde(rename = "c")]
    pub is_closed: bool,
}

pub(super) struct Heads {
    open: Vec<Head>,
    closed: Arc<[Head]>,
    /// When the closed ones were read.
    read_whole: Instant,
    /// On the cluster's logical clock, which has then passed every write that they cover.
    pub read_at: Timestamp,
}

impl Heads {
    pub(super) fn read(store: &Store) -> Result<Self, Failure> {
        let (all, read_at) = find(store, rawdoc! {})?;
        let (closed, open): (Vec<_>, _) = all.into_iter().partition(|it| it.is_closed);
        Ok(Self {
            open,
            closed: closed.into(),
            read_whole: Instant::now(),
            read_at,
        })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Head> {
        self.open.iter().chain(&*self.closed)
    }

    /// Each import leaves a closed head for as long as its entries are kept, so there may be many.
    fn read_again(&self, store: &Store) -> Result<Self, Failure> {
        if self.read_whole.elapsed() < READ_ALL_EVERY {
            let (open, read_at) = find(store, rawdoc! { "c": false })?;
            let writers = HashSet::<_>::from_iter(open.iter().map(|it| it.writer));
            // One that has been closed may have moved before that.
            if self.open.iter().all(|it| writers.contains(&it.writer)) {
                return Ok(Self {
                    open,
                    closed: self.closed.clone(),
                    read_whole: self.read_whole,
                    read_at,
                });
            }
        }
        Self::read(store)
    }
}

fn find(store: &Store, filter: RawDocumentBuf) -> Result<(Vec<Head>, Timestamp), Failure> {
    let pages = store.find(rawdoc! { "find": HEADS, "filter": filter })?;
    let heads = pages.iter().flat_map(Page::documents);
    let heads = heads.map(|head| bson::deserialize_from_slice(head.as_bytes()));
    let clock = pages[pages.len() - 1].reply().get_document("$clusterTime");
    Ok((
        heads.collect::<Result<_, _>>().map_err(unreadable)?,
        (clock.and_then(|it| it.get_timestamp("clusterTime"))).map_err(unreadable)?,
    ))
}

pub(super) fn register(store: &Store) -> Result<WriterId, Failure> {
    let (writer, ends) = (fastrand::i64(1..), RawArrayBuf::from_iter([0_i64; SLICES]));
    // The time is the server's, and an id that is taken fails.
    let head = rawdoc! {
        "q": { "_id": writer, "n": { "$exists": false } },
        "u": { "$set": { "n": ends, "c": false }, "$currentDate": { "t": true } },
        "upsert": true,
    };
    store.write(rawdoc! { "update": HEADS, "updates": [head] })?;
    Ok(writer)
}

/// Returns false if the head is closed, or gone.
pub(super) fn advance(store: &Store, writer: WriterId, ends: &Ends) -> Result<bool, Failure> {
    let field = |slice| CString::try_from(format!("n.{slice}")).expect("it has no NUL");
    let ends = RawDocumentBuf::from_iter((0..SLICES).map(|slice| (field(slice), ends[slice])));
    // A command that was given up on may yet arrive, and must not move it back.
    let change = rawdoc! {
        "q": { "_id": writer, "c": false },
        "u": { "$max": ends, "$currentDate": { "t": true } },
    };
    Ok(store.write(rawdoc! { "update": HEADS, "updates": [change] })? == 1)
}

pub(super) fn close_abandoned(store: &Store) -> Result<(), Failure> {
    let long_ago = rawdoc! { "$subtract": ["$$NOW", ABANDONED_AFTER.as_millis() as i64] };
    let change = rawdoc! {
        "q": { "c": false, "$expr": { "$lt": ["$t", long_ago] } },
        "u": { "$set": { "c": true } },
        "multi": true,
    };
    (store.write(rawdoc! { "update": HEADS, "updates": [change] })).map(drop)
}

pub(super) fn remove(store: &Store, writer: WriterId) -> Result<(), Failure> {
    let which = rawdoc! { "q": { "_id": writer, "c": true }, "limit": 1 };
    (store.write(rawdoc! { "delete": HEADS, "deletes": [which] })).map(drop)
}

/// Lets all the readers of a process share each look at the heads.
#[derive(Default)]
pub(super) struct Lookout(Mutex<Option<Look>>);

#[derive(Clone)]
pub(super) struct Look {
    pub heads: Result<Arc<Heads>, Failure>,
    pub good_until: Instant,
}

impl Lookout {
    pub(super) fn look(&self, store: &Store) -> Look {
        let mut last = self.0.lock();
        let stale = last.take_if(|look| look.good_until <= Instant::now());
        let read = || match stale.map(|look| look.heads) {
            Some(Ok(heads)) => heads.read_again(store),
            _ => Heads::read(store),
        };
        let look = last.get_or_insert_with(|| Look {
            heads: read().map(Arc::new),
            good_until: Instant::now() + LOOK_EVERY,
        });
        look.clone()
    }
}

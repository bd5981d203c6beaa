//! How far each writer's entries are durable: `{ _id: WRITER, n: [OFFSET, …], c: CLOSED, t: TIME }`,
//! with an offset for each slice. A closed head never moves again.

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
    pub all: Vec<Head>,
    /// On the cluster's logical clock, which has then passed every write that they cover.
    pub read_at: Timestamp,
}

impl Heads {
    pub(super) fn read(store: &Store) -> Result<Self, Failure> {
        let pages = store.find(rawdoc! { "find": HEADS })?;
        let all = pages.iter().flat_map(Page::documents);
        let all = all.map(|head| bson::deserialize_from_slice(head.as_bytes()));
        let clock = pages[pages.len() - 1].reply().get_document("$clusterTime");
        Ok(Self {
            all: all.collect::<Result<_, _>>().map_err(unreadable)?,
            read_at: (clock.and_then(|it| it.get_timestamp("clusterTime"))).map_err(unreadable)?,
        })
    }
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
        last.take_if(|look| look.good_until <= Instant::now());
        let look = last.get_or_insert_with(|| Look {
            heads: Heads::read(store).map(Arc::new),
            good_until: Instant::now() + LOOK_EVERY,
        });
        look.clone()
    }
}

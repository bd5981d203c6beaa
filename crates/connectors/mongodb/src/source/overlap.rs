//! Finds the changes after a snapshot that are in it too.
//!
//! A transaction across shards is in each snapshot from its commit's time on, but its changes are
//! dated later, when their shard heard of that. No change says which was the commit's time. So a
//! transaction is looked up: it is in the snapshot if that has its documents as it has left them.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hasher};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_util::{StreamExt, stream};
use mongodb::Database;
use mongodb::bson::{RawArrayBuf, RawDocument, RawDocumentBuf, rawdoc};
use mongodb::error::Result;
use rainband_kit::Bytes;
use tokio::task::JoinHandle;

use super::event::{Event, TransactionId};
use super::feed::Feed;
use super::position::{LITERAL, Repeats, time_of};
use crate::failure::is_lost_snapshot;
use crate::reply::{Tick, timestamp};
use crate::runtime::RUNTIME;

const LOOK_UPS_AT_ONCE: usize = 8;
const IDS_IN_A_LOOK_UP: usize = 256;

pub(super) struct Search(JoinHandle<Result<Repeats>>);

/// A snapshot of a collection.
pub(super) struct Snapshot {
    pub database: Arc<Database>,
    pub collection: String,
    pub time: Tick,
}

/// What one transaction has changed.
#[derive(Default)]
struct Suspect {
    changes: Repeats,
    /// It has written a document after another's change, and so was not committed before that.
    is_cleared: bool,
}

impl Search {
    /// Among the changes that the command `watch` gives, up to the time `last`.
    pub(super) fn start(snapshot: Snapshot, watch: RawDocumentBuf, last: Tick) -> Self {
        Self(RUNTIME.spawn(async move {
            let feed = Feed::open(snapshot.database.clone(), watch, true);
            snapshot.repeats_among(suspects(feed, last).await?).await
        }))
    }

    pub(super) fn poll(&mut self, waker: &Waker) -> Poll<Result<Repeats>> {
        let found = Pin::new(&mut self.0).poll(&mut Context::from_waker(waker));
        found.map(|found| found.expect("the driver has panicked"))
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The changes of each transaction that may be in the snapshot, the earliest first.
async fn suspects(mut feed: Feed, last: Tick) -> Result<Vec<Repeats>> {
    let mut first_writers = HashMap::<Bytes, Option<TransactionId>>::new();
    let mut all = HashMap::<TransactionId, Suspect>::new();
    'pages: while let Some(page) = feed.next().await? {
        for event in page.documents() {
            let event = Event::parse(event)?;
            if event.at > last {
                break 'pages;
            }
            let Some(id) = event.id() else { continue };
            let writer = event.transaction();
            let first = first_writers.entry(id.clone()).or_insert(writer.clone());
            let is_second = *first != writer;
            if let Some(suspect) = writer.map(|it| all.entry(it).or_default()) {
                suspect.is_cleared |= is_second;
                suspect.changes.insert((event.at, id));
            }
        }
        if time_of(page.resume_token()?).is_some_and(|reached| reached > last) {
            break;
        }
    }
    let left = all.into_values().filter(|it| !it.is_cleared);
    let mut left = Vec::from_iter(left.map(|it| it.changes));
    left.sort();
    Ok(left)
}

impl Snapshot {
    async fn repeats_among(&self, suspects: Vec<Repeats>) -> Result<Repeats> {
        let verdicts = stream::iter(suspects).map(|changes| self.keep_if_included(changes));
        let (mut verdicts, mut repeats) = (verdicts.buffered(LOOK_UPS_AT_ONCE), Repeats::new());
        while let Some(verdict) = verdicts.next().await {
            match verdict {
                Err(error) if is_lost_snapshot(&error) => {
                    log::warn!(
                        "the server has dropped the snapshot that `{}` was copied from, so a \
                         transaction across shards that committed as it was taken may come twice",
                        self.collection
                    );
                    break;
                }
                verdict => repeats.extend(verdict?),
            }
        }
        Ok(repeats)
    }

    /// Takes one transaction's changes, and returns all or none.
    async fn keep_if_included(&self, changes: Repeats) -> Result<Repeats> {
        // Its documents are locked until their changes, so they all show it at the first of these.
        let done = changes.first().map_or(self.time, |(at, _)| *at);
        let ids = Vec::from_iter(BTreeSet::from_iter(changes.iter().map(|(_, id)| id)));
        for ids in ids.chunks(IDS_IN_A_LOOK_UP) {
            if self.checksum(ids, self.time).await? != self.checksum(ids, done).await? {
                return Ok(Repeats::new());
            }
        }
        Ok(changes)
    }

    /// Of these documents, as they were at a time.
    async fn checksum(&self, ids: &[&Bytes], time: Tick) -> Result<u64> {
        let mut wanted = RawArrayBuf::new();
        for id in ids {
            if let Some(id) = RawDocument::from_bytes(id.as_slice())?.get(LITERAL)? {
                wanted.push(id);
            }
        }
        let find = rawdoc! {
            "find": self.collection.as_str(),
            "filter": { "_id": { "$in": wanted } },
            "sort": { "_id": 1 },
            "readConcern": { "level": "snapshot", "atClusterTime": timestamp(time) },
        };
        let mut feed = Feed::open(self.database.clone(), find, false);
        let mut sum = DefaultHasher::new();
        while let Some(page) = feed.next().await? {
            page.documents().for_each(|it| sum.write(it.as_bytes()));
        }
        Ok(sum.finish())
    }
}

//! One vehicle's entries, by time.

use std::collections::BTreeSet;
use std::ops::Range;

use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::{RawDocumentBuf, rawdoc};

use super::MongoLog;
use super::document::{BUCKET, DocumentId, Stored, bucket_of, date};
use super::store::{BY_VEHICLE, DOCUMENTS, unreadable};
use crate::{Entry, Millis};

impl MongoLog {
    /// Visits what was received within these times, in their order, whether or not it is
    /// processed. It holds one bucket at a time, and asks only the vehicle's shard.
    pub fn read_back<E: From<Failure>>(
        &self,
        vehicle: u32,
        times: Range<Millis>,
        mut visit: impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.0.prepare()?;
        let (first, last) = (bucket_of(times.start), bucket_of(times.end));
        let ids = self.in_buckets(vehicle, first, last, rawdoc! { "_id": 1 })?;
        let ids = ids.iter().flat_map(Page::documents).map(DocumentId::of);
        let buckets = ids.map(|id| id.map(|it| bucket_of(it.time)));
        for bucket in (buckets.collect::<Result<BTreeSet<_>, _>>()).map_err(unreadable)? {
            let pages = self.in_buckets(vehicle, bucket, bucket, rawdoc! {})?;
            let all = Stored::all_in(pages.iter().flat_map(Page::documents));
            let mut all = all.map_err(unreadable)?;
            all.retain(|it| times.contains(&it.received));
            all.sort_by_key(|it| it.received);
            for stored in &all {
                visit(Entry {
                    vehicle,
                    received: stored.received,
                    items: &stored.items,
                })?;
            }
        }
        Ok(())
    }

    fn in_buckets(
        &self,
        vehicle: u32,
        first: Millis,
        last: Millis,
        fields: RawDocumentBuf,
    ) -> Result<Vec<Page>, Failure> {
        let times = rawdoc! { "$gte": date(first), "$lt": date(last.saturating_add(BUCKET)) };
        self.0.find(rawdoc! {
            "find": DOCUMENTS,
            "filter": { "_id.v": i64::from(vehicle), "_id.t": times },
            "projection": fields,
            "hint": BY_VEHICLE,
        })
    }
}

//! How far a source has got, and the command that goes on from there.

use std::collections::BTreeSet;

use mongodb::bson::error::Result;
use mongodb::bson::raw::{CStr, cstr};
use mongodb::bson::{RawArrayBuf, RawBsonRef, RawDocument, RawDocumentBuf, rawdoc};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};

use super::Plan;
use super::feed::PAGE;
use crate::reply::{Tick, timestamp};

pub(super) const LITERAL: &CStr = cstr!("$literal");

/// Changes, each by its time and the [`literal`] of its `_id`.
pub(super) type Repeats = BTreeSet<(Tick, Bytes)>;

/// A place in the copy or in the change stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub(super) stage: Stage,
    /// The changes start at this time, and the copy's snapshot is from just before it.
    pub(super) from: Tick,
    /// The resume token, once the change stream has given one.
    pub(super) token: Option<Bytes>,
    /// The last `_id` that is copied, as a [`literal`].
    pub(super) copied: Option<Bytes>,
    /// On shards, until the changes that it has in common with the snapshot are found.
    #[serde(default)]
    pub(super) overlap: Option<Overlap>,
    /// Changes yet to come, which the copy has given.
    #[serde(default)]
    pub(super) repeats: Repeats,
}

/// The part of the change stream that may be in a snapshot too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Overlap {
    /// What was `copied` before that snapshot.
    after: Option<Bytes>,
    /// When it was last read. A read waits for the commits that it shows, so none is dated later.
    pub(super) last: Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    Copying,
    /// With the changes before a time, which the stream's first reply sets.
    CatchingUp(Option<Tick>),
    Following,
}

impl Position {
    pub(super) fn after(time: Tick, copies: bool) -> Self {
        Self {
            stage: if copies {
                Stage::Copying
            } else {
                Stage::Following
            },
            from: time + 1,
            token: None,
            copied: None,
            overlap: None,
            repeats: Repeats::new(),
        }
    }

    pub(super) fn pass_id(&mut self, id: RawBsonRef<'_>) {
        self.copied = Some(literal(id));
    }

    /// For a read of the snapshot, before its documents are passed.
    pub(super) fn extend_overlap(&mut self, now: Tick) {
        let overlap = self.overlap.get_or_insert_with(|| Overlap {
            after: self.copied.clone(),
            last: now,
        });
        overlap.last = overlap.last.max(now);
    }

    /// Whether the copy has given a change. They must be asked about in order.
    pub(super) fn is_repeat(&mut self, at: Tick, id: impl FnOnce() -> Option<Bytes>) -> bool {
        while self.repeats.first().is_some_and(|(time, _)| *time < at) {
            self.repeats.pop_first();
        }
        !self.repeats.is_empty() && id().is_some_and(|id| self.repeats.contains(&(at, id)))
    }

    pub(super) fn pass_token(&mut self, token: &RawDocument) {
        self.token = Some(token.as_bytes().to_vec().into());
    }

    pub(super) fn command(&self, plan: &Plan) -> Result<RawDocumentBuf> {
        let copied = self.copied.as_ref().map(document).transpose()?;
        match self.stage {
            Stage::Copying => Ok(self.copy(plan, copied)),
            _ => self.watch(plan, copied),
        }
    }

    /// A plain `$gt` matches only values of its own type. In `$expr` it follows the index's order.
    fn copy(&self, plan: &Plan, copied: Option<RawDocumentBuf>) -> RawDocumentBuf {
        let rest = copied.map(|id| rawdoc! { "$expr": { "$gt": ["$_id", id] } });
        rawdoc! {
            "find": plan.collection.name.as_str(),
            "filter": rest.unwrap_or_default(),
            "sort": { "_id": 1 },
            "batchSize": PAGE as i32,
            "readConcern": { "level": "snapshot", "atClusterTime": timestamp(self.from - 1) },
        }
    }

    fn watch(&self, plan: &Plan, copied: Option<RawDocumentBuf>) -> Result<RawDocumentBuf> {
        let image = if plan.has_exact_updates {
            "required"
        } else {
            "updateLookup"
        };
        let mut stream = rawdoc! { "fullDocument": image };
        match &self.token {
            Some(token) => stream.append(cstr!("resumeAfter"), document(token)?),
            None => stream.append(cstr!("startAtOperationTime"), timestamp(self.from)),
        }
        let filter = (self.stage != Stage::Following).then(|| {
            let mut wanted =
                RawArrayBuf::from_iter([rawdoc! { "documentKey": { "$exists": false } }]);
            if let Some(id) = copied {
                wanted.push(rawdoc! { "$expr": { "$lte": ["$documentKey._id", id] } });
            }
            rawdoc! { "$or": wanted }
        });
        // With its description, a large document's update would be over the size of a document.
        let fields = rawdoc! { "updateDescription": 0, "ns": 0 };
        Ok(change_stream(plan, stream, filter, fields))
    }

    /// The command for the changes to the documents that were copied from the last snapshot.
    pub(super) fn watch_overlap(&self, plan: &Plan, overlap: &Overlap) -> Result<RawDocumentBuf> {
        let mut bounds = RawArrayBuf::new();
        if let Some(id) = &overlap.after {
            bounds.push(rawdoc! { "$gt": ["$documentKey._id", document(id)?] });
        }
        if let Some(id) = &self.copied {
            bounds.push(rawdoc! { "$lte": ["$documentKey._id", document(id)?] });
        }
        let stream = rawdoc! { "startAtOperationTime": timestamp(self.from) };
        let filter = rawdoc! { "$expr": { "$and": bounds } };
        let fields = rawdoc! { "clusterTime": 1, "documentKey": 1, "lsid": 1, "txnNumber": 1 };
        Ok(change_stream(plan, stream, Some(filter), fields))
    }
}

fn change_stream(
    plan: &Plan,
    options: RawDocumentBuf,
    filter: Option<RawDocumentBuf>,
    fields: RawDocumentBuf,
) -> RawDocumentBuf {
    let mut pipeline = RawArrayBuf::from_iter([rawdoc! { "$changeStream": options }]);
    let mut command = rawdoc! {
        "aggregate": plan.collection.name.as_str(),
        "cursor": { "batchSize": PAGE as i32 },
    };
    if let Some(filter) = filter {
        pipeline.push(rawdoc! { "$match": filter });
        // Unlike the copy, a change stream does not take the collection's own.
        if let Some(collation) = &plan.collation {
            command.append(cstr!("collation"), collation);
        }
    }
    pipeline.push(rawdoc! { "$project": fields });
    command.append(cstr!("pipeline"), pipeline);
    command
}

/// The document `{"$literal": ID}`.
pub(super) fn literal(id: RawBsonRef<'_>) -> Bytes {
    let literal = RawDocumentBuf::from_iter([(LITERAL, id)]);
    literal.into_bytes().into()
}

fn document(bytes: &Bytes) -> Result<RawDocumentBuf> {
    RawDocumentBuf::from_bytes(bytes.to_vec())
}

/// The time before which a stream that gives this token has given all its changes. A token is hex:
/// the mark of a timestamp, and then that.
pub(super) fn time_of(token: &RawDocument) -> Option<Tick> {
    let time = token.get_str("_data").ok()?.strip_prefix("82")?.get(..16)?;
    Tick::from_str_radix(time, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_stays() {
        let mut position = Position::after(6, true);
        position.stage = Stage::CatchingUp(Some(9));
        position.pass_id(RawBsonRef::Null);
        position.pass_token(&rawdoc! {});
        let stored = json!({
            "stage": { "CatchingUp": 9 },
            "from": 7,
            "token": b"\x05\0\0\0\0",
            "copied": b"\x0f\0\0\0\x0a$literal\0\0",
        });
        assert_eq!(
            serde_json::from_value::<Position>(stored).unwrap(),
            position
        );
    }
}

//! What the server says has happened, and what the user gets of that.

use mongodb::bson::error::Result;
use mongodb::bson::{RawBsonRef, RawDocument};
use rainband_core::{Records, Time, Tuple};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};

use super::position::literal;
use crate::reply::{Tick, tick};
use crate::value::{self, ID};

/// A document's new content, or its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change<Id, T> {
    /// What has happened.
    pub operation: Operation,
    /// The document's `_id`.
    pub id: Id,
    /// All of the document. Only a delete has none.
    pub document: Option<T>,
    /// By the server's clock. For a copy, that of its snapshot, to the second.
    pub time: Time,
}

/// See [`Change::operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    /// The copy has found it.
    Copy,
    /// It is new.
    Insert,
    /// Some of its fields were changed. See [`Changes::exact_updates`](super::Changes::exact_updates).
    Update,
    /// All of it was.
    Replace,
    /// It is gone.
    Delete,
}

/// Its session, and its number in that.
pub(super) type TransactionId = (Vec<u8>, i64);

/// An entry of a change stream.
pub(super) struct Event<'a> {
    whole: &'a RawDocument,
    name: &'a str,
    pub at: Tick,
    time: Time,
    key: Option<&'a RawDocument>,
    document: Option<&'a RawDocument>,
}

impl<'a> Event<'a> {
    pub(super) fn parse(whole: &'a RawDocument) -> Result<Self> {
        let mut event = Self {
            whole,
            name: "",
            at: 0,
            time: Time(0),
            key: None,
            document: None,
        };
        for field in whole.iter_elements() {
            let field = field?;
            match (field.key().as_str(), field.value()?) {
                ("operationType", RawBsonRef::String(name)) => event.name = name,
                ("clusterTime", RawBsonRef::Timestamp(time)) => event.at = tick(time),
                ("wallTime", RawBsonRef::DateTime(at)) => event.time = Time(at.timestamp_millis()),
                ("documentKey", value) => event.key = value.as_document(),
                ("fullDocument", value) => event.document = value.as_document(),
                _ => {}
            }
        }
        Ok(event)
    }

    /// Its document's `_id`, as a [`literal`].
    pub(super) fn id(&self) -> Option<Bytes> {
        self.key?.get(ID).ok()?.map(literal)
    }

    pub(super) fn transaction(&self) -> Option<TransactionId> {
        let session = self.whole.get_document("lsid").ok()?;
        let number = self.whole.get_i64("txnNumber").ok()?;
        Some((session.as_bytes().into(), number))
    }

    /// Returns what has become of the collection instead, if this ends the stream.
    pub(super) fn emit<Id: Tuple, T: Tuple>(
        &self,
        records: &mut Records<Change<Id, T>>,
    ) -> Option<String> {
        let (operation, key) = match (self.name, self.key) {
            ("insert", Some(key)) => (Operation::Insert, key),
            // It was deleted before the server looked it up, and that change follows.
            ("update", _) if self.document.is_none() => return None,
            ("update", Some(key)) => (Operation::Update, key),
            ("replace", Some(key)) => (Operation::Replace, key),
            ("delete", Some(key)) => (Operation::Delete, key),
            ("drop" | "dropDatabase", _) => return Some("was dropped".into()),
            ("rename", _) => {
                let new = (self.whole.get_document("to")).and_then(|to| to.get_str("coll"));
                return Some(format!("was part of a rename, to `{}`", new.unwrap_or("?")));
            }
            (other, _) => return Some(format!("has ended its change stream with `{other}`")),
        };
        emit(records, operation, key, self.document, self.time);
        None
    }
}

/// `key` is any document with the `_id`.
pub(super) fn emit<Id: Tuple, T: Tuple>(
    records: &mut Records<Change<Id, T>>,
    operation: Operation,
    key: &RawDocument,
    document: Option<&RawDocument>,
    time: Time,
) {
    let change = value::read(key).and_then(|Key { id }| {
        Ok(Change {
            operation,
            id,
            document: document.map(value::read).transpose()?,
            time,
        })
    });
    match change {
        Ok(change) => records.push(change),
        Err(error) => records.reject(
            &document.unwrap_or(key),
            format_args!("it does not fit the source's type ({operation:?}): {error}"),
        ),
    }
}

#[derive(Deserialize)]
struct Key<Id> {
    #[serde(rename = "_id")]
    id: Id,
}

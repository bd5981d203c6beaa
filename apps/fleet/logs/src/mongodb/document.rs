//! The form of a document:
//!
//! ```text
//! { _id: { s: SLICE, t: TIME, v: VEHICLE, w: WRITER, n: OFFSET },
//!   e: [ { n: OFFSET, t: TIME, d: ITEMS }, … ] }
//! ```
//!
//! The time and the offset in `_id` are those of its first entry.

use bytes::Bytes;
use rainband::mongodb::bson::error::Result;
use rainband::mongodb::bson::raw::{RawBinaryRef, cstr};
use rainband::mongodb::bson::spec::BinarySubtype;
use rainband::mongodb::bson::{DateTime, RawDocument, RawDocumentBuf, rawdoc};

use crate::{Entry, Millis};

pub(super) const SLICES: usize = 16;
/// A document's entries are all within one of these.
pub(super) const BUCKET: Millis = 10 * 60 * 1000;

/// Random, and never used again once its head is closed.
pub(super) type WriterId = i64;
/// The bytes of items that a writer had put in the slice before.
pub(super) type Offset = i64;

/// Ids come in strides, so their low bits would not do.
pub(super) fn slice_of(vehicle: u32) -> usize {
    (vehicle.wrapping_mul(0x9e37_79b9) >> (u32::BITS - SLICES.ilog2())) as usize
}

/// The start of its bucket.
pub(super) fn bucket_of(time: Millis) -> Millis {
    time.saturating_sub(time.rem_euclid(BUCKET))
}

pub(super) fn date(time: Millis) -> DateTime {
    DateTime::from_millis(time)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct DocumentId {
    pub time: Millis,
    pub vehicle: u32,
    pub writer: WriterId,
    pub offset: Offset,
}

impl DocumentId {
    pub(super) fn to_bson(self) -> RawDocumentBuf {
        rawdoc! {
            "s": slice_of(self.vehicle) as i32,
            "t": date(self.time),
            "v": i64::from(self.vehicle),
            "w": self.writer,
            "n": self.offset,
        }
    }

    pub(super) fn of(document: &RawDocument) -> Result<Self> {
        let id = document.get_document("_id")?;
        Ok(Self {
            time: id.get_datetime("t")?.timestamp_millis(),
            vehicle: id.get_i64("v")? as u32,
            writer: id.get_i64("w")?,
            offset: id.get_i64("n")?,
        })
    }
}

/// Matches the `_id` of a slice's documents that were begun before a time.
pub(super) fn begun_before(slice: usize, time: Millis) -> RawDocumentBuf {
    let slice = slice as i32;
    rawdoc! { "$gte": { "s": slice }, "$lt": { "s": slice, "t": date(time) } }
}

pub(super) fn entry_to_bson(offset: Offset, entry: &Entry<'_>) -> RawDocumentBuf {
    let mut element = rawdoc! { "n": offset, "t": date(entry.received) };
    let (subtype, bytes) = (BinarySubtype::Generic, entry.items);
    element.append(cstr!("d"), RawBinaryRef { subtype, bytes });
    element
}

/// An entry that has been read.
pub(super) struct Stored {
    pub writer: WriterId,
    pub offset: Offset,
    pub vehicle: u32,
    pub received: Millis,
    pub items: Bytes,
}

impl Stored {
    pub(super) fn end(&self) -> Offset {
        self.offset + self.items.len() as Offset
    }

    /// By writer and offset, and each once: a write that was repeated may have left two.
    pub(super) fn all_in<'a>(
        documents: impl Iterator<Item = &'a RawDocument>,
    ) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for document in documents {
            let id = DocumentId::of(document)?;
            for element in document.get_array("e")? {
                let Some(element) = element?.as_document() else {
                    continue;
                };
                all.push(Self {
                    writer: id.writer,
                    offset: element.get_i64("n")?,
                    vehicle: id.vehicle,
                    received: element.get_datetime("t")?.timestamp_millis(),
                    items: Bytes::copy_from_slice(element.get_binary("d")?.bytes),
                });
            }
        }
        all.sort_unstable_by_key(|it| (it.writer, it.offset));
        all.dedup_by_key(|it| (it.writer, it.offset));
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_stay_and_are_even_whatever_the_stride_of_ids() {
        assert_eq!([0, 1, 2, 3, 1000].map(slice_of), [0, 9, 3, 13, 0]);
        for stride in [1, 2, 3, 4, 16] {
            let mut counts = [0; SLICES];
            (0..1600).for_each(|n| counts[slice_of(n * stride)] += 1);
            assert!(counts.iter().all(|it| (90..110).contains(it)), "{counts:?}");
        }
    }
}

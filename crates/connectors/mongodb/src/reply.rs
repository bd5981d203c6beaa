//! The server's replies, and its times.

use std::ops::Range;

use mongodb::bson::error::Result;
use mongodb::bson::{RawDocument, Timestamp};
use mongodb::raw_batch_cursor::RawBatch;

/// A time on the cluster's logical clock, in a form that can be counted.
pub(crate) type Tick = u64;

pub(crate) fn tick(time: Timestamp) -> Tick {
    u64::from(time.time) << 32 | u64::from(time.increment)
}

pub(crate) fn timestamp(tick: Tick) -> Timestamp {
    Timestamp {
        time: (tick >> 32) as u32,
        increment: tick as u32,
    }
}

/// The latest time that the server had heard of.
pub(crate) fn cluster_time(reply: &RawDocument) -> Result<Tick> {
    let gossip = reply.get_document("$clusterTime")?;
    gossip.get_timestamp("clusterTime").map(tick)
}

/// One reply to a cursor.
pub struct Page {
    batch: RawBatch,
    documents: Vec<Range<usize>>,
}

impl Page {
    pub(crate) fn new(batch: RawBatch) -> mongodb::error::Result<Self> {
        let origin = batch.as_raw_document().as_bytes().as_ptr().addr();
        let mut documents = Vec::new();
        for entry in batch.doc_slices()? {
            if let Some(bytes) = entry?.as_document().map(RawDocument::as_bytes) {
                let start = bytes.as_ptr().addr() - origin;
                documents.push(start..start + bytes.len());
            }
        }
        Ok(Self { batch, documents })
    }

    /// All of it.
    pub fn reply(&self) -> &RawDocument {
        self.batch.as_raw_document()
    }

    /// Where a change stream goes on after all of it.
    pub(crate) fn resume_token(&self) -> Result<&RawDocument> {
        let cursor = self.reply().get_document("cursor")?;
        cursor.get_document("postBatchResumeToken")
    }

    pub(crate) fn len(&self) -> usize {
        self.documents.len()
    }

    pub(crate) fn document(&self, at: usize) -> &RawDocument {
        let bytes = &self.reply().as_bytes()[self.documents[at].clone()];
        RawDocument::from_bytes(bytes).expect("`new` has found it there")
    }

    /// What the cursor has found.
    pub fn documents(&self) -> impl Iterator<Item = &RawDocument> {
        (0..self.len()).map(|at| self.document(at))
    }
}

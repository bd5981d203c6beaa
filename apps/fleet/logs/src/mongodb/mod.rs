//! The raw log on MongoDB.
//!
//! Vehicles fall into a fixed number of *slices*. Each writer gives its entries an *offset* in
//! their slice, as if it appended them to a file of its own, and stores them in their vehicles'
//! documents. Once a majority has those, it moves its *head* past them, and only then returns.
//!
//! A reader asks for the offsets between its position and the heads, and sees whether it has got
//! them all. So it rests on no clock, no oplog, and no order in which writes become visible.

mod document;
mod heads;
mod marks;
mod merge;
mod owner;
mod packing;
mod read_back;
mod removal;
mod source;
mod store;
mod window;
mod writer;

use std::sync::Arc;

use rainband::{Failure, Source};
use store::Store;

use crate::{Log, Millis, Shard, Upload, Writer};

/// One database's raw log. Its clones share a pool of connections.
#[derive(Clone)]
pub struct MongoLog(Arc<Store>);

impl MongoLog {
    /// Does not connect.
    pub fn new(url: &str, installation: &str) -> Result<Self, Failure> {
        Ok(Self(Arc::new(Store::at(url, installation))))
    }

    /// Its partitions are the slices.
    pub fn source(&self) -> impl Source<Out = Upload> + use<> {
        source::Slices::new(self.0.clone())
    }
}

impl Log for MongoLog {
    fn writer(&self) -> Result<Box<dyn Writer>, Failure> {
        self.0.claim()?;
        Ok(Box::new(writer::MongoWriter::new(self.0.clone())))
    }

    fn shards(&self) -> Result<Vec<Shard>, Failure> {
        self.0.prepare()?;
        removal::survey(&self.0)
    }

    fn remove_before(&self, shard: &str, time: Millis) -> Result<(), Failure> {
        let slice = shard.parse().ok().filter(|&it| it < document::SLICES);
        let slice =
            slice.ok_or_else(|| Failure::stop(format_args!("there is no slice {shard}")))?;
        self.0.prepare()?;
        removal::remove_before(&self.0, slice, time)
    }

    fn tidy(&self) -> Result<(), Failure> {
        self.0.prepare()?;
        removal::retire_writers(&self.0)
    }
}

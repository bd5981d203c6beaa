//! A collection, and then its changes.
//!
//! The copy reads a snapshot in the order of `_id`, and the change stream starts just after that
//! snapshot. A server keeps one for only minutes, so a long copy stops from time to time to *catch
//! up*: it reads the changes to the documents that it has passed, and goes on in a new snapshot.
//! On shards, the stream and the snapshot can `overlap`.

mod event;
mod feed;
mod overlap;
mod position;
mod reader;

use std::marker::PhantomData;
use std::time::Duration;

pub use event::{Change, Operation};
use mongodb::bson::{RawDocumentBuf, rawdoc};
use parking_lot::Mutex;
use position::Position;
use rainband_core::{Failure, Next, Records, Setup, Source, Tuple};
use reader::Reader;

use crate::Collection;
use crate::runtime::{wait, within};

/// How long `open` looks for a server that had gone.
const GLANCE: Duration = Duration::from_secs(1);

/// A source of a collection's documents and changes. See [`Collection::changes`].
pub struct Changes<Id, T> {
    plan: Plan,
    types: PhantomData<fn() -> (Id, T)>,
}

/// All of the source that does not depend on the user's types.
struct Plan {
    collection: Collection,
    copies: bool,
    has_exact_updates: bool,
    heartbeat: Duration,
    snapshot_life: Duration,
    collation: Option<RawDocumentBuf>,
    is_on_shards: bool,
    /// Where a run without state begins, from `start` on.
    beginning: Option<Position>,
    committed: Mutex<Option<Position>>,
    /// Why the last reader has ended.
    trouble: Mutex<Option<Failure>>,
}

impl Collection {
    /// Reads each document once, and then each change since, for ever. Applied in order, they give
    /// the collection's content. A document that does not fit `T`, or `Id` in its `_id`, is a dead
    /// letter.
    pub fn changes<Id: Tuple, T: Tuple>(&self) -> Changes<Id, T> {
        let plan = Plan {
            collection: self.clone(),
            copies: true,
            has_exact_updates: false,
            heartbeat: Duration::from_secs(60),
            snapshot_life: Duration::from_secs(120),
            collation: None,
            is_on_shards: false,
            beginning: None,
            committed: Mutex::default(),
            trouble: Mutex::default(),
        };
        let types = PhantomData;
        Changes { plan, types }
    }
}

impl<Id, T> Changes<Id, T> {
    /// Leaves out the documents that are there when the first run starts.
    pub fn without_copy(mut self) -> Self {
        self.plan.copies = false;
        self
    }

    /// Gives an update with the document as that update left it, and not as it is when the update
    /// is read. The collection must have `changeStreamPreAndPostImages` enabled.
    pub fn exact_updates(mut self) -> Self {
        self.plan.has_exact_updates = true;
        self
    }

    /// Sets how often the position is stored while the collection is quiet, so that the oplog does
    /// not leave it behind. The default is a minute.
    pub fn heartbeat(mut self, period: Duration) -> Self {
        self.plan.heartbeat = period;
        self
    }

    /// Sets how long the copy reads one snapshot before it catches up with the changes. The default
    /// is two minutes, as a server keeps a snapshot for five.
    pub fn snapshot_life(mut self, life: Duration) -> Self {
        self.plan.snapshot_life = life;
        self
    }
}

impl<Id: Tuple, T: Tuple> Source for Changes<Id, T> {
    type Out = Change<Id, T>;
    /// The database's name and the collection's.
    type Partition = (String, String);
    type Position = Position;
    type Reader = Reader;

    fn start(&mut self, _: &Setup<'_>) -> Result<(), Failure> {
        let plan = &mut self.plan;
        let (description, now) = plan.collection.describe_replicated()?;
        if plan.has_exact_updates && !description.options.images.enabled {
            return Err(Failure::stop(
                "exact updates need `changeStreamPreAndPostImages` enabled on the collection",
            ));
        }
        plan.is_on_shards = description.is_on_shards;
        plan.collation = description.options.collation;
        plan.beginning = Some(Position::after(now, plan.copies));
        Ok(())
    }

    fn partitions(&self) -> Result<Vec<Self::Partition>, Failure> {
        let Collection { server, name, .. } = &self.plan.collection;
        Ok(vec![(server.connect()?.name().into(), name.clone())])
    }

    fn open(&self, _: &Self::Partition, from: Option<Position>) -> Result<Reader, Failure> {
        let plan = &self.plan;
        // A reader does not wait for the server, so it would look healthy throughout an outage.
        let trouble = plan.trouble.lock().clone();
        if let Some(trouble) = trouble {
            let database = plan.collection.server.connect()?;
            let ping = database.run_raw_command(rawdoc! { "ping": 1 });
            wait(within(GLANCE, ping)).map_err(|error| {
                plan.collection.server.failure(error);
                trouble
            })?;
            *plan.trouble.lock() = None;
        }
        Reader::open(plan, from)
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<Self::Out>) -> Result<Next, Failure> {
        (reader.read(&self.plan, records))
            .inspect_err(|failure| *self.plan.trouble.lock() = Some(failure.clone()))
    }

    /// An item is a change, or a document, which is taken to replace the one with its `_id`.
    fn reread(
        &self,
        items: &[serde_json::Value],
        records: &mut Records<Change<Id, T>>,
    ) -> Result<(), Failure> {
        for item in items {
            // The dead letter of a delete has only the key.
            let is_document = item.as_object().is_some_and(|fields| fields.len() > 1);
            match item.get("_id").filter(|_| is_document) {
                None => records.push_json(item),
                Some(id) => records.push_json(&serde_json::json!({
                    "operation": Operation::Replace, "id": id, "document": item, "time": 0,
                })),
            }
        }
        Ok(())
    }

    fn position(&self, reader: &Reader) -> Position {
        reader.position.clone()
    }

    fn committed(&self, _: &Self::Partition, position: Position) {
        *self.plan.committed.lock() = Some(position);
    }

    fn replays_exactly(&self) -> bool {
        false
    }
}

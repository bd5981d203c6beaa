//! Sinks. A commit's writes go into transactions of the server, each with the writer's head.

mod commit;
mod job;
mod screen;
mod session;
mod target;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use commit::Lane;
use parking_lot::Mutex;
use rainband_core::{Commit, Failure, Head, Setup, Sink, Transaction, Tuple};
use target::Target;
use writes::Unfit;
pub(crate) use writes::Write;
pub use writes::Writes;

use crate::Collection;
use crate::value::{self, ID, Single};

type Encode<T> = Box<dyn Fn(&T) -> Result<Write, Unfit> + Send + Sync>;

/// Writes to a collection, exactly once. A tuple that the server will never take is a dead letter.
pub struct Writer<T> {
    pub(crate) target: Target,
    encode: Encode<T>,
    /// The fields that name a document, if they are the user's.
    key: Option<Vec<String>>,
    replaces: bool,
    lanes: Mutex<HashMap<usize, Arc<Mutex<Lane>>>>,
}

impl Collection {
    /// Adds each tuple as a document. One without an `_id` gets an `ObjectId`.
    pub fn insert<T: Tuple>(&self) -> Writer<T> {
        Writer {
            replaces: false,
            ..Writer::replacing(self, |tuple| Write::insert(value::write(tuple)?))
        }
    }

    /// Puts each tuple in the place of the document with its `_id`, or adds it. Group the input by
    /// that, so that one writer has all the versions of a document.
    pub fn upsert<T: Tuple>(&self) -> Writer<T> {
        self.upsert_by([ID])
    }

    /// As [`upsert`](Self::upsert), by these fields or dotted paths, which should have a unique
    /// index. On a sharded collection, name the shard key's among them.
    pub fn upsert_by<T: Tuple>(
        &self,
        fields: impl IntoIterator<Item = impl Into<String>>,
    ) -> Writer<T> {
        let fields: Vec<_> = fields.into_iter().map(Into::into).collect();
        Writer {
            key: Some(fields.clone()),
            ..Writer::replacing(self, move |tuple| {
                Write::by_fields(&fields, value::write(tuple)?)
            })
        }
    }

    /// Takes an `_id` with its new document, or with `None` to delete it.
    pub fn upsert_or_delete<Id: Tuple, T: Tuple>(&self) -> Writer<(Id, Option<T>)> {
        Writer::replacing(self, |(id, document): &(Id, Option<T>)| {
            let document = document.as_ref().map(value::write).transpose()?;
            Write::by_id(&Single::new(id)?, document)
        })
    }
}

impl<T> Writer<T> {
    pub(crate) fn replacing(
        collection: &Collection,
        encode: impl Fn(&T) -> Result<Write, Unfit> + Send + Sync + 'static,
    ) -> Self {
        Self {
            target: Target::new(collection.clone()),
            encode: Box::new(encode),
            key: None,
            replaces: true,
            lanes: Mutex::default(),
        }
    }
}

impl<T: Tuple> Sink for Writer<T> {
    type In = T;
    type Batch = Writes;
    type Prepared = Writes;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        if self.key.as_ref().is_some_and(Vec::is_empty) {
            return Err(Failure::stop("an upsert needs at least one field"));
        }
        for field in self.key.iter().flatten() {
            value::check_path(field).map_err(Failure::stop)?;
        }
        self.target.start(setup.name())
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<Writes, Failure> {
        Ok(Writes::default())
    }

    fn update(&self, writes: &mut Writes, tuples: &[T]) -> Result<(), Failure> {
        (tuples.iter()).for_each(|tuple| writes.add(tuple, (self.encode)(tuple)));
        Ok(())
    }

    fn prepare(&self, writes: Writes) -> Result<Writes, Failure> {
        Ok(writes)
    }

    fn commit(&self, writes: Writes, commit: &Commit<'_>) -> Result<(), Failure> {
        let writer = commit.head().writer;
        let lane = self.lanes.lock().entry(writer).or_default().clone();
        lane.lock().commit(&self.target, &writes, commit)
    }

    fn reread(&self, row: &serde_json::Value) -> Option<T> {
        T::deserialize(row).ok()
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.target.heads()
    }

    fn replaces(&self) -> bool {
        self.replaces
    }

    /// Nearly one step, with room for the sources to overshoot.
    fn transaction_limit(&self) -> usize {
        commit::MOST_WRITES / 8 * 7
    }
}

//! The webhook as the engine sees it.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use rainband_core::{Commit, Failure, Head, Setup, Sink, Transaction, Tuple, key_hash};
use rainband_kit::Bytes;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Webhook;
use super::connection::Connection;
use super::delivery::{Delivery, Pause};
use super::progress::Progress;

/// About how many requests each connection is to have in a transaction.
const MOST_REQUESTS: usize = 500;
const MOST_RECORDS: usize = 100_000;

/// A writer's records in one transaction.
#[derive(Serialize, Deserialize)]
pub struct Outgoing {
    /// The JSON of each, and a comma.
    json: Bytes,
    ends: Vec<usize>,
    /// Kept with them, so that their requests are the same after a change of code.
    pub(super) batch: Option<usize>,
}

impl Outgoing {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn body(&self, records: &Range<usize>) -> hyper::body::Bytes {
        let json = self.json_of(records);
        match self.batch {
            Some(_) => [b"[", json, b"]"].concat().into(),
            None => json.to_vec().into(),
        }
    }

    fn json_of(&self, records: &Range<usize>) -> &[u8] {
        &self.json[self.start_of(records.start)..self.start_of(records.end) - 1]
    }

    fn start_of(&self, record: usize) -> usize {
        record.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// For a dead letter.
    fn record(&self, index: usize) -> serde_json::Value {
        let json = self.json_of(&(index..index + 1));
        serde_json::from_slice(json).unwrap_or_else(|_| String::from_utf8_lossy(json).into())
    }
}

/// What a writer keeps from one commit to the next.
pub(super) struct Writer {
    connections: Vec<Connection>,
    progress: Progress,
    pause: Option<Pause>,
    /// The state in the last commit's head.
    state: u64,
    runtime: Driver,
}

/// A runtime that can be dropped inside another, and does not wait for a look-up that hangs.
struct Driver(Option<Runtime>);

impl Driver {
    fn new() -> Result<Self, Failure> {
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.map_err(Failure::retry)?)))
    }

    fn block_on<R>(&self, work: impl Future<Output = R>) -> R {
        self.0.as_ref().expect("it is not dropped").block_on(work)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0
            .take()
            .into_iter()
            .for_each(Runtime::shutdown_background);
    }
}

impl<T> Webhook<T> {
    fn new_writer(&self, index: usize) -> Result<Writer, Failure> {
        let file = self
            .directory
            .as_ref()
            .map(|all| all.join(format!("{index}.progress")));
        Ok(Writer {
            connections: (0..self.concurrency)
                .map(|_| Connection::default())
                .collect(),
            progress: Progress::load(file),
            pause: None,
            state: 0,
            runtime: Driver::new()?,
        })
    }

    /// A name that is the same in every try of a commit.
    fn name_of(&self, head: Head, outgoing: &Outgoing, writer: &mut Writer) -> u64 {
        let has_same_state = std::mem::replace(&mut writer.state, head.state) == head.state;
        let place = key_hash(&(self.name.clone(), head.state, head.writer, head.transaction));
        match writer.progress.current() {
            _ if self.has_transactions => xxh3_64_with_seed(&outgoing.json, place),
            // Without transactions a try has a new id, and the same records with perhaps more after.
            Some(unfinished) if has_same_state => unfinished,
            _ => place,
        }
    }

    fn deliver(
        &self,
        outgoing: &Outgoing,
        commit: &Commit<'_>,
        writer: &mut Writer,
    ) -> Result<(), Failure> {
        let name = self.name_of(commit.head(), outgoing, writer);
        if !writer.progress.enter(name) {
            return Ok(());
        }
        let delivery = Delivery {
            // A secret's file may be missing for a moment while it is replaced.
            target: &self.recipe.target().map_err(Failure::retry)?,
            outgoing,
            commit: name,
            progress: RefCell::new(&mut writer.progress),
            pause: RefCell::new(&mut writer.pause),
            next: Cell::new(0),
        };
        writer
            .runtime
            .block_on(delivery.run(&mut writer.connections))?;
        let refused = writer.progress.refused().range(..outgoing.len());
        let letters = refused.map(|(&at, cause)| (outgoing.record(at), cause));
        commit.reject_all(letters)?;
        writer.progress.finish();
        Ok(())
    }
}

impl<T: Tuple> Sink for Webhook<T> {
    type In = T;
    type Batch = Outgoing;
    type Prepared = Outgoing;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let target = self.recipe.target()?;
        let reached = Driver::new()?.block_on(Connection::probe(&target));
        reached.map_err(|trouble| Failure::stop(target.tell(trouble)))?;
        (self.name, self.has_transactions) = (setup.name().into(), setup.state().is_some());
        self.directory = setup.directory()?;
        Ok(())
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<Outgoing, Failure> {
        Ok(Outgoing {
            json: Bytes::new(),
            ends: Vec::new(),
            batch: self.batch,
        })
    }

    fn update(&self, outgoing: &mut Outgoing, records: &[T]) -> Result<(), Failure> {
        // A record that failed may have left some of itself.
        let whole = outgoing.start_of(outgoing.len());
        let Outgoing { json, ends, .. } = outgoing;
        json.truncate(whole);
        for record in records {
            serde_json::to_writer(&mut **json, record).map_err(Failure::reject)?;
            json.push(b',');
            ends.push(json.len());
        }
        Ok(())
    }

    fn prepare(&self, outgoing: Outgoing) -> Result<Outgoing, Failure> {
        Ok(outgoing)
    }

    fn commit(&self, outgoing: Outgoing, commit: &Commit<'_>) -> Result<(), Failure> {
        let index = commit.head().writer;
        let known = self.writers.lock().remove(&index);
        let mut writer = known.map_or_else(|| self.new_writer(index), Ok)?;
        let result = self.deliver(&outgoing, commit, &mut writer);
        if result.is_err() {
            writer.progress.save();
        }
        self.writers.lock().insert(index, writer);
        result
    }

    fn reread(&self, row: &serde_json::Value) -> Option<T> {
        T::deserialize(row).ok()
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn close(&self) -> Result<(), Failure> {
        let mut writers = self.writers.lock();
        writers
            .drain()
            .for_each(|(_, mut writer)| writer.progress.save());
        Ok(())
    }

    fn keeps_heads(&self) -> bool {
        false
    }

    fn transaction_limit(&self) -> usize {
        let each_round = self.batch.unwrap_or(1).saturating_mul(self.concurrency);
        each_round.saturating_mul(MOST_REQUESTS).min(MOST_RECORDS)
    }
}

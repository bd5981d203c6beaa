//! The sink that writes rolling files.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::{Commit, Failure, Head, Locality, Setup, Sink, Transaction, Tuple};
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Encoded};
use super::directory::Directory;
use super::shelf::Shelf;
use super::stage::{Owner, Stage, Staged};
use super::timer::Timer;
use super::{AsCsv, AsJsonLines, AsLines, Encode};

/// A writer's output in one transaction is staged from this size on, or from a whole file's.
const LEAST_STAGED_BYTES: u64 = 2 << 20;

/// A sink that writes files in a directory, exactly once, by default with a line for each record.
///
/// A file gets its name only when it is whole: at 128 MiB, after a minute, or when the run ends.
/// From then on it can be moved or deleted.
///
/// ```no_run
/// use rainband::{Topology, files};
///
/// let t = Topology::new();
/// t.source("lines", files::lines(["book.txt"]))
///     .sink("book", files::write("out").json_lines().gzip());
/// ```
pub fn write<T>(directory: impl Into<PathBuf>) -> RollingFiles<T> {
    RollingFiles {
        directory: Directory::new(&directory.into(), ""),
        format: AsLines,
        compresses: false,
        most_bytes: 128 << 20,
        age: Duration::from_secs(60),
        run: None,
        timer: Mutex::new(None),
        records: PhantomData,
    }
}

/// What [`write()`] returns.
pub struct RollingFiles<T, F = AsLines> {
    directory: Directory,
    format: F,
    compresses: bool,
    most_bytes: u64,
    age: Duration,
    /// Names this run's staged files. Without transactions, batches are too small for any.
    run: Option<u64>,
    timer: Mutex<Option<Timer>>,
    records: PhantomData<fn(T)>,
}

impl<T, F> RollingFiles<T, F> {
    /// Writes JSON Lines.
    pub fn json_lines(self) -> RollingFiles<T, AsJsonLines> {
        self.format(AsJsonLines)
    }

    /// Writes CSV, with a header in each file.
    pub fn csv(self) -> RollingFiles<T, AsCsv> {
        self.format(AsCsv::new())
    }

    /// Writes in this format, such as an [`AsCsv`] with options.
    pub fn format<G>(self, format: G) -> RollingFiles<T, G> {
        RollingFiles {
            directory: self.directory,
            format,
            compresses: self.compresses,
            most_bytes: self.most_bytes,
            age: self.age,
            run: self.run,
            timer: self.timer,
            records: PhantomData,
        }
    }

    /// Compresses the files.
    pub fn gzip(mut self) -> Self {
        self.compresses = true;
        self
    }

    /// Ends a file before it passes this size on disk. A record is never split.
    pub fn roll_at(mut self, bytes: u64) -> Self {
        self.most_bytes = bytes;
        self
    }

    /// Ends a file this long after its first record was committed.
    pub fn roll_after(mut self, age: Duration) -> Self {
        self.age = age;
        self
    }

    fn publish_all(&self) -> Result<(), Failure> {
        let published = self.directory.publish(Duration::ZERO);
        published.map_err(|error| self.directory.failure(error))
    }
}

/// A writer's part of an attempt.
pub struct Gathered<S> {
    batch: Batch<S>,
    owner: Option<Owner>,
    stage: Option<Stage>,
}

/// Its chunks are all in the first, or all in the second.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    output: Encoded,
    staged: Option<Staged>,
}

impl<T: Tuple, F: Encode<T>> Sink for RollingFiles<T, F> {
    type In = T;
    type Batch = Gathered<F::Scratch>;
    type Prepared = Prepared;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        let unusable = |error| Failure::stop(self.directory.failure(error));
        // The program may change its working directory.
        let path = std::path::absolute(self.directory.path()).map_err(unusable)?;
        let directory = Directory::new(&path, setup.name());
        directory.create().map_err(unusable)?;
        self.directory = directory;
        self.run = setup.state().map(|_| fastrand::u64(..));
        Ok(())
    }

    fn begin(&self, transaction: Transaction, writer: usize) -> Result<Self::Batch, Failure> {
        // A file that is rolled for its size is short of it by less than a chunk.
        let chunk_bytes = (self.most_bytes / 16).clamp(1, 256 << 10) as usize;
        Ok(Gathered {
            batch: Batch::new(self.format.scratch(), chunk_bytes, self.compresses),
            owner: self.run.map(|run| Owner::new(transaction, writer, run)),
            stage: None,
        })
    }

    fn update(&self, gathered: &mut Self::Batch, records: &[T]) -> Result<(), Failure> {
        let Gathered {
            batch,
            owner,
            stage,
        } = gathered;
        batch.add(&self.format, records)?;
        let is_large = batch.full_bytes() as u64 > LEAST_STAGED_BYTES.min(self.most_bytes);
        if let Some(owner) = owner.filter(|_| is_large) {
            let begin = || Stage::begin(self.directory.clone(), owner, self.most_bytes);
            let stage = stage.get_or_insert_with(begin);
            let added = stage
                .add(&batch.take_full(&self.format))
                .and_then(|()| stage.sync_ahead());
            added.map_err(|error| self.directory.failure(error))?;
        }
        Ok(())
    }

    fn prepare(&self, gathered: Self::Batch) -> Result<Prepared, Failure> {
        let mut output = gathered.batch.finish(&self.format);
        let staged = gathered.stage.map(|mut stage| {
            stage.add(&output)?;
            output.chunks.clear();
            stage.prepare()
        });
        let staged = staged
            .transpose()
            .map_err(|error| self.directory.failure(error))?;
        Ok(Prepared { output, staged })
    }

    fn commit(
        &self,
        Prepared { output, staged }: Prepared,
        commit: &Commit<'_>,
    ) -> Result<(), Failure> {
        let start_timer = || Timer::start(self.directory.clone(), self.age);
        self.timer.lock().get_or_insert_with(start_timer);
        let (head, failure) = (commit.head(), |error| self.directory.failure(error));
        let mut shelf = Shelf::lock(&self.directory, head.writer).map_err(failure)?;
        if !commit.is_due(shelf.head())? {
            return Ok(());
        }
        shelf
            .commit(output, staged.as_ref(), head, self.most_bytes)
            .map_err(failure)?;
        // Every writer has committed the earlier transactions, so their files are left from a crash.
        self.directory.remove_staged(|owner| {
            owner.transaction < head.transaction
                || staged.as_ref().is_some_and(|own| own.owner.covers(owner))
        });
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        let heads = self.directory.heads();
        heads.map_err(|error| self.directory.failure(error))
    }

    fn recovered(&self) -> Result<(), Failure> {
        self.publish_all()
    }

    fn close(&self) -> Result<(), Failure> {
        self.timer.lock().take();
        self.publish_all()
    }

    fn locality(&self) -> Locality {
        Locality::OneMachine
    }
}

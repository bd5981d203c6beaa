//! Operators at which a stream ends.

use std::collections::BTreeMap;
use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Commit, Failure, Grouped, Head, Sink, SinkHandle, Stream, Transaction, Tuple};

/// The tuples that reached a [`Stream::collect`].
pub struct Collected<T>(Arc<Mutex<Vec<T>>>);

impl<T> Collected<T> {
    /// Takes those that have been committed since the last call, each task's in their order.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock())
    }
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// Ends in a sink, with a writer to follow each task of this stream.
    pub fn sink<S: Sink<In = T>>(self, name: &str, sink: S) -> SinkHandle<'t, S> {
        let tasks = self.configure(|component| component.parallelism);
        self.none().sink(name, sink).parallelism(tasks)
    }

    /// Calls a function with each tuple, for its effect. The returned stream is empty.
    ///
    /// A replay repeats the effect. Where that matters, write a [`Sink`].
    pub fn for_each(
        self,
        name: &str,
        effect: impl Fn(&T) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Stream<'t, ()> {
        self.process(name, move |input, _| effect(input))
    }

    /// Writes each tuple to standard output, on a line of its own, when it is committed.
    ///
    /// After a crash, the last lines may be printed again.
    pub fn print(self, name: &str)
    where
        T: Debug,
    {
        self.sink(name, Print(PhantomData));
    }

    /// Keeps the tuples in memory, for the program that runs the topology.
    pub fn collect(self, name: &str) -> Collected<T> {
        let committed = Arc::default();
        let collected = Collected(Arc::clone(&committed));
        self.sink(
            name,
            Collect {
                prepared: Mutex::default(),
                committed,
            },
        );
        collected
    }
}

impl<'t, T: Tuple, K> Grouped<'t, T, K> {
    /// Ends in a sink, with one writer.
    pub fn sink<S: Sink<In = T>>(self, name: &str, sink: S) -> SinkHandle<'t, S> {
        self.stream.topology.sink(name, sink).input(self)
    }
}

struct Print<T>(PhantomData<fn(T)>);

impl<T: Tuple + Debug> Sink for Print<T> {
    type In = T;
    type Batch = String;
    type Prepared = String;

    fn begin(&self, _: Transaction, _: usize) -> Result<String, Failure> {
        Ok(String::new())
    }

    fn update(&self, lines: &mut String, tuples: &[T]) -> Result<(), Failure> {
        tuples
            .iter()
            .try_for_each(|tuple| writeln!(lines, "{tuple:?}"))
            .map_err(Failure::stop)
    }

    fn prepare(&self, lines: String) -> Result<String, Failure> {
        Ok(lines)
    }

    fn commit(&self, lines: String, _: &Commit<'_>) -> Result<(), Failure> {
        let written = std::io::stdout().write_all(lines.as_bytes());
        written.map_err(|error| Failure::stop(format_args!("cannot print: {error}")))
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}

/// Its tuples stay in memory, as they need not have a stored form.
struct Collect<T> {
    prepared: Mutex<BTreeMap<Ticket, Vec<T>>>,
    committed: Arc<Mutex<Vec<T>>>,
}

/// A writer, a transaction and an attempt.
type Ticket = (usize, u64, u32);

impl<T: Tuple> Sink for Collect<T> {
    type In = T;
    type Batch = (Ticket, Vec<T>);
    type Prepared = Ticket;

    const IN_PROCESS: bool = true;

    fn begin(&self, transaction: Transaction, writer: usize) -> Result<Self::Batch, Failure> {
        Ok(((writer, transaction.id, transaction.attempt), Vec::new()))
    }

    fn update(&self, (_, batch): &mut Self::Batch, tuples: &[T]) -> Result<(), Failure> {
        batch.extend_from_slice(tuples);
        Ok(())
    }

    fn prepare(&self, (ticket, batch): Self::Batch) -> Result<Ticket, Failure> {
        self.prepared.lock().insert(ticket, batch);
        Ok(ticket)
    }

    fn commit(&self, ticket: Ticket, _: &Commit<'_>) -> Result<(), Failure> {
        let mut prepared = self.prepared.lock();
        self.committed
            .lock()
            .extend(prepared.remove(&ticket).into_iter().flatten());
        // The writer's earlier batches were rolled back.
        prepared.retain(|other, _| other.0 != ticket.0 || *other > ticket);
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}

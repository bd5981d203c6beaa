//! The two ends of every query: a source of numbered events, and a bolt that tallies.

use std::marker::PhantomData;

use rainband::{
    Bolt, Failure, Next, Records, Source, SpoutHandle, Stream, Task, Topology, Transient, Tuple,
};
use workloads::queries::{Digest, Run, Tally};

pub const PARTITIONS: u64 = 2;

#[derive(Clone, Copy)]
pub struct Bench<'t> {
    pub t: &'t Topology,
    pub run: &'t Run,
    pub events: u64,
}

impl<'t> Bench<'t> {
    /// `generator` gives a partition its function from an event's number to the event.
    pub fn source<T: Tuple, G: Fn(u64) -> T + Send + 'static>(
        self,
        name: &str,
        generator: impl Fn() -> G + Send + Sync + 'static,
    ) -> SpoutHandle<'t, T> {
        let Self { t, run, events } = self;
        t.source(
            name,
            Numbered {
                run: run.clone(),
                events,
                generator,
            },
        )
    }

    pub fn drain<T: Tuple + Digest>(self, results: Stream<'t, T>) {
        self.drain_with(results, |result, tally| tally.record(result));
    }

    pub fn drain_with<T: Tuple>(
        self,
        results: Stream<'t, T>,
        record: impl Fn(&T, &mut Tally) + Send + Sync + 'static,
    ) {
        results.then(
            "sink",
            Drain {
                run: self.run.clone(),
                record,
                tuple: PhantomData,
            },
        );
    }
}

/// It does not say that it is finite, so its windows close as it goes.
struct Numbered<F> {
    run: Run,
    events: u64,
    generator: F,
}

impl<T: Tuple, G: Fn(u64) -> T + Send + 'static, F: Fn() -> G + Send + Sync + 'static> Source
    for Numbered<F>
{
    type Out = T;
    type Partition = u64;
    type Position = u64;
    type Reader = (u64, G);

    fn partitions(&self) -> Result<Vec<u64>, Failure> {
        Ok((0..PARTITIONS).collect())
    }

    fn open(&self, &first: &u64, from: Option<u64>) -> Result<(u64, G), Failure> {
        Ok((from.unwrap_or(first), (self.generator)()))
    }

    fn read(
        &self,
        (next, event): &mut (u64, G),
        records: &mut Records<T>,
    ) -> Result<Next, Failure> {
        self.run.start();
        let mut number = *next;
        while number < self.events && !records.is_full() {
            records.push(event(number));
            number += PARTITIONS;
        }
        *next = number;
        Ok(if number < self.events {
            Next::More
        } else {
            Next::Done
        })
    }

    fn position(&self, (next, _): &(u64, G)) -> u64 {
        *next
    }
}

struct Drain<T, F> {
    run: Run,
    record: F,
    tuple: PhantomData<fn(T)>,
}

impl<T: Tuple, F: Fn(&T, &mut Tally) + Send + Sync + 'static> Bolt for Drain<T, F> {
    type In = T;
    type Out = ();
    type State = Transient<Option<Tally>>;

    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let tally = task.state.get_or_insert_with(|| self.run.tally());
        (self.record)(input, tally);
        Ok(())
    }
}

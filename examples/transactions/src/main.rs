//! Five batches go to a sink whose second update fails. That batch comes again with the same
//! tuples, and each is committed once, in order.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use rainband::{
    BatchSource, Batches, Bolt, Commit, Failure, Head, Records, Sink, Task, Transaction,
};

fn main() -> std::process::ExitCode {
    rainband::main(|t| {
        // With more in flight, later batches would be updated before batch 2 is committed.
        t.transactions_in_flight(1);
        let numbers = t.source("numbers", Batches::new(Fives));
        t.bolt("square", Square)
            .parallelism(2)
            .input(numbers.shuffle())
            .global()
            .sink("flaky", Flaky::default());
    })
}

/// The numbers from 1 to 25, five to a batch.
struct Fives;

impl BatchSource for Fives {
    type Out = u32;
    type Plan = Range<u32>;

    fn plan(
        &self,
        _: Transaction,
        last: Option<&Range<u32>>,
    ) -> Result<Option<Range<u32>>, Failure> {
        let start = last.map_or(1, |last| last.end);
        Ok((start <= 25).then_some(start..start + 5))
    }

    fn emit(
        &self,
        _: Transaction,
        plan: &Range<u32>,
        out: &mut Records<u32>,
    ) -> Result<(), Failure> {
        plan.clone().for_each(|number| out.push(number));
        Ok(())
    }

    fn is_finite(&self) -> bool {
        true
    }
}

struct Square;

impl Bolt for Square {
    type In = u32;
    type Out = u32;
    type State = ();

    fn execute(&self, number: &u32, task: &mut Task<Self>) -> Result<(), Failure> {
        task.emit(number * number);
        Ok(())
    }
}

/// Prints what it is asked to do.
#[derive(Default)]
struct Flaky {
    updates: AtomicU32,
}

impl Sink for Flaky {
    type In = u32;
    type Batch = (Transaction, Vec<u32>);
    type Prepared = Vec<u32>;

    fn begin(&self, transaction: Transaction, _writer: usize) -> Result<Self::Batch, Failure> {
        Ok((transaction, Vec::new()))
    }

    fn update(&self, (transaction, rows): &mut Self::Batch, tuples: &[u32]) -> Result<(), Failure> {
        rows.extend(tuples);
        rows.sort_unstable();
        if self.updates.fetch_add(1, Ordering::Relaxed) == 1 {
            println!("{transaction}: update {rows:?} fails");
            return Err(Failure::retry("the database is down"));
        }
        println!("{transaction}: update {rows:?}");
        Ok(())
    }

    fn prepare(&self, (_, rows): Self::Batch) -> Result<Vec<u32>, Failure> {
        Ok(rows)
    }

    /// A database would store `commit.head()` with the rows, and return it from `heads`.
    fn commit(&self, rows: Vec<u32>, commit: &Commit<'_>) -> Result<(), Failure> {
        println!("transaction {}: commit {rows:?}", commit.head().transaction);
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}

//! What these tests share: topologies, ways to end a run, and bolts that show their state.

mod db;
mod fuzz;
mod input;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

pub use db::{Call, Db, db};
pub use fuzz::fuzz_state;
pub use input::{Finite, Input, Notice, Numbers, numbers};
use rainband::testing::TestRun;
use rainband::{
    Collected, Failure, Grouped, PerKey, PerTask, Source, Stream, Summary, Topology,
    TransactionSummary, Tuple, Value,
};
use rainband_rig::wait_until;

use crate::support::*;

pub type Outcome = Result<(), Failure>;

pub fn retry_if(is_down: bool) -> Outcome {
    (!is_down).then_some(()).ok_or(Failure::retry("down"))
}

pub fn reject_if(is_bad: bool) -> Outcome {
    (!is_bad).then_some(()).ok_or(Failure::reject("bad"))
}

/// A topology whose state is in memory on the real clock too.
pub fn in_memory() -> Topology {
    let t = topology();
    t.state_in_memory();
    t
}

pub fn stored_in(directory: impl AsRef<Path>) -> Topology {
    let t = topology();
    t.state(directory.as_ref());
    t
}

pub fn copy_of(directory: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

/// Feeds `db` from the source, and returns the topology.
pub fn copy(t: Topology, source: impl Source<Out = u32>, db: &'static Db) -> Topology {
    t.source("numbers", source).global().sink("db", db);
    t
}

/// Runs on the fake clock, to an end without an error.
#[track_caller]
pub fn complete(t: Topology) -> Summary {
    start(t).finish().unwrap()
}

/// The error of a run that does not start, or does not end well.
#[track_caller]
pub fn refusal(t: Topology) -> String {
    let result = TestRun::start(t).and_then(|mut run| run.finish());
    result.unwrap_err().to_string()
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|p| message.contains(p)), "{message}");
}

/// Ends a run without a drain or a last transaction.
pub fn kill(run: TestRun) {
    let control = (*run).clone();
    drop(run);
    wait_until(|| control.is_finished());
}

pub fn stats(summary: &Summary) -> TransactionSummary {
    summary.transactions.clone().unwrap()
}

pub fn all(numbers: Range<u32>) -> Vec<u32> {
    numbers.collect()
}

/// The content of each dead letter.
pub fn rejected(run: &TestRun) -> Vec<serde_json::Value> {
    run.dead_letters().into_iter().map(|l| l.content).collect()
}

pub const KEYS: u32 = 8;

pub fn by_key(numbers: Stream<'_, u32>) -> Grouped<'_, u32, u32> {
    numbers.fields_with(|n| n % KEYS)
}

/// Keeps a value for each key, and on closing emits them all.
pub fn keeper<V: Value, O: Tuple>(
    update: impl Fn(u32, &mut PerKey<u32, V>) -> Outcome + Send + Sync + 'static,
    show: fn(&V) -> O,
) -> FnBolt<u32, (u32, O), PerKey<u32, V>> {
    bolt_with(move |hook, state: &mut PerKey<u32, V>, out| {
        match hook {
            Hook::Execute(n) => update(n, state)?,
            Hook::Close => state.iter().for_each(|(&k, v)| out.emit((k, show(v)))),
            _ => {}
        }
        Ok(())
    })
}

/// Adds up each key's numbers. `then` runs after the change.
pub fn add_up(
    numbers: Stream<'_, u32>,
    then: impl Fn(u32) -> Outcome + Send + Sync + 'static,
) -> Collected<(u32, u32)> {
    let add = move |n, sum: &mut PerKey<u32, u32>| {
        *sum.value() += n;
        then(n)
    };
    let sums = by_key(numbers).then("sums", keeper(add, u32::clone));
    sums.collect("shown sums")
}

/// What [`add_up`] should show.
pub fn sums_of(numbers: impl IntoIterator<Item = u32>) -> Vec<(u32, u32)> {
    let mut sums = BTreeMap::new();
    for n in numbers {
        *sums.entry(n % KEYS).or_default() += n;
    }
    sums.into_iter().collect()
}

/// Adds up each task's numbers, and on closing emits the sum.
pub fn task_sum() -> FnBolt<u32, u32, PerTask<u32>> {
    bolt_with(|hook, sum: &mut PerTask<u32>, out| {
        match hook {
            Hook::Execute(n) => **sum += n,
            Hook::Close => out.emit(**sum),
            _ => {}
        }
        Ok(())
    })
}

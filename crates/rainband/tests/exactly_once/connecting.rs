//! What connectors rely on: the start, the end, and partitions that come in a run.

use std::sync::Mutex;
use std::time::Duration;

use rainband::{
    Commit, Failure, Guarantee, Head, Next, Records, Setup, Sink, Source, Time, Topology,
    Transaction, Windows,
};

use crate::kit::*;
use crate::support::*;

/// The partitions that are shown, each of which has the numbers from ten times its own, so many.
#[derive(Default)]
struct Growing(Mutex<(Vec<u32>, u32)>);

impl Growing {
    fn show(&self, partitions: &[u32], len: u32) {
        *self.0.lock().unwrap() = (partitions.into(), len);
    }
}

impl Source for &'static Growing {
    type Out = u32;
    type Partition = u32;
    type Position = u32;
    type Reader = (u32, u32);

    fn relist_every(&self) -> Option<Duration> {
        Some(SECOND)
    }

    fn partitions(&self) -> Result<Vec<u32>, Failure> {
        Ok(self.0.lock().unwrap().0.clone())
    }

    fn open(&self, partition: &u32, from: Option<u32>) -> Result<(u32, u32), Failure> {
        Ok((*partition, from.unwrap_or(0)))
    }

    fn read(
        &self,
        (partition, at): &mut (u32, u32),
        out: &mut Records<u32>,
    ) -> Result<Next, Failure> {
        let len = self.0.lock().unwrap().1;
        (std::mem::replace(at, len)..len).for_each(|n| out.push(10 * *partition + n));
        Ok(Next::After(Duration::MAX))
    }

    fn position(&self, reader: &(u32, u32)) -> u32 {
        reader.1
    }
}

#[test]
fn partitions_that_come_in_a_run_are_read_once_under_either_guarantee() {
    for guarantee in [Guarantee::ExactlyOnce, Guarantee::AtLeastOnce] {
        let (t, source) = (topology(), shared::<Growing>());
        t.guarantee(guarantee);
        let numbers = t.source("numbers", source).parallelism(2).collect("all");
        let run = start(t);
        for (shown, new) in [
            (&[][..], &[][..]),
            (&[3], &[30, 31]),
            (&[1, 3, 2], &[10, 11, 20, 21]),
        ] {
            source.show(shown, 2);
            run.advance(3 * SECOND);
            assert_eq!(sorted(numbers.take()), new);
        }
        assert!(!run.is_finished());
    }
}

#[test]
fn a_late_partition_resumes_through_rollbacks_and_runs_that_do_not_list_it_at_first() {
    let (directory, source, db) = (tempfile::tempdir().unwrap(), shared::<Growing>(), db());
    db.down_if(|call| matches!(call, Call::Prepare(_, 0)));
    for (len, tasks) in (1..).zip([2, 3, 2, 1]) {
        let t = stored_in(&directory);
        t.source("numbers", source)
            .parallelism(tasks)
            .global()
            .sink("db", db);
        source.show(&[1], len);
        let mut run = start(t);
        source.show(&[1, 2, 3], len);
        run.advance(30 * SECOND);
        run.stop();
        run.finish().unwrap();
        assert_eq!(
            db.rows(),
            sorted(
                [10, 20, 30]
                    .into_iter()
                    .flat_map(|first| first..first + len)
            )
        );
    }
}

/// As [`Growing`], but a partition that is not shown is forgotten.
struct Passing(&'static Growing);

impl Source for Passing {
    type Out = u32;
    type Partition = u32;
    type Position = u32;
    type Reader = (u32, u32);

    fn relist_every(&self) -> Option<Duration> {
        Some(SECOND)
    }

    fn partitions(&self) -> Result<Vec<u32>, Failure> {
        self.0.partitions()
    }

    fn open(&self, partition: &u32, from: Option<u32>) -> Result<(u32, u32), Failure> {
        self.0.open(partition, from)
    }

    fn read(&self, reader: &mut (u32, u32), out: &mut Records<u32>) -> Result<Next, Failure> {
        match self.partitions()?.contains(&reader.0) {
            true => _ = self.0.read(reader, out)?,
            false => out.forget_partition(),
        }
        Ok(Next::After(SECOND))
    }

    fn position(&self, reader: &(u32, u32)) -> u32 {
        reader.1
    }
}

const COMINGS_AND_GOINGS: [(&[u32], &[u32]); 6] = [
    (&[1, 2, 3], &[10, 20, 30]),
    (&[3], &[]),
    (&[3, 4, 1], &[10, 40]),
    (&[2, 4], &[20]),
    (&[], &[]),
    (&[4, 5], &[40, 50]),
];

#[test]
fn a_forgotten_partition_is_new_when_it_is_listed_again() {
    for guarantee in [Guarantee::ExactlyOnce, Guarantee::AtLeastOnce] {
        let (t, source) = (topology(), shared::<Growing>());
        t.guarantee(guarantee);
        let numbers = t
            .source("numbers", Passing(source))
            .parallelism(2)
            .collect("all");
        let run = start(t);
        for (shown, new) in COMINGS_AND_GOINGS {
            source.show(shown, 1);
            run.advance(5 * SECOND);
            assert_eq!(sorted(numbers.take()), new);
        }
    }
}

#[test]
fn forgotten_partitions_leave_the_state_also_through_rollbacks() {
    let (directory, source, db) = (tempfile::tempdir().unwrap(), shared::<Growing>(), db());
    db.down_if(|call| matches!(call, Call::Prepare(_, 0)));
    let t = stored_in(&directory);
    t.source("numbers", Passing(source))
        .parallelism(2)
        .global()
        .sink("db", db);
    let (mut run, mut rows) = (start(t), Vec::new());
    for (shown, new) in COMINGS_AND_GOINGS {
        source.show(shown, 1);
        run.advance(30 * SECOND);
        rows.extend_from_slice(new);
        assert_eq!(sorted(db.rows()), sorted(rows.clone()));
    }
    run.stop();
    run.finish().unwrap();
    let parts = rainband::operate::inspect_state(directory.path())
        .unwrap()
        .parts;
    let positions = parts.iter().find(|part| part.part == "positions");
    assert_eq!(positions.unwrap().keys, Some(2));
}

#[test]
fn a_task_that_has_no_partition_yet_neither_ends_nor_holds_the_windows() {
    let (t, source) = (in_memory(), shared::<Growing>());
    let numbers = t
        .source("numbers", source)
        .parallelism(3)
        .event_time(|n| Time::from(*n), Duration::ZERO);
    let windows = numbers
        .over_all()
        .window(Windows::tumbling(5 * MILLISECOND), |n| Time::from(*n));
    let counts = windows
        .aggregate("counts", rainband::aggregate::count())
        .map("values", |w| w.value)
        .collect("all");
    let run = start(t);
    run.advance(3 * SECOND);
    source.show(&[1], 8);
    run.advance(3 * SECOND);
    assert_eq!(counts.take(), [5]);
}

/// Notes its calls.
struct Told {
    calls: &'static Log<String>,
    limit: usize,
    refuses: bool,
}

fn told(calls: &'static Log<String>) -> Told {
    Told {
        calls,
        limit: usize::MAX,
        refuses: false,
    }
}

impl Sink for Told {
    type In = u32;
    type Batch = usize;
    type Prepared = usize;

    fn start(&mut self, setup: &Setup<'_>) -> Outcome {
        let directory = setup.directory()?.filter(|path| path.is_dir());
        let name = directory.map(|path| path.file_name().unwrap().to_owned());
        self.calls.push(format!("start {} {name:?}", setup.name()));
        retry_if(self.refuses)
    }

    fn recovered(&self) -> Outcome {
        self.calls.push("recovered".into());
        Ok(())
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<usize, Failure> {
        Ok(0)
    }

    fn update(&self, count: &mut usize, tuples: &[u32]) -> Outcome {
        *count += tuples.len();
        Ok(())
    }

    fn prepare(&self, count: usize) -> Result<usize, Failure> {
        Ok(count)
    }

    fn commit(&self, count: usize, _: &Commit<'_>) -> Outcome {
        self.calls.push(count.to_string());
        Ok(())
    }

    fn close(&self) -> Outcome {
        self.calls.push("close".into());
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn keeps_heads(&self) -> bool {
        false
    }

    fn transaction_limit(&self) -> usize {
        self.limit
    }
}

#[test]
fn a_sink_hears_of_the_start_and_the_end_once_in_each_run() {
    let (directory, calls) = (tempfile::tempdir().unwrap(), shared::<Log<String>>());
    let hear = |t: Topology, end| {
        t.source("numbers", numbers(0..end))
            .global()
            .sink("../Odd", told(calls))
            .parallelism(2);
        complete(t);
        calls.take()
    };
    for end in [1, 2] {
        assert_eq!(
            hear(stored_in(&directory), end),
            [
                "start ../Odd Some(\"%2e%2e%2f%4fdd\")",
                "recovered",
                "1",
                "close"
            ]
        );
    }
    let t = topology();
    t.guarantee(Guarantee::AtLeastOnce);
    assert_eq!(hear(t, 1), ["start ../Odd None", "recovered", "1", "close"]);
}

#[test]
fn a_failure_at_the_start_is_not_tried_again_and_frees_the_state() {
    let (directory, calls) = (tempfile::tempdir().unwrap(), shared::<Log<String>>());
    let t = stored_in(&directory);
    t.source("numbers", numbers(0..1)).sink(
        "db",
        Told {
            refuses: true,
            ..told(calls)
        },
    );
    assert_eq!(refusal(t), "`db`: down");
    assert_eq!(calls.len(), 1);
    complete(copy(stored_in(&directory), numbers(0..1), db()));
}

#[test]
fn a_slow_sink_keeps_its_transactions_short() {
    // The fake clock stands still, so nothing else would end one.
    let (t, calls) = (in_memory(), shared::<Log<String>>());
    t.source("numbers", numbers(0..100_000))
        .flat_map("thrice", |&n, out| (0..3).for_each(|_| out.emit(n)))
        .global()
        .sink(
            "db",
            Told {
                limit: 1000,
                ..told(calls)
            },
        );
    complete(t);
    let commits = Vec::from_iter(calls.take().iter().flat_map(|call| call.parse::<u32>()));
    assert_eq!(commits.iter().sum::<u32>(), 300_000);
    // The first transactions, which are in flight together, show how much a record gives.
    assert!(
        commits[..4].iter().all(|&tuples| tuples <= 3000)
            && commits[8..].iter().all(|&tuples| tuples <= 1002),
        "{commits:?}"
    );
    assert!(commits.len() < 400, "{commits:?}");
}

#[test]
fn sinks_commit_in_the_order_in_which_they_were_added() {
    let (t, parents, children) = (in_memory(), db(), db());
    let tries = shared::<Counter>();
    parents.down_if(move |call| matches!(call, Call::Commit(_)) && tries.bump() < 3);
    children
        .on(move |call| reject_if(matches!(call, Call::Commit(_)) && parents.rows().is_empty()));
    let numbers = t.source("numbers", numbers(0..3));
    numbers.global().sink("parents", parents);
    numbers.global().sink("children", children);
    complete(t);
    assert_eq!(children.rows(), [0, 1, 2]);
}

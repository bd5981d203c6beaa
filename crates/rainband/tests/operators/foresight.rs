//! Event time over input that is all there, as files are.

use std::time::Duration;

use rainband::aggregate::combiner;
use rainband::{Bolt, Failure, Stream, Task, Time, Timeline, Topology, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

/// Keeps each number until the watermark has passed it, and notes the most that a task has kept.
struct Keep(&'static Counter);

impl Bolt for Keep {
    type In = u32;
    type Out = u32;
    type State = Timeline<u32, ()>;

    fn execute(&self, &n: &u32, task: &mut Task<Self>) -> Outcome {
        reject_if(Time(n.into()) < task.state.watermark())?;
        task.state.value();
        task.state.wake_at(Time(i64::from(n) + 1));
        self.0.raise_to(task.state.len() as u64);
        Ok(())
    }

    fn alarm(&self, _: Time, task: &mut Task<Self>) -> Outcome {
        task.out.emit(*task.state.key());
        task.state.remove();
        Ok(())
    }
}

fn file<'t>(t: &'t Topology, name: &str, numbers: Numbers, tasks: usize) -> Stream<'t, u32> {
    *t.source(name, Finite(numbers, true))
        .parallelism(tasks)
        .event_time(OWN_TIME, lag(0))
}

/// The most that wait at once. Each of `count` numbers must come out, and so none be late.
fn most_kept(count: u32, add: impl Fn(&Topology) -> Stream<'_, u32>) -> u64 {
    let (t, most) = (topology(), shared::<Counter>());
    let kept = add(&t).key_by(|n| n).then("keep", Keep(most));
    let out = kept.parallelism(1).collect("out");
    complete(t);
    assert_eq!(out.take().len(), count as usize);
    most.get()
}

#[test]
fn a_file_in_order_is_not_kept_whole() {
    let most = most_kept(8000, |t| file(t, "in", numbers(0..8000).batches_of(500), 1));
    assert!(most < 3000, "{most}");
}

#[test]
fn a_line_that_is_far_out_of_place_is_not_late() {
    let input = Input::of(1, (1..10_000).chain([0]));
    assert!(most_kept(10_000, |t| file(t, "in", input.source(), 1)) >= 9_999);
}

#[test]
fn files_are_read_in_order_of_time_unless_by_one_task() {
    for (tasks, order) in [(1, [1000, 1004, 2, 6]), (2, [2, 6, 1000, 1004])] {
        // The first task has both of the partitions that are not empty.
        let (t, input) = (topology(), Input::of(4, [1000, 1004, 2, 6]));
        let times = file(&t, "in", input.source(), tasks);
        times.key_by(|n| n).then("keep", Keep(shared()));
        let read = times.collect("read");
        complete(t);
        assert_eq!(read.take(), order);
    }
}

/// `passes` counts the reads that look ahead.
fn watched(numbers: Numbers, passes: &'static Counter) -> Numbers {
    numbers.before_read(|_, records| {
        if records.transaction().is_none() {
            passes.bump();
        }
        Ok(())
    })
}

#[test]
fn aggregates_have_their_input_read_twice_only_when_they_grow_large() {
    for bytes in [1, 70 << 20] {
        let (t, passes) = (topology(), shared::<Counter>());
        let times = file(
            &t,
            "in",
            watched(numbers(0..20_000).batches_of(2000), passes),
            1,
        );
        let size = move |&n: &u32| bytes * usize::from(n == 0);
        let ballast = combiner(move |n: &u32| ".".repeat(size(n)), |_, _| {});
        windowed(times, Windows::tumbling(ms(100))).aggregate("windows", ballast);
        let summary = complete(t);
        assert_eq!(
            (summary["windows"].counts.emitted, summary.dead_letters()),
            (200, 0)
        );
        assert_eq!(passes.get() > 0, bytes > 1);
    }
}

#[test]
fn a_rollback_keeps_what_was_foreseen() {
    let (t, most, passes) = (topology(), shared::<Counter>(), shared::<Counter>());
    let input = Input::of(1, (0..12_000).map(|n| n ^ 1023));
    let source = watched(input.source().batches_of(500), passes);
    let kept = file(&t, "in", source, 1)
        .key_by(|n| n)
        .then("keep", Keep(most));
    let failures = shared::<Counter>();
    let out = (kept.parallelism(1).over_all())
        .stateful("fail", |&n, seen: &mut rainband::PerKey<(), u32>, out| {
            *seen.value() += 1;
            out.emit(n);
            retry_if(n == 6000 && failures.bump() == 1)
        })
        .collect("out");
    assert_eq!(stats(&complete(t)).rollbacks, 1);
    assert_eq!((out.take().len(), passes.get()), (12_000, 25));
    assert!(most.get() < 5000, "{}", most.get());
}

#[test]
fn a_replay_that_differs_looks_ahead_again() {
    const READS_OF_A_PASS: u64 = 13;
    let (t, db, passes) = (topology(), db(), shared::<Counter>());
    let input = Input::of(1, (0..6144).map(|n| n ^ 1023));
    let source = watched(input.source().batches_of(512), passes);
    let times = file(&t, "in", source, 1);
    times.global().sink("db", db);
    let kept = times.key_by(|n| n).then("keep", Keep(shared()));
    let kept = kept.collect("kept");
    // A transaction that keeps failing is halved.
    db.down_if(move |call| {
        passes.get() <= READS_OF_A_PASS
            && matches!(call, Call::Update(_, _, tuples) if tuples.contains(&2000))
    });
    assert!(stats(&complete(t)).rollbacks > 3);
    assert_eq!(sorted(kept.take()), all(0..6144));
}

/// Emits the time at which a key has been silent for 10 ms.
struct Silence;

impl Bolt for Silence {
    type In = u32;
    type Out = i64;
    type State = Timeline<(), Time>;

    fn execute(&self, &n: &u32, task: &mut Task<Self>) -> Result<(), Failure> {
        let limit = Time(n.into()) + Duration::from_millis(10);
        *task.state.value() = limit;
        task.state.wake_at(limit);
        Ok(())
    }

    fn alarm(&self, _: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        let watermark = task.state.watermark();
        match *task.state.value() {
            limit if limit > watermark => task.state.wake_at(limit),
            limit => task.out.emit(limit.0),
        }
        Ok(())
    }
}

#[test]
fn an_alarm_rings_between_sorted_tuples() {
    for guarantee in GUARANTEES {
        let (t, input) = (under(guarantee), Input::of(1, [50, 1, 5, 30, 99, 14, 55]));
        let in_order = file(&t, "in", input.source(), 1)
            .over_all()
            .in_time_order("sort", OWN_TIME);
        let gaps = in_order.over_all().then("silence", Silence).collect("gaps");
        complete(t);
        assert_eq!(sorted(gaps.take()), [24, 40, 65]);
    }
}

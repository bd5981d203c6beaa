//! Functions: calls that fan out through steps, and are gathered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::time::Duration;

use rainband::aggregate::{collect, count, sum};
use rainband::testing::Feed;
use rainband::{CallError, Calls, Control, Failure, Topology};
use rainband_rig::wait_until;

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);

fn numbers<'t>(t: &'t Topology, name: &str) -> Calls<'t, u32> {
    t.function(name)
        .flat_map(&format!("{name}.parse"), |text, out| {
            text.split_whitespace()
                .for_each(|word| out.emit(word.parse().unwrap()));
        })
}

fn call(run: &Control, function: &str, argument: &str) -> Result<String, CallError> {
    run.call(function, argument, MINUTE)
}

#[test]
fn a_reply_has_tridents_shape_unless_it_is_written() {
    let t = topology();
    numbers(&t, "plain").reply();
    numbers(&t, "pairs")
        .map("pair", |&n| (n, n.to_string()))
        .reply();
    numbers(&t, "sum")
        .aggregate("add", sum(|n: &u32| *n))
        .reply();
    numbers(&t, "count")
        .filter("odd", |n| n % 2 == 1)
        .count("tally")
        .parallelism(3)
        .reply();
    t.function("text").reply_with(|all| all.concat() + "!");
    let run = t.start().unwrap();
    for (function, argument, result) in [
        ("plain", "1 2", "[[1],[2]]"),
        ("plain", "", "[]"),
        ("pairs", "7", r#"[[7,"7"]]"#),
        ("sum", "1 2", "[[3]]"),
        ("sum", "", "[]"),
        ("count", "1 2 3", "[[2]]"),
        ("count", "2", "[[0]]"),
        ("text", "雨", "雨!"),
    ] {
        assert_eq!(call(&run, function, argument).unwrap(), result);
    }
    assert_eq!(
        call(&run, "other", ""),
        Err(CallError::Unknown("other".into()))
    );
}

#[test]
fn calls_at_the_same_time_each_get_what_a_model_gives_at_any_parallelism() {
    for seed in 0..6 {
        let (t, mut rng) = (topology(), fastrand::Rng::with_seed(seed));
        numbers(&t, "f")
            .parallelism(rng.usize(1..5))
            .flat_map("below", |&n, out| (0..n).for_each(|below| out.emit(below)))
            .parallelism(rng.usize(1..5))
            .distinct("once")
            .parallelism(rng.usize(1..5))
            .map("residue", |n| n % 7)
            .aggregate_by("tally", |residue| residue, count())
            .parallelism(rng.usize(1..5))
            .aggregate("all", collect())
            .parallelism(rng.usize(1..5))
            .reply_with(|all| format!("{:?}", sorted(all.concat())));
        let run = t.start().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                let (run, mut rng) = (run.control(), rng.fork());
                scope.spawn(move || {
                    for _ in 0..25 {
                        let asked = Vec::from_iter((0..rng.u8(..4)).map(|_| rng.u32(..600)));
                        let mut model = BTreeMap::<u32, u64>::new();
                        for below in BTreeSet::from_iter(asked.iter().flat_map(|&n| 0..n)) {
                            *model.entry(below % 7).or_default() += 1;
                        }
                        let argument = String::from_iter(asked.iter().map(|n| format!("{n} ")));
                        assert_eq!(
                            call(&run, "f", &argument).unwrap(),
                            format!("{:?}", sorted(model))
                        );
                    }
                });
            }
        });
    }
}

#[test]
fn an_error_or_a_panic_in_any_step_fails_its_call_alone() {
    let t = topology();
    numbers(&t, "f")
        .try_flat_map("check", |&n, out| {
            out.emit(n);
            if n == 1 {
                Err(Failure::retry("down"))
            } else {
                Ok(())
            }
        })
        .parallelism(2)
        .aggregate_by(
            "group",
            |n| (*n != 2).then_some(n).expect("no key"),
            count(),
        )
        .parallelism(3)
        .count("groups")
        .parallelism(2)
        .reply_with(|all| (6 / (3 - all[0])).to_string());
    let run = t.start().unwrap();
    for (argument, cause) in [
        ("5 x", "`f.parse`: panicked"),
        ("5 1 6", "`check`: down"),
        ("5 2 6", "`group`: panicked: no key"),
        ("5 6 7", "`f.reply`: panicked"),
    ] {
        let failed = call(&run, "f", argument).unwrap_err();
        assert!(
            matches!(&failed, CallError::Failed(text) if text.starts_with(cause)),
            "{failed}"
        );
        assert_eq!(call(&run, "f", "5 5").unwrap(), "3");
    }
    let summary = run.summary();
    assert_eq!(
        (
            summary["f"].counts.acked,
            summary["f"].counts.failed,
            summary.dead_letters()
        ),
        (4, 4, 0)
    );
}

/// Storm's issue 3905.
#[test]
fn calls_that_expire_in_the_queue_are_dropped_and_do_no_work() {
    let (t, executed) = (topology(), shared::<Counter>());
    t.function("f").map("work", |_| executed.bump()).reply();
    let run = t.start().unwrap();
    run.deactivate();
    // A call that has seen the pause through, or was the last before it.
    wait_until(|| run.call("f", "", 20 * MILLISECOND).is_err());
    let (before, (sender, answers)) = (executed.get(), mpsc::channel());
    let start = |timeout| {
        let sender = sender.clone();
        run.start_call("f", "x".repeat(1000), timeout, move |answer| {
            sender.send(answer).unwrap()
        })
    };
    let given_up = Vec::from_iter((0..1000).map(|_| start(MINUTE).unwrap()));
    let _expired = Vec::from_iter((0..1000).map(|_| start(Duration::ZERO).unwrap()));
    drop(given_up);
    run.activate();
    assert!(
        answers
            .iter()
            .take(2000)
            .all(|answer| answer == Err(CallError::TimedOut))
    );
    assert_eq!(call(&run, "f", "").unwrap(), format!("[[{}]]", before + 1));
}

#[test]
fn a_call_that_expires_on_its_way_does_no_more_work_and_has_no_partial_result() {
    let (t, gate, executed) = (topology(), shared::<Gate>(), shared::<Log<u32>>());
    let slow = numbers(&t, "f").map("slow", |&n| {
        gate.pass();
        n
    });
    slow.map("next", |&n| executed.push(n))
        .count("count")
        .reply();
    let (run, (sender, answer)) = (t.start().unwrap(), mpsc::channel());
    let timeout = 200 * MILLISECOND;
    let _call = run.start_call("f", "1 2 3".into(), timeout, move |answer| {
        sender.send(answer).unwrap()
    });
    std::thread::sleep(timeout);
    gate.open();
    assert_eq!(answer.recv().unwrap(), Err(CallError::TimedOut));
    assert!(gate.arrivals.get() <= 1);
    assert_eq!(call(&run, "f", "9").unwrap(), "[[1]]");
    assert_eq!(executed.take(), [9]);
}

#[test]
fn too_many_calls_are_refused_and_a_stop_answers_those_that_wait() {
    let t = topology();
    t.function("f").reply();
    let (run, (sender, answers)) = (t.start().unwrap(), mpsc::channel());
    run.deactivate();
    wait_until(|| run.call("f", "", 20 * MILLISECOND).is_err());
    let start = |_| {
        let sender = sender.clone();
        run.start_call("f", String::new(), Duration::MAX, move |answer| {
            sender.send(answer).unwrap()
        })
    };
    let waiting: Vec<_> = (0..10_000).map(start).collect::<Result<_, _>>().unwrap();
    assert_eq!(call(&run, "f", ""), Err(CallError::Busy));
    run.stop();
    assert!(
        answers
            .iter()
            .take(waiting.len())
            .all(|answer| answer == Err(CallError::ShutDown))
    );
    assert_eq!(call(&run, "f", ""), Err(CallError::ShutDown));
    finish(run).unwrap();
}

#[test]
fn functions_outlive_the_input_but_not_a_failure() {
    let (t, feed) = (topology(), Feed::of([1u32, 1, 2]));
    let counts = t
        .spout("numbers", feed.spout())
        .key_by(|n| n)
        .total("counts");
    numbers(&t, "f")
        .query("look-up", &counts.queryable::<u32, u64>(), |n| n)
        .reply();
    let totals = counts.collect("totals");
    let run = t.start().unwrap();
    wait_until(|| !totals.take().is_empty());
    wait_until(|| call(&run, "f", "1 2 3").unwrap() == "[[1,2],[2,1],[3,null]]");
    assert!(!run.is_finished());
    run.stop();
    assert_eq!(finish(run).unwrap()["look-up"].tasks.len(), 1);

    let t = topology();
    t.spout("numbers", Feed::of([1]).spout())
        .for_each("end", |_| Err(Failure::stop("no")));
    t.function("f").reply();
    assert_eq!(
        finish(t.start().unwrap()).unwrap_err().to_string(),
        "`end`: no"
    );
}

#[test]
fn a_function_that_is_wrongly_made_is_refused() {
    let refusal = |build: fn(&Topology)| {
        let t = topology();
        t.spout("numbers", Feed::of([1u32]).spout());
        build(&t);
        t.start().err().unwrap().to_string()
    };
    assert_eq!(
        refusal(|t| drop(t.function("f"))),
        "`f`: the function has no `reply`"
    );
    assert_eq!(
        refusal(|t| t.function("numbers").reply()),
        "two components are named `numbers`"
    );
    let wrong_type = refusal(|t| {
        let more = t.spout("more", Feed::of([1u32]).spout());
        more.key_by(|n| n).count("counts").queryable::<u32, u8>();
    });
    assert_eq!(
        wrong_type,
        "`counts`: it is queried, and its state is no `PerKey<u32, u8>`"
    );
}
